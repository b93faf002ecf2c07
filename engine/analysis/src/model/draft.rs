//! Puts the excerpts of a run's processes together into its trace.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use regex::Regex;
use rocpd_job::{Gpu, Host, Job, Span, Trace, WorkKind};
use rocpd_query::Result;
use rocpd_scan::{Recording, for_each_stored_row};

use super::excerpt::{Brief, Excerpt};
use super::run::{HostPlace, Place, Run};

/// One process of a run. A rank may have several files.
pub(super) struct Member {
    /// The place of its draft, and of its host there.
    pub draft: usize,
    host: usize,
    /// Without their windows.
    pub recordings: Vec<(Arc<Recording>, Brief)>,
    /// Those windows.
    windows: Vec<Option<Span>>,
    pub wants_calls: bool,
}

/// A run that is being read.
#[derive(Default)]
pub(super) struct Draft {
    number: i64,
    trace: Trace,
    places: Vec<Place>,
    hosts: Vec<HostPlace>,
    has_signs_of_lack: bool,
}

/// A draft for each run, and their members in order.
pub(super) fn drafts_of(recordings: &[Arc<Recording>]) -> Result<(Vec<Draft>, Vec<Member>)> {
    let recordings =
        recordings.iter().sorted_by_key(|it| (it.run, it.rank.is_none(), it.rank, it.ordinal));
    let (mut drafts, mut members) = (Vec::new(), Vec::<Member>::new());
    for (number, own) in &recordings.chunk_by(|recording| recording.run) {
        let mut draft = Draft { number, ..Draft::default() };
        let (mut hosts, mut processes) = (HashMap::default(), HashMap::default());
        for recording in own {
            let process = (recording.rank, recording.rank.is_none().then_some(recording.ordinal));
            // Without a host name, a process is not known to share a host.
            let host = (&recording.hostname, recording.hostname.is_none().then_some(process));
            let host = *hosts.entry(host).or_insert(draft.hosts.len());
            if host == draft.hosts.len() {
                draft.add_host(recording)?;
            }
            let member = *processes.entry((host, process)).or_insert_with(|| {
                let (draft, (recordings, windows)) = (drafts.len(), Default::default());
                members.push(Member { draft, host, recordings, windows, wants_calls: true });
                members.len() - 1
            });
            let mut whole = recording.clone();
            if whole.window.is_some() {
                Arc::make_mut(&mut whole).window = None;
            }
            let window =
                recording.window.map(|it| Span { start: it.start.max(0), end: it.end.max(0) });
            members[member].recordings.push((whole, Brief::default()));
            members[member].windows.push(window);
        }
        drafts.push(draft);
    }
    Ok((drafts, members))
}

impl Draft {
    fn add_host(&mut self, recording: &Recording) -> Result<()> {
        let lifetime = recording.life.and_then(|(start, end)| Span::checked(start, end));
        self.trace.hosts.push(Host { unix_offset: Tags::of(recording)?.unix_offset, lifetime });
        let hostname = recording.hostname.clone();
        self.hosts.push(HostPlace { hostname, first_rank: recording.rank });
        Ok(())
    }

    pub fn add(&mut self, member: &Member, excerpt: Excerpt) {
        let Excerpt {
            trace: Trace { names, messages, mut gpus, mut processes, .. }, agents, ..
        } = excerpt;
        let work = gpus.iter_mut().flat_map(|gpu| &mut gpu.work);
        let regions = processes.iter_mut().flat_map(|process| &mut process.regions);
        self.trace.adopt((&names, &messages), work, regions);
        self.has_signs_of_lack |= excerpt.may_lack_work;

        let (host, process) = (member.host, self.trace.processes.len());
        self.trace.processes.extend(processes);
        for (gpu, agent) in gpus.into_iter().zip(agents).sorted_by_key(|(_, it)| it.absolute_index)
        {
            let (recording, window) =
                (&member.recordings[agent.recording].0, member.windows[agent.recording]);
            self.trace.gpus.push(Gpu { host, process, window, ..gpu });
            self.places.push(Place {
                guid: recording.guid.clone(),
                rank: recording.rank,
                hostname: recording.hostname.clone(),
                pid: recording.pid,
                agent: agent.absolute_index,
                gpu: agent.type_index,
            });
        }
    }

    /// If not, `unobserved_time` has no row for this run.
    pub fn may_lack_work(&self) -> bool {
        let users = self.trace.gpus.iter().zip(&self.places);
        let users = users.map(|(gpu, place)| ((gpu.host, place.agent), gpu)).into_group_map();
        let has_gap = |users: &Vec<&Gpu>| {
            let spans = users.iter().map(|gpu| gpu.span()).sorted();
            let join = |so_far: Span, next: Span| match next.start <= so_far.end {
                true => Ok(Span { end: so_far.end.max(next.end), ..so_far }),
                false => Err((so_far, next)),
            };
            spans.coalesce(join).count() > 1
        };
        self.has_signs_of_lack || users.values().filter(|users| users.len() > 1).any(has_gap)
    }

    pub fn set_unobserved(&mut self, of: impl Fn(&Place) -> Vec<Span>) {
        for (gpu, place) in self.trace.gpus.iter_mut().zip(&self.places) {
            gpu.unobserved = of(place);
        }
    }

    /// `communication` matches the names of the kernels that communicate.
    pub fn into_run(mut self, communication: &Regex, model: impl FnOnce(Trace) -> Job) -> Run {
        let communicates = self.trace.names.answers(|name| communication.is_match(name));
        for work in self.trace.gpus.iter_mut().flat_map(|gpu| &mut gpu.work) {
            if work.kind == WorkKind::Compute && communicates(work.name) {
                work.kind = WorkKind::Communication;
            }
        }
        Run { number: self.number, job: model(self.trace), places: self.places, hosts: self.hosts }
    }
}

/// What a recording's metadata says about its clock.
pub(super) struct Tags {
    unix_offset: Option<i64>,
    pub has_wall_clock: bool,
}

impl Tags {
    pub fn of(recording: &Recording) -> Result<Self> {
        let (mut wall, mut own, mut is_unix) = (None, None, false);
        for_each_stored_row(recording, "rocpd_metadata", ["tag", "value"], |[tag, value]| {
            let number = || value.as_integer().or_else(|| value.as_text()?.parse::<i64>().ok());
            match tag.as_text() {
                Some("wall_clock_ns") => wall = number(),
                Some("trace_clock_ns") => own = number(),
                Some("clock") => is_unix = value.as_text() == Some("unix"),
                _ => {}
            }
        })?;
        let pair = wall.zip(own).and_then(|(wall, own)| wall.checked_sub(own));
        Ok(Self { unix_offset: pair.or(is_unix.then_some(0)), has_wall_clock: pair.is_some() })
    }
}
