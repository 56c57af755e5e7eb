//! DataFusion's logical rules, as mlv runs them.

use datafusion::common::NullEquality;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion::optimizer::{ApplyOrder, Optimizer, OptimizerConfig, OptimizerRule};
use std::sync::Arc;

type Rule = Arc<dyn OptimizerRule + Send + Sync>;

/// The resolver has made every subquery a join and every `DISTINCT` an aggregate, so these would find nothing.
const NEEDLESS: [&str; 5] = [
    "rewrite_set_comparison",
    "replace_distinct_aggregate",
    "decorrelate_predicate_subquery",
    "scalar_subquery_to_join",
    "decorrelate_lateral_join",
];

pub(crate) fn rules() -> Vec<Rule> {
    let needed = Optimizer::new().rules.into_iter().filter(|rule| !NEEDLESS.contains(&rule.name()));
    needed.map(|rule| if rule.name() == JoinKeys.name() { Arc::new(JoinKeys) } else { rule }).collect()
}

/// DataFusion 56 adds a later `a = b` to the keys of a join on `<=>`, where it then matches NULL with NULL.
#[derive(Debug)]
struct JoinKeys;

impl OptimizerRule for JoinKeys {
    fn name(&self) -> &str {
        "extract_equijoin_predicate"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        match &plan {
            LogicalPlan::Join(join) if join.null_equality == NullEquality::NullEqualsNull => Ok(Transformed::no(plan)),
            _ => ExtractEquijoinPredicate::new().rewrite(plan, config),
        }
    }
}
