//! An answer as a table of another query.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, RecordBatchOptions};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan, TableType};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use foldhash::HashSet;
use itertools::Itertools;
use rocpd_cell::Value;
use rocpd_scan::{POSITION, Task};

use super::scan::{leaf_properties, leaf_statistics};
use super::scan_provider::provider_of;
use crate::Answer;
use crate::expressions::convert::TO_DYNAMIC;
use crate::types::{Type, Values};

/// Has the answer's columns, and then [`POSITION`]. A column of several classes is dynamic.
#[derive(Debug)]
pub(crate) struct AnswerTable {
    answer: Answer,
    schema: SchemaRef,
}

impl AnswerTable {
    pub fn new(answer: Answer) -> Self {
        let in_plan = |field: &FieldRef| {
            let ty = Type::of(field.data_type()).unwrap_or(Type::Dynamic);
            Field::clone(field).with_data_type(ty.arrow())
        };
        let position = Field::new(POSITION, DataType::Int64, false);
        let fields = answer.schema().fields().iter().map(in_plan).chain([position]).collect_vec();
        Self { answer, schema: Arc::new(Schema::new(fields)) }
    }

    /// The number of rows of a node that scans an answer.
    pub fn rows_of(node: &LogicalPlan) -> Option<usize> {
        let LogicalPlan::TableScan(scan) = node else { return None };
        Some(provider_of::<Self>(scan)?.answer.num_rows())
    }
}

/// These columns of one of an answer's batches.
fn read(
    answer: &Answer,
    index: usize,
    wanted: &[usize],
    schema: &SchemaRef,
) -> Result<RecordBatch> {
    let batch = answer.batch(index)?;
    let (first, rows) = ((index as i64) << 32, batch.num_rows());
    let column = |&at: &usize| match batch.columns().get(at) {
        None => Ok(Arc::new(Int64Array::from_iter_values(first..first + rows as i64)) as ArrayRef),
        Some(cells) if Type::of(cells.data_type()).is_some() => Ok(cells.clone()),
        Some(mixed) => (TO_DYNAMIC.run)(std::slice::from_ref(mixed)),
    };
    let (columns, options) = (wanted.iter().map(column).try_collect()?, RecordBatchOptions::new());
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        columns,
        &options.with_row_count(Some(rows)),
    )?)
}

#[async_trait]
impl TableProvider for AnswerTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        _filters: &[Expr],
        _limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let all = || (0..self.schema.fields().len()).collect();
        let wanted: Arc<[usize]> = projection.cloned().unwrap_or_else(all).into();
        let schema = Arc::new(self.schema.project(&wanted)?);
        let piece = |index| {
            let (answer, wanted, schema) = (self.answer.clone(), wanted.clone(), schema.clone());
            Piece::new(move || read(&answer, index, &wanted, &schema), None)
        };
        let pieces = (0..self.answer.batch_count()).map(piece).collect();
        let rows = self.answer.num_rows() as u64;
        let partitions =
            Task::worthwhile_shares(rows, 0).clamp(1, state.config().target_partitions());
        Ok(Arc::new(AnswerExec::new(schema, pieces, partitions, rows)))
    }
}

/// A batch, which is read when it is needed.
#[derive(Clone)]
pub(crate) struct Piece {
    pub read: Arc<dyn Fn() -> Result<RecordBatch> + Send + Sync>,
    /// For each row, the ordinal of the recording that it goes with.
    pub owners: Option<Arc<[u32]>>,
    distinct_owners: Arc<[u32]>,
}

impl Piece {
    pub fn new(
        read: impl Fn() -> Result<RecordBatch> + Send + Sync + 'static,
        owners: Option<Vec<u32>>,
    ) -> Self {
        let distinct_owners = owners.iter().flatten().copied().dedup().unique().collect();
        Self { read: Arc::new(read), owners: owners.map(Into::into), distinct_owners }
    }

    /// `None` if no row is left. A piece without owners goes with every recording.
    fn only(&self, ordinals: &HashSet<usize>) -> Option<Self> {
        let is_wanted = |owner: &u32| ordinals.contains(&(*owner as usize));
        if self.distinct_owners.iter().all(is_wanted) {
            return Some(self.clone());
        }
        let owners = self.owners.as_ref().filter(|_| self.distinct_owners.iter().any(is_wanted))?;
        let (read, kept) = (self.read.clone(), owners.iter().map(is_wanted).collect_vec());
        let kept = BooleanArray::from(kept);
        let owners = owners.iter().copied().filter(is_wanted).collect();
        Some(Self::new(move || Ok(filter_record_batch(&read()?, &kept)?), Some(owners)))
    }
}

/// Each partition gives a consecutive share of the pieces.
pub(crate) struct AnswerExec {
    pub pieces: Vec<Piece>,
    pub rows: u64,
    properties: Arc<PlanProperties>,
}

impl AnswerExec {
    pub fn new(schema: SchemaRef, pieces: Vec<Piece>, partitions: usize, rows: u64) -> Self {
        let properties = leaf_properties(EquivalenceProperties::new(schema), partitions);
        Self { pieces, rows, properties }
    }

    /// Gives each row to the recording that `owner` names for its value in `column`.
    pub(super) fn dealt(&self, column: usize, owner: impl Fn(Value) -> usize) -> Result<Self> {
        let deal = |piece: &Piece| -> Result<_> {
            let (batch, read) = ((piece.read)()?, piece.read.clone());
            let values = Values::new(batch.column(column))?;
            let owners = (0..batch.num_rows()).map(|row| owner(values.get(row)) as u32);
            Ok(Piece::new(move || read(), Some(owners.collect())))
        };
        Ok(self.with(self.pieces.iter().map(deal).try_collect()?))
    }

    /// The rows that go with the recordings of these ordinals.
    pub(super) fn only(&self, ordinals: &HashSet<usize>) -> Self {
        self.with(self.pieces.iter().filter_map(|piece| piece.only(ordinals)).collect())
    }

    fn with(&self, pieces: Vec<Piece>) -> Self {
        Self { pieces, rows: self.rows, properties: self.properties.clone() }
    }
}

impl fmt::Debug for AnswerExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

impl DisplayAs for AnswerExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "AnswerExec: rows={}", self.rows)
    }
}

impl ExecutionPlan for AnswerExec {
    fn name(&self) -> &str {
        "AnswerExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        _: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (pieces, count) = (self.pieces.len(), self.properties.partitioning.partition_count());
        let share =
            self.pieces[pieces * partition / count..pieces * (partition + 1) / count].to_vec();
        let batches = share.into_iter().map(|piece| (piece.read)());
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), futures::stream::iter(batches))))
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        Ok(leaf_statistics(&self.properties, self.rows, partition))
    }
}
