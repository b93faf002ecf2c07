//! Doing work once for each distinct name, without reading the names.
//!
//! A scan looks names up by id, so all rows with one id get the same 16-byte view into a shared
//! buffer. The view therefore serves as the id, also after a filter, a join or a sort.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, ByteView, GenericByteViewArray, MAX_INLINE_VIEW_LEN,
    NullBufferBuilder, UInt32Array,
};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::compute::{take, take_arrays};
use arrow::datatypes::{
    ArrowNativeType, ByteViewType, DataType, Float64Type, Int64Type, ToByteSlice,
};
use arrow::error::ArrowError;
use foldhash::HashMap;
use itertools::Itertools;

/// Groups of rows that are certainly equal. Two groups may still hold equal text.
pub struct Groups {
    /// The first row of each group, rising.
    pub first_rows: UInt32Array,
    /// Each row's group.
    pub of_row: Vec<u32>,
}

/// Something that follows from a row's values in some columns, worked out once for equal rows.
pub struct Memo<T> {
    /// Empty if rows repeat too little.
    group_of_row: Vec<u32>,
    known: Vec<Option<T>>,
}

impl<T: Copy> Memo<T> {
    pub fn over(columns: &[ArrayRef]) -> Self {
        let Some(Groups { first_rows, of_row }) = groups(columns) else {
            return Self { group_of_row: Vec::new(), known: Vec::new() };
        };
        Self { group_of_row: of_row, known: vec![None; first_rows.len()] }
    }

    #[inline]
    pub fn get(&mut self, row: usize, work_out: impl FnOnce() -> T) -> T {
        match self.group_of_row.get(row) {
            Some(&group) => *self.known[group as usize].get_or_insert_with(work_out),
            None => work_out(),
        }
    }
}

/// Applies a row-wise function to one row of each group, and spreads its results to all rows.
pub fn map<E: From<ArrowError>>(
    columns: &[ArrayRef],
    function: impl FnOnce(&[ArrayRef]) -> Result<ArrayRef, E>,
) -> Result<ArrayRef, E> {
    let Some(groups) = groups(columns) else { return function(columns) };
    let results = function(&take_arrays(columns, &groups.first_rows, None)?)?;
    // Arrow's `take` sets bits one by one, with a branch for each.
    if let Some(truths) = results.as_boolean_opt().filter(|truths| truths.null_count() == 0) {
        let (truths, rows) = (truths.values().iter().collect_vec(), &groups.of_row);
        let spread = BooleanBuffer::collect_bool(rows.len(), |row| truths[rows[row] as usize]);
        return Ok(Arc::new(BooleanArray::from(spread)));
    }
    Ok(take(&results, &UInt32Array::from(groups.of_row), None)?)
}

/// Leaves behind the text that a column's rows do not use, and keeps equal views equal.
///
/// An operator counts all of a batch's buffers as its memory, so a batch that dragged a whole
/// string table along would make it spill for no reason.
pub fn compact(column: ArrayRef) -> Result<ArrayRef, ArrowError> {
    const NEGLIGIBLE_BYTES: usize = 256 << 10;
    let buffers = text_buffers(&column).unwrap_or_default();
    if buffers.iter().unique_by(|buffer| buffer.as_ptr()).map(Buffer::capacity).sum::<usize>()
        <= NEGLIGIBLE_BYTES
    {
        return Ok(column);
    }
    map(&[column], |used| match used[0].as_string_view_opt() {
        Some(texts) => Ok(Arc::new(texts.gc()) as ArrayRef),
        None => Ok(Arc::new(used[0].as_binary_view().gc())),
    })
}

/// One column of these pieces, in which equal views stay equal.
///
/// Arrow's `concat` lists a shared buffer once for each piece. After a few joins, every batch would
/// then carry millions of them.
pub fn concat(pieces: &[ArrayRef]) -> Result<ArrayRef, ArrowError> {
    match pieces {
        [first, _, ..] if *first.data_type() == DataType::Utf8View => {
            Ok(Arc::new(concat_views(pieces.iter().map(AsArray::as_string_view))))
        }
        [first, _, ..] if *first.data_type() == DataType::BinaryView => {
            Ok(Arc::new(concat_views(pieces.iter().map(AsArray::as_binary_view))))
        }
        _ => arrow::compute::concat(&pieces.iter().map(AsRef::as_ref).collect_vec()),
    }
}

fn concat_views<'a, T: ByteViewType>(
    pieces: impl Iterator<Item = &'a GenericByteViewArray<T>> + Clone,
) -> GenericByteViewArray<T> {
    let rows = pieces.clone().map(Array::len).sum();
    let (mut views, mut nulls) = (Vec::with_capacity(rows), NullBufferBuilder::new(rows));
    let (mut buffers, mut places) = (Vec::new(), HashMap::default());
    for piece in pieces {
        let place_of = |buffer: &Buffer| {
            *places.entry((buffer.as_ptr(), buffer.len())).or_insert_with(|| {
                buffers.push(buffer.clone());
                buffers.len() as u32 - 1
            })
        };
        let moved = piece.data_buffers().iter().map(place_of).collect_vec();
        views.extend(piece.views().iter().map(|&view| match ByteView::from(view) {
            long if long.length > MAX_INLINE_VIEW_LEN => {
                // The view of a NULL may point anywhere.
                moved
                    .get(long.buffer_index as usize)
                    .map_or(0, |&place| long.with_buffer_index(place).as_u128())
            }
            _ => view,
        }));
        match piece.nulls() {
            Some(own) => nulls.append_buffer(own),
            None => nulls.append_n_non_nulls(piece.len()),
        }
    }
    // SAFETY: Each view is one of a valid array, and points to the same bytes as it did there.
    unsafe { GenericByteViewArray::new_unchecked(views.into(), buffers, nulls.finish()) }
}

