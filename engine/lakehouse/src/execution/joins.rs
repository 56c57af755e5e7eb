//! Chooses how two inputs are joined: which is held in a table, and whether to sort both instead.

use super::IS_NATIVE;
use super::estimate::{Estimate, OTHER_SHARE, join_divisor};
use super::exchange::{gathered, sorted_apart};
use super::planner::{Operator, Planner, Step, compile};
use super::range_join::{RangeJoin, RangeJoinExec};
use super::ranges::Ends;
use super::stage::Compiled;
use arrow::compute::SortOptions;
use datafusion::common::{DFSchema, NullEquality};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Join, JoinType, build_join_schema};
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_plan::joins::utils::{JoinFilter, JoinOn};
use datafusion::physical_plan::joins::{
    CrossJoinExec, HashJoinExecBuilder, NestedLoopJoinExec, PartitionMode, SortMergeJoinExec,
};
use itertools::Itertools;
use std::collections::HashMap;
use std::sync::Arc;

/// A table of fewer rows is built quicker by one thread than it is shared out.
const MIN_PARTITIONED_ROWS: f64 = 131_072.0;
/// With fewer rows on one side, a nested loop is as quick.
const MIN_RANGE_ROWS: f64 = 32.0;
/// What a hash table adds to each row.
const SLOT_BYTES: f64 = 24.0;

pub(super) struct Condition {
    pub kind: JoinType,
    pub keys: Vec<(Expr, Expr)>,
    pub filter: Option<Expr>,
    pub nulls: NullEquality,
}

impl Condition {
    pub fn of(join: &Join) -> Self {
        Self { kind: join.join_type, keys: join.on.clone(), filter: join.filter.clone(), nulls: join.null_equality }
    }

    /// How many rows the join gives.
    pub fn rows(&self, left: &Step, right: &Step) -> f64 {
        let origins =
            |(a, b): &(Expr, Expr)| (left.estimate.origin(a, &left.schema), right.estimate.origin(b, &right.schema));
        let divisor = join_divisor(&self.keys.iter().map(origins).collect_vec());
        let (left, right) = (left.estimate.rows, right.estimate.rows);
        let pairs = left * right / divisor * if self.filter.is_some() { OTHER_SHARE } else { 1.0 };
        match self.kind {
            JoinType::Inner => pairs,
            JoinType::Left => pairs.max(left),
            JoinType::Right => pairs.max(right),
            JoinType::Full => pairs.max(left).max(right),
            JoinType::LeftSemi => pairs.min(left),
            JoinType::RightSemi => pairs.min(right),
            JoinType::LeftAnti | JoinType::LeftMark => left,
            JoinType::RightAnti | JoinType::RightMark => right,
        }
    }
}

impl Step {
    fn bytes(&self) -> f64 {
        self.estimate.rows * (mlv_spark::guessed_row_bytes(self.schema.as_arrow()) as f64 + SLOT_BYTES)
    }
}

