//! Drops rows by what a look-up would find for them, before it is done.

use std::sync::Arc;

use arrow::array::{Int64Array, new_null_array};
use arrow::buffer::BooleanBuffer;

use super::lookup::Loaded;
use crate::Sieve;

/// Testing a larger table's every row could cost more than it saves.
const MOST_ROWS: usize = 1 << 16;

/// Which rows of a loaded table pass a sieve.
pub(super) struct Mesh {
    table: Arc<Loaded>,
    rows: Vec<bool>,
    /// That is what a key without a row finds.
    passes_null: bool,
}

impl Mesh {
    /// The table has the sieve's column at `position`.
    pub fn new(sieve: &Sieve, table: &Arc<Loaded>, position: usize) -> Option<Self> {
        let values = table.unique_column(position).filter(|values| values.len() <= MOST_ROWS)?;
        let rows = sieve.passing(values)?.iter().collect();
        let passes_null = sieve.passing(&new_null_array(values.data_type(), 1))?.value(0);
        Some(Self { table: table.clone(), rows, passes_null })
    }

    pub fn passes_nothing(&self) -> bool {
        !self.passes_null && !self.rows.contains(&true)
    }

    pub fn passing(&self, keys: &Int64Array) -> BooleanBuffer {
        let found = self.table.first_rows(keys);
        let passes = |row: usize| self.rows.get(found[row] as usize).copied();
        BooleanBuffer::collect_bool(found.len(), |row| passes(row).unwrap_or(self.passes_null))
    }
}
