mod details;
mod explorer;
mod grid;
mod lineage;
mod results;
mod runs;

pub use explorer::Explorer;
pub use lineage::LineagePanel;
pub use results::Results;
pub use runs::Runs;

use crate::state::State;
use leptos::prelude::*;

const PREVIEW_ROWS: usize = 1000;

fn preview_sql(source: &str) -> String {
    format!("SELECT * FROM {source} LIMIT {PREVIEW_ROWS}")
}

/// A button that runs SQL, and shows it on hover.
fn sql_button(label: &'static str, sql: String) -> impl IntoView {
    let (state, title) = (State::get(), sql.clone());
    view! { <button title=title disabled=move || state.is_busy() on:click=move |_| state.run_sql(sql.clone())>{label}</button> }
}
