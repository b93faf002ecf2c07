//! The recordings that must stay together, and how many of them make a group.

use arrow::datatypes::{DataType, Schema};
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool};
use foldhash::HashMap;
use itertools::Itertools;
use rocpd_cell::Value;
use rocpd_scan::{Expr, Recording, constant};
use serde::{Deserialize, Serialize};

use crate::execution::scan::ScanExec;

/// About what a row of a join or a window takes, with the halves of the pool that it cannot use.
const BYTES_PER_ROW: u64 = 512;
/// Enough to repay the copying of a plan.
const MOST_ROWS_PER_GROUP: u64 = 1 << 17;
/// More at once would only take more memory.
const MOST_ROWS_AT_ONCE: u64 = 1 << 22;

/// What all rows of a recording have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Guid,
    Rank,
    Hostname,
}

/// A value of a key, which can be hashed. NULL has neither part.
pub(super) type KeyValue<'a> = (Option<i64>, Option<&'a str>);

pub(super) fn key_value(value: Value<'_>) -> KeyValue<'_> {
    (value.as_integer(), value.as_text())
}

impl Key {
    pub fn name(self) -> &'static str {
        match self {
            Self::Guid => "guid",
            Self::Rank => "rank",
            Self::Hostname => "hostname",
        }
    }

    /// How a scan computes it.
    pub fn expr(self) -> &'static Expr {
        match self {
            Self::Guid => &Expr::Guid,
            Self::Rank => &Expr::Rank,
            Self::Hostname => &Expr::Hostname,
        }
    }

    pub fn of(self, recording: &Recording) -> KeyValue<'_> {
        key_value(constant(self.expr(), recording).unwrap_or(Value::Null))
    }

    /// The column by which the rows of an answer are dealt to the units of this key.
    pub fn in_answer(self, columns: &Schema) -> Option<(usize, Self)> {
        [Self::Guid, self].into_iter().find_map(|key| {
            let (position, field) = columns.column_with_name(key.name())?;
            let wanted = if key == Self::Rank { DataType::Int64 } else { DataType::Utf8View };
            (*field.data_type() == wanted).then_some((position, key))
        })
    }
}

/// The recordings that share a value of the key.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Unit {
    pub ordinals: Vec<usize>,
    /// An estimate of what all scans read of them.
    pub rows: u64,
}

/// In the order of their first recordings.
pub(super) fn units_of(scans: &[&ScanExec], key: Key) -> Vec<Unit> {
    let recordings = scans.iter().map(|scan| scan.recordings()).collect_vec();
    let mut units: HashMap<KeyValue, Unit> = HashMap::default();
    for (scan, recordings) in scans.iter().zip(&recordings) {
        let bytes: u128 = recordings.iter().map(|it| u128::from(it.size())).sum();
        for recording in recordings {
            let unit = units.entry(key.of(recording));
            let unit = unit.or_insert_with(|| Unit { ordinals: Vec::new(), rows: 0 });
            let rows =
                u128::from(scan.estimated_rows) * u128::from(recording.size()) / bytes.max(1);
            unit.rows = unit.rows.saturating_add(rows as u64);
            unit.ordinals.push(recording.ordinal);
        }
    }
    let tidy = |unit: Unit| Unit {
        ordinals: unit.ordinals.into_iter().sorted().dedup().collect(),
        ..unit
    };
    units.into_values().map(tidy).sorted_by_key(|unit| unit.ordinals[0]).collect()
}

impl Unit {
    /// Cuts the units into `count` consecutive shares of about equal size. Some may be empty.
    pub fn share_out(units: &[Self], count: usize) -> Vec<Vec<Self>> {
        let size = |unit: &Self| u128::from(unit.rows.max(1));
        let total: u128 = units.iter().map(size).sum();
        let (mut shares, mut before) = (vec![Vec::new(); count], 0);
        for unit in units {
            let middle = 2 * before + size(unit);
            shares[(middle * count as u128 / (2 * total)) as usize].push(unit.clone());
            before += size(unit);
        }
        shares
    }
}

/// The rows that the groups which run at once may have together.
pub(super) fn rows_at_once(pool: &dyn MemoryPool) -> u64 {
    match pool.memory_limit() {
        MemoryLimit::Finite(bytes) => (bytes as u64 / BYTES_PER_ROW).min(MOST_ROWS_AT_ONCE),
        _ => MOST_ROWS_AT_ONCE,
    }
}

/// Small units are run together, up to this many rows.
pub(super) fn rows_per_group(pool: &dyn MemoryPool) -> u64 {
    (rows_at_once(pool) / 8).min(MOST_ROWS_PER_GROUP)
}
