//! A table of an export as a [`Table`], and the scan of one of its files.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use arrow::array::ArrayRef;
use rocpd_manifest::FileEntry;
use rocpd_store::{Reader, Result};

use super::finder::IdFinder;
use super::table::{OpenFile, ParquetTable};
use crate::source::{BATCH_ROWS, Batch, Batches, Column, Finder, ScanRequest, Table, Wanted};

impl Table for ParquetTable {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn estimate_rows(&self) -> Result<u64> {
        // A table that was left out has to be scanned, so that the scan can say so.
        let Some(files) = &self.files else { return Ok(1) };
        Ok(files.iter().fold(0, |rows, file| file.rows.saturating_add(rows)))
    }

    fn scan(&self, request: &ScanRequest) -> Result<Batches> {
        let (table, request) = (self.clone(), request.clone());
        let files =
            self.share(request.part)?.into_iter().flat_map(move |(entry, rows)| -> Batches {
                match FileScan::start(&table, &entry, rows, &request) {
                    Ok(mut scan) => {
                        Box::new(std::iter::from_fn(move || scan.next_batch().transpose()))
                    }
                    Err(error) => Box::new(std::iter::once(Err(error))),
                }
            });
        Ok(Box::new(files))
    }

    fn narrowed(&self, column: usize, allowed: &RangeInclusive<i64>) -> Option<Arc<dyn Table>> {
        let mut table = self.clone();
        table.bounds.push((column, allowed.clone()));
        Some(Arc::new(table))
    }

    fn finder(&self, columns: &[Wanted]) -> Result<Option<Box<dyn Finder>>> {
        let ids: Option<Vec<_>> = self.files()?.iter().map(|file| file.ids).collect();
        let is_ordered =
            ids.is_some_and(|ids| ids.is_sorted_by(|before, after| before.1 < after.0));
        let Some(id) = self.position("id").filter(|_| is_ordered) else { return Ok(None) };
        let id = Wanted { column: id, reading: rocpd_cell::Reading::Exact };
        Ok(Some(Box::new(IdFinder::new(self.clone(), [&[id], columns].concat()))))
    }
}

struct FileScan {
    table: ParquetTable,
    file: Arc<OpenFile>,
    reader: Option<Box<dyn Reader>>,
    wanted: Vec<Wanted>,
    positions: Vec<Option<usize>>,
    /// Row groups and the wanted rows of each, the next one last.
    groups: Vec<(usize, Range<usize>)>,
    /// How many of `groups` the store has not been told of yet.
    unannounced: usize,
    /// The columns of the next row group, once it has been decoded.
    chunks: Option<Vec<ArrayRef>>,
}

impl FileScan {
    fn start(
        table: &ParquetTable,
        entry: &FileEntry,
        rows: Range<u64>,
        request: &ScanRequest,
    ) -> Result<Self> {
        let file = table.open(entry)?;
        let groups = file.data.edges.windows(2).enumerate().rev().filter_map(|(group, edges)| {
            let within = |row: u64| (row.clamp(edges[0], edges[1]) - edges[0]) as usize;
            let rows = within(rows.start)..within(rows.end);
            let lacks = |(column, allowed): &(usize, _)| {
                file.lacks(group, &table.columns[*column].name, allowed)
            };
            let is_skipped = rows.is_empty()
                || table.bounds.iter().any(lacks)
                || request.times.is_some_and(|times| file.misses(group, times));
            (!is_skipped).then_some((group, rows))
        });
        let groups: Vec<_> = groups.collect();
        Ok(Self {
            table: table.clone(),
            positions: table.positions(&file, &request.columns)?,
            wanted: request.columns.clone(),
            reader: None,
            unannounced: groups.len(),
            chunks: None,
            groups,
            file,
        })
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let batch = self.read_batch();
        if batch.is_err() {
            (self.groups, self.reader) = (Vec::new(), None);
        }
        batch
    }

    fn read_batch(&mut self) -> Result<Option<Batch>> {
        let Some((group, rows)) = self.groups.last().cloned() else {
            return self
                .reader
                .take()
                .map_or(Ok(()), |reader| reader.check_unchanged())
                .map(|()| None);
        };
        let chunks = match self.chunks.take() {
            Some(chunks) => chunks,
            None => self.decode(group, rows.len())?,
        };
        let taken = rows.start..rows.end.min(rows.start + BATCH_ROWS);
        let columns = chunks.iter().zip(&self.positions).zip(&self.wanted).map(
            |((chunk, &column), &wanted)| {
                self.table.as_wanted(&self.file.cells(chunk, group, column, taken.clone())?, wanted)
            },
        );
        let columns = columns.collect::<Result<_>>()?;
        self.groups.pop();
        if taken.end < rows.end {
            self.groups.push((group, taken.end..rows.end));
            self.chunks = Some(chunks);
        }
        Ok(Some(Batch { rows: taken.len(), columns }))
    }

    fn decode(&mut self, group: usize, rows: usize) -> Result<Vec<ArrayRef>> {
        // Another part will want the rest of the group, and small tables are read again and again.
        let is_cached = rows != self.file.data.rows(group) || rows < BATCH_ROWS;
        if !is_cached {
            self.announce()?;
        }
        let chunk = |&column| self.file.chunk(&mut self.reader, group, column, is_cached);
        self.positions.iter().map(chunk).collect()
    }

    /// Tells a remote store of the next few row groups, so that their requests overlap.
    fn announce(&mut self) -> Result<()> {
        const GROUPS_AHEAD: usize = 4;
        let reader = match &mut self.reader {
            Some(reader) => reader,
            none => none.insert(self.file.data.reader()?),
        };
        if reader.prefetch_bytes() == 0 {
            return Ok(());
        }
        let fresh =
            self.groups.len().saturating_sub(GROUPS_AHEAD)..self.unannounced.min(self.groups.len());
        let mut ranges = Vec::new();
        for (group, _) in self.groups.get(fresh.clone()).unwrap_or_default().iter().rev() {
            let is_stored = |column: &&usize| self.file.data.only_value(*group, **column).is_none();
            for &column in self.positions.iter().flatten().filter(is_stored) {
                ranges.push(self.file.data.byte_range(*group, column)?);
            }
        }
        reader.prefetch(&ranges);
        self.unannounced = self.unannounced.min(fresh.start);
        Ok(())
    }
}
