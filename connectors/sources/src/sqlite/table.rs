//! Scanning a table's pages, and finding rows in them by rowid.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};

use super::decoder::Decoder;
use super::definition::Definition;
use super::file::File;
use super::node::Node;
use super::pages::Pages;
use super::tree;
use super::window::PageWindow;
use crate::source::{
    BATCH_ROWS, Batch, Batches, Column, Finder, Part, ReadGroup, ScanRequest, Table, Wanted,
};
use rocpd_cell::Reading;
use rocpd_store::Result;

/// A batch of very long rows ends early.
const BATCH_BYTES: usize = 8 << 20;

#[derive(Clone, Debug)]
pub(super) struct PageTable {
    file: Arc<File>,
    name: String,
    root: u32,
    definition: Arc<Definition>,
    window: Option<PageWindow>,
    /// Leaves that have none of these are left out.
    rowids: Option<RangeInclusive<i64>>,
}

impl PageTable {
    pub fn new(file: Arc<File>, name: &str, root: u32, definition: Arc<Definition>) -> Self {
        Self { file, name: name.to_owned(), root, definition, window: None, rowids: None }
    }

    /// Finds rows by the integer primary key, whatever its name, if the table has one.
    pub fn finder_by_key(&self, columns: &[Wanted]) -> Result<Option<Box<dyn Finder>>> {
        if self.definition.rowid_alias.is_none() {
            return Ok(None);
        }
        let columns =
            [&[Wanted { column: Wanted::ROWID, reading: Reading::Exact }], columns].concat();
        Ok(Some(Box::new(self.cursor(&columns, Part::WHOLE)?)))
    }

    fn is_ordered_by_id(&self) -> bool {
        self.definition.rowid_alias.is_some_and(|alias| self.position("id") == Some(alias))
    }

    fn cursor(&self, columns: &[Wanted], part: Part) -> Result<Cursor> {
        let pages = Pages::new(&self.file)?;
        let leaves = match (part, &self.rowids) {
            (Part::WHOLE, None) => tree::all_leaves(&pages, self.root)?,
            (_, None) => Arc::new(tree::leaves(&pages, self.root, part)?),
            (_, Some(rowids)) => {
                let mut leaves = tree::leaves(&pages, self.root, part)?;
                leaves.retain(|leaf| {
                    leaf.first_rowid <= *rowids.end() && *rowids.start() <= leaf.last_rowid
                });
                Arc::new(leaves)
            }
        };
        let pages = pages.through(self.window.clone());
        let decoder = Decoder::new(pages, &self.name, &self.definition, columns, leaves.len());
        Ok(Cursor { decoder, leaves, next: 0, announced: 0 })
    }
}

impl Table for PageTable {
    fn columns(&self) -> &[Column] {
        &self.definition.columns
    }

    fn estimate_rows(&self) -> Result<u64> {
        tree::estimate_rows(&Pages::new(&self.file)?, self.root)
    }

    fn scan(&self, request: &ScanRequest) -> Result<Batches> {
        let mut cursor = self.cursor(&request.columns, request.part)?;
        Ok(Box::new(std::iter::from_fn(move || {
            let has_more = cursor.next < cursor.leaves.len();
            has_more.then(|| cursor.next_batch().inspect_err(|_| cursor.next = cursor.leaves.len()))
        })))
    }

    fn finder(&self, columns: &[Wanted]) -> Result<Option<Box<dyn Finder>>> {
        if self.is_ordered_by_id() { self.finder_by_key(columns) } else { Ok(None) }
    }

    fn in_group(&self, group: &ReadGroup) -> Option<Arc<dyn Table>> {
        Some(Arc::new(Self { window: Some(PageWindow::of_group(group)?), ..self.clone() }))
    }

    fn narrowed(&self, column: usize, ids: &RangeInclusive<i64>) -> Option<Arc<dyn Table>> {
        let known = self.rowids.clone().unwrap_or(i64::MIN..=i64::MAX);
        let both = *known.start().max(ids.start())..=*known.end().min(ids.end());
        (self.definition.rowid_alias == Some(column))
            .then(|| Arc::new(Self { rowids: Some(both), ..self.clone() }) as _)
    }
}

struct Cursor {
    decoder: Decoder,
    leaves: Arc<Vec<Node>>,
    next: usize,
    /// The leaves before this one have been announced to the store.
    announced: usize,
}

impl Cursor {
    fn next_batch(&mut self) -> Result<Batch> {
        let is_full = |decoder: &Decoder| {
            decoder.row_count >= BATCH_ROWS || decoder.byte_count >= BATCH_BYTES
        };
        while self.next < self.leaves.len() && !is_full(&self.decoder) {
            self.announce_from(self.next);
            let end = self.leaves.len().min(self.next + self.decoder.group_size());
            let decoded =
                self.decoder.decode(&self.leaves[self.next..end], self.leaves.len() - end);
            self.blame_change(decoded)?;
            self.next = end;
        }
        self.decoder.pages.check_unchanged()?;
        Ok(self.decoder.finish())
    }

    /// Keeps a remote store fetching ahead of the decoder.
    fn announce_from(&mut self, position: usize) {
        let ahead = self.decoder.pages.prefetch_pages();
        if position + ahead / 2 > self.announced && self.announced < self.leaves.len() {
            let range = self.announced.max(position)..self.leaves.len().min(position + ahead);
            self.announced = range.end;
            self.decoder.pages.prefetch(self.leaves[range].iter().map(|leaf| leaf.page));
        }
    }

    /// A file that is being rewritten looks damaged, but is not.
    fn blame_change(&self, result: Result<()>) -> Result<()> {
        result.or_else(|error| self.decoder.pages.check_unchanged().and(Err(error)))
    }
}

impl Finder for Cursor {
    fn find(&mut self, mut ids: &[i64]) -> Result<(Int64Array, Vec<ArrayRef>)> {
        let mut holding = Vec::new();
        let mut leaves = self.leaves.as_slice();
        while let Some(&id) = ids.first() {
            if leaves.first().is_some_and(|leaf| leaf.last_rowid < id) {
                leaves = &leaves[leaves.partition_point(|leaf| leaf.last_rowid < id)..];
            }
            let Some((leaf, rest)) = leaves.split_first() else { break };
            holding.push(*leaf);
            // The ids are distinct, so a leaf has no more of them than its keys span.
            let most = usize::try_from(leaf.last_rowid.abs_diff(id)).unwrap_or(usize::MAX);
            ids = match ids.get(most) {
                Some(&last) if last == leaf.last_rowid => &ids[most + 1..],
                _ => &ids[ids.iter().take_while(|&&id| id <= leaf.last_rowid).count()..],
            };
            leaves = rest;
        }
        let mut to_come = holding.len();
        for announced in holding.chunks(self.decoder.pages.prefetch_pages().max(BATCH_ROWS)) {
            self.decoder.pages.prefetch(announced.iter().map(|leaf| leaf.page));
            for group in announced.chunks(self.decoder.group_size()) {
                to_come -= group.len();
                let decoded = self.decoder.decode(group, to_come);
                self.blame_change(decoded)?;
            }
        }
        self.decoder.pages.check_unchanged()?;
        let mut columns = self.decoder.finish().columns;
        Ok((columns.remove(0).as_primitive().clone(), columns))
    }
}
