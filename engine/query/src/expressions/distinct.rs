//! `count(DISTINCT …)` of integers and of text.
//!
//! DataFusion's keep a hash set of every value. Ids lie close together, and names repeat as views.

use std::hash::BuildHasher;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::Int64Type;
use datafusion::common::Result;
use foldhash::HashMap;
use rocpd_cell::OwnedValue;

use super::Returns;
use super::accumulator::{Aggregate, Finish, Saved, State, save_bytes};
use crate::types::Type;

pub(super) const AGGREGATES: &[Aggregate] = &[COUNT_INTEGERS, COUNT_TEXTS];

pub(crate) const COUNT_INTEGERS: Aggregate = Aggregate::new(
    "count_distinct_integers",
    Returns::Always(Type::Integer),
    &Finish(|set: &mut Integers| {
        set.turn_to(set.open.0);
        Ok(OwnedValue::Integer(set.blocks.values().map(|bits| i64::from(bits.count_ones())).sum()))
    }),
);

pub(crate) const COUNT_TEXTS: Aggregate = Aggregate::new(
    "count_distinct_texts",
    Returns::Always(Type::Integer),
    &Finish(|set: &mut Texts| Ok(OwnedValue::Integer(set.starts.len() as i64))),
);

/// With the spare room of a hash table.
const ENTRY_BYTES: usize = 32;

/// A bit for each value, in blocks of 64.
#[derive(Debug, Default)]
struct Integers {
    blocks: HashMap<i64, u64>,
    /// The block of the last value, and the bits that are yet to be set in it.
    open: (i64, u64),
}

impl Integers {
    /// Gives the bytes by which it grew.
    fn turn_to(&mut self, next: i64) -> usize {
        let ((block, bits), count) =
            (std::mem::replace(&mut self.open, (next, 0)), self.blocks.len());
        if bits != 0 {
            *self.blocks.entry(block).or_default() |= bits;
        }
        (self.blocks.len() - count) * ENTRY_BYTES
    }
}

impl State for Integers {
    const GROWS: bool = true;

    fn add(
        states: &mut [Self],
        group: impl Fn(usize) -> usize,
        args: &[ArrayRef],
    ) -> Result<usize> {
        let mut heap = 0;
        for (row, value) in args[0].as_primitive::<Int64Type>().iter().enumerate() {
            let (Some(value), set) = (value, &mut states[group(row)]) else { continue };
            if value >> 6 != set.open.0 {
                heap += set.turn_to(value >> 6);
            }
            set.open.1 |= 1 << (value & 63);
        }
        Ok(heap)
    }

    fn save(&self, out: &mut Vec<u8>) {
        for (block, bits) in self.blocks.iter().chain([(&self.open.0, &self.open.1)]) {
            out.extend(block.to_le_bytes());
            out.extend(bits.to_le_bytes());
        }
    }

    fn merge(&mut self, saved: &mut Saved) -> Result<()> {
        while !saved.is_empty() {
            self.turn_to(i64::from_le_bytes(saved.array()?));
            self.open.1 = u64::from_le_bytes(saved.array()?);
        }
        Ok(())
    }
}

/// In one buffer, so that growing the table neither reads nor hashes a text again.
#[derive(Debug, Default)]
struct Texts {
    /// As [`save_bytes`] writes them.
    saved: Vec<u8>,
    /// Where each starts, by its hash, or by the next number that no other text had.
    starts: HashMap<u64, usize>,
}

impl Texts {
    /// Gives the bytes by which it grew.
    fn insert(&mut self, text: &[u8]) -> Result<usize> {
        let mut number = self.starts.hasher().hash_one(text);
        while let Some(&start) = self.starts.get(&number) {
            if Saved::new(&self.saved[start..]).bytes()? == text {
                return Ok(0);
            }
            number = number.wrapping_add(1);
        }
        self.starts.insert(number, self.saved.len());
        save_bytes(text, &mut self.saved);
        Ok(ENTRY_BYTES + text.len())
    }
}

impl State for Texts {
    const GROWS: bool = true;

    fn add(
        states: &mut [Self],
        group: impl Fn(usize) -> usize,
        args: &[ArrayRef],
    ) -> Result<usize> {
        let (texts, mut heap) = (args[0].as_string_view(), 0);
        // The views that were met lately, with their groups.
        let mut recent = vec![(0, usize::MAX); (texts.len() / 4).next_power_of_two()];
        for (row, &view) in texts.views().iter().enumerate().filter(|(row, _)| texts.is_valid(*row))
        {
            let group = group(row);
            let mixed = (view as u64 ^ (view >> 80) as u64).wrapping_add(group as u64);
            let slot =
                (mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as usize & (recent.len() - 1);
            if std::mem::replace(&mut recent[slot], (view, group)) != (view, group) {
                heap += states[group].insert(texts.value(row).as_bytes())?;
            }
        }
        Ok(heap)
    }

    fn save(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.saved);
    }

    fn merge(&mut self, saved: &mut Saved) -> Result<()> {
        while !saved.is_empty() {
            self.insert(saved.bytes()?)?;
        }
        Ok(())
    }
}
