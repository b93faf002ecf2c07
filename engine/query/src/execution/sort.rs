//! Sorts by [`sort_keys`]. What does not fit in memory is sorted in runs, which are merged from disk.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::take;
use arrow::error::ArrowError;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_plan::limit::LimitStream;
use datafusion::physical_plan::metrics::{
    BaselineMetrics, ExecutionPlanMetricsSet, SpillMetrics, Time,
};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::streaming_merge::{SortedSpillFile, StreamingMergeBuilder};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, SpillManager};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use rocpd_scan::distinct;
use rocpd_sources::source::Part;

use super::held::Held;
use super::replacement::{Batches, Plan, Replacement, Work, operator};
use super::sort_keys;

/// A merge holds a few batches of every run, so they are small.
const SPILLED_BATCH_ROWS: usize = 1024;
/// For more first rows than this, sorting all is quicker than keeping them in a heap.
const MAX_HEAP_ROWS: usize = 20_000;
/// Row numbers within a run have 32 bits.
const MAX_RUN_ROWS: usize = 1 << 30;

/// The node as a sort that we can do.
pub(super) fn supported(node: &Plan) -> Option<Arc<SortExec>> {
    let sort = operator::<SortExec>(node)
        .filter(|sort| sort.fetch().is_none_or(|it| it > MAX_HEAP_ROWS))?;
    let schema = sort.schema();
    let is_supported = |key: &PhysicalSortExpr| {
        key.expr.data_type(&schema).is_ok_and(|t| sort_keys::is_supported(&t))
    };
    let is_suitable = sort.expr().iter().all(is_supported);
    is_suitable.then_some(sort)
}

pub(super) fn replace(sort: &Arc<SortExec>) -> Plan {
    let start = |sort, work| Ok(stream::once(run(sort, work)).try_flatten().boxed());
    Replacement::of(sort.clone(), "PackedSortExec", start)
}

async fn run(sort: Arc<SortExec>, work: Work) -> Result<Batches> {
    let mut input = sort.input().execute(work.partition, work.context.clone())?;
    let mut collector = Collector::new(&sort, &work, 1);
    while let Some(batch) = input.try_next().await? {
        collector.push(0, batch)?;
    }
    Share::sort_all(collector.finish(), &sort, &work)
}

/// Takes in one partition of the input, for one or more sorts.
pub(super) struct Collector {
    sort: Arc<SortExec>,
    shares: Vec<Share>,
    /// One for all shares, as the pool gives each reservation its fair part.
    reservation: MemoryReservation,
    disk: SpillManager,
    compute_time: Time,
}

/// What one [`Collector`] has for one sort.
#[derive(Default)]
pub(super) struct Share {
    held: Held,
    /// What holding and sorting those rows takes.
    bytes: usize,
    spilled: Vec<SortedSpillFile>,
    reservation: Option<MemoryReservation>,
}

impl Collector {
    pub fn new(sort: &Arc<SortExec>, work: &Work, sorts: usize) -> Self {
        Self {
            sort: sort.clone(),
            shares: (0..sorts).map(|_| Share::default()).collect(),
            reservation: reservation(work),
            disk: disk(sort, work),
            compute_time: work.compute_time.clone(),
        }
    }

