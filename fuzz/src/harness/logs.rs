//! The input is a write-ahead log or a rollback journal, beside a database that is always the same.
//!
//! Checksums are put right first, unless the input's length is odd.

use std::fs;

use super::database::{Database, fill};
use super::{Harness, Outcome};

const JOURNAL_MAGIC: [u8; 8] = [0xD9, 0xD5, 0x05, 0xF9, 0x20, 0xA1, 0x63, 0xD7];
const PAGE_BYTES: usize = 512;

pub struct Logs {
    database: Database,
    original: Vec<u8>,
}

impl Harness for Logs {
    fn new() -> Self {
        let database = Database::new();
        let rows = fill(12, "n, printf('%60d', n)");
        Self { original: database.create(&format!("CREATE TABLE t (a, b); {rows}")), database }
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        let (change, grow) = ("UPDATE t SET a = -a", fill(9, "0, zeroblob(50)"));
        // Each journal is of a second transaction, so rolling it back changes the original.
        let scripts = [
            ("-wal", format!("PRAGMA journal_mode = WAL; {change}")),
            ("-wal", format!("PRAGMA journal_mode = WAL; {grow}; DELETE FROM t WHERE a = 1")),
            ("-journal", format!("{change}; BEGIN; UPDATE t SET a = 0")),
            ("-journal", format!("{change}; PRAGMA synchronous = NORMAL; BEGIN; {grow}")),
        ];
        let left_behind = |(ending, script): &(&str, String)| {
            self.database.replace(&self.original);
            let sqlite = self.database.connect();
            sqlite.execute_batch(script).unwrap();
            sqlite.cache_flush().unwrap();
            fs::read(self.database.path(ending)).unwrap()
        };
        scripts.iter().map(left_behind).collect()
    }

    fn run(&mut self, input: &[u8]) -> Outcome {
        let (mut bytes, is_journal) = (input.to_vec(), input.starts_with(&JOURNAL_MAGIC[..1]));
        if bytes.len().is_multiple_of(2) {
            _ = if is_journal { seal_journal(&mut bytes) } else { seal_log(&mut bytes) };
        }
        // Such a journal names another file, which SQLite would delete.
        let is_for_sqlite = !bytes.ends_with(&JOURNAL_MAGIC);
        self.database.replace(&self.original);
        fs::write(self.database.path(if is_journal { "-journal" } else { "-wal" }), bytes).unwrap();
        self.database.check(|| is_for_sqlite.then(|| self.database.rows_if_sound()).flatten())
    }
}

fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn seal_log(log: &mut [u8]) -> Option<()> {
    let read = if word(log, 0)? & 1 == 1 { u32::from_be_bytes } else { u32::from_le_bytes };
    let frame_bytes = 24 + word(log, 8)? as usize;
    let (mut first, mut second) = (0_u32, 0_u32);
    let mut add = |bytes: &[u8]| {
        for [even, odd] in bytes.as_chunks().0.as_chunks().0 {
            first = first.wrapping_add(read(*even)).wrapping_add(second);
            second = second.wrapping_add(read(*odd)).wrapping_add(first);
        }
        (u64::from(first) << 32 | u64::from(second)).to_be_bytes()
    };
    let (header, frames) = log.split_at_mut_checked(32)?;
    let sum = add(&header[..24]);
    header[24..].copy_from_slice(&sum);
    for frame in frames.chunks_exact_mut(frame_bytes) {
        add(&frame[..8]);
        let sum = add(&frame[24..]);
        frame[16..24].copy_from_slice(&sum);
    }
    Some(())
}

/// Ends with `None`, where the journal does.
fn seal_journal(journal: &mut [u8]) -> Option<()> {
    let sector = (word(journal, 20)? as usize).max(32);
    let mut offset = 0;
    loop {
        let (records, nonce) = (word(journal, offset + 8)?, word(journal, offset + 12)?);
        offset += sector;
        for _ in 0..records {
            let record = journal.get_mut(offset..offset + PAGE_BYTES + 8)?;
            let sampled = [200, 400].map(|back| u32::from(record[4 + PAGE_BYTES - back]));
            let sum = sampled.into_iter().fold(nonce, u32::wrapping_add);
            record[4 + PAGE_BYTES..].copy_from_slice(&sum.to_be_bytes());
            offset += record.len();
        }
        offset = offset.next_multiple_of(sector);
    }
}
