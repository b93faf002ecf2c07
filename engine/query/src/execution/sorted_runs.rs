//! The sorted pieces that a sort has spilled, and their merging.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, SpillMetrics};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::streaming_merge::{SortedSpillFile, StreamingMergeBuilder};
use datafusion::physical_plan::{ExecutionPlan, SpillManager};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use super::replacement::{Batches, Work, spawn};

/// A merge holds a few batches of every run, so they are small.
pub(super) const SPILLED_BATCH_ROWS: usize = 512;

pub(super) type Run = SortedSpillFile;

/// Writes and merges the runs of one sort.
#[derive(Clone)]
pub(super) struct Runs {
    pub sort: Arc<SortExec>,
    pub work: Work,
    disk: SpillManager,
}

impl Runs {
    pub fn new(sort: Arc<SortExec>, work: Work) -> Self {
        let metrics = SpillMetrics::new(&work.metrics, work.partition);
        Self {
            disk: SpillManager::new(work.context.runtime_env(), metrics, sort.schema()),
            sort,
            work,
        }
    }

    pub fn reservation(&self) -> MemoryReservation {
        let consumer = MemoryConsumer::new(format!("PackedSortExec[{}]", self.work.partition));
        consumer.with_can_spill(true).register(self.work.context.memory_pool())
    }

    /// `None` if there are no rows.
    pub async fn write(&self, mut sorted: Batches) -> Result<Option<Run>> {
        let mut file = self.disk.create_in_progress_file("sorting")?;
        let mut max_record_batch_memory = 0;
        while let Some(batch) = sorted.try_next().await? {
            max_record_batch_memory = max_record_batch_memory.max(file.append_batch(&batch)?);
        }
        Ok(file.finish()?.map(|file| Run { file, max_record_batch_memory }))
    }

    /// DataFusion would make its passes over many runs on one core, while the query waits.
    pub async fn merge(&self, mut runs: Vec<Run>) -> Result<Batches> {
        let config = self.work.context.session_config();
        let most = self.work.context.runtime_env().disk_manager.max_spill_merge_fan_in();
        while runs.len() > most {
            let at_once = (runs.len().isqrt() + 1).min(most);
            let groups: Vec<Vec<Run>> =
                runs.into_iter().chunks(at_once).into_iter().map(Vec::from_iter).collect();
            let merged = stream::iter(groups).map(|group| self.clone().make_one_of(group));
            let merged: Vec<_> = merged.buffered(config.target_partitions()).try_collect().await?;
            runs = merged.into_iter().flatten().collect();
        }
        self.read(runs, 2 * SPILLED_BATCH_ROWS)
    }

    async fn make_one_of(self, runs: Vec<Run>) -> Result<Option<Run>> {
        spawn(async move { self.write(self.read(runs, SPILLED_BATCH_ROWS)?).await }).await
    }

    fn read(&self, runs: Vec<Run>, batch_rows: usize) -> Result<Batches> {
        let merge = StreamingMergeBuilder::new()
            .with_sorted_spill_files(runs)
            .with_spill_manager(self.disk.clone())
            .with_schema(self.sort.schema())
            .with_expressions(self.sort.expr())
            .with_metrics(BaselineMetrics::new(
                &ExecutionPlanMetricsSet::new(),
                self.work.partition,
            ))
            .with_batch_size(batch_rows)
            .with_reservation(self.reservation());
        Ok(merge.build()?.boxed())
    }
}
