//! Job instances, which are runs.

use super::definitions::{ExecutionData, refresh_statement};
use super::{Call, JOB_TYPE, listed, ok, read_json, utc_text};
use crate::server::guard::Permit;
use crate::server::reply::{Refusal, Reply};
use crate::server::sql;
use axum::Extension;
use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use mlv_api::{Event, Request, Response, Run, Status};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;

const LISTED_RUNS: usize = 100;
/// Fabric says 60, and its clients wait as long as they are told.
const RETRY_AFTER_SECONDS: &str = "1";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Start {
    execution_data: Option<ExecutionData>,
}

pub(super) async fn start(call: Call, Extension(permit): Extension<Permit>, body: Body) -> Reply {
    let Start { execution_data } = read_json(body).await?;
    let request = sql(refresh_statement(&call.server, &execution_data.unwrap_or_default()).await?);
    let (server, (sender, mut started)) = (call.server.clone(), tokio::sync::mpsc::unbounded_channel());
    let listener = Arc::new(move |event| {
        if let Event::RunStarted { run_id, .. } = event {
            sender.send(run_id).ok();
        }
    });
    let run = tokio::spawn(async move {
        let _permit = permit;
        server.handle(server.engine.new_session().into(), request, Default::default(), listener).await
    });
    match (started.recv().await, run) {
        (Some(id), _) => Ok(accepted(&call, &id)),
        (None, run) => match run.await {
            Ok(Response::Error { error } | Response::Sql(mlv_api::ScriptOutcome { error: Some(error), .. })) => {
                Err(error.into())
            }
            _ => Err(Refusal::invalid("The lake has no materialized lake views to refresh.")),
        },
    }
}

fn accepted(call: &Call, run_id: &str) -> axum::response::Response {
    let location = format!("{}/jobs/instances/{run_id}", call.item_url);
    (StatusCode::ACCEPTED, [(header::LOCATION, location), (header::RETRY_AFTER, RETRY_AFTER_SECONDS.into())])
        .into_response()
}

async fn newest(call: &Call, limit: usize) -> Result<Vec<Run>, Refusal> {
    match call.server.ask(Request::Runs { limit }).await? {
        Response::Runs { runs } => Ok(runs),
        _ => Ok(Vec::new()),
    }
}

async fn find(call: &Call) -> Result<Run, Refusal> {
    for limit in [LISTED_RUNS, usize::MAX] {
        if let Some(run) = newest(call, limit).await?.into_iter().find(|run| run.id == call.id) {
            return Ok(run);
        }
    }
    Err(Refusal::not_found("job instance"))
}

pub(super) async fn list(call: Call) -> Reply {
    listed(newest(&call, LISTED_RUNS).await?.iter().map(|run| instance(&call, run)))
}

pub(super) async fn one(call: Call) -> Reply {
    ok(instance(&call, &find(&call).await?))
}

pub(super) async fn cancel(call: Call) -> Reply {
    let run = find(&call).await?;
    call.server.ask(sql(format!("CANCEL RUN {}", mlv_api::quote_string(&run.id)))).await?;
    Ok(accepted(&call, &run.id))
}

fn instance(call: &Call, run: &Run) -> Value {
    let status = match run.status {
        Status::Skipped => "Deduped".into(),
        Status::Canceled => "Cancelled".into(),
        same => same.to_string(),
    };
    let failure = run.error.as_ref().filter(|_| run.status == Status::Failed).map(|error| {
        let is_retriable = ["STORAGE_ERROR", "MLV_RUN_INTERRUPTED", "MLV_BUSY"].contains(&error.class.as_str());
        json!({ "errorCode": error.class, "message": error.message, "requestId": run.id, "isRetriable": is_retriable })
    });
    let ended = (run.status != Status::InProgress).then(|| run.started_at.saturating_add_unsigned(run.duration_ms));
    json!({
        "id": run.id,
        "itemId": call.item_id,
        "jobType": JOB_TYPE,
        "invokeType": if run.schedule.is_some() { "Scheduled" } else { "Manual" },
        "status": status,
        "rootActivityId": run.id,
        "startTimeUtc": utc_text(run.started_at),
        "endTimeUtc": ended.map(utc_text),
        "failureReason": failure,
    })
}
