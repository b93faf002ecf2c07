//! SQLite's values in Arrow arrays.
//!
//! A column is Int64, Float64, Utf8View or BinaryView. But in SQLite any cell can hold any storage
//! class, so a column that mixes them is a dense union of those four and Null.

mod builder;
mod column;
pub mod foreign;
pub mod numeral;
mod texts;
pub mod typed;
mod value;

use std::sync::LazyLock;

use arrow::array::UnionArray;
use arrow::array::{Array, AsArray, BinaryViewArray, Float64Array, Int64Array, StringViewArray};
use arrow::datatypes::{DataType, Field, UnionFields, UnionMode};
pub use builder::{ColumnBuilder, MixedBuilder, conform};
pub use column::Column;
use rusqlite::types::ValueRef;
use serde::{Deserialize, Serialize};
pub use texts::TextBuilder;
pub use value::{OwnedValue, Value};

use rocpd_store::{Error, Result};

/// The class that a column or a cast prefers, by the words in the name of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    Integer,
    Text,
    /// Values stay as they are.
    Blob,
    Real,
    Numeric,
}

impl Declared {
    pub fn of(type_name: &str) -> Self {
        let name = type_name.to_ascii_uppercase();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if has(&["INT"]) {
            Self::Integer
        } else if has(&["CHAR", "CLOB", "TEXT"]) {
            Self::Text
        } else if has(&["BLOB"]) || name.is_empty() {
            Self::Blob
        } else if has(&["REAL", "FLOA", "DOUB"]) {
            Self::Real
        } else {
            Self::Numeric
        }
    }
}

/// The storage class that a column's cells are expected to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Class {
    Integer,
    Real,
    Text,
    Blob,
}

impl Class {
    /// Follows SQLite's affinity rules where they name a class. JSON columns hold text.
    pub fn of_declared_type(declared: &str) -> Self {
        let has = |word| declared.to_ascii_uppercase().contains(word);
        match Declared::of(declared) {
            Declared::Blob if declared.is_empty() => Self::Text,
            Declared::Numeric if ["JSON", "DATE", "TIME"].into_iter().any(has) => Self::Text,
            Declared::Integer | Declared::Numeric => Self::Integer,
            Declared::Text => Self::Text,
            Declared::Blob => Self::Blob,
            Declared::Real => Self::Real,
        }
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::Integer => DataType::Int64,
            Self::Real => DataType::Float64,
            Self::Text => DataType::Utf8View,
            Self::Blob => DataType::BinaryView,
        }
    }
}

/// What a scan does with a cell that is not of its column's class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reading {
    /// Fails with [`Error::Misfit`].
    Exact,
    /// Keeps it: the column is of [`mixed_type`].
    Raw,
    /// For copies. Like `Raw`, but a text that is not UTF-8 keeps its bytes: see [`Cells::stored`].
    Verbatim,
    /// For exports. A whole real from 2^63 to 2^64 in an integer column, which is how SQLite
    /// stores a high address, becomes the bits of that unsigned value. Anything in a text column
    /// becomes text. Other misfits fail.
    Lenient,
}

impl Reading {
    /// The type of a column of `class` that is read this way.
    pub fn data_type(self, class: Class) -> DataType {
        match self {
            Self::Raw => mixed_type(),
            Self::Verbatim => DataType::Union(VERBATIM_FIELDS.clone(), UnionMode::Dense),
            Self::Exact | Self::Lenient => class.data_type(),
        }
    }

    /// Whether cells of any class are kept as they are.
    pub fn is_mixed(self) -> bool {
        matches!(self, Self::Raw | Self::Verbatim)
    }
}

static MIXED_FIELDS: LazyLock<UnionFields> = LazyLock::new(|| {
    [
        ("null", DataType::Null),
        ("integer", DataType::Int64),
        ("real", DataType::Float64),
        ("text", DataType::Utf8View),
        ("blob", DataType::BinaryView),
    ]
    .into_iter()
    .zip(0..)
    .map(|((name, data_type), id)| (id, Field::new(name, data_type, true).into()))
    .collect()
});

/// The type id of a text that is not UTF-8. Only [`Reading::Verbatim`] gives one.
const TEXT_BYTES: i8 = 5;

static VERBATIM_FIELDS: LazyLock<UnionFields> = LazyLock::new(|| {
    let text_bytes = (TEXT_BYTES, Field::new("text_bytes", DataType::BinaryView, true).into());
    MIXED_FIELDS.iter().map(|(id, field)| (id, field.clone())).chain([text_bytes]).collect()
});

/// The type of a column that mixes storage classes.
pub fn mixed_type() -> DataType {
    DataType::Union(MIXED_FIELDS.clone(), UnionMode::Dense)
}

/// Reads the cells of a column of any of our types.
#[derive(Clone, Debug)]
pub enum Cells<'a> {
    Null,
    Integer(&'a Int64Array),
    Real(&'a Float64Array),
    Text(&'a StringViewArray),
    Blob(&'a BinaryViewArray),
    Mixed(&'a UnionArray, Vec<Cells<'a>>),
}

impl<'a> Cells<'a> {
    pub fn new(array: &'a dyn Array) -> Result<Self> {
        Ok(match array.data_type() {
            DataType::Null => Self::Null,
            DataType::Int64 => Self::Integer(array.as_primitive()),
            DataType::Float64 => Self::Real(array.as_primitive()),
            DataType::Utf8View => Self::Text(array.as_string_view()),
            DataType::BinaryView => Self::Blob(array.as_binary_view()),
            DataType::Union(fields, _)
                if *fields == *MIXED_FIELDS || *fields == *VERBATIM_FIELDS =>
            {
                let union = array.as_union();
                let children = fields.iter().map(|(id, _)| Self::new(union.child(id)));
                Self::Mixed(union, children.collect::<Result<_>>()?)
            }
            other => return Err(Error::Invalid(format!("SQLite has no values of type {other}"))),
        })
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value<'a> {
        match self {
            Self::Integer(array) if array.is_valid(row) => Value::Integer(array.value(row)),
            Self::Real(array) if array.is_valid(row) => Value::Real(array.value(row)),
            Self::Text(array) if array.is_valid(row) => Value::Text(array.value(row)),
            Self::Blob(array) if array.is_valid(row) => Value::Blob(array.value(row)),
            Self::Mixed(union, children) => {
                children[union.type_id(row) as usize].get(union.value_offset(row))
            }
            _ => Value::Null,
        }
    }

    /// The cell as SQLite stored it. [`Self::get`] gives a text that is not UTF-8 as a blob.
    #[inline]
    pub fn stored(&self, row: usize) -> ValueRef<'a> {
        match (self, self.get(row)) {
            (Self::Mixed(union, _), Value::Blob(bytes)) if union.type_id(row) == TEXT_BYTES => {
                ValueRef::Text(bytes)
            }
            (_, value) => value.into(),
        }
    }
}
