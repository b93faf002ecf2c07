//! Cuts SQL into tokens and statements, as SQLite does. Any text can be cut, finished or not.

use std::ffi::{c_char, c_int};
use std::ops::Range;
use std::sync::LazyLock;

use rusqlite::ffi;

/// A piece of SQL text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// What it is.
    pub kind: TokenKind,
    /// As typed, with any quotes.
    pub text: &'a str,
    /// Its byte offset.
    pub start: usize,
}

/// The kinds of [`Token`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// White space.
    Space,
    /// `-- …` or `/* … */`.
    Comment,
    /// A keyword or a bare name.
    Word,
    /// A name in double quotes, backticks or brackets.
    Quoted,
    /// `'…'`.
    String,
    /// `x'…'`.
    Blob,
    /// An integer or a real.
    Number,
    /// `?`, `?1`, `:name`, `@name` or `$name`.
    Parameter,
    /// One character of an operator, or punctuation.
    Symbol,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// Whether this is that keyword or symbol.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub(crate) fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub(crate) fn is_name(&self) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Quoted)
    }

    /// Whether this is that name, in any case and any quotes.
    pub fn names(&self, name: &str) -> bool {
        self.is_name() && self.unquoted().eq_ignore_ascii_case(name)
    }

    pub(crate) fn unquoted(&self) -> String {
        if !matches!(self.kind, TokenKind::Quoted | TokenKind::String) {
            return self.text.to_owned();
        }
        let (open, rest) = self.text.split_at(1);
        let close = if open == "[" { "]" } else { open };
        rest.strip_suffix(close).unwrap_or(rest).replace(&close.repeat(2), close)
    }
}

/// All tokens of a text. Together they are the text.
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    lex(text).collect()
}

/// The tokens other than space and comments.
pub fn code(text: &str) -> Vec<Token<'_>> {
    lex(text).filter(is_code).collect()
}

/// How many tokens [`code`] would give, without the memory for them.
pub(crate) fn count(text: &str) -> usize {
    lex(text).filter(is_code).count()
}

/// The statements of a script, each without its `;` and the comments before it.
pub fn split_statements(text: &str) -> Vec<&str> {
    let (mut statements, rest) = split(text);
    statements.extend(rest);
    statements
}

/// Whether a text ends with the `;` of a statement, so that a shell can run it.
pub fn is_complete(text: &str) -> bool {
    let is_open_comment = |token: Token| {
        token.text.strip_prefix("/*").is_some_and(|comment| !comment.ends_with("*/"))
    };
    split(text).1.is_none()
        && lex(text).any(|token| token.is(";"))
        && !lex(text).last().is_some_and(is_open_comment)
}

/// SQLite's keywords, in upper case.
pub fn keywords() -> &'static [&'static str] {
    static KEYWORDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let keyword = |index: c_int| {
            let (mut name, mut length) = (std::ptr::null::<c_char>(), 0);
            // SAFETY: On success, SQLite points at `length` bytes of a static table.
            let bytes = unsafe {
                (ffi::sqlite3_keyword_name(index, &raw mut name, &raw mut length) == ffi::SQLITE_OK)
                    .then(|| std::slice::from_raw_parts(name.cast(), length as usize))
            };
            str::from_utf8(bytes?).ok()
        };
        let mut keywords: Vec<&str> = (0..).map_while(keyword).collect();
        keywords.sort_unstable();
        keywords
    });
    &KEYWORDS
}

