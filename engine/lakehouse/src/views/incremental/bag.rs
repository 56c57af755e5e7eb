//! Rows that are added and rows that are taken away. Equal rows are interchangeable, so they are counted, not named.

use super::tree::{columns_of, project, renamed, union};
use crate::error::Result;
use crate::job::Job;
use arrow::array::{AsArray, BooleanArray, Int64Array, RecordBatch, RecordBatchOptions};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{Int64Type, Schema, SchemaRef};
use arrow::row::{RowConverter, Rows, SortField};
use datafusion::common::HashMap;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::logical_expr::{LogicalPlan, lit};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use mlv_delta::Snapshot;
use mlv_spark::BATCH_ROWS;
use std::sync::Arc;

/// The last column of a plan that gives a change: 1 for a row that is added, and -1 for one that is taken away.
pub(super) const SIGN: &str = "sign";
/// What a counted row costs besides its bytes.
const ENTRY_BYTES: usize = 64;

pub(in crate::views) type Batches = BoxStream<'static, Result<RecordBatch>>;

/// No row is both added and taken away.
#[derive(Clone)]
pub(crate) struct Delta {
    pub schema: SchemaRef,
    pub added: Vec<RecordBatch>,
    pub removed: Vec<RecordBatch>,
    _held: Option<Arc<MemoryReservation>>,
}

fn reservation(job: &Job) -> MemoryReservation {
    MemoryConsumer::new("a view's change").register(&job.lake.runtime.memory_pool)
}

/// Two rows, with nothing but a sign.
pub(super) fn both_signs() -> Result<LogicalPlan> {
    let signs = RecordBatch::try_from_iter([(SIGN, Arc::new(Int64Array::from(vec![1, -1])) as _)])?;
    plan_of(&signs.schema(), &[signs])
}

pub(in crate::views) fn count(batches: &[RecordBatch]) -> u64 {
    batches.iter().map(|batch| batch.num_rows() as u64).sum()
}

/// A table's columns, as its changes have them.
pub(super) fn nullable(table: &Snapshot) -> SchemaRef {
    let fields = table.schema.logical.fields().iter().map(|field| (**field).clone().with_nullable(true));
    Arc::new(Schema::new(fields.collect_vec()))
}

/// The batch's first columns, as a schema has them.
pub(crate) fn with_schema(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = schema
        .fields()
        .iter()
        .zip(batch.columns())
        .map(|(field, column)| arrow::compute::cast(column, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns.try_collect()?, &options)?)
}

pub(super) fn signed(plan: LogicalPlan, schema: &Schema, sign: i64) -> Result<LogicalPlan> {
    project(plan, columns_of(schema).into_iter().chain([lit(sign).alias(SIGN)]))
}

pub(super) fn plan_of(schema: &SchemaRef, batches: &[RecordBatch]) -> Result<LogicalPlan> {
    let batches = batches.iter().map(|batch| with_schema(batch, schema)).try_collect()?;
    renamed(crate::scan::plan_of(crate::scan::Streams::of_batches(schema.clone(), batches))?, schema)
}

/// The rows that a change's batch adds, and those that it takes away.
pub(super) fn split(batch: &RecordBatch, schema: &SchemaRef) -> Result<[RecordBatch; 2]> {
    let signs = batch.column(batch.num_columns() - 1).as_primitive::<Int64Type>();
    let rows = with_schema(batch, schema)?;
    let with_sign =
        |is_added| filter_record_batch(&rows, &BooleanArray::from_unary(signs, |sign| (sign > 0) == is_added));
    Ok([with_sign(true)?, with_sign(false)?])
}

impl Delta {
    pub fn none(schema: SchemaRef) -> Self {
        Self { schema, added: Vec::new(), removed: Vec::new(), _held: None }
    }

    /// Runs a plan that gives a change.
    pub(super) async fn of_plan(job: &Job, plan: &LogicalPlan, schema: &SchemaRef) -> Result<Self> {
        let (batches, held) = job.collect_batches(plan).await?;
        let (added, removed): (Vec<_>, Vec<_>) = batches
            .iter()
            .map(|batch| split(batch, schema).map(Into::into))
            .try_collect::<(_, _), Vec<_>, _>()?
            .into_iter()
            .unzip();
        Self { schema: schema.clone(), added, removed, _held: Some(held) }.consolidated(job).await
    }

