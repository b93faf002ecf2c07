//! Values of any storage class, as bytes that DataFusion can compare, sort and hash.

use rocpd_cell::Value;

const NUMBER: u8 = 1;
const TEXT: u8 = 2;
const BLOB: u8 = 3;

const INTEGER: u8 = 0;
const REAL: u8 = 1;
const NEGATIVE_ZERO: u8 = 2;

const SIGN: u64 = 1 << 63;

/// Appends bytes that sort as SQLite sorts the value: numbers, then text, then blobs.
///
/// A number is its nearest double, its distance from that, and last its class. Only that last byte
/// tells 1 from 1.0, so what compares for equality first makes whole reals integers.
pub(crate) fn encode(value: Value, out: &mut Vec<u8>) {
    let mut number = |nearest: f64, distance: i16, class: u8| {
        let bits = nearest.to_bits();
        out.push(NUMBER);
        out.extend((if bits & SIGN == 0 { bits | SIGN } else { !bits }).to_be_bytes());
        out.extend((distance.cast_unsigned() ^ 0x8000).to_be_bytes());
        out.push(class);
    };
    match value {
        Value::Null => {}
        Value::Integer(value) => {
            let nearest = value as f64;
            number(nearest, (i128::from(value) - nearest as i128) as i16, INTEGER);
        }
        Value::Real(value) if value.to_bits() == SIGN => number(0.0, 0, NEGATIVE_ZERO),
        Value::Real(value) => number(value, 0, REAL),
        Value::Text(text) => {
            out.push(TEXT);
            out.extend(text.as_bytes());
        }
        Value::Blob(bytes) => {
            out.push(BLOB);
            out.extend(bytes);
        }
    }
}

pub(crate) fn is_real(bytes: &[u8]) -> bool {
    matches!(bytes, [NUMBER, .., REAL | NEGATIVE_ZERO])
}

/// The inverse of [`encode`].
pub(crate) fn decode(bytes: &[u8]) -> Value<'_> {
    match *bytes {
        [NUMBER, a, b, c, d, e, f, g, h, high, low, class] => {
            let bits = u64::from_be_bytes([a, b, c, d, e, f, g, h]);
            let nearest = f64::from_bits(if bits & SIGN == 0 { !bits } else { bits ^ SIGN });
            let distance = (u16::from_be_bytes([high, low]) ^ 0x8000).cast_signed();
            match class {
                INTEGER => Value::Integer((nearest as i128 + i128::from(distance)) as i64),
                NEGATIVE_ZERO => Value::Real(-0.0),
                _ => Value::Real(nearest),
            }
        }
        [TEXT, ref text @ ..] => str::from_utf8(text).map_or(Value::Blob(text), Value::Text),
        [BLOB, ref bytes @ ..] => Value::Blob(bytes),
        _ => Value::Null,
    }
}
