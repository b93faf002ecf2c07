//! The static types of expressions, and their values in Arrow arrays.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, BooleanBuilder, LargeBinaryArray, LargeBinaryBuilder,
    NullArray,
};
use arrow::datatypes::DataType;
use datafusion::common::{DataFusionError, Result, ScalarValue};
use rocpd_connectors::cell::{Cells, Class, ColumnBuilder, Reading, Value};

/// What is known of a value before the query runs. Each type also holds NULL.
///
/// No two share an Arrow type, so a function can tell them from its arrays alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Null,
    /// The integers 0 and 1, in the form that DataFusion's filters take.
    Boolean,
    Integer,
    Real,
    Text,
    Blob,
    /// The storage class varies by row. See [`encode`].
    Dynamic,
}

impl Type {
    pub(crate) fn arrow(self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::Integer => DataType::Int64,
            Self::Real => DataType::Float64,
            Self::Text => DataType::Utf8View,
            Self::Blob => DataType::BinaryView,
            Self::Dynamic => DataType::LargeBinary,
        }
    }

    pub(crate) fn of(data_type: &DataType) -> Option<Self> {
        use Type::{Blob, Boolean, Dynamic, Integer, Null, Real, Text};
        [Null, Boolean, Integer, Real, Text, Blob, Dynamic]
            .into_iter()
            .find(|ty| ty.arrow() == *data_type)
    }

    pub(crate) fn of_value(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Integer(_) => Self::Integer,
            Value::Real(_) => Self::Real,
            Value::Text(_) => Self::Text,
            Value::Blob(_) => Self::Blob,
        }
    }
}

/// The error that sends a query to SQLite, because DataFusion might answer it differently.
pub(crate) fn refuse(reason: impl Into<String>) -> DataFusionError {
    DataFusionError::External(Box::new(crate::Error::Unsupported(reason.into())))
}

pub(crate) fn literal(value: Value) -> ScalarValue {
    match value {
        Value::Null => ScalarValue::Null,
        Value::Integer(value) => ScalarValue::Int64(Some(value)),
        Value::Real(value) if value.is_nan() => ScalarValue::Null,
        Value::Real(value) => ScalarValue::Float64(Some(value)),
        Value::Text(value) => ScalarValue::Utf8View(Some(value.to_owned())),
        Value::Blob(value) => ScalarValue::BinaryView(Some(value.to_owned())),
    }
}

/// Reads an array of any [`Type`], or a column of mixed cells.
pub(crate) enum Values<'a> {
    Cells(Cells<'a>),
    Boolean(&'a BooleanArray),
    Dynamic(&'a LargeBinaryArray),
}

impl<'a> Values<'a> {
    pub(crate) fn new(array: &'a dyn Array) -> Result<Self> {
        Ok(match array.data_type() {
            DataType::Boolean => Self::Boolean(array.as_boolean()),
            DataType::LargeBinary => Self::Dynamic(array.as_binary()),
            _ => Self::Cells(Cells::new(array).map_err(|error| refuse(error.to_string()))?),
        })
    }

    #[inline]
    pub(crate) fn get(&self, row: usize) -> Value<'a> {
        match self {
            Self::Cells(cells) => cells.get(row),
            Self::Boolean(array) if array.is_valid(row) => Value::Integer(array.value(row).into()),
            Self::Dynamic(array) if array.is_valid(row) => decode(array.value(row)),
            _ => Value::Null,
        }
    }
}

/// Builds an array of one [`Type`].
pub(crate) enum Builder {
    Null(usize),
    Boolean(BooleanBuilder),
    Class(Box<ColumnBuilder>),
    Dynamic(LargeBinaryBuilder, Vec<u8>),
}

impl Builder {
    pub(crate) fn new(ty: Type, capacity: usize) -> Self {
        let class = |class| Self::Class(Box::new(ColumnBuilder::new(class, Reading::Exact)));
        match ty {
            Type::Null => Self::Null(0),
            Type::Boolean => Self::Boolean(BooleanBuilder::with_capacity(capacity)),
            Type::Integer => class(Class::Integer),
            Type::Real => class(Class::Real),
            Type::Text => class(Class::Text),
            Type::Blob => class(Class::Blob),
            Type::Dynamic => {
                Self::Dynamic(LargeBinaryBuilder::with_capacity(capacity, 0), Vec::new())
            }
        }
    }

    /// NaN becomes NULL, as in SQLite. A value of another type is refused.
    #[inline]
    pub(crate) fn push(&mut self, value: Value) -> Result<()> {
        let misfit = |class| refuse(format!("an expression gave an unforeseen {class} value"));
        let value =
            if matches!(value, Value::Real(real) if real.is_nan()) { Value::Null } else { value };
        match (self, value) {
            (Self::Class(column), _) => column.push(value).map_err(misfit)?,
            (Self::Null(rows), Value::Null) => *rows += 1,
            (Self::Boolean(column), Value::Null) => column.append_null(),
            (Self::Boolean(column), Value::Integer(bit @ 0..=1)) => column.append_value(bit == 1),
            (Self::Dynamic(column, _), Value::Null) => column.append_null(),
            (Self::Dynamic(column, scratch), _) => {
                scratch.clear();
                encode(value, scratch);
                column.append_value(scratch);
            }
            _ => return Err(misfit(value.type_name())),
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> ArrayRef {
        match self {
            Self::Null(rows) => Arc::new(NullArray::new(rows)),
            Self::Boolean(mut column) => Arc::new(column.finish()),
            Self::Class(mut column) => column.finish(),
            Self::Dynamic(mut column, _) => Arc::new(column.finish()),
        }
    }
}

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

/// The inverse of [`encode`].
pub(super) fn decode(bytes: &[u8]) -> Value<'_> {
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
