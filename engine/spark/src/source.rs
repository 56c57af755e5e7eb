//! The leaf of every plan: streams of batches from wherever the engine gets them.

use crate::values::nan::with_one_nan;
use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{
    Expr, LogicalPlan, LogicalPlanBuilder, TableProviderFilterPushDown, TableScan, TableSource,
};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType, SchedulingType};
use datafusion::physical_plan::statistics::StatisticsArgs;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use std::any::Any;
use std::fmt;
use std::sync::Arc;

pub const BATCH_ROWS: usize = 8192;

pub type BatchStream = BoxStream<'static, Result<RecordBatch>>;

/// Called before each batch leaves a source. It lets other work run, and fails once the statement
/// is canceled. The engine puts one in the session's configuration.
pub struct Pacer(pub Box<dyn Fn() -> BoxFuture<'static, crate::Result<()>> + Send + Sync>);

/// Rows that a plan can scan.
pub trait RowSource: Any + Send + Sync {
    fn schema(&self) -> SchemaRef;

    /// About how many there are, if that is known.
    fn rows(&self) -> Option<u64> {
        None
    }

    /// About the least and greatest of a column's values, as its type stores them, if they are numbers or times.
    fn extent(&self, _column: usize) -> Option<(f64, f64)> {
        None
    }

    /// It may skip rows that fail a filter, and need not.
    fn scan(&self, columns: Vec<usize>, filters: &[Expr], threads: usize) -> Result<SourceExec>;
}

struct Scanned(Arc<dyn RowSource>);

impl TableSource for Scanned {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }
}

pub fn scan_of(name: &str, source: Arc<dyn RowSource>) -> Result<LogicalPlan> {
    LogicalPlanBuilder::scan(datafusion::common::TableReference::bare(name), Arc::new(Scanned(source)), None)?.build()
}

/// What a scan made by [`scan_of`] reads.
pub fn source_of(scan: &TableScan) -> Option<&Arc<dyn RowSource>> {
    (&*scan.source as &dyn Any).downcast_ref::<Scanned>().map(|scanned| &scanned.0)
}

/// A query with random values, whose readers must all get the same rows. No filter is pushed into it, and the engine's
/// planner runs it.
pub struct Drawn(pub LogicalPlan);

impl Drawn {
    pub fn read_by(plan: &LogicalPlan) -> Option<&Self> {
        let LogicalPlan::TableScan(scan) = plan else { return None };
        (&*scan.source as &dyn Any).downcast_ref()
    }
}

impl TableSource for Drawn {
    fn schema(&self) -> SchemaRef {
        self.0.schema().inner().clone()
    }
}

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

    /// Sizes guide parallelism, and an exact one answers `count(*)`.
    pub fn with_rows(mut self, rows: Precision<usize>) -> Self {
        let row_bytes = guessed_row_bytes(&self.schema());
        self.statistics.num_rows = rows;
        self.statistics.total_byte_size = rows.map(|rows| rows.saturating_mul(row_bytes)).to_inexact();
        self
    }
}

pub fn guessed_row_bytes(schema: &Schema) -> usize {
    schema.fields().iter().map(|field| field.data_type().primitive_width().unwrap_or(24)).sum()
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

pub fn memory_table(batch: RecordBatch) -> Arc<dyn RowSource> {
    let (schema, rows) = (batch.schema(), batch.num_rows() as u64);
    Arc::new(Generated { schema, rows, slice: Arc::new(move |start, count| Ok(batch.slice(start as usize, count))) })
}

impl RowSource for Generated {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<u64> {
        Some(self.rows)
    }

    fn scan(&self, columns: Vec<usize>, _: &[Expr], _: usize) -> Result<SourceExec> {
        let (schema, rows, slice, step) = (self.schema.project(&columns)?, self.rows, self.slice.clone(), BATCH_ROWS);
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
        Ok(SourceExec::new(format!("Rows: {rows}"), Arc::new(schema), 1, open).with_rows(known))
    }
}
