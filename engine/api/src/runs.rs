use crate::Diagnostic;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A refresh, the first fill of a new view, a script, or a schedule's firing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: String,
    /// The statement that started it, in short.
    pub trigger: String,
    /// The schedule that started it, if one did.
    pub schedule: Option<String>,
    pub status: Status,
    /// Milliseconds since 1970.
    pub started_at: i64,
    pub duration_ms: u64,
    /// The part of that which is views' simulated durations.
    pub simulated_ms: u64,
    pub views: Vec<ViewRun>,
    pub steps: Vec<Step>,
    /// Why it failed or was skipped.
    pub error: Option<Diagnostic>,
}

/// One statement of a script, or one test of an `IF`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// How many `IF`s and `FOR`s it is inside.
    pub depth: usize,
    pub text: String,
    /// The parameters and variables that it names, with their values.
    pub input: String,
    /// What it gave or did; for a test, the branch taken.
    pub output: String,
    pub status: Status,
    pub duration_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ViewRun {
    pub view: String,
    pub status: Status,
    /// `None` when the run never reached the view.
    pub policy: Option<Policy>,
    pub reason: String,
    pub rows_added: u64,
    pub rows_removed: u64,
    pub rows_dropped: u64,
    /// From its sources' files.
    pub rows_read: u64,
    pub bytes_read: u64,
    /// A row counts once for each constraint that it breaks.
    pub violations: Vec<ConstraintCount>,
    pub started_at: i64,
    pub duration_ms: u64,
    pub error: Option<Diagnostic>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConstraintCount {
    pub constraint: String,
    pub rows: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    InProgress,
    Completed,
    Failed,
    Skipped,
    Canceled,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Policy {
    NoRefresh,
    IncrementalRefresh,
    FullRefresh,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    pub policy: Policy,
    pub reason: String,
}

/// What a refresh would do to a view now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outlook {
    pub own: Forecast,
    pub fabric: Forecast,
    /// Of the sources for a rebuild, and of their changes otherwise. `None` until a parent or a folder has been read.
    pub rows_to_read: Option<u64>,
    pub bytes_to_read: Option<u64>,
    pub source_rows: u64,
    pub source_bytes: u64,
}
