use std::fs;

use rand::prelude::*;
use rocpd_sources::source::ScanRequest;
use rocpd_tests::Scratch;

use super::{create, decode_file, fill, open, raw};

const PAGE: usize = 512;

/// The table's root is page 2, and its last row overflows into the last pages but two.
fn sound_file(scratch: &Scratch) -> Vec<u8> {
    let rows = fill(300, "n, printf('%20d', n)");
    let sql = format!(
        "PRAGMA page_size = {PAGE}; CREATE TABLE t (a, b); {rows}; {}",
        fill(1, "0, zeroblob(3000)")
    );
    create(&scratch.path("sound.db"), &sql);
    scratch.bytes("sound.db")
}

fn error_for(scratch: &Scratch, bytes: &[u8]) -> String {
    let message = decode_file(&scratch.write("bad.db", bytes)).unwrap_err().to_string();
    assert!(message.contains("bad.db"), "{message}");
    message
}

#[test]
fn false_page_numbers_and_lengths_are_errors() {
    let scratch = Scratch::new();
    let sound = sound_file(&scratch);
    let right_child = PAGE + 8;
    let first_cell =
        2 * PAGE + usize::from(u16::from_be_bytes([sound[2 * PAGE + 8], sound[2 * PAGE + 9]]));
    let overflow = sound.len() - 5 * PAGE;
    let own_number = (overflow / PAGE + 1) as u32;
    for (what, offset, bytes) in [
        ("a cycle in the tree", right_child, &2_u32.to_be_bytes()[..]),
        ("a leaf that is listed twice", right_child, &3_u32.to_be_bytes()),
        ("page 0", right_child, &[0; 4]),
        ("a page past the end", right_child, &[0xFF; 4]),
        ("too many cells", 2 * PAGE + 3, &[0xFF; 2]),
        ("a record of 2^56 bytes", first_cell, &[0xFF; 7]),
        ("a record of 200 MB", first_cell, &[0xE0, 0x80, 0x80, 0x00]),
        ("a cycle of overflow pages", overflow, &own_number.to_be_bytes()),
        ("a chain that ends early", overflow, &[0; 4]),
        ("a zeroed page", 3 * PAGE, &[0; PAGE]),
        ("a false page size", 16, &[0, 7]),
    ] {
        let mut damaged = sound.clone();
        damaged[offset..offset + bytes.len()].copy_from_slice(bytes);
        assert!(error_for(&scratch, &damaged).contains("damaged"), "{what}");
    }
}

#[test]
fn a_file_that_is_cut_anywhere_says_so() {
    let scratch = Scratch::new();
    let sound = sound_file(&scratch);
    assert!(error_for(&scratch, &[]).contains("empty"));
    for length in [7, 99, 100, PAGE, sound.len() / 2, sound.len() - 1] {
        assert!(error_for(&scratch, &sound[..length]).contains("cut short"), "{length}");
    }
}

#[test]
fn random_damage_never_panics() {
    let (scratch, mut random) = (Scratch::new(), StdRng::seed_from_u64(1));
    let sound = sound_file(&scratch);
    let mut errors = 0;
    for _ in 0..1500 {
        let mut damaged = sound.clone();
        for _ in 0..3 {
            damaged[random.random_range(0..sound.len())] = random.random();
        }
        if let Err(error) = decode_file(&scratch.write("bad.db", damaged)) {
            assert!(error.to_string().contains("bad.db"), "{error}");
            errors += 1;
        }
    }
    assert!(errors > 300, "only {errors} were noticed");
}

#[test]
fn a_file_that_changes_under_a_scan_is_an_error() {
    let scratch = Scratch::new();
    let sound = sound_file(&scratch);
    let table = open(&scratch.path("sound.db")).unwrap().other_table("t").unwrap().unwrap();
    let request = ScanRequest { columns: raw([0]), ..ScanRequest::default() };
    let mut begun = table.scan(&request).unwrap();
    fs::write(scratch.path("sound.db"), &sound[..3 * PAGE]).unwrap();
    assert!(begun.next().unwrap().unwrap_err().to_string().contains("changed while"));
    drop(begun);

    fs::rename(scratch.write("other.db", sound), scratch.path("sound.db")).unwrap();
    assert!(table.scan(&request).err().unwrap().to_string().contains("changed while"));
}

#[test]
fn a_definition_cannot_take_much_memory() {
    let insert = "INSERT INTO sqlite_master VALUES (1, 1, 1, 1, hex(zeroblob(400000000)))";
    for (definition, cause) in [
        (insert, "does not start with CREATE"),
        ("CREATE TABLE t AS SELECT hex(zeroblob(400000000))", "not authorized"),
        ("CREATE TABLE t (a, b AS (hex(zeroblob(400000000))))", "too big"),
        ("CREATE TABLE t (a, b AS (zeroblob(10000000)))", "computes too much"),
    ] {
        let scratch = Scratch::new();
        let db = create(&scratch.path("a.db"), &format!("CREATE TABLE t (a); {}", fill(99, "n")));
        db.execute_batch("PRAGMA writable_schema = ON").unwrap();
        db.execute("UPDATE sqlite_master SET sql = ? WHERE name = 't'", [definition]).unwrap();
        let message = error_for(&scratch, &scratch.bytes("a.db"));
        assert!(message.contains(cause), "{message}");
    }
}