    pub(super) async fn of_batches(
        job: &Job,
        schema: SchemaRef,
        added: Vec<RecordBatch>,
        removed: Vec<RecordBatch>,
    ) -> Result<Self> {
        Self { added, removed, ..Self::none(schema) }.consolidated(job).await
    }

    /// Rows that are all added.
    pub(super) async fn of_stream(job: &Job, schema: SchemaRef, mut batches: Batches) -> Result<Self> {
        let (held, mut added) = (reservation(job), Vec::new());
        while let Some(batch) = batches.try_next().await? {
            held.try_grow(batch.columns().iter().map(mlv_delta::bytes_in_use).sum())?;
            added.push(batch);
            job.pace().await?;
        }
        Self { added, _held: Some(held.into()), ..Self::none(schema) }.consolidated(job).await
    }

    async fn consolidated(mut self, job: &Job) -> Result<Self> {
        [&mut self.added, &mut self.removed].into_iter().for_each(|side| side.retain(|batch| batch.num_rows() > 0));
        if self.added.is_empty() || self.removed.is_empty() {
            return Ok(self);
        }
        let mut bag = Bag::new(job, self.schema.clone())?;
        let stream = |batches: Vec<RecordBatch>| futures::stream::iter(batches).map(Ok).boxed();
        bag.take_in(job, stream(self.added), stream(self.removed)).await?;
        bag.finish()
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }

    pub(super) fn bytes(&self) -> usize {
        self.added.iter().chain(&self.removed).flat_map(RecordBatch::columns).map(mlv_delta::bytes_in_use).sum()
    }

    /// Some of its columns, under other names.
    pub(super) async fn narrowed(&self, job: &Job, columns: &[usize], schema: &SchemaRef) -> Result<Self> {
        let narrow =
            |side: &[RecordBatch]| side.iter().map(|batch| with_schema(&batch.project(columns)?, schema)).try_collect();
        Self::of_batches(job, schema.clone(), narrow(&self.added)?, narrow(&self.removed)?).await
    }

    pub(super) fn plan(&self) -> Result<Option<LogicalPlan>> {
        let sides = [(&self.added, 1), (&self.removed, -1)].into_iter().filter(|(rows, _)| !rows.is_empty());
        union(sides.map(|(rows, sign)| signed(plan_of(&self.schema, rows)?, &self.schema, sign)).try_collect()?)
    }
}

/// Compares rows by their bytes, which tell `-0.0` from `0.0` and take NULL for NULL and NaN for NaN.
pub(in crate::views) struct Encoder(RowConverter);

impl Encoder {
    pub fn new(schema: &Schema) -> Result<Self> {
        let types = schema.fields().iter().map(|field| field.data_type().clone());
        // Rows with no columns are all alike, and need one to be counted by.
        let types = types.chain(schema.fields().is_empty().then_some(arrow::datatypes::DataType::Boolean));
        Ok(Self(RowConverter::new(types.map(SortField::new).collect())?))
    }

    pub fn rows(&self, batch: &RecordBatch) -> Result<Rows> {
        match batch.columns() {
            [] => Ok(self.0.convert_columns(&[Arc::new(BooleanArray::new_null(batch.num_rows()))])?),
            columns => Ok(self.0.convert_columns(columns)?),
        }
    }
}

/// Counts rows in and out, and holds only those that have not cancelled.
pub(in crate::views) struct Bag {
    schema: SchemaRef,
    pub encoder: Encoder,
    /// With each count, when the row first came, so that rows keep their order.
    counts: HashMap<Box<[u8]>, (i64, u64)>,
    arrivals: u64,
    bytes: usize,
    held: MemoryReservation,
}

/// A stream of rows, one at a time.
struct Cursor {
    batches: Option<Batches>,
    rows: Option<Rows>,
    at: usize,
}

