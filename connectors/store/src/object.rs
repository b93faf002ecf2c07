//! Files, local or remote. Everything above the store reads ranges of objects.

use std::ffi::OsString;
use std::fmt::Debug;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::Result;

/// One version of a file. It holds no descriptor, so a job can have thousands.
pub trait Object: Send + Sync + Debug {
    /// Its [`Location`](crate::Location), as it is shown.
    fn location(&self) -> &str;

    fn size(&self) -> u64;

    /// Differs when the content does, and is the same on every machine that sees the object.
    fn version(&self) -> String;

    fn local_path(&self) -> Option<&Path>;

    /// The object whose name is this one's followed by `ending`, if there is one.
    fn sibling(&self, ending: &str) -> Result<Option<Arc<dyn Object>>>;

    /// Fails if the object has changed since it was opened.
    fn reader(&self) -> Result<Box<dyn Reader>>;

    /// Like [`Object::reader`], for a file that may have been appended to since.
    fn prefix_reader(&self) -> Result<Box<dyn Reader>> {
        self.reader()
    }
}

/// Blocking, ranged reads of an [`Object`].
pub trait Reader: Send + Sync {
    /// Fills all of `buffer`.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()>;

    /// Fills each buffer from its offset.
    fn read_pieces(&self, pieces: &mut [(u64, &mut [u8])]) -> Result<()> {
        pieces.iter_mut().try_for_each(|(offset, buffer)| self.read_at(*offset, buffer))
    }

    /// How many bytes ahead a scan should announce through [`Reader::prefetch`]. 0 for none.
    fn prefetch_bytes(&self) -> u64 {
        0
    }

    /// Announces ranges that will be read soon, in this order. It does not wait for them.
    fn prefetch(&self, _ranges: &[Range<u64>]) {}

    /// Fails if the object has changed. A scan asks before it reports its end.
    fn check_unchanged(&self) -> Result<()>;
}

/// A name in a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: OsString,
    pub is_folder: bool,
}
