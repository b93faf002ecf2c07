//! A call of an interval operator, as a node of a physical plan.

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, RecordBatch};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DataFusionError, Result, Statistics};
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{Distribution, EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::statistics::{ChildStats, StatisticsArgs};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties,
    InputDistributionRequirements, PlanProperties,
};
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, stream};
use rocpd_sources::source::Batch;

use super::replacement::{Batches, Plan};
use crate::answer::{Extent, SpillFile};
use crate::intervals::{Labeller, Operation, Operator, RangeLoader, Sweeper};

type Loading = Shared<BoxFuture<'static, Result<Arc<Labeller>, Arc<DataFusionError>>>>;

/// It loads its intervals from one partition. Rows that it only labels keep their partitions.
pub(crate) struct IntervalExec {
    pub operation: Arc<Operation>,
    inputs: Vec<Plan>,
    /// The ranges, which all partitions share.
    ranges: OnceLock<Loading>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl IntervalExec {
    pub fn over(operation: Arc<Operation>, inputs: Vec<Plan>) -> Plan {
        let partitions = match streams_rows(&operation) {
            true => inputs[0].output_partitioning().partition_count(),
            false => 1,
        };
        let properties = Arc::new(PlanProperties::new(
            EquivalenceProperties::new(operation.schema.clone()),
            Partitioning::UnknownPartitioning(partitions),
            EmissionType::Final,
            Boundedness::Bounded,
        ));
        let (ranges, metrics) = Default::default();
        Arc::new(Self { operation, inputs, ranges, properties, metrics })
    }

    pub(super) fn is_sweep(&self) -> bool {
        !self.operation.operator.labels_rows()
    }

    fn start(&self, partition: usize, context: Arc<TaskContext>) -> Result<Batches> {
        let (operation, inputs) = (self.operation.clone(), self.inputs.clone());
        if self.is_sweep() {
            return Ok(sweep(operation, inputs, context).try_flatten_stream().boxed());
        }
        let rows = inputs[0].execute(partition, context.clone())?;
        if !streams_rows(&operation) {
            return Ok(label_ranges(operation, rows, context).try_flatten_stream().boxed());
        }
        let ranges = self.ranges.get_or_init(|| {
            let ranges = load_ranges(operation, inputs[1].clone(), context);
            ranges.map_err(Arc::new).boxed().shared()
        });
        let labelled = ranges.clone().map_err(DataFusionError::Shared).map_ok(|labeller| {
            rows.map(move |batch| -> Result<_> { Ok(labeller.label(&batch?)?) })
        });
        Ok(labelled.try_flatten_stream().boxed())
    }
}

fn streams_rows(operation: &Operation) -> bool {
    matches!(operation.operator, Operator::Enclosing | Operator::Within)
}

async fn sweep(
    operation: Arc<Operation>,
    inputs: Vec<Plan>,
    context: Arc<TaskContext>,
) -> Result<Batches> {
    let mut sweeper = Sweeper::new(operation, context.memory_pool());
    for (index, input) in inputs.iter().enumerate() {
        let mut batches = input.execute(0, context.clone())?;
        while let Some(batch) = batches.try_next().await? {
            sweeper.load(index, &batch)?;
        }
    }
    Ok(stream::iter(sweeper.sweep()?).err_into().boxed())
}

async fn load_ranges(
    operation: Arc<Operation>,
    input: Plan,
    context: Arc<TaskContext>,
) -> Result<Arc<Labeller>> {
    let mut ranges = RangeLoader::new(operation, context.memory_pool());
    let mut batches = input.execute(0, context)?;
    while let Some(batch) = batches.try_next().await? {
        ranges.load(&batch)?;
    }
    Ok(Arc::new(ranges.finish()?))
}

/// The rows are the ranges. Keeping them saves a second scan, on disk if need be.
async fn label_ranges(
    operation: Arc<Operation>,
    mut rows: SendableRecordBatchStream,
    context: Arc<TaskContext>,
) -> Result<Batches> {
    let consumer = MemoryConsumer::new("rows that wait for their depths").with_can_spill(true);
    let memory = consumer.register(context.memory_pool());
    let mut ranges = RangeLoader::new(operation, context.memory_pool());
    let (mut held, mut spilled, mut file) = (Vec::new(), Vec::new(), None);
    while let Some(batch) = rows.try_next().await? {
        ranges.load(&batch)?;
        let width = |column: &ArrayRef| column.data_type().primitive_width().unwrap_or(32);
        let bytes = batch.num_rows() * batch.columns().iter().map(width).sum::<usize>();
        if file.is_none() && memory.try_grow(bytes).is_err() {
            file = Some(SpillFile::create()?);
        }
        let (rows, columns) = (batch.num_rows(), batch.columns().to_vec());
        match &mut file {
            Some(file) => spilled.push(file.write(&Batch { rows, columns })?),
            None => held.push(Ok(batch)),
        }
    }
    let schema = rows.schema();
    let read =
        move |piece: Extent| Ok(RecordBatch::try_new(schema.clone(), piece.read()?.columns)?);
    let labeller = ranges.finish()?;
    let label = move |batch: Result<RecordBatch>| {
        let _until_the_last_batch = &memory;
        Ok(labeller.label(&batch?)?)
    };
    Ok(stream::iter(held.into_iter().chain(spilled.into_iter().map(read))).map(label).boxed())
}

impl fmt::Debug for IntervalExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

impl DisplayAs for IntervalExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "IntervalExec: {}", self.operation)
    }
}

impl ExecutionPlan for IntervalExec {
    fn name(&self) -> &str {
        "IntervalExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        let of_input = |index| match index == 0 && streams_rows(&self.operation) {
            true => Distribution::UnspecifiedDistribution,
            false => Distribution::SinglePartition,
        };
        InputDistributionRequirements::new((0..self.inputs.len()).map(of_input).collect())
    }

    fn children(&self) -> Vec<&Plan> {
        self.inputs.iter().collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        Ok(Self::over(self.operation.clone(), children))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let metrics = BaselineMetrics::new(&self.metrics, partition);
        let batches = self.start(partition, context)?;
        let counted = batches.inspect_ok(move |batch| metrics.record_output(batch.num_rows()));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), counted)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn child_stats_requests(&self, _: Option<usize>) -> Vec<ChildStats> {
        self.inputs.iter().map(|_| ChildStats::At(None)).collect()
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        let rows = inputs[0].num_rows.to_inexact();
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(rows)))
    }
}
