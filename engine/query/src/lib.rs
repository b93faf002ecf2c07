//! Sessions that answer SQLite's SQL. Each module uses only those below it:
//!
//! | Module | Its job |
//! | --- | --- |
//! | `session` | [`Session`]: the open inputs, a selection from them, and a [`Library`] of views |
//! | `statement` | The way of a statement from text to answer, and the choice of engine |
//! | `fallback` | The bundled SQLite: it checks every statement, and runs what DataFusion cannot |
//! | `binder` | SQLite's SQL as a logical plan |
//! | [`catalog`] | The tables and views, by name |
//! | `executor`, [`cluster`] | The threads, or the other machines, that run plans |
//! | `execution` | DataFusion's setup, and our own rules and operators |
//! | `intervals`, `expressions`, [`functions`] | What plans compute, on Arrow arrays |
//! | [`answer`], [`table`], `types`, [`lexer`] | Results, values and tokens |

pub mod answer;
mod binder;
pub mod catalog;
pub mod cluster;
mod error;
mod execution;
mod executor;
mod expressions;
mod fallback;
pub mod functions;
mod intervals;
mod lazy;
pub mod lexer;
mod options;
mod params;
pub mod resources;
mod session;
mod statement;
pub mod table;
mod types;

pub use answer::Answer;
pub use catalog::{ComputedColumn, ComputedTable};
pub use error::{Error, Result};
pub use execution::{Chore, Errand, ErrandRunner, Outcome};
pub use lazy::Lazy;
pub use options::{Engine, Options};
pub use params::Params;
pub use rocpd_scan::{HostClock, Monitor, Problem, Ranks, Selection, WindowOptions};
pub use rocpd_store::S3Access;
pub use session::{Computation, Library, Session, Setting};
pub use statement::{ColumnInfo, RelationInfo};
pub use types::type_name;
