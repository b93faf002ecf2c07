//! The answers of `rocpd analyze` and `rocpd diff`. The work is in the views of
//! `schema/views/analyses`; this module picks, orders and words their rows.

mod counters;
mod diff;
mod findings;
pub(crate) mod queries;
mod trace;
mod units;

use std::str::FromStr;

pub use diff::Diff;
pub use findings::Finding;
use itertools::Itertools;
pub(crate) use trace::Trace;
pub use units::format_duration;

use crate::table::{Row, map_rows};
use crate::{Answer, Error, Result, Session};

/// Tables, and what stands in for the ones that the profile cannot give.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// In the order to show them. None is empty.
    pub tables: Vec<NamedTable>,
    /// What the profile lacks, and how to record it.
    pub notes: Vec<String>,
}

/// One table of a [`Report`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NamedTable {
    /// Safe as part of a file name.
    pub name: String,
    /// A line on how to read it.
    pub description: Option<&'static str>,
    /// Its content.
    pub rows: Answer,
    /// Whether a short summary leaves it out.
    pub is_detail: bool,
}

/// The reports of [`Session::analyze`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Analysis {
    /// How idle each GPU was, and after what.
    Gaps,
    /// The cost of launch calls, and how long kernels queued.
    Launches,
    /// Host and kernel time by ROCTx range.
    Ranges,
    /// How much communication hid behind computation.
    Overlap,
    /// How the ranks' times for each kernel differ.
    Imbalance,
    /// Which rank the others wait for.
    Stragglers,
    /// Copies, bandwidth and memory held.
    Memory,
    /// Hardware counters by kernel.
    Counters,
    /// The most sampled instructions and source lines of each kernel, with stall reasons.
    Pc,
}

impl Analysis {
    /// Every report.
    pub const ALL: &[Self] = &[
        Self::Gaps,
        Self::Launches,
        Self::Ranges,
        Self::Overlap,
        Self::Imbalance,
        Self::Stragglers,
        Self::Memory,
        Self::Counters,
        Self::Pc,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gaps => "gaps",
            Self::Launches => "launches",
            Self::Ranges => "ranges",
            Self::Overlap => "overlap",
            Self::Imbalance => "imbalance",
            Self::Stragglers => "stragglers",
            Self::Memory => "memory",
            Self::Counters => "counters",
            Self::Pc => "pc",
        }
    }
}

impl FromStr for Analysis {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|known| known.name().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| {
            let names = Self::ALL.iter().map(|known| known.name()).join(", ");
            Error::Usage(format!("no report `{name}`; choose from {names}"))
        })
    }
}

const NO_COMMUNICATION: &str =
    "no kernel has the name of a communication kernel; give their names with --comm-pattern";
const NO_SOURCE_LINES: &str =
    "no sample has a source line; that takes the code objects, compiled with -g";
const ONE_RANK: &str = "only one rank has kernels; give the databases of all ranks to compare them";

impl Session {
    /// The tables of these reports.
    #[doc(hidden)]
    pub fn analyze(&self, analyses: &[Analysis]) -> Result<Report> {
        let mut report = Report::default();
        for &analysis in analyses.iter().unique() {
            match self.obstacle(analysis)? {
                Some(obstacle) => report.notes.push(obstacle),
                None => self.add_tables(analysis, &mut report)?,
            }
        }
        report.notes = report.notes.into_iter().unique().collect();
        Ok(report)
    }

    /// Why a report would show zeros that mean nothing.
    fn obstacle(&self, analysis: Analysis) -> Result<Option<String>> {
        use Analysis::{Counters, Gaps, Imbalance, Launches, Overlap, Stragglers};
        if !matches!(analysis, Gaps | Launches | Overlap | Imbalance | Stragglers | Counters) {
            return Ok(None);
        }
        if !self.has_any("kernels")? {
            return self.why_no_kernels().map(Some);
        }
        if matches!(analysis, Imbalance | Stragglers)
            && !self.has_any("(SELECT count(DISTINCT rank) AS n FROM kernels) WHERE n > 1")?
        {
            return Ok(Some(ONE_RANK.to_owned()));
        }
        if matches!(analysis, Overlap | Stragglers)
            && !self.has_any("kernel_roles WHERE is_comm")?
        {
            return Ok(Some(NO_COMMUNICATION.to_owned()));
        }
        Ok(None)
    }

