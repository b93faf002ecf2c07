//! Why a GPU had nothing to do.

use crate::job::Job;
use crate::lead::Lead;
use crate::names::Name;
use crate::statistics::heaviest;
use crate::trace::{Region, RegionKind, Span, WorkKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapCause {
    /// The launch came late.
    Host,
    /// The work was launched, but had not yet started.
    Queue,
    /// It waited for another stream or a copy.
    Dependency,
    /// The host waited for other ranks, as in a call of MPI.
    Barrier,
}

impl GapCause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Queue => "queue",
            Self::Dependency => "dependency",
            Self::Barrier => "barrier",
        }
    }
}

/// The time between two pieces of work in which a GPU did nothing for its process.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    pub span: Span,
    pub cause: Option<GapCause>,
    /// The innermost range or call that fills most of it.
    pub activity: Option<Name>,
}

/// For how long late launches left a GPU idle, in the time that is counted.
#[derive(Clone, Copy, Debug, Default)]
pub struct HostDelays {
    /// The host could not launch fast enough.
    pub launching_ns: i64,
    /// The host had waited for the GPU, and so had nothing queued.
    pub synchronising_ns: i64,
    /// The launches were not traced.
    pub unknown_ns: i64,
}

impl Job {
    /// In order of time.
    pub fn gaps(&self, gpu: usize) -> impl Iterator<Item = Gap> {
        let (work, leads) = (&self.trace.gpus[gpu].work, &self.leads[gpu].leads);
        let gap = move |(index, lead): (usize, &Lead)| {
            let own = &work[index];
            let before = lead.after[1].map(|before| &work[before.get()]);
            let is_in_mpi =
                self.region(gpu, lead).is_some_and(|region| region.kind == RegionKind::Mpi);
            let cause = match own.call() {
                _ if is_in_mpi || lead.is_at_barrier || 2 * lead.barrier_ns > lead.delay => {
                    Some(GapCause::Barrier)
                }
                None => None,
                Some(_) if lead.is_late => Some(GapCause::Host),
                Some(_)
                    if before
                        .is_some_and(|it| it.stream != own.stream || it.kind == WorkKind::Copy) =>
                {
                    Some(GapCause::Dependency)
                }
                Some(_) => Some(GapCause::Queue),
            };
            Gap {
                span: Span { start: lead.ready, end: own.span.start },
                cause,
                activity: self.activity(gpu, lead),
            }
        };
        leads.iter().enumerate().filter(|(_, lead)| lead.is_idle).map(gap)
    }

    pub fn host_delays(&self, gpu: usize) -> HostDelays {
        let mut delays = HostDelays::default();
        for index in self.counted_work(gpu) {
            let lead = &self.leads[gpu].leads[index];
            let total = match self.trace.gpus[gpu].work[index].call() {
                None => &mut delays.unknown_ns,
                Some(_) if lead.follows_synchronisation => &mut delays.synchronising_ns,
                Some(_) => &mut delays.launching_ns,
            };
            *total += if lead.is_idle { self.leads[gpu].late_ns(index) } else { 0 };
        }
        delays
    }

    /// What the hosts of these GPUs did longest while they were late.
    pub fn main_activity(&self, gpus: impl Iterator<Item = usize>) -> Option<&str> {
        let delays = gpus.flat_map(|gpu| {
            let leads = &self.leads[gpu];
            let late = self.counted_work(gpu).filter(|&index| leads.leads[index].is_late);
            late.map(move |it| (self.activity(gpu, &leads.leads[it]), leads.host_ns(it) as f64))
        });
        Some(self.trace.names.text(heaviest(delays)?.0?))
    }

    fn activity(&self, gpu: usize, lead: &Lead) -> Option<Name> {
        Some(self.region(gpu, lead)?.name)
    }

    fn region(&self, gpu: usize, lead: &Lead) -> Option<&Region> {
        Some(&self.trace.processes[self.trace.gpus[gpu].process].regions[lead.activity?.get()])
    }
}
