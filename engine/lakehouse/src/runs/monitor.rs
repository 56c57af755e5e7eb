//! A period's runs in figures.

use super::{DAY_MS, history, insights};
use crate::error::Result;
use crate::job::Job;
use itertools::Itertools;
use mlv_api::{Day, Monitor, Policy, Run, RunFilter, Status, Totals, Violations};
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub(crate) async fn monitor(job: &Job, filter: &RunFilter) -> Result<Monitor> {
    let all = history::newest(&job.lake, usize::MAX).await?;
    let (now, length) = (job.started_ms(), i64::from(filter.days.clamp(1, history::KEPT_DAYS)) * DAY_MS);
    let search = filter.search.trim().to_lowercase();
    let between = |from: i64, to: i64| {
        all.iter().filter(|run| from < run.started_at && run.started_at <= to && mentions(run, &search)).collect_vec()
    };
    let (runs, before) = (between(now - length, i64::MAX), between(now - 2 * length, now - length));

    let first_day = (now - length + 1).div_euclid(DAY_MS);
    let day_count = (now.div_euclid(DAY_MS) - first_day + 1) as usize;
    let day_of = |run: &Run| ((run.started_at.div_euclid(DAY_MS) - first_day) as usize).min(day_count - 1);
    let by_day = runs.iter().copied().into_group_map_by(|run| day_of(run));
    let day = |at: usize| Day {
        date: chrono::DateTime::from_timestamp_millis((first_day + at as i64) * DAY_MS)
            .unwrap_or_default()
            .date_naive()
            .to_string(),
        totals: totals(by_day.get(&at).map_or(&[], Vec::as_slice)),
    };

    // A full refresh counts every bad row again, so a day's sum would say how often the view ran.
    let mut broken: BTreeMap<(&String, &String), Vec<u64>> = BTreeMap::new();
    for (run, view) in runs.iter().flat_map(|run| run.views.iter().map(move |view| (run, view))) {
        for count in view.violations.iter().filter(|count| count.rows > 0) {
            let days = broken.entry((&view.view, &count.constraint)).or_insert_with(|| vec![0; day_count]);
            days[day_of(run)] = days[day_of(run)].max(count.rows);
        }
    }
    let violations = broken.into_iter().map(|((view, constraint), rows)| Violations {
        view: view.clone(),
        constraint: constraint.clone(),
        rows,
    });

    let listed = runs.iter().filter(|run| filter.status.is_none_or(|only| run.status == only)).collect_vec();
    Ok(Monitor {
        matching: listed.len(),
        runs: listed.into_iter().take(filter.limit).map(|run| Run::clone(run)).collect(),
        totals: totals(&runs),
        previous: totals(&before),
        days: (0..day_count).map(day).collect(),
        violations: violations.sorted_by_key(|counts| Reverse(counts.rows.iter().max().copied())).collect(),
        insights: insights(job, &all).await?,
    })
}

fn mentions(run: &Run, search: &str) -> bool {
    let mut names = [&run.id, &run.trigger].into_iter().chain(run.views.iter().map(|view| &view.view));
    search.is_empty() || names.any(|name| name.to_lowercase().contains(search))
}

fn totals(runs: &[&Run]) -> Totals {
    let with = |status| runs.iter().filter(move |run| run.status == status);
    let views = || runs.iter().flat_map(|run| &run.views).filter(|view| view.status == Status::Completed);
    let refreshes = |policy| views().filter(|view| view.policy == Some(policy)).count() as u64;
    Totals {
        completed: with(Status::Completed).count() as u64,
        failed: with(Status::Failed).count() as u64,
        skipped: with(Status::Skipped).count() as u64,
        canceled: with(Status::Canceled).count() as u64,
        completed_ms: with(Status::Completed).map(|run| run.duration_ms).sum(),
        full_refreshes: refreshes(Policy::FullRefresh),
        incremental_refreshes: refreshes(Policy::IncrementalRefresh),
        no_refreshes: refreshes(Policy::NoRefresh),
    }
}
