//! Running a [`Shape`] over one part of one recording.

use std::sync::{Arc, Weak};

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{Field, Int64Type, Schema, SchemaRef};
use foldhash::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;
use rocpd_cell::Reading;
use rocpd_schema::{Version, tables};
use rocpd_sources::source::{BATCH_ROWS, Batch, Part, ReadGroup, Table};

use super::blobs::links_of;
use super::lookup::{Loaded, Lookup};
use super::mesh::Mesh;
use super::output::{Context, Output};
use super::stored::{Projection, filter, keys_of, position_or_push};
use crate::shape::{Expr, Join, ScanColumn, Shape, Step, StoredColumn};
use crate::{Monitor, Recording, Result};

pub type RecordBatches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// The tables that are loaded, and may yet be large.
const LISTS: [&str; 2] = ["rocpd_info_kernel_symbol", "rocpd_string"];

/// A loaded table, for as long as some part of its recording is being read.
type Shared = Arc<Mutex<Weak<Loaded>>>;

/// Reads all columns of a shape. It may be shared between threads.
pub struct Scan {
    shape: Shape,
    schema: SchemaRef,
    reading: Reading,
    monitor: Monitor,
    /// The columns to read at each step. `None` for a look-up that nothing depends on.
    needs: Vec<Option<Vec<StoredColumn>>>,
    /// By guid and step.
    loaded: Mutex<HashMap<(String, usize), Shared>>,
    /// One for each part that is being read, if a look-up follows the base table with a cursor.
    groups: Mutex<Vec<ReadGroup>>,
    /// For the recordings that store the view itself.
    of_stored_view: Option<Arc<Self>>,
}

