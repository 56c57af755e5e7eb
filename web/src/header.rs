//! The page's top line: the lake's menu, what is running, and the ways to lessons and to sharing.

use crate::engine::settled;
use crate::panels::{LessonList, Share, dialog_button};
use crate::place::{Place, link};
use crate::state::{Report, State};
use crate::{browser, format, lakes, uploads};
use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

#[component]
pub fn Header() -> impl IntoView {
    let state = State::get();
    let (place, is_busy) = (state.place.get_value(), move || state.is_busy());
    let record = place.record();
    let (is_own, is_server) = (record.is_some(), matches!(place, Place::Server));
    let badge = match place {
        Place::Server => Some(("badge running", "On the server")),
        Place::Published(_) => Some(("badge warn", "Published lake: changes are not kept")),
        Place::Shared { .. } => Some(("badge warn", "Shared link: a scratch lake")),
        Place::Lesson(_) => Some(("badge plain", "Lesson: a scratch lake")),
        _ => None,
    };
    let update = move |_| {
        state.perform("Updating", async move {
            let is_updating = settled::<JsValue>(browser::update()).await?.is_truthy();
            Ok(if is_updating {
                Report::default()
            } else {
                Report::notice("Close the playground's other tabs, then press Update again.")
            })
        })
    };
    view! {
        <header>
            <img src="icon.svg" alt="" width="22" height="22" />
            <h1>"mlv" <span>"Materialized Lake Views"</span></h1>
            {record.map(|record| dialog_button(format!("{} ▾", record.title), "Lakes", || view! { <lakes::LakesDialog /> }))}
            {badge.map(|(class, text)| view! { <p class=class>{text}</p> })}
            {(!is_own && !is_server).then(|| view! { <a href=link("./", &[])>"Back to my lake"</a> })}
            <Status />
            <Show when=move || is_own && !state.is_stored.get()>
                <p class="badge warn">"This browser gives no storage: the lake ends with this page"</p>
            </Show>
            <Show when=move || state.offline.get() == "update">
                <button title="A newer playground has been downloaded. Your lakes are kept" disabled=is_busy on:click=update>"Update"</button>
            </Show>
            {(!is_server).then(|| view! {
                {dialog_button("Lessons".into(), "Lessons", || view! { <LessonList /> })}
                {dialog_button("Share".into(), "Share this script", || view! { <Share /> })}
            })}
            <Picker label="Add files" takes_folder=false />
            <Show when=move || is_own>
                <button hidden=move || !state.is_stored.get() disabled=is_busy title="Keep the lake as it is now, for Reset to go back to" on:click=move |_| lakes::save(state)>"Save"</button>
                <button disabled=is_busy on:click=move |_| lakes::reset(state)>"Reset"</button>
            </Show>
            <Menu />
        </header>
    }
}

#[component]
pub fn Status() -> impl IntoView {
    let state = State::get();
    let downloading = move || state.download.get().filter(|part| *part < 1.0);
    let text = move || if downloading().is_some() { Some("Downloading the engine".into()) } else { state.busy.get() };
    view! {
        <p class="status" role="status" class:busy=move || state.is_busy()>{text}</p>
        {move || downloading().map(|part| view! { <progress aria-label="The engine's download" value=part></progress> })}
        <button hidden=move || !state.is_busy() || state.revision.get() == 0 on:click=move |_| state.cancel()>"Stop"</button>
    }
}

#[component]
fn Menu() -> impl IntoView {
    let (state, menu) = (State::get(), NodeRef::<html::Details>::new());
    let close = move || _ = menu.get_untracked().inspect(|menu| menu.set_open(false));
    let item = move |label: &'static str, about: &'static str, act: fn(State)| {
        view! { <button aria-description=about disabled=move || state.is_busy() on:click=move |_| act(state)>{label} <small aria-hidden="true">{about}</small></button> }
    };
    let saved_at = move || state.revision.with(|_| state.stored_record()?.saved_at);
    let leave = move |event: leptos::ev::KeyboardEvent| _ = (event.key() == "Escape").then(close);
    view! {
        <details class="menu" node_ref=menu on:keydown=leave>
            <summary>"Lake"</summary>
            <div class="veil" on:click=move |_| close()></div>
            <div class="items" on:click=move |_| close()>
                <Picker label="Add folder" takes_folder=true />
                {item("Download lake", "Everything, as a zip", |state| lakes::export(state, false))}
                {item("Publish", "The current rows, for a static host", |state| lakes::export(state, true))}
                {item("Export for Fabric", "The views, as a notebook to import", |state| lakes::export_views(state, "IPYNB"))}
                {item("Export for Spark", "The views, as a Declarative Pipelines project", |state| lakes::export_views(state, "PIPELINE"))}
                <Show when=move || saved_at().is_some()>
                    {item("Start afresh", "From the sample, and not from the saved state", |state| lakes::start_afresh(state, state.simulated_time.get().is_some()))}
                    <p class="hint">"Saved at " {move || saved_at().map(format::minute)}</p>
                </Show>
            </div>
        </details>
    }
}

#[component]
fn Picker(label: &'static str, takes_folder: bool) -> impl IntoView {
    let (state, picker) = (State::get(), NodeRef::<html::Input>::new());
    let picked = move |_| {
        picker.get().inspect(|input| {
            uploads::receive_picked(state, input.files());
            input.set_value("");
        });
    };
    picker.on_load(move |input| input.set_webkitdirectory(takes_folder));
    view! {
        <input type="file" multiple hidden node_ref=picker on:change=picked />
        <button disabled=move || state.is_busy() on:click=move |_| _ = picker.get().inspect(|input| input.click())>{label}</button>
    }
}
