//! `EXPLAIN REFRESH`: what a refresh would do to each view and why, here and in Fabric.

use super::build::Recipe;
use super::incremental::{self, Choice, POLICY, preference_of};
use super::ingest::Intake;
use super::{Graph, LakeView};
use crate::catalog::TableName;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::rows::Listing;
use crate::statements::Outcome;
use mlv_api::{Forecast, Outlook, Policy};
use mlv_spark::Preference;
use mlv_spark::ast::Refresh;
use std::collections::HashSet;

/// Upstream first.
pub(super) async fn outlooks<'g>(job: &Job, graph: &'g Graph, full: bool) -> Vec<(&'g TableName, Result<Outlook>)> {
    let (mut all, mut stale) = (Vec::new(), HashSet::new());
    for name in graph.order() {
        let stale_parent = graph.parents(name).find(|parent| stale.contains(parent));
        let outlook = outlook(job, &graph.views[name].view, stale_parent, full).await;
        stale.extend(
            (stale_parent.is_some() || outlook.as_ref().is_ok_and(|it| it.own.policy != Policy::NoRefresh))
                .then_some(name),
        );
        all.push((name, outlook));
    }
    all
}

async fn outlook(job: &Job, view: &LakeView, stale_parent: Option<&TableName>, full: bool) -> Result<Outlook> {
    let both = |policy, reason: &str| {
        let forecast = Forecast { policy, reason: reason.into() };
        Outlook {
            own: forecast.clone(),
            fabric: forecast,
            rows_to_read: Some(0),
            bytes_to_read: Some(0),
            source_rows: 0,
            source_bytes: 0,
        }
    };
    // A folder's listing is enough to tell, so its files are not opened.
    if let Some(mut intake) = Intake::of(job, view).await? {
        let outlook = match (full || intake.has_news_for(view).await?, &intake.appends_to) {
            (false, _) => return Ok(both(Policy::NoRefresh, "No new files")),
            (true, Some(_)) => both(Policy::IncrementalRefresh, "There are new files"),
            (true, None) => both(Policy::FullRefresh, if full { "FULL was asked for" } else { "Its files changed" }),
        };
        return Ok(Outlook { rows_to_read: None, bytes_to_read: None, ..outlook });
    }
    let recipe = Recipe::stored(job, view, None).await?;
    let (source_rows, source_bytes) = recipe.source_size();
    let quiet = |reason| Outlook { source_rows, source_bytes, ..both(Policy::NoRefresh, reason) };
    let rebuild = |reason: String| (Policy::FullRefresh, reason, Some((source_rows, source_bytes)));
    let cause = recipe.reason_to_refresh(view).await?;
    let Some(cause) =
        stale_parent.map(|parent| format!("{parent} is refreshed first")).or(cause).or(full.then(String::new))
    else {
        return Ok(quiet("No source changed"));
    };
    let choice = if full {
        Choice::Full("FULL was asked for".into())
    } else {
        incremental::choose(job, view, &recipe, &cause).await?
    };
    let (policy, reason, size) = match (choice, stale_parent) {
        (Choice::Full(reason), _) if !full && preference_of(job, &view.snapshot.metadata)? == Preference::Strict => {
            rebuild(format!("{reason}. Its {POLICY} is strict, so the refresh would fail"))
        }
        (Choice::Full(reason), _) => rebuild(reason),
        (_, Some(_)) => {
            (Policy::IncrementalRefresh, format!("{cause}, and its change is followed unless that is large"), None)
        }
        (Choice::Incremental(analysis), None) => (Policy::IncrementalRefresh, cause, Some(analysis.change_size())),
        (Choice::Unchanged, None) => return Ok(quiet("The clock has not changed its rows")),
    };
    let own = Forecast { policy, reason };
    let fabric = if full { own.clone() } else { incremental::fabric_choice(view, &recipe).await? };
    Ok(Outlook {
        own,
        fabric,
        rows_to_read: size.map(|size| size.0),
        bytes_to_read: size.map(|size| size.1),
        source_rows,
        source_bytes,
    })
}

pub(crate) async fn explain(job: &Job, refresh: Refresh) -> Result<Outcome> {
    let (graph, _) = super::run::select(job, &refresh.scope).await?;
    let rows = outlooks(job, &graph, refresh.full).await;
    fn of<T>((_, outlook): &(&TableName, Result<Outlook>), figure: fn(&Outlook) -> T) -> Option<T> {
        outlook.as_ref().ok().map(figure)
    }
    let listing = Listing::of(&rows)
        .column("view", |(name, _)| name.to_string())
        .column("policy", |row| of(row, |it| it.own.policy.to_string()))
        .column("reason", |(_, outlook)| outlook.as_ref().map_or_else(Error::summary, |it| it.own.reason.clone()))
        .column("rows_to_read", |row| of(row, |it| it.rows_to_read).flatten())
        .column("bytes_to_read", |row| of(row, |it| it.bytes_to_read).flatten())
        .column("source_rows", |row| of(row, |it| it.source_rows))
        .column("source_bytes", |row| of(row, |it| it.source_bytes))
        .column("fabric_policy", |row| of(row, |it| it.fabric.policy.to_string()))
        .column("fabric_reason", |row| of(row, |it| it.fabric.reason.clone()));
    Ok(listing.finish()?.into())
}
