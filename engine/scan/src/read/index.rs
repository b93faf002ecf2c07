//! Finding the rows of a loaded table by an integer key.

use arrow::array::{Array, Int64Array};
use arrow::buffer::ScalarBuffer;
use foldhash::HashMap;

use crate::distinct::are_equal;

/// Stands for "no row".
pub(super) const NONE: u32 = u32::MAX;

/// A table of slots is used while at least one in this many is filled.
const MAX_SLOTS_PER_KEY: u64 = 16;

pub(super) struct Index {
    first_rows: FirstRows,
    /// For each row, the next one with its key. Empty if no key repeats.
    next_rows: Vec<u32>,
}

/// Ids are mostly small and consecutive, but can be sparse or huge.
enum FirstRows {
    Dense {
        lowest: i64,
        slots: Vec<u32>,
    },
    Sparse(HashMap<i64, u32>),
    /// The keys themselves.
    Rising(ScalarBuffer<i64>),
}

impl Index {
    pub fn new(keys: &Int64Array) -> Self {
        let lowest = arrow::compute::min(keys).unwrap_or(0);
        let span = arrow::compute::max(keys).unwrap_or(0).abs_diff(lowest);
        let mut next_rows = Vec::new();
        let mut link = |first: &mut u32, row: usize| {
            let next = std::mem::replace(first, row as u32);
            if next != NONE {
                next_rows.resize(keys.len(), NONE);
                next_rows[row] = next;
            }
        };
        let rows = (0..keys.len()).rev().filter(|&row| keys.is_valid(row));
        let first_rows = if span < MAX_SLOTS_PER_KEY * keys.len() as u64 + 1024 {
            let mut slots = vec![NONE; span as usize + 1];
            rows.for_each(|row| link(&mut slots[keys.value(row).abs_diff(lowest) as usize], row));
            FirstRows::Dense { lowest, slots }
        } else {
            let mut firsts = HashMap::default();
            rows.for_each(|row| link(firsts.entry(keys.value(row)).or_insert(NONE), row));
            FirstRows::Sparse(firsts)
        };
        Self { first_rows, next_rows }
    }

    /// Over keys that rise, and are never NULL. It takes no time to build.
    pub fn of_rising(keys: &Int64Array) -> Self {
        Self { first_rows: FirstRows::Rising(keys.values().clone()), next_rows: Vec::new() }
    }

    pub fn has_repeats(&self) -> bool {
        !self.next_rows.is_empty()
    }

    /// The row of all these keys, if they are one key, which has one row.
    pub fn only_row(&self, keys: &Int64Array) -> Option<u32> {
        let row = self.first_row(*keys.values().first()?);
        let is_alone = row != NONE && self.next_row(row) == NONE;
        (is_alone && keys.null_count() == 0 && are_equal(keys.values())).then_some(row)
    }

    /// Whether every key has a row. It is the quick way through a look-up that gives no column.
    pub fn has_all(&self, keys: &Int64Array) -> bool {
        let mut values = keys.values().iter();
        keys.null_count() == 0
            && match &self.first_rows {
                FirstRows::Dense { lowest, slots } => {
                    values.all(|&key| slot(slots, *lowest, key) != NONE)
                }
                _ => values.all(|&key| self.first_row(key) != NONE),
            }
    }

    /// The first row of each key, or [`NONE`].
    pub fn first_rows(&self, keys: &Int64Array) -> Vec<u32> {
        let values = keys.values().iter();
        let mut rows: Vec<u32> = match &self.first_rows {
            FirstRows::Dense { lowest, slots } => {
                let (lowest, slots) = (*lowest, slots.as_slice());
                values.map(move |&key| slot(slots, lowest, key)).collect()
            }
            FirstRows::Sparse(_) => values.map(|&key| self.first_row(key)).collect(),
            FirstRows::Rising(all) => {
                // Keys mostly lie as far from the last one as their rows do.
                let (all, mut offset) = (all.as_ref(), 0_i64);
                let row_of = |&key: &i64| {
                    let guess = key.wrapping_sub(offset) as usize;
                    if all.get(guess) == Some(&key) {
                        return guess as u32;
                    }
                    let row = self.first_row(key);
                    offset = key.wrapping_sub(row.into());
                    row
                };
                values.map(row_of).collect()
            }
        };
        if let Some(nulls) = keys.nulls() {
            rows.iter_mut().zip(nulls).filter(|(_, valid)| !valid).for_each(|(row, _)| *row = NONE);
        }
        rows
    }

    pub fn next_row(&self, row: u32) -> u32 {
        self.next_rows.get(row as usize).copied().unwrap_or(NONE)
    }

    #[inline]
    fn first_row(&self, key: i64) -> u32 {
        match &self.first_rows {
            FirstRows::Dense { lowest, slots } => slot(slots, *lowest, key),
            FirstRows::Sparse(rows) => rows.get(&key).copied().unwrap_or(NONE),
            FirstRows::Rising(all) => all.binary_search(&key).map_or(NONE, |row| row as u32),
        }
    }
}

#[inline]
fn slot(slots: &[u32], lowest: i64, key: i64) -> u32 {
    slots.get(key.wrapping_sub(lowest) as usize).copied().unwrap_or(NONE)
}
