//! What the binder asks of the session.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use rocpd_scan::ScanTable;

use crate::functions::SessionFunctions;
use crate::{Answer, Monitor, Result};

pub(crate) trait Names {
    /// `is_whole` asks for the table without the time window.
    fn table(&self, schema: Option<&str>, name: &str, is_whole: bool) -> Result<Option<Found>>;

    fn functions(&self) -> &SessionFunctions;

    fn monitor(&self) -> &Monitor;

    fn collect(&self, plan: &LogicalPlan) -> Result<Answer>;
}

/// A table or a view.
pub(crate) struct Found {
    pub content: Content,
    /// Columns that `*` leaves out.
    pub hidden: Vec<String>,
}

pub(crate) enum Content {
    Scan(Arc<ScanTable>),
    /// The text of a query.
    View(String),
    /// A column that is not declared compares as its values suggest.
    Rows(Answer, Vec<Declared>),
}

/// How a column compares.
pub(crate) struct Declared {
    /// Empty for a computed column.
    pub type_name: String,
    pub collation: Option<String>,
}
