//! What one statement works with.

use crate::catalog::{DEFAULT_SCHEMA, Lake, Pins, PlainView, TableName};
use crate::error::{Error, Result};
use crate::execution::Fallback;
use crate::runs::Recorder;
use crate::scan::Meter;
use crate::{Lease, Listener};
use futures::future::{Either, select};
use mlv_api::Event;
use mlv_spark::ast::Name;
use mlv_spark::{Context, Settings};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

const LEASE_RETRY: Duration = Duration::from_millis(10);
const STOP_POLL: Duration = Duration::from_millis(100);
/// How long canceled work has to notice, and to clean up.
pub(crate) const GRACE: Duration = Duration::from_millis(400);

/// What `USE`, `SET`, `DECLARE` and `CREATE TEMPORARY VIEW` change.
pub(crate) struct Session {
    pub context: Context,
    /// By lower-case name.
    pub temporary_views: BTreeMap<String, Arc<PlainView>>,
}

impl Session {
    pub fn starting_from(schema: String, settings: Settings) -> Self {
        let context = Context { schema, settings, sees_temporary_views: true, variables: Arc::default() };
        Self { context, temporary_views: BTreeMap::new() }
    }
}

impl Default for Session {
    fn default() -> Self {
        Self::starting_from(DEFAULT_SCHEMA.into(), Settings::default())
    }
}

/// Asks work to stop. A run has its own, inside its request's.
#[derive(Default)]
pub(crate) struct Stop {
    is_raised: AtomicBool,
    /// How many are under way. It is shared with the outer ones.
    commits: Arc<AtomicUsize>,
    outer: Option<Arc<Stop>>,
}

pub(crate) struct Committing<'a>(&'a AtomicUsize);

impl Drop for Committing<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Stop {
    pub fn within(outer: Arc<Self>) -> Self {
        Self { is_raised: false.into(), commits: outer.commits.clone(), outer: Some(outer) }
    }

    pub fn raise(&self) {
        self.is_raised.store(true, Ordering::Relaxed);
    }

    /// While it is held, no work is given up, since a commit that may have landed must be seen through.
    pub fn committing(&self) -> Committing<'_> {
        self.commits.fetch_add(1, Ordering::Relaxed);
        Committing(&self.commits)
    }

    fn is_raised(&self) -> bool {
        self.is_raised.load(Ordering::Relaxed) || self.outer.as_ref().is_some_and(|outer| outer.is_raised())
    }
}

#[derive(Clone)]
pub(crate) struct Job {
    pub lake: Arc<Lake>,
    pub session: Arc<Mutex<Session>>,
    /// The session's schema, settings and variables when the statement began.
    pub context: Context,
    pub params: Arc<BTreeMap<String, String>>,
    pub pins: Arc<Pins>,
    /// What `now()` gives throughout the statement.
    pub now_micros: i64,
    pub stopwatch: i64,
    /// The run that it is part of.
    pub run: Option<Arc<Recorder>>,
    pub listener: Listener,
    pub stop: Arc<Stop>,
    pub meter: Arc<Meter>,
    pub fallback: Arc<Fallback>,
}

impl Job {
    pub fn new(lake: Arc<Lake>, session: Arc<Mutex<Session>>, listener: Listener, stop: Arc<Stop>) -> Self {
        let (context, now_micros) = (session.lock().context.clone(), lake.now_micros());
        let (pins, stopwatch) = (Arc::new(Pins::new(lake.clone())), lake.stopwatch_ms());
        let (params, meter, fallback) = Default::default();
        Self { pins, lake, session, context, params, now_micros, stopwatch, run: None, listener, stop, meter, fallback }
    }

    /// For the statement after this one.
    pub fn next(&self) -> Self {
        let fresh = Self::new(self.lake.clone(), self.session.clone(), self.listener.clone(), self.stop.clone());
        Self { params: self.params.clone(), run: self.run.clone(), ..fresh }
    }

    /// The same statement, looking at the lake afresh.
    pub fn repinned(&self) -> Self {
        Self { pins: Arc::new(Pins::new(self.lake.clone())), ..self.clone() }
    }

    /// A part of the statement, which counts what it reads from nought and chooses for itself whether to fall back.
    pub fn metered(&self) -> Self {
        Self { meter: Arc::default(), fallback: Arc::default(), ..self.clone() }
    }

    pub fn started_ms(&self) -> i64 {
        self.now_micros.div_euclid(1000)
    }

    pub fn elapsed_ms(&self) -> u64 {
        self.lake.elapsed_ms(self.stopwatch)
    }

    pub fn emit(&self, event: Event) {
        (self.listener)(event);
    }

    pub fn notice(&self, message: impl Into<String>) {
        self.emit(Event::Notice { message: message.into() });
    }

    pub fn is_canceled(&self) -> bool {
        self.stop.is_raised()
    }

    /// Lets other work run, and fails once the statement is canceled.
    pub async fn pace(&self) -> Result<()> {
        self.lake.host.pause().await;
        if self.is_canceled() { Err(Error::new(Error::CANCELED, "The statement was canceled.")) } else { Ok(()) }
    }

    /// Gives up on work that has not ended soon after a cancel, as when a host does not answer. What it leaves is
    /// what a crash would.
    pub async fn unless_abandoned<T>(&self, grace: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
        let abandon = async {
            while !self.is_canceled() || self.stop.commits.load(Ordering::Relaxed) > 0 {
                self.lake.host.sleep(STOP_POLL).await;
            }
            self.lake.host.sleep(grace).await;
            Err(Error::new(Error::CANCELED, "The statement was canceled."))
        };
        match select(pin!(work), pin!(abandon)).await {
            Either::Left((outcome, _)) | Either::Right((outcome, _)) => outcome,
        }
    }

    /// For a lease that is held as long as some work takes. Only a cancel ends the wait.
    pub async fn wait_for_lease(&self, name: &str) -> Result<Lease> {
        loop {
            if let Some(lease) = self.lake.try_lease(name).await? {
                return Ok(lease);
            }
            self.lake.host.sleep(LEASE_RETRY).await;
            self.pace().await?;
        }
    }

    pub fn qualify(&self, name: &Name) -> Result<TableName> {
        TableName::resolve(name, &self.lake.name, &self.context)
    }

    pub fn temporary_view(&self, name: &Name) -> Option<Arc<PlainView>> {
        let [only] = &name.parts[..] else { return None };
        self.session.lock().temporary_views.get(&only.to_lowercase()).cloned()
    }
}
