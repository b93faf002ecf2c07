//! A table or view that a scan serves.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use itertools::Itertools;
use rocpd_cell::{Reading, Value};
use rocpd_sources::source::Part;

use super::output::constant;
use super::scan::{RecordBatches, Scan, open, schema_of};
use crate::shape::{Bound, Expr, ScanColumn, Shape};
use crate::{Error, Monitor, Recording, Result, Sieve};

/// The row count of a large job is estimated from this many recordings.
const SAMPLED_RECORDINGS: usize = 4;

pub struct ScanTable {
    shape: Shape,
    schema: SchemaRef,
    recordings: Vec<Arc<Recording>>,
}

impl ScanTable {
    pub fn new(mut shape: Shape, recordings: Vec<Arc<Recording>>) -> Arc<Self> {
        shape.columns.push(ScanColumn::position());
        Arc::new(Self { schema: schema_of(&shape, Reading::Exact), shape, recordings })
    }

    /// Its last column is [`POSITION`](crate::POSITION).
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// That of the shape, read exactly.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Hidden ones included, but not the position.
    pub fn columns(&self) -> &[ScanColumn] {
        &self.shape.columns[..self.shape.columns.len() - 1]
    }

    /// The recordings that it is read from, in input order.
    pub fn recordings(&self) -> &[Arc<Recording>] {
        &self.recordings
    }

    /// Prepares to read the named columns.
    pub fn select(
        &self,
        names: &[impl AsRef<str>],
        reading: Reading,
        monitor: &Monitor,
    ) -> Result<Arc<Scan>> {
        let position = |name: &str| {
            let position = self.columns().iter().position(|c| c.name.eq_ignore_ascii_case(name));
            position.ok_or_else(|| Error::Failed(format!("{self:?} has no column `{name}`")))
        };
        let positions: Vec<_> = names.iter().map(|name| position(name.as_ref())).try_collect()?;
        Ok(self.project(&positions, Default::default(), reading, monitor))
    }

    /// Reads the named columns of all recordings, one after another.
    pub fn read_all(
        &self,
        names: &[impl AsRef<str>],
        reading: Reading,
        monitor: &Monitor,
    ) -> Result<RecordBatches> {
        let (scan, recordings) = (self.select(names, reading, monitor)?, self.recordings.clone());
        Ok(Box::new(recordings.into_iter().flat_map(move |r| scan.read(&r, Part::WHOLE))))
    }

    /// A cheap guess at the rows of the base table in these recordings, before any window.
    pub fn estimate_rows(&self, recordings: &[Arc<Recording>]) -> Result<u64> {
        let (mut rows, mut sampled_size) = (0, 0);
        for recording in
            recordings.iter().step_by(recordings.len().div_ceil(SAMPLED_RECORDINGS).max(1))
        {
            if let Some(table) = open(recording, &self.shape.steps[0])? {
                rows += u128::from(table.estimate_rows()?);
            }
            sampled_size += u128::from(recording.size());
        }
        let size: u128 = recordings.iter().map(|recording| u128::from(recording.size())).sum();
        Ok((rows * size.max(1) / sampled_size.max(1)).try_into().unwrap_or(u64::MAX))
    }

    /// Prepares to read the columns at these positions of the schema.
    pub fn project(
        &self,
        positions: &[usize],
        (bounds, sieves): (Vec<Bound>, Vec<Sieve>),
        reading: Reading,
        monitor: &Monitor,
    ) -> Arc<Scan> {
        let columns = positions.iter().map(|&position| self.shape.columns[position].clone());
        let (steps, required) = (self.shape.steps.clone(), self.shape.required.clone());
        let (columns, definition) = (columns.collect(), self.shape.definition);
        let shape = Shape { steps, required, bounds, sieves, columns, definition };
        Scan::new(shape, reading, monitor.clone())
    }

    /// The value that a column has in every row of a recording, if that is known unread.
    pub fn known_value<'a>(&self, value: &'a Expr, recording: &'a Recording) -> Option<Value<'a>> {
        let Expr::Stored(column) = value else { return constant(value, recording) };
        let step = &self.shape.steps[column.step];
        let is_pid = step.table == "rocpd_info_process" && column.name == "pid";
        let is_matched = step.join.as_ref().is_none_or(|join| !join.is_optional);
        recording.only_pid.filter(|_| is_pid && is_matched).map(Value::Integer)
    }
}

impl fmt::Debug for ScanTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the scan of `{}`", self.shape.steps[0].table)
    }
}
