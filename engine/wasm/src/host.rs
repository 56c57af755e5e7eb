//! The worker's clock, tasks and locks. JavaScript values are not `Send`, which is harmless on one thread.

use async_trait::async_trait;
use futures::future::BoxFuture;
use js_sys::{Array, Date, Function, Promise, Uint8Array};
use mlv_engine::{Address, Host, Lease, Reply};
use object_store::ObjectStore;
use object_store::path::Path;
use send_wrapper::SendWrapper;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

/// How long the engine computes before it lets the worker hear its messages.
const TURN_MICROS: i64 = 40_000;

// As declared in www/js/engine/mlv_engine.d.ts.
#[wasm_bindgen]
extern "C" {
    pub type JsHost;
    #[wasm_bindgen(method)]
    pub fn head(this: &JsHost, path: &str) -> Promise;
    #[wasm_bindgen(method)]
    pub fn read(this: &JsHost, path: &str, start: f64, end: f64) -> Promise;
    #[wasm_bindgen(method)]
    pub fn write(this: &JsHost, path: &str, bytes: Uint8Array, only_if_absent: bool) -> Promise;
    #[wasm_bindgen(method)]
    pub fn apply(this: &JsHost, changes: Array) -> Promise;
    #[wasm_bindgen(method)]
    pub fn list(this: &JsHost, prefix: &str) -> Promise;
    #[wasm_bindgen(method, js_name = listFolder)]
    pub fn list_folder(this: &JsHost, prefix: &str) -> Promise;
    #[wasm_bindgen(method, js_name = tryLock)]
    fn try_lock(this: &JsHost, name: &str) -> Promise;
    #[wasm_bindgen(method)]
    fn pause(this: &JsHost) -> Promise;
    #[wasm_bindgen(method)]
    pub fn crashed(this: &JsHost, message: &str);

    #[wasm_bindgen(method)]
    fn fetch(this: &JsHost, url: &str, range: Option<&str>) -> Promise;

    type JsReply;
    #[wasm_bindgen(method, getter)]
    fn status(this: &JsReply) -> u16;
    #[wasm_bindgen(method, getter)]
    fn headers(this: &JsReply) -> String;
    #[wasm_bindgen(method, getter)]
    fn body(this: &JsReply) -> Vec<u8>;

    pub type FileInfo;
    #[wasm_bindgen(method, getter)]
    pub fn path(this: &FileInfo) -> String;
    #[wasm_bindgen(method, getter)]
    pub fn size(this: &FileInfo) -> f64;
    #[wasm_bindgen(method, getter)]
    pub fn modified(this: &FileInfo) -> f64;

    pub type FolderListing;
    #[wasm_bindgen(method, getter)]
    pub fn folders(this: &FolderListing) -> Vec<String>;
    #[wasm_bindgen(method, getter)]
    pub fn files(this: &FolderListing) -> Array;

    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &Function, milliseconds: f64);
}

pub type SharedHost = Arc<SendWrapper<JsHost>>;

/// Waits for a promise, and turns its value into something that can be held across a later wait.
pub fn settled<T>(
    promise: Promise,
    convert: impl FnOnce(JsValue) -> T,
) -> impl Future<Output = std::io::Result<T>> + Send {
    let describe = |error: JsValue| match error.dyn_into::<js_sys::Error>() {
        Ok(error) => std::io::Error::other(String::from(error.message())),
        Err(other) => std::io::Error::other(format!("{other:?}")),
    };
    SendWrapper::new(async move { JsFuture::from(promise).await.map(convert).map_err(describe) })
}

pub struct Browser {
    host: SharedHost,
    turn_started: AtomicI64,
}

impl Browser {
    pub fn new(host: SharedHost) -> Self {
        Self { host, turn_started: 0.into() }
    }
}

#[async_trait]
impl Host for Browser {
    fn now_micros(&self) -> i64 {
        Date::now() as i64 * 1000
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        wasm_bindgen_futures::spawn_local(task);
    }

    async fn pause(&self) {
        if self.now_micros().abs_diff(self.turn_started.load(Ordering::Relaxed)) > TURN_MICROS as u64 {
            settled(self.host.pause(), drop).await.ok();
            self.turn_started.store(self.now_micros(), Ordering::Relaxed);
        }
    }

    async fn sleep(&self, duration: Duration) {
        let timer =
            settled(Promise::new(&mut |resolve, _| set_timeout(&resolve, duration.as_secs_f64() * 1000.0)), drop);
        timer.await.ok();
    }

    async fn fetch(&self, url: &str, range: Option<&str>) -> io::Result<Reply> {
        let convert = |reply: JsValue| {
            let reply: JsReply = reply.unchecked_into();
            Reply {
                status: reply.status(),
                headers: serde_json::from_str(&reply.headers()).unwrap_or_default(),
                body: reply.body().into(),
            }
        };
        settled(self.host.fetch(url, range), convert).await
    }

    fn open_store(&self, _: &Address) -> io::Result<Arc<dyn ObjectStore>> {
        Err(io::Error::other("a browser reaches cloud storage only by its https:// address, public or with a SAS"))
    }

    fn local_path(&self, _: &str) -> io::Result<Path> {
        Err(io::Error::other("a browser has no files but the lake's"))
    }

    fn secret(&self, _: &str) -> Option<String> {
        None
    }

    async fn try_lease(&self, name: &str) -> std::io::Result<Option<Lease>> {
        let lease = |release: JsValue| Some(Box::new(WebLock(SendWrapper::new(release.dyn_into().ok()?))) as Lease);
        settled(self.host.try_lock(name), lease).await
    }
}

/// The function that releases it.
struct WebLock(SendWrapper<Function>);

impl Drop for WebLock {
    fn drop(&mut self) {
        self.0.call0(&JsValue::NULL).ok();
    }
}
