//! Makes a view's change in its table: rows are appended, and only the files that lose one are rewritten.

use super::bag::{Bag, Delta, count, with_schema};
use super::keys::{Keys, is_usable};
use crate::error::Result;
use crate::job::Job;
use crate::scan::{self, DeltaScan, split_row_id};
use crate::write::{Edit, Tally, Target, with_change_types};
use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use datafusion::logical_expr::Expr;
use futures::TryStreamExt;
use itertools::Itertools;
use mlv_delta::{Positions, Snapshot};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A few columns rule out nearly as many rows as all of them.
const NARROWING_COLUMNS: usize = 4;

/// By position among the view's files.
type Places = BTreeMap<usize, Positions>;

/// A copy in the view for each row to remove. `None` if one has none, so that the view is not what it was thought to be.
async fn places_of(job: &Job, view: &Arc<Snapshot>, delta: &Delta) -> Result<Option<Places>> {
    if delta.removed.is_empty() {
        return Ok(Some(Places::new()));
    }
    let mut wanted = Bag::new(job, delta.schema.clone())?;
    delta.removed.iter().try_for_each(|batch| wanted.add(batch, -1))?;
    let scan = scan::plan_of(DeltaScan::with_row_ids(job, view.clone()))?;
    let (fields, names) = (delta.schema.fields(), scan.schema().columns());
    // Numbers and dates are the likeliest to follow the order of the files.
    let usable = (0..fields.len()).filter(|at| is_usable(fields[*at].data_type()));
    let chosen = usable.sorted_by_key(|at| {
        let data_type = fields[*at].data_type();
        (!view.schema.partition_indices.contains(at), !data_type.is_integer() && !data_type.is_temporal())
    });
    let chosen = chosen.take(NARROWING_COLUMNS).collect_vec();
    let keys = Keys::of(
        chosen.iter().map(|at| delta.removed.iter().map(|batch| batch.column(*at).clone()).collect()).collect(),
    )?;
    let candidates = keys.restrict(scan, &chosen.iter().map(|at| Expr::Column(names[*at].clone())).collect_vec())?;

    let shared = Arc::new(Mutex::new((wanted, Places::new())));
    let search = |mut stream: datafusion::execution::SendableRecordBatchStream| {
        let (shared, schema) = (shared.clone(), delta.schema.clone());
        job.spawn(async move {
            while let Some(batch) = stream.try_next().await? {
                let (wanted, places) = &mut *shared.lock();
                let ids = batch.column(schema.fields().len()).as_primitive::<Int64Type>();
                for (row, id) in wanted.encoder.rows(&with_schema(&batch, &schema)?)?.iter().zip(ids.values()) {
                    if wanted.cancels(row.data(), 1) {
                        let (file, position) = split_row_id(*id);
                        places.entry(file).or_default().insert(position);
                    }
                }
            }
            Ok::<_, crate::error::Error>(())
        })
    };
    futures::future::try_join_all(job.streams(&candidates)?.into_iter().map(search).collect_vec()).await?;
    let (wanted, places) = &mut *shared.lock();
    Ok(wanted.is_empty().then(|| std::mem::take(places)))
}

/// The stored and uncommitted files, and the share of the view's rows that lay in files which lose some.
pub(super) async fn edit(job: &Job, target: &Target, delta: &Delta) -> Result<Option<(Edit, f64)>> {
    let view = target.snapshot()?;
    // Finding its own rows is no part of reading its sources.
    let Some(places) = places_of(&job.metered(), &view, delta).await? else { return Ok(None) };
    let near: u64 = places.keys().filter_map(|at| view.files()[*at].live_rows()).sum();
    let spread = near as f64 / (view.row_count().unwrap_or(0) + count(&delta.added)).max(1) as f64;
    let records_changes = target.metadata.records_changes() && !places.is_empty();
    let mut written = target.writers(job, records_changes).await?;
    let mut outcome = Ok(());
    for batch in &delta.added {
        let rows = |batch: &RecordBatch| {
            if records_changes { with_change_types(batch, std::iter::repeat("insert")) } else { Ok(batch.clone()) }
        };
        outcome = async { written.write(&rows(batch)?).await.and(job.pace().await) }.await;
        if outcome.is_err() {
            break;
        }
    }
    let edit = Edit::apply(job, target, Tally::deleting(places), written.unless(outcome).await?).await?;
    Ok(Some((edit, spread)))
}
