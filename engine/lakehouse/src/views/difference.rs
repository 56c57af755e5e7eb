//! The rows that one table has and another lacks, whatever files hold them.

use super::incremental::{Bag, count};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::scan::{self, DeltaScan, Streams};
use crate::write::with_change_types;
use arrow::array::{RecordBatch, RecordBatchOptions, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use futures::{StreamExt, TryStreamExt};
use mlv_delta::{CHANGE_TYPE, Snapshot};
use mlv_spark::RowSource;
use std::sync::Arc;

pub(crate) struct Difference {
    schema: SchemaRef,
    added: Vec<RecordBatch>,
    removed: Vec<RecordBatch>,
}

fn place_in(schema: &Schema, field: &Field) -> Option<usize> {
    schema.fields().iter().position(|own| own.name().eq_ignore_ascii_case(field.name()))
}

impl Difference {
    /// In the new table's columns, or only in those that both have. One that the old table lacks is NULL there.
    pub async fn between(job: &Job, old: &Arc<Snapshot>, new: &Arc<Snapshot>, only_shared: bool) -> Result<Self> {
        let all = new.schema.logical.fields().iter().map(|field| (**field).clone().with_nullable(true));
        let shared: Vec<_> = all
            .clone()
            .filter(|field| {
                place_in(&old.schema.logical, field)
                    .is_some_and(|at| old.schema.logical.field(at).data_type() == field.data_type())
            })
            .collect();
        let schema = Arc::new(Schema::new(if only_shared && !shared.is_empty() { shared } else { all.collect() }));
        let rows = async |table: &Arc<Snapshot>| {
            let streams = job.streams(&scan::plan_of(DeltaScan::provider(job, table.clone()))?)?;
            let (schema, own) = (schema.clone(), table.schema.logical.clone());
            let fitted = move |batch: RecordBatch| {
                let column = |field: &Arc<Field>| match place_in(&own, field) {
                    Some(at) => cast_with_options(
                        batch.column(at),
                        field.data_type(),
                        &CastOptions { safe: false, ..Default::default() },
                    )
                    .map_err(|_| {
                        Error::new(
                            "MLV_CANNOT_COMPARE",
                            format!(
                                "The type of `{}` has changed, and its earlier values do not fit the later one.",
                                field.name()
                            ),
                        )
                    }),
                    None => Ok(new_null_array(field.data_type(), batch.num_rows())),
                };
                let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
                Ok(RecordBatch::try_new_with_options(
                    schema.clone(),
                    schema.fields().iter().map(column).collect::<Result<_>>()?,
                    &options,
                )?)
            };
            Ok::<_, Error>(
                futures::stream::iter(streams).flatten().err_into().map(move |batch: Result<_>| fitted(batch?)).boxed(),
            )
        };
        let mut bag = Bag::new(job, schema.clone())?;
        bag.take_in(job, rows(new).await?, rows(old).await?).await?;
        let delta = bag.finish()?;
        Ok(Self { schema, added: delta.added, removed: delta.removed })
    }

    /// Added and removed.
    pub fn counts(&self) -> (u64, u64) {
        (count(&self.added), count(&self.removed))
    }

    /// The rows, each followed by `delete` or `insert`.
    pub fn provider(&self) -> Result<Arc<dyn RowSource>> {
        let change = Arc::new(Field::new(CHANGE_TYPE, DataType::Utf8View, true));
        let schema = Arc::new(Schema::new([self.schema.fields().to_vec(), vec![change]].concat()));
        let sides = [(&self.removed, "delete"), (&self.added, "insert")].into_iter();
        let marked = sides.flat_map(|(batches, word)| {
            batches.iter().map(move |batch| with_change_types(batch, std::iter::repeat(word)))
        });
        let batches = marked.map(|batch| super::with_schema(&batch?, &schema)).collect::<Result<_>>()?;
        Ok(Streams::of_batches(schema, batches))
    }
}
