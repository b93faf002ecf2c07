//! Blocking work on several threads.

use rayon::prelude::*;
use rocpd_connectors::inputs::Input;
use rocpd_connectors::store;

use crate::{Error, Result};

/// Opening a remote input is mostly waiting.
const REMOTE_OPENS_AT_ONCE: usize = 32;

/// How many of these inputs to open at once.
pub(crate) fn threads_to_open<'a>(
    inputs: impl IntoIterator<Item = &'a Input>,
    threads: usize,
) -> usize {
    let is_remote = inputs.into_iter().any(|input| store::is_remote(&input.location));
    if is_remote { threads.max(REMOTE_OPENS_AT_ONCE) } else { threads }
}

/// Maps `items` on up to `threads` threads, and keeps their order.
pub(crate) fn map<I: Sync, O: Send>(
    threads: usize,
    items: &[I],
    work: impl Fn(&I) -> O + Send + Sync,
) -> Result<Vec<O>> {
    let threads = threads.min(items.len());
    if threads <= 1 {
        return Ok(items.iter().map(work).collect());
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|error| Error::Failed(format!("cannot start threads: {error}")))?;
    Ok(pool.install(|| items.par_iter().with_max_len(1).map(work).collect()))
}

/// Like [`map`], for work that can fail. The error is that of the first item that fails.
pub(crate) fn try_map<I: Sync, O: Send>(
    threads: usize,
    items: &[I],
    work: impl Fn(&I) -> Result<O> + Send + Sync,
) -> Result<Vec<O>> {
    map(threads, items, work)?.into_iter().collect()
}
