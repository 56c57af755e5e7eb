//! Runs logical plans on DataFusion's operators.
//!
//! ```text
//! logical plan ──rules──▶ logical plan ──planner──▶ operators ──rules──▶ streams
//!                                           │
//!                  join_order, joins, grouping, windows ──▶ estimate, exchange
//! ```

mod choices;
mod drawn;
mod estimate;
mod exchange;
mod fallback;
mod first_rows;
mod grouping;
mod join_order;
mod joins;
mod planner;
mod pool;
mod projection;
mod range_join;
mod ranges;
mod rules;
mod stage;
mod windows;

pub(crate) use estimate::magnitude;
pub(crate) use fallback::Fallback;
pub(crate) use planner::compile;

use crate::World;
use crate::error::Result;
use crate::job::Job;
use crate::rows::Rows;
use arrow::array::RecordBatch;
use arrow::compute::BatchCoalescer;
use datafusion::execution::config::SessionConfig;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::memory_pool::{GreedyMemoryPool, MemoryConsumer, MemoryPool, MemoryReservation};
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{Optimizer, OptimizerContext};
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_optimizer::sanity_checker::check_plan_tree_sanity;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlan, displayable};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use mlv_spark::{BATCH_ROWS, Pacer, Plan, SourceExec};
use planner::Planner;
use pool::SpillingPool;
use std::sync::{Arc, LazyLock};

/// A browser has neither threads nor a disk. Knowing so keeps the operators for them out of the download.
const IS_NATIVE: bool = !cfg!(target_family = "wasm");

pub(crate) fn runtime(world: &World) -> Result<Arc<RuntimeEnv>> {
    let (disk, pool): (_, Arc<dyn MemoryPool>) = match world.can_spill {
        true => (DiskManagerMode::OsTmpDirectory, Arc::new(SpillingPool::new(world.memory_bytes, world.threads))),
        false => (DiskManagerMode::Disabled, Arc::new(GreedyMemoryPool::new(world.memory_bytes))),
    };
    let files = pool::files_merged_at_once(world.memory_bytes, world.threads);
    let disk = DiskManagerBuilder::default().with_mode(disk).with_max_spill_merge_fan_in(files);
    Ok(RuntimeEnvBuilder::new().with_memory_pool(pool).with_disk_manager_builder(disk).build_arc()?)
}

static CONFIG: LazyLock<SessionConfig> = LazyLock::new(|| SessionConfig::new().with_batch_size(BATCH_ROWS));

impl Job {
    /// It has no functions: the resolver has already bound them.
    fn task_context(&self) -> Arc<TaskContext> {
        let job = self.clone();
        let pacer = Pacer(Box::new(move || {
            let job = job.clone();
            async move { Ok(job.pace().await?) }.boxed()
        }));
        let (config, runtime) = (CONFIG.clone().with_extension(Arc::new(pacer)), self.lake.runtime.clone());
        let (id, scalar, higher_order, aggregate, window) = Default::default();
        Arc::new(TaskContext::new(None, id, config, scalar, higher_order, aggregate, window, runtime))
    }

    /// Its joins are as they were written, whatever the tables' sizes.
    pub fn optimized(&self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        let context = OptimizerContext::new_with_config_options(CONFIG.options().clone());
        Ok(Optimizer::with_rules(rules::logical_rules()).optimize(plan.clone(), &context, |_, _| {})?)
    }

    fn operators(&self, plan: &LogicalPlan) -> Result<Arc<dyn ExecutionPlan>> {
        let planned = Planner::plan_all(self, &self.optimized(plan)?)?;
        let rules = rules::physical_rules();
        let operators = rules.iter().try_fold(planned, |plan, rule| rule.optimize(plan, CONFIG.options()))?;
        check_plan_tree_sanity(&operators, &CONFIG.options().optimizer)?;
        Ok(operators)
    }

    /// The streams that together hold the plan's rows.
    pub fn streams(&self, plan: &LogicalPlan) -> Result<Vec<SendableRecordBatchStream>> {
        let (operators, context) = (self.operators(plan)?, self.task_context());
        let partitions = 0..exchange::partitions(&operators);
        partitions.map(|partition| Ok(operators.execute(partition, context.clone())?)).collect()
    }

    /// It spills where it can, as a query's sort does.
    pub fn sorted_by_last_column(&self, source: SourceExec) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let source: Arc<dyn ExecutionPlan> = Arc::new(source);
        let key = Arc::new(Column::new("key", source.schema().fields().len() - 1));
        let sort = SortExec::new([PhysicalSortExpr::new_default(key)].into(), source);
        Ok(sort.execute(0, self.task_context())?.err_into().boxed())
    }

    pub fn explain(&self, plan: &Plan) -> Result<String> {
        Ok(displayable(&*self.operators(plan.logical())?).indent(false).to_string())
    }

    /// Runs work beside the caller. Dropping the future stops it.
    pub fn spawn<T, W>(&self, work: W) -> futures::future::RemoteHandle<T>
    where
        T: Send + 'static,
        W: Future<Output = T> + Send + 'static,
    {
        let (task, handle) = work.remote_handle();
        self.lake.host.spawn(task.boxed());
        handle
    }

    /// All the plan's rows, held against the memory pool until they are dropped.
    pub async fn collect(&self, plan: &Plan) -> Result<Rows> {
        let (batches, held) = self.with_fallback(|| self.collect_batches(plan.logical())).await?;
        Ok(Rows { columns: plan.columns(), batches, _held: Some(held) })
    }

    pub async fn collect_batches(&self, plan: &LogicalPlan) -> Result<(Vec<RecordBatch>, Arc<MemoryReservation>)> {
        let held = Arc::new(MemoryConsumer::new("the result").register(&self.lake.runtime.memory_pool));
        let parts =
            self.streams(plan)?.into_iter().map(|stream| self.spawn(gather(self.clone(), stream, held.clone())));
        let batches = futures::future::try_join_all(parts.collect::<Vec<_>>()).await?.concat();
        Ok((batches, held))
    }
}

/// What a batch takes in an operator that gathers its input, and then copies it into one.
fn held_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(mlv_delta::bytes_in_use).sum::<usize>().saturating_mul(2)
}

/// Coalescing copies the rows, so that a few of them do not keep a whole page of strings alive.
async fn gather(
    job: Job,
    mut stream: SendableRecordBatchStream,
    held: Arc<MemoryReservation>,
) -> Result<Vec<RecordBatch>> {
    let (mut coalescer, mut batches) = (None, Vec::new());
    loop {
        let next = stream.try_next().await?;
        let is_last = next.is_none();
        let schema = next.as_ref().map_or(stream.schema(), |batch| batch.schema());
        let coalescer = coalescer.get_or_insert_with(|| BatchCoalescer::new(schema, BATCH_ROWS));
        match next {
            Some(batch) => coalescer.push_batch(batch)?,
            None => coalescer.finish_buffered_batch()?,
        }
        while let Some(batch) = coalescer.next_completed_batch() {
            held.try_grow(batch.get_array_memory_size())?;
            batches.push(batch);
        }
        if is_last {
            return Ok(batches);
        }
        job.pace().await?;
    }
}
