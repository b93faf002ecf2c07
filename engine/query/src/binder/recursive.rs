//! Recursive CTEs that walk through a table, as from a call to those that it made.
//!
//! SQLite takes one row at a time from a queue, and so finishes each level before the next. We run
//! a whole level as one query, while binding. A CTE that only counts has a level for each row, and
//! is left to SQLite.

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{LogicalPlan, SortExpr};
use itertools::Itertools;
use sqlparser::ast::{self, JoinOperator, SetExpr, TableFactor};

use super::compound::flatten;
use super::rows::{Ordered, project, then_by};
use super::table::Cte;
use super::typed::{Affinity, Typed};
use super::{Binder, BoundQuery, Output, name_parts, same_name};
use crate::Answer;
use crate::types::{Type, refuse};

/// Each level reads its tables anew, so for a deeper walk SQLite's index is the quicker.
const MAX_LEVELS: usize = 32;
/// A walk with more rows may be endless, in a part of the query that SQLite never starts.
const MAX_ROWS: usize = 8 << 20;

/// The rows of a query that has been run.
#[derive(Clone)]
pub(super) struct Kept {
    rows: Answer,
    outputs: Vec<Output>,
}

/// The parts of a recursive CTE.
pub(super) struct Recursion<'a> {
    first: Vec<&'a SetExpr>,
    step: &'a ast::Select,
}

impl<'a> Recursion<'a> {
    /// `None` unless the CTE has a form that we run.
    pub fn of(cte: &'a ast::Cte) -> Option<Self> {
        let (query, name) = (&cte.query, &cte.alias.name.value);
        let (first, rest) = flatten(&query.body);
        let ((_, last), between) = rest.split_last()?;
        let SetExpr::Select(step) = last else { return None };
        let is_itself = |table: &TableFactor| match table {
            TableFactor::Table { name: named, args: None, .. } => {
                matches!(name_parts(named)[..], [only] if same_name(only, name))
            }
            _ => false,
        };
        let joins = step.from.iter().flat_map(|item| &item.joins);
        let tables = step.from.iter().map(|item| &item.relation);
        let tables = tables.chain(joins.clone().map(|join| &join.relation)).collect_vec();
        // An outer join that pads the CTE would give other rows for a level than for each of its rows.
        let keeps_rows_apart = |join: &ast::Join| match join.join_operator {
            JoinOperator::Join(_) | JoinOperator::Inner(_) | JoinOperator::CrossJoin(_) => true,
            JoinOperator::Left(_) | JoinOperator::LeftOuter(_) => !is_itself(&join.relation),
            _ => false,
        };
        let is_plain = (query.with.is_none()
            && query.order_by.is_none()
            && query.limit_clause.is_none())
            && rest.iter().all(|(operator, _)| operator.is_none())
            && step.distinct.is_none()
            && matches!(&step.group_by, ast::GroupByExpr::Expressions(keys, _) if keys.is_empty())
            && joins.into_iter().all(keeps_rows_apart);
        let first = [first].into_iter().chain(between.iter().map(|(_, arm)| *arm)).collect();
        (is_plain && tables.len() > 1 && tables.into_iter().any(is_itself))
            .then_some(Self { first, step })
    }
}

impl Binder<'_> {
    pub(super) fn recurse(&mut self, cte: &Cte, recursion: &Recursion) -> Result<BoundQuery> {
        if self.early_stops > 0 {
            return Err(refuse("a recursive CTE of which only some rows may be needed"));
        }
        self.recursions += 1;
        let levels = self.levels(cte, recursion);
        self.recursions -= 1;
        let levels = levels?.iter().map(|level| self.restore(level)).try_collect()?;
        self.union_all(levels)
    }

    fn levels(&mut self, cte: &Cte, Recursion { first, step }: &Recursion) -> Result<Vec<Kept>> {
        let first = first.iter().map(|arm| self.arm(arm)).try_collect()?;
        let first = self.union_all(first)?;
        let mut levels = vec![self.level(first)?];
        while let Some(last) = levels.last().filter(|last| last.rows.num_rows() > 0) {
            if levels.len() > MAX_LEVELS {
                return Err(refuse(format!("a recursive CTE of more than {MAX_LEVELS} levels")));
            }
            let working = self.restore(last)?;
            let queue: Vec<SortExpr> = working.rows.order.clone();
            cte.working.set(Some(working));
            let mut next = self.simple(step, &[])?;
            if cte.working.take().is_some() {
                return Err(refuse("a recursive CTE that does not read itself"));
            }
            for (output, of_first) in next.outputs.iter_mut().zip(&levels[0].outputs) {
                output.name.clone_from(&of_first.name);
            }
            let room =
                MAX_ROWS.saturating_sub(levels[1..].iter().map(|it| it.rows.num_rows()).sum());
            let some = Ordered::unordered(next.rows.plan).limit(0, Some(room as i64 + 1))?;
            next.rows = Ordered { plan: some.plan, order: then_by(queue, &next.rows.order) };
            let next = self.level(next)?;
            if next.rows.num_rows() > room {
                return Err(refuse(format!("a recursive CTE of more than {MAX_ROWS} rows")));
            }
            levels.push(next);
        }
        Ok(levels)
    }

    /// SQLite's choice of a column's affinity depends on all arms, and on its plan.
    fn level(&mut self, mut query: BoundQuery) -> Result<Kept> {
        for Output { value, .. } in &mut query.outputs {
            if value.ty == Type::Dynamic
                || value.collation.unwrap_or_default() != Default::default()
            {
                return Err(refuse("a recursive CTE whose column mixes types, or has a collation"));
            }
            value.affinity = Affinity::Unsure;
        }
        self.keep(query)
    }

    /// Runs a query that every level would otherwise run again, if that is likely to be dear.
    pub(super) fn keep_for_levels(&mut self, query: BoundQuery, cte: &Cte) -> Result<BoundQuery> {
        let is_dear = |node: &LogicalPlan| {
            Ok(matches!(
                node,
                LogicalPlan::Limit(_) | LogicalPlan::Aggregate(_) | LogicalPlan::Window(_)
            ))
        };
        if self.recursions == 0 || !query.rows.plan.exists(is_dear)? {
            return Ok(query);
        }
        let kept = self.keep(query)?;
        cte.kept.replace(Some(kept.clone()));
        self.restore(&kept)
    }

    fn keep(&mut self, BoundQuery { rows, outputs }: BoundQuery) -> Result<Kept> {
        let columns = outputs.iter().map(|it| it.value.stored().0.alias(self.fresh("kept").name));
        let plan = project(rows.sorted()?, columns.collect())?;
        Ok(Kept { rows: self.collect(plan)?, outputs })
    }

    pub(super) fn restore(&mut self, kept: &Kept) -> Result<BoundQuery> {
        let (rows, sources): (Ordered, _) = self.answer("kept", kept.rows.clone(), &[])?;
        let mut outputs = kept.outputs.clone();
        for (Output { value, .. }, source) in outputs.iter_mut().zip(sources) {
            if value.ty != Type::Null {
                *value = Typed { expr: source.value.expr, ty: source.value.ty, ..value.clone() };
            }
        }
        Ok(BoundQuery { rows, outputs })
    }
}
