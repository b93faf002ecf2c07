//! Sharing what lies in the gaps between a table's pages.
//!
//! A profiler fills its tables side by side, so their pages alternate, and short gaps are read too.
//! If a scan and its look-ups share a window, each finds most of its pages in the other's gaps.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};

use super::file::File;
use crate::source::ReadGroup;
use rocpd_store::Result;

/// It spans the pages of one batch, and of its look-ups.
const CAPACITY: usize = 4 << 20;
const MAX_GAP_BYTES: usize = 16 << 10;

thread_local! {
    /// The bytes of an earlier window. Zeroing new ones would take longer than reading a small file.
    static SPARE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Pages that were read lately. Clones share them.
#[derive(Clone, Debug)]
pub(super) struct PageWindow(Arc<Mutex<Window>>);

impl PageWindow {
    pub(super) fn of_group(group: &ReadGroup) -> Option<Self> {
        group.shared(Mutex::default).map(Self)
    }

    pub(super) fn onto(&self, file: &Arc<File>) -> MutexGuard<'_, Window> {
        let mut window = self.0.lock();
        if window.file.as_ptr() != Arc::as_ptr(file) {
            (window.file, window.page_size) = (Arc::downgrade(file), file.page_size);
            window.held = vec![0; CAPACITY / file.page_size];
        }
        window
    }
}

#[derive(Debug, Default)]
pub(super) struct Window {
    file: Weak<File>,
    page_size: usize,
    /// The page in each slot, or 0. A page's slot is its number modulo their count.
    held: Vec<u32>,
    bytes: Vec<u8>,
}

impl Window {
    /// Fills `buffer` with these pages. `read` fills each of its buffers from that one's page on.
    pub fn read(
        &mut self,
        mut pages: &[u32],
        mut buffer: &mut [u8],
        read: impl Fn(Vec<(u32, &mut [u8])>) -> Result<()>,
    ) -> Result<()> {
        while let Some(&first) = pages.first() {
            let (slot, size) = (self.slot(first), self.page_size);
            let mut filled = 1;
            if self.held[slot] == first {
                buffer[..size].copy_from_slice(self.slots(slot, 1));
            } else {
                filled = self.reachable(pages);
                self.read_with_gaps(&pages[..filled], buffer, &read)?;
            }
            (pages, buffer) = (&pages[filled..], &mut buffer[filled * size..]);
        }
        Ok(())
    }

    /// The pages go straight to `buffer`, and only those between them are kept.
    fn read_with_gaps(
        &mut self,
        pages: &[u32],
        buffer: &mut [u8],
        read: impl Fn(Vec<(u32, &mut [u8])>) -> Result<()>,
    ) -> Result<()> {
        let (first, size) = (pages[0], self.page_size);
        let (slot, span) = (self.slot(first), (pages[pages.len() - 1] - first) as usize + 1);
        if span == pages.len() {
            return read(vec![(first, &mut buffer[..span * size])]);
        }
        self.held[slot..slot + span].fill(0);
        let mut own = pages.iter().copied().zip(buffer.chunks_mut(size)).peekable();
        let slots = (first..=u32::MAX).zip(self.slots(slot, span).chunks_mut(size));
        read(slots.map(|slot| own.next_if(|own| own.0 == slot.0).unwrap_or(slot)).collect())?;
        for gap in pages.windows(2).flat_map(|pair| pair[0] + 1..pair[1]) {
            self.held[slot + (gap - first) as usize] = gap;
        }
        Ok(())
    }

    /// How many of these pages one read should fetch.
    fn reachable(&self, pages: &[u32]) -> usize {
        let farthest = (MAX_GAP_BYTES / self.page_size) as u32 + 1;
        let slots_left = self.held.len() - self.slot(pages[0]);
        let is_reachable = |pair: &&[u32]| {
            pair[1].checked_sub(pair[0]).is_some_and(|step| (1..=farthest).contains(&step))
                && ((pair[1] - pages[0]) as usize) < slots_left
                && self.held[self.slot(pair[1])] != pair[1]
        };
        1 + pages.windows(2).take_while(is_reachable).count()
    }

    fn slot(&self, page: u32) -> usize {
        page as usize & (self.held.len() - 1)
    }

    fn slots(&mut self, first: usize, count: usize) -> &mut [u8] {
        if self.bytes.is_empty() {
            let spare = SPARE.take();
            self.bytes = if spare.is_empty() { vec![0; CAPACITY + ALIGNMENT] } else { spare };
        }
        let start = aligned_start(&self.bytes) + first * self.page_size;
        &mut self.bytes[start..][..count * self.page_size]
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        if !self.bytes.is_empty() {
            // A thread that is ending has no place for it.
            let _ = SPARE.try_with(|spare| spare.replace(std::mem::take(&mut self.bytes)));
        }
    }
}

/// On AMD's cores, the kernel copies at half the speed to an address just past a cache line.
pub(super) const ALIGNMENT: usize = 64;

/// Where pages should start in a buffer that has [`ALIGNMENT`] bytes to spare.
pub(super) fn aligned_start(buffer: &[u8]) -> usize {
    buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT
}
