//! The named lakes that this browser keeps.

use crate::browser::Saved;
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub title: String,
    /// Its name in the browser's storage. A lake that takes its place is stored beside it first, under another.
    pub stored_as: String,
    /// What it started from.
    pub sample: Option<String>,
    pub is_simulated: bool,
    /// Once the sample is all in, it is never loaded again.
    pub is_filled: bool,
    /// When the state that Reset goes back to was saved, in milliseconds since 1970.
    pub saved_at: Option<i64>,
}

pub fn new_storage_name() -> String {
    format!("lake_{}", js_sys::Date::now())
}

impl Record {
    pub fn new(title: String, stored_as: String, sample: Option<String>) -> Self {
        Self { title, stored_as, sample, is_simulated: true, is_filled: false, saved_at: None }
    }

    /// The one opened last comes first.
    pub fn all() -> Vec<Self> {
        Saved::called("lakes").get().unwrap_or_default()
    }

    pub fn current() -> Self {
        Self::all().into_iter().next().unwrap_or_else(|| Self::new("Shop".into(), "lake".into(), Some("shop".into())))
    }

    pub fn scripts_key(&self) -> String {
        format!("scripts.{}", self.title)
    }

    /// Also makes it the current one. Says whether the browser kept that.
    pub fn keep(&self) -> bool {
        let others = Self::all().into_iter().filter(|other| other.title != self.title);
        Saved::called("lakes").set(&Vec::from_iter([self.clone()].into_iter().chain(others)))
    }

    pub fn forget(&self) {
        Saved::called("lakes").set(&Vec::from_iter(Self::all().into_iter().filter(|other| other.title != self.title)));
        Saved::called(&self.scripts_key()).remove();
    }
}
