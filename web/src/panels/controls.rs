//! Controls that several panels use.

use crate::state::State;
use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::JsCast;

/// A button that runs SQL, and shows it on hover.
pub fn sql_button(label: &'static str, sql: String) -> impl IntoView {
    let (state, title) = (State::get(), sql.clone());
    view! { <button title=title disabled=move || state.is_busy() on:click=move |_| state.run_sql(sql.clone())>{label}</button> }
}

/// A menu whose choices are known beforehand.
pub fn select<T>(label: &'static str, chosen: RwSignal<T>, choices: &[(impl ToString, T)]) -> AnyView
where
    T: Clone + PartialEq + Send + Sync + 'static,
{
    let values: Vec<T> = choices.iter().map(|(_, value)| value.clone()).collect();
    let change = move |event| {
        _ = event_target_value(&event)
            .parse()
            .ok()
            .and_then(|at: usize| values.get(at))
            .map(|it| chosen.set(it.clone()))
    };
    let option = |(at, (text, value)): (usize, &(_, T))| {
        let value = value.clone();
        view! { <option value=at prop:selected=move || chosen.get() == value>{ToString::to_string(text)}</option> }
    };
    view! { <select aria-label=label on:change=change>{choices.iter().enumerate().map(option).collect_view()}</select> }
        .into_any()
}

/// The arrow keys move among them.
pub fn tabs<T: Copy + PartialEq + Send + Sync + 'static>(
    label: &'static str,
    all: impl Fn() -> Vec<(T, String)> + Send + Sync + 'static,
    chosen: impl Fn() -> T + Copy + Send + Sync + 'static,
    choose: impl Fn(T) + Copy + Send + Sync + 'static,
) -> impl IntoView {
    let all = Memo::new(move |_| all());
    let step = |event: leptos::ev::KeyboardEvent| {
        let tab = event_target::<web_sys::Element>(&event);
        let next = match event.key().as_str() {
            "ArrowRight" => tab.next_element_sibling(),
            "ArrowLeft" => tab.previous_element_sibling(),
            _ => None,
        };
        next.map(JsCast::unchecked_into::<web_sys::HtmlElement>)
            .inspect(|next| _ = next.focus().map(|()| next.click()));
    };
    let tab = move |(value, name): (T, String)| {
        let is_chosen = move || chosen() == value;
        view! {
            <button role="tab" aria-selected=move || is_chosen().to_string() tabindex=move || if is_chosen() { 0 } else { -1 } on:click=move |_| choose(value) on:keydown=step>{name}</button>
        }
    };
    view! { <div class="tabs" role="tablist" aria-label=label>{move || all.get().into_iter().map(tab).collect_view()}</div> }
}

/// Its contents are made afresh each time that it opens. A button among them of the class `closes` closes it.
pub fn dialog_button<V: IntoView + 'static>(label: String, title: &'static str, contents: fn() -> V) -> impl IntoView {
    let (dialog, is_open) = (NodeRef::<html::Dialog>::new(), RwSignal::new(false));
    let open = move |_| {
        is_open.set(true);
        dialog.get().inspect(|dialog| _ = dialog.show_modal());
    };
    let click = move |event: leptos::ev::MouseEvent| {
        let target = event_target::<web_sys::Element>(&event);
        if target.tag_name() == "DIALOG" || matches!(target.closest(".closes"), Ok(Some(_))) {
            dialog.get().inspect(|dialog| dialog.close());
        }
    };
    view! {
        <button aria-haspopup="dialog" on:click=open>{label}</button>
        <dialog aria-label=title node_ref=dialog on:click=click on:close=move |_: web_sys::Event| is_open.set(false)>
            <div class="sheet">
                <div class="heading"><h2>{title}</h2><button class="close closes" aria-label="Close">"×"</button></div>
                {move || is_open.get().then(contents)}
            </div>
        </dialog>
    }
}
