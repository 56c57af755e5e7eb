//! Which lake the page has open, and whole lakes coming and going.

use crate::engine::{Lakehouse, describe};
use crate::state::{Report, Saved, State};
use crate::{sample, server};
use js_sys::{Array, Uint8Array};
use leptos::prelude::*;
use mlv_api::Diagnostic;
use std::time::Duration;
use wasm_bindgen::JsCast;
use web_sys::{Blob, HtmlAnchorElement, Url, UrlSearchParams};

const FIRST_LAKE: &str = "lake";
const PUBLISHED_HINT: &str = "This is a published lake. What you change in it lasts until you leave the page.";

/// The address in `?lake=`.
pub fn published_url() -> Option<String> {
    let given = UrlSearchParams::new_with_str(&location().search().ok()?).ok()?.get("lake")?;
    Some(Url::new_with_base(&given, &location().href().ok()?).map_or(given, |url| url.href()))
}

/// Only such a lake can be reset.
pub fn is_in_this_browser() -> bool {
    published_url().is_none() && !server::is_present()
}

/// What the browser stores the lake under. An imported lake is stored beside the old one before it takes its place.
pub fn storage_name() -> String {
    Saved::LAKE.get().unwrap_or(FIRST_LAKE.into())
}

/// For a lake that is yet to be made.
pub fn wants_simulated_clock() -> bool {
    Saved::CLOCK.get().as_deref() != Some("real")
}

pub async fn open(state: State) -> Result<Report, Diagnostic> {
    if server::is_present() {
        return server::connect(state).await;
    }
    let (url, is_simulated) = (published_url(), wants_simulated_clock());
    let storage = if url.is_some() { "memory" } else { "browser" };
    state.is_stored.set(url.is_none());
    let lake = match Lakehouse::open(storage, &storage_name(), url.as_deref(), is_simulated || url.is_some()).await {
        Err(error) if error.class == "STORAGE_UNAVAILABLE" => {
            state.is_stored.set(false);
            Lakehouse::open("memory", FIRST_LAKE, None, is_simulated).await?
        }
        other => other?,
    };
    state.engine.set_value(Some(lake));
    state.look_at_lake().await?;
    match url {
        Some(_) => Ok(Report { notices: vec![PUBLISHED_HINT.into()], ..Report::default() }),
        None => sample::load_if_new(state).await,
    }
}

/// Adds a zip's tables or, if the user agrees, puts its lake in this one's place. Says what happened.
pub async fn import(state: State, name: &str, zip: &Uint8Array) -> Result<String, Diagnostic> {
    let old = state.lake()?;
    match old.import(zip, name).await {
        Err(error) if error.class == "MLV_LAKE_NOT_EMPTY" && !server::is_present() => {}
        other => return Ok(format!("Added {}.", other?.join(", "))),
    }
    let question =
        format!("{name} holds a whole lake. Delete every table, view and file in this one, and open that instead?");
    if !window().confirm_with_message(&question).unwrap_or(false) {
        return Ok("Nothing was changed.".into());
    }
    let (is_stored, old_name, new_name) =
        (state.is_stored.get_untracked(), storage_name(), format!("lake_{}", js_sys::Date::now()));
    let new = Lakehouse::open(if is_stored { "browser" } else { "memory" }, &new_name, None, false).await?;
    let unsaved = || Diagnostic::new("STORAGE_ERROR", "The browser would not remember the new lake.");
    let imported = new
        .import(zip, name)
        .await
        .and_then(|_| if !is_stored || Saved::LAKE.set(&new_name) { Ok(()) } else { Err(unsaved()) });
    if let Err(error) = imported {
        new.erase(is_stored.then_some(&new_name)).await?;
        return Err(error);
    }
    state.engine.set_value(Some(new));
    state.selected.set(None);
    old.erase(is_stored.then_some(&old_name)).await?;
    Ok(format!("Opened the lake in {name}."))
}

pub fn export(state: State, published: bool) {
    state.perform("Packing the lake", async move {
        save(if published { "site.zip" } else { "lake.zip" }, &state.lake()?.export(published).await?)?;
        let notice = match published {
            true => "site.zip holds only the current rows. Unpack it on any static host, and open it here with ?lake= and its address.",
            false => "lake.zip holds everything. Drop it on this page to get it back, or open it with mlv --lake lake.zip.",
        };
        Ok(Report { notices: vec![notice.into()], ..Report::default() })
    });
}

/// Hands bytes to the browser as a download.
pub fn save(name: &str, bytes: &Uint8Array) -> Result<(), Diagnostic> {
    let blob = Blob::new_with_u8_array_sequence(&Array::of1(bytes)).map_err(describe)?;
    let url = Url::create_object_url_with_blob(&blob).map_err(describe)?;
    let link: HtmlAnchorElement = document().create_element("a").map_err(describe)?.unchecked_into();
    link.set_href(&url);
    link.set_download(name);
    link.click();
    set_timeout(move || _ = Url::revoke_object_url(&url), Duration::from_secs(60));
    Ok(())
}
