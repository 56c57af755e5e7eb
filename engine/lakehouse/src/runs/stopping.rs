//! Timeouts, and `CANCEL RUN`. The request to cancel is a file, so that it reaches any process or tab.

use super::{Recorder, history};
use crate::catalog::{found, record_path};
use crate::error::{Result, bail};
use crate::job::Job;
use crate::statements::Outcome;
use mlv_api::Status;
use mlv_spark::ast::Ident;
use object_store::ObjectStoreExt;
use object_store::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

const WATCH_MS: u64 = 200;
/// How long `CANCEL RUN` waits to see the run end.
const PATIENCE_MS: u64 = 5000;

fn request_path(run_id: &str) -> Path {
    record_path(&["cancels"], run_id)
}

/// Goes on until it has stopped the run, or is dropped.
pub(super) async fn watch(job: Job, recorder: Arc<Recorder>) {
    loop {
        let left = recorder.timeout_ms.saturating_sub(recorder.elapsed_ms(&job) + recorder.simulated_ms());
        if left == 0 {
            recorder.has_timed_out.store(true, Ordering::Relaxed);
            break;
        }
        job.lake.host.sleep(Duration::from_millis(left.min(WATCH_MS))).await;
        if matches!(found(job.lake.store.head(&request_path(&recorder.id)).await), Ok(Some(_))) {
            break;
        }
    }
    job.stop.raise();
}

pub(super) async fn forget_request(job: &Job, run_id: &str) -> Result<()> {
    if job.is_canceled() { job.lake.delete(vec![request_path(run_id)]).await } else { Ok(()) }
}

pub(crate) async fn cancel(job: &Job, Ident { value: start, span }: Ident) -> Result<Outcome> {
    let (lake, runs) = (&job.lake, history::newest(&job.lake, usize::MAX).await?);
    let run = match Vec::from_iter(runs.iter().filter(|run| !start.is_empty() && run.id.starts_with(&start)))[..] {
        [run] => run,
        [] => bail!(span => "MLV_RUN_NOT_FOUND", "No run's id starts with '{start}'. sys.runs lists them."),
        _ => bail!(span => "MLV_RUN_NOT_FOUND", "Several runs' ids start with '{start}'. Give more of it."),
    };
    if run.status != Status::InProgress {
        return Ok(Outcome::done(format!("Run {} had ended already: {}", run.id, run.status)));
    } else if run.simulated_ms > 0 {
        bail!(span => "MLV_UNSUPPORTED", "This run has done its work, and only its simulated duration is left to pass.");
    }
    lake.write_record(&request_path(&run.id), &()).await?;
    let asked = lake.stopwatch_ms();
    while lake.try_lease(&history::lease_name(&run.id)).await?.is_none() {
        if lake.elapsed_ms(asked) > PATIENCE_MS {
            return Ok(Outcome::done(format!("Asked run {} to stop", run.id)));
        }
        lake.host.sleep(Duration::from_millis(20)).await;
        job.pace().await?;
    }
    // It may have finished without seeing the request.
    lake.delete(vec![request_path(&run.id)]).await?;
    Ok(Outcome::done(format!("Run {} has stopped", run.id)))
}
