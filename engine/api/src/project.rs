use crate::{Diagnostic, StatementOutcome};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// SQL files and notebooks, and what to do with them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub files: Vec<SourceFile>,
    pub action: Action,
    #[serde(default)]
    pub params: BTreeMap<String, String>,
    #[serde(default)]
    pub cells: crate::CellFormat,
    /// As in [`crate::Script`].
    #[serde(default)]
    pub page_rows: Option<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SourceFile {
    pub path: String,
    pub text: String,
    /// Its path inside the folder that it was found in, which names the view of a file that holds only a query.
    pub in_folder: Option<String>,
    /// It is read only if a `%run` names it.
    pub is_library: bool,
}

impl SourceFile {
    /// Whether a file that is found in a folder may hold definitions.
    pub fn is_source(path: &str) -> bool {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
        name.starts_with("notebook-content.") || [".sql", ".ipynb", ".py"].iter().any(|suffix| name.ends_with(suffix))
    }

    /// Whether a file or folder of this name, in a project's folder, belongs to some tool.
    pub fn is_ignored(name: &str) -> bool {
        name.starts_with('.') || ["node_modules", "venv", "__pycache__", "_mlv", "_delta_log"].contains(&name)
    }

    /// Where lines end in carriage returns alone, the first comment would hide all the rest, and every place would be
    /// on line 1.
    pub fn with_line_feeds(mut self) -> Self {
        if !self.text.contains('\n') {
            self.text = self.text.replace('\r', "\n");
        }
        self
    }

    /// What starts a comment, in a notebook as Fabric keeps it in git.
    pub fn notebook_prefix(&self) -> Option<&str> {
        let first = self.text.trim_start_matches('\u{FEFF}').trim_start().lines().next()?;
        first.trim_end().strip_suffix(" Fabric notebook source").filter(|prefix| ["#", "--", "//"].contains(prefix))
    }

    pub fn has_suffix(&self, suffix: &str) -> bool {
        self.path.to_lowercase().ends_with(suffix)
    }

    pub fn is_plain_sql(&self) -> bool {
        self.notebook_prefix().is_none() && !self.has_suffix(".ipynb") && !self.has_suffix(".py")
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Action {
    /// Gives the statements as one file of SQL, in the order in which they would run.
    Read,
    Run,
    Check,
    /// What `Apply` would do. `with_rows` also computes each view that it would touch, in memory, and compares it.
    Plan {
        prune: bool,
        with_rows: bool,
    },
    Apply {
        prune: bool,
    },
    /// Runs the tests whose names hold the filter.
    Test {
        filter: String,
    },
    /// With no files, of the lake's own views.
    Export {
        format: ExportFormat,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ExportFormat {
    /// A Fabric notebook, as git holds it.
    Notebook,
    /// The same as a file to import.
    Ipynb,
    /// A Spark Declarative Pipelines project.
    Pipeline,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectOutcome {
    /// In the order of their places. With an error among them, the action failed.
    pub findings: Vec<Finding>,
    pub statements: Vec<StatementOutcome>,
    pub tests: Vec<TestOutcome>,
    pub files: Vec<SourceFile>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    /// The path of the file that its place is in.
    pub file: Option<String>,
    #[serde(flatten)]
    pub diagnostic: Diagnostic,
}

impl Finding {
    /// `file:line:column`, as far as it is known.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.diagnostic.location.map_or(file.clone(), |at| format!("{file}:{}:{}", at.line, at.column)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TestOutcome {
    pub name: String,
    pub file: String,
    pub duration_ms: u64,
    pub failure: Option<Finding>,
}
