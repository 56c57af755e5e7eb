//! What one statement works with.

use crate::Listener;
use crate::catalog::{DEFAULT_SCHEMA, Lake, Pins, PlainView, TableName};
use crate::error::{Error, Result};
use mlv_api::Event;
use mlv_spark::ast::Name;
use mlv_spark::{Context, Settings};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// What `USE`, `SET` and `CREATE TEMPORARY VIEW` change.
pub(crate) struct Session {
    pub context: Context,
    /// By lower-case name.
    pub temporary_views: BTreeMap<String, Arc<PlainView>>,
}

impl Default for Session {
    fn default() -> Self {
        let context =
            Context { schema: DEFAULT_SCHEMA.into(), settings: Settings::default(), sees_temporary_views: true };
        Self { context, temporary_views: BTreeMap::new() }
    }
}

#[derive(Clone)]
pub(crate) struct Job {
    pub lake: Arc<Lake>,
    pub session: Arc<Mutex<Session>>,
    /// The session's schema and settings when the statement began.
    pub context: Context,
    pub pins: Arc<Pins>,
    /// What `now()` gives throughout the statement.
    pub now_micros: i64,
    listener: Listener,
    canceled: Arc<AtomicBool>,
}

impl Job {
    pub fn new(lake: Arc<Lake>, session: Arc<Mutex<Session>>, listener: Listener, canceled: Arc<AtomicBool>) -> Self {
        let (context, now_micros) = (session.lock().context.clone(), lake.host.now_micros());
        Self { pins: Arc::new(Pins::new(lake.clone())), lake, session, context, now_micros, listener, canceled }
    }

    /// The same statement, looking at the lake afresh.
    pub fn repinned(&self) -> Self {
        Self { pins: Arc::new(Pins::new(self.lake.clone())), ..self.clone() }
    }

    pub fn started_ms(&self) -> i64 {
        self.now_micros.div_euclid(1000)
    }

    pub fn emit(&self, event: Event) {
        (self.listener)(event);
    }

    pub fn notice(&self, message: impl Into<String>) {
        self.emit(Event::Notice { message: message.into() });
    }

    pub fn is_canceled(&self) -> bool {
        self.canceled.load(Ordering::Relaxed)
    }

    /// Lets other work run, and fails once the statement is canceled.
    pub async fn pace(&self) -> Result<()> {
        self.lake.host.pause().await;
        if self.is_canceled() { Err(Error::new(Error::CANCELED, "The statement was canceled.")) } else { Ok(()) }
    }

    pub fn qualify(&self, name: &Name) -> Result<TableName> {
        TableName::resolve(name, &self.lake.name, &self.context)
    }

    pub fn temporary_view(&self, name: &Name) -> Option<Arc<PlainView>> {
        let [only] = &name.parts[..] else { return None };
        self.session.lock().temporary_views.get(&only.to_lowercase()).cloned()
    }
}
