//! The chosen lineage node: how its last run went, and what can be done with it.

use super::Graph;
use super::columns::{self, Column, Trace};
use crate::format;
use crate::panels::{dropped_rows_button, preview_sql, sql_button};
use crate::state::{Page, Report, State};
use leptos::prelude::*;
use leptos::task::spawn_local;
use mlv_api::{Forecast, LineageNode, ObjectKind, Outlook, Policy, Status, ViewRun};

#[component]
pub(super) fn Details(graph: Graph) -> impl IntoView {
    let state = State::get();
    let node = Memo::new(move |_| graph.nodes.read().get(&state.selected.get()?).cloned());
    move || node.get().map(|node| details(graph, node))
}

fn details(graph: Graph, node: LineageNode) -> impl IntoView {
    let (state, name) = (State::get(), StoredValue::new(node.name.clone()));
    let (place, is_stored) = (state.place.get_value(), ![ObjectKind::Missing, ObjectKind::Files].contains(&node.kind));
    let drop_it = move |_| {
        let kind = node.kind.label();
        if crate::browser::confirm(&format!("Drop the {kind} {}?", name.get_value())) {
            state.run_guarded(format!("DROP {} {}", kind.to_uppercase(), name.get_value()), true)
        }
    };
    let inspect = move |_| {
        state.inspected.set(name.get_value());
        state.is_report_new.set(false);
        state.page.set(Page::Inspector);
    };
    let is_editable = place.shows("editor") && !place.is_read_only();
    let view_actions = (node.kind == ObjectKind::MaterializedLakeView).then(|| {
        view! {
            {(node.rows_dropped > 0).then(|| dropped_rows_button(&node.name))}
            {sql_button("Validate", format!("VALIDATE MATERIALIZED LAKE VIEW {}", node.name))}
            {sql_button("Refresh", format!("REFRESH MATERIALIZED LAKE VIEW {} WITH UPSTREAM", node.name))}
            <button hidden=!is_editable disabled=move || state.is_busy() on:click=move |_| state.edit_definition(name.get_value())>"Edit"</button>
        }
    });
    let missing =
        (node.kind == ObjectKind::Missing).then(|| "A view reads it, but it was dropped or renamed.".to_owned());
    let past = state
        .shown_run
        .with(|run| run.as_ref().map(|run| run.views.iter().rfind(|view| view.view == node.name).cloned()));
    let outlook = node.outlook.filter(|_| node.stale && past.is_none());
    view! {
        <aside class="details" aria-label="Details">
            <div class="heading">
                <h3>{node.name.clone()} <small>{node.kind.label()}</small></h3>
                <button class="close" aria-label="Close" on:click=move |_| state.selected.set(None)>"×"</button>
            </div>
            <div class="actions">
                {(node.kind != ObjectKind::Missing).then(|| sql_button("Rows", preview_sql(&node.name)))}
                {view_actions}
                <button hidden=!is_stored || !place.shows("inspector") on:click=inspect>"Inspect"</button>
                <button title="Show only it and its neighbours" on:click=move |_| graph.focus.set(Some(name.get_value()))>"Focus"</button>
                <button hidden=!is_stored || !is_editable disabled=move || state.is_busy() on:click=drop_it>"Drop"</button>
            </div>
            {node.problem.or(missing).map(|problem| view! { <p class="failed">{problem}</p> })}
            {past.unwrap_or(node.last_run).map(last_run)}
            {outlook.map(next_refresh)}
            {move || graph.ailments.read().get(&name.get_value()).map(|ailment| view! { <p><b>"Health: "</b> {ailment.clone()}</p> })}
            {column_choices(graph, name.get_value())}
            {move || graph.trace.get().map(|trace| view! { {related("Fed by: ", trace.upstream)} {related("Feeds: ", trace.downstream)} })}
        </aside>
    }
}

fn column_choices(graph: Graph, table: String) -> impl IntoView {
    let state = State::get();
    let choice = |name: String| {
        let column = StoredValue::new((table.clone(), Some(name.clone())));
        let is_traced =
            move || graph.trace.with(|trace| trace.as_ref().is_some_and(|it| it.column == column.get_value()));
        let toggle = move |_| {
            let (column, was_traced) = (column.get_value(), is_traced());
            spawn_local(async move {
                match state.quietly(columns::SQL.into()).await {
                    Ok(rows) => graph.trace.set((!was_traced).then(|| Trace::of(column, &rows))),
                    Err(error) => state.show(Report::failure(error)),
                }
            })
        };
        view! { <button title="Show what feeds it and what it feeds, from sys.column_lineage" aria-pressed=move || is_traced().to_string() on:click=toggle>{name}</button> }
    };
    let catalog = state.catalog.read_untracked();
    let own = catalog.schemas.iter().flat_map(|schema| &schema.tables).filter(|other| other.sql_name == table);
    let choices: Vec<_> = own.flat_map(|table| &table.columns).map(|column| choice(column.name.clone())).collect();
    (!choices.is_empty())
        .then(|| view! { <div class="folds" role="group" aria-label="Columns"><small>"Trace"</small>{choices}</div> })
}

fn related(label: &'static str, columns: Vec<Column>) -> impl IntoView {
    let words = |(table, column): Column| {
        column.map_or(format!("which rows {table} has"), |column| format!("{table}.{column}"))
    };
    let list = Vec::from_iter(columns.into_iter().map(words)).join(", ");
    view! { <p><b>{label}</b> {if list.is_empty() { "no other column".into() } else { list }}</p> }
}

fn last_run(run: ViewRun) -> impl IntoView {
    let (status, _) = format::outcome(&run);
    let broken = run.violations.iter().filter(|count| count.rows > 0);
    let broken: Vec<_> =
        broken.map(|count| format!("{} broke {}", format::counted(count.rows, "row"), count.constraint)).collect();
    let broken = if broken.is_empty() { String::new() } else { format!(" {}.", broken.join("; ")) };
    let reason = if run.reason.is_empty() { String::new() } else { format!(" {}.", run.reason) };
    let how = match run.policy.filter(|_| run.status == Status::Completed) {
        Some(Policy::IncrementalRefresh) => " incrementally",
        Some(Policy::FullRefresh) => " in full",
        _ => "",
    };
    let read = match run.rows_read {
        0 => String::new(),
        rows => format!(" It read {} ({}).", format::counted(rows, "row"), format::size(run.bytes_read)),
    };
    view! {
        <p>{format!("{status}{how} at {}, in {}.{reason}{read}{broken}", format::moment(run.started_at), format::duration(run.duration_ms))}</p>
        {run.error.map(|error| view! { <p class="failed">{error.message}</p> })}
    }
}

fn next_refresh(outlook: Outlook) -> impl IntoView {
    let words = |Forecast { policy, reason }: &Forecast| match policy {
        Policy::NoRefresh => format!("nothing to do. {reason}."),
        Policy::IncrementalRefresh => format!("incremental. {reason}."),
        Policy::FullRefresh => format!("full. {reason}."),
    };
    let reads = outlook
        .rows_to_read
        .zip(outlook.bytes_to_read)
        .map(|(rows, bytes)| format!(" It starts from {} ({}).", format::counted(rows, "row"), format::size(bytes)));
    view! {
        <p><b>"Next refresh: "</b> {words(&outlook.own)} {reads}</p>
        <p><b>"In Fabric: "</b> {words(&outlook.fabric)}</p>
    }
}
