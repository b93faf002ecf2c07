//! A table or view that a scan serves, as DataFusion sees it.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::datasource::DefaultTableSource;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{
    BinaryExpr, Expr as Filter, LogicalPlan, Operator, TableProviderFilterPushDown, TableScan,
    TableType,
};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionConfig;
use itertools::Itertools;
use rocpd_cell::{ColumnBuilder, Reading};
use rocpd_scan::{Bound, Expr, ScanColumn, ScanTable, Sieve, StoredColumn, Task};

use super::scan::ScanExec;
use crate::{Error, Monitor};

/// In the configuration of a plan that is made for workers.
pub(crate) struct WorkerCount(pub usize);

impl WorkerCount {
    pub fn of(config: &SessionConfig) -> Option<usize> {
        config.get_extension::<Self>().map(|count| count.0)
    }
}

pub(super) fn provider_of<P: TableProvider>(scan: &TableScan) -> Option<&P> {
    scan.source.downcast_ref::<DefaultTableSource>()?.table_provider.downcast_ref()
}

/// One query's use of a scan, with the monitor that can cancel it.
pub(crate) struct ScanProvider {
    pub table: Arc<ScanTable>,
    monitor: Monitor,
}

impl ScanProvider {
    pub fn new(table: &Arc<ScanTable>, monitor: &Monitor) -> Arc<Self> {
        Arc::new(Self { table: table.clone(), monitor: monitor.clone() })
    }

    /// The provider behind a node that scans one.
    pub fn of(node: &LogicalPlan) -> Option<(&Self, &TableScan)> {
        let LogicalPlan::TableScan(scan) = node else { return None };
        Some((provider_of(scan)?, scan))
    }

    pub(super) fn plan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Filter],
    ) -> datafusion::error::Result<ScanExec> {
        let verdicts =
            filters.iter().filter_map(|filter| self.passing(state, filter)).collect_vec();
        let passes = |index: &usize| verdicts.iter().all(|verdict| verdict[*index]);
        let kept = (0..self.table.recordings().len()).filter(passes);
        let recordings = kept.map(|index| self.table.recordings()[index].clone()).collect_vec();

        let rows = self.table.estimate_rows(&recordings).map_err(Error::from)?;
        // What has one partition is taken to be whole, and so could not be spread over workers.
        let is_local = WorkerCount::of(state.config()).is_none();
        let partitions =
            if is_local { Task::worthwhile_shares(rows, recordings.len()) } else { usize::MAX };
        let shares =
            Task::share_out(&recordings, partitions.min(state.config().target_partitions()));

        let positions =
            projection.cloned().unwrap_or_else(|| (0..self.table.shape().columns.len()).collect());
        let bounds = filters.iter().filter_map(|filter| bound_of(filter, self.table.columns()));
        let sieves = filters.iter().filter_map(|filter| self.sieve(state, filter));
        let early = (bounds.collect(), sieves.collect());
        let scan = self.table.project(&positions, early, Reading::Exact, &self.monitor);
        let scan = ScanExec::new(scan, shares, rows);
        // Such facts do not reach the operators that another worker runs.
        if is_local { scan.with_constants() } else { Ok(scan) }
    }

    /// The position and the place in the shape of the only column of a filter, if it is looked up.
    fn looked_up(&self, filter: &Filter) -> Option<(usize, &StoredColumn)> {
        let column = filter.column_refs().into_iter().exactly_one().ok()?;
        let position = self.table.schema().index_of(&column.name).ok()?;
        match &self.table.shape().columns[position].value {
            Expr::Stored(stored) if stored.step > 0 && !filter.is_volatile() => {
                Some((position, stored))
            }
            _ => None,
        }
    }

    fn sieve(&self, state: &dyn Session, filter: &Filter) -> Option<Sieve> {
        let (position, stored) = self.looked_up(filter)?;
        let test = self.test_of(state, filter, &[position])?;
        Some(Sieve::new((stored.step, &stored.name), move |values| test(vec![values.clone()])))
    }

    /// A filter as a function of the columns at these positions.
    fn test_of(
        &self,
        state: &dyn Session,
        filter: &Filter,
        positions: &[usize],
    ) -> Option<impl Fn(Vec<ArrayRef>) -> Option<BooleanArray> + Send + Sync + use<>> {
        let schema = Arc::new(self.table.schema().project(positions).ok()?);
        let named = DFSchema::try_from(schema.clone()).ok()?;
        let filter = state.create_physical_expr(unnormalize_col(filter.clone()), &named).ok()?;
        Some(move |columns| {
            let batch = RecordBatch::try_new(schema.clone(), columns).ok()?;
            let passes = filter.evaluate(&batch).ok()?.into_array(batch.num_rows()).ok()?;
            passes.as_boolean_opt().cloned()
        })
    }

    /// The columns of a filter, if it can be decided for whole recordings.
    fn deciding_columns(&self, filter: &Filter) -> Option<Vec<usize>> {
        let position = |name| {
            let position = self.table.schema().index_of(name).ok()?;
            let value = &self.table.shape().columns[position].value;
            let is_known = |recording: &Arc<_>| self.table.known_value(value, recording).is_some();
            self.table.recordings().iter().all(is_known).then_some(position)
        };
        let columns = filter.column_refs().into_iter().map(|column| position(&column.name));
        columns.collect::<Option<Vec<_>>>().filter(|c| !c.is_empty() && !filter.is_volatile())
    }

    /// Which recordings can have rows that pass the filter. `None` if that cannot be told.
    fn passing(&self, state: &dyn Session, filter: &Filter) -> Option<Vec<bool>> {
        let positions = self.deciding_columns(filter)?;
        let values = |&position: &usize| {
            let column = &self.table.shape().columns[position];
            let mut values = ColumnBuilder::new(column.class(), Reading::Exact);
            for recording in self.table.recordings() {
                values.push(self.table.known_value(&column.value, recording)?).ok()?;
            }
            Some(values.finish())
        };
        let columns = positions.iter().map(values).collect::<Option<_>>()?;
        let passes = self.test_of(state, filter, &positions)?(columns)?;
        Some(passes.iter().map(|passes| passes == Some(true)).collect())
    }
}

