//! What is worth a look now: a view that keeps failing, one whose source has other columns, one that has slowed.

use super::{duration_text, time_text};
use crate::catalog::TableName;
use crate::error::Result;
use crate::job::Job;
use crate::planning::Version;
use crate::views::Graph;
use crate::write::columns_of;
use itertools::Itertools;
use mlv_api::{Insight, Policy, Run, Status, ViewRun};

/// As in Fabric.
const FAILURES_IN_A_ROW: usize = 3;
/// The newest refreshes, whose median is set against that of those before them.
const RECENT: usize = 3;
const BASELINE: std::ops::RangeInclusive<usize> = 5..=100;
const SLOWER_BY_FACTOR: u64 = 2;
/// Anything less is a busy machine.
const SLOWER_BY_MS: u64 = 1000;

/// `runs` has the newest first.
pub(crate) async fn insights(job: &Job, runs: &[Run]) -> Result<Vec<Insight>> {
    let graph = Graph::of_lake(job).await?;
    let by_view = runs.iter().flat_map(|run| &run.views).into_group_map_by(|view| &view.view);
    let mut found = Vec::new();
    for (name, node) in &graph.views {
        let view = name.to_string();
        let history = by_view.get(&view).map_or(&[][..], Vec::as_slice);
        found.extend(failures(&view, history));
        for source in node.sources.keys() {
            let Some(read) = node.view.state.sources.get(&source.to_string()) else { continue };
            // A source that cannot be read is lineage's to report.
            let changes = column_changes(job, source, read).await.unwrap_or_default();
            found.extend((!changes.is_empty()).then(|| Insight {
                view: view.clone(),
                title: "Source schema changed".into(),
                evidence: format!("Since the last good refresh, {source} has {}.", changes.join(", ")),
                advice: format!("VALIDATE MATERIALIZED LAKE VIEW {view} shows whether its query still runs."),
            }));
        }
        found.extend(slowing(&view, history));
    }
    Ok(found)
}

fn failures(view: &str, history: &[&ViewRun]) -> Option<Insight> {
    let attempts = history.iter().filter(|run| matches!(run.status, Status::Completed | Status::Failed));
    let failed = attempts.take_while(|run| run.status == Status::Failed).collect_vec();
    let error = failed.first()?.error.as_ref().filter(|_| failed.len() >= FAILURES_IN_A_ROW)?;
    Some(Insight {
        view: view.into(),
        title: "Consecutive failures".into(),
        evidence: format!(
            "Its last {} refreshes failed, since {}. [{}] {}",
            failed.len(),
            time_text(failed.last()?.started_at),
            error.class,
            error.message
        ),
        advice: error
            .help
            .clone()
            .unwrap_or("It and the views below it keep their last good rows until that is mended.".into()),
    })
}

async fn column_changes(job: &Job, source: &TableName, read: &Version) -> Result<Vec<String>> {
    let now = match job.pins.get(source).await? {
        Some(object) => job.pins.rows_of(&object).await?,
        None => None,
    };
    let Some(now) = now.filter(|now| now.version != read.version || now.metadata.id != read.id) else {
        return Ok(Vec::new());
    };
    if now.metadata.id != read.id {
        return Ok(vec!["been dropped and made again".into()]);
    }
    let (old, new) = (columns_of(&now.at_version(read.version).await?.schema), columns_of(&now.schema));
    let changed = old.iter().filter_map(|column| match new.iter().find(|other| other.name == column.name) {
        None => Some(format!("lost `{}`", column.name)),
        Some(other) if other.ty != column.ty => {
            Some(format!("changed `{}` from {} to {}", column.name, column.ty.sql(), other.ty.sql()))
        }
        Some(_) => None,
    });
    let gained = new.iter().filter(|column| old.iter().all(|other| other.name != column.name));
    Ok(changed.chain(gained.map(|column| format!("gained `{}`", column.name))).collect())
}

fn slowing(view: &str, history: &[&ViewRun]) -> Option<Insight> {
    let did_work = |run: &&&ViewRun| run.status == Status::Completed && run.policy != Some(Policy::NoRefresh);
    let times = history.iter().filter(did_work).map(|run| run.duration_ms).take(RECENT + BASELINE.end()).collect_vec();
    let (recent, before) = times.split_at_checked(RECENT).filter(|(_, before)| BASELINE.contains(&before.len()))?;
    let median = |times: &[u64]| times.iter().sorted().nth(times.len() / 2).copied();
    let (now, usual) = (median(recent)?, median(before)?);
    (now >= usual * SLOWER_BY_FACTOR && now >= usual + SLOWER_BY_MS).then(|| Insight {
        view: view.into(),
        title: "Duration regression".into(),
        evidence: format!(
            "Its last {RECENT} refreshes took about {}, and the {} before them {}.",
            duration_text(now),
            before.len(),
            duration_text(usual)
        ),
        advice: "See whether its sources have grown, and look for small files in sys.table_health.".into(),
    })
}
