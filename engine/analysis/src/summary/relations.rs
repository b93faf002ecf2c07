//! The tables of a summary, for SQL.
//!
//! They are rows of one table, and not tables under their own names: those depend on the data, and
//! some profilers store views such as `domain_summary` with other columns.

use itertools::Itertools;
use rocpd_query::{Answer, Computation, ComputedColumn as Column, ComputedTable, Result, Session};

use super::domains::{self, Domain, Selection};
use super::layout::{self, Layout};
use super::ranks::Processes;
use crate::durations::{Request, durations};

pub(crate) const SUMMARIES: Computation =
    Computation { tables: &[PLAIN, BY_RANK, LOAD_BALANCE], compute };

/// The columns of a summary, with some after `table_name` and some at the end.
macro_rules! columns {
    ($($key:expr),*; $($last:expr),*) => {
        &[
            Column::text("table_name", "The table, such as `kernels_summary`."),
            $($key,)*
            Column::text("Name", "The kernel, function, marker or other key."),
            Column::integer("Calls", "Its number of events."),
            Column::integer("DURATION (nsec)", "Their summed duration."),
            Column::real("AVERAGE (nsec)", "Their mean duration."),
            Column::real("PERCENT (INC)", "Their share of the table's total; by rank, of the process's."),
            Column::integer("MIN (nsec)", "The shortest."),
            Column::integer("MAX (nsec)", "The longest."),
            Column::real("STD_DEV", "Sample standard deviation. NULL for one call."),
            $($last,)*
        ]
    };
}

const PLAIN: ComputedTable =
    ComputedTable::new("summaries", "The duration statistics of `rocpd summary`.", columns!(;));

const BY_RANK: ComputedTable = ComputedTable::new(
    "summaries_by_rank",
    "The duration statistics of `rocpd summary`, for each process.",
    columns!(
        Column::integer("ProcessID", "OS process id."),
        Column::text("Hostname", "Host name.");
        Column::integer("Rank", "The process's rank in the job.")
    ),
);

pub(super) const LOAD_BALANCE: ComputedTable = ComputedTable::new(
    "load_balance",
    "The ranks' total times for each name, most uneven first.",
    &[
        Column::text("domain", "The kind of event, such as `KERNELS`."),
        Column::text("name", "The kernel, function, marker or other key."),
        Column::integer("min_ns", "The smallest total of a rank."),
        Column::real("mean_ns", "The mean of the ranks' totals."),
        Column::integer("max_ns", "The largest total of a rank."),
        Column::real("max_over_mean", "`max_ns` / `mean_ns`."),
        Column::integer("slowest_rank", "The rank with that total; of several, the lowest."),
    ],
);

fn compute(session: &Session) -> Result<Vec<Answer>> {
    let processes = Processes::read(session)?;
    let groups = durations(session, &Request { by_recording: true, ..Request::all() })?;
    let domains = Selection::new(&[]).domains(&groups);
    let mut tables = domains.iter().map(Domain::table).collect_vec();
    tables.push(domains::overall(&domains));
    tables.extend(domains::details(&domains).map(|(table, _)| table));
    let layout = Layout { session, is_labelled: true };
    Ok(vec![
        layout.plain(tables.clone())?,
        layout.by_rank(tables, &processes)?,
        layout::load_balance(&domains, &processes)?,
    ])
}
