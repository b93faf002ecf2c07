//! Open inputs, and the questions that are asked of them.

mod errands;
mod guest;
mod inputs_tables;
mod library;
mod opened;

use std::ffi::OsStr;
use std::sync::Arc;

use datafusion::prelude::SessionContext;
pub use library::{Computation, Library, Setting};
use rocpd_cell::OwnedValue;
use rocpd_scan::{Monitor, Problem, Selection, WindowOptions};
use rocpd_store::{Location, Store};

use self::opened::{Contents, Opened};
use crate::catalog::{Body, Catalog, Relation};
use crate::executor::Executor;
use crate::fallback::{Host, Scope, Scratch, Workspaces, discovery, objects};
use crate::functions::SessionFunctions;
use crate::resources::Resources;
use crate::statement::{self, RelationInfo, Runner};
use crate::{Answer, Engine, Error, Options, Params, Result};

/// Profiles that are open for queries, as one database. Its methods block.
///
/// [`Session::select`] and [`Session::with_monitor`] give a question its own ranks, window and
/// cancellation. Such sessions share the open files, the threads, the memory limit and what scripts
/// have created.
pub struct Session {
    pub catalog: Arc<Catalog>,
    pub options: Options,
    pub store: Store,
    pub resources: Resources,
    contents: Arc<Contents>,
    /// `None` if there is no window.
    whole: Option<Box<Session>>,
    opened: Arc<Opened>,
}

impl Session {
    /// Opens files, globs, folders, packages and lists of them.
    ///
    /// # Errors
    /// Fails if an input cannot be read, or if the time window does not fit the data.
    pub fn open(inputs: &[impl AsRef<OsStr>], options: &Options, library: Library) -> Result<Self> {
        let words: Vec<&OsStr> = inputs.iter().map(AsRef::as_ref).collect();
        Self::selecting(&Arc::new(Opened::new(&words, options, library)?), options.clone(), None)
    }

    /// The run, the ranks and the window that its queries read.
    pub fn selection(&self) -> Selection {
        self.options.selection()
    }

    /// A session that reads another part of the same inputs, with the same monitor.
    ///
    /// # Errors
    /// Fails if no recording is left, or if the time window does not fit the data.
    pub fn select(&self, selection: &Selection) -> Result<Self> {
        if *selection == self.selection() {
            return Ok(self.with_monitor(self.monitor().clone()));
        }
        selection.check()?;
        let options = self.options.selecting(selection.clone());
        Self::selecting(&self.opened, options, Some(self.whole()))
    }

    /// The same session, but watched and cancelled by itself. It costs next to nothing.
    #[must_use]
    pub fn with_monitor(&self, monitor: Monitor) -> Self {
        let whole = self.whole.as_ref().map(|whole| whole.with_monitor(monitor.clone()));
        let options = Options { monitor, ..self.options.clone() };
        Self::new(self.opened.clone(), options, self.contents.clone(), whole)
    }

    /// The same recordings without the time window: what `whole.` reads in SQL.
    pub fn whole(&self) -> &Self {
        self.whole.as_deref().unwrap_or(self)
    }

    /// Runs one statement in SQLite's dialect, and gives SQLite's answer.
    ///
    /// # Errors
    /// [`Error::Sql`] points into a statement that is wrong. With [`Engine::DataFusion`], a query
    /// that needs SQLite gives [`Error::Unsupported`].
    pub fn sql(&self, text: &str, params: &Params) -> Result<Answer> {
        statement::run_one(self, text, params)
    }

    /// Runs statements one after another, and discards their rows.
    ///
    /// # Errors
    /// Stops at the first statement that fails, and names its line.
    pub fn script(&self, text: &str) -> Result<()> {
        statement::run_all(self, text)
    }

    /// Makes a table that lasts as long as the session, in the place of an earlier one of that name.
    pub fn add_table(&self, name: &str, rows: Answer) -> Result<()> {
        statement::add_table(self, name, rows)
    }

    /// Runs a query of our own, whose names mean the same whatever the user has created.
    pub fn ask(&self, text: &str) -> Result<Answer> {
        statement::ask(self, text)
    }

    /// The columns of a table or view, with their meanings.
    ///
    /// # Errors
    /// Suggests the nearest name if there is no such relation.
    pub fn describe(&self, name: &str) -> Result<RelationInfo> {
        statement::describe(self, name)
    }

    /// The names of all tables and views, sorted, but for the suffixed ones of single recordings.
    pub fn relation_names(&self) -> Result<Vec<String>> {
        Ok(objects::all_names(self))
    }

    /// What opening the inputs showed to be wrong with them. The `problems` view has these too.
    pub fn problems(&self) -> &[Problem] {
        self.catalog.problems()
    }

    /// The paths or URLs of the inputs that are read.
    pub fn inputs(&self) -> Vec<String> {
        self.catalog.sources().iter().map(|source| source.location().to_owned()).collect()
    }

    /// Like [`Session::inputs`], with paths that are not UTF-8 as they are.
    pub fn input_locations(&self) -> Vec<Location> {
        self.catalog.locations()
    }

