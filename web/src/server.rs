//! The page as `mlv serve` gives it: on the server's lake, and following everyone's runs.

use crate::engine::Lakehouse;
use crate::state::{Report, State};
use leptos::prelude::*;
use mlv_api::Diagnostic;
use wasm_bindgen::JsValue;

const REFUSED: &str = "Unauthorized";

pub fn is_present() -> bool {
    matches!(document().query_selector("meta[name=mlv-server]"), Ok(Some(_)))
}

/// The token comes in the address's fragment, and leaves it at once. Only the open page holds it.
fn take_token() -> Option<String> {
    let token = location().hash().ok()?.strip_prefix("#token=")?.to_owned();
    if let Ok(history) = window().history() {
        history.replace_state_with_url(&JsValue::NULL, "", Some("./")).ok();
    }
    Some(token)
}

pub async fn connect(state: State) -> Result<Report, Diagnostic> {
    // Pasting the address into the same tab does not load the page again.
    window_event_listener(leptos::ev::hashchange, move |_| {
        take_token().into_iter().for_each(|it| reconnect(state, it))
    });
    connect_with(state, take_token()).await
}

fn reconnect(state: State, token: String) {
    state.perform("Connecting", connect_with(state, Some(token)));
}

async fn connect_with(state: State, token: Option<String>) -> Result<Report, Diagnostic> {
    let message = match token {
        Some(_) => "That is not this server's token.",
        None => "This server needs its token, which the page forgets when it is reloaded.",
    };
    let lake = Lakehouse::connect(token, move |event| state.overhear(event)).await;
    let lake = lake.map_err(|error| if error.class == REFUSED { Diagnostic::new(REFUSED, message) } else { error })?;
    let old = state.engine.get_value();
    state.engine.set_value(Some(lake));
    if let Some(old) = old {
        old.close().await?;
    }
    Ok(Report::default())
}

/// Takes the page's place while the server refuses it.
#[component]
pub fn TokenForm() -> impl IntoView {
    let (state, token) = (State::get(), RwSignal::new(String::new()));
    let refusal =
        move || state.report.with(|it| Some(it.error.clone().filter(|error| error.class == REFUSED)?.message));
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let typed = token.try_update(std::mem::take).unwrap_or_default();
        reconnect(state, typed.rsplit("#token=").next().unwrap_or_default().trim().into());
    };
    view! {
        <Show when=move || refusal().is_some()>
            <form class="panel gate" on:submit=submit>
                <h2>"Connect to the server"</h2>
                <p role="status">{refusal}</p>
                <p class="help">"Paste the address that " <code>"mlv serve"</code> " printed, or the value of " <code>"MLV_TOKEN"</code> "."</p>
                <div class="secret">
                    <input type="password" aria-label="Token" autocomplete="off" autofocus bind:value=token />
                    <button class="primary" disabled=move || state.is_busy()>"Connect"</button>
                </div>
            </form>
        </Show>
    }
}
