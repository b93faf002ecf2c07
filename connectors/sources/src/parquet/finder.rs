//! Look-ups by id in one table of an export.

use arrow::array::{ArrayRef, AsArray, Int64Array, UInt32Array, new_empty_array};
use arrow::compute::{concat, take};
use arrow::datatypes::Int64Type;
use std::sync::Arc;

use super::table::{OpenFile, ParquetTable};
use crate::source::{Finder, Wanted};
use rocpd_cell::Class;
use rocpd_store::{Error, Result};

/// Finds the row groups of ids by their statistics.
pub(super) struct IdFinder {
    table: ParquetTable,
    /// The id comes first.
    wanted: Vec<Wanted>,
    /// The file and the row group in which the last look-up ended.
    last: Option<(Arc<OpenFile>, usize)>,
}

impl Finder for IdFinder {
    fn find(&mut self, ids: &[i64]) -> Result<(Int64Array, Vec<ArrayRef>)> {
        let between = |(first, last): (i64, i64)| {
            let ids = &ids[ids.partition_point(|id| *id < first)..];
            &ids[..ids.partition_point(|id| *id <= last)]
        };
        let mut found: Vec<Vec<ArrayRef>> = Vec::new();
        let before = self.last.take();
        for entry in self.table.files()? {
            if entry.ids.is_some_and(|range| between(range).is_empty()) {
                continue;
            }
            let file = self.table.open(entry)?;
            let positions = self.table.positions(&file, &self.wanted)?;
            for group in 0..file.data.group_count() {
                let ids =
                    positions[0].and_then(|id| file.data.bounds(group, id)).map_or(ids, between);
                if !ids.is_empty() {
                    found.push(self.find_in(&file, group, &positions, ids)?);
                    self.last = Some((file.clone(), group));
                }
            }
        }
        // Ids that lie close together and move on will not come back. Their memory can be reused.
        if let (Some((file, group)), Some((next_file, next)), ..=2) =
            (before, &self.last, found.len())
            && (group != *next || !Arc::ptr_eq(&file, next_file))
        {
            file.forget(group, &self.table.positions(&file, &self.wanted)?);
        }
        let column = |(index, &wanted): (usize, &Wanted)| match &found[..] {
            [] => self.table.as_wanted(&new_empty_array(&Class::Integer.data_type()), wanted),
            [only] => Ok(only[index].clone()),
            all => {
                Ok(concat(&all.iter().map(|arrays| arrays[index].as_ref()).collect::<Vec<_>>())?)
            }
        };
        let mut columns = self.wanted.iter().enumerate().map(column).collect::<Result<Vec<_>>>()?;
        Ok((columns.remove(0).as_primitive().clone(), columns))
    }
}

impl IdFinder {
    pub fn new(table: ParquetTable, wanted: Vec<Wanted>) -> Self {
        Self { table, wanted, last: None }
    }

    fn find_in(
        &self,
        file: &OpenFile,
        group: usize,
        positions: &[Option<usize>],
        ids: &[i64],
    ) -> Result<Vec<ArrayRef>> {
        let mut reader = None;
        let (from, to) = (ids[0], ids[ids.len() - 1]);
        let (first, stored) = match positions[0].and_then(|id| file.first_of_count(group, id)) {
            Some(least) => ((from - least) as usize, (from..to + 1).collect()),
            None => {
                let chunk = file.chunk(&mut reader, group, positions[0], true)?;
                let unfit = || Error::unreadable(file.data.location(), "its ids are not integers");
                let all = chunk.as_primitive_opt::<Int64Type>().ok_or_else(unfit)?.values();
                let first = all.partition_point(|id| *id < from);
                (first, all.slice(first, all[first..].partition_point(|id| *id <= to)))
            }
        };
        // A slice costs nothing, but the caller would index all of it for the sake of a few rows.
        let picked = (stored.len() > 4 * ids.len()).then(|| {
            let picked = ids.iter().filter_map(|id| stored.binary_search(id).ok());
            UInt32Array::from_iter_values(picked.map(|row| row as u32))
        });
        let rows = first..first + stored.len();
        let mut columns: Vec<ArrayRef> = vec![Arc::new(Int64Array::new(stored, None))];
        for &column in &positions[1..] {
            let chunk = file.chunk(&mut reader, group, column, true)?;
            columns.push(file.cells(&chunk, group, column, rows.clone())?);
        }
        let pick = |(cells, &wanted): (&ArrayRef, &Wanted)| match &picked {
            Some(picked) => self.table.as_wanted(&take(cells, picked, None)?, wanted),
            None => self.table.as_wanted(cells, wanted),
        };
        columns.iter().zip(&self.wanted).map(pick).collect()
    }
}
