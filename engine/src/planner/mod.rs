//! How DataFusion is set up, and our own rules for its physical plans.

pub(crate) mod group_by_id;
mod in_order;

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionConfig;

use crate::resources::Resources;

pub(crate) fn session_state(resources: &Resources) -> crate::Result<SessionState> {
    Ok(SessionStateBuilder::new()
        .with_config(session_config(resources.threads))
        .with_runtime_env(resources.runtime_env()?)
        .build())
}

pub(crate) fn session_config(threads: usize) -> SessionConfig {
    let mut config = SessionConfig::new().with_target_partitions(threads);
    // A scan already has as many partitions as it is worth, and they keep the stored order.
    config.options_mut().optimizer.enable_round_robin_repartition = false;
    // The check also compares nullability, which DataFusion's two planners derive differently.
    config.options_mut().execution.skip_physical_aggregate_schema_check = true;
    config
}

/// Applies our rules to an optimised plan that will run in this process.
pub(crate) fn finish(plan: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
    in_order::apply(group_by_id::apply(plan)?)
}
