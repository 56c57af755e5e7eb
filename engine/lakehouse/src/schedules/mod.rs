//! Schedules: a timing and a script, each in a record under `_mlv/schedules/`.

mod calendar;
mod firing;
mod simulation;

pub(crate) use simulation::{advance_clock, land};

use crate::catalog::{Lake, check_new_name, in_parallel, record_path};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::rows::{Listing, Millis, text_column};
use crate::statements::Outcome;
use arrow::array::RecordBatch;
use calendar::Calendar;
use itertools::Itertools;
use mlv_api::Schedule;
use mlv_spark::ast::{CreateSchedule, Ident, IfExists, Program, ScheduleCommand};
use object_store::path::Path;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const SCHEDULES: &str = "schedules";
const MAX_SCHEDULES: usize = 1000;
const EXPLAINED_TIMES: usize = 5;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    #[serde(flatten)]
    schedule: Schedule,
    /// When it was last made or resumed. No earlier time is caught up with.
    armed_at: i64,
    /// What its script starts under.
    schema: String,
    settings: BTreeMap<String, String>,
}

fn path(name: &str) -> Path {
    record_path(&[SCHEDULES], &name.to_lowercase())
}

/// One that is damaged is left out with a notice, so that it stops no other.
async fn stored(job: &Job) -> Result<Vec<Stored>> {
    let names = job.lake.record_names(SCHEDULES).await?.concat();
    let paths = names.iter().map(|name| path(name)).collect_vec();
    let reads = paths.iter().map(|path| job.lake.read_record(path)).collect_vec();
    let mut records = Vec::new();
    for (name, record) in names.iter().zip(in_parallel(reads).await) {
        match record {
            Err(error) if error.is("MLV_CORRUPT_LAKE") => {
                job.notice(format!(
                    "The schedule {name} cannot be read, so it never fires. Drop it, and make it again."
                ));
            }
            record => records.extend(record?),
        }
    }
    Ok(records)
}

async fn named(lake: &Lake, name: &Ident) -> Result<Stored> {
    if let Some(found) = lake.read_record(&path(&name.value)).await? {
        return Ok(found);
    }
    let names = lake.record_names(SCHEDULES).await?.concat();
    let error = Error::new("MLV_SCHEDULE_NOT_FOUND", format!("There is no schedule `{}`.", name.value));
    Err(error.suggesting(&name.value, names.iter().map(String::as_str)).at(name.span))
}

/// With their next times.
pub(crate) async fn all(job: &Job) -> Result<Vec<Schedule>> {
    let with_time = |Stored { schedule, .. }| {
        let calendar = Calendar::of(&schedule).ok().filter(|_| !schedule.is_paused);
        Schedule { next_run: calendar.and_then(|calendar| calendar.next_after(job.lake.now_ms())), ..schedule }
    };
    Ok(stored(job).await?.into_iter().map(with_time).collect())
}

pub(crate) async fn table(job: &Job) -> Result<RecordBatch> {
    Listing::of(&all(job).await?)
        .column("schedule", |it| it.name.clone())
        .column("timing", |it| it.timing.to_string())
        .column("time_zone", |it| it.time_zone.clone())
        .column("starts", |it| it.starts.clone())
        .column("ends", |it| it.ends.clone())
        .column("timeout_ms", |it| it.timeout_ms)
        .column("paused", |it| it.is_paused)
        .column("next_run", |it| it.next_run.map(Millis))
        .column("comment", |it| it.comment.clone())
        .column("script", |it| it.script.clone())
        .finish()
}

/// A file of a lake that is being imported. Its schedules are somebody else's scripts, so they arrive paused.
pub(crate) fn as_imported(file: &Path, bytes: bytes::Bytes) -> Result<bytes::Bytes> {
    // Some disks ignore letter case.
    if !file.as_ref().to_lowercase().starts_with(&format!("_mlv/{SCHEDULES}/")) {
        return Ok(bytes);
    }
    let mut record: Stored = serde_json::from_slice(&bytes).map_err(|error| Error::from(error).within(file))?;
    record.schedule.is_paused = true;
    Ok(serde_json::to_vec(&record)?.into())
}

