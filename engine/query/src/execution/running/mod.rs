//! Computes the usual window functions a batch at a time.
//!
//! DataFusion's streaming window operator builds a `ScalarValue` for each row and function. This
//! takes its place where every function needs only a running state or a near neighbour: ranks,
//! `lag`, `lead`, and counts, sums, means and extremes of integers over a frame that grows or slides.

mod chunk;
mod frame;
mod function;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::{concat_batches, partition};
use arrow::datatypes::{DataType, SchemaRef};
use chunk::Chunk;
use datafusion::common::internal_datafusion_err;
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::windows::BoundedWindowAggExec;
use datafusion::physical_plan::{ExecutionPlan, InputOrderMode};
use function::Function;
use futures::{StreamExt, TryStreamExt, stream};
use rocpd_scan::distinct;

use super::replacement::{Batches, Plan, Replacement, Work, operator};
use super::stored_order::read_ahead;

/// Of a large batch, only this many rows are copied to join those that are held.
const SEAM_ROWS: usize = 16;
const BATCHES_AHEAD: usize = 4;

type Keys = Vec<Arc<dyn PhysicalExpr>>;

pub(super) fn replace(node: &Plan) -> Option<Plan> {
    let bounded = operator::<BoundedWindowAggExec>(node)?;
    RunningWindow::of(&bounded).map(|_| Replacement::of(bounded, "RunningWindowExec", run))
}

fn run(bounded: Arc<BoundedWindowAggExec>, work: Work) -> Result<Batches> {
    // One partition may have most rows. Its sort, its window and what follows then share the cores.
    let has_cores = work.context.session_config().target_partitions() > 1;
    let apart = |schema, batches: Batches| match has_cores {
        true => read_ahead(schema, BATCHES_AHEAD, || Ok(batches)),
        false => batches,
    };
    let input = bounded.input().execute(work.partition, work.context)?;
    let running = Running {
        window: RunningWindow::of(&bounded)
            .ok_or_else(|| internal_datafusion_err!("a window changed"))?,
        schema: bounded.schema(),
        held: RecordBatch::new_empty(input.schema()),
        given: 0,
        joined: None,
        input: Some(apart(input.schema(), input.boxed())),
        compute_time: work.compute_time,
    };
    let batches = stream::try_unfold(running, |mut running| async move {
        Ok(running.next_batch().await?.map(|batch| (batch, running)))
    });
    Ok(apart(bounded.schema(), batches.boxed()))
}

struct RunningWindow {
    functions: Vec<Function>,
    partition_by: Keys,
    /// Empty if no function cares about peers.
    order_by: Keys,
}

impl RunningWindow {
    fn of(bounded: &BoundedWindowAggExec) -> Option<Self> {
        let (calls, schema) = (bounded.window_expr(), bounded.input().schema());
        let first = calls.first()?;
        let is_alike = calls.iter().all(|call| {
            call.partition_by() == first.partition_by() && call.order_by() == first.order_by()
        });
        if !is_alike || bounded.input_order_mode != InputOrderMode::Sorted {
            return None;
        }
        let functions: Vec<_> =
            calls.iter().map(|call| Function::of(call.as_ref(), &schema)).collect::<Option<_>>()?;
        let order_by = first.order_by().iter().map(|key| key.expr.clone());
        let order_by = order_by.filter(|_| functions.iter().any(Function::sees_peers)).collect();
        Some(Self { functions, partition_by: first.partition_by().to_vec(), order_by })
    }
}

struct Running {
    window: RunningWindow,
    schema: SchemaRef,
    /// `None` once it has ended.
    input: Option<Batches>,
    /// The last rows that were given, for `lag`, and then those that wait for later rows.
    held: RecordBatch,
    /// How many of those were given.
    given: usize,
    /// A batch of which only the first [`SEAM_ROWS`] have been read.
    joined: Option<RecordBatch>,
    compute_time: Time,
}

