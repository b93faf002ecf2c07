//! Between locations, which are text, and local paths, which are any bytes.
//!
//! In a location, a byte that is no part of UTF-8 stands as a character for private use, much as
//! Python has it stand as a surrogate. Every local location goes through [`path_of`] to be used.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

/// The byte 0xE9 stands as U+10FEE9.
const FIRST_STAND_IN: u32 = 0x10FE00;

/// The path that a local location names.
pub fn path_of(location: &str) -> PathBuf {
    let mut bytes = Vec::with_capacity(location.len());
    for letter in location.chars() {
        match byte_of(letter) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    OsString::from_vec(bytes).into()
}

/// The location from which [`path_of`] gives `path` back.
pub fn location_of(path: impl AsRef<OsStr>) -> String {
    let stand_in = |byte: u8| char::from_u32(FIRST_STAND_IN + u32::from(byte));
    let mut location = String::new();
    for chunk in path.as_ref().as_bytes().utf8_chunks() {
        for letter in chunk.valid().chars() {
            match byte_of(letter) {
                Some(_) => location.extend(letter.to_string().bytes().filter_map(stand_in)),
                None => location.push(letter),
            }
        }
        location.extend(chunk.invalid().iter().copied().filter_map(stand_in));
    }
    location
}

fn byte_of(letter: char) -> Option<u8> {
    u8::try_from(u32::from(letter).checked_sub(FIRST_STAND_IN)?).ok().filter(|b| !b.is_ascii())
}
