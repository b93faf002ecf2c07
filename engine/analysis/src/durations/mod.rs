//! The only scans of a summary: one for each kind of event, grouped as finely as any table needs.

mod pooled;
mod screen;

use std::cmp::Reverse;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
pub use pooled::Statistics;
use rocpd_query::table::{Row, for_each_row};
use rocpd_query::{Error, Result, Session};
use rocpd_schema::{category, marker};
use screen::Screen;

use crate::rows;

/// The forms of a kernel's name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KernelNames {
    /// `void ns::gemm<float>(int)`.
    #[default]
    Demangled,
    /// `_ZN2ns4gemmIfEEvi.kd`.
    Mangled,
    /// `gemm`.
    Truncated,
}

/// Which events to group.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub kernels: Option<KernelNames>,
    /// Names each kernel after its ROCTx range instead, where it has one.
    pub kernel_rename: bool,
    /// Copies, allocations and scratch.
    pub memory: bool,
    /// Calls and markers.
    pub regions: bool,
    pub by_recording: bool,
}

impl Request {
    pub fn all() -> Self {
        Self {
            kernels: Some(KernelNames::Demangled),
            kernel_rename: false,
            memory: true,
            regions: true,
            by_recording: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    Kernel,
    Copy,
    /// Without scratch.
    Allocation,
    Scratch,
    Region,
    /// Also ROCTx's other calls, as in the profiler's own statistics.
    Marker,
}

/// Events of one name. Several groups may have the same keys.
#[derive(Clone, Debug)]
pub struct Group {
    pub origin: Origin,
    /// Of a region or marker, its category; of an allocation, its level.
    pub category: Arc<str>,
    /// Of a marker, its text; of an allocation, its type.
    pub name: Arc<str>,
    pub guid: Option<Arc<str>>,
    pub statistics: Statistics,
}

const UNNAMED: &str = "(unnamed)";
/// Texts beyond so many are mostly those of single ranges.
const MOST_SHARED_TEXTS: usize = 1 << 16;

/// A view of events, and the same without `bad_times`.
#[derive(Clone, Copy, PartialEq)]
struct Events {
    stored: &'static str,
    timed: &'static str,
}

const KERNELS: Events = Events { stored: "kernels", timed: "timed_kernels" };
const COPIES: Events = Events { stored: "memory_copies", timed: "timed_copies" };
const ALLOCATIONS: Events = Events { stored: "memory_allocations", timed: "timed_allocations" };
const REGIONS: Events = Events { stored: "regions", timed: "timed_regions" };
/// They take no time.
const SAMPLES: Events = Events { stored: "sample_regions", timed: "sample_regions" };

/// The groups come in an order that depends only on the data, so pooling them always rounds alike.
/// `bad_times` are left out.
pub fn durations(session: &Session, request: &Request) -> Result<Vec<Group>> {
    Ok(screened_durations(session, request)?.0)
}

/// Also says whether any event may have been left out.
pub(crate) fn screened_durations(
    session: &Session,
    request: &Request,
) -> Result<(Vec<Group>, bool)> {
    let (groups, texts) = Default::default();
    let screen = Screen::new(session)?;
    let mut reader = Reader { session, request, screen, has_doubts: false, groups, texts };
    if let Some(names) = request.kernels {
        let keys: &[&str] = match names {
            _ if request.kernel_rename => &["name", "region"],
            KernelNames::Demangled => &["name"],
            KernelNames::Mangled => &["name", "mangled_name"],
            KernelNames::Truncated => &["name", "short_name"],
        };
        reader.read(KERNELS, keys, |row| {
            let wanted = row.text(keys.len() - 1).filter(|name| !name.is_empty());
            (Origin::Kernel, None, wanted.or(row.text(0)).map(Into::into))
        })?;
    }
    if request.memory {
        reader.read(COPIES, &["name"], |row| (Origin::Copy, None, row.text(0).map(Into::into)))?;
        reader.read(ALLOCATIONS, &["level", "type"], |row| {
            let is_scratch = row.text(0) == Some("SCRATCH");
            let origin = if is_scratch { Origin::Scratch } else { Origin::Allocation };
            (origin, row.text(0), row.text(1).map(Into::into))
        })?;
    }
    if request.regions {
        // Other events can each have their own `extdata`, which would leave nothing grouped.
        let details = "CASE WHEN is_marker(category) THEN extdata END";
        for events in [REGIONS, SAMPLES] {
            reader.read(events, &["category", "name", details], |row| {
                let (category, name) = (row.text(0), row.text(1).map(Into::into));
                match category.map(category::family) == Some(category::MARKER) {
                    true => {
                        (Origin::Marker, category, row.text(2).and_then(marker::message).or(name))
                    }
                    false => (Origin::Region, category, name),
                }
            })?;
        }
    }
    let Reader { mut groups, has_doubts, .. } = reader;
    groups.sort_unstable_by(|one, other| sort_key(one).cmp(&sort_key(other)));
    Ok((groups, has_doubts))
}

/// A group, under the name of the row that it counts towards.
pub(crate) type Entry<'a> = (&'a str, &'a Group);

pub(crate) fn by_name<'a>(groups: impl IntoIterator<Item = &'a Group>) -> Vec<Entry<'a>> {
    groups.into_iter().map(|group| (&*group.name, group)).collect()
}

