//! Where DataFusion's operators spill to: blocks of one temporary file, which has no name.
//!
//! DataFusion's own files each take a descriptor, and a large sort has thousands. A killed process
//! leaves them behind. They are also read on other threads, for which a merge then waits.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use datafusion::error::Result;
use datafusion::execution::{SpillFile, SpillWriter, TempFileFactory};
use futures::stream::{self, BoxStream, StreamExt};
use parking_lot::Mutex;

/// Each writer holds one block, and so does each input of a merge.
const BLOCK_BYTES: usize = 64 << 10;

/// The file goes with the last spill in it.
#[derive(Default)]
pub(super) struct SpillFiles(Mutex<Weak<Blocks>>);

impl TempFileFactory for SpillFiles {
    fn create_temp_file(&self, _purpose: &str) -> Result<Arc<dyn SpillFile>> {
        let mut current = self.0.lock();
        let blocks = match current.upgrade() {
            Some(blocks) => blocks,
            None => Arc::new(Blocks::create()?),
        };
        *current = Arc::downgrade(&blocks);
        Ok(Arc::new(Spill { blocks, pieces: Arc::default() }))
    }
}

struct Blocks {
    file: File,
    end: AtomicU64,
    /// The offsets of those that can be written again.
    free: Mutex<Vec<u64>>,
}

impl Blocks {
    fn create() -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile()?, end: AtomicU64::new(0), free: Mutex::default() })
    }

    fn write(self: &Arc<Self>, bytes: &[u8]) -> io::Result<Piece> {
        let at_end = || self.end.fetch_add(BLOCK_BYTES as u64, Ordering::Relaxed);
        let offset = self.free.lock().pop().unwrap_or_else(at_end);
        let piece = Piece { blocks: self.clone(), offset, length: bytes.len() };
        self.file.write_all_at(bytes, offset).map(|()| piece)
    }
}

/// The used part of a block.
struct Piece {
    blocks: Arc<Blocks>,
    offset: u64,
    length: usize,
}

impl Piece {
    fn read(&self) -> Result<Bytes> {
        let mut bytes = vec![0; self.length];
        self.blocks.file.read_exact_at(&mut bytes, self.offset)?;
        Ok(bytes.into())
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        self.blocks.free.lock().push(self.offset);
    }
}

/// What an operator takes for a file. Clones share it.
#[derive(Clone)]
struct Spill {
    blocks: Arc<Blocks>,
    pieces: Arc<Mutex<Vec<Piece>>>,
}

impl SpillFile for Spill {
    fn size(&self) -> Option<u64> {
        Some(self.pieces.lock().iter().map(|piece| piece.length as u64).sum())
    }

    fn read_stream(&self) -> Result<BoxStream<'static, Result<Bytes>>> {
        let pieces = self.pieces.clone();
        Ok(stream::iter((0..).map_while(move |at| pieces.lock().get(at).map(Piece::read))).boxed())
    }

    fn open_writer(&self) -> Result<Box<dyn SpillWriter>> {
        Ok(Box::new(Writer { spill: self.clone(), block: Vec::new() }))
    }
}

struct Writer {
    spill: Spill,
    block: Vec<u8>,
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.block.len() == BLOCK_BYTES {
            self.flush()?;
        }
        self.block.write(&bytes[..bytes.len().min(BLOCK_BYTES - self.block.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.block.is_empty() {
            let piece = self.spill.blocks.write(&self.block)?;
            self.spill.pieces.lock().push(piece);
            self.block.clear();
        }
        Ok(())
    }
}

impl SpillWriter for Writer {
    fn finish(&mut self) -> Result<()> {
        Ok(self.flush()?)
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on_stream;

    use super::*;

    fn content(seed: usize) -> Vec<u8> {
        (0..seed * BLOCK_BYTES / 2).map(|at| (at % 251 + seed) as u8).collect()
    }

    fn spill(files: &SpillFiles, seed: usize) -> Arc<dyn SpillFile> {
        let file = files.create_temp_file("a test").unwrap();
        let mut writer = file.open_writer().unwrap();
        content(seed).chunks(5000).for_each(|chunk| writer.write_all(chunk).unwrap());
        writer.finish().unwrap();
        file
    }

    #[test]
    fn blocks_are_used_again_once_nobody_can_read_them() {
        let files = SpillFiles::default();
        let blocks = || files.0.lock().upgrade().map(|it| it.end.load(Ordering::Relaxed));
        let reader = spill(&files, 5).read_stream().unwrap();
        drop(spill(&files, 4));
        let later = spill(&files, 3);
        assert_eq!(blocks(), Some(5 * BLOCK_BYTES as u64));

        for (reader, seed) in [(reader, 5), (later.read_stream().unwrap(), 3)] {
            let read: Vec<u8> = block_on_stream(reader).flat_map(Result::unwrap).collect();
            assert!(read == content(seed), "{seed}");
        }
        drop(later);
        assert_eq!(blocks(), None);
    }
}
