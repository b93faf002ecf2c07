//! Table functions that SQLite cannot read. There are none yet.

use std::borrow::Cow;

use crate::{Answer, Result};

pub(super) fn has_calls(_: &str) -> bool {
    false
}

pub(super) fn stand_in(sql: &str) -> Result<Cow<'_, str>> {
    Ok(sql.into())
}

pub(super) fn evaluate(
    sql: &str,
    _: &mut dyn FnMut(&str) -> Result<Answer>,
) -> Result<(String, Vec<(String, Answer)>)> {
    Ok((sql.to_owned(), Vec::new()))
}
