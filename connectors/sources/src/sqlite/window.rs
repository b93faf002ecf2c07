//! Reading through the gaps between a table's pages.
//!
//! A profiler fills its tables side by side, so their pages alternate. A system call costs about
//! as much as copying two pages, so short gaps are read too. A scan and its look-ups can share a
//! window: each then finds most of its pages in the other's gaps.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};

use super::file::File;
use crate::source::ReadGroup;
use rocpd_store::Result;

thread_local! {
    /// The bytes of an earlier window. Zeroing new ones would take longer than reading a small file.
    static SPARE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Pages that were read lately. Clones share them.
#[derive(Clone, Debug)]
pub(super) struct PageWindow(Arc<Mutex<Window>>);

impl PageWindow {
    /// For tables that are read in step. It spans the pages of one batch, and of its look-ups.
    pub(super) fn of_group(group: &ReadGroup) -> Option<Self> {
        group.shared(|| Window::new(4 << 20, 16 << 10)).map(Self)
    }

    /// For one table. It stays in the CPU's cache.
    pub(super) fn private() -> Self {
        Self(Arc::new(Window::new(128 << 10, 4 << 10)))
    }

    pub(super) fn onto(&self, file: &Arc<File>) -> MutexGuard<'_, Window> {
        let mut window = self.0.lock();
        if window.file.as_ptr() != Arc::as_ptr(file) {
            (window.file, window.page_size) = (Arc::downgrade(file), file.page_size);
            window.held = vec![0; window.capacity / file.page_size];
        }
        window
    }
}

#[derive(Debug)]
pub(super) struct Window {
    capacity: usize,
    max_gap_bytes: usize,
    file: Weak<File>,
    page_size: usize,
    /// The page in each slot, or 0. A page's slot is its number modulo their count.
    held: Vec<u32>,
    bytes: Vec<u8>,
}

impl Window {
    fn new(capacity: usize, max_gap_bytes: usize) -> Mutex<Self> {
        let (file, page_size, held, bytes) = Default::default();
        Mutex::new(Self { capacity, max_gap_bytes, file, page_size, held, bytes })
    }

    /// Fills `buffer` with these pages. `read` fills a buffer with the pages from a given one on.
    pub fn read(
        &mut self,
        mut pages: &[u32],
        mut buffer: &mut [u8],
        read: impl Fn(u32, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        while let Some(&first) = pages.first() {
            let (slot, size) = (self.slot(first), self.page_size);
            let mut filled = 1;
            if self.held[slot] == first {
                buffer[..size].copy_from_slice(self.slots(slot, 1));
            } else {
                filled = self.reachable(pages);
                let span = (pages[filled - 1] - first) as usize + 1;
                if span > filled {
                    self.held[slot..slot + span].fill(0);
                    read(first, self.slots(slot, span))?;
                    let held = self.held[slot..slot + span].iter_mut();
                    held.zip(first..=u32::MAX).for_each(|(held, page)| *held = page);
                    continue;
                }
                read(first, &mut buffer[..filled * size])?;
            }
            (pages, buffer) = (&pages[filled..], &mut buffer[filled * size..]);
        }
        Ok(())
    }

    /// How many of these pages one read should fetch.
    fn reachable(&self, pages: &[u32]) -> usize {
        let farthest = (self.max_gap_bytes / self.page_size) as u32 + 1;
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
            let length = self.capacity + ALIGNMENT;
            let fits = SPARE.with_borrow(Vec::len) == length;
            self.bytes = if fits { SPARE.take() } else { vec![0; length] };
        }
        let start = aligned_start(&self.bytes) + first * self.page_size;
        &mut self.bytes[start..][..count * self.page_size]
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let keep_larger = |spare: &RefCell<Vec<u8>>| {
            if spare.borrow().len() < self.bytes.len() {
                spare.replace(std::mem::take(&mut self.bytes));
            }
        };
        // A thread that is ending has no place for it.
        let _ = SPARE.try_with(keep_larger);
    }
}

/// On AMD's cores, the kernel copies at half the speed to an address just past a cache line.
pub(super) const ALIGNMENT: usize = 64;

/// Where pages should start in a buffer that has [`ALIGNMENT`] bytes to spare.
pub(super) fn aligned_start(buffer: &[u8]) -> usize {
    buffer.as_ptr().addr().wrapping_neg() % ALIGNMENT
}
