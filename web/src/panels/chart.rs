//! A quick chart of the page of rows that is showing, in their order.

use super::select;
use crate::format;
use leptos::prelude::*;
use mlv_api::{Column, Row};

const LABEL_CHARS: usize = 24;
/// With more points than this, only the ends of the axis are named.
const MAX_LABELS: usize = 12;

pub fn chart(columns: Vec<Column>, rows: Signal<Vec<Row>>) -> AnyView {
    let named = |(at, column): (usize, &Column)| (column.name.clone(), at);
    let numbers: Vec<_> = columns.iter().enumerate().filter(|(_, column)| column.is_number()).map(named).collect();
    let Some((_, last_number)) = numbers.last() else {
        return view! { <p class="empty">"A chart needs a column of numbers."</p> }.into_any();
    };
    let first_label = columns.iter().position(|column| !column.is_number()).unwrap_or(0);
    let is_time = ["date", "timestamp"].iter().any(|kind| columns[first_label].type_name.starts_with(kind));
    let (across, up, is_line) = (RwSignal::new(first_label), RwSignal::new(*last_number), RwSignal::new(is_time));
    view! {
        <div class="quick-chart">
            <div class="actions">
                {select("Kind of chart", is_line, &[("Bars", false), ("Line", true)])}
                "of" {select("Values", up, &numbers)}
                "by" {select("Labels", across, &Vec::from_iter(columns.iter().enumerate().map(named)))}
            </div>
            {move || rows.with(|rows| plot(rows, across.get(), up.get(), is_line.get()))}
        </div>
    }
    .into_any()
}

fn plot(rows: &[Row], across: usize, up: usize, is_line: bool) -> impl IntoView + use<> {
    let value = |row: &Row| row[up].as_ref()?.parse::<f64>().ok().filter(|number| number.is_finite());
    let label = |row: &Row| format::shortened(row[across].as_deref().unwrap_or("NULL"), LABEL_CHARS);
    let (least, greatest) =
        rows.iter().filter_map(value).fold((0.0f64, 0.0f64), |ends, it| (ends.0.min(it), ends.1.max(it)));
    let y = |number: f64| 100.0 * (greatest - number) / (greatest - least).max(f64::MIN_POSITIVE);
    let points = || rows.iter().enumerate().filter_map(|(at, row)| Some((at as f64, row, value(row)?)));
    let bar = |(x, row, number): (f64, &Row, f64)| {
        let tip = format!("{}: {}", label(row), row[up].as_deref().unwrap_or_default());
        view! { <rect x=x + 0.1 width=0.8 y=y(number.max(0.0)) height=(y(number) - y(0.0)).abs()><title>{tip}</title></rect> }
    };
    let line =
        is_line.then(|| Vec::from_iter(points().map(|(x, _, number)| format!("{},{}", x + 0.5, y(number)))).join(" "));
    let is_named = |at: &usize| rows.len() <= MAX_LABELS || *at == 0 || at + 1 == rows.len();
    view! {
        <div class="plot" class:line=is_line>
            <p class="scale"><span>{format::decimal(greatest)}</span><span>{format::decimal(least)}</span></p>
            <svg viewBox=format!("0 0 {} 100", rows.len().max(1)) preserveAspectRatio="none" role="img" aria-label=format!("A chart of {}", format::counted(rows.len() as u64, "row"))>
                {points().map(bar).collect_view()}
                <polyline points=line />
            </svg>
            <p class="axis" class:each={rows.len() <= MAX_LABELS}>{(0..rows.len()).filter(is_named).map(|at| view! { <span>{label(&rows[at])}</span> }).collect_view()}</p>
        </div>
    }
}
