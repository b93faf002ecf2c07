//! `UNION`, `INTERSECT`, `EXCEPT` and `VALUES`.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::common::{DFSchema, Result};
use datafusion::functions_aggregate::min_max::{max, min};
use datafusion::logical_expr::{Expr, LogicalPlan, Union, Values, lit};
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};

use super::aggregate::is_own_key;
use super::expr::without_collate;
use super::rows::{Ordered, place, project};
use super::scope::Frame;
use super::select::{collated, ordinal, sort_key};
use super::typed::{Affinity, Collation, Typed, common_type, null};
use super::{Binder, BoundQuery, Output, same_name};
use crate::expressions::FIRST;
use crate::types::{Type, refuse};

impl Binder<'_> {
    pub(super) fn compound(
        &mut self,
        body: &SetExpr,
        order: &[ast::OrderByExpr],
    ) -> Result<BoundQuery> {
        let (first, rest) = flatten(body);
        let mut arms = vec![self.arm(first)?];
        let named = order.iter().map(|term| column_named(&arms[0].outputs, &term.expr));
        let sorted: Vec<usize> = named.collect::<Result<_>>()?;
        for (operator, arm) in rest {
            let arm = self.arm(arm)?;
            match operator {
                None => arms.push(arm),
                Some(operator) => {
                    let left = self.union_all(arms)?;
                    arms = vec![self.set_operation(operator, left, arm)?];
                }
            }
        }
        let mut all = self.union_all(arms)?;
        let keys = order.iter().zip(sorted).map(|(term, column)| {
            Ok(sort_key(&collated(all.outputs[column].value.clone(), &term.expr)?, term))
        });
        all.rows.order_by(keys.collect::<Result<_>>()?);
        Ok(all)
    }

    pub(super) fn arm(&mut self, arm: &SetExpr) -> Result<BoundQuery> {
        match arm {
            SetExpr::Select(select) => self.simple(select, &[]),
            SetExpr::Values(values) => self.values(values),
            SetExpr::Query(query) => self.query(query),
            _ => Err(refuse("a statement that is not a query")),
        }
    }

    pub(super) fn union_all(&mut self, mut arms: Vec<BoundQuery>) -> Result<BoundQuery> {
        if arms.len() == 1 {
            return Ok(arms.remove(0));
        }
        Ok(self.stack(arms)?.0)
    }

    /// Gives the rows of one arm after another, and the column that holds their arm's index.
    fn stack(&mut self, arms: Vec<BoundQuery>) -> Result<(BoundQuery, Expr)> {
        let mut outputs = arms[0].outputs.clone();
        let mut columns: Vec<(Expr, Vec<Expr>)> = Vec::new();
        for (at, output) in outputs.iter_mut().enumerate() {
            let values: Vec<_> = arms.iter().map(|arm| &arm.outputs[at].value).collect();
            let column = Expr::Column(self.fresh(output.name.as_deref().unwrap_or("column")));
            output.value = merged(column.clone(), &values)?;
            if output.value.ty != Type::Null {
                columns
                    .push((column, values.iter().map(|value| value.to(output.value.ty)).collect()));
            }
        }
        let index = Expr::Column(self.fresh("arm"));
        columns.push((index.clone(), (0..arms.len() as i64).map(lit).collect()));

        // One column holds each arm's own order: a plain position if that will do for all of them.
        let positions: Option<Vec<_>> = arms.iter().map(|arm| arm.rows.position()).collect();
        let places = || arms.iter().map(|arm| place(&arm.rows.order)).collect();
        let within = Expr::Column(self.fresh("order"));
        columns.push((within.clone(), positions.unwrap_or_else(places)));
        let order = vec![index.clone().sort(true, true), within.sort(true, true)];

        let inputs = arms.into_iter().enumerate().map(|(arm, relation)| {
            let named = |(column, exprs): &(Expr, Vec<Expr>)| {
                exprs[arm].clone().alias(column.qualified_name().1)
            };
            project(relation.rows.plan, columns.iter().map(named).collect()).map(Arc::new)
        });
        let plan = LogicalPlan::Union(Union::try_new(inputs.collect::<Result<_>>()?)?);
        Ok((BoundQuery { rows: Ordered { plan, order }, outputs }, index))
    }

    /// Groups the rows of both sides, and keeps a group by the sides that it came from.
    fn set_operation(
        &mut self,
        operator: SetOperator,
        left: BoundQuery,
        right: BoundQuery,
    ) -> Result<BoundQuery> {
        let (BoundQuery { rows, mut outputs }, side) = self.stack(vec![left, right])?;
        let (lowest, highest) = (self.fresh("first_side"), self.fresh("last_side"));
        let mut aggregates =
            vec![min(side.clone()).alias(&lowest.name), max(side).alias(&highest.name)];
        let mut keys: Vec<_> = outputs.iter().map(|output| output.value.key()).collect();
        for Output { value, .. } in outputs.iter_mut().filter(|output| !is_own_key(&output.value)) {
            let column = self.fresh("value");
            let first = FIRST.udaf().call(vec![value.expr.clone(), place(&rows.order)]);
            aggregates.push(first.alias(&column.name));
            value.expr = Expr::Column(column);
        }
        let plan = self.aggregate_by(rows.plan, &mut keys, aggregates)?;
        let (lowest, highest) = (Expr::Column(lowest), Expr::Column(highest));
        let conditions = match operator {
            SetOperator::Union => vec![],
            SetOperator::Intersect => vec![lowest.not_eq(highest)],
            SetOperator::Except | SetOperator::Minus => vec![highest.eq(lit(0_i64))],
        };
        let order = keys.into_iter().map(|key| key.sort(true, true)).collect();
        Ok(BoundQuery { rows: Ordered { plan, order }.filter(conditions)?, outputs })
    }

    fn values(&mut self, values: &ast::Values) -> Result<BoundQuery> {
        let (rows, _) = self.within_plain(Frame::default(), |binder| {
            values.rows.iter().map(|row| binder.exprs(row.iter())).collect::<Result<Vec<_>>>()
        })?;
        let is_plain =
            |value: &Typed| value.expr.as_literal().is_some() && value.affinity == Affinity::None;
        if !rows.iter().flatten().all(is_plain) {
            return Err(refuse("VALUES of something other than constants"));
        }
        let position = self.fresh("position");
        let mut fields = vec![Field::new(&position.name, Type::Integer.arrow(), false)];
        let mut cells: Vec<_> = (0..rows.len() as i64).map(|row| vec![lit(row)]).collect();
        let mut outputs = Vec::new();
        for at in 0..rows.first().map_or(0, Vec::len) {
            let name = format!("column{}", at + 1);
            let column = self.fresh(&name);
            let values: Vec<_> = rows.iter().map(|row| &row[at]).collect();
            let value = merged(Expr::Column(column.clone()), &values)?;
            if value.ty != Type::Null {
                fields.push(Field::new(column.name, value.ty.arrow(), true));
                cells.iter_mut().zip(values).for_each(|(row, cell)| row.push(cell.to(value.ty)));
            }
            outputs.push(Output { name: Some(name), is_alias: true, value });
        }
        let schema = Arc::new(DFSchema::try_from(Schema::new(fields))?);
        let plan = LogicalPlan::Values(Values { schema, values: cells });
        let order = vec![Expr::Column(position).sort(true, true)];
        Ok(BoundQuery { rows: Ordered { plan, order }, outputs })
    }
}

