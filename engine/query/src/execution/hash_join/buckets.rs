//! One side of a join on disk, split so that equal keys share a bucket.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_arrays;
use arrow::datatypes::SchemaRef;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_expr::PhysicalExprRef;
use futures::TryStreamExt;
use itertools::Itertools;
use rocpd_scan::distinct;
use rocpd_sources::source::Batch;

use crate::answer::{Extent, SpillFile};
use crate::execution::held::Held;

pub(super) const COUNT: usize = 32;
/// Unlike those of a repartition and of the join, by which a bucket's keys must still differ.
const SEED: u64 = 0x6275_636B_6574;
/// So many batches are split together, so that a bucket's pieces are not tiny.
const BATCHES_AT_ONCE: usize = 8;

pub(super) struct Buckets {
    schema: SchemaRef,
    pieces: [Vec<Extent>; COUNT],
}

impl Buckets {
    /// Of the batches that have been read already, and then of the rest.
    pub async fn write(
        first: Vec<RecordBatch>,
        mut rest: SendableRecordBatchStream,
        keys: Vec<PhysicalExprRef>,
        batch_rows: usize,
    ) -> Result<Arc<Self>> {
        let mut buckets = Self { schema: rest.schema(), pieces: Default::default() };
        let (mut file, mut first) = (SpillFile::create()?, first.into_iter());
        let mut held = Held::default();
        while let Some(batch) = match first.next() {
            None => rest.try_next().await?,
            batch => batch,
        } {
            held.push(batch)?;
            if held.rows >= BATCHES_AT_ONCE * batch_rows {
                buckets.add(std::mem::take(&mut held), &keys, &mut file)?;
            }
        }
        buckets.add(held, &keys, &mut file)?;
        Ok(Arc::new(buckets))
    }

    fn add(&mut self, held: Held, keys: &[PhysicalExprRef], file: &mut SpillFile) -> Result<()> {
        let batch = held.into_batch(self.schema.clone())?;
        let evaluate = |key: &PhysicalExprRef| key.evaluate(&batch)?.into_array(batch.num_rows());
        let values: Vec<_> = keys.iter().map(evaluate).try_collect()?;
        let mut hashes = vec![0; batch.num_rows()];
        create_hashes(&values, &RandomState::with_seed(SEED), &mut hashes)?;
        let mut rows: [Vec<u32>; COUNT] = Default::default();
        for (row, hash) in (0..).zip(hashes) {
            rows[(hash >> 32) as usize % COUNT].push(row);
        }
        for (pieces, rows) in self.pieces.iter_mut().zip(rows).filter(|(_, it)| !it.is_empty()) {
            let rows = UInt32Array::from(rows);
            let columns = take_arrays(batch.columns(), &rows, None)?;
            let columns = columns.into_iter().map(distinct::compact).try_collect()?;
            pieces.push(file.write(&Batch { rows: rows.len(), columns })?);
        }
        Ok(())
    }

    pub fn read(self: Arc<Self>, bucket: usize) -> impl Iterator<Item = Result<RecordBatch>> {
        (0..self.pieces[bucket].len()).map(move |piece| {
            let columns = self.pieces[bucket][piece].read()?.columns;
            Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
        })
    }
}
