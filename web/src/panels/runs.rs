//! One run: its error, its script's steps, and its views on a timeline.

use super::results::failure;
use super::{dropped_rows_button, sql_button};
use crate::format;
use crate::state::{Page, State};
use leptos::prelude::*;
use mlv_api::{Run, Status, Step, ViewRun};

fn badge((status, class): (&'static str, &'static str)) -> impl IntoView {
    view! { <span class=format!("badge {class}")>{status}</span> }
}

pub fn run(run: Run) -> impl IntoView {
    let counts = [(run.steps.len(), "step"), (run.views.len(), "view")];
    let counts =
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| format::counted(count as u64, noun));
    let is_running = run.status == Status::InProgress;
    let times =
        (!is_running).then(|| format::duration(run.duration_ms)).into_iter().chain([format::moment(run.started_at)]);
    let facts = counts.chain(times).collect::<Vec<_>>().join(" · ");
    let (is_open, status, trigger) = (RwSignal::new(false), format::status(run.status), run.trigger.clone());
    view! {
        <details on:toggle=move |_| is_open.set(true)>
            <summary>{badge(status)} <code>{trigger}</code> <small>{facts}</small></summary>
            {move || is_open.get().then(|| contents(&run))}
        </details>
    }
}

fn contents(run: &Run) -> impl IntoView + use<> {
    let numbers = ["Added", "Removed", "Dropped", "Time"].map(|name| view! { <th class="number">{name}</th> });
    let has_inputs = run.steps.iter().any(|step| !step.input.is_empty());
    let (state, own) = (State::get(), run.clone());
    let cannot_show = run.views.is_empty() || !state.place.with_value(|place| place.shows("lineage"));
    let show = move |_| {
        state.shown_run.set(Some(own.clone()));
        state.page.set(Page::Workspace);
    };
    let can_cancel = run.status == Status::InProgress && run.simulated_ms == 0;
    view! {
        <div class="run" tabindex="0">
            {run.error.clone().map(failure)}
            {(!run.steps.is_empty()).then(|| view! {
                <table class="steps">
                    <thead><tr><th>"Step"</th><th hidden=!has_inputs>"Input"</th><th>"Output"</th><th class="number">"Time"</th></tr></thead>
                    <tbody>{run.steps.iter().cloned().map(|own| step(run, own, has_inputs)).collect_view()}</tbody>
                </table>
            })}
            {(!run.views.is_empty()).then(|| view! {
                <table>
                    <thead><tr><th>"View"</th><th>"Status"</th><th>"Timeline"</th><th>"Policy"</th>{numbers}<th>"Why"</th></tr></thead>
                    <tbody>{run.views.iter().cloned().map(|view| view_run(run, view)).collect_view()}</tbody>
                </table>
            })}
            <p class="hint">"Run " {run.id.clone()} " " <button hidden=cannot_show on:click=show>"Show on the graph"</button> " " {can_cancel.then(|| sql_button("Cancel run", format!("CANCEL RUN {}", mlv_api::quote_string(&run.id))))}</p>
        </div>
    }
}

fn step(run: &Run, step: Step, has_inputs: bool) -> impl IntoView + use<> {
    let is_told_above = run.error.as_ref().is_some_and(|error| step.output.contains(&error.message));
    let output = if is_told_above { format::status(step.status).0.into() } else { step.output };
    view! {
        <tr>
            <td><pre style:margin-left=format!("{}em", step.depth * 2)>{step.text}</pre></td>
            <td class="text" hidden=!has_inputs>{step.input}</td>
            <td class="text" class:failed=step.status == Status::Failed>{output}</td>
            <td class="number">{format::duration(step.duration_ms)}</td>
        </tr>
    }
}

fn view_run(run: &Run, view: ViewRun) -> impl IntoView + use<> {
    let numbers = [view.rows_added, view.rows_removed, view.rows_dropped].map(format::number);
    let numbers = numbers.into_iter().chain([format::duration(view.duration_ms)]);
    let share = |ms: i64| format!("{}%", (ms as f64 * 100.0 / run.duration_ms.max(1) as f64).clamp(0.0, 100.0));
    // The run's own error, above, is that of the first view to fail.
    let error = view.error.filter(|own| run.error.as_ref().is_none_or(|first| !first.message.contains(&own.message)));
    let (left, width) = (share(view.started_at - run.started_at), share(view.duration_ms as i64));
    view! {
        <tr>
            <td>{view.view.clone()}</td>
            <td>{badge(format::status(view.status))}</td>
            <td><div class="timeline"><i class=format::status(view.status).1 style:left=left style:width=width></i></div></td>
            <td>{view.policy.map(|policy| policy.to_string())}</td>
            {numbers.map(|text| view! { <td class="number">{text}</td> }).collect_view()}
            <td class="why">
                {view.reason} " " {(view.rows_dropped > 0).then(|| dropped_rows_button(&view.view))}
            </td>
        </tr>
        {error.map(|error| view! { <tr><td colspan="9" class="text failed">{error.message}</td></tr> })}
    }
}
