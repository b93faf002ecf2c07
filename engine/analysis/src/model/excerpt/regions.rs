//! Reads a recording's calls and ranges, and keeps the few that the model has a use for.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use rocpd_job::{
    Gaps, Launch, LaunchKind, Message, Name, Operation, Region, RegionKind, Trace, is_blocking,
};
use rocpd_query::Result;
use rocpd_scan::Recording;
use rocpd_scan::distinct::Memo;
use rocpd_schema::events::EventView;
use rocpd_schema::{category, marker};

use super::Brief;
use super::launches::{Library, Site};
use super::pieces::{Dictionary, Reader, Rows};

const REGIONS: (EventView, &[&str]) =
    (EventView::Regions, &["id", "tid", "start", "end", "name", "category", "stack_id", "extdata"]);

/// Most calls are shorter, and neither launch work nor explain a gap.
const NOTABLE_NS: i64 = 1000;
/// The calls that count however short they are.
static NOTABLE_CALLS: LazyLock<Regex> = LazyLock::new(|| {
    let calls = "Launch|Memcpy|Memset|Synchronize|^nccl|^hsa_signal_s.*store|^hsa_amd_memory_async";
    Regex::new(calls).expect("the pattern is valid")
});

#[derive(Default)]
pub(super) struct Piece {
    pub regions: Vec<Region>,
    pub sites: Vec<Site>,
    /// Whether it pauses the profiler or launches a graph, whose kernels may not be recorded.
    pub may_hide_work: bool,
    /// The first region is kept, as it tells when the process began.
    first_start: Option<i64>,
}

pub(super) fn read(
    reader: &Reader,
    recording: &Arc<Recording>,
    brief: &Brief,
    gaps: &Gaps,
    take: impl FnMut(Dictionary, Piece),
) -> Result<()> {
    let add =
        |piece: &mut Piece, texts: &mut Trace, rows: &Rows| piece.add(texts, rows, brief, gaps);
    reader.read(REGIONS, recording, add, take)
}

impl Piece {
    fn add(&mut self, texts: &mut Trace, rows: &Rows, brief: &Brief, gaps: &Gaps) -> Result<()> {
        let (start, end) = (rows.integers("start")?, rows.integers("end")?);
        let (id, tid) = (rows.integers("id")?, rows.integers("tid")?);
        let (stack_id, extdata) = (rows.integers("stack_id")?, rows.texts("extdata")?);
        let (name, category) = (rows.texts("name")?, rows.texts("category")?);
        let mut functions =
            Memo::over(&[rows.column("name")?.clone(), rows.column("category")?.clone()]);
        for row in 0..rows.count() {
            let function = functions.get(row, || {
                let name = name(row);
                self.may_hide_work |= name == "roctxProfilerPause" || name.contains("GraphLaunch");
                Function::new(name, category(row), texts)
            });
            let Some(span) = brief.span(start(row), end(row)) else { continue };
            let meaning = match function {
                Function::Marker => {
                    let text = marker::message(extdata(row)).unwrap_or(name(row).into());
                    Meaning::of(&text, category(row), texts)
                }
                Function::Call { is_notable, meaning } => {
                    meaning.filter(|_| is_notable || span.duration() >= NOTABLE_NS)
                }
            };
            let Some(Meaning { name, mut kind, operation, is_blocking, launches }) = meaning else {
                continue;
            };
            if let Some(operation) = operation {
                let id = id(row).unwrap_or(0);
                let message = brief.arguments.message(id, operation, &mut texts.names);
                kind = RegionKind::Message(texts.add_message(message));
            }
            let thread = tid(row).unwrap_or(0) as u32;
            if let Some((kind, library)) = launches {
                let (stack_id, launch) =
                    (stack_id(row).unwrap_or(0), Launch { span, thread, kind });
                self.sites.push(Site { stack_id, launch, library });
            }
            let is_first = self.first_start.is_none_or(|first| span.start < first);
            self.first_start = if is_first { Some(span.start) } else { self.first_start };
            if is_first || kind != RegionKind::Call || is_blocking || gaps.has_any_filled_by(span) {
                self.regions.push(Region { span, name, thread, kind });
            }
        }
        Ok(())
    }
}

/// What a name and a category tell of all their rows.
#[derive(Clone, Copy)]
enum Function {
    /// Each row has a text of its own.
    Marker,
    Call {
        is_notable: bool,
        meaning: Option<Meaning>,
    },
}

impl Function {
    fn new(name: &str, category: &str, texts: &mut Trace) -> Self {
        if marker::is_category(category) {
            return Self::Marker;
        }
        let meaning = Meaning::of(name, category, texts);
        Self::Call { is_notable: NOTABLE_CALLS.is_match(name), meaning }
    }
}

#[derive(Clone, Copy)]
struct Meaning {
    name: Name,
    kind: RegionKind,
    /// Of a call of RCCL, whose arguments make its message.
    operation: Option<Operation>,
    is_blocking: bool,
    /// What it is to the work that names it, if any can.
    launches: Option<(LaunchKind, Library)>,
}

impl Meaning {
    /// `None` for a region that is to be left out.
    fn of(text: &str, category: &str, texts: &mut Trace) -> Option<Self> {
        let (family, mut operation) = (category::family(category), None);
        let kind = match family {
            // Some profilers repeat a GPU's work as a region.
            category::KERNEL | category::COPY => return None,
            category::MARKER if text.starts_with("{RCCL_") => {
                let message = Message::from_range(text, &mut texts.names)?;
                RegionKind::Message(texts.add_message(message))
            }
            category::MARKER if !category.contains("CONTROL") => RegionKind::Range,
            _ if category == "mpi" || text.starts_with("MPI_") => RegionKind::Mpi,
            _ if text == "ncclGroupEnd" => RegionKind::GroupEnd,
            _ => {
                operation =
                    Some(text).filter(|_| family == category::RCCL).and_then(Operation::named);
                RegionKind::Call
            }
        };
        let launch_kind = match kind {
            RegionKind::Range => LaunchKind::Range,
            _ if text.starts_with('{') => LaunchKind::Range,
            _ if text.contains("GraphLaunch") => LaunchKind::Graph,
            _ => LaunchKind::Call,
        };
        let library = match family {
            category::HSA => Library::Hsa,
            _ if text.starts_with("hip") => Library::Hip,
            _ => Library::Other,
        };
        // PyTorch records a dozen of these for each kernel, and they serve only to name gaps.
        let may_launch = !matches!(category, "cpu_op" | "python_function");
        Some(Self {
            name: texts.names.intern(text),
            kind,
            operation,
            is_blocking: is_blocking(text),
            launches: may_launch.then_some((launch_kind, library)),
        })
    }
}
