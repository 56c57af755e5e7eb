//! Execution definitions: which views a job or a schedule refreshes, and how. Each is a file under `_mlv/definitions/`.

use super::{Call, created, listed, ok, read_json, schedules};
use crate::server::Server;
use crate::server::reply::{Refusal, Reply};
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use futures::TryStreamExt;
use object_store::ObjectStoreExt;
use object_store::path::Path;
use serde::Deserialize;
use serde_json::{Map, Value};

const FOLDER: &str = "_mlv/definitions";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ExecutionData {
    pub mlv_execution_definition_id: Option<String>,
}

/// The parts that mlv acts on. The rest is kept as it was given.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Definition {
    display_name: String,
    settings: Option<Settings>,
    current_lakehouse_execution_context: Option<Scope>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    refresh_mode: Option<Mode>,
}

#[derive(Deserialize, PartialEq)]
enum Mode {
    Optimal,
    Full,
}

#[derive(Deserialize)]
#[serde(tag = "mode", rename_all_fields = "camelCase")]
enum Scope {
    All {},
    Selected { selected_mlvs: Vec<String> },
}

fn path(id: &str) -> Path {
    Path::from(FOLDER).join(format!("{id}.json"))
}

fn statement_of(definition: &Value) -> Result<String, Refusal> {
    let definition = Definition::deserialize(definition).map_err(Refusal::invalid)?;
    let is_full = definition.settings.and_then(|settings| settings.refresh_mode) == Some(Mode::Full);
    let scope = match definition.current_lakehouse_execution_context {
        _ if definition.display_name.trim().is_empty() => return Err(Refusal::invalid("displayName is empty.")),
        Some(Scope::Selected { selected_mlvs }) if selected_mlvs.is_empty() => {
            return Err(Refusal::invalid("selectedMlvs is empty."));
        }
        Some(Scope::Selected { selected_mlvs }) => {
            let names = selected_mlvs.iter().map(|name| format!("IDENTIFIER({})", mlv_api::quote_string(name)));
            format!("VIEW {}", Vec::from_iter(names).join(", "))
        }
        _ => "VIEWS".into(),
    };
    Ok(format!("REFRESH MATERIALIZED LAKE {scope}{}", if is_full { " FULL" } else { "" }))
}

async fn read(server: &Server, path: &Path) -> Result<Value, Refusal> {
    match server.store.get(path).await {
        Err(object_store::Error::NotFound { .. }) => Err(Refusal::not_found("execution definition")),
        file => serde_json::from_slice(&file?.bytes().await?).map_err(Refusal::invalid),
    }
}

pub(super) async fn refresh_statement(server: &Server, data: &ExecutionData) -> Result<String, Refusal> {
    match &data.mlv_execution_definition_id {
        Some(id) => statement_of(&read(server, &path(id)).await?),
        None => Ok("REFRESH MATERIALIZED LAKE VIEWS".into()),
    }
}

/// Its schedules hold its statement, and are made again with the new one.
async fn store(server: &Server, id: &str, mut fields: Map<String, Value>) -> Result<Value, Refusal> {
    fields.insert("id".into(), id.into());
    let definition = Value::Object(fields);
    let script = statement_of(&definition)?;
    for schedule in schedules::linked_to(server, id).await? {
        schedules::store(server, &mlv_api::Schedule { script: script.clone(), ..schedule }).await?;
    }
    server.store.put(&path(id), definition.to_string().into()).await?;
    Ok(definition)
}

pub(super) async fn create(call: Call, body: Body) -> Reply {
    let id = uuid::Uuid::new_v4().to_string();
    let definition = store(&call.server, &id, read_json(body).await?).await?;
    created(format!("{}/mlvexecutiondefinitions/{id}", call.item_url), definition)
}

pub(super) async fn update(call: Call, body: Body) -> Reply {
    let mut fields = read(&call.server, &path(&call.id)).await?.as_object().cloned().unwrap_or_default();
    fields.extend(read_json::<Map<_, _>>(body).await?);
    ok(store(&call.server, &call.id, fields).await?)
}

pub(super) async fn one(call: Call) -> Reply {
    ok(read(&call.server, &path(&call.id)).await?)
}

pub(super) async fn list(call: Call) -> Reply {
    let files: Vec<_> = call.server.store.list(Some(&FOLDER.into())).try_collect().await?;
    listed(futures::future::try_join_all(files.iter().map(|file| read(&call.server, &file.location))).await?)
}

pub(super) async fn delete(call: Call) -> Reply {
    read(&call.server, &path(&call.id)).await?;
    for schedule in schedules::linked_to(&call.server, &call.id).await? {
        schedules::drop(&call.server, &schedule).await?;
    }
    call.server.store.delete(&path(&call.id)).await?;
    Ok(StatusCode::OK.into_response())
}
