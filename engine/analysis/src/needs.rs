//! What a view can name in `[needs …]`, and what to say if the profile lacks it.

use itertools::Itertools;
use rocpd_query::{Error, Result, Session};

use crate::rows;
use crate::trace::Trace;

pub(crate) struct Need {
    name: &'static str,
    /// Rows that exist if the need is met. Without any, an empty result is taken to show the lack.
    witness: Option<&'static str>,
    remedy: Remedy,
    /// Views of `problems` that limit what can be said about these events.
    caveats: &'static [&'static str],
}

enum Remedy {
    Record(Trace),
    Say(&'static str),
}

pub(crate) const BAD_TIMES: &str = "time_problems";
pub(crate) const MISSING_KERNELS: &str = "coverage_problems";

const KERNELS: Need = Need::new("kernels", Remedy::Record(Trace::KERNELS))
    .shown_by("kernels")
    .limited_by(&[BAD_TIMES, MISSING_KERNELS]);

const NEEDS: &[Need] = &[
    KERNELS,
    Need::new("copies", Remedy::Record(Trace::COPIES)).limited_by(&[BAD_TIMES]),
    Need::new("allocations", Remedy::Record(Trace::ALLOCATIONS)),
    Need::new("launches", Remedy::Record(Trace::LAUNCHES)),
    Need::new("markers", Remedy::Record(Trace::MARKERS)).limited_by(&[BAD_TIMES]),
    Need::new("operators", Remedy::Record(Trace::OPERATORS)),
    Need::new("shapes", Remedy::Record(Trace::SHAPES))
        .shown_by("operators WHERE input_shapes IS NOT NULL"),
    Need::new("counters", Remedy::Record(Trace::COUNTERS)),
    Need::new("pc_samples", Remedy::Record(Trace::PC_SAMPLES)).shown_by("pc_sample_counts"),
    Need::new("source_lines", Remedy::Say(NO_SOURCE_LINES)),
    Need::new("communication", Remedy::Say(NO_COMMUNICATION))
        .shown_by("kernel_roles WHERE is_comm"),
    Need::new("several_ranks", Remedy::Say(ONE_RANK)).shown_by(
        "recording_gpus WHERE kernel_count > 0 GROUP BY run HAVING min(rank) < max(rank)",
    ),
    Need::new("collectives", Remedy::Say(NO_COMMUNICATION)),
    Need::new("partners", Remedy::Say(NO_PARTNERS)),
    Need::new("steps", Remedy::Say(NO_STEPS)).shown_by("steps"),
    Need::new("replay", Remedy::Say(NO_REPLAY)),
];

const NO_COMMUNICATION: &str =
    "no kernel has the name of a communication kernel; give their names with --comm-pattern";
const NO_PARTNERS: &str = "no GPU is seen to wait for another; give the profiles of all ranks, \
    or name their communication kernels with --comm-pattern";
const NO_STEPS: &str = "no steps repeat; name the range or the kernel that begins each with --step";
const NO_REPLAY: &str = "no gain is predicted; that takes steady steps whose replay comes within 10% of their real time";
const NO_SOURCE_LINES: &str =
    "no sample has a source line; that takes the code objects, compiled with -g";
const ONE_RANK: &str = "only one rank has kernels; give the databases of all ranks to compare them";

impl Need {
    const fn new(name: &'static str, remedy: Remedy) -> Self {
        Self { name, witness: None, remedy, caveats: &[] }
    }

    const fn shown_by(mut self, witness: &'static str) -> Self {
        self.witness = Some(witness);
        self
    }

    const fn limited_by(mut self, caveats: &'static [&'static str]) -> Self {
        self.caveats = caveats;
        self
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        let unknown = || Error::Failed(format!("a view needs `{name}`, which is no known need"));
        NEEDS.iter().find(|need| need.name == name).ok_or_else(unknown)
    }

    /// `None` if only the view's own result can tell.
    pub fn is_met(&self, session: &Session) -> Result<Option<bool>> {
        self.witness.map(|witness| rows::has_any(session, witness)).transpose()
    }

    /// The lines that go with a result.
    pub fn caveats(&self, session: &Session) -> Result<Vec<String>> {
        let notes = self.caveats.iter().map(|view| notes(session, view));
        notes.flatten_ok().collect()
    }

    /// The line that takes the place of a result.
    pub fn lacking(&self, session: &Session) -> Result<Option<String>> {
        match self.remedy {
            _ if self.name == KERNELS.name => why_no_kernels(session).map(Some),
            Remedy::Record(trace) => Ok(Some(trace.lacking(session))),
            Remedy::Say(note) => Ok(Some(note.to_owned())),
        }
    }
}

/// A profile that was cut short has no kernels although they were traced.
pub(crate) fn why_no_kernels(session: &Session) -> Result<String> {
    Ok(problem(session, "unfinished")?.unwrap_or_else(|| Trace::KERNELS.lacking(session)))
}

fn problem(session: &Session, code: &str) -> Result<Option<String>> {
    let rows = format!("problems WHERE code = '{code}' ORDER BY source LIMIT 1");
    Ok(notes(session, &rows)?.pop())
}

/// A line for each of some rows of `problems`.
pub(crate) fn notes(session: &Session, rows: &str) -> Result<Vec<String>> {
    let sql = format!("SELECT code || ': ' || message FROM {rows}");
    rows::read(session, &sql, |row| Ok(row.text(0).unwrap_or_default().to_owned()))
}
