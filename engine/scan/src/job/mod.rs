//! From the words after `-i` to recordings with their runs and ranks.

mod duplicates;
mod facts;
mod open;
mod other_formats;
mod placement;
mod runs;
mod selection;

use std::ffi::OsStr;
use std::sync::Arc;

use itertools::Itertools;
pub use open::{OpenOptions, threads_to_open};
use rocpd_sources::inputs;
use rocpd_store::Store;
pub use selection::{Ranks, Selection};

use self::placement::Placed;
use crate::{Error, Monitor, Problem, Recording, Recordings, Result, window};

/// All recordings of the inputs, without duplicates.
pub struct OpenInputs {
    /// In input order. None has a window.
    recordings: Vec<Arc<Recording>>,
    problems: Vec<Problem>,
    /// By run. They are no problem for someone who names the ranks to read.
    missing_ranks: Vec<(i64, Problem)>,
    threads: usize,
}

/// What a [`Selection`] picks from a job.
pub struct Selected {
    pub recordings: Recordings,
    /// The findings that cost no scan.
    pub problems: Vec<Problem>,
}

impl OpenInputs {
    /// Opens files, globs, folders, packages and lists of them.
    pub fn open(words: &[&OsStr], store: &Store, options: &OpenOptions) -> Result<Self> {
        let listing = inputs::list(words, store)?;
        listing.warnings.iter().for_each(|warning| options.monitor.notice(warning));

        let (job, mut problems) = open::open_all(&listing.inputs, store, options)?;
        problems.extend(listing.repeats.iter().map(|location| Problem::repeated(location)));
        let job = other_formats::settle(job, &mut problems, &options.monitor)?;
        let job = duplicates::settle(job, &mut problems, &options.monitor)?;
        let Placed { recordings, missing_ranks } = placement::place(job, options.threads)?;
        let recordings = recordings.into_iter().map(Arc::new).collect();
        Ok(Self { recordings, problems, missing_ranks, threads: options.threads })
    }

    /// A window over several hosts uses their clocks: see [`Recordings::lacks_clocks`].
    ///
    /// # Errors
    /// Fails if no recording is left, or if the time window does not fit the data.
    pub fn select(&self, selection: &Selection, monitor: &Monitor) -> Result<Selected> {
        let mut recordings = self.picked_by(selection)?;
        let mut problems = self.problems.clone();
        let missing = self.missing_ranks.iter().filter(|(run, _)| {
            selection.ranks.is_none() && selection.run.is_none_or(|chosen| chosen == *run)
        });
        problems.extend(missing.map(|(_, problem)| problem.clone()));
        let runs = recordings.iter().map(|recording| recording.run).unique().count();
        problems.extend((runs > 1).then(|| Problem::several_runs(runs)));
        if let Some(request) = selection.window.parse()? {
            let whole = Recordings::new(recordings.clone());
            window::apply(&request, &whole, &mut recordings, monitor, self.threads)?;
        }
        Ok(Selected { recordings: Recordings::new(recordings), problems })
    }

    fn picked_by(&self, selection: &Selection) -> Result<Vec<Arc<Recording>>> {
        let runs = self.recordings.iter().map(|recording| recording.run).max().unwrap_or(1);
        if let Some(run) = selection.run.filter(|run| !(1..=runs).contains(run)) {
            let held =
                if runs == 1 { "only run 1".to_owned() } else { format!("runs 1 to {runs}") };
            return Err(Error::Failed(format!("there is no run {run}: the inputs hold {held}")));
        }
        let is_wanted = |recording: &&Arc<Recording>| {
            let has = |ranks: &Ranks| recording.rank.is_some_and(|rank| ranks.contains(rank));
            selection.ranks.as_ref().is_none_or(has)
                && selection.run.is_none_or(|run| run == recording.run)
        };
        let mut recordings = self.recordings.iter().filter(is_wanted).cloned().collect_vec();
        if recordings.is_empty() {
            let message = "the inputs have none of the ranks that --ranks names";
            return Err(Error::Failed(message.to_owned()));
        }
        for (ordinal, moved) in
            recordings.iter_mut().enumerate().filter(|(at, it)| it.ordinal != *at)
        {
            Arc::make_mut(moved).ordinal = ordinal;
        }
        Ok(recordings)
    }
}
