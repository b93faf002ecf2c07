//! The threads that run plans, and the workers if there are any.

use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::execution::{SessionState, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::display::DisplayableExecutionPlan;
use datafusion::physical_plan::execute_stream;
use futures::TryStreamExt;
use tokio::runtime::{Handle, Runtime};

use crate::cluster::{self, Cluster};
use crate::execution::{self, Plan};
use crate::resources::{Resources, STACK_BYTES, start_threads};
use crate::{Error, Monitor, Options, Result};

/// A physical plan, with what it needs to run.
pub(crate) struct Prepared {
    plan: Plan,
    context: Arc<TaskContext>,
}

impl Prepared {
    pub fn schema(&self) -> SchemaRef {
        self.plan.schema()
    }

    /// For `EXPLAIN`.
    pub fn steps(&self) -> String {
        let local = || DisplayableExecutionPlan::new(&*self.plan).indent(false).to_string();
        cluster::stages(&self.plan).unwrap_or_else(local)
    }
}

/// Any number of queries may use it at once. They share its threads and its memory.
pub(crate) struct Executor {
    resources: Resources,
    cluster: Option<Cluster>,
    state: OnceLock<Result<SessionState>>,
    runtime: OnceLock<Result<Runtime>>,
}

impl Executor {
    /// Starts no thread until one is needed.
    pub fn new(resources: Resources, options: &Options) -> Result<Self> {
        let mut executor =
            Self { resources, cluster: None, state: OnceLock::new(), runtime: OnceLock::new() };
        if !options.workers.is_empty() {
            executor.cluster =
                Some(executor.block_on(&options.monitor, Cluster::connect(options))?);
        }
        Ok(executor)
    }

    pub fn has_workers(&self) -> bool {
        self.cluster.is_some()
    }

    /// The plan that would be tried first.
    pub fn plan(&self, plan: &LogicalPlan, monitor: &Monitor) -> Result<Prepared> {
        let (local, spread) = (self.state()?, self.state_for_workers(plan, monitor)?);
        self.prepare(spread.as_ref().map_or(local, |(_, state)| state), plan, monitor)
    }

    /// Hands `run` a plan. If a worker is lost meanwhile, it does so again without that one.
    pub fn run<T>(
        &self,
        plan: &LogicalPlan,
        monitor: &Monitor,
        run: impl Fn(Prepared) -> Result<T>,
    ) -> Result<T> {
        while let Some((cluster, state)) = self.state_for_workers(plan, monitor)? {
            match self.within_memory(&state, plan, monitor, &run) {
                Err(error) => {
                    if !self.block_on(monitor, cluster.recover(error, &state, monitor))? {
                        break;
                    }
                }
                done => return done,
            }
        }
        self.within_memory(self.state()?, plan, monitor, &run)
    }

    /// Runs a plan, and hands its rows to `sink` in order.
    pub fn execute(
        &self,
        Prepared { plan, context }: &Prepared,
        monitor: &Monitor,
        mut sink: impl FnMut(RecordBatch) -> Result<()> + Send,
    ) -> Result<()> {
        self.block_on(monitor, async {
            let mut batches = execute_stream(plan.clone(), context.clone())?;
            while let Some(batch) = batches.try_next().await? {
                sink(batch)?;
            }
            Ok(())
        })
    }

    /// For `EXPLAIN ANALYZE`, once the plan has run.
    pub fn steps_with_figures(&self, ran: &Prepared, monitor: &Monitor) -> Result<String> {
        let local = || DisplayableExecutionPlan::with_metrics(&*ran.plan).indent(false).to_string();
        let stages = async { Ok(cluster::stages_with_figures(&ran.plan).await) };
        Ok(self.block_on(monitor, stages)?.unwrap_or_else(local))
    }

    /// Hands `run` a plan, and then one that joins by sorting if that outgrew the memory limit.
    /// A hash join cannot spill if its order matters, or if one key has too many rows.
    fn within_memory<T>(
        &self,
        state: &SessionState,
        plan: &LogicalPlan,
        monitor: &Monitor,
        run: impl Fn(Prepared) -> Result<T>,
    ) -> Result<T> {
        match run(self.prepare(state, plan, monitor)?) {
            Err(error) if error.is_out_of_memory() => {
                let mut state = state.clone();
                let options = state.config_mut().options_mut();
                options.optimizer.prefer_hash_join = false;
                // With one partition, DataFusion takes no notice of that.
                options.execution.target_partitions = options.execution.target_partitions.max(2);
                run(self.prepare(&state, plan, monitor)?)
            }
            result => result,
        }
    }

    /// DataFusion's configuration, rules and memory pool.
    fn state(&self) -> Result<&SessionState> {
        let state = self.state.get_or_init(|| execution::session_state(&self.resources));
        state.as_ref().map_err(Clone::clone)
    }

    /// `None` if the plan is to run in this process.
    fn state_for_workers(
        &self,
        plan: &LogicalPlan,
        monitor: &Monitor,
    ) -> Result<Option<(&Cluster, SessionState)>> {
        let Some(cluster) = &self.cluster else { return Ok(None) };
        Ok(cluster.state_for(plan, self.state()?, monitor)?.map(|state| (cluster, state)))
    }

    fn prepare(
        &self,
        state: &SessionState,
        plan: &LogicalPlan,
        monitor: &Monitor,
    ) -> Result<Prepared> {
        self.block_on(monitor, async {
            let plan = cluster::reveal_merges(state.create_physical_plan(plan).await?)?;
            Ok(Prepared { plan: execution::finish(plan)?, context: state.task_ctx() })
        })
    }

    /// Waits for `work`, or for the monitor to cancel it.
    fn block_on<T: Send>(
        &self,
        monitor: &Monitor,
        work: impl Future<Output = Result<T>> + Send,
    ) -> Result<T> {
        let runtime = self.runtime.get_or_init(|| start_threads(self.resources.threads));
        let runtime = runtime.as_ref().map_err(Clone::clone)?;
        let wait = || {
            runtime.block_on(async {
                tokio::select! {
                    biased;
                    () = monitor.cancelled() => Err(Error::Cancelled),
                    result = work => result,
                }
            })
        };
        if Handle::try_current().is_err() {
            // Planning runs here, and the caller's thread may have little stack.
            return stacker::maybe_grow(STACK_BYTES / 4, STACK_BYTES, wait);
        }
        // Tokio refuses to block a thread that already runs async code, as our caller's does.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let joined = thread.spawn_scoped(scope, wait).map_err(Error::no_threads)?.join();
            joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        // A plain drop would panic inside the caller's own runtime.
        if let Some(Ok(runtime)) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
