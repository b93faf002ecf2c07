//! Counts the runs of kernels that follow each other on a stream. It is no SQL because occurrences
//! must not overlap: `a a a` holds one pair that could be fused, not two.

use foldhash::HashMap;
use itertools::Itertools;
use rocpd_job::{Gpu, Name, Span, Work, WorkKind};
use rocpd_query::table::Columns;
use rocpd_query::{Answer, Computation, ComputedColumn as Column, ComputedTable, Result, Session};

use crate::model::{self, Run};

pub(crate) const SEQUENCE_COUNTS: Computation = Computation {
    tables: &[ComputedTable::new(
        "sequence_counts",
        "The rows of `kernel_sequences`, in no order and without its shares.",
        &[
            Column::integer("run", "The run."),
            Column::text("kernel_1", "The first kernel."),
            Column::text("kernel_2", "The second."),
            Column::text("kernel_3", "The third, or NULL."),
            Column::text("kernel_4", "The fourth, or NULL."),
            Column::integer("occurrences", "How often it ran. No two occurrences share a kernel."),
            Column::integer("total_ns", "The summed duration of their kernels."),
            Column::integer("gap_ns", "The summed gaps between their kernels."),
        ],
    )],
    compute,
};

const LONGEST: usize = 4;
/// No launch takes longer. After such a gap the host did something else, which fusing would not save.
const LONGEST_GAP_NS: i64 = 100_000;

pub(crate) struct Sequence<'a> {
    pub kernels: Vec<&'a str>,
    pub tally: Tally,
}

#[derive(Default)]
pub(crate) struct Tally {
    pub occurrences: i64,
    pub total_ns: i64,
    pub gap_ns: i64,
    /// The stream of the last occurrence, and the place of the first kernel after it.
    last: Option<(usize, usize)>,
    /// Whether one stream had it twice. Start-up happens once on each of many ranks.
    recurs: bool,
}

fn compute(session: &Session) -> Result<Vec<Answer>> {
    let runs = model::runs(session)?;
    let rows =
        runs.iter().flat_map(|run| sequences(run, None).into_iter().map(|it| (run.number, it)));
    let rows = rows.collect_vec();
    let mut columns = Columns::default().integers("run", rows.iter().map(|(run, _)| *run));
    for at in 0..LONGEST {
        let kernels = rows.iter().map(|(_, it)| it.kernels.get(at).copied());
        columns = columns.text(&format!("kernel_{}", at + 1), kernels);
    }
    let columns = columns
        .integers("occurrences", rows.iter().map(|(_, it)| it.tally.occurrences))
        .integers("total_ns", rows.iter().map(|(_, it)| it.tally.total_ns))
        .integers("gap_ns", rows.iter().map(|(_, it)| it.tally.gap_ns));
    Ok(vec![columns.finish()?])
}

/// Those that recur, in the order of their names. With `involving`, only those that have that kernel.
pub(crate) fn sequences(run: &Run, involving: Option<Name>) -> Vec<Sequence<'_>> {
    let mut tallies: HashMap<[Option<Name>; LONGEST], Tally> = HashMap::default();
    let mut streams = 0..;
    for gpu in &run.job.trace.gpus {
        let lapses = Lapses::of(gpu);
        let mut shown = gpu.work.iter().filter(|work| gpu.shows(work.span)).collect_vec();
        shown.sort_by_key(|work| work.stream);
        for (work, stream) in shown.chunk_by(|a, b| a.stream == b.stream).zip(&mut streams) {
            // The kernels up to here that each followed the one before at once, and how many it takes
            // to have the one that must be involved.
            let (mut chain, mut shortest) = (0, LONGEST);
            for end in 1..=work.len() {
                let follows = end > 1 && are_fusable(work[end - 2], work[end - 1], &lapses);
                chain = if follows { chain + 1 } else { 1 };
                let is_involved = involving.is_none_or(|name| work[end - 1].name == name);
                shortest = if is_involved { 1 } else { shortest + 1 };
                for length in shortest.max(2)..=chain.min(LONGEST) {
                    let kernels = &work[end - length..end];
                    let names = std::array::from_fn(|at| kernels.get(at).map(|it| it.name));
                    tallies.entry(names).or_default().add(kernels, stream, end);
                }
            }
        }
    }
    let sequence = |(names, tally): ([Option<Name>; LONGEST], Tally)| {
        let kernels = names.into_iter().flatten().map(|name| run.job.trace.names.text(name));
        tally.recurs.then(|| Sequence { kernels: kernels.collect(), tally })
    };
    let recurring = tallies.into_iter().filter_map(sequence);
    recurring.sorted_by(|one, other| one.kernels.cmp(&other.kernels)).collect()
}

/// A kernel that ends before the one before it ran beside it, as the branches of a graph do.
fn are_fusable(first: &Work, second: &Work, lapses: &Lapses) -> bool {
    let gap = Span { start: first.span.end, end: second.span.start };
    [first, second].iter().all(|work| work.kind == WorkKind::Compute)
        && first.span.end <= second.span.end
        && gap.duration() <= LONGEST_GAP_NS
        && !lapses.touch(gap)
}

impl Tally {
    /// `end` is the place on the stream after the last of the kernels.
    fn add(&mut self, kernels: &[&Work], stream: usize, end: usize) {
        if let Some((_, first_free)) = self.last.filter(|(last, _)| *last == stream) {
            if end - kernels.len() < first_free {
                return;
            }
            self.recurs = true;
        }
        self.last = Some((stream, end));
        self.occurrences += 1;
        let durations = kernels.iter().map(|kernel| kernel.span.duration());
        self.total_ns = durations.fold(self.total_ns, i64::saturating_add);
        let gap = |pair: &[&Work]| (pair[1].span.start - pair[0].span.end).max(0);
        self.gap_ns += kernels.windows(2).map(gap).sum::<i64>();
    }
}

/// The times in which kernels may have run unrecorded. They can overlap.
struct Lapses {
    starts: Vec<i64>,
    ends: Vec<i64>,
}

impl Lapses {
    fn of(gpu: &Gpu) -> Self {
        let sorted = |edge: fn(&Span) -> i64| gpu.unobserved.iter().map(edge).sorted().collect();
        Self { starts: sorted(|span| span.start), ends: sorted(|span| span.end) }
    }

    fn touch(&self, span: Span) -> bool {
        self.starts.partition_point(|start| *start < span.end)
            > self.ends.partition_point(|end| *end <= span.start)
    }
}
