//! Ordering rows by packing their keys into one integer.
//!
//! Profiles sort by a few ids and a timestamp. Those span few bits, and are nearly in order
//! already, which a plain adaptive sort of integers exploits and a merge of encoded rows does not.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use foldhash::HashMap;
use itertools::Itertools;

use crate::distinct;

/// The bytes that [`order`] needs for each row, besides eight for each key.
pub(super) const BYTES_PER_ROW: usize = 32;

/// One number for each row, in the order of a key. The least is 0.
type Codes = Vec<u64>;

pub(super) fn is_supported(data_type: &DataType) -> bool {
    use DataType::{BinaryView, Float64, Int64, Utf8View};
    matches!(data_type, Int64 | Float64 | Utf8View | BinaryView)
}

/// The rows in sorted order. Each key comes in pieces, as its batches did. Ties keep their order.
pub(super) fn order(keys: &[(Vec<ArrayRef>, SortOptions)], rows: u32) -> Vec<u32> {
    let mut keys = keys.iter().flat_map(|(pieces, options)| codes(pieces, *options)).collect_vec();
    while keys.pop_if(|last| last.is_sorted()).is_some() {}

    let mut packed = vec![0_u128; rows as usize];
    let (mut free_bits, mut unpacked) = (u128::BITS - u32::BITS, keys.as_slice());
    while let [key, rest @ ..] = unpacked {
        let bits = u64::BITS - key.iter().fold(0, |all, code| all | code).leading_zeros();
        let Some(left) = free_bits.checked_sub(bits) else { break };
        packed.iter_mut().zip(key).for_each(|(all, &code)| *all = *all << bits | u128::from(code));
        (free_bits, unpacked) = (left, rest);
    }
    packed.iter_mut().zip(0..).for_each(|(all, row)| *all = *all << u32::BITS | row);
    packed.sort();

    // The keys that did not fit decide only between rows that tie so far.
    let rest = |packed: u128| unpacked.iter().map(move |key| key[packed as u32 as usize]);
    if !unpacked.is_empty() {
        for tied in packed.chunk_by_mut(|a, b| a >> u32::BITS == b >> u32::BITS) {
            tied.sort_by(|&a, &b| rest(a).cmp(rest(b)));
        }
    }
    packed.into_iter().map(|packed| packed as u32).collect()
}

/// A key with NULLs becomes two: whether it is NULL, and then its value.
fn codes(pieces: &[ArrayRef], options: SortOptions) -> Vec<Codes> {
    const SIGN: u64 = 1 << 63;
    let mut values = Codes::with_capacity(pieces.iter().map(|piece| piece.len()).sum());
    let mut ranks = TextRanks::default();
    for piece in pieces {
        if let Some(integers) = piece.as_primitive_opt::<Int64Type>() {
            values.extend(integers.values().iter().map(|value| value.cast_unsigned() ^ SIGN));
        } else if let Some(reals) = piece.as_primitive_opt::<Float64Type>() {
            let bits = reals.values().iter().map(|value| value.to_bits());
            values.extend(bits.map(|bits| if bits & SIGN == 0 { bits | SIGN } else { !bits }));
        } else {
            ranks.push_ids(piece, &mut values);
        }
    }
    ranks.turn_ids_into_ranks(&mut values);

    let mut placement = None;
    if pieces.iter().any(|piece| piece.null_count() > 0) {
        let is_null =
            pieces.iter().flat_map(|piece| (0..piece.len()).map(|row| piece.is_null(row)));
        let is_null = is_null.collect_vec();
        let filler = is_null.iter().position(|is_null| !is_null).map_or(0, |row| values[row]);
        is_null.iter().positions(|&is_null| is_null).for_each(|row| values[row] = filler);
        placement =
            Some(is_null.iter().map(|&is_null| (is_null != options.nulls_first).into()).collect());
    }
    let (least, most) =
        values.iter().fold((u64::MAX, 0), |(a, b), &value| (a.min(value), b.max(value)));
    values
        .iter_mut()
        .for_each(|value| *value = if options.descending { most - *value } else { *value - least });
    placement.into_iter().chain([values]).collect()
}

/// Numbers the distinct texts or blobs as they come, and sorts only those.
#[derive(Default)]
struct TextRanks<'a> {
    ids: HashMap<&'a [u8], u64>,
}

impl<'a> TextRanks<'a> {
    fn push_ids(&mut self, piece: &'a ArrayRef, ids: &mut Codes) {
        let (texts, blobs) = (piece.as_string_view_opt(), piece.as_binary_view_opt());
        let mut id_of = |row: usize| {
            let text = || texts.map(|texts| texts.value(row).as_bytes());
            let bytes = piece.is_valid(row).then(|| text().or(blobs.map(|blobs| blobs.value(row))));
            let next = self.ids.len() as u64;
            *self.ids.entry(bytes.flatten().unwrap_or_default()).or_insert(next)
        };
        let Some(groups) = distinct::groups(std::slice::from_ref(piece)) else {
            return ids.extend((0..piece.len()).map(id_of));
        };
        let of_group =
            groups.first_rows.values().iter().map(|&row| id_of(row as usize)).collect_vec();
        ids.extend(groups.of_row.iter().map(|&group| of_group[group as usize]));
    }

    fn turn_ids_into_ranks(self, ids: &mut Codes) {
        let mut ranks = vec![0; self.ids.len()];
        for (rank, (_, id)) in (0..).zip(self.ids.into_iter().sorted_unstable()) {
            ranks[id as usize] = rank;
        }
        if !ranks.is_empty() {
            ids.iter_mut().for_each(|id| *id = ranks[*id as usize]);
        }
    }
}
