//! Subqueries in expressions.
//!
//! One that gives a single value runs before the query, and becomes a constant. One that depends on
//! the row is grouped by what it compares with the row, and joined.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Result, ScalarValue};
use datafusion::functions_aggregate::count::count;
use datafusion::functions_aggregate::min_max::max;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, lit, not};
use rocpd_cell::{OwnedValue, Value};
use sqlparser::ast::{self, SetExpr};

use super::aggregate::Aggregates;
use super::compare::comparable;
use super::expr::negate;
use super::nearest::{Bound, Nearest};
use super::rows::{Ordered, correlated, project};
use super::scope::Frame;
use super::select::{Limit, Select, order_terms};
use super::typed::{Typed, balanced, choose, null};
use super::{Binder, BoundQuery};
use crate::Answer;
use crate::execution::drop_unused_columns;
use crate::expressions::{SCALAR_SUBQUERY, UNLESS_IN_DOUBT};
use crate::types::{Builder, Type, refuse};

/// A subquery of at most one row and one column.
pub(super) enum Scalar {
    Pending(Box<LogicalPlan>),
    Known(ScalarValue),
}

/// What a subquery adds to each row of its `SELECT`.
pub(super) enum Lookup {
    Join(Box<Matching>),
    Nearest(Box<Nearest>),
}

impl Lookup {
    pub(super) fn feeds(&self, expr: &Expr) -> bool {
        expr.column_refs().into_iter().any(|column| match self {
            Self::Join(matching) => matching.plan.schema().has_column(column),
            Self::Nearest(nearest) => nearest.column == *column,
        })
    }
}

/// A join that matches each row at most once.
pub(super) struct Matching {
    plan: LogicalPlan,
    /// Expressions over the row, each with the column of `plan` that it must equal.
    keys: Vec<(Expr, Expr)>,
    kind: JoinType,
}

impl Matching {
    fn is_matched(&self) -> Expr {
        self.keys[0].1.clone().is_not_null()
    }
}

enum Subquery {
    Alone(Box<BoundQuery>),
    Correlated(Box<Select>, Limit),
}

