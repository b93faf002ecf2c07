//! Reads the whole trace of each run. A time window is applied to the answers.

use foldhash::HashMap;
use itertools::Itertools;
use regex::RegexBuilder;
use rocpd_job::{Job, Region, Span, Trace};
use rocpd_query::table::for_each_row;
use rocpd_query::{Error, Result, Session};
use rocpd_schema::events::EventView;
use rocpd_store::parallel;

use super::draft::{Draft, Member, Tags, drafts_of};
use super::errands::Delivered;
use super::excerpt::{Arguments, Brief, Excerpt, Reader};
use super::run::{Place, Run};
use crate::rows;

/// What the model and its replays take for a piece of work.
const WORK_BYTES: u64 = 152;
/// What they take for a process, with its open files.
const PROCESS_BYTES: u64 = 6 << 10;
/// So many excerpts for each thread are held before they join their drafts.
const EXCERPTS_PER_THREAD: usize = 16;

/// The model of each run, in order.
pub fn runs(session: &Session) -> Result<Vec<Run>> {
    read(session)?()
}

/// Enough of it to know the clocks and who waits. A lone GPU waits for nobody, whatever its calls.
pub fn read_waits(session: &Session) -> Result<impl FnOnce() -> Result<Vec<Run>> + Send> {
    read_events(session, false)
}

/// Reads the events. The rest needs one core and no query, so the caller may ask others meanwhile.
pub fn read(session: &Session) -> Result<impl FnOnce() -> Result<Vec<Run>> + Send> {
    read_events(session, true)
}

fn read_events(
    session: &Session,
    is_complete: bool,
) -> Result<impl FnOnce() -> Result<Vec<Run>> + Send> {
    let (mut drafts, mut members) = drafts_of(session.catalog.recordings())?;
    if let [only] = &mut members[..] {
        only.wants_calls = is_complete;
    }
    let reader = Reader::new(session)?;
    let kernels = reader.table(EventView::Kernels).estimate_rows(session.catalog.recordings())?;
    let processes = members.len() as u64 * PROCESS_BYTES;
    // The estimate counts a table's last page as full, which is much in a small file.
    let least = (kernels / 4 * 3).saturating_mul(WORK_BYTES).saturating_add(processes);
    check_memory(session, least, 0.75)?;
    brief(session.whole(), &mut members)?;
    fill(session, &reader, &members, &mut drafts)?;
    add_unobserved(session.whole(), &mut drafts, members.iter().all(|it| it.wants_calls))?;

    let pattern = session.setting("comm_pattern")?.as_value().as_text().unwrap_or_default();
    let communication = RegexBuilder::new(pattern).case_insensitive(true).build();
    let communication =
        communication.map_err(|it| Error::Usage(format!("--comm-pattern: {it}")))?;
    Ok(move || {
        let step = session.options.step.as_deref();
        let job =
            |trace| if is_complete { Job::new(trace, step) } else { Job::for_waits(trace, step) };
        let model =
            |draft: Draft| session.monitor().check().map(|()| draft.into_run(&communication, job));
        Ok(drafts.into_iter().map(model).try_collect()?)
    })
}

/// Finds the number in `gpu_devices` of each GPU.
pub(super) fn devices(session: &Session) -> Result<impl Fn(&Place) -> i64 + use<>> {
    let sql = "SELECT guid, agent_abs_index, device FROM recording_gpus";
    let rows = rows::read(session.whole(), sql, |row| {
        Ok(((row.text(0).unwrap_or_default().to_owned(), row.get(1).as_integer()), row.integer(2)?))
    })?;
    let devices: HashMap<_, _> = rows.into_iter().collect();
    Ok(move |place: &Place| devices.get(&(place.guid.clone(), place.agent)).copied().unwrap_or(0))
}

