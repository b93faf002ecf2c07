//! Which table each group of events belongs in, and what `--region-categories` keeps.

use std::collections::BTreeMap;
use std::sync::Arc;

use rocpd_schema::category;

use crate::durations::{Entry, Group, Origin, by_name};
use crate::trace::Trace;

const KERNELS: &str = "kernels";
const COPIES: &str = "memory_copies";
const ALLOCATIONS: &str = "memory_allocations";
const SCRATCH: &str = "scratch_memory";
const MARKERS: &str = "markers";

/// Names that a category must not take, since `<name>_summary` is another table.
const RESERVED: [&str; 8] =
    [KERNELS, COPIES, ALLOCATIONS, SCRATCH, MARKERS, "domain", "memory", "synchronization"];

/// A table's name is a file's name.
const MAX_NAME_LENGTH: usize = 64;

/// A table's name, and its groups under the names of its rows.
pub(super) type Table<'a> = (Arc<str>, Vec<Entry<'a>>);

/// The events of one table.
pub(super) struct Domain<'a> {
    /// The table's name in upper case, without `_summary`.
    pub label: String,
    pub groups: Vec<&'a Group>,
}

impl Domain<'_> {
    pub fn table(&self) -> Table<'_> {
        let name = format!("{}_summary", self.label.to_ascii_lowercase());
        (name.into(), by_name(self.groups.iter().copied()))
    }

    /// Scratch is left out, since its rows are among the allocations too.
    fn is_memory(&self) -> bool {
        [COPIES, ALLOCATIONS].iter().any(|name| name.eq_ignore_ascii_case(&self.label))
    }
}

/// The table with a row for each domain.
pub(super) fn overall<'a>(domains: &'a [Domain]) -> Table<'a> {
    let entries =
        domains.iter().flat_map(|it| it.groups.iter().map(|group| (it.label.as_str(), *group)));
    ("domain_summary".into(), entries.collect())
}

/// The tables that cut across domains, each with its description.
pub(super) fn details<'a>(domains: &'a [Domain]) -> [(Table<'a>, &'static str); 2] {
    let memory = domains.iter().filter(|it| it.is_memory()).flat_map(|it| &it.groups);
    let all = domains.iter().flat_map(|it| &it.groups);
    let waiting = all.filter(|group| group.origin == Origin::Region && waits(&group.name));
    [
        (
            ("memory_summary".into(), by_name(memory.copied())),
            "Copies and allocation calls together.",
        ),
        (
            ("synchronization_summary".into(), by_name(waiting.copied())),
            "Calls that wait. Some HSA waits lie inside HIP waits.",
        ),
    ]
}

/// Whether a function blocks until other work is done.
fn waits(function: &str) -> bool {
    const PREFIXES: [&str; 3] = ["hipStreamWait", "hsa_signal_wait", "hsa_amd_signal_wait"];
    function.starts_with("hip") && function.contains("Synchronize")
        || PREFIXES.iter().any(|prefix| function.starts_with(prefix))
        || function.to_ascii_lowercase().contains("barrier")
}

/// The words of `--region-categories`, in lower case and without their synonyms.
#[derive(Clone, Debug)]
pub struct Selection {
    words: Vec<String>,
}

impl Selection {
    pub fn new(words: &[String]) -> Self {
        let normalise = |word: &String| match word.to_ascii_lowercase().as_str() {
            "rocr" => "hsa".to_owned(),
            MARKERS => "marker".to_owned(),
            other => other.to_owned(),
        };
        Self { words: words.iter().map(normalise).collect() }
    }

    pub fn wants_kernels(&self) -> bool {
        self.wants_device_table(KERNELS)
    }

    pub fn wants_copies(&self) -> bool {
        self.wants_device_table(COPIES)
    }

    pub fn wants_allocations(&self) -> bool {
        self.wants_device_table(ALLOCATIONS)
    }

    pub fn wants_scratch(&self) -> bool {
        self.wants_device_table(SCRATCH)
    }

    pub fn wants_region(&self, category: &str) -> bool {
        self.region_table(category).is_some()
    }

    pub fn wants_regions(&self) -> bool {
        self.words.is_empty() || self.region_words().next().is_some()
    }

    /// The words that keep nothing, given the categories of regions that exist.
    pub fn unknown_words<'a>(&'a self, categories: &'a [&str]) -> impl Iterator<Item = &'a str> {
        self.region_words().filter(|word| {
            let alone = Self { words: vec![(*word).to_owned()] };
            !categories.iter().any(|category| alone.wants_region(category))
        })
    }

