//! A join on ranges with no equal keys, such as `time >= opens AND time < closes`, which a nested loop would do in
//! quadratic time. One input is held in order of its ranges. They only propose pairs, and the whole condition decides.

use super::exchange::partitions;
use super::planner::Operator;
use super::ranges::{Ends, Ranges};
use super::stage::batch_of;
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, UInt32Array, new_null_array};
use arrow::compute::{concat_batches, filter, take};
use arrow::datatypes::SchemaRef;
use datafusion::common::JoinSide;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::JoinType;
use datafusion::physical_expr::{Distribution, EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter, build_join_schema};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use mlv_spark::BATCH_ROWS;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// What a held row's place among the ranges takes.
const RANGE_BYTES: usize = 64;

pub(super) struct RangeJoin {
    /// Only the streamed input's rows can be kept without a match.
    pub kind: JoinType,
    pub holds_left: bool,
    pub held_ends: Ends,
    pub streamed_ends: Ends,
    pub filter: JoinFilter,
}

pub(super) struct RangeJoinExec {
    join: Arc<RangeJoin>,
    held: Operator,
    streamed: Operator,
    columns: Arc<[ColumnIndex]>,
    properties: Arc<PlanProperties>,
    holding: OnceLock<Holding>,
}

/// Whichever thread comes first reads the held input for all.
type Holding = Shared<BoxFuture<'static, Result<Arc<Held>, Arc<DataFusionError>>>>;

struct Held {
    rows: RecordBatch,
    ranges: Ranges,
    _memory: MemoryReservation,
}

impl RangeJoinExec {
    pub fn new(join: Arc<RangeJoin>, held: Operator, streamed: Operator) -> Self {
        let (left, right) = if join.holds_left { (&held, &streamed) } else { (&streamed, &held) };
        let (schema, columns) = build_join_schema(&left.schema(), &right.schema(), &join.kind);
        let partitions = Partitioning::UnknownPartitioning(partitions(&streamed));
        let equivalences = EquivalenceProperties::new(Arc::new(schema));
        let properties = PlanProperties::new(equivalences, partitions, EmissionType::Incremental, Boundedness::Bounded);
        Self { join, held, streamed, columns: columns.into(), properties: properties.into(), holding: OnceLock::new() }
    }
}

async fn hold(input: Operator, join: Arc<RangeJoin>, context: Arc<TaskContext>) -> Result<Arc<Held>> {
    let memory = MemoryConsumer::new("a range join").register(context.memory_pool());
    let (mut stream, mut batches) = (input.execute(0, context)?, Vec::new());
    while let Some(batch) = stream.try_next().await? {
        memory.try_grow(super::held_bytes(&batch) + batch.num_rows() * RANGE_BYTES)?;
        batches.push(batch);
    }
    let rows = concat_batches(&input.schema(), &batches)?;
    Ok(Arc::new(Held { ranges: Ranges::new(join.held_ends.of(&rows)?), rows, _memory: memory }))
}

/// One streamed batch, giving its results a batch at a time.
struct Probe {
    join: Arc<RangeJoin>,
    held: Arc<Held>,
    schema: SchemaRef,
    columns: Arc<[ColumnIndex]>,
    rows: RecordBatch,
    ends: Vec<Option<(f64, f64)>>,
    next_row: usize,
    /// Pairs of a held and a streamed row, yet to be tested.
    proposed: (Vec<u32>, Vec<u32>),
    /// `None` once the rows that it decides have been given.
    is_matched: Option<Vec<bool>>,
}

