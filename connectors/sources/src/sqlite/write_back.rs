//! Reading a database while another process stores disassembly in it.
//!
//! A write-back appends to [`TABLES`], and leaves every page of the others as it is. It also counts
//! itself in the header's `user_version`, where SQLite counts all transactions. If both counts have
//! risen alike, nothing else has happened to the file, and its readers go on.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::bytes::u32_at;
use super::definition::Definition;
use super::file::{File, HEADER_BYTES};
use super::master::stored_objects;
use super::table::PageTable;
use crate::source::{Batches, Column, Part, ScanRequest, StoredObject, Table};
use rocpd_store::{Object, Reader, Result};

pub(super) const TABLES: [&str; 2] = [DISASSEMBLY, "sqlite_sequence"];
const DISASSEMBLY: &str = "rocpd_disassembly_data";

/// How long readers and writers wait for a write-back.
pub const PATIENCE: Duration = Duration::from_secs(5);

/// Each failed attempt has met another write-back.
const ATTEMPTS: usize = 16;

/// The upper half of a `user_version` that counts write-backs in its lower half: `rd`.
const MARK: u32 = 0x7264 << 16;

/// What a write-back must set `user_version` to. `None` if somebody else uses that field.
pub fn next_user_version(user_version: u32) -> Option<u32> {
    Some(MARK | u32::from(write_backs(user_version)?.checked_add(1)?))
}

fn write_backs(user_version: u32) -> Option<u16> {
    (user_version == 0 || user_version >> 16 == MARK >> 16).then_some(user_version as u16)
}

pub(super) struct Opened {
    pub file: Arc<File>,
    pub objects: Vec<StoredObject>,
    pub followed: Option<Followed>,
}

/// Opens a database between two write-backs, and follows it if it can get more.
pub(super) fn open(mut object: Arc<dyn Object>) -> Result<Opened> {
    let mut opened = open_once(&object);
    for _ in 0..ATTEMPTS {
        let is_suspect = opened.as_ref().map_or(true, |Opened { file, objects, .. }| {
            file.has_hot_journal && has_disassembly(objects)
        });
        let Some(now) = is_suspect.then(|| after_writer(&*object)).flatten() else { break };
        // A commit ends by removing its journal, which leaves the version as it is.
        let is_last = now.version() == object.version();
        (opened, object) = (open_once(&now), now);
        if is_last {
            break;
        }
    }
    opened
}

fn open_once(object: &Arc<dyn Object>) -> Result<Opened> {
    let file = Arc::new(File::open(object.clone())?);
    let objects = stored_objects(&file)?;
    if object.local_path().is_none() || file.overlay.is_some() || !has_disassembly(&objects) {
        return Ok(Opened { file, objects, followed: None });
    }
    let Some(state) = State::read(&**object, &objects)? else {
        return Ok(Opened { file, objects, followed: None });
    };
    let latest = Arc::new(Mutex::new((object.clone(), state.write_backs)));
    let followed = Followed { first: object.clone(), origin: state.origin, latest };
    let file = Arc::new(File::open(Arc::new(followed.clone()))?);
    Ok(Opened { file, objects, followed: Some(followed) })
}

fn has_disassembly(objects: &[StoredObject]) -> bool {
    objects.iter().any(|object| object.name.starts_with(DISASSEMBLY))
}

/// A local file as it is once a transaction that is under way has ended, if it ends soon.
fn after_writer(object: &dyn Object) -> Option<Arc<dyn Object>> {
    let path = object.local_path()?;
    if object.sibling("-journal").ok()?.is_some() {
        // Only SQLite's lock tells a writer from the journal of one that was killed.
        let waited =
            Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).and_then(|it| {
                it.busy_timeout(PATIENCE).and_then(|()| it.execute_batch("PRAGMA user_version"))
            });
        if waited.is_err_and(|error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)) {
            return None;
        }
    }
    object.sibling("").ok()?
}

struct State {
    /// A hash of the list of tables, and of the number of transactions that were no write-back.
    origin: u64,
    write_backs: u16,
}

