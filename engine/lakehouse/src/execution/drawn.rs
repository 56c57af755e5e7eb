//! A CTE with random values is computed once however often it is read, as in Spark, so that its readers agree.

use super::exchange::gathered;
use super::held_bytes;
use super::planner::{Operator, Order, Planner, Step};
use arrow::array::RecordBatch;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::logical_expr::{Expr, TableScan};
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use mlv_spark::{Drawn, SourceExec};
use std::collections::HashMap;
use std::sync::Arc;

type Drawing = Shared<BoxFuture<'static, Result<Arc<(Vec<RecordBatch>, MemoryReservation)>, Arc<DataFusionError>>>>;

/// Those of one plan, by their address.
#[derive(Default)]
pub(super) struct Draws {
    readers: HashMap<usize, usize>,
    planned: parking_lot::Mutex<HashMap<usize, (Step, Drawing)>>,
}

fn address(drawn: &Drawn) -> usize {
    std::ptr::from_ref(drawn).addr()
}

impl Draws {
    /// Says whether this is its first reader.
    pub fn count_reader(&mut self, drawn: &Drawn) -> bool {
        *self.readers.entry(address(drawn)).and_modify(|count| *count += 1).or_insert(1) == 1
    }
}

async fn draw(rows: Operator, context: Arc<TaskContext>) -> Result<Arc<(Vec<RecordBatch>, MemoryReservation)>> {
    let memory = MemoryConsumer::new("a CTE").register(context.memory_pool());
    let count = |batch: RecordBatch| std::future::ready(memory.try_grow(held_bytes(&batch)).map(|()| batch));
    let batches = rows.execute(0, context)?.and_then(count).try_collect().await?;
    Ok(Arc::new((batches, memory)))
}

impl Planner<'_> {
    pub fn drawn(&self, drawn: &Drawn, scan: &TableScan) -> Result<Step> {
        let plan = || self.plan(&self.job.optimized(&drawn.0)?, Order::Kept);
        let step = match self.draws.readers.get(&address(drawn)) {
            Some(2..) => self.shared(drawn, plan)?,
            _ => plan()?,
        };
        let all = step.schema.columns();
        let picks = scan.projection.clone().unwrap_or_else(|| (0..all.len()).collect());
        let picks: Vec<_> = picks.into_iter().map(|at| Expr::Column(all[at].clone())).collect();
        step.projected(&picks, scan.projected_schema.clone())
    }

    fn shared(&self, drawn: &Drawn, plan: impl Fn() -> Result<Step>) -> Result<Step> {
        let known = self.draws.planned.lock().get(&address(drawn)).cloned();
        let (step, drawing) = match known {
            Some(known) => known,
            None => {
                let step = plan()?;
                let drawing = draw(gathered(step.operator.clone()), self.job.task_context());
                (step, drawing.map_err(Arc::new).boxed().shared())
            }
        };
        self.draws.planned.lock().insert(address(drawn), (step.clone(), drawing.clone()));
        let open = move |_| {
            let batches = drawing.clone().map_err(DataFusionError::Shared);
            let each = |all: Arc<(Vec<RecordBatch>, _)>| {
                futures::stream::iter((0..all.0.len()).map(move |at| Ok(all.0[at].clone())))
            };
            batches.map_ok(each).try_flatten_stream().boxed()
        };
        let operator = SourceExec::new("A CTE's rows, computed once".into(), step.operator.schema(), 1, open);
        Ok(Step { operator: Arc::new(operator), ..step })
    }
}
