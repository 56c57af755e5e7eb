//! Opens the lake of a playground's place, and fills it if it is new.

mod dialog;
mod records;
mod transfer;

pub use dialog::LakesDialog;
pub use records::Record;
pub use transfer::{export, export_views, import, reset, save, start_afresh, zipped};

use crate::content::{Files, Sample};
use crate::engine::{Lakehouse, Opening, settled};
use crate::place::Place;
use crate::state::{Report, State};
use crate::{browser, server};
use js_sys::Uint8Array;
use leptos::prelude::*;
use leptos::task::spawn_local;
use mlv_api::{Diagnostic, Request};
use wasm_bindgen::prelude::*;

const PUBLISHED_HINT: &str = "This is a published lake. What you change in it lasts until you leave the page.";

pub async fn open(state: State) -> Result<Report, Diagnostic> {
    let place = state.place.get_value();
    let on_progress = Closure::<dyn Fn(f64)>::new(move |part| state.download.set(Some(part))).into_js_value();
    let scratch = Opening { name: "lake".into(), is_simulated: true, on_progress, ..Opening::default() };
    let lake = match &place {
        Place::Server => return server::connect(state).await,
        Place::Stored(record) => open_stored(state, record, scratch).await,
        Place::Published(url) => Lakehouse::open(Opening { url: Some(url.clone()), ..scratch }).await,
        Place::Lesson(_) => Lakehouse::open(scratch).await,
        Place::Shared { url, .. } => {
            let may_fetch = browser::asking_first(&document().body().into()).into();
            Lakehouse::open(Opening { url: url.clone(), may_fetch, ..scratch }).await
        }
        Place::Embedded(_, open) => {
            settled(open.call1(&JsValue::NULL, &scratch.on_progress).unwrap_or_default().into()).await
        }
    };
    state.download.set(None);
    state.engine.set_value(Some(lake?));
    // With nothing to fill, the look that follows every action is soon enough.
    if !matches!(&place, Place::Stored(record) if record.is_filled) {
        state.look_at_catalog().await?;
    }
    let report = fill(state, &place).await;
    if !place.is_embedded() {
        keep_offline(state);
    }
    report
}

async fn open_stored(state: State, record: &Record, scratch: Opening) -> Result<Lakehouse, Diagnostic> {
    let scratch = Opening { is_simulated: record.is_simulated, ..scratch };
    let opened = Lakehouse::open(Opening { name: record.stored_as.clone(), is_stored: true, ..scratch.clone() }).await;
    state.is_stored.set(opened.as_ref().err().is_none_or(|error| error.class != "STORAGE_UNAVAILABLE"));
    if !state.is_stored.get_untracked() {
        return Lakehouse::open(scratch).await;
    }
    spawn_local(async move {
        let is_promised = settled::<JsValue>(browser::ask_to_persist()).await.is_ok_and(|answer| answer.is_truthy());
        state.may_be_evicted.set(!is_promised);
    });
    opened
}

/// It waits for the engine, so that the browser has that already and does not download it twice.
fn keep_offline(state: State) {
    let hear = Closure::<dyn Fn(String)>::new(move |word| state.offline.set(word)).into_js_value();
    // Without it the page works as long as it is online, and never says that it is ready for more.
    spawn_local(async move { _ = settled::<JsValue>(browser::keep_offline(hear)).await });
}

async fn fill(state: State, place: &Place) -> Result<Report, Diagnostic> {
    match place {
        Place::Stored(record) => {
            let is_empty = state
                .catalog
                .with_untracked(|it| it.files.is_empty() && it.schemas.iter().all(|it| it.tables.is_empty()));
            // A lake that is there although its record is not, since something cleared that, is the user's work.
            let is_own =
                state.is_stored.get_untracked() && (record.is_filled || (!is_empty && Record::all().is_empty()));
            let sample =
                state.content.with_value(|content| content.sample(record.sample.as_deref())).filter(|_| !is_own);
            record.keep();
            let report = match sample {
                // On real time, a sample's feed would go on filling the user's storage unasked.
                Some(sample) => load_sample(state, sample, state.simulated_time.get_untracked().is_some()).await,
                None => Ok(Report::default()),
            };
            state.set_record(Record { is_filled: true, ..record.clone() });
            report
        }
        Place::Published(_) => Ok(Report::notice(PUBLISHED_HINT)),
        Place::Lesson(lesson) => set_up(state, &lesson.files, lesson.setup.clone()).await,
        Place::Shared { script, sample, .. } => {
            if let Some(sample) = sample {
                state.discard(load_sample(state, sample.clone(), false).await?);
            }
            state.execute(script.clone()).await
        }
        Place::Embedded(embedding, _) => state.execute(embedding.script.clone()).await,
        Place::Server => Ok(Report::default()),
    }
}

/// Shows nothing but a failure.
async fn set_up(state: State, files: &Files, script: String) -> Result<Report, Diagnostic> {
    for (path, text) in files {
        state
            .lake()?
            .send(&Request::PutFile { path: path.clone() }, Some(Uint8Array::from(text.as_bytes())), drop)
            .await?;
    }
    state.quietly(script).await.map(|_| Report::default())
}

/// Safe to repeat, as it is when a reload cuts it short.
async fn load_sample(state: State, sample: Sample, with_schedules: bool) -> Result<Report, Diagnostic> {
    set_up(state, &sample.files, [&*sample.setup, if with_schedules { &sample.schedules } else { "" }].join(";\n"))
        .await?;
    state.execute(sample.script).await
}
