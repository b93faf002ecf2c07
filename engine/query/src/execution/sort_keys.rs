//! Ordering rows by packing their keys into one integer.
//!
//! Profiles sort by a few ids and a timestamp. Those span few bits, and are nearly in order
//! already, which a plain adaptive sort of integers exploits and a merge of encoded rows does not.

use std::ops::{BitOr, Shl};

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{SortOptions, cast};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use arrow::error::ArrowError;
use foldhash::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;
use rocpd_scan::distinct;
use rocpd_store::parallel;

/// The bytes that [`order`] needs for each row, besides eight for each key.
pub(super) const BYTES_PER_ROW: usize = 32;

/// Sorting this many rows repays starting a thread.
const ROWS_PER_THREAD: usize = 1 << 16;

/// One number for each row, in the order of a key. The least is 0.
type Codes = Vec<u64>;

pub(super) fn is_supported(data_type: &DataType) -> bool {
    use DataType::{BinaryView, Boolean, Float64, Int64, LargeBinary, Utf8View};
    matches!(data_type, Boolean | Int64 | Float64 | Utf8View | BinaryView | LargeBinary)
}

/// A piece of a key as [`order`] takes it. Values of mixed classes sort by their bytes, as blobs do.
pub(super) fn piece(values: ArrayRef) -> Result<ArrayRef, ArrowError> {
    match values.data_type() {
        DataType::Boolean => cast(&values, &DataType::Int64),
        DataType::LargeBinary => cast(&values, &DataType::BinaryView),
        _ => Ok(values),
    }
}

/// The rows in sorted order, or `None` if they are in it. Each key comes in pieces, as its batches
/// did. Ties keep their order.
pub(super) fn order(
    mut keys: &[(Vec<ArrayRef>, SortOptions)],
    rows: u32,
    threads: usize,
) -> Option<Vec<u32>> {
    while let [earlier @ .., (pieces, options)] = keys
        && is_plainly_sorted(pieces, *options)
    {
        keys = earlier;
    }
    let mut keys = keys.iter().flat_map(|(pieces, options)| codes(pieces, *options)).collect_vec();
    while keys.pop_if(|last| last.is_sorted()).is_some() {}
    let keys = keys.into_iter().map(Key::new).filter(|key| key.bits > 0).collect_vec();

    let row_bits = u32::BITS - rows.leading_zeros();
    match keys.iter().map(|key| key.bits).sum::<u32>() {
        0 => None,
        bits if bits + row_bits <= u64::BITS => {
            Some(order_as::<u64>(&keys, rows, row_bits, threads))
        }
        _ => Some(order_as::<u128>(&keys, rows, row_bits, threads)),
    }
}

/// Tells the usual cases without making codes: a constant, and integers that rise.
fn is_plainly_sorted(pieces: &[ArrayRef], options: SortOptions) -> bool {
    let mut pieces = pieces.iter().filter(|piece| !piece.is_empty());
    let (mut last, mut first_row) = (i64::MIN, None);
    pieces.all(|piece| match piece.as_primitive_opt::<Int64Type>() {
        Some(integers) => {
            let values = integers.values();
            let before = std::mem::replace(&mut last, values[values.len() - 1]);
            !options.descending
                && piece.null_count() == 0
                && before <= values[0]
                && values.is_sorted()
        }
        None => {
            let row = piece.slice(0, 1);
            distinct::is_constant(piece) && **first_row.get_or_insert(row.clone()) == *row
        }
    })
}

struct Key {
    codes: Codes,
    bits: u32,
}

impl Key {
    fn new(codes: Codes) -> Self {
        let bits = u64::BITS - codes.iter().fold(0, |all, code| all | code).leading_zeros();
        Self { codes, bits }
    }
}

/// An integer that holds keys, and a row's number in its lowest bits.
trait Packed:
    Copy + Ord + Send + From<u64> + Into<u128> + Shl<u32, Output = Self> + BitOr<Output = Self>
{
}

impl Packed for u64 {}
impl Packed for u128 {}

fn order_as<P: Packed>(keys: &[Key], rows: u32, row_bits: u32, threads: usize) -> Vec<u32> {
    let used = keys.iter().scan(row_bits, |bits, key| {
        *bits += key.bits;
        Some(*bits)
    });
    let (fitting, rest) =
        keys.split_at(used.take_while(|&bits| bits <= 8 * size_of::<P>() as u32).count());
    let pack = |row: u32| {
        let add = |all: P, key: &Key| all << key.bits | key.codes[row as usize].into();
        fitting.iter().fold(P::from(0), add) << row_bits | u64::from(row).into()
    };
    let mut packed: Vec<P> = match grouped_by(&keys[0]) {
        Some(rows) => rows.into_iter().map(pack).collect(),
        None => (0..rows).map(pack).collect(),
    };
    sort_on(threads, &mut packed);

    // The keys that did not fit decide only between rows that tie so far.
    let row = |packed: P| (packed.into() & ((1 << row_bits) - 1)) as u32;
    let others = |packed: P| rest.iter().map(move |key| key.codes[row(packed) as usize]);
    if !rest.is_empty() {
        for tied in packed.chunk_by_mut(|&a, &b| a.into() >> row_bits == b.into() >> row_bits) {
            tied.sort_by(|&a, &b| others(a).cmp(others(b)));
        }
    }
    packed.into_iter().map(row).collect()
}

/// One partition of a window may have most rows, and leave the other cores idle.
fn sort_on<P: Packed>(threads: usize, packed: &mut [P]) {
    let threads = threads.min(packed.len() / ROWS_PER_THREAD);
    if threads > 1 && !packed.is_sorted() {
        let pieces = packed.chunks_mut(packed.len().div_ceil(threads));
        let pieces = pieces.map(Mutex::new).collect_vec();
        parallel::map(threads, &pieces, |piece| piece.lock().sort());
    }
    // This finds the pieces in order, and only merges them.
    packed.sort();
}

/// Orders rows by a key that has few values, such as a queue or a thread, by counting. The rows
/// of each value then form a long run, which a sort need not take apart.
fn grouped_by(key: &Key) -> Option<Vec<u32>> {
    const MAX_BITS: u32 = 14;
    if key.bits > MAX_BITS || key.codes.len() >> key.bits == 0 {
        return None;
    }
    let mut places = vec![0_u32; 1 << key.bits];
    key.codes.iter().for_each(|&code| places[code as usize] += 1);
    places.iter_mut().fold(0, |before, place| before + std::mem::replace(place, before));
    let mut rows = vec![0; key.codes.len()];
    for (row, &code) in (0..).zip(&key.codes) {
        rows[places[code as usize] as usize] = row;
        places[code as usize] += 1;
    }
    Some(rows)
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
