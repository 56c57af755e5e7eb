//! One result set, a page at a time.

use crate::actions::PAGE_ROWS;
use crate::format;
use crate::state::State;
use leptos::prelude::*;
use leptos::task::spawn_local;
use mlv_api::{Request, Response, ResultSet, Row};

const SHOWN_CHARS: usize = 2000;

#[component]
pub fn Grid(result: ResultSet, duration_ms: u64) -> impl IntoView {
    let ResultSet { columns, row_count, rows, cursor } = result;
    let (state, page, problem) = (State::get(), RwSignal::new((0, rows)), RwSignal::new(None));
    let turn_to = move |offset: usize| {
        spawn_local(async move {
            // The grid may be gone by the time that the page arrives.
            match state.ask(Request::Fetch { cursor: cursor.unwrap_or_default(), offset, limit: PAGE_ROWS }).await {
                Ok(Response::Rows { rows }) => _ = page.try_set((offset, rows)),
                Ok(_) => {}
                Err(error) => _ = problem.try_set(Some(error.message)),
            }
        });
    };
    let download = move |(label, suffix): (&'static str, &'static str)| {
        let save = async move || {
            crate::lakes::save(
                &format!("result.{suffix}"),
                &state.lake()?.download(cursor.unwrap_or_default(), suffix).await?,
            )
        };
        let start =
            move |_| spawn_local(async move { _ = problem.try_set(save().await.err().map(|error| error.message)) });
        view! { <button hidden=cursor.is_none() title=format!("Download every row as {label}") on:click=start>{label}</button> }
    };
    let is_paged = row_count > PAGE_ROWS;
    let offset = move || page.with(|(offset, _)| *offset);
    let is_number: Vec<bool> = columns.iter().map(mlv_api::Column::is_number).collect();
    let header = columns.into_iter().map(|column| view! { <th class:number=column.is_number()>{column.name.clone()} <small title=column.type_name.clone()>{column.type_name.clone()}</small></th> });
    let body = move || page.with(|(_, rows)| rows.iter().map(|cells| row(cells, &is_number)).collect_view());
    let extent = move || match is_paged {
        true => format!(
            "{} to {} of ",
            format::number(offset() as u64 + 1),
            format::number((offset() + PAGE_ROWS).min(row_count) as u64)
        ),
        false => String::new(),
    };
    let is_last_page = move || offset() + PAGE_ROWS >= row_count;
    view! {
        <div class="grid" tabindex="0">
            <table>
                <thead><tr>{header.collect_view()}</tr></thead>
                <tbody>{body}</tbody>
            </table>
        </div>
        <div class="pager">
            <p>{extent} {format::counted(row_count as u64, "row")} " in " {format::duration(duration_ms)} " " <span class="failed">{problem}</span></p>
            {[("CSV", "csv"), ("JSON", "json"), ("Parquet", "parquet")].map(download)}
            <button hidden=!is_paged disabled=move || offset() == 0 on:click=move |_| turn_to(offset().saturating_sub(PAGE_ROWS))>"Previous"</button>
            <button hidden=!is_paged disabled=is_last_page on:click=move |_| turn_to(offset() + PAGE_ROWS)>"Next"</button>
        </div>
    }
}

fn row(cells: &Row, is_number: &[bool]) -> impl IntoView + use<> {
    let cell = |(cell, is_number): (&Option<String>, &bool)| {
        let mut text = cell.clone().unwrap_or("NULL".into());
        if let Some((end, _)) = text.char_indices().nth(SHOWN_CHARS) {
            text.replace_range(end.., "…");
        }
        view! { <td class:number=*is_number class:null=cell.is_none()><div>{text}</div></td> }
    };
    view! { <tr>{cells.iter().zip(is_number).map(cell).collect_view()}</tr> }
}
