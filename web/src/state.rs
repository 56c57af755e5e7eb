//! Everything that the panels show.

use crate::editor::Editor;
use crate::engine::Lakehouse;
use leptos::prelude::*;
use mlv_api::{Catalog, Diagnostic, Lineage, ResultSet, StatementOutcome, ViewRun};
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub struct State {
    pub engine: StoredValue<Option<Lakehouse>, LocalStorage>,
    pub editor: StoredValue<Option<Editor>, LocalStorage>,
    /// What is under way, if anything is.
    pub busy: RwSignal<Option<String>>,
    /// False where the browser gives no storage, and the lake lives in memory.
    pub is_stored: RwSignal<bool>,
    pub catalog: RwSignal<Catalog>,
    pub lineage: RwSignal<Lineage>,
    /// `None` in a lake on real time.
    pub simulated_time: RwSignal<Option<i64>>,
    pub is_playing: RwSignal<bool>,
    /// Rises whenever the lake may have changed.
    pub revision: RwSignal<u64>,
    /// How many times work that the user did not start has asked for a look at the lake, since the last one began.
    pub looks_wanted: StoredValue<u32>,
    /// The views of the run in progress.
    pub live: RwSignal<HashMap<String, Live>>,
    pub report: RwSignal<Report>,
    pub page: RwSignal<Page>,
    /// Whether the report is of something done since the page was opened.
    pub is_report_new: RwSignal<bool>,
    /// The lineage node whose details are open.
    pub selected: RwSignal<Option<String>>,
}

#[derive(Clone, PartialEq)]
pub enum Live {
    Waiting,
    /// With the rows written so far.
    Running(u64),
    Finished(Box<ViewRun>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Page {
    Workspace,
    Monitor,
    Health,
    Schedules,
}

/// What the last thing done came to.
#[derive(Clone, Default)]
pub struct Report {
    /// The SQL that a button ran.
    pub sql: Option<String>,
    pub statements: Vec<StatementOutcome>,
    /// Where the page shows the same thing better than the result sets do.
    pub hides_rows: bool,
    /// What was said during each statement. A script says something for most of its own.
    pub messages: Vec<Vec<String>>,
    pub notices: Vec<String>,
    pub error: Option<Diagnostic>,
    pub offers: Vec<Offer>,
}

/// A file or folder, with SQL that would load it.
#[derive(Clone)]
pub struct Offer {
    pub path: String,
    pub sql: Option<String>,
    pub preview: Result<ResultSet, Diagnostic>,
}

impl Report {
    pub fn failure(error: Diagnostic) -> Self {
        Self { error: Some(error), ..Self::default() }
    }
}

impl State {
    pub fn new() -> Self {
        Self {
            engine: StoredValue::new_local(None),
            editor: StoredValue::new_local(None),
            busy: RwSignal::new(Some("Starting the engine".into())),
            is_stored: RwSignal::new(true),
            catalog: RwSignal::default(),
            lineage: RwSignal::default(),
            simulated_time: RwSignal::default(),
            is_playing: RwSignal::default(),
            revision: RwSignal::default(),
            looks_wanted: StoredValue::default(),
            live: RwSignal::default(),
            report: RwSignal::default(),
            page: RwSignal::new(Page::Workspace),
            is_report_new: RwSignal::default(),
            selected: RwSignal::default(),
        }
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn is_busy(self) -> bool {
        self.busy.with(Option::is_some)
    }

    pub fn with_editor(self, act: impl FnOnce(&Editor)) {
        self.editor.get_value().iter().next().map(act);
    }
}

/// A small text that outlasts a reload. Where the browser gives no storage, nothing is kept.
pub struct Saved(pub &'static str);

impl Saved {
    pub const SCRIPT: Self = Self("mlv.script");
    pub const LAKE: Self = Self("mlv.lake");
    pub const CLOCK: Self = Self("mlv.clock");
    pub const SAMPLE: Self = Self("mlv.sample");

    pub fn get(&self) -> Option<String> {
        window().local_storage().ok()??.get_item(self.0).ok()?
    }

    /// Says whether it was kept.
    pub fn set(&self, value: &str) -> bool {
        window().local_storage().ok().flatten().is_some_and(|storage| storage.set_item(self.0, value).is_ok())
    }
}