pub(crate) async fn execute(job: &Job, command: ScheduleCommand) -> Result<Outcome> {
    let lake = &job.lake;
    // Changes to schedules read before they write.
    let lease = async || lake.ensure_exists().await.and(job.wait_for_lease("schedules").await);
    match command {
        ScheduleCommand::Create(request) => {
            let (record, _) = define(job, &request)?;
            let _lease = lease().await?;
            create(job, &request, record).await
        }
        ScheduleCommand::Explain(request) => {
            let (_, calendar) = define(job, &request)?;
            let times = calendar.after(job.started_ms()).take(EXPLAINED_TIMES).collect_vec();
            let listing = Listing::of(&times).column("next_run", |time| Millis(*time));
            Ok(listing.column("local_time", |time| calendar.text(*time)).finish()?.into())
        }
        ScheduleCommand::Pause(name, pauses) => {
            named(lake, &name).await?;
            let (_lease, mut record) = (lease().await?, named(lake, &name).await?);
            if std::mem::replace(&mut record.schedule.is_paused, pauses) != pauses {
                lake.write_record(&path(&name.value), &Stored { armed_at: job.started_ms(), ..record }).await?;
            }
            Ok(Outcome::done(format!("{} schedule {}", if pauses { "Paused" } else { "Resumed" }, name.value)))
        }
        ScheduleCommand::Drop { name, if_exists } => match named(lake, &name).await {
            Err(error) if if_exists && error.is("MLV_SCHEDULE_NOT_FOUND") => {
                Ok(Outcome::done(format!("There was no schedule {}", name.value)))
            }
            // One that cannot be read must still go.
            Err(error) if !error.is("MLV_CORRUPT_LAKE") => Err(error),
            record => {
                let _lease = lease().await?;
                lake.delete(vec![path(&name.value)]).await?;
                if let Ok(record) = record {
                    firing::forget(lake, &record.schedule).await?;
                }
                Ok(Outcome::done(format!("Dropped schedule {}", name.value)))
            }
        },
        ScheduleCommand::Show => Ok(table(job).await?.into()),
        ScheduleCommand::ShowCreate(name) => {
            let Stored { schedule, schema, settings, .. } = named(lake, &name).await?;
            let schema = (schema != crate::catalog::DEFAULT_SCHEMA).then_some(schema.as_str());
            let preamble = crate::views::preamble(schema, &settings);
            Ok(text_column("createtab_stmt", &[preamble + &schedule.create_statement()])?.into())
        }
        ScheduleCommand::Run(name) => firing::fire(job, &named(lake, &name).await?, ", by hand").await,
        ScheduleCommand::RunDue => firing::fire_due(job).await,
    }
}

fn define(job: &Job, request: &CreateSchedule) -> Result<(Stored, Calendar)> {
    let CreateSchedule { name, time_zone, script, .. } = request;
    check_new_name(&name.value, "").map_err(|error| error.at(name.span))?;
    let program = Program::parse(&script.value).map_err(|error| Error::from(error).unplaced())?;
    if crate::script::holds_key(&program) {
        let error = Error::new("MLV_SECRET_NOT_STORED", "A schedule is stored in the lake, so it cannot hold a key.");
        return Err(error.with_help("Name a secret instead, as in WITH (CREDENTIAL my_secret).").at(script.span));
    }
    let session_zone = job.context.settings.get(mlv_spark::Settings::TIME_ZONE).unwrap_or_default();
    let (zone_name, zone_span) = time_zone.as_ref().map_or((session_zone, name.span), |zone| (&zone.value, zone.span));
    let zone = calendar::parse_zone(zone_name).map_err(|error| error.at(zone_span))?;
    let local = |time: &Option<Ident>| {
        time.as_ref()
            .map(|time| calendar::local_text(&time.value, zone).map_err(|error| error.at(time.span)))
            .transpose()
    };
    let (starts, ends) = (local(&request.starts)?, local(&request.ends)?);
    if let Some(end) = request.ends.as_ref().filter(|_| ends < starts) {
        bail!(end.span => "MLV_INVALID_SCHEDULE", "The schedule would end before it starts.");
    }
    let schedule = Schedule {
        id: uuid::Uuid::new_v4().to_string(),
        name: name.value.to_lowercase(),
        timing: request.timing.clone(),
        time_zone: zone_name.into(),
        starts,
        ends,
        timeout_ms: request.timeout_ms,
        comment: request.comment.clone(),
        is_paused: request.is_paused,
        script: script.value.clone(),
        created_at: job.started_ms(),
        next_run: None,
    };
    let calendar = Calendar::of(&schedule).map_err(|error| error.at(request.timing_span))?;
    let (schema, settings) = (job.context.schema.clone(), job.context.settings.affecting_answers());
    Ok((Stored { schedule, armed_at: job.started_ms(), schema, settings }, calendar))
}

async fn create(job: &Job, request: &CreateSchedule, mut record: Stored) -> Result<Outcome> {
    let (name, span) = (record.schedule.name.clone(), request.name.span);
    let verb = match (job.lake.read_record::<Stored>(&path(&name)).await?, request.if_exists) {
        (Some(_), IfExists::Skip) => return Ok(Outcome::done(format!("{name} already exists"))),
        (Some(_), IfExists::Fail) => {
            bail!(span => "MLV_SCHEDULE_ALREADY_EXISTS", "There is already a schedule {name}. Add OR REPLACE to replace it.")
        }
        (Some(old), IfExists::Replace) => {
            let times = |it: &Schedule| (it.timing.clone(), it.time_zone.clone(), it.starts.clone(), it.is_paused);
            // A new script for the same times misses none of them.
            let keeps_times = times(&old.schedule) == times(&record.schedule);
            record.armed_at = if keeps_times { old.armed_at } else { record.armed_at };
            // Without STARTS, intervals count from the creation, and new ones count from now.
            if keeps_times || record.schedule.starts.is_some() {
                record.schedule.created_at = old.schedule.created_at;
            }
            record.schedule.id = old.schedule.id;
            "Replaced"
        }
        (None, _) if job.lake.record_names(SCHEDULES).await?.len() >= MAX_SCHEDULES => {
            bail!(span => "MLV_LIMIT", "A lake can have up to {MAX_SCHEDULES} schedules.")
        }
        (None, _) => "Created",
    };
    let calendar = Calendar::of(&record.schedule)?;
    job.lake.write_record(&path(&name), &record).await?;
    let next = match calendar.next_after(job.started_ms()) {
        _ if record.schedule.is_paused => "which is paused".into(),
        Some(next) => format!("first due {}", calendar.text(next)),
        None => "which has no time left to fire at".into(),
    };
    Ok(Outcome::done(format!("{verb} schedule {name}, {next}")))
}
