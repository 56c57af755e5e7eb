//! `DESCRIBE HISTORY` and `DESCRIBE DETAIL`, with Delta's columns, and Fabric's health procedure.

use super::{Outcome, user_properties};
use crate::catalog::TableName;
use crate::error::{Result, bail};
use crate::job::Job;
use crate::maintenance;
use crate::rows::{Listing, from_json};
use arrow::array::RecordBatch;
use mlv_delta::{Commit, Snapshot};
use mlv_spark::ast::{Name, Report};
use serde_json::{Map, Value, json};

const HISTORY: &str = "version BIGINT, timestamp TIMESTAMP, userId STRING, userName STRING, operation STRING,
    operationParameters MAP<STRING, STRING>,
    job STRUCT<jobId: STRING, jobName: STRING, jobRunId: STRING, runId: STRING, jobOwnerId: STRING, triggerType: STRING>,
    notebook STRUCT<notebookId: STRING>, clusterId STRING, readVersion BIGINT, isolationLevel STRING, isBlindAppend BOOLEAN,
    operationMetrics MAP<STRING, STRING>, userMetadata STRING, engineInfo STRING";

const DETAIL: &str = "format STRING, id STRING, name STRING, description STRING, location STRING, createdAt TIMESTAMP,
    lastModified TIMESTAMP, partitionColumns ARRAY<STRING>, clusteringColumns ARRAY<STRING>, numFiles BIGINT,
    sizeInBytes BIGINT, properties MAP<STRING, STRING>, minReaderVersion INT, minWriterVersion INT, tableFeatures ARRAY<STRING>";

pub(crate) async fn report(name: &TableName, snapshot: &Snapshot, report: Report) -> Result<RecordBatch> {
    match report {
        Report::History { limit } => from_json(
            HISTORY,
            &Vec::from_iter(snapshot.history(limit.unwrap_or(usize::MAX)).await?.iter().map(history_row)),
        ),
        Report::Detail => from_json(DETAIL, &[detail_row(name, snapshot, snapshot.committed_at().await?)]),
    }
}

pub(crate) async fn health_of_named(job: &Job, written: &Name) -> Result<mlv_api::TableHealth> {
    let (name, object) = job.object(written).await?;
    match job.pins.rows_of(&object).await? {
        Some(snapshot) => maintenance::health_of(&name, &snapshot).await,
        None => bail!(written.span => "EXPECT_TABLE_NOT_VIEW", "{name} is a view, so it has no files."),
    }
}

pub(super) async fn health(job: &Job, name: Name) -> Result<Outcome> {
    Ok(maintenance::health_columns(Listing::of(&[health_of_named(job, &name).await?])).finish()?.into())
}

fn micros(millis: Option<i64>) -> Option<i64> {
    millis?.checked_mul(1000)
}

/// A writer may put any JSON anywhere in its `commitInfo`.
fn history_row(Commit { version, timestamp, info }: &Commit) -> Value {
    let text =
        |value: &Value| if value.is_string() || value.is_null() { value.clone() } else { value.to_string().into() };
    let texts = |value: &Value| {
        value.as_object().map(|members| Map::from_iter(members.iter().map(|(key, value)| (key.clone(), text(value)))))
    };
    let mut row = json!({
        "version": version,
        "timestamp": micros(Some(*timestamp)),
        "readVersion": info["readVersion"].as_i64(),
        "isBlindAppend": info["isBlindAppend"].as_bool(),
    });
    for key in ["userId", "userName", "operation", "clusterId", "isolationLevel", "userMetadata", "engineInfo"] {
        row[key] = text(&info[key]);
    }
    for key in ["operationParameters", "operationMetrics", "job", "notebook"] {
        row[key] = json!(texts(&info[key]));
    }
    row
}

fn detail_row(name: &TableName, snapshot: &Snapshot, modified: Option<i64>) -> Value {
    let Snapshot { table, metadata, protocol, .. } = snapshot;
    json!({
        "format": "delta",
        "id": metadata.id,
        "name": (!name.is_path()).then(|| name.to_string()),
        "description": metadata.description,
        "location": table.location(),
        "createdAt": micros(metadata.created_time),
        "lastModified": micros(modified),
        "partitionColumns": metadata.partition_columns,
        "clusteringColumns": snapshot.clustering_columns(),
        "numFiles": snapshot.files().len(),
        "sizeInBytes": snapshot.size_in_bytes().min(i64::MAX as u64),
        "properties": user_properties(snapshot),
        "minReaderVersion": protocol.min_reader_version,
        "minWriterVersion": protocol.min_writer_version,
        "tableFeatures": protocol.features(),
    })
}
