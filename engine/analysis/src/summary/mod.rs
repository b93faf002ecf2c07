//! Duration statistics by name: what `rocpd summary` shows.
//!
//! Each kind of event is scanned once, by a `GROUP BY` that can run on remote workers. The tables,
//! their domains and their twins by rank are all pooled from that small result.

mod domains;
mod layout;
mod overview;
mod ranks;
mod relations;

use domains::Domain;
pub use domains::Selection;
use itertools::Itertools;
use layout::Layout;
pub use overview::{DeviceLoad, KernelTime, Overview, overview};
use ranks::Processes;
pub(crate) use relations::SUMMARIES;
use rocpd_query::{Result, Session};

use crate::durations::screened_durations;
pub use crate::durations::{Group, KernelNames, Origin, Request, Statistics, durations};
use crate::tables::{NamedTable, Tables};
use crate::trace::Trace;
use crate::{needs, reports};

/// What a summary holds. The default is one table for each kind of event.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SummaryOptions {
    /// Adds `domain_summary`, with one row for each other table.
    pub domain_summary: bool,
    /// Adds a twin `<table>_by_rank` for each table.
    pub by_rank: bool,
    /// Words such as `KERNEL`, `HIP` or `MARKERS`, in any case. Empty means all.
    pub region_categories: Vec<String>,
    /// What kernels are grouped by.
    pub kernel_names: KernelNames,
    /// Adds distributions, bandwidth, allocations, utilisation, synchronisation and load balance.
    pub details: bool,
}

/// The tables of `rocpd summary`, without the empty ones.
pub fn summary(session: &Session, options: &SummaryOptions) -> Result<Tables> {
    let selection = Selection::new(&options.region_categories);
    let processes = Processes::read(session)?;
    let compares_ranks = options.details && processes.len() > 1;
    let request = Request {
        kernels: selection.wants_kernels().then_some(options.kernel_names),
        memory: selection.wants_copies()
            || selection.wants_allocations()
            || selection.wants_scratch(),
        regions: selection.wants_regions(),
        by_recording: options.by_rank || compares_ranks,
        ..Request::default()
    };
    let (groups, has_doubts) = screened_durations(session, &request)?;
    let domains = selection.domains(&groups);

    let mut report = Tables::default();
    let layout = Layout { session, is_labelled: false };
    let tables = || {
        let overall = options.domain_summary.then(|| domains::overall(&domains));
        domains.iter().map(Domain::table).chain(overall)
    };
    for table in tables() {
        report.add(NamedTable::new(table.0.to_string(), layout.plain([table])?));
    }
    for table in options.by_rank.then(tables).into_iter().flatten() {
        let name = format!("{}_by_rank", table.0);
        report.add(NamedTable::new(name, layout.by_rank([table], &processes)?));
    }

    report.notes = selection.unmatched(&groups, |trace| trace.lacking(session));
    if has_doubts {
        report.notes.extend(needs::notes(session, needs::BAD_TIMES)?);
    }
    if options.details {
        let standard = report.tables.len();
        for (table, description) in domains::details(&domains) {
            let name = table.0.to_string();
            report.add(NamedTable::new(name, layout.plain([table])?).described(description));
        }
        let balance = compares_ranks.then(|| layout::load_balance(&domains, &processes));
        let origins = domains.iter().flat_map(|it| &it.groups).map(|group| group.origin);
        let origins = origins.dedup().collect_vec();
        // The queries need their memory.
        drop(groups);
        add_queried_details(session, &mut report, options, &selection, &origins)?;
        if let Some(balance) = balance.transpose()? {
            let description = relations::LOAD_BALANCE.description;
            report.add(NamedTable::new("load_balance", balance).described(description));
        }
        report.tables[standard..].iter_mut().for_each(|table| table.is_detail = true);
    }
    if report.tables.is_empty() && report.notes.is_empty() {
        report.notes.push(Trace::ANYTHING.lacking(session));
    }
    Ok(report)
}

/// `origins` are those of the summary's events.
fn add_queried_details(
    session: &Session,
    report: &mut Tables,
    options: &SummaryOptions,
    selection: &Selection,
    origins: &[Origin],
) -> Result<()> {
    let has = |origin| origins.contains(&origin);
    // No flag would have helped a profile that was cut short.
    let gives_advice = options.region_categories.is_empty()
        && session.problems().iter().all(|problem| problem.code != "unfinished");

    if has(Origin::Kernel) {
        report.add(kernel_distribution(session, options.kernel_names)?);
    }
    if has(Origin::Copy) {
        report.add(reports::table(session, "memory_bandwidth")?);
    }
    if has(Origin::Allocation) || has(Origin::Scratch) {
        report.add(reports::table(session, "allocation_statistics")?);
    }
    if has(Origin::Kernel) && selection.wants_copies() {
        report.add(reports::table(session, "device_utilization")?);
        report.notes.extend(needs::notes(session, needs::MISSING_KERNELS)?);
    }

    let needs = [
        (Origin::Kernel, Trace::KERNELS),
        (Origin::Copy, Trace::COPIES),
        (Origin::Allocation, Trace::ALLOCATIONS),
        (Origin::Region, Trace::HIP),
    ];
    let lacking = needs.into_iter().filter(|(origin, _)| gives_advice && !has(*origin));
    report.notes.extend(lacking.map(|(_, trace)| trace.lacking(session)));
    Ok(())
}

fn kernel_distribution(session: &Session, names: KernelNames) -> Result<NamedTable> {
    let column = match names {
        KernelNames::Demangled => return reports::table(session, "kernel_distribution"),
        KernelNames::Mangled => "mangled_name",
        KernelNames::Truncated => "short_name",
    };
    let view = crate::views::VIEWS.iter().filter(|view| view.name() == "kernel_distribution");
    let (sql, doc): (String, String) =
        view.map(|it| (it.query(&|_, _| true).sql, it.doc())).unzip();
    let renamed = format!("coalesce(nullif({column}, ''), name) AS name,");
    let rows = session.ask(&sql.replacen("name,", &renamed, 1))?;
    Ok(NamedTable::new("kernel_distribution", rows).described(doc))
}
