//! Brings one view up to date: not at all, in part, or by a rebuild.

use super::LakeView;
use super::build::Recipe;
use super::incremental::{self, Choice, POLICY, preference_of};
use super::ingest::Intake;
use super::report::{Visit, lease_name};
use super::run::{Mode, OPERATION};
use crate::catalog::TableName;
use crate::error::{Error, Result, bail};
use crate::job::{GRACE, Job};
use crate::maintenance;
use crate::runs::Recorder;
use crate::statements::{fields_of, set_columns};
use crate::write::Target;
use futures::FutureExt;
use mlv_api::{Policy, Status};
use mlv_spark::Preference;
use std::sync::Arc;

pub(super) async fn refresh_view(
    job: Job,
    run: Arc<Recorder>,
    view: LakeView,
    after_ms: u64,
    mode: Mode,
) -> (TableName, Visit) {
    let mut visit = Visit::begin(&job, &run, &view.name, after_ms, String::new());
    let mut failure =
        job.unless_abandoned(GRACE, bring_up_to_date(&job, &run, &view, mode.full, &mut visit).boxed()).await.err();
    (visit.report.rows_read, visit.report.bytes_read) = job.meter.rows_and_bytes();
    if mode.verify && failure.is_none() && visit.report.status == Status::Completed {
        failure = async { incremental::verify(&job, &LakeView::require(&job, &view.name).await?).await }.await.err();
    }
    visit.end(&job, &run, failure.as_ref());
    (view.name, visit)
}

async fn bring_up_to_date(job: &Job, run: &Recorder, pinned: &LakeView, full: bool, visit: &mut Visit) -> Result<()> {
    let (name, lease) = (&pinned.name, lease_name(&pinned.snapshot.metadata));
    let report = &mut visit.report;
    let seems_free = !job.lake.is_simulated_busy(&lease, run.started_at.saturating_add_unsigned(visit.simulated.start));
    let Some(_lease) = job.lake.try_lease(&lease).await?.filter(|_| seems_free) else {
        (report.status, report.reason) = (Status::Skipped, "Another run is working on it".into());
        return Ok(());
    };
    let view = reloaded(job, pinned).await?;
    let mut intake = Intake::of(job, &view).await?;
    let is_current = match &mut intake {
        Some(intake) if !full => !intake.has_news_for(&view).await?,
        _ => false,
    };
    intake.iter().flat_map(|intake| &intake.folder.skipped).for_each(|notice| job.notice(notice));
    if is_current {
        (report.policy, report.reason) = (Some(Policy::NoRefresh), "No new files".into());
        return Ok(());
    }
    let recipe = Recipe::stored(job, &view, intake).await?;
    let is_ahead = view.snapshot.version > pinned.snapshot.version
        && recipe.sources.iter().any(|(source, ours)| {
            view.state.sources.get(source).is_some_and(|theirs| theirs.id == ours.id && theirs.version > ours.version)
        });
    let reason = if full { Some("FULL was asked for".into()) } else { recipe.reason_to_refresh(&view).await? };
    let Some(reason) = reason.filter(|_| !is_ahead) else {
        report.policy = Some(Policy::NoRefresh);
        report.reason = if is_ahead { "A later run has refreshed it" } else { "No source changed" }.into();
        return Ok(());
    };
    let keeps_columns = has_same_columns(&view, &recipe);
    let choice = match () {
        () if full || recipe.intake.is_some() => Choice::Full(reason.clone()),
        () if !keeps_columns => Choice::Full(format!("{reason}, and the view's columns have changed")),
        () => incremental::choose(job, &view, &recipe, &reason).await.map_err(|error| recipe.explain(error))?,
    };
    if let Choice::Unchanged = choice {
        (report.policy, report.reason) = (Some(Policy::NoRefresh), "The clock has not changed its rows".into());
        return Ok(());
    }
    report.reason = reason;
    visit.spend_simulated_time(job, run, &view.snapshot.metadata).await?;
    let report = &mut visit.report;
    match choice {
        Choice::Incremental(analysis) => match incremental::refresh(job, &view, &recipe, &analysis, report).await? {
            Ok(()) => {
                maintenance::tidy_view(job, name).await;
                return Ok(());
            }
            Err(reason) => report.reason = reason,
        },
        Choice::Full(reason) => report.reason = reason,
        Choice::Unchanged => {}
    }
    if !full && recipe.intake.is_none() && preference_of(job, &view.snapshot.metadata)? == Preference::Strict {
        report.policy = None;
        let error = Error::new(
            "MLV_NOT_INCREMENTAL",
            format!("{}. Its {POLICY} is strict, so it is not rebuilt.", report.reason),
        );
        return Err(error.with_help(format!("REFRESH MATERIALIZED LAKE VIEW {name} FULL rebuilds it.")));
    }
    let may_stay = !full && keeps_columns && view.is_intact().await?;
    let target = target_of_rebuild(job, &view, &recipe, keeps_columns)?;
    recipe.fill(job, target, OPERATION, view.state.digest.as_deref().filter(|_| may_stay), report).await
}

/// Another run may have finished with it since it was pinned.
async fn reloaded(job: &Job, pinned: &LakeView) -> Result<LakeView> {
    let current = job.lake.load(&pinned.snapshot.table).await?;
    let current = current.filter(|current| current.metadata.id == pinned.snapshot.metadata.id);
    let Some(view) = current.map(|current| LakeView::of(&pinned.name, &current)).transpose()?.flatten() else {
        bail!("MLV_SELECTED_NOT_FOUND", "It was dropped or renamed during the run.");
    };
    job.pins.advance(&pinned.name, &view.snapshot);
    Ok(view)
}

fn has_same_columns(view: &LakeView, recipe: &Recipe) -> bool {
    let stored = view.snapshot.schema.logical.fields().iter().map(|field| (field.name(), field.data_type().clone()));
    stored.eq(recipe.columns.iter().map(|column| (&column.name, column.ty.to_arrow())))
}

/// The view's table, with the columns that it will have.
fn target_of_rebuild(job: &Job, view: &LakeView, recipe: &Recipe, keeps_columns: bool) -> Result<Target> {
    let name = &view.name;
    let mut target = Target::existing(name.clone(), view.snapshot.clone());
    if let Some(appended) = recipe.intake.as_ref().and_then(|intake| intake.appends_to.as_ref()) {
        target.metadata = appended.metadata.clone();
    } else if !keeps_columns {
        if recipe.intake.as_ref().is_some_and(|intake| intake.is_fixed) {
            bail!(
                "MLV_SCHEMA_MISMATCH",
                "The files' columns or types are no longer the view's, and its schema_mode is FIXED."
            );
        }
        set_columns(job, &mut target.metadata, fields_of(&recipe.columns)?)?;
        job.notice(format!(
            "The columns of {name} changed with its sources. Fabric may fail such a refresh with MLV_SCHEMA_MISMATCH."
        ));
    }
    Ok(target)
}
