//! The leaf of every plan: streams of batches from wherever the engine gets them.

use crate::values::nan::with_one_nan;
use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType, SchedulingType};
use datafusion::physical_plan::statistics::StatisticsArgs;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use std::fmt;
use std::sync::Arc;

pub type BatchStream = BoxStream<'static, Result<RecordBatch>>;

/// Called before each batch leaves a source. It lets other work run, and fails once the statement
/// is canceled. The engine puts one in the session's configuration.
pub struct Pacer(pub Box<dyn Fn() -> BoxFuture<'static, crate::Result<()>> + Send + Sync>);

type Open = Arc<dyn Fn(usize) -> BatchStream + Send + Sync>;

pub struct SourceExec {
    label: String,
    properties: Arc<PlanProperties>,
    statistics: Statistics,
    open: Open,
}

impl SourceExec {
    /// `open` starts the stream of one of the `partitions`. `label` is what `EXPLAIN` shows.
    pub fn new(
        label: String,
        schema: SchemaRef,
        partitions: usize,
        open: impl Fn(usize) -> BatchStream + Send + Sync + 'static,
    ) -> Self {
        let statistics = Statistics::new_unknown(&schema);
        let partitioning = Partitioning::UnknownPartitioning(partitions);
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            partitioning,
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Self {
            label,
            properties: Arc::new(properties.with_scheduling_type(SchedulingType::Cooperative)),
            statistics,
            open: Arc::new(open),
        }
    }

    /// Sizes guide the choice of join order and parallelism.
    pub fn with_rows(mut self, rows: Precision<usize>) -> Self {
        let row_bytes =
            self.schema().fields().iter().map(|field| field.data_type().primitive_width().unwrap_or(24)).sum::<usize>();
        self.statistics.num_rows = rows;
        self.statistics.total_byte_size = rows.map(|rows| rows.saturating_mul(row_bytes)).to_inexact();
        self
    }
}

impl ExecutionPlan for SourceExec {
    fn name(&self) -> &str {
        "SourceExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn statistics_from_inputs(&self, _: &[Arc<Statistics>], args: &StatisticsArgs) -> Result<Arc<Statistics>> {
        let mut statistics = self.statistics.clone();
        let partitions = self.properties.partitioning.partition_count();
        if args.partition().is_some() && partitions > 1 {
            statistics.num_rows = statistics.num_rows.map(|rows| rows / partitions).to_inexact();
            statistics.total_byte_size = statistics.total_byte_size.map(|bytes| bytes / partitions);
        }
        Ok(Arc::new(statistics))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let pacer = context.session_config().get_extension::<Pacer>();
        let paced = (self.open)(partition).and_then(move |batch| {
            let pause = pacer.as_ref().map(|pacer| pacer.0());
            async move {
                if let Some(pause) = pause {
                    pause.await?;
                }
                Ok(with_standard_nans(batch)?)
            }
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), paced)))
    }
}

/// Every NaN becomes the one that Spark has, so that rows can be compared by their bits.
pub fn with_standard_nans(batch: RecordBatch) -> Result<RecordBatch, arrow::error::ArrowError> {
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    let (schema, columns, _) = batch.into_parts();
    RecordBatch::try_new_with_options(
        schema,
        columns.into_iter().map(with_one_nan).collect::<Result<_, _>>()?,
        &options,
    )
}

impl DisplayAs for SourceExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl fmt::Debug for SourceExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

/// Rows that are made on demand, a range of them at a time.
pub(crate) struct Generated {
    pub schema: SchemaRef,
    pub rows: u64,
    pub slice: Arc<dyn Fn(u64, usize) -> Result<RecordBatch> + Send + Sync>,
}

pub fn memory_table(batch: RecordBatch) -> Arc<dyn TableProvider> {
    let (schema, rows) = (batch.schema(), batch.num_rows() as u64);
    Arc::new(Generated { schema, rows, slice: Arc::new(move |start, count| Ok(batch.slice(start as usize, count))) })
}

#[async_trait]
impl TableProvider for Generated {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns = projection.map_or_else(|| (0..self.schema.fields().len()).collect(), <[usize]>::to_vec);
        let (schema, rows, slice, step) =
            (self.schema.project(&columns)?, self.rows, self.slice.clone(), state.config().batch_size());
        let open = move |_| {
            let (slice, columns) = (slice.clone(), columns.clone());
            let batch =
                move |start: u64| Ok(slice(start, (rows - start).min(step as u64) as usize)?.project(&columns)?);
            futures::stream::iter((0..rows).step_by(step).map(batch)).boxed()
        };
        // Statistics multiply, and must not overflow where `usize` has 32 bits.
        let known = usize::try_from(rows)
            .ok()
            .filter(|rows| *rows < 1 << 15)
            .map_or(Precision::Inexact(rows.min(1 << 30) as usize), Precision::Exact);
        Ok(Arc::new(SourceExec::new(format!("Rows: {rows}"), Arc::new(schema), 1, open).with_rows(known)))
    }
}

impl fmt::Debug for Generated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} generated rows", self.rows)
    }
}
