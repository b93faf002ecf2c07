//! The model of a job reads the events itself, and must find what the views do.

use std::collections::BTreeSet;

use rocpd_analysis::for_each_gpu;
use rocpd_query::{Params, Session};

/// Whether it is work, and not unobserved time, with the GPU and the span.
type Stretches = BTreeSet<(bool, Option<i64>, i64, i64)>;

pub fn assert_agrees_with_views(session: &Session) {
    let mut modelled = Stretches::new();
    let note = |gpu: rocpd_analysis::GpuActivity| {
        let [compute, _, communication, copies, unobserved] = gpu.layers;
        for (is_work, spans) in
            [(true, [compute, communication, copies].concat()), (false, unobserved)]
        {
            modelled.extend(spans.iter().map(|it| (is_work, gpu.agent, it.start, it.end)));
        }
    };
    for_each_gpu(session, note, || Ok(())).unwrap();

    let ask = |sql: &str| -> Stretches {
        let rows = session.sql(sql, &Params::none()).unwrap().rows().unwrap();
        let stretch = |row: Vec<rocpd_cell::OwnedValue>| {
            let [is_work, gpu, start, end] = [0, 1, 2, 3].map(|at| row[at].as_value().as_integer());
            (is_work == Some(1), gpu, start.unwrap(), end.unwrap())
        };
        rows.into_iter().map(stretch).collect()
    };
    let work = ask(
        "SELECT 1, agent_abs_index, start, end FROM gpu_work WHERE 0 <= start AND start < end AND end <= 3e18",
    );
    // The model knows of unobserved time only between a process's own work.
    let unobserved = ask(
        "SELECT 0, used.agent_abs_index, lapse.start, lapse.end FROM unobserved_time lapse
         JOIN recording_gpus used ON used.device = lapse.device AND used.start <= lapse.start AND lapse.end <= used.end",
    );
    assert!(unobserved.is_subset(&modelled), "{unobserved:?} against {modelled:?}");
    // Waits at barriers share the layer of communication.
    let waits = ask("SELECT 1, agent_abs_index, start, end FROM gpu_gaps WHERE cause = 'barrier'");
    let is_wait = |it: &(bool, Option<i64>, i64, i64)| {
        waits.iter().any(|wait| (wait.1, wait.2) == (it.1, it.2))
    };
    modelled.retain(|it| it.0 && (work.contains(it) || !is_wait(it)));
    assert_eq!(modelled, work);
}
