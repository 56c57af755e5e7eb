//! The playground as a whole: its panels, and the file drop that covers them.

use crate::clock::Clock;
use crate::graph::LineagePanel;
use crate::header::{Header, Status};
use crate::panels::{
    Explorer, Filters, Form, Health, Inspector, LessonPanel, Monitor, Results, Schedules, ScriptPanel, tabs,
};
use crate::place::Place;
use crate::state::{Page, State};
use crate::{lakes, server, uploads};
use leptos::ev::DragEvent;
use leptos::prelude::*;

const PAGES: [(Page, &str); 5] = [
    (Page::Workspace, "Workspace"),
    (Page::Inspector, "Inspector"),
    (Page::Monitor, "Monitor"),
    (Page::Health, "Health"),
    (Page::Schedules, "Schedules"),
];

pub fn app(state: State) -> impl IntoView {
    provide_context(state);
    let place = state.place.get_value();
    let is_embedded = place.is_embedded();
    state.perform("Starting the engine", lakes::open(state));

    // Another tab, client or example may have changed the lake meanwhile.
    let catch_up = move || _ = state.busy.with_untracked(Option::is_none).then(|| state.catch_up());
    if !is_embedded {
        window_event_listener(leptos::ev::focus, move |_| catch_up());
    }
    if !is_embedded && !server::is_present() {
        // The fragment says which lake the page is on, and a page is on one for life.
        window_event_listener(leptos::ev::hashchange, |_| _ = location().reload());
    }

    let is_dragging = RwSignal::new(false);
    let drag_over = move |event: DragEvent| {
        if !is_embedded && event.data_transfer().is_some_and(|data| data.types().includes(&"Files".into(), 0)) {
            event.prevent_default();
            is_dragging.set(true);
        }
    };
    let receive = move |event: DragEvent| {
        event.prevent_default();
        is_dragging.set(false);
        event.data_transfer().inspect(|data| uploads::receive_dropped(state, data));
    };
    let pages = Vec::from_iter(PAGES.into_iter().filter(|(page, name)| *page == Page::Workspace || place.shows(name)));
    let (has_toolbar, has_clock) = (pages.len() > 1, place.shows("schedules"));
    let open = move |page| {
        state.page.set(page);
        state.is_report_new.set(false);
    };
    // Made here, so that they outlast a visit to another page.
    let (filters, form) = (Filters::new(), Form::new());
    let is_elsewhere = Memo::new(move |_| state.page.get() != Page::Workspace);
    let lesson = if let Place::Lesson(lesson) = &place { Some(lesson.clone()) } else { None };
    let (shows_results, shows_editor) = (place.shows("results"), place.shows("editor"));
    let hides_results = move || match is_elsewhere.get() {
        true => !state.is_report_new.get(),
        false => !shows_results && state.report.with(|report| report.error.is_none()),
    };
    view! {
        <div class="app" class:embedded=is_embedded aria-busy=move || state.is_busy().to_string() on:dragenter=drag_over on:dragover=drag_over on:pointerenter=move |_| _ = is_embedded.then(catch_up)>
            {(!is_embedded).then(|| view! { <Header /> <server::TokenForm /> })}
            {lesson.map(|lesson| view! { <LessonPanel lesson /> })}
            {place.shows("tables").then(|| view! { <Explorer /> })}
            {has_toolbar.then(|| view! {
                <div class="toolbar">{tabs("Pages", move || pages.iter().map(|(page, name)| (*page, name.to_string())).collect(), move || state.page.get(), open)} {has_clock.then(|| view! { <Clock /> })}</div>
            })}
            <div class="main" role=(!is_embedded).then_some("main") class:paged=move || is_elsewhere.get()>
                {shows_editor.then(|| view! { <ScriptPanel /> })}
                {place.shows("lineage").then(|| view! { <LineagePanel /> })}
                {move || match state.page.get() {
                    Page::Workspace => ().into_any(),
                    Page::Inspector => view! { <Inspector /> }.into_any(),
                    Page::Monitor => view! { <Monitor filters /> }.into_any(),
                    Page::Health => view! { <Health /> }.into_any(),
                    Page::Schedules => view! { <Schedules form /> }.into_any(),
                }}
                <section class="panel output" hidden=hides_results>
                    <div class="bar" hidden=move || is_embedded && shows_editor && !is_elsewhere.get()>
                        <h2>"Results"</h2>
                        <p class="hint"></p>
                        {(is_embedded && !shows_editor).then(|| view! { <Status /> })}
                        <button class="close" aria-label="Close the results" hidden=move || !is_elsewhere.get() on:click=move |_| state.is_report_new.set(false)>"×"</button>
                    </div>
                    <div class="pane"><Results /></div>
                </section>
            </div>
            <div class="drop" hidden=move || !is_dragging.get() on:drop=receive on:dragleave=move |_| is_dragging.set(false)>
                <p>"Drop data files, SQL, notebooks, folders or a zipped lake"</p>
            </div>
        </div>
    }
}
