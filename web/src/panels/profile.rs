//! A card for each column of a result, over all of its rows.

use super::grid::heading;
use crate::format;
use crate::state::State;
use leptos::prelude::*;
use leptos::task::spawn_local;
use mlv_api::{Column, Diagnostic, Profile, Request, Response};

const VALUE_CHARS: usize = 28;

pub fn profiles(cursor: u64, columns: Vec<Column>, rows: u64) -> impl IntoView {
    let state = State::get();
    let answers: Vec<RwSignal<Option<Result<Profile, Diagnostic>>>> =
        columns.iter().map(|_| RwSignal::default()).collect();
    let waiting = answers.clone();
    spawn_local(async move {
        for (column, answer) in waiting.into_iter().enumerate().take_while(|(_, answer)| !answer.is_disposed()) {
            let profile = state.ask(Request::Profile { cursor, column }).await;
            answer.try_set(Some(
                profile.map(|it| if let Response::Profile(profile) = it { profile } else { Profile::default() }),
            ));
        }
    });
    let card = |(column, answer): (&Column, RwSignal<_>)| {
        let contents = move || match answer.get() {
            Some(Ok(profile)) => figures(profile, rows).into_any(),
            Some(Err(Diagnostic { message, .. })) => view! { <p class="failed">{message}</p> }.into_any(),
            None => view! { <p class="hint">"Counting…"</p> }.into_any(),
        };
        view! { <figure class="chart" aria-label=column.name.clone()><figcaption>{heading(column)}</figcaption>{contents}</figure> }
    };
    view! { <div class="charts profiles">{columns.iter().zip(answers).map(card).collect_view()}</div> }
}

fn figures(Profile { nulls, distinct, min, max, top, histogram }: Profile, rows: u64) -> impl IntoView {
    let short = |text: Option<String>| text.map(|text| format::shortened(&text, VALUE_CHARS));
    let tallest = histogram.iter().copied().max().unwrap_or(0);
    let bin = |count: &u64| {
        let height = format!("{}%", *count as f64 * 100.0 / tallest as f64);
        view! { <div title=format::counted(*count, "row")>{(*count > 0).then(|| view! { <i class="running" style:height=height></i> })}</div> }
    };
    let common = move |(value, count): (String, u64)| {
        let width = format!("{}%", count as f64 * 75.0 / rows as f64);
        view! { <small>{short(Some(value))}</small><p><i class="running" style:width=width></i>{format::number(count)}</p> }
    };
    view! {
        <p class="hint">{format!("{} distinct, {} NULL", format::number(distinct), format::number(nulls))}</p>
        {match distinct > top.len() as u64 && tallest > 0 {
            true => view! { <div class="columns-of-bars">{histogram.iter().map(bin).collect_view()}</div> }.into_any(),
            false => view! { <div class="histogram">{top.into_iter().map(common).collect_view()}</div> }.into_any(),
        }}
        <p class="axis"><span>{short(min)}</span><span>{short(max)}</span></p>
    }
}
