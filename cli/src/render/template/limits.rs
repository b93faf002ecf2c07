//! What stops a template that is too deep, runs for ever or writes without end.

use std::io::{self, Write};
use std::path::Path;
use std::thread;

/// A template gets all its rows at once, in memory.
pub(super) const MAX_CELLS: usize = 20_000_000;

/// MiniJinja limits the nesting of brackets and blocks. But it recurses without a limit along a
/// chain of operators, filters or `elif`s, so these two keep it within [`STACK_BYTES`].
const MAX_TAG_BYTES: usize = 8 << 10;
const MAX_ELIFS: usize = 1000;
const STACK_BYTES: usize = 64 << 20;

const BASE_STEPS: u64 = 5_000_000;
const STEPS_PER_CELL: u64 = 10_000;

const BASE_PAGE_BYTES: usize = 256 << 20;
const TABLES_PER_PAGE: usize = 8;

pub(super) fn check_source(path: &Path, source: &str) -> Result<(), String> {
    let (mut rest, mut elifs) = (source, 0);
    while let Some(start) = rest.find('{') {
        let offset = source.len() - rest.len() + start;
        rest = &rest[start + 1..];
        let end = match rest.as_bytes().first() {
            Some(b'{') => "}}",
            Some(b'%') => "%}",
            Some(b'#') => "#}",
            _ => continue,
        };
        let tag;
        (tag, rest) = rest[1..].split_once(end).unwrap_or((&rest[1..], ""));
        let keyword = tag.trim_matches(['-', '+']).split_whitespace().next().unwrap_or_default();
        if (end, keyword) == ("%}", "raw") {
            rest = rest.split_once("endraw").map_or("", |(_, after)| after);
        }
        elifs += usize::from(end == "%}" && keyword.starts_with("elif"));
        let cause = if end != "#}" && tag.len() > MAX_TAG_BYTES {
            format!("this tag is not closed within {} KiB", MAX_TAG_BYTES >> 10)
        } else if elifs > MAX_ELIFS {
            format!("a template can have at most {MAX_ELIFS} `elif`s")
        } else {
            continue;
        };
        let line = source[..offset].matches('\n').count() + 1;
        return Err(format!("{}, line {line}: {cause}", path.display()));
    }
    Ok(())
}

pub(super) fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// A template's fuel. One step is an instruction, or 64 bytes that it makes.
pub(super) fn steps(cells: usize) -> u64 {
    BASE_STEPS + STEPS_PER_CELL * cells as u64
}

/// What a template has written.
pub(super) struct Page {
    pub bytes: Vec<u8>,
    limit: usize,
}

impl Page {
    /// Has room for the rows in several forms, given their HTML.
    pub fn for_table(table: &str) -> Self {
        Self { bytes: Vec::new(), limit: BASE_PAGE_BYTES + TABLES_PER_PAGE * table.len() }
    }
}

impl Write for Page {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
