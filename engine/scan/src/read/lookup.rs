//! One join of a view, within one recording.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, UInt32Array};
use arrow::compute::{concat, take, take_arrays};
use itertools::Itertools;
use rocpd_cell::{Cells, Class, MixedBuilder, Reading, Value, conform};
use rocpd_sources::source::{Batch, Finder, Part};

use super::index::{Index, NONE};
use super::repeated::Repeated;
use super::stored::{Projection, keys_of, nulls};
use crate::links::Links;
use crate::shape::{Join, StoredColumn};
use crate::{Recording, Result, distinct};

/// A table that is held in memory, with only the columns that the scan wants.
pub(super) struct Loaded {
    index: Index,
    columns: Vec<ArrayRef>,
}

impl Loaded {
    pub fn new(
        recording: &Recording,
        table: &str,
        join: &Join,
        columns: &[StoredColumn],
        reading: Reading,
    ) -> Result<Self> {
        let columns = [columns, &[StoredColumn::integer(0, &join.key)]].concat();
        let batches: Vec<Batch> = match recording.table(table)? {
            Some(found) => Projection::new(recording, table, found, &columns, reading)
                .scan(Part::WHOLE, recording.window)?
                .try_collect()?,
            None => Vec::new(),
        };
        let whole = |(position, column): (usize, &StoredColumn)| {
            let pieces = batches.iter().map(|batch| batch.columns[position].as_ref()).collect_vec();
            if pieces.is_empty() { Ok(nulls(column.class, reading, 0)) } else { concat(&pieces) }
        };
        let mut columns: Vec<ArrayRef> = columns.iter().enumerate().map(whole).try_collect()?;
        let keys = keys_of(&columns.remove(columns.len() - 1))?;
        Ok(Self { index: Index::new(&keys), columns })
    }

    /// The rows with these ids, and perhaps their neighbours.
    pub fn around(ids: &Int64Array, finder: &mut dyn Finder, of: &Projection) -> Result<Self> {
        let wanted = few_rising(ids).unwrap_or_else(|| rising(ids));
        let (found, columns) = finder.find(&wanted)?;
        let columns = of.arrange(&Batch { rows: found.len(), columns })?;
        Ok(Self { index: Index::new(&found), columns })
    }

    /// `None` if a key has several rows.
    pub fn unique_column(&self, position: usize) -> Option<&ArrayRef> {
        self.columns.get(position).filter(|_| !self.index.has_repeats())
    }

    pub fn first_rows(&self, keys: &Int64Array) -> Vec<u32> {
        self.index.first_rows(keys)
    }

    fn repeated(&self, row: u32) -> Result<Vec<Repeated>> {
        let rows = UInt32Array::from(vec![row]);
        self.columns.iter().map(|column| take_or_null(column, &rows).map(Repeated::new)).collect()
    }
}

pub(super) enum Lookup {
    /// With the row that a whole batch last found. A batch mostly has one process, device and queue.
    Loaded(Arc<Loaded>, Option<(u32, Vec<Repeated>)>),
    /// For `rocpd_event`, which is too large to load.
    Cursor(Box<dyn Finder>, Projection),
    /// From a row to the id of its blob, with the reading of that id if it is wanted.
    Blobs(Arc<Links>, Option<Reading>),
}

impl Lookup {
    pub fn loaded(&self) -> Option<&Arc<Loaded>> {
        if let Self::Loaded(loaded, _) = self { Some(loaded) } else { None }
    }

