//! The lake's schemas, tables and files.

use super::preview_sql;
use crate::place::Place;
use crate::state::{Report, State};
use crate::{format, uploads};
use leptos::prelude::*;
use mlv_api::{FileEntry, ObjectKind, SchemaEntry, TableEntry};
use std::collections::HashSet;

const LISTED_FILES: usize = 500;
const FILES_IN_AN_OPEN_FOLDER: usize = 12;

#[component]
pub fn Explorer() -> impl IntoView {
    let (state, expanded) = (State::get(), RwSignal::new(HashSet::new()));
    let schemas = move || {
        let mut schemas = state.catalog.with(|catalog| catalog.schemas.clone());
        schemas.sort_by_key(|schema| {
            ["bronze", "silver", "gold"].iter().position(|layer| *layer == schema.name).unwrap_or(usize::MAX)
        });
        schemas.into_iter().map(|entry| schema(entry, expanded)).collect_view()
    };
    let entries = Memo::new(move |_| state.catalog.with(|catalog| with_crowded_folders_closed(&catalog.files)));
    let files = move || entries.get().into_iter().take(LISTED_FILES).map(file).collect_view();
    let unlisted = move || {
        let count = entries.with(Vec::len).saturating_sub(LISTED_FILES);
        (count > 0).then(|| view! { <li class="hint">{format!("and {count} more")}</li> })
    };
    let place = if crate::server::is_present() { "They go to the server." } else { "They stay in this browser." };
    view! {
        <nav class="explorer" aria-label="Lake">
            <h2>"Tables"</h2>
            {schemas}
            <h2>"Files"</h2>
            <ul>{files} {unlisted}</ul>
            <p class="hint" hidden=state.place.with_value(Place::is_embedded)>"Drop files or folders anywhere. " {place}</p>
            <Show when=move || state.offline.with(|it| !it.is_empty())><p class="hint">"✓ Ready to work offline."</p></Show>
            <Show when=move || state.may_be_evicted.get()>
                <p class="hint">"This browser may clear the lake when it is short of space. To be sure of keeping it, use Download lake."</p>
            </Show>
        </nav>
    }
}

/// Each path comes with its size, or with its number of files.
fn with_crowded_folders_closed(files: &[FileEntry]) -> Vec<(String, String)> {
    let folder =
        |file: &FileEntry| file.path.rsplit_once('/').map_or(String::new(), |(folder, _)| format!("{folder}/"));
    let entries = |files: &[FileEntry]| match files.len() {
        count if count > FILES_IN_AN_OPEN_FOLDER && folder(&files[0]) != "Files/" => {
            vec![(folder(&files[0]), format::counted(count as u64, "file"))]
        }
        _ => files.iter().map(|file| (file.path.clone(), format::size(file.size))).collect(),
    };
    files.chunk_by(|a, b| folder(a) == folder(b)).flat_map(entries).collect()
}

fn schema(schema: SchemaEntry, expanded: RwSignal<HashSet<String>>) -> impl IntoView {
    let is_open = !schema.tables.is_empty();
    view! {
        <details open=is_open>
            <summary>{schema.name}</summary>
            <ul>{schema.tables.into_iter().map(|entry| table(entry, expanded)).collect_view()}</ul>
        </details>
    }
}

fn table(table: TableEntry, expanded: RwSignal<HashSet<String>>) -> impl IntoView {
    let (state, key) = (State::get(), StoredValue::new(table.sql_name.clone()));
    let is_expanded = move || expanded.with(|names| names.contains(&key.get_value()));
    let toggle = move |_| expanded.update(|names| _ = names.remove(&key.get_value()) || names.insert(key.get_value()));
    let (tag, class) = match table.kind {
        ObjectKind::MaterializedLakeView => ("MLV", "tag mlv"),
        ObjectKind::View => ("view", "tag"),
        ObjectKind::Shortcut => ("shortcut", "tag"),
        _ => ("", ""),
    };
    let column = move |column: mlv_api::Column| {
        let written = mlv_api::quote_identifier(&column.name).into_owned();
        let insert = move |_| {
            state.with_editor(|editor| {
                editor.insert(&written);
                editor.focus();
            });
        };
        view! { <li><button class="row" title="Type it into the script" on:click=insert><span>{column.name}</span><small>{column.type_name}</small></button></li> }
    };
    let columns = move || {
        is_expanded()
            .then(|| view! { <ul class="columns">{table.columns.clone().into_iter().map(column).collect_view()}</ul> })
    };
    let title = table.problem.clone().unwrap_or_else(|| preview_sql(&table.sql_name));
    view! {
        <li>
            <div class="entry">
                <button class="twist" aria-label=format!("Columns of {}", table.sql_name) aria-expanded=move || is_expanded().to_string() on:click=toggle></button>
                <button class="row" class:broken=table.problem.is_some() title=title on:click=move |_| state.run_when_free(preview_sql(&key.get_value()))>
                    <span>{table.name}</span>
                    <b class=class>{tag}</b>
                    <small>{table.rows.map(format::number)}</small>
                </button>
            </div>
            {columns}
        </li>
    }
}

fn file((own_path, size): (String, String)) -> impl IntoView {
    let (state, path) = (State::get(), own_path.clone());
    let offer = move |_| {
        let path = path.clone();
        if !state.is_busy() {
            state.perform("Reading the file", async move {
                Ok(Report { offers: vec![uploads::offer(state, path).await], ..Report::default() })
            });
        }
    };
    let shown = own_path.split_once('/').map_or("", |(_, rest)| rest).to_owned();
    view! { <li><button class="row" title=own_path on:click=offer><span>{shown}</span><small>{size}</small></button></li> }
}