fn brief(whole: &Session, members: &mut [Member]) -> Result<()> {
    let recordings = members.iter_mut().flat_map(|member| &mut member.recordings);
    let mut briefs: HashMap<&str, &mut Brief> = HashMap::default();
    let mut is_collected = false;
    for (recording, brief) in recordings {
        is_collected =
            is_collected || !recording.source.is_parsed() && Tags::of(recording)?.has_wall_clock;
        briefs.insert(&recording.guid, brief);
    }
    for_each_row(&whole.ask("SELECT guid, earliest, latest FROM plausible_times")?, |row| {
        if let Some(brief) = row.text(0).and_then(|guid| briefs.get_mut(guid)) {
            brief.plausible = (row.integer(1)?, row.integer(2)?);
        }
        Ok(())
    })?;
    for_each_row(&whole.ask("SELECT guid, id FROM late_kernels ORDER BY id")?, |row| {
        if let Some(brief) = row.text(0).and_then(|guid| briefs.get_mut(guid)) {
            brief.late_kernels.extend(row.get(1).as_integer());
        }
        Ok(())
    })?;
    // Other profilers record no details of RCCL's calls, but millions of other arguments.
    let arguments = is_collected.then(|| Arguments::read(whole)).transpose()?;
    for (guid, arguments) in arguments.unwrap_or_default() {
        if let Some(brief) = briefs.get_mut(guid.as_str()) {
            brief.arguments = arguments;
        }
    }
    Ok(())
}

fn fill(
    session: &Session,
    reader: &Reader,
    members: &[Member],
    drafts: &mut [Draft],
) -> Result<()> {
    let delivered = Delivered::of(session, reader, members)?;
    let excerpt = |member: &Member| match delivered.take(member)? {
        Some(excerpt) => Ok(excerpt),
        None => Excerpt::read(reader, &member.recordings, member.wants_calls),
    };
    let (mut bytes, mut added) = (0, 0);
    for at_once in members.chunks(EXCERPTS_PER_THREAD * reader.threads) {
        let excerpts = parallel::try_map(reader.threads, at_once, excerpt)?;
        for (member, excerpt) in at_once.iter().zip(excerpts) {
            (bytes, added) = (bytes + model_bytes(&excerpt.trace), added + 1);
            check_memory(session, bytes, f64::from(added) / members.len() as f64)?;
            drafts[member.draft].add(member, excerpt);
        }
    }
    Ok(())
}

fn model_bytes(trace: &Trace) -> u64 {
    let work: usize = trace.gpus.iter().map(|gpu| gpu.work.len()).sum();
    let regions: usize = trace.processes.iter().map(|process| process.regions.len()).sum();
    PROCESS_BYTES + work as u64 * WORK_BYTES + (regions * size_of::<Region>()) as u64
}

/// `bytes` are for that share of the job.
fn check_memory(session: &Session, bytes: u64, share: f64) -> Result<()> {
    // The model cannot spill, so only a limit that the user chose refuses it.
    let limit = session.resources.memory_limit;
    if session.options.memory_limit.is_none() || bytes <= limit {
        return Ok(());
    }
    let enough = ((bytes as f64 / share * 1.25) as u64 >> 20).next_power_of_two();
    Err(Error::Failed(format!(
        "comparing the ranks and steps of this job needs more memory than the limit of {}M; \
         try `--memory-limit {enough}M`, or fewer ranks",
        limit >> 20
    )))
}

/// Finding that time takes several passes over the job, and most jobs have none.
fn add_unobserved(whole: &Session, drafts: &mut [Draft], has_calls: bool) -> Result<()> {
    let signs = match has_calls {
        true => "graph_launches",
        false => "traced_functions WHERE name LIKE '%Graph%' OR name = 'roctxProfilerPause'",
    };
    if !drafts.iter().any(Draft::may_lack_work) && !rows::has_any(whole, signs)? {
        return Ok(());
    }
    let sql = r#"SELECT device, start, "end" FROM unobserved_time"#;
    let lapses = rows::read(whole, sql, |row| {
        let [device, start, end] = [0, 1, 2].map(|column| row.get(column).as_integer());
        Ok(device.zip(start.zip(end).and_then(|(start, end)| Span::checked(start, end))))
    })?;
    let (lapses, device) = (lapses.into_iter().flatten().into_group_map(), devices(whole)?);
    for draft in drafts {
        draft.set_unobserved(|place| lapses.get(&device(place)).cloned().unwrap_or_default());
    }
    Ok(())
}
