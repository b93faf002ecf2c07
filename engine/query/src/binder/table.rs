//! What a name or a subquery in `FROM` stands for.

use std::cell::{Cell, RefCell};
use std::mem::{replace, take};
use std::rc::Rc;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::{Column, Result, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder};
use rocpd_scan::{ROWID_NAMES, ScanTable};
use sqlparser::ast;

use super::from::Table;
use super::operator::declared;
use super::recursive::{Kept, Recursion};
use super::rows::Ordered;
use super::scope::{Reach, Source};
use super::typed::{Affinity, Collation, Typed, apply};
use super::{Binder, BoundQuery, Content, Declared, dialect, same_name};
use crate::Answer;
use crate::catalog::is_whole;
use crate::execution::{AnswerTable, ScanProvider};
use crate::expressions::convert::TO_DYNAMIC;
use crate::types::{Type, refuse};

/// Each use of a view or CTE is bound anew, so views of views could grow exponentially.
const MAX_TABLES: usize = 2000;

pub(super) struct Cte {
    definition: ast::Cte,
    is_being_bound: Cell<bool>,
    is_used: Cell<bool>,
    /// What a recursive one means inside itself: its last level.
    pub working: Cell<Option<BoundQuery>>,
    /// Its rows, if it has been run.
    pub kept: RefCell<Option<Kept>>,
}

impl Binder<'_> {
    /// Binds with the query's `WITH` clause in reach.
    pub(super) fn with_ctes<T>(
        &mut self,
        query: &ast::Query,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let ctes = query.with.iter().flat_map(|with| &with.cte_tables).map(|definition| Cte {
            definition: definition.clone(),
            is_being_bound: Cell::new(false),
            is_used: Cell::new(false),
            working: Cell::default(),
            kept: RefCell::default(),
        });
        self.withs.push(ctes.collect());
        let bound = self.nested(|binder| binder.nested(bind));
        self.withs.pop();
        bound
    }

    pub(super) fn named_table(&mut self, name: &[&str]) -> Result<Table> {
        self.tables += 1;
        if self.tables > MAX_TABLES {
            return Err(refuse(format!("a query of more than {MAX_TABLES} tables")));
        }
        let (schema, name) = match *name {
            [schema, name] => (Some(schema), name),
            [name] => match self.find_cte(name) {
                Some((level, index)) => return self.cte(level, index),
                None => (None, name),
            },
            _ => return Err(refuse("a table's name of three parts")),
        };
        let names_whole = schema.is_some_and(is_whole);
        let is_whole = self.is_whole || names_whole;
        let found = self.names.table(schema.filter(|_| !names_whole), name, is_whole)?;
        let found = found.ok_or_else(|| refuse(format!("the table {name}")))?;
        let (rows, mut sources) = match found.content {
            Content::Scan(table) => self.scan(name, &table)?,
            Content::View(text) => self.view(&text, is_whole)?,
            Content::Rows(rows, columns) => self.answer(name, rows, &columns)?,
        };
        for source in &mut sources {
            if let Some(hidden) = found.hidden.iter().find(|hidden| source.is_named(hidden)) {
                let is_rowid = ROWID_NAMES.contains(&hidden.as_str());
                source.reach = if is_rowid { Reach::RowId } else { Reach::Hidden };
            }
        }
        Ok((rows, sources))
    }

    fn find_cte(&self, name: &str) -> Option<(usize, usize)> {
        self.withs.iter().enumerate().rev().find_map(|(level, ctes)| {
            let is_it = |cte: &Cte| same_name(&cte.definition.alias.name.value, name);
            Some((level, ctes.iter().position(is_it)?))
        })
    }

    fn cte(&mut self, level: usize, index: usize) -> Result<Table> {
        let ctes = Rc::clone(&self.withs[level]);
        let cte = &ctes[index];
        let known = cte.kept.borrow().clone().map(|kept| self.restore(&kept)).transpose()?;
        if let Some(query) = cte.working.take().or(known) {
            return as_table(query, &cte.definition.alias.columns);
        }
        if cte.is_being_bound.replace(true) {
            return Err(refuse("a recursive CTE of this form"));
        }
        let (inner_withs, volatile_calls) = (self.withs.split_off(level + 1), self.volatile_calls);
        let query = match Recursion::of(&cte.definition) {
            Some(recursion) => self.nested(|binder| binder.recurse(cte, &recursion)),
            None => self.query(&cte.definition.query),
        };
        self.withs.extend(inner_withs);
        cte.is_being_bound.set(false);
        if cte.is_used.replace(true) && self.volatile_calls > volatile_calls {
            return Err(refuse("a CTE with random values that is used twice"));
        }
        as_table(self.keep_for_levels(query?, cte)?, &cte.definition.alias.columns)
    }

    /// A view sees none of the names of the query that uses it.
    fn view(&mut self, text: &str, is_whole: bool) -> Result<Table> {
        let (frames, withs) = (take(&mut self.frames), take(&mut self.withs));
        let was_whole = replace(&mut self.is_whole, is_whole);
        let table = dialect::parse(text).and_then(|query| self.derived(&query, &[]));
        (self.frames, self.withs, self.is_whole) = (frames, withs, was_whole);
        table
    }

    pub(super) fn derived(
        &mut self,
        query: &ast::Query,
        names: &[ast::TableAliasColumnDef],
    ) -> Result<Table> {
        as_table(self.query(query)?, names)
    }

    fn scan(&mut self, name: &str, table: &Arc<ScanTable>) -> Result<Table> {
        let (rows, mut sources) =
            self.provided(name, ScanProvider::new(table, self.names.monitor()))?;
        for (source, column) in sources.iter_mut().zip(table.columns()) {
            declare(&mut source.value, &column.declared_type, column.collation.as_deref())?;
        }
        Ok((rows, sources))
    }

    pub(super) fn answer(
        &mut self,
        name: &str,
        rows: Answer,
        columns: &[Declared],
    ) -> Result<Table> {
        let (rows, mut sources) = self.provided(name, Arc::new(AnswerTable::new(rows)))?;
        for (source, column) in sources.iter_mut().zip(columns) {
            declare(&mut source.value, &column.type_name, column.collation.as_deref())?;
        }
        Ok((rows, sources))
    }

    /// A table whose last column is the rows' position.
    fn provided(&mut self, name: &str, provider: Arc<dyn TableProvider>) -> Result<Table> {
        let qualifier = TableReference::bare(self.fresh(name).name);
        let plan =
            LogicalPlanBuilder::scan(qualifier, provider_as_source(provider), None)?.build()?;
        let mut columns = plan.schema().columns();
        let order = columns.pop().map(|position| Expr::Column(position).sort(true, true));
        let names = columns.iter().map(|column| column.name.clone()).collect();
        self.table_of(Ordered { plan, order: order.into_iter().collect() }, names)
    }

    /// The first columns of a plan under these names, each with the affinity of its type.
    pub(super) fn table_of(&mut self, mut rows: Ordered, names: Vec<String>) -> Result<Table> {
        let columns = rows.plan.schema().iter().zip(names).map(|((table, field), name)| {
            let column = Expr::Column(Column::from((table, field)));
            let mut value = match Type::of(field.data_type()) {
                Some(Type::Null) | None => {
                    Typed::new(apply(TO_DYNAMIC, vec![column]), Type::Dynamic)
                }
                Some(ty) => Typed::new(column, ty),
            };
            value.collation = Some(Collation::Binary);
            value.affinity = match value.ty {
                _ if let Some(type_name) = field.metadata().get("declared_type") => {
                    declared(type_name).0
                }
                Type::Text => Affinity::Text,
                _ if value.is_number() => Affinity::Numeric,
                _ => Affinity::Blob,
            };
            Source { table: None, name: Some(name), reach: Reach::Visible, value }
        });
        let mut sources: Vec<_> = columns.collect();
        rows.plan =
            self.compute(rows.plan, sources.iter_mut().map(|source| &mut source.value.expr))?;
        Ok((rows, sources))
    }
}

