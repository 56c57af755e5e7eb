mod bars;
mod chart;
mod controls;
mod explorer;
mod grid;
mod health;
mod inspector;
mod lessons;
mod monitor;
mod profile;
mod results;
mod runs;
mod schedule_form;
mod schedules;
mod script;
mod share;

pub use controls::{dialog_button, select, sql_button, tabs};
pub use explorer::Explorer;
pub use health::Health;
pub use inspector::Inspector;
pub use lessons::{LessonList, LessonPanel};
pub use monitor::{Filters, Monitor};
pub use results::Results;
pub use schedule_form::Form;
pub use schedules::Schedules;
pub use script::ScriptPanel;
pub use share::Share;

use leptos::prelude::*;

const PREVIEW_ROWS: usize = 1000;

pub fn preview_sql(source: &str) -> String {
    format!("SELECT * FROM {source} LIMIT {PREVIEW_ROWS}")
}

fn dropped_rows_sql(view: &str) -> String {
    format!("SELECT * FROM dropped_rows({})", mlv_api::quote_string(view))
}

pub fn dropped_rows_button(view: &str) -> impl IntoView + use<> {
    sql_button("Dropped rows", dropped_rows_sql(view))
}
