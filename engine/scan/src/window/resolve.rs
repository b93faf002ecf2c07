//! Finding a window's edges among hosts that share a clock.

use std::sync::Arc;

use super::bounds::{Bounds, widen};
use super::edge::{Edge, HUNDRED_PERCENT, Request};
use super::markers::Markers;
use crate::clock::ClockOffset;
use crate::{Error, Recording, Result};

/// A start and an end on the shared clock.
pub(super) type Extent = (i128, i128);

/// The recordings that one run has on one host.
pub(super) struct Host {
    pub recordings: Vec<Arc<Recording>>,
    /// On its own clock.
    pub bounds: Bounds,
    pub offset: ClockOffset,
}

impl Host {
    fn shifted(&self, (start, end): Bounds) -> Extent {
        let offset = i128::from(self.offset.nanoseconds);
        (i128::from(start) + offset, i128::from(end) + offset)
    }
}

/// A window on the shared clock.
#[derive(Clone)]
pub(super) struct Resolved {
    /// Within the trace, unless it misses the trace.
    pub extent: Extent,
    /// The error to give if it misses every other run too.
    pub miss: Option<Error>,
    pub notices: Vec<String>,
}

pub(super) struct Resolver<'a> {
    hosts: &'a [&'a Host],
    markers: &'a Markers<'a>,
    trace: Extent,
    notices: Vec<String>,
}

impl<'a> Resolver<'a> {
    pub fn new(hosts: &'a [&'a Host], markers: &'a Markers<'a>) -> Self {
        let trace = hosts.iter().map(|host| host.shifted(host.bounds)).reduce(widen);
        Self { hosts, markers, trace: trace.unwrap_or_default(), notices: Vec::new() }
    }

    pub fn resolve(mut self, request: &Request) -> Result<Resolved> {
        let (first, last) = self.trace;
        let start = request.start.as_ref().map(|edge| self.find("--start", edge)).transpose()?;
        let end = match (&request.start, &request.end) {
            (Some(Edge::Marker(a)), Some(Edge::Marker(b))) if a == b => start,
            (_, edge) => edge.as_ref().map(|edge| self.find("--end", edge)).transpose()?,
        };
        if let Some(((start, _), (_, end))) = start.zip(end).filter(|(start, end)| end.1 < start.0)
        {
            return Err(Error::Failed(format!(
                "the time window ends at {end} ns, before its start at {start} ns"
            )));
        }
        let (start, end) = (start.map_or(first, |it| it.0), end.map_or(last, |it| it.1));
        if end < first || last < start {
            let miss = Error::Failed(format!(
                "the time window ({start} to {end} ns) lies outside the trace ({first} to {last} ns); \
                 a plain number is a timestamp, not an offset"
            ));
            let outside = if end < first { end } else { start };
            return Ok(Resolved { extent: (outside, outside), miss: Some(miss), notices: vec![] });
        }
        let extent = (self.clamp("--start", start), self.clamp("--end", end));
        Ok(Resolved { extent, miss: None, notices: self.notices })
    }

    fn clamp(&mut self, flag: &str, time: i128) -> i128 {
        let clamped = time.clamp(self.trace.0, self.trace.1);
        if clamped != time {
            self.notices.push(format!("{flag} {time} lies outside the trace; using {clamped}"));
        }
        clamped
    }

    /// Where an edge starts and ends. Only a marker has a length.
    fn find(&mut self, flag: &str, edge: &Edge) -> Result<Extent> {
        let (first, last) = self.trace;
        let time = match edge {
            Edge::Timestamp(time) if (first..=last).contains(time) => *time,
            // It was copied from an event of a host whose clock is not the job's.
            Edge::Timestamp(time) => {
                let holds =
                    |host: &&&Host| (host.bounds.0.into()..=host.bounds.1.into()).contains(time);
                let host = self.hosts.iter().find(holds);
                time + host.map_or(0, |host| i128::from(host.offset.nanoseconds))
            }
            Edge::Percent(percent) => {
                let share = *percent.clamp(&0, &HUNDRED_PERCENT);
                if share != *percent {
                    let used = share * 100 / HUNDRED_PERCENT;
                    self.notices.push(format!("{flag} lies outside 0% to 100%; using {used}%"));
                }
                first + (last - first) * share / HUNDRED_PERCENT
            }
            Edge::Marker(text) => {
                let (hosts, recordings): (Vec<&Host>, Vec<_>) = (self.hosts.iter())
                    .flat_map(|host| host.recordings.iter().map(move |it| (*host, it.clone())))
                    .unzip();
                let found = hosts.into_iter().zip(self.markers.find(&recordings, text)?);
                let extents = found.filter_map(|(host, span)| Some(host.shifted(span?)));
                return extents.reduce(widen).ok_or_else(|| {
                    Error::Failed(format!(
                        "no marker has the text `{text}`; `roctx_ranges` lists those that were recorded, \
                         by `rocprofv3 --marker-trace` or PyTorch's `record_function()`"
                    ))
                });
            }
        };
        Ok((time, time))
    }
}
