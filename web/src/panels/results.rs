//! What the last script or button did: its messages, its error, and its result sets.

use super::grid::Grid;
use super::sql_button;
use crate::format;
use crate::state::{Offer, Page, Report, State};
use leptos::prelude::*;
use mlv_api::{Diagnostic, ResultSet};

#[component]
pub fn Results() -> impl IntoView {
    let state = State::get();
    move || {
        let Report { sql, statements, hides_rows, messages, notices, error, offers, project, insist } =
            state.report.get();
        let is_blank = statements.is_empty() && notices.is_empty() && error.is_none() && offers.is_empty();
        let is_silent = sql.is_none()
            && notices.is_empty()
            && error.is_none()
            && offers.is_empty()
            && statements.iter().all(|it| it.message.is_none());
        let done = |(at, statement): (usize, &mlv_api::StatementOutcome)| {
            let (message, time) = (statement.message.clone()?, format::duration(statement.duration_ms));
            let inner = messages.get(at).into_iter().flatten().filter(|inner| **inner != message).cloned();
            Some(
                view! { {inner.map(|inner| view! { <li>{inner}</li> }).collect_view()} <li>{message.clone()} <small>{time}</small></li> },
            )
        };
        let messages = statements.iter().enumerate().filter_map(done).collect_view();
        let results = statements
            .into_iter()
            .filter(|_| !hides_rows)
            .filter_map(|statement| Some((statement.result?, statement.duration_ms)))
            .collect();
        view! {
            {is_blank.then(|| view! { <p class="empty" hidden=move || state.is_busy()>"Run the script, and what it gives appears here."</p> })}
            <div class="log" tabindex="0" role="group" aria-label="Messages" hidden=is_silent>
                {error.map(failure)}
                {insist.map(|insist| view! { <div class="sql"><button on:click=move |_| insist()>"Run anyway"</button></div> })}
                {project.map(project_buttons)}
                {offers.into_iter().map(offer).collect_view()}
                <ul>{notices.into_iter().map(|notice| view! { <li class="notice">{notice}</li> }).collect_view()} {messages}</ul>
                {sql.map(ran)}
            </div>
            {result_sets(results)}
        }
    }
}

pub(super) fn failure(error: Diagnostic) -> impl IntoView {
    let place = error.location.map(|location| format!("line {}, column {}", location.line, location.column));
    let form = (error.class == "MLV_SECRET_MISSING").then(|| secret_form(&error.message));
    view! {
        <div class="error" role="alert">
            <p><code>{error.class}</code> <small>{place}</small></p>
            <p class="message">{error.message}</p>
            {error.help.map(|help| view! { <p class="help">{help}</p> })}
            {form}
        </div>
    }
}

pub(super) fn add_to_script(sql: &str) -> impl IntoView + use<> {
    let (state, sql) = (State::get(), format!("{};", sql.trim_end_matches(';')));
    let add = move |_| {
        state.page.set(Page::Workspace);
        state.with_editor(|editor| editor.append(&sql));
    };
    view! { <button hidden=state.place.with_value(|place| !place.shows("editor") || place.is_read_only()) on:click=add>"Add to script"</button> }
}

fn ran(sql: String) -> impl IntoView {
    view! { <div class="sql"><pre>{sql.clone()}</pre> {add_to_script(&sql)}</div> }
}

fn project_buttons(folder: String) -> impl IntoView {
    let verbs =
        [("Check", "CHECK", ""), ("Test", "TEST", ""), ("Dry run", "APPLY", " DRY RUN"), ("Apply", "APPLY", "")];
    let buttons = verbs.map(|(label, verb, rest)| {
        sql_button(label, format!("{verb} PROJECT {}{rest}", mlv_api::quote_string(&folder)))
    });
    view! { <div class="sql"><pre>{folder.clone()} " is in the lake, as a project."</pre> {buttons}</div> }
}

fn offer(Offer { path, sql, preview }: Offer) -> impl IntoView {
    let load = |sql: String| view! { <div class="sql"><pre>{sql.clone()}</pre> {sql_button("Load it", sql.clone())} {add_to_script(&sql)}</div> };
    let next_step = if preview.is_ok() {
        "This loads it into a table, starting with the rows below:"
    } else {
        "It cannot be read as it stands:"
    };
    view! {
        <p class="offer"><b>{path}</b> " is in the lake. " {next_step}</p>
        {preview.clone().err().map(failure)}
        {sql.map(load)}
        {preview.ok().map(|result| view! { <div class="preview"><Grid result duration_ms=0 /></div> })}
    }
}

/// The engine's message names the secret in backquotes.
fn secret_form(message: &str) -> impl IntoView + use<> {
    let (state, field) = (State::get(), NodeRef::<leptos::html::Input>::new());
    let name = message.split("secret `").nth(1).and_then(|rest| rest.split('`').next()).unwrap_or_default().to_owned();
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let (name, value) = (name.clone(), field.get().map(|field| field.value()).unwrap_or_default());
        state.perform("Keeping the secret", async move {
            state.lake()?.set_secret(&name, &value).await?;
            let until = if crate::server::is_present() {
                "the server stops, for all its clients"
            } else {
                "you leave the page"
            };
            Ok(Report::notice(&format!("`{name}` is held until {until}. Run the statement again.")))
        });
    };
    view! {
        <form class="secret" on:submit=submit>
            <input type="password" aria-label="Secret" placeholder="The address with its key" autocomplete="off" node_ref=field />
            <button>"Use"</button>
        </form>
    }
}

/// Opens on the last.
fn result_sets(results: Vec<(ResultSet, u64)>) -> impl IntoView {
    let (count, chosen) = (results.len(), RwSignal::new(results.len().saturating_sub(1)));
    let choice = move |at: usize| {
        view! { <button aria-pressed=move || (chosen.get() == at).to_string() on:click=move |_| chosen.set(at)>{format!("Result {}", at + 1)}</button> }
    };
    let grid =
        move || results.get(chosen.get()).cloned().map(|(result, duration_ms)| view! { <Grid result duration_ms /> });
    view! {
        {(count > 1).then(|| view! { <div class="choices">{(0..count).map(choice).collect_view()}</div> })}
        {grid}
    }
}
