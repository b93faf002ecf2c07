//! Folds the joins of our views into scans.
//!
//! A `SELECT` over base tables, all of whose joins match `guid` and one integer column, becomes a
//! [`Shape`]. If it does nothing more than name that shape's columns, the view is the scan.
//! Otherwise what is left stays SQL, over the scan as a relation of its own.

use std::ops::ControlFlow;
use std::sync::Arc;

use rocpd_cell::Class;
use rocpd_schema::views;
use rocpd_sources::source::Column;
use sqlparser::ast::{
    BinaryOperator, Expr as Sql, FunctionArg, FunctionArgExpr, FunctionArguments, GroupByExpr,
    Ident, JoinConstraint, JoinOperator, ObjectName, OrderBy, Query, Select, SelectItem, SetExpr,
    TableFactor, Value, VisitMut, VisitorMut,
};
use sqlparser::dialect::SQLiteDialect;
use sqlparser::parser::Parser;

use super::{Recordings, scan_column};
use crate::shape::{Expr, Join, ScanColumn, Shape, Step, StoredColumn};
use crate::time_window::time_columns;
use crate::{Error, Result, ScanTable};

/// A view's query, once scans have taken over its joins.
pub enum Folded {
    Scan(Arc<ScanTable>),
    /// With the scans that it now names.
    Sql {
        sql: String,
        scans: Vec<(String, Arc<ScanTable>)>,
    },
}

impl Recordings {
    /// Only our own SQL may come here. The columns that describe a recording are added to `hidden`.
    /// Those on the job's clock are among them if `has_clock`.
    pub fn fold(
        &self,
        view: &str,
        sql: &str,
        hidden: &mut Vec<String>,
        has_clock: bool,
    ) -> Result<Folded> {
        // This parser lacks some of SQLite's operators, which views over other views may use.
        if !sql.contains("rocpd_") {
            return Ok(Folded::Sql { sql: sql.to_owned(), scans: Vec::new() });
        }
        let parsed =
            Parser::new(&SQLiteDialect {}).try_with_sql(sql).and_then(|mut p| p.parse_query());
        // This parser lacks some of SQLite's grammar, such as `a IS b`. The joins then stay joins.
        let Ok(mut query) = parsed else {
            return Ok(Folded::Sql { sql: sql.to_owned(), scans: Vec::new() });
        };

        if let SetExpr::Select(select) = query.body.as_mut()
            && query.with.is_none()
            && let Some(mut tables) = Tables::of(self, select)?
        {
            tables.add_recording_columns(select, hidden, has_clock);
            if let Some(columns) = tables.plain_columns(&query) {
                let shape = tables.into_shape(columns).of_view();
                return Ok(Folded::Scan(ScanTable::new(shape, self.all().to_vec())));
            }
        }
        let mut folder = Folder { recordings: self, view, scans: Vec::new() };
        if let ControlFlow::Break(error) = query.visit(&mut folder) {
            return Err(error);
        }
        let sql = if folder.scans.is_empty() { sql.to_owned() } else { query.to_string() };
        Ok(Folded::Sql { sql, scans: folder.scans })
    }

    /// The scan for a query of our own, written like the views that are nothing but look-ups.
    pub fn scan_query(&self, sql: &str) -> Result<Arc<ScanTable>> {
        match self.fold("query", sql, &mut Vec::new(), true)? {
            Folded::Scan(table) => Ok(table),
            Folded::Sql { .. } => Err(Error::Failed(format!("a scan cannot answer `{sql}`"))),
        }
    }

    /// The scan behind such a view of AMD's.
    pub(crate) fn standard_view(&self, name: &str) -> Result<Arc<ScanTable>> {
        let view = views::STANDARD.iter().find(|view| view.name() == name);
        let view = view.ok_or_else(|| Error::Failed(format!("there is no view `{name}`")))?;
        self.scan_query(&view.query(&|table, column| self.has_column(table, column)).sql)
    }
}

