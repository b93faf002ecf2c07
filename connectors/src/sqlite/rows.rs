//! Finding the records in leaf pages.

use std::ops::RangeInclusive;

use super::file::Pages;
use super::layout::{KEY_BYTES, Layouts};
use super::tree::{Node, Page};
use super::{u32_at, varint_at};
use crate::Result;

/// Lets a header or a number be loaded as whole words, wherever it lies.
const PADDING: usize = KEY_BYTES;
/// SQLite cannot store a longer record.
const MAX_RECORD_BYTES: u64 = i32::MAX as u64;
/// SQLite's limit, reached with 32,767 columns.
const MAX_HEADER_BYTES: usize = 98_307;

#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    pub rowid: i64,
    /// Where its record starts in [`Rows::bytes`].
    pub start: usize,
    pub layout: u32,
}

/// The rows of a few leaves.
pub(super) struct Rows {
    /// The leaves, then the records that had to be pieced together from overflow pages.
    pub bytes: Vec<u8>,
    pub rows: Vec<Row>,
    pub layouts: Layouts,
    overflowing: Vec<Overflowing>,
}

/// A record that goes on in other pages.
struct Overflowing {
    row: usize,
    length: usize,
    /// The end of its page's usable bytes.
    page_end: usize,
}

impl Rows {
    pub fn new(layouts: Layouts) -> Self {
        Self { bytes: Vec::new(), rows: Vec::new(), layouts, overflowing: Vec::new() }
    }

    /// Replaces the rows with those of these leaves.
    pub fn load(&mut self, pages: &Pages, leaves: &[Node]) -> Result<()> {
        let (file, page_size) = (&pages.file, pages.file.page_size);
        self.rows.clear();
        self.layouts.trim();
        self.bytes.resize(leaves.len() * page_size + PADDING, 0);
        pages.read(&leaves.iter().map(|leaf| leaf.page).collect::<Vec<_>>(), &mut self.bytes)?;
        for (index, leaf) in leaves.iter().enumerate() {
            let start = index * page_size;
            let page = Page::new(file, leaf.page, &self.bytes[start..])?;
            let cells = Cells { page, start, bytes: &self.bytes };
            let rowids = leaf.first_rowid..=leaf.last_rowid;
            cells
                .push_rows(rowids, &mut self.layouts, &mut self.rows, &mut self.overflowing)
                .ok_or_else(|| file.damaged(format!("page {} holds an invalid row", leaf.page)))?;
        }
        // In a sound file no two records share a page, which bounds the memory that they take.
        let mut pages_left = file.page_count;
        for record in std::mem::take(&mut self.overflowing) {
            self.piece_together(pages, &record, &mut pages_left)?.ok_or_else(|| {
                file.damaged(format!(
                    "the row with rowid {} is invalid",
                    self.rows[record.row].rowid
                ))
            })?;
        }
        Ok(())
    }

    /// Follows overflow pages only as far as the wanted fields reach.
    fn piece_together(
        &mut self,
        pages: &Pages,
        record: &Overflowing,
        pages_left: &mut u32,
    ) -> Result<Option<()>> {
        let start = self.rows[record.row].start;
        let local_end = start + local_length(record.length, pages.file.usable_size);
        let Some(next) = u32_at(&self.bytes[..record.page_end], local_end) else { return Ok(None) };
        let mut chain =
            Chain { pages, next, pages_left, bytes: self.bytes[start..local_end].to_vec() };

        let header_length =
            varint_at(&chain.bytes, 0).map_or(usize::MAX, |(length, _)| length as usize);
        if header_length > record.length.min(MAX_HEADER_BYTES) || !chain.extend_to(header_length)? {
            return Ok(None);
        }
        let layout = self.layouts.of(&[&chain.bytes[..header_length], &[0; PADDING]].concat());
        let Some(layout) = layout.filter(|layout| layout.record_length as usize == record.length)
        else {
            return Ok(None);
        };
        let (row, wanted_length) = (&mut self.rows[record.row], layout.wanted_length as usize);
        row.layout = layout.index;
        if start + wanted_length > local_end {
            if !chain.extend_to(wanted_length)? {
                return Ok(None);
            }
            row.start = self.bytes.len();
            self.bytes.extend_from_slice(&chain.bytes[..wanted_length]);
            self.bytes.extend_from_slice(&[0; PADDING]);
        }
        Ok(Some(()))
    }
}

