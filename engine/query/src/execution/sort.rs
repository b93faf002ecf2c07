//! Sorts by [`sort_keys`]. What does not fit in memory is sorted in runs, which are merged from disk.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::take;
use arrow::error::ArrowError;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::limit::LimitStream;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use rocpd_scan::distinct;
use rocpd_sources::source::Part;

use super::held::Held;
use super::replacement::{Batches, Plan, Replacement, Work, operator};
use super::sort_keys;
use super::sorted_runs::{Run, Runs, SPILLED_BATCH_ROWS};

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
    let runs = Runs::new(sort, work);
    let mut collector = Collector::new(runs.clone(), 1);
    while let Some(batch) = input.try_next().await? {
        collector.push(0, batch).await?;
    }
    Share::sort_all(collector.finish(), runs).await
}

/// Takes in one partition of the input, for one or more sorts.
pub(super) struct Collector {
    runs: Runs,
    shares: Vec<Share>,
    /// One for all shares, as the pool gives each reservation its fair part.
    reservation: MemoryReservation,
}

/// What one [`Collector`] has for one sort.
#[derive(Default)]
pub(super) struct Share {
    held: Held,
    /// What holding and sorting those rows takes.
    bytes: usize,
    spilled: Vec<Run>,
    reservation: Option<MemoryReservation>,
}

impl Collector {
    pub fn new(runs: Runs, sorts: usize) -> Self {
        let shares = (0..sorts).map(|_| Share::default()).collect();
        Self { reservation: runs.reservation(), runs, shares }
    }

    pub async fn push(&mut self, to: usize, batch: RecordBatch) -> Result<()> {
        let _timer = self.runs.work.compute_time.timer();
        let share = &mut self.shares[to];
        let row_bytes = sort_keys::BYTES_PER_ROW + size_of::<u64>() * self.runs.sort.expr().len();
        let bytes = batch.num_rows() * row_bytes + share.held.push(batch)?;
        share.bytes += bytes;
        if share.held.rows > MAX_RUN_ROWS || self.reservation.try_grow(bytes).is_err() {
            for share in &mut self.shares {
                share.spill(&self.runs).await?;
            }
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
    pub async fn sort_all(shares: Vec<Self>, runs: Runs) -> Result<Batches> {
        let (schema, fetch) = (runs.sort.schema(), runs.sort.fetch());
        let uncounted = BaselineMetrics::new(&ExecutionPlanMetricsSet::new(), runs.work.partition);
        let rows =
            Box::pin(RecordBatchStreamAdapter::new(schema, Self::merge(shares, runs).await?));
        Ok(LimitStream::new(rows, 0, fetch, uncounted).boxed())
    }

    async fn merge(mut shares: Vec<Self>, runs: Runs) -> Result<Batches> {
        let _timer = runs.work.compute_time.timer();
        let rows: usize = shares.iter().map(|share| share.held.rows).sum();
        if rows <= MAX_RUN_ROWS && shares.iter().all(|share| share.spilled.is_empty()) {
            let all = shares.iter_mut().flat_map(|share| share.held.batches.drain(..)).collect();
            let config = runs.work.context.session_config();
            let sorted = sorted(all, &runs.sort, config.batch_size(), config.target_partitions())?;
            // The memory goes back with the last batch.
            let release = std::iter::once(shares).filter_map(|_| None);
            return Ok(stream::iter(sorted.chain(release)).boxed());
        }
        for share in &mut shares {
            share.spill(&runs).await?;
        }
        runs.merge(shares.into_iter().flat_map(|share| share.spilled).collect()).await
    }

    async fn spill(&mut self, runs: &Runs) -> Result<()> {
        let sorted = sorted(std::mem::take(&mut self.held), &runs.sort, SPILLED_BATCH_ROWS, 1)?;
        self.spilled.extend(runs.write(stream::iter(sorted).boxed()).await?);
        (self.bytes, self.reservation) = (0, None);
        Ok(())
    }
}

fn sorted(
    held: Held,
    sort: &SortExec,
    batch_rows: usize,
    threads: usize,
) -> Result<Box<dyn Iterator<Item = Result<RecordBatch>> + Send>> {
    let evaluate = |key: &PhysicalSortExpr| {
        let piece = |batch: &RecordBatch| {
            Ok(sort_keys::piece(key.expr.evaluate(batch)?.into_array(batch.num_rows())?)?)
        };
        Ok((held.batches.iter().map(piece).collect::<Result<_>>()?, key.options))
    };
    let keys: Vec<_> = sort.expr().iter().map(evaluate).collect::<Result<_>>()?;
    let order = sort_keys::order(&keys, held.rows as u32, threads);
    let Some(order) = order.map(UInt32Array::from) else {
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
