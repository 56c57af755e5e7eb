//! Stored runs. Each starts as a file of its own under `_mlv/runs/`, and finished ones are gathered into packs.

use super::DAY_MS;
use crate::catalog::{Lake, in_parallel, record_path};
use crate::error::Result;
use mlv_api::{Diagnostic, Run, Status};
use object_store::path::Path;
use std::collections::BTreeMap;

const RUNS: &str = "runs";
/// Ends the name of a pack, which starts as that of its newest run.
const PACK: &str = ".pack";
/// As in Fabric.
pub(super) const KEPT_DAYS: u32 = 30;
const RUNS_IN_A_PACK: usize = 64;

/// By name, which sorts by time.
type Runs = BTreeMap<String, Run>;

/// The real time orders runs that start in one millisecond, as all do while a simulated clock stands still.
pub(super) fn name_of(lake: &Lake, run: &Run) -> String {
    format!("{}-{:017}-{}", time_part(run.started_at), lake.unique_micros(), run.id)
}

fn time_part(ms: i64) -> String {
    format!("{:015}", ms.max(0))
}

pub(super) fn path(name: &str) -> Path {
    record_path(&[RUNS], name)
}

/// Held throughout a run, to tell it from one whose engine died.
pub(super) fn lease_name(run_id: &str) -> String {
    format!("run {run_id}")
}

fn oldest_kept(lake: &Lake) -> String {
    time_part(lake.now_ms() - i64::from(KEPT_DAYS) * DAY_MS)
}

/// The newest first.
pub(crate) async fn newest(lake: &Lake, limit: usize) -> Result<Vec<Run>> {
    let oldest = oldest_kept(lake);
    // A file that has gone since the listing is in a pack that the listing lacks.
    let runs = loop {
        let mut names = lake.record_names(RUNS).await?.concat();
        names.retain(|name| *name >= oldest);
        let (packs, loose): (Vec<_>, Vec<_>) = names.into_iter().rev().partition(|name| name.ends_with(PACK));
        let wanted = loose.iter().take(limit).chain(packs.iter().take(limit.div_ceil(RUNS_IN_A_PACK / 2)));
        let files = in_parallel(wanted.map(|name| read(lake, name)).collect::<Vec<_>>()).await;
        if let Some(files) = files.into_iter().collect::<Result<Option<Vec<Runs>>>>()? {
            break files.into_iter().flatten().filter(|(name, _)| *name >= oldest).collect::<Runs>();
        }
        lake.host.pause().await;
    };
    Ok(runs.into_values().rev().take(limit).map(|run| as_of(lake.now_ms(), run)).collect())
}

/// A run with simulated durations has done its work, and seems to be at it until their time has passed.
fn as_of(now_ms: i64, mut run: Run) -> Run {
    if run.simulated_ms > 0 && now_ms < run.started_at.saturating_add_unsigned(run.simulated_ms) {
        let seeming_now = now_ms.saturating_add_unsigned(run.duration_ms - run.simulated_ms);
        for view in &mut run.views {
            if view.started_at.saturating_add_unsigned(view.duration_ms) > seeming_now {
                (view.status, view.error) = (Status::InProgress, None);
            }
        }
        (run.status, run.error) = (Status::InProgress, None);
    }
    run
}

async fn read(lake: &Lake, name: &str) -> Result<Option<Runs>> {
    if name.ends_with(PACK) {
        return lake.read_record(&path(name)).await;
    }
    let mut run = lake.read_record::<Run>(&path(name)).await?;
    if let Some(Run { id, status: Status::InProgress, .. }) = &run
        && matches!(lake.try_lease(&lease_name(id)).await, Ok(Some(_)))
    {
        // Its lease is free: it has either just finished, or it never will.
        run = lake.read_record(&path(name)).await?;
        if let Some(run) = run.as_mut().filter(|run| run.status == Status::InProgress) {
            let error = Diagnostic::new("MLV_RUN_INTERRUPTED", "The process or tab that ran it ended before it did.");
            (run.status, run.error) = (Status::Failed, Some(error));
        }
    }
    Ok(run.map(|run| Runs::from([(name.to_owned(), run)])))
}

/// Forgets what is past its time, and packs finished runs once there are enough.
pub(super) async fn tidy(lake: &Lake) -> Result<()> {
    let (oldest, names) = (oldest_kept(lake), lake.record_names(RUNS).await?.concat());
    let (old, mut loose): (Vec<String>, Vec<_>) = names.into_iter().partition(|name| *name < oldest);
    lake.delete(old.iter().map(|name| path(name)).collect()).await?;
    loose.retain(|name| !name.ends_with(PACK));
    if loose.len() < RUNS_IN_A_PACK {
        return Ok(());
    }
    let Some(_lease) = lake.try_lease("run history").await? else { return Ok(()) };
    let files = in_parallel(loose.iter().map(|name| read(lake, name)).collect::<Vec<_>>()).await;
    let runs = files.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().flatten();
    let finished: Runs = runs.filter(|(_, run)| run.status != Status::InProgress).collect();
    // Readers count on a pack's least size.
    if let Some(last) = finished.keys().next_back().filter(|_| finished.len() >= RUNS_IN_A_PACK / 2) {
        lake.write_record(&path(&format!("{last}{PACK}")), &finished).await?;
        lake.delete(finished.keys().map(|name| path(name)).collect()).await?;
    }
    Ok(())
}
