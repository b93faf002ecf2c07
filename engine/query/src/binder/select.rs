//! `SELECT`, and the clauses around it.

use datafusion::common::Result;
use datafusion::logical_expr::Operator::{Eq, Gt, GtEq, Lt, LtEq};
use datafusion::logical_expr::{Expr, JoinType, SortExpr};
use rocpd_cell::OwnedValue;
use sqlparser::ast::{self, BinaryOperator, SelectItem, SetExpr, UnaryOperator};

use super::aggregate::Aggregates;
use super::compare::comparable;
use super::dialect::{operands, unwrap};
use super::expr::without_collate;
use super::nearest::Bound;
use super::operator::comparison;
use super::rows::{Ordered, correlated, then_by};
use super::scope::{Frame, Reach, Source, alias};
use super::subquery::Lookup;
use super::typed::{Collation, Typed};
use super::window::WindowCall;
use super::{Binder, BoundQuery, Output, name_parts};
use crate::types::{Type, refuse};

/// A `SELECT` that is planned as far as its `WHERE`. The rest is bound, over those rows.
pub(super) struct Select {
    pub(super) rows: Ordered,
    pub(super) clauses: Clauses,
    pub(super) outputs: Vec<Output>,
    pub(super) aggregates: Aggregates,
    pub(super) windows: Vec<WindowCall>,
    pub(super) is_distinct: bool,
}

#[derive(Default)]
pub(super) struct Clauses {
    conditions: Vec<Expr>,
    /// The equalities of `WHERE` between an enclosing row and this one, in that order.
    pub(super) correlation: Vec<(Expr, Expr)>,
    /// Its one other comparison with an enclosing row.
    pub(super) bound: Option<Bound>,
    /// Whether the result columns read an enclosing row.
    pub(super) shows_outer: bool,
    pub(super) group_by: Vec<Typed>,
    pub(super) having: Option<Expr>,
    pub(super) order_by: Vec<SortExpr>,
}

impl Clauses {
    pub(super) fn is_correlated(&self) -> bool {
        !self.correlation.is_empty() || self.bound.is_some()
    }
}

