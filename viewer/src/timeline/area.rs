//! The statistics of a dragged area. They come from the events, never from the picture.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use rocpd_query::table::for_each_row;
use rocpd_query::{Result, Session};
use rocpd_schema::tables::quote_text;
use serde::{Deserialize, Serialize};

use super::index::{Timeline, absent};
use super::strips::Times;

const MAX_NAMES: usize = 5000;

#[derive(Deserialize)]
pub(crate) struct Area {
    start: i64,
    end: i64,
    strips: Vec<usize>,
    /// Each is a process and one of its rows.
    rows: Vec<(usize, usize)>,
}

#[derive(Serialize)]
pub(crate) struct Statistics {
    /// For each strip.
    states: Vec<Times>,
    /// The events of the rows, or without rows the GPU work of the strips. The longest come first.
    names: Vec<(String, Tally)>,
    name_count: usize,
}

/// Of the events of one name that overlap the area.
#[derive(Clone, Copy, Serialize)]
struct Tally {
    count: i64,
    /// Their time within it.
    inside_ns: i64,
    /// These three are of their whole durations.
    total_ns: i64,
    min_ns: i64,
    max_ns: i64,
}

impl Tally {
    fn join(&mut self, other: Self) {
        self.count += other.count;
        self.inside_ns = self.inside_ns.saturating_add(other.inside_ns);
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        self.min_ns = self.min_ns.min(other.min_ns);
        self.max_ns = self.max_ns.max(other.max_ns);
    }
}

type Tallies = HashMap<String, Tally>;

pub(crate) fn measure(timeline: &Timeline, session: &Session, area: Area) -> Result<Statistics> {
    let times = |&number: &usize| {
        let (strip, process) = timeline.strip(number)?;
        Ok(strip.times(process.stored(area.start), process.stored(area.end)))
    };
    let states = area.strips.iter().map(times).collect::<Result<_>>()?;
    let tally = if area.rows.is_empty() { tally_strips } else { tally_rows };
    let tallies = tally(timeline, session, &area)?;
    let name_count = tallies.len();
    let order = |(name, tally): &(String, Tally)| (Reverse(tally.inside_ns), name.clone());
    let names = tallies.into_iter().sorted_by_cached_key(order).take(MAX_NAMES).collect();
    Ok(Statistics { states, names, name_count })
}

fn add(tallies: &mut Tallies, name: &str, tally: Tally) {
    tallies.entry(name.to_owned()).and_modify(|it| it.join(tally)).or_insert(tally);
}

fn tally_rows(timeline: &Timeline, session: &Session, area: &Area) -> Result<Tallies> {
    let mut tallies = Tallies::default();
    for &(number, row) in &area.rows {
        session.monitor().check()?;
        let (process, tracks) = (timeline.process(number)?, timeline.tracks(session, number)?);
        let (from, to) = (process.stored(area.start), process.stored(area.end));
        let events = tracks.rows.get(row).ok_or_else(|| absent("row", row))?.between(from, to);
        let mut by_label = HashMap::<u32, Tally>::default();
        for event in events.filter(|it| it.start < to && (it.end > from || it.start == from)) {
            let (inside_ns, ns) = (event.within(from, to), event.duration());
            let one = Tally { count: 1, inside_ns, total_ns: ns, min_ns: ns, max_ns: ns };
            by_label.entry(event.label).and_modify(|it| it.join(one)).or_insert(one);
        }
        for (label, tally) in by_label {
            add(&mut tallies, &tracks.labels[label as usize].name, tally);
        }
    }
    Ok(tallies)
}

fn tally_strips(timeline: &Timeline, session: &Session, area: &Area) -> Result<Tallies> {
    let strips: Vec<_> = area.strips.iter().map(|&number| timeline.strip(number)).try_collect()?;
    let chosen = strips.iter().filter_map(|(strip, process)| {
        let (from, to) = (process.stored(area.start), process.stored(area.end));
        Some(format!("({}, {}, {from}, {to})", quote_text(&process.guid), strip.agent?))
    });
    let (chosen, mut tallies) = (chosen.collect_vec().join(", "), Tallies::default());
    if chosen.is_empty() {
        return Ok(tallies);
    }
    // The list of guids keeps the other recordings from being read.
    let guids = strips.iter().map(|(_, process)| quote_text(&process.guid)).join(", ");
    let sql = format!(
        r#"WITH chosen(guid, agent_abs_index, first_ns, last_ns) AS (VALUES {chosen})
           SELECT name, count(*), sum(min("end", last_ns) - max(start, first_ns)),
             sum("end" - start), min("end" - start), max("end" - start)
           FROM gpu_work JOIN chosen USING (guid, agent_abs_index)
           WHERE gpu_work.guid IN ({guids}) AND start < last_ns AND ("end" > first_ns OR start = first_ns)
           GROUP BY name"#
    );
    for_each_row(&session.ask(&sql)?, |row| {
        let [count, inside_ns, total_ns] = [row.integer(1)?, row.integer(2)?, row.integer(3)?];
        let tally =
            Tally { count, inside_ns, total_ns, min_ns: row.integer(4)?, max_ns: row.integer(5)? };
        add(&mut tallies, row.text(0).unwrap_or_default(), tally);
        Ok(())
    })?;
    Ok(tallies)
}
