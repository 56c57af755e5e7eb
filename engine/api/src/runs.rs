use crate::Diagnostic;
use serde::{Deserialize, Serialize};
use std::fmt;

/// One pass over some views: a refresh, or the first fill of a new view.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: String,
    /// The statement that started it, in short.
    pub trigger: String,
    pub status: Status,
    /// Milliseconds since 1970.
    pub started_at: i64,
    pub duration_ms: u64,
    pub views: Vec<ViewRun>,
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
