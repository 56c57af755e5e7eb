//! One result set: its rows a page at a time, its columns' profiles, or a chart.

use super::chart::chart;
use super::profile::profiles;
use crate::actions::PAGE_ROWS;
use crate::state::State;
use crate::{browser, format};
use leptos::prelude::*;
use leptos::task::spawn_local;
use mlv_api::{Column, Request, Response, ResultSet, Row};

const SHOWN_CHARS: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Rows,
    Profile,
    Chart,
}

#[component]
pub fn Grid(result: ResultSet, duration_ms: u64) -> impl IntoView {
    let ResultSet { columns, row_count, rows, cursor } = result;
    let (state, page, problem) = (State::get(), RwSignal::new((0, rows)), RwSignal::new(None));
    let (columns, mode, order) =
        (StoredValue::new(columns), RwSignal::new(Mode::Rows), RwSignal::new(None::<(usize, bool)>));
    let (is_held, cursor) = (cursor.is_some(), cursor.unwrap_or_default());
    let show = move |sort: Option<Request>, offset: usize| {
        spawn_local(async move {
            let rows = async {
                if let Some(sort) = sort {
                    state.ask(sort).await?;
                }
                state.ask(Request::Fetch { cursor, offset, limit: PAGE_ROWS }).await
            };
            // The grid may be gone by the time that the page arrives.
            match rows.await {
                Ok(Response::Rows { rows }) => _ = page.try_set((offset, rows)),
                other => _ = problem.try_set(other.err().map(|error| error.message)),
            }
        });
    };
    let header = move |(at, column): (usize, Column)| {
        let own = move || order.get().filter(|(sorted, _)| *sorted == at).map(|(_, descending)| descending);
        let sort = move |_| {
            let descending = own().map_or(Some(false), |descending| (!descending).then_some(true));
            order.set(descending.map(|descending| (at, descending)));
            show(
                Some(Request::Sort { cursor, column: descending.map(|_| at), descending: descending == Some(true) }),
                0,
            )
        };
        let direction = move || own().map(|descending| if descending { "descending" } else { "ascending" });
        view! { <th class:number=column.is_number() aria-sort=direction><button title="Sort" disabled=!is_held on:click=sort>{heading(&column)}</button></th> }
    };
    let contents = move || match mode.get() {
        Mode::Rows => view! {
            <table>
                <thead><tr>{columns.get_value().into_iter().enumerate().map(header).collect_view()}</tr></thead>
                <tbody>{move || page.with(|(_, rows)| columns.with_value(|columns| body(rows, columns)))}</tbody>
            </table>
        }
        .into_any(),
        Mode::Profile => profiles(cursor, columns.get_value(), row_count as u64).into_any(),
        Mode::Chart => chart(columns.get_value(), Signal::derive(move || page.get().1)),
    };
    let download = move |(label, suffix): (&'static str, &'static str)| {
        let save = async move || {
            browser::download(&format!("result.{suffix}"), &state.lake()?.download(cursor, suffix).await?)
        };
        let start =
            move |_| spawn_local(async move { _ = problem.try_set(save().await.err().map(|error| error.message)) });
        view! { <button class="quiet download" title=format!("Download every row as {label}") on:click=start>{label}</button> }
    };
    let choice = move |(label, own): (&'static str, Mode)| {
        view! { <button aria-pressed=move || (mode.get() == own).to_string() on:click=move |_| mode.set(own)>{label}</button> }
    };
    let (is_paged, offset) = (row_count > PAGE_ROWS, move || page.with(|(offset, _)| *offset));
    let extent = move || {
        let [first, last] = [offset() + 1, (offset() + PAGE_ROWS).min(row_count)].map(|row| format::number(row as u64));
        is_paged.then(|| format!("{first} to {last} of "))
    };
    let last_page = row_count.saturating_sub(1) / PAGE_ROWS * PAGE_ROWS;
    let turn = move |(label, sign, pages): (&'static str, &'static str, isize)| {
        let target = move || offset().saturating_add_signed(pages.saturating_mul(PAGE_ROWS as isize)).min(last_page);
        view! { <button aria-label=label title=label disabled=move || target() == offset() on:click=move |_| show(None, target())>{sign}</button> }
    };
    let turns = [("First", "«", isize::MIN), ("Previous", "‹", -1), ("Next", "›", 1), ("Last", "»", isize::MAX)];
    view! {
        <div class="grid" tabindex="0" role="group" aria-label="Result">{contents}</div>
        <div class="pager">
            <p>{extent} {format::counted(row_count as u64, "row")} " in " {format::duration(duration_ms)} " " <span class="failed">{problem}</span></p>
            {is_paged.then(|| view! { <div class="jumps">{turns.map(turn)}</div> })}
            {is_held.then(|| view! {
                <div class="jumps">{[("Table", Mode::Rows), ("Profile", Mode::Profile), ("Chart", Mode::Chart)].map(choice)}</div>
                {[("CSV", "csv"), ("JSON", "json"), ("Parquet", "parquet")].map(download)}
            })}
        </div>
    }
}

/// A few rows that need no pages.
pub fn table(result: &ResultSet) -> impl IntoView + use<> {
    let header =
        result.columns.iter().map(|column| view! { <th class:number=column.is_number()>{heading(column)}</th> });
    view! { <table><thead><tr>{header.collect_view()}</tr></thead><tbody>{body(&result.rows, &result.columns)}</tbody></table> }
}

pub fn heading(column: &Column) -> impl IntoView + use<> {
    view! { {column.name.clone()} <small title=column.type_name.clone()>{column.type_name.clone()}</small> }
}

fn body(rows: &[Row], columns: &[Column]) -> impl IntoView + use<> {
    let is_number: Vec<bool> = columns.iter().map(Column::is_number).collect();
    let has_changes = columns.last().is_some_and(|column| column.name == "_change_type");
    let cell = |(cell, is_number): (&Option<String>, &bool)| {
        let text = format::shortened(cell.as_deref().unwrap_or("NULL"), SHOWN_CHARS);
        view! { <td class:number=*is_number class:null=cell.is_none()><div>{text}</div></td> }
    };
    let row = |cells: &Row| {
        let tone = match cells.last().filter(|_| has_changes).and_then(Option::as_deref) {
            Some("insert" | "update_postimage") => "added",
            Some("delete" | "update_preimage") => "removed",
            _ => "",
        };
        view! { <tr class=tone>{cells.iter().zip(&is_number).map(cell).collect_view()}</tr> }
    };
    rows.iter().map(row).collect_view()
}
