//! Good manners inside someone else's process.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::{io, mem, ptr};

/// Writes one line to stderr. It takes no lock, so it is safe after a fork, and a closed stderr
/// does not end the program.
pub(crate) fn say(message: impl std::fmt::Display) {
    let line = format!("rocpd collector: {}\n", message.to_string().replace(char::is_control, " "));
    with_signals_blocked(|| {
        // SAFETY: the pointers are to locals that outlive the calls.
        unsafe {
            if libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) < 0 {
                let mut raised = mem::zeroed();
                libc::sigemptyset(&mut raised);
                libc::sigaddset(&mut raised, libc::SIGPIPE);
                libc::sigaddset(&mut raised, libc::SIGXFSZ);
                libc::sigtimedwait(&raised, ptr::null_mut(), &mem::zeroed());
            }
        }
    });
}

/// Starts a thread that takes none of the program's signals. A write of its own beyond
/// `ulimit -f` then fails, where it would have killed the program.
pub(crate) fn spawn(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    with_signals_blocked(|| thread::Builder::new().name(name.to_owned()).spawn(work))
}

fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: zeros are a valid signal set, and the pointers are to locals.
    unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        result
    }
}

/// Locks even after a panic: rows are added whole, so those that there are can still be written.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
