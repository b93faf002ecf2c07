//! An aggregate over a frame that moves along with the row.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Builder, Int64Builder};
use arrow::datatypes::{DataType, Int64Type, Schema};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::{WindowFrameBound as Bound, WindowFrameUnits as Units};
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::{PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_plan::WindowExpr;

use super::chunk::{Chunk, MAX_DISTANCE};
use crate::types::refuse;

pub(super) struct Framed {
    argument: Arc<dyn PhysicalExpr>,
    start: Start,
    pub end: End,
    totals: Totals,
    /// How many rows have been given.
    given: i64,
    /// How far the first row that has not entered the frame lies past the next one to give.
    entering: isize,
}

enum Start {
    Partition,
    RowsBefore(i128),
    /// At the first row whose key is at most so far from the row's.
    KeyWithin(i128, PhysicalSortExpr),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    /// It is -1 for the row before.
    RowsAfter(isize),
    LastPeer,
}

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Count,
    Sum,
    Average,
    Min,
    Max,
}

impl Framed {
    pub fn of(
        call: &dyn WindowExpr,
        aggregate: &AggregateFunctionExpr,
        input: &Schema,
    ) -> Option<Self> {
        let (frame, argument) = (call.get_window_frame(), call.expressions().first()?.clone());
        let operation = match aggregate.fun().name() {
            "count" => Operation::Count,
            _ if argument.data_type(input).ok()? != DataType::Int64 => return None,
            "sqlite_sum" => Operation::Sum,
            "sqlite_avg" => Operation::Average,
            "min" => Operation::Min,
            "max" => Operation::Max,
            _ => return None,
        };
        let before = || Some(i128::from(-offset(&frame.start_bound)?)).filter(|it| *it >= 0);
        let start = match (frame.units, call.order_by()) {
            _ if frame.start_bound.is_unbounded() => Start::Partition,
            (Units::Rows, _) => Start::RowsBefore(before()?),
            (Units::Range, [key]) if key.expr.data_type(input).ok()? == DataType::Int64 => {
                Start::KeyWithin(before()?, key.clone())
            }
            _ => return None,
        };
        let end = match (frame.units, offset(&frame.end_bound)?) {
            (Units::Rows, rows @ -1..=MAX_DISTANCE) => End::RowsAfter(rows as isize),
            (_, 0) => End::LastPeer,
            _ => return None,
        };
        let leaves = !matches!(start, Start::Partition);
        let totals = Totals { operation, leaves, count: 0, sum: 0, held: VecDeque::new() };
        Some(Self { argument, start, end, totals, given: 0, entering: 0 })
    }

    pub fn evaluate(&mut self, chunk: &Chunk) -> Result<ArrayRef> {
        if self.totals.operation == Operation::Average {
            let mut out = Float64Builder::with_capacity(chunk.rows.len());
            self.slide(chunk, |it| out.append_option(it.average()))?;
            return Ok(Arc::new(out.finish()));
        }
        let (mut out, mut overflows) = (Int64Builder::with_capacity(chunk.rows.len()), false);
        self.slide(chunk, |totals| {
            let result = totals.integer();
            overflows |= result.is_some_and(|it| i64::try_from(it).is_err());
            out.append_option(result.map(|it| it as i64));
        })?;
        if overflows { Err(refuse("sum() overflows 64 bits")) } else { Ok(Arc::new(out.finish())) }
    }

