//! A refresh: one pass over some views, upstream first, with independent branches side by side.

use super::build::Recipe;
use super::ingest::Intake;
use super::report::{Visit, lease_name};
use super::{Graph, LakeView};
use crate::catalog::TableName;
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::rows::Listing;
use crate::runs::{Opening, Recorder, recorded};
use crate::statements::{Outcome, counted, fields_of, set_columns};
use crate::write::Target;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use itertools::Itertools;
use mlv_api::{Event, Policy, Status, ViewRun};
use mlv_spark::ast::{Refresh, RefreshScope};
use std::collections::HashMap;
use std::sync::Arc;

const OPERATION: &str = "REFRESH MATERIALIZED LAKE VIEW";

pub(crate) async fn refresh(job: &Job, refresh: Refresh) -> Result<Outcome> {
    let (graph, scope) = select(job, &refresh.scope).await?;
    let order = graph.order().into_iter().cloned().collect_vec();
    if order.is_empty() {
        let message = Some("There are no materialized lake views to refresh".into());
        return Ok(Outcome { message, ..with_run_columns(Listing::<ViewRun>::of(&[]), |view| view).finish()?.into() });
    }
    let trigger = format!("{OPERATION}{scope}{}", if refresh.full { " FULL" } else { "" });
    job.lake.ensure_exists().await?;
    let work = |job: Job, run: Arc<Recorder>| async move {
        job.emit(Event::RefreshStarted { views: order.iter().map(TableName::to_string).collect() });
        let mut visits = visit_all(&job, &run, &graph, order.clone(), refresh.full).await;
        let simulated_ms = visits.values().map(|visit| visit.simulated.end).max().unwrap_or(0);
        let views = order.iter().filter_map(|name| visits.remove(name)).map(|visit| visit.report).collect_vec();
        run.add_views(&views, simulated_ms);
        outcome(&views)
    };
    recorded(job, Opening { trigger, ..Opening::default() }, work).await
}

fn outcome(views: &[ViewRun]) -> Result<Outcome> {
    let with_status = |status| views.iter().filter(move |view| view.status == status);
    let failure = match with_status(Status::Failed).find_map(|view| Some((view, view.error.clone()?))) {
        Some((view, error)) => Some(Error::from(error).within(format_args!("{} failed", view.view))),
        None => with_status(Status::Canceled).next().map(|_| Error::new(Error::CANCELED, "The run was canceled.")),
    };
    let refreshed = with_status(Status::Completed).filter(|view| view.policy != Some(Policy::NoRefresh)).count();
    let message = Some(format!("Refreshed {refreshed} of {}", counted(views.len() as u64, "view")));
    Ok(Outcome { message, failure, ..with_run_columns(Listing::of(views), |view| view).finish()?.into() })
}

/// The views to visit, and how the statement's text goes on after [`OPERATION`].
async fn select(job: &Job, scope: &RefreshScope) -> Result<(Graph, String)> {
    match scope {
        RefreshScope::All => Ok((Graph::of_lake(job).await?, "S".into())),
        RefreshScope::Schema(name) => {
            let schema = job.existing_schema(name).await?;
            Ok((Graph::of_schema(job, Some(&schema)).await?, format!("S IN {schema}")))
        }
        RefreshScope::Views { names, with_upstream } => {
            let mut graph = Graph::default();
            for name in names {
                let view = LakeView::require(job, &job.qualify(name)?).await.map_err(|error| error.at(name.span))?;
                graph.add(job, view).await;
            }
            let scope =
                format!(" {}{}", graph.views.keys().join(", "), if *with_upstream { " WITH UPSTREAM" } else { "" });
            if *with_upstream {
                graph.add_upstream(job).await?;
            }
            Ok((graph, scope))
        }
    }
}

