//! One window function, and what it remembers from batch to batch.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, BooleanBufferBuilder, UInt64Array};
use arrow::compute::{nullif, shift};
use arrow::datatypes::Schema;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Literal;
use datafusion::physical_expr::window::SlidingAggregateWindowExpr;
use datafusion::physical_plan::WindowExpr;
use datafusion::physical_plan::windows::{
    PlainAggregateWindowExpr, StandardWindowExpr, WindowUDFExpr,
};
use itertools::Itertools;

use super::chunk::{Chunk, MAX_DISTANCE};
use super::frame::{End, Framed};

pub(super) enum Function {
    Rank {
        kind: Rank,
        rows: u64,
        rank: u64,
    },
    /// The distance is negative for `lag`.
    Neighbour {
        argument: Arc<dyn PhysicalExpr>,
        distance: isize,
    },
    Aggregate(Framed),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Rank {
    RowNumber,
    Sparse,
    Dense,
}

impl Function {
    pub fn of(call: &dyn WindowExpr, input: &Schema) -> Option<Self> {
        if let Some(standard) = call.as_any().downcast_ref::<StandardWindowExpr>() {
            // A call that DataFusion has reversed, to reuse a sort, fails this.
            call.get_window_frame().start_bound.is_unbounded().then_some(())?;
            let function =
                standard.get_standard_func_expr().as_any().downcast_ref::<WindowUDFExpr>()?;
            let rank = |kind| Some(Self::Rank { kind, rows: 0, rank: 0 });
            return match (function.fun().name(), function.args()) {
                ("row_number", _) => rank(Rank::RowNumber),
                ("rank", _) => rank(Rank::Sparse),
                ("dense_rank", _) => rank(Rank::Dense),
                (name @ ("lag" | "lead"), [argument, distance]) => {
                    let distance = distance.downcast_ref::<Literal>()?.value();
                    let ScalarValue::Int64(Some(rows @ 0..=MAX_DISTANCE)) = *distance else {
                        return None;
                    };
                    let distance = if name == "lag" { -rows } else { rows } as isize;
                    Some(Self::Neighbour { argument: argument.clone(), distance })
                }
                _ => None,
            };
        }
        let plain = call.as_any().downcast_ref().map(PlainAggregateWindowExpr::get_aggregate_expr);
        let sliding =
            call.as_any().downcast_ref().map(SlidingAggregateWindowExpr::get_aggregate_expr);
        Framed::of(call, plain.or(sliding)?, input).map(Self::Aggregate)
    }

    pub fn sees_peers(&self) -> bool {
        self.waits_for_peers()
            || matches!(self, Self::Rank { kind: Rank::Sparse | Rank::Dense, .. })
    }

    pub fn waits_for_peers(&self) -> bool {
        matches!(self, Self::Aggregate(Framed { end: End::LastPeer, .. }))
    }

    pub fn rows_ahead(&self) -> usize {
        self.distance().max(0).unsigned_abs()
    }

    pub fn rows_behind(&self) -> usize {
        self.distance().min(0).unsigned_abs()
    }

    /// How far from a row lies the one that it waits for, or looks back to.
    fn distance(&self) -> isize {
        match self {
            Self::Neighbour { distance, .. }
            | Self::Aggregate(Framed { end: End::RowsAfter(distance), .. }) => *distance,
            _ => 0,
        }
    }

    pub fn evaluate(&mut self, chunk: &Chunk) -> Result<ArrayRef> {
        match self {
            Self::Rank { kind, rows, rank } => {
                let ranks = chunk.rows.clone().map(|row| {
                    if chunk.starts_partition[row] {
                        (*rows, *rank) = (0, 0);
                    }
                    *rows += 1;
                    *rank = match (*kind, chunk.starts_peers[row]) {
                        (Rank::RowNumber, _) | (Rank::Sparse, true) => *rows,
                        (Rank::Dense, true) => *rank + 1,
                        (_, false) => *rank,
                    };
                    *rank
                });
                Ok(Arc::new(UInt64Array::from_iter_values(ranks)))
            }
            Self::Neighbour { argument, distance } => {
                neighbours(chunk, &chunk.column(argument)?, *distance)
            }
            Self::Aggregate(framed) => framed.evaluate(chunk),
        }
    }
}

fn neighbours(chunk: &Chunk, values: &ArrayRef, distance: isize) -> Result<ArrayRef> {
    let (all, reach) = (values.len(), distance.unsigned_abs());
    let mut is_outside = BooleanBufferBuilder::new(all);
    is_outside.append_n(all, false);
    let starts = chunk.starts_partition.iter().positions(|starts| *starts);
    for (start, end) in starts.chain([all]).tuple_windows() {
        let reach = reach.min(end - start);
        let outside = if distance < 0 { start..start + reach } else { end - reach..end };
        outside.for_each(|row| is_outside.set_bit(row, true));
    }
    let shifted = shift(values, -distance as i64)?;
    let others = nullif(&shifted, &BooleanArray::from(is_outside.finish()))?;
    Ok(others.slice(chunk.rows.start, chunk.rows.len()))
}
