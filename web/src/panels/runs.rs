//! Run history, newest first.

use crate::format;
use crate::state::State;
use leptos::prelude::*;
use mlv_api::{Run, ViewRun};

#[component]
pub fn Runs() -> impl IntoView {
    let state = State::get();
    view! {
        <div class="runs">
            <Show when=move || state.runs.with(Vec::is_empty)><p class="empty">"Creating or refreshing a view makes a run."</p></Show>
            <For each=move || state.runs.get() key=|run| (run.id.clone(), run.status.to_string()) children=run />
            <p class="hint">"In SQL: " <code>"SELECT * FROM sys.runs"</code> " and " <code>"sys.view_runs"</code></p>
        </div>
    }
}

fn badge((status, class): (&'static str, &'static str)) -> impl IntoView {
    view! { <span class=format!("badge {class}")>{status}</span> }
}

fn run(run: Run) -> impl IntoView {
    let facts = [
        format::counted(run.views.len() as u64, "view"),
        format::duration(run.duration_ms),
        format::moment(run.started_at),
    ];
    let numbers = ["Added", "Removed", "Dropped", "Time"].map(|name| view! { <th class="number">{name}</th> });
    view! {
        <details>
            <summary>{badge(format::status(run.status))} <code>{run.trigger}</code> <small>{facts.join(" · ")}</small></summary>
            <table>
                <thead><tr><th>"View"</th><th>"Status"</th><th>"Policy"</th>{numbers}<th>"Why"</th></tr></thead>
                <tbody>{run.views.into_iter().map(view_run).collect_view()}</tbody>
            </table>
        </details>
    }
}

fn view_run(run: ViewRun) -> impl IntoView {
    let numbers = [run.rows_added, run.rows_removed, run.rows_dropped]
        .map(format::number)
        .into_iter()
        .chain([format::duration(run.duration_ms)]);
    view! {
        <tr>
            <td>{run.view}</td>
            <td>{badge(format::status(run.status))}</td>
            <td>{run.policy.map(|policy| policy.to_string())}</td>
            {numbers.map(|text| view! { <td class="number">{text}</td> }).collect_view()}
            <td class="why">{run.reason} {run.error.map(|error| view! { <p class="failed">{error.message}</p> })}</td>
        </tr>
    }
}
