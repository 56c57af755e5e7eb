//! The playground's files. They hold nothing of the lake, so they need no token.

use super::Server;
use super::reply::{Refusal, Reply};
use axum::Router;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use std::path::PathBuf;
use std::sync::Arc;
use tower_http::services::ServeDir;

/// Tells the page to use the server's lake, and not one in the browser.
const MARK: &str = r#"<head><meta name="mlv-server" />"#;

/// By default the site is beside the command's own folder, as `./dev build` leaves it.
pub(super) fn routes(folder: Option<PathBuf>) -> Router<Arc<Server>> {
    let beside_command = || Some(std::env::current_exe().ok()?.parent()?.with_file_name("site"));
    let folder = folder.or_else(beside_command).filter(|folder| folder.join("mlv.js").is_file());
    let Some(folder) = folder else { return Router::new().route("/", get(async || no_site())) };
    let index = folder.join("index.html");
    let page = get(async move || match tokio::fs::read_to_string(index).await {
        Ok(html) => Ok(Html(html.replacen("<head>", MARK, 1)).into_response()),
        Err(_) => no_site(),
    });
    Router::new().route("/", page.clone()).route("/index.html", page).fallback_service(ServeDir::new(folder))
}

fn no_site() -> Reply {
    let message = "The API is running, but the playground's files were not found. Give their folder with --site.";
    Err(Refusal::new(StatusCode::NOT_FOUND, "SiteNotFound", message))
}
