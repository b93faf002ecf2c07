//! Aggregates whose result depends on the order of the rows.
//!
//! Rows arrive in any order, so each brings its place, made by `sort_key`, as the second argument.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, UInt32Array};
use arrow::compute::take_arrays;
use datafusion::common::Result;
use foldhash::HashMap;
use rocpd_cell::{OwnedValue, Value};
use rocpd_scan::distinct;

use super::Returns;
use super::accumulator::{Aggregate, Finish, Saved, State, save_bytes};
use super::convert::text;
use super::sum::Sum;
use crate::types::dynamic::{decode, encode};
use crate::types::{Type, Values, check_length};

pub(super) const AGGREGATES: &[Aggregate] =
    &[FIRST, GROUP_CONCAT, GROUP_CONCAT_DISTINCT, SUM_DISTINCT, TOTAL_DISTINCT, AVG_DISTINCT];

/// The value in the first row, even if it is NULL.
pub(crate) const FIRST: Aggregate = Aggregate::new(
    "first_in_order",
    Returns::First,
    &Finish(|first: &mut First| Ok(first.0.as_ref().map_or(Value::Null, Placed::value).into())),
);

/// The third argument is the separator.
pub(crate) const GROUP_CONCAT: Aggregate = Aggregate::new(
    "sqlite_group_concat",
    Returns::Always(Type::Text),
    &Finish(|list: &mut List| {
        let (mut saved, mut rows) = (Saved::new(&list.0), Vec::new());
        while !saved.is_empty() {
            rows.push((saved.bytes()?, saved.bytes()?, saved.bytes()?));
        }
        rows.sort_by_key(|(place, ..)| *place);
        join(rows.into_iter().map(|(_, value, separator)| (decode(value), decode(separator))))
    }),
);

// The third argument is the key that tells which values are the same.
pub(crate) const GROUP_CONCAT_DISTINCT: Aggregate = Aggregate::new(
    "sqlite_group_concat_distinct",
    Returns::Always(Type::Text),
    &Finish(|set: &mut Set| join(set.in_order().map(|value| (value, Value::Text(","))))),
);
pub(crate) const SUM_DISTINCT: Aggregate =
    Aggregate::new("sqlite_sum_distinct", Returns::First, &Finish(|set: &mut Set| set.sum().sum()));
pub(crate) const TOTAL_DISTINCT: Aggregate = Aggregate::new(
    "sqlite_total_distinct",
    Returns::Always(Type::Real),
    &Finish(|set: &mut Set| set.sum().total()),
);
pub(crate) const AVG_DISTINCT: Aggregate = Aggregate::new(
    "sqlite_avg_distinct",
    Returns::Always(Type::Real),
    &Finish(|set: &mut Set| set.sum().average()),
);

/// Each value comes with the separator that goes before it.
fn join<'a>(rows: impl Iterator<Item = (Value<'a>, Value<'a>)>) -> Result<OwnedValue> {
    let mut joined: Option<String> = None;
    for (value, separator) in rows {
        if let Some(joined) = &mut joined {
            joined.push_str(&text(separator)?);
        }
        let joined = joined.get_or_insert_default();
        joined.push_str(&text(value)?);
        check_length(joined.len())?;
    }
    Ok(joined.map_or(OwnedValue::Null, OwnedValue::Text))
}

/// A row's place and then its encoded value, in one allocation.
#[derive(Debug)]
struct Placed {
    bytes: Vec<u8>,
    split: usize,
}

impl Placed {
    fn new(place: &[u8], value: Value) -> Self {
        const NUMBER_BYTES: usize = 12;
        let mut bytes = Vec::with_capacity(place.len() + NUMBER_BYTES);
        bytes.extend(place);
        encode(value, &mut bytes);
        Self { bytes, split: place.len() }
    }

    fn place(&self) -> &[u8] {
        &self.bytes[..self.split]
    }

    fn value(&self) -> Value<'_> {
        decode(&self.bytes[self.split..])
    }

    fn save(&self, out: &mut Vec<u8>) {
        save_bytes(self.place(), out);
        save_bytes(&self.bytes[self.split..], out);
    }

    fn load(saved: &mut Saved) -> Result<Self> {
        let (place, value) = (saved.bytes()?, saved.bytes()?);
        Ok(Self { bytes: [place, value].concat(), split: place.len() })
    }
}

#[derive(Debug, Default)]
struct First(Option<Placed>);

impl First {
    fn yields_to(&self, place: &[u8]) -> bool {
        self.0.as_ref().is_none_or(|first| place < first.place())
    }
}

impl State for First {
    const GROWS: bool = true;

    fn add(
        states: &mut [Self],
        group: impl Fn(usize) -> usize,
        args: &[ArrayRef],
    ) -> Result<usize> {
        let (values, places) = (Values::new(&args[0])?, args[1].as_binary::<i64>());
        let mut heap = 0;
        // Rows are often in order, or in the opposite one. From the better end, few displace another.
        let last = places.len().saturating_sub(1);
        let goes_back = last > 0 && places.value(last) < places.value(0);
        for row in (0..places.len()).map(|row| if goes_back { last - row } else { row }) {
            let first = &mut states[group(row)];
            if first.yields_to(places.value(row)) {
                let placed = Placed::new(places.value(row), values.get(row));
                heap += if first.0.is_none() { placed.bytes.capacity() } else { 0 };
                first.0 = Some(placed);
            }
        }
        Ok(heap)
    }

