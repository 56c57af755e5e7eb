//! The engine in its worker, through `mlv.js`.

use js_sys::{Promise, Uint8Array};
use mlv_api::{Diagnostic, Event, Request, Response};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

const LAKE_NAME: &str = "lake";

#[wasm_bindgen(raw_module = "../mlv.js")]
extern "C" {
    #[derive(Clone)]
    pub type Lakehouse;
    #[wasm_bindgen(static_method_of = Lakehouse, js_name = open)]
    fn open_with(options: JsValue) -> Promise;
    #[wasm_bindgen(static_method_of = Lakehouse)]
    fn delete(name: &str) -> Promise;
    #[wasm_bindgen(method, js_name = requestJson)]
    fn request_json(this: &Lakehouse, request: &str, bytes: Option<Uint8Array>, on_event: JsValue) -> Promise;
    #[wasm_bindgen(method)]
    pub fn cancel(this: &Lakehouse);
    #[wasm_bindgen(method)]
    fn close(this: &Lakehouse) -> Promise;
}

pub fn describe(error: JsValue) -> Diagnostic {
    let field = |name: &str| js_sys::Reflect::get(&error, &name.into()).ok()?.as_string();
    let diagnostic = Diagnostic::new(
        &field("class").unwrap_or("BROWSER_ERROR".into()),
        field("message").unwrap_or_else(|| format!("{error:?}")),
    );
    Diagnostic { help: field("help"), ..diagnostic }
}

impl Lakehouse {
    /// `storage` is "browser" or "memory".
    pub async fn open(storage: &str) -> Result<Self, Diagnostic> {
        let options = js_sys::JSON::parse(&serde_json::json!({ "storage": storage, "name": LAKE_NAME }).to_string())
            .map_err(describe)?;
        JsFuture::from(Self::open_with(options)).await.map(JsCast::unchecked_into).map_err(describe)
    }

    pub async fn erase(self, is_stored: bool) -> Result<(), Diagnostic> {
        JsFuture::from(self.close()).await.map_err(describe)?;
        if is_stored {
            JsFuture::from(Self::delete(LAKE_NAME)).await.map_err(describe)?;
        }
        Ok(())
    }

    pub async fn ask(&self, request: &Request) -> Result<Response, Diagnostic> {
        self.send(request, None, drop).await
    }

    pub async fn send(
        &self,
        request: &Request,
        bytes: Option<Uint8Array>,
        hear: impl Fn(Event) + 'static,
    ) -> Result<Response, Diagnostic> {
        let malformed = |error: serde_json::Error| Diagnostic::new("INTERNAL_ERROR", error.to_string());
        let on_event =
            Closure::<dyn Fn(String)>::new(move |json: String| serde_json::from_str(&json).into_iter().for_each(&hear));
        let answer =
            self.request_json(&serde_json::to_string(request).map_err(malformed)?, bytes, on_event.into_js_value());
        let json = JsFuture::from(answer).await.map_err(describe)?.as_string().unwrap_or_default();
        match serde_json::from_str(&json).map_err(malformed)? {
            Response::Error { error } => Err(error),
            response => Ok(response),
        }
    }
}
