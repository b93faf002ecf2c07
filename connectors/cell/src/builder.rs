//! Building columns from values.

use std::mem::take;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayBuilder, ArrayRef, BinaryViewBuilder, Float64Builder, Int64Array, Int64Builder,
    NullArray, NullBufferBuilder, StringViewBuilder, UnionArray,
};
use arrow::datatypes::UnionFields;

use super::{Cells, Class, MIXED_FIELDS, Reading, TEXT_BYTES, TextBuilder, VERBATIM_FIELDS, Value};

/// Builds a column of [`super::mixed_type`].
#[derive(Debug, Default)]
pub struct MixedBuilder {
    type_ids: Vec<i8>,
    offsets: Vec<i32>,
    counts: [i32; 5],
    integers: Int64Builder,
    reals: Float64Builder,
    texts: StringViewBuilder,
    blobs: BinaryViewBuilder,
    /// Only for [`Reading::Verbatim`].
    text_bytes: Option<BinaryViewBuilder>,
}

impl MixedBuilder {
    pub fn push(&mut self, value: Value) {
        let type_id = match value {
            Value::Null => 0,
            Value::Integer(value) => {
                self.integers.append_value(value);
                1
            }
            Value::Real(value) => {
                self.reals.append_value(value);
                2
            }
            Value::Text(value) => {
                self.texts.append_value(value);
                3
            }
            Value::Blob(value) => {
                self.blobs.append_value(value);
                4
            }
        };
        self.type_ids.push(type_id as i8);
        self.offsets.push(self.counts[type_id]);
        self.counts[type_id] += 1;
    }

    /// Gives the column, and starts an empty one.
    pub fn finish(&mut self) -> ArrayRef {
        let mut children: Vec<ArrayRef> = vec![
            Arc::new(NullArray::new(take(&mut self.counts)[0] as usize)),
            Arc::new(self.integers.finish()),
            Arc::new(self.reals.finish()),
            Arc::new(self.texts.finish()),
            Arc::new(self.blobs.finish()),
        ];
        children.extend(self.text_bytes.as_mut().map(|texts| Arc::new(texts.finish()) as ArrayRef));
        let fields = if self.text_bytes.is_some() { &VERBATIM_FIELDS } else { &MIXED_FIELDS };
        let (type_ids, offsets) = (take(&mut self.type_ids), take(&mut self.offsets));
        let union = UnionArray::try_new(
            UnionFields::clone(fields),
            type_ids.into(),
            Some(offsets.into()),
            children,
        );
        Arc::new(union.expect("push keeps ids, offsets and children in step"))
    }
}

/// Builds a column of one class, treating misfits as its [`Reading`] says.
#[derive(Debug)]
pub struct ColumnBuilder {
    values: Values,
    lenient: bool,
}

#[derive(Debug)]
enum Values {
    Integer(Integers),
    Real(Float64Builder),
    Text(TextBuilder),
    Blob(BinaryViewBuilder),
    Mixed(Box<MixedBuilder>),
}

/// Unlike Arrow's builder, it can be extended from an iterator without a check for each value.
#[derive(Debug)]
struct Integers {
    values: Vec<i64>,
    nulls: NullBufferBuilder,
}

impl Integers {
    fn append_value(&mut self, value: i64) {
        self.values.push(value);
        self.nulls.append_non_null();
    }

    fn append_null(&mut self) {
        self.values.push(0);
        self.nulls.append_null();
    }

    fn finish(&mut self) -> Int64Array {
        Int64Array::new(take(&mut self.values).into(), self.nulls.finish())
    }
}

impl ColumnBuilder {
    pub fn new(class: Class, reading: Reading) -> Self {
        let values = match (class, reading) {
            (_, Reading::Raw) => Values::Mixed(Box::default()),
            (_, Reading::Verbatim) => {
                let text_bytes = Some(BinaryViewBuilder::new());
                Values::Mixed(Box::new(MixedBuilder { text_bytes, ..MixedBuilder::default() }))
            }
            (Class::Integer, _) => {
                Values::Integer(Integers { values: Vec::new(), nulls: NullBufferBuilder::new(0) })
            }
            (Class::Real, _) => Values::Real(Float64Builder::with_capacity(0)),
            (Class::Text, _) => Values::Text(TextBuilder::default()),
            (Class::Blob, _) => Values::Blob(BinaryViewBuilder::with_capacity(0)),
        };
        Self { values, lenient: reading == Reading::Lenient }
    }

    /// Makes room for this many more values.
    pub fn reserve(&mut self, count: usize) {
        match &mut self.values {
            Values::Integer(column) => column.values.reserve(count),
            Values::Text(column) => column.reserve(count),
            Values::Real(_) | Values::Blob(_) | Values::Mixed(_) => {}
        }
    }

