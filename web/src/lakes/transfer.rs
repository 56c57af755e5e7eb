//! Whole lakes coming and going: imports, downloads, saves and resets.

use super::records::{Record, new_storage_name};
use crate::browser::{self, confirm, download};
use crate::engine::{Lakehouse, Opening, settled};
use crate::state::{Report, State};
use crate::{format, server};
use js_sys::{Array, Uint8Array};
use leptos::prelude::*;
use mlv_api::Diagnostic;
use std::io::{Cursor, Write};
use wasm_bindgen::JsValue;

/// Adds a zip's tables or, if the user agrees, puts its lake in this one's place. Says what happened.
pub async fn import(state: State, name: &str, zip: &Uint8Array) -> Result<String, Diagnostic> {
    match state.lake()?.import(zip, name).await {
        Err(error) if error.class == "MLV_LAKE_NOT_EMPTY" && !server::is_present() => {}
        other => return Ok(format!("Added {}.", other?.join(", "))),
    }
    if !confirm(&format!(
        "{name} holds a whole lake. Delete every table, view and file in this one, and open that instead?"
    )) {
        return Ok("Nothing was changed.".into());
    }
    replace(state, name, zip).await.map(|()| format!("Opened the lake in {name}."))
}

/// The old lake goes only once the new one is whole.
async fn replace(state: State, name: &str, zip: &Uint8Array) -> Result<(), Diagnostic> {
    let (old, record, stored_as) = (state.lake()?, state.stored_record(), new_storage_name());
    let new =
        Lakehouse::open(Opening { name: stored_as.clone(), is_stored: record.is_some(), ..Opening::default() }).await?;
    let moved = |record: &Record| state.set_record(Record { stored_as: stored_as.clone(), ..record.clone() });
    let imported = new.import(zip, name).await.and_then(|_| match record.as_ref().is_none_or(moved) {
        true => Ok(()),
        false => Err(Diagnostic::new("STORAGE_ERROR", "The browser would not remember the new lake.")),
    });
    if let Err(error) = imported {
        new.erase(record.is_some().then_some(&stored_as)).await?;
        return Err(error);
    }
    state.engine.set_value(Some(new));
    state.forget_choices();
    old.erase(record.as_ref().map(|record| &record.stored_as)).await
}

pub fn export(state: State, published: bool) {
    state.perform("Packing the lake", async move {
        download(if published { "site.zip" } else { "lake.zip" }, &state.lake()?.export(published).await?)?;
        Ok(Report::notice(match published {
            true => "site.zip holds only the current rows. Unpack it on any static host, and open it here with ?lake= and its address.",
            false => "lake.zip holds everything. Drop it on this page to get it back, or open it with mlv --lake lake.zip.",
        }))
    });
}

/// `format` is as `EXPORT VIEWS AS` takes it. Several files come as a zip.
pub fn export_views(state: State, format: &'static str) {
    state.perform("Exporting the views", async move {
        let sql = format!("EXPORT VIEWS AS {format}");
        let mut report = state.execute_all_rows(sql.clone()).await?;
        let rows =
            report.statements.iter().filter_map(|statement| statement.result.as_ref()).flat_map(|result| &result.rows);
        let files: Vec<_> = rows.filter_map(|row| Some((row[0].clone()?, row[1].clone()?.into_bytes()))).collect();
        match &files[..] {
            [] => {}
            [(path, bytes)] => download(path, &Uint8Array::from(&bytes[..]))?,
            _ => download(&format!("{}.zip", format.to_lowercase()), &zipped(&files)?)?,
        }
        report.error.iter_mut().for_each(|error| error.location = None);
        Ok(Report { sql: Some(sql), hides_rows: true, ..report })
    });
}

pub fn zipped(files: &[(String, Vec<u8>)]) -> Result<Uint8Array, Diagnostic> {
    let pack = || -> std::io::Result<Vec<u8>> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, bytes) in files {
            zip.start_file(path, zip::write::SimpleFileOptions::default())?;
            zip.write_all(bytes)?;
        }
        Ok(zip.finish()?.into_inner())
    };
    pack().map(|bytes| Uint8Array::from(&bytes[..])).map_err(|error| Diagnostic::new("MLV_BAD_ZIP", error.to_string()))
}

pub fn save(state: State) {
    let Some(record) = state.stored_record() else { return };
    state.perform("Saving", async move {
        let (zip, scripts) = (state.lake()?.export(false).await?, state.scripts.to_json());
        settled::<JsValue>(browser::put_save(&record.title, &zip, &scripts)).await?;
        state.set_record(Record { saved_at: Some(js_sys::Date::now() as i64), ..record });
        Ok(Report::notice("Saved. Reset now brings the lake and the scripts back to how they are."))
    });
}

pub fn reset(state: State) {
    let Some(record) = state.place.with_value(crate::place::Place::record) else { return };
    let Some(saved_at) = record.saved_at.filter(|_| state.is_stored.get_untracked()) else {
        return start_afresh(state, record.is_simulated);
    };
    if confirm(&format!(
        "Go back to how the lake and the scripts were when they were saved, at {}?",
        format::minute(saved_at)
    )) {
        state.is_playing.set(false);
        state.perform("Resetting", async move {
            let save: Array = settled(browser::get_save(&record.title)).await?;
            replace(state, "lake.zip", &save.get(0).into()).await?;
            state.scripts.restore(state, save.get(1).as_string().and_then(|json| serde_json::from_str(&json).ok()));
            Ok(Report::notice("The lake is as it was saved."))
        });
    }
}

pub fn start_afresh(state: State, is_simulated: bool) {
    let Some(record) = state.place.with_value(crate::place::Place::record) else { return };
    let question = format!(
        "Delete every table, view, file, schedule and script in this lake, and start {} again, on {} time?",
        if record.sample.is_some() { "from its sample" } else { "empty" },
        if is_simulated { "simulated" } else { "real" }
    );
    if !confirm(&question) {
        return;
    }
    state.is_playing.set(false);
    state.perform("Resetting", async move {
        if let Some(lake) = state.engine.get_value() {
            lake.erase(state.is_stored.get_untracked().then_some(&record.stored_as)).await?;
        }
        state.set_record(Record { is_simulated, is_filled: false, ..record });
        state.forget_choices();
        state.scripts.restore(state, None);
        super::open(state).await
    });
}
