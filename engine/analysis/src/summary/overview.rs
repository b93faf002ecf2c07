//! The figures behind a report's charts.

use foldhash::HashMap;
use itertools::Itertools;

use super::ranks::Processes;
use crate::durations::{self, KernelNames, Request, durations};
use crate::rows;
use rocpd_query::table::for_each_row;
use rocpd_query::{Result, Session};

const TOP_KERNELS: usize = 20;
const SLICES: usize = 200;

/// Where and when the GPUs spent their time.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Overview {
    /// The number of profiled processes.
    pub recordings: usize,
    /// The number of kernel runs.
    pub kernel_count: i64,
    /// Their summed duration.
    pub kernel_ns: i64,
    /// The ranks that ran kernels, in order.
    pub ranks: Vec<i64>,
    /// The kernels with the most time, longest first.
    pub top_kernels: Vec<KernelTime>,
    /// The length of the equal slices of time in `devices`.
    pub slice_ns: f64,
    /// The GPUs with work, in order.
    pub devices: Vec<DeviceLoad>,
}

/// The time of one kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelTime {
    /// The kernel.
    pub name: String,
    /// Over all ranks.
    pub total_ns: i64,
    /// One total for each of [`Overview::ranks`].
    pub rank_ns: Vec<i64>,
}

/// How busy a GPU was over time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceLoad {
    /// Its host.
    pub hostname: String,
    /// Its number within the host.
    pub agent_abs_index: Option<i64>,
    /// The run that it belongs to.
    pub run: i64,
    /// `None` where ranks share it.
    pub rank: Option<i64>,
    /// For each slice from the first GPU work of its host in its run, the busy share of the time
    /// that was observed. `None` for a slice in which none was.
    pub busy_percent: Vec<Option<f64>>,
}

/// The figures that `rocpd summary` draws in HTML.
pub fn overview(session: &Session, names: KernelNames) -> Result<Overview> {
    let processes = Processes::read(session)?;
    let request = Request { kernels: Some(names), by_recording: true, ..Request::default() };
    let groups = durations(session, &request)?;
    let ranks = groups.iter().filter_map(|group| processes.of(group).rank);
    let ranks = ranks.sorted().dedup().collect_vec();

    let kernels = durations::ranked(durations::by_name(&groups)).collect_vec();
    let mut top_kernels = Vec::new();
    for (name, statistics) in kernels.iter().take(TOP_KERNELS) {
        let mut rank_ns = vec![0; ranks.len()];
        for group in groups.iter().filter(|group| *group.name == **name) {
            let rank = processes.of(group).rank;
            if let Some(at) = rank.and_then(|rank| ranks.binary_search(&rank).ok()) {
                rank_ns[at] = durations::narrow(i128::from(rank_ns[at]) + group.statistics.total)?;
            }
        }
        let total_ns = durations::narrow(statistics.total)?;
        top_kernels.push(KernelTime { name: (*name).to_owned(), total_ns, rank_ns });
    }

    let (slice_ns, devices) = load_over_time(session)?;
    Ok(Overview {
        recordings: processes.len(),
        kernel_count: kernels.iter().map(|(_, statistics)| statistics.calls).sum(),
        kernel_ns: durations::narrow(kernels.iter().map(|(_, statistics)| statistics.total).sum())?,
        ranks,
        top_kernels,
        slice_ns,
        devices,
    })
}

fn load_over_time(session: &Session) -> Result<(f64, Vec<DeviceLoad>)> {
    let sql = "SELECT device, origin, \"end\", hostname, agent_abs_index, run, rank
               FROM gpu_devices WHERE start <= \"end\" ORDER BY device";
    let devices = rows::read(session, sql, |row| {
        let load = DeviceLoad {
            hostname: row.text(3).unwrap_or_default().to_owned(),
            agent_abs_index: row.get(4).as_integer(),
            run: row.integer(5)?,
            rank: row.get(6).as_integer(),
            busy_percent: Vec::new(),
        };
        Ok((row.integer(0)?, row.integer(1)?, row.integer(2)?, load))
    })?;
    let longest = devices.iter().map(|(_, origin, end, _)| end.abs_diff(*origin)).max();
    let slice_ns = longest.unwrap_or_default().max(1) as f64 / SLICES as f64;

    let shares = |view: &str| -> Result<HashMap<i64, (i64, Vec<f64>)>> {
        let empty = devices.iter().map(|(id, origin, ..)| (*id, (*origin, vec![0.0; SLICES])));
        let mut shares: HashMap<_, _> = empty.collect();
        for_each_row(
            &session.ask(&format!("SELECT device, start, \"end\" FROM {view}"))?,
            |row| {
                if let Some((origin, slices)) = shares.get_mut(&row.integer(0)?) {
                    let place = |time: i64| time.abs_diff(*origin) as f64 / slice_ns;
                    cover(slices, place(row.integer(1)?), place(row.integer(2)?));
                }
                Ok(())
            },
        )?;
        Ok(shares)
    };
    let (busy, idle) = (shares("gpu_busy_time")?, shares("idle_time")?);
    let loads = devices.into_iter().map(|(id, .., load)| {
        let percent = |(busy, idle): (&f64, &f64)| {
            (busy + idle > 0.0).then(|| 100.0 * (busy / (busy + idle)))
        };
        let busy_percent = busy[&id].1.iter().zip(&idle[&id].1).map(percent).collect();
        DeviceLoad { busy_percent, ..load }
    });
    Ok((slice_ns, loads.collect()))
}

/// Adds to each slice the percentage of it that lies between two places, counted in slices.
fn cover(slices: &mut [f64], from: f64, to: f64) {
    let touched = slices.iter_mut().enumerate().take(to.ceil() as usize).skip(from as usize);
    for (index, percent) in touched {
        let covered = to.min(index as f64 + 1.0) - from.max(index as f64);
        *percent = (*percent + 100.0 * covered).min(100.0);
    }
}
