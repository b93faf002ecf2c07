//! Feeds DataFusion's hash join, whose table cannot spill.
//!
//! We collect the left side. If it fits in memory, the join gets it as one batch. If not, both sides
//! go to [`buckets`] on disk, which are joined pair by pair.

mod buckets;

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DataFusionError, JoinType};
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::metrics::MetricBuilder;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion_distributed::NetworkBoundaryExt;
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;

use self::buckets::Buckets;
use super::held::Held;
use super::replacement::{Batches, Plan, Replacement, Work, operator};

/// About what the join's hash table takes for a row.
const TABLE_BYTES_PER_ROW: usize = 32;

/// Replaces the hash joins of the part of a plan that runs in this process.
pub(super) fn replace_all(plan: Plan) -> Result<Plan> {
    let replace = |node: Plan| {
        if node.is_network_boundary() {
            return Ok(Transformed::new(node, false, TreeNodeRecursion::Jump));
        }
        let start = |join, work| Ok(stream::once(run(join, work)).try_flatten().boxed());
        let replaced = |join| Transformed::yes(Replacement::of(join, "SpillingJoinExec", start));
        Ok(operator::<HashJoinExec>(&node).map_or(Transformed::no(node), replaced))
    };
    Ok(plan.transform_down(replace)?.data)
}

#[derive(Clone)]
enum Left {
    /// The join, ready to run.
    Held(Plan),
    Spilled(Arc<Buckets>),
}

type Collecting = Shared<BoxFuture<'static, Result<Left, Arc<DataFusionError>>>>;

async fn run(join: Arc<HashJoinExec>, work: Work) -> Result<Batches> {
    let is_shared = *join.partition_mode() == PartitionMode::CollectLeft;
    let left = if is_shared {
        let collecting: Collecting = work.shared(|| {
            let left = collect(join.clone(), None, work.context.clone());
            left.map(|left| left.map_err(Arc::new)).boxed().shared()
        })?;
        collecting.await.map_err(DataFusionError::Shared)?
    } else {
        collect(join.clone(), Some(work.partition), work.context.clone()).await?
    };
    let left = match left {
        Left::Held(plan) => return timed(plan, if is_shared { work.partition } else { 0 }, &work),
        Left::Spilled(buckets) => buckets,
    };
    MetricBuilder::new(&work.metrics).counter("joins_on_disk", work.partition).add(1);
    let right = match is_shared && needs_all_right_rows(*join.join_type()) {
        true if work.partition > 0 => return Ok(stream::empty().boxed()),
        true => execute_stream(join.right().clone(), work.context.clone())?,
        false => join.right().execute(work.partition, work.context.clone())?,
    };
    let keys = join.on().iter().map(|(_, right)| right.clone()).collect();
    let batch_rows = work.context.session_config().batch_size();
    let right = Buckets::write(Vec::new(), right, keys, batch_rows).await?;
    let join_bucket = move |bucket| {
        let left = leaf(join.left().schema(), stream::iter(left.clone().read(bucket)).boxed())?;
        let right = leaf(join.right().schema(), stream::iter(right.clone().read(bucket)).boxed())?;
        timed(over(&join, left, right)?, 0, &work)
    };
    Ok(stream::iter(0..buckets::COUNT).map(join_bucket).try_flatten().boxed())
}

/// The left side for one partition, or for all.
async fn collect(
    join: Arc<HashJoinExec>,
    partition: Option<usize>,
    context: Arc<TaskContext>,
) -> Result<Left> {
    let mut batches = join.left().execute(partition.unwrap_or(0), context.clone())?;
    let reservation = MemoryConsumer::new("HashJoinInput").register(context.memory_pool());
    let mut held = Held::default();
    while let Some(batch) = batches.try_next().await? {
        let bytes = batch.num_rows() * TABLE_BYTES_PER_ROW + held.push(batch)?;
        match reservation.try_grow(bytes) {
            Err(_) if can_be_split(&join) => {
                drop(reservation);
                let keys = join.on().iter().map(|(left, _)| left.clone()).collect();
                let batch_rows = context.session_config().batch_size();
                let buckets = Buckets::write(held.batches, batches, keys, batch_rows).await?;
                return Ok(Left::Spilled(buckets));
            }
            grown => grown?,
        }
    }
    let left = stream::iter([held.into_batch(batches.schema())]).boxed();
    let right = match partition {
        Some(own) => leaf(join.right().schema(), join.right().execute(own, context)?.boxed())?,
        None => join.right().clone(),
    };
    Ok(Left::Held(over(&join, leaf(batches.schema(), left)?, right)?))
}

/// Buckets lose the order of the rows, and each would apply a limit or look for a NULL by itself.
fn can_be_split(join: &HashJoinExec) -> bool {
    join.properties().output_ordering().is_none() && join.fetch().is_none() && !join.null_aware
}

/// Whether it gives left rows that depend on all of the right side.
fn needs_all_right_rows(kind: JoinType) -> bool {
    use JoinType::{Full, Left, LeftAnti, LeftMark, LeftSemi};
    matches!(kind, Left | LeftSemi | LeftAnti | LeftMark | Full)
}

fn over(join: &HashJoinExec, left: Plan, right: Plan) -> Result<Plan> {
    let fresh = join.builder().reset_state().with_partition_mode(PartitionMode::CollectLeft);
    fresh.with_new_children(vec![left, right])?.build_exec()
}

/// Runs a partition of a join, and counts its time as ours.
fn timed(join: Plan, partition: usize, work: &Work) -> Result<Batches> {
    let (rows, time) = (join.execute(partition, work.context.clone())?, work.compute_time.clone());
    let count = async move {
        let metrics = join.metrics().unwrap_or_default();
        let own = metrics.iter().filter(|it| it.partition() == Some(partition));
        for metric in own.filter(|it| it.value().name() == "elapsed_compute") {
            time.add_duration(std::time::Duration::from_nanos(metric.value().as_usize() as u64));
        }
        stream::empty()
    };
    Ok(rows.chain(count.flatten_stream()).boxed())
}

/// A plan that gives these batches, once.
fn leaf(schema: SchemaRef, batches: Batches) -> Result<Plan> {
    let once = Arc::new(Once { schema: schema.clone(), batches: Mutex::new(Some(batches)) });
    Ok(Arc::new(StreamingTableExec::try_new(schema, vec![once], None, [], false, None)?))
}

struct Once {
    schema: SchemaRef,
    batches: Mutex<Option<Batches>>,
}

impl fmt::Debug for Once {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Once")
    }
}

impl PartitionStream for Once {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let batches = stream::iter(self.batches.lock().take()).flatten();
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches))
    }
}
