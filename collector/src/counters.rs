//! Which counters each GPU reads.

use std::sync::Mutex;

use foldhash::HashMap;

use crate::abi::Handle;
use crate::guest::lock;
use crate::tool::Tool;

/// Each GPU's configuration, made at its first kernel: the SDK needs the runtime for that.
#[derive(Default)]
pub(crate) struct Counters(Mutex<HashMap<Handle, Option<Handle>>>);

impl Counters {
    pub(crate) fn config(&self, tool: &Tool, agent: Handle) -> Option<Handle> {
        *lock(&self.0).entry(agent).or_insert_with(|| {
            let refuse = |reason| tool.queue.refuse(format!("cannot record counters: {reason}"));
            configure(tool, agent).unwrap_or_else(|reason| {
                refuse(reason);
                None
            })
        })
    }
}

/// `None` if the GPU has none of the counters.
fn configure(tool: &Tool, agent: Handle) -> Result<Option<Handle>, String> {
    let mut missing = tool.settings.counters.clone();
    let mut chosen = Vec::new();
    for counter in tool.sdk.counters_of(agent).map_err(|refusal| refusal.to_string())? {
        if let Some(info) = tool.sdk.counter_info(counter)
            && let Some(position) = missing.iter().position(|name| *name == info.name.get())
        {
            missing.remove(position);
            chosen.push(counter);
            tool.queue.describe(|recorder| recorder.describe_counter(agent, &info));
        }
    }
    if !missing.is_empty() {
        tool.queue
            .refuse(format!("cannot record {}: a GPU has no such counter", missing.join(", ")));
    }
    if chosen.is_empty() {
        return Ok(None);
    }
    let config = tool.sdk.counter_config(agent, &mut chosen);
    config.map(Some).map_err(|refusal| format!("{refusal}; they must fit one pass of the hardware"))
}
