//! The `sys` schema: the lake's runs, views and lineage as tables.

use crate::error::{Error, Result};
use crate::job::Job;
use crate::rows::{Listing, Millis};
use crate::views::{self, Graph, history};
use arrow::array::RecordBatch;
use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use mlv_api::{Run, Status};

pub(crate) const SCHEMA: &str = "sys";
pub(crate) const TABLES: [&str; 4] = ["lineage", "runs", "view_runs", "views"];

/// Boxed, because a view may read these tables and they describe the views.
pub(crate) fn table<'a>(job: &'a Job, name: &'a str) -> BoxFuture<'a, Result<RecordBatch>> {
    async move {
        match name {
            "runs" => runs(&history::newest(&job.lake, usize::MAX).await?),
            "view_runs" => view_runs(&history::newest(&job.lake, usize::MAX).await?),
            "views" => definitions(&Graph::of_lake(job).await?),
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
        .finish()
}

fn view_runs(runs: &[Run]) -> Result<RecordBatch> {
    let rows = runs.iter().flat_map(|run| run.views.iter().map(|view| (&run.id, view))).collect_vec();
    let listing = Listing::of(&rows).column("run_id", |row| row.0.clone());
    let violations = |view: &mlv_api::ViewRun| {
        let counts = view.violations.iter().map(|count| (count.constraint.clone(), count.rows.into()));
        serde_json::Value::Object(counts.collect()).to_string()
    };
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
