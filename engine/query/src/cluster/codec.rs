//! Our operators as bytes.

use std::sync::{Arc, LazyLock};

use arrow::array::{Array, AsArray, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt32Type};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion::common::{exec_datafusion_err, not_impl_err};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::ScalarUDF;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_extension_codec, physical_plan_to_bytes_with_extension_codec,
};
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use datafusion_proto::protobuf;
use foldhash::HashMap;
use itertools::Itertools;
use prost::Message;
use rocpd_cell::Reading;
use rocpd_scan::{Recording, Scan, ScanTable, Shape, Task, TimeWindow, distinct};
use rocpd_sources::source::Part;
use rocpd_store::S3Access;
use serde::{Deserialize, Serialize};

use super::channels::version;
use super::leaf::{Inputs, LeafExec, Opened};
use crate::execution::{
    AnswerExec, Chore, Errand, ErrandRunner, ErrandsExec, GroupsExec, IntervalExec, OpaqueExec,
    Piece, Plan, ScanExec, Unit,
};
use crate::intervals::{Operation, Operator};
use crate::{Monitor, expressions, functions};

/// The scalar functions that workers have. They travel as their names.
pub(super) static FUNCTIONS: LazyLock<Vec<Arc<ScalarUDF>>> =
    LazyLock::new(|| [expressions::scalar_functions(), functions::all()].concat());

#[derive(Debug)]
pub(super) enum Codec {
    /// For a stage. A leaf that reads inputs travels with all that is needed to open them.
    Stage(S3Access),
    /// For the plan inside such a leaf, which names recordings by their ordinals.
    Leaf(Opened),
}

#[derive(Serialize, Deserialize)]
enum Kind {
    /// The payload is the plan inside it.
    Leaf {
        inputs: Inputs,
        partitions: usize,
        is_scan: bool,
    },
    Scan {
        shape: Shape,
        partitions: Vec<Vec<(usize, Part, Option<TimeWindow>)>>,
    },
    Errands {
        runner: String,
        chores: Vec<(Vec<Shape>, String)>,
        partitions: Vec<Vec<SentErrand>>,
    },
    /// The payload is the template.
    Groups {
        partitions: Vec<Vec<Unit>>,
    },
    /// The payload is an Arrow stream of the pieces, with their owners as a last column.
    Answer {
        partitions: usize,
    },
    /// The schema has a last column, of the type of the intervals' names.
    Interval {
        operator: Operator,
        keys: Vec<String>,
    },
    Opaque,
}

#[derive(Serialize, Deserialize)]
struct SentErrand {
    number: u64,
    chore: usize,
    ordinal: usize,
    window: Option<TimeWindow>,
    details: String,
}

#[derive(Message)]
struct Node {
    #[prost(string, tag = "1")]
    version: String,
    /// A [`Kind`] as JSON.
    #[prost(bytes, tag = "2")]
    kind: Vec<u8>,
    #[prost(bytes, tag = "3")]
    payload: Vec<u8>,
    #[prost(message, required, tag = "4")]
    schema: protobuf::Schema,
}

impl Codec {
    fn describe(&self, node: &Plan) -> Result<(Kind, Vec<u8>)> {
        let partitions = node.output_partitioning().partition_count();
        let inside = |plan: &Plan| {
            physical_plan_to_bytes_with_extension_codec(
                plan.clone(),
                &Self::Leaf(Opened::default()),
            )
        };
        let (scan, groups) = (node.downcast_ref::<ScanExec>(), node.downcast_ref::<GroupsExec>());
        Ok(
            if let Self::Stage(s3_access) = self
                && let Some(recordings) = read_by(node)
            {
                let inputs = Inputs::of(recordings, *s3_access);
                (Kind::Leaf { inputs, partitions, is_scan: scan.is_some() }, inside(node)?.into())
            } else if let Some(scan) = scan {
                let task = |task: &Task| (task.recording.ordinal, task.part, task.recording.window);
                let partitions =
                    scan.partitions.iter().map(|it| it.iter().map(task).collect()).collect();
                (Kind::Scan { shape: scan.scan.shape().clone(), partitions }, Vec::new())
            } else if let Some(errands) = node.downcast_ref::<ErrandsExec>() {
                (describe_errands(errands), Vec::new())
            } else if let Some(groups) = groups {
                (
                    Kind::Groups { partitions: groups.partitions.clone() },
                    inside(&groups.template)?.into(),
                )
            } else if let Some(answer) = node.downcast_ref::<AnswerExec>() {
                (Kind::Answer { partitions }, write_pieces(answer)?)
            } else if let Some(IntervalExec { operation, .. }) = node.downcast_ref() {
                (
                    Kind::Interval { operator: operation.operator, keys: operation.keys.clone() },
                    Vec::new(),
                )
            } else if node.is::<OpaqueExec>() {
                (Kind::Opaque, Vec::new())
            } else {
                return not_impl_err!("workers do not have {}", node.name());
            },
        )
    }

