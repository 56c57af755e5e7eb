//! mlv's own API: the engine's requests over HTTP, plain SQL, and everyone's run events.

use super::Server;
use super::guard::{self, MAX_FILE_BYTES, MAX_JSON_BYTES, Permit, read_body};
use super::reply::{self, Refusal, Reply};
use axum::body::{Body, Bytes};
use axum::extract::{Query, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::routing::{get, post};
use axum::{Extension, Router};
use futures::StreamExt;
use mlv_api::{CellFormat, Request, Response, Script};
use mlv_engine::Engine;
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::broadcast::error::RecvError;

const SESSION: HeaderName = HeaderName::from_static("mlv-session");
/// Past either, the longest unused goes, with the results that it holds.
const MAX_SESSIONS: usize = 256;
const SESSION_IDLE: Duration = Duration::from_secs(3600);
const MAX_LISTENERS: usize = 256;

pub(super) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/api/request", post(request))
        .route("/api/sql", post(sql))
        .route("/api/cancel", post(cancel))
        .route("/api/events", get(events))
}

impl Server {
    /// The one that the header names, or else one for this request alone.
    fn session(&self, headers: &HeaderMap) -> Arc<Engine> {
        let Some(id) = guard::text(headers, SESSION) else { return self.engine.new_session().into() };
        let mut sessions = self.sessions.lock();
        let own = sessions.remove(id).map_or_else(|| self.engine.new_session().into(), |(session, _)| session);
        let is_idle = |session: &Arc<Engine>| Arc::strong_count(session) == 1;
        sessions.retain(|_, (session, used)| !is_idle(session) || used.elapsed() < SESSION_IDLE);
        let oldest = sessions.iter().filter(|(_, (session, _))| is_idle(session)).min_by_key(|(_, (_, used))| *used);
        if let Some(id) = oldest.map(|(id, _)| id.clone()).filter(|_| sessions.len() >= MAX_SESSIONS) {
            sessions.remove(&id);
        }
        sessions.insert(id.into(), (Arc::clone(&own), Instant::now()));
        own
    }

    /// A client that hangs up does not stop its work in the middle.
    fn start(
        self: Arc<Self>,
        (headers, permit): (&HeaderMap, Permit),
        (request, bytes): (Request, Bytes),
        listener: mlv_engine::Listener,
    ) -> impl Future<Output = Response> + use<> {
        let session = self.session(headers);
        let task = tokio::spawn(async move {
            let _permit = permit;
            self.handle(session, request, bytes, listener).await
        });
        async {
            let lost = |error: tokio::task::JoinError| mlv_api::Diagnostic::new("INTERNAL_ERROR", error.to_string());
            task.await.unwrap_or_else(|error| Response::Error { error: lost(error) })
        }
    }
}

#[derive(Deserialize)]
struct Options {
    /// The request, when the body is a file that goes with it.
    request: Option<String>,
    /// Adds the JSON document of a script's results, as text.
    #[serde(default)]
    document: bool,
}

/// Answers with a line for each event and a last one for the response, or with a file.
async fn request(
    State(server): State<Arc<Server>>,
    Extension(permit): Extension<Permit>,
    Query(options): Query<Options>,
    headers: HeaderMap,
    body: Body,
) -> Reply {
    let (request, bytes) = match &options.request {
        Some(request) => (serde_json::from_str(request), read_body(body, MAX_FILE_BYTES).await?),
        None => (serde_json::from_slice(&read_body(body, MAX_JSON_BYTES).await?), Bytes::new()),
    };
    let request: Request = request.map_err(Refusal::invalid)?;
    let gives_file = matches!(request, Request::Download { .. } | Request::Export { .. });
    let (sender, lines) = futures::channel::mpsc::unbounded();
    let listener = Arc::new(move |event| _ = sender.unbounded_send(format!("{}\n", json!({ "event": event }))));
    let response = server.start((&headers, permit), (request, bytes), listener);
    if gives_file {
        return match response.await {
            Response::Bytes { bytes } => Ok(bytes.into_response()),
            other => Ok(reply::json(StatusCode::OK, json!({ "response": other }))),
        };
    }
    let last = futures::stream::once(async move {
        let response = response.await;
        let document = match &response {
            Response::Sql(outcome) if options.document => Some(mlv_api::json_document(outcome.result_sets())),
            _ => None,
        };
        format!(
            "{{\"response\":{},\"document\":{}}}\n",
            serde_json::to_string(&response).unwrap_or_default(),
            json!(document)
        )
    });
    let body = Body::from_stream(lines.chain(last).map(Ok::<_, Infallible>));
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], body).into_response())
}

/// The body is SQL, and the query string gives its parameters.
async fn sql(
    State(server): State<Arc<Server>>,
    Extension(permit): Extension<Permit>,
    Query(params): Query<BTreeMap<String, String>>,
    headers: HeaderMap,
    body: Body,
) -> Reply {
    let text = String::from_utf8(read_body(body, MAX_JSON_BYTES).await?.into()).map_err(Refusal::invalid)?;
    let request = Request::Sql(Script { text, params, cells: CellFormat::Json, ..Script::default() });
    match server.start((&headers, permit), (request, Bytes::new()), Arc::new(drop)).await {
        Response::Error { error } | Response::Sql(mlv_api::ScriptOutcome { error: Some(error), .. }) => {
            let place =
                error.location.map(|at| format!("Line {}, column {}: ", at.line, at.column)).unwrap_or_default();
            Err(mlv_api::Diagnostic { message: place + &error.message, ..error }.into())
        }
        Response::Sql(outcome) => Ok(reply::json(StatusCode::OK, mlv_api::json_document(outcome.result_sets()))),
        _ => Ok(StatusCode::NO_CONTENT.into_response()),
    }
}

async fn cancel(State(server): State<Arc<Server>>, headers: HeaderMap) -> StatusCode {
    server.session(&headers).handle(Request::Cancel, Bytes::new(), Arc::new(drop)).await;
    StatusCode::ACCEPTED
}

async fn events(State(server): State<Arc<Server>>) -> Reply {
    if server.events.receiver_count() >= MAX_LISTENERS {
        return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, "TooManyRequests", "Too many clients are listening."));
    }
    let heard = futures::stream::unfold(server.events.subscribe(), async |mut events| {
        loop {
            match events.recv().await {
                Ok(event) => {
                    return Some((Ok::<_, Infallible>(sse::Event::default().data(json!(event).to_string())), events));
                }
                Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return None,
            }
        }
    });
    Ok(Sse::new(heard.take_until(server.stopping())).keep_alive(KeepAlive::default()).into_response())
}

/// Whether the lake's storage answers.
pub(super) async fn health(State(server): State<Arc<Server>>) -> axum::response::Response {
    use object_store::ObjectStoreExt;
    match server.store.head(&"_mlv/lake.json".into()).await {
        Ok(_) | Err(object_store::Error::NotFound { .. }) => reply::json(StatusCode::OK, json!({ "status": "ok" })),
        Err(_) => reply::json(StatusCode::SERVICE_UNAVAILABLE, json!({ "status": "storage unavailable" })),
    }
}
