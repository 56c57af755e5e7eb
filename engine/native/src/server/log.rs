//! One JSON object a line, on standard error. No line holds SQL, a query string or a header.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use mlv_api::{Event, Status};
use serde_json::{Value, json};
use std::io::Write;
use std::time::{Instant, SystemTime};

pub(super) fn write(level: &str, event: &str, fields: Value) {
    let time =
        chrono::DateTime::<chrono::Utc>::from(SystemTime::now()).to_rfc3339_opts(chrono::SecondsFormat::Millis, true);
    let mut line = json!({ "time": time, "level": level, "event": event });
    fields.as_object().into_iter().flatten().for_each(|(key, value)| line[key] = value.clone());
    std::io::stderr().write_all(format!("{line}\n").as_bytes()).ok();
}

pub(super) async fn request(request: Request, next: Next) -> Response {
    let (method, path, started) = (request.method().to_string(), request.uri().path().to_owned(), Instant::now());
    let response = next.run(request).await;
    let (status, ms) = (response.status(), started.elapsed().as_millis() as u64);
    let level = if status.is_server_error() { "error" } else { "info" };
    write(level, "request", json!({ "method": method, "path": path, "status": status.as_u16(), "ms": ms }));
    response
}

pub(super) fn event(event: &Event) {
    let level = |status: Status| if status == Status::Failed { "error" } else { "info" };
    match event {
        Event::RunStarted { run_id, trigger } => {
            write("info", "run started", json!({ "run": run_id, "trigger": trigger }))
        }
        Event::RunFinished { run_id, status } => {
            write(level(*status), "run finished", json!({ "run": run_id, "status": status }))
        }
        Event::ViewFinished(view) => {
            let class = view.error.as_ref().map(|error| &error.class);
            let fields = json!({ "view": view.view, "status": view.status, "policy": view.policy, "ms": view.duration_ms, "class": class });
            write(level(view.status), "view finished", fields)
        }
        _ => {}
    }
}