impl Planner<'_> {
    pub fn join_as_written(&self, join: &Join, left: &Step, right: &Step) -> Result<Step> {
        let condition = Condition::of(join);
        let joined = self.join(left, right, &condition, condition.rows(left, right))?;
        Ok(Step { schema: join.schema.clone(), ..joined })
    }

    pub fn join(&self, left: &Step, right: &Step, condition: &Condition, rows: f64) -> Result<Step> {
        let schema = Arc::new(build_join_schema(&left.schema, &right.schema, &condition.kind)?);
        let sides = match condition.kind {
            JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => vec![left],
            JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark => vec![right],
            _ => vec![left, right],
        };
        let columns = sides.into_iter().flat_map(|side| side.estimate.columns.iter().cloned()).collect();
        let is_informed = left.estimate.is_informed && right.estimate.is_informed;
        let estimate = Estimate { rows, is_informed, columns }.widened(rows, schema.fields().len());
        Ok(Step { operator: self.join_operator(left, right, condition)?, schema, estimate })
    }

    /// DataFusion's operators hold their left input and stream their right.
    fn join_operator(&self, left: &Step, right: &Step, condition: &Condition) -> Result<Operator> {
        if let Some(join) = range_join(self, left, right, condition)? {
            return Ok(join);
        }
        let (Condition { kind, keys, filter, nulls }, lake) = (condition, &self.job.lake);
        let key = |(a, b): &(Expr, Expr)| Ok((compile(a, &left.schema)?, compile(b, &right.schema)?));
        let keys: JoinOn = keys.iter().map(key).collect::<Result<_>>()?;
        let filter = filter.as_ref().map(|filter| join_filter(filter, left, right)).transpose()?;
        let swaps = left.bytes() > right.bytes() && kind.supports_swap();
        let (held, streamed) = if swaps { (right, left) } else { (left, right) };
        let shared = (gathered(held.operator.clone()), self.spread(streamed)?.operator);
        let shared = if swaps { (shared.1, shared.0) } else { shared };
        if keys.is_empty() && filter.is_none() && *kind == JoinType::Inner {
            let join = CrossJoinExec::new(shared.0, shared.1);
            return if swaps { join.swap_inputs() } else { Ok(Arc::new(join)) };
        } else if keys.is_empty() {
            let join = NestedLoopJoinExec::try_new(shared.0, shared.1, filter, kind, None)?;
            return if swaps { join.swap_inputs() } else { Ok(Arc::new(join)) };
        }
        let (left_keys, right_keys): (Vec<Compiled>, Vec<Compiled>) = keys.iter().cloned().unzip();
        let by_keys = || -> Result<_> {
            let left = self.shared_by(left.operator.clone(), left_keys.clone())?;
            Ok((left, self.shared_by(right.operator.clone(), right_keys.clone())?))
        };
        let is_flat =
            |key: &Compiled| key.data_type(&left.operator.schema()).is_ok_and(|key| !key.is_nested() && !key.is_null());
        if IS_NATIVE
            && let Some(memory) = lake.spills_past
            && left_keys.iter().all(is_flat)
        {
            // A table is copied once as it is built.
            let is_too_large = held.estimate.is_informed && 2.0 * held.bytes() > memory as f64;
            if is_too_large || !self.job.fallback.may_risk() {
                let ((left, right), order) = (by_keys()?, SortOptions::default());
                let sorted = |input, keys: &[Compiled]| {
                    sorted_apart(
                        input,
                        keys.iter().map(|key| PhysicalSortExpr::new(key.clone(), order)).collect(),
                        None,
                    )
                };
                let (left, right, order) =
                    (sorted(left, &left_keys)?, sorted(right, &right_keys)?, vec![order; keys.len()]);
                return Ok(Arc::new(SortMergeJoinExec::try_new(left, right, keys, filter, *kind, order, *nulls)?));
            }
        }
        // One shared table spares an exchange and keeps the streamed rows' order, but one thread builds it.
        let (held, streamed) = (held.estimate.rows, streamed.estimate.rows);
        let is_shared = held < MIN_PARTITIONED_ROWS || held * (self.threads() / 2) as f64 <= streamed;
        let (mode, (left, right)) =
            if is_shared { (PartitionMode::CollectLeft, shared) } else { (PartitionMode::Partitioned, by_keys()?) };
        let join = HashJoinExecBuilder::new(left, right, keys, *kind).with_filter(filter).with_null_equality(*nulls);
        let join = join.with_partition_mode(mode).build()?;
        if swaps { join.swap_inputs(mode) } else { Ok(Arc::new(join)) }
    }
}

fn range_join(
    planner: &Planner,
    left: &Step,
    right: &Step,
    Condition { kind, keys, filter, .. }: &Condition,
) -> Result<Option<Operator>> {
    let is_large = left.estimate.rows.min(right.estimate.rows) >= MIN_RANGE_ROWS;
    let Some(filter) = filter.as_ref().filter(|_| keys.is_empty() && is_large) else { return Ok(None) };
    let holds_left = match kind {
        JoinType::Inner => left.bytes() <= right.bytes(),
        JoinType::Right => true,
        JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti => false,
        _ => return Ok(None),
    };
    let (held, streamed) = if holds_left { (left, right) } else { (right, left) };
    let Some((held_ends, streamed_ends)) = Ends::in_condition(filter, held, streamed)? else { return Ok(None) };
    let join =
        RangeJoin { kind: *kind, holds_left, held_ends, streamed_ends, filter: join_filter(filter, left, right)? };
    Ok(Some(Arc::new(RangeJoinExec::new(
        Arc::new(join),
        gathered(held.operator.clone()),
        planner.spread(streamed)?.operator,
    ))))
}

/// It is evaluated on just the columns that it reads, the left ones first.
fn join_filter(filter: &Expr, left: &Step, right: &Step) -> Result<JoinFilter> {
    let read = filter.column_refs();
    let places =
        |side: &Step| read.iter().filter_map(|column| side.schema.maybe_index_of_column(column)).sorted().collect_vec();
    let (of_left, of_right) = (places(left), places(right));
    let fields = [(left, &of_left), (right, &of_right)].into_iter().flat_map(|(side, places)| {
        places
            .iter()
            .map(|at| (side.schema.qualified_field(*at).0.cloned(), side.operator.schema().fields()[*at].clone()))
    });
    let schema = DFSchema::new_with_metadata(fields.collect(), HashMap::new())?;
    let places = JoinFilter::build_column_indices(of_left, of_right);
    Ok(JoinFilter::new(compile(filter, &schema)?, places, schema.inner().clone()))
}