impl Scan {
    pub fn new(shape: Shape, reading: Reading, monitor: Monitor) -> Arc<Self> {
        let (schema, needs) = (schema_of(&shape, reading), needs_of(&shape));
        let (loaded, groups) = Default::default();
        let of_stored_view =
            shape.over_stored_view().map(|shape| Self::new(shape, reading, monitor.clone()));
        Arc::new(Self { shape, schema, reading, monitor, needs, loaded, groups, of_stored_view })
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    /// The tables that are read, the base table first.
    pub fn tables(&self) -> impl Iterator<Item = &str> {
        let steps = self.shape.steps.iter().zip(&self.needs);
        steps.filter(|(_, needs)| needs.is_some()).map(|(step, _)| step.table.as_str())
    }

    /// The rows of one part, in stored order. No batch is empty. Until they are dropped, even after
    /// their end, other parts share their look-ups.
    pub fn read(self: &Arc<Self>, recording: &Arc<Recording>, part: Part) -> RecordBatches {
        match self.start(recording, part) {
            Ok(rows) => rows,
            Err(error) => Box::new(std::iter::once(Err(error))),
        }
    }

    fn start(self: &Arc<Self>, recording: &Arc<Recording>, part: Part) -> Result<RecordBatches> {
        if let Some((scan, view)) = self.stored_view(recording, part) {
            return scan.start_on(view, recording, part);
        }
        match open(recording, &self.shape.steps[0])? {
            Some(table) => self.start_on(table, recording, part),
            None => Ok(Box::new(std::iter::empty())),
        }
    }

    /// The recording's copy of the view, if it has all the columns, and the scan that reads it.
    fn stored_view(&self, of: &Recording, part: Part) -> Option<(&Arc<Self>, Arc<dyn Table>)> {
        let scan = self.of_stored_view.as_ref().filter(|_| of.window.is_none())?;
        let view = of.source.stored_view(of.index, self.shape.definition?, part)?;
        let mut needed = scan.needs.iter().flatten().flatten();
        needed.all(|column| view.position(&column.name).is_some()).then_some((scan, view))
    }

    fn start_on(
        self: &Arc<Self>,
        table: Arc<dyn Table>,
        recording: &Arc<Recording>,
        part: Part,
    ) -> Result<RecordBatches> {
        let base = &self.shape.steps[0];
        let group = self.read_group();
        let table = self.shape.bounds.iter().fold(table, |table, bound| {
            let column = bound.column().and_then(|name| table.position(name));
            column.and_then(|column| table.narrowed(column, &bound.allowed)).unwrap_or(table)
        });
        let table = in_group(table, group.as_ref());
        let columns = self.needs[0].as_deref().unwrap_or_default();
        let window = recording.window.filter(|_| base.is_recorded);
        let projection = Projection::new(recording, &base.table, table, columns, self.reading);
        let mut batches = projection.scan(part, window)?.peekable();
        let (scan, recording) = (self.clone(), recording.clone());
        // Made with the first row, so that an empty table costs no look-up.
        let mut pipeline: Option<Pipeline> = None;
        // Gives `None` once no later row can be wanted.
        let mut next = move |batch: Batch, is_last: bool| {
            scan.monitor.check()?;
            scan.monitor.advance(batch.rows as u64);
            if batch.rows == 0 {
                return Ok(Some(RecordBatch::new_empty(scan.schema())));
            }
            let pipeline = match &mut pipeline {
                Some(pipeline) => pipeline,
                empty => {
                    let only = is_last.then_some(&batch);
                    empty.insert(scan.pipeline(&recording, part, group.as_ref(), only)?)
                }
            };
            (!pipeline.passes_nothing).then(|| scan.run(pipeline, &recording, batch)).transpose()
        };
        let mut is_first = true;
        let batches = std::iter::from_fn(move || {
            let batch = batches.next()?.and_then(|batch| {
                let is_short = std::mem::take(&mut is_first) && batch.rows < BATCH_ROWS;
                next(batch, is_short && batches.peek().is_none())
            });
            batch.transpose()
        });
        Ok(Box::new(batches.filter_ok(|batch| batch.num_rows() > 0)))
    }

    fn read_group(&self) -> Option<ReadGroup> {
        let mut steps = self.shape.steps.iter().zip(&self.needs);
        steps.any(|(step, needs)| needs.is_some() && is_followed(step)).then(|| {
            let mut groups = self.groups.lock();
            groups.iter().find(|group| group.is_idle()).cloned().unwrap_or_else(|| {
                let group = ReadGroup::default();
                groups.push(group.clone());
                group
            })
        })
    }

    /// `only` is the batch of the base table, if the part has no other.
    fn pipeline(
        &self,
        recording: &Recording,
        part: Part,
        group: Option<&ReadGroup>,
        only: Option<&Batch>,
    ) -> Result<Pipeline> {
        let steps = &self.shape.steps;
        let stored = self.needs.iter().flatten().flatten().cloned().collect_vec();
        let position = |column| stored.iter().take_while(|known| *known != column).count();
        let mut pipeline = Pipeline::default();
        for column in &self.shape.required {
            if !is_left_out(recording, &steps[0], &column.name)? {
                pipeline.required.push(position(column));
            }
        }
        // A file that leaves out a table or column of the first schema still shows its rows.
        let mut is_unknown = vec![false; steps.len()];
        for (index, step) in steps.iter().enumerate() {
            let (Some(join), Some(columns)) = (&step.join, &self.needs[index]) else { continue };
            is_unknown[index] = is_unknown[join.from.step]
                || join.is_by_id()
                    && (is_left_out(recording, step, "id")?
                        || is_left_out(recording, &steps[join.from.step], &join.from.name)?);
            let keys = only.and_then(|batch| batch.columns.get(position(&join.from)));
            let lookup = self.lookup(recording, index, (join, keys), columns, group)?;
            for sieve in self.shape.sieves.iter().filter(|sieve| sieve.step == index) {
                let tested = columns.iter().position(|column| column.name == sieve.column);
                let mesh =
                    lookup.loaded().zip(tested).and_then(|(it, at)| Mesh::new(sieve, it, at));
                pipeline.passes_nothing |= mesh.as_ref().is_some_and(Mesh::passes_nothing);
                pipeline.meshes.extend(mesh.map(|mesh| (mesh, position(&join.from))));
            }
            pipeline.joins.push((
                lookup,
                position(&join.from),
                join.is_optional || is_unknown[index],
            ));
        }
        let output = |value| Output::new(value, &stored, part, &self.context(recording));
        pipeline.bounded =
            self.shape.bounds.iter().map(|bound| output(&bound.value)).try_collect()?;
        pipeline.outputs =
            self.shape.columns.iter().map(|column| output(&column.value)).try_collect()?;
        Ok(pipeline)
    }

    /// `keys` are all that will be looked up, if those are known.
    fn lookup(
        &self,
        recording: &Recording,
        step: usize,
        (join, keys): (&Join, Option<&ArrayRef>),
        columns: &[StoredColumn],
        group: Option<&ReadGroup>,
    ) -> Result<Lookup> {
        let name = &self.shape.steps[step].table;
        if join.is_blob_link {
            let source = &self.shape.steps[0].table;
            let links = links_of(recording, source, &join.key, &self.monitor)?;
            return Ok(Lookup::Blobs(links, (!columns.is_empty()).then_some(self.reading)));
        }
        let is_followed = is_followed(&self.shape.steps[step]);
        // A job's every rank lists thousands of kernels and texts, and may use few of them.
        let keys = keys.filter(|_| LISTS.contains(&name.as_str()) && join.is_by_id());
        if (is_followed || keys.is_some())
            && let Some(table) = recording.table(name)?
        {
            let table = in_group(table, group.filter(|_| is_followed));
            let projection = Projection::new(recording, name, table, columns, self.reading);
            if let Some(mut finder) = projection.table.finder(&projection.wanted)? {
                return Ok(match keys {
                    Some(keys) => {
                        let loaded = Loaded::around(&keys_of(keys)?, &mut *finder, &projection)?;
                        Lookup::Loaded(Arc::new(loaded), None)
                    }
                    None => Lookup::Cursor(finder, projection),
                });
            }
        }
        let shared = self.loaded.lock().entry((recording.guid.clone(), step)).or_default().clone();
        let mut shared = shared.lock();
        let loaded = match shared.upgrade() {
            Some(loaded) => loaded,
            None => Arc::new(Loaded::new(recording, name, join, columns, self.reading)?),
        };
        *shared = Arc::downgrade(&loaded);
        Ok(Lookup::Loaded(loaded, None))
    }

    fn run(
        &self,
        pipeline: &mut Pipeline,
        recording: &Recording,
        mut batch: Batch,
    ) -> Result<RecordBatch> {
        for &position in &pipeline.required {
            if let Some(nulls) = batch.columns[position].logical_nulls() {
                batch = filter(batch, &BooleanArray::from(nulls.into_inner()))?;
            }
        }
        let context = self.context(recording);
        for (bound, value) in self.shape.bounds.iter().zip(&mut pipeline.bounded) {
            let value = value.evaluate(&batch, &context)?;
            if let Some(integers) = value.as_primitive_opt::<Int64Type>().map(|it| it.values()) {
                let is_within = |row: usize| bound.allowed.contains(&integers[row]);
                batch = thin_out(batch, BooleanBuffer::collect_bool(integers.len(), is_within))?;
            }
        }
        let mut sifted = 0;
        for (lookup, key, is_optional) in &mut pipeline.joins {
            // Each as soon as its key is there.
            let arrived = std::mem::replace(&mut sifted, batch.columns.len())..sifted;
            for (mesh, key) in pipeline.meshes.iter().filter(|(_, key)| arrived.contains(key)) {
                let kept = mesh.passing(&keys_of(&batch.columns[*key])?);
                batch = thin_out(batch, kept)?;
            }
            if batch.rows == 0 {
                break;
            }
            batch = lookup.join(batch, *key, *is_optional)?;
        }
        if batch.rows == 0 {
            return Ok(RecordBatch::new_empty(self.schema()));
        }
        let outputs = pipeline.outputs.iter_mut().map(|output| output.evaluate(&batch, &context));
        let columns: Vec<ArrayRef> = outputs.try_collect()?;
        let options = RecordBatchOptions::new().with_row_count(Some(batch.rows));
        Ok(RecordBatch::try_new_with_options(self.schema(), columns, &options)?)
    }

    fn context<'a>(&'a self, recording: &'a Recording) -> Context<'a> {
        Context { recording, table: &self.shape.steps[0].table, reading: self.reading }
    }
}

/// A shape, bound to one recording. Each join appends its columns to the batch.
#[derive(Default)]
struct Pipeline {
    required: Vec<usize>,
    /// The value of each of the bounds.
    bounded: Vec<Output>,
    /// With the position of its key, and whether a row without a match stays.
    joins: Vec<(Lookup, usize, bool)>,
    /// With the position of its key.
    meshes: Vec<(Mesh, usize)>,
    passes_nothing: bool,
    outputs: Vec<Output>,
}

/// Whether a step's table is too large to load, and is followed with a cursor instead.
fn is_followed(step: &Step) -> bool {
    matches!(step.table.as_str(), "rocpd_event" | "rocpd_blob_event")
        && step.join.as_ref().is_some_and(|join| join.is_by_id() && !join.is_blob_link)
}

fn in_group(table: Arc<dyn Table>, group: Option<&ReadGroup>) -> Arc<dyn Table> {
    group.and_then(|group| table.in_group(group)).unwrap_or(table)
}

pub(super) fn open(recording: &Recording, step: &Step) -> Result<Option<Arc<dyn Table>>> {
    if step.is_recorded {
        recording.table(&step.table)
    } else {
        Ok(recording.source.other_table(&step.table)?)
    }
}

/// Whether the recording lacks a column that every version of the schema has.
fn is_left_out(recording: &Recording, step: &Step, column: &str) -> Result<bool> {
    let table = tables::find(&step.table).filter(|table| table.since == Version::FIRST);
    let known = table.and_then(|table| table.column(column));
    Ok(known.is_some_and(|known| known.exists_in(Version::FIRST))
        && open(recording, step)?.and_then(|table| table.position(column)).is_none())
}

pub(super) fn schema_of(shape: &Shape, reading: Reading) -> SchemaRef {
    let field = |column: &ScanColumn| {
        Field::new(&column.name, reading.data_type(column.class()), column.value != Expr::Position)
    };
    Arc::new(Schema::new(shape.columns.iter().map(field).collect_vec()))
}

fn needs_of(shape: &Shape) -> Vec<Option<Vec<StoredColumn>>> {
    let changes_rows = |join: &Join| !join.is_optional || !join.is_by_id();
    let is_needed = |step: &Step| step.join.as_ref().is_none_or(changes_rows);
    let mut needs = shape.steps.iter().map(|step| is_needed(step).then(Vec::new)).collect_vec();
    let need = |needs: &mut [Option<Vec<_>>], column: &StoredColumn| {
        position_or_push(needs[column.step].get_or_insert_default(), column.clone());
    };
    let values = shape.columns.iter().map(|column| &column.value);
    let values = values.chain(shape.bounds.iter().map(|bound| &bound.value));
    values
        .flat_map(Expr::stored_columns)
        .chain(&shape.required)
        .for_each(|column| need(&mut needs, column));
    for (index, step) in shape.steps.iter().enumerate().rev() {
        if let (Some(join), Some(_)) = (&step.join, &needs[index]) {
            need(&mut needs, &join.from);
        }
    }
    needs
}

/// Drops the other rows, unless so many are kept that copying them would cost more than it saves.
fn thin_out(batch: Batch, kept: BooleanBuffer) -> Result<Batch> {
    if kept.count_set_bits() <= batch.rows / 2 { filter(batch, &kept.into()) } else { Ok(batch) }
}
