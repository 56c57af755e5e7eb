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
    pub async fn open(host: JsHost, name: String) -> Result<Engine, String> {
        let host = Arc::new(SendWrapper::new(host));
        let reporter = host.clone();
        std::panic::set_hook(Box::new(move |panic| reporter.crashed(&panic.to_string())));
        let (store, host) = (Arc::new(HostStore(host.clone())), Arc::new(Browser::new(host)));
        let world = World { store, name, host, threads: 1, memory_bytes: MEMORY_BYTES, can_spill: false };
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
            Ok(json(&response).into())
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