    pub fn push(&mut self, to: usize, batch: RecordBatch) -> Result<()> {
        let _timer = self.compute_time.timer();
        let share = &mut self.shares[to];
        let row_bytes = sort_keys::BYTES_PER_ROW + size_of::<u64>() * self.sort.expr().len();
        let bytes = batch.num_rows() * row_bytes + share.held.push(batch)?;
        share.bytes += bytes;
        if share.held.rows > MAX_RUN_ROWS || self.reservation.try_grow(bytes).is_err() {
            self.shares.iter_mut().try_for_each(|share| share.spill(&self.sort, &self.disk))?;
            self.reservation.free();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Vec<Share> {
        for share in &mut self.shares {
            share.reservation = Some(self.reservation.split(share.bytes));
        }
        self.shares
    }
}

impl Share {
    /// The rows of all these shares, sorted, or as many of them as the sort is to give.
    pub fn sort_all(shares: Vec<Self>, sort: &SortExec, work: &Work) -> Result<Batches> {
        let rows = Box::pin(RecordBatchStreamAdapter::new(
            sort.schema(),
            Self::merge(shares, sort, work)?,
        ));
        let uncounted = BaselineMetrics::new(&ExecutionPlanMetricsSet::new(), work.partition);
        Ok(LimitStream::new(rows, 0, sort.fetch(), uncounted).boxed())
    }

    fn merge(mut shares: Vec<Self>, sort: &SortExec, work: &Work) -> Result<Batches> {
        let _timer = work.compute_time.timer();
        let rows: usize = shares.iter().map(|share| share.held.rows).sum();
        if rows <= MAX_RUN_ROWS && shares.iter().all(|share| share.spilled.is_empty()) {
            let all = shares.iter_mut().flat_map(|share| share.held.batches.drain(..)).collect();
            let sorted = sorted(all, sort, work.context.session_config().batch_size())?;
            // The memory goes back with the last batch.
            let release = std::iter::once(shares).filter_map(|_| None);
            return Ok(stream::iter(sorted.chain(release)).boxed());
        }
        let disk = disk(sort, work);
        shares.iter_mut().try_for_each(|share| share.spill(sort, &disk))?;
        let merge = StreamingMergeBuilder::new()
            .with_sorted_spill_files(shares.into_iter().flat_map(|share| share.spilled).collect())
            .with_spill_manager(disk)
            .with_schema(sort.schema())
            .with_expressions(sort.expr())
            .with_metrics(BaselineMetrics::new(&ExecutionPlanMetricsSet::new(), work.partition))
            .with_batch_size(SPILLED_BATCH_ROWS)
            .with_reservation(reservation(work));
        Ok(merge.build()?.boxed())
    }

    fn spill(&mut self, sort: &SortExec, disk: &SpillManager) -> Result<()> {
        let mut file = disk.create_in_progress_file("sorting")?;
        let mut max_record_batch_memory = 0;
        for batch in sorted(std::mem::take(&mut self.held), sort, SPILLED_BATCH_ROWS)? {
            max_record_batch_memory = max_record_batch_memory.max(file.append_batch(&batch?)?);
        }
        let run = file.finish()?.map(|file| SortedSpillFile { file, max_record_batch_memory });
        self.spilled.extend(run);
        (self.bytes, self.reservation) = (0, None);
        Ok(())
    }
}

fn reservation(work: &Work) -> MemoryReservation {
    let consumer = MemoryConsumer::new(format!("PackedSortExec[{}]", work.partition));
    consumer.with_can_spill(true).register(work.context.memory_pool())
}

fn disk(sort: &SortExec, work: &Work) -> SpillManager {
    let metrics = SpillMetrics::new(&work.metrics, work.partition);
    SpillManager::new(work.context.runtime_env(), metrics, sort.schema())
}

fn sorted(
    held: Held,
    sort: &SortExec,
    batch_rows: usize,
) -> Result<Box<dyn Iterator<Item = Result<RecordBatch>> + Send>> {
    let evaluate = |key: &PhysicalSortExpr| {
        let piece = |batch: &RecordBatch| {
            Ok(sort_keys::piece(key.expr.evaluate(batch)?.into_array(batch.num_rows())?)?)
        };
        Ok((held.batches.iter().map(piece).collect::<Result<_>>()?, key.options))
    };
    let keys: Vec<_> = sort.expr().iter().map(evaluate).collect::<Result<_>>()?;
    let Some(order) = sort_keys::order(&keys, held.rows as u32).map(UInt32Array::from) else {
        let pieces = held.batches.into_iter().flat_map(move |batch| cut(batch, batch_rows));
        return Ok(Box::new(pieces));
    };
    drop(keys);
    let all = held.into_batch(sort.schema())?;
    Ok(Box::new((0..order.len()).step_by(batch_rows).map(move |first| {
        let picked = order.slice(first, batch_rows.min(order.len() - first));
        compact(&all, picked.len(), |column| take(column, &picked, None))
    })))
}

/// Into pieces of `rows` or more, but fewer than twice that.
fn cut(batch: RecordBatch, rows: usize) -> impl Iterator<Item = Result<RecordBatch>> {
    let count = (batch.num_rows() / rows).max(1).min(batch.num_rows());
    (0..count).map(move |index| {
        let piece = Part { index, count }.share_of(batch.num_rows());
        compact(&batch, piece.len(), |column| Ok(column.slice(piece.start, piece.len())))
    })
}

/// Some rows of a batch, without the text of the others.
fn compact(
    batch: &RecordBatch,
    rows: usize,
    pick: impl Fn(&ArrayRef) -> Result<ArrayRef, ArrowError>,
) -> Result<RecordBatch> {
    let columns = batch.columns().iter().map(|column| distinct::compact(pick(column)?));
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(batch.schema(), columns.try_collect()?, &options)?)
}
