//! The operators that add columns to rows, from the ranges around them: depth, enclosing, within.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringViewBuilder, UInt32Array};
use arrow::compute::take;
use datafusion::execution::memory_pool::{MemoryPool, MemoryReservation};
use itertools::Itertools;

use super::{Operation, bounds, cell};
use crate::Result;
use crate::functions::as_text;
use crate::intervals::Operator;
use crate::intervals::dictionary::Dictionary;
use crate::intervals::nesting::{Depths, Nesting, Place, Range};

/// A range, its share of a [`Nesting`], and the slack of a growing vector.
const BYTES_PER_RANGE: usize = 3 * size_of::<Range>();
/// The same for [`Depths`].
const BYTES_PER_PLACE: usize = 2 * size_of::<Place>();

/// Takes in the ranges.
pub(crate) struct RangeLoader {
    operation: Arc<Operation>,
    loaded: Loaded,
    memory: MemoryReservation,
}

#[derive(Default)]
struct Loaded {
    keys: Dictionary,
    names: Dictionary,
    by_key: Vec<Vec<Range>>,
    /// In place of those, for depths.
    places: Vec<Vec<Place>>,
}

impl RangeLoader {
    pub fn new(operation: Arc<Operation>, pool: &Arc<dyn MemoryPool>) -> Self {
        let memory = operation.consumer().register(pool);
        Self { operation, loaded: Loaded::default(), memory }
    }

    pub fn load(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let operation = &self.operation;
        let is_depth = operation.operator == Operator::Depth;
        let bytes = if is_depth { BYTES_PER_PLACE } else { BYTES_PER_RANGE };
        self.memory.try_grow(batch.num_rows() * bytes)?;
        let (keys, runs) = operation.key_runs(batch)?;
        let loaded = &mut self.loaded;
        let names = match is_depth {
            true => Vec::new(),
            false => loaded.names.add_column(operation.column(batch, "name")?)?,
        };
        let ranges = read_ranges(operation, batch, &names)?;
        for run in runs {
            let (key, ranges) = (loaded.keys.add(&keys, run.start), ranges[run].iter().flatten());
            match is_depth {
                true => shelf(&mut loaded.places, key).extend(ranges.map(Range::place)),
                false => shelf(&mut loaded.by_key, key).extend(ranges),
            }
        }
        Ok(self.memory.try_grow(loaded.keys.take_growth() + loaded.names.take_growth())?)
    }

    pub fn finish(self) -> Result<Labeller> {
        let Loaded { keys, names, by_key, places } = self.loaded;
        let order = names.order();
        Ok(Labeller {
            nestings: by_key.into_iter().map(|ranges| Nesting::new(ranges, &order)).collect(),
            depths: places.into_iter().map(Depths::new).collect(),
            name_column: names.column(0, &self.operation.name_type)?,
            operation: self.operation,
            keys,
            names,
            _memory: self.memory,
        })
    }
}

fn shelf<T>(by_key: &mut Vec<Vec<T>>, key: u32) -> &mut Vec<T> {
    by_key.resize_with(by_key.len().max(key as usize + 1), Vec::new);
    &mut by_key[key as usize]
}

fn read_ranges(
    operation: &Operation,
    batch: &RecordBatch,
    names: &[u32],
) -> Result<Vec<Option<Range>>> {
    let starts = operation.integers(batch, "start")?;
    let ends = operation.integers(batch, "end")?;
    let optional = |name, is_used: bool| match is_used {
        true => operation.integers(batch, name),
        false => Ok(Int64Array::new_null(batch.num_rows())),
    };
    let ids = optional("id", operation.operator != Operator::Within)?;
    let occurrences = optional("occurrence", operation.operator == Operator::Enclosing)?;
    let range = |row| {
        let (start, end) = bounds(&starts, &ends, row)?;
        let id = cell(&ids, row).unwrap_or_default();
        let name = names.get(row).copied().unwrap_or_default();
        Some(Range { start, end, id, name, occurrence: cell(&occurrences, row) })
    };
    Ok((0..batch.num_rows()).map(range).collect())
}

pub(crate) struct Labeller {
    operation: Arc<Operation>,
    keys: Dictionary,
    names: Dictionary,
    name_column: ArrayRef,
    /// By key. The operator needs one of the two.
    nestings: Vec<Nesting>,
    depths: Vec<Depths>,
    _memory: MemoryReservation,
}

