//! A run in progress. Whatever refreshes or steps happen inside it are part of it.

use super::{DAY_MS, duration_text, history, stopping};
use crate::error::{Error, Result, bail};
use crate::job::{Job, Stop};
use crate::statements::Outcome;
use mlv_api::{Diagnostic, Event, Run, Status, Step, ViewRun};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

const TIMEOUT_SETTING: &str = "mlv.run.timeout";
/// Later steps run all the same.
const MAX_KEPT_STEPS: usize = 1000;

#[derive(Default)]
pub(crate) struct Opening {
    pub trigger: String,
    pub schedule: Option<String>,
    /// In the place of the session's.
    pub timeout_ms: Option<u64>,
}

pub(crate) struct Recorder {
    pub id: String,
    pub started_at: i64,
    pub timeout_ms: u64,
    pub(super) has_timed_out: AtomicBool,
    run: Mutex<Run>,
    stopwatch: i64,
}

/// Does work as a run, or as part of the run that the job is in.
pub(crate) async fn recorded<F: Future<Output = Result<Outcome>>>(
    job: &Job,
    opening: Opening,
    work: impl FnOnce(Job, Arc<Recorder>) -> F,
) -> Result<Outcome> {
    if let Some(recorder) = &job.run {
        return work(job.clone(), recorder.clone()).await;
    }
    let (lake, recorder) = (&job.lake, Arc::new(Recorder::new(job, opening)?));
    let started = recorder.run.lock().clone();
    let path = history::path(&history::name_of(lake, &started));
    // A script that only reads must not make a lake, and must run on one that cannot be written.
    let mut lease = None;
    if lake.has_been_made().await? {
        lease = lake.try_lease(&history::lease_name(&recorder.id)).await.ok().flatten();
        lake.write_record(&path, &started).await.ok();
    }
    job.emit(Event::RunStarted { run_id: recorder.id.clone(), trigger: started.trigger });
    let inner = Job { run: Some(recorder.clone()), stop: Arc::new(Stop::within(job.stop.clone())), ..job.clone() };
    let watcher = job.spawn(stopping::watch(inner.clone(), recorder.clone()));
    let mut outcome = work(inner.clone(), recorder.clone()).await;
    drop(watcher);

    let failure = match &mut outcome {
        Ok(outcome) => outcome.failure.as_mut(),
        Err(error) => Some(error),
    };
    let run = recorder.finish(job, failure);
    if lake.exists() {
        let stored = async {
            lake.write_record(&path, &run).await?;
            stopping::forget_request(&inner, &run.id).await?;
            history::tidy(lake).await
        };
        // The work is committed by now, so this is worth a notice and no more.
        if let Err(error) = stored.await {
            job.notice(format!("The run's history was not stored. {}", error.0.message));
        }
    }
    drop(lease);
    job.emit(Event::RunFinished { run_id: run.id, status: run.status });
    outcome
}

impl Recorder {
    /// The class of the error that records a run as skipped.
    pub const SKIPPED: &str = "MLV_RUN_SKIPPED";

    fn new(job: &Job, Opening { trigger, schedule, timeout_ms }: Opening) -> Result<Self> {
        let timeout_ms = match (timeout_ms, job.context.settings.get(TIMEOUT_SETTING)) {
            (Some(own), _) => own,
            (None, None) => DAY_MS as u64,
            (None, Some(text)) => match mlv_delta::duration_ms(&text.to_lowercase()) {
                Some(ms @ 1..) => ms as u64,
                _ => bail!("INVALID_CONF_VALUE", "{TIMEOUT_SETTING} takes a time such as '30 minutes', not '{text}'."),
            },
        };
        let (id, started_at) = (uuid::Uuid::new_v4().to_string(), job.started_ms());
        let run = Run {
            id: id.clone(),
            trigger,
            schedule,
            status: Status::InProgress,
            started_at,
            duration_ms: 0,
            simulated_ms: 0,
            views: Vec::new(),
            steps: Vec::new(),
            error: None,
        };
        let (has_timed_out, stopwatch) = (false.into(), job.lake.stopwatch_ms());
        Ok(Self { id, started_at, timeout_ms, has_timed_out, run: run.into(), stopwatch })
    }

    /// Real time since it started.
    pub fn elapsed_ms(&self, job: &Job) -> u64 {
        job.lake.elapsed_ms(self.stopwatch)
    }

    /// How long its views so far only seem to have taken.
    pub fn simulated_ms(&self) -> u64 {
        self.run.lock().simulated_ms
    }

    pub fn add_views(&self, views: &[ViewRun], simulated_ms: u64) {
        let mut run = self.run.lock();
        run.views.extend_from_slice(views);
        run.simulated_ms = run.simulated_ms.max(simulated_ms);
    }

    pub fn add_step(&self, step: Step) {
        let steps = &mut self.run.lock().steps;
        // The last place is for the newest, which is the one that failed if any did.
        steps.truncate(MAX_KEPT_STEPS - 1);
        steps.push(step);
    }

    pub fn timeout_error(&self) -> Error {
        let help = format!("Give it longer with SET {TIMEOUT_SETTING}, or with a schedule's TIMEOUT.");
        Error::new("MLV_RUN_TIMEOUT", format!("The run timed out after {}.", duration_text(self.timeout_ms)))
            .with_help(help)
    }

    /// A timeout stops work as a cancel does, and is told from one only here.
    pub fn explain(&self, error: Error) -> Error {
        match error.is(Error::CANCELED) && self.has_timed_out.load(Ordering::Relaxed) {
            true => Diagnostic { span: error.0.span, ..*self.timeout_error().0 }.into(),
            false => error,
        }
    }

    fn finish(&self, job: &Job, failure: Option<&mut Error>) -> Run {
        let mut run = self.run.lock().clone();
        run.duration_ms = self.elapsed_ms(job) + run.simulated_ms;
        let has_skipped = run.views.iter().any(|view| view.status == Status::Skipped);
        run.status = if has_skipped { Status::Skipped } else { Status::Completed };
        if let Some(error) = failure {
            *error = self.explain(error.clone());
            run.status = error.status();
            run.error = (run.status != Status::Canceled).then(|| *error.clone().unplaced().0);
        }
        run
    }
}

impl Error {
    /// Of the run, view or step that it ends.
    pub fn status(&self) -> Status {
        match self.0.class.as_str() {
            Self::CANCELED => Status::Canceled,
            Recorder::SKIPPED => Status::Skipped,
            _ => Status::Failed,
        }
    }
}
