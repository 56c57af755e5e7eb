//! Every table's health, with the evidence and histograms, and what maintenance made of them.

use super::results::failure;
use crate::format;
use crate::state::State;
use leptos::prelude::*;
use mlv_api::{HISTOGRAMS, Request, Response, TableHealth, maintenance_script};

#[derive(Clone, Copy)]
struct Tables {
    now: RwSignal<Vec<TableHealth>>,
    /// As they were when maintenance was started, until its outcome arrives.
    at_start: StoredValue<Vec<TableHealth>>,
    /// Empty unless `now` is that outcome, so that a later load does not pass for maintenance.
    before: StoredValue<Vec<TableHealth>>,
    /// Those that the user has opened or closed, against what their health suggests.
    toggled: RwSignal<Vec<String>>,
}

#[component]
pub fn Health() -> impl IntoView {
    let (state, error) = (State::get(), RwSignal::new(None));
    let tables = Tables {
        now: RwSignal::default(),
        at_start: StoredValue::default(),
        before: StoredValue::default(),
        toggled: RwSignal::default(),
    };
    state.watch(
        || Request::Health { table: None },
        move |answer| {
            error.try_set(answer.as_ref().err().cloned());
            if let Ok(Response::Health { tables: now }) = answer {
                // The rows are drawn after this, and only those that differ.
                if tables.now.try_with_untracked(|shown| *shown != now) == Some(true) {
                    tables.before.set_value(tables.at_start.get_value());
                    tables.now.set(now);
                }
                tables.at_start.try_set_value(Vec::new());
            }
        },
    );
    let heading = move || {
        let (flagged, all) =
            tables.now.with(|all| (all.iter().filter(|it| !it.anomalies.is_empty()).count(), all.len()));
        match all {
            0 => "Health".into(),
            _ => format!("{} of {} healthy", all - flagged, format::counted(all as u64, "table")),
        }
    };
    let numbers = ["Files", "Size", "Stored rows", "Deleted rows", "Version", "Checkpoint"]
        .map(|name| view! { <th class="number">{name}</th> });
    view! {
        <section class="panel page health">
            <div class="bar">
                <h2>{heading}</h2>
                <p class="hint">"In SQL: sys.table_health, or EXEC sys.sp_get_table_health_metrics 'table'"</p>
                {maintain_button(tables, None)}
            </div>
            <div class="scroller">
                {move || error.get().map(failure)}
                <table>
                    <thead><tr><th>"Table"</th><th>"Health"</th>{numbers}<td></td></tr></thead>
                    <For each=move || tables.now.get() key=|now| format!("{now:?}") children=move |now| table(tables, now) />
                </table>
            </div>
        </section>
    }
}

fn maintain_button(tables: Tables, table: Option<&str>) -> impl IntoView + use<> {
    let (state, script, is_for_all) = (State::get(), maintenance_script(table), table.is_none());
    let title = script.clone();
    let maintain = move |_| {
        tables.at_start.set_value(tables.now.get());
        state.run_for_button(script.clone(), true);
    };
    view! {
        <button class:primary=is_for_all title=title disabled=move || state.is_busy() on:click=maintain>
            {if is_for_all { "Maintain all" } else { "Maintain" }}
        </button>
    }
}

fn table(tables: Tables, now: TableHealth) -> impl IntoView {
    let then =
        tables.before.with_value(|all| all.iter().find(|then| then.table == now.table && **then != now).cloned());
    let (name, needs_a_look) =
        (StoredValue::new(now.table.clone()), !now.anomalies.is_empty() || now.problem.is_some());
    let is_notable = needs_a_look || then.is_some();
    let is_open = move || tables.toggled.with(|names| names.contains(&name.get_value())) != is_notable;
    let toggle = move |_| {
        tables.toggled.update(|names| match names.iter().position(|other| *other == name.get_value()) {
            Some(at) => drop(names.remove(at)),
            None => names.push(name.get_value()),
        })
    };
    let cell = |figure: fn(&TableHealth) -> String| {
        let earlier = then.as_ref().map(figure).filter(|earlier| *earlier != figure(&now));
        view! { <td class="number">{earlier.map(|earlier| view! { <small>{earlier} " → "</small> })} {figure(&now)}</td> }
    };
    let cells = [
        cell(|it| format::number(it.files)),
        cell(|it| format::size(it.bytes)),
        cell(|it| format::number(it.physical_rows)),
        cell(|it| format::number(it.deleted_rows)),
        cell(|it| it.version.to_string()),
        cell(|it| it.checkpoint_version.map_or("none".into(), |version| version.to_string())),
    ];
    let evidence = now
        .anomalies
        .iter()
        .map(|it| view! { <p><b>{format!("{} (code {})", it.description, it.code)}</b> " " {it.evidence.clone()}</p> });
    view! {
        <tbody>
            <tr>
                <td><button class="twist" aria-label=format!("Histograms of {}", now.table) aria-expanded=move || is_open().to_string() on:click=toggle></button> {now.table.clone()}</td>
                <td><span class=if needs_a_look { "badge warn" } else { "badge ok" }>{now.verdict()}</span></td>
                {cells}
                <td class="number">{now.problem.is_none().then(|| maintain_button(tables, Some(&now.table)))}</td>
            </tr>
            <tr hidden=move || !is_open()>
                <td colspan="9" class="evidence">
                    {evidence.collect_view()}
                    {now.problem.clone().map(|problem| view! { <p class="failed">{problem}</p> })}
                    <div class="charts">{(0..HISTOGRAMS.len()).map(|at| histogram(at, &now, then.as_ref())).collect_view()}</div>
                </td>
            </tr>
        </tbody>
    }
}

fn histogram(at: usize, now: &TableHealth, then: Option<&TableHealth>) -> impl IntoView + use<> {
    let most = then.into_iter().chain([now]).flat_map(|it| it.histograms[at]).max().unwrap_or(0).max(1);
    let bin = |(bin, (label, _)): (usize, &(&'static str, u64))| {
        let bar = |(health, tone): (&TableHealth, &'static str)| {
            let count = health.histograms[at][bin];
            let width = format!("{}%", count as f64 * 75.0 / most as f64);
            (count > 0).then(|| view! { <p><i class=tone style:width=width></i> {format::number(count)}</p> })
        };
        view! { <small>{*label}</small> <div>{then.map(|then| (then, "plain")).into_iter().chain([(now, "running")]).map(bar).collect_view()}</div> }
    };
    view! {
        <figure class="chart">
            <figcaption>{HISTOGRAMS[at].title}</figcaption>
            <div class="histogram">{HISTOGRAMS[at].bins.iter().enumerate().map(bin).collect_view()}</div>
            {then.map(|_| view! { <p class="legend"><span class="plain">"Before"</span><span class="running">"After"</span></p> })}
        </figure>
    }
}
