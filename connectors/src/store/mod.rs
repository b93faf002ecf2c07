//! Where bytes live. Everything above this module reads ranges of objects.

mod local;

use std::fmt::Debug;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Result;

/// Opens objects by path or URL. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Store {
    bytes_read: Arc<AtomicU64>,
}

impl Store {
    /// Pins the object to the version that it has now.
    pub fn open(&self, location: &str) -> Result<Arc<dyn Object>> {
        local::open(location, &self.bytes_read)
    }

    /// Bytes read so far, from all objects.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }
}

/// One version of a file. It holds no descriptor, so a job can have thousands.
pub trait Object: Send + Sync + Debug {
    /// The path or URL, as the user gave it.
    fn location(&self) -> &str;

    fn size(&self) -> u64;

    /// Differs when the content does, and is the same on every machine that sees the object.
    fn version(&self) -> String;

    fn local_path(&self) -> Option<&Path>;

    /// The object whose name is this one's followed by `ending`, if there is one.
    fn sibling(&self, ending: &str) -> Result<Option<Arc<dyn Object>>>;

    /// Fails if the object has changed since it was opened.
    fn reader(&self) -> Result<Box<dyn Reader>>;
}

/// Blocking, ranged reads of an [`Object`].
pub trait Reader: Send + Sync {
    /// Fills all of `buffer`.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()>;

    /// How many bytes ahead a scan should announce through [`Reader::prefetch`]. 0 for none.
    fn prefetch_bytes(&self) -> u64 {
        0
    }

    /// Announces ranges that will be read soon, in this order. It does not wait for them.
    fn prefetch(&self, _ranges: &[Range<u64>]) {}

    /// Fails if the object has changed. A scan asks before it reports its end.
    fn check_unchanged(&self) -> Result<()>;
}
