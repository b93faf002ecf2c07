//! SQLite's conversions between storage classes.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringViewBuilder};
use arrow::datatypes::{Float64Type, Int64Type};
use datafusion::common::Result;
use rocpd_cell::Value;
use rocpd_cell::numeral::{Prefix, number};

use super::{Kernel, Returns, map_values, type_of};
use crate::functions::as_text;
use crate::types::{Type, Values, check_length, dynamic, refuse};

pub(super) const KERNELS: &[Kernel] = &[
    TO_INTEGER,
    TO_REAL,
    TO_TEXT,
    TO_BLOB,
    TO_NUMERIC,
    TO_DYNAMIC,
    NUMERIC_AFFINITY,
    TEXT_AFFINITY,
    BINARY_KEY,
    NOCASE_KEY,
    RTRIM_KEY,
    CONCATENATE,
];

pub(crate) const TO_INTEGER: Kernel =
    Kernel::new("to_integer", Returns::Always(Type::Integer), |args| {
        if let Some(truths) = args[0].as_boolean_opt() {
            let ones = truths.values().iter().map(i64::from).collect();
            return Ok(Arc::new(Int64Array::new(ones, truths.nulls().cloned())));
        }
        if let Some(reals) = args[0].as_primitive_opt::<Float64Type>() {
            return Ok(Arc::new(reals.unary::<_, Int64Type>(|real| integer(Value::Real(real)))));
        }
        map_values(&args[0], Type::Integer, |value, out| out.push(Value::Integer(integer(value))))
    });

pub(crate) const TO_REAL: Kernel = Kernel::new("to_real", Returns::Always(Type::Real), |args| {
    map_values(&args[0], Type::Real, |value, out| out.push(Value::Real(real(value))))
});

pub(crate) const TO_TEXT: Kernel = Kernel::new("to_text", Returns::Always(Type::Text), |args| {
    map_values(&args[0], Type::Text, |value, out| out.push(Value::Text(&text(value)?)))
});

pub(crate) const TO_BLOB: Kernel = Kernel::new("to_blob", Returns::Always(Type::Blob), |args| {
    map_values(&args[0], Type::Blob, |value, out| match value {
        Value::Blob(_) => out.push(value),
        _ => out.push(Value::Blob(text(value)?.as_bytes())),
    })
});

/// `CAST(x AS NUMERIC)`.
pub(crate) const TO_NUMERIC: Kernel =
    Kernel::new("to_numeric", Returns::Always(Type::Dynamic), |args| {
        const EXACT: std::ops::Range<f64> = -(1_i64 << 51) as f64..(1_i64 << 51) as f64;
        map_values(&args[0], Type::Dynamic, |value, out| match (value, number(value)) {
            (Value::Text(_) | Value::Blob(_), Value::Real(real)) if EXACT.contains(&real) => {
                out.push(whole_as_integer(real))
            }
            (_, number) => out.push(number),
        })
    });

pub(crate) const TO_DYNAMIC: Kernel =
    Kernel::new("to_dynamic", Returns::Always(Type::Dynamic), |args| {
        map_values(&args[0], Type::Dynamic, |value, out| out.push(value))
    });

/// What a value becomes before it is compared with a numeric column.
pub(crate) const NUMERIC_AFFINITY: Kernel =
    Kernel::new("numeric_affinity", Returns::Always(Type::Dynamic), |args| {
        map_values(&args[0], Type::Dynamic, |value, out| out.push(numeric_affinity(value)))
    });

/// What a value becomes before it is compared with a text column.
pub(crate) const TEXT_AFFINITY: Kernel =
    Kernel::new("text_affinity", Returns::Always(Type::Dynamic), |args| {
        map_values(&args[0], Type::Dynamic, |value, out| match value {
            Value::Blob(_) => out.push(value),
            _ => out.push(Value::Text(&text(value)?)),
        })
    });

