//! What a scan reads, as plain data that can be sent to a worker.

use std::ops::RangeInclusive;

use rocpd_cell::Class;
use serde::{Deserialize, Serialize};

use crate::sieve::Sieve;

/// The name of [`ScanColumn::position`].
pub const POSITION: &str = "#position";

/// A base table, the look-ups from it, and the columns made of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// The base table comes first, and each look-up after the step that it starts from.
    pub steps: Vec<Step>,
    /// Columns of the base table. A row is dropped if one of them is NULL.
    pub required: Vec<StoredColumn>,
    pub bounds: Vec<Bound>,
    /// A worker does without them.
    #[serde(skip)]
    pub sieves: Vec<Sieve>,
    pub columns: Vec<ScanColumn>,
    /// Of a view, a checksum of its steps and of all its columns. An export's copy is known by it.
    pub definition: Option<u32>,
}

impl Shape {
    /// Of all rows.
    pub fn new(steps: Vec<Step>, columns: Vec<ScanColumn>) -> Self {
        let (required, bounds, sieves) = Default::default();
        Self { steps, required, bounds, sieves, columns, definition: None }
    }

    /// With its [`Shape::definition`].
    pub(crate) fn of_view(self) -> Self {
        let text = serde_json::to_vec(&(&self.steps, &self.required, &self.columns));
        Self { definition: text.ok().map(|text| rocpd_checksum::of(&text)), ..self }
    }

    /// The same columns, from a stored copy of the view. `None` if the look-ups are quicker, as they
    /// drop rows early.
    pub(crate) fn over_stored_view(&self) -> Option<Self> {
        let stored = |column: &ScanColumn| match column.value.stored_columns()[..] {
            [] => column.value.clone(),
            _ => Expr::Stored(StoredColumn {
                step: 0,
                name: column.name.clone(),
                class: column.class(),
            }),
        };
        let bound = |bound: &Bound| {
            let column = self.columns.iter().find(|column| column.value == bound.value)?;
            Some(Bound { value: stored(column), ..bound.clone() })
        };
        self.definition.filter(|_| self.sieves.is_empty())?;
        let columns = self.columns.iter().map(|it| ScanColumn { value: stored(it), ..it.clone() });
        let bounds = self.bounds.iter().map(bound).collect::<Option<_>>()?;
        Some(Self { bounds, ..Self::new(self.steps[..1].to_vec(), columns.collect()) })
    }
}

/// No row is wanted whose `value` is an integer outside `allowed`.
///
/// A scan applies it before any look-up, and only to spare work: it may let such a row through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    pub(crate) value: Expr,
    pub(crate) allowed: RangeInclusive<i64>,
}

impl Bound {
    /// `None` unless the value is an integer that needs only the base table.
    pub fn new(value: &Expr, allowed: RangeInclusive<i64>) -> Option<Self> {
        let stored = value.stored_columns();
        let is_early = !stored.is_empty() && stored.iter().all(|column| column.step == 0);
        (is_early && value.class() == Class::Integer)
            .then(|| Self { value: value.clone(), allowed })
    }

    /// `None` if the value is computed.
    pub(crate) fn column(&self) -> Option<&str> {
        if let Expr::Stored(column) = &self.value { Some(&column.name) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// Unsuffixed, in lower case.
    pub table: String,
    /// False for a table that belongs to no recording, such as a user's own.
    pub is_recorded: bool,
    pub join: Option<Join>,
}

/// Finds the rows whose `key` equals `from`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Join {
    pub from: StoredColumn,
    pub key: String,
    /// A left join: a row without a match stays.
    pub is_optional: bool,
    /// Only blobs whose layout names the base table match, and only their `id` can be read.
    pub is_blob_link: bool,
}

impl Join {
    /// Whether a row has one match at most.
    pub fn is_by_id(&self) -> bool {
        self.key == "id"
    }
}

/// A column of one step's table. It is NULL in a recording that lacks it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredColumn {
    pub step: usize,
    pub name: String,
    pub class: Class,
}

impl StoredColumn {
    /// Stands for SQLite's rowid. No column can have this name.
    pub const ROWID: &str = "\0rowid";

    pub fn integer(step: usize, name: &str) -> Self {
        Self { step, name: name.to_owned(), class: Class::Integer }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScanColumn {
    pub name: String,
    /// Decides the affinity. Empty for a computed column, which has none.
    pub declared_type: String,
    pub collation: Option<String>,
    pub value: Expr,
}

impl ScanColumn {
    pub fn new(name: &str, declared_type: &str, value: Expr) -> Self {
        let (name, declared_type) = (name.to_owned(), declared_type.to_owned());
        Self { name, declared_type, collation: None, value }
    }

    /// The hidden columns of everything that has a `guid`.
    pub fn of_recording() -> [Self; 4] {
        [
            Self::new("rank", "INTEGER", Expr::Rank),
            Self::new("hostname", "TEXT", Expr::Hostname),
            Self::new("source", "TEXT", Expr::Source),
            Self::new("run", "INTEGER", Expr::Run),
        ]
    }

    /// The hidden columns of events, from the columns that hold their stored times.
    pub fn on_job_clock(step: usize, (start, end): (&str, &str)) -> [Self; 2] {
        [("job_start", start), ("job_end", end)].map(|(name, stored)| {
            let stored = Box::new(Expr::Stored(StoredColumn::integer(step, stored)));
            Self::new(name, "INTEGER", Expr::Difference(stored, Box::new(Expr::ClockLead)))
        })
    }

    /// Lets a plan break ties as SQLite does, whose sorts keep the stored order.
    pub fn position() -> Self {
        Self::new(POSITION, "", Expr::Position)
    }

    pub fn class(&self) -> Class {
        self.value.class()
    }
}

/// The few expressions that a scan computes itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expr {
    Stored(StoredColumn),
    Integer(i64),
    Text(String),
    /// Of two integers.
    Difference(Box<Expr>, Box<Expr>),
    ShortName(Box<Expr>),
    Guid,
    Rank,
    Hostname,
    Source,
    Run,
    /// What the host's clock is ahead of the job's.
    ClockLead,
    /// Rises in stored order, through all recordings. Only its order means anything.
    Position,
}

impl Expr {
    pub fn class(&self) -> Class {
        match self {
            Self::Stored(column) => column.class,
            Self::Integer(_) | Self::Difference(..) | Self::Position => Class::Integer,
            Self::Rank | Self::Run | Self::ClockLead => Class::Integer,
            _ => Class::Text,
        }
    }

    pub fn uses_job_clock(&self) -> bool {
        match self {
            Self::Difference(left, right) => left.uses_job_clock() || right.uses_job_clock(),
            _ => *self == Self::ClockLead,
        }
    }

    pub(crate) fn stored_columns(&self) -> Vec<&StoredColumn> {
        match self {
            Self::Stored(column) => vec![column],
            Self::Difference(left, right) => {
                [left.stored_columns(), right.stored_columns()].concat()
            }
            Self::ShortName(name) => name.stored_columns(),
            _ => Vec::new(),
        }
    }
}