/// The rows to skip, and the most to give.
pub(super) type Limit = (i64, Option<i64>);

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<BoundQuery> {
        self.with_ctes(query, |binder| {
            let may_stop = query.limit_clause.is_some() && query.order_by.is_none();
            let relation = binder.stopping_early(may_stop, |binder| match &*query.body {
                SetExpr::Select(select) => binder.simple(select, order_terms(query)?),
                body => binder.compound(body, order_terms(query)?),
            })?;
            let limit = binder.limit(query)?;
            // We would make every pair to find the first few, where SQLite stops early.
            if limit.1.is_some() && query.order_by.is_none() && relation.rows.may_multiply() {
                return Err(refuse("the first rows of a join that is not on equalities alone"));
            }
            binder.seal(relation, limit)
        })
    }

    pub(super) fn simple(
        &mut self,
        select: &ast::Select,
        order: &[ast::OrderByExpr],
    ) -> Result<BoundQuery> {
        let select = self.select(select, order)?;
        self.finish(select)
    }

    /// Applies the limit, and makes the outputs and the order plain columns for an enclosing query.
    pub(super) fn seal(
        &mut self,
        relation: BoundQuery,
        (skip, fetch): Limit,
    ) -> Result<BoundQuery> {
        let BoundQuery { rows: Ordered { plan, mut order }, mut outputs } = relation;
        let values = outputs.iter_mut().map(|output| &mut output.value);
        let values = values.filter(|value| value.ty != Type::Null).map(|value| &mut value.expr);
        let plan = self.compute(plan, values.chain(order.iter_mut().map(|key| &mut key.expr)))?;
        Ok(BoundQuery { rows: Ordered { plan, order }.limit(skip, fetch)?, outputs })
    }

    pub(super) fn limit(&mut self, query: &ast::Query) -> Result<Limit> {
        let (skip, fetch) = match &query.limit_clause {
            None => (None, None),
            Some(ast::LimitClause::OffsetCommaLimit { offset, limit }) => {
                (Some(offset), Some(limit))
            }
            Some(ast::LimitClause::LimitOffset { limit, offset, .. }) => {
                (offset.as_ref().map(|offset| &offset.value), limit.as_ref())
            }
        };
        // Larger counts could overflow when DataFusion adds or multiplies them.
        const ALL_ROWS: i64 = 1 << 40;
        let mut count = |expr| match self.evaluate(expr)? {
            OwnedValue::Integer(count) => Ok(count.min(ALL_ROWS)),
            _ => Err(refuse("a LIMIT or OFFSET that is not an integer")),
        };
        let skip = skip.map_or(Ok(0), &mut count)?.max(0);
        Ok((skip, fetch.map(count).transpose()?.filter(|fetch| (0..ALL_ROWS).contains(fetch))))
    }

    pub(super) fn select(
        &mut self,
        select: &ast::Select,
        order: &[ast::OrderByExpr],
    ) -> Result<Select> {
        let (mut rows, sources) = self.from(select)?;
        let named_windows = select.named_window.clone();
        let frame = Frame { sources, order: rows.order.clone(), named_windows, ..Frame::default() };
        let (mut clauses, frame) =
            self.within(frame, |binder| binder.clauses(select, order, &rows))?;
        if frame.outer_references > 0 {
            return Err(correlated());
        }
        // Over no rows, the one group would have no row to look anything up for.
        let is_one_group = clauses.group_by.is_empty() && !frame.aggregates.is_empty();
        let later = frame.outputs.iter().map(|output| &output.value.expr).chain(&clauses.having);
        if is_one_group && later.into_iter().any(|expr| frame.lookups.iter().any(|l| l.feeds(expr)))
        {
            return Err(refuse("a subquery beside an aggregate without GROUP BY"));
        }
        // The planner cannot move a filter below the search for nearest values.
        let is_early =
            |it: &mut Expr| !frame.lookups.is_empty() && rows.provides(it) && !it.is_volatile();
        let early = clauses.conditions.extract_if(.., is_early).collect();
        rows = rows.filter(early)?;
        for lookup in frame.lookups {
            rows = self.join_lookup(rows, lookup)?;
        }
        // An alias can carry an enclosing row's column from the result to any clause.
        let sorted =
            clauses.order_by.iter().map(|key| &key.expr).filter(|_| frame.aggregates.is_empty());
        let inner: Vec<_> =
            clauses.conditions.iter().chain(sorted).chain(frame.aggregates.exprs()).collect();
        if clauses.shows_outer && !inner.into_iter().all(|expr| rows.provides(expr)) {
            return Err(correlated());
        }
        Ok(Select {
            rows: rows.filter(std::mem::take(&mut clauses.conditions))?,
            clauses,
            outputs: frame.outputs,
            aggregates: frame.aggregates,
            windows: frame.windows,
            is_distinct: select.distinct == Some(ast::Distinct::Distinct),
        })
    }

    fn clauses(
        &mut self,
        select: &ast::Select,
        order: &[ast::OrderByExpr],
        rows: &Ordered,
    ) -> Result<Clauses> {
        let mut outputs = Vec::new();
        for item in &select.projection {
            self.select_item(item, &mut outputs)?;
        }
        self.frame()?.outputs = outputs;

        let shows_outer = std::mem::take(&mut self.frame()?.outer_references) > 0;
        let mut clauses = Clauses { shows_outer, ..Clauses::default() };
        for condition in select.selection.iter().flat_map(|all| operands(all, &BinaryOperator::And))
        {
            self.condition(condition, rows, &mut clauses)?;
        }
        let ast::GroupByExpr::Expressions(group_by, _) = &select.group_by else {
            return Err(refuse("GROUP BY ALL"));
        };
        for term in group_by {
            clauses.group_by.push(self.term(term, false)?);
        }
        for term in order {
            clauses.order_by.push(sort_key(&self.term(&term.expr, true)?, term));
        }
        clauses.having =
            select.having.as_ref().map(|all| self.expr(all)).transpose()?.map(|v| v.truth());
        Ok(clauses)
    }

    fn select_item(&mut self, item: &SelectItem, outputs: &mut Vec<Output>) -> Result<()> {
        let expand = |source: &Source| Output {
            name: source.name.clone(),
            is_alias: true,
            value: source.value.clone(),
        };
        match item {
            SelectItem::ExprWithAlias { expr, alias } => {
                let value = self.expr(expr)?;
                outputs.push(Output { name: Some(alias.value.clone()), is_alias: true, value });
            }
            SelectItem::UnnamedExpr(expr) => {
                let name = match without_collate(expr) {
                    ast::Expr::Identifier(name) => Some(name.value.clone()),
                    ast::Expr::CompoundIdentifier(parts) => parts.last().map(|n| n.value.clone()),
                    _ => None,
                };
                outputs.push(Output { name, is_alias: false, value: self.expr(expr)? });
            }
            SelectItem::Wildcard(_) => {
                let sources = self.frame()?.sources.iter();
                outputs.extend(sources.filter(|source| source.reach == Reach::Visible).map(expand));
            }
            SelectItem::QualifiedWildcard(
                ast::SelectItemQualifiedWildcardKind::ObjectName(name),
                _,
            ) => {
                let (table, sources) = (name_parts(name).join("."), &self.frame()?.sources);
                let is_merged = |source: &Source| source.table.is_none() && source.name.is_some();
                if sources.iter().any(|source| source.reach == Reach::Qualified)
                    && sources.iter().any(is_merged)
                {
                    return Err(refuse("table.* over a RIGHT or FULL JOIN with USING"));
                }
                let listed = sources.iter().filter(|source| {
                    source.is_in(&table)
                        && matches!(source.reach, Reach::Visible | Reach::Qualified)
                });
                outputs.extend(listed.map(expand));
            }
            _ => return Err(refuse(format!("the result column {item}"))),
        }
        Ok(())
    }

    /// Binds one operand of the `AND`s of `WHERE`.
    fn condition(
        &mut self,
        condition: &ast::Expr,
        rows: &Ordered,
        clauses: &mut Clauses,
    ) -> Result<()> {
        if let ast::Expr::InSubquery { expr, subquery, negated: false } = condition {
            let lookup = self.membership(expr, subquery, JoinType::LeftSemi)?.0;
            self.frame()?.lookups.push(Lookup::Join(lookup.into()));
            return Ok(());
        }
        let compared = match condition {
            ast::Expr::BinaryOp { left, op, right } => comparison(op).map(|op| (left, op, right)),
            _ => None,
        };
        let Some((left, op @ (Eq | Lt | LtEq | Gt | GtEq), right)) = compared else {
            clauses.conditions.push(self.expr(condition)?.truth());
            return Ok(());
        };
        let counts = |frame: &mut Frame| {
            (frame.outer_references, (frame.lookups.len(), frame.aggregates.len()))
        };
        let (outer_references, requests) = counts(self.frame()?);
        let whole = self.expr(condition)?.truth();
        if self.frame()?.outer_references == outer_references {
            clauses.conditions.push(whole);
            return Ok(());
        }
        let (left, right) = comparable(&self.expr(left)?, &self.expr(right)?)?;
        let is_inner = rows.provides(&left) && left.any_column_refs();
        let (inner, outer) = if is_inner { (left, right) } else { (right, left) };
        let is_outer = outer.column_refs().iter().all(|c| !rows.plan.schema().has_column(c));
        if !rows.provides(&inner) || !is_outer || counts(self.frame()?).1 != requests {
            return Err(correlated());
        }
        self.frame()?.outer_references = outer_references;
        match if is_inner { Some(op) } else { op.swap() } {
            Some(Eq) => clauses.correlation.push((outer, inner)),
            Some(op) if clauses.bound.is_none() => clauses.bound = Some(Bound { inner, op, outer }),
            _ => return Err(correlated()),
        }
        Ok(())
    }

    /// A term of `GROUP BY` or `ORDER BY`, which may name or number a result column.
    fn term(&mut self, term: &ast::Expr, aliases_first: bool) -> Result<Typed> {
        let outputs = &self.frame()?.outputs;
        let output = match without_collate(term) {
            ast::Expr::Identifier(name) if aliases_first => alias(outputs, &name.value),
            other => ordinal(other).and_then(|at| outputs.get(at)).map(|output| &output.value),
        };
        match output {
            Some(value) if value.expr.is_volatile() && !aliases_first => value.clone().repeatable(),
            Some(value) => collated(value.clone(), term),
            None => self.expr(term),
        }
    }

    pub(super) fn sort_keys(&mut self, terms: &[ast::OrderByExpr]) -> Result<Vec<SortExpr>> {
        terms.iter().map(|term| Ok(sort_key(&self.expr(&term.expr)?, term))).collect()
    }

    /// Plans what follows `WHERE`.
    pub(super) fn finish(&mut self, select: Select) -> Result<BoundQuery> {
        let Select { mut rows, clauses, mut outputs, aggregates, mut windows, is_distinct } =
            select;
        if clauses.is_correlated() || clauses.shows_outer {
            return Err(correlated());
        }
        let Clauses { group_by, mut having, mut order_by, .. } = clauses;
        if outputs.iter().any(|output| output.value.expr.is_volatile())
            && (is_distinct || order_by.iter().any(|key| key.expr.is_volatile()))
        {
            return Err(refuse("a random result column that is also sorted or compared"));
        }
        if !group_by.is_empty() || !aggregates.is_empty() {
            let mut keys: Vec<_> = group_by.iter().map(Typed::key).collect();
            let later = outputs.iter_mut().map(|output| &mut output.value.expr);
            let later =
                later.chain(&mut having).chain(order_by.iter_mut().map(|key| &mut key.expr));
            let later = later.chain(windows.iter_mut().flat_map(WindowCall::exprs));
            let plan = self.group(rows, &mut keys, &aggregates, later)?;
            // SQLite sorts to group, in the directions of an ORDER BY of the same length.
            let ascends = |at: usize| order_by.len() != keys.len() || order_by[at].asc;
            let order =
                keys.iter().enumerate().map(|(at, key)| key.clone().sort(ascends(at), ascends(at)));
            rows = Ordered { plan, order: then_by(order.collect(), &[]) };
        }
        rows = self.apply_windows(rows.filter(having.into_iter().collect())?, windows)?;
        if is_distinct {
            rows = self.distinct(rows, &mut outputs, &mut order_by)?;
        }
        rows.order_by(order_by);
        Ok(BoundQuery { rows, outputs })
    }

    /// Keeps the first of each set of equal rows.
    fn distinct(
        &mut self,
        rows: Ordered,
        outputs: &mut [Output],
        order_by: &mut [SortExpr],
    ) -> Result<Ordered> {
        let mut keys: Vec<_> = outputs.iter().map(|output| output.value.key()).collect();
        // Where ORDER BY tells all rows apart, their first places need not be found.
        let is_settled = keys.iter().all(|key| order_by.iter().any(|sorted| sorted.expr == *key));
        let mut order = if is_settled { Vec::new() } else { rows.order.clone() };
        let sort_keys = order.iter_mut().chain(order_by).map(|key| &mut key.expr);
        let later = outputs.iter_mut().map(|output| &mut output.value.expr).chain(sort_keys);
        Ok(Ordered { plan: self.group(rows, &mut keys, &Aggregates::default(), later)?, order })
    }
}

