//! Turning the user's window into timestamps, for each run and host.

mod bounds;
mod edge;
mod markers;
mod resolve;

use std::sync::Arc;

use itertools::Itertools;

pub use self::edge::WindowOptions;
use self::edge::{Edge, Request};
use self::markers::Markers;
use self::resolve::{Host, Resolved, Resolver};
use crate::clock::ClockOffset;
use crate::time_window::TimeWindow;
use crate::{Error, Monitor, Recording, Recordings, Result};

/// Gives each recording its window. `whole` holds the same recordings, without one.
pub(crate) fn apply(
    request: &Request,
    whole: &Recordings,
    recordings: &mut [Arc<Recording>],
    monitor: &Monitor,
    threads: usize,
) -> Result<()> {
    let markers = Markers { whole, monitor, threads };
    let runs = groups(whole.all(), |recording| recording.run);
    let (mut outcomes, mut notices) = (Vec::new(), Vec::new());
    for run in &runs {
        let hosts = hosts_of(run, request, monitor, threads)?;
        let found = resolve_run(&hosts, request, &markers);
        let place = (runs.len() > 1).then(|| format!("in run {}", run[0].run));
        for (hosts, resolved) in found.map_err(|error| at(place, error))? {
            for host in hosts {
                let window = on_own_clock(&resolved, host.offset, request);
                for own in &host.recordings {
                    Arc::make_mut(&mut recordings[own.ordinal]).window = Some(window);
                }
            }
            outcomes.push(resolved.miss.map_or(Ok(()), Err));
            notices.extend(resolved.notices);
        }
    }
    let no_times =
        || Err(Error::Failed("the inputs have no timing data, so no window applies".into()));
    outcomes.into_iter().reduce(Result::or).unwrap_or_else(no_times)?;
    notices.iter().unique().for_each(|notice| monitor.notice(notice));
    if !bounds::any_event_is_left(recordings)? {
        monitor.notice("no event lies in the time window");
    }
    Ok(())
}

/// Those that have events.
fn hosts_of(
    run: &[Arc<Recording>],
    request: &Request,
    monitor: &Monitor,
    threads: usize,
) -> Result<Vec<Host>> {
    let on_hosts = groups(run, |recording| recording.hostname.clone());
    let is_on_own_clock = request.is_per_host || on_hosts.len() == 1;
    let mut hosts = Vec::new();
    for recordings in on_hosts {
        let offset = recordings[0].clock().filter(|_| !is_on_own_clock).unwrap_or_default();
        if let Some(bounds) = bounds::of_events(&recordings, monitor, threads)? {
            hosts.push(Host { recordings, bounds, offset });
        }
    }
    Ok(hosts)
}

/// Hosts whose clocks were measured share a window. Each other host finds its own.
fn resolve_run<'a>(
    hosts: &'a [Host],
    request: &Request,
    markers: &Markers,
) -> Result<Vec<(Vec<&'a Host>, Resolved)>> {
    let resolve = |hosts: &[&Host]| Resolver::new(hosts, markers).resolve(request);
    let mut edges = request.start.iter().chain(&request.end);
    let is_absolute = !request.is_per_host && edges.all(|it| matches!(it, Edge::Timestamp(_)));
    let (shared, alone): (Vec<_>, Vec<_>) =
        hosts.iter().partition(|host| is_absolute || host.offset.is_measured);
    let clocks = alone.into_iter().map(|host| vec![host]).chain([shared]);

    let mut of_all = None;
    let mut found = Vec::new();
    for sharing in clocks.filter(|sharing| !sharing.is_empty()) {
        let resolved = match resolve(&sharing) {
            // One host must not drop out while the others stay.
            Ok(Resolved { miss: Some(error), .. }) if sharing.len() < hosts.len() => Err(error),
            resolved => resolved,
        };
        let resolved = match resolved {
            Err(error) if request.is_per_host => {
                let host = sharing[0].recordings[0].hostname.as_ref();
                return Err(at(host.map(|name| format!("on {name}")), error));
            }
            // Only some ranks may set the marker. A guessed offset carries it to the others.
            Err(Error::Failed(_)) if sharing.len() < hosts.len() => {
                of_all.get_or_insert_with(|| resolve(&hosts.iter().collect_vec())).clone()?
            }
            resolved => resolved?,
        };
        found.push((sharing, resolved));
    }
    Ok(found)
}

fn on_own_clock(resolved: &Resolved, offset: ClockOffset, request: &Request) -> TimeWindow {
    let own = |time: i128| {
        let time = time.saturating_sub(offset.nanoseconds.into());
        time.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    };
    let (start, end) = resolved.extent;
    TimeWindow { start: own(start), end: own(end), is_inclusive: request.is_inclusive }
}

/// In the order of their first members.
fn groups<K: Eq + std::hash::Hash>(
    recordings: &[Arc<Recording>],
    key: impl Fn(&Recording) -> K,
) -> Vec<Vec<Arc<Recording>>> {
    let groups = recordings.iter().cloned().into_group_map_by(|recording| key(recording));
    groups.into_values().sorted_by_key(|group| group[0].ordinal).collect()
}

fn at(place: Option<String>, error: Error) -> Error {
    match (place, error) {
        (Some(place), Error::Failed(message)) => Error::Failed(format!("{place}: {message}")),
        (_, error) => error,
    }
}
