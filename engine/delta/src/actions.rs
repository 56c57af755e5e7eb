//! The records of the log, in the shape of its JSON. Unknown actions and fields are ignored.

use crate::{Result, Schema};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::sync::Arc;

/// One line of a commit, or one row of a checkpoint: exactly one field is set.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Action {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_info: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<Protocol>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meta_data: Option<Box<Metadata>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub txn: Option<Txn>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain_metadata: Option<DomainMetadata>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub add: Option<Add>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remove: Option<Remove>,
    /// A change file, which has the first few fields of an `add`.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_change_file")]
    pub cdc: Option<Box<Add>>,
    #[serde(skip_serializing)]
    pub sidecar: Option<Sidecar>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Protocol {
    pub min_reader_version: i32,
    pub min_writer_version: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reader_features: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writer_features: Option<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub(crate) format: Format,
    pub(crate) schema_string: String,
    #[serde(default)]
    pub partition_columns: Vec<String>,
    #[serde(default, deserialize_with = "without_nulls")]
    pub configuration: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_time: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Format {
    pub provider: String,
    #[serde(default, deserialize_with = "without_nulls")]
    pub options: BTreeMap<String, String>,
}

/// Physical column name to value; `None` is NULL.
pub(crate) type PartitionValues = BTreeMap<String, Option<String>>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Add {
    /// A URI relative to the table, so still percent-encoded.
    pub path: String,
    #[serde(default, deserialize_with = "or_default")]
    pub partition_values: PartitionValues,
    pub size: u64,
    #[serde(default)]
    pub modification_time: i64,
    #[serde(default)]
    pub data_change: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stats: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<BTreeMap<String, Option<String>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) deletion_vector: Option<Box<DeletionVector>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Remove {
    pub path: String,
    pub deletion_timestamp: Option<i64>,
    #[serde(default)]
    pub data_change: bool,
    pub extended_file_metadata: Option<bool>,
    pub partition_values: Option<PartitionValues>,
    pub size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_vector: Option<Box<DeletionVector>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DeletionVector {
    pub storage_type: String,
    pub path_or_inline_dv: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<i32>,
    pub size_in_bytes: i32,
    pub cardinality: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Txn {
    pub app_id: String,
    pub version: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_updated: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct DomainMetadata {
    pub domain: String,
    pub configuration: String,
    pub removed: bool,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Sidecar {
    pub path: String,
}

impl Action {
    pub fn info(&self) -> Option<Value> {
        serde_json::from_str(self.commit_info.as_ref()?.get()).ok()
    }
}

impl Remove {
    pub fn of(file: &Add, now_ms: i64, data_change: bool) -> Self {
        Self {
            path: file.path.clone(),
            deletion_timestamp: Some(now_ms),
            data_change,
            extended_file_metadata: Some(true),
            partition_values: Some(file.partition_values.clone()),
            size: Some(file.size),
            deletion_vector: file.deletion_vector.clone(),
        }
    }

    /// The file that it removes, if it says enough to read that.
    pub fn as_file(&self) -> Option<Add> {
        Some(Add {
            path: self.path.clone(),
            partition_values: self.partition_values.clone()?,
            size: self.size?,
            modification_time: 0,
            data_change: self.data_change,
            stats: None,
            tags: None,
            deletion_vector: self.deletion_vector.clone(),
        })
    }
}

impl Metadata {
    /// The description of a table that has no columns yet.
    pub fn new(now_ms: i64) -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            name: None,
            description: None,
            format: Format { provider: "parquet".into(), options: BTreeMap::new() },
            schema_string: r#"{"type":"struct","fields":[]}"#.into(),
            partition_columns: Vec::new(),
            configuration: BTreeMap::new(),
            created_time: Some(now_ms),
        }
    }

    pub fn schema(&self) -> Result<Arc<Schema>> {
        Schema::parse(self).map(Arc::new)
    }
}

pub(crate) fn parse_lines(bytes: &[u8]) -> Result<Vec<Action>> {
    Ok(serde_json::Deserializer::from_slice(bytes).into_iter().collect::<Result<_, _>>()?)
}

pub(crate) fn to_lines<'a>(actions: impl IntoIterator<Item = &'a Action>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for action in actions {
        serde_json::to_writer(&mut bytes, action)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}

fn without_nulls<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    let map = Option::<BTreeMap<String, Option<String>>>::deserialize(deserializer)?;
    Ok(map.into_iter().flatten().filter_map(|(key, value)| Some((key, value?))).collect())
}

fn or_default<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PartitionValues, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn as_change_file<S: serde::Serializer>(file: &Option<Box<Add>>, serializer: S) -> Result<S::Ok, S::Error> {
    let json = |file: &Add| serde_json::json!({ "path": file.path, "partitionValues": file.partition_values, "size": file.size, "dataChange": false });
    file.as_deref().map(json).serialize(serializer)
}