/// A leaf, within the bytes of several.
struct Cells<'a> {
    page: Page<'a>,
    start: usize,
    bytes: &'a [u8],
}

impl Cells<'_> {
    /// The hot loop of every scan. Gives `None` if a row is invalid.
    fn push_rows(
        &self,
        rowids: RangeInclusive<i64>,
        layouts: &mut Layouts,
        rows: &mut Vec<Row>,
        overflowing: &mut Vec<Overflowing>,
    ) -> Option<()> {
        let (page, first) = (&self.page, rows.len());
        let max_local = page.bytes.len() as u64 - 35;
        page.is_leaf.then_some(())?;
        rows.resize(first + page.cells.len(), Row::default());
        for (index, (cell, row)) in page.cells.iter().zip(&mut rows[first..]).enumerate() {
            let (length, offset) = varint_at(page.bytes, u16::from_be_bytes(*cell).into())?;
            let (rowid, offset) = varint_at(page.bytes, offset)?;
            (row.rowid, row.start) = (rowid.cast_signed(), self.start + offset);
            if length > max_local {
                (length <= MAX_RECORD_BYTES).then_some(())?;
                let page_end = self.start + page.bytes.len();
                overflowing.push(Overflowing {
                    row: first + index,
                    length: length as usize,
                    page_end,
                });
                continue;
            }
            let layout = layouts.of(&self.bytes[row.start..])?;
            if u64::from(layout.record_length) != length
                || offset + length as usize > page.bytes.len()
            {
                return None;
            }
            row.layout = layout.index;
        }
        let rows = &rows[first..];
        let is_ordered = rows.is_sorted_by(|a, b| a.rowid < b.rowid)
            && rows.first().iter().chain(&rows.last()).all(|row| rowids.contains(&row.rowid));
        is_ordered.then_some(())
    }
}

/// How much of an overflowing record stays in its leaf.
fn local_length(length: usize, usable_size: usize) -> usize {
    let least = (usable_size - 12) * 32 / 255 - 23;
    let filling = least + (length - least) % (usable_size - 4);
    if filling <= usable_size - 35 { filling } else { least }
}

/// A record, as far as its overflow pages have been read.
struct Chain<'a> {
    pages: &'a Pages,
    next: u32,
    pages_left: &'a mut u32,
    bytes: Vec<u8>,
}

impl Chain<'_> {
    /// Gives false if the chain ends too soon, or goes round.
    fn extend_to(&mut self, length: usize) -> Result<bool> {
        let file = &self.pages.file;
        let (mut page, mut seen) = (Vec::new(), foldhash::HashSet::default());
        if self.bytes.len() < length {
            // SQLite mostly writes a chain into consecutive pages.
            let count = (length - self.bytes.len()).div_ceil(file.usable_size - 4);
            self.pages.prefetch((self.next..u32::MAX).take(count.min(self.pages.prefetch_pages())));
            page.resize(file.page_size, 0);
        }
        while self.bytes.len() < length {
            if self.next == 0 || *self.pages_left == 0 || !seen.insert(self.next) {
                return Ok(false);
            }
            *self.pages_left -= 1;
            self.pages.read(&[self.next], &mut page)?;
            self.next = u32_at(&page, 0).unwrap_or(0);
            self.bytes.extend_from_slice(&page[4..file.usable_size]);
        }
        Ok(true)
    }
}
