//! Opens, makes and deletes named lakes.

use super::records::{Record, new_storage_name};
use crate::browser::{self, confirm};
use crate::engine::{Lakehouse, settled};
use crate::state::State;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsValue;

#[component]
pub fn LakesDialog() -> impl IntoView {
    let (state, records, problem) = (State::get(), RwSignal::new(Record::all()), RwSignal::new(None));
    let (title, sample) = (RwSignal::new(String::new()), RwSignal::new(Some("shop".to_owned())));
    let open = move |record: &Record| match record.keep() {
        true => _ = location().reload(),
        false => {
            problem.set(Some("The browser gives this page no storage, so it cannot keep another lake.".to_owned()))
        }
    };
    let delete = move |record: Record| {
        if confirm(&format!("Delete the lake {}, with its tables, files, scripts and saved state?", record.title)) {
            spawn_local(async move {
                let deleted = async {
                    Lakehouse::delete_stored(&record.stored_as).await?;
                    settled::<JsValue>(browser::delete_save(&record.title)).await.map(|_| record.forget())
                };
                problem.try_set(deleted.await.err().map(|error| error.message));
                records.try_set(Record::all());
            });
        }
    };
    let row = move |record: Record| {
        let is_open = state.place.with_value(|place| place.record().is_some_and(|own| own.title == record.title));
        let (title, record) = (record.title.clone(), StoredValue::new(record));
        view! {
            <li aria-label=title.clone()>
                <b>{title.clone()}</b>
                <span class="badge ok" hidden=!is_open>"Open"</span>
                <button hidden=is_open on:click=move |_| open(&record.get_value())>"Open"</button>
                <button hidden=is_open on:click=move |_| delete(record.get_value())>"Delete"</button>
            </li>
        }
    };
    let create = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let title = title.get().trim().to_owned();
        match Record::all().iter().any(|other| other.title == title) {
            true => problem.set(Some(format!("There is already a lake called {title}."))),
            false => open(&Record::new(title, new_storage_name(), sample.get())),
        }
    };
    let start = move |(name, label, summary): (Option<String>, String, String)| {
        let is_chosen = sample.get_untracked() == name;
        view! { <label class="choice"><input type="radio" name="sample" checked=is_chosen on:change=move |_| sample.set(name.clone()) /><b>{label}</b><small>{summary}</small></label> }
    };
    let samples = state.content.with_value(|content| content.samples.clone());
    let starts = samples.into_iter().map(|it| (Some(it.name), it.title, it.summary)).chain([(
        None,
        "Empty".into(),
        "For your own files.".into(),
    )]);
    view! {
        <ul class="list">{move || records.get().into_iter().map(row).collect_view()}</ul>
        <form class="stack" on:submit=create>
            <h3>"New lake"</h3>
            {starts.map(start).collect_view()}
            <div class="secret">
                <input aria-label="Name" placeholder="Name" required pattern=".*\\S.*" maxlength="40" bind:value=title />
                <button class="primary">"Create"</button>
            </div>
            <p class="failed" role="status">{problem}</p>
        </form>
    }
}
