//! Blocking work on several threads.

use rocpd_connectors::inputs::Input;
pub(crate) use rocpd_connectors::parallel::{map, try_map};
use rocpd_connectors::store;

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
