//! What a run is, and where its time goes.

use itertools::Itertools;
use rocpd_job::{Breakdown, MOST_ERROR};

use super::case::Case;
use super::finding::Finding;
use super::words::{self, percent};
use crate::units::{count, format_duration};

pub fn of(case: &Case) -> Finding {
    let run = if case.run_count > 1 { format!("Run {}: ", case.run.number) } else { String::new() };
    let statement = format!("{run}{}. {}", size(case), steps(case));
    let details = [Some(shares(case)), bound(case), interruptions(case), replay(case)];
    Finding {
        details: details.into_iter().flatten().collect(),
        ..case.finding(Finding::OPENING, &[], statement)
    }
}

fn size(case: &Case) -> String {
    let places = &case.run.places;
    let ranks = case.run.ranks_of(&case.run.gpus().collect_vec()).len().max(1) as i64;
    let gpus = case.run.device_count() as i64;
    let with = if gpus == ranks { String::new() } else { format!(" with {}", count(gpus, "GPU")) };
    let hosts: Option<Vec<&str>> =
        places.iter().map(|place| place.hostname.as_deref()).unique().collect();
    let on = hosts.map(|hosts| format!(" on {}", count(hosts.len() as i64, "host")));
    format!("{}{with}{}", count(ranks, "rank"), on.unwrap_or_default())
}

fn steps(case: &Case) -> String {
    let job = &case.run.job;
    let observed = format_duration(case.time.duration() as f64 / case.run.places.len() as f64);
    let Some(first) = job.calendar.steady().next().filter(|_| !job.counted.is_empty()) else {
        return match &case.session.options.step {
            _ if !job.calendar.is_steady.is_empty() => {
                format!("{observed} of work, without a whole steady step.")
            }
            Some(text) => {
                format!("{observed} of work, in which no range or kernel `{text}` begins a step.")
            }
            None => format!(
                "{observed} of work, in which no steps repeat. If it has any, name their range or first kernel with --step."
            ),
        };
    };
    let start_up = |gpu: usize| {
        let own = &job.trace.gpus[gpu];
        let first_call =
            job.trace.processes[own.process].regions.first().map(|region| region.span.start);
        let begin = first_call.into_iter().fold(own.work[0].span.start, i64::min);
        Some(job.steps[gpu].as_ref().filter(|_| own.window.is_none())?.span(first).start - begin)
    };
    let start_up = case
        .run
        .gpus()
        .filter_map(start_up)
        .max()
        .filter(|&time| time as f64 > 1.5 * job.step_ns());
    let after =
        start_up.map(|time| format!(", after {} of start-up", format_duration(time as f64)));
    let steps = count(job.counted.len() as i64, "steady step");
    format!("{steps} of {}{}.", format_duration(job.step_ns()), after.unwrap_or_default())
}

fn shares(case: &Case) -> String {
    let transfers = if case.knows_waits { "transfers" } else { "communication" };
    let labels = ["computing", transfers, "waiting for other ranks", "copies", "idle"];
    let parts = words::percentages(case.time.parts())
        .into_iter()
        .zip(labels)
        .filter(|(share, _)| *share > 0);
    let subject = if case.run.job.counted.is_empty() { "That time" } else { "A step" };
    format!(
        "{subject} is {}.",
        words::list(&parts.map(|(share, label)| format!("{share}% {label}")).collect_vec())
    )
}

/// What one GPU spends most time on, or waits longest for.
fn bound(case: &Case) -> Option<String> {
    let delays = (case.run.places.len() == 1).then(|| case.run.job.host_delays(0))?;
    let Breakdown { compute_ns, transfer_ns, copy_ns, .. } = case.time;
    let host = [
        (
            delays.launching_ns,
            "its launches: the host cannot issue work as fast as the GPU does it",
        ),
        (
            delays.synchronising_ns,
            "its synchronising calls: after each, the GPU is idle until the host launches again",
        ),
        (delays.unknown_ns, "its host, which leaves the GPU idle"),
    ];
    let host_ns = host.iter().map(|(time, _)| time).sum();
    let (_, host) = host.into_iter().max_by_key(|(time, _)| *time)?;
    let all = [
        (host_ns, host),
        (transfer_ns, "its communication"),
        (copy_ns, "its copies"),
        (compute_ns, "its kernels"),
    ];
    Some(format!("The program is bound by {}.", all.into_iter().max_by_key(|(time, _)| *time)?.1))
}

fn interruptions(case: &Case) -> Option<String> {
    let calendar = &case.run.job.calendar;
    let longest =
        calendar.interruptions.iter().map(|&step| calendar.durations[step]).reduce(f64::max)?;
    let numbers = calendar.interruptions.iter().map(|&step| step as i64 + 1).collect_vec();
    let (steps, time) = (words::ranges(&numbers), format_duration(longest));
    Some(match numbers.len() {
        1 => format!("Step {steps} takes {time}, and is left out."),
        _ => format!("Steps {steps} take up to {time}, and are left out."),
    })
}

fn replay(case: &Case) -> Option<String> {
    let error = case.forecast.as_ref()?.error;
    if error > MOST_ERROR {
        return Some(format!(
            "No gains are predicted: a replay of the steps misses their real time by {}.",
            percent(error)
        ));
    }
    let within = (1e3 * error).ceil().max(1.0) / 10.0;
    let said = format!(
        "Gains come from a replay of the steps, which is within {within:.1}% of their real time."
    );
    Some(said).filter(|_| !case.gains().is_empty())
}
