//! The editor with its tabs and buttons, and what it learns from the engine while the user types.

use super::grid::table;
use super::{dialog_button, tabs};
use crate::editor::Editor;
use crate::header::Status;
use crate::scripts::{Ran, Tabs};
use crate::state::State;
use crate::{browser, format};
use leptos::html;
use leptos::prelude::*;
use leptos::task::spawn_local;
use mlv_api::{Request, Response, Trial};
use std::time::Duration;

const TYPING_PAUSE: Duration = Duration::from_millis(350);

#[component]
pub fn ScriptPanel() -> impl IntoView {
    let (state, host) = (State::get(), NodeRef::<html::Div>::new());
    let (scripts, place) = (state.scripts, state.place.get_value());
    let (is_embedded, is_read_only) = (place.is_embedded(), place.is_read_only());
    let lint_soon = linter(state);
    host.on_load(move |host| {
        let on_change = move |text| {
            scripts.edited(text);
            lint_soon();
        };
        let on_move = move || {
            _ = scripts.tabs.with_untracked(|tabs| tabs.text().to_uppercase().contains("CONSTRAINT")).then(lint_soon)
        };
        let on_command = move |command: String| match command.as_str() {
            "format" if !is_read_only => format_script(state),
            "format" => {}
            command => state.run_editor(command == "runStatement", true),
        };
        let editor = Editor::new(&host, is_read_only, on_change, on_move, on_command);
        scripts.tabs.with_untracked(|tabs| editor.open(tabs.active, &tabs.text()));
        state.editor.set_value(Some(editor));
    });
    let has_engine = Memo::new(move |_| state.revision.get() > 0);
    Effect::new(move || _ = has_engine.get().then(|| spawn_local(learn_functions(state))));

    let names = move || scripts.tabs.with(|tabs| tabs.all.iter().map(|tab| (tab.id, tab.name.clone())).collect());
    let close = move |_| {
        if scripts.tabs.with(Tabs::text).trim().is_empty() || browser::confirm("Close this tab, and lose its SQL?") {
            scripts.close_active(state)
        }
    };
    let add = move |_| {
        scripts.add(state, None, String::new());
        state.with_editor(Editor::focus);
    };
    let is_busy = move || state.is_busy();
    view! {
        <section class="panel script" aria-label="SQL">
            <div class="bar">
                {(!is_embedded).then(|| view! {
                    {tabs("Scripts", names, move || scripts.tabs.with(|tabs| tabs.active), move |id| scripts.select(state, id))}
                    <button class="close" aria-label="Close this script" title="Close this script" hidden=move || scripts.tabs.with(|tabs| tabs.all.len() < 2) on:click=close>"×"</button>
                    <button class="close" aria-label="New script" title="New script" on:click=add>"+"</button>
                    <Show when=move || !scripts.is_saved.get()><p class="badge warn">"Not saved"</p></Show>
                    <p class="hint"></p>
                    <span class="quietly">{dialog_button("History".into(), "History", history)}</span>
                    <button class="quiet" title="Shift+Alt+F" disabled=is_busy on:click=move |_| format_script(state)>"Format"</button>
                    <button title="Shift+Enter: the statement at the cursor" disabled=is_busy on:click=move |_| state.run_editor(true, true)>"Run statement"</button>
                })}
                {is_embedded.then(|| view! { <h2>"SQL"</h2> <Status /> })}
                <button class="primary" title="Ctrl+Enter: the selection, or everything" disabled=is_busy on:click=move |_| state.run_editor(false, true)>"Run"</button>
            </div>
            <div class="editor" node_ref=host></div>
            {move || state.trial.get().map(trial)}
        </section>
    }
}

/// Gives a function that has the script looked at, once typing has paused.
fn linter(state: State) -> impl Fn() + Copy {
    let (wanted, timer) = (RwSignal::new(None), StoredValue::new(None::<TimeoutHandle>));
    let lint = async move |text: String, at| {
        let answer = state.ask(Request::Lint { text: text.clone(), at: Some(at) }).await;
        // After an edit, the places are somewhere else.
        if let (Ok(Response::Lint(lint)), Some(editor)) =
            (answer, state.editor.get_value().filter(|it| it.text() == text))
        {
            editor.show_findings(&lint.findings);
            _ = state.trial.with_untracked(|shown| *shown != lint.trial).then(|| state.trial.set(lint.trial));
        }
    };
    state.one_at_a_time(move || wanted.get(), async move |(text, at)| lint(text, at).await);
    move || {
        timer.get_value().inspect(TimeoutHandle::clear);
        let ask = move || state.with_editor(|editor| wanted.set(Some((editor.text(), editor.selection().start()))));
        timer.set_value(set_timeout_with_handle(ask, TYPING_PAUSE).ok());
    }
}

async fn learn_functions(state: State) {
    if let Ok(Response::Functions { functions }) = state.ask(Request::Functions).await {
        state.with_editor(|editor| editor.complete_functions(&functions));
    }
}

fn format_script(state: State) {
    let Some((editor, before)) = state.editor.get_value().map(|editor| (editor.clone(), editor.text())) else { return };
    spawn_local(async move {
        if let Ok(Response::Text { text }) = state.ask(Request::Format { text: before.clone() }).await {
            _ = (editor.text() == before && text != before).then(|| editor.set_text(&text));
        }
    });
}

fn trial(Trial { passing, dropped, failing, is_partial, rows }: Trial) -> impl IntoView {
    let count = |count: u64, words: &str, tone: &str| {
        view! { <span class=format!("badge {}", if count > 0 { tone } else { "plain" })>{format!("{} {words}", format::number(count))}</span> }
    };
    view! {
        <aside class="trial" aria-label="What the constraints would do">
            <p role="status">
                {if is_partial { "Of the first rows: " } else { "With today's rows: " }}
                {count(passing, "pass", "ok")} " " {count(dropped, "dropped", "warn")} " " {count(failing, "fail", "failed")}
            </p>
            {(!rows.rows.is_empty()).then(|| view! { <div class="rows" tabindex="0">{table(&rows)}</div> })}
        </aside>
    }
}

fn history() -> impl IntoView {
    let state = State::get();
    let entry = move |Ran { text, at, has_failed }: Ran| {
        let shown: String = text.chars().take(400).collect();
        view! {
            <li>
                <pre>{shown}</pre>
                <small class:failed=has_failed>{if has_failed { "Failed at " } else { "Ran at " }} {format::minute(at)}</small>
                <button class="closes" on:click=move |_| state.scripts.add(state, None, text.clone())>"Open"</button>
            </li>
        }
    };
    let history = state.scripts.history.get_untracked();
    view! {
        <p class="help" hidden=!history.is_empty()>"What you run from the editor is listed here."</p>
        <ul class="list history">{history.into_iter().map(entry).collect_view()}</ul>
    }
}
