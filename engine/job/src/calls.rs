//! Which kernel carried out each call of a communication library.

use foldhash::HashMap;

use crate::cover::Cover;
use crate::message::Message;
use crate::message::Operation;
use crate::sets::group_by;
use crate::trace::{Launch, LaunchKind, Process, RegionKind, Span, Trace, WorkKind};

/// Grouped calls are launched together, at most this long after the last of them.
const LONGEST_GROUP_END_NS: i64 = 50_000_000;

/// One call that a communication kernel carried out. A kernel without any recorded has a blank one.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// The kernel's place in the work of its GPU.
    pub work: u32,
    pub message: Message,
}

/// Whatever a communication call launches communicates, but for the fills of a new communicator.
pub fn mark_communication(trace: &mut Trace) {
    let is_fill = trace.names.answers(|name| name.contains("rocclr_fillBuffer"));
    let covers = |process: &Process| -> HashMap<u32, Cover> {
        let calls = process
            .regions
            .iter()
            .filter(|it| matches!(it.kind, RegionKind::Message(_) | RegionKind::GroupEnd));
        let by_thread = group_by(calls.map(|call| (call.thread, call.span)));
        by_thread.into_iter().map(|(thread, spans)| (thread, Cover::new(spans))).collect()
    };
    let covers: Vec<_> = trace.processes.iter().map(covers).collect();
    for gpu in &mut trace.gpus {
        let is_inside = |call: Launch| {
            let instant = Span { start: call.span.start, end: call.span.start + 1 };
            covers[gpu.process].get(&{ call.thread }).is_some_and(|cover| cover.within(instant) > 0)
        };
        for work in
            gpu.work.iter_mut().filter(|work| work.kind == WorkKind::Compute && !is_fill(work.name))
        {
            if work.message.is_some() || work.call().is_some_and(is_inside) {
                work.kind = WorkKind::Communication;
            }
        }
    }
}

/// The calls of each GPU, in the order of their kernels.
pub fn calls(trace: &Trace) -> Vec<Vec<Call>> {
    let mut calls: Vec<Vec<Call>> = vec![Vec::new(); trace.gpus.len()];
    let mut launched = Vec::new();
    for (gpu, own) in trace.gpus.iter().enumerate() {
        let communication =
            (0..).zip(&own.work).filter(|(_, it)| it.kind == WorkKind::Communication);
        for (index, work) in communication {
            let message = work.message.map(|message| trace.messages[message.get()]);
            calls[gpu].push(Call { work: index, message: message.unwrap_or_default() });
            if let (None, Some(launch)) = (message, work.launch) {
                let kernel = Launched { span: launch.span, kind: launch.kind, gpu, work: index };
                launched.push(((own.process, launch.thread), kernel));
            }
        }
    }

    let asked = trace.processes.iter().enumerate().flat_map(|(process, own)| {
        own.regions.iter().filter_map(move |region| match region.kind {
            RegionKind::Message(message) => {
                Some(((process, region.thread), (region.span, trace.messages[message.get()])))
            }
            _ => None,
        })
    });
    let asked: HashMap<_, _> = group_by(asked).into_iter().collect();
    for (thread, mut kernels) in group_by(launched) {
        let Some(asked) = asked.get(&thread) else { continue };
        kernels.sort_by_key(|kernel| kernel.span);
        assign(&outermost(asked), &kernels, |kernel, message| {
            calls[kernel.gpu].push(Call { work: kernel.work, message });
        });
    }

    let by_name = trace.names.answers(Operation::of_kernel);
    for (calls, gpu) in calls.iter_mut().zip(&trace.gpus) {
        // The blank call of a kernel gives way to its recorded ones.
        calls.sort_by_key(|call| (call.work, call.message == Message::default()));
        calls.dedup_by(|next, kept| next.work == kept.work && next.message == Message::default());
        calls.shrink_to_fit();
        for call in calls {
            call.message.operation =
                call.message.operation.or(by_name(gpu.work[call.work as usize].name));
        }
    }
    calls
}

struct Launched {
    span: Span,
    kind: LaunchKind,
    gpu: usize,
    work: u32,
}

/// One call is often recorded twice, as a function and as a range, and may be made of others.
fn outermost(asked: &[(Span, Message)]) -> Vec<(Span, Message)> {
    let mut outermost = asked.to_vec();
    outermost.dedup_by(|(inner_span, inner), (span, outer)| {
        let is_inside = span.contains(*inner_span) && inner_span.start < span.end;
        if is_inside && outer.communicator.is_none() && outer.operation == inner.operation {
            *outer = *inner;
        }
        is_inside
    });
    outermost
}

/// Gives each message of a thread to its kernel: the one that it launches, or for grouped calls the next.
fn assign(
    mut asked: &[(Span, Message)],
    mut kernels: &[Launched],
    mut give: impl FnMut(&Launched, Message),
) {
    let mut enclosing: Option<(Span, Message)> = None;
    while let [first, ..] = kernels {
        let count = asked.partition_point(|(span, _)| span.start <= first.span.start);
        let (pending, later) = asked.split_at(count);
        asked = later;
        enclosing =
            pending.last().copied().or(enclosing).filter(|(span, _)| span.contains(first.span));
        let mut served = 1;
        if let Some((_, message)) = enclosing {
            give(first, message);
        } else if first.kind == LaunchKind::Call
            && let Some((last, _)) = pending.last()
            && first.span.start - last.end < LONGEST_GROUP_END_NS
        {
            // A thread that drives several GPUs asks for each in turn, and then launches on each.
            let is_in_group = |(place, kernel): &(usize, &Launched)| {
                later.first().is_none_or(|(next, _)| kernel.span.start < next.start)
                    && (*place == 0 || kernel.gpu != first.gpu)
            };
            served = kernels.iter().enumerate().take_while(is_in_group).count().max(1);
            if pending.len().is_multiple_of(served) {
                for (kernel, own) in kernels.iter().zip(pending.chunks(pending.len() / served)) {
                    own.iter().for_each(|(_, message)| give(kernel, *message));
                }
            }
        }
        kernels = &kernels[served..];
    }
}
