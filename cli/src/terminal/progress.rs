//! A spinner on stderr, for work that keeps a person waiting.

use std::io::{self, StderrLock, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::{Level, MOST_DETAIL, Screen, Style};
use crate::interrupt;
use crate::render::text;

/// Quick work shows nothing.
const DELAY: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);
const FRAMES: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

static IS_DRAWN: AtomicBool = AtomicBool::new(false);
/// How many are running. Only the innermost draws.
static DEPTH: AtomicUsize = AtomicUsize::new(0);

/// Spins until it is dropped.
#[must_use]
pub(crate) struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    /// It also shows how far the scans that begin from now on have come.
    pub fn start(label: &str) -> Self {
        let is_wanted = *MOST_DETAIL == Level::Note && !super::is_dumb();
        let Some(screen) = Screen::of(io::stderr()).filter(|_| is_wanted) else {
            return Self(None);
        };
        let depth = DEPTH.fetch_add(1, Ordering::Relaxed) + 1;
        let label = text::one_line(label).into_owned();
        let started = Instant::now();
        let (earlier_rows, earlier_expected) = interrupt::monitor().progress();
        let (stop, stopped) = mpsc::channel();
        let spinner = thread::spawn(move || {
            for frame in FRAMES.iter().cycle() {
                if stopped.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout) {
                    break;
                }
                if started.elapsed() >= DELAY && DEPTH.load(Ordering::Relaxed) == depth {
                    let (rows, expected) = interrupt::monitor().progress();
                    let scanned = scanned(
                        rows.saturating_sub(earlier_rows),
                        expected.saturating_sub(earlier_expected),
                    );
                    let line = format!(
                        "{frame} {label}  {:.1} s{scanned}",
                        started.elapsed().as_secs_f64()
                    );
                    let line = text::fit(&line, screen.width.saturating_sub(1), 1).concat();
                    let mut stderr = io::stderr().lock();
                    IS_DRAWN.store(true, Ordering::Relaxed);
                    let _ = write!(stderr, "\r{}\x1b[K", screen.paint(Style::Dim, &line));
                }
            }
        });
        Self(Some((stop, spinner)))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, spinner)) = self.0.take() {
            drop(stop);
            let _ = spinner.join();
            DEPTH.fetch_sub(1, Ordering::Relaxed);
            erase(&mut io::stderr().lock());
        }
    }
}

fn scanned(rows: u64, expected: u64) -> String {
    match rows {
        0 => String::new(),
        _ if rows < expected => format!(
            "  {} read, about {}%",
            text::count(rows as usize, "row"),
            rows * 100 / expected
        ),
        _ => format!("  {} read", text::count(rows as usize, "row")),
    }
}

/// Clears the spinner's line, so that a message can take it.
pub(super) fn erase(stderr: &mut StderrLock) {
    if IS_DRAWN.swap(false, Ordering::Relaxed) {
        let _ = stderr.write_all(b"\r\x1b[K");
    }
}
