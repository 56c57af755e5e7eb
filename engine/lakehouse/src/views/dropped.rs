//! The rows that a view's constraints kept out: a small Delta table for each refresh, which the view's state names.

use super::constraints::verdicts;
use super::definition::{Constraint, LakeView};
use crate::catalog::Lake;
use crate::error::{Result, bail};
use crate::job::Job;
use crate::scan::DeltaScan;
use arrow::array::{ListBuilder, RecordBatch, StringViewBuilder};
use arrow::compute::BatchCoalescer;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::TableProvider;
use mlv_delta::{DataWriter, Metadata, Transaction};
use object_store::path::Path;
use std::sync::Arc;

/// Every dropped row is counted, and this many a view are kept.
pub(super) const MAX_KEPT_ROWS: u64 = 10_000;

fn folder(table_id: &str) -> Path {
    Path::from_iter(["_mlv", "dropped", table_id])
}

/// The view's columns, then the names of the constraints that the row broke.
fn schema(view: &Metadata) -> Result<SchemaRef> {
    let columns = view.schema()?.logical.fields().clone();
    let mut name = "_violations".to_owned();
    while columns.iter().any(|column| column.name().eq_ignore_ascii_case(&name)) {
        name.insert(0, '_');
    }
    let violations = Field::new(name, DataType::new_list(DataType::Utf8View, true), true);
    Ok(Arc::new(Schema::new([columns.to_vec(), vec![violations.into()]].concat())))
}

/// Stores rows that still have their verdicts, and gives the name for the view's state to hold.
pub(super) async fn store(
    lake: &Lake,
    view: &Metadata,
    constraints: &[Constraint],
    mut rows: BatchCoalescer,
) -> Result<String> {
    let (schema, name) = (schema(view)?, uuid::Uuid::new_v4().to_string());
    let (table, mut metadata) = (lake.table(folder(&view.id).join(name.as_str())), Metadata::new(lake.now_ms()));
    let fields = schema.fields().iter().map(|field| mlv_delta::Field::from_arrow(field.name(), field.data_type()));
    metadata.set_columns(fields.collect::<Result<_, _>>()?, &[])?;
    let mut writer = DataWriter::new(table.clone(), &metadata, lake.now_ms())?;
    rows.finish_buffered_batch()?;
    while let Some(batch) = rows.next_completed_batch() {
        writer.write(&with_violations(&batch, constraints, &schema)?).await?;
    }
    writer.finish().await?;
    let mut transaction = Transaction::new(table, None, "WRITE");
    (transaction.metadata, transaction.adds) = (Some(metadata), writer.files().to_vec());
    transaction.commit(lake.now_ms()).await?;
    Ok(name)
}

fn with_violations(batch: &RecordBatch, constraints: &[Constraint], schema: &SchemaRef) -> Result<RecordBatch> {
    let width = schema.fields().len() - 1;
    let (passes, mut names) = (verdicts(batch, width), ListBuilder::new(StringViewBuilder::new()));
    for row in 0..batch.num_rows() {
        let broken = constraints.iter().zip(&passes).filter(|(_, passed)| !passed.value(row));
        names.append_value(broken.map(|(constraint, _)| Some(&constraint.name)));
    }
    let columns = [&batch.columns()[..width], &[Arc::new(names.finish()) as _]].concat();
    Ok(RecordBatch::try_new(schema.clone(), columns)?)
}

/// Deletes one refresh's dropped rows, or all of a view's.
pub(crate) async fn remove(lake: &Lake, table_id: &str, name: Option<&str>) -> Result<()> {
    let folder = name.into_iter().fold(folder(table_id), Path::join);
    lake.delete_folder(&folder).await
}

pub(crate) async fn provider(job: &Job, view: &LakeView) -> Result<Arc<dyn TableProvider>> {
    let metadata = &view.snapshot.metadata;
    let Some(name) = &view.state.dropped else {
        return Ok(mlv_spark::memory_table(RecordBatch::new_empty(schema(metadata)?)));
    };
    if view.state.rows_dropped > MAX_KEPT_ROWS {
        job.notice(format!(
            "{} dropped {} rows, and keeps {MAX_KEPT_ROWS} of them.",
            view.name, view.state.rows_dropped
        ));
    }
    match job.lake.table(folder(&metadata.id).join(name.as_str())).load(None).await? {
        Some(snapshot) => Ok(DeltaScan::provider(job, snapshot)),
        None => bail!(
            "MLV_DROPPED_ROWS_MISSING",
            "The rows that {0} dropped are not in this lake. Run REFRESH MATERIALIZED LAKE VIEW {0} FULL.",
            view.name
        ),
    }
}
