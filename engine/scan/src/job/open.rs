//! Opening the inputs that were listed.

use std::time::{Duration, Instant};

use itertools::Itertools;
use rocpd_sources::Context;
use rocpd_sources::inputs::Input;
use rocpd_store::{Store, parallel};

use super::facts::Facts;
use crate::{Error, Monitor, Problem, Recording, Result};

/// Opening a remote input is mostly waiting.
const REMOTE_OPENS_AT_ONCE: usize = 32;
/// After a parse this long, the user hears how to avoid it.
const SLOW_PARSE: Duration = Duration::from_secs(1);
/// With fewer bytes than this, it is the machine that is slow.
const LARGE_PARSE_BYTES: u64 = 1 << 20;

/// How inputs are opened.
#[derive(Clone, Debug)]
pub struct OpenOptions {
    /// Go on without an input that cannot be read, and report it as a problem.
    pub skip_unreadable: bool,
    pub threads: usize,
    /// The tables of parsed inputs take a part of it.
    pub memory_limit: u64,
    pub monitor: Monitor,
}

/// How many of these inputs to open at once.
pub fn threads_to_open<'a>(inputs: impl IntoIterator<Item = &'a Input>, threads: usize) -> usize {
    let is_remote = inputs.into_iter().any(|input| input.location.is_remote());
    if is_remote { threads.max(REMOTE_OPENS_AT_ONCE) } else { threads }
}

pub(super) fn open_all(
    inputs: &[Input],
    store: &Store,
    options: &OpenOptions,
) -> Result<(Vec<Facts>, Vec<Problem>)> {
    let threads = threads_to_open(inputs, options.threads);
    let (started, monitor) = (Instant::now(), options.monitor.clone());
    let context = Context::new(store).with_memory_limit(options.memory_limit);
    let context = context.with_cancellation(move || monitor.check().is_err());
    let opened = parallel::map(threads, inputs, |input| {
        options.monitor.check()?;
        open_one(input, &context)
    });
    let (mut job, mut problems) = (Vec::new(), Vec::new());
    for (input, opened) in inputs.iter().zip(opened) {
        match opened {
            Ok((facts, found)) => {
                job.extend(facts);
                problems.extend(found);
            }
            Err(Error::File(error)) if options.skip_unreadable && is_of_input(&error) => {
                problems.push(Problem::new(
                    "unreadable",
                    Some(&input.location.to_string()),
                    error.to_string(),
                ));
            }
            Err(error) => return Err(error),
        }
    }
    if job.is_empty() {
        let causes =
            problems.iter().take(3).map(|problem| format!("\n  {}", problem.message)).join("");
        return Err(Error::Failed(format!("no input can be read{causes}")));
    }
    let parsed = job.iter().map(|facts| &facts.recording).filter(|it| it.source.is_parsed());
    let is_large = parsed.map(Recording::size).sum::<u64>() > LARGE_PARSE_BYTES;
    if is_large && started.elapsed() > SLOW_PARSE {
        options.monitor.notice(&format!(
            "parsing the inputs took {:.1} s, as it will every time; \
             `rocpd convert -f parquet` makes a copy that opens at once",
            started.elapsed().as_secs_f64()
        ));
    }
    Ok((job, problems))
}

/// A full temporary folder, say, is no reason to go on without an input.
fn is_of_input(error: &rocpd_store::Error) -> bool {
    !matches!(error, rocpd_store::Error::Invalid(_))
}

fn open_one(input: &Input, context: &Context) -> Result<(Vec<Facts>, Vec<Problem>)> {
    let source = rocpd_sources::open(input, context)?;
    let _file = source.hold_open();
    let recordings =
        (0..source.recordings().len()).map(|i| Recording::new(source.clone(), input.clone(), i));
    let job: Vec<Facts> = recordings.map(Facts::read).try_collect()?;
    let warnings = source.warnings().into_iter();
    let mut found =
        warnings.map(|w| Problem::new(w.code, Some(source.location()), w.message)).collect_vec();
    if found.iter().all(|problem| problem.code != "unfinished") {
        found.extend(job.iter().filter_map(Facts::unfinished));
    }
    Ok((job, found))
}
