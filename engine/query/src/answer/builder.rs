//! Collects an answer, and settles its columns' types.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema};
use rocpd_cell::{Class, mixed_type};
use rocpd_sources::source::Batch;

use super::spill::SpillFile;
use super::{Answer, Piece, class_of};
use crate::{Engine, Result};

pub(super) const CLASSES: [Class; 4] = [Class::Integer, Class::Real, Class::Text, Class::Blob];

/// The most that all answers of the process hold in memory together.
const MAX_HELD_BYTES: usize = 1 << 30;
/// So little is not worth a file.
const ALWAYS_HELD_BYTES: usize = 256 << 10;

static HELD_BY_ALL: AtomicUsize = AtomicUsize::new(0);

/// One answer's part of [`HELD_BY_ALL`].
#[derive(Debug, Default)]
pub(super) struct HeldBytes(usize);

impl HeldBytes {
    fn try_grow(&mut self, bytes: usize, most_of_all: usize) -> bool {
        let fits = self.0 + bytes <= ALWAYS_HELD_BYTES
            || HELD_BY_ALL.load(Relaxed).saturating_add(bytes) <= most_of_all;
        if fits {
            self.0 += bytes;
            HELD_BY_ALL.fetch_add(bytes, Relaxed);
        }
        fits
    }
}

impl Drop for HeldBytes {
    fn drop(&mut self) {
        HELD_BY_ALL.fetch_sub(self.0, Relaxed);
    }
}

pub(crate) struct AnswerBuilder {
    columns: Vec<Column>,
    pieces: Vec<Piece>,
    rows: usize,
    held: HeldBytes,
    most_of_all: usize,
    /// Addresses of the buffers that are counted already. Batches share those of looked-up names.
    counted: HashSet<usize>,
    spill: Option<SpillFile>,
}

struct Column {
    name: String,
    /// Its class if it has no values.
    expected: Class,
    found: Vec<Class>,
}

impl AnswerBuilder {
    pub fn new(columns: impl IntoIterator<Item = (String, Class)>) -> Self {
        let column = |(name, expected)| Column { name, expected, found: Vec::new() };
        Self {
            columns: columns.into_iter().map(column).collect(),
            pieces: Vec::new(),
            rows: 0,
            held: HeldBytes::default(),
            most_of_all: MAX_HELD_BYTES,
            counted: HashSet::new(),
            spill: None,
        }
    }

    pub(crate) fn for_schema(schema: &Schema) -> Self {
        Self::new(schema.fields().iter().map(|field| {
            (field.name().clone(), class_of(&cell_type(field.data_type())).unwrap_or(Class::Text))
        }))
    }

    /// Keeps all answers within a share of the session's memory. The rest goes to a temporary file.
    pub(crate) fn with_memory(self, limit: u64) -> Self {
        Self { most_of_all: (limit / 8).min(MAX_HELD_BYTES as u64) as usize, ..self }
    }

    pub(crate) fn push_record_batch(&mut self, batch: RecordBatch) -> Result<()> {
        let columns = batch.columns().iter().map(|c| cast(c, &cell_type(c.data_type())));
        self.push(Batch { rows: batch.num_rows(), columns: columns.collect::<Result<_, _>>()? })
    }

    pub fn push(&mut self, batch: Batch) -> Result<()> {
        if batch.rows == 0 {
            return Ok(());
        }
        self.rows += batch.rows;
        self.columns.iter_mut().zip(&batch.columns).for_each(|(column, array)| column.note(array));
        let bytes = batch.columns.iter().map(|array| self.uncounted_bytes(&array.to_data())).sum();
        let piece = match &mut self.spill {
            Some(file) => Piece::Spilled(file.write(&batch)?),
            None if self.held.try_grow(bytes, self.most_of_all) => Piece::Held(batch),
            None => Piece::Spilled(self.spill.insert(SpillFile::create()?).write(&batch)?),
        };
        self.pieces.push(piece);
        Ok(())
    }

    pub fn finish(self, engine: Engine) -> Answer {
        let fields: Vec<Field> = self.columns.into_iter().map(Column::into_field).collect();
        Answer {
            schema: Arc::new(Schema::new(fields)),
            pieces: self.pieces.into(),
            _held: Arc::new(self.held),
            rows: self.rows,
            engine,
            fallback_reason: None,
        }
    }

    fn uncounted_bytes(&mut self, data: &ArrayData) -> usize {
        let buffers = data.buffers().iter();
        let uncounted =
            buffers.filter(|buffer| self.counted.insert(buffer.data_ptr().addr().get()));
        let own: usize = uncounted.map(|buffer| buffer.capacity()).sum();
        own + data.child_data().iter().map(|child| self.uncounted_bytes(child)).sum::<usize>()
    }
}

impl Column {
    fn note(&mut self, array: &ArrayRef) {
        if let Some(union) = array.as_union_opt() {
            let mut is_used = [false; 1 + CLASSES.len()];
            union.type_ids().iter().for_each(|&id| is_used[id as usize] = true);
            for id in (0..is_used.len()).filter(|&id| is_used[id]) {
                self.note(union.child(id as i8));
            }
        } else if let Some(class) = class_of(array.data_type())
            && array.null_count() < array.len()
            && !self.found.contains(&class)
        {
            self.found.push(class);
        }
    }

    fn into_field(self) -> Field {
        let data_type = match self.found[..] {
            [] => self.expected.data_type(),
            [class] => class.data_type(),
            _ => mixed_type(),
        };
        Field::new(self.name, data_type, true)
    }
}

/// The type in which an answer holds values of an Arrow type.
fn cell_type(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Union(..) => data_type.clone(),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => DataType::BinaryView,
        other if other.is_integer() || *other == DataType::Boolean => DataType::Int64,
        other if other.is_floating() => DataType::Float64,
        _ => DataType::Utf8View,
    }
}
