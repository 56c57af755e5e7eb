//! The page as `mlv serve` gives it: on the server's lake, and following everyone's runs.

use crate::engine::Lakehouse;
use crate::state::{Report, State};
use leptos::prelude::*;
use leptos::task::spawn_local;
use mlv_api::{Diagnostic, Event};
use wasm_bindgen::JsValue;

pub const SCRIPT: &str = "SELECT * FROM sys.views;\n";

pub fn is_present() -> bool {
    matches!(document().query_selector("meta[name=mlv-server]"), Ok(Some(_)))
}

/// The token comes in the address's fragment, and leaves it at once. Only the open page holds it.
pub async fn connect(state: State) -> Result<Report, Diagnostic> {
    let token = location().hash().ok().and_then(|hash| Some(hash.strip_prefix("#token=")?.to_owned()));
    if let (Some(_), Ok(history)) = (&token, window().history()) {
        history.replace_state_with_url(&JsValue::NULL, "", Some("./")).ok();
    }
    connect_with(state, token).await
}

async fn connect_with(state: State, token: Option<String>) -> Result<Report, Diagnostic> {
    let hear = move |event| match event {
        // The page's own work reports for itself.
        _ if state.busy.with_untracked(Option::is_some) => {}
        Event::RunStarted { .. } => state.revision.update(|revision| *revision += 1),
        Event::RunFinished { .. } => spawn_local(async move {
            state.look_at_lake().await.ok();
            state.live.update(|live| live.clear());
        }),
        event => state.follow(event),
    };
    state.engine.set_value(Some(Lakehouse::connect(token, hear).await.map_err(
        |error| match error.class.as_str() {
            "Unauthorized" => Diagnostic::new(
                &error.class,
                "This server needs its token, which the page forgets when it is reloaded.",
            ),
            _ => error,
        },
    )?));
    Ok(Report::default())
}

pub fn token_form() -> impl IntoView {
    let (state, token) = (State::get(), RwSignal::new(String::new()));
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        state.perform("Connecting", connect_with(state, Some(token.get().trim().into())));
    };
    view! {
        <form class="secret" on:submit=submit>
            <input type="password" aria-label="Token" placeholder="The token" autocomplete="off" bind:value=token />
            <button>"Connect"</button>
        </form>
    }
}
