//! The way of a statement from text to answer.
//!
//! 1. SQLite prepares the text without any data. That gives its errors, and its column names.
//! 2. The binder plans a query for DataFusion, or refuses what it cannot answer as SQLite would.
//! 3. After a refusal, at planning or at run time, the query starts again in SQLite.
//!
//! What a script creates lives in a scratch database of SQLite's. Both engines can read it.

mod columns;
mod describe;
mod explain;
mod names;
mod script;

use datafusion::logical_expr::LogicalPlan;
pub(crate) use describe::describe;
pub use describe::{ColumnInfo, RelationInfo};
use rocpd_cell::OwnedValue;

use self::names::InScope;
use crate::answer::AnswerBuilder;
use crate::executor::{Executor, Prepared};
use crate::fallback::{self, Checked, Host, Pragma, Scope};
use crate::functions::SessionFunction;
use crate::lexer::{self, Token, split_statements};
use crate::params::number_placeholders;
use crate::{Answer, Engine, Error, Params, Result, binder, intervals, types};

/// The longest statement.
const MAX_STATEMENT_BYTES: usize = 16 << 20;
/// Each word, value and symbol takes some hundred bytes while a statement is planned.
const MAX_STATEMENT_TOKENS: usize = 2_000_000;
/// A fallback that reads this many rows takes long enough to deserve a word.
const NOTICEABLE_ROWS: u64 = 100_000;

/// What a statement asks of the session, beside what the fallback does.
pub(crate) trait Runner: Host {
    fn executor(&self) -> &Executor;

    fn engine(&self) -> Engine;
}

/// Runs a text that must be one statement.
pub(crate) fn run_one(host: &dyn Runner, text: &str, params: &Params) -> Result<Answer> {
    match split_statements(text)[..] {
        [only] => statement(host, only, params),
        [] => Err(Error::Sql("there is no statement to run".to_owned())),
        ref several => Err(Error::Sql(format!(
            "expected one statement, but found {}. Run the others as a script",
            several.len()
        ))),
    }
}

/// Runs statements one after another, and discards their rows.
pub(crate) fn run_all(host: &dyn Runner, text: &str) -> Result<()> {
    for next in split_statements(text) {
        let Err(error) = statement(host, next, &Params::none()) else { continue };
        let before = &text[..next.as_ptr().addr() - text.as_ptr().addr()];
        let line = before.matches('\n').count() + 1;
        return Err(match error {
            Error::Sql(message) => {
                Error::Sql(format!("in the statement on line {line}: {message}"))
            }
            error => error,
        });
    }
    Ok(())
}

pub(crate) fn add_table(host: &dyn Runner, name: &str, rows: Answer) -> Result<()> {
    script::add_table(host, name, rows)
}

/// Runs a query of our own, whose names mean the same whatever the user has created.
pub(crate) fn ask(host: &dyn Runner, text: &str) -> Result<Answer> {
    Query::new(host, Scope::Catalog, text, &[])?.run(true)
}

fn statement(host: &dyn Runner, text: &str, params: &Params) -> Result<Answer> {
    if text.len() > MAX_STATEMENT_BYTES {
        let limit = MAX_STATEMENT_BYTES >> 20;
        return Err(Error::Sql(format!("a statement cannot be longer than {limit} MiB")));
    }
    if text.len() > MAX_STATEMENT_TOKENS && lexer::count(text) > MAX_STATEMENT_TOKENS {
        let limit = MAX_STATEMENT_TOKENS / 1_000_000;
        return Err(Error::Sql(format!(
            "a statement cannot have more than {limit} million words, values and symbols"
        )));
    }
    // SQLite would take it for the end, and run what comes before.
    if text.contains('\0') {
        return Err(Error::Sql("the statement holds a NUL character".to_owned()));
    }
    let tokens = lexer::code(text);
    prepare_for(host, &tokens)?;
    let params = params.values_for(text)?;
    match tokens.first() {
        Some(first) if first.is("explain") => explain::explain(host, text, &params),
        Some(first) if first.is_any(&["describe", "desc"]) => {
            columns::describe(host, text, &tokens)
        }
        Some(first) if first.is("pragma") => match Pragma::as_query(text) {
            Some(query) => fallback::run(host, Scope::User, &query, &[], Vec::new()),
            None => script::execute(host, text, &params),
        },
        Some(first) if first.is_any(QUERY_WORDS) => {
            let query = Query::new(host, Scope::User, text, &params)?;
            match query.checked.is_read_only {
                true => query.run(true),
                false => script::execute(host, text, &params),
            }
        }
        _ => script::execute(host, text, &params),
    }
}

/// Loads what only a few statements need, and warns of a mistake that SQL cannot see.
fn prepare_for(host: &dyn Runner, tokens: &[Token]) -> Result<()> {
    const GET_STRING: &str = "rocpd_get_string";
    let functions = host.functions();
    if tokens.iter().any(|token| token.names(GET_STRING)) && functions.find(GET_STRING).is_none() {
        functions.add(SessionFunction::get_string(|query| ask(host, query))?);
    }
    // AMD's manual has this prefix.
    if tokens.iter().any(|token| token.is_any(&["'MARKERS_%'", "\"MARKERS_%\""])) {
        host.monitor().notice("no category starts with `MARKERS_`: write LIKE 'MARKER_%'");
    }
    Ok(())
}

