//! The lake's schemas, tables and files.

use super::preview_sql;
use crate::state::{Report, State};
use crate::{format, uploads};
use leptos::prelude::*;
use mlv_api::{FileEntry, ObjectKind, SchemaEntry, TableEntry};
use std::collections::HashSet;

const LISTED_FILES: usize = 500;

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
    let files =
        move || state.catalog.with(|catalog| catalog.files.iter().take(LISTED_FILES).cloned().map(file).collect_view());
    let unlisted = move || {
        let count = state.catalog.with(|catalog| catalog.files.len().saturating_sub(LISTED_FILES));
        (count > 0).then(|| view! { <li class="hint">{format!("and {count} more")}</li> })
    };
    view! {
        <nav class="explorer" aria-label="Lake">
            <h2>"Tables"</h2>
            {schemas}
            <h2>"Files"</h2>
            <ul>{files} {unlisted}</ul>
            <p class="hint">"Drop files or folders anywhere. They stay in this browser."</p>
        </nav>
    }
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
        let is_plain = column.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let written = if is_plain { column.name.clone() } else { format!("`{}`", column.name.replace('`', "``")) };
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
                <button class="row" class:broken=table.problem.is_some() title=title on:click=move |_| state.run_sql(preview_sql(&key.get_value()))>
                    <span>{table.name}</span>
                    <b class=class>{tag}</b>
                    <small>{table.rows.map(format::number)}</small>
                </button>
            </div>
            {columns}
        </li>
    }
}

fn file(file: FileEntry) -> impl IntoView {
    let (state, path) = (State::get(), file.path.clone());
    let offer = move |_| {
        let path = path.clone();
        if !state.is_busy() {
            state.perform("Reading the file", async move {
                Ok(Report { offers: vec![uploads::offer(state, path).await], ..Report::default() })
            });
        }
    };
    let shown = file.path.split_once('/').map_or("", |(_, rest)| rest).to_owned();
    view! { <li><button class="row" title=file.path on:click=offer><span>{shown}</span><small>{format::size(file.size)}</small></button></li> }
}
