//! The lake's schedules, beside the form that makes one.

use super::results::{add_to_script, failure};
use super::schedule_form::{Form, ScheduleForm};
use super::sql_button;
use crate::format;
use crate::state::State;
use leptos::prelude::*;
use mlv_api::{Request, Response, Schedule};

#[component]
pub fn Schedules(form: Form) -> impl IntoView {
    let (state, schedules, error) = (State::get(), RwSignal::new(Vec::new()), RwSignal::new(None));
    // The next times move on with the clock.
    let minute = Memo::new(move |_| state.simulated_time.get().map(|now| now / 60_000));
    state.watch(
        move || minute.with(|_| Request::Schedules),
        move |answer| {
            error.try_set(answer.as_ref().err().cloned());
            if let Ok(Response::Schedules { schedules: all }) = answer {
                schedules.try_set(all);
            }
        },
    );
    let key = |schedule: &Schedule| format!("{:?}", Schedule { next_run: None, ..schedule.clone() });
    view! {
        <div class="page schedules">
            <section class="panel">
                <div class="bar"><h2>"Schedules"</h2><p class="hint">"In SQL: sys.schedules"</p></div>
                <div class="scroller">
                    {move || error.get().map(failure)}
                    <Show when=move || schedules.with(Vec::is_empty)><p class="empty">"This lake has no schedules yet."</p></Show>
                    <For each=move || schedules.get() key=key children=move |own| schedule(own, schedules) />
                </div>
            </section>
            <ScheduleForm form />
        </div>
    }
}

fn schedule(own: Schedule, all: RwSignal<Vec<Schedule>>) -> impl IntoView {
    let (name, id, is_paused) = (own.sql_name(), own.id.clone(), own.is_paused);
    let next = move || match all.with(|all| all.iter().find(|other| other.id == id)?.next_run) {
        Some(next) => view! { <span class="badge ok">{format!("Next at {}", format::minute(next))}</span> },
        None => view! { <span class="badge warn">{if is_paused { "Paused" } else { "Ended" }.to_owned()}</span> },
    };
    let bounds = [("from", &own.starts), ("until", &own.ends)];
    let bounds =
        bounds.into_iter().filter_map(|(word, time)| Some(format!(", {word} {}", time.as_ref()?.replace('T', " "))));
    let (label, verb) = if is_paused { ("Resume", "RESUME") } else { ("Pause", "PAUSE") };
    let (state, drop_sql) = (State::get(), format!("DROP SCHEDULE {name}"));
    let (title, question) = (drop_sql.clone(), format!("Drop the schedule {name}, with its script?"));
    let drop_it = move |_| {
        if crate::browser::confirm(&question) {
            state.run_sql(drop_sql.clone())
        }
    };
    view! {
        <article class="schedule" aria-label=own.name.clone()>
            <div class="heading"><h3>{own.name.clone()}</h3> {next}</div>
            <p><code>{own.timing.to_string()}</code> " " <small>{own.time_zone.clone()} {bounds.collect::<String>()}</small></p>
            <p class="help">{own.comment.clone()}</p>
            <details><summary>"Script"</summary><pre>{own.script.clone()}</pre></details>
            <div class="actions">
                {sql_button("Run now", format!("RUN SCHEDULE {name}"))}
                {sql_button(label, format!("ALTER SCHEDULE {name} {verb}"))}
                {add_to_script(&own.create_statement())}
                <button title=title disabled=move || state.is_busy() on:click=drop_it>"Drop"</button>
            </div>
        </article>
    }
}
