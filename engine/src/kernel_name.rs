//! Kernel names.

use std::borrow::Cow;

use cpp_demangle::Symbol;

/// The C++ name for a linker's name. Anything else stays as it is, less a kernel descriptor's `.kd`.
pub(crate) fn demangle(name: &str) -> Cow<'_, str> {
    let name = name.strip_suffix(".kd").unwrap_or(name);
    // A bare type would parse too, and a kernel named `f` is not `float`.
    let symbol = name.starts_with("_Z").then(|| Symbol::new(name).ok()).flatten();
    symbol.and_then(|symbol| symbol.demangle().ok()).map_or(Cow::Borrowed(name), Cow::Owned)
}

/// The function's own name: no return type, namespace, template arguments or parameters.
pub(crate) fn short_name(name: &str) -> Cow<'_, str> {
    match demangle(name) {
        Cow::Borrowed(name) => Cow::Borrowed(bare(name)),
        Cow::Owned(name) => Cow::Owned(bare(&name).to_owned()),
    }
}

fn bare(name: &str) -> &str {
    let mut rest = name.trim_end_matches(' ');
    while let Some(before) = before_last_group(rest) {
        rest = before.trim_end_matches(' ');
    }
    rest.rsplit([' ', ':']).next().filter(|word| !word.is_empty()).unwrap_or(name)
}

/// What precedes the bracketed group that ends `text`.
fn before_last_group(text: &str) -> Option<&str> {
    let close = text.bytes().last()?;
    let open = match close {
        b')' => b'(',
        b'>' => b'<',
        b']' => b'[',
        _ => return None,
    };
    let mut depth = 0;
    let start = text.bytes().rposition(|byte| {
        depth += i64::from(byte == close) - i64::from(byte == open);
        depth == 0
    })?;
    Some(&text[..start])
}