impl Binder<'_> {
    pub(super) fn join_lookup(&mut self, rows: Ordered, lookup: Lookup) -> Result<Ordered> {
        let is_at_hand = |outer: &Expr| rows.provides(outer) && !outer.is_volatile();
        match lookup {
            Lookup::Join(it) if it.keys.iter().all(|(outer, _)| is_at_hand(outer)) => {
                let conditions =
                    it.keys.into_iter().map(|(outer, inner)| outer.eq(inner)).collect();
                rows.join(Ordered::unordered(it.plan), it.kind, conditions)
            }
            Lookup::Nearest(it) if it.outer_values().all(is_at_hand) => self.add_nearest(rows, *it),
            _ => Err(refuse("a subquery that depends on an aggregate or a random value")),
        }
    }

    /// Gives whether a row has a match.
    fn add_lookup(&mut self, matching: Matching) -> Result<Expr> {
        let is_matched = matching.is_matched();
        self.frame()?.lookups.push(Lookup::Join(matching.into()));
        Ok(is_matched)
    }

    /// Gives the value of `bound.inner` that is nearest to the row's, among the rows of those keys.
    fn nearest(
        &mut self,
        rows: LogicalPlan,
        keys: Vec<(Expr, Expr)>,
        bound: Bound,
    ) -> Result<Expr> {
        let column = self.fresh("nearest");
        let nearest = Nearest::new(rows, keys, bound, column.clone())?;
        self.frame()?.lookups.push(Lookup::Nearest(nearest.into()));
        Ok(Expr::Column(column))
    }

    fn subquery(&mut self, query: &ast::Query) -> Result<Subquery> {
        self.stopping_early(true, |binder| binder.bind_subquery(query))
    }

    fn bind_subquery(&mut self, query: &ast::Query) -> Result<Subquery> {
        let SetExpr::Select(select) = &*query.body else {
            return Ok(Subquery::Alone(self.query(query)?.into()));
        };
        self.with_ctes(query, |binder| {
            let select = binder.select(select, order_terms(query)?)?;
            let limit = binder.limit(query)?;
            if !select.clauses.is_correlated() {
                let relation = binder.finish(select)?;
                return Ok(Subquery::Alone(binder.seal(relation, limit)?.into()));
            }
            let clauses = &select.clauses;
            let is_plain = clauses.group_by.is_empty() && clauses.having.is_none();
            if !is_plain || !select.windows.is_empty() || limit.0 > 0 || limit.1 == Some(0) {
                return Err(refuse("a correlated subquery with GROUP BY, OFFSET or a window"));
            }
            Ok(Subquery::Correlated(select.into(), limit))
        })
    }

    pub(super) fn scalar_subquery(&mut self, query: &ast::Query) -> Result<Typed> {
        let (value, expr) = match self.subquery(query)? {
            Subquery::Alone(relation) => {
                let [output] = &relation.outputs[..] else { return Err(refuse("a row value")) };
                let first = relation.rows.limit(0, Some(1))?.plan;
                (output.value.clone(), self.defer(first, &output.value)?)
            }
            Subquery::Correlated(select, _) => {
                let [output] = &select.outputs[..] else { return Err(refuse("a row value")) };
                let value = output.value.clone();
                let expr = self.look_up(*select, &value)?;
                (value, expr)
            }
        };
        self.json_values += usize::from(value.maybe_json);
        Ok(Typed { affinity: value.affinity, ..Typed::new(expr, value.ty) })
    }

    /// The value that a correlated subquery gives for each outer row.
    fn look_up(&mut self, select: Select, value: &Typed) -> Result<Expr> {
        let Select { mut rows, clauses, mut aggregates, .. } = select;
        let (mut keys, mut expr) = (clauses.correlation, value.expr.clone());
        // An aggregate has a value for a missing group too.
        let needs_match = aggregates.is_empty();
        rows.order_by(clauses.order_by.iter().filter(|_| needs_match).cloned().collect());
        // Where no row passes, SQLite computes a key from NULLs, which need not give NULL.
        let compared = keys.iter().map(|it| &it.1).chain(clauses.bound.iter().map(|it| &it.inner));
        let computed: Vec<_> = compared.filter(|key| key.try_as_col().is_none()).collect();
        if !needs_match && expr.exists(|it| Ok(computed.contains(&it)))? {
            return Err(correlated());
        }
        let mut is_matched = None;
        if let Some(bound) = clauses.bound {
            let (extreme, order) = match aggregates.only_extreme() {
                Some((column, order)) => (Some(Expr::Column(column.clone())), Some(order)),
                None => (None, clauses.order_by.first().filter(|_| needs_match)),
            };
            if !order.is_some_and(|it| it.expr == bound.inner && it.asc == bound.wants_least()) {
                return Err(correlated());
            }
            let nearest = self.nearest(rows.plan.clone(), keys.clone(), bound.clone())?;
            expr =
                replaced(expr, |it| *it == bound.inner || Some(it) == extreme.as_ref(), &nearest)?;
            (aggregates, is_matched) = (Aggregates::default(), Some(nearest.clone().is_not_null()));
            keys.push((nearest, bound.inner));
        }
        let reads_row = expr.column_refs().iter().any(|it| rows.plan.schema().has_column(it));
        if is_matched.is_none() || reads_row {
            let (outer, mut inner): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
            let plan = self.group(rows, &mut inner, &aggregates, [&mut expr])?;
            let keys = outer.into_iter().zip(inner).collect();
            is_matched = Some(self.add_lookup(Matching { plan, keys, kind: JoinType::Left })?);
        }
        match is_matched.filter(|_| needs_match && value.ty != Type::Null) {
            Some(is_matched) => Ok(choose([(is_matched, expr)], null(value.ty))),
            None => aggregates.or_empty(expr),
        }
    }

    pub(super) fn exists(&mut self, query: &ast::Query, negated: bool) -> Result<Typed> {
        let exists = match self.subquery(query)? {
            Subquery::Alone(relation) => {
                let any = Ordered::unordered(relation.rows.plan).limit(0, Some(1))?.plan;
                let found = self.fresh("found");
                let plan =
                    self.aggregate_by(any, &mut [], vec![count(lit(1_i64)).alias(&found.name)])?;
                self.defer(plan, &Typed::column(found, Type::Integer))?.gt(lit(0_i64))
            }
            Subquery::Correlated(select, _) if !select.aggregates.is_empty() => lit(true),
            Subquery::Correlated(select, _) => {
                let (rows, keys) = (select.rows.plan, select.clauses.correlation);
                match select.clauses.bound {
                    Some(bound) => self.nearest(rows, keys, bound)?.is_not_null(),
                    None => {
                        let matching = self.distinct_keys(rows, keys)?;
                        self.add_lookup(matching)?
                    }
                }
            }
        };
        Ok(negate(exists, negated))
    }

    fn distinct_keys(&mut self, plan: LogicalPlan, keys: Vec<(Expr, Expr)>) -> Result<Matching> {
        let (outer, mut inner): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
        let plan = self.aggregate_by(plan, &mut inner, Vec::new())?;
        Ok(Matching { plan, keys: outer.into_iter().zip(inner).collect(), kind: JoinType::Left })
    }

    /// The join that finds a row's values in a subquery, and whether that is correlated.
    pub(super) fn membership(
        &mut self,
        row: &ast::Expr,
        query: &ast::Query,
        kind: JoinType,
    ) -> Result<(Matching, bool)> {
        let row = self.row(row)?;
        let (plan, outputs, mut keys) = match self.subquery(query)? {
            Subquery::Alone(relation) => (relation.rows.plan, relation.outputs, Vec::new()),
            Subquery::Correlated(select, (_, None))
                if select.aggregates.is_empty()
                    && select.clauses.bound.is_none()
                    && !select.clauses.shows_outer =>
            {
                (select.rows.plan, select.outputs, select.clauses.correlation)
            }
            Subquery::Correlated(..) => return Err(correlated()),
        };
        let is_correlated = !keys.is_empty();
        if row.len() != outputs.len() {
            return Err(refuse("a row value from a subquery"));
        }
        for (value, output) in row.into_iter().zip(&outputs) {
            keys.push(comparable(&value.repeatable()?, &output.value)?);
        }
        Ok((Matching { kind, ..self.distinct_keys(plan, keys)? }, is_correlated))
    }

    pub(super) fn in_subquery(
        &mut self,
        row: &ast::Expr,
        query: &ast::Query,
        negated: bool,
    ) -> Result<Typed> {
        let volatile_calls = self.volatile_calls;
        let (lookup, is_correlated) = self.membership(row, query, JoinType::Left)?;
        if is_correlated || self.volatile_calls > volatile_calls {
            return Err(refuse("a correlated or random IN, other than as a condition of WHERE"));
        }
        let any_null = |exprs: Vec<&Expr>| {
            let tests = exprs.into_iter().map(|expr| expr.clone().is_null());
            balanced(tests.collect(), Expr::or).unwrap_or(lit(false))
        };
        let (outer, inner) = lookup.keys.iter().map(|(outer, inner)| (outer, inner)).unzip();

        // NULL if the subquery is empty, else whether it holds a NULL.
        let has_null = self.fresh("has_null");
        let summary = max(Typed::boolean(any_null(inner)).stored().0).alias(&has_null.name);
        let summary = self.aggregate_by(lookup.plan.clone(), &mut [], vec![summary])?;
        let has_null = self.defer(summary, &Typed::column(has_null, Type::Integer))?;

        let is_matched = lookup.is_matched();
        let is_in_doubt = not(is_matched.clone())
            .and(has_null.clone().is_not_null())
            .and(any_null(outer).or(has_null.eq(lit(1_i64))));
        let result = match lookup.keys.len() {
            1 => choose([(is_in_doubt, null(Type::Boolean))], is_matched),
            // Whether the other parts rule a row out would take a join of its own.
            _ => UNLESS_IN_DOUBT.udf().call(vec![is_matched, is_in_doubt]),
        };
        self.add_lookup(lookup)?;
        Ok(negate(result, negated))
    }

    /// A placeholder for `value` in the only row of `plan`, or for NULL if it has none.
    fn defer(&mut self, plan: LogicalPlan, value: &Typed) -> Result<Expr> {
        if value.ty == Type::Null {
            return Ok(null(Type::Null));
        }
        let plan = project(plan, vec![value.expr.clone().alias("value")])?;
        self.subqueries.push(Scalar::Pending(plan.into()));
        Ok(SCALAR_SUBQUERY.udf().call(vec![null(value.ty), lit(self.subqueries.len() as u64 - 1)]))
    }

    /// The value of an expression that reads no column.
    pub(super) fn evaluate(&mut self, expr: &ast::Expr) -> Result<OwnedValue> {
        let (value, _) = self.within_plain(Frame::default(), |binder| binder.expr(expr))?;
        if let Some(constant) = value.as_constant() {
            return Ok(constant);
        }
        let scalar = self.run(project(Ordered::single().plan, vec![value.expr.alias("value")])?)?;
        Ok(Typed::new(lit(scalar), value.ty).as_constant().unwrap_or(Value::Null.into()))
    }

    /// Runs the subqueries that `plan` still needs, and puts their values in.
    pub(super) fn run_subqueries(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        if self.subqueries.is_empty() {
            return Ok(plan);
        }
        let replaced = plan.transform_up(|node| {
            let names = NamePreserver::new(&node);
            node.map_expressions(|expr| {
                let name = names.save(&expr);
                let expr = expr.transform_up(|expr| match stands_for(&expr) {
                    Some(number) => Ok(Transformed::yes(lit(self.value_of(number)?))),
                    None => Ok(Transformed::no(expr)),
                })?;
                Ok(expr.update_data(|expr| name.restore(expr)))
            })
        });
        Ok(replaced?.data)
    }

    fn value_of(&mut self, number: usize) -> Result<ScalarValue> {
        let value = match &self.subqueries[number] {
            Scalar::Known(value) => return Ok(value.clone()),
            Scalar::Pending(plan) => self.run(LogicalPlan::clone(plan))?,
        };
        self.subqueries[number] = Scalar::Known(value.clone());
        Ok(value)
    }

    fn run(&mut self, plan: LogicalPlan) -> Result<ScalarValue> {
        let ty = Type::of(plan.schema().field(0).data_type()).unwrap_or(Type::Dynamic);
        let rows = self.collect(plan)?.rows()?;
        let first =
            rows.first().and_then(|row| row.first()).map_or(Value::Null, OwnedValue::as_value);
        let mut scalar = Builder::new(ty, 1);
        scalar.push(first)?;
        ScalarValue::try_from_array(&scalar.finish(), 0)
    }

    pub(super) fn collect(&mut self, plan: LogicalPlan) -> Result<Answer> {
        // The subqueries of unused columns must not run.
        let plan = self.run_subqueries(drop_unused_columns(plan)?)?;
        Ok(self.names.collect(&plan)?)
    }
}

fn replaced(expr: Expr, is_old: impl Fn(&Expr) -> bool, new: &Expr) -> Result<Expr> {
    let replace =
        |it| Ok(if is_old(&it) { Transformed::yes(new.clone()) } else { Transformed::no(it) });
    Ok(expr.transform_down(replace)?.data)
}

fn stands_for(expr: &Expr) -> Option<usize> {
    let Expr::ScalarFunction(call) = expr else { return None };
    match call.args.get(1)?.as_literal()? {
        ScalarValue::UInt64(Some(number)) if call.name() == SCALAR_SUBQUERY.name => {
            Some(*number as usize)
        }
        _ => None,
    }
}
