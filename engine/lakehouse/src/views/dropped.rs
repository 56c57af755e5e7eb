//! The rows that a view's constraints kept out: a small Delta table for each refresh, which the view's state names.

use super::constraints::verdicts;
use super::definition::{Constraint, LakeView};
use super::incremental::{Bag, count, with_schema};
use crate::catalog::Lake;
use crate::error::{Result, bail};
use crate::job::Job;
use crate::scan::{self, DeltaScan};
use arrow::array::{ListBuilder, RecordBatch, StringViewBuilder};
use arrow::compute::BatchCoalescer;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use mlv_delta::{DataWriter, Metadata, Transaction};
use mlv_spark::RowSource;
use object_store::path::Path;
use std::sync::Arc;

/// Every dropped row is counted, and this many a view are kept.
pub(super) const MAX_KEPT_ROWS: u64 = 10_000;

fn folder(table_id: &str) -> Path {
    Path::from_iter(["_mlv", "dropped", table_id])
}

/// The view's columns, then the names of the constraints that the row broke.
pub(super) fn schema(view: &Metadata) -> Result<SchemaRef> {
    let columns = view.schema()?.logical.fields().clone();
    let mut name = "_violations".to_owned();
    while columns.iter().any(|column| column.name().eq_ignore_ascii_case(&name)) {
        name.insert(0, '_');
    }
    let violations = Field::new(name, DataType::new_list(DataType::Utf8View, true), true);
    Ok(Arc::new(Schema::new([columns.to_vec(), vec![violations.into()]].concat())))
}

pub(super) enum Kept {
    Unchanged,
    /// As `dropped_rows` shows them.
    Rows(Vec<RecordBatch>),
}

/// Puts the names of broken constraints in the place of rows' verdicts.
pub(super) fn listed(
    view: &Metadata,
    constraints: &[Constraint],
    rows: Option<BatchCoalescer>,
) -> Result<Vec<RecordBatch>> {
    let Some(mut rows) = rows else { return Ok(Vec::new()) };
    rows.finish_buffered_batch()?;
    let schema = schema(view)?;
    std::iter::from_fn(|| rows.next_completed_batch())
        .map(|batch| with_violations(&batch, constraints, &schema))
        .collect()
}

/// `None` if they are missing, as in a lake that was published without them.
async fn load(job: &Job, view: &LakeView, columns: &Metadata) -> Result<Option<Vec<RecordBatch>>> {
    let Some(name) = &view.state.dropped else { return Ok(Some(Vec::new())) };
    let Some(table) = job.lake.table(folder(&columns.id).join(name.as_str())).load(None).await? else {
        return Ok(None);
    };
    let (job, schema) = (job.metered(), schema(columns)?);
    let (batches, _held) = job.collect_batches(&scan::plan_of(DeltaScan::provider(&job, table))?).await?;
    // A view that ingests files may have gained columns since.
    let column = |batch: &RecordBatch, field: &Field| match batch.column_by_name(field.name()) {
        Some(column) => arrow::compute::cast(column, field.data_type()),
        None => Ok(arrow::array::new_null_array(field.data_type(), batch.num_rows())),
    };
    let fitted = |batch: &RecordBatch| {
        let columns = schema.fields().iter().map(|field| column(batch, field)).collect::<Result<_, _>>()?;
        Ok(RecordBatch::try_new(schema.clone(), columns)?)
    };
    batches.iter().map(fitted).collect::<Result<_>>().map(Some)
}

fn up_to_the_limit(batches: Vec<RecordBatch>) -> Vec<RecordBatch> {
    let take = |room: &mut usize, batch: RecordBatch| {
        let rows = batch.num_rows().min(*room);
        *room -= rows;
        Some(batch.slice(0, rows))
    };
    batches.into_iter().scan(MAX_KEPT_ROWS as usize, take).filter(|batch| batch.num_rows() > 0).collect()
}

