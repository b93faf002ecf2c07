//! What is kept in memory to draw the timeline.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use rocpd_query::table::for_each_row;
use rocpd_query::{Error, Lazy, Result, Session};
use serde::Serialize;

use super::process::{Process, by_guid};
use super::series::Series;
use super::strips::{self, Strip};
use super::tracks::Tracks;

/// Beyond this, the opened recordings that were drawn longest ago are forgotten, to be read again.
const MAX_OPENED_BYTES: usize = 400 << 20;

#[derive(Serialize)]
pub(crate) struct Timeline {
    pub(super) processes: Vec<Process>,
    pub(super) strips: Vec<Strip>,
    #[serde(skip)]
    pub(super) by_guid: HashMap<String, usize>,
    /// One for each process.
    #[serde(skip)]
    opened: Vec<Opened>,
    /// The opened processes with their bytes, the one last used at the end.
    #[serde(skip)]
    recent: Mutex<Vec<(usize, usize)>>,
}

#[derive(Default)]
struct Opened {
    tracks: Lazy<Tracks>,
    series: Lazy<Vec<Series>>,
}

impl Timeline {
    pub fn read(session: &Session) -> Result<Self> {
        let mut processes = Process::all(session);
        let by_guid = by_guid(&processes);
        let calls = r#"SELECT guid, min(start), max("end") FROM rocpd_region
                       WHERE start > 0 AND "end" >= start GROUP BY guid"#;
        let (mut strips, calls) = strips::read(session, &processes, || session.ask(calls))?;
        for strip in &strips {
            strip.states.span().into_iter().for_each(|span| processes[strip.process].widen(span));
        }
        for_each_row(&calls, |row| {
            if let Some(process) =
                row.text(0).and_then(|guid| by_guid.get(guid)).map(|&it| &mut processes[it])
            {
                let (first, last) = process.recording.believable_times().into_inner();
                process.widen((
                    row.integer(1)?.clamp(first, last),
                    row.integer(2)?.clamp(first, last),
                ));
            }
            Ok(())
        })?;
        processes.chunk_by_mut(|a, b| a.run == b.run).for_each(start_at_zero);
        for strip in &mut strips {
            let process = &processes[strip.process];
            strip.span =
                strip.states.span().map(|(start, end)| (process.time(start), process.time(end)));
        }
        let opened = processes.iter().map(|_| Opened::default()).collect();
        Ok(Self { processes, strips, by_guid, opened, recent: Mutex::default() })
    }

    pub(super) fn process(&self, number: usize) -> Result<&Process> {
        self.processes.get(number).ok_or_else(|| absent("process", number))
    }

    pub(super) fn strip(&self, number: usize) -> Result<(&Strip, &Process)> {
        let strip = self.strips.get(number).ok_or_else(|| absent("strip", number))?;
        Ok((strip, &self.processes[strip.process]))
    }

    pub fn tracks(&self, session: &Session, number: usize) -> Result<Arc<Tracks>> {
        let process = self.process(number)?;
        self.keep(session, number, &self.opened[number].tracks, || {
            Tracks::read(session, process).map(|tracks| (tracks.memory_bytes(), tracks))
        })
    }

    /// The tracks of a process, if they have been read.
    pub(super) fn ready_tracks(&self, number: usize) -> Option<Arc<Tracks>> {
        self.opened.get(number)?.tracks.ready()
    }

    pub fn series(&self, session: &Session, number: usize) -> Result<Arc<Vec<Series>>> {
        let process = self.process(number)?;
        self.keep(session, number, &self.opened[number].series, || {
            let all = Series::read_all(session, process)?;
            Ok((all.iter().map(Series::memory_bytes).sum(), all))
        })
    }

    fn keep<T>(
        &self,
        session: &Session,
        number: usize,
        kept: &Lazy<T>,
        read: impl FnOnce() -> Result<(usize, T)>,
    ) -> Result<Arc<T>> {
        let mut bytes = 0;
        let value = kept.get("process", session.monitor(), || {
            let value;
            (bytes, value) = read()?;
            Ok(value)
        })?;
        let mut recent = self.recent.lock();
        let earlier =
            recent.iter().position(|it| it.0 == number).map_or(0, |at| recent.remove(at).1);
        recent.push((number, earlier + bytes));
        // Two always stay, so that they can be compared.
        while recent.len() > 2 && recent.iter().map(|it| it.1).sum::<usize>() > MAX_OPENED_BYTES {
            let oldest = &self.opened[recent.remove(0).0];
            oldest.tracks.forget();
            oldest.series.forget();
        }
        Ok(value)
    }
}

/// Lets the timeline of one run's processes start with the earliest of them.
fn start_at_zero(run: &mut [Process]) {
    let offsets: Vec<i64> =
        run.iter().map(|it| it.recording.clock().unwrap_or_default().nanoseconds).collect();
    let starts = run
        .iter()
        .zip(&offsets)
        .filter_map(|(it, offset)| Some(it.span?.0.saturating_add(*offset)));
    let job_zero = starts.min().unwrap_or(0);
    for (process, offset) in run.iter_mut().zip(offsets) {
        (process.job_zero, process.zero) = (job_zero, job_zero.saturating_sub(offset));
        process.span = process.span.map(|(start, end)| (process.time(start), process.time(end)));
    }
}

/// An address that was made for other profiles can name one.
pub(super) fn absent(noun: &str, number: usize) -> Error {
    Error::Usage(format!("these profiles have no {noun} {number}"))
}
