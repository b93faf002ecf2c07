//! Text files as people save them: scripts, lists and templates.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

/// The largest text file that is read.
pub const MAX_BYTES: u64 = 64 << 20;

/// Reads a local file as [`decode`] does.
pub fn read(path: impl AsRef<Path>) -> Result<String> {
    let location = path.as_ref().display().to_string();
    let file = File::open(path).map_err(|error| Error::opening(&location, error))?;
    let mut bytes = Vec::new();
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|e| Error::io(&location, e))?;
    decode(&location, &bytes)
}

/// Decodes UTF-8 or UTF-16, drops a byte-order mark, and turns Windows line ends into `\n`.
pub fn decode(location: &str, bytes: &[u8]) -> Result<String> {
    if bytes.len() as u64 > MAX_BYTES {
        let cause = format!("larger than {} MB, the limit for a text file", MAX_BYTES >> 20);
        return Err(Error::unreadable(location, cause));
    }
    let text = match bytes {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(bytes, u16::from_be_bytes),
        _ => String::from_utf8(bytes.to_vec()).ok(),
    };
    let text = text
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| Error::unreadable(location, "not UTF-8 or UTF-16 text; save it as UTF-8"))?;
    let text = text.trim_start_matches('\u{FEFF}');
    // Where no line ends in `\n`, a lone `\r` is the line end.
    Ok(if text.contains('\n') { text.replace("\r\n", "\n") } else { text.replace('\r', "\n") })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}