pub(super) async fn after_append(
    job: &Job,
    view: &LakeView,
    columns: &Metadata,
    gained: Option<BatchCoalescer>,
) -> Result<Kept> {
    if gained.is_none() || view.state.rows_dropped >= MAX_KEPT_ROWS {
        return Ok(Kept::Unchanged);
    }
    let earlier = load(job, view, columns).await?.unwrap_or_default();
    Ok(Kept::Rows(up_to_the_limit([earlier, listed(columns, &view.definition.constraints, gained)?].concat())))
}

/// `None` if only a rebuild can list the rows, of which there are now `total`.
pub(super) async fn after_change(
    job: &Job,
    view: &LakeView,
    total: u64,
    gained: Option<BatchCoalescer>,
    lost: Option<BatchCoalescer>,
) -> Result<Option<Kept>> {
    let (columns, constraints) = (&view.snapshot.metadata, &view.definition.constraints);
    if lost.is_none() && (gained.is_none() || view.state.rows_dropped > MAX_KEPT_ROWS) {
        return Ok(Some(Kept::Unchanged));
    }
    let Some(earlier) = load(job, view, columns).await? else { return Ok(None) };
    let mut bag = Bag::new(job, schema(columns)?)?;
    earlier.iter().try_for_each(|batch| bag.add(batch, 1))?;
    listed(columns, constraints, lost)?.iter().try_for_each(|batch| bag.add(batch, -1))?;
    let rows = up_to_the_limit([bag.finish()?.added, listed(columns, constraints, gained)?].concat());
    Ok((total > MAX_KEPT_ROWS || count(&rows) == total).then_some(Kept::Rows(rows)))
}

/// Gives the name for the view's state to hold, if there are any rows.
pub(super) async fn store(lake: &Lake, view: &Metadata, rows: &[RecordBatch]) -> Result<Option<String>> {
    if rows.is_empty() {
        return Ok(None);
    }
    let (schema, name) = (schema(view)?, uuid::Uuid::new_v4().to_string());
    let (table, mut metadata) = (lake.table(folder(&view.id).join(name.as_str())), Metadata::new(lake.now_ms()));
    let fields = schema.fields().iter().map(|field| mlv_delta::Field::from_arrow(field.name(), field.data_type()));
    metadata.set_columns(fields.collect::<Result<_, _>>()?, &[])?;
    let mut writer = DataWriter::new(table.clone(), &metadata, lake.now_ms())?;
    for batch in rows {
        writer.write(batch).await?;
    }
    writer.finish().await?;
    let mut transaction = Transaction::new(table, None, "WRITE");
    (transaction.metadata, transaction.adds) = (Some(metadata), writer.files().to_vec());
    transaction.commit(lake.now_ms()).await?;
    Ok(Some(name))
}

fn with_violations(batch: &RecordBatch, constraints: &[Constraint], schema: &SchemaRef) -> Result<RecordBatch> {
    let width = schema.fields().len() - 1;
    let (passes, mut names) = (verdicts(batch, width), ListBuilder::new(StringViewBuilder::new()));
    for row in 0..batch.num_rows() {
        let broken = constraints.iter().zip(&passes).filter(|(_, passed)| !passed.value(row));
        names.append_value(broken.map(|(constraint, _)| Some(&constraint.name)));
    }
    let columns = [&batch.columns()[..width], &[Arc::new(names.finish()) as _]].concat();
    with_schema(&RecordBatch::try_from_iter(columns.into_iter().map(|column| ("", column)))?, schema)
}

/// Deletes one refresh's dropped rows, or all of a view's.
pub(super) async fn remove(lake: &Lake, table_id: &str, name: Option<&str>) -> Result<()> {
    let folder = name.into_iter().fold(folder(table_id), Path::join);
    lake.delete_folder(&folder).await
}

pub(crate) async fn provider(job: &Job, view: &LakeView) -> Result<Arc<dyn RowSource>> {
    let metadata = &view.snapshot.metadata;
    let Some(name) = &view.state.dropped else {
        return Ok(mlv_spark::memory_table(RecordBatch::new_empty(schema(metadata)?)));
    };
    if view.state.rows_dropped > MAX_KEPT_ROWS {
        job.notice(format!(
            "{} dropped {} rows, and keeps at most {MAX_KEPT_ROWS} of them.",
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