pub(super) fn order_terms(query: &ast::Query) -> Result<&[ast::OrderByExpr]> {
    match query.order_by.as_ref().map(|order| &order.kind) {
        None => Ok(&[]),
        Some(ast::OrderByKind::Expressions(terms)) => Ok(terms),
        Some(ast::OrderByKind::All(_)) => Err(refuse("ORDER BY ALL")),
    }
}

/// The index of the result column that a term numbers. SQLite has checked that there is one.
pub(super) fn ordinal(term: &ast::Expr) -> Option<usize> {
    match unwrap(term) {
        ast::Expr::UnaryOp { op: UnaryOperator::Plus | UnaryOperator::Minus, expr } => {
            ordinal(expr)
        }
        ast::Expr::Value(value) => match &value.value {
            ast::Value::Number(digits, _) => match digits.strip_prefix("0x") {
                Some(hex) => usize::from_str_radix(hex, 16).ok()?.checked_sub(1),
                None => digits.parse::<usize>().ok()?.checked_sub(1),
            },
            _ => None,
        },
        _ => None,
    }
}

/// A result column, under the `COLLATE` of the term that names it.
pub(super) fn collated(mut value: Typed, term: &ast::Expr) -> Result<Typed> {
    if let ast::Expr::Collate { collation, .. } = unwrap(term) {
        value.collation = Some(Collation::named(&name_parts(collation).join("."))?);
    }
    Ok(value)
}

pub(super) fn sort_key(value: &Typed, term: &ast::OrderByExpr) -> SortExpr {
    value.sort(term.options.asc.unwrap_or(true), term.options.nulls_first)
}
