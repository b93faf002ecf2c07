//! A plan, with the order in which SQLite would give its rows.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, NullEquality, Result};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    Aggregate, EmptyRelation, Expr, ExprSchemable, Filter, Join, JoinConstraint, JoinType, Limit,
    LogicalPlan, Operator, Projection, Sort, SortExpr, lit,
};

use super::Binder;
use super::typed::{apply, balanced};
use crate::execution::AnswerTable;
use crate::expressions::place::{DESCENDING, NULLS_FIRST, SORT_KEY};
use crate::types::refuse;

/// DataFusion keeps no order from one operator to the next, but users rely on SQLite's: of an
/// ordered view, of groups, of a table. So the order travels as sort keys beside the plan, and costs
/// nothing until it can show: in the result, under `LIMIT`, in ties, in `group_concat`.
pub(super) struct Ordered {
    pub(super) plan: LogicalPlan,
    pub(super) order: Vec<SortExpr>,
}

impl Ordered {
    pub(super) fn unordered(plan: LogicalPlan) -> Self {
        Self { plan, order: Vec::new() }
    }

    /// The one row of a `SELECT` without `FROM`.
    pub(super) fn single() -> Self {
        let schema = Arc::new(DFSchema::empty());
        Self::unordered(LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: true, schema }))
    }

    /// Orders by `keys`, and their ties as before.
    pub(super) fn order_by(&mut self, keys: Vec<SortExpr>) {
        self.order = then_by(keys, &self.order);
    }

    pub(super) fn filter(self, conditions: Vec<Expr>) -> Result<Self> {
        let Some(condition) = balanced(conditions, Expr::and) else { return Ok(self) };
        let plan = LogicalPlan::Filter(Filter::try_new(condition, self.plan.into())?);
        Ok(Self { plan, order: self.order })
    }

    /// Pairs the rows as nested loops would, `self` outermost.
    pub(super) fn join(self, right: Self, kind: JoinType, conditions: Vec<Expr>) -> Result<Self> {
        let condition = balanced(conditions, Expr::and);
        let join = Join::try_new(
            self.plan.into(),
            right.plan.into(),
            Vec::new(),
            condition.or((kind != JoinType::Inner).then(|| lit(true))),
            kind,
            JoinConstraint::On,
            NullEquality::NullEqualsNothing,
            false,
        )?;
        let mut order = self.order;
        if matches!(kind, JoinType::Right | JoinType::Full) {
            // The right side's unmatched rows come last.
            order.iter_mut().take(1).for_each(|key| key.nulls_first = false);
        }
        order.extend(right.order);
        Ok(Self { plan: LogicalPlan::Join(join), order })
    }

    pub(super) fn limit(self, skip: i64, fetch: Option<i64>) -> Result<Self> {
        if skip == 0 && fetch.is_none() {
            return Ok(self);
        }
        let order = self.order.clone();
        let (skip, fetch) = (Some(lit(skip).into()), fetch.map(|rows| lit(rows).into()));
        Ok(Self {
            plan: LogicalPlan::Limit(Limit { skip, fetch, input: self.sorted()?.into() }),
            order,
        })
    }

    pub(super) fn sorted(self) -> Result<LogicalPlan> {
        if self.order.is_empty() {
            return Ok(self.plan);
        }
        Ok(LogicalPlan::Sort(Sort { expr: self.order, input: self.plan.into(), fetch: None }))
    }

    /// One integer that sorts as the order does, if there is one.
    pub(super) fn position(&self) -> Option<Expr> {
        match &self.order[..] {
            [] => Some(lit(0_i64)),
            [SortExpr { expr, asc: true, nulls_first: true }] => {
                (expr.get_type(self.plan.schema()).ok()? == DataType::Int64).then(|| expr.clone())
            }
            _ => None,
        }
    }

    /// Whether the rows come straight from a join that is not on equalities alone, and so may be
    /// far more than those of its tables.
    pub(super) fn may_multiply(&self) -> bool {
        let mut pending = vec![&self.plan];
        let (mut joins, mut conditions) = (Vec::new(), Vec::new());
        while let Some(node) = pending.pop() {
            match node {
                LogicalPlan::Projection(_) => {}
                LogicalPlan::Filter(filter) => {
                    conditions.extend(split_conjunction(&filter.predicate))
                }
                LogicalPlan::Join(join) => {
                    conditions.extend(join.filter.iter().flat_map(split_conjunction));
                    joins.push(join);
                }
                _ => continue,
            }
            pending.extend(node.inputs());
        }
        joins.into_iter().any(|join| {
            let reads = |expr: &Expr, side: &LogicalPlan| {
                expr.column_refs().into_iter().any(|column| side.schema().has_column(column))
            };
            let between = conditions
                .iter()
                .filter(|expr| reads(expr, &join.left) && reads(expr, &join.right));
            let (equalities, others): (Vec<&&Expr>, Vec<_>) = between.partition(
                |expr| matches!(expr, Expr::BinaryExpr(test) if test.op == Operator::Eq),
            );
            // Views test each event against a small table with a row for each recording.
            equalities.is_empty() || !(others.is_empty() || is_computed(&join.right))
        })
    }

    /// Whether the plan has every column that `expr` reads.
    pub(super) fn provides(&self, expr: &Expr) -> bool {
        expr.column_refs().into_iter().all(|column| self.plan.schema().has_column(column))
    }
}

