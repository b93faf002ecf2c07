//! Numbers as people read them.

/// A time with three significant digits and its unit, such as `1.23 ms`.
pub fn format_duration(nanoseconds: f64) -> String {
    const UNITS: [(f64, &str); 3] = [(1e9, "s"), (1e6, "ms"), (1e3, "us")];
    let fits = |(scale, _): &(f64, &str)| nanoseconds.abs() >= scale * 0.9995;
    let Some((scale, unit)) = UNITS.into_iter().find(fits) else {
        return format!("{nanoseconds:.0} ns");
    };
    let value = nanoseconds / scale;
    let decimals = [9.995, 99.95].into_iter().filter(|limit| value.abs() < *limit).count();
    format!("{value:.decimals$} {unit}")
}

pub(super) fn duration(nanoseconds: i128) -> String {
    format_duration(nanoseconds as f64)
}

/// Never rounds a part to none or all of the whole.
pub(super) fn share(part: i128, whole: i128) -> String {
    let percent = if whole == 0 { 0.0 } else { 100.0 * part as f64 / whole as f64 };
    match percent {
        ..0.1 if part > 0 => "under 0.1%".to_owned(),
        99.9.. if part < whole => "over 99.9%".to_owned(),
        _ => format!("{percent:.1}%"),
    }
}

/// Such as `1 rank` or `2 ranks`.
pub fn count(number: i64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
