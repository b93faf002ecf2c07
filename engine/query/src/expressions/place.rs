//! A row's place in an order, as bytes that sort as a whole `ORDER BY` list does.
//!
//! Most keys are small row numbers, and a sort carries and spills these bytes for every row. So an
//! integer takes only the bytes that it needs.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, LargeBinaryArray};
use arrow::buffer::OffsetBuffer;
use arrow::compute::SortOptions;
use arrow::datatypes::Int64Type;
use arrow::row::{RowConverter, Rows, SortField};
use datafusion::common::Result;

use super::{Kernel, Returns};
use crate::types::Type;

pub(crate) const DESCENDING: i64 = 1;
pub(crate) const NULLS_FIRST: i64 = 2;

/// The arguments alternate between a key and its constant flags.
pub(crate) const SORT_KEY: Kernel =
    Kernel::new("sort_key", Returns::Always(Type::Dynamic), |args| {
        let keys = args.as_chunks().0.iter().map(|[values, flags]| Key::new(values, flags));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let rows = args[0].len();
        let (mut bytes, mut ends) = (Vec::with_capacity(4 * keys.len() * rows), vec![0; rows + 1]);
        for (row, end) in ends[1..].iter_mut().enumerate() {
            keys.iter().for_each(|key| key.write(row, &mut bytes));
            *end = bytes.len() as i64;
        }
        Ok(Arc::new(LargeBinaryArray::try_new(OffsetBuffer::new(ends.into()), bytes.into(), None)?))
    });

/// No value's bytes are the start of another's, so the keys can simply follow each other.
enum Key<'a> {
    Integers(&'a Int64Array, SortOptions),
    Other(Rows),
}

impl<'a> Key<'a> {
    fn new(values: &'a ArrayRef, flags: &ArrayRef) -> Result<Self> {
        let flags = flags.as_primitive::<Int64Type>().values().first().map_or(0, |flags| *flags);
        let options = SortOptions::new(flags & DESCENDING != 0, flags & NULLS_FIRST != 0);
        if let Some(integers) = values.as_primitive_opt() {
            return Ok(Self::Integers(integers, options));
        }
        let field = SortField::new_with_options(values.data_type().clone(), options);
        let converter = RowConverter::new(vec![field])?;
        Ok(Self::Other(converter.convert_columns(std::slice::from_ref(values))?))
    }

    #[inline]
    fn write(&self, row: usize, out: &mut Vec<u8>) {
        match self {
            Self::Other(rows) => out.extend_from_slice(rows.row(row).as_ref()),
            Self::Integers(values, options) if values.is_null(row) => {
                out.push(if options.nulls_first { u8::MIN } else { u8::MAX });
            }
            Self::Integers(values, options) => {
                let value = values.value(row);
                write_integer(if options.descending { !value } else { value }, out);
            }
        }
    }
}

/// A byte for the sign and the length, and then the bytes that the sign does not imply.
fn write_integer(value: i64, out: &mut Vec<u8>) {
    let implied = (value.max(!value).leading_zeros() / 8) as u8;
    out.push(if value < 0 { 0x70 + implied } else { 0x90 - implied });
    // Writing a whole word is quicker than copying a part of it.
    out.extend_from_slice(&value.wrapping_shl(8 * u32::from(implied)).to_be_bytes());
    out.truncate(out.len() - usize::from(implied));
}

#[cfg(test)]
mod tests {
    use arrow::array::StringViewArray;
    use arrow::compute::{SortColumn, lexsort_to_indices, sort_to_indices};
    use itertools::{Itertools, iproduct};

    use super::*;

    #[test]
    fn places_sort_as_their_keys_do() {
        let around = |bit: u32| [-1, 0, 1].map(|step| (1_i64 << bit).wrapping_add(step));
        let edges = (0..64).flat_map(around).flat_map(|value| [value, !value]).unique();
        let texts = [None, Some(""), Some("a"), Some("a\0"), Some("b")];
        let rows = iproduct!(edges.map(Some).chain([None]), texts, [-300, 0, 1]).collect_vec();
        let keys: [ArrayRef; 3] = [
            Arc::new(rows.iter().map(|row| row.0).collect::<Int64Array>()),
            Arc::new(rows.iter().map(|row| row.1).collect::<StringViewArray>()),
            Arc::new(rows.iter().map(|row| row.2).collect::<Int64Array>()),
        ];
        for flags in 0..=DESCENDING | NULLS_FIRST {
            let options = Some(SortOptions::new(flags & DESCENDING != 0, flags & NULLS_FIRST != 0));
            let flags: ArrayRef = Arc::new(Int64Array::from(vec![flags; rows.len()]));
            let args = keys.iter().flat_map(|key| [key.clone(), flags.clone()]).collect_vec();
            let places = (SORT_KEY.run)(&args).unwrap();
            let columns = keys.clone().map(|values| SortColumn { values, options });
            assert_eq!(
                sort_to_indices(&places, None, None).unwrap(),
                lexsort_to_indices(&columns, None).unwrap()
            );
        }
    }
}
