//! Finds for each row the nearest value of a subquery, such as the start of the next kernel.
//!
//! The rows of both are sorted together, and a running `min` or `max` carries the subquery's values
//! to the rows that follow. That takes one sort, where a join would make every pair.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::{Column, Result, ScalarValue};
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{
    Expr, ExprSchemable, LogicalPlan, Operator, Union, Window, WindowFrameBound, lit,
};
use itertools::Itertools;

use super::Binder;
use super::over::rows_up_to;
use super::rows::{Ordered, correlated, project};
use super::typed::null;
use crate::types::Type;

/// A condition `inner op outer` of a subquery, by `<`, `<=`, `>` or `>=`.
#[derive(Clone)]
pub(super) struct Bound {
    pub inner: Expr,
    pub op: Operator,
    pub outer: Expr,
}

impl Bound {
    /// Whether the nearest value is the least of those that pass.
    pub fn wants_least(&self) -> bool {
        matches!(self.op, Operator::Gt | Operator::GtEq)
    }
}

pub(super) struct Nearest {
    rows: LogicalPlan,
    /// Expressions over the outer row, each with one over `rows` that it must equal.
    keys: Vec<(Expr, Expr)>,
    bound: Bound,
    /// NULL where no row passes.
    pub column: Column,
}

impl Nearest {
    pub fn new(
        rows: LogicalPlan,
        keys: Vec<(Expr, Expr)>,
        bound: Bound,
        column: Column,
    ) -> Result<Self> {
        let type_of = |expr: &Expr| expr.get_type(rows.schema()).ok();
        let is_exact =
            |key: &Expr| matches!(type_of(key), Some(DataType::Int64 | DataType::Utf8View));
        if type_of(&bound.inner) != Some(DataType::Int64) || !keys.iter().all(|it| is_exact(&it.1))
        {
            return Err(correlated());
        }
        Ok(Self { rows, keys, bound, column })
    }

    pub fn outer_values(&self) -> impl Iterator<Item = &Expr> {
        self.keys.iter().map(|(outer, _)| outer).chain([&self.bound.outer])
    }
}

impl Binder<'_> {
    /// Gives `outer` the column of nearest values.
    pub(super) fn add_nearest(&mut self, outer: Ordered, nearest: Nearest) -> Result<Ordered> {
        let Nearest { rows, keys, bound, column } = nearest;
        let compared = keys.iter().map(|(_, inner)| inner).chain([&bound.inner]);
        let inner =
            Ordered::unordered(rows).filter(compared.cloned().map(Expr::is_not_null).collect())?;

        let mut stacked: Vec<(Column, [Expr; 2])> = Vec::new();
        let mut stack = |hint: &str, of_outer: Expr, of_inner: Expr| {
            let column = self.fresh(hint);
            stacked.push((column.clone(), [of_outer, of_inner]));
            Expr::Column(column)
        };
        let mut restored = Vec::new();
        for (table, field) in outer.plan.schema().iter() {
            let (own, absent) =
                (Column::from((table, field)), ScalarValue::try_from(field.data_type())?);
            let value = stack(field.name(), Expr::Column(own), lit(absent));
            restored.push(value.alias_qualified(table.cloned(), field.name()));
        }
        let partition_by =
            keys.into_iter().map(|(outer, inner)| stack("key", outer, inner)).collect();
        let time = stack("time", bound.outer.clone(), bound.inner.clone());
        let is_inner = stack("is_inner", lit(0_i64), lit(1_i64));
        let found = stack("found", null(Type::Integer), bound.inner.clone());

        let arm = |(side, plan): (usize, LogicalPlan)| {
            let named =
                stacked.iter().map(|(column, values)| values[side].clone().alias(&column.name));
            project(plan, named.collect()).map(Arc::new)
        };
        let arms = [outer.plan, inner.plan].into_iter().enumerate().map(arm).try_collect()?;
        let both = LogicalPlan::Union(Union::try_new(arms)?);

        let extreme = if bound.wants_least() { min_udaf() } else { max_udaf() };
        let is_strict = matches!(bound.op, Operator::Lt | Operator::Gt);
        let mut running = WindowFunction::new(extreme, vec![found]);
        running.params.partition_by = partition_by;
        running.params.order_by =
            vec![time.sort(!bound.wants_least(), true), is_inner.clone().sort(is_strict, true)];
        running.params.window_frame = rows_up_to(WindowFrameBound::CurrentRow);
        let running = Window::try_new(vec![Expr::from(running).alias(&column.name)], both.into())?;

        let own = Ordered::unordered(LogicalPlan::Window(running))
            .filter(vec![is_inner.eq(lit(0_i64))])?;
        restored.push(Expr::Column(column));
        Ok(Ordered { plan: project(own.plan, restored)?, order: outer.order })
    }
}
