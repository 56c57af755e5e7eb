//! Runs logical plans on DataFusion.

use crate::error::Result;
use crate::job::Job;
use crate::rows::Rows;
use crate::{World, optimizer};
use arrow::array::RecordBatch;
use arrow::compute::BatchCoalescer;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::memory_pool::{GreedyMemoryPool, MemoryConsumer, MemoryReservation};
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::execution::{SendableRecordBatchStream, SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, displayable};
use datafusion::prelude::SessionConfig;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use mlv_spark::{Pacer, Plan, SourceExec};
use std::sync::Arc;

pub(crate) const BATCH_ROWS: usize = 8192;

pub(crate) fn runtime(world: &World) -> Result<Arc<RuntimeEnv>> {
    let disk = if world.can_spill { DiskManagerMode::OsTmpDirectory } else { DiskManagerMode::Disabled };
    let builder = RuntimeEnvBuilder::new().with_memory_pool(Arc::new(GreedyMemoryPool::new(world.memory_bytes)));
    Ok(builder.with_disk_manager_builder(DiskManagerBuilder::default().with_mode(disk)).build_arc()?)
}

impl Job {
    /// It has no functions and no analyzer: the resolver has already bound the first and done the second's work.
    fn state(&self) -> SessionState {
        let job = self.clone();
        let pacer = Pacer(Box::new(move || {
            let job = job.clone();
            async move { Ok(job.pace().await?) }.boxed()
        }));
        let mut config = SessionConfig::new()
            .with_target_partitions(self.lake.threads)
            .with_batch_size(BATCH_ROWS)
            .with_create_default_catalog_and_schema(false)
            .with_extension(Arc::new(pacer));
        let options = config.options_mut();
        options.execution.skip_physical_aggregate_schema_check = true;
        options.execution.use_row_number_estimates_to_optimize_partitioning = true;
        // No scan here takes dynamic filters, so computing them is waste.
        options.optimizer.enable_dynamic_filter_pushdown = false;
        options.optimizer.enable_join_dynamic_filter_pushdown = false;
        options.optimizer.enable_topk_dynamic_filter_pushdown = false;
        options.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
        let builder = SessionStateBuilder::new().with_config(config).with_runtime_env(self.lake.runtime.clone());
        builder
            .with_analyzer_rules(Vec::new())
            .with_optimizer_rules(optimizer::logical_rules())
            .with_physical_optimizer_rules(optimizer::physical_rules())
            .build()
    }

    pub fn optimized(&self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        Ok(self.state().optimize(plan)?)
    }

    /// The streams that together hold the plan's rows.
    pub async fn streams(&self, plan: &LogicalPlan) -> Result<Vec<SendableRecordBatchStream>> {
        let state = self.state();
        let (physical, context) = (state.create_physical_plan(plan).await?, state.task_ctx());
        let partitions = 0..physical.output_partitioning().partition_count();
        partitions.map(|partition| Ok(physical.execute(partition, context.clone())?)).collect()
    }

    /// It spills where it can, as a query's sort does.
    pub fn sorted_by_last_column(&self, source: SourceExec) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let source: Arc<dyn ExecutionPlan> = Arc::new(source);
        let key = Arc::new(Column::new("key", source.schema().fields().len() - 1));
        let sort = SortExec::new([PhysicalSortExpr::new_default(key)].into(), source);
        Ok(sort.execute(0, self.state().task_ctx())?.err_into().boxed())
    }

    pub async fn explain(&self, plan: &Plan) -> Result<String> {
        let physical: Arc<dyn ExecutionPlan> = self.state().create_physical_plan(plan.logical()).await?;
        Ok(displayable(physical.as_ref()).indent(false).to_string())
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
        let (batches, held) = self.collect_batches(plan.logical()).await?;
        Ok(Rows { columns: plan.columns(), batches, _held: Some(held) })
    }

    pub async fn collect_batches(&self, plan: &LogicalPlan) -> Result<(Vec<RecordBatch>, Arc<MemoryReservation>)> {
        let held = Arc::new(MemoryConsumer::new("the result").register(&self.lake.runtime.memory_pool));
        let parts =
            self.streams(plan).await?.into_iter().map(|stream| self.spawn(gather(self.clone(), stream, held.clone())));
        let batches = futures::future::try_join_all(parts.collect::<Vec<_>>()).await?.concat();
        Ok((batches, held))
    }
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