    fn build(&self, node: Node, inputs: &[Plan], context: &TaskContext) -> Result<Plan> {
        let schema = Arc::new(Schema::try_from(&node.schema).map_err(bad_request)?);
        let payload = node.payload;
        Ok(match (serde_json::from_slice(&node.kind).map_err(bad_request)?, self) {
            (Kind::Leaf { inputs, partitions, is_scan }, _) => {
                let decode = move |opened, context: &TaskContext| {
                    physical_plan_from_bytes_with_extension_codec(
                        &payload,
                        context,
                        &Self::Leaf(opened),
                    )
                };
                Arc::new(LeafExec::new(inputs, decode, schema, partitions, is_scan))
            }
            (Kind::Scan { shape, partitions }, Self::Leaf(opened)) => {
                let mut windowed = windowed(opened);
                let mut task = |(ordinal, part, window)| -> Result<Task> {
                    Ok(Task { recording: windowed(ordinal, window)?, part })
                };
                let tasks = |tasks: Vec<_>| tasks.into_iter().map(&mut task).collect::<Result<_>>();
                let partitions = partitions.into_iter().map(tasks).collect::<Result<_>>()?;
                let scan = Scan::new(shape, Reading::Exact, Monitor::default());
                Arc::new(ScanExec::new(scan, partitions, 0))
            }
            (Kind::Errands { runner, chores, partitions }, Self::Leaf(opened)) => {
                let known = context.session_config().get_extension::<Vec<ErrandRunner>>();
                let found = known.iter().flat_map(|all| all.iter()).find(|it| it.name == runner);
                let runner = found.ok_or_else(|| bad_request(format!("no errand `{runner}`")))?;
                Arc::new(ErrandsExec::new(build_errands(chores, partitions, opened)?, *runner))
            }
            (Kind::Scan { .. } | Kind::Errands { .. }, Self::Stage(_)) => {
                return Err(bad_request("a scan without inputs"));
            }
            (Kind::Groups { partitions }, _) => {
                let template =
                    physical_plan_from_bytes_with_extension_codec(&payload, context, self)?;
                let at_once = partitions.len();
                Arc::new(GroupsExec::new(template, partitions, at_once))
            }
            (Kind::Answer { partitions }, _) => {
                Arc::new(AnswerExec::new(schema, read_pieces(&payload)?, partitions, 0))
            }
            (Kind::Interval { operator, keys }, _) => {
                let (names, fields) =
                    schema.fields().split_last().ok_or_else(|| bad_request("no names"))?;
                let (schema, name_type) = (Schema::new(fields).into(), names.data_type().clone());
                let operation = Operation { operator, keys, schema, name_type };
                IntervalExec::over(Arc::new(operation), inputs.to_vec())
            }
            (Kind::Opaque, _) => {
                OpaqueExec::over(inputs.first().ok_or_else(|| bad_request("no input"))?.clone())
            }
        })
    }
}

type Converter<'a> = &'a dyn PhysicalProtoConverterExtension;

impl PhysicalExtensionCodec for Codec {
    fn try_encode(&self, node: Plan, bytes: &mut Vec<u8>, _: Converter) -> Result<()> {
        let (kind, payload) = self.describe(&node)?;
        let schema = match node.downcast_ref::<IntervalExec>() {
            Some(interval) => with_last(&node.schema(), interval.operation.name_type.clone()),
            None => node.schema(),
        };
        let (kind, schema) =
            (serde_json::to_vec(&kind).map_err(bad_request)?, schema.as_ref().try_into()?);
        bytes.extend(Node { version: version(), kind, payload, schema }.encode_to_vec());
        Ok(())
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Plan],
        context: &TaskContext,
        _: Converter,
    ) -> Result<Plan> {
        let node = Node::decode(bytes).map_err(bad_request)?;
        // A worker may have been replaced since the client greeted it.
        if node.version != version() {
            return Err(bad_request(format!("it is from version {}", node.version)));
        }
        self.build(node, inputs, context)
    }
}

