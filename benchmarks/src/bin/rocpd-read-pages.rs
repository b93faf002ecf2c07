//! The floor under any scan: reading a table's pages and decoding nothing.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use rocpd_benchmarks::Error;
use rusqlite::{Connection, OpenFlags};

/// Print the seconds that one thread takes to read a table's pages, one `pread` each
#[derive(Parser)]
struct Arguments {
    database: PathBuf,
    /// The table's unsuffixed name, such as rocpd_region
    table: String,
}

fn main() -> Result<(), Error> {
    let Arguments { database, table } = Arguments::parse();
    let db = Connection::open_with_flags(&database, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let page_size: u32 = db.query_row("PRAGMA page_size", [], |row| row.get(0))?;
    let find = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB ? || '_*'";
    let name: String = db.query_row(find, [table], |row| row.get(0))?;
    let mut list = db.prepare("SELECT pageno FROM dbstat WHERE name = ?")?;
    let pages: Vec<u32> = list.query_map([name], |row| row.get(0))?.collect::<Result<_, _>>()?;

    let (file, mut buffer) = (File::open(database)?, vec![0; page_size as usize]);
    let mut best = Duration::MAX;
    for _ in 0..5 {
        let started = Instant::now();
        for page in &pages {
            file.read_exact_at(&mut buffer, u64::from(page - 1) * u64::from(page_size))?;
        }
        best = best.min(started.elapsed());
    }
    println!("{}", best.as_secs_f64());
    Ok(())
}
