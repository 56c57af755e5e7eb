//! The `sys` schema: the lake's runs, views, schedules and health as tables.

use crate::error::{Error, Result};
use crate::job::Job;
use crate::rows::{Day, Listing, Millis};
use crate::runs::{self, history};
use crate::views::{self, Graph};
use crate::{maintenance, schedules};
use arrow::array::RecordBatch;
use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use mlv_api::{Insight, Run, Status, ViewRun};

pub(crate) const SCHEMA: &str = "sys";
pub(crate) const TABLES: [&str; 9] =
    ["column_lineage", "insights", "lineage", "runs", "schedules", "steps", "table_health", "view_runs", "views"];
/// Fabric has it in the default schema, where a table of the name takes its place.
pub(crate) const DQ_METRICS: &str = "sys_dq_metrics";

/// Boxed, because a view may read these tables and they describe the views.
pub(crate) fn table<'a>(job: &'a Job, name: &'a str) -> BoxFuture<'a, Result<RecordBatch>> {
    async move {
        let history = || history::newest(&job.lake, usize::MAX);
        match name {
            "runs" => runs(&history().await?),
            "view_runs" => view_runs(&history().await?),
            "steps" => steps(&history().await?),
            DQ_METRICS => quality_metrics(&history().await?),
            "insights" => insights(&runs::insights(job, &history().await?).await?),
            "schedules" => schedules::table(job).await,
            "table_health" => maintenance::lake_health_table(job).await,
            "views" => definitions(&Graph::of_lake(job).await?),
            "column_lineage" => views::column_lineage::table(job).await,
            "lineage" => lineage(&Graph::of_lake(job).await?),
            _ => Err(Error::new(
                "TABLE_OR_VIEW_NOT_FOUND",
                format!("There is no sys.{name}. The system tables are {}.", TABLES.join(", ")),
            )),
        }
    }
    .boxed()
}

fn runs(runs: &[Run]) -> Result<RecordBatch> {
    let count = |run: &Run, status| run.views.iter().filter(|view| view.status == status).count() as u64;
    Listing::of(runs)
        .column("run_id", |run| run.id.clone())
        .column("trigger", |run| run.trigger.clone())
        .column("status", |run| run.status.to_string())
        .column("started_at", |run| Millis(run.started_at))
        .column("duration_ms", |run| run.duration_ms)
        .column("views_completed", |run| count(run, Status::Completed))
        .column("views_failed", |run| count(run, Status::Failed))
        .column("views_skipped", |run| count(run, Status::Skipped))
        .column("schedule", |run| run.schedule.clone())
        .column("error", |run| run.error.clone().map(|error| Error::from(error).summary()))
        .finish()
}

fn steps(runs: &[Run]) -> Result<RecordBatch> {
    let rows = runs.iter().flat_map(|run| (1u64..).zip(&run.steps).map(|(at, step)| (&run.id, at, step))).collect_vec();
    Listing::of(&rows)
        .column("run_id", |row| row.0.clone())
        .column("step", |row| row.1)
        .column("depth", |row| row.2.depth as u64)
        .column("statement", |row| row.2.text.clone())
        .column("input", |row| row.2.input.clone())
        .column("output", |row| row.2.output.clone())
        .column("status", |row| row.2.status.to_string())
        .column("duration_ms", |row| row.2.duration_ms)
        .finish()
}

fn insights(insights: &[Insight]) -> Result<RecordBatch> {
    Listing::of(insights)
        .column("view", |it| it.view.clone())
        .column("insight", |it| it.title.clone())
        .column("evidence", |it| it.evidence.clone())
        .column("advice", |it| it.advice.clone())
        .finish()
}

fn violations(view: &ViewRun) -> String {
    let counts = view.violations.iter().map(|count| (count.constraint.clone(), count.rows.into()));
    serde_json::Value::Object(counts.collect()).to_string()
}

fn quality_metrics(runs: &[Run]) -> Result<RecordBatch> {
    let rows = runs.iter().flat_map(|run| &run.views).filter(|view| view.status == Status::Completed).collect_vec();
    let part = |view: &ViewRun, at: usize| mlv_spark::parse_name(&view.view).ok()?.parts.into_iter().nth(at);
    Listing::of(&rows)
        .column("Namespace", |view| part(view, 0))
        .column("MLVName", |view| part(view, 1))
        .column("RefreshPolicy", |view| view.policy.map(|policy| policy.to_string()))
        .column("RefreshTimestamp", |view| Millis(view.started_at))
        .column("RefreshDate", |view| Day(view.started_at))
        .column("TotalRowsProcessed", |view| view.rows_added + view.rows_dropped)
        .column("TotalRowsDropped", |view| view.rows_dropped)
        .column("TotalViolations", |view| view.violations.iter().map(|count| count.rows).sum::<u64>())
        .column("ViolationsPerConstraint", |view| violations(view))
        .column("Message", |view| view.reason.clone())
        .finish()
}

fn view_runs(runs: &[Run]) -> Result<RecordBatch> {
    let rows = runs.iter().flat_map(|run| run.views.iter().map(|view| (&run.id, view))).collect_vec();
    let listing = Listing::of(&rows).column("run_id", |row| row.0.clone());
    views::with_run_columns(listing, |row| row.1)
        .column("violations", |row| violations(row.1))
        .column("started_at", |row| Millis(row.1.started_at))
        .finish()
}

fn definitions(graph: &Graph) -> Result<RecordBatch> {
    Listing::of(&graph.views.values().map(|node| &node.view).collect_vec())
        .column("view", |view| view.name.to_string())
        .column("comment", |view| view.snapshot.metadata.description.clone())
        .column("rows", |view| view.snapshot.row_count())
        .column("rows_dropped", |view| view.state.rows_dropped)
        .column("refreshed_at", |view| Millis(view.state.refreshed_at))
        .column("definition", |view| view.create_statement())
        .finish()
}

fn lineage(graph: &Graph) -> Result<RecordBatch> {
    let edges =
        graph.views.iter().flat_map(|(name, node)| node.sources.iter().map(move |source| (name, source))).collect_vec();
    Listing::of(&edges)
        .column("view", |edge| edge.0.to_string())
        .column("source", |edge| edge.1.0.to_string())
        .column("source_type", |edge| edge.1.1.label().to_owned())
        .finish()
}
