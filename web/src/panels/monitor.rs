//! How the pipeline has been doing: figures, trends, insights and the runs themselves.

use super::bars::{Series, stacked};
use super::results::failure;
use super::{dropped_rows_button, runs, select};
use crate::format;
use crate::state::State;
use leptos::prelude::*;
use mlv_api::{Insight, Request, Response, RunFilter, Status, Totals, Violations};

const PERIODS: [(&str, u32); 3] = [("Last 24 hours", 1), ("Last 7 days", 7), ("Last 30 days", 30)];
const STATUSES: [(&str, Option<Status>); 6] = [
    ("Any status", None),
    ("Running", Some(Status::InProgress)),
    ("Completed", Some(Status::Completed)),
    ("Failed", Some(Status::Failed)),
    ("Skipped", Some(Status::Skipped)),
    ("Canceled", Some(Status::Canceled)),
];
const RUNS_IN_A_PAGE: usize = 30;

#[derive(Clone, Copy)]
pub struct Filters {
    days: RwSignal<u32>,
    status: RwSignal<Option<Status>>,
    search: RwSignal<String>,
}

impl Filters {
    pub fn new() -> Self {
        Self { days: RwSignal::new(7), status: RwSignal::default(), search: RwSignal::default() }
    }
}

#[component]
pub fn Monitor(filters: Filters) -> impl IntoView {
    let (state, monitor, error) = (State::get(), RwSignal::new(mlv_api::Monitor::default()), RwSignal::new(None));
    let Filters { days, status, search } = filters;
    let limit = RwSignal::new(RUNS_IN_A_PAGE);
    state.watch(
        move || {
            Request::Monitor(RunFilter {
                days: days.get(),
                status: status.get(),
                search: search.get(),
                limit: limit.get(),
            })
        },
        move |answer| {
            error.try_set(answer.as_ref().err().cloned());
            if let Ok(Response::Monitor(new)) = answer {
                monitor.try_set(new);
            }
        },
    );
    let has_answered = |monitor: &mlv_api::Monitor| !monitor.days.is_empty();
    let unlisted = move || monitor.with(|it| it.matching - it.runs.len());
    view! {
        <section class="panel page monitor">
            <div class="bar">
                {select("Period", days, &PERIODS)}
                {select("Status", status, &STATUSES)}
                <input type="search" aria-label="Search runs" placeholder="View, schedule or id" bind:value=search />
                <p class="hint">"In SQL: sys.runs, sys.view_runs, sys.steps, sys.insights and dbo.sys_dq_metrics"</p>
            </div>
            <div class="scroller">
                {move || error.get().map(failure)}
                {move || monitor.with(|it| has_answered(it).then(|| summary(it)))}
                <h3>"Runs " <small>{move || format::number(monitor.with(|it| it.matching) as u64)}</small></h3>
                <div class="runs">
                    <Show when=move || monitor.with(|it| has_answered(it) && it.runs.is_empty())><p class="empty">"No run matches. A refresh, a script or a schedule makes one."</p></Show>
                    <For each=move || monitor.with(|it| it.runs.clone()) key=|run| (run.id.clone(), run.status == Status::InProgress) children=runs::run />
                </div>
                <button class="more" hidden=move || unlisted() == 0 on:click=move |_| limit.update(|limit| *limit += 2 * RUNS_IN_A_PAGE)>"Show more"</button>
            </div>
        </section>
    }
}

fn summary(monitor: &mlv_api::Monitor) -> impl IntoView + use<> {
    let figure = |name: &'static str, value: fn(&Totals) -> Option<String>| {
        let before = value(&monitor.previous).filter(|_| monitor.previous.finished() > 0);
        view! {
            <div class="figure">
                <small>{name}</small>
                <b>{value(&monitor.totals).unwrap_or("–".into())}</b>
                <small>{before.map(|before| format!("Period before: {before}"))}</small>
            </div>
        }
    };
    let dates: Vec<String> = monitor.days.iter().map(|day| day.date.clone()).collect();
    let series = |name, tone, value: fn(&Totals) -> u64| Series {
        name,
        tone,
        values: monitor.days.iter().map(|day| value(&day.totals)).collect(),
    };
    let statuses = [
        series("Completed", "ok", |it| it.completed),
        series("Failed", "failed", |it| it.failed),
        series("Skipped", "warn", |it| it.skipped),
        series("Canceled", "plain", |it| it.canceled),
    ];
    let policies = [
        series("Full", "running", |it| it.full_refreshes),
        series("Incremental", "ok", |it| it.incremental_refreshes),
        series("No refresh", "plain", |it| it.no_refreshes),
    ];
    let durations = [series("Average", "running", |it| it.mean_ms().unwrap_or(0))];
    view! {
        <div class="figures">
            {figure("Finished runs", |it| Some(format::number(it.finished())))}
            {figure("Success rate", |it| it.success_percent().map(|percent| format!("{:.1}%", (percent * 10.0).floor() / 10.0)))}
            {figure("Average duration", |it| it.mean_ms().map(format::duration))}
            {figure("Failed runs", |it| Some(format::number(it.failed)))}
        </div>
        {monitor.insights.iter().cloned().map(insight).collect_view()}
        <div class="charts">
            {stacked("Runs a day", &dates, &statuses, format::number)}
            {stacked("Average duration", &dates, &durations, format::duration)}
            {stacked("Refreshes by policy", &dates, &policies, format::number)}
        </div>
        {(!monitor.violations.is_empty()).then(|| view! {
            <h3>"Violations " <small>"the most rows in one refresh, by day"</small></h3>
            <table class="violations"><tbody>{monitor.violations.iter().map(|counts| violations(counts, &dates)).collect_view()}</tbody></table>
        })}
    }
}

fn insight(Insight { view, title, evidence, advice }: Insight) -> impl IntoView {
    view! { <div class="insight"><p><b>{title}</b> " " <code>{view}</code></p><p>{evidence}</p><p class="help">{advice}</p></div> }
}

fn violations(counts: &Violations, dates: &[String]) -> impl IntoView + use<> {
    let most = counts.rows.iter().copied().max().unwrap_or(0);
    let day = |(rows, date): (&u64, &String)| {
        let height = format!("{}%", *rows as f64 * 100.0 / most.max(1) as f64);
        view! { <div title=format!("{date}: {}", format::counted(*rows, "row"))>{(*rows > 0).then(|| view! { <i class="warn" style:height=height></i> })}</div> }
    };
    view! {
        <tr>
            <td>{counts.view.clone()}</td>
            <td><code>{counts.constraint.clone()}</code></td>
            <td class="wide"><div class="columns-of-bars">{counts.rows.iter().zip(dates).map(day).collect_view()}</div></td>
            <td class="number">{format!("up to {}", format::counted(most, "row"))}</td>
            <td>{dropped_rows_button(&counts.view)}</td>
        </tr>
    }
}
