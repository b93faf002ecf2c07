//! The operators whose rows are new intervals: union, gaps and intersection.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, UInt32Array};
use arrow::compute::take;
use datafusion::execution::memory_pool::{MemoryPool, MemoryReservation};
use itertools::Itertools;
use rocpd_sources::source::BATCH_ROWS;

use super::{Operation, bounds, find, position};
use crate::Result;
use crate::intervals::Operator;
use crate::intervals::dictionary::Dictionary;
use crate::intervals::store::Store;
use crate::intervals::sweep::{self, Interval};

/// Takes in batches, and then sweeps them.
pub(crate) struct Sweeper {
    operation: Arc<Operation>,
    names: Dictionary,
    keys: Dictionary,
    /// The memory of those two.
    dictionaries: MemoryReservation,
    /// Shelved by key and relation: see [`shelf`].
    store: Store,
}

impl Sweeper {
    pub fn new(operation: Arc<Operation>, pool: &Arc<dyn MemoryPool>) -> Self {
        let (names, keys) = Default::default();
        let store = Store::new(operation.consumer().with_can_spill(true).register(pool));
        Self { dictionaries: operation.consumer().register(pool), operation, names, keys, store }
    }

    pub fn load(&mut self, input: usize, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let operation = &self.operation;
        let starts = operation.integers(batch, "start")?;
        let ends = operation.integers(batch, "end")?;
        let names = match find(batch, "name").filter(|_| operation.operator == Operator::Gaps) {
            Some(names) => self.names.add_column(names)?,
            None => Vec::new(),
        };
        let interval = |row| {
            let (start, end) = bounds(&starts, &ends, row)?;
            let name = names.get(row).copied().unwrap_or_default();
            Some(Interval { start, end, start_name: name, end_name: name })
        };
        let (keys, runs) = operation.key_runs(batch)?;
        for run in runs {
            let key = self.keys.add(&keys, run.start);
            self.store.extend(shelf(key, input), run.filter_map(interval))?;
        }
        Ok(self.dictionaries.try_grow(self.keys.take_growth() + self.names.take_growth())?)
    }

    /// The result, by key and then by start.
    pub fn sweep(self) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send> {
        let Self { operation, names, keys, store, dictionaries } = self;
        let mut key_columns = Vec::new();
        for (index, key) in operation.keys.iter().enumerate() {
            if let Some(at) = position(&operation.schema, key) {
                let field = operation.schema.field(at);
                key_columns.push((field.name().clone(), keys.column(index, field.data_type())?));
            }
        }
        let mut sweep = Sweep {
            waiting_keys: keys.sorted_codes().into_iter(),
            key_columns,
            name_column: names.column(0, &operation.name_type)?,
            name_order: names.order(),
            operation,
            store,
            key: 0,
            _dictionaries: dictionaries,
            pending: Vec::new().into_iter(),
        };
        Ok(std::iter::from_fn(move || sweep.next_batch().transpose()))
    }
}

struct Sweep {
    operation: Arc<Operation>,
    store: Store,
    waiting_keys: std::vec::IntoIter<u32>,
    key_columns: Vec<(String, ArrayRef)>,
    name_column: ArrayRef,
    name_order: Vec<u32>,
    _dictionaries: MemoryReservation,
    key: u32,
    /// What is left of the result for `key`.
    pending: std::vec::IntoIter<Interval>,
}

impl Sweep {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let (mut keys, mut rows) = (Vec::new(), Vec::new());
        loop {
            rows.extend(self.pending.by_ref().take(BATCH_ROWS - rows.len()));
            keys.resize(rows.len(), self.key);
            if rows.len() == BATCH_ROWS {
                break;
            }
            let Some(key) = self.waiting_keys.next() else { break };
            self.key = key;
            self.pending = self.result_of(key)?.into_iter();
        }
        (!rows.is_empty()).then(|| self.batch(&keys.into(), &rows)).transpose()
    }

    fn result_of(&mut self, key: u32) -> Result<Vec<Interval>> {
        let union = self.union_of(shelf(key, 0))?;
        Ok(match self.operation.operator {
            Operator::Gaps => sweep::gaps(union),
            Operator::Intersection => sweep::intersection(&union, &self.union_of(shelf(key, 1))?),
            _ => union,
        })
    }

    fn union_of(&mut self, shelf: u32) -> Result<Vec<Interval>> {
        let mut intervals = self.store.take(shelf)?;
        let name = |interval: &Interval| self.name_order.get(interval.start_name as usize);
        // The stable sort is the one that gains from the long sorted runs of a profile.
        intervals.sort_by(|one, other| {
            (one.start, one.end)
                .cmp(&(other.start, other.end))
                .then_with(|| name(one).cmp(&name(other)))
        });
        Ok(sweep::union(intervals))
    }

    fn batch(&self, keys: &UInt32Array, rows: &[Interval]) -> Result<RecordBatch> {
        let integers = |values: Vec<i64>| Arc::new(Int64Array::from(values)) as ArrayRef;
        let names = |code: fn(&Interval) -> u32| {
            take(&self.name_column, &UInt32Array::from_iter_values(rows.iter().map(code)), None)
        };
        let duration = |row: &Interval| {
            let overflow = || self.operation.operator.misuse("integer overflow in `duration`");
            row.end.checked_sub(row.start).ok_or_else(overflow)
        };
        self.operation.batch(rows.len(), |name| {
            if let Some((_, values)) = self.key_columns.iter().find(|(key, _)| key == name) {
                return Ok(take(values, keys, None)?);
            }
            Ok(match name {
                "start" => integers(rows.iter().map(|row| row.start).collect()),
                "end" => integers(rows.iter().map(|row| row.end).collect()),
                "previous_name" => names(|row| row.start_name)?,
                "next_name" => names(|row| row.end_name)?,
                _ => integers(rows.iter().map(duration).try_collect()?),
            })
        })
    }
}

fn shelf(key: u32, input: usize) -> u32 {
    2 * key + input as u32
}
