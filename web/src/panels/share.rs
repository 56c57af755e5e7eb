//! A link that carries the script, and the same script as an element for a page.

use crate::engine::settled;
use crate::place::{Place, link};
use crate::scripts::Tabs;
use crate::state::State;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsValue;

/// Longer addresses are cut short by some of the programs that carry them.
const SAFE_LINK_BYTES: usize = 8000;

#[component]
pub fn Share() -> impl IntoView {
    let state = State::get();
    let mut script = mlv_api::mask_for_keeping(&state.scripts.tabs.with_untracked(Tabs::text));
    let (sample, url) = match state.place.get_value() {
        Place::Stored(record) => (record.sample, None),
        Place::Shared { sample, url, .. } => (sample.map(|sample| sample.name), url),
        Place::Published(url) => (None, Some(url)),
        Place::Lesson(lesson) if lesson.files.is_empty() => {
            script = format!("{}\n{script}", lesson.setup);
            (None, None)
        }
        _ => (None, None),
    };
    let url = url.as_deref().map(mlv_api::mask_secrets);
    let address = link("./", &[("sample", sample.as_deref()), ("lake", url.as_deref()), ("sql", Some(&script))]);
    let element = format!(
        "<script type=\"module\" src=\"{}\"></script>\n<mlv-playground>\n{}\n</mlv-playground>",
        link("embed.js", &[]),
        script.trim().replace('&', "&amp;").replace('<', "&lt;")
    );
    let start = match (sample, url) {
        (Some(sample), _) => format!("It runs in a scratch lake, on the {sample} sample."),
        (_, Some(_)) => "It runs in a scratch copy of the published lake.".into(),
        _ => "It runs in an empty scratch lake.".into(),
    };
    view! {
        <p class="help">"The link holds this tab's SQL, and nothing is uploaded. " {start} " Your own tables do not go with it."</p>
        <p class="badge warn" hidden={address.len() <= SAFE_LINK_BYTES}>"Some chat and mail programs cut a link this long"</p>
        {copyable("Link", address.clone(), 2)}
        <p class="help">"To put it on a page of your own, where it starts in an empty lake:"</p>
        {copyable("HTML", element, 4)}
    }
}

fn copyable(name: &'static str, text: String, rows: u8) -> impl IntoView {
    let (outcome, shown) = (RwSignal::new(""), text.clone());
    let copy = move |_| {
        let clipboard = window().navigator().clipboard();
        // A page that is not served securely has none.
        let writing = (!clipboard.is_undefined()).then(|| settled::<JsValue>(clipboard.write_text(&text)));
        spawn_local(async move {
            let is_copied = if let Some(writing) = writing { writing.await.is_ok() } else { false };
            outcome.try_set(if is_copied { "Copied" } else { "The browser refused. Select the text, and copy that." });
        });
    };
    view! {
        <textarea readonly aria-label=name rows=rows prop:value=shown></textarea>
        <div class="actions"><button on:click=copy>"Copy " {name}</button><small role="status">{outcome}</small></div>
    }
}
