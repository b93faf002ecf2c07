//! Plans SQLite's SQL for DataFusion.

pub(crate) mod types;

use datafusion::logical_expr::LogicalPlan;
use rocpd_connectors::cell::OwnedValue;

use crate::{Error, Result, Session};

pub(crate) fn plan(_: &Session, _: &str, _: &[OwnedValue]) -> Result<LogicalPlan> {
    Err(Error::Unsupported("no query is planned for DataFusion yet".to_owned()))
}

pub(crate) use plan as explain;
