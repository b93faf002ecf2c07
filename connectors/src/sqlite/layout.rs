//! Where a record's fields lie.
//!
//! A record starts with a header that gives the type and width of each field. Few distinct
//! headers occur in a table, so each is parsed once and then recognised by its bytes.

use super::varint_at;

/// Longer headers are parsed every time.
pub(super) const KEY_BYTES: usize = 32;
const CACHE_BITS: u32 = 10;
/// Tables of free text have ever new headers, so the layouts are dropped past this count.
const MAX_LAYOUTS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Integer,
    Real,
    Text,
    Blob,
    /// The row is older than the column, and takes its default.
    Absent,
}

/// One field of a record.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    /// From the start of the record.
    pub offset: u32,
    pub length: u32,
    pub kind: Kind,
    /// An integer is `word >> shift & mask | constant`, which needs no branch on its width.
    shift: u8,
    mask: i8,
    constant: u8,
}

impl Field {
    const ABSENT: Self =
        Self { offset: 0, length: 0, kind: Kind::Absent, shift: 0, mask: 0, constant: 0 };

    fn new(serial_type: u64, offset: u32) -> Option<Self> {
        let (kind, length) = match serial_type {
            0 => (Kind::Null, 0),
            1..=4 => (Kind::Integer, serial_type),
            5 => (Kind::Integer, 6),
            6 => (Kind::Integer, 8),
            7 => (Kind::Real, 8),
            8 | 9 => (Kind::Integer, 0),
            10 | 11 => return None,
            _ => ([Kind::Blob, Kind::Text][serial_type as usize % 2], (serial_type - 12) / 2),
        };
        let is_stored_number = (1..=7).contains(&serial_type);
        Some(Self {
            offset,
            length: length.try_into().ok()?,
            kind,
            shift: if is_stored_number { 64 - 8 * length as u8 } else { 0 },
            mask: -i8::from(is_stored_number),
            constant: u8::from(serial_type == 9),
        })
    }

    /// An integer, or the bits of a real, from the eight bytes at the field's offset.
    #[inline(always)]
    pub fn number(self, word: [u8; 8]) -> i64 {
        i64::from_be_bytes(word) >> self.shift & i64::from(self.mask) | i64::from(self.constant)
    }
}

/// What one header says.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Layout {
    /// Its position among the [`Layouts`].
    pub index: u32,
    pub record_length: u32,
    /// Where the last wanted field ends.
    pub wanted_length: u32,
}

/// The layouts seen so far, for some fields of one table.
pub(super) struct Layouts {
    /// The wanted fields' positions in a record.
    positions: Vec<usize>,
    /// For each wanted field, what it is in each layout.
    pub fields: Vec<Vec<Field>>,
    count: usize,
    cache: Vec<([u128; 2], Layout)>,
    parsed: Vec<Field>,
}

impl Layouts {
    pub fn new(positions: Vec<usize>, is_small_table: bool) -> Self {
        let cache = vec![Default::default(); if is_small_table { 16 } else { 1 << CACHE_BITS }];
        let fields = vec![Vec::new(); positions.len()];
        Self { positions, fields, count: 0, cache, parsed: Vec::new() }
    }

    /// Call it only while no row refers to a layout.
    pub fn trim(&mut self) {
        if self.count > MAX_LAYOUTS {
            self.fields.iter_mut().for_each(Vec::clear);
            self.cache.fill(Default::default());
            self.count = 0;
        }
    }

    /// The layout of the record at the start of `bytes`, which run on for [`KEY_BYTES`] past it.
    #[inline(always)]
    pub fn of(&mut self, bytes: &[u8]) -> Option<Layout> {
        let start: &[u8; KEY_BYTES] = bytes.first_chunk()?;
        let header_length = usize::from(start[0]);
        if !(1..=KEY_BYTES).contains(&header_length) {
            return self.parse(bytes);
        }
        let halves = start.as_chunks().0;
        let masks = &MASKS[header_length];
        let key = [0, 1].map(|half| u128::from_le_bytes(halves[half]) & masks[half]);
        let slot = hash(key) & (self.cache.len() - 1);
        if self.cache[slot].0 != key {
            self.cache[slot] = (key, self.parse(bytes)?);
        }
        Some(self.cache[slot].1)
    }

    #[cold]
    fn parse(&mut self, bytes: &[u8]) -> Option<Layout> {
        let (header_length, mut next) = varint_at(bytes, 0)?;
        let header = bytes.get(..header_length.try_into().ok()?).filter(|h| h.len() >= next)?;
        let mut record_length = u32::try_from(header.len()).ok()?;
        self.parsed.clear();
        while next < header.len() {
            let serial_type;
            (serial_type, next) = varint_at(header, next)?;
            let field = Field::new(serial_type, record_length)?;
            record_length = record_length.checked_add(field.length)?;
            self.parsed.push(field);
        }
        let mut wanted_length = 0;
        for (&position, fields) in self.positions.iter().zip(&mut self.fields) {
            let field = self.parsed.get(position).copied().unwrap_or(Field::ABSENT);
            wanted_length = wanted_length.max(field.offset + field.length);
            fields.push(field);
        }
        self.count += 1;
        Some(Layout { index: self.count as u32 - 1, record_length, wanted_length })
    }
}

/// For each length, the bits of that many bytes.
static MASKS: [[u128; 2]; KEY_BYTES + 1] = {
    let mut masks = [[0; 2]; KEY_BYTES + 1];
    let mut byte = 0;
    while byte < KEY_BYTES {
        masks[byte + 1] = masks[byte];
        masks[byte + 1][byte / 16] |= 0xFF << (byte % 16 * 8);
        byte += 1;
    }
    masks
};

#[inline(always)]
fn hash([first, second]: [u128; 2]) -> usize {
    let folded = first ^ second.rotate_left(4);
    let word = folded as u64 ^ ((folded >> 64) as u64).rotate_left(29);
    (word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - CACHE_BITS)) as usize
}