    /// The tables that have rows, in the order of the output.
    pub(super) fn domains<'a>(&self, groups: &'a [Group]) -> Vec<Domain<'a>> {
        let mut tables: BTreeMap<(Origin, String), Vec<&Group>> = BTreeMap::new();
        for alike in groups.chunk_by(|a, b| (a.origin, &a.category) == (b.origin, &b.category)) {
            for table in self.tables_of(&alike[0]) {
                tables.entry(table).or_default().extend(alike);
            }
        }
        tables
            .into_iter()
            .map(|((_, name), groups)| Domain { label: name.to_ascii_uppercase(), groups })
            .collect()
    }

    /// A line for each word that selects nothing.
    pub(super) fn unmatched(
        &self,
        groups: &[Group],
        lacking: impl Fn(Trace) -> String,
    ) -> Vec<String> {
        let finds_nothing = |word: &&String| {
            *word != "none" && Self { words: vec![String::clone(word)] }.domains(groups).is_empty()
        };
        let explain = |word: &String| match trace_of(word) {
            Some(trace) => lacking(trace),
            None => format!("no events are in the category `{}`", word.to_ascii_uppercase()),
        };
        self.words.iter().filter(finds_nothing).map(explain).collect()
    }

    fn tables_of(&self, group: &Group) -> Vec<(Origin, String)> {
        let device_tables: &[_] = match group.origin {
            Origin::Kernel => &[(Origin::Kernel, KERNELS)],
            Origin::Copy => &[(Origin::Copy, COPIES)],
            Origin::Allocation => &[(Origin::Allocation, ALLOCATIONS)],
            Origin::Scratch => &[(Origin::Allocation, ALLOCATIONS), (Origin::Scratch, SCRATCH)],
            Origin::Region | Origin::Marker => {
                return self
                    .region_table(&group.category)
                    .map(|name| (group.origin, name))
                    .into_iter()
                    .collect();
            }
        };
        let wanted = device_tables.iter().filter(|(_, name)| self.wants_device_table(name));
        wanted.map(|&(origin, name)| (origin, name.to_owned())).collect()
    }

    fn wants_device_table(&self, table: &str) -> bool {
        self.words.iter().all(|word| word == "none")
            || self.words.iter().any(|word| names_device_table(word, table))
    }

    fn region_words(&self) -> impl Iterator<Item = &str> {
        let is_for_device = |word: &str| {
            [KERNELS, COPIES, ALLOCATIONS, SCRATCH]
                .iter()
                .any(|table| names_device_table(word, table))
        };
        self.words
            .iter()
            .map(String::as_str)
            .filter(move |word| *word != "none" && !is_for_device(word))
    }

    fn region_table(&self, category: &str) -> Option<String> {
        let is_marker = category::family(category) == category::MARKER;
        let category = category.to_ascii_lowercase();
        let bare = category.strip_prefix("rocm_").unwrap_or(&category);
        let vendor = category.len() - bare.len();
        let mut length = vendor + bare.find('_').unwrap_or(bare.len());
        if !self.words.is_empty() {
            // A word that says more than the prefix, such as HIP_RUNTIME, names its own table.
            let matched = self.region_words().filter_map(|word| {
                let whole = starts_with_word(&category, word).then_some(word.len());
                whole.or(starts_with_word(bare, word).then_some(vendor + word.len()))
            });
            length = length.max(matched.max()?);
        }
        Some(if is_marker { MARKERS.to_owned() } else { table_name(&category[..length]) })
    }
}

fn starts_with_word(text: &str, word: &str) -> bool {
    text.strip_prefix(word).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}

fn names_device_table(word: &str, table: &str) -> bool {
    starts_with_word(table, word)
        || table.strip_suffix('s') == Some(word)
        || matches!((word, table), ("kernel_dispatch", KERNELS) | ("memory_copy", COPIES))
}

fn table_name(prefix: &str) -> String {
    let safe = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let name: String = prefix.chars().map(safe).take(MAX_NAME_LENGTH).collect();
    match name.as_str() {
        "" => "other".to_owned(),
        taken if RESERVED.contains(&taken) => name + "_regions",
        _ => name,
    }
}

fn trace_of(word: &str) -> Option<Trace> {
    Some(match word {
        "hip" => Trace::HIP,
        "hsa" => Trace::HSA,
        "rccl" => Trace::RCCL,
        "rocdecode" => Trace::ROCDECODE,
        "rocjpeg" => Trace::ROCJPEG,
        "marker" => Trace::MARKERS,
        _ if names_device_table(word, KERNELS) => Trace::KERNELS,
        _ if names_device_table(word, COPIES) => Trace::COPIES,
        _ if names_device_table(word, ALLOCATIONS) => Trace::ALLOCATIONS,
        _ if names_device_table(word, SCRATCH) => Trace::SCRATCH,
        _ => return None,
    })
}
