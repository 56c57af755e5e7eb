//! Writes a `CREATE SCHEDULE` from a form, and shows when it would fire.

use super::results::add_to_script;
use super::select;
use crate::state::State;
use leptos::prelude::*;
use mlv_api::{Request, Response, Script, Timing, maintenance_script, quote_string};

#[derive(Clone, Copy, PartialEq)]
enum Repeat {
    Minutes,
    Hours,
    Daily,
    Weekly,
    Monthly,
    Cron,
}

const REPEATS: [(&str, Repeat); 6] = [
    ("By the minute", Repeat::Minutes),
    ("By the hour", Repeat::Hours),
    ("Daily", Repeat::Daily),
    ("Weekly", Repeat::Weekly),
    ("Monthly", Repeat::Monthly),
    ("Cron", Repeat::Cron),
];
const REFRESH: &str = "REFRESH MATERIALIZED LAKE VIEWS";

#[derive(Clone, Copy)]
pub struct Form {
    name: RwSignal<String>,
    repeat: RwSignal<Repeat>,
    every: RwSignal<String>,
    time: RwSignal<String>,
    weekdays: [RwSignal<bool>; 7],
    day: RwSignal<String>,
    cron: RwSignal<String>,
    zone: RwSignal<String>,
    starts: RwSignal<String>,
    ends: RwSignal<String>,
    script: RwSignal<String>,
}

fn browser_zone() -> Option<String> {
    let options = js_sys::Intl::DateTimeFormat::new(&js_sys::Array::new(), &js_sys::Object::new()).resolved_options();
    js_sys::Reflect::get(&options, &"timeZone".into()).ok()?.as_string()
}

impl Form {
    pub fn new() -> Self {
        let text = |text: &str| RwSignal::new(text.to_owned());
        Self {
            name: text("morning_refresh"),
            repeat: RwSignal::new(Repeat::Daily),
            every: text("1"),
            time: text("06:30"),
            weekdays: std::array::from_fn(|day| RwSignal::new(day == 0)),
            day: text("1"),
            cron: text("30 6 * * MON-FRI"),
            zone: text(&browser_zone().unwrap_or("UTC".into())),
            starts: text(""),
            ends: text(""),
            script: text(REFRESH),
        }
    }

    /// Whatever is typed stays a name, a number or a string. Only the script is SQL.
    fn sql(self) -> String {
        let number = |text: RwSignal<String>| text.get().parse::<u32>().unwrap_or(0);
        let at = quote_string(&self.time.get());
        let timing = match self.repeat.get() {
            Repeat::Minutes => format!("EVERY {} MINUTES", number(self.every)),
            Repeat::Hours => format!("EVERY {} HOURS", number(self.every)),
            Repeat::Daily => format!("DAILY AT {at}"),
            Repeat::Weekly => {
                let days = Timing::WEEKDAYS.iter().zip(self.weekdays).filter(|(_, is_on)| is_on.get());
                format!("WEEKLY ON {} AT {at}", Vec::from_iter(days.map(|(day, _)| day[..3].to_uppercase())).join(", "))
            }
            Repeat::Monthly => format!("MONTHLY ON {} AT {at}", number(self.day)),
            Repeat::Cron => format!("CRON {}", quote_string(&self.cron.get())),
        };
        let clauses = [("TIME ZONE", self.zone), ("STARTS", self.starts), ("ENDS", self.ends)].map(|(words, value)| {
            value.with(|value| {
                if value.is_empty() { String::new() } else { format!("\n  {words} {}", quote_string(value.trim())) }
            })
        });
        let script = self.script.get();
        let script = script.trim().trim_end_matches(';');
        let is_block = script.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("BEGIN"));
        let script = if script.contains(';') && !is_block { format!("BEGIN\n{script};\nEND") } else { script.into() };
        format!(
            "CREATE SCHEDULE {} {timing}{}\nAS {script}",
            mlv_api::quote_identifier(self.name.get().trim()),
            clauses.concat()
        )
    }
}