    /// # Errors
    /// Gives the storage class of a value that does not fit.
    #[inline]
    pub fn push(&mut self, value: Value) -> Result<(), &'static str> {
        match (&mut self.values, value) {
            (Values::Integer(column), Value::Integer(value)) => column.append_value(value),
            (Values::Real(column), Value::Real(value)) => column.append_value(value),
            (Values::Text(_), Value::Text(_)) => return self.push_run(value, 1),
            (Values::Blob(column), Value::Blob(value)) => column.append_value(value),
            (Values::Mixed(column), value) => column.push(value),
            (Values::Integer(column), Value::Null) => column.append_null(),
            (Values::Real(column), Value::Null) => column.append_null(),
            (Values::Text(column), Value::Null) => column.push_null(),
            (Values::Blob(column), Value::Null) => column.append_null(),
            _ => return self.push_misfit(value),
        }
        Ok(())
    }

    /// Appends a stored text `count` times if it is not UTF-8 and the reading keeps such bytes.
    /// Says whether it did.
    #[cold]
    pub fn push_text_bytes(&mut self, bytes: &[u8], count: usize) -> bool {
        let Values::Mixed(column) = &mut self.values else { return false };
        let Some(texts) = column.text_bytes.as_mut().filter(|_| str::from_utf8(bytes).is_err())
        else {
            return false;
        };
        for _ in 0..count {
            column.type_ids.push(TEXT_BYTES);
            column.offsets.push(texts.len() as i32);
            texts.append_value(bytes);
        }
        true
    }

    /// Appends one value `count` times. The rows of a text share its bytes.
    #[inline]
    pub fn push_run(&mut self, value: Value, count: usize) -> Result<(), &'static str> {
        match (&mut self.values, value) {
            (Values::Text(column), Value::Text(text)) => {
                column.push(text, count).then_some(()).ok_or("too long a text")
            }
            _ => (0..count).try_for_each(|_| self.push(value)),
        }
    }

    /// `None` unless it is a column of text alone.
    pub fn texts(&mut self) -> Option<&mut TextBuilder> {
        if let Values::Text(column) = &mut self.values { Some(column) } else { None }
    }

    /// Appends to a column of class [`Class::Integer`], in bulk. `valid` is false for NULL.
    #[inline(always)]
    pub fn extend_integers(
        &mut self,
        integers: impl ExactSizeIterator<Item = i64>,
        valid: Option<&[bool]>,
    ) {
        match &mut self.values {
            Values::Integer(column) => {
                match valid {
                    Some(valid) => column.nulls.append_slice(valid),
                    None => column.nulls.append_n_non_nulls(integers.len()),
                }
                column.values.extend(integers);
            }
            Values::Mixed(column) => {
                for (row, value) in integers.enumerate() {
                    let is_valid = valid.is_none_or(|valid| valid[row]);
                    column.push(if is_valid { Value::Integer(value) } else { Value::Null });
                }
            }
            _ => debug_assert!(false, "the column is not one of integers"),
        }
    }

    /// Appends to a column of class [`Class::Real`], in bulk.
    #[inline(always)]
    pub fn extend_reals(&mut self, reals: impl Iterator<Item = Option<f64>>) {
        match &mut self.values {
            Values::Real(column) => column.extend(reals),
            Values::Mixed(column) => {
                reals.for_each(|real| column.push(real.map_or(Value::Null, Value::Real)));
            }
            _ => debug_assert!(false, "the column is not one of reals"),
        }
    }

    #[cold]
    fn push_misfit(&mut self, value: Value) -> Result<(), &'static str> {
        const HIGH_ADDRESSES: std::ops::RangeInclusive<f64> = i64::MAX as f64..=u64::MAX as f64;
        match (self.lenient, &mut self.values, value) {
            (true, Values::Integer(column), Value::Real(real))
                if HIGH_ADDRESSES.contains(&real) =>
            {
                column.append_value((real as u64).cast_signed());
            }
            (true, Values::Real(column), Value::Integer(value)) => {
                column.append_value(value as f64)
            }
            (true, Values::Text(_), Value::Integer(value)) => {
                return self.push(Value::Text(itoa::Buffer::new().format(value)));
            }
            (true, Values::Text(_), Value::Real(value)) => {
                return self.push(Value::Text(ryu::Buffer::new().format(value)));
            }
            (true, Values::Text(_), Value::Blob(bytes)) => {
                return self.push(Value::Text(&String::from_utf8_lossy(bytes)));
            }
            (true, Values::Blob(column), Value::Text(text)) => column.append_value(text),
            _ => return Err(value.type_name()),
        }
        Ok(())
    }

    /// Gives the column, and starts an empty one.
    pub fn finish(&mut self) -> ArrayRef {
        match &mut self.values {
            Values::Integer(column) => Arc::new(column.finish()),
            Values::Real(column) => Arc::new(column.finish()),
            Values::Text(column) => Arc::new(column.finish()),
            Values::Blob(column) => Arc::new(take(column).finish()),
            Values::Mixed(column) => column.finish(),
        }
    }
}

/// Gives `array`, which may be of any of our types, as a scan of a column of `class` would.
///
/// # Errors
/// Gives the storage class of a value that does not fit.
pub fn conform(array: &ArrayRef, class: Class, reading: Reading) -> Result<ArrayRef, &'static str> {
    if *array.data_type() == reading.data_type(class) {
        return Ok(array.clone());
    }
    let cells = Cells::new(array).map_err(|_| "values that SQLite lacks")?;
    let mut builder = ColumnBuilder::new(class, reading);
    (0..array.len()).try_for_each(|row| builder.push(cells.get(row)))?;
    Ok(builder.finish())
}