fn as_table(
    BoundQuery { rows, outputs }: BoundQuery,
    names: &[ast::TableAliasColumnDef],
) -> Result<Table> {
    let mut sources: Vec<Source> = Vec::new();
    for (at, output) in outputs.into_iter().enumerate() {
        let mut value = output.value;
        if value.ty == Type::Dynamic && value.affinity == Affinity::Unsure {
            return Err(refuse("a compound subquery whose column mixes types and affinities"));
        }
        (value.collation, value.is_collated) = (Some(value.collation.unwrap_or_default()), false);
        // SQLite renames a column whose name is taken, or is TRUE or FALSE.
        let name = names.get(at).map(|column| column.name.value.clone()).or(output.name);
        let name = name.filter(|name| {
            !sources.iter().any(|source| source.is_named(name))
                && !["true", "false"].iter().any(|word| same_name(word, name))
        });
        sources.push(Source { table: None, name, reach: Reach::Visible, value });
    }
    Ok((rows, sources))
}

/// Gives a view's column its affinity and collation. A computed one has no declared type.
fn declare(value: &mut Typed, declared_type: &str, collation: Option<&str>) -> Result<()> {
    value.affinity = match declared_type {
        "" => Affinity::None,
        type_name => declared(type_name).0,
    };
    value.collation = Some(collation.map_or(Ok(Collation::Binary), Collation::named)?);
    Ok(())
}
