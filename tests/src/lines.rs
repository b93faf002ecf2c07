//! Rows as lines of text, with `|` between their cells.

use rocpd_cell::OwnedValue;

/// With `NULL`, and every digit of a real.
pub fn exact(rows: &[Vec<OwnedValue>]) -> Vec<String> {
    lines(rows, "NULL", |real| format!("{real:?}"))
}

/// With nothing for NULL, and reals to six decimals.
pub fn rounded(rows: &[Vec<OwnedValue>]) -> Vec<String> {
    lines(rows, "", |real| format!("{real:.6}"))
}

fn lines(rows: &[Vec<OwnedValue>], null: &str, real: fn(f64) -> String) -> Vec<String> {
    let cell = |value: &OwnedValue| match value {
        OwnedValue::Null => null.to_owned(),
        OwnedValue::Integer(integer) => integer.to_string(),
        OwnedValue::Real(value) => real(*value),
        OwnedValue::Text(text) => text.clone(),
        OwnedValue::Blob(bytes) => format!("{bytes:?}"),
    };
    rows.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>().join("|")).collect()
}
