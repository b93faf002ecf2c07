//! The tables `tracks` and `slices`.

use std::iter::repeat_n;

use arrow::array::RecordBatch;
use rocpd_query::table::Columns;
use rocpd_query::{Answer, Computation, ComputedColumn as Column, ComputedTable, Result, Session};
use rocpd_scan::Recording;
use rocpd_schema::events::EventView;
use rocpd_schema::timeline::{Place, Track};
use rocpd_sources::source::BATCH_ROWS;

use super::slices::SliceRules;
use super::walk::{PlacedSlice, for_each_slice};

pub(crate) const TIMELINE: Computation = Computation { tables: &[TRACKS, SLICES], compute };

const GUID: Column = Column::text("guid", "The recording: one profiled process.");
const TRACK_ID: Column =
    Column::integer("track_id", "Counts a recording's tracks from 0, by their first slices.");
const RANK: Column = Column::integer("rank", "The process's rank in the job.").hidden();
const RUN: Column = Column::integer("run", "The launch that the process belongs to.").hidden();

const TRACKS: ComputedTable = ComputedTable::new(
    "tracks",
    "The rows of a timeline: each process's threads and streams.",
    &[
        GUID,
        TRACK_ID,
        Column::text("name", "Such as `Thread 7` or `Stream 2`."),
        Column::text(
            "kind",
            "`thread`, `stream`, `graph_launches`, `allocations`, `releases` or `other_memory`.",
        ),
        Column::integer("tid", "The thread, unless it is a stream."),
        Column::integer("stream_id", "The stream, if it is one."),
        Column::integer("agent_abs_index", "The device that a track of allocations is for."),
        Column::integer("lanes", "How many lanes its slices need."),
        Column::integer("slices", "How many slices it has."),
        RANK,
        RUN,
    ],
);

const SLICES: ComputedTable = ComputedTable::new(
    "slices",
    "Every event as a timeline draws it, by process and start.",
    &[
        GUID,
        TRACK_ID,
        Column::integer("lane", "From 0. Slices of one lane follow each other or nest."),
        Column::integer("depth", "How many slices of its lane lie around it."),
        Column::integer("start", "In ns on its host's clock, and at least 0."),
        Column::integer("end", "In ns, and at least `start`."),
        Column::text("name", "The kernel, the call, or a marker's text."),
        Column::text("family", "Its kind, such as `hip_api` or `kernel_dispatch`."),
        Column::text(
            "origin",
            "The view that has its details, such as `kernels`. A fill's are in `rocpd_memory_copy`.",
        ),
        Column::integer("id", "Its `id` in that view."),
        RANK,
        RUN,
    ],
);

fn compute(session: &Session) -> Result<Vec<Answer>> {
    let mut tracks = Vec::new();
    let schema = Pending::default().take(None)?.schema();
    let slices = Answer::collect(schema, session.resources.memory_limit, |push| {
        for recording in session.catalog.recordings() {
            let (first, mut pending) = (tracks.len(), Pending::default());
            for_each_slice(session, recording, &EventView::ALL, SliceRules::default(), |placed| {
                let Place { track_number, lane, .. } = placed.place;
                if first + track_number == tracks.len() {
                    let (track, id) = (placed.slice.track, track_number as i64);
                    tracks.push(TrackRow { recording, id, track, lanes: 0, slices: 0 });
                }
                let row = &mut tracks[first + track_number];
                (row.lanes, row.slices) = (row.lanes.max(lane as i64 + 1), row.slices + 1);
                pending.add(&placed);
                match pending.rows.len() {
                    BATCH_ROWS => push(pending.take(Some(recording))?),
                    _ => Ok(()),
                }
            })?;
            push(pending.take(Some(recording))?)?;
        }
        Ok(())
    })?;
    Ok(vec![tracks_table(&tracks)?, slices])
}

struct TrackRow<'a> {
    recording: &'a Recording,
    id: i64,
    track: Track,
    lanes: i64,
    slices: i64,
}

fn tracks_table(tracks: &[TrackRow]) -> Result<Answer> {
    let stream = |row: &TrackRow| match row.track {
        Track::Stream { stream } => Some(stream),
        _ => None,
    };
    let all = || tracks.iter();
    let names: Vec<_> = all().map(|row| row.track.to_string()).collect();
    Columns::default()
        .text("guid", all().map(|row| row.recording.guid.as_str()))
        .integers("track_id", all().map(|row| row.id))
        .text("name", names.iter().map(String::as_str))
        .text("kind", all().map(|row| row.track.kind()))
        .integers("tid", all().map(|row| row.track.tid()))
        .integers("stream_id", all().map(stream))
        .integers("agent_abs_index", all().map(|row| row.track.device().map(|it| it.abs_index)))
        .integers("lanes", all().map(|row| row.lanes))
        .integers("slices", all().map(|row| row.slices))
        .integers("rank", all().map(|row| row.recording.rank))
        .integers("run", all().map(|row| row.recording.run))
        .finish()
}

/// The rows of the next batch of `slices`.
#[derive(Default)]
struct Pending {
    rows: Vec<([i64; 6], EventView, String, String)>,
}

impl Pending {
    const NUMBERS: [&str; 6] = ["track_id", "lane", "depth", "start", "end", "id"];

    fn add(&mut self, PlacedSlice { slice, place, view, id }: &PlacedSlice) {
        let [track, lane, depth] = [place.track_number, place.lane, place.depth].map(|n| n as i64);
        let numbers = [track, lane, depth, slice.span.start, slice.span.end, *id];
        self.rows.push((numbers, *view, slice.name.to_string(), slice.family.to_owned()));
    }

    fn take(&mut self, recording: Option<&Recording>) -> Result<RecordBatch> {
        let rows = std::mem::take(&mut self.rows);
        let mut columns = Columns::default()
            .text("guid", repeat_n(recording.map(|it| it.guid.as_str()), rows.len()))
            .integers("rank", repeat_n(recording.and_then(|it| it.rank), rows.len()))
            .integers("run", repeat_n(recording.map(|it| it.run), rows.len()))
            .text("origin", rows.iter().map(|(_, view, ..)| view.name()))
            .text("name", rows.iter().map(|(_, _, name, _)| name.as_str()))
            .text("family", rows.iter().map(|(.., family)| family.as_str()));
        for (position, name) in Self::NUMBERS.into_iter().enumerate() {
            columns = columns.integers(name, rows.iter().map(|(numbers, ..)| numbers[position]));
        }
        columns.into_batch()
    }
}
