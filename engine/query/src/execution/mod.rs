//! How plans run on DataFusion: its setup, our leaves and rules, and our own operators.

mod answer_table;
mod constant_keys;
mod errands;
mod group_by_id;
mod groups;
mod hash_join;
mod held;
mod in_order;
mod interval_call;
mod interval_exec;
mod join_sides;
mod joins;
mod logical;
mod memory_pool;
mod planner;
mod replacement;
mod running;
mod scan;
mod scan_provider;
mod shuffle;
mod sort;
mod sort_keys;
mod sorted_runs;
mod spill_files;
mod stored_order;
mod top_k;

use std::sync::Arc;

pub(crate) use answer_table::{AnswerExec, AnswerTable, Piece};
use datafusion::error::Result;
use datafusion::execution::disk_manager::DiskManagerBuilder;
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::joins::{CrossJoinExec, NestedLoopJoinExec};
use datafusion::prelude::SessionConfig;
use datafusion_distributed::NetworkBoundaryExt;
pub use errands::{Chore, Errand, ErrandRunner, Outcome};
pub(crate) use errands::{ErrandsExec, receive};
pub(crate) use groups::{GroupsExec, Unit};
pub(crate) use in_order::keeps_order_of;
pub(crate) use interval_call::{IntervalCall, drop_unused_columns};
pub(crate) use interval_exec::IntervalExec;
pub(crate) use joins::OpaqueExec;
pub(crate) use logical::nodes;
pub(crate) use memory_pool::Halves;
pub(crate) use replacement::Plan;
use rocpd_sources::source::BATCH_ROWS;
pub(crate) use scan::{ScanExec, leaf_properties};
pub(crate) use scan_provider::{ScanProvider, WorkerCount, uses_job_clock};

use crate::resources::Resources;

/// The spilled files that all threads merge at once. Each takes some buffers.
const MAX_MERGED_FILES: usize = 256;

pub(crate) fn session_state(resources: &Resources) -> crate::Result<SessionState> {
    let mut rules = PhysicalOptimizer::new().rules;
    rules.insert(0, Arc::new(joins::JoinConstants));
    let selection = rules.iter().position(|rule| rule.name() == "join_selection");
    rules.insert(selection.map_or(1, |at| at + 1), Arc::new(join_sides::SmallSideIsHeld));
    // These find a column by its name, which both sides of a join may have, and so can filter the
    // wrong one. The logical plan has moved the filters already.
    rules.retain(|rule| !rule.name().starts_with("FilterPushdown"));
    Ok(SessionStateBuilder::new()
        .with_optimizer_rules(logical::optimizer_rules())
        .with_query_planner(Arc::new(planner::Planner))
        .with_physical_optimizer_rules(rules)
        .with_config(session_config(resources))
        .with_runtime_env(runtime_env(resources)?)
        .build())
}

/// Keeps to the memory limit by spilling to the temporary folder.
fn runtime_env(resources: &Resources) -> Result<Arc<RuntimeEnv>> {
    let limit = usize::try_from(resources.memory_limit).unwrap_or(usize::MAX);
    let disk = DiskManagerBuilder::default()
        .with_temp_file_factory(Arc::new(spill_files::SpillFiles::default()))
        .with_max_spill_merge_fan_in((MAX_MERGED_FILES / resources.threads).clamp(8, 128));
    RuntimeEnvBuilder::new()
        .with_memory_pool(Arc::new(Halves::new(limit)))
        .with_disk_manager_builder(disk)
        .build_arc()
}

fn session_config(resources: &Resources) -> SessionConfig {
    let mut config = SessionConfig::new().with_target_partitions(resources.threads);
    // Each operator that merges what it has spilled needs room for a few dozen batches.
    let memory_per_thread = resources.memory_limit as usize / resources.threads;
    config = config.with_batch_size((memory_per_thread >> 16).clamp(256, BATCH_ROWS));
    // Each sort sets this aside for merging what it spills, so it must be small beside the limit.
    let merge_bytes = &mut config.options_mut().execution.sort_spill_reservation_bytes;
    *merge_bytes = (*merge_bytes).min(memory_per_thread / 16);
    // A scan already has as many partitions as it is worth, and they keep the stored order.
    config.options_mut().optimizer.enable_round_robin_repartition = false;
    // A scan makes no use of the bounds that a join would collect for it.
    config.options_mut().optimizer.enable_join_dynamic_filter_pushdown = false;
    // Sharing one hash table of up to this size is quicker than partitioning both sides.
    config.options_mut().optimizer.hash_join_single_partition_threshold = 64 << 20;
    // The check also compares nullability, which DataFusion's two planners derive differently.
    config.options_mut().execution.skip_physical_aggregate_schema_check = true;
    config
}

/// Applies our rules to an optimised plan, and gives its rows as one partition.
pub(crate) fn finish(plan: Plan) -> Result<Plan> {
    let is_merged = plan.output_partitioning().partition_count() == 1;
    finish_partitions(if is_merged { plan } else { Arc::new(CoalescePartitionsExec::new(plan)) })
}

/// Applies our rules to the part of an optimised plan that runs in this process.
pub(crate) fn finish_partitions(plan: Plan) -> Result<Plan> {
    hash_join::replace_all(in_order::apply(speed_up(plan)?, true)?)
}

/// Puts quicker operators in the place of some, and leaves the partitions as they are.
fn speed_up(node: Plan) -> Result<Plan> {
    if node.is_network_boundary() {
        return Ok(node);
    }
    let children = node.children().into_iter().cloned().map(speed_up).collect::<Result<_>>()?;
    let node = replace_children_if_necessary(node, children)?;
    let sorted = || {
        let by = sort::supported(&node)?;
        Some(shuffle::replace(&by).unwrap_or_else(|| sort::replace(&by)))
    };
    let quicker = group_by_id::replace(&node)?.or_else(sorted).or_else(|| top_k::replace(&node));
    let quicker = quicker.or_else(|| running::replace(&node));
    Ok(quicker.or_else(|| yielding(&node)).unwrap_or(node))
}

/// These joins can give rows for hours from inputs that have ended. Unless they yield to the
/// runtime, they cannot be cancelled.
fn yielding(node: &Plan) -> Option<Plan> {
    let multiplies = node.is::<CrossJoinExec>() || node.is::<NestedLoopJoinExec>();
    multiplies.then(|| Arc::new(CooperativeExec::new(node.clone())) as Plan)
}