/// The first arm, and the others with their operators, `None` for `UNION ALL`.
///
/// In SQLite all operators bind alike, from the left, so the shape of the tree means nothing.
pub(super) fn flatten(body: &SetExpr) -> (&SetExpr, Vec<(Option<SetOperator>, &SetExpr)>) {
    let (mut arms, mut pending) = (Vec::new(), vec![(None, body)]);
    while let Some((before, next)) = pending.pop() {
        match next {
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let operator = (*set_quantifier != SetQuantifier::All).then_some(*op);
                pending.extend([(operator, &**right), (before, &**left)]);
            }
            arm => arms.push((before, arm)),
        }
    }
    (arms.remove(0).1, arms)
}

/// The column that holds one value of each arm.
fn merged(column: Expr, values: &[&Typed]) -> Result<Typed> {
    if values.iter().any(|value| value.collation.unwrap_or_default() != Collation::Binary) {
        return Err(refuse("a collation in a compound's column"));
    }
    let ty = common_type(values.iter().copied());
    let agree = values.iter().all(|value| value.affinity == values[0].affinity);
    Ok(Typed {
        affinity: if agree { values[0].affinity } else { Affinity::Unsure },
        maybe_json: values.iter().any(|value| value.maybe_json),
        ..Typed::new(if ty == Type::Null { null(ty) } else { column }, ty)
    })
}

/// The index of the column that a term of a compound's `ORDER BY` means.
fn column_named(outputs: &[Output], term: &ast::Expr) -> Result<usize> {
    let at = match without_collate(term) {
        ast::Expr::Identifier(name) => {
            let is_named =
                |output: &Output| output.name.as_deref().is_some_and(|n| same_name(n, &name.value));
            outputs.iter().position(|output| output.is_alias && is_named(output)).or_else(|| {
                let column = &outputs.iter().find(|output| is_named(output))?.value.expr;
                outputs.iter().position(|output| output.value.expr == *column)
            })
        }
        other => ordinal(other).filter(|at| *at < outputs.len()),
    };
    at.ok_or_else(|| refuse("a compound that is ordered by other than its first arm's names"))
}