    fn save(&self, out: &mut Vec<u8>) {
        self.0.iter().for_each(|first| first.save(out));
    }

    fn merge(&mut self, saved: &mut Saved) -> Result<()> {
        if !saved.is_empty() {
            let other = Placed::load(saved)?;
            if self.yields_to(other.place()) {
                self.0 = Some(other);
            }
        }
        Ok(())
    }
}

/// Calls `each` with the row, place, value and encoded third argument of every row with a value.
fn rows(args: &[ArrayRef], mut each: impl FnMut(usize, &[u8], Value, &[u8])) -> Result<()> {
    let (values, extras) = (Values::new(&args[0])?, Values::new(&args[2])?);
    let (places, mut extra) = (args[1].as_binary::<i64>(), Vec::new());
    for row in 0..places.len() {
        let value = values.get(row);
        if value != Value::Null {
            extra.clear();
            encode(extras.get(row), &mut extra);
            each(row, places.value(row), value, &extra);
        }
    }
    Ok(())
}

/// Every row's place, encoded value and encoded separator, as [`save_bytes`] writes them.
#[derive(Debug, Default)]
struct List(Vec<u8>);

impl State for List {
    const GROWS: bool = true;

    fn add(
        states: &mut [Self],
        group: impl Fn(usize) -> usize,
        args: &[ArrayRef],
    ) -> Result<usize> {
        let (mut heap, mut encoded) = (0, Vec::new());
        rows(args, |row, place, value, separator| {
            let list = &mut states[group(row)].0;
            let before = list.capacity();
            encoded.clear();
            encode(value, &mut encoded);
            [place, &encoded, separator].into_iter().for_each(|bytes| save_bytes(bytes, list));
            heap += list.capacity() - before;
        })?;
        Ok(heap)
    }

    fn save(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.0);
    }

    fn merge(&mut self, saved: &mut Saved) -> Result<()> {
        self.0.extend_from_slice(saved.rest());
        Ok(())
    }
}

const ENTRY_BYTES: usize = size_of::<(Placed, Box<[u8]>)>();

/// The first of each set of equal values, by its encoded key.
#[derive(Debug, Default)]
struct Set(HashMap<Box<[u8]>, Placed>);

impl Set {
    /// Gives the bytes by which the set grew.
    fn insert(&mut self, key: &[u8], place: &[u8], value: Value) -> usize {
        match self.0.get_mut(key) {
            Some(first) if place < first.place() => *first = Placed::new(place, value),
            Some(_) => {}
            None => {
                self.0.insert(key.into(), Placed::new(place, value));
                return ENTRY_BYTES + place.len() + 2 * key.len();
            }
        }
        0
    }

    fn in_order(&self) -> impl Iterator<Item = Value<'_>> {
        let mut rows: Vec<_> = self.0.values().collect();
        rows.sort_unstable_by_key(|row| &row.bytes);
        rows.into_iter().map(Placed::value)
    }

    fn sum(&self) -> Sum {
        let mut sum = Sum::default();
        self.in_order().for_each(|value| sum.step(value, 1));
        sum
    }
}

impl State for Set {
    const GROWS: bool = true;

    fn add(
        states: &mut [Self],
        group: impl Fn(usize) -> usize,
        args: &[ArrayRef],
    ) -> Result<usize> {
        let (places, mut heap) = (args[1].as_binary::<i64>(), 0);
        let groups = Int64Array::from_iter_values((0..places.len()).map(|row| group(row) as i64));
        // Of the rows that are equal but for their places, only the first can matter.
        let Some(equal) = distinct::groups(&[args[0].clone(), args[2].clone(), Arc::new(groups)])
        else {
            rows(args, |row, place, value, key| {
                heap += states[group(row)].insert(key, place, value)
            })?;
            return Ok(heap);
        };
        let mut firsts = equal.first_rows.values().to_vec();
        for (row, &kind) in (0..).zip(&equal.of_row) {
            let first = &mut firsts[kind as usize];
            *first = if places.value(row as usize) < places.value(*first as usize) {
                row
            } else {
                *first
            };
        }
        rows(
            &take_arrays(args, &UInt32Array::from(firsts.clone()), None)?,
            |row, place, value, key| {
                heap += states[group(firsts[row] as usize)].insert(key, place, value);
            },
        )?;
        Ok(heap)
    }

    fn save(&self, out: &mut Vec<u8>) {
        for (key, placed) in &self.0 {
            save_bytes(key, out);
            placed.save(out);
        }
    }

    fn merge(&mut self, saved: &mut Saved) -> Result<()> {
        while !saved.is_empty() {
            self.insert(saved.bytes()?, saved.bytes()?, decode(saved.bytes()?));
        }
        Ok(())
    }
}
