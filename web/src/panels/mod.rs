mod charts;
mod details;
mod explorer;
mod grid;
mod health;
mod lineage;
mod monitor;
mod results;
mod runs;
mod schedule_form;
mod schedules;

pub use explorer::Explorer;
pub use health::Health;
pub use lineage::LineagePanel;
pub use monitor::{Filters, Monitor};
pub use results::Results;
pub use schedule_form::Form;
pub use schedules::Schedules;

use crate::state::State;
use leptos::prelude::*;

const PREVIEW_ROWS: usize = 1000;

fn preview_sql(source: &str) -> String {
    format!("SELECT * FROM {source} LIMIT {PREVIEW_ROWS}")
}

/// A button that runs SQL, and shows it on hover.
pub fn sql_button(label: &'static str, sql: String) -> impl IntoView {
    let (state, title) = (State::get(), sql.clone());
    view! { <button title=title disabled=move || state.is_busy() on:click=move |_| state.run_sql(sql.clone())>{label}</button> }
}

fn dropped_rows_button(view: &str) -> impl IntoView + use<> {
    sql_button("Dropped rows", format!("SELECT * FROM dropped_rows({})", mlv_api::quote_string(view)))
}

/// A menu whose choices are known beforehand.
pub fn select<T>(label: &'static str, chosen: RwSignal<T>, choices: &'static [(&'static str, T)]) -> impl IntoView
where
    T: Clone + PartialEq + Send + Sync + 'static,
{
    let change = move |event| {
        let name = event_target_value(&event);
        choices.iter().filter(|(text, _)| *text == name).for_each(|(_, value)| chosen.set(value.clone()));
    };
    let option = move |(text, value): &'static (&str, T)| view! { <option prop:selected=move || chosen.get() == *value>{*text}</option> };
    view! { <select aria-label=label on:change=change>{choices.iter().map(option).collect_view()}</select> }
}
