//! The engine in its worker or on a server, through `mlv.js`.

use js_sys::{Promise, Uint8Array};
use mlv_api::{Diagnostic, Event, Request, Response};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen(raw_module = "../mlv.js")]
extern "C" {
    #[derive(Clone)]
    pub type Lakehouse;
    #[wasm_bindgen(static_method_of = Lakehouse, js_name = open)]
    fn open_with(options: JsValue) -> Promise;
    #[wasm_bindgen(static_method_of = Lakehouse, js_name = connect)]
    fn connect_with(options: JsValue) -> Promise;
    #[wasm_bindgen(static_method_of = Lakehouse)]
    fn delete(name: &str) -> Promise;
    #[wasm_bindgen(method, js_name = requestJson)]
    fn request_json(this: &Lakehouse, request: &str, bytes: Option<Uint8Array>, on_event: JsValue) -> Promise;
    #[wasm_bindgen(method, js_name = exportZip)]
    fn export_zip(this: &Lakehouse, options: JsValue) -> Promise;
    #[wasm_bindgen(method, js_name = importZip)]
    fn import_zip(this: &Lakehouse, zip: &Uint8Array, name: &str) -> Promise;
    #[wasm_bindgen(method, js_name = download)]
    fn download_rows(this: &Lakehouse, cursor: f64, format: &str) -> Promise;
    #[wasm_bindgen(method, js_name = setSecret)]
    fn supply_secret(this: &Lakehouse, name: &str, value: &str) -> Promise;
    #[wasm_bindgen(method)]
    pub fn cancel(this: &Lakehouse);
    #[wasm_bindgen(method, js_name = close)]
    fn close_engine(this: &Lakehouse) -> Promise;
}

pub fn describe(error: JsValue) -> Diagnostic {
    let field = |name: &str| js_sys::Reflect::get(&error, &name.into()).ok()?.as_string();
    let diagnostic = Diagnostic::new(
        &field("class").unwrap_or("BROWSER_ERROR".into()),
        field("message").unwrap_or_else(|| format!("{error:?}")),
    );
    Diagnostic { help: field("help"), ..diagnostic }
}

pub async fn settled<T: JsCast>(promise: Promise) -> Result<T, Diagnostic> {
    JsFuture::from(promise).await.map(JsCast::unchecked_into).map_err(describe)
}

fn object(json: serde_json::Value) -> JsValue {
    js_sys::JSON::parse(&json.to_string()).unwrap_or_default()
}

/// As `OpenOptions` in `mlv.js`. A function that is not given is `undefined`.
#[derive(Clone, Default)]
pub struct Opening {
    pub name: String,
    pub is_stored: bool,
    pub is_simulated: bool,
    pub url: Option<String>,
    pub on_progress: JsValue,
    pub may_fetch: JsValue,
}

impl Lakehouse {
    pub async fn open(
        Opening { name, is_stored, is_simulated, url, on_progress, may_fetch }: Opening,
    ) -> Result<Self, Diagnostic> {
        let (storage, clock) =
            (if is_stored { "browser" } else { "memory" }, if is_simulated { "simulated" } else { "real" });
        let options = object(serde_json::json!({ "storage": storage, "name": name, "clock": clock, "url": url }));
        for (key, function) in [("onProgress", on_progress), ("mayFetch", may_fetch)] {
            js_sys::Reflect::set(&options, &key.into(), &function).map_err(describe)?;
        }
        settled(Self::open_with(options)).await
    }

    pub async fn delete_stored(name: &str) -> Result<(), Diagnostic> {
        settled::<JsValue>(Self::delete(name)).await.map(drop)
    }

    /// To the server that the page came from. `hear` gets the events of everyone's runs.
    pub async fn connect(token: Option<String>, hear: impl Fn(Event) + 'static) -> Result<Self, Diagnostic> {
        let options = object(serde_json::json!({ "url": "./", "token": token }));
        let on_event = Closure::<dyn Fn(JsValue)>::new(move |event| {
            let json = js_sys::JSON::stringify(&event).map(String::from).unwrap_or_default();
            serde_json::from_str(&json).into_iter().for_each(&hear)
        });
        js_sys::Reflect::set(&options, &"onEvent".into(), &on_event.into_js_value()).map_err(describe)?;
        settled(Self::connect_with(options)).await
    }

    pub async fn close(&self) -> Result<(), Diagnostic> {
        settled::<JsValue>(self.close_engine()).await.map(drop)
    }

    /// `stored_as` is its name in the browser's storage, if it is there.
    pub async fn erase(self, stored_as: Option<&String>) -> Result<(), Diagnostic> {
        self.close().await?;
        if let Some(name) = stored_as {
            Self::delete_stored(name).await?;
        }
        Ok(())
    }

    pub async fn export(&self, published: bool) -> Result<Uint8Array, Diagnostic> {
        settled(self.export_zip(object(serde_json::json!({ "published": published })))).await
    }

    /// Gives the names of the tables.
    pub async fn import(&self, zip: &Uint8Array, name: &str) -> Result<Vec<String>, Diagnostic> {
        let tables =
            js_sys::Reflect::get(&settled(self.import_zip(zip, name)).await?, &"tables".into()).map_err(describe)?;
        Ok(js_sys::Array::from(&tables).iter().filter_map(|table| table.as_string()).collect())
    }

    pub async fn download(&self, cursor: u64, format: &str) -> Result<Uint8Array, Diagnostic> {
        settled(self.download_rows(cursor as f64, format)).await
    }

    pub async fn set_secret(&self, name: &str, value: &str) -> Result<(), Diagnostic> {
        settled::<JsValue>(self.supply_secret(name, value)).await.map(drop)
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