/// Where the long values of a column of text or blobs lie.
pub fn text_buffers(column: &ArrayRef) -> Option<&[Buffer]> {
    let of_texts = column.as_string_view_opt().map(|texts| texts.data_buffers());
    of_texts.or(column.as_binary_view_opt().map(|blobs| blobs.data_buffers()))
}

/// Whether all rows are certainly equal, and not NULL.
pub fn is_constant(column: &ArrayRef) -> bool {
    column.null_count() == 0
        && match column.data_type() {
            DataType::Utf8View => are_equal(column.as_string_view().views()),
            DataType::BinaryView => are_equal(column.as_binary_view().views()),
            DataType::Int64 => are_equal(column.as_primitive::<Int64Type>().values()),
            _ => false,
        }
}

/// Comparing the values with themselves, one place on, is a `memcmp`.
pub fn are_equal<T: ArrowNativeType>(values: &[T]) -> bool {
    let (bytes, width) = (values.to_byte_slice(), size_of::<T>());
    values.is_empty() || bytes[width..] == bytes[..bytes.len() - width]
}

/// Gives `None` if rows repeat too little to gain from it, or a column's type is not a cell's.
pub fn groups(columns: &[ArrayRef]) -> Option<Groups> {
    let rows = columns.first()?.len();
    let mut grouper = Grouper { first_rows: vec![0], of_row: vec![0; rows], limit: rows / 4 };
    if grouper.limit < 2 {
        return None;
    }
    for column in columns {
        let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0);
        match column.data_type() {
            DataType::Null => {}
            DataType::Utf8View => grouper.split(column.as_string_view().views(), nulls, |v| v)?,
            DataType::BinaryView => grouper.split(column.as_binary_view().views(), nulls, |v| v)?,
            DataType::Int64 => {
                let values = column.as_primitive::<Int64Type>().values();
                grouper.split(values, nulls, |value| value.cast_unsigned().into())?;
            }
            DataType::Float64 => {
                let values = column.as_primitive::<Float64Type>().values();
                grouper.split(values, nulls, |value| value.to_bits().into())?;
            }
            _ => return None,
        }
    }
    Some(Groups { first_rows: grouper.first_rows.into(), of_row: grouper.of_row })
}

struct Grouper {
    first_rows: Vec<u32>,
    of_row: Vec<u32>,
    limit: usize,
}

impl Grouper {
    /// Splits the groups so far by one more column.
    fn split<T: ArrowNativeType>(
        &mut self,
        values: &[T],
        nulls: Option<&NullBuffer>,
        bits: impl Fn(T) -> u128,
    ) -> Option<()> {
        /// No number has these bits, and no view either, as its length would be 4 GB.
        const NULL: u128 = u128::MAX;
        match nulls {
            None if are_equal(values) => Some(()),
            None => self.split_by(values.iter().map(|&value| bits(value))),
            Some(nulls) => self.split_by(
                values
                    .iter()
                    .zip(nulls)
                    .map(|(&value, valid)| if valid { bits(value) } else { NULL }),
            ),
        }
    }

    fn split_by(&mut self, keys: impl Iterator<Item = u128>) -> Option<()> {
        const EMPTY: u32 = u32::MAX;
        let mask = (self.limit * 2).next_power_of_two() - 1;
        let mut slots = vec![EMPTY; mask + 1];
        let mut seen: Vec<(u128, u32)> = Vec::new();
        self.first_rows.clear();
        for (row, (key, group)) in keys.zip(&mut self.of_row).enumerate() {
            let mut slot = hash(key, *group) & mask;
            *group = loop {
                let candidate = slots[slot];
                match seen.get(candidate as usize) {
                    Some(&known) if known == (key, *group) => break candidate,
                    Some(_) => slot = (slot + 1) & mask,
                    None if seen.len() == self.limit => return None,
                    None => {
                        slots[slot] = seen.len() as u32;
                        seen.push((key, *group));
                        self.first_rows.push(row as u32);
                        break slots[slot];
                    }
                }
            };
        }
        Some(())
    }
}

#[inline]
fn hash(key: u128, group: u32) -> usize {
    let low = key as u64 ^ 0x9E37_79B9_7F4A_7C15;
    let high = (key >> 64) as u64 ^ 0xD6E8_FEB8_6659_FD93 ^ (u64::from(group) << 16);
    let product = u128::from(low) * u128::from(high);
    ((product >> 64) as u64 ^ (product >> 24) as u64) as usize
}

#[cfg(test)]
mod tests {
    use arrow::array::StringViewArray;

    use super::*;

    #[test]
    fn joined_pieces_list_each_buffer_once() {
        let texts = |long| StringViewArray::from(vec![Some(long), None, Some("short")]);
        let (one, other) = (texts("the first long text"), texts("the second long text"));
        let pieces = [one.clone(), other.slice(0, 2), one.slice(0, 1), other.slice(2, 1)];
        let joined = concat(&pieces.clone().map(|it| Arc::new(it) as ArrayRef)).unwrap();
        joined.to_data().validate_full().unwrap();
        let joined = joined.as_string_view();
        assert!(joined.iter().eq(pieces.iter().flatten()));
        assert_eq!((joined.data_buffers().len(), joined.views()[0]), (2, joined.views()[5]));
    }
}
