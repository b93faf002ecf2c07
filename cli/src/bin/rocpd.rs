//! The `rocpd` program.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::{c_int, c_long};
use std::io::{self, Write};

use mimalloc::MiMalloc;

// Chosen here and not in the library, which must leave the choice to the process that loads it.
#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn main() {
    if let Some(delay_ms) = purge_delay_ms() {
        hold_little_memory(delay_ms);
    }
    let status = rocpd_sql::run(std::env::args_os());
    if let signal @ (libc::SIGINT | libc::SIGTERM) = i32::from(status) - 128 {
        // A shell leaves its loop only when the program died of the signal.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    _ = io::stdout().flush();
    // SAFETY: It takes a plain number. `exit` would have the allocator free its memory page by page.
    unsafe { libc::_exit(status.into()) }
}

/// How soon to give freed memory back, if the command has a limit or scans a job for a model of it.
fn purge_delay_ms() -> Option<c_long> {
    let has = |flag: &[u8]| std::env::args_os().any(|it| it.as_encoded_bytes().starts_with(flag));
    match std::env::args_os().nth(1).as_ref().and_then(|command| command.to_str()) {
        // The recorded program would inherit the setting.
        Some("record") => None,
        _ if has(b"--memory-limit") => Some(10),
        Some("analyze" | "diff") if !has(b"--workers") => Some(100),
        _ => None,
    }
}

/// Freed memory goes back to the system sooner, and is not held in huge pages. That saves up to a
/// third of it, and slows some queries by a fifth.
fn hold_little_memory(purge_delay_ms: c_long) {
    const PURGE_DELAY_OPTION: c_int = 15;
    unsafe extern "C" {
        fn mi_option_set(option: c_int, value: c_long);
    }
    // SAFETY: Both take plain numbers, and no other thread runs yet.
    unsafe {
        mi_option_set(PURGE_DELAY_OPTION, purge_delay_ms);
        libc::prctl(libc::PR_SET_THP_DISABLE, 1_u64, 0_u64, 0_u64, 0_u64);
    }
}

/// Ends the program with an error when memory runs out. Rust would abort, and leave a core file.
struct Allocator;

// SAFETY: Each call goes to mimalloc as it is, and its result comes back as it is or not at all.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller's promises are those that mimalloc needs.
        or_exit(unsafe { MiMalloc.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: As above.
        or_exit(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: As above.
        or_exit(unsafe { MiMalloc.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: As above.
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

#[inline]
fn or_exit(block: *mut u8) -> *mut u8 {
    const MESSAGE: &str =
        "error: out of memory; a lower --memory-limit or fewer --threads may help\n";
    if block.is_null() {
        // SAFETY: The pointer and the length are the message's. Neither call allocates.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }
    block
}
