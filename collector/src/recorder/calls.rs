//! API calls, and ROCTx ranges and marks.

use rocpd_schema::collected::Loss;

use super::{Recorder, next};
use crate::abi::{ApiRecord, CorrelationId};
use crate::columns::{Arena, Json, Str};
use crate::sdk::{Argument, Sdk};
use crate::{demangle, rows};

/// Something that a thread of the program did.
pub(crate) struct Call {
    pub(crate) category: &'static str,
    pub(crate) correlation_id: CorrelationId,
    pub(crate) thread: u64,
    pub(crate) start: u64,
    pub(crate) end: u64,
}

/// The arguments of one call. The SDK is slow to format them, so they are gathered under no lock.
#[derive(Default)]
pub(crate) struct Arguments {
    text: Arena,
    /// The position, then the mangled type, the name and the value.
    list: Vec<(u32, [Str; 3])>,
}

impl Arguments {
    pub(crate) fn clear(&mut self) {
        self.text.clear();
        self.list.clear();
    }

    pub(crate) fn push(&mut self, argument: &Argument) {
        let texts = [argument.mangled_type, argument.name, argument.value];
        self.list.push((argument.position, texts.map(|text| self.text.text(&text.get()))));
    }
}

impl Recorder {
    pub(crate) fn api_call(
        &mut self,
        sdk: &Sdk,
        (kind, category): (u32, &'static str),
        record: &ApiRecord,
        arguments: &Arguments,
    ) -> Result<(), Loss> {
        let key = (kind, record.operation);
        let name_id = match self.operations.get(&key) {
            Some(&id) => id,
            None => {
                let name = sdk.operation_name(kind, record.operation).ok_or(Loss::UnknownKind)?;
                let id = self.string(&name);
                self.operations.insert(key, id);
                id
            }
        };
        let call = Call {
            category,
            correlation_id: record.correlation_id,
            thread: record.thread_id,
            start: record.start_timestamp,
            end: record.end_timestamp,
        };
        let event_id = self.call(&call, name_id, Json(None));
        for &(position, texts) in &arguments.list {
            let [mangled, name, value] = texts.map(|text| arguments.text.get(text));
            let r#type = self.type_name(mangled);
            let (name, value) = (self.rows.text(name), self.rows.text(value));
            let id = next(&mut self.last_ids.argument);
            self.rows.add(rows::Argument { id, event_id, position, r#type, name, value });
        }
        Ok(())
    }

    pub(crate) fn marker(&mut self, call: &Call, name: &'static str, message: &str) {
        let extdata = (!message.is_empty()).then(|| {
            let message = serde_json::Value::from(message);
            self.rows.text(&format!(r#"{{"message":{message}}}"#))
        });
        let name_id = self.literal(name);
        self.call(call, name_id, Json(extdata));
    }

    /// A call that took no time becomes a sample, on a track that is named after its category.
    fn call(&mut self, call: &Call, name_id: u32, extdata: Json) -> i64 {
        let tid = self.thread(call.thread);
        let event_id = self.event(call.category, call.correlation_id.into(), extdata);
        let Call { start, end, .. } = *call;
        if start == end {
            let (id, track_id) = (next(&mut self.last_ids.sample), self.track(tid, call.category));
            self.rows.add(rows::Sample { id, track_id, timestamp: start, event_id });
        } else {
            let id = call.correlation_id.internal.cast_signed();
            self.rows.add(rows::Region { id, tid, start, end, name_id, event_id });
        }
        event_id
    }

    fn track(&mut self, tid: u32, name: &'static str) -> u32 {
        let (id, name_id) = (self.tracks.len() as u32 + 1, self.literal(name));
        *self.tracks.entry((tid, name_id)).or_insert_with(|| {
            self.rows.add(rows::Track { id, tid, name_id });
            id
        })
    }

    fn type_name(&mut self, mangled: &str) -> Str {
        if let Some(name) = self.types.get(mangled) {
            return self.rows.text(name);
        }
        self.rows.text(self.types.entry(mangled.into()).or_insert(demangle::type_name(mangled)))
    }
}
