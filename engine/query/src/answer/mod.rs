//! The result of a statement.

mod builder;
mod spill;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use rocpd_cell::{Class, OwnedValue, Reading, conform};
use rocpd_scan::owned_rows;
use rocpd_sources::source::Batch;

use crate::{Engine, Error, Result};

pub(crate) use builder::AnswerBuilder;
pub(crate) use spill::{Extent, SpillFile};

/// The complete result of a statement, which can be read any number of times.
///
/// Each column is Int64, Float64, Utf8View or BinaryView. One whose values are of several of those
/// classes is a dense union of them. Names are SQLite's, and may repeat. A large answer lives in a
/// temporary file, and clones share it.
#[derive(Clone, Debug)]
pub struct Answer {
    schema: SchemaRef,
    pieces: Arc<[Piece]>,
    _held: Arc<builder::HeldBytes>,
    rows: usize,
    engine: Engine,
    fallback_reason: Option<String>,
}

/// A batch as it was produced: a column's type is known only after its last batch.
#[derive(Debug)]
enum Piece {
    Held(Batch),
    Spilled(Extent),
}

impl Answer {
    /// An answer of batches that were computed elsewhere.
    #[doc(hidden)]
    pub fn from_batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<Self> {
        let mut builder = AnswerBuilder::for_schema(&schema);
        batches.into_iter().try_for_each(|batch| builder.push_record_batch(batch))?;
        Ok(builder.finish(Engine::DataFusion))
    }

    /// An answer of the batches that `produce` hands over. Beyond a share of `memory_limit`, they
    /// wait on disk.
    #[doc(hidden)]
    pub fn collect(
        schema: SchemaRef,
        memory_limit: u64,
        produce: impl FnOnce(&mut dyn FnMut(RecordBatch) -> Result<()>) -> Result<()>,
    ) -> Result<Self> {
        let mut builder = AnswerBuilder::for_schema(&schema).with_memory(memory_limit);
        produce(&mut |batch| builder.push_record_batch(batch))?;
        Ok(builder.finish(Engine::DataFusion))
    }

    /// The columns. A statement that is no query has none.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The number of rows in all batches.
    pub fn num_rows(&self) -> usize {
        self.rows
    }

    /// The rows, in order. No batch is empty.
    pub fn batches(&self) -> impl Iterator<Item = Result<RecordBatch>> + Send + use<> {
        let answer = self.clone();
        (0..self.pieces.len()).map(move |index| answer.batch(index))
    }

    /// All rows as values, which suits a small answer.
    pub fn rows(&self) -> Result<Vec<Vec<OwnedValue>>> {
        let mut rows = Vec::with_capacity(self.rows);
        for batch in self.batches() {
            let batch = batch?;
            rows.extend(owned_rows(batch.columns(), batch.num_rows())?);
        }
        Ok(rows)
    }

    /// The engine that ran the statement, which is never [`Engine::Auto`].
    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// Why DataFusion left the statement to SQLite, if it did.
    pub fn fallback_reason(&self) -> Option<&str> {
        self.fallback_reason.as_deref()
    }

    pub(crate) fn with_names(self, names: &[String]) -> Self {
        let fields = self.schema.fields().iter().zip(names);
        let fields: Vec<_> =
            fields.map(|(field, name)| field.as_ref().clone().with_name(name)).collect();
        Self { schema: Arc::new(Schema::new(fields)), ..self }
    }

    /// Gives each field its `declared_type`, as metadata.
    pub(crate) fn with_declared_types(self, types: impl IntoIterator<Item = String>) -> Self {
        let fields = self.schema.fields().iter().zip(types).map(|(field, declared)| {
            field.as_ref().clone().with_metadata([("declared_type".to_owned(), declared)].into())
        });
        Self { schema: Arc::new(Schema::new(fields.collect::<Vec<_>>())), ..self }
    }

    pub(crate) fn with_engine(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    pub(crate) fn with_fallback_reason(self, fallback_reason: Option<String>) -> Self {
        Self { fallback_reason, ..self }
    }

    pub(crate) fn batch_count(&self) -> usize {
        self.pieces.len()
    }

    pub(crate) fn batch(&self, index: usize) -> Result<RecordBatch> {
        let batch = match &self.pieces[index] {
            Piece::Held(batch) => batch.clone(),
            Piece::Spilled(extent) => extent.read()?,
        };
        let columns = batch.columns.iter().zip(self.schema.fields());
        let columns = columns.map(|(column, field)| convert(column, field.data_type()));
        let options = RecordBatchOptions::new().with_row_count(Some(batch.rows));
        let columns = columns.collect::<Result<_>>()?;
        Ok(RecordBatch::try_new_with_options(self.schema(), columns, &options)?)
    }
}

/// The class of a column that has only one.
pub fn class_of(data_type: &DataType) -> Option<Class> {
    builder::CLASSES.into_iter().find(|class| class.data_type() == *data_type)
}

fn convert(column: &ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    let converted = match class_of(data_type) {
        Some(class) => conform(column, class, Reading::Exact),
        None => conform(column, Class::Text, Reading::Raw),
    };
    converted.map_err(|found| Error::Failed(format!("a column of {data_type} holds {found}")))
}
