//! Says what the profiles have that a format has no place for.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rocpd_cell::columns;
use rocpd_cell::typed::{Ints, Texts};
use rocpd_query::Result;
use rocpd_scan::Piece;
use rocpd_schema::blob::PC_SAMPLE_TABLE;
use rocpd_schema::events::EventView;
use rocpd_schema::marker;
use rocpd_sinks::csv::Dialect;
use rocpd_sinks::input::Counters;

use crate::options::{ConvertOptions, ExportFormat};
use crate::read::{Conversion, Reader};

/// What some format lacks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Content {
    Marks,
    Fills,
    KernelCounters,
    StreamingCounters,
    Metrics,
    CallCounters,
    PcSamples,
}

/// One sentence for each format that was written without something.
pub fn remarks(conversion: &Conversion) -> Result<Vec<String>> {
    let options = conversion.options;
    let gaps = options
        .formats
        .iter()
        .unique()
        .filter_map(|format| gaps_of(*format, options))
        .collect_vec();
    if gaps.is_empty() {
        return Ok(Vec::new());
    }
    let mut census = Census::default();
    for reader in conversion.readers() {
        if gaps.iter().any(|(_, lacking)| lacking.contains(&Content::Marks)) {
            census.count_marks(reader)?;
        }
        census.count_fills(reader)?;
        census.name_counters(reader)?;
        census.has_pc_samples |= reader.estimate_rows(PC_SAMPLE_TABLE)? > 0;
    }
    let remark = |(format, lacking): &(&str, &[Content])| {
        let found = lacking.iter().filter_map(|content| census.describe(*content)).join("; ");
        (!found.is_empty())
            .then(|| format!("{format} leaves out {found}. A Parquet export holds everything"))
    };
    Ok(gaps.iter().filter_map(remark).collect())
}

fn gaps_of(
    format: ExportFormat,
    options: &ConvertOptions,
) -> Option<(&'static str, &'static [Content])> {
    use Content::{
        CallCounters, Fills, KernelCounters, Marks, Metrics, PcSamples, StreamingCounters,
    };
    Some(match format {
        ExportFormat::Csv if options.csv_dialect == Dialect::Rocm71 => {
            ("CSV in the dialect rocm-7.1", &[Marks, Fills, Metrics, CallCounters])
        }
        ExportFormat::Csv => ("CSV", &[Fills, Metrics, CallCounters]),
        ExportFormat::Json => ("JSON", &[Fills, StreamingCounters, Metrics, CallCounters]),
        ExportFormat::Perfetto if options.annotate_pmc => {
            ("Perfetto", &[StreamingCounters, PcSamples])
        }
        ExportFormat::Perfetto => ("Perfetto", &[StreamingCounters, CallCounters, PcSamples]),
        ExportFormat::Otf2 => {
            ("OTF2", &[Marks, KernelCounters, StreamingCounters, Metrics, CallCounters, PcSamples])
        }
        ExportFormat::Parquet | ExportFormat::Rocpd => return None,
    })
}

/// What the exported events have.
#[derive(Default)]
struct Census {
    marks: usize,
    fills: usize,
    /// The names of the counters that have readings of each kind.
    counters: BTreeMap<Content, BTreeSet<String>>,
    has_pc_samples: bool,
}

impl Census {
    fn count_marks(&mut self, reader: Reader) -> Result<()> {
        columns! { struct Categories { category: Texts } }
        for (_, piece) in reader.events(&[EventView::Samples])? {
            piece.read(|batch: &Categories| -> Result<()> {
                let is_mark = |&row: &usize| marker::is_category(batch.category.get(row));
                self.marks += batch.rows().filter(is_mark).count();
                Ok(())
            })?;
        }
        Ok(())
    }

    fn count_fills(&mut self, reader: Reader) -> Result<()> {
        columns! { struct Sources { src_agent_id: Ints } }
        for piece in reader.pieces(EventView::Copies.table())? {
            piece.read(|batch: &Sources| -> Result<()> {
                self.fills +=
                    batch.rows().filter(|&row| batch.src_agent_id.optional(row).is_none()).count();
                Ok(())
            })?;
        }
        Ok(())
    }

    fn name_counters(&mut self, reader: Reader) -> Result<()> {
        columns! { struct Readings { event_id: Ints, pmc_id: Ints, sample_id: Ints } }
        let pieces = reader.pieces("rocpd_pmc_event")?;
        if pieces.is_empty() {
            return Ok(());
        }
        let owners = [
            (Content::KernelCounters, events_of(reader, EventView::Kernels)?),
            (Content::Metrics, events_of(reader, EventView::Samples)?),
            (Content::CallCounters, events_of(reader, EventView::Regions)?),
        ];
        let owner =
            |event| Some(owners.iter().find(|(_, events)| events.binary_search(&event).is_ok())?.0);
        let kinds_in = |piece: &Piece| {
            let (mut found, mut last) = (HashSet::default(), None);
            piece.read(|batch: &Readings| -> Result<()> {
                for row in batch.rows() {
                    let Some(event) = batch.event_id.optional(row) else { continue };
                    last = last
                        .filter(|(other, _)| *other == event)
                        .or_else(|| Some((event, owner(event))));
                    let Some((_, Some(content))) = last else { continue };
                    let is_streaming = batch.sample_id.optional(row).is_some();
                    found.insert((
                        if is_streaming { Content::StreamingCounters } else { content },
                        batch.pmc_id.get(row),
                    ));
                }
                Ok(())
            })?;
            Ok(found)
        };
        let definitions = reader.records(Counters::TABLE)?;
        let names: HashMap<_, _> =
            definitions.iter().map(|row| (row.int("id"), row.text("name"))).collect();
        reader.in_order(&pieces, kinds_in, |_, found| {
            for (content, name) in
                found.into_iter().filter_map(|(content, id)| Some((content, names.get(&id)?)))
            {
                self.counters.entry(content).or_default().insert((*name).to_owned());
            }
            Ok(())
        })
    }

    fn describe(&self, content: Content) -> Option<String> {
        const SHOWN: usize = 3;
        let counted =
            |count: usize, what| (count > 0).then(|| rocpd_analysis::count(count as i64, what));
        let kind = match content {
            Content::Marks => return counted(self.marks, "mark"),
            Content::Fills => return counted(self.fills, "memory fill"),
            Content::PcSamples => return self.has_pc_samples.then(|| "the PC samples".to_owned()),
            Content::KernelCounters => "the counters of kernels",
            Content::StreamingCounters => "the streaming counters",
            Content::Metrics => "the sampled metrics",
            Content::CallCounters => "the counters of calls",
        };
        let names = self.counters.get(&content)?;
        let more = if names.len() > SHOWN {
            format!(" and {} more", names.len() - SHOWN)
        } else {
            String::new()
        };
        Some(format!("{kind} ({}{more})", names.iter().take(SHOWN).join(", ")))
    }
}

/// The `event_id` of each exported row of a view, sorted.
fn events_of(reader: Reader, view: EventView) -> Result<Vec<i64>> {
    columns! { struct Events { event_id: Ints } }
    let mut events = Vec::new();
    for piece in reader.pieces(view.table())? {
        piece.read(|batch: &Events| -> Result<()> {
            events.extend(batch.rows().filter_map(|row| batch.event_id.optional(row)));
            Ok(())
        })?;
    }
    events.sort_unstable();
    Ok(events)
}
