//! What an editor shows before a script runs, and `EXPLAIN` of a statement that may break views.

use super::items::{self, Item};
use super::rehearsal::Rehearsal;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::rows::text_column;
use crate::statements::{Outcome, counted};
use crate::views;
use futures::future::{Either, select};
use mlv_api::{CellFormat, Lint, Severity, SourceFile, Trial};
use mlv_spark::ast::{CreateLakeView, Statement};
use std::pin::pin;
use std::time::Duration;

/// After this long a trial shows what it has, and after twice as long it is given up.
const TRIAL_MS: u64 = 1000;
const TRIAL_ROWS: u64 = 50;

pub(crate) async fn lint(job: &Job, text: String, at: Option<usize>) -> Result<Lint> {
    let files = [SourceFile { text, ..SourceFile::default() }];
    let (loaded, mut rehearsal) = (items::load(job, &files), Rehearsal::new(job, false));
    for item in &loaded.items {
        rehearsal.take(item).await?;
    }
    rehearsal.warn_of_breaks().await?;
    let mut findings = rehearsal.findings;
    super::locate(&files, &mut findings);
    let at = at.map(|at| crate::engine::byte_offset(&files[0].text, at));
    let trial = match loaded.items.iter().find_map(|item| Some((item, constrained_at(item, at?)?))) {
        Some((item, create)) if findings.iter().all(|it| !is_error_in(it, item)) => trial(&item.job(job), create).await,
        _ => None,
    };
    Ok(Lint { findings, trial })
}

pub(crate) async fn refuse_breaks(job: &Job, text: &str) -> Result<()> {
    let may_break = |word: &&str| ["REPLACE", "DROP", "ALTER"].iter().any(|verb| word.eq_ignore_ascii_case(verb));
    if !mlv_spark::words(text).iter().any(may_break) {
        return Ok(());
    }
    let findings = lint(job, text.into(), None).await?.findings.into_iter().map(|finding| finding.diagnostic);
    let breaks: Vec<String> = findings.filter(|it| it.class == Lint::BREAKS).map(|it| it.message).collect();
    if breaks.is_empty() {
        Ok(())
    } else {
        Err(Error::new(Lint::BREAKS, breaks.join("\n")).with_help("Nothing has run."))
    }
}

fn is_error_in(finding: &mlv_api::Finding, item: &Item) -> bool {
    let is_inside = finding.diagnostic.span.is_some_and(|span| (item.span.start..item.span.end).contains(&span.start));
    finding.severity == Severity::Error && is_inside
}

fn constrained_at(item: &Item, at: usize) -> Option<&CreateLakeView> {
    let Ok(Statement::CreateLakeView(create)) = &item.statement else { return None };
    let is_remote =
        create.query.text.contains("://") || create.files.iter().flatten().any(|it| it.value.contains("://"));
    let is_here = (create.name.span.end + 1..create.query.query.span.start).contains(&at);
    (is_here && !is_remote && !create.constraints.is_empty()).then_some(create)
}

/// `None` if the query cannot run yet, or gives no rows in time.
async fn trial(job: &Job, create: &CreateLakeView) -> Option<Trial> {
    let work = pin!(views::try_constraints(job, create, TRIAL_ROWS, TRIAL_MS));
    let Either::Left((Ok((trial, rows)), _)) =
        select(work, job.lake.host.sleep(Duration::from_millis(2 * TRIAL_MS))).await
    else {
        return None;
    };
    let page = rows.render(CellFormat::Text, &job.context.settings, 0, usize::MAX).ok()?;
    Some(Trial { rows: rows.result(page, None), ..trial })
}

pub(crate) async fn explain_impact(job: &Job, statement: Statement) -> Result<Outcome> {
    let mut rehearsal = Rehearsal::new(job, false);
    rehearsal.take(&Item::unwritten(statement, job.context.clone())).await?;
    if let Some(finding) = rehearsal.findings.pop() {
        return Err(Error::from(finding.diagnostic).unplaced());
    }
    let message = format!("It would break {}", counted(rehearsal.warn_of_breaks().await?.len() as u64, "view"));
    let problems: Vec<String> = rehearsal.findings.into_iter().map(|finding| finding.diagnostic.message).collect();
    Ok(Outcome { message: Some(message), ..text_column("problem", &problems)?.into() })
}