/// Whether these are rows that the session has already computed.
fn is_computed(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(projection) => is_computed(&projection.input),
        LogicalPlan::TableScan(scan) => datafusion::datasource::source_as_provider(&scan.source)
            .is_ok_and(|table| table.downcast_ref::<AnswerTable>().is_some()),
        _ => false,
    }
}

impl Binder<'_> {
    /// Has the plan compute each expression, and replaces the expression by that column.
    pub(super) fn compute<'e>(
        &mut self,
        plan: LogicalPlan,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<LogicalPlan> {
        let mut computed: Vec<(Expr, Expr)> = Vec::new();
        for expr in exprs.into_iter().filter(|expr| !matches!(expr, Expr::Column(_))) {
            let known = computed.iter().find(|(known, _)| known == expr && !expr.is_volatile());
            if let Some((_, column)) = known {
                *expr = column.clone();
            } else {
                let column = Expr::Column(self.fresh("value"));
                computed.push((std::mem::replace(expr, column.clone()), column));
            }
        }
        if computed.is_empty() {
            return Ok(plan);
        }
        let kept = plan.schema().columns().into_iter().map(Expr::Column);
        let added =
            computed.into_iter().map(|(expr, column)| expr.alias(column.qualified_name().1));
        let all = kept.chain(added).collect();
        project(plan, all)
    }

    /// Groups by `keys`, and replaces each by its column. The aggregates are aliased.
    pub(super) fn aggregate_by(
        &mut self,
        plan: LogicalPlan,
        keys: &mut [Expr],
        mut aggregates: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        let plan = self.compute(plan, keys.iter_mut())?;
        let distinct: Vec<_> = itertools::Itertools::unique(keys.iter()).cloned().collect();
        if distinct.is_empty() && aggregates.is_empty() {
            aggregates.push(datafusion::functions_aggregate::count::count(lit(1_i64)));
        }
        Ok(LogicalPlan::Aggregate(Aggregate::try_new(plan.into(), distinct, aggregates)?))
    }
}

pub(super) fn project(plan: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Projection(Projection::try_new(exprs, plan.into())?))
}

/// Both lists, less the keys that cannot matter.
pub(super) fn then_by(first: Vec<SortExpr>, then: &[SortExpr]) -> Vec<SortExpr> {
    let mut keys: Vec<SortExpr> = Vec::new();
    for key in first.into_iter().chain(then.iter().cloned()) {
        if key.expr.as_literal().is_none() && keys.iter().all(|known| known.expr != key.expr) {
            keys.push(key);
        }
    }
    keys
}

/// A row's place in `order`, as bytes that an aggregate can compare.
pub(super) fn place(order: &[SortExpr]) -> Expr {
    let args = order.iter().flat_map(|key| {
        let flags = i64::from(!key.asc) * DESCENDING + i64::from(key.nulls_first) * NULLS_FIRST;
        [key.expr.clone(), lit(flags)]
    });
    apply(SORT_KEY, if order.is_empty() { vec![lit(0_i64), lit(0_i64)] } else { args.collect() })
}

pub(super) fn correlated() -> datafusion::common::DataFusionError {
    refuse(
        "a subquery that depends on the outer row other than by equalities in its WHERE, or a search for the nearest row",
    )
}