impl Running {
    async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while self.input.is_some() {
            let pieces = self.next_pieces().await?;
            let clock = self.compute_time.clone();
            let _timer = clock.timer();
            if let Some(batch) = self.advance(concat_batches(&self.held.schema(), &pieces)?)? {
                return Ok(Some(batch));
            }
        }
        Ok(None)
    }

    /// The rows that are held, and more.
    async fn next_pieces(&mut self) -> Result<Vec<RecordBatch>> {
        let held = self.held.num_rows();
        if let Some(batch) = self.joined.take() {
            let from = |first| batch.slice(first, batch.num_rows() - first);
            return Ok(match SEAM_ROWS.checked_sub(held) {
                Some(first) => vec![from(first)],
                None => vec![self.held.clone(), from(SEAM_ROWS)],
            });
        }
        // Reading as many rows as are held keeps a long run of peers from being quadratic.
        let (mut pieces, mut added) = (vec![self.held.clone()], 0);
        while let Some(input) = self.input.as_mut().filter(|_| added <= held) {
            let Some(mut batch) = input.try_next().await? else {
                self.input = None;
                break;
            };
            if held < SEAM_ROWS && batch.num_rows() > 32 * SEAM_ROWS {
                batch = self.joined.insert(batch).slice(0, SEAM_ROWS);
            }
            added += batch.num_rows();
            pieces.push(batch);
        }
        Ok(pieces)
    }

    /// Gives the rows whose values are settled, and holds the rest.
    fn advance(&mut self, batch: RecordBatch) -> Result<Option<RecordBatch>> {
        let RunningWindow { functions, partition_by, order_by } = &mut self.window;
        let mut starts_partition = vec![false; batch.num_rows()];
        mark_changes(&batch, partition_by, &mut starts_partition)?;
        let mut starts_peers = starts_partition.clone();
        mark_changes(&batch, order_by, &mut starts_peers)?;

        let mut end = batch.num_rows();
        if self.input.is_some() {
            end = end.saturating_sub(functions.iter().map(Function::rows_ahead).max().unwrap_or(0));
            if functions.iter().any(Function::waits_for_peers) {
                end = starts_peers[..end].iter().rposition(|starts| *starts).unwrap_or(0);
            }
        }
        if end <= self.given {
            self.held = batch;
            return Ok(None);
        }
        let chunk = Chunk { batch, rows: self.given..end, starts_partition, starts_peers };
        let mut columns = chunk.batch.slice(self.given, chunk.rows.len()).columns().to_vec();
        for function in functions.iter_mut() {
            columns.push(function.evaluate(&chunk)?);
        }
        self.given = functions.iter().map(Function::rows_behind).fold(1, usize::max).min(end);
        let kept = end - self.given;
        self.held = compact(&chunk.batch.slice(kept, chunk.batch.num_rows() - kept))?;
        Ok(Some(RecordBatch::try_new(self.schema.clone(), columns)?))
    }
}

/// Marks the first row, and each whose keys differ from those of the row before.
fn mark_changes(batch: &RecordBatch, keys: &Keys, marks: &mut [bool]) -> Result<()> {
    marks.iter_mut().take(1).for_each(|first| *first = true);
    let columns = keys.iter().map(|key| key.evaluate(batch)?.into_array(batch.num_rows()));
    let mut columns = columns.collect::<Result<Vec<_>>>()?;
    columns.retain(|column| !distinct::is_constant(column));
    if !columns.is_empty() {
        partition(&columns)?.ranges().into_iter().for_each(|range| marks[range.start] = true);
    }
    Ok(())
}

/// Lets go of the text of other rows, which would otherwise pass from batch to batch for ever.
fn compact(batch: &RecordBatch) -> Result<RecordBatch> {
    if batch.num_columns() == 0 {
        return Ok(batch.clone());
    }
    let columns = batch.columns().iter().map(|column| match column.data_type() {
        DataType::Utf8View => Arc::new(column.as_string_view().gc()) as ArrayRef,
        DataType::BinaryView => Arc::new(column.as_binary_view().gc()),
        _ => column.clone(),
    });
    Ok(RecordBatch::try_new(batch.schema(), columns.collect())?)
}
