//! Which side of a join becomes its hash table.
//!
//! DataFusion takes a join to have as few rows as its smaller side. So a scan that has been joined
//! to a table with a row for each recording passes for tiny, and would be held in memory whole.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};

use super::answer_table::AnswerExec;
use super::replacement::Plan;
use super::scan::ScanExec;

/// A hash table of so many rows costs next to nothing.
const FEW_ROWS: u64 = 1 << 16;
/// With less of a difference, the other side may be as small after its filters.
const LEAST_FACTOR: u64 = 8;

/// Runs straight after DataFusion's `join_selection`.
#[derive(Debug)]
pub(super) struct SmallSideIsHeld;

impl PhysicalOptimizerRule for SmallSideIsHeld {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let swap = |node: Plan| {
            let join = node.downcast_ref::<HashJoinExec>().filter(|join| {
                let (left, right) = (rows_read(join.left()), rows_read(join.right()));
                let is_lopsided = left.zip(right).is_some_and(|(left, right)| {
                    right <= FEW_ROWS && left > FEW_ROWS.max(LEAST_FACTOR * right)
                });
                is_lopsided && !join.null_aware && join.join_type().supports_swap()
            });
            let swapped = join.map(|join| join.swap_inputs(PartitionMode::CollectLeft));
            Ok(swapped.transpose()?.map_or(Transformed::no(node), Transformed::yes))
        };
        Ok(plan.transform_up(swap)?.data)
    }

    fn name(&self) -> &str {
        "SmallSideIsHeld"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// The rows of all leaves, which a plan seldom multiplies. `None` if one of them does not say.
fn rows_read(node: &Plan) -> Option<u64> {
    if let Some(scan) = node.downcast_ref::<ScanExec>() {
        return Some(scan.estimated_rows);
    }
    if let Some(answer) = node.downcast_ref::<AnswerExec>() {
        return Some(answer.rows);
    }
    let inputs = node.children().into_iter().map(rows_read);
    inputs.reduce(|one, other| Some(one?.saturating_add(other?)))?
}