/// Replaces each `FROM` that can be folded by a scan named `view$n`.
struct Folder<'a> {
    recordings: &'a Recordings,
    view: &'a str,
    scans: Vec<(String, Arc<ScanTable>)>,
}

impl VisitorMut for Folder<'_> {
    type Break = Error;

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<Self::Break> {
        self.fold(&mut query.body, &mut query.order_by)
            .map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }
}

impl Folder<'_> {
    fn fold(&mut self, body: &mut SetExpr, order_by: &mut Option<OrderBy>) -> Result<()> {
        let select = match body {
            SetExpr::Select(select) => select,
            SetExpr::SetOperation { left, right, .. } => {
                return self.fold(left, &mut None).and(self.fold(right, &mut None));
            }
            _ => return Ok(()),
        };
        let Some(mut tables) = Tables::of(self.recordings, select)? else { return Ok(()) };
        let mut rest = (select.clone(), order_by.clone());
        rest.0.from[0].joins.clear();
        rest.0.selection = tables.absorb(select.selection.as_ref());
        for item in &mut rest.0.projection {
            let Some((expr, name)) = named(item) else { return Ok(()) };
            *item = SelectItem::ExprWithAlias {
                expr: expr.clone(),
                alias: Ident::with_quote('"', name),
            };
        }
        let mut renamer = Renamer { tables: &tables, columns: Vec::new() };
        if rest.0.visit(&mut renamer).is_break() || rest.1.visit(&mut renamer).is_break() {
            return Ok(());
        }
        let scan_name = format!("{}${}", self.view, self.scans.len() + 1);
        if let TableFactor::Table { name, alias, .. } = &mut rest.0.from[0].relation {
            (*name, *alias) = (ObjectName::from(vec![Ident::with_quote('"', &scan_name)]), None);
        }
        let columns = renamer.columns;
        self.scans.push((scan_name, tables.into_scan(self.recordings, columns)));
        (*select, *order_by) = rest;
        Ok(())
    }
}

/// Turns what the scan can compute into its columns. It stops at a name that it cannot place.
struct Renamer<'a> {
    tables: &'a Tables,
    columns: Vec<ScanColumn>,
}

impl VisitorMut for Renamer<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        ControlFlow::Break(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Sql) -> ControlFlow<()> {
        let is_literal = matches!(expr, Sql::Value(_) | Sql::UnaryOp { .. });
        let name = expr.to_string().replace('"', "");
        match self.tables.column(expr, &name).filter(|_| !is_literal) {
            Some(column) => {
                if !self.columns.contains(&column) {
                    self.columns.push(column);
                }
                *expr = Sql::Identifier(Ident::with_quote('"', name));
            }
            None if matches!(expr, Sql::Identifier(_) | Sql::CompoundIdentifier(_)) => {
                return ControlFlow::Break(());
            }
            None => {}
        }
        ControlFlow::Continue(())
    }
}

/// The tables of one `FROM`.
#[derive(Default)]
struct Tables {
    steps: Vec<Step>,
    aliases: Vec<String>,
    columns: Vec<Vec<Column>>,
    required: Vec<StoredColumn>,
}

impl Tables {
    fn of(recordings: &Recordings, select: &Select) -> Result<Option<Self>> {
        let [from] = select.from.as_slice() else { return Ok(None) };
        let mut tables = Self::default();
        if !tables.add(recordings, &from.relation)? {
            return Ok(None);
        }
        for join in &from.joins {
            let (on, is_optional) = match &join.join_operator {
                JoinOperator::Join(JoinConstraint::On(on)) => (on, false),
                JoinOperator::Left(JoinConstraint::On(on)) => (on, true),
                _ => return Ok(None),
            };
            if !tables.add(recordings, &join.relation)?
                || tables.join_last(on, is_optional).is_none()
            {
                return Ok(None);
            }
        }
        Ok(Some(tables))
    }

