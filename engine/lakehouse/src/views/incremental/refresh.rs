//! One refresh in part, from the sources' changes to the commit.

use super::apply;
use super::bag::{Delta, count, nullable, signed, with_schema};
use super::choice::{Analysis, preference_of};
use super::keys::{Keys, evaluate};
use super::rules::{Differ, When};
use super::shape::Replacement;
use super::sources::Handover;
use super::tree::{columns_of, project};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::planning::place_of;
use crate::scan::{self, DeltaScan};
use crate::views::build::Recipe;
use crate::views::commit::{Refreshed, Rows};
use crate::views::constraints::Tally;
use crate::views::definition::LakeView;
use crate::views::dropped;
use crate::write::Target;
use arrow::array::RecordBatch;
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::logical_expr::{Expr, lit};
use itertools::Itertools;
use mlv_api::{Policy, ViewRun};
use mlv_spark::Preference;

/// Once the keys to replace cover this share of the view, a rebuild is no slower.
const MAX_REPLACED_SHARE: f64 = 0.4;
const HANDOVERS_IN_MEMORY: usize = 16;

/// The inner error says why only a rebuild will do after all, and then nothing has been changed.
pub(crate) async fn refresh(
    job: &Job,
    view: &LakeView,
    recipe: &Recipe,
    analysis: &Analysis,
    report: &mut ViewRun,
) -> Result<Result<(), String>> {
    match follow(job, view, recipe, analysis, report).await {
        Err(error) if error.is("MLV_OUT_OF_MEMORY") => Ok(Err("The change is too large to hold in memory".into())),
        outcome => outcome,
    }
}

async fn follow(
    job: &Job,
    view: &LakeView,
    recipe: &Recipe,
    analysis: &Analysis,
    report: &mut ViewRun,
) -> Result<Result<(), String>> {
    let change = match change_of(job, view, analysis).await {
        Ok(Ok(change)) => change,
        Ok(Err(reason)) => return Ok(Err(reason)),
        Err(error) if error.is(Error::CANCELED) || error.is("MLV_OUT_OF_MEMORY") => return Err(error),
        Err(error) if error.is("STORAGE_ERROR") && error.0.message.contains("not found") => {
            return Ok(Err("Old files of a source have been vacuumed".into()));
        }
        // A join's terms hold pairs of rows that never met, and what fails on those may not fail a rebuild.
        Err(error) => {
            return Ok(Err(format!("Following the change failed: {}", error.summary().trim_end_matches('.'))));
        }
    };
    let target = Target::existing(view.name.clone(), view.snapshot.clone());
    let schema = nullable(&view.snapshot);
    let admit = |batches: &[RecordBatch]| -> Result<(Vec<RecordBatch>, Tally)> {
        let checker = recipe.checker(u64::MAX);
        let stored =
            |batch: &RecordBatch| with_schema(&view.snapshot.schema.as_stored(checker.admit(batch.clone())?)?, &schema);
        Ok((batches.iter().map(stored).try_collect()?, checker.finish()))
    };
    report.policy = Some(Policy::IncrementalRefresh);
    let ((added, gained), Ok((removed, lost))) = (admit(&change.added)?, admit(&change.removed)) else {
        return Ok(Err(DRIFT.into()));
    };
    let mut state = view.state.clone();
    let still = |had: u64, gained: u64, lost: u64| (had + gained).checked_sub(lost);
    let Some(rows_dropped) = still(state.rows_dropped, gained.rows_dropped, lost.rows_dropped) else {
        return Ok(Err(DRIFT.into()));
    };
    for ((total, gained), lost) in state.violations.iter_mut().zip(&gained.broken).zip(&lost.broken) {
        total.rows = still(total.rows, gained.0, lost.0).unwrap_or(0);
    }
    (report.rows_dropped, report.violations) = (gained.rows_dropped, recipe.checker(0).violations(&gained));
    let kept = match dropped::after_change(job, view, rows_dropped, gained.kept, lost.kept).await? {
        Some(kept) => kept,
        None => return Ok(Err("Its list of dropped rows has to be made again".into())),
    };
    state.rows_dropped = rows_dropped;

    let delta = Delta::of_batches(job, schema.clone(), added, removed).await?;
    let Some((edit, spread)) = apply::edit(job, &target, &delta).await? else { return Ok(Err(DRIFT.into())) };
    let (rows_added, rows_removed, before) = (count(&delta.added), count(&delta.removed), state.version);
    let rows = match delta.is_empty() {
        true => Rows::Same,
        false => Rows::Edited { edit, rows_added, rows_removed },
    };
    state.digest = view.state.digest.clone().filter(|_| delta.is_empty());
    let refreshed = Refreshed { state, rows, kept, totals: Some(&analysis.totals) };
    let state = refreshed.commit(job, recipe, target, crate::views::run::OPERATION).await?;
    (report.rows_added, report.rows_removed) = (rows_added, rows_removed);
    // Held for long, a large change could leave too little memory for a rebuild. Children can read it from the files.
    if !matches!(job.lake.runtime.memory_pool.memory_limit(), MemoryLimit::Finite(all) if delta.bytes() > all / HANDOVERS_IN_MEMORY)
    {
        job.pins.hand_over(&place_of(&view.snapshot), Handover { versions: (before, state.version), delta, spread });
    }
    Ok(Ok(()))
}

