//! Sorts what a hash repartition gives, and does the repartition too.
//!
//! DataFusion's repartition copies every row twice, and mixes its inputs as their batches arrive.
//! Here each distinct key is hashed once, a batch for one partition is not copied, and each partition
//! gets its rows in stored order. That is often the sorted order already, or near it.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::{take_arrays, take_record_batch};
use arrow::datatypes::UInt32Type;
use datafusion::common::{DataFusionError, internal_datafusion_err};
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_expr::{Partitioning, PhysicalExpr};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::repartition::{BatchPartitioner, RepartitionExec};
use datafusion::physical_plan::sorts::sort::SortExec;
use futures::future::{BoxFuture, Shared, try_join_all};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use parking_lot::Mutex;
use rocpd_scan::distinct;

use super::replacement::{Batches, Plan, Replacement, Work, operator, spawn};
use super::sort::{Collector, Share};
use super::sorted_runs::Runs;

type Keys = Vec<Arc<dyn PhysicalExpr>>;
/// For each partition of the output, its share of each partition of the input.
type Shares = Arc<[Mutex<Vec<Share>>]>;
type Shuffling = Shared<BoxFuture<'static, Result<Shares, Arc<DataFusionError>>>>;

pub(super) fn replace(sort: &Arc<SortExec>) -> Option<Plan> {
    source(sort).map(|_| Replacement::of(sort.clone(), "ShuffleSortExec", run))
}

/// What is repartitioned, by which keys, and into how many partitions.
fn source(sort: &SortExec) -> Option<(Plan, Keys, usize)> {
    let repartition = operator::<RepartitionExec>(sort.input())?;
    let Partitioning::Hash(keys, count) = repartition.partitioning() else { return None };
    (sort.preserve_partitioning() && !repartition.preserve_order())
        .then(|| (repartition.input().clone(), keys.clone(), *count))
}

fn run(sort: Arc<SortExec>, work: Work) -> Result<Batches> {
    let shuffling: Shuffling = work.shared(|| {
        // Without `common`, which would then hold itself.
        let shuffled = shuffle(sort.clone(), Work { common: Default::default(), ..work.clone() });
        shuffled.map(|shares| shares.map_err(Arc::new)).boxed().shared()
    })?;
    let sorted = async move {
        let shares = shuffling.await.map_err(DataFusionError::Shared)?;
        let shares = std::mem::take(&mut *shares[work.partition].lock());
        Share::sort_all(shares, Runs::new(sort, work)).await
    };
    Ok(stream::once(sorted).try_flatten().boxed())
}

async fn shuffle(sort: Arc<SortExec>, work: Work) -> Result<Shares> {
    let changed = || internal_datafusion_err!("a repartition changed");
    let (input, keys, count) = source(&sort).ok_or_else(changed)?;
    let start = |partition| {
        let batches = input.execute(partition, work.context.clone())?;
        let runs = Runs::new(sort.clone(), Work { partition, ..work.clone() });
        let collector = Collector::new(runs, count);
        Ok(spawn(deal(batches, keys.clone(), count, collector)))
    };
    let inputs = 0..input.output_partitioning().partition_count();
    let mut shares: Vec<_> = (0..count).map(|_| Vec::new()).collect();
    for of_input in try_join_all(inputs.map(start).collect::<Result<Vec<_>>>()?).await? {
        shares.iter_mut().zip(of_input).for_each(|(all, share)| all.push(share));
    }
    Ok(shares.into_iter().map(Mutex::new).collect())
}

/// Uses DataFusion's own hash, as the other side of a join may be repartitioned by that.
async fn deal(
    mut batches: SendableRecordBatchStream,
    keys: Keys,
    count: usize,
    mut collector: Collector,
) -> Result<Vec<Share>> {
    let mut partitioner = BatchPartitioner::new_hash_partitioner(keys.clone(), count, Time::new())?;
    while let Some(batch) = batches.try_next().await? {
        let evaluate =
            |key: &Arc<dyn PhysicalExpr>| key.evaluate(&batch)?.into_array(batch.num_rows());
        let values = keys.iter().map(evaluate).collect::<Result<Vec<_>>>()?;
        let Some(groups) = distinct::groups(&values) else {
            for (to, piece) in partitioner.partition_iter(batch)?.collect::<Result<Vec<_>>>()? {
                collector.push(to, piece).await?;
            }
            continue;
        };
        let targets = targets(&mut partitioner, &batch, &groups.first_rows)?;
        if let Ok(&to) = targets.iter().all_equal_value() {
            collector.push(to, batch).await?;
            continue;
        }
        let mut rows = vec![Vec::new(); count];
        for (row, &group) in (0_u32..).zip(&groups.of_row) {
            rows[targets[group as usize]].push(row);
        }
        for (to, rows) in rows.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
            collector.push(to, take_record_batch(&batch, &UInt32Array::from(rows))?).await?;
        }
    }
    Ok(collector.finish())
}

/// The partition of each of these rows. The partitioner tells only by handing rows back.
fn targets(
    partitioner: &mut BatchPartitioner,
    batch: &RecordBatch,
    rows: &UInt32Array,
) -> Result<Vec<usize>> {
    let places: ArrayRef = Arc::new(UInt32Array::from_iter_values(0..rows.len() as u32));
    let columns = take_arrays(batch.columns(), rows, None)?.into_iter().chain([places]);
    let numbered = RecordBatch::try_from_iter(columns.map(|column| ("", column)))?;
    let mut targets = vec![0; rows.len()];
    partitioner.partition(numbered, |to, piece| {
        let places = piece.column(batch.num_columns()).as_primitive::<UInt32Type>();
        places.values().iter().for_each(|&place| targets[place as usize] = to);
        Ok(())
    })?;
    Ok(targets)
}
