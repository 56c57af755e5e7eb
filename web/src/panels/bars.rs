//! Bar charts, drawn with plain elements.

use leptos::prelude::*;

pub struct Series {
    pub name: &'static str,
    /// The style class that colours it.
    pub tone: &'static str,
    pub values: Vec<u64>,
}

/// A column for each label, with the series stacked in it.
pub fn stacked(
    title: &'static str,
    labels: &[String],
    series: &[Series],
    text: fn(u64) -> String,
) -> impl IntoView + use<> {
    let total = |at: usize| series.iter().map(|one| one.values[at]).sum::<u64>();
    let tallest = (0..labels.len()).map(total).max().unwrap_or(0);
    let column = |(at, label): (usize, &String)| {
        let present = || series.iter().filter(move |one| one.values[at] > 0);
        let tip = present().fold(label.clone(), |tip, one| format!("{tip}\n{}: {}", one.name, text(one.values[at])));
        let part = |one: &Series| view! { <i class=one.tone style:height=format!("{}%", one.values[at] as f64 * 100.0 / tallest as f64)></i> };
        view! { <div title=tip>{present().map(part).collect_view()}</div> }
    };
    let shown = series.iter().filter(|one| series.len() > 1 && one.values.iter().any(|value| *value > 0));
    view! {
        <figure class="chart">
            <figcaption>{title} <small>{(tallest > 0).then(|| format!("up to {}", text(tallest)))}</small></figcaption>
            <div class="columns-of-bars">{labels.iter().enumerate().map(column).collect_view()}</div>
            <p class="axis"><span>{labels.first().cloned()}</span><span>{labels.last().cloned()}</span></p>
            <p class="legend">{shown.map(|one| view! { <span class=one.tone>{one.name}</span> }).collect_view()}</p>
        </figure>
    }
}
