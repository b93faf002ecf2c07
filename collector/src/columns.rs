//! Turning a field of many rows into an Arrow column.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, Float64Array, Int32Array, Int64Array, StringArray, UInt8Array,
    UInt32Array, UInt64Array,
};

/// Holds the text and the blobs of rows, so that a row owns no allocation.
#[derive(Default)]
pub(crate) struct Arena {
    text: String,
    bytes: Vec<u8>,
}

/// Text in an [`Arena`].
#[derive(Clone, Copy)]
pub(crate) struct Str(u32, u32);

/// Bytes in an [`Arena`].
#[derive(Clone, Copy)]
pub(crate) struct Blob(u32, u32);

impl Arena {
    pub(crate) fn text(&mut self, text: &str) -> Str {
        let start = self.text.len();
        self.text.push_str(text);
        Str(start as u32, self.text.len() as u32)
    }

    pub(crate) fn blob(&mut self, fill: impl FnOnce(&mut Vec<u8>)) -> Blob {
        let start = self.bytes.len();
        fill(&mut self.bytes);
        Blob(start as u32, self.bytes.len() as u32)
    }

    pub(crate) fn get(&self, Str(start, end): Str) -> &str {
        &self.text[start as usize..end as usize]
    }

    pub(crate) fn len(&self) -> usize {
        self.text.len() + self.bytes.len()
    }

    pub(crate) fn clear(&mut self) {
        self.text.clear();
        self.bytes.clear();
    }
}

/// The type of a row's field.
pub(crate) trait Field: Copy {
    fn column(values: impl ExactSizeIterator<Item = Self>, arena: &Arena) -> ArrayRef;
}

macro_rules! numbers {
    ($($type:ty: $array:ty),*) => {$(
        impl Field for $type {
            fn column(values: impl ExactSizeIterator<Item = Self>, _: &Arena) -> ArrayRef {
                Arc::new(<$array>::from(values.collect::<Vec<_>>()))
            }
        }

        impl Field for Option<$type> {
            fn column(values: impl ExactSizeIterator<Item = Self>, _: &Arena) -> ArrayRef {
                Arc::new(values.collect::<$array>())
            }
        }
    )*};
}

numbers!(u8: UInt8Array, u32: UInt32Array, u64: UInt64Array, i32: Int32Array, i64: Int64Array, f64: Float64Array);

impl Field for &'static str {
    fn column(values: impl ExactSizeIterator<Item = Self>, _: &Arena) -> ArrayRef {
        Arc::new(StringArray::from_iter_values(values))
    }
}

impl Field for Str {
    fn column(values: impl ExactSizeIterator<Item = Self>, arena: &Arena) -> ArrayRef {
        Arc::new(StringArray::from_iter_values(values.map(|text| arena.get(text))))
    }
}

impl Field for Blob {
    fn column(values: impl ExactSizeIterator<Item = Self>, arena: &Arena) -> ArrayRef {
        let blobs = values.map(|Self(start, end)| &arena.bytes[start as usize..end as usize]);
        Arc::new(BinaryArray::from_iter_values(blobs))
    }
}

/// A JSON object, which most rows leave empty.
#[derive(Clone, Copy)]
pub(crate) struct Json(pub(crate) Option<Str>);

impl Field for Json {
    fn column(values: impl ExactSizeIterator<Item = Self>, arena: &Arena) -> ArrayRef {
        let texts = values.map(|Self(text)| text.map_or("{}", |text| arena.get(text)));
        Arc::new(StringArray::from_iter_values(texts))
    }
}

/// A number that its table stores as text.
#[derive(Clone, Copy)]
pub(crate) struct Decimal(pub(crate) u64);

impl Field for Decimal {
    fn column(values: impl ExactSizeIterator<Item = Self>, _: &Arena) -> ArrayRef {
        let mut column = arrow::array::StringBuilder::new();
        let mut digits = itoa::Buffer::new();
        values.for_each(|Self(value)| column.append_value(digits.format(value)));
        Arc::new(column.finish())
    }
}