impl Probe {
    fn next(&mut self) -> Result<Option<RecordBatch>> {
        let (held, streamed) = &mut self.proposed;
        while held.len() < BATCH_ROWS && self.next_row < self.ends.len() {
            self.ends[self.next_row].into_iter().for_each(|ends| self.held.ranges.overlapping(ends, held));
            streamed.resize(held.len(), self.next_row as u32);
            self.next_row += 1;
        }
        if held.is_empty() {
            return self.is_matched.take().map(|is_matched| self.decided_by(&is_matched)).transpose();
        }
        let start = held.len().saturating_sub(2 * BATCH_ROWS);
        let (held, streamed) = (UInt32Array::from(held.split_off(start)), UInt32Array::from(streamed.split_off(start)));
        let condition = &self.join.filter;
        let pairs = self.gather(condition.schema(), condition.column_indices(), Some(&held), &streamed)?;
        let passes = condition.expression().evaluate(&pairs)?.into_array(held.len())?;
        let passes: &BooleanArray = passes.as_boolean();
        let (held, streamed) = (filter(&held, passes)?, filter(&streamed, passes)?);
        let (held, streamed): (&UInt32Array, &UInt32Array) = (held.as_primitive(), streamed.as_primitive());
        if let Some(is_matched) = &mut self.is_matched {
            streamed.values().iter().for_each(|row| is_matched[*row as usize] = true);
        }
        match self.join.kind {
            JoinType::LeftSemi | JoinType::LeftAnti => Ok(Some(RecordBatch::new_empty(self.schema.clone()))),
            _ => self.gather(&self.schema, &self.columns, Some(held), streamed).map(Some),
        }
    }

    /// The streamed rows that are given alone.
    fn decided_by(&self, is_matched: &[bool]) -> Result<RecordBatch> {
        let (is_inner, wanted) = (self.join.kind == JoinType::Inner, self.join.kind == JoinType::LeftSemi);
        let rows = (0..).zip(is_matched).filter(|(_, is_matched)| !is_inner && **is_matched == wanted);
        self.gather(&self.schema, &self.columns, None, &UInt32Array::from_iter_values(rows.map(|(row, _)| row)))
    }

    fn gather(
        &self,
        schema: &SchemaRef,
        columns: &[ColumnIndex],
        held: Option<&UInt32Array>,
        streamed: &UInt32Array,
    ) -> Result<RecordBatch> {
        let column = |ColumnIndex { index, side }: &ColumnIndex| match held {
            _ if (*side == JoinSide::Left) != self.join.holds_left => take(self.rows.column(*index), streamed, None),
            Some(held) => take(self.held.rows.column(*index), held, None),
            None => Ok(new_null_array(self.held.rows.column(*index).data_type(), streamed.len())),
        };
        let arrays: Vec<ArrayRef> = columns.iter().map(column).collect::<Result<_, _>>()?;
        batch_of(schema, arrays, streamed.len())
    }
}

impl ExecutionPlan for RangeJoinExec {
    fn name(&self) -> &str {
        "RangeJoinExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Operator> {
        vec![&self.held, &self.streamed]
    }

    fn required_input_distribution(&self) -> Vec<Distribution> {
        vec![Distribution::SinglePartition, Distribution::UnspecifiedDistribution]
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        visit(self.join.filter.expression())
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Operator>) -> Result<Operator> {
        Ok(Arc::new(Self::new(self.join.clone(), inputs[0].clone(), inputs[1].clone())))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let holding = || hold(self.held.clone(), self.join.clone(), context.clone()).map_err(Arc::new).boxed().shared();
        let holding = self.holding.get_or_init(holding).clone().map_err(DataFusionError::Shared);
        let (join, schema, columns) = (self.join.clone(), self.schema(), self.columns.clone());
        let results = move |held: Arc<Held>, rows: RecordBatch| {
            let (ends, is_matched) = (join.streamed_ends.of(&rows)?, Some(vec![false; rows.num_rows()]));
            let (join, schema, columns, proposed) = (join.clone(), schema.clone(), columns.clone(), Default::default());
            let mut probe = Probe { join, held, schema, columns, rows, ends, next_row: 0, proposed, is_matched };
            Ok(futures::stream::iter(std::iter::from_fn(move || probe.next().transpose())))
        };
        let streamed = self.streamed.execute(partition, context)?;
        let joined = holding
            .map_ok(|held| streamed.map(move |rows| -> Result<_> { results(held.clone(), rows?) }).try_flatten());
        let joined = joined.try_flatten_stream().try_filter(|rows| std::future::ready(rows.num_rows() > 0));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), joined)))
    }
}

impl DisplayAs for RangeJoinExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl fmt::Debug for RangeJoinExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RangeJoinExec: join_type={}, filter={}", self.join.kind, self.join.filter.expression())
    }
}
