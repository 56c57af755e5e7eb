//! Everything that the panels show.

use crate::content::Content;
use crate::editor::Editor;
use crate::engine::Lakehouse;
use crate::lakes::Record;
use crate::place::Place;
use crate::scripts::Scripts;
use leptos::prelude::*;
use mlv_api::{Catalog, Diagnostic, Lineage, ResultSet, Run, StatementOutcome, Trial, ViewRun};
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct State {
    pub place: StoredValue<Place, LocalStorage>,
    pub content: StoredValue<Content>,
    pub scripts: Scripts,
    /// How much of the engine has arrived, while it is on its way.
    pub download: RwSignal<Option<f64>>,
    /// As `keepOffline` tells it.
    pub offline: RwSignal<String>,
    /// The browser has not promised to keep the lake.
    pub may_be_evicted: RwSignal<bool>,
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
    /// Whether `live` has changes that its readers are yet to hear of.
    pub is_live_unshown: StoredValue<bool>,
    /// To run as soon as the page is free.
    pub next_sql: StoredValue<Option<String>>,
    /// The views of the run in progress.
    pub live: RwSignal<HashMap<String, Live>>,
    pub report: RwSignal<Report>,
    pub page: RwSignal<Page>,
    /// Whether the report is of something done since the page was opened.
    pub is_report_new: RwSignal<bool>,
    /// The lineage node whose details are open.
    pub selected: RwSignal<Option<String>>,
    /// A past run, which the graph shows in the place of the present.
    pub shown_run: RwSignal<Option<Run>>,
    /// The table that the inspector is on.
    pub inspected: RwSignal<String>,
    /// Of the constraints that the editor's cursor is in.
    pub trial: RwSignal<Option<Trial>>,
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
    Inspector,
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
    /// A folder of definitions that has just been added.
    pub project: Option<String>,
    /// Runs what was refused because it would break a view.
    pub insist: Option<Arc<dyn Fn() + Send + Sync>>,
}

/// A file or folder, with SQL that would load it.
#[derive(Clone)]
pub struct Offer {
    pub path: String,
    pub sql: Option<String>,
    pub preview: Result<ResultSet, Diagnostic>,
}

impl Report {
    pub fn notice(text: &str) -> Self {
        Self { notices: vec![text.into()], ..Self::default() }
    }

    pub fn failure(error: Diagnostic) -> Self {
        Self { error: Some(error), ..Self::default() }
    }
}

impl State {
    pub fn new(place: Place, content: Content) -> Self {
        Self {
            scripts: Scripts::new(place.scripts_key(), place.first_script(&content)),
            place: StoredValue::new_local(place),
            content: StoredValue::new(content),
            download: RwSignal::default(),
            offline: RwSignal::default(),
            may_be_evicted: RwSignal::default(),
            shown_run: RwSignal::default(),
            inspected: RwSignal::default(),
            trial: RwSignal::default(),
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
            is_live_unshown: StoredValue::new(false),
            next_sql: StoredValue::default(),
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

    /// `None` unless the lake is in the browser's storage.
    pub fn stored_record(self) -> Option<Record> {
        self.place.with_value(Place::record).filter(|_| self.is_stored.get_untracked())
    }

    /// Says whether the browser kept it.
    pub fn set_record(self, record: Record) -> bool {
        let is_kept = record.keep();
        if is_kept || !self.is_stored.get_untracked() {
            self.place.set_value(Place::Stored(record));
        }
        is_kept
    }

    /// For when another lake takes this one's place.
    pub fn forget_choices(self) {
        self.selected.set(None);
        self.shown_run.set(None);
    }
}
