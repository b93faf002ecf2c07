//! What a window function sees at one time.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExpr;

/// Rows farther away than this are not worth copying from batch to batch.
pub(super) const MAX_DISTANCE: i64 = 1024;

/// Sorted rows, of which some are to be given now.
pub(super) struct Chunk {
    pub batch: RecordBatch,
    pub rows: Range<usize>,
    pub starts_partition: Vec<bool>,
    pub starts_peers: Vec<bool>,
}

impl Chunk {
    pub fn column(&self, expr: &Arc<dyn PhysicalExpr>) -> Result<ArrayRef> {
        expr.evaluate(&self.batch)?.into_array(self.batch.num_rows())
    }
}
