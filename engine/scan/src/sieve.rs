//! A test of a looked-up value, by which a scan may drop rows early.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::buffer::BooleanBuffer;

type Test = dyn Fn(&ArrayRef) -> Option<BooleanArray> + Send + Sync;

/// No row is wanted whose value in a looked-up column fails a test, such as `name LIKE '%Sync%'`.
///
/// Like a [`Bound`](crate::Bound), it only spares work: a scan may let such a row through.
#[derive(Clone)]
pub struct Sieve {
    pub(crate) step: usize,
    pub(crate) column: String,
    test: Arc<Test>,
}

impl Sieve {
    /// `test` gives true for the values that pass, or `None` if it cannot tell.
    pub fn new(
        (step, column): (usize, &str),
        test: impl Fn(&ArrayRef) -> Option<BooleanArray> + Send + Sync + 'static,
    ) -> Self {
        Self { step, column: column.to_owned(), test: Arc::new(test) }
    }

    pub(crate) fn passing(&self, values: &ArrayRef) -> Option<BooleanBuffer> {
        let (passes, nulls) = (self.test)(values)?.into_parts();
        Some(nulls.map_or_else(|| passes.clone(), |nulls| &passes & nulls.inner()))
    }
}

impl fmt::Debug for Sieve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a sieve of `{}`", self.column)
    }
}

impl PartialEq for Sieve {
    fn eq(&self, other: &Self) -> bool {
        (self.step, &self.column) == (other.step, &other.column)
            && Arc::ptr_eq(&self.test, &other.test)
    }
}
