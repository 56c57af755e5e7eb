//! Fabric's schedules, which are the lake's own under another description.

use super::definitions::{ExecutionData, refresh_statement};
use super::{Call, JOB_TYPE, created, listed, ok, read_json, utc_text};
use crate::server::reply::{Refusal, Reply};
use crate::server::{Server, sql};
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use mlv_api::{Request, Response, Schedule, Timing};
use serde::Deserialize;
use serde_json::{Value, json};

/// Starts the comment of a schedule that an execution definition gave its script.
const LINK: &str = "mlvExecutionDefinitionId=";
const DAY_MINUTES: u32 = 24 * 60;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Given {
    enabled: bool,
    configuration: Configuration,
    execution_data: Option<ExecutionData>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Configuration {
    #[serde(flatten)]
    recurrence: Recurrence,
    start_date_time: String,
    end_date_time: String,
    local_time_zone_id: String,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Recurrence {
    /// In minutes. It is no cron expression.
    Cron {
        interval: u32,
    },
    Daily {
        times: Vec<String>,
    },
    Weekly {
        times: Vec<String>,
        weekdays: Vec<String>,
    },
    Monthly {
        times: Vec<String>,
        recurrence: u32,
        occurrence: Occurrence,
    },
}

#[derive(Deserialize)]
#[serde(tag = "occurrenceType", rename_all_fields = "camelCase")]
enum Occurrence {
    DayOfMonth { day_of_month: u32 },
}

fn each(texts: &[String], what: &str, parse: fn(&str) -> Option<u32>) -> Result<Vec<u32>, Refusal> {
    if texts.is_empty() {
        return Err(Refusal::invalid(format!("The configuration needs at least one {what}.")));
    }
    texts.iter().map(|text| parse(text).ok_or_else(|| Refusal::invalid(format!("'{text}' is not a {what}.")))).collect()
}

impl Given {
    async fn applied_to(self, server: &Server, mut schedule: Schedule) -> Result<Schedule, Refusal> {
        let Configuration { recurrence, start_date_time, end_date_time, local_time_zone_id } = self.configuration;
        let at = |times: &[String]| each(times, "time of day", Timing::parse_time);
        schedule.timing = match recurrence {
            Recurrence::Cron { interval } => Timing::Minutes { count: interval },
            Recurrence::Daily { times } => Timing::Daily { times: at(&times)? },
            Recurrence::Weekly { times, weekdays } => {
                Timing::Weekly { weekdays: each(&weekdays, "weekday", Timing::parse_weekday)?, times: at(&times)? }
            }
            Recurrence::Monthly { times, recurrence, occurrence: Occurrence::DayOfMonth { day_of_month } } => {
                Timing::Monthly { every: recurrence, days: vec![day_of_month], times: at(&times)? }
            }
        };
        (schedule.starts, schedule.ends) = (Some(start_date_time), Some(end_date_time));
        (schedule.time_zone, schedule.is_paused) = (local_time_zone_id, !self.enabled);
        if let Some(data) = self.execution_data.or_else(|| schedule.script.is_empty().then(ExecutionData::default)) {
            schedule.script = refresh_statement(server, &data).await?;
            schedule.comment = data.mlv_execution_definition_id.map(|id| format!("{LINK}{id}"));
        }
        Ok(schedule)
    }
}

fn definition_id(schedule: &Schedule) -> Option<&str> {
    schedule.comment.as_ref()?.strip_prefix(LINK)
}

fn described(schedule: &Schedule) -> Value {
    let at = |times: &[u32]| Vec::from_iter(times.iter().copied().map(Timing::time_text));
    let mut configuration = match &schedule.timing {
        Timing::Minutes { count } => json!({ "type": "Cron", "interval": count }),
        Timing::Days { count } => json!({ "type": "Cron", "interval": count.saturating_mul(DAY_MINUTES) }),
        Timing::Daily { times } => json!({ "type": "Daily", "times": at(times) }),
        Timing::Weekly { weekdays, times } => {
            let weekdays = Vec::from_iter(weekdays.iter().map(|day| Timing::WEEKDAYS.get(*day as usize)));
            json!({ "type": "Weekly", "times": at(times), "weekdays": weekdays })
        }
        Timing::Monthly { every, days, times } if days.len() == 1 => {
            let occurrence = json!({ "occurrenceType": "DayOfMonth", "dayOfMonth": days[0] });
            json!({ "type": "Monthly", "times": at(times), "recurrence": every, "occurrence": occurrence })
        }
        other => json!({ "type": "Sql", "timing": other.to_string() }),
    };
    configuration["startDateTime"] = json!(schedule.starts);
    configuration["endDateTime"] = json!(schedule.ends);
    configuration["localTimeZoneId"] = json!(schedule.time_zone);
    let mut body = json!({
        "id": schedule.id,
        "enabled": !schedule.is_paused,
        "createdDateTime": utc_text(schedule.created_at),
        "configuration": configuration,
        "owner": { "id": uuid::Uuid::nil().to_string(), "type": "ServicePrincipal" },
    });
    definition_id(schedule)
        .into_iter()
        .for_each(|id| body["executionData"] = json!({ "mlvExecutionDefinitionId": id }));
    body
}

async fn all(server: &Server) -> Result<Vec<Schedule>, Refusal> {
    match server.ask(Request::Schedules).await? {
        Response::Schedules { schedules } => Ok(schedules),
        _ => Ok(Vec::new()),
    }
}

async fn find(server: &Server, is_wanted: impl Fn(&Schedule) -> bool) -> Result<Schedule, Refusal> {
    all(server).await?.into_iter().find(is_wanted).ok_or_else(|| Refusal::not_found("schedule"))
}

pub(super) async fn linked_to(server: &Server, id: &str) -> Result<Vec<Schedule>, Refusal> {
    Ok(all(server).await?.into_iter().filter(|schedule| definition_id(schedule) == Some(id)).collect())
}

/// One that is there already keeps the schema and settings that its script starts under.
pub(super) async fn store(server: &Server, schedule: &Schedule) -> Result<Schedule, Refusal> {
    let mut preamble = String::new();
    if let Ok(Response::Sql(shown)) = server.ask(sql(format!("SHOW CREATE SCHEDULE {}", schedule.sql_name()))).await {
        let text = shown.result_sets().flat_map(|result| result.rows.concat()).flatten().collect::<String>();
        preamble = text.split("CREATE OR REPLACE SCHEDULE").next().unwrap_or_default().into();
    }
    server.ask(sql(preamble + &schedule.create_statement())).await?;
    find(server, |stored| stored.name == schedule.name).await
}

pub(super) async fn drop(server: &Server, schedule: &Schedule) -> Result<(), Refusal> {
    Ok(server.ask(sql(format!("DROP SCHEDULE IF EXISTS {}", schedule.sql_name()))).await.map(std::mem::drop)?)
}

pub(super) async fn create(call: Call, body: Body) -> Reply {
    let blank = Schedule {
        id: String::new(),
        name: format!("api_{:016x}", uuid::Uuid::new_v4().as_u64_pair().1),
        timing: Timing::Minutes { count: 1 },
        time_zone: String::new(),
        starts: None,
        ends: None,
        timeout_ms: None,
        comment: None,
        is_paused: false,
        script: String::new(),
        created_at: 0,
        next_run: None,
    };
    let schedule = store(&call.server, &read_json::<Given>(body).await?.applied_to(&call.server, blank).await?).await?;
    created(format!("{}/jobs/{JOB_TYPE}/schedules/{}", call.item_url, schedule.id), described(&schedule))
}

pub(super) async fn update(call: Call, body: Body) -> Reply {
    let old = find(&call.server, |schedule| schedule.id == call.id).await?;
    ok(described(&store(&call.server, &read_json::<Given>(body).await?.applied_to(&call.server, old).await?).await?))
}

pub(super) async fn list(call: Call) -> Reply {
    listed(all(&call.server).await?.iter().map(described))
}

pub(super) async fn one(call: Call) -> Reply {
    ok(described(&find(&call.server, |schedule| schedule.id == call.id).await?))
}

pub(super) async fn delete(call: Call) -> Reply {
    drop(&call.server, &find(&call.server, |schedule| schedule.id == call.id).await?).await?;
    Ok(StatusCode::OK.into_response())
}
