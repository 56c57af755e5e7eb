//! The lake's clock: the controls of a simulated one, and the ticking that fires schedules on either kind.

use crate::panels::select;
use crate::state::{Report, State};
use crate::{format, lakes, server};
use leptos::prelude::*;
use leptos::task::spawn_local;
use mlv_api::{Request, Response, Script};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(500);
const TICKS_A_SECOND: u32 = 2;
/// A lake on real time is asked for due schedules this seldom.
const REAL_TIME_TICKS: u32 = 4;
/// Each in simulated seconds to a real one.
const SPEEDS: [(&str, u32); 5] =
    [("1 min/s", 60), ("10 min/s", 600), ("1 hour/s", 3600), ("6 hours/s", 21_600), ("1 day/s", 86_400)];
const JUMPS: [(&str, &str); 4] =
    [("+1 hour", "1 HOUR"), ("+1 day", "1 DAY"), ("+1 week", "7 DAYS"), ("+30 days", "30 DAYS")];

/// Runs beside whatever the user is doing, and shows only a failure that stops the clock.
async fn tick(state: State, text: String) {
    let Ok(lake) = state.lake() else { return };
    let request = Request::Sql(Script { text, ..Script::default() });
    let (has_run, error) = match lake.send(&request, None, move |event| state.overhear(event)).await {
        Ok(Response::Sql(outcome)) => (outcome.result_sets().any(|result| result.row_count > 0), outcome.error.clone()),
        other => (false, other.err()),
    };
    if let Some(error) = error.filter(|_| state.is_playing.get_untracked()) {
        state.is_playing.set(false);
        state.show(Report::failure(mlv_api::Diagnostic { location: None, ..error }));
    }
    if has_run {
        state.catch_up();
    }
}

#[component]
pub fn Clock() -> impl IntoView {
    let (state, speed) = (State::get(), RwSignal::new(3600));
    let (ticks, is_advancing) = (StoredValue::new(0), StoredValue::new(false));
    let is_simulated = Memo::new(move |_| state.simulated_time.get().is_some());
    let on_tick = move || {
        ticks.set_value((ticks.get_value() + 1) % REAL_TIME_TICKS);
        if !is_simulated.get_untracked() {
            // A server fires its own.
            if ticks.get_value() == 0 && state.revision.get_untracked() > 0 && !server::is_present() {
                spawn_local(tick(state, "RUN DUE SCHEDULES".into()));
            }
        } else if state.is_playing.get_untracked()
            && state.busy.with_untracked(Option::is_none)
            && !is_advancing.get_value()
        {
            is_advancing.set_value(true);
            spawn_local(async move {
                tick(state, format!("ADVANCE CLOCK BY INTERVAL {} SECONDS", speed.get_untracked() / TICKS_A_SECOND))
                    .await;
                is_advancing.set_value(false);
            });
        }
    };
    set_interval(on_tick, TICK);

    let jump = move |(label, interval): (&'static str, &str)| {
        crate::panels::sql_button(label, format!("ADVANCE CLOCK BY INTERVAL {interval}"))
    };
    let switch = move |label: &'static str, to_simulated: bool| {
        state.place.with_value(|place| place.record().is_some()).then(|| view! {
            <button class="quiet" title="A lake keeps its kind of clock, so this starts a new one" disabled=move || state.is_busy() on:click=move |_| lakes::start_afresh(state, to_simulated)>{label}</button>
        })
    };
    let real = move || view! { <p class="hint">"Real time: schedules fire while " {if server::is_present() { "the server runs" } else { "this page is open" }}</p> {switch("Simulate…", true)} };
    view! {
        <div class="clock" role="group" aria-label="Clock" hidden=move || state.revision.get() == 0>
            <Show when=move || is_simulated.get() fallback=real>
                <p class="hint">"Simulated"</p>
                <time datetime=move || state.simulated_time.get().map(format::iso_time)>{move || state.simulated_time.get().map(format::minute)}</time>
                <button class="play" on:click=move |_| state.is_playing.update(|playing| *playing = !*playing)>
                    {move || if state.is_playing.get() { "Pause" } else { "Play" }}
                </button>
                {select("Speed", speed, &SPEEDS)}
                <div class="jumps">{JUMPS.map(jump)}</div>
                {switch("Real time…", false)}
            </Show>
        </div>
    }
}
