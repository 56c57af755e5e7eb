//! Whether two sets of rows are the same: by a digest for a small view, and row by row for `VERIFY`.

use super::bag::{Bag, Batches, Encoder, count, nullable, with_schema};
use super::choice::for_rebuild;
use super::keys::is_usable;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::scan::{self, DeltaScan};
use crate::views::build::Recipe;
use crate::views::definition::LakeView;
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::{SortColumn, cast, concat_batches, lexsort_to_indices, take_record_batch};
use arrow::datatypes::{DataType, Float64Type};
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use mlv_spark::Construct;
use parking_lot::Mutex;
use std::sync::Arc;

const MAX_DIGESTED_ROWS: usize = 100_000;
/// A sum of floats depends on the order in which they are added.
const FLOAT_TOLERANCE: f64 = 1e-9;

/// Of rows in any order. It gives up on a large view, whose children would not repay the hashing.
pub(crate) struct Digest(Mutex<Option<(usize, [u64; 2])>>);

impl Digest {
    pub fn new(expected_rows: u64) -> Self {
        Self(Mutex::new((expected_rows <= MAX_DIGESTED_ROWS as u64).then_some((0, [0; 2]))))
    }

    pub fn add(&self, batch: &RecordBatch) -> Result<()> {
        let mut state = self.0.lock();
        state.take_if(|(rows, _)| *rows + batch.num_rows() > MAX_DIGESTED_ROWS);
        if let Some((rows, sums)) = &mut *state {
            *rows += batch.num_rows();
            for row in &Encoder::new(batch.schema_ref())?.rows(batch)? {
                sums.iter_mut()
                    .zip(0..)
                    .for_each(|(sum, seed)| *sum = sum.wrapping_add(twox_hash::XxHash64::oneshot(seed, row.data())));
            }
        }
        Ok(())
    }

    pub fn text(&self) -> Option<String> {
        self.0.lock().map(|(rows, [a, b])| format!("{rows}-{a:016x}{b:016x}"))
    }
}

/// Computes the view again, from the versions that it last read.
pub(crate) async fn verify(job: &Job, view: &LakeView) -> Result<()> {
    let job = &Job { now_micros: view.state.clock.max(job.now_micros), ..job.metered() };
    job.with_fallback(|| compare(job, view)).await
}

async fn compare(job: &Job, view: &LakeView) -> Result<()> {
    let intake = crate::views::ingest::Intake::of(job, view).await?;
    let cannot = |why: &str| {
        job.notice(format!("{} cannot be verified, since {why}.", view.name));
        Ok(())
    };
    if intake.as_ref().is_some_and(|intake| intake.keeps_records) {
        return cannot("it keeps the rows of files that have since changed or gone");
    }
    let recipe = Recipe::stored(job, view, intake).await?;
    if recipe.opaque_source.is_some() || recipe.plan.constructs.find(|it| matches!(it, Construct::Random(_))).is_some()
    {
        return cannot("it gives other rows each time");
    } else if recipe.sources != view.state.sources {
        return cannot("a source has changed again");
    }
    let (schema, stored_as) = (nullable(&view.snapshot), view.snapshot.schema.clone());
    let plan = for_rebuild(job, &recipe, &view.snapshot.metadata).await?.0.unwrap_or(recipe.plan.clone());
    let checker = Arc::new(recipe.checker(0));
    let rows =
        async |plan| -> Result<Batches> { Ok(futures::stream::select_all(job.streams(plan)?).err_into().boxed()) };
    let (own, shape) = (checker.clone(), schema.clone());
    let computed =
        rows(plan.logical()).await?.map(move |batch| with_schema(&stored_as.as_stored(own.admit(batch?)?)?, &shape));
    let (scan, shape) = (scan::plan_of(DeltaScan::provider(job, view.snapshot.clone()))?, schema.clone());
    let stored = rows(&scan).await?.map(move |batch| with_schema(&batch?, &shape));
    let mut bag = Bag::new(job, schema.clone())?;
    bag.take_in(job, computed.boxed(), stored.boxed()).await.map_err(|error| recipe.explain(error))?;
    let (left, tally) = (bag.finish()?, checker.finish());
    let (missing, extra) = (concat_batches(&schema, &left.added)?, concat_batches(&schema, &left.removed)?);
    let problem = if !are_close(&missing, &extra)? {
        let example = if missing.num_rows() > 0 { &missing } else { &extra };
        let (missing, extra) = (count(&left.added), count(&left.removed));
        format!(
            "It lacks {missing} of the rows that its query gives, and has {extra} others. One is: {}",
            checker.show(example, 0)?
        )
    } else if (tally.rows_dropped, checker.violations(&tally))
        != (view.state.rows_dropped, view.state.violations.clone())
    {
        format!("It counts {} dropped rows, and its query drops {}.", view.state.rows_dropped, tally.rows_dropped)
    } else {
        return Ok(());
    };
    let help = "Results such as those of first(), collect_list() and LIMIT can differ rightly. A FULL refresh rebuilds the view.";
    Err(Error::new("MLV_VERIFY_FAILED", problem).with_help(help))
}

/// Whether the rows pair up with no difference but in the last digits of floats.
fn are_close(a: &RecordBatch, b: &RecordBatch) -> Result<bool> {
    if a.num_rows() != b.num_rows() || a.num_rows() == 0 {
        return Ok(a.num_rows() == b.num_rows());
    }
    let sorted = |batch: &RecordBatch| {
        let keys = batch
            .columns()
            .iter()
            .filter(|column| !column.data_type().is_nested())
            .sorted_by_key(|column| !is_usable(column.data_type()));
        let keys = keys.map(|column| SortColumn { values: column.clone(), options: None }).collect_vec();
        if keys.is_empty() { Ok(batch.clone()) } else { take_record_batch(batch, &lexsort_to_indices(&keys, None)?) }
    };
    let is_close = |(a, b): (&ArrayRef, &ArrayRef)| -> Result<bool> {
        if !a.data_type().is_floating() {
            return Ok(a == b);
        }
        let (a, b) = (cast(a, &DataType::Float64)?, cast(b, &DataType::Float64)?);
        Ok(a.as_primitive::<Float64Type>().iter().zip(b.as_primitive::<Float64Type>()).all(|pair| match pair {
            (Some(a), Some(b)) => a.to_bits() == b.to_bits() || (a - b).abs() <= FLOAT_TOLERANCE * a.abs().max(b.abs()),
            (a, b) => a.is_none() && b.is_none(),
        }))
    };
    sorted(a)?
        .columns()
        .iter()
        .zip(sorted(b)?.columns())
        .map(is_close)
        .process_results(|mut all| all.all(|is_close| is_close))
}