    /// What no output may replace: also the inputs that are not read, such as those of other ranks.
    pub fn protected_inputs(&self) -> Vec<Location> {
        self.store.inputs()
    }

    /// Bytes read from the inputs so far, by this process.
    pub fn bytes_read(&self) -> u64 {
        self.store.bytes_read()
    }

    /// The one in the session's options.
    pub fn monitor(&self) -> &Monitor {
        &self.options.monitor
    }

    /// What `setting(name)` is in SQL.
    pub fn setting(&self, name: &str) -> Result<&OwnedValue> {
        self.opened.settings.get(name)
    }

    /// Relates the clocks of the hosts to each other, unless that has been done.
    pub fn measure_clocks(&self) -> Result<()> {
        let recordings = self.catalog.selected();
        if recordings.lacks_clocks() {
            let measured = self.opened.library.clocks.map(|clocks| clocks(self.whole()));
            recordings.set_clocks(&measured.transpose()?.unwrap_or_default());
        }
        Ok(())
    }

    /// Makes every table and view available in `context`, as `schema_name.kernels` and so on.
    pub fn register_in(&self, context: &SessionContext, schema_name: &str) -> Result<()> {
        guest::register(self.with_monitor(self.monitor().clone()), context, schema_name)
    }

    fn new(
        opened: Arc<Opened>,
        options: Options,
        contents: Arc<Contents>,
        whole: Option<Self>,
    ) -> Self {
        let (catalog, store) = (contents.catalog.clone(), opened.store.clone());
        let (resources, whole) = (opened.resources, whole.map(Box::new));
        Self { catalog, options, store, resources, contents, whole, opened }
    }

    /// `known` is a session without a window, whose tables serve if it has the same ranks.
    fn selecting(opened: &Arc<Opened>, options: Options, known: Option<&Self>) -> Result<Self> {
        let unwindowed = Options { window: WindowOptions::default(), ..options.clone() };
        let contents = match known.filter(|it| it.selection() == unwindowed.selection()) {
            Some(known) => known.contents.clone(),
            None => opened.whole_contents(&unwindowed)?,
        };
        let WindowOptions { start, end, start_marker, end_marker, .. } = &options.window;
        if [start, end, start_marker, end_marker].into_iter().all(Option::is_none) {
            return Ok(Self::new(opened.clone(), options, contents, None));
        }
        let whole = Self::new(opened.clone(), unwindowed, contents, None);
        if !options.window.per_host {
            whole.measure_clocks()?;
        }
        let contents = opened.windowed_contents(&options, &whole.contents)?;
        Ok(Self::new(opened.clone(), options, contents, Some(whole)))
    }
}

impl Host for Session {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn functions(&self) -> &SessionFunctions {
        &self.contents.functions
    }

    fn monitor(&self) -> &Monitor {
        self.monitor()
    }

    fn memory_limit(&self) -> u64 {
        self.resources.memory_limit
    }

    fn workspaces(&self) -> &Arc<Workspaces> {
        &self.contents.workspaces
    }

    fn scratch(&self) -> &Scratch {
        &self.opened.scratch
    }

    fn whole(&self) -> &dyn Host {
        self.whole()
    }

    fn measure_clocks(&self) -> Result<()> {
        self.measure_clocks()
    }

    fn query(&self, scope: Scope, text: &str, params: &[OwnedValue]) -> Result<Answer> {
        statement::query(self, scope, text, params)
    }

    fn rows_of(&self, relation: &Relation) -> Result<Answer> {
        let name = relation.name.as_str();
        if let Body::Kept(sql) = &relation.body {
            let ask = || {
                let witness = self.catalog.view(name).and_then(|view| view.witness());
                let probe = witness.map(|rows| self.ask(&format!("SELECT 1 FROM {rows} LIMIT 1")));
                let is_empty = probe.transpose()?.is_some_and(|rows| rows.num_rows() == 0);
                let none = format!("SELECT * FROM ({sql}) WHERE 0");
                Ok(vec![self.ask(if is_empty { &none } else { sql })?])
            };
            return Ok(self.contents.kept(name).get(name, self.monitor(), ask)?[0].clone());
        }
        let place = |it: &Computation| Some((*it, it.tables.iter().position(|t| t.name == name)?));
        let Some((computation, index)) = self.opened.library.computations.iter().find_map(place)
        else {
            return discovery::rows(self, name);
        };
        let first = computation.tables[0].name;
        let compute = || {
            let answers = (computation.compute)(self)?;
            if answers.len() != computation.tables.len() {
                let (found, declared) = (answers.len(), computation.tables.len());
                return Err(Error::Failed(format!(
                    "the computation of `{first}` gave {found} tables, not {declared}"
                )));
            }
            let memory = self.resources.memory_limit;
            let tables = computation.tables.iter().zip(&answers);
            tables.map(|(table, rows)| table.conform(rows, memory)).collect()
        };
        Ok(self.contents.kept(first).get(first, self.monitor(), compute)?[index].clone())
    }
}

impl Runner for Session {
    fn executor(&self) -> &Executor {
        &self.opened.executor
    }

    fn engine(&self) -> Engine {
        self.options.engine
    }
}
