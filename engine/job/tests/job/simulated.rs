//! A simulated job as a trace, without the way through files and SQL.

use rocpd_job::{
    Gain, Gpu, Host, Index, Job, Launch, LaunchKind, Message, Process, Region, RegionKind, Span,
    Trace, Work, WorkKind,
};
use rocpd_simulator::{HostEvent, MESSAGE_NS, SimulatedJob};

pub fn model(simulated: &SimulatedJob) -> Job {
    Job::new(trace(simulated), None)
}

pub fn main_straggler(job: &Job, gains: &[Gain]) -> Option<usize> {
    let times: Vec<_> = (0..job.trace.gpus.len()).map(|gpu| job.counted_breakdown(gpu)).collect();
    job.main_straggler(&job.stragglers(), &times, gains)
}

pub fn trace(job: &SimulatedJob) -> Trace {
    let mut trace = Trace::default();
    let last = job.gpus() - 1;
    trace.hosts.resize(job.host_of(last) + 1, Host::default());
    trace.processes.resize_with(job.rank_of(last) + 1, Process::default);
    for (place, timeline) in job.timelines().into_iter().enumerate() {
        let (thread, process) = (place as u32, job.rank_of(place));
        let span = |event: &HostEvent| Span { start: event.start, end: event.end };
        let regions = &mut trace.processes[process].regions;
        for (events, kind) in
            [(&timeline.ranges, RegionKind::Range), (&timeline.calls, RegionKind::Call)]
        {
            let region = |it: &HostEvent| Region {
                span: span(it),
                name: trace.names.intern(it.name),
                thread,
                kind,
            };
            regions.extend(events.iter().map(region));
        }

        let mut gpu = Gpu { host: job.host_of(place), process, ..Gpu::default() };
        for operation in &timeline.operations {
            let launch = operation.launch.map(|call| span(&timeline.calls[call]));
            for (before, message) in (1..).zip(operation.messages.iter().rev()) {
                let (text, start) =
                    (message.range_text(), launch.unwrap().start - before * MESSAGE_NS);
                let end =
                    if operation.messages.len() == 1 { launch.unwrap().end } else { start + 500 };
                let kind = RegionKind::Message(Index::new(trace.messages.len()));
                trace.messages.push(Message::from_range(&text, &mut trace.names).unwrap());
                regions.push(Region {
                    span: Span { start, end },
                    name: trace.names.intern(&text),
                    thread,
                    kind,
                });
            }
            gpu.work.push(Work {
                span: Span { start: operation.start, end: operation.end },
                name: trace.names.intern(operation.name),
                kind: match operation.copied_bytes {
                    Some(_) => WorkKind::Copy,
                    None if operation.is_communication => WorkKind::Communication,
                    None => WorkKind::Compute,
                },
                stream: operation.stream as u32,
                size: 0.0,
                launch: launch.map(|span| Launch { span, thread, kind: LaunchKind::Call }),
                message: None,
            });
        }
        trace.gpus.push(gpu);
    }
    trace
}
