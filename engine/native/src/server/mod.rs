//! `mlv serve`: one lake's schedules on the wall clock, with the playground, mlv's API and Fabric's.

mod door;
mod fabric;
mod guard;
mod log;
mod reply;
mod site;

use crate::arguments::Serve;
use axum::routing::get;
use axum::{Router, middleware};
use guard::Guard;
use mlv_api::{Diagnostic, Event, Request, Response, Script};
use mlv_engine::{Engine, Listener, World};
use object_store::ObjectStore;
use parking_lot::Mutex;
use serde_json::json;
use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::sync::{broadcast, watch};

const TICK: Duration = Duration::from_secs(1);
/// How long canceled work gets to record its end.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(10);
/// A listener that falls further behind misses some.
const BUFFERED_EVENTS: usize = 1024;

struct Server {
    engine: Engine,
    store: Arc<dyn ObjectStore>,
    guard: Guard,
    /// By the id that a client chose, with when each was last used.
    sessions: Mutex<HashMap<String, (Arc<Engine>, Instant)>>,
    /// The session of each request under way.
    working: Mutex<Vec<Weak<Arc<Engine>>>>,
    events: broadcast::Sender<Event>,
    is_stopping: watch::Sender<bool>,
}

pub async fn serve(mut world: World, options: Serve) -> Result<(), Diagnostic> {
    let cannot = |error: io::Error| {
        Diagnostic::new("MLV_CANNOT_SERVE", format!("Cannot serve on {}:{}: {error}", options.bind, options.port))
    };
    let (guard, new_token) = Guard::new(&options)?;
    check_folders(&options.allow_source)?;
    world.allowed_sources = Some(options.allow_source.clone());
    let store = world.store.clone();
    let server = Arc::new(Server {
        engine: Engine::open(world).await?,
        store,
        guard,
        sessions: Mutex::default(),
        working: Mutex::default(),
        events: broadcast::Sender::new(BUFFERED_EVENTS),
        is_stopping: watch::Sender::new(false),
    });
    let stop_signal = stop_signal().map_err(cannot)?;
    let socket = tokio::net::TcpListener::bind((options.bind, options.port)).await.map_err(cannot)?;
    let address = socket.local_addr().map_err(cannot)?;
    let shown =
        if address.ip().is_unspecified() { format!("localhost:{}", address.port()) } else { address.to_string() };
    // The one place where a new token appears. Logs go to standard error.
    let fragment = new_token.map(|token| format!("#token={token}")).unwrap_or_default();
    writeln!(io::stdout(), "http://{shown}/{fragment}").map_err(cannot)?;
    log::write("info", "listening", json!({ "address": address }));
    if let Ok(Response::Catalog(catalog)) = server.ask(Request::Catalog).await
        && catalog.simulated_time.is_some()
    {
        log::write(
            "warn",
            "simulated",
            json!({ "message": "This lake's schedules fire only with ADVANCE CLOCK. Deleting _mlv/clock.json puts it on real time." }),
        );
    }

    let guarded = door::routes().merge(fabric::routes());
    let app = Router::new()
        .merge(guarded.route_layer(middleware::from_fn_with_state(server.clone(), guard::admit)))
        .route("/healthz", get(door::health))
        .merge(site::routes(options.site))
        .layer(middleware::from_fn_with_state(server.clone(), guard::check_origin))
        .layer(middleware::from_fn(log::request))
        .with_state(server.clone());
    let answering =
        tokio::spawn(axum::serve(socket, app).with_graceful_shutdown(server.clone().stopping()).into_future());
    tokio::select! {
        () = server.clone().fire_schedules() => {}
        () = stop_signal => {}
    }
    log::write("info", "stopping", json!({}));
    server.is_stopping.send_replace(true);
    let is_clean =
        tokio::time::timeout(SHUTDOWN_PATIENCE, futures::future::join(server.cancel_all(), answering)).await.is_ok();
    log::write(if is_clean { "info" } else { "warn" }, "stopped", json!({ "clean": is_clean }));
    Ok(())
}

/// Whatever is no URL is taken for a folder, so this also finds a URL whose scheme is mistyped or missing.
fn check_folders(sources: &[String]) -> Result<(), Diagnostic> {
    for source in sources {
        if !source.contains("://") && !source.starts_with("file:") && !std::path::Path::new(source).exists() {
            let message = format!("--allow-source names {source}, which is neither a folder nor a URL.");
            return Err(Diagnostic::new("MLV_CANNOT_SERVE", mlv_api::mask_secrets(&message)));
        }
    }
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}

fn sql(text: impl Into<String>) -> Request {
    Request::Sql(Script { text: text.into(), ..Script::default() })
}

impl Server {
    async fn stopping(self: Arc<Self>) {
        self.is_stopping.subscribe().wait_for(|is_stopping| *is_stopping).await.ok();
    }

    /// Every request to the engine goes through here, so that its runs are logged and a shutdown reaches it.
    async fn handle(
        &self,
        session: Arc<Engine>,
        request: Request,
        bytes: bytes::Bytes,
        listener: Listener,
    ) -> Response {
        let (session, everyone) = (Arc::new(session), self.events.clone());
        {
            let mut working = self.working.lock();
            working.retain(|other| other.strong_count() > 0);
            working.push(Arc::downgrade(&session));
        }
        let hear = move |event: Event| {
            log::event(&event);
            // The rest is about one client's statements.
            if !matches!(event, Event::StatementStarted { .. } | Event::StatementFinished { .. } | Event::Notice { .. })
            {
                everyone.send(event.clone()).ok();
            }
            listener(event)
        };
        session.handle(request, bytes, Arc::new(hear)).await
    }

    /// In a session of its own.
    async fn ask(&self, request: Request) -> Result<Response, Diagnostic> {
        match self.handle(self.engine.new_session().into(), request, Default::default(), Arc::new(drop)).await {
            Response::Error { error } | Response::Sql(mlv_api::ScriptOutcome { error: Some(error), .. }) => Err(error),
            response => Ok(response),
        }
    }

    async fn fire_schedules(self: Arc<Self>) {
        let last_error = Arc::new(Mutex::new(None));
        loop {
            let (server, last_error) = (self.clone(), last_error.clone());
            // It lasts as long as the runs that it starts, which must not hold up the next.
            tokio::spawn(async move {
                let error = server.ask(sql("RUN DUE SCHEDULES")).await.err();
                if let Some(error) = error.as_ref().filter(|_| *last_error.lock() != error) {
                    // A message may quote rows, so it stays in the run's history.
                    log::write("error", "schedule", json!({ "class": error.class }));
                }
                *last_error.lock() = error;
            });
            tokio::time::sleep(TICK).await;
        }
    }

    /// Ends when no request is under way.
    async fn cancel_all(&self) {
        loop {
            let sessions: Vec<_> = self.working.lock().iter().filter_map(Weak::upgrade).collect();
            if sessions.is_empty() {
                return;
            }
            for session in sessions {
                session.handle(Request::Cancel, Default::default(), Arc::new(drop)).await;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}