    /// Adds a base table that has an alias. Gives false for anything else.
    fn add(&mut self, recordings: &Recordings, factor: &TableFactor) -> Result<bool> {
        let TableFactor::Table { name, alias: Some(alias), args: None, .. } = factor else {
            return Ok(false);
        };
        let name = name.to_string();
        let Some(table) = rocpd_schema::tables::find(name.trim_start_matches("main.")) else {
            return Ok(false);
        };
        // A view may name a column that no input has: it is NULL.
        let mut columns = recordings.stored_columns(table.name)?.to_vec();
        columns.extend(table.columns.iter().map(|c| Column::new(c.name, c.declared_type)));
        self.steps.push(Step { table: table.name.to_owned(), is_recorded: true, join: None });
        self.aliases.push(alias.name.value.clone());
        self.columns.push(columns);
        Ok(true)
    }

    /// Reads `last.key = earlier.column AND last.guid = earlier.guid`.
    fn join_last(&mut self, on: &Sql, is_optional: bool) -> Option<()> {
        let last = self.steps.len() - 1;
        let (keys, guids) = operands(on, &BinaryOperator::And)?;
        let stored = |expr| match self.column(expr, "")?.value {
            Expr::Stored(column) if column.class == Class::Integer => Some(column),
            _ => None,
        };
        let (key, from) = operands(keys, &BinaryOperator::Eq)?;
        let (key, from) = (stored(key)?, stored(from)?);
        let (guid, other_guid) = operands(guids, &BinaryOperator::Eq)?;
        let is_lookup = key.step == last
            && from.step < last
            && self.reference(guid)? == (last, "guid")
            && self.reference(other_guid)? == (from.step, "guid");
        is_lookup.then(|| {
            self.steps[last].join =
                Some(Join { from, key: key.name, is_optional, is_blob_link: false })
        })
    }

