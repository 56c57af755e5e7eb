//! Fabric's REST calls for materialized lake views, carried out as SQL. Any workspace and lakehouse id means this lake.

mod definitions;
mod jobs;
mod schedules;

use super::Server;
use super::guard::{self, MAX_JSON_BYTES, read_body};
use super::reply::{self, Refusal, Reply};
use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::Arc;

const JOB_TYPE: &str = "RefreshMaterializedLakeViews";

pub(super) fn routes() -> Router<Arc<Server>> {
    let mut item = Router::new()
        .route("/jobs/instances", get(jobs::list))
        .route("/jobs/instances/{id}", get(jobs::one))
        .route("/jobs/instances/{id}/cancel", post(jobs::cancel))
        .route("/mlvexecutiondefinitions", get(definitions::list).post(definitions::create))
        .route(
            "/mlvexecutiondefinitions/{id}",
            get(definitions::one).patch(definitions::update).delete(definitions::delete),
        );
    for job in [JOB_TYPE, "refreshMaterializedLakeViews"] {
        item = item
            .route(&format!("/jobs/{job}/instances"), get(jobs::list).post(jobs::start))
            .route(&format!("/jobs/{job}/schedules"), get(schedules::list).post(schedules::create))
            .route(
                &format!("/jobs/{job}/schedules/{{id}}"),
                get(schedules::one).patch(schedules::update).delete(schedules::delete),
            );
    }
    let under =
        |router: Router<_>, kind| router.nest(&format!("/v1/workspaces/{{workspace}}/{kind}/{{item}}"), item.clone());
    ["lakehouses", "items"].into_iter().fold(Router::new(), under)
}

/// A call, as far as its address tells.
struct Call {
    server: Arc<Server>,
    item_id: String,
    /// The lakehouse's URL, as the client can reach it.
    item_url: String,
    /// Of the job, schedule or definition, if the path has one.
    id: String,
}

impl FromRequestParts<Arc<Server>> for Call {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        let Path(mut names) =
            Path::<HashMap<String, String>>::from_request_parts(parts, server).await.map_err(Refusal::invalid)?;
        let mut take = |name| names.remove(name).unwrap_or_default();
        let (workspace, item_id, id) = (take("workspace"), take("item"), take("id"));
        let is_id = |text: &&String| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if ![&workspace, &item_id, &id].iter().all(is_id) {
            return Err(Refusal::invalid("An id has only letters, digits, hyphens and underscores."));
        }
        let is_secure =
            guard::text(&parts.headers, header::HeaderName::from_static("x-forwarded-proto")) == Some("https");
        let host = guard::text(&parts.headers, header::HOST).unwrap_or_default();
        let item_url =
            format!("http{}://{host}/v1/workspaces/{workspace}/items/{item_id}", if is_secure { "s" } else { "" });
        Ok(Self { server: server.clone(), item_id, item_url, id })
    }
}

/// An empty body is an empty object.
async fn read_json<T: DeserializeOwned>(body: Body) -> Result<T, Refusal> {
    let bytes = read_body(body, MAX_JSON_BYTES).await?;
    serde_json::from_slice(if bytes.trim_ascii().is_empty() { b"{}" } else { &bytes }).map_err(Refusal::invalid)
}

fn ok(body: Value) -> Reply {
    Ok(reply::json(StatusCode::OK, body))
}

fn listed(values: impl IntoIterator<Item = Value>) -> Reply {
    ok(json!({ "value": Vec::from_iter(values) }))
}

fn created(location: String, body: Value) -> Reply {
    Ok(([(header::LOCATION, location)], reply::json(StatusCode::CREATED, body)).into_response())
}

fn utc_text(ms: i64) -> String {
    chrono::DateTime::from_timestamp_millis(ms).unwrap_or_default().format("%Y-%m-%dT%H:%M:%S%.3f").to_string()
}
