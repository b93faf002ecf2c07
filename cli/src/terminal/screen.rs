//! A terminal's width and colours.

use std::io::IsTerminal;
use std::os::fd::AsFd;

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

impl Style {
    /// Plain text, unless there is a screen.
    pub fn paint(self, screen: Option<Screen>, text: &str) -> String {
        screen.map_or_else(|| text.to_owned(), |screen| screen.paint(self, text))
    }
}

pub(super) fn is_dumb() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}
