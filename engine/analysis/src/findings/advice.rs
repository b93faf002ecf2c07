//! What the views of `views/tuning` say about one kernel, in words.

use itertools::Itertools;
use rocpd_query::table::Row;
use rocpd_query::{Result, Session};
use rocpd_schema::tables::quote_text;

use super::words::kernel_name;
use crate::model::Run;
use crate::rows;
use crate::sequences::{Sequence, sequences};
use crate::units::{count, format_duration};

/// Above this, more waves rarely help.
const LOW_OCCUPANCY_PERCENT: f64 = 50.0;
/// Fusing is suggested if the gaps are over a tenth of the kernels' time.
const NOTABLE_GAP_FRACTION: i64 = 10;

/// A sentence each on the occupancy and the roofline of the kernel's costliest launch shape. What
/// the trace cannot tell is left out.
pub fn on_limits(session: &Session, run: i64, kernel: &str) -> Result<Vec<String>> {
    let name = quote_text(kernel);
    let program = format!("(SELECT first_run FROM counter_passes WHERE run = {run})");
    let limits = format!(
        "SELECT occupancy_percent, limited_by, vgprs, sgprs, lds_bytes,
           workgroup_x * workgroup_y * workgroup_z,
           bound_by, roof_percent, gflop_per_s, gb_per_s, architecture
         FROM kernel_limits WHERE run = {program} AND name = {name} LIMIT 1"
    );
    let shape = rows::read(session, &limits, |row| {
        Ok((occupancy(row), roofline(row), row.text(10).map(quote_text)))
    })?;
    let mut sentences = Vec::new();
    if let Some((occupancy, roofline, architecture)) = shape.into_iter().next() {
        sentences.extend(occupancy);
        match (roofline, architecture) {
            (None, Some(it)) => sentences.extend(counters_to_collect(session, &program, &it)?),
            (roofline, _) => sentences.extend(roofline),
        }
    }
    Ok(sentences)
}

fn occupancy(row: &Row) -> Option<String> {
    let percent = row.number(0).filter(|percent| *percent <= LOW_OCCUPANCY_PERCENT)?;
    let limit = match row.text(1)? {
        "grid" => "its small grid".to_owned(),
        "vgprs" => format!("its {} vector registers", row.number(2)?),
        "sgprs" => format!("its {} scalar registers", row.number(3)?),
        "lds" => format!("its {} bytes of LDS", row.number(4)?),
        _ => format!("its workgroups of {}", row.number(5)?),
    };
    let share =
        if percent < 1.0 { "under 1%".to_owned() } else { format!("at most {percent:.0}%") };
    Some(format!("The top kernel fills {share} of the GPU's wave slots, because of {limit}."))
}

fn roofline(row: &Row) -> Option<String> {
    let (bound, percent) = (row.text(6)?, row.number(7)?);
    let rate = match bound {
        "memory" => row.number(9).map(|rate| format!("{rate:.0} GB/s, ")),
        _ => row.number(8).filter(|it| *it > 0.0).map(|rate| format!("{rate:.0} GFLOP/s, ")),
    };
    let rate = rate.unwrap_or_default();
    Some(format!(
        "The top kernel's roof is set by {bound}, and it reaches {rate}{percent:.0}% of that roof."
    ))
}

fn counters_to_collect(session: &Session, run: &str, architecture: &str) -> Result<Option<String>> {
    let sql = format!(
        "SELECT counters FROM missing_counters WHERE run = {run} AND architecture = {architecture}"
    );
    let passes = rows::read(session, &sql, |row| Ok(row.text(0).unwrap_or_default().to_owned()))?;
    Ok(passes.first().map(|counters| {
        let some = counters.split(' ').take(2).join(" ");
        let more = if passes.len() > 1 || some != *counters { " and more" } else { "" };
        format!(
            "To learn what bounds the top kernel, record it with `--pmc {some}`{more}: \
             `rocpd analyze kernels` lists the counters."
        )
    }))
}

pub fn fusion(session: &Session, run: &Run, kernel: &str) -> Option<String> {
    let is_notable = |it: &Sequence| it.tally.gap_ns > it.tally.total_ns / NOTABLE_GAP_FRACTION;
    let involving = sequences(run, Some(run.job.trace.names.find(kernel)?));
    let best = involving.into_iter().filter(is_notable).min_by_key(|it| -it.tally.gap_ns)?;
    Some(format!(
        "The sequence {} runs {}; fusing it would save {} of gaps.",
        best.kernels.iter().map(|name| kernel_name(session, name)).join(", "),
        count(best.tally.occurrences, "time"),
        format_duration(best.tally.gap_ns as f64)
    ))
}