impl Labeller {
    pub fn label(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        match self.operation.operator {
            Operator::Depth => self.depth(batch, &self.of_each_row(batch, &self.depths)?),
            Operator::Within => self.within(batch, &self.of_each_row(batch, &self.nestings)?),
            _ => self.enclosing(batch, &self.of_each_row(batch, &self.nestings)?),
        }
    }

    fn of_each_row<'a, T>(
        &self,
        batch: &RecordBatch,
        by_key: &'a [T],
    ) -> Result<Vec<Option<&'a T>>> {
        let (keys, runs) = self.operation.key_runs(batch)?;
        let of_run = |run: std::ops::Range<usize>| {
            let key = self.keys.find(&keys, run.start);
            std::iter::repeat_n(key.map(|key| &by_key[key as usize]), run.len())
        };
        Ok(runs.into_iter().flat_map(of_run).collect())
    }

    fn depth(&self, batch: &RecordBatch, of_rows: &[Option<&Depths>]) -> Result<RecordBatch> {
        let ranges = read_ranges(&self.operation, batch, &[])?;
        let depths: Int64Array = std::iter::zip(ranges, of_rows)
            .map(|(range, &depths)| Some(depths?.of(&range?) as i64))
            .collect();
        self.operation.batch(batch.num_rows(), |name| match name {
            "depth" => Ok(Arc::new(depths.clone())),
            _ => self.operation.column(batch, name).cloned(),
        })
    }

    fn enclosing(&self, batch: &RecordBatch, nestings: &[Option<&Nesting>]) -> Result<RecordBatch> {
        let (mut names, mut occurrences) = (Vec::new(), Vec::new());
        let mut paths = StringViewBuilder::new().with_deduplicate_strings();
        let wants_paths = self.operation.wants("range_path");
        self.for_each_row(batch, nestings, |_, open| {
            names.push(open.last().map(|innermost| innermost.name));
            occurrences.push(open.first().and_then(|outermost| outermost.occurrence));
            paths.append_option((wants_paths && !open.is_empty()).then(|| self.path(open)));
        })?;
        let names = UInt32Array::from(names);
        let occurrences: ArrayRef = Arc::new(Int64Array::from(occurrences));
        self.operation.batch(batch.num_rows(), |name| match name {
            "range_name" => self.name_of_each(&names),
            "range_path" => Ok(Arc::new(paths.finish())),
            "range_occurrence" => Ok(occurrences.clone()),
            _ => self.operation.column(batch, name).cloned(),
        })
    }

    /// A row outside every range stays, with a NULL name.
    fn within(&self, batch: &RecordBatch, nestings: &[Option<&Nesting>]) -> Result<RecordBatch> {
        let (mut rows, mut names) = (Vec::new(), Vec::new());
        self.for_each_row(batch, nestings, |row, open| {
            names.extend(open.iter().map(|range| Some(range.name)).unique());
            names.extend(open.is_empty().then_some(None));
            rows.resize(names.len(), row as u32);
        })?;
        let (rows, names) = (UInt32Array::from(rows), UInt32Array::from(names));
        self.operation.batch(rows.len(), |name| match name {
            "range_name" => self.name_of_each(&names),
            _ => Ok(take(self.operation.column(batch, name)?, &rows, None)?),
        })
    }

    /// Visits each row with the ranges that are open at its start, outermost first.
    fn for_each_row(
        &self,
        batch: &RecordBatch,
        nestings: &[Option<&Nesting>],
        mut visit: impl FnMut(usize, &[Range]),
    ) -> Result<()> {
        let starts = self.operation.integers(batch, "start")?;
        let mut open = Vec::new();
        for (row, nesting) in nestings.iter().enumerate() {
            open.clear();
            if let (Some(nesting), Some(start)) = (nesting, cell(&starts, row)) {
                nesting.find_open(start, &mut open);
            }
            visit(row, &open);
        }
        Ok(())
    }

    fn name_of_each(&self, codes: &UInt32Array) -> Result<ArrayRef> {
        let null = self.names.len() as u32;
        let codes = UInt32Array::from_iter_values(codes.iter().map(|code| code.unwrap_or(null)));
        Ok(take(&self.name_column, &codes, None)?)
    }

    fn path(&self, open: &[Range]) -> String {
        let mut path = String::new();
        for range in open {
            path += &as_text(self.names.value(range.name, 0)).unwrap_or_default();
            path.push('/');
        }
        path.pop();
        path
    }
}
