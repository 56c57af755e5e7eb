//! An operator that turns each of its input's streams into another, and what such operators share.

use super::planner::Operator;
use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt64Array};
use arrow::compute::take;
use arrow::datatypes::SchemaRef;
use datafusion::common::float_semantics::normalize_floats;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use futures::StreamExt;
use mlv_spark::{BATCH_ROWS, BatchStream};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub(super) type Compiled = Arc<dyn PhysicalExpr>;

#[derive(Clone)]
pub(super) struct StageExec {
    label: String,
    input: Operator,
    properties: Arc<PlanProperties>,
    run: Arc<dyn Fn(BatchStream, Arc<TaskContext>) -> BatchStream + Send + Sync>,
}

impl StageExec {
    /// `label` is what `EXPLAIN` shows.
    pub fn over(
        input: Operator,
        label: String,
        (known, partitions): (EquivalenceProperties, Partitioning),
        run: impl Fn(BatchStream, Arc<TaskContext>) -> BatchStream + Send + Sync + 'static,
    ) -> Operator {
        let properties = PlanProperties::new(known, partitions, EmissionType::Both, Boundedness::Bounded);
        Arc::new(Self { label, input, properties: properties.into(), run: Arc::new(run) })
    }
}

pub(super) fn evaluated(expr: &Compiled, rows: &RecordBatch) -> Result<ArrayRef> {
    expr.evaluate(rows)?.into_array(rows.num_rows())
}

/// Keys whose equal values have equal bits.
pub(super) fn evaluated_keys(keys: &[Compiled], rows: &RecordBatch) -> Result<Vec<ArrayRef>> {
    keys.iter().map(|key| Ok(normalize_floats(&evaluated(key, rows)?))).collect()
}

/// The rows of each batch that a result is given in.
pub(super) fn stretches(rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(BATCH_ROWS).map(move |start| start..rows.min(start + BATCH_ROWS))
}

/// A slice would count as all that it keeps alive, so one of a long array is copied.
pub(super) fn stretch_of(array: &ArrayRef, rows: &Range<usize>) -> Result<ArrayRef> {
    Ok(match array.len() > 2 * BATCH_ROWS {
        true => take(array, &UInt64Array::from_iter_values(rows.start as u64..rows.end as u64), None)?,
        false => array.slice(rows.start, rows.len()),
    })
}

pub(super) fn batch_of(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
}

impl ExecutionPlan for StageExec {
    fn name(&self) -> &str {
        "StageExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Operator> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Compiled) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Operator>) -> Result<Operator> {
        Ok(Arc::new(Self { input: inputs[0].clone(), ..Self::clone(&self) }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let input = self.input.execute(partition, context.clone())?.boxed();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), (self.run)(input, context))))
    }
}

impl DisplayAs for StageExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl fmt::Debug for StageExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}