const QUERY_WORDS: &[&str] = &["select", "values", "with"];

/// Runs a query that is part of a larger piece of work.
pub(crate) fn query(
    host: &dyn Runner,
    scope: Scope,
    text: &str,
    params: &[OwnedValue],
) -> Result<Answer> {
    Query::new(host, scope, text, params)?.run(false)
}

/// A query that SQLite has accepted.
struct Query<'a> {
    host: &'a dyn Runner,
    scope: Scope,
    text: &'a str,
    params: &'a [OwnedValue],
    checked: Checked,
}

/// What became of an attempt to use DataFusion.
enum Attempt<T> {
    Done(T),
    /// With the reason, unless the user asked for SQLite.
    LeftToSqlite(Option<String>),
}

impl<'a> Query<'a> {
    fn new(
        host: &'a dyn Runner,
        scope: Scope,
        text: &'a str,
        params: &'a [OwnedValue],
    ) -> Result<Self> {
        Ok(Self { host, scope, text, params, checked: fallback::check(host, scope, text)? })
    }

    fn run(&self, announces_fallback: bool) -> Result<Answer> {
        match self.attempt(|| Ok(self.run_in_datafusion()?.0))? {
            Attempt::Done(answer) => Ok(answer),
            Attempt::LeftToSqlite(reason) => self.run_in_sqlite(reason, announces_fallback),
        }
    }

    fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Attempt<T>> {
        let engine = self.host.engine();
        if engine == Engine::Sqlite {
            return Ok(Attempt::LeftToSqlite(None));
        }
        let error = match work() {
            Ok(done) => return Ok(Attempt::Done(done)),
            Err(error) => error,
        };
        // SQLite can sort and join on disk where DataFusion cannot, but it has our own operators.
        if intervals::ran_out_of_memory(&error) {
            return Err(self.in_plain_words(error));
        }
        match (error.is_refusal(), engine) {
            (false, _) if matches!(error, Error::DataFusion(_)) => Err(Error::Failed(format!(
                "DataFusion failed on this query, which is a bug; please report it. \
                 `--engine sqlite` avoids it. The cause: {error}"
            ))),
            (false, _) => Err(error),
            (true, Engine::DataFusion) => Err(Error::Unsupported(format!(
                "DataFusion cannot give SQLite's answer to this query, but `--engine auto` can: {}",
                self.in_plain_words(error)
            ))),
            (true, _) => Ok(Attempt::LeftToSqlite(Some(self.in_plain_words(error).to_string()))),
        }
    }

    /// Also gives the plan that ran, for its metrics.
    fn run_in_datafusion(&self) -> Result<(Answer, Prepared)> {
        let run = |plan: Prepared| Ok((self.execute(&plan)?, plan));
        self.host.executor().run(&self.plan()?, self.host.monitor(), run)
    }

    fn plan(&self) -> Result<LogicalPlan> {
        let (text, _) = number_placeholders(self.text);
        let plan = binder::plan(&self.names(), &text, self.params)?;
        self.names().prepare(&plan).map(|()| plan)
    }

    fn in_plain_words(&self, error: Error) -> Error {
        if !error.is_out_of_memory() {
            return error;
        }
        let megabytes = self.host.memory_limit() >> 20;
        Error::Failed(format!(
            "the query needs more memory than the limit of {megabytes}M; try `--memory-limit {}M`, \
             or fewer ranks or a shorter time window",
            4 * megabytes
        ))
    }

    fn names(&self) -> InScope<'a> {
        InScope { host: self.host, scope: self.scope }
    }

    fn execute(&self, plan: &Prepared) -> Result<Answer> {
        let names = &self.checked.column_names;
        if plan.schema().fields().len() != names.len() {
            return Err(Error::Unsupported("the plan does not have SQLite's columns".to_owned()));
        }
        Ok(answer_of(self.host, plan)?.with_names(names))
    }

    fn run_in_sqlite(&self, reason: Option<String>, announces: bool) -> Result<Answer> {
        if let Some(reason) = reason.as_ref().filter(|_| announces) {
            announce_fallback(self.host, &self.checked, reason);
        }
        let answer = fallback::run(self.host, self.scope, self.text, self.params, Vec::new());
        let answer = answer.map_err(|error| self.in_plain_words(error))?;
        Ok(answer.with_names(&self.checked.column_names).with_fallback_reason(reason))
    }
}

fn answer_of(host: &dyn Runner, plan: &Prepared) -> Result<Answer> {
    let cells = types::schema_of_cells(&plan.schema());
    let mut answer = AnswerBuilder::for_schema(&cells).with_memory(host.memory_limit());
    let push = |batch| answer.push_record_batch(types::as_cells(&batch)?);
    host.executor().execute(plan, host.monitor(), push)?;
    Ok(answer.finish(Engine::DataFusion))
}

fn announce_fallback(host: &dyn Runner, checked: &Checked, reason: &str) {
    if host.executor().has_workers() && checked.rows_read() > 0 {
        let place = "this runs locally, in SQLite, and not on the workers";
        host.monitor().notice(&format!("{place}. Reason: {reason}"));
    } else if checked.rows_read() >= NOTICEABLE_ROWS {
        host.monitor().notice(&format!("this runs in SQLite, on one core. Reason: {reason}"));
    }
}
