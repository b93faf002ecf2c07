//! What profilers record about a communication call, besides RCCL's own ranges.

use foldhash::HashMap;
use rocpd_job::{Message, Names, Operation};
use rocpd_query::table::for_each_row;
use rocpd_query::{Result, Session};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Reads the details that PyTorch gives a kernel.
pub fn of_kernel(extdata: &str, names: &mut Names) -> Option<Message> {
    let extdata = Some(extdata).filter(|it| it.contains(r#""Collective name""#))?;
    let details: Value = serde_json::from_str(extdata).ok()?;
    let text = |key: &str| details.get(key)?.as_str();
    let number = |key: &str| {
        details.get(key).and_then(|it| it.as_i64().or_else(|| it.as_str()?.parse().ok()))
    };
    let operation = Operation::named(text("Collective name")?);
    let members = number("Group size").filter(|size| *size > 0);
    let (given, taken) = (number("In msg nelems"), number("Out msg nelems"));
    let elements = match operation {
        Some(Operation::ReduceScatter | Operation::Scatter | Operation::Recv) => taken,
        Some(Operation::AllToAll) => given.zip(members).map(|(all, members)| all / members),
        _ => given,
    };
    let peer = match operation {
        Some(Operation::Send) => number("Dst Rank"),
        Some(Operation::Recv) => number("Src Rank"),
        _ => None,
    };
    Some(Message {
        operation,
        communicator: text("Process Group Name")
            .filter(|name| !name.is_empty())
            .map(|name| names.intern(name)),
        members: members.and_then(|it| it.try_into().ok()),
        own_rank: None,
        peer: peer.and_then(|it| it.try_into().ok()),
        bytes: elements
            .zip(text("dtype").and_then(element_bytes))
            .and_then(|(count, size)| count.checked_mul(size)),
    })
}

fn element_bytes(dtype: &str) -> Option<i64> {
    Some(match dtype {
        "Byte" | "Char" | "Bool" => 1,
        _ if dtype.starts_with("Float8") => 1,
        "Half" | "BFloat16" | "Short" | "UInt16" => 2,
        "Float" | "Int" | "UInt32" | "ComplexHalf" => 4,
        "Double" | "Long" | "UInt64" | "ComplexFloat" => 8,
        "ComplexDouble" => 16,
        _ => return None,
    })
}

/// The arguments that our collector gives RCCL's calls in one recording, by the row id of each call.
#[derive(Default, Serialize, Deserialize)]
pub struct Arguments(HashMap<i64, Vec<(String, String)>>);

impl Arguments {
    /// By guid.
    pub fn read(session: &Session) -> Result<HashMap<String, Self>> {
        let sql = "
            SELECT call.guid, call.id, argument.name, argument.value
            FROM (SELECT guid, id FROM regions WHERE name GLOB 'nccl*') call
            JOIN region_args argument ON argument.guid = call.guid AND argument.id = call.id
            WHERE argument.name IN ('communicator', 'members', 'member', 'bytes', 'peer')";
        let mut all = HashMap::<String, Self>::default();
        for_each_row(&session.ask(sql)?, |row| {
            let [guid, name, value] =
                [0, 2, 3].map(|column| row.text(column).unwrap_or_default().to_owned());
            all.entry(guid).or_default().0.entry(row.integer(1)?).or_default().push((name, value));
            Ok(())
        })?;
        Ok(all)
    }

    pub fn message(&self, id: i64, operation: Operation, names: &mut Names) -> Message {
        let own = self.0.get(&id);
        let text = |name: &str| Some(own?.iter().find(|it| it.0 == name)?.1.as_str());
        let number = |name: &str| text(name)?.parse::<u32>().ok();
        Message {
            operation: Some(operation),
            communicator: text("communicator").map(|id| names.intern(id)),
            members: number("members"),
            own_rank: number("member"),
            peer: number("peer"),
            bytes: text("bytes").and_then(|bytes| bytes.parse().ok()),
        }
    }
}
