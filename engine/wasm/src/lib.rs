//! The engine as a Web Worker sees it. `www/js/worker.ts` supplies the host and carries the messages.

mod host;
mod store;

use host::{Browser, JsHost};
use js_sys::{Function, Promise, Uint8Array};
use mlv_api::{Diagnostic, Response, ScriptOutcome};
use mlv_engine::World;
use send_wrapper::SendWrapper;
use std::sync::Arc;
use store::HostStore;
use wasm_bindgen::prelude::*;

/// Half of the 4 GiB that wasm can address. The rest is for what the pool does not count, such as files being written.
const MEMORY_BYTES: usize = 2 << 30;

#[wasm_bindgen]
pub struct Engine(Arc<mlv_engine::Engine>);

#[wasm_bindgen]
impl Engine {
    /// With `published_url`, the lake there shows through the host's store, which takes the changes.
    pub async fn open(
        host: JsHost,
        name: String,
        published_url: Option<String>,
        is_simulated: bool,
    ) -> Result<Engine, String> {
        let host = Arc::new(SendWrapper::new(host));
        let reporter = host.clone();
        std::panic::set_hook(Box::new(move |panic| reporter.crashed(&panic.to_string())));
        let store = Arc::new(HostStore(host.clone()));
        let mut world = World::new(store.clone(), name, Arc::new(Browser::new(host)), MEMORY_BYTES);
        world.is_simulated = is_simulated;
        if let Some(url) = published_url {
            let failed = |error: object_store::Error| json(&Diagnostic::new("STORAGE_ERROR", error.to_string()));
            let (published, _) =
                mlv_engine::open_remote(world.host.clone(), &url).await.map_err(|error| json(&error))?;
            world.store = Arc::new(mlv_engine::Overlay::open(published, Some(store)).await.map_err(failed)?);
            if is_simulated {
                world.start_clock().await.map_err(failed)?;
            }
        } else {
            world.batches = Some(store);
        }
        mlv_engine::Engine::open(world).await.map(|engine| Self(Arc::new(engine))).map_err(|error| json(&error))
    }

    pub fn handle(&self, request_json: String, bytes: Option<Uint8Array>, on_event: Function) -> Promise {
        let (engine, on_event) = (self.0.clone(), SendWrapper::new(on_event));
        let listener = Arc::new(move |event| _ = on_event.call1(&JsValue::NULL, &json(&event).into()));
        wasm_bindgen_futures::future_to_promise(async move {
            let response = match serde_json::from_str(&request_json) {
                Ok(request) => {
                    engine.handle(request, bytes.map(|bytes| bytes.to_vec()).unwrap_or_default().into(), listener).await
                }
                Err(error) => Response::Error {
                    error: Diagnostic::new("MLV_BAD_REQUEST", format!("The request is malformed: {error}")),
                },
            };
            Ok(match response {
                Response::Bytes { bytes } => Uint8Array::from(&bytes[..]).into(),
                response => json(&response).into(),
            })
        })
    }
}

#[wasm_bindgen(js_name = jsonDocument)]
pub fn json_document(sql_response_json: &str) -> Result<String, JsError> {
    Ok(mlv_api::json_document(serde_json::from_str::<ScriptOutcome>(sql_response_json)?.result_sets()))
}

/// The message types hold nothing that JSON cannot.
fn json(message: &impl serde::Serialize) -> String {
    serde_json::to_string(message).unwrap_or_default()
}
