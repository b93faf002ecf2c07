//! Work that makes files of a recording's rows, as a plan that workers can share.
//!
//! The files travel as rows, and only the client writes outputs. So a worker needs no access to
//! their folder, and one that was given up for lost cannot spoil them when it wakes.

use std::fmt;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Component, Path};
use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, BinaryArray, RecordBatch, StringArray, UInt64Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt64Type};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan, TableType};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use rocpd_scan::{Recording, ScanTable};

use super::in_order::UNORDERED;
use super::replacement::Plan;
use super::scan::leaf_properties;
use super::scan_provider::provider_of;
use crate::Error;

const CHUNK_BYTES: u64 = 1 << 20;

/// A row is a chunk of a file that an errand made. Without a file, it is the errand's reply.
static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
    let fields = vec![
        Field::new("errand", DataType::UInt64, false),
        Field::new("file", DataType::Utf8, true),
        Field::new("offset", DataType::UInt64, false),
        Field::new("bytes", DataType::Binary, false),
    ];
    Arc::new(Schema::new(fields).with_metadata([(UNORDERED.to_owned(), String::new())].into()))
});

/// What several errands have in common.
pub struct Chore {
    /// The tables or views that they read.
    pub tables: Vec<Arc<ScanTable>>,
    /// For the runner alone.
    pub orders: String,
}

/// A chore, for one recording.
#[derive(Clone)]
pub struct Errand {
    pub chore: Arc<Chore>,
    pub recording: Arc<Recording>,
    /// For the runner alone.
    pub details: String,
    /// How long it takes, beside the others.
    pub weight: u64,
}

/// What an errand leaves.
pub struct Outcome {
    /// Paths within the errand's folder.
    pub files: Vec<String>,
    pub reply: String,
}

/// One kind of errand.
#[derive(Clone, Copy)]
pub struct ErrandRunner {
    /// A worker finds it by this.
    pub name: &'static str,
    /// Runs an errand in an empty folder.
    pub run: fn(&Errand, &Path) -> crate::Result<Outcome>,
}

/// Each has its number among all that were given.
pub(crate) type Numbered = Vec<(u64, Errand)>;

#[derive(Clone)]
pub(crate) struct ErrandsExec {
    pub partitions: Vec<Numbered>,
    pub runner: ErrandRunner,
    properties: Arc<PlanProperties>,
}

impl ErrandsExec {
    pub fn new(partitions: Vec<Numbered>, runner: ErrandRunner) -> Self {
        let properties =
            leaf_properties(EquivalenceProperties::new(SCHEMA.clone()), partitions.len());
        Self { partitions, runner, properties }
    }

    /// The one behind a node that scans one.
    pub fn of(node: &LogicalPlan) -> Option<&Self> {
        let LogicalPlan::TableScan(scan) = node else { return None };
        provider_of(scan)
    }

    pub fn recordings(&self) -> impl Iterator<Item = Arc<Recording>> {
        self.partitions.iter().flatten().map(|(_, errand)| errand.recording.clone())
    }

    /// As many plans as `tasks`, each with as many partitions as this one.
    pub fn share_out(&self, tasks: usize) -> Vec<Plan> {
        let threads = self.partitions.len();
        let share = |own: &[Numbered]| Arc::new(Self::new(own.to_vec(), self.runner)) as Plan;
        self.cut(tasks * threads).chunks(threads).map(share).collect()
    }

    /// Consecutive shares of about equal weight.
    fn cut(&self, count: usize) -> Vec<Numbered> {
        let weight = |errand: &Errand| u128::from(errand.weight.max(1));
        let errands = || self.partitions.iter().flatten();
        let total: u128 = errands().map(|(_, errand)| weight(errand)).sum();
        let (mut shares, mut before) = (vec![Vec::new(); count], 0);
        for (number, errand) in errands() {
            let middle = before + weight(errand) / 2;
            shares[(middle * count as u128 / total) as usize].push((*number, errand.clone()));
            before += weight(errand);
        }
        shares
    }
}

impl fmt::Debug for ErrandsExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

impl DisplayAs for ErrandsExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "ErrandsExec: errands={}", self.recordings().count())
    }
}

#[async_trait]
impl TableProvider for ErrandsExec {
    fn schema(&self) -> SchemaRef {
        SCHEMA.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        state: &dyn Session,
        _: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Plan> {
        Ok(Arc::new(Self::new(self.cut(state.config().target_partitions()), self.runner)))
    }
}

impl ExecutionPlan for ErrandsExec {
    fn name(&self) -> &str {
        "ErrandsExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (errands, runner) = (self.partitions[partition].clone(), self.runner);
        let mut rows = RecordBatchReceiverStream::builder(SCHEMA.clone(), 2);
        let sender = rows.tx();
        rows.spawn_blocking(move || {
            for (number, errand) in errands {
                run(runner, &errand, |file, offset, bytes| {
                    let row = row(number, file, offset, bytes);
                    sender.blocking_send(row).map_err(|_| Error::Cancelled)
                })?;
            }
            Ok(())
        });
        Ok(rows.build())
    }
}

fn run(
    runner: ErrandRunner,
    errand: &Errand,
    send: impl Fn(Option<&str>, u64, &[u8]) -> crate::Result<()>,
) -> crate::Result<()> {
    let folder = tempfile::tempdir().map_err(Error::temporary_file)?;
    let Outcome { files, reply } = (runner.run)(errand, folder.path())?;
    for name in &files {
        let file = File::open(folder.path().join(name)).map_err(Error::temporary_file)?;
        for offset in (0..).step_by(CHUNK_BYTES as usize) {
            let mut chunk = Vec::new();
            (&file).take(CHUNK_BYTES).read_to_end(&mut chunk).map_err(Error::temporary_file)?;
            send(Some(name), offset, &chunk)?;
            if (chunk.len() as u64) < CHUNK_BYTES {
                break;
            }
        }
    }
    send(None, 0, reply.as_bytes())
}

fn row(number: u64, file: Option<&str>, offset: u64, bytes: &[u8]) -> Result<RecordBatch> {
    let columns: Vec<ArrayRef> = vec![
        Arc::new(UInt64Array::from(vec![number])),
        Arc::new(StringArray::from(vec![file])),
        Arc::new(UInt64Array::from(vec![offset])),
        Arc::new(BinaryArray::from(vec![bytes])),
    ];
    Ok(RecordBatch::try_new(SCHEMA.clone(), columns)?)
}

/// Puts the chunks of a batch into `folder`, and gives its replies with their errands' numbers.
pub(crate) fn receive(batch: &RecordBatch, folder: &Path) -> std::io::Result<Vec<(usize, String)>> {
    let [numbers, offsets] = [0, 2].map(|column| batch.column(column).as_primitive::<UInt64Type>());
    let (files, chunks) = (batch.column(1).as_string::<i32>(), batch.column(3).as_binary::<i32>());
    let mut replies = Vec::new();
    for (row, file) in files.iter().enumerate() {
        let Some(name) = file.map(Path::new) else {
            let reply = String::from_utf8_lossy(chunks.value(row)).into_owned();
            replies.push((numbers.value(row) as usize, reply));
            continue;
        };
        if !name.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(std::io::Error::other(format!("a worker sent {}", name.display())));
        }
        let path = folder.join(name);
        // A second run begins each file again.
        let mut file = if offsets.value(row) == 0 {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            File::create(path)?
        } else {
            File::options().append(true).open(path)?
        };
        file.write_all(chunks.value(row))?;
    }
    Ok(replies)
}
