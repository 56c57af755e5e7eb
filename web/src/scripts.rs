//! The editor's tabs, and the history of what was run.

use crate::browser::Saved;
use crate::state::State;
use leptos::prelude::*;
use mlv_api::mask_for_keeping;
use serde::{Deserialize, Serialize};

const HISTORY_ENTRIES: usize = 50;
/// A longer script would crowd the rest out of the browser's storage.
const MAX_REMEMBERED_BYTES: usize = 20_000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Tab {
    pub id: u32,
    pub name: String,
    pub text: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tabs {
    pub all: Vec<Tab>,
    pub active: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ran {
    pub text: String,
    /// Milliseconds since 1970.
    pub at: i64,
    pub has_failed: bool,
}

#[derive(Clone, Copy)]
pub struct Scripts {
    pub tabs: RwSignal<Tabs>,
    /// The newest first.
    pub history: RwSignal<Vec<Ran>>,
    pub is_saved: RwSignal<bool>,
    key: StoredValue<Option<String>>,
}

impl Tabs {
    fn of(text: String) -> Self {
        Self { all: vec![Tab { id: 0, name: "Script".into(), text }], active: 0 }
    }

    pub fn text(&self) -> String {
        self.all.iter().find(|tab| tab.id == self.active).map(|tab| tab.text.clone()).unwrap_or_default()
    }
}

impl Scripts {
    /// With no key, nothing is read from the browser's storage or written to it.
    pub fn new(key: Option<String>, first: String) -> Self {
        let tabs = key.as_ref().and_then(|key| Saved::called(key).get()).unwrap_or_else(|| Tabs::of(first));
        let history = key.as_ref().and_then(|_| Saved::called("history").get()).unwrap_or_default();
        Self {
            tabs: RwSignal::new(tabs),
            history: RwSignal::new(history),
            is_saved: RwSignal::new(true),
            key: StoredValue::new(key),
        }
    }

    fn masked(self) -> Tabs {
        let mut tabs = self.tabs.get_untracked();
        tabs.all.iter_mut().for_each(|tab| tab.text = mask_for_keeping(&tab.text));
        tabs
    }

    pub fn to_json(self) -> String {
        serde_json::to_string(&self.masked()).unwrap_or_default()
    }

    fn change(self, change: impl FnOnce(&mut Tabs)) {
        self.tabs.update(change);
        self.key.get_value().inspect(|key| self.is_saved.set(Saved::called(key).set(&self.masked())));
    }

    fn show(self, state: State, change: impl FnOnce(&mut Tabs)) {
        self.change(change);
        let (id, text) = self.tabs.with_untracked(|tabs| (tabs.active, tabs.text()));
        state.with_editor(|editor| editor.open(id, &text));
        state.trial.set(None);
    }

    pub fn edited(self, text: String) {
        self.change(|tabs| {
            tabs.all.iter_mut().filter(|tab| tab.id == tabs.active).for_each(|tab| tab.text.clone_from(&text))
        });
    }

    pub fn select(self, state: State, id: u32) {
        self.show(state, |tabs| tabs.active = id);
    }

    /// With no name, it gets a number.
    pub fn add(self, state: State, name: Option<&str>, text: String) {
        self.show(state, |tabs| {
            tabs.active = tabs.all.iter().map(|tab| tab.id + 1).max().unwrap_or(0);
            let name = name.map_or_else(|| format!("Script {}", tabs.active + 1), str::to_owned);
            tabs.all.push(Tab { id: tabs.active, name, text });
        });
    }

    pub fn close_active(self, state: State) {
        self.show(state, |tabs| {
            let at = tabs.all.iter().position(|tab| tab.id == tabs.active).unwrap_or(0);
            tabs.all.remove(at);
            tabs.active = tabs.all.get(at.saturating_sub(1)).map_or(0, |tab| tab.id);
        });
    }

    /// `None` goes back to the place's first script.
    pub fn restore(self, state: State, saved: Option<Tabs>) {
        let first = || {
            Tabs::of(state.place.with_value(|place| state.content.with_value(|content| place.first_script(content))))
        };
        self.show(state, |tabs| *tabs = saved.unwrap_or_else(first));
    }

    pub fn remember(self, text: &str, has_failed: bool) {
        let text = mask_for_keeping(text.trim());
        if !text.is_empty() && text.len() <= MAX_REMEMBERED_BYTES {
            self.history.update(|history| {
                history.retain(|ran| ran.text != text);
                history.insert(0, Ran { text, at: js_sys::Date::now() as i64, has_failed });
                history.truncate(HISTORY_ENTRIES);
                self.key.get_value().inspect(|_| _ = Saved::called("history").set(history));
            });
        }
    }
}