    fn add_tables(&self, analysis: Analysis, report: &mut Report) -> Result<()> {
        use queries::*;
        let mut add = |queries: &[Query], needed: Trace| -> Result<()> {
            let before = report.tables.len();
            for query in queries {
                report.add(query.run(self)?);
            }
            report.notes.extend((report.tables.len() == before).then(|| needed.lacking(self)));
            Ok(())
        };
        match analysis {
            Analysis::Gaps => {
                add(&[DEVICE_UTILIZATION, GAP_SIZES, GAP_CAUSES, LONGEST_GAPS], Trace::KERNELS)?;
            }
            Analysis::Launches => add(&[LAUNCH_LATENCY], Trace::LAUNCHES)?,
            Analysis::Overlap => add(&[COMM_OVERLAP], Trace::KERNELS)?,
            Analysis::Imbalance => add(&[RANK_IMBALANCE], Trace::KERNELS)?,
            Analysis::Memory => {
                add(&[MEMORY_COPY_SUMMARY, MEMORY_BANDWIDTH], Trace::COPIES)?;
                add(&[ALLOCATION_STATISTICS], Trace::ALLOCATIONS)?;
            }
            Analysis::Ranges => self.add_ranges(report)?,
            Analysis::Stragglers => {
                if !report.add(STRAGGLERS.run(self)?) {
                    report.notes.extend(self.problem("collective_mismatch")?);
                }
            }
            Analysis::Pc => {
                let [instructions, lines] = crate::pc::report_tables(self)?;
                if !report.add(instructions) {
                    report.notes.push(Trace::PC_SAMPLES.lacking(self));
                } else if !report.add(lines) {
                    report.notes.push(NO_SOURCE_LINES.to_owned());
                }
            }
            Analysis::Counters => {
                if !counters::tables(self)?.into_iter().all(|table| report.add(table)) {
                    report.notes.push(Trace::COUNTERS.lacking(self));
                }
            }
        }
        Ok(())
    }

    fn add_ranges(&self, report: &mut Report) -> Result<()> {
        let summary = queries::RANGE_SUMMARY.run(self)?;
        let kernel_counts = map_rows(&summary.rows, |row| Ok(row.number(3)))?;
        if !report.add(summary) {
            report.notes.push(Trace::MARKERS.lacking(self));
            return Ok(());
        }
        report.add(queries::SLOWEST_RANGES.run(self)?);
        if kernel_counts.contains(&None) {
            report.notes.push(match self.has_any("kernels")? {
                true => Trace::LAUNCHES.lacking(self),
                false => self.why_no_kernels()?,
            });
        }
        Ok(())
    }

    /// A profile that was cut short has no kernels although they were traced.
    fn why_no_kernels(&self) -> Result<String> {
        Ok(self.problem("unfinished")?.unwrap_or_else(|| Trace::KERNELS.lacking(self)))
    }

    fn problem(&self, code: &str) -> Result<Option<String>> {
        let sql =
            format!("SELECT message FROM problems WHERE code = '{code}' ORDER BY source LIMIT 1");
        Ok(self.read(&sql, |row| Ok(format!("{code}: {}", row.text(0).unwrap_or_default())))?.pop())
    }

    fn has_any(&self, rows: &str) -> Result<bool> {
        Ok(self.ask(&format!("SELECT 1 FROM {rows} LIMIT 1"))?.num_rows() > 0)
    }

    fn read<T>(&self, sql: &str, read: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
        map_rows(&self.ask(sql)?, read)
    }
}

impl Report {
    /// Adds the table if it has rows, and says whether it has.
    pub(crate) fn add(&mut self, table: NamedTable) -> bool {
        let has_rows = table.rows.num_rows() > 0;
        self.tables.extend(has_rows.then_some(table));
        has_rows
    }
}

impl NamedTable {
    pub(crate) fn new(name: impl Into<String>, rows: Answer) -> Self {
        Self { name: name.into(), description: None, rows, is_detail: false }
    }

    pub(crate) fn described(self, description: &'static str) -> Self {
        Self { description: Some(description), ..self }
    }
}
