//! Gives an operator its input as it needs it: on one thread, shared out by key, or sorted.

use super::IS_NATIVE;
use super::planner::{Operator, Planner, Step};
use super::stage::{Compiled, StageExec};
use datafusion::error::Result;
use datafusion::physical_expr::{Distribution, LexOrdering, PartitioningSatisfaction, PhysicalSortExpr};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning};
use mlv_spark::BATCH_ROWS;
use std::sync::Arc;

pub(super) fn partitions(input: &Operator) -> usize {
    input.output_partitioning().partition_count()
}

pub(super) fn gathered(input: Operator) -> Operator {
    if partitions(&input) == 1 { input } else { Arc::new(CoalescePartitionsExec::new(input)) }
}

/// Each partition by itself.
pub(super) fn sorted_apart(input: Operator, keys: Vec<PhysicalSortExpr>, fetch: Option<usize>) -> Result<Operator> {
    let Some(keys) = LexOrdering::new(keys) else { return Ok(input) };
    if fetch.is_none() && input.equivalence_properties().ordering_satisfy(keys.clone())? {
        return Ok(input);
    }
    Ok(Arc::new(SortExec::new(keys, input).with_preserve_partitioning(true).with_fetch(fetch)))
}

/// As one partition.
pub(super) fn sorted(input: Operator, keys: Vec<PhysicalSortExpr>, fetch: Option<usize>) -> Result<Operator> {
    match LexOrdering::new(keys.clone()).filter(|_| IS_NATIVE && partitions(&input) > 1) {
        Some(order) => {
            Ok(Arc::new(SortPreservingMergeExec::new(order, sorted_apart(input, keys, fetch)?).with_fetch(fetch)))
        }
        None => sorted_apart(gathered(input), keys, fetch),
    }
}

/// Whether its rows were put in no order, and were not boiled down to what may be few.
fn may_spread(input: &Operator) -> bool {
    let is_settled = input.is::<SortExec>() || input.is::<SortPreservingMergeExec>() || input.is::<StageExec>();
    match input.children()[..] {
        [only] => !is_settled && may_spread(only),
        _ => true,
    }
}

fn is_keyed(input: &Operator, keys: &[Compiled]) -> PartitioningSatisfaction {
    let wanted = Distribution::KeyPartitioned(keys.to_vec());
    input.output_partitioning().satisfaction(&wanted, input.equivalence_properties(), true)
}

impl Planner<'_> {
    pub fn threads(&self) -> usize {
        if IS_NATIVE { self.job.lake.threads } else { 1 }
    }

    /// Over all threads, for work on each row, if there are enough rows.
    pub fn spread(&self, step: &Step) -> Result<Step> {
        let (input, threads) = (step.operator.clone(), self.threads());
        let is_large = step.estimate.rows > BATCH_ROWS as f64;
        if threads == 1 || partitions(&input) >= threads || !is_large || !may_spread(&input) {
            return Ok(step.clone());
        }
        let operator = Arc::new(RepartitionExec::try_new(input, Partitioning::RoundRobinBatch(threads))?);
        Ok(Step { operator, ..step.clone() })
    }

    /// Whether rows with equal keys are in one partition already.
    pub fn is_together(&self, input: &Operator, keys: &[Compiled]) -> bool {
        partitions(input) == 1 || (!keys.is_empty() && is_keyed(input, keys).is_satisfied())
    }

    /// Rows with equal keys go to one partition, which is the same for any input.
    pub fn shared_by(&self, input: Operator, keys: Vec<Compiled>) -> Result<Operator> {
        let threads = self.threads();
        if threads == 1 || keys.is_empty() {
            return Ok(gathered(input));
        } else if partitions(&input) == threads && is_keyed(&input, &keys) == PartitioningSatisfaction::Exact {
            return Ok(input);
        }
        Ok(Arc::new(RepartitionExec::try_new(input, Partitioning::Hash(keys, threads))?))
    }
}
