use crate::{Run, Status};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RunFilter {
    /// How far back to look.
    pub days: u32,
    pub status: Option<Status>,
    /// Part of a run's id, trigger or schedule, or of one of its views' names.
    pub search: String,
    /// The most runs to list. The figures cover all that match the search.
    pub limit: usize,
}

impl Default for RunFilter {
    fn default() -> Self {
        Self { days: 7, status: None, search: String::new(), limit: 50 }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Monitor {
    /// The newest first.
    pub runs: Vec<Run>,
    /// How many pass the filter, listed or not.
    pub matching: usize,
    pub totals: Totals,
    /// Of the period of the same length before.
    pub previous: Totals,
    /// Each day of the period, in UTC, oldest first.
    pub days: Vec<Day>,
    /// The most broken first.
    pub violations: Vec<Violations>,
    pub insights: Vec<Insight>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub completed: u64,
    pub failed: u64,
    pub skipped: u64,
    pub canceled: u64,
    /// Of the completed runs together.
    pub completed_ms: u64,
    /// These three count views, not runs.
    pub full_refreshes: u64,
    pub incremental_refreshes: u64,
    pub no_refreshes: u64,
}

impl Totals {
    /// Without those that were skipped, as in Fabric.
    pub fn finished(&self) -> u64 {
        self.completed + self.failed + self.canceled
    }

    pub fn success_percent(&self) -> Option<f64> {
        (self.finished() > 0).then(|| self.completed as f64 * 100.0 / self.finished() as f64)
    }

    pub fn mean_ms(&self) -> Option<u64> {
        self.completed_ms.checked_div(self.completed)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Day {
    /// As in `2026-03-01`.
    pub date: String,
    pub totals: Totals,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Violations {
    pub view: String,
    pub constraint: String,
    /// For each of [`Monitor::days`], the most rows that broke it in one refresh.
    pub rows: Vec<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Insight {
    pub view: String,
    pub title: String,
    pub evidence: String,
    pub advice: String,
}
