//! One view's part in a run, from its start to its line in the history.

use crate::catalog::TableName;
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::runs::Recorder;
use mlv_api::{Event, Status, ViewRun};
use mlv_delta::Metadata;

/// In a simulated lake, each refresh of the view seems to take this long.
pub(super) const SIMULATED_DURATION: &str = "mlv.simulatedDuration";

pub(super) fn simulated_duration_ms(metadata: &Metadata) -> Result<u64> {
    let Some(text) = metadata.configuration.get(SIMULATED_DURATION) else { return Ok(0) };
    match mlv_delta::duration_ms(&text.to_lowercase()) {
        Some(ms) => Ok(ms as u64),
        None => bail!("MLV_INVALID_OPTION", "`{SIMULATED_DURATION}` takes a time such as '90 minutes', not '{text}'."),
    }
}

/// Held while a view is refreshed or maintained.
pub(crate) fn lease_name(view: &Metadata) -> String {
    format!("refresh {}", view.id)
}

pub(super) struct Visit {
    pub report: ViewRun,
    /// The simulated time that has passed in the run when the view starts, and when it ends.
    pub simulated: std::ops::Range<u64>,
    stopwatch: i64,
}

impl Visit {
    pub fn unvisited(
        job: &Job,
        run: &Recorder,
        name: &TableName,
        after_ms: u64,
        status: Status,
        reason: String,
    ) -> Self {
        let report = ViewRun {
            view: name.to_string(),
            status,
            policy: None,
            reason,
            rows_added: 0,
            rows_removed: 0,
            rows_dropped: 0,
            rows_read: 0,
            bytes_read: 0,
            violations: Vec::new(),
            started_at: run.started_at.saturating_add_unsigned(run.elapsed_ms(job) + after_ms),
            duration_ms: 0,
            error: None,
        };
        Self { report, simulated: after_ms..after_ms, stopwatch: job.lake.stopwatch_ms() }
    }

    pub fn begin(job: &Job, run: &Recorder, name: &TableName, after_ms: u64, reason: String) -> Self {
        job.emit(Event::ViewStarted { view: name.to_string() });
        Self::unvisited(job, run, name, after_ms, Status::Completed, reason)
    }

    /// Lets the view's simulated duration pass, which the run's timeout may cut short.
    pub async fn spend_simulated_time(&mut self, job: &Job, run: &Recorder, view: &Metadata) -> Result<()> {
        let duration = if job.lake.simulated_ms().is_some() { simulated_duration_ms(view)? } else { 0 };
        if duration == 0 {
            return Ok(());
        }
        let end = self.simulated.start.saturating_add(duration);
        self.simulated.end = end.min(run.timeout_ms).max(self.simulated.start);
        let until = run.started_at.saturating_add_unsigned(self.simulated.end);
        job.lake.change_clock(|clock| _ = clock.busy_until.insert(lease_name(view), until)).await?;
        if end > run.timeout_ms { Err(run.timeout_error()) } else { Ok(()) }
    }

    pub fn end(&mut self, job: &Job, run: &Recorder, failure: Option<&Error>) {
        self.report.duration_ms = job.lake.elapsed_ms(self.stopwatch) + (self.simulated.end - self.simulated.start);
        if let Some(error) = failure.map(|error| run.explain(error.clone()).unplaced()) {
            self.report.status = error.status();
            self.report.error = (self.report.status == Status::Failed).then_some(*error.0);
        }
        job.emit(Event::ViewFinished(self.report.clone().into()));
    }
}
