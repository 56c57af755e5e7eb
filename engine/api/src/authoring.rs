use crate::{Finding, ResultSet};
use serde::{Deserialize, Serialize};

/// What an editor shows of a script that has not run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lint {
    /// Errors, and warnings of the class [`Lint::BREAKS`].
    pub findings: Vec<Finding>,
    /// Where the cursor is in a view's constraints.
    pub trial: Option<Trial>,
}

impl Lint {
    /// A stored view would no longer refresh.
    pub const BREAKS: &str = "MLV_BREAKS_VIEW";
}

/// What constraints would do with the rows that a view's query gives now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    pub passing: u64,
    pub dropped: u64,
    pub failing: u64,
    /// Time ran out before the rows did.
    pub is_partial: bool,
    /// The first of those that do not pass, with the constraints that each breaks.
    pub rows: ResultSet,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FunctionEntry {
    pub name: String,
    pub usage: String,
    pub summary: String,
}

/// One column of a result. Values are as its cells show them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    pub nulls: u64,
    pub distinct: u64,
    pub min: Option<String>,
    pub max: Option<String>,
    /// The commonest values, with their counts.
    pub top: Vec<(String, u64)>,
    /// Of numbers, dates and times: counts in bins of equal width from the least to the greatest.
    pub histogram: Vec<u64>,
}
