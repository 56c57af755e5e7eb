//! The shop that a first visit opens on.

use crate::lakes;
use crate::state::{Report, Saved, State};
use js_sys::Uint8Array;
use leptos::prelude::*;
use mlv_api::{Diagnostic, Request};

pub const SCRIPT: &str = include_str!("../../www/samples/shop/pipeline.sql");
const BRONZE: &str = include_str!("../../www/samples/shop/bronze.sql");
const SCHEDULES: &str = include_str!("../../www/samples/shop/schedules.sql");
const FILES: [(&str, &[u8]); 2] = [
    ("Files/shop/customers.csv", include_bytes!("../../www/samples/shop/customers.csv")),
    ("Files/shop/orders.csv", include_bytes!("../../www/samples/shop/orders.csv")),
];

const LOADING: &str = "loading";
const LOADED: &str = "loaded";

/// Never touches a lake that holds the user's work, or one that they have emptied.
pub async fn load_if_new(state: State) -> Result<Report, Diagnostic> {
    let is_empty = state.catalog.with_untracked(|catalog| {
        catalog.files.is_empty() && catalog.schemas.iter().all(|schema| schema.tables.is_empty())
    });
    let mark = Saved::SAMPLE.get().filter(|_| state.is_stored.get_untracked());
    if mark.as_deref() != Some(LOADING) && !(is_empty && mark.is_none()) {
        return Ok(Report::default());
    }
    Saved::SAMPLE.set(LOADING);
    let report = load(state).await;
    Saved::SAMPLE.set(LOADED);
    report
}

/// Safe to repeat, as it is when a reload cuts it short.
async fn load(state: State) -> Result<Report, Diagnostic> {
    for (path, bytes) in FILES {
        state.lake()?.send(&Request::PutFile { path: path.into() }, Some(Uint8Array::from(bytes)), drop).await?;
    }
    // On real time, its feed would go on filling the user's storage unasked.
    let is_simulated = state.simulated_time.get_untracked().is_some();
    let bronze = state.execute([BRONZE, if is_simulated { SCHEDULES } else { "" }].concat()).await?;
    if bronze.error.is_some() { Ok(bronze) } else { state.execute(SCRIPT.into()).await }
}

pub fn reset(state: State, is_simulated: bool) {
    let question = format!(
        "Delete every table, view, file and schedule in this lake, replace the script, and load the sample shop again, on {} time?",
        if is_simulated { "simulated" } else { "real" }
    );
    if !window().confirm_with_message(&question).unwrap_or(false) {
        return;
    }
    state.is_playing.set(false);
    state.perform("Resetting", async move {
        if let Some(lake) = state.engine.get_value() {
            lake.erase(state.is_stored.get_untracked().then_some(&lakes::storage_name())).await?;
        }
        Saved::SAMPLE.set(LOADING);
        Saved::CLOCK.set(if is_simulated { "simulated" } else { "real" });
        state.selected.set(None);
        state.with_editor(|editor| editor.set_text(SCRIPT));
        lakes::open(state).await
    });
}
