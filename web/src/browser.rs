//! What the playground asks of the browser, mostly through `app.js`.

use crate::engine::describe;
use js_sys::{Array, Function, Promise, Uint8Array};
use leptos::prelude::*;
use mlv_api::Diagnostic;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::time::Duration;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, DataTransfer, HtmlAnchorElement, HtmlElement, Url};

#[wasm_bindgen(raw_module = "../app.js")]
extern "C" {
    #[wasm_bindgen(js_name = droppedFiles)]
    pub fn dropped_files(data: &DataTransfer) -> Promise;
    #[wasm_bindgen(js_name = askingFirst)]
    pub fn asking_first(parent: &JsValue) -> Function;

    #[wasm_bindgen(js_name = keepOffline)]
    pub fn keep_offline(hear: JsValue) -> Promise;
    pub fn update() -> Promise;
    #[wasm_bindgen(js_name = askToPersist)]
    pub fn ask_to_persist() -> Promise;

    #[wasm_bindgen(js_name = putSave)]
    pub fn put_save(lake: &str, zip: &Uint8Array, scripts: &str) -> Promise;
    #[wasm_bindgen(js_name = getSave)]
    pub fn get_save(lake: &str) -> Promise;
    #[wasm_bindgen(js_name = deleteSave)]
    pub fn delete_save(lake: &str) -> Promise;

    #[wasm_bindgen(js_name = makeMovable)]
    pub fn make_movable(canvas: &HtmlElement);
    pub fn zoom(canvas: &HtmlElement, factor: f64);
    pub fn fit(canvas: &HtmlElement);
    pub fn reveal(canvas: &HtmlElement, name: &str);
    #[wasm_bindgen(js_name = standaloneSvg)]
    pub fn standalone_svg(canvas: &HtmlElement) -> String;
}

pub fn confirm(question: &str) -> bool {
    window().confirm_with_message(question).unwrap_or(false)
}

/// Hands bytes to the browser as a download.
pub fn download(name: &str, bytes: &Uint8Array) -> Result<(), Diagnostic> {
    let blob = Blob::new_with_u8_array_sequence(&Array::of1(bytes)).map_err(describe)?;
    let url = Url::create_object_url_with_blob(&blob).map_err(describe)?;
    let link: HtmlAnchorElement = document().create_element("a").map_err(describe)?.unchecked_into();
    link.set_href(&url);
    link.set_download(name);
    link.click();
    set_timeout(move || _ = Url::revoke_object_url(&url), Duration::from_secs(60));
    Ok(())
}

/// A small value that outlasts a reload. Where the browser gives no storage, nothing is kept.
pub struct Saved(String);

impl Saved {
    pub fn called(name: &str) -> Self {
        Self(format!("mlv.{name}"))
    }

    fn storage() -> Option<web_sys::Storage> {
        window().local_storage().ok().flatten()
    }

    pub fn get<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&Self::storage()?.get_item(&self.0).ok()??).ok()
    }

    /// Says whether it was kept.
    pub fn set(&self, value: &impl Serialize) -> bool {
        let json = serde_json::to_string(value).unwrap_or_default();
        Self::storage().is_some_and(|storage| storage.set_item(&self.0, &json).is_ok())
    }

    pub fn remove(&self) {
        Self::storage().inspect(|storage| _ = storage.remove_item(&self.0));
    }
}
