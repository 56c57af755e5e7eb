//! The list of lessons, and the one that is being done.

use crate::browser::Saved;
use crate::content::Lesson;
use crate::place::link;
use crate::state::State;
use leptos::prelude::*;
use leptos::task::spawn_local;
use std::collections::BTreeSet;

fn passed() -> BTreeSet<String> {
    Saved::called("lessons").get().unwrap_or_default()
}

fn address(lesson: &Lesson) -> String {
    link("./", &[("lesson", Some(&lesson.name))])
}

#[component]
pub fn LessonList() -> impl IntoView {
    let (lessons, passed) = (State::get().content.with_value(|content| content.lessons.clone()), passed());
    let entry = |(number, lesson): (usize, Lesson)| {
        view! {
            <li>
                <a class="closes" href=address(&lesson)><b>{format!("{number}. {}", lesson.title)}</b><small>{lesson.summary.clone()}</small></a>
                {passed.contains(&lesson.name).then(|| view! { <span class="badge ok">"Done"</span> })}
            </li>
        }
    };
    view! {
        <p class="help">"Each takes a few minutes, in a scratch lake of its own."</p>
        <ul class="list">{(1..).zip(lessons).map(entry).collect_view()}</ul>
    }
}

#[component]
pub fn LessonPanel(lesson: Lesson) -> impl IntoView {
    let (state, verdict) = (State::get(), RwSignal::new(None::<Vec<String>>));
    let all = state.content.with_value(|content| content.lessons.clone());
    let at = all.iter().position(|other| other.name == lesson.name).unwrap_or(0);
    let onward =
        all.get(at + 1).map_or((link("./", &[]), "That was the last. Try it in your own lake".into()), |next| {
            (address(next), format!("Next: {}", next.title))
        });
    let Lesson { name, title, prose, task, hint, solution, check, .. } = lesson;
    let check = move |_| {
        let (name, check) = (name.clone(), check.clone());
        verdict.set(None);
        spawn_local(async move {
            let wrong: Vec<String> = match state.quietly(check).await {
                Ok(rows) => rows.into_iter().filter_map(|row| row.into_iter().next()?).collect(),
                Err(error) => vec![error.message],
            };
            if wrong.is_empty() {
                Saved::called("lessons").set(&Vec::from_iter(passed().into_iter().chain([name])));
            }
            verdict.set(Some(wrong));
        });
    };
    let told = move || {
        verdict.get().map(|wrong| match wrong.is_empty() {
            true => view! { <div class="verdict ok"><b>"That's it."</b> <a href=onward.0.clone()>{onward.1.clone()}</a></div> }.into_any(),
            false => view! { <div class="verdict warn"><b>"Not yet."</b> {wrong.into_iter().take(2).map(|it| view! { <p>{it}</p> }).collect_view()}</div> }.into_any(),
        })
    };
    let (shows_hint, is_busy) = (RwSignal::new(false), move || state.is_busy());
    view! {
        <aside class="panel lesson" aria-label="Lesson">
            <div class="scroller" tabindex="0">
                <p class="hint">{format!("Lesson {} of {}", at + 1, all.len())}</p>
                <h2>{title}</h2>
                <div class="prose" inner_html=prose></div>
                <div class="task"><h3>"Your task"</h3><div class="prose" inner_html=task></div></div>
            </div>
            <div class="checking">
                <div class="prose hinted" hidden=move || !shows_hint.get() inner_html=hint></div>
                <div role="status">{told}</div>
                <div class="actions">
                    <button class="primary" disabled=is_busy on:click=check>"Check"</button>
                    <button aria-expanded=move || shows_hint.get().to_string() on:click=move |_| shows_hint.update(|shows| *shows = !*shows)>"Hint"</button>
                    <button title="Open it in a new tab" on:click=move |_| state.scripts.add(state, Some("Solution"), solution.clone())>"Solution"</button>
                    <button class="quiet" on:click=|_| _ = location().reload()>"Start over"</button>
                </div>
            </div>
        </aside>
    }
}
