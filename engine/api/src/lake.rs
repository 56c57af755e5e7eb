use crate::{Column, ViewRun};
use serde::{Deserialize, Serialize};

/// Everything in a lake, for an explorer or for completion.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Catalog {
    pub lake: String,
    pub current_schema: String,
    /// A simulated lake's time, in milliseconds since 1970.
    pub simulated_time: Option<i64>,
    pub schemas: Vec<SchemaEntry>,
    pub files: Vec<FileEntry>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SchemaEntry {
    pub name: String,
    pub tables: Vec<TableEntry>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TableEntry {
    pub name: String,
    /// `schema.name`, quoted where SQL needs it.
    pub sql_name: String,
    pub kind: ObjectKind,
    pub columns: Vec<Column>,
    /// From the log's statistics, where every file has them.
    pub rows: Option<u64>,
    /// Why it cannot be read, if it cannot.
    pub problem: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileEntry {
    /// Starts with `Files/`.
    pub path: String,
    pub size: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ObjectKind {
    Table,
    View,
    MaterializedLakeView,
    Shortcut,
    /// Files that a query reads where they are.
    Files,
    /// Named by a definition, but dropped or renamed since.
    Missing,
}

impl ObjectKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::View => "view",
            Self::MaterializedLakeView => "materialized lake view",
            Self::Shortcut => "shortcut",
            Self::Files => "files",
            Self::Missing => "missing",
        }
    }
}

/// The materialized lake views and the tables that they read, upstream first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    pub nodes: Vec<LineageNode>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LineageNode {
    /// `schema.name`, quoted where SQL needs it.
    pub name: String,
    pub kind: ObjectKind,
    /// The names of the nodes that it reads.
    pub sources: Vec<String>,
    pub rows: Option<u64>,
    /// The rows that constraints kept out of the view as it now stands.
    pub rows_dropped: u64,
    /// A refresh would change it: something upstream has changed since the last one.
    pub stale: bool,
    /// Why its definition no longer runs, if it does not.
    pub problem: Option<String>,
    pub last_run: Option<ViewRun>,
    pub outlook: Option<crate::Outlook>,
}
