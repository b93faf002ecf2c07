//! Hashing a code object while it is loaded, so that disassembly can tell if its file has changed.

use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::FileExt;

use rocpd_schema::blob::content_hash;

use crate::abi::numbers::*;
use crate::abi::{self, CodeObjectLoad};

/// Larger objects are not disassembled.
const MAX_BYTES: u64 = 512 << 20;

/// # Safety
/// Call it only in the load callback: afterwards the bytes and the descriptor may be gone.
pub(crate) unsafe fn of(load: &CodeObjectLoad) -> Option<String> {
    if (load.size as usize) < size_of::<CodeObjectLoad>() {
        return None;
    }
    match load.storage_type {
        CODE_OBJECT_STORAGE_TYPE_MEMORY
            if load.memory_base != 0 && load.memory_size <= MAX_BYTES =>
        {
            let start = std::ptr::with_exposed_provenance(load.memory_base as usize);
            // SAFETY: the runtime keeps the object at this address during the callback.
            Some(content_hash(unsafe { abi::slice(start, load.memory_size as usize) }))
        }
        CODE_OBJECT_STORAGE_TYPE_FILE => {
            let descriptor = Some(load.memory_base as i32).filter(|&descriptor| descriptor >= 0)?;
            // SAFETY: the runtime keeps the descriptor open during the callback, and we never close it.
            let file = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
            read_part(&file, &load.uri.get()).map(|bytes| content_hash(&bytes))
        }
        _ => None,
    }
}

/// The part of the open file that the URI names.
fn read_part(file: &File, uri: &str) -> Option<Vec<u8>> {
    let fragment = uri.split_once(['#', '?']).map_or("", |(_, fragment)| fragment);
    let number = |key: &str| {
        let text = fragment.split('&').find_map(|pair| pair.strip_prefix(key))?;
        text.strip_prefix("0x")
            .map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16))
            .ok()
    };
    let offset = number("offset=").unwrap_or(0);
    let size = number("size=").or_else(|| file.metadata().ok()?.len().checked_sub(offset))?;
    let mut bytes = vec![0; Some(size).filter(|&size| size <= MAX_BYTES)? as usize];
    file.read_exact_at(&mut bytes, offset).ok()?;
    Some(bytes)
}
