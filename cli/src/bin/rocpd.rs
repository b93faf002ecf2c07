//! The `rocpd` program.

use std::process::ExitCode;

// Chosen here and not in the library, which must leave the choice to the process that loads it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let status = rocpd_sql::run(std::env::args_os());
    if let signal @ (libc::SIGINT | libc::SIGTERM) = i32::from(status) - 128 {
        // A shell leaves its loop only when the program died of the signal.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    ExitCode::from(status)
}
