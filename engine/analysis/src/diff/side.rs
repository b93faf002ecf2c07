//! What one side of a diff holds.

use std::collections::{BTreeMap, BTreeSet};

use rocpd_query::table::Row;
use rocpd_query::{Error, Result, Session};
use rocpd_schema::tables::quote_text;

use super::DiffOptions;
use crate::durations::{self, Request, Statistics, durations};
use crate::trace::Trace;
use crate::{needs, rows};

pub(super) struct Side<'a> {
    /// `baseline` or `input`.
    pub label: &'static str,
    pub session: &'a Session,
    pub kernels: Vec<(String, Statistics)>,
    /// For each run, the ranks that ran kernels.
    pub ranks: BTreeMap<i64, BTreeSet<i64>>,
    /// With `per_range`, how many such ranges all runs and ranks have together.
    pub ranges: Option<f64>,
}

impl<'a> Side<'a> {
    pub fn read(label: &'static str, session: &'a Session, options: &DiffOptions) -> Result<Self> {
        let request = Request { kernels: Some(options.kernel_names), ..Request::default() };
        let groups = durations(session, &request)?;
        let kernels = durations::ranked(durations::by_name(&groups)).collect::<Vec<_>>();
        if kernels.iter().all(|(_, statistics)| statistics.total <= 0) {
            return Err(Error::Failed(format!("{label}: {}", needs::why_no_kernels(session)?)));
        }
        let kernels = kernels.into_iter().map(|(name, it)| (name.to_owned(), it)).collect();
        let mut side = Self { label, session, kernels, ranks: BTreeMap::new(), ranges: None };

        let sql = "SELECT DISTINCT run, rank FROM recording_gpus WHERE kernel_count > 0";
        for (run, rank) in side.rows(sql, |row| Ok((row.integer(0)?, row.get(1).as_integer())))? {
            side.ranks.entry(run).or_default().extend(rank);
        }
        side.ranges = options.per_range.as_deref().map(|it| side.count_ranges(it)).transpose()?;
        Ok(side)
    }

    pub fn runs(&self) -> usize {
        self.ranks.len()
    }

    /// The ranks of all runs together.
    pub fn members(&self) -> usize {
        self.ranks.values().map(|ranks| ranks.len().max(1)).sum()
    }

    pub fn rows<T>(&self, sql: &str, read: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
        rows::read(self.session, sql, read)
    }

    /// The first column, without its NULLs.
    pub fn numbers(&self, sql: &str) -> Result<Vec<f64>> {
        Ok(self.rows(sql, |row| Ok(row.number(0)))?.into_iter().flatten().collect())
    }

    fn count_ranges(&self, text: &str) -> Result<f64> {
        let sql = format!("SELECT count(*), total(name = {}) FROM roctx_ranges", quote_text(text));
        let problem = match self.rows(&sql, |row| Ok((row.integer(0)?, row.number(1))))?[..] {
            [(_, Some(matches @ 1.0..))] => return Ok(matches),
            [(1.., _)] => format!("no ROCTx range has the text `{text}`"),
            _ => Trace::MARKERS.lacking(self.session),
        };
        Err(Error::Failed(format!("{}: {problem}", self.label)))
    }
}

/// Such as `rank 3` or `ranks 0,4-7`.
pub(super) fn name_ranks(ranks: &BTreeSet<i64>) -> String {
    format!("rank{} {}", if ranks.len() == 1 { "" } else { "s" }, list_ranks(ranks))
}

/// As `--ranks` takes them.
pub(super) fn list_ranks(ranks: &BTreeSet<i64>) -> String {
    let ranks = Vec::from_iter(ranks.iter().copied());
    let stretches = ranks.chunk_by(|one, next| one + 1 == *next).map(|stretch| match stretch {
        [first, _, .., last] => format!("{first}-{last}"),
        few => itertools::join(few, ","),
    });
    itertools::join(stretches, ",")
}