    /// The step and the name in `alias.name`.
    fn reference<'e>(&self, expr: &'e Sql) -> Option<(usize, &'e str)> {
        let Sql::CompoundIdentifier(parts) = expr else { return None };
        let [alias, name] = parts.as_slice() else { return None };
        Some((self.aliases.iter().position(|known| *known == alias.value)?, &name.value))
    }

    /// An expression as a column of the scan, if the scan can compute it.
    fn column(&self, expr: &Sql, name: &str) -> Option<ScanColumn> {
        let Some((step, stored)) = self.reference(expr) else {
            return Some(ScanColumn::new(name, "", self.computed(expr)?));
        };
        let column = match self.columns[step].iter().find(|c| c.name.eq_ignore_ascii_case(stored)) {
            Some(column) => scan_column(step, &self.steps[step], column),
            None => {
                let times = self.times(step).map(|times| ScanColumn::on_job_clock(step, times));
                let mut hidden =
                    ScanColumn::of_recording().into_iter().chain(times.into_iter().flatten());
                hidden.find(|column| column.name == stored)?
            }
        };
        Some(ScanColumn { name: name.to_owned(), ..column })
    }

    fn computed(&self, expr: &Sql) -> Option<Expr> {
        let operand = |expr, class| {
            Some(Box::new(self.column(expr, "")?.value)).filter(|value| value.class() == class)
        };
        match expr {
            Sql::BinaryOp { left, op: BinaryOperator::Minus, right } => Some(Expr::Difference(
                operand(left, Class::Integer)?,
                operand(right, Class::Integer)?,
            )),
            Sql::Function(function) if function.name.to_string() == "short_name" => {
                let FunctionArguments::List(list) = &function.args else { return None };
                let [FunctionArg::Unnamed(FunctionArgExpr::Expr(name))] = list.args.as_slice()
                else {
                    return None;
                };
                Some(Expr::ShortName(operand(name, Class::Text)?))
            }
            Sql::Value(literal) if let Value::SingleQuotedString(text) = &literal.value => {
                Some(Expr::Text(text.clone()))
            }
            Sql::Value(_) | Sql::UnaryOp { .. } => expr.to_string().parse().ok().map(Expr::Integer),
            _ => None,
        }
    }

    /// Takes over each `base.column IS NOT NULL` of a `WHERE`, and gives the rest.
    fn absorb(&mut self, condition: Option<&Sql>) -> Option<Sql> {
        let condition = condition?;
        if let Some((left, right)) = operands(condition, &BinaryOperator::And) {
            let rest = [self.absorb(Some(left)), self.absorb(Some(right))].into_iter().flatten();
            return rest.reduce(|left, right| Sql::BinaryOp {
                left: Box::new(left),
                op: BinaryOperator::And,
                right: Box::new(right),
            });
        }
        if let Sql::IsNotNull(tested) = condition
            && let Some(Expr::Stored(column)) = self.column(tested, "").map(|column| column.value)
            && column.step == 0
        {
            self.required.push(column);
            return None;
        }
        Some(condition.clone())
    }

    fn times(&self, step: usize) -> Option<(&'static str, &'static str)> {
        time_columns(&self.steps[step].table, &self.columns[step])
    }

    /// Gives a view that has a `guid` the hidden columns of its recording and of the job's clock.
    fn add_recording_columns(
        &self,
        select: &mut Select,
        hidden: &mut Vec<String>,
        has_clock: bool,
    ) {
        let has = |select: &Select, wanted: &str| {
            select.projection.iter().filter_map(named).any(|(_, name)| name == wanted)
        };
        let shown = select.projection.iter().filter_map(named);
        let timed =
            shown.filter_map(|(expr, _)| self.reference(expr)).find_map(|(step, stored)| {
                let times =
                    self.times(step).filter(|(start, _)| stored.eq_ignore_ascii_case(start))?;
                Some(ScanColumn::on_job_clock(step, times).map(|column| (step, column)))
            });
        let of_recording = ScanColumn::of_recording().map(|column| (0, column));
        for (step, ScanColumn { name, .. }) in
            of_recording.into_iter().chain(timed.into_iter().flatten().filter(|_| has_clock))
        {
            if has(select, "guid") && !has(select, &name) {
                let parts = vec![Ident::new(&self.aliases[step]), Ident::new(&name)];
                select.projection.push(SelectItem::UnnamedExpr(Sql::CompoundIdentifier(parts)));
                hidden.push(name);
            }
        }
    }

    /// The query's columns, if the scan can do all of its work.
    fn plain_columns(&mut self, query: &Query) -> Option<Vec<ScanColumn>> {
        let select = query.body.as_select()?;
        let is_plain = (query.order_by.is_none() && query.limit_clause.is_none())
            && (select.distinct.is_none() && select.having.is_none())
            && matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty())
            && self.absorb(select.selection.as_ref()).is_none();
        let column = |item| named(item).and_then(|(expr, name)| self.column(expr, name));
        is_plain.then(|| select.projection.iter().map(column).collect())?
    }

    fn into_scan(self, recordings: &Recordings, columns: Vec<ScanColumn>) -> Arc<ScanTable> {
        ScanTable::new(self.into_shape(columns), recordings.all().to_vec())
    }

    fn into_shape(self, columns: Vec<ScanColumn>) -> Shape {
        Shape { required: self.required, ..Shape::new(self.steps, columns) }
    }
}

fn operands<'e>(expr: &'e Sql, operator: &BinaryOperator) -> Option<(&'e Sql, &'e Sql)> {
    match expr {
        Sql::BinaryOp { left, op, right } if op == operator => Some((left, right)),
        _ => None,
    }
}

/// A result column's expression and name.
fn named(item: &SelectItem) -> Option<(&Sql, &str)> {
    match item {
        SelectItem::ExprWithAlias { expr, alias } => Some((expr, &alias.value)),
        SelectItem::UnnamedExpr(expr @ Sql::CompoundIdentifier(parts)) => {
            Some((expr, &parts.last()?.value))
        }
        _ => None,
    }
}
