//! The bytes of one table's stream, as far as they went when the folder was opened.

use std::sync::{Arc, OnceLock};

use rocpd_schema::collected::REPLACED_TABLE;
use rocpd_schema::{Version, tables};

use super::index::Index;
use crate::store::{Object, Reader, Store};
use crate::{Error, Result, text};

#[derive(Debug)]
pub(super) struct Stream {
    pub(super) table: &'static tables::Table,
    pub(super) version: Version,
    object: Arc<dyn Object>,
    length: u64,
    /// The content of the one stream that the collector replaces, which cannot be read later.
    copy: Option<Copy>,
    index: OnceLock<Arc<Index>>,
}

impl Stream {
    pub(super) fn open(
        location: &str,
        store: &Store,
        table: &'static tables::Table,
        version: Version,
    ) -> Result<Self> {
        let open = || {
            let object = store.open(location)?;
            let copy = (table.name == REPLACED_TABLE).then(|| Copy::of(&*object)).transpose()?;
            Ok(Self { table, version, length: object.size(), object, copy, index: OnceLock::new() })
        };
        // It is replaced only once.
        open().or_else(|error| if table.name == REPLACED_TABLE { open() } else { Err(error) })
    }

    pub(super) fn shorten(&mut self, length: u64) {
        self.length = self.length.min(length);
    }

    pub(super) fn location(&self) -> &str {
        self.object.location()
    }

    pub(super) fn stored_bytes(&self) -> u64 {
        self.object.size()
    }

    /// The length that identifies what is read.
    pub(super) fn pinned_bytes(&self) -> u64 {
        if self.copy.is_some() { 0 } else { self.length }
    }

    pub(super) fn readable_bytes(&self) -> u64 {
        if self.copy.is_some() { self.stored_bytes() } else { self.length }
    }

    pub(super) fn reader(&self) -> Result<Box<dyn Reader>> {
        match &self.copy {
            Some(copy) => Ok(Box::new(copy.clone())),
            None => self.object.prefix_reader(),
        }
    }

    pub(super) fn index(&self) -> Result<Arc<Index>> {
        if let Some(index) = self.index.get() {
            return Ok(index.clone());
        }
        let index = Arc::new(Index::read(self)?);
        Ok(self.index.get_or_init(|| index).clone())
    }

    pub(super) fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        Error::unreadable(self.location(), format!("the Arrow stream is damaged: {cause}"))
    }
}

#[derive(Clone, Debug)]
struct Copy(Arc<[u8]>);

impl Copy {
    fn of(object: &dyn Object) -> Result<Self> {
        if object.size() > text::MAX_BYTES {
            return Err(Error::unreadable(object.location(), "too large to describe one process"));
        }
        let mut bytes = vec![0; object.size() as usize];
        object.reader()?.read_at(0, &mut bytes)?;
        Ok(Self(bytes.into()))
    }
}

impl Reader for Copy {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let bytes = self.0.get(offset as usize..).and_then(|rest| rest.get(..buffer.len()));
        buffer.copy_from_slice(
            bytes.ok_or_else(|| Error::Invalid("read past a stream's end".into()))?,
        );
        Ok(())
    }

    fn check_unchanged(&self) -> Result<()> {
        Ok(())
    }
}
