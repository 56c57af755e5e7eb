//! Runs as they happen and afterwards: one record each under `_mlv/runs/`, named so that they sort by time.

use crate::Lease;
use crate::catalog::{Lake, TableName, in_parallel, record_path};
use crate::error::{Error, Result};
use crate::job::Job;
use mlv_api::{Diagnostic, Event, Run, Status, ViewRun};
use object_store::path::Path;

const RUNS: &str = "runs";
/// As in Fabric.
const KEPT_MS: i64 = 30 * 24 * 3600 * 1000;
/// However old they are, so that a lake left alone still shows what last happened.
const ALWAYS_KEPT_RUNS: usize = 100;

/// A run in progress. Its lease tells it from one whose engine died.
pub(super) struct Recorder {
    run: Run,
    path: Path,
    order: Vec<String>,
    _lease: Option<Lease>,
}

fn lease_name(run: &Run) -> String {
    format!("run {}", run.id)
}

fn record_name(micros: i64, id: &str) -> String {
    format!("{micros:017}-{id}")
}

impl Recorder {
    pub async fn start(job: &Job, trigger: String, views: &[TableName]) -> Result<Self> {
        let (lake, id) = (&job.lake, uuid::Uuid::new_v4().to_string());
        lake.ensure_exists().await?;
        // A browser's clock moves in whole milliseconds, and several runs can start in one.
        let path = record_path(&[RUNS], &record_name(lake.unique_micros(), &id));
        let run = Run {
            id,
            trigger,
            status: Status::InProgress,
            started_at: job.started_ms(),
            duration_ms: 0,
            views: Vec::new(),
        };
        let _lease = lake.try_lease(&lease_name(&run)).await?;
        lake.write_record(&path, &run).await?;
        let order: Vec<String> = views.iter().map(TableName::to_string).collect();
        job.emit(Event::RunStarted { run_id: run.id.clone(), views: order.clone() });
        Ok(Self { run, path, order, _lease })
    }

    pub fn unvisited(job: &Job, name: &TableName, status: Status, reason: String) -> ViewRun {
        ViewRun {
            view: name.to_string(),
            status,
            policy: None,
            reason,
            rows_added: 0,
            rows_removed: 0,
            rows_dropped: 0,
            violations: Vec::new(),
            started_at: job.lake.now_ms(),
            duration_ms: 0,
            error: None,
        }
    }

    pub fn begin_view(job: &Job, name: &TableName, reason: String) -> ViewRun {
        job.emit(Event::ViewStarted { view: name.to_string() });
        Self::unvisited(job, name, Status::Completed, reason)
    }

    pub fn end_view(job: &Job, mut report: ViewRun, failure: Option<&Error>) -> ViewRun {
        report.duration_ms = job.lake.elapsed_ms(report.started_at);
        match failure {
            Some(error) if error.is(Error::CANCELED) => report.status = Status::Canceled,
            Some(error) => {
                (report.status, report.error) = (Status::Failed, Some(Diagnostic { span: None, ..*error.0.clone() }))
            }
            None => {}
        }
        report
    }

    pub fn add(&mut self, job: &Job, report: ViewRun) {
        job.emit(Event::ViewFinished(report.clone().into()));
        self.run.views.push(report);
    }

    /// The views are committed by now, so a record that cannot be stored is worth a notice and no more.
    pub async fn finish(mut self, job: &Job) -> Run {
        let run = &mut self.run;
        run.views.sort_by_cached_key(|report| self.order.iter().position(|name| *name == report.view));
        let occurs = |status: &Status| run.views.iter().any(|view| view.status == *status);
        run.status =
            [Status::Failed, Status::Canceled, Status::Skipped].into_iter().find(occurs).unwrap_or(Status::Completed);
        run.duration_ms = job.lake.elapsed_ms(run.started_at);
        if let Err(error) = futures::try_join!(job.lake.write_record(&self.path, &self.run), forget_old(&job.lake)) {
            job.notice(format!("The run's history was not stored. {}", error.0.message));
        }
        job.emit(Event::RunFinished { run_id: self.run.id.clone(), status: self.run.status });
        self.run
    }
}

async fn forget_old(lake: &Lake) -> Result<()> {
    let oldest_kept = record_name((lake.now_ms() - KEPT_MS).max(0) * 1000, "");
    let names = lake.record_names(RUNS).await?.concat();
    let old = names.iter().rev().skip(ALWAYS_KEPT_RUNS).filter(|name| **name < oldest_kept);
    lake.delete(old.map(|name| record_path(&[RUNS], name)).collect()).await
}

/// The newest first.
pub(crate) async fn newest(lake: &Lake, limit: usize) -> Result<Vec<Run>> {
    let names = lake.record_names(RUNS).await?.concat();
    let reads: Vec<_> = names.iter().rev().take(limit).map(|name| read(lake, record_path(&[RUNS], name))).collect();
    in_parallel(reads).await.into_iter().filter_map(Result::transpose).collect()
}

async fn read(lake: &Lake, path: Path) -> Result<Option<Run>> {
    let Some(run) = lake.read_record::<Run>(&path).await? else { return Ok(None) };
    if run.status != Status::InProgress || !matches!(lake.try_lease(&lease_name(&run)).await, Ok(Some(_))) {
        return Ok(Some(run));
    }
    // Its lease is free: it has either just finished, or it never will.
    let ended = |run: Run| match run.status {
        Status::InProgress => Run { status: Status::Failed, trigger: format!("{} (interrupted)", run.trigger), ..run },
        _ => run,
    };
    Ok(lake.read_record(&path).await?.map(ended))
}