impl State {
    /// `None` if the file takes no write-back. With a log, SQLite does not count transactions.
    fn read(object: &dyn Object, objects: &[StoredObject]) -> Result<Option<Self>> {
        let (reader, mut header) = (object.reader()?, [0; HEADER_BYTES]);
        reader.read_at(0, &mut header)?;
        reader.check_unchanged()?;
        let word = |offset| u32_at(&header, offset).unwrap_or(0);
        let (transactions, user_version, has_log) = (word(24), word(60), header[18] > 1);
        Ok(write_backs(user_version).filter(|_| !has_log).map(|write_backs| {
            let mut hasher = DefaultHasher::new();
            transactions.wrapping_sub(write_backs.into()).hash(&mut hasher);
            objects.iter().for_each(|object| (&object.name, object.root_page).hash(&mut hasher));
            Self { origin: hasher.finish(), write_backs }
        }))
    }
}

/// A file that counts as unchanged for as long as only write-backs have changed it.
#[derive(Clone, Debug)]
pub(super) struct Followed {
    first: Arc<dyn Object>,
    origin: u64,
    /// With its number of write-backs.
    latest: Arc<Mutex<(Arc<dyn Object>, u16)>>,
}

impl Followed {
    /// Runs `read` on the file as it is now, and again if it meets a write-back.
    fn read<T>(&self, read: impl Fn(&Arc<dyn Object>) -> Result<T>) -> Result<T> {
        let (mut object, mut count) = self.latest.lock().clone();
        let mut result = read(&object);
        for _ in 0..ATTEMPTS {
            let Some(later) = result.is_err().then(|| self.later_than(count)).flatten() else {
                break;
            };
            (object, count) = later;
            result = read(&object);
        }
        result
    }

    /// The file, if it has had more than `count` write-backs and no other change.
    fn later_than(&self, count: u16) -> Option<(Arc<dyn Object>, u16)> {
        // It must be the file that readers have open, and not one that took its name.
        self.first.prefix_reader().ok()?;
        let now = open(after_writer(&*self.first)?).ok()?.followed?;
        let later = (now.origin == self.origin).then(|| now.latest.lock().clone())?;
        (later.1 > count).then(|| self.latest.lock().clone_from(&later))?;
        Some(later)
    }
}

impl Object for Followed {
    fn location(&self) -> &str {
        self.first.location()
    }

    fn size(&self) -> u64 {
        self.first.size()
    }

    fn version(&self) -> String {
        format!("{:016x}", self.origin)
    }

    fn local_path(&self) -> Option<&Path> {
        self.first.local_path()
    }

    /// It had no journal or log that counts when it was opened. A later one is a write-back's.
    fn sibling(&self, _ending: &str) -> Result<Option<Arc<dyn Object>>> {
        Ok(None)
    }

    fn reader(&self) -> Result<Box<dyn Reader>> {
        Ok(Box::new(Follower { reader: self.read(|object| object.reader())?, file: self.clone() }))
    }
}

struct Follower {
    reader: Box<dyn Reader>,
    file: Followed,
}

impl Reader for Follower {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.reader.read_at(offset, buffer)
    }

    fn read_pieces(&self, pieces: &mut [(u64, &mut [u8])]) -> Result<()> {
        self.reader.read_pieces(pieces)
    }

    fn check_unchanged(&self) -> Result<()> {
        self.reader.check_unchanged().or_else(|_| self.file.reader().map(drop))
    }
}

/// One of [`TABLES`]. A scan reads it whole, in its first part, so that it can read it again.
#[derive(Debug)]
pub(super) struct GrowingTable {
    pub file: Followed,
    pub name: String,
    pub root: u32,
    pub definition: Arc<Definition>,
}

impl GrowingTable {
    fn read<T>(&self, read: impl Fn(PageTable) -> Result<T>) -> Result<T> {
        self.file.read(|object| {
            let file = Arc::new(File::open(object.clone())?);
            let found = read(PageTable::new(file, &self.name, self.root, self.definition.clone()))?;
            object.reader().map(|_| found)
        })
    }
}

impl Table for GrowingTable {
    fn columns(&self) -> &[Column] {
        &self.definition.columns
    }

    fn estimate_rows(&self) -> Result<u64> {
        self.read(|table| table.estimate_rows())
    }

    fn scan(&self, request: &ScanRequest) -> Result<Batches> {
        let whole = ScanRequest { part: Part::WHOLE, ..request.clone() };
        let batches: Vec<_> = match request.part.index {
            0 => self.read(|table| table.scan(&whole)?.try_collect())?,
            _ => Vec::new(),
        };
        Ok(Box::new(batches.into_iter().map(Ok)))
    }
}