pub(crate) fn is_keyword(word: &str) -> bool {
    keywords().iter().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

/// A name in backticks. Unlike double quotes, they never turn a missing column into a string.
pub(crate) fn backticked(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// The finished statements, and what follows them if that is more than comments.
fn split(text: &str) -> (Vec<&str>, Option<&str>) {
    let mut statements = Vec::new();
    let (mut start, mut place) = (None, Place::Start);
    for token in lex(text).filter(is_code) {
        if !token.is(";") || place.is_inside_trigger() {
            start.get_or_insert(token.start);
            place = place.after(&token);
        } else if let Some(start) = start.take() {
            statements.push(text[start..token.start].trim_ascii_end());
            place = Place::Start;
        }
    }
    (statements, start.map(|start| text[start..].trim_ascii_end()))
}

/// How far a statement has come. A trigger holds statements, and ends with `; END`.
#[derive(Clone, Copy)]
enum Place {
    Start,
    Create,
    Trigger,
    TriggerSemicolon,
    TriggerEnd,
    Other,
}

impl Place {
    fn after(self, token: &Token) -> Self {
        match self {
            Self::Start | Self::Create if token.is_any(&["explain", "temp", "temporary"]) => self,
            Self::Start if token.is("create") => Self::Create,
            Self::Create if token.is("trigger") => Self::Trigger,
            Self::Start | Self::Create | Self::Other => Self::Other,
            Self::TriggerSemicolon if token.is("end") => Self::TriggerEnd,
            _ if token.is(";") => Self::TriggerSemicolon,
            _ => Self::Trigger,
        }
    }

    fn is_inside_trigger(self) -> bool {
        matches!(self, Self::Trigger | Self::TriggerSemicolon)
    }
}

fn is_code(token: &Token) -> bool {
    !matches!(token.kind, TokenKind::Space | TokenKind::Comment)
}

fn lex(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let (kind, length) = first_token(&text.as_bytes()[start..])?;
        let token = Token { kind, text: &text[start..start + length], start };
        start += length;
        Some(token)
    })
}

fn first_token(bytes: &[u8]) -> Option<(TokenKind, usize)> {
    let run = |from: usize, belongs: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| belongs(byte)).count()
    };
    let through = |from: usize, end: &[u8]| {
        memchr::memmem::find(&bytes[from..], end).map_or(bytes.len(), |at| from + at + end.len())
    };
    Some(match bytes {
        [] => return None,
        [0xEF, 0xBB, 0xBF, ..] => (TokenKind::Space, 3),
        [byte, ..] if byte.is_ascii_whitespace() => {
            (TokenKind::Space, run(0, u8::is_ascii_whitespace))
        }
        [b'-', b'-', ..] => (TokenKind::Comment, run(2, |byte| *byte != b'\n')),
        [b'/', b'*', ..] => (TokenKind::Comment, through(2, b"*/")),
        [b'\'', ..] => (TokenKind::String, quoted_length(bytes)),
        [b'"' | b'`', ..] => (TokenKind::Quoted, quoted_length(bytes)),
        [b'[', ..] => (TokenKind::Quoted, through(1, b"]")),
        [b'x' | b'X', b'\'', ..] => (TokenKind::Blob, through(2, b"'")),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_length(bytes)),
        [b'?', ..] => (TokenKind::Parameter, run(1, u8::is_ascii_digit)),
        [b':' | b'@' | b'$', next, ..] if is_word_byte(next) => {
            (TokenKind::Parameter, run(1, is_word_byte))
        }
        [byte, ..] if is_word_byte(byte) => (TokenKind::Word, run(0, is_word_byte)),
        _ => (TokenKind::Symbol, 1),
    })
}

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// A doubled quote stands for itself.
fn quoted_length(bytes: &[u8]) -> usize {
    let mut length = 1;
    while let Some(at) = memchr::memchr(bytes[0], &bytes[length..]) {
        length += at + 1;
        if bytes.get(length) != Some(&bytes[0]) {
            return length;
        }
        length += 1;
    }
    bytes.len()
}

fn number_length(bytes: &[u8]) -> usize {
    let is_hex = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let continues = |pair: &[u8]| match *pair {
        [b'e' | b'E', b'+' | b'-'] => !is_hex,
        [_, next] => next == b'.' || is_word_byte(&next),
        _ => false,
    };
    1 + bytes.windows(2).take_while(|pair| continues(pair)).count()
}
