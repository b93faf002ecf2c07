//! Reading the pages of a database.

use std::mem::take;
use std::sync::Arc;

use rocpd_store::{Reader, Result};

use super::file::File;
use super::window::PageWindow;

/// An open [`File`].
pub(super) struct Pages {
    pub file: Arc<File>,
    main: Arc<dyn Reader>,
    overlay: Option<Box<dyn Reader>>,
    window: Option<PageWindow>,
}

impl Pages {
    pub fn new(file: &Arc<File>) -> Result<Self> {
        let overlay = file.overlay.as_ref().map(|overlay| overlay.object.reader()).transpose()?;
        Ok(Self { file: file.clone(), main: file.reader()?, overlay, window: None })
    }

    /// A remote store joins its reads itself.
    pub fn through(self, window: Option<PageWindow>) -> Self {
        let is_plain = self.overlay.is_none() && self.file.object.local_path().is_some();
        Self { window: window.filter(|_| is_plain), ..self }
    }

    /// Fills `buffer` with these pages. Neighbours take one read.
    pub fn read(&self, numbers: &[u32], mut buffer: &mut [u8]) -> Result<()> {
        self.check_exist(numbers)?;
        if let Some(window) = &self.window {
            return window.onto(&self.file).read(numbers, buffer, |pieces| self.fill(pieces));
        }
        let is_next = |&a: &u32, &b: &u32| {
            a.checked_add(1) == Some(b) && self.overlaid(a).is_none() && self.overlaid(b).is_none()
        };
        self.fill(numbers.chunk_by(is_next).map(|run| {
            let (target, rest) = take(&mut buffer).split_at_mut(run.len() * self.file.page_size);
            buffer = rest;
            (run[0], target)
        }))
    }

    /// The first `N` bytes of each of these pages.
    pub fn read_starts<const N: usize>(&self, numbers: &[u32]) -> Result<Vec<[u8; N]>> {
        self.check_exist(numbers)?;
        let mut starts = vec![[0; N]; numbers.len()];
        self.fill(numbers.iter().zip(&mut starts).map(|(&page, start)| (page, &mut start[..])))?;
        Ok(starts)
    }

    /// How many pages ahead to announce.
    pub fn prefetch_pages(&self) -> usize {
        self.main.prefetch_bytes() as usize / self.file.page_size
    }

    /// Announces pages that will be read soon.
    pub fn prefetch(&self, numbers: impl Iterator<Item = u32>) {
        let stored = numbers.filter(|&page| page > 0 && self.overlaid(page).is_none());
        let range = |page| self.offset(page)..self.offset(page) + self.file.page_size as u64;
        let ranges: Vec<_> =
            stored.map(range).filter(|r| r.end <= self.file.object.size()).collect();
        self.main.prefetch(&ranges);
    }

    pub fn check_unchanged(&self) -> Result<()> {
        self.overlay.iter().try_for_each(|overlay| overlay.check_unchanged())?;
        self.main.check_unchanged()
    }

    /// Fills each buffer from its page on, out of whichever file has that page.
    fn fill<'a>(&self, pieces: impl IntoIterator<Item = (u32, &'a mut [u8])>) -> Result<()> {
        let pieces = pieces.into_iter();
        let mut stored = Vec::with_capacity(pieces.size_hint().0);
        for (page, target) in pieces {
            match self.overlaid(page).zip(self.overlay.as_ref()) {
                Some((offset, overlay)) => overlay.read_at(offset, target)?,
                None => stored.push((self.offset(page), target)),
            }
        }
        self.main.read_pieces(&mut stored)
    }

    fn check_exist(&self, numbers: &[u32]) -> Result<()> {
        let bad = numbers.iter().find(|page| !(1..=self.file.page_count).contains(page));
        let damaged = |bad| self.file.damaged(format!("it refers to page {bad}, which it lacks"));
        bad.map_or(Ok(()), |bad| Err(damaged(bad)))
    }

    fn offset(&self, page: u32) -> u64 {
        u64::from(page - 1) * self.file.page_size as u64
    }

    fn overlaid(&self, page: u32) -> Option<u64> {
        self.file.overlay.as_ref()?.offsets.get(&page).copied()
    }
}