impl Cursor {
    fn peek(&self) -> Option<&[u8]> {
        self.rows.as_ref().filter(|rows| self.at < rows.num_rows()).map(|rows| rows.row(self.at).data())
    }

    async fn refill(&mut self, encoder: &Encoder) -> Result<()> {
        while self.peek().is_none()
            && let Some(batches) = &mut self.batches
        {
            match batches.try_next().await? {
                Some(batch) => (self.rows, self.at) = (Some(encoder.rows(&batch)?), 0),
                None => self.batches = None,
            }
        }
        Ok(())
    }
}

impl Bag {
    pub fn new(job: &Job, schema: SchemaRef) -> Result<Self> {
        let held = reservation(job);
        Ok(Self { encoder: Encoder::new(&schema)?, schema, counts: HashMap::default(), arrivals: 0, bytes: 0, held })
    }

    pub fn add(&mut self, batch: &RecordBatch, sign: i64) -> Result<()> {
        self.encoder.rows(batch)?.iter().for_each(|row| self.add_row(row.data(), sign));
        Ok(self.held.try_resize(self.bytes)?)
    }

    fn add_row(&mut self, row: &[u8], sign: i64) {
        if self.cancels(row, sign) {
            return;
        }
        self.arrivals += 1;
        let (count, _) = self.counts.entry(row.into()).or_insert((0, self.arrivals));
        self.bytes += if *count == 0 { row.len() + ENTRY_BYTES } else { 0 };
        *count += sign;
    }

    /// Takes in the row only if it undoes one that is held.
    pub fn cancels(&mut self, row: &[u8], sign: i64) -> bool {
        let Some((count, _)) = self.counts.get_mut(row).filter(|(count, _)| count.signum() == -sign) else {
            return false;
        };
        *count += sign;
        if *count == 0 {
            self.counts.remove(row);
            self.bytes -= row.len() + ENTRY_BYTES;
        }
        true
    }

    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    /// A rewritten file has most of the old one's rows in the same order, so the two are read in step.
    pub async fn take_in(&mut self, job: &Job, added: Batches, removed: Batches) -> Result<()> {
        let [mut new, mut old] = [added, removed].map(|batches| Cursor { batches: Some(batches), rows: None, at: 0 });
        loop {
            new.refill(&self.encoder).await?;
            old.refill(&self.encoder).await?;
            loop {
                let steps = match (new.peek(), old.peek()) {
                    (Some(a), Some(b)) if a == b => (1, 1),
                    (Some(a), Some(_)) if self.cancels(a, 1) => (1, 0),
                    (Some(_), Some(b)) if self.cancels(b, -1) => (0, 1),
                    (None, _) if new.batches.is_some() => break,
                    (_, None) if old.batches.is_some() => break,
                    (None, None) => return Ok(self.held.try_resize(self.bytes)?),
                    (a, b) => {
                        a.into_iter().for_each(|row| self.add_row(row, 1));
                        b.into_iter().for_each(|row| self.add_row(row, -1));
                        (1, 1)
                    }
                };
                (new.at, old.at) = (new.at + steps.0, old.at + steps.1);
            }
            self.held.try_resize(self.bytes)?;
            job.pace().await?;
        }
    }

    pub fn finish(self) -> Result<Delta> {
        let (entries, parser) =
            (self.counts.iter().sorted_by_key(|(_, (_, arrival))| *arrival).collect_vec(), self.encoder.0.parser());
        let side = |sign: i64| -> Result<Vec<RecordBatch>> {
            let copies = entries
                .iter()
                .flat_map(|(row, (count, _))| std::iter::repeat_n(&row[..], (count * sign).max(0) as usize));
            let batch = |rows: &[&[u8]]| {
                let mut columns = self.encoder.0.convert_rows(rows.iter().map(|row| parser.parse(row)))?;
                columns.truncate(self.schema.fields().len());
                let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
                Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
            };
            copies.collect_vec().chunks(BATCH_ROWS).map(batch).collect()
        };
        let (added, removed) = (side(1)?, side(-1)?);
        Ok(Delta { schema: self.schema.clone(), added, removed, _held: Some(Arc::new(self.held)) })
    }
}
