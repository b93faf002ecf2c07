//! SQLite's SQL as a logical plan of DataFusion's.
//!
//! ```text
//! text ─ dialect ─ sqlparser's tree ─ Binder ─ LogicalPlan, which calls into `expressions`
//! ```
//!
//! The binder tracks each expression's type, affinity and collation, and writes out every
//! conversion, so that no coercion of DataFusion's decides a value. It is a whitelist: what it
//! cannot guarantee is [`Unsupported`](crate::Error::Unsupported), now or while the plan runs, and
//! the caller then asks SQLite.
//!
//! Every column of a plan gets a name that no other has, so SQL's names live only here, and an
//! expression means the same wherever it is moved.

mod aggregate;
mod call;
mod compare;
mod compound;
mod dialect;
mod expr;
mod from;
mod interval;
mod names;
mod nearest;
mod operator;
mod over;
mod recursive;
mod rows;
mod scope;
mod select;
mod subquery;
mod table;
mod typed;
mod window;

use std::rc::Rc;

use datafusion::common::{Column, Result};
use datafusion::logical_expr::LogicalPlan;
use rocpd_cell::OwnedValue;
use sqlparser::ast;

use crate::execution::drop_unused_columns;
use crate::types::refuse;
pub(crate) use names::{Content, Declared, Found, Names};
use rows::Ordered;
use scope::Frame;
use typed::{Collation, Typed};

/// How deep expressions, subqueries and views may nest, all together. Binding recurses.
const MAX_DEPTH: usize = 100;
/// Binding runs on the caller's thread, whose stack may be small. With less left, it gets another.
const SPARE_STACK_BYTES: usize = 512 << 10;

/// Plans a query that SQLite has accepted, and whose parameters are all written `?N`.
///
/// Runs its uncorrelated scalar subqueries, which a cluster could not run as part of the plan.
/// The caller names the columns.
pub(crate) fn plan(names: &dyn Names, text: &str, params: &[OwnedValue]) -> Result<LogicalPlan> {
    let mut binder = Binder::new(names, params);
    let plan = binder.statement(&*dialect::parse(text)?)?;
    binder.run_subqueries(plan)
}

/// Like [`plan`], but scalar subqueries are left as placeholders: the plan can be shown, not run.
pub(crate) fn explain(names: &dyn Names, text: &str, params: &[OwnedValue]) -> Result<LogicalPlan> {
    Binder::new(names, params).statement(&*dialect::parse(text)?)
}

struct Binder<'a> {
    names: &'a dyn Names,
    /// Whether it is inside a view that was named with `whole.` before it.
    is_whole: bool,
    params: &'a [OwnedValue],
    /// The `SELECT`s whose columns are in reach, innermost last.
    frames: Vec<Frame>,
    /// The `WITH` clauses in reach, innermost last.
    withs: Vec<Rc<[table::Cte]>>,
    subqueries: Vec<subquery::Scalar>,
    /// The `COLLATE`s met so far. An operator inherits the first among its operands.
    collates: Vec<Collation>,
    /// Counts the values met so far that SQLite may have marked as JSON.
    json_values: usize,
    volatile_calls: usize,
    /// How many of the enclosing queries may stop before their last row.
    early_stops: usize,
    /// How many recursive CTEs are being run.
    recursions: usize,
    tables: usize,
    fresh_names: usize,
    depth: usize,
}

/// A bound query.
struct BoundQuery {
    rows: Ordered,
    outputs: Vec<Output>,
}

/// A result column.
#[derive(Clone)]
struct Output {
    /// `None` where SQLite names it after its text.
    name: Option<String>,
    /// The name comes from `AS` or `*`, so `ORDER BY` prefers it to a column's.
    is_alias: bool,
    value: Typed,
}

impl<'a> Binder<'a> {
    fn new(names: &'a dyn Names, params: &'a [OwnedValue]) -> Self {
        Self {
            names,
            is_whole: false,
            params,
            frames: Vec::new(),
            withs: Vec::new(),
            subqueries: Vec::new(),
            collates: Vec::new(),
            json_values: 0,
            volatile_calls: 0,
            early_stops: 0,
            recursions: 0,
            tables: 0,
            fresh_names: 0,
            depth: 0,
        }
    }

    fn statement(&mut self, query: &ast::Query) -> Result<LogicalPlan> {
        let BoundQuery { rows, outputs } = self.query(query)?;
        let columns = outputs.into_iter().map(|Output { name, value, .. }| {
            value.stored().0.alias(self.fresh(name.as_deref().unwrap_or("column")).name)
        });
        drop_unused_columns(rows::project(rows.sorted()?, columns.collect())?)
    }

    /// A column name that no other has.
    fn fresh(&mut self, hint: &str) -> Column {
        self.fresh_names += 1;
        Column::from_name(format!("{hint}#{}", self.fresh_names))
    }

    fn stopping_early<T>(&mut self, may_stop: bool, bind: impl FnOnce(&mut Self) -> T) -> T {
        self.early_stops += usize::from(may_stop);
        let bound = bind(self);
        self.early_stops -= usize::from(may_stop);
        bound
    }

    fn nested<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(refuse(format!("nesting deeper than {MAX_DEPTH} levels")));
        }
        self.depth += 1;
        let bound = stacker::maybe_grow(SPARE_STACK_BYTES, 8 * SPARE_STACK_BYTES, || bind(self));
        self.depth -= 1;
        bound
    }
}

fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

/// The parts of a dotted name.
fn name_parts(name: &ast::ObjectName) -> Vec<&str> {
    name.0.iter().filter_map(|part| Some(part.as_ident()?.value.as_str())).collect()
}
