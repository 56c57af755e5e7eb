//! Writes classic single-file checkpoints, which are legal under every protocol.

use super::{HINT, classic_name};
use crate::actions::Action;
use crate::{Add, Error, Result, Snapshot};
use arrow::datatypes::{DataType, Field, Schema};
use object_store::ObjectStoreExt;
use object_store::path::Path;
use parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serde_json::json;
use std::sync::Arc;

const DEFAULT_INTERVAL: u64 = 10;
const BATCH_ACTIONS: usize = 4096;

pub(crate) fn is_due(snapshot: &Snapshot) -> bool {
    let configured = snapshot.metadata.configuration.get("delta.checkpointInterval").and_then(|n| n.parse().ok());
    snapshot.version > 0 && snapshot.version.is_multiple_of(configured.unwrap_or(DEFAULT_INTERVAL))
}

/// Gives the files that it wrote.
pub(crate) async fn write(snapshot: &Snapshot, now_ms: i64) -> Result<[Path; 2]> {
    let table = &snapshot.table;
    let path = table.log_path(&classic_name(snapshot.version));
    let (bytes, actions) = encode(snapshot.state_as_actions(now_ms, false)).map_err(Error::in_file(&path))?;
    let hint = json!({
        "version": snapshot.version,
        "size": actions,
        "sizeInBytes": bytes.len(),
        "numOfAddFiles": snapshot.files().len(),
    });
    table.store.put(&path, bytes.into()).await?;
    table.store.put(&table.log_path(HINT), hint.to_string().into()).await?;
    Ok([path, table.log_path(HINT)])
}

/// The file, and the number of actions in it.
fn encode(mut actions: impl Iterator<Item = Action>) -> parquet::errors::Result<(Vec<u8>, usize)> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::Chunk);
    let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
    let (schema, mut count) = (Arc::new(schema()), 0);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options)?;
    let mut decoder = arrow::json::ReaderBuilder::new(schema).build_decoder()?;
    loop {
        decoder.serialize(&actions.by_ref().take(BATCH_ACTIONS).collect::<Vec<_>>())?;
        let Some(batch) = decoder.flush()? else { return Ok((writer.into_inner()?, count)) };
        count += batch.num_rows();
        writer.write(&batch)?;
    }
}

impl Snapshot {
    /// The fewest actions that give this state.
    pub(crate) fn state_as_actions(&self, now_ms: i64, data_change: bool) -> impl Iterator<Item = Action> {
        let (records, expiry) = (&self.records, now_ms.saturating_sub(self.metadata.file_retention_ms()));
        let tombstones =
            records.tombstones.values().filter(move |remove| remove.deletion_timestamp.unwrap_or(0) > expiry);
        let domains = records.domains.values().filter(|domain| !domain.removed);
        let blank = Action::default;
        [
            Action { protocol: Some(self.protocol.clone()), ..blank() },
            Action { meta_data: Some(self.metadata.clone().into()), ..blank() },
        ]
        .into_iter()
        .chain(records.transactions.values().map(move |txn| Action { txn: Some(txn.clone()), ..blank() }))
        .chain(domains.map(move |domain| Action { domain_metadata: Some(domain.clone()), ..blank() }))
        .chain(
            self.files().iter().map(move |add| Action { add: Some(Add { data_change, ..Add::clone(add) }), ..blank() }),
        )
        .chain(tombstones.map(move |remove| Action { remove: Some((**remove).clone()), ..blank() }))
    }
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
