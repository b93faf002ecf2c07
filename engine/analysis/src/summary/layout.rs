//! Pools groups into the rows of the summary's tables.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::domains::{Domain, Table};
use super::ranks::{Process, Processes};
use crate::durations::{Entry, Statistics, narrow, pool, ranked, total_of};
use rocpd_query::table::Columns;
use rocpd_query::{Answer, Result, Session};
use rocpd_sources::source::BATCH_ROWS;

/// How the rows of tables are laid out, one table after another.
#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    pub session: &'a Session,
    /// Adds `table_name`.
    pub is_labelled: bool,
}

impl Layout<'_> {
    /// The eight columns of a summary.
    pub fn plain<'a>(self, tables: impl IntoIterator<Item = Table<'a>>) -> Result<Answer> {
        let lines = tables.into_iter().flat_map(|(table, entries)| lines(table, None, entries));
        self.answer(lines, |lines| eight_columns(self.labels(lines), lines))
    }

    /// The same for each process, with percentages within it.
    pub fn by_rank<'a>(
        self,
        tables: impl IntoIterator<Item = Table<'a>>,
        processes: &'a Processes,
    ) -> Result<Answer> {
        let lines = tables.into_iter().flat_map(|(table, entries)| {
            let mut by_process: BTreeMap<&Process, Vec<Entry>> = BTreeMap::new();
            for alike in entries.chunk_by(|(_, one), (_, other)| one.guid == other.guid) {
                by_process.entry(processes.of(alike[0].1)).or_default().extend(alike);
            }
            by_process.into_iter().flat_map(move |(it, own)| lines(table.clone(), Some(it), own))
        });
        self.answer(lines, |lines| {
            let owners = || lines.iter().filter_map(|line| line.owner);
            let columns = (self.labels(lines))
                .integers("ProcessID", owners().map(|process| process.pid))
                .text("Hostname", owners().map(|process| process.hostname.as_deref()));
            Ok(eight_columns(columns, lines)?.integers("Rank", owners().map(|it| it.rank)))
        })
    }

    fn answer<'a>(
        self,
        lines: impl Iterator<Item = Line<'a>>,
        columns: impl Fn(&[Line]) -> Result<Columns>,
    ) -> Result<Answer> {
        let schema = columns(&[])?.into_batch()?.schema();
        Answer::collect(schema, self.session.resources.memory_limit, |push| {
            let batches = lines.chunks(BATCH_ROWS);
            batches.into_iter().try_for_each(|it| push(columns(&it.collect_vec())?.into_batch()?))
        })
    }

    fn labels(self, lines: &[Line]) -> Columns {
        match self.is_labelled {
            true => Columns::default().text("table_name", lines.iter().map(|line| &*line.table)),
            false => Columns::default(),
        }
    }
}

/// How the ranks' totals differ for each name, the largest excess over the mean first. A rank that
/// has events of the domain, but none of the name, counts as 0.
pub(super) fn load_balance(domains: &[Domain], processes: &Processes) -> Result<Answer> {
    struct Spread<'a> {
        domain: String,
        name: &'a str,
        min: i64,
        mean: f64,
        max: i64,
        slowest_rank: i64,
    }
    let mut lines = Vec::new();
    for domain in domains {
        let keyed = domain
            .groups
            .iter()
            .filter_map(|group| Some(((&*group.name, processes.of(group).rank?), *group)));
        let totals = pool(keyed);
        let ranks = totals.iter().map(|((_, rank), _)| rank).unique().count();
        let totals =
            totals.iter().map(|((name, rank), sums)| (*name, (sums.total, Reverse(*rank))));
        for (name, totals) in totals.into_group_map().into_iter().filter(|_| ranks > 1) {
            let Some((least, most)) = totals.iter().minmax().into_option() else { continue };
            lines.push(Spread {
                domain: domain.label.clone(),
                name,
                min: if totals.len() == ranks { narrow(least.0)? } else { 0 },
                mean: totals.iter().map(|(total, _)| total).sum::<i128>() as f64 / ranks as f64,
                max: narrow(most.0)?,
                slowest_rank: most.1.0,
            });
        }
    }
    let excess = |line: &Spread| line.max as f64 - line.mean;
    lines.sort_by(|one, other| {
        let by_name = || (&one.domain, one.name).cmp(&(&other.domain, other.name));
        excess(other).total_cmp(&excess(one)).then_with(by_name)
    });
    let ratio = |line: &Spread| (line.mean != 0.0).then(|| line.max as f64 / line.mean);
    Columns::default()
        .text("domain", lines.iter().map(|line| line.domain.as_str()))
        .text("name", lines.iter().map(|line| line.name))
        .integers("min_ns", lines.iter().map(|line| line.min))
        .reals("mean_ns", lines.iter().map(|line| line.mean))
        .integers("max_ns", lines.iter().map(|line| line.max))
        .reals("max_over_mean", lines.iter().map(ratio))
        .integers("slowest_rank", lines.iter().map(|line| line.slowest_rank))
        .finish()
}

struct Line<'a> {
    table: Arc<str>,
    owner: Option<&'a Process>,
    name: &'a str,
    statistics: Statistics,
    percent: Option<f64>,
}

fn lines<'a>(
    table: Arc<str>,
    owner: Option<&'a Process>,
    entries: Vec<Entry<'a>>,
) -> impl Iterator<Item = Line<'a>> {
    let overall = total_of(&entries);
    ranked(entries).map(move |(name, statistics)| {
        let percent = (overall != 0).then(|| (100 * statistics.total) as f64 / overall as f64);
        Line { table: table.clone(), owner, name, statistics, percent }
    })
}

fn eight_columns(before: Columns, lines: &[Line]) -> Result<Columns> {
    let statistics = || lines.iter().map(|line| &line.statistics);
    let totals: Vec<i64> = statistics().map(|of| narrow(of.total)).try_collect()?;
    Ok(before
        .text("Name", lines.iter().map(|line| line.name))
        .integers("Calls", statistics().map(|of| of.calls))
        .integers("DURATION (nsec)", totals)
        .reals("AVERAGE (nsec)", statistics().map(Statistics::mean))
        .reals("PERCENT (INC)", lines.iter().map(|line| line.percent))
        .integers("MIN (nsec)", statistics().map(|of| of.min))
        .integers("MAX (nsec)", statistics().map(|of| of.max))
        .reals("STD_DEV", statistics().map(Statistics::deviation)))
}
