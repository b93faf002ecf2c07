//! An operator of DataFusion's, run in a quicker way of ours.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DataFusionError, internal_datafusion_err};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::metrics::{
    BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet, Time,
};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::TryStreamExt;
use futures::stream::BoxStream;

pub(crate) type Plan = Arc<dyn ExecutionPlan>;
pub(super) type Batches = BoxStream<'static, Result<RecordBatch>>;

/// One partition of the work.
#[derive(Clone)]
pub(super) struct Work {
    pub partition: usize,
    pub context: Arc<TaskContext>,
    pub compute_time: Time,
    pub metrics: ExecutionPlanMetricsSet,
    pub common: Common,
}

type Common = Arc<OnceLock<Box<dyn Any + Send + Sync>>>;

impl Work {
    /// What all partitions have in common. The first to ask makes it.
    pub fn shared<T: Any + Clone + Send + Sync>(&self, make: impl FnOnce() -> T) -> Result<T> {
        let shared = self.common.get_or_init(|| Box::new(make())).downcast_ref();
        shared.cloned().ok_or_else(|| internal_datafusion_err!("partitions share another type"))
    }
}

/// Starts `work` at once, so that another core may take it. Dropping the result cancels it.
pub(super) fn spawn<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let task = SpawnedTask::spawn(work);
    async { task.join_unwind().await.map_err(Box::new).map_err(DataFusionError::ExecutionJoin)? }
}

/// Has the properties, the input and the rows of the operator that it replaces.
#[derive(Debug)]
pub(super) struct Replacement<P> {
    name: &'static str,
    original: Arc<P>,
    run: fn(Arc<P>, Work) -> Result<Batches>,
    metrics: ExecutionPlanMetricsSet,
    common: Common,
}

impl<P: ExecutionPlan> Replacement<P> {
    pub fn of(
        original: Arc<P>,
        name: &'static str,
        run: fn(Arc<P>, Work) -> Result<Batches>,
    ) -> Plan {
        let (metrics, common) = Default::default();
        Arc::new(Self { name, original, run, metrics, common })
    }
}

/// The node as the operator that it is.
pub(super) fn operator<P: ExecutionPlan>(node: &Plan) -> Option<Arc<P>> {
    (node.clone() as Arc<dyn Any + Send + Sync>).downcast().ok()
}

impl<P: ExecutionPlan> DisplayAs for Replacement<P> {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} for ", self.name)?;
        self.original.fmt_as(format, f)
    }
}

impl<P: ExecutionPlan> ExecutionPlan for Replacement<P> {
    fn name(&self) -> &str {
        self.name
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.original.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        self.original.children()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.original.apply_expressions(visit)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let replaced = replace_children_if_necessary(self.original.clone(), children)?;
        Ok(operator(&replaced).map_or(replaced, |original| Self::of(original, self.name, self.run)))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let metrics = BaselineMetrics::new(&self.metrics, partition);
        let work = Work {
            partition,
            context,
            compute_time: metrics.elapsed_compute().clone(),
            metrics: self.metrics.clone(),
            common: self.common.clone(),
        };
        let batches = (self.run)(self.original.clone(), work)?;
        let counted = batches.inspect_ok(move |batch| metrics.record_output(batch.num_rows()));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), counted)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}