const DRIFT: &str = "The view's rows are not those that its sources gave last time";

/// With the constraints' verdicts after the view's columns.
async fn change_of(job: &Job, view: &LakeView, analysis: &Analysis) -> Result<Result<Delta, String>> {
    let Analysis { shape, sources, totals, old, .. } = analysis;
    // Its own rows are no source's.
    let own_job = job.metered();
    let differ =
        Differ { job, own_job: &own_job, view: &view.snapshot, shape, sources, totals, reads_clock: old.is_some() };
    let (root, none) = (analysis.root(), || Delta::none(analysis.new.schema.clone()));
    let Some(Replacement { depth, keys }) = &shape.replacement else {
        return Ok(Ok(differ.settled(root).await?.unwrap_or_else(none)));
    };
    let below = (0..*depth).fold(root, |pair, _| pair.input(0));
    let Some(delta) = differ.settled(below).await? else { return Ok(Ok(none())) };
    let (theirs, ours, schema) = (columns_of(&delta.schema), columns_of(&root.new.schema), &root.new.schema);
    let (theirs, ours): (Vec<Expr>, Vec<Expr>) =
        keys.iter().map(|(a, b)| (theirs[*a].clone(), ours[*b].clone())).unzip();
    let keys = Keys::of(evaluate(&theirs, &delta.schema, delta.added.iter().chain(&delta.removed))?)?;

    // A stored row has passed every constraint.
    let scan = scan::plan_of(DeltaScan::provider(&own_job, view.snapshot.clone()))?;
    let values = scan.schema().columns().into_iter().map(Expr::Column).chain(std::iter::repeat(lit(true)));
    let stored =
        project(scan, values.zip(schema.fields()).map(|(value, field)| value.alias(field.name())).collect_vec())?;
    let old = Delta::of_plan(job, &signed(keys.restrict(stored, &ours)?, schema, -1)?, schema).await?;
    let (replaced, all) = (count(&old.removed), view.snapshot.row_count().unwrap_or(u64::MAX));
    if preference_of(job, &view.snapshot.metadata)? == Preference::Auto
        && replaced as f64 > all as f64 * MAX_REPLACED_SHARE
    {
        return Ok(Err(format!(
            "The change touches the keys of {replaced} of its {all} rows, so a rebuild is quicker"
        )));
    }
    let new =
        Delta::of_plan(job, &signed(keys.restrict(differ.rows(root, When::New)?, &ours)?, schema, 1)?, schema).await?;
    Ok(Ok(Delta::of_batches(job, schema.clone(), new.added.clone(), old.removed.clone()).await?))
}