#[component]
pub fn ScheduleForm(form: Form) -> impl IntoView {
    let (state, times) = (State::get(), RwSignal::new(Ok(Vec::new())));
    let sql = Memo::new(move |_| form.sql());
    state.watch(
        move || Request::Sql(Script { text: format!("EXPLAIN {}", sql.get()), is_single: true, ..Script::default() }),
        move |answer| {
            times.try_set(match answer {
                Ok(Response::Sql(mlv_api::ScriptOutcome { error: Some(error), .. })) | Err(error) => Err(error),
                Ok(Response::Sql(outcome)) => Ok(outcome
                    .result_sets()
                    .flat_map(|result| &result.rows)
                    .filter_map(|row| row.last()?.clone())
                    .collect()),
                Ok(_) => Ok(Vec::new()),
            });
        },
    );
    let unless = move |repeats: &'static [Repeat]| move || !repeats.contains(&form.repeat.get());
    let weekday = |(day, is_on): (&&'static str, RwSignal<bool>)| view! { <label><input type="checkbox" bind:checked=is_on /> {&day[..3]}</label> };
    let preview = move || match times.get() {
        Ok(times) if times.is_empty() => view! { <p class="help">"It would never fire."</p> }.into_any(),
        Ok(times) => {
            view! { <ul>{times.into_iter().map(|time| view! { <li>{time}</li> }).collect_view()}</ul> }.into_any()
        }
        Err(error) => view! { <p class="failed">{error.message} " " {error.help}</p> }.into_any(),
    };
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        state.run_sql(sql.get());
    };
    view! {
        <section class="panel">
            <div class="bar"><h2>"New schedule"</h2></div>
            <div class="scroller">
                <form id="schedule" class="fields" on:submit=submit>
                    <label>"Name" <input bind:value=form.name spellcheck="false" /></label>
                    <label>"Repeat" {select("Repeat", form.repeat, &REPEATS)}</label>
                    <label hidden=unless(&[Repeat::Minutes, Repeat::Hours])>{move || if form.repeat.get() == Repeat::Hours { "Hours between runs" } else { "Minutes between runs" }} <input type="number" min="1" bind:value=form.every /></label>
                    <label hidden=unless(&[Repeat::Monthly])>"Day of the month" <input type="number" min="1" max="31" bind:value=form.day /></label>
                    <label hidden=unless(&[Repeat::Daily, Repeat::Weekly, Repeat::Monthly])>"At" <input type="time" bind:value=form.time /></label>
                    <label hidden=unless(&[Repeat::Cron])>"Pattern" <input bind:value=form.cron spellcheck="false" /></label>
                    <div class="weekdays" hidden=unless(&[Repeat::Weekly])>{Timing::WEEKDAYS.iter().zip(form.weekdays).map(weekday).collect_view()}</div>
                    <label>"Time zone" <input bind:value=form.zone spellcheck="false" /></label>
                    <label>"Starts (optional)" <input type="datetime-local" bind:value=form.starts /></label>
                    <label>"Ends (optional)" <input type="datetime-local" bind:value=form.ends /></label>
                    <label class="whole">"Script" <textarea rows="3" spellcheck="false" bind:value=form.script></textarea></label>
                </form>
                <div class="actions">
                    <small>"Start from"</small>
                    <button on:click=move |_| form.script.set(REFRESH.into())>"Refresh all views"</button>
                    <button on:click=move |_| form.script.set(maintenance_script(None))>"Maintain all tables"</button>
                </div>
                <h3>"Next times"</h3>
                <div class="next-times">{preview}</div>
                <pre class="written" tabindex="0">{sql}</pre>
                <div class="actions">
                    <button class="primary" form="schedule" disabled=move || state.is_busy() || times.with(Result::is_err)>"Create"</button>
                    {move || add_to_script(&sql.get())}
                </div>
            </div>
        </section>
    }
}