impl fmt::Debug for ScanProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table.fmt(f)
    }
}

#[async_trait]
impl TableProvider for ScanProvider {
    fn schema(&self) -> SchemaRef {
        self.table.schema().clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Filter],
    ) -> datafusion::error::Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Filter| {
            let is_bound = bound_of(filter, self.table.columns()).is_some();
            match is_bound
                || self.looked_up(filter).is_some()
                || self.deciding_columns(filter).is_some()
            {
                true => TableProviderFilterPushDown::Inexact,
                false => TableProviderFilterPushDown::Unsupported,
            }
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Filter],
        _limit: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(self.plan(state, projection, filters)?))
    }
}

/// Whether a plan, whose unused columns have been dropped, reads `job_start` or `job_end`.
pub(crate) fn uses_job_clock(plan: &LogicalPlan) -> bool {
    let uses = |node: &LogicalPlan| {
        let Some((provider, scan)) = ScanProvider::of(node) else { return Ok(false) };
        let is_read = |name| scan.projected_schema.has_column_with_unqualified_name(name);
        Ok(provider.table.columns().iter().any(|it| it.value.uses_job_clock() && is_read(&it.name)))
    };
    plan.exists(uses).unwrap_or(true)
}

/// A comparison with a number that the scan can apply early. The plan keeps its filter.
fn bound_of(filter: &Filter, columns: &[ScanColumn]) -> Option<Bound> {
    let Filter::BinaryExpr(BinaryExpr { left, op, right }) = filter else { return None };
    let (column, operator, number) = match (left.as_ref(), right.as_ref()) {
        (Filter::Column(column), Filter::Literal(number, _)) => (column, *op, number),
        (Filter::Literal(number, _), Filter::Column(column)) => (column, op.swap()?, number),
        _ => return None,
    };
    let ScalarValue::Int64(Some(number)) = *number else { return None };
    let allowed = match operator {
        Operator::Eq => number..=number,
        Operator::Lt | Operator::LtEq => i64::MIN..=number,
        Operator::Gt | Operator::GtEq => number..=i64::MAX,
        _ => return None,
    };
    Bound::new(&columns.iter().find(|known| known.name == column.name)?.value, allowed)
}
