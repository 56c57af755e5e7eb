//! The chosen lineage node: how its last run went, and what can be done with it.

use super::{dropped_rows_button, preview_sql, sql_button};
use crate::format;
use crate::state::State;
use leptos::prelude::*;
use mlv_api::{Forecast, LineageNode, ObjectKind, Outlook, Policy, Status, ViewRun};

#[component]
pub fn Details() -> impl IntoView {
    let state = State::get();
    move || {
        let name = state.selected.get()?;
        state.lineage.with(|graph| graph.nodes.iter().find(|node| node.name == name).cloned()).map(details)
    }
}

fn details(node: LineageNode) -> impl IntoView {
    let (state, name) = (State::get(), node.name.clone());
    let view_actions = (node.kind == ObjectKind::MaterializedLakeView).then(|| {
        let edited = name.clone();
        view! {
            {(node.rows_dropped > 0).then(|| dropped_rows_button(&name))}
            {sql_button("Validate", format!("VALIDATE MATERIALIZED LAKE VIEW {name}"))}
            {sql_button("Refresh", format!("REFRESH MATERIALIZED LAKE VIEW {name} WITH UPSTREAM"))}
            <button disabled=move || state.is_busy() on:click=move |_| state.edit_definition(edited.clone())>"Edit"</button>
        }
    });
    let missing =
        (node.kind == ObjectKind::Missing).then(|| "A view reads it, but it was dropped or renamed.".to_owned());
    view! {
        <aside class="details" aria-label="Details">
            <div class="heading">
                <h3>{node.name} <small>{node.kind.label()}</small></h3>
                <button class="close" aria-label="Close" on:click=move |_| state.selected.set(None)>"×"</button>
            </div>
            <div class="actions">{(node.kind != ObjectKind::Missing).then(|| sql_button("Rows", preview_sql(&name)))} {view_actions}</div>
            {node.problem.or(missing).map(|problem| view! { <p class="failed">{problem}</p> })}
            {node.last_run.map(last_run)}
            {node.outlook.filter(|_| node.stale).map(next_refresh)}
        </aside>
    }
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
