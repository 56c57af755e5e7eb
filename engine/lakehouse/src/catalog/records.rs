//! The small JSON files under `_mlv/`.

use super::{Lake, TableName, found};
use crate::error::{Error, Result};
use mlv_spark::ast::ParsedQuery;
use mlv_spark::{Context, Settings, parse_query, quote_identifier};
use object_store::path::Path;
use object_store::{ObjectStoreExt, PutMode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize)]
pub(crate) struct SchemaRecord {
    pub comment: Option<String>,
}

/// A query, with what it must be read under to keep its meaning.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredQuery {
    pub text: String,
    pub schema: String,
    pub settings: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PlainView {
    /// New with each definition, so that whatever reads the view can tell that it changed.
    pub id: String,
    pub query: StoredQuery,
    /// The names that it gives the query's columns, if any.
    pub columns: Vec<String>,
    pub comment: Option<String>,
    pub properties: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Shortcut {
    pub id: String,
    /// It holds no key.
    pub address: String,
    /// The name of the secret that does.
    pub secret: Option<String>,
}

impl Shortcut {
    pub fn path(name: &TableName) -> Path {
        record_path(&["shortcuts", &name.schema], &name.name)
    }
}

impl StoredQuery {
    pub fn new(query: &ParsedQuery, context: &Context) -> Self {
        Self {
            text: query.text.clone(),
            schema: context.schema.clone(),
            settings: context.settings.affecting_answers(),
        }
    }

    pub fn parse(&self) -> Result<ParsedQuery> {
        Ok(parse_query(&self.text)?)
    }

    pub fn context(&self) -> Result<Context> {
        Ok(Context {
            schema: self.schema.clone(),
            settings: Settings::from_pairs(&self.settings)?,
            sees_temporary_views: false,
            variables: Default::default(),
        })
    }
}

impl SchemaRecord {
    pub fn path(schema: &str) -> Path {
        record_path(&["schemas"], schema)
    }
}

impl PlainView {
    pub fn path(name: &TableName) -> Path {
        record_path(&["views", &name.schema], &name.name)
    }

    /// As it follows the view's name in SQL, with a space before it. Empty if the query names the columns.
    pub fn column_list(&self) -> String {
        let names: Vec<_> = self.columns.iter().map(|column| quote_identifier(column)).collect();
        if names.is_empty() { String::new() } else { format!(" ({})", names.join(", ")) }
    }
}

pub(crate) fn record_path(folders: &[&str], name: &str) -> Path {
    let file = format!("{name}.json");
    let parts = ["_mlv"].into_iter().chain(folders.iter().copied()).chain([file.as_str()]);
    // A name from another tool's folder may hold anything, and is escaped only where a path cannot hold it.
    parts.map(|part| object_store::path::PathPart::parse(part).unwrap_or_else(|_| part.into())).collect()
}

impl Lake {
    pub async fn read_record<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>> {
        let Some(file) = found(self.store.get(path).await)? else { return Ok(None) };
        serde_json::from_slice(&file.bytes().await?).map_err(|error| Error::from(error).within(path))
    }

    pub async fn write_record(&self, path: &Path, record: &impl Serialize) -> Result<()> {
        self.store.put(path, serde_json::to_vec(record)?.into()).await?;
        Ok(())
    }

    /// Says whether it was absent.
    pub async fn create_record(&self, path: &Path, record: &impl Serialize) -> Result<bool> {
        match self.store.put_opts(path, serde_json::to_vec(record)?.into(), PutMode::Create.into()).await {
            Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
            other => Ok(other.map(|_| true)?),
        }
    }

    /// The records of a kind, each as its folders below that kind's and its name.
    pub async fn record_names(&self, kind: &str) -> Result<Vec<Vec<String>>> {
        let names = |file: &object_store::ObjectMeta| {
            let path = file.location.as_ref().strip_suffix(".json")?;
            Some(path.split('/').skip(2).map(str::to_owned).collect())
        };
        Ok(self.list(&Path::from_iter(["_mlv", kind])).await?.iter().filter_map(names).collect())
    }
}
