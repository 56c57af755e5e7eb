//! The two builds behind one trait, so that the same tests run on both.

use mlv_api::{Diagnostic, Event, Request, Response, Row, Script, ScriptOutcome};
use mlv_engine::{Engine, World};
use object_store::memory::InMemory;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex};
use tempfile::TempDir;

pub static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| mlv::runtime().unwrap());

pub trait Client {
    fn request(&mut self, request: Request, bytes: &[u8]) -> (Response, Vec<Event>);
    /// Starts on an empty lake.
    fn reset(&mut self);
    /// Starts on an empty lake with a simulated clock.
    fn reset_to_simulated(&mut self);
    /// Starts a new engine on the same lake.
    fn reopen(&mut self);

    fn run(&mut self, text: &str) -> ScriptOutcome {
        match self.request(script(text), &[]).0 {
            Response::Sql(outcome) => outcome,
            Response::Error { error } => ScriptOutcome { statements: Vec::new(), error: Some(error) },
            other => panic!("{other:?}"),
        }
    }

    /// The last result set of a script that must succeed.
    fn rows(&mut self, text: &str) -> Vec<Row> {
        let outcome = self.run(text);
        assert!(outcome.error.is_none(), "{:.300}\nfailed: {:?}", text, outcome.error);
        outcome.result_sets().last().map(|result| result.rows.clone()).unwrap_or_default()
    }

    /// The first cell of that result set.
    fn value(&mut self, text: &str) -> String {
        self.rows(text)[0][0].clone().unwrap_or("NULL".into())
    }

    fn error(&mut self, text: &str) -> Diagnostic {
        self.run(text).error.unwrap_or_else(|| panic!("{text:.300}\nshould have failed"))
    }

    fn put(&mut self, path: &str, bytes: &[u8]) {
        let (response, _) = self.request(Request::PutFile { path: path.into() }, bytes);
        assert!(matches!(response, Response::Done), "{response:?}");
    }

    /// Copies a folder's files to the same places under `Files/`.
    fn put_folder(&mut self, folder: &Path) {
        for file in crate::files_under(folder) {
            self.put(
                &format!("Files/{}", file.strip_prefix(folder).unwrap().display()),
                &std::fs::read(&file).unwrap(),
            );
        }
    }
}

pub fn script(text: &str) -> Request {
    Request::Sql(Script { text: text.into(), ..Script::default() })
}

pub struct Native {
    folder: Arc<TempDir>,
    /// Takes the place of the folder, for tests that make thousands of lakes.
    pub memory: Option<Arc<InMemory>>,
    pub engine: Arc<Engine>,
}

impl Native {
    pub fn new() -> Self {
        Self::in_folder(Arc::new(TempDir::new().unwrap()), None, |_| {})
    }

    pub fn in_memory(store: InMemory) -> Self {
        Self::in_folder(Arc::new(TempDir::new().unwrap()), Some(Arc::new(store)), |_| {})
    }

    fn in_folder(folder: Arc<TempDir>, memory: Option<Arc<InMemory>>, adjust: impl FnOnce(&mut World)) -> Self {
        let mut world = mlv::lake::in_folder(&folder.path().join("lake")).unwrap();
        // More than most test machines have, so that work is always split.
        world.threads = 3;
        if let Some(store) = &memory {
            world.store = store.clone();
        }
        adjust(&mut world);
        Self { engine: Arc::new(RUNTIME.block_on(Engine::open(world)).unwrap()), folder, memory }
    }

    /// Another session on the same lake.
    pub fn sibling(&self, adjust: impl FnOnce(&mut World)) -> Self {
        Self::in_folder(self.folder.clone(), self.memory.clone(), adjust)
    }

    pub fn lake(&self) -> PathBuf {
        self.folder.path().join("lake")
    }
}

impl Client for Native {
    fn request(&mut self, request: Request, bytes: &[u8]) -> (Response, Vec<Event>) {
        let events = Arc::new(Mutex::new(Vec::new()));
        let (engine, bytes, heard) = (self.engine.clone(), bytes.to_vec(), events.clone());
        let listener = Arc::new(move |event| heard.lock().unwrap().push(event));
        let response =
            RUNTIME.block_on(RUNTIME.spawn(async move { engine.handle(request, bytes.into(), listener).await }));
        (response.unwrap(), std::mem::take(&mut events.lock().unwrap()))
    }

    fn reset(&mut self) {
        *self = Self::new();
    }

    fn reset_to_simulated(&mut self) {
        *self = Self::new().sibling(|world| world.is_simulated = true);
    }

    fn reopen(&mut self) {
        *self = self.sibling(|_| {});
    }
}

/// The built site in Chromium, on a lake in IndexedDB.
pub struct Chromium {
    bridge: Child,
    answers: BufReader<ChildStdout>,
}

impl Chromium {
    pub fn new() -> Self {
        let mut node = Command::new("node");
        node.arg(crate::repository().join("tests/browser/bridge.mjs")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut bridge = node.spawn().expect("Node.js runs the browser tests");
        let mut chromium = Self { answers: BufReader::new(bridge.stdout.take().unwrap()), bridge };
        chromium.reset();
        chromium
    }

    fn ask(&mut self, command: Value) -> Value {
        writeln!(self.bridge.stdin.as_mut().unwrap(), "{}", command.to_string().as_str()).unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the bridge ended; ./dev build makes the site that it needs")
    }
}

impl Client for Chromium {
    fn request(&mut self, request: Request, bytes: &[u8]) -> (Response, Vec<Event>) {
        let mut answer = self.ask(json!({ "request": request, "bytes": bytes }));
        (
            serde_json::from_value(answer["response"].take()).unwrap(),
            serde_json::from_value(answer["events"].take()).unwrap(),
        )
    }

    fn reset(&mut self) {
        self.ask(json!({ "open": "browser" }));
    }

    fn reset_to_simulated(&mut self) {
        self.ask(json!({ "open": "browser", "clock": "simulated" }));
    }

    fn reopen(&mut self) {
        self.ask(json!({ "reopen": true }));
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        drop(self.bridge.stdin.take());
        self.bridge.wait().ok();
    }
}
