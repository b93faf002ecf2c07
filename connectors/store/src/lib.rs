//! Locations, local and remote bytes, and staged outputs.

mod error;
mod local;
mod location;
pub mod names;
mod object;
pub mod output;
pub mod parallel;
mod remote;
mod scattered;
mod store;
pub mod text;

pub use error::{Error, Result};
pub use local::FileId;
pub use location::Location;
pub use object::{Entry, Object, Reader};
pub use remote::S3Access;
pub use store::Store;