async fn visit_all(
    job: &Job,
    run: &Arc<Recorder>,
    graph: &Graph,
    mut waiting: Vec<TableName>,
    full: bool,
) -> HashMap<TableName, Visit> {
    let mut finished: HashMap<TableName, Visit> = HashMap::new();
    // Even on one thread, a second view computes while the first waits for storage.
    let width = job.lake.threads.max(2);
    let mut running = FuturesUnordered::new();
    let pass_over = |name: TableName, after_ms, status, reason, failure: Option<Error>| {
        let mut visit = Visit::unvisited(job, run, &name, after_ms, status, reason);
        visit.end(job, run, failure.as_ref());
        (name, visit)
    };
    while !(waiting.is_empty() && running.is_empty()) {
        let ready = waiting.iter().position(|name| graph.parents(name).all(|parent| finished.contains_key(parent)));
        let (name, visit) = match ready.filter(|_| running.len() < width) {
            Some(at) => {
                let name = waiting.remove(at);
                let parents = || graph.parents(&name).map(|parent| (parent, &finished[parent]));
                let after_ms = parents().map(|(_, visit)| visit.simulated.end).fold(run.simulated_ms(), u64::max);
                let (status, reason) = match parents().find(|(_, visit)| visit.report.status != Status::Completed) {
                    Some((parent, visit)) if visit.report.status == Status::Failed => {
                        (Status::Skipped, format!("{parent} failed"))
                    }
                    _ if job.is_canceled() => (Status::Canceled, "The run was stopped".to_owned()),
                    Some((parent, _)) => (Status::Skipped, format!("{parent} was skipped")),
                    None => {
                        let view = graph.views[&name].view.clone();
                        running.push(job.spawn(refresh_view(job.clone(), run.clone(), view, after_ms, full)));
                        continue;
                    }
                };
                pass_over(name, after_ms, status, reason, None)
            }
            None => match running.next().await {
                Some(done) => done,
                None => {
                    let error = Error::new("MLV_CYCLE", "It depends on a view that depends on itself.");
                    pass_over(waiting.remove(0), 0, Status::Failed, "It is on or below a cycle".into(), Some(error))
                }
            },
        };
        finished.insert(name, visit);
    }
    finished
}

async fn refresh_view(job: Job, run: Arc<Recorder>, view: LakeView, after_ms: u64, full: bool) -> (TableName, Visit) {
    let mut visit = Visit::begin(&job, &run, &view.name, after_ms, String::new());
    let failure = bring_up_to_date(&job, &run, &view, full, &mut visit).await.err();
    visit.end(&job, &run, failure.as_ref());
    (view.name, visit)
}

async fn bring_up_to_date(job: &Job, run: &Recorder, pinned: &LakeView, full: bool, visit: &mut Visit) -> Result<()> {
    let (name, id, lease) = (&pinned.name, &pinned.snapshot.metadata.id, lease_name(&pinned.snapshot.metadata));
    let report = &mut visit.report;
    let seems_free = !job.lake.is_simulated_busy(&lease, run.started_at.saturating_add_unsigned(visit.simulated.start));
    let Some(_lease) = job.lake.try_lease(&lease).await?.filter(|_| seems_free) else {
        (report.status, report.reason) = (Status::Skipped, "Another run is working on it".into());
        return Ok(());
    };
    // Another run may have finished with it since it was pinned.
    let current = job.lake.load(&pinned.snapshot.table).await?.filter(|current| current.metadata.id == *id);
    let Some(view) = current.map(|current| LakeView::of(name, &current)).transpose()?.flatten() else {
        bail!("MLV_SELECTED_NOT_FOUND", "It was dropped or renamed during the run.");
    };
    job.pins.advance(name, &view.snapshot);
    let mut intake = Intake::list(job, &view.definition, &view.snapshot.metadata.configuration).await?;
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
    report.reason = reason;
    visit.spend_simulated_time(job, run, &view.snapshot.metadata).await?;
    let report = &mut visit.report;
    let mut target = Target::existing(name.clone(), view.snapshot.clone());
    if let Some(appended) = recipe.intake.as_ref().and_then(|intake| intake.appends_to.as_ref()) {
        target.metadata = appended.metadata.clone();
        return recipe.fill(job, target, OPERATION, report).await;
    }
    let stored = view.snapshot.schema.logical.fields().iter().map(|field| (field.name(), field.data_type().clone()));
    if !stored.eq(recipe.columns.iter().map(|column| (&column.name, column.ty.to_arrow()))) {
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
    recipe.fill(job, target, OPERATION, report).await
}

/// The columns of a refresh's result.
pub(crate) fn with_run_columns<'a, T>(listing: Listing<'a, T>, view: impl Fn(&'a T) -> &'a ViewRun) -> Listing<'a, T> {
    listing
        .column("view", |row| view(row).view.clone())
        .column("status", |row| view(row).status.to_string())
        .column("policy", |row| view(row).policy.map(|policy| policy.to_string()))
        .column("reason", |row| view(row).reason.clone())
        .column("rows_added", |row| view(row).rows_added)
        .column("rows_removed", |row| view(row).rows_removed)
        .column("rows_dropped", |row| view(row).rows_dropped)
        .column("duration_ms", |row| view(row).duration_ms)
        .column("error", |row| view(row).error.as_ref().map(|error| format!("[{}] {}", error.class, error.message)))
}
