//! A refresh: one pass over some views, upstream first, with independent branches side by side.

use super::report::Visit;
use super::update::refresh_view;
use super::{Graph, LakeView};
use crate::catalog::TableName;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::rows::Listing;
use crate::runs::{Opening, Recorder, recorded};
use crate::statements::{Outcome, counted};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use itertools::Itertools;
use mlv_api::{Event, Policy, Status, ViewRun};
use mlv_spark::ast::{Refresh, RefreshScope};
use std::collections::HashMap;
use std::sync::Arc;

pub(super) const OPERATION: &str = "REFRESH MATERIALIZED LAKE VIEW";

#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub full: bool,
    pub verify: bool,
}

pub(crate) async fn refresh(job: &Job, refresh: Refresh) -> Result<Outcome> {
    let (graph, scope) = select(job, &refresh.scope).await?;
    let order = graph.order().into_iter().cloned().collect_vec();
    if order.is_empty() {
        let message = Some("There are no materialized lake views to refresh".into());
        return Ok(Outcome { message, ..with_run_columns(Listing::<ViewRun>::of(&[]), |view| view).finish()?.into() });
    }
    let mode = Mode { full: refresh.full, verify: refresh.verify };
    let word = |is_on, word| if is_on { word } else { "" };
    let trigger = format!("{OPERATION}{scope}{}{}", word(mode.full, " FULL"), word(mode.verify, " VERIFY"));
    job.lake.ensure_exists().await?;
    let work = |job: Job, run: Arc<Recorder>| async move {
        job.emit(Event::RefreshStarted { views: order.iter().map(TableName::to_string).collect() });
        let mut visits = visit_all(&job, &run, &graph, order.clone(), mode).await;
        let simulated_ms = visits.values().map(|visit| visit.simulated.end).max().unwrap_or(0);
        let views = order.iter().filter_map(|name| visits.remove(name)).map(|visit| visit.report).collect_vec();
        run.add_views(&views, simulated_ms);
        outcome(&views, mode)
    };
    recorded(job, Opening { trigger, ..Opening::default() }, work).await
}

fn outcome(views: &[ViewRun], mode: Mode) -> Result<Outcome> {
    let with_status = |status| views.iter().filter(move |view| view.status == status);
    let failure = match with_status(Status::Failed).find_map(|view| Some((view, view.error.clone()?))) {
        Some((view, error)) => Some(Error::from(error).within(format_args!("{} failed", view.view))),
        None => with_status(Status::Canceled).next().map(|_| Error::new(Error::CANCELED, "The run was canceled.")),
    };
    let refreshed = with_status(Status::Completed).filter(|view| view.policy != Some(Policy::NoRefresh)).count();
    let verified = if mode.verify && failure.is_none() { ", and found no wrong rows" } else { "" };
    let message = Some(format!("Refreshed {refreshed} of {}{verified}", counted(views.len() as u64, "view")));
    Ok(Outcome { message, failure, ..with_run_columns(Listing::of(views), |view| view).finish()?.into() })
}

/// The views to visit, and how the statement's text goes on after [`OPERATION`].
pub(super) async fn select(job: &Job, scope: &RefreshScope) -> Result<(Graph, String)> {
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
    mode: Mode,
) -> HashMap<TableName, Visit> {
    let mut finished: HashMap<TableName, Visit> = HashMap::new();
    // Even on one thread, a second view computes while the first waits for storage.
    let width = job.lake.threads.max(2);
    let mut running = FuturesUnordered::new();
    // A view's change is held until the view and its children have ended.
    let mut readers = waiting.iter().flat_map(|name| graph.parents(name).chain([name])).cloned().counts();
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
                        running.push(job.spawn(refresh_view(job.metered(), run.clone(), view, after_ms, mode)));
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
        let parents = graph.parents(&name).chain([&name]).cloned().collect_vec();
        finished.insert(name, visit);
        for parent in parents {
            let unserved = readers.entry(parent.clone()).or_insert(1);
            *unserved -= 1;
            if *unserved == 0 {
                job.pins.forget_handover(&crate::planning::place_of(&graph.views[&parent].view.snapshot));
            }
        }
    }
    finished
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
        .column("rows_read", |row| view(row).rows_read)
        .column("bytes_read", |row| view(row).bytes_read)
        .column("duration_ms", |row| view(row).duration_ms)
        .column("error", |row| view(row).error.as_ref().map(|error| format!("[{}] {}", error.class, error.message)))
}
