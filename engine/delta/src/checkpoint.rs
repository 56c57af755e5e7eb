//! Checkpoints hold the log's actions as Parquet. Both directions go through the actions' JSON,
//! so that there is one definition of each action.

use crate::actions::{Action, parse_lines, to_lines};
use crate::{Error, ParquetFile, Result, Snapshot, Table};
use arrow::datatypes::{DataType, Field, Schema};
use arrow::json::writer::{LineDelimited, WriterBuilder};
use futures::TryStreamExt;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};
use parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};
use std::sync::Arc;

const HINT: &str = "_last_checkpoint";
const DEFAULT_INTERVAL: u64 = 10;
const DEFAULT_TOMBSTONE_RETENTION_MS: i64 = 7 * 24 * 3_600_000;

/// The version that the hint names. A hint may be stale, broken or absent.
pub(crate) async fn last_version(table: &Table) -> Option<u64> {
    let bytes = table.store.get(&table.log_path(HINT)).await.ok()?.bytes().await.ok()?;
    serde_json::from_slice::<Value>(&bytes).ok()?.get("version")?.as_u64()
}

pub(crate) async fn read(table: &Table, parts: &[ObjectMeta]) -> Result<Vec<Action>> {
    let mut actions = Vec::new();
    for part in parts {
        actions.extend(read_file(table, &part.location).await?);
    }
    let sidecars: Vec<_> = actions.iter_mut().filter_map(|action| action.sidecar.take()).collect();
    for sidecar in sidecars {
        let name = sidecar.path.rsplit('/').next().unwrap_or_default();
        actions.extend(read_file(table, &table.data_path(&format!("_delta_log/_sidecars/{name}"))?).await?);
    }
    Ok(actions)
}

async fn read_file(table: &Table, path: &Path) -> Result<Vec<Action>> {
    if path.extension() == Some("json") {
        return parse_lines(&table.store.get(path).await?.bytes().await?);
    }
    let size = table.store.head(path).await?.size;
    let mut batches = ParquetFile::open(table.store.clone(), path.clone(), size).await?.read_all()?;
    let mut actions = Vec::new();
    while let Some(batch) = batches.try_next().await? {
        let mut writer = WriterBuilder::new().build::<_, LineDelimited>(Vec::new());
        writer.write(&batch)?;
        writer.finish()?;
        actions.extend(parse_lines(&writer.into_inner())?);
    }
    Ok(actions)
}

pub(crate) fn is_due(snapshot: &Snapshot) -> bool {
    let configured = snapshot.metadata.configuration.get("delta.checkpointInterval").and_then(|n| n.parse().ok());
    snapshot.version > 0 && snapshot.version.is_multiple_of(configured.unwrap_or(DEFAULT_INTERVAL))
}

pub(crate) async fn write(snapshot: &Snapshot, now_ms: i64) -> Result<()> {
    let table = &snapshot.table;
    let path = table.log_path(&format!("{:020}.checkpoint.parquet", snapshot.version));
    let actions = surviving_actions(snapshot, now_ms);
    let schema = Arc::new(schema());
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let in_file = Error::in_file(&path);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options).map_err(&in_file)?;
    for batch in arrow::json::ReaderBuilder::new(schema).build(to_lines(&actions)?.as_slice())? {
        writer.write(&batch?).map_err(&in_file)?;
    }
    let bytes = writer.into_inner().map_err(&in_file)?;
    let hint = json!({
        "version": snapshot.version,
        "size": actions.len(),
        "sizeInBytes": bytes.len(),
        "numOfAddFiles": snapshot.files().len(),
    });
    table.store.put(&path, bytes.into()).await?;
    table.store.put(&table.log_path(HINT), hint.to_string().into()).await?;
    Ok(())
}

fn surviving_actions(snapshot: &Snapshot, now_ms: i64) -> Vec<Action> {
    // A table that sets its own retention keeps every tombstone: keeping one too long is harmless.
    let custom_retention = snapshot.metadata.configuration.contains_key("delta.deletedFileRetentionDuration");
    let expiry = if custom_retention { i64::MIN } else { now_ms - DEFAULT_TOMBSTONE_RETENTION_MS };
    let tombstones = snapshot.tombstones.values().filter(|remove| remove.deletion_timestamp.unwrap_or(0) > expiry);
    let domains = snapshot.domains.values().filter(|domain| !domain.removed);
    let blank = Action::default;
    [
        Action { protocol: Some(snapshot.protocol.clone()), ..blank() },
        Action { meta_data: Some(snapshot.metadata.clone()), ..blank() },
    ]
    .into_iter()
    .chain(snapshot.transactions.values().map(|txn| Action { txn: Some(txn.clone()), ..blank() }))
    .chain(domains.map(|domain| Action { domain_metadata: Some(domain.clone()), ..blank() }))
    .chain(snapshot.files().iter().map(|add| Action { add: Some((**add).clone()), ..blank() }))
    .chain(tombstones.map(|remove| Action { remove: Some((**remove).clone()), ..blank() }))
    .collect()
}

/// Spark's checkpoint types exactly, since some readers accept no others.
fn schema() -> Schema {
    let field = |name: &str, data_type| Field::new(name, data_type, true);
    let text = |name: &str| field(name, DataType::Utf8);
    let int = |name: &str| field(name, DataType::Int32);
    let long = |name: &str| field(name, DataType::Int64);
    let flag = |name: &str| field(name, DataType::Boolean);
    let texts = |name: &str| Field::new_list(name, text("element"), true);
    let map =
        |name: &str| Field::new_map(name, "key_value", text("key").with_nullable(false), text("value"), false, true);
    let group = |name: &str, fields: Vec<Field>| Field::new_struct(name, fields, true);
    let vector = group(
        "deletionVector",
        vec![text("storageType"), text("pathOrInlineDv"), int("offset"), int("sizeInBytes"), long("cardinality")],
    );
    let file = [text("path"), map("partitionValues"), long("size"), flag("dataChange"), vector];
    Schema::new(vec![
        group("txn", vec![text("appId"), long("version"), long("lastUpdated")]),
        group("add", [&file[..], &[long("modificationTime"), map("tags"), text("stats")]].concat()),
        group("remove", [&file[..], &[long("deletionTimestamp"), flag("extendedFileMetadata")]].concat()),
        group(
            "metaData",
            vec![
                text("id"),
                text("name"),
                text("description"),
                group("format", vec![text("provider"), map("options")]),
                text("schemaString"),
                texts("partitionColumns"),
                map("configuration"),
                long("createdTime"),
            ],
        ),
        group(
            "protocol",
            vec![int("minReaderVersion"), int("minWriterVersion"), texts("readerFeatures"), texts("writerFeatures")],
        ),
        group("domainMetadata", vec![text("domain"), text("configuration"), flag("removed")]),
    ])
}
