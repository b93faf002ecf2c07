//! Keeps rows in stored order where a query names none, as SQLite does.
//!
//! DataFusion merges partitions as their batches arrive, so `LIMIT 5`, `group_concat` and even a
//! sum of reals would differ from run to run.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::stream::{RecordBatchReceiverStream, RecordBatchStreamAdapter};
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties,
};
use futures::{StreamExt, stream};

/// Batches that a later partition may have ready while it waits for its turn.
const BATCHES_AHEAD: usize = 8;

pub(super) fn apply(plan: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
    let plan = replace_merges(plan, false)?;
    let is_merged = plan.output_partitioning().partition_count() == 1;
    Ok(if is_merged { plan } else { ConcatExec::over(plan) })
}

fn replace_merges(plan: Arc<dyn ExecutionPlan>, in_join: bool) -> Result<Arc<dyn ExecutionPlan>> {
    let is_join = plan.children().len() > 1 && !plan.is::<UnionExec>();
    let children = plan.children().into_iter().map(|child| replace_merges(child.clone(), is_join));
    let children = children.collect::<Result<Vec<_>>>()?;
    // A join takes in all of its build side, so waiting for turns would only idle the cores.
    match (plan.is::<CoalescePartitionsExec>(), plan.fetch(), children.as_slice()) {
        (true, Some(rows), [input]) => {
            Ok(Arc::new(GlobalLimitExec::new(ConcatExec::over(input.clone()), 0, Some(rows))))
        }
        (true, None, [input]) if !in_join => Ok(ConcatExec::over(input.clone())),
        _ => replace_children_if_necessary(plan, children),
    }
}

/// Runs all partitions of its input at once, and gives their rows one partition after another.
#[derive(Debug)]
struct ConcatExec {
    input: Arc<dyn ExecutionPlan>,
    properties: Arc<PlanProperties>,
}

impl ConcatExec {
    fn over(input: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        let properties = CoalescePartitionsExec::new(input.clone()).properties().clone();
        Arc::new(Self { input, properties })
    }
}

impl DisplayAs for ConcatExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for ConcatExec {
    fn name(&self) -> &str {
        "ConcatExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Self::over(children.swap_remove(0)))
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let start = |partition| {
            let mut builder = RecordBatchReceiverStream::builder(self.schema(), BATCHES_AHEAD);
            let (input, context, sender) = (self.input.clone(), context.clone(), builder.tx());
            builder.spawn(async move {
                let mut batches = input.execute(partition, context)?;
                while let Some(batch) = batches.next().await {
                    // A closed channel means that a limit has been reached.
                    if sender.send(Ok(batch?)).await.is_err() {
                        break;
                    }
                }
                Ok(())
            });
            builder.build()
        };
        let partitions = 0..self.input.output_partitioning().partition_count();
        let running: Vec<_> = partitions.map(start).collect();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream::iter(running).flatten())))
    }
}