    /// Shows `give` the totals of each row's frame.
    fn slide(&mut self, chunk: &Chunk, mut give: impl FnMut(&Totals)) -> Result<()> {
        /// NULLs are further from every key than any frame reaches.
        const FAR: i128 = 1 << 100;
        let values = chunk.column(&self.argument)?;
        let (nulls, integers) = (values.logical_nulls(), values.as_primitive_opt::<Int64Type>());
        let (reach, keys) = match &self.start {
            Start::Partition => (FAR, None),
            Start::RowsBefore(rows) => (*rows, None),
            Start::KeyWithin(reach, key) => (*reach, Some((chunk.column(&key.expr)?, key.options))),
        };
        let keys = keys.as_ref().map(|(keys, options)| (keys.as_primitive::<Int64Type>(), options));
        let first_place = self.given - chunk.rows.start as i64;
        let place = |row: usize| match keys {
            None => i128::from(first_place + row as i64),
            Some((keys, options)) if keys.is_null(row) => {
                if options.nulls_first {
                    -FAR
                } else {
                    FAR
                }
            }
            Some((keys, options)) if options.descending => -i128::from(keys.value(row)),
            Some((keys, _)) => keys.value(row).into(),
        };

        let (totals, all) = (&mut self.totals, values.len());
        let mut next = chunk.rows.start.wrapping_add_signed(self.entering);
        for row in chunk.rows.clone() {
            if chunk.starts_partition[row] {
                totals.clear();
                next = row;
            }
            let is_within = |next: usize| match self.end {
                End::RowsAfter(rows) => {
                    next as isize - row as isize <= rows
                        && (next <= row || !chunk.starts_partition[next])
                }
                End::LastPeer => next <= row || !chunk.starts_peers[next],
            };
            while next < all && is_within(next) {
                if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(next)) {
                    totals.enter(|| place(next), integers.map_or(0, |it| it.value(next)));
                }
                next += 1;
            }
            if totals.leaves {
                totals.leave_before(place(row) - reach);
            }
            give(totals);
        }
        self.given += chunk.rows.len() as i64;
        self.entering = next as isize - chunk.rows.end as isize;
        Ok(())
    }
}

/// How far a bound lies past the row. `None` if it is unbounded.
fn offset(bound: &Bound) -> Option<i64> {
    let distance = |distance: &ScalarValue| match *distance {
        ScalarValue::UInt64(distance) => distance?.try_into().ok(),
        ScalarValue::Int64(distance) => distance,
        _ => None,
    };
    match bound {
        Bound::Preceding(before) => distance(before)?.checked_neg(),
        Bound::CurrentRow => Some(0),
        Bound::Following(after) => distance(after),
    }
}

/// Of the values in a frame that are not NULL.
struct Totals {
    operation: Operation,
    /// Whether rows ever leave the frame.
    leaves: bool,
    count: i64,
    sum: i128,
    /// With their places, those that will leave. For an extreme, only those that are or may become it.
    held: VecDeque<(i128, i64)>,
}

impl Totals {
    fn clear(&mut self) {
        (self.count, self.sum) = (0, 0);
        self.held.clear();
    }

    #[inline]
    fn enter(&mut self, place: impl Fn() -> i128, value: i64) {
        if let Operation::Min | Operation::Max = self.operation {
            let is_min = self.operation == Operation::Min;
            let is_beaten = |it: &(i128, i64)| if is_min { it.1 >= value } else { it.1 <= value };
            while self.held.back().is_some_and(is_beaten) {
                self.held.pop_back();
            }
            if self.leaves || self.held.is_empty() {
                self.held.push_back((place(), value));
            }
            return;
        }
        (self.count, self.sum) = (self.count + 1, self.sum + i128::from(value));
        if self.leaves {
            self.held.push_back((place(), value));
        }
    }

    fn leave_before(&mut self, first: i128) {
        while let Some((_, value)) = self.held.pop_front_if(|(place, _)| *place < first) {
            (self.count, self.sum) = (self.count - 1, self.sum - i128::from(value));
        }
    }

    fn integer(&self) -> Option<i128> {
        match self.operation {
            Operation::Count => Some(self.count.into()),
            Operation::Sum | Operation::Average => (self.count > 0).then_some(self.sum),
            Operation::Min | Operation::Max => self.held.front().map(|(_, value)| (*value).into()),
        }
    }

    fn average(&self) -> Option<f64> {
        self.integer().map(|sum| sum as f64 / self.count as f64)
    }
}