// Keys are equal exactly where SQLite holds the values equal under a collation, and sort alike.
pub(crate) const BINARY_KEY: Kernel = Kernel::new("binary_key", Returns::First, |args| {
    if let Some(reals) = args[0].as_primitive_opt::<Float64Type>() {
        return Ok(Arc::new(reals.unary::<_, Float64Type>(|real| real + 0.0)));
    }
    let mixed = args[0].as_binary_opt::<i64>();
    if mixed.is_some_and(|values| !values.iter().flatten().any(dynamic::is_real)) {
        return Ok(args[0].clone());
    }
    key(&args[0], |text| text.into())
});
pub(crate) const NOCASE_KEY: Kernel = Kernel::new("nocase_key", Returns::First, |args| {
    key(&args[0], |text| text.to_ascii_lowercase().into())
});
pub(crate) const RTRIM_KEY: Kernel = Kernel::new("rtrim_key", Returns::First, |args| {
    key(&args[0], |text| text.trim_end_matches(' ').into())
});

fn key(input: &ArrayRef, fold: fn(&str) -> Cow<str>) -> Result<ArrayRef> {
    let ty = type_of(input);
    map_values(input, ty, |value, out| match value {
        Value::Real(real) => out.push(whole_as_integer(real)),
        Value::Text(text) => out.push(Value::Text(&fold(text))),
        _ => out.push(value),
    })
}

/// `||` over any number of operands.
pub(crate) const CONCATENATE: Kernel =
    Kernel::new("concatenate", Returns::Always(Type::Text), |args| {
        let operands: Vec<_> = args.iter().map(|arg| Values::new(arg)).collect::<Result<_>>()?;
        let mut out = StringViewBuilder::with_capacity(args[0].len());
        let (mut joined, mut batch_bytes) = (String::new(), 0);
        'rows: for row in 0..args[0].len() {
            joined.clear();
            for operand in &operands {
                match operand.get(row) {
                    Value::Null => {
                        out.append_null();
                        continue 'rows;
                    }
                    value => joined.push_str(&text(value)?),
                }
                check_length(batch_bytes + joined.len())?;
            }
            batch_bytes += joined.len();
            out.append_value(&joined);
        }
        Ok(Arc::new(out.finish()))
    });

pub(super) fn text(value: Value<'_>) -> Result<Cow<'_, str>> {
    Ok(match value {
        Value::Blob(bytes) => {
            str::from_utf8(bytes).map_err(|_| refuse("a blob used as text is not UTF-8"))?.into()
        }
        _ => as_text(value).unwrap_or_default(),
    })
}

pub(super) fn integer(value: Value) -> i64 {
    match value {
        Value::Null => 0,
        Value::Integer(value) => value,
        Value::Real(value) => value as i64,
        Value::Text(text) => Prefix::of(text.as_bytes()).saturated,
        Value::Blob(bytes) => Prefix::of(bytes).saturated,
    }
}

pub(crate) fn real(value: Value) -> f64 {
    match value {
        Value::Null => 0.0,
        Value::Integer(value) => value as f64,
        Value::Real(value) => value,
        Value::Text(text) => Prefix::of(text.as_bytes()).real,
        Value::Blob(bytes) => Prefix::of(bytes).real,
    }
}

/// Text that is a number and nothing else becomes that number.
pub(super) fn numeric_affinity(value: Value) -> Value {
    match value {
        Value::Text(text) => {
            let prefix = Prefix::of(text.as_bytes());
            if prefix.is_everything { prefix.number() } else { value }
        }
        _ => value,
    }
}

pub(crate) fn whole_as_integer(real: f64) -> Value<'static> {
    const INTEGERS: std::ops::Range<f64> = i64::MIN as f64..i64::MAX as f64;
    if real.fract() == 0.0 && INTEGERS.contains(&real) {
        Value::Integer(real as i64)
    } else {
        Value::Real(real)
    }
}