    /// Appends the found columns to `batch`, dropping or repeating its rows as the join demands.
    pub fn join(&mut self, mut batch: Batch, key: usize, is_optional: bool) -> Result<Batch> {
        let keys = keys_of(&batch.columns[key])?;
        match self {
            Self::Loaded(loaded, repeated) => {
                let Some(row) = loaded.index.only_row(&keys) else {
                    return join(batch, &keys, loaded, is_optional);
                };
                let values = match repeated {
                    Some((known, values)) if *known == row => values,
                    _ => &mut repeated.insert((row, loaded.repeated(row)?)).1,
                };
                for value in values {
                    batch.columns.push(value.times(batch.rows)?);
                }
                Ok(batch)
            }
            Self::Blobs(links, reading) => {
                let (ids, repeated) = links.find(&keys);
                if let Some(rows) = repeated {
                    batch = Batch {
                        rows: rows.len(),
                        columns: take_arrays(&batch.columns, &rows, None)?,
                    };
                }
                let ids: ArrayRef = Arc::new(ids);
                batch.columns.extend(
                    reading.and_then(|reading| conform(&ids, Class::Integer, reading).ok()),
                );
                Ok(batch)
            }
            Self::Cursor(finder, projection) => {
                let ids = keys.values();
                let pairs = ids.iter().zip(ids.iter().skip(1));
                let is_rising =
                    keys.null_count() == 0 && pairs.fold(true, |so_far, (a, b)| so_far & (a < b));
                let (found, columns) =
                    if is_rising { finder.find(ids)? } else { finder.find(&rising(&keys))? };
                let columns = projection.arrange(&Batch { rows: found.len(), columns })?;
                let skipped = found.values().partition_point(|id| Some(id) < ids.first());
                if is_rising && found.values()[skipped..].starts_with(ids) {
                    batch.columns.extend(columns.iter().map(|c| c.slice(skipped, ids.len())));
                    return Ok(batch);
                }
                join(
                    batch,
                    &keys,
                    &Loaded { index: Index::of_rising(&found), columns },
                    is_optional,
                )
            }
        }
    }
}

/// The distinct keys in order, if they are all small, as the ids of a list are.
fn few_rising(keys: &Int64Array) -> Option<Vec<i64>> {
    // What lies under a NULL only costs a row more.
    let bits = keys.values().iter().fold(0, |bits, key| bits | key);
    let mut is_used = vec![false; usize::from(u16::try_from(bits).ok()?) + 1];
    keys.values().iter().for_each(|&key| is_used[key as usize] = true);
    Some(is_used.into_iter().positions(|it| it).map(|key| key as i64).collect())
}

/// The distinct keys, in order. Neighbours lie close, so only their blocks of 64 need sorting.
fn rising(keys: &Int64Array) -> Vec<i64> {
    let join =
        |a: (i64, u64), b: (i64, u64)| if a.0 == b.0 { Ok((a.0, a.1 | b.1)) } else { Err((a, b)) };
    let blocks = keys.iter().flatten().map(|key| (key & !63, 1 << (key & 63))).coalesce(join);
    let mut rising = Vec::with_capacity(keys.len());
    for (first, mut bits) in blocks.sorted_unstable().coalesce(join) {
        while bits != 0 {
            rising.push(first + i64::from(bits.trailing_zeros()));
            bits &= bits - 1;
        }
    }
    rising
}

fn join(mut batch: Batch, keys: &Int64Array, table: &Loaded, is_optional: bool) -> Result<Batch> {
    let index = &table.index;
    if table.columns.is_empty() && !index.has_repeats() && index.has_all(keys) {
        return Ok(batch);
    }
    let mut matches = index.first_rows(keys);
    let is_complete = matches.iter().fold(true, |so_far, &row| so_far & (row != NONE));
    if index.has_repeats() || !(is_complete || is_optional) {
        let rows;
        (rows, matches) = pair_up(&matches, index, is_optional);
        batch.rows = rows.len();
        batch.columns = take_arrays(&batch.columns, &UInt32Array::from(rows), None)?;
    }
    let matches: UInt32Array = if is_complete || !is_optional {
        matches.into()
    } else {
        matches.into_iter().map(|row| (row != NONE).then_some(row)).collect()
    };
    for column in &table.columns {
        batch.columns.push(take_or_null(column, &matches)?);
    }
    Ok(batch)
}

/// Lists each row once for each of its matches, beside those matches.
fn pair_up(first_matches: &[u32], index: &Index, is_optional: bool) -> (Vec<u32>, Vec<u32>) {
    let mut pairs = (Vec::new(), Vec::new());
    for (row, &first) in (0..).zip(first_matches) {
        if first == NONE && is_optional {
            pairs.extend([(row, NONE)]);
        }
        let mut found = first;
        while found != NONE {
            pairs.extend([(row, found)]);
            found = index.next_row(found);
        }
    }
    pairs
}

/// Arrow's `take` ignores NULL indices into a union.
fn take_or_null(column: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    let cells = Cells::new(column)?;
    if rows.null_count() == 0 || !matches!(cells, Cells::Mixed(..)) {
        return Ok(distinct::compact(take(column, rows, None)?)?);
    }
    let mut taken = MixedBuilder::default();
    for row in rows {
        taken.push(row.map_or(Value::Null, |row| cells.get(row as usize)));
    }
    Ok(taken.finish())
}
