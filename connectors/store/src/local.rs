//! Local files, read with `pread`: unlike a mapping, a file that shrinks gives an error.

use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use crate::{Entry, Error, Object, Reader, Result, scattered};

pub(crate) fn open(path: &Path, bytes_read: &Arc<AtomicU64>) -> Result<Arc<dyn Object>> {
    let location = path.display().to_string();
    // SQLite keeps a journal beside the target of a link, and the working folder may change.
    let path = fs::canonicalize(path).map_err(|error| Error::opening(&location, error))?;
    LocalFile::open(location, path, bytes_read)
}

pub(crate) fn list(folder: &Path) -> Result<Vec<Entry>> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let entry = |entry: fs::DirEntry| {
        let kind = entry.file_type()?;
        let is_folder = kind.is_dir() || kind.is_symlink() && entry.path().is_dir();
        Ok(Entry { name: entry.file_name(), is_folder })
    };
    fs::read_dir(folder)
        .and_then(|entries| entries.map(|found| entry(found?)).collect())
        .map_err(|error| Error::opening(folder.display(), error))
}

/// The same for all names of a local file or folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    /// Follows links. `None` if nothing is there.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|found| Self { device: found.dev(), inode: found.ino() })
    }
}

#[derive(Clone, Debug)]
struct LocalFile {
    location: String,
    path: PathBuf,
    stamp: Stamp,
    bytes_read: Arc<AtomicU64>,
}

#[derive(Clone, Copy, Debug)]
struct Stamp {
    inode: u64,
    /// A new file often gets the inode of one that was just removed. Not every file system says.
    created: Option<SystemTime>,
    size: u64,
    modified: (i64, i64),
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        let modified = (metadata.mtime(), metadata.mtime_nsec());
        let created = metadata.created().ok();
        Self { inode: metadata.ino(), created, size: metadata.len(), modified }
    }

    fn is_unchanged_from(self, then: Self) -> bool {
        (self.inode, self.size, self.modified) == (then.inode, then.size, then.modified)
    }

    fn has_grown_from(self, then: Self) -> bool {
        let is_as_old = self.created.zip(then.created).is_none_or(|(now, then)| now == then);
        self.inode == then.inode && is_as_old && self.size >= then.size
    }
}

impl LocalFile {
    fn open(location: String, path: PathBuf, counter: &Arc<AtomicU64>) -> Result<Arc<dyn Object>> {
        let metadata = fs::metadata(&path).map_err(|error| Error::opening(&location, error))?;
        if !metadata.is_file() {
            return Err(Error::unreadable(location, "not a regular file"));
        }
        let stamp = Stamp::of(&metadata);
        Ok(Arc::new(Self { location, path, stamp, bytes_read: counter.clone() }))
    }

    fn open_reader(&self, may_grow: bool) -> Result<Box<dyn Reader>> {
        let file = File::open(&self.path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                Error::unreadable(&self.location, "the file was removed while it was being read")
            }
            _ => Error::io(&self.location, error),
        })?;
        let reader = LocalReader { object: self.clone(), file, may_grow };
        reader.check_unchanged()?;
        Ok(Box::new(reader))
    }

    fn changed(&self) -> Error {
        Error::unreadable(&self.location, "the file changed while it was being read")
    }
}

impl Object for LocalFile {
    fn location(&self) -> &str {
        &self.location
    }

    fn size(&self) -> u64 {
        self.stamp.size
    }

    fn version(&self) -> String {
        let Stamp { size, modified: (seconds, nanoseconds), .. } = self.stamp;
        format!("{size}@{seconds}.{nanoseconds:09}")
    }

    fn local_path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn sibling(&self, ending: &str) -> Result<Option<Arc<dyn Object>>> {
        let mut path = self.path.clone().into_os_string();
        path.push(ending);
        match Self::open(format!("{}{ending}", self.location), path.into(), &self.bytes_read) {
            Err(Error::Missing { .. }) => Ok(None),
            Err(Error::Io { error, .. }) if error.kind() == ErrorKind::InvalidFilename => Ok(None),
            opened => opened.map(Some),
        }
    }

    fn reader(&self) -> Result<Box<dyn Reader>> {
        self.open_reader(false)
    }

    fn prefix_reader(&self) -> Result<Box<dyn Reader>> {
        self.open_reader(true)
    }
}

struct LocalReader {
    object: LocalFile,
    file: File,
    may_grow: bool,
}

impl Reader for LocalReader {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.object.bytes_read.fetch_add(buffer.len() as u64, Ordering::Relaxed);
        self.file.read_exact_at(buffer, offset).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => self.check_unchanged().err().unwrap_or_else(|| {
                Error::unreadable(&self.object.location, "the file is cut short")
            }),
            _ => Error::io(&self.object.location, error),
        })
    }

    fn read_pieces(&self, pieces: &mut [(u64, &mut [u8])]) -> Result<()> {
        for near in pieces.chunk_by_mut(scattered::are_near) {
            match scattered::read(&self.file, near) {
                Some(bytes) => _ = self.object.bytes_read.fetch_add(bytes, Ordering::Relaxed),
                // These also find out what is wrong.
                None => near.iter_mut().try_for_each(|(at, buffer)| self.read_at(*at, buffer))?,
            }
        }
        Ok(())
    }

    fn check_unchanged(&self) -> Result<()> {
        let metadata = self.file.metadata().map_err(|e| Error::io(&self.object.location, e))?;
        let (now, then) = (Stamp::of(&metadata), self.object.stamp);
        let is_intact =
            if self.may_grow { now.has_grown_from(then) } else { now.is_unchanged_from(then) };
        if is_intact { Ok(()) } else { Err(self.object.changed()) }
    }
}
