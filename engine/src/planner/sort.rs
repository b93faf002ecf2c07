//! Sorts by [`sort_keys`]. What does not fit in memory is sorted in runs, which are merged from disk.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::{concat_batches, take};
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, SpillMetrics};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::streaming_merge::{SortedSpillFile, StreamingMergeBuilder};
use datafusion::physical_plan::{ExecutionPlan, SpillManager};
use foldhash::HashSet;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use super::sort_keys;
use super::stand_in::{Batches, Job, Plan, StandIn, operator};
use crate::distinct;

/// A merge holds a few batches of every run, so they are small.
const SPILLED_BATCH_ROWS: usize = 1024;
/// Row numbers within a run have 32 bits.
const MAX_RUN_ROWS: usize = 1 << 30;

pub(super) fn replace(node: &Plan) -> Option<Plan> {
    let sort = operator::<SortExec>(node).filter(|sort| sort.fetch().is_none())?;
    let schema = sort.schema();
    let is_supported = |key: &PhysicalSortExpr| {
        key.expr.data_type(&schema).is_ok_and(|t| sort_keys::is_supported(&t))
    };
    let start = |sort, job| Ok(stream::once(run(sort, job)).try_flatten().boxed());
    sort.expr().iter().all(is_supported).then(|| StandIn::of(sort.clone(), "PackedSortExec", start))
}

async fn run(sort: Arc<SortExec>, job: Job) -> Result<Batches> {
    let consumer = MemoryConsumer::new(format!("PackedSortExec[{}]", job.partition));
    let reservation = consumer.with_can_spill(true).register(job.context.memory_pool());
    let spill_metrics = SpillMetrics::new(&job.metrics, job.partition);
    let disk = SpillManager::new(job.context.runtime_env(), spill_metrics, sort.schema());
    let batch_rows = job.context.session_config().batch_size();

    let mut input = sort.input().execute(job.partition, job.context.clone())?;
    let (mut held, mut spilled) = (Run::default(), Vec::new());
    while let Some(batch) = input.try_next().await? {
        let _timer = job.compute_time.timer();
        let bytes = held.push(batch, sort.expr().len());
        if held.rows > MAX_RUN_ROWS || reservation.try_grow(bytes).is_err() {
            spilled.extend(std::mem::take(&mut held).spill(&sort, &disk)?);
            reservation.free();
        }
    }
    let _timer = job.compute_time.timer();
    if spilled.is_empty() {
        // The memory goes back with the last batch.
        let release = std::iter::once(reservation).filter_map(|_| None);
        return Ok(stream::iter(held.sorted(&sort, batch_rows)?.chain(release)).boxed());
    }
    spilled.extend(held.spill(&sort, &disk)?);
    reservation.free();
    let merge = StreamingMergeBuilder::new()
        .with_sorted_spill_files(spilled)
        .with_spill_manager(disk)
        .with_schema(sort.schema())
        .with_expressions(sort.expr())
        .with_metrics(BaselineMetrics::new(&ExecutionPlanMetricsSet::new(), job.partition))
        .with_batch_size(SPILLED_BATCH_ROWS)
        .with_reservation(reservation);
    Ok(merge.build()?.boxed())
}

/// Rows that are sorted together in memory.
#[derive(Default)]
struct Run {
    batches: Vec<RecordBatch>,
    rows: usize,
    /// The addresses of the buffers of text that have been counted. Batches share them.
    buffers: HashSet<usize>,
}

impl Run {
    /// Gives the memory that holding and sorting the batch will take.
    fn push(&mut self, batch: RecordBatch, keys: usize) -> usize {
        let rows = batch.num_rows();
        // A column counts twice, as it is copied once. Its buffers of text are not.
        let held = |column: &ArrayRef| match distinct::text_buffers(column) {
            None => 2 * column.to_data().get_slice_memory_size().unwrap_or_default(),
            Some(buffers) => {
                let new =
                    buffers.iter().filter(|buffer| self.buffers.insert(buffer.as_ptr().addr()));
                2 * size_of::<u128>() * rows + new.map(|buffer| buffer.len()).sum::<usize>()
            }
        };
        let bytes: usize = batch.columns().iter().map(held).sum();
        self.rows += rows;
        self.batches.push(batch);
        bytes + rows * (sort_keys::BYTES_PER_ROW + size_of::<u64>() * keys)
    }

    fn sorted(
        self,
        sort: &SortExec,
        batch_rows: usize,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let Self { batches, rows, .. } = self;
        let evaluate = |key: &PhysicalSortExpr| {
            let piece =
                |batch: &RecordBatch| key.expr.evaluate(batch)?.into_array(batch.num_rows());
            Ok((batches.iter().map(piece).collect::<Result<_>>()?, key.options))
        };
        let keys: Vec<_> = sort.expr().iter().map(evaluate).collect::<Result<_>>()?;
        let order = UInt32Array::from(sort_keys::order(&keys, rows as u32));
        let all = concat_batches(&sort.schema(), &batches)?;
        Ok((0..rows).step_by(batch_rows).map(move |first| {
            let picked = order.slice(first, batch_rows.min(rows - first));
            let columns =
                all.columns().iter().map(|column| distinct::compact(take(column, &picked, None)?));
            let options = RecordBatchOptions::new().with_row_count(Some(picked.len()));
            Ok(RecordBatch::try_new_with_options(all.schema(), columns.try_collect()?, &options)?)
        }))
    }

    /// Gives `None` for a run without rows.
    fn spill(self, sort: &SortExec, disk: &SpillManager) -> Result<Option<SortedSpillFile>> {
        let mut file = disk.create_in_progress_file("sorting")?;
        let mut max_record_batch_memory = 0;
        for batch in self.sorted(sort, SPILLED_BATCH_ROWS)? {
            max_record_batch_memory = max_record_batch_memory.max(file.append_batch(&batch?)?);
        }
        Ok(file.finish()?.map(|file| SortedSpillFile { file, max_record_batch_memory }))
    }
}
