//! What a join or a union may assume about columns that are constant, or equal, in its inputs.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{JoinType, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, SortMergeJoinExec};
use datafusion::physical_plan::statistics::{ChildStats, StatisticsArgs};
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties,
};
use itertools::Itertools;

use super::constant_keys::{constant, drop_from_grouping};
use super::replacement::Plan;

/// Runs before DataFusion's own rules.
#[derive(Debug)]
pub(super) struct JoinConstants;

impl PhysicalOptimizerRule for JoinConstants {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let rewrite = |node| {
            let node = drop_constant_keys(hide_from_outer_join(hide_from_union(node)?)?)?;
            drop_from_grouping(node).map(Transformed::yes)
        };
        Ok(plan.transform_up(rewrite)?.data)
    }

    fn name(&self) -> &str {
        "JoinConstants"
    }

    fn schema_check(&self) -> bool {
        // A constant is not nullable, where its column was.
        false
    }
}

/// DataFusion 55 believes that a constant stays one when an outer join pads it with NULLs. It
/// would then leave out a sort by that column, or end its groups early.
fn hide_from_outer_join(node: Plan) -> Result<Plan> {
    let kind = (node.downcast_ref::<HashJoinExec>().map(|join| *join.join_type()))
        .or(node.downcast_ref::<NestedLoopJoinExec>().map(|join| *join.join_type()))
        .or(node.downcast_ref::<SortMergeJoinExec>().map(|join| join.join_type()));
    let is_padded = match kind {
        Some(JoinType::Left) => [false, true],
        Some(JoinType::Right) => [true, false],
        Some(JoinType::Full) => [true, true],
        _ => return Ok(node),
    };
    let side = |(input, is_padded): (&Plan, bool)| {
        let has_facts = !input.equivalence_properties().eq_group().is_empty();
        if is_padded && has_facts { OpaqueExec::over(input.clone()) } else { input.clone() }
    };
    let sides = node.children().into_iter().zip(is_padded).map(side).collect();
    replace_children_if_necessary(node, sides)
}

/// Of two equal columns, DataFusion 55 takes an arm for sorted only by the first. If the other arms
/// are sorted by the second, it rejects its own plan.
fn hide_from_union(node: Plan) -> Result<Plan> {
    if !node.is::<UnionExec>() {
        return Ok(node);
    }
    let arm = |input: &Plan| {
        let has_twins = input.equivalence_properties().eq_group().iter().any(|it| it.len() > 1);
        if has_twins { OpaqueExec::over(input.clone()) } else { input.clone() }
    };
    let arms = node.children().into_iter().map(arm).collect();
    replace_children_if_necessary(node, arms)
}

/// Within one recording, matching `guid` tests nothing, and the id alone can index an array.
fn drop_constant_keys(node: Plan) -> Result<Plan> {
    let Some(join) = node.downcast_ref::<HashJoinExec>() else { return Ok(node) };
    let mut keys = join.on().iter().collect_vec();
    keys.retain(|(left, right)| {
        constant(join.left(), left).is_none_or(|value| Some(value) != constant(join.right(), right))
    });
    if keys.is_empty() || keys.len() == join.on().len() {
        return Ok(node);
    }
    join.builder().with_on(keys.into_iter().cloned().collect()).recompute_properties().build_exec()
}

/// Passes its input's rows on, but not what is known about their values.
#[derive(Debug)]
pub(crate) struct OpaqueExec {
    input: Plan,
    properties: Arc<PlanProperties>,
}

impl OpaqueExec {
    pub fn over(input: Plan) -> Plan {
        let unknown = EquivalenceProperties::new(input.schema());
        let properties = PlanProperties::clone(input.properties()).with_eq_properties(unknown);
        Arc::new(Self { input, properties: Arc::new(properties) })
    }
}

impl DisplayAs for OpaqueExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for OpaqueExec {
    fn name(&self) -> &str {
        "OpaqueExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Ok(Self::over(children.swap_remove(0)))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        self.input.execute(partition, context)
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::At(partition)]
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(inputs[0].clone())
    }
}
