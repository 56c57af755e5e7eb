//! The rules of DataFusion's that mlv runs, in DataFusion's order. Those not named here stay out of the download.

use datafusion::common::NullEquality;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{self as logical, ApplyOrder, OptimizerConfig, OptimizerRule};
use datafusion::physical_optimizer::{self as physical, PhysicalOptimizerRule};
use std::sync::Arc;

type Rule = Arc<dyn OptimizerRule + Send + Sync>;

const MAX_PUSHED_NODES: usize = 2000;

/// The resolver has made every subquery a join and every `DISTINCT` an aggregate.
pub(super) fn logical_rules() -> Vec<Rule> {
    let except = |rule: Rule, test| Arc::new(Except(rule, test));
    vec![
        Arc::new(logical::optimize_unions::OptimizeUnions::new()),
        Arc::new(logical::simplify_expressions::SimplifyExpressions::new()),
        Arc::new(logical::eliminate_join::EliminateJoin::new()),
        except(Arc::new(logical::extract_equijoin_predicate::ExtractEquijoinPredicate::new()), is_null_safe_join),
        Arc::new(logical::eliminate_duplicated_expr::EliminateDuplicatedExpr::new()),
        Arc::new(logical::eliminate_filter::EliminateFilter::new()),
        Arc::new(logical::eliminate_cross_join::EliminateCrossJoin::new()),
        Arc::new(logical::eliminate_limit::EliminateLimit::new()),
        Arc::new(logical::propagate_empty_relation::PropagateEmptyRelation::new()),
        // It would take in every projection below at once. It gets its turn when the filter has passed them.
        except(Arc::new(logical::eliminate_outer_join::EliminateOuterJoin::new()), is_filter_on_projection),
        Arc::new(logical::push_down_limit::PushDownLimit::new()),
        except(Arc::new(logical::push_down_filter::PushDownFilter::new()), is_swollen_filter),
        Arc::new(logical::eliminate_aggregate_distinct::EliminateAggregateDistinct::new()),
        Arc::new(logical::single_distinct_to_groupby::SingleDistinctToGroupBy::new()),
        Arc::new(logical::eliminate_group_by_constant::EliminateGroupByConstant::new()),
        Arc::new(logical::common_subexpr_eliminate::CommonSubexprEliminate::new()),
        Arc::new(logical::optimize_projections::OptimizeProjections::new()),
    ]
}

/// They take limits and projections down.
pub(super) fn physical_rules() -> Vec<Box<dyn PhysicalOptimizerRule>> {
    vec![
        Box::new(physical::projection_pushdown::ProjectionPushdown::new()),
        Box::new(physical::limit_pushdown::LimitPushdown::new()),
        Box::new(physical::projection_pushdown::ProjectionPushdown::new()),
        Box::new(physical::ensure_coop::EnsureCooperative::new()),
    ]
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
