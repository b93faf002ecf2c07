//! What the sessions that derive from one another have in common.

use std::ffi::OsStr;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use rocpd_scan::{OpenInputs, OpenOptions};
use rocpd_store::Store;

use super::{Library, inputs_tables};
use crate::catalog::{Catalog, Decoding};
use crate::executor::Executor;
use crate::fallback::{Scratch, Workspaces};
use crate::functions::{SessionFunctions, Settings};
use crate::resources::Resources;
use crate::{Answer, Lazy, Options, Result};

/// The open inputs, and all else that depends on no selection from them.
pub(super) struct Opened {
    inputs: OpenInputs,
    pub store: Store,
    pub resources: Resources,
    pub library: Library,
    pub settings: Settings,
    pub scratch: Scratch,
    pub executor: Executor,
    /// By the guids that each serves. It is dropped after the executor, when no scan is running.
    decodings: Decodings,
}

#[derive(Default)]
struct Decodings(Mutex<Vec<(Vec<String>, Arc<Decoding>)>>);

/// The tables of one selection.
pub(super) struct Contents {
    pub catalog: Arc<Catalog>,
    pub functions: Arc<SessionFunctions>,
    pub workspaces: Arc<Workspaces>,
    kept: Mutex<HashMap<String, Arc<Lazy<Vec<Answer>>>>>,
}

impl Opened {
    pub fn new(inputs: &[&OsStr], options: &Options, library: Library) -> Result<Self> {
        let library =
            inputs_tables::COMPUTATIONS.into_iter().fold(library, Library::with_computation);
        let values = library.settings.iter().map(|it| Ok((it.name, (it.value)(options)?)));
        let settings = Settings::new(values.collect::<Result<_>>()?);
        options.selection().check()?;
        let store = Store::new(options.s3_access);
        let mut resources = Resources::new(options.threads, options.memory_limit);
        if let (None, Some(most)) = (options.memory_limit, options.most_default_memory) {
            resources.memory_limit = resources.memory_limit.min(most);
        }
        let opening = OpenOptions {
            skip_unreadable: options.skip_unreadable,
            threads: resources.threads,
            memory_limit: resources.memory_limit,
            monitor: options.monitor.clone(),
        };
        let inputs = OpenInputs::open(inputs, &store, &opening)?;
        let executor = Executor::new(resources, options)?;
        let (scratch, decodings) = Default::default();
        Ok(Self { inputs, store, resources, library, settings, scratch, executor, decodings })
    }

    /// For options without a window.
    pub fn whole_contents(&self, options: &Options) -> Result<Arc<Contents>> {
        let catalog = self.catalog(options)?;
        let decoding = self.decodings.of(&catalog, options);
        let mut functions = decoding.functions();
        functions.push(self.settings.function());
        let functions = Arc::new(SessionFunctions::new(functions));
        Ok(Contents::new(catalog.with_decoding(decoding), functions))
    }

    /// `whole` has the same recordings, without the options' window.
    pub fn windowed_contents(&self, options: &Options, whole: &Contents) -> Result<Arc<Contents>> {
        let catalog = self.catalog(options)?.with_decoding(whole.catalog.decoding.clone());
        Ok(Contents::new(catalog, whole.functions.clone()))
    }

    fn catalog(&self, options: &Options) -> Result<Catalog> {
        let selected = self.inputs.select(&options.selection(), &options.monitor)?;
        let computed = self.library.computed_tables().collect();
        Ok(Catalog::new(selected, self.library.views.clone(), computed))
    }
}

impl Contents {
    /// The rows of a kept view, or of the tables of a computation.
    pub fn kept(&self, name: &str) -> Arc<Lazy<Vec<Answer>>> {
        self.kept.lock().entry(name.to_owned()).or_default().clone()
    }

    fn new(catalog: Catalog, functions: Arc<SessionFunctions>) -> Arc<Self> {
        let (workspaces, kept) = Default::default();
        Arc::new(Self { catalog: Arc::new(catalog), functions, workspaces, kept })
    }
}

impl Decodings {
    fn of(&self, catalog: &Catalog, options: &Options) -> Arc<Decoding> {
        let guids: Vec<_> = catalog.recordings().iter().map(|it| it.guid.clone()).collect();
        let mut all = self.0.lock();
        if let Some((_, known)) = all.iter().find(|(served, _)| *served == guids) {
            return known.clone();
        }
        let decoding = Arc::new(Decoding::open(catalog, options));
        all.push((guids, decoding.clone()));
        decoding
    }
}

impl Drop for Decodings {
    fn drop(&mut self) {
        self.0.get_mut().iter().for_each(|(_, decoding)| decoding.close());
    }
}
