//! Batches that an operator holds, and then makes one of.

use arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use foldhash::HashSet;
use itertools::Itertools;
use rocpd_scan::distinct;

/// A batch of fewer rows is copied before it is held.
const FEW_ROWS: u32 = 1024;

#[derive(Default)]
pub(super) struct Held {
    pub batches: Vec<RecordBatch>,
    pub rows: usize,
    /// The addresses of the buffers of text that have been counted. Batches share them.
    buffers: HashSet<usize>,
}

impl Held {
    /// Gives the memory that holding the batch and making one of all will take.
    pub fn push(&mut self, batch: RecordBatch) -> Result<usize> {
        let rows = batch.num_rows();
        // A join's few rows lie in buffers that were made for a whole batch.
        let batch = match rows as u32 {
            rows @ ..FEW_ROWS => take_record_batch(&batch, &(0..rows).collect::<UInt32Array>())?,
            _ => batch,
        };
        // A column counts twice, as it is copied once. Its buffers of text are not.
        let held = |column: &ArrayRef| match distinct::text_buffers(column) {
            None => 2 * column.to_data().get_slice_memory_size().unwrap_or_default(),
            Some(buffers) => {
                let new =
                    buffers.iter().filter(|buffer| self.buffers.insert(buffer.as_ptr().addr()));
                2 * size_of::<u128>() * rows + new.map(|buffer| buffer.len()).sum::<usize>()
            }
        };
        let bytes = batch.columns().iter().map(held).sum();
        self.rows += rows;
        self.batches.push(batch);
        Ok(bytes)
    }

    pub fn into_batch(self, schema: SchemaRef) -> Result<RecordBatch> {
        if self.batches.is_empty() {
            return Ok(RecordBatch::new_empty(schema));
        }
        // Each column's pieces go as soon as they are copied.
        let pieces = |at| self.batches.iter().map(|batch| batch.column(at).clone()).collect_vec();
        let pieces = (0..schema.fields().len()).map(pieces).collect_vec();
        drop(self.batches);
        let columns = pieces.into_iter().map(|pieces| distinct::concat(&pieces)).try_collect()?;
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        Ok(RecordBatch::try_new_with_options(schema, columns, &options)?)
    }
}

/// Of batches that were counted elsewhere.
impl FromIterator<RecordBatch> for Held {
    fn from_iter<I: IntoIterator<Item = RecordBatch>>(batches: I) -> Self {
        let batches = batches.into_iter().collect_vec();
        Self { rows: batches.iter().map(RecordBatch::num_rows).sum(), batches, ..Self::default() }
    }
}
