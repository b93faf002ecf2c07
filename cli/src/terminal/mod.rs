//! The standard streams. Nothing that is printed through here can steer a terminal.

mod progress;

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use progress::Progress;
use rocpd_connectors::export::choose;

use crate::error::{Error, Result};
use crate::render::text;

static STDOUT_IS_CLOSED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    /// The profiler takes these two words for the streams, where a folder or file is named.
    pub fn named(word: &str) -> Option<Self> {
        choose(word, &[("stdout", Self::Stdout), ("stderr", Self::Stderr)]).ok()
    }

    pub fn is_terminal(self) -> bool {
        match self {
            Self::Stdout => io::stdout().is_terminal(),
            Self::Stderr => io::stderr().is_terminal(),
        }
    }

    /// Prints a format that keeps control characters. A terminal gets them spelt out.
    pub fn print(self, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
        let write = |out: &mut (dyn Write + Send)| {
            if self.is_terminal() { write(&mut Escaping(out)) } else { write(out) }
        };
        match self {
            Self::Stdout => to_stdout(write),
            Self::Stderr => write(&mut io::stderr()),
        }
    }
}

/// Runs `write` on buffered stdout. A reader that has seen enough, as `head` has, is no error.
pub(crate) fn to_stdout(write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, Stdout);
    match write(&mut out).and_then(|()| Ok(out.flush()?)) {
        Err(_) if stdout_is_closed() => Ok(()),
        outcome => outcome,
    }
}

pub(crate) fn stdout_is_closed() -> bool {
    STDOUT_IS_CLOSED.load(Ordering::Relaxed)
}

/// Prints lines of a result.
pub(crate) fn print(lines: &str) -> Result<()> {
    to_stdout(|out| Ok(writeln!(out, "{}", text::lines(lines))?))
}

pub(crate) fn error(message: &str) {
    say(Level::Error, Some((Style::Error, "error:")), message);
}

pub(crate) fn warn(message: &str) {
    say(Level::Warning, Some((Style::Warning, "warning:")), message);
}

pub(crate) fn note(message: &str) {
    say(Level::Note, None, message);
}

/// A note that was asked for, which no log level hides.
pub(crate) fn say_always(message: &str) {
    say(Level::Error, None, message);
}

/// Announces a finished output.
pub(crate) fn exported(location: &str) {
    let absolute = std::path::absolute(location).ok().filter(|_| !location.contains("://"));
    let location = absolute.map_or(location.into(), |path| path.display().to_string());
    note(&format!("Exported to: {}", text::one_line(&location)));
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Error,
    Warning,
    Note,
}

static MOST_DETAIL: LazyLock<Level> = LazyLock::new(|| {
    match std::env::var("ROCPD_LOG_LEVEL").unwrap_or_default().to_ascii_lowercase().as_str() {
        "error" | "fatal" | "off" => Level::Error,
        "warning" | "warn" => Level::Warning,
        _ => Level::Note,
    }
});

fn say(level: Level, label: Option<(Style, &str)>, message: &str) {
    if level > *MOST_DETAIL {
        return;
    }
    let paint = |(style, label): (Style, &str)| match Screen::of(io::stderr()) {
        Some(screen) => screen.paint(style, label) + " ",
        None => format!("{label} "),
    };
    let line = format!("{}{}\n", label.map(paint).unwrap_or_default(), text::lines(message));
    let mut stderr = io::stderr().lock();
    progress::erase(&mut stderr);
    // There is nowhere left to report a failure to.
    let _ = stderr.write_all(line.as_bytes());
}

/// A stream that a person is looking at.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Screen {
    pub width: usize,
    pub has_colour: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Style {
    Bold,
    Dim,
    Error,
    Warning,
    Keyword,
    Text,
    Number,
}

impl Screen {
    /// `None` unless `stream` is a terminal.
    pub fn of(stream: impl IsTerminal + AsFd) -> Option<Self> {
        stream.is_terminal().then(|| Self {
            width: terminal_size::terminal_size_of(stream).map_or(80, |(width, _)| width.0.into()),
            has_colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
                && !is_dumb(),
        })
    }

    pub fn paint(self, style: Style, text: &str) -> String {
        let code = match style {
            Style::Bold => "1",
            Style::Dim => "2",
            Style::Error => "1;31",
            Style::Warning => "1;33",
            Style::Keyword => "1;34",
            Style::Text => "32",
            Style::Number => "35",
        };
        if self.has_colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_owned() }
    }
}

fn is_dumb() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}

/// Stdout, with errors that name it.
struct Stdout;

impl Stdout {
    fn explain(error: io::Error) -> io::Error {
        STDOUT_IS_CLOSED.fetch_or(error.kind() == ErrorKind::BrokenPipe, Ordering::Relaxed);
        io::Error::new(error.kind(), Error::failed(format!("standard output: {error}")))
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write(bytes).map_err(Self::explain)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush().map_err(Self::explain)
    }
}

/// Spells out control characters. Each write must hold whole characters.
struct Escaping<'a>(&'a mut (dyn Write + Send));

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(text::lines(&String::from_utf8_lossy(bytes)).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