/// The recordings of a leaf that reads inputs.
fn read_by(node: &Plan) -> Option<Vec<Arc<Recording>>> {
    if let Some(errands) = node.downcast_ref::<ErrandsExec>() {
        return Some(errands.recordings().collect());
    }
    let template = node.downcast_ref::<GroupsExec>().map(|groups| &groups.template);
    let scans = ScanExec::all_in(template.or(node.is::<ScanExec>().then_some(node))?);
    Some(scans.iter().flat_map(|scan| scan.recordings()).collect())
}

/// Finds a recording by its ordinal. All its tasks in a leaf have one window.
fn windowed(opened: &Opened) -> impl FnMut(usize, Option<TimeWindow>) -> Result<Arc<Recording>> {
    let mut known: HashMap<usize, Arc<Recording>> = HashMap::default();
    move |ordinal, window| {
        let recording = opened.get(&ordinal).ok_or_else(|| bad_request(ordinal))?;
        let with_window = || Arc::new(Recording { window, ..recording.clone() });
        Ok(known.entry(ordinal).or_insert_with(with_window).clone())
    }
}

fn describe_errands(errands: &ErrandsExec) -> Kind {
    let (mut chores, mut places) = (Vec::new(), HashMap::default());
    let mut describe = |(number, errand): &(u64, Errand)| {
        let chore = *places.entry(Arc::as_ptr(&errand.chore)).or_insert_with(|| {
            let Chore { tables, orders } = &*errand.chore;
            let shape = |it: &Arc<ScanTable>| Shape {
                columns: it.columns().to_vec(),
                ..it.shape().clone()
            };
            chores.push((tables.iter().map(shape).collect(), orders.clone()));
            chores.len() - 1
        });
        let (ordinal, window) = (errand.recording.ordinal, errand.recording.window);
        SentErrand { number: *number, chore, ordinal, window, details: errand.details.clone() }
    };
    let partitions = errands.partitions.iter().map(|it| it.iter().map(&mut describe).collect());
    let partitions = partitions.collect();
    Kind::Errands { runner: errands.runner.name.to_owned(), chores, partitions }
}

fn build_errands(
    chores: Vec<(Vec<Shape>, String)>,
    partitions: Vec<Vec<SentErrand>>,
    opened: &Opened,
) -> Result<Vec<Vec<(u64, Errand)>>> {
    let table = |shape| ScanTable::new(shape, Vec::new());
    let chore = |(shapes, orders): (Vec<_>, _)| Chore {
        tables: shapes.into_iter().map(table).collect(),
        orders,
    };
    let (chores, mut windowed) =
        (chores.into_iter().map(chore).map(Arc::new).collect_vec(), windowed(opened));
    let mut errand = |SentErrand { number, chore, ordinal, window, details }| -> Result<_> {
        let chore = chores.get(chore).ok_or_else(|| bad_request(chore))?.clone();
        Ok((number, Errand { chore, recording: windowed(ordinal, window)?, details, weight: 0 }))
    };
    partitions.into_iter().map(|own| own.into_iter().map(&mut errand).collect()).collect()
}

fn bad_request(cause: impl std::fmt::Display) -> DataFusionError {
    exec_datafusion_err!("a bad request: {cause}")
}

fn with_last(schema: &Schema, data_type: DataType) -> SchemaRef {
    let last = Arc::new(Field::new("", data_type, true));
    Arc::new(Schema::new(schema.fields().iter().cloned().chain([last]).collect_vec()))
}

fn write_pieces(answer: &AnswerExec) -> Result<Vec<u8>> {
    let schema = with_last(&answer.schema(), DataType::UInt32);
    let mut writer = StreamWriter::try_new(Vec::new(), &schema)?;
    for piece in &answer.pieces {
        let batch = (piece.read)()?;
        let mut columns: Vec<_> =
            batch.columns().iter().cloned().map(distinct::compact).try_collect()?;
        columns.push(Arc::new(match &piece.owners {
            Some(owners) => UInt32Array::from(owners.to_vec()),
            None => UInt32Array::new_null(batch.num_rows()),
        }));
        writer.write(&RecordBatch::try_new(schema.clone(), columns)?)?;
    }
    Ok(writer.into_inner()?)
}

fn read_pieces(bytes: &[u8]) -> Result<Vec<Piece>> {
    let piece = |mut batch: RecordBatch| {
        let owners = batch.remove_column(batch.num_columns() - 1);
        let owners = owners.as_primitive_opt::<UInt32Type>().filter(|it| it.null_count() == 0);
        Piece::new(move || Ok(batch.clone()), owners.map(|owners| owners.values().to_vec()))
    };
    Ok(StreamReader::try_new(bytes, None)?.map_ok(piece).collect::<Result<_, _>>()?)
}
