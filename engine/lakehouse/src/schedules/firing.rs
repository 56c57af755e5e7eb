//! Runs schedules' scripts. A time is claimed by creating a file, so that of any number of servers and tabs one fires it.

use super::calendar::Calendar;
use super::{Stored, stored};
use crate::catalog::{Lake, record_path};
use crate::error::{Error, Result};
use crate::job::{Job, Session};
use crate::rows::Listing;
use crate::runs::{Opening, Recorder, recorded};
use crate::statements::{Outcome, counted};
use itertools::Itertools;
use mlv_api::{Event, Schedule, Status};
use mlv_spark::Settings;
use mlv_spark::ast::Program;
use object_store::path::Path;
use parking_lot::Mutex;
use std::sync::Arc;

const CLAIMS: &str = "firings";

fn claims_folder(schedule: &Schedule) -> Path {
    Path::from_iter(["_mlv", CLAIMS, &schedule.id])
}

pub(super) async fn forget(lake: &Lake, schedule: &Schedule) -> Result<()> {
    lake.delete_folder(&claims_folder(schedule)).await
}

/// A claim is named for the first time that it covers, and holds the last. Says whether it covers several.
async fn claim(lake: &Lake, record: &Stored) -> Result<Option<bool>> {
    let (calendar, now) = (Calendar::of(&record.schedule)?, lake.now_ms());
    let claims = async || {
        Ok::<_, Error>(
            lake.list(&claims_folder(&record.schedule)).await?.into_iter().map(|file| file.location).collect_vec(),
        )
    };
    let mut handled = record.armed_at;
    if let Some(last) = claims().await?.last() {
        // It goes only after a later one has been made.
        let Some(until) = lake.read_record::<i64>(last).await? else { return Ok(None) };
        handled = handled.max(until);
    }
    let Some(due) = calendar.next_after(handled).filter(|due| *due <= now) else { return Ok(None) };
    let own = record_path(&[CLAIMS, &record.schedule.id], &format!("{due:015}"));
    if !lake.create_record(&own, &now).await? {
        return Ok(None);
    }
    // A slow claimant may have made anew a claim that was made, used and cleared away.
    let mut all = claims().await?;
    let is_newest = all.pop().is_some_and(|last| last == own);
    lake.delete(all).await?;
    Ok(is_newest.then(|| calendar.next_after(due).is_some_and(|next| next <= now)))
}

/// Ends when the runs that it started have.
pub(super) async fn fire_due(job: &Job) -> Result<Outcome> {
    // In a simulated lake nothing falls due but while the clock advances.
    let mut records = if job.lake.simulated_ms().is_some() { Vec::new() } else { stored(job).await? };
    records.retain(|record| !record.schedule.is_paused);
    let start = |record: Stored| {
        let own = job.clone();
        job.spawn(async move {
            let (status, failure) = match claim(&own.lake, &record).await.transpose()? {
                Ok(is_late) => fire_for_status(&own, &record, if is_late { ", catching up" } else { "" }).await,
                Err(error) => (error.status(), Some(error)),
            };
            Some((record.schedule.name, status, failure))
        })
    };
    let fired = futures::future::join_all(records.into_iter().map(start).collect_vec())
        .await
        .into_iter()
        .flatten()
        .collect_vec();
    let failed = fired.iter().find(|(_, status, _)| *status == Status::Failed);
    let rows = Listing::of(&fired)
        .column("schedule", |(name, ..)| name.clone())
        .column("status", |(_, status, _)| status.to_string())
        .column("error", |(.., failure)| failure.as_ref().map(Error::summary));
    Ok(Outcome {
        message: Some(format!("Ran {}", counted(fired.len() as u64, "schedule"))),
        failure: failed
            .and_then(|(name, _, failure)| Some(failure.clone()?.within(format_args!("The schedule {name} failed")))),
        ..rows.finish()?.into()
    })
}

/// The status is the run's, as its history has it.
pub(super) async fn fire_for_status(caller: &Job, record: &Stored, how: &str) -> (Status, Option<Error>) {
    let status = Arc::new(Mutex::new(Status::Failed));
    let (heard, outer) = (status.clone(), caller.listener.clone());
    let listener = Arc::new(move |event| {
        if let Event::RunFinished { status, .. } = event {
            *heard.lock() = status;
        }
        outer(event);
    });
    let failure =
        fire(&Job { listener, ..caller.clone() }, record, how).await.map_or_else(Some, |outcome| outcome.failure);
    (*status.lock(), failure)
}

/// In a session of its own. `how` goes after its name in the run's trigger.
pub(super) async fn fire(caller: &Job, record: &Stored, how: &str) -> Result<Outcome> {
    let (lake, Schedule { id, name, timeout_ms, script, .. }) = (&caller.lake, &record.schedule);
    let session = Session::starting_from(record.schema.clone(), Settings::from_pairs(&record.settings)?);
    let job = Job::new(lake.clone(), Arc::new(session.into()), caller.listener.clone(), caller.stop.clone());
    let opening =
        Opening { trigger: format!("Schedule {name}{how}"), schedule: Some(name.clone()), timeout_ms: *timeout_ms };
    let work = |job: Job, run: Arc<Recorder>| async move {
        let lease_name = format!("schedule {id}");
        let lease = lake.try_lease(&lease_name).await?;
        if lease.is_none() || lake.is_simulated_busy(&lease_name, run.started_at) {
            return Err(Error::new(Recorder::SKIPPED, "The schedule's last run had not ended."));
        }
        let outcome = crate::script::run_within(job, run.clone(), &Program::parse(script)?).await;
        if run.simulated_ms() > 0 {
            let until = run.started_at.saturating_add_unsigned(run.simulated_ms());
            lake.change_clock(|clock| _ = clock.busy_until.insert(lease_name, until)).await?;
        }
        outcome
    };
    // Places in its script are none in the caller's.
    let outcome = recorded(&job, opening, work).await.map_err(Error::unplaced)?;
    Ok(Outcome { failure: outcome.failure.map(Error::unplaced), ..outcome })
}
