//! DataFusion's rules, as mlv runs them.

use datafusion::common::NullEquality;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{ApplyOrder, Optimizer, OptimizerConfig, OptimizerRule};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use std::sync::Arc;

type Rule = Arc<dyn OptimizerRule + Send + Sync>;

const MAX_PUSHED_NODES: usize = 2000;

pub(crate) fn logical_rules() -> Vec<Rule> {
    let adapt = |rule: Rule| -> Option<Rule> {
        match rule.name() {
            // The resolver has made every subquery a join and every `DISTINCT` an aggregate.
            "rewrite_set_comparison"
            | "replace_distinct_aggregate"
            | "decorrelate_predicate_subquery"
            | "scalar_subquery_to_join"
            | "decorrelate_lateral_join" => None,
            "extract_equijoin_predicate" => Some(Arc::new(Except(rule, is_null_safe_join))),
            "push_down_filter" => Some(Arc::new(Except(rule, is_swollen_filter))),
            // It would take in every projection below at once. It gets its turn when the filter has passed them.
            "eliminate_outer_join" => Some(Arc::new(Except(rule, is_filter_on_projection))),
            _ => Some(rule),
        }
    };
    Optimizer::new().rules.into_iter().filter_map(adapt).collect()
}

/// No scan here takes a filter that the logical rules have not already given it.
pub(crate) fn physical_rules() -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
    PhysicalOptimizer::new().rules.into_iter().filter(|rule| !rule.name().starts_with("FilterPushdown")).collect()
}

/// DataFusion 56 would add a later `a = b` to its keys, where NULL then matches NULL.
fn is_null_safe_join(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::Join(join) if join.null_equality == NullEquality::NullEqualsNull)
}

/// A filter takes in the expressions that it is pushed past, so it doubles at each step that uses a column twice.
fn is_swollen_filter(plan: &LogicalPlan) -> bool {
    let LogicalPlan::Filter(filter) = plan else { return false };
    let mut nodes = 0;
    let is_large = filter.predicate.exists(|_| {
        nodes += 1;
        Ok(nodes > MAX_PUSHED_NODES)
    });
    matches!(is_large, Ok(true)) && is_filter_on_projection(plan)
}

fn is_filter_on_projection(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::Filter(filter) if matches!(*filter.input, LogicalPlan::Projection(_)))
}

/// A rule, kept away from the nodes that pass a test.
#[derive(Debug)]
struct Except(Rule, fn(&LogicalPlan) -> bool);

impl OptimizerRule for Except {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if self.1(&plan) { Ok(Transformed::no(plan)) } else { self.0.rewrite(plan, config) }
    }
}
