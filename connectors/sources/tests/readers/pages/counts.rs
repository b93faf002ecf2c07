//! A scan of no column counts rows by the headers of their pages.

use rocpd_tests::Scratch;

use super::*;

const PAGE_BYTES: usize = 512;

fn table(path: &Path) -> Connection {
    let schema = "CREATE TABLE t (id INTEGER PRIMARY KEY, name)";
    create(path, &format!("PRAGMA page_size = {PAGE_BYTES}; {schema}; {}", fill(20_000, "n, 'ab'")))
}

fn count(path: &Path, parts: usize) -> Result<i64> {
    Ok(decode(open(path)?.other_table("t")?.unwrap().as_ref(), &[], parts)?.len() as i64)
}

#[test]
fn the_count_is_sqlites_with_holes_and_with_a_log() {
    let scratch = Scratch::new();
    let path = scratch.path("a.db");
    let db = table(&path);
    for change in [
        "".to_owned(),
        format!("PRAGMA journal_mode = WAL; {}", fill(9000, "NULL, 'later'")),
        "DELETE FROM t WHERE id = 15000".to_owned(),
        "DELETE FROM t WHERE id % 7 = 0".to_owned(),
    ] {
        db.execute_batch(&change).unwrap();
        for parts in [1, 3] {
            let ours = OwnedValue::from(count(&path, parts).unwrap());
            assert_eq!(ask(&db, "SELECT count(*) FROM t"), [[ours]], "{change}");
        }
    }
}

#[test]
fn a_header_that_counts_too_many_rows_is_not_believed() {
    let scratch = Scratch::new();
    let path = scratch.path("a.db");
    drop(table(&path));
    let mut bytes = std::fs::read(&path).unwrap();
    let leaf = bytes.chunks_mut(PAGE_BYTES).filter(|page| page[0] == 13).nth(200).unwrap();
    leaf[4] += 1;
    std::fs::write(&path, bytes).unwrap();
    assert!(count(&path, 1).unwrap_err().to_string().contains("damaged"));
}
