//! The playground. It knows the engine only as `mlv-api` messages, and every button runs SQL that it shows.

mod actions;
mod app;
mod clock;
mod editor;
mod engine;
mod format;
mod lakes;
mod layout;
mod panels;
mod sample;
mod server;
mod state;
mod uploads;

fn main() {
    console_error_panic_hook::set_once();
    if let Some(placeholder) = leptos::prelude::document().get_element_by_id("loading") {
        placeholder.remove();
    }
    leptos::mount::mount_to_body(app::App);
}
