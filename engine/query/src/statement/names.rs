//! The tables of a query, as the binder sees them.

use datafusion::logical_expr::LogicalPlan;

use super::{Runner, answer_of};
use crate::binder::{Content, Declared, Found, Names};
use crate::catalog::{Body, Relation};
use crate::execution::uses_job_clock;
use crate::fallback::{Host, Outline, Scope, discovery, objects};
use crate::functions::SessionFunctions;
use crate::{Answer, Error, Monitor, Result};

pub(super) struct InScope<'a> {
    pub host: &'a dyn Runner,
    pub scope: Scope,
}

impl InScope<'_> {
    /// Does what must precede the running of a plan.
    pub fn prepare(&self, plan: &LogicalPlan) -> Result<()> {
        if uses_job_clock(plan) { self.host.measure_clocks() } else { Ok(()) }
    }
}

impl Names for InScope<'_> {
    fn table(&self, schema: Option<&str>, name: &str, is_whole: bool) -> Result<Option<Found>> {
        let host: &dyn Host = if is_whole { self.host.whole() } else { self.host };
        let name = name.to_ascii_lowercase();
        if let Some(relation) = discovery::relation(discovery::qualified(schema, &name)) {
            return found(host, &relation).map(Some);
        }
        let ours = host.catalog().resolve(schema, &name)?;
        if self.scope == Scope::Catalog || !host.objects().contains(&name) {
            return ours.map(|relation| found(host, &relation)).transpose();
        }
        // The binder would find the user's inside our own views as well.
        if ours.is_some() {
            return Err(Error::Unsupported(format!("your `{name}` has the name of one of ours")));
        }
        Ok(Some(match objects::table(self.host, &name)? {
            Some(rows) => Found { content: Content::Rows(rows, Vec::new()), hidden: Vec::new() },
            None => found(host, &*objects::relation(self.host, &name)?)?,
        }))
    }

    fn functions(&self) -> &SessionFunctions {
        self.host.functions()
    }

    fn monitor(&self) -> &Monitor {
        self.host.monitor()
    }

    fn collect(&self, plan: &LogicalPlan) -> Result<Answer> {
        self.prepare(plan)?;
        self.host.executor().run(plan, self.host.monitor(), |plan| answer_of(self.host, &plan))
    }
}

fn found(host: &dyn Host, relation: &Relation) -> Result<Found> {
    let content = match &relation.body {
        Body::Scan(table) => Content::Scan(table.clone()),
        Body::Sql(text) => Content::View(text.clone()),
        Body::Computed(_) => Content::Rows(host.rows_of(relation)?, Vec::new()),
        // Its columns compare as those of the view would, whatever their values are.
        Body::Kept(_) => {
            let outline = Outline::find(host, &relation.name)?;
            let columns = outline.iter().flat_map(|it| &it.columns).map(|column| Declared {
                type_name: column.declared_type.clone(),
                collation: column.collation.clone(),
            });
            Content::Rows(host.rows_of(relation)?, columns.collect())
        }
    };
    Ok(Found { content, hidden: relation.hidden.clone() })
}
