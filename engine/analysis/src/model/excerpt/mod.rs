//! What the model needs of one process, read in one pass over its events.
//!
//! It reads scans and not views, which would each read all calls again. So it applies the rules of
//! `gpu_work`, `timed_regions` and `launch_sites` itself. A test holds its work to `gpu_work`.

mod launches;
mod messages;
mod pieces;
mod regions;
mod work;

use std::sync::Arc;

pub(super) use messages::Arguments;
pub(super) use pieces::Reader;
use rocpd_job::{Gaps, Gpu, Process, Span, Trace};
use rocpd_query::Result;
use rocpd_scan::{Recording, for_each_stored_row};
use serde::{Deserialize, Serialize};

use self::launches::Launches;
use self::work::{DispatchIds, Dispatched};

/// What queries have found out about a recording beforehand.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Brief {
    /// Its row of `plausible_times`.
    pub plausible: (i64, i64),
    /// The ids of its `late_kernels`, rising.
    pub late_kernels: Vec<i64>,
    pub arguments: Arguments,
}

impl Brief {
    fn is_plausible(&self, start: i64, end: i64) -> bool {
        self.plausible.0 <= start && start <= end && end <= self.plausible.1
    }

    fn span(&self, start: Option<i64>, end: Option<i64>) -> Option<Span> {
        Span::checked(start?, end?).filter(|span| self.is_plausible(span.start, span.end))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Excerpt {
    /// Has one process, and no host.
    pub trace: Trace,
    /// One for each of its GPUs.
    pub agents: Vec<Agent>,
    /// If not, `unobserved_time` has no row that comes of this process alone, or of calls that were
    /// not read.
    pub may_lack_work: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Agent {
    pub absolute_index: Option<i64>,
    pub type_index: Option<i64>,
    /// The place of the first recording that has work on it, among those of the process.
    pub recording: usize,
}

impl Excerpt {
    /// Without `wants_calls`, the calls of a process that has one GPU are not read.
    pub fn read(
        reader: &Reader,
        recordings: &[(Arc<Recording>, Brief)],
        wants_calls: bool,
    ) -> Result<Self> {
        let mut excerpt = Self { may_lack_work: recordings.len() > 1, ..Self::default() };
        let mut launches = Vec::new();
        let _file = recordings.first().and_then(|(first, _)| first.source.hold_open());
        for (place, (recording, brief)) in recordings.iter().enumerate() {
            launches.push(excerpt.read_work(reader, place, recording, brief)?);
        }
        let mut process = Process::default();
        if excerpt.agents.len() > usize::from(!wants_calls) {
            let gaps = Gaps::of(&excerpt.trace.gpus);
            for ((recording, brief), mut launches) in recordings.iter().zip(launches) {
                let trace = &mut excerpt.trace;
                regions::read(reader, recording, brief, &gaps, |dictionary, mut piece| {
                    trace.adopt(dictionary, [], &mut piece.regions);
                    process.regions.extend(piece.regions);
                    launches.add_sites(piece.sites);
                    excerpt.may_lack_work |= piece.may_hide_work;
                })?;
                launches.link(&mut trace.gpus);
            }
        }
        process.regions.shrink_to_fit();
        excerpt.trace.gpus.iter_mut().for_each(|gpu| gpu.work.shrink_to_fit());
        excerpt.trace.processes.push(process);
        excerpt.trace.sort();
        Ok(excerpt)
    }

    fn read_work(
        &mut self,
        reader: &Reader,
        place: usize,
        recording: &Arc<Recording>,
        brief: &Brief,
    ) -> Result<Launches> {
        let (mut launches, mut ids) = (Launches::default(), DispatchIds::default());
        work::read(reader, recording, brief, |dictionary, mut piece| {
            self.trace.adopt(dictionary, piece.work.iter_mut().map(|it| &mut it.work), []);
            ids.include(piece.ids);
            for Dispatched { work, agent, stack_id } in piece.work {
                let gpu = self.gpu_of(agent, place);
                let all = &mut self.trace.gpus[gpu].work;
                launches.add_work(stack_id, gpu, all.len());
                all.push(work);
            }
        })?;
        self.may_lack_work |= ids.have_holes();
        let columns = ["absolute_index", "type_index"];
        for_each_stored_row(recording, "rocpd_info_agent", columns, |[absolute, of_type]| {
            let is_it = |it: &&mut Agent| it.absolute_index == absolute.as_integer();
            if let Some(agent) = self.agents.iter_mut().find(is_it) {
                agent.type_index = agent.type_index.or(of_type.as_integer());
            }
        })?;
        Ok(launches)
    }

    fn gpu_of(&mut self, absolute_index: Option<i64>, recording: usize) -> usize {
        let known = self.agents.iter().position(|it| it.absolute_index == absolute_index);
        known.unwrap_or_else(|| {
            self.agents.push(Agent { absolute_index, type_index: None, recording });
            self.trace.gpus.push(Gpu::default());
            self.agents.len() - 1
        })
    }
}
