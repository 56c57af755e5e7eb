//! The playground. It knows the engine only as `mlv-api` messages, and every button runs SQL that it shows.

mod actions;
mod app;
mod browser;
mod clock;
mod content;
mod editor;
mod engine;
mod following;
mod format;
mod graph;
mod header;
mod lakes;
mod panels;
mod place;
mod scripts;
mod server;
mod state;
mod uploads;

use leptos::prelude::*;
use place::Place;
use state::State;
use wasm_bindgen::prelude::*;

// As declared in www/js/ui/mlv_ui.d.ts.

#[wasm_bindgen]
pub fn start(content_json: &str) -> Result<(), JsError> {
    console_error_panic_hook::set_once();
    let content: content::Content = serde_json::from_str(content_json)?;
    let place = Place::of_page(&content);
    document().get_element_by_id("loading").inspect(|placeholder| placeholder.remove());
    leptos::mount::mount_to_body(move || app::app(State::new(place, content)));
    Ok(())
}

#[wasm_bindgen]
pub fn embed(parent: web_sys::HtmlElement, options_json: &str, open_lake: js_sys::Function) -> Result<(), JsError> {
    console_error_panic_hook::set_once();
    let place = Place::Embedded(serde_json::from_str(options_json)?, open_lake);
    leptos::mount::mount_to(parent, move || app::app(State::new(place, content::Content::default()))).forget();
    Ok(())
}
