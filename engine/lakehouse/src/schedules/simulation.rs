//! `ADVANCE CLOCK`, which fires schedules in order as a simulated lake's time passes, and `LAND`, which feeds them.

use super::calendar::Calendar;
use super::{firing, stored};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::rows::Listing;
use crate::runs::time_text;
use crate::statements::{Outcome, counted};
use crate::storage::Draft;
use crate::{download, load, script};
use chrono::DateTime;
use datafusion::common::ScalarValue;
use itertools::Itertools;
use mlv_api::{Event, Status};
use mlv_spark::Type;
use mlv_spark::ast::{Land, ParsedQuery};
use std::collections::HashMap;
use std::sync::Arc;

const MAX_FIRINGS: usize = 100_000;
/// The end of the year 9999.
const LAST_MS: i64 = 253_402_300_799_999;
/// In real time: how often the listener hears the clock, and how often a draft is stored.
const REPORT_MS: u64 = 100;
const STORE_MS: u64 = 2000;

pub(crate) async fn advance_clock(job: &Job, target: ParsedQuery) -> Result<Outcome> {
    let Some(now) = job.lake.simulated_ms() else {
        let help =
            "`mlv simulate` tries its schedules on a copy in memory. In the playground, a new lake is simulated.";
        return Err(Error::new("MLV_REAL_CLOCK", "This lake is on real time, which cannot be moved.").with_help(help));
    };
    let (span, time) = (target.query.span, script::single_row(job, &target).await?.remove(0));
    let is_time = time.1.is_datetime() || time.1 == Type::String;
    let end = match script::converted(job, time, &Type::Timestamp).ok().filter(|_| is_time) {
        Some(ScalarValue::TimestampMicrosecond(Some(micros), _)) => micros.div_euclid(1000),
        _ => {
            bail!(span => "MLV_INVALID_TIME", "This is not a time. Write BY INTERVAL 3 DAYS, or TO '2030-01-01 06:00'.")
        }
    };
    if !(now..=LAST_MS).contains(&end) {
        bail!(span => "MLV_INVALID_TIME", "The clock is at {}, and goes only forward, up to the year 9999.", time_text(now));
    }
    let mut records = stored(job).await?;
    records.retain(|record| !record.schedule.is_paused);
    let calendars: Vec<_> = records.iter().map(|record| Calendar::of(&record.schedule)).try_collect()?;
    let times = calendars.iter().enumerate().map(|(at, calendar)| calendar.after(now).map(move |time| (time, at)));
    let firings = times.kmerge().take_while(|(time, _)| *time <= end).take(MAX_FIRINGS + 1).collect_vec();
    if firings.len() > MAX_FIRINGS {
        bail!(span => "MLV_LIMIT", "That would fire schedules over {MAX_FIRINGS} times. Pause some, or take a shorter step.");
    }

    job.lake.ensure_exists().await?;
    // A browser's storage takes longer over a run's many small files than the engine takes over its work.
    let batches = job.lake.batches.clone().filter(|_| !firings.is_empty());
    let draft = match &batches {
        Some(_) => Some(Arc::new(Draft::over(job.lake.store.clone(), now).await?)),
        None => None,
    };
    let lake = Arc::new(job.lake.sibling(draft.clone().map_or(job.lake.store.clone(), |draft| draft)));
    let store_draft = async || match draft.as_ref().zip(batches.as_ref()) {
        Some((draft, batches)) => batches.apply(draft.take_changes()).await.map_err(Error::from),
        None => Ok(()),
    };
    let quiet = Job::new(lake.clone(), job.session.clone(), Arc::new(drop), job.stop.clone());

    let (mut statuses, mut reported, mut saved) = (HashMap::<usize, Vec<Status>>::new(), 0, lake.stopwatch_ms());
    // Schedules of one instant all fire, since the clock cannot stop between them.
    for instant in firings.chunk_by(|a, b| a.0 == b.0).take_while(|_| !job.is_canceled()) {
        let time = instant[0].0;
        draft.iter().for_each(|draft| draft.set_time(time));
        lake.change_clock(|clock| clock.now = time).await?;
        for (_, at) in instant {
            // A failure is the run's, and is in the history.
            statuses.entry(*at).or_default().push(firing::fire_for_status(&quiet, &records[*at], "").await.0);
        }
        if lake.elapsed_ms(reported) >= REPORT_MS {
            reported = lake.stopwatch_ms();
            job.emit(Event::ClockMoved { now: time });
        }
        if lake.elapsed_ms(saved) >= STORE_MS {
            store_draft().await?;
            saved = lake.stopwatch_ms();
        }
    }
    let failure = job.pace().await.err();
    if failure.is_none() {
        lake.change_clock(|clock| clock.now = end).await?;
    }
    store_draft().await?;
    job.lake.read_clock().await?;
    job.lake.forget_snapshots();
    job.emit(Event::ClockMoved { now: lake.now_ms() });

    let rows = statuses.into_iter().sorted_by_key(|(at, _)| *at).collect_vec();
    let count = |statuses: &[Status], wanted| statuses.iter().filter(|status| **status == wanted).count() as u64;
    let runs = counted(rows.iter().map(|(_, statuses)| statuses.len() as u64).sum(), "run");
    let listing = Listing::of(&rows)
        .column("schedule", |(at, _)| records[*at].schedule.name.clone())
        .column("runs", |(_, statuses)| statuses.len() as u64)
        .column("completed", |(_, statuses)| count(statuses, Status::Completed))
        .column("failed", |(_, statuses)| count(statuses, Status::Failed))
        .column("skipped", |(_, statuses)| count(statuses, Status::Skipped));
    let message = Some(format!("The clock is at {}, after {runs}", time_text(lake.now_ms())));
    Ok(Outcome { message, failure, ..listing.finish()?.into() })
}

pub(crate) async fn land(job: &Job, Land { format, folder, query }: Land) -> Result<Outcome> {
    let time = DateTime::from_timestamp_micros(job.now_micros).unwrap_or_default().format("%Y%m%d-%H%M%S");
    let (tag, suffix) = (uuid::Uuid::new_v4().as_fields().0, format!("{format:?}").to_lowercase());
    let path = format!("{}/{time}-{tag:08x}.{suffix}", folder.value.trim_end_matches('/'));
    let rows = job.collect(&job.plan(&query).await?).await?;
    let count = rows.count() as u64;
    if count == 0 {
        return Ok(Outcome::done("There were no rows to land".into()));
    }
    let bytes = download::file(&rows, format, &job.context.settings, download::Reader::Program)?;
    load::put_file(&job.lake, &path, bytes.into()).await.map_err(|error| error.at(folder.span))?;
    Ok(Outcome::done(format!("Landed {} in {}", counted(count, "row"), folder.value)))
}
