//! The page: its header, its panels, and the file drop that covers them.

use crate::clock::Clock;
use crate::editor::Editor;
use crate::panels::{Explorer, Filters, Form, Health, LineagePanel, Monitor, Results, Schedules};
use crate::state::{Page, Saved, State};
use crate::{lakes, sample, server, uploads};
use leptos::ev::DragEvent;
use leptos::html;
use leptos::prelude::*;

#[component]
pub fn App() -> impl IntoView {
    let state = State::new();
    provide_context(state);
    state.perform("Starting the engine", lakes::open(state));

    // Another tab or client may have changed the lake meanwhile.
    window_event_listener(leptos::ev::focus, move |_| {
        if state.busy.with_untracked(Option::is_none) {
            state.catch_up()
        }
    });

    let is_dragging = RwSignal::new(false);
    let drag_over = move |event: DragEvent| {
        if event.data_transfer().is_some_and(|data| data.types().includes(&"Files".into(), 0)) {
            event.prevent_default();
            is_dragging.set(true);
        }
    };
    let receive = move |event: DragEvent| {
        event.prevent_default();
        is_dragging.set(false);
        event.data_transfer().inspect(|data| uploads::receive_dropped(state, data));
    };
    let tab = move |(page, label): (Page, &'static str)| {
        let open = move |_| {
            state.page.set(page);
            state.is_report_new.set(false);
        };
        view! { <button role="tab" aria-selected=move || (state.page.get() == page).to_string() on:click=open>{label}</button> }
    };
    let pages = [
        (Page::Workspace, "Workspace"),
        (Page::Monitor, "Monitor"),
        (Page::Health, "Health"),
        (Page::Schedules, "Schedules"),
    ];
    // Made here, so that they outlast a visit to another page.
    let (filters, form) = (Filters::new(), Form::new());
    let is_elsewhere = Memo::new(move |_| state.page.get() != Page::Workspace);
    view! {
        <div class="app" aria-busy=move || state.is_busy().to_string() on:dragenter=drag_over on:dragover=drag_over>
            <Header />
            <server::TokenForm />
            <Explorer />
            <div class="toolbar"><div class="tabs" role="tablist">{pages.map(tab)}</div><Clock /></div>
            <main class:paged=move || is_elsewhere.get()>
                <Script />
                <LineagePanel />
                {move || match state.page.get() {
                    Page::Workspace => ().into_any(),
                    Page::Monitor => view! { <Monitor filters /> }.into_any(),
                    Page::Health => view! { <Health /> }.into_any(),
                    Page::Schedules => view! { <Schedules form /> }.into_any(),
                }}
                <section class="panel output" hidden=move || is_elsewhere.get() && !state.is_report_new.get()>
                    <div class="bar">
                        <h2>"Results"</h2>
                        <p class="hint"></p>
                        <button class="close" aria-label="Close the results" hidden=move || !is_elsewhere.get() on:click=move |_| state.is_report_new.set(false)>"×"</button>
                    </div>
                    <div class="pane"><Results /></div>
                </section>
            </main>
            <div class="drop" hidden=move || !is_dragging.get() on:drop=receive on:dragleave=move |_| is_dragging.set(false)>
                <p>"Drop data files, folders, SQL or a zipped lake"</p>
            </div>
        </div>
    }
}

#[component]
fn Picker(label: &'static str, takes_folder: bool) -> impl IntoView {
    let (state, picker) = (State::get(), NodeRef::<html::Input>::new());
    let picked = move |_| {
        picker.get().inspect(|input| {
            uploads::receive_picked(state, input.files());
            input.set_value("");
        });
    };
    picker.on_load(move |input| input.set_webkitdirectory(takes_folder));
    view! {
        <input type="file" multiple hidden node_ref=picker on:change=picked />
        <button disabled=move || state.is_busy() on:click=move |_| _ = picker.get().inspect(|input| input.click())>{label}</button>
    }
}

#[component]
fn Header() -> impl IntoView {
    let state = State::get();
    let is_busy = move || state.is_busy();
    view! {
        <header>
            <img src="icon.svg" alt="" width="22" height="22" />
            <h1>"mlv" <span>"Materialized Lake Views"</span></h1>
            <p class="status" role="status" class:busy=is_busy>{move || state.busy.get()}</p>
            <button hidden=move || !is_busy() on:click=move |_| state.cancel()>"Stop"</button>
            {server::is_present().then(|| view! { <p class="badge running">"On the server"</p> })}
            <Show when=move || !state.is_stored.get() && lakes::published_url().is_none()>
                <p class="badge warn">"This browser gives no storage: the lake ends with this page"</p>
            </Show>
            {lakes::published_url().map(|_| view! { <p class="badge warn">"Published lake: changes are not kept"</p> })}
            <Picker label="Add files" takes_folder=false />
            <Picker label="Add folder" takes_folder=true />
            <button disabled=is_busy title="Everything, as a zip" on:click=move |_| lakes::export(state, false)>"Download lake"</button>
            <button disabled=is_busy title="A zip of the current rows, for a static host" on:click=move |_| lakes::export(state, true)>"Publish"</button>
            <Show when=lakes::is_in_this_browser>
                <button disabled=is_busy on:click=move |_| sample::reset(state, lakes::wants_simulated_clock())>"Reset"</button>
            </Show>
        </header>
    }
}

#[component]
fn Script() -> impl IntoView {
    let (state, host, is_saved) = (State::get(), NodeRef::<html::Div>::new(), RwSignal::new(true));
    host.on_load(move |host| {
        let text =
            Saved::SCRIPT.get().unwrap_or(if server::is_present() { server::SCRIPT } else { sample::SCRIPT }.into());
        let save = move |text: String| is_saved.set(Saved::SCRIPT.set(&mlv_api::mask_secrets(&text)));
        state.editor.set_value(Some(Editor::new(&host, &text, save, move || state.run_editor())));
    });
    view! {
        <section class="panel script">
            <div class="bar">
                <h2>"SQL"</h2>
                <Show when=move || !is_saved.get()><p class="badge warn">"Not saved"</p></Show>
                <p class="hint">"Ctrl+Enter runs the selection, or everything"</p>
                <button class="primary" disabled=move || state.is_busy() on:click=move |_| state.run_editor()>"Run"</button>
            </div>
            <div class="editor" node_ref=host></div>
        </section>
    }
}
