//! A database file, in the state of its last commit.

use std::fmt::Display;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::bytes::{u16_at, u32_at};
use super::node::Node;
use super::overlay::{Overlay, is_page_size};
use super::{journal, wal};
use rocpd_store::{Error, Object, Reader, Result};

pub(super) const HEADER_BYTES: usize = 100;
const MAGIC: &[u8] = b"SQLite format 3\0";
const MIN_USABLE_BYTES: usize = 480;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    Utf8,
    Utf16Le,
    Utf16Be,
}

#[derive(Debug)]
pub(super) struct File {
    pub object: Arc<dyn Object>,
    pub overlay: Option<Overlay>,
    pub has_hot_journal: bool,
    pub page_size: usize,
    /// A page's size without its reserved bytes.
    pub usable_size: usize,
    pub page_count: u32,
    pub encoding: Encoding,
    /// By root page, for as long as some cursor has them.
    pub leaf_lists: Mutex<Vec<(u32, Weak<Vec<Node>>)>>,
    /// That of a local file, for as long as some cursor has it.
    reader: Mutex<Option<Weak<dyn Reader>>>,
}

impl File {
    pub fn open(object: Arc<dyn Object>) -> Result<Self> {
        let unreadable = |cause: &str| Error::unreadable(object.location(), cause);
        let mut header = [0; HEADER_BYTES];
        let present = HEADER_BYTES.min(object.size() as usize);
        if present == 0 {
            return Err(unreadable("the file is empty"));
        }
        object.reader()?.read_at(0, &mut header[..present])?;
        if !header[..present].iter().zip(MAGIC).all(|(found, expected)| found == expected) {
            return Err(unreadable("not a rocpd database: it is not an SQLite file"));
        }
        if present < HEADER_BYTES {
            return Err(unreadable("the file is cut short, inside its header"));
        }

        let journal = object.sibling("-journal")?;
        let journal = journal
            .map(|journal| journal::read(journal, page_size(&header)))
            .transpose()?
            .flatten();
        let has_hot_journal = journal.is_some();
        let overlay = match journal {
            None => object.sibling("-wal")?.map(wal::read).transpose()?.flatten(),
            journal => journal,
        };
        if let Some(overlay) = &overlay
            && let Some(&offset) = overlay.offsets.get(&1)
        {
            overlay.object.reader()?.read_at(offset, &mut header)?;
        }

        let page_size = page_size(&header);
        let usable_size = page_size.saturating_sub(header[20].into());
        let encoding = match u32_at(&header, 56) {
            Some(0 | 1) => Some(Encoding::Utf8),
            Some(2) => Some(Encoding::Utf16Le),
            Some(3) => Some(Encoding::Utf16Be),
            _ => None,
        };
        let is_valid = is_page_size(page_size)
            && usable_size >= MIN_USABLE_BYTES
            && overlay.as_ref().is_none_or(|overlay| overlay.page_size == page_size);
        let Some(encoding) = encoding.filter(|_| is_valid) else {
            return Err(unreadable("the database is damaged: its header is invalid"));
        };

        let pages_present = u32::try_from(object.size() / page_size as u64).unwrap_or(u32::MAX);
        // Old versions of SQLite do not update the count, nor the number that vouches for it.
        let declared =
            u32_at(&header, 28).filter(|&count| count > 0 && header[24..28] == header[92..96]);
        let page_count =
            overlay.as_ref().map(|o| o.page_count).or(declared).unwrap_or(pages_present);
        let overlaid = overlay.as_ref().map_or(0, |overlay| overlay.offsets.len() as u64);
        if u64::from(page_count) > u64::from(pages_present) + overlaid {
            let (size, expected) = (object.size(), u64::from(page_count) * page_size as u64);
            return Err(unreadable(&format!(
                "the file is cut short: it has {size} of {expected} bytes"
            )));
        }
        Ok(Self {
            object,
            overlay,
            has_hot_journal,
            page_size,
            usable_size,
            page_count,
            encoding,
            leaf_lists: Mutex::default(),
            reader: Mutex::default(),
        })
    }

    /// Opening a file takes longer than reading a small table, so its cursors share a reader.
    pub fn reader(&self) -> Result<Arc<dyn Reader>> {
        if let Some(shared) = self.reader.lock().as_ref().and_then(Weak::upgrade) {
            return Ok(shared);
        }
        let reader = Arc::from(self.object.reader()?);
        // A remote reader fetches ahead for one cursor.
        *self.reader.lock() = self.object.local_path().map(|_| Arc::downgrade(&reader));
        Ok(reader)
    }

    pub fn location(&self) -> &str {
        self.object.location()
    }

    #[cold]
    pub fn damaged(&self, cause: impl Display) -> Error {
        Error::unreadable(self.location(), format!("the database is damaged: {cause}"))
    }
}

fn page_size(header: &[u8]) -> usize {
    u16_at(header, 16).map_or(0, |size| if size == 1 { 65536 } else { size })
}
