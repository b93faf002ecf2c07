//! Where a GPU's time goes.

use crate::cover::Cover;
use crate::job::Job;
use crate::trace::{Span, WorkKind};

/// An instant counts for the first of these that the GPU was doing, so the parts add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Breakdown {
    pub compute_ns: i64,
    /// With all of any communication whose partners are unknown.
    pub transfer_ns: i64,
    /// For other GPUs, in a communication kernel or at an untraced barrier.
    pub wait_ns: i64,
    pub copy_ns: i64,
    pub idle_ns: i64,
}

impl Breakdown {
    pub fn parts(&self) -> [i64; 5] {
        [self.compute_ns, self.transfer_ns, self.wait_ns, self.copy_ns, self.idle_ns]
    }

    /// The time that was observed.
    pub fn duration(&self) -> i64 {
        self.parts().into_iter().fold(0, i64::saturating_add)
    }
}

impl std::iter::Sum for Breakdown {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let add = |total: [i64; 5], next: Self| {
            std::array::from_fn(|part| total[part].saturating_add(next.parts()[part]))
        };
        let [compute_ns, transfer_ns, wait_ns, copy_ns, idle_ns] = all.fold([0; 5], add);
        Self { compute_ns, transfer_ns, wait_ns, copy_ns, idle_ns }
    }
}

impl Job {
    /// Of all the time of a GPU that is counted.
    pub fn counted_breakdown(&self, gpu: usize) -> Breakdown {
        let spans = match &self.steps[gpu] {
            _ if self.counted.is_empty() => vec![self.trace.gpus[gpu].span()],
            Some(steps) => self.counted.iter().map(|&step| steps.span(step)).collect(),
            None => Vec::new(),
        };
        self.breakdown(gpu, &spans).into_iter().sum()
    }

    /// A GPU's computing, transfers, waiting, copies and unobserved time. An instant counts for the
    /// first of these that covers it.
    pub fn layers(&self, gpu: usize) -> [Vec<Span>; 5] {
        let (own, leads) = (&self.trace.gpus[gpu], &self.leads[gpu]);
        let of_kind =
            |kind| own.work.iter().zip(&leads.leads).filter(move |(work, _)| work.kind == kind);
        let whole = |kind| of_kind(kind).map(|(work, _)| work.span);
        let transfers = of_kind(WorkKind::Communication)
            .map(|(work, lead)| Span { start: work.span.start + lead.spin_ns, ..work.span });
        let barriers = leads.leads.iter().filter(|lead| lead.barrier_ns > 0);
        let barriers =
            barriers.map(|lead| Span { start: lead.ready, end: lead.ready + lead.barrier_ns });
        [
            whole(WorkKind::Compute).collect(),
            transfers.collect(),
            whole(WorkKind::Communication).chain(barriers).collect(),
            whole(WorkKind::Copy).collect(),
            own.unobserved.clone(),
        ]
    }

    /// Of these spans of a GPU, as far as the user asks about them.
    pub fn breakdown(&self, gpu: usize, spans: &[Span]) -> Vec<Breakdown> {
        let spans: Vec<Span> = spans.iter().map(|&span| self.trace.gpus[gpu].clip(span)).collect();
        let (mut cover, mut covered) = (Cover::default(), vec![0; spans.len()]);
        let [compute, transfer, wait, copy, _] = self.layers(gpu).map(|layer| -> Vec<i64> {
            cover.extend(layer);
            let added = |(&span, covered): (&Span, &mut i64)| {
                let within = cover.within(span);
                within - std::mem::replace(covered, within)
            };
            spans.iter().zip(&mut covered).map(added).collect()
        });
        let breakdown = |place: usize| Breakdown {
            compute_ns: compute[place],
            transfer_ns: transfer[place],
            wait_ns: wait[place],
            copy_ns: copy[place],
            idle_ns: spans[place].duration() - covered[place],
        };
        (0..spans.len()).map(breakdown).collect()
    }
}
