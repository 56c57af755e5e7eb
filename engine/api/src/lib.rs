//! The messages that cross the engine's one door.
//!
//! The command line, the worker and the playground all speak these types, as Rust values or as
//! their JSON. A client sends a [`Request`], hears [`Event`]s while it runs, and gets one
//! [`Response`].

mod authoring;
mod diagnostic;
mod health;
mod lake;
mod monitor;
mod project;
mod results;
mod runs;
mod schedules;
mod secrets;

pub use authoring::{FunctionEntry, Lint, Profile, Trial};
pub use diagnostic::{Diagnostic, Location, Span, locate_all};
pub use health::{Anomaly, HISTOGRAMS, Histogram, TableHealth, maintenance_script};
pub use lake::{Catalog, FileEntry, Lineage, LineageNode, ObjectKind, SchemaEntry, TableEntry};
pub use monitor::{Day, Insight, Monitor, RunFilter, Totals, Violations};
pub use project::{Action, ExportFormat, Finding, Project, ProjectOutcome, Severity, SourceFile, TestOutcome};
pub use results::{CellFormat, Column, ResultSet, Row, ScriptOutcome, StatementOutcome, json_document, json_rows};
pub use runs::{ConstraintCount, Forecast, Outlook, Policy, Run, Status, Step, ViewRun};
pub use schedules::{Schedule, Timing};
pub use secrets::{is_secret_name, mask_for_keeping, mask_secrets};

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    /// Runs statements in order and stops at the first that fails.
    Sql(Script),
    /// Reads on in a result set that did not fit its first page.
    Fetch {
        cursor: u64,
        offset: usize,
        limit: usize,
    },
    /// Puts the rows behind a cursor in a column's order or, with no column, back in their own.
    Sort {
        cursor: u64,
        column: Option<usize>,
        descending: bool,
    },
    Profile {
        cursor: u64,
        column: usize,
    },
    /// Finds what is wrong with a script, and what it would break, without running it.
    Lint {
        text: String,
        /// The editor's cursor, in UTF-16 code units.
        at: Option<usize>,
    },
    Format {
        text: String,
    },
    Functions,
    Project(Project),
    /// Frees the rows behind a cursor.
    Close {
        cursor: u64,
    },
    /// All the rows behind a cursor, as a file.
    Download {
        cursor: u64,
        format: FileFormat,
    },
    /// Looks at a file or folder before it is loaded.
    Inspect {
        path: String,
    },
    /// Refreshes the named views, or all of them, as one run.
    Refresh {
        views: Vec<String>,
        full: bool,
        with_upstream: bool,
        /// Then computes each view again, and fails it if the rows differ.
        #[serde(default)]
        verify: bool,
        cells: CellFormat,
    },
    Catalog,
    Lineage,
    /// The newest runs first.
    Runs {
        limit: usize,
    },
    /// The runs that pass a filter, with the trends and insights of their period.
    Monitor(RunFilter),
    /// Of one table or view, or of all.
    Health {
        table: Option<String>,
    },
    Schedules,
    /// Stores the bytes that travel beside this request at a path under `Files/`.
    PutFile {
        path: String,
    },
    DeleteFile {
        path: String,
    },
    /// The whole lake as a zip, or only what `PUBLISH LAKE` writes.
    Export {
        published: bool,
    },
    /// Takes in the zip that travels beside this request: a whole lake, or Delta tables. A table at the zip's top gets this name.
    Import {
        name: String,
    },
    /// Supplies a secret that shortcuts name, for as long as the engine runs.
    SetSecret {
        name: String,
        value: String,
    },
    /// Stops the statements that the session is running.
    Cancel,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Script {
    pub text: String,
    /// String values for `:name` markers.
    pub params: BTreeMap<String, String>,
    pub cells: CellFormat,
    /// The most rows to return with each result set; the rest wait behind a cursor. `None` returns all.
    pub page_rows: Option<usize>,
    /// Gives every result set a cursor, so that it can be downloaded.
    pub keep_results: bool,
    /// Refuses the text, before any of it runs, unless it is one statement.
    pub is_single: bool,
    /// Runs only the statement at this place, in UTF-16 code units.
    pub at: Option<usize>,
    /// Refuses the text, before any of it runs, if it would break a stored view.
    pub guards_views: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FileFormat {
    Csv,
    Json,
    Parquet,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Response {
    Sql(ScriptOutcome),
    Rows {
        rows: Vec<Row>,
    },
    Profile(Profile),
    Lint(Lint),
    Text {
        text: String,
    },
    Functions {
        functions: Vec<FunctionEntry>,
    },
    Project(ProjectOutcome),
    Catalog(Catalog),
    Lineage(Lineage),
    Runs {
        runs: Vec<Run>,
    },
    Monitor(Monitor),
    Health {
        tables: Vec<TableHealth>,
    },
    Schedules {
        schedules: Vec<Schedule>,
    },
    /// They travel beside the message, never in it.
    Bytes {
        #[serde(skip)]
        bytes: Vec<u8>,
    },
    /// A whole lake brings its own name, which an engine takes only when it opens.
    Imported {
        tables: Vec<String>,
        #[serde(rename = "isLake")]
        is_lake: bool,
    },
    /// `clauses` follow the table's name in a `COPY INTO` that reads the files as the preview does.
    Inspection {
        clauses: String,
        preview: ResultSet,
    },
    Done,
    Error {
        error: Diagnostic,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    /// `index` counts from 0; `summary` is the statement's first words.
    StatementStarted {
        index: usize,
        total: usize,
        summary: String,
    },
    /// What a statement did, for those that say.
    StatementFinished {
        message: String,
    },
    /// Something that the user should know, which did not stop the statement.
    Notice {
        message: String,
    },
    RunStarted {
        run_id: String,
        trigger: String,
    },
    /// The views that a refresh will visit, upstream first.
    RefreshStarted {
        views: Vec<String>,
    },
    ViewStarted {
        view: String,
    },
    /// The rows written to a table or view so far.
    Progress {
        target: String,
        rows: u64,
    },
    ViewFinished(Box<ViewRun>),
    RunFinished {
        run_id: String,
        status: Status,
    },
    /// A simulated lake's time, in milliseconds since 1970, as `ADVANCE CLOCK` moves it.
    ClockMoved {
        now: i64,
    },
}

/// Text as a string in SQL.
pub fn quote_string(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

/// Backquotes a name unless it is a plain word.
pub fn quote_identifier(name: &str) -> std::borrow::Cow<'_, str> {
    let plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if plain { name.into() } else { backquoted(name).into() }
}

/// Even a plain word, for an engine that may reserve words which mlv does not.
pub fn backquoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}