/// One row a name, longest total first. There may be millions, so each is pooled when it is asked for.
pub(crate) fn ranked(mut entries: Vec<Entry<'_>>) -> impl Iterator<Item = (&str, Statistics)> {
    entries.sort_by_key(|(name, _)| *name);
    let mut rows = Vec::with_capacity(entries.len());
    let mut next = 0;
    for alike in entries.chunk_by(|one, other| one.0 == other.0) {
        // A total that is beyond this cannot be shown anyway.
        rows.push((Reverse(total_of(alike).clamp(i64::MIN.into(), i64::MAX.into()) as i64), next));
        next += alike.len();
    }
    rows.sort_unstable();
    rows.into_iter().map(move |(_, first)| {
        let (name, mut pooled) = (entries[first].0, Statistics::default());
        let alike = entries[first..].iter().take_while(|entry| entry.0 == name);
        alike.for_each(|(_, group)| pooled.merge(&group.statistics));
        (name, pooled)
    })
}

pub(crate) fn total_of(entries: &[Entry]) -> i128 {
    entries.iter().map(|(_, group)| group.statistics.total).sum()
}

pub(crate) fn narrow(total: i128) -> Result<i64> {
    let overflow = |_| Error::Failed("integer overflow in a sum of durations".to_owned());
    total.try_into().map_err(overflow)
}

pub(crate) fn pool<'a, Key: Eq + Hash>(
    entries: impl Iterator<Item = (Key, &'a Group)>,
) -> Vec<(Key, Statistics)> {
    let mut pooled: HashMap<Key, Statistics> = HashMap::default();
    for (key, group) in entries {
        pooled.entry(key).or_default().merge(&group.statistics);
    }
    pooled.into_iter().collect()
}

fn sort_key(group: &Group) -> impl Ord {
    let Statistics { calls, total, min, max, .. } = group.statistics;
    (group.origin, &group.guid, &group.category, &group.name, (calls, total, min, max))
}

type Name<'a> = std::borrow::Cow<'a, str>;

struct Reader<'a> {
    session: &'a Session,
    request: &'a Request,
    screen: Screen,
    has_doubts: bool,
    groups: Vec<Group>,
    /// Every rank repeats the same long names.
    texts: HashSet<Arc<str>>,
}

impl Reader<'_> {
    /// Groups a view by `keys`, from which `describe` makes an origin, a category and a name.
    fn read(
        &mut self,
        events: Events,
        keys: &[&str],
        describe: impl for<'r> Fn(&Row<'r>) -> (Origin, Option<&'r str>, Option<Name<'r>>),
    ) -> Result<()> {
        let (list, at) = (keys.join(", "), keys.len() + 1);
        let ask = |view| {
            self.session.ask(&format!(
                "SELECT {list}, guid, count(duration), sum(duration), min(duration), max(duration), \
                 stddev(duration), min(start), max(\"end\") FROM {view} GROUP BY {list}, guid"
            ))
        };
        // Judging every row takes a join, which the extremes of each group nearly always spare.
        let stored = ask(events.stored);
        let is_doubtful = match &stored {
            Ok(groups) => self.screen.doubts(groups, [at - 1, at + 2, at + 5, at + 6])?,
            // Stamps of zero can overflow a sum.
            Err(_) => true,
        } || events == KERNELS
            && rows::has_any(self.session, "whole.late_kernels")?;
        // Only `timed_copies` counts the time of a batch once.
        let groups = if is_doubtful || events == COPIES { ask(events.timed) } else { stored }?;
        self.has_doubts |= is_doubtful;
        self.groups.reserve_exact(groups.num_rows());
        for_each_row(&groups, |row| {
            let calls = row.integer(at)?;
            if calls > 0 {
                let [total, min, max] = [1, 2, 3].map(|offset| row.integer(at + offset));
                let statistics = Statistics::new(calls, total?, min?, max?, row.number(at + 4));
                let (origin, category, name) = describe(row);
                let guid = self.request.by_recording.then(|| row.text(at - 1).unwrap_or_default());
                let group = Group {
                    origin,
                    category: self.share(category.unwrap_or_default()),
                    name: self.share(name.as_deref().unwrap_or(UNNAMED)),
                    guid: guid.map(|guid| self.share(guid)),
                    statistics,
                };
                self.groups.push(group);
            }
            Ok(())
        })
    }

    fn share(&mut self, text: &str) -> Arc<str> {
        self.texts.get(text).cloned().unwrap_or_else(|| {
            let shared = Arc::<str>::from(text);
            self.texts.extend((self.texts.len() < MOST_SHARED_TEXTS).then(|| shared.clone()));
            shared
        })
    }
}
