//! The playground's files. They hold nothing of the lake, so they need no token.

use super::Server;
use super::reply::{Refusal, Reply};
use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use std::path::PathBuf;
use std::sync::Arc;
use tower_http::services::ServeDir;

/// Tells the page to use the server's lake, and not one in the browser.
const MARK: &str = r#"<head><meta name="mlv-server" />"#;

const NO_SITE: &str =
    "The API is running, but the playground's files were not found. Give --site the site folder of a release archive.";

/// The site but for its engine, which a page on a server does not load.
#[cfg(feature = "site")]
static BUILT_IN: include_dir::Dir = include_dir::include_dir!("$MLV_BUILT_IN_SITE");
#[cfg(not(feature = "site"))]
static BUILT_IN: include_dir::Dir = include_dir::Dir::new("", &[]);

fn page(html: &str) -> Reply {
    Ok(Html(html.replacen("<head>", MARK, 1)).into_response())
}

/// With no folder, and none built in, the site is looked for beside the command's own folder, where `./dev build` leaves it.
pub(super) fn routes(folder: Option<PathBuf>) -> Router<Arc<Server>> {
    let beside_command = || Some(std::env::current_exe().ok()?.parent()?.with_file_name("site"));
    let folder = folder.or_else(|| beside_command().filter(|_| BUILT_IN.entries().is_empty()));
    let Some(folder) = folder.filter(|folder| folder.join("mlv.js").is_file()) else {
        if BUILT_IN.entries().is_empty() {
            super::log::write("warn", "no playground", serde_json::json!({ "message": NO_SITE }));
        }
        return Router::new().fallback(async |uri: Uri| built_in(uri.path()));
    };
    let index = folder.join("index.html");
    let index =
        get(async move || tokio::fs::read_to_string(index).await.map_or_else(|_| no_site(), |html| page(&html)));
    Router::new().route("/", index.clone()).route("/index.html", index).fallback_service(ServeDir::new(folder))
}

fn built_in(path: &str) -> Reply {
    if ["/", "/index.html"].contains(&path) {
        return BUILT_IN.get_file("index.html").and_then(include_dir::File::contents_utf8).map_or_else(no_site, page);
    }
    let Some(file) = BUILT_IN.get_file(path.trim_start_matches('/')) else {
        return Err(Refusal::new(StatusCode::NOT_FOUND, "NotFound", "There is nothing at this path."));
    };
    let kind = mime_guess::from_path(path).first_or_octet_stream();
    Ok(([(CONTENT_TYPE, kind.as_ref()), (CACHE_CONTROL, "no-cache")], file.contents()).into_response())
}

fn no_site() -> Reply {
    Err(Refusal::new(StatusCode::NOT_FOUND, "SiteNotFound", NO_SITE))
}
