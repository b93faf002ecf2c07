//! Sorts in memory by [`sort_keys`]. What does not fit goes to DataFusion's sort, which spills.

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::{concat_batches, take};
use arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use foldhash::HashSet;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use parking_lot::Mutex;

use super::sort_keys;
use super::stand_in::{Batches, Job, Plan, StandIn, operator};
use crate::distinct;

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
    let mut input = sort.input().execute(job.partition, job.context.clone())?;
    let (mut batches, mut rows, mut buffers) = (Vec::new(), 0, HashSet::default());
    while let Some(batch) = input.try_next().await? {
        rows += batch.num_rows();
        let scratch = batch.num_rows() * (sort_keys::BYTES_PER_ROW + 8 * sort.expr().len());
        let bytes: usize =
            batch.columns().iter().map(|column| held_bytes(column, &mut buffers)).sum();
        batches.push(batch);
        if rows > u32::MAX as usize || reservation.try_grow(bytes + scratch).is_err() {
            let all = stream::iter(batches).map(Ok).chain(input).boxed();
            return spilling_sort(&sort, all, job.context);
        }
    }
    let _timer = job.compute_time.timer();
    let evaluate = |key: &PhysicalSortExpr| {
        let piece = |batch: &RecordBatch| key.expr.evaluate(batch)?.into_array(batch.num_rows());
        Ok((batches.iter().map(piece).collect::<Result<_>>()?, key.options))
    };
    let keys: Vec<_> = sort.expr().iter().map(evaluate).collect::<Result<_>>()?;
    let order = sort_keys::order(&keys, rows as u32);
    drop(keys);
    if order.is_sorted() {
        return Ok(holding(reservation, batches.into_iter().map(Ok)));
    }
    let (all, order) = (concat_batches(&sort.schema(), &batches)?, UInt32Array::from(order));
    let size = job.context.session_config().batch_size();
    let sorted = (0..rows).step_by(size).map(move |first| {
        let picked = order.slice(first, size.min(rows - first));
        let columns =
            all.columns().iter().map(|column| distinct::compact(take(column, &picked, None)?));
        let options = RecordBatchOptions::new().with_row_count(Some(picked.len()));
        Ok(RecordBatch::try_new_with_options(all.schema(), columns.try_collect()?, &options)?)
    });
    Ok(holding(reservation, sorted))
}

/// A column counts twice, as it is copied once. A buffer of text is not copied, and batches share it.
fn held_bytes(column: &ArrayRef, counted: &mut HashSet<usize>) -> usize {
    let Some(buffers) = distinct::text_buffers(column) else {
        return 2 * column.get_buffer_memory_size();
    };
    let new = buffers.iter().filter(|buffer| counted.insert(buffer.as_ptr().addr()));
    2 * size_of::<u128>() * column.len() + new.map(|buffer| buffer.len()).sum::<usize>()
}

/// Gives the memory back with the last batch.
fn holding(
    reservation: MemoryReservation,
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
) -> Batches {
    let release = std::iter::once(reservation).filter_map(|_| None);
    stream::iter(batches.chain(release)).boxed()
}

fn spilling_sort(sort: &SortExec, input: Batches, context: Arc<TaskContext>) -> Result<Batches> {
    let begun = Arc::new(Begun { schema: sort.schema(), batches: Mutex::new(Some(input)) });
    let input = StreamingTableExec::try_new(sort.schema(), vec![begun], None, [], false, None)?;
    Ok(SortExec::new(sort.expr().clone(), Arc::new(input)).execute(0, context)?.boxed())
}

/// An input that is already running.
struct Begun {
    schema: SchemaRef,
    batches: Mutex<Option<Batches>>,
}

impl PartitionStream for Begun {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let batches = stream::iter(self.batches.lock().take()).flatten();
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches))
    }
}

impl fmt::Debug for Begun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Begun").finish_non_exhaustive()
    }
}
