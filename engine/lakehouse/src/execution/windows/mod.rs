//! Plans window functions. Sorted rows are gathered until some partitions are whole, and those are worked on together.
//! DataFusion's own operator goes row by row, but need not hold a whole partition, so it is the fallback.

mod calls;

use super::exchange::{partitions, sorted, sorted_apart};
use super::planner::{Operator, PROPS, Planner, Step};
use super::stage::{Compiled, StageExec, batch_of, evaluated_keys, stretch_of, stretches};
use super::{IS_NATIVE, held_bytes};
use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::{concat, concat_batches, partition};
use arrow::datatypes::{Schema, SchemaRef};
use calls::{Call, Chunk};
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::logical_expr::Window;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalSortExpr};
use datafusion::physical_plan::windows::BoundedWindowAggExec;
use datafusion::physical_plan::{ExecutionPlanProperties, InputOrderMode};
use datafusion::physical_planner::create_window_expr;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use mlv_spark::{BATCH_ROWS, BatchStream};
use std::sync::Arc;

/// Calls that share their partitions and order.
struct Windows {
    calls: Vec<Call>,
    keys: Vec<Compiled>,
    order: Vec<Compiled>,
    schema: SchemaRef,
}

impl Planner<'_> {
    pub(super) fn window(&self, window: &Window, input: &Step) -> Result<Operator> {
        let compile = |expr| create_window_expr(expr, &window.schema, &PROPS, &Default::default());
        let compiled: Vec<_> = window.window_expr.iter().map(compile).try_collect()?;
        let (keys, order) = (compiled[0].partition_by().to_vec(), compiled[0].order_by().to_vec());
        let rows = self.in_window_order(input, &keys, &order)?;
        let has_choice = self.job.lake.spills_past.is_some() && compiled.iter().all(|call| call.uses_bounded_memory());
        if IS_NATIVE && has_choice && !self.job.fallback.may_risk() {
            return Ok(Arc::new(BoundedWindowAggExec::try_new(compiled, rows, InputOrderMode::Sorted, true)?));
        }
        let mut fields = rows.schema().fields().to_vec();
        for call in &compiled {
            fields.push(call.field()?);
        }
        let schema = Arc::new(Schema::new(fields));
        let label = format!("WindowExec: calls=[{}]", compiled.iter().map(|call| call.name()).join(", "));
        let known = EquivalenceProperties::new(schema.clone()).extend(rows.equivalence_properties().clone())?;
        let calls = window.window_expr.iter().zip(compiled).map(|(call, compiled)| Call::of(call, compiled, input));
        let order = order.into_iter().map(|key| key.expr).collect();
        let windows = Arc::new(Windows { calls: calls.try_collect()?, keys, order, schema });
        let shares = rows.output_partitioning().clone();
        Ok(StageExec::over(rows, label, (known, shares), move |input, context| run(windows.clone(), input, &context)))
    }

    fn in_window_order(&self, input: &Step, keys: &[Compiled], order: &[PhysicalSortExpr]) -> Result<Operator> {
        let by_keys = keys.iter().cloned().map(PhysicalSortExpr::new_default);
        let (mut rows, order) = (input.operator.clone(), by_keys.chain(order.iter().cloned()).collect());
        if keys.is_empty() {
            return sorted(rows, order, None);
        }
        let is_worth_sharing = partitions(&rows) == 1 && input.estimate.rows > BATCH_ROWS as f64;
        if is_worth_sharing || !self.is_together(&rows, keys) {
            rows = self.shared_by(rows, keys.to_vec())?;
        }
        sorted_apart(rows, order, None)
    }
}

struct Gathering {
    windows: Arc<Windows>,
    input: stream::Fuse<BatchStream>,
    /// The rows of a partition that may go on, and the keys of its last.
    open: Vec<RecordBatch>,
    last_keys: Vec<ArrayRef>,
    memory: MemoryReservation,
}

fn run(windows: Arc<Windows>, input: BatchStream, context: &TaskContext) -> BatchStream {
    let memory = MemoryConsumer::new("a window").register(context.memory_pool());
    let gathering = Gathering { windows, input: input.fuse(), open: Vec::new(), last_keys: Vec::new(), memory };
    let step = |mut gathering: Gathering| async move {
        let Some(rows) = gathering.whole_partitions().await? else { return Result::Ok(None) };
        Result::<_>::Ok(Some((gathering.windows.results(&rows)?, gathering)))
    };
    stream::try_unfold(gathering, step).try_flatten().boxed()
}

impl Gathering {
    async fn whole_partitions(&mut self) -> Result<Option<RecordBatch>> {
        self.memory.try_resize(self.open.iter().map(held_bytes).sum())?;
        let mut rest = Vec::new();
        while let Some(batch) = self.input.try_next().await? {
            if batch.num_rows() == 0 {
                continue;
            }
            self.memory.try_grow(held_bytes(&batch))?;
            let Some(start) = self.last_start(&batch)? else {
                self.open.push(batch);
                continue;
            };
            self.open.push(batch.slice(0, start));
            rest.push(batch.slice(start, batch.num_rows() - start));
            break;
        }
        let whole = std::mem::replace(&mut self.open, rest);
        Ok(whole.first().map(|first| concat_batches(first.schema_ref(), &whole)).transpose()?)
    }

    /// Where the batch's last partition starts, unless it is the one that was open.
    fn last_start(&mut self, batch: &RecordBatch) -> Result<Option<usize>> {
        let keys = evaluated_keys(&self.windows.keys, batch)?;
        let before =
            std::mem::replace(&mut self.last_keys, keys.iter().map(|key| key.slice(key.len() - 1, 1)).collect());
        if keys.is_empty() {
            return Ok(None);
        }
        if let Some(last) = partition(&keys)?.ranges().pop().filter(|last| last.start > 0) {
            return Ok(Some(last.start));
        }
        let pairs = before.iter().zip(&self.last_keys).map(|(before, now)| concat(&[before, now]));
        let pairs: Vec<ArrayRef> = pairs.try_collect()?;
        Ok((!pairs.is_empty() && partition(&pairs)?.len() > 1).then_some(0))
    }
}

impl Windows {
    fn results(&self, rows: &RecordBatch) -> Result<BatchStream> {
        let (chunk, mut columns) = (Chunk::of(rows, &self.keys, &self.order)?, rows.columns().to_vec());
        for call in &self.calls {
            columns.push(call.evaluate(&chunk)?);
        }
        let (schema, count) = (self.schema.clone(), rows.num_rows());
        if count <= 2 * BATCH_ROWS {
            return Ok(stream::iter([batch_of(&schema, columns, count)]).boxed());
        }
        let batch = move |rows: std::ops::Range<usize>| {
            batch_of(&schema, columns.iter().map(|column| stretch_of(column, &rows)).try_collect()?, rows.len())
        };
        Ok(stream::iter(stretches(count).map(batch)).boxed())
    }
}
