//! Who may ask, from where, and how much at once.

use super::Server;
use super::reply::{Refusal, Reply};
use crate::arguments::Serve;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use mlv_api::Diagnostic;
use std::sync::Arc;
use std::time::Duration;
use subtle::ConstantTimeEq;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const TOKEN_VARIABLE: &str = "MLV_TOKEN";
const MIN_TOKEN_BYTES: usize = 16;
pub(super) const MAX_JSON_BYTES: usize = 16 << 20;
pub(super) const MAX_FILE_BYTES: usize = 256 << 20;
const BODY_PATIENCE: Duration = Duration::from_secs(300);

/// One of the requests that may be under way. Work that outlasts its answer keeps it.
pub(super) type Permit = Option<Arc<OwnedSemaphorePermit>>;

pub(super) struct Guard {
    token: Option<String>,
    /// In lower case.
    hosts: Vec<String>,
    permits: Arc<Semaphore>,
}

impl Guard {
    /// Also gives the token, if it made one up.
    pub fn new(options: &Serve) -> Result<(Self, Option<String>), Diagnostic> {
        let refuse = |message: String| Err(Diagnostic::new("MLV_CANNOT_SERVE", message));
        let (token, is_new) = match std::env::var(TOKEN_VARIABLE) {
            _ if options.no_token && !options.bind.is_loopback() => {
                return refuse("--no-token is only for a server that listens on loopback.".into());
            }
            _ if options.no_token => (None, false),
            Ok(token) if token.len() < MIN_TOKEN_BYTES => {
                return refuse(format!("{TOKEN_VARIABLE} must have at least {MIN_TOKEN_BYTES} characters."));
            }
            Ok(token) => (Some(token), false),
            Err(_) => (Some(uuid::Uuid::new_v4().simple().to_string()), true),
        };
        let own = ["localhost", "127.0.0.1", "::1"].map(String::from).into_iter().chain([options.bind.to_string()]);
        let hosts = own.chain(options.allow_host.iter().map(|host| host.to_lowercase())).collect();
        let permits = Arc::new(Semaphore::new(options.max_requests.get().into()));
        Ok((Self { token: token.clone(), hosts, permits }, token.filter(|_| is_new)))
    }
}

pub(super) fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Keeps out pages of other sites, even those whose name has been pointed at this machine.
pub(super) async fn check_origin(State(server): State<Arc<Server>>, request: Request, next: Next) -> Reply {
    let host = text(request.headers(), header::HOST).unwrap_or_default().to_lowercase();
    let is_known =
        |authority: Authority| server.guard.hosts.iter().any(|own| own == authority.host().trim_matches(['[', ']']));
    // A probe may know the server by any address, and learns nothing of the lake.
    if request.uri().path() != "/healthz" && (host.contains('@') || !host.parse().is_ok_and(is_known)) {
        let message = "This server does not answer to that Host. The operator adds a name with --allow-host.";
        return Err(Refusal::new(StatusCode::FORBIDDEN, "HostNotAllowed", message));
    }
    let is_own =
        |origin: &str| ["http://", "https://"].iter().any(|scheme| origin.to_lowercase() == format!("{scheme}{host}"));
    if !text(request.headers(), header::ORIGIN).is_none_or(is_own) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "OriginNotAllowed",
            "Only this server's own pages may call it.",
        ));
    }
    let mut response = next.run(request).await;
    let headers = [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    Ok(response)
}

pub(super) async fn admit(State(server): State<Arc<Server>>, mut request: Request, next: Next) -> Reply {
    let given = text(request.headers(), header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, token)| token);
    if !server.guard.token.as_ref().is_none_or(|token| token.as_bytes().ct_eq(given.as_bytes()).into()) {
        let message = "Send the server's token, as in `Authorization: Bearer TOKEN`.";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, "Unauthorized", message));
    }
    // A busy server must still be able to stop its work.
    let permit: Permit = match server.guard.permits.clone().try_acquire_owned() {
        Ok(permit) => Some(permit.into()),
        Err(_) if request.uri().path().ends_with("/cancel") => None,
        Err(_) => {
            return Err(Refusal::new(
                StatusCode::TOO_MANY_REQUESTS,
                "TooManyRequests",
                "The server is busy. Try again shortly.",
            ));
        }
    };
    request.extensions_mut().insert(permit.clone());
    Ok(next.run(request).await)
}

pub(super) async fn read_body(body: Body, limit: usize) -> Result<Bytes, Refusal> {
    let too_large = || {
        let message = format!("The body was cut short, or is over this request's limit of {} MiB.", limit >> 20);
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "RequestTooLarge", message)
    };
    if axum::body::HttpBody::size_hint(&body).lower() > limit as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_PATIENCE, axum::body::to_bytes(body, limit)).await {
        Ok(read) => read.map_err(|_| too_large()),
        Err(_) => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "RequestTimeout", "The body took too long to arrive.")),
    }
}
