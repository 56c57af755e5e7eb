//! Definitions that live in files: read, checked, applied, tested and exported.
//!
//! ```text
//! files ──▶ notebook ──▶ items ──▶ order ──▶ rehearsal ──▶ plan ──▶ apply
//!                                                 └──▶ testing, export
//! ```

mod apply;
mod export;
mod items;
mod joined;
mod lint;
mod notebook;
mod order;
mod outline;
mod plan;
mod portability;
mod rehearsal;
mod stored;
mod testing;

pub(crate) use joined::Joined;
pub(crate) use lint::{explain_impact, lint, refuse_breaks};
pub(crate) use stored::execute;
pub(crate) use testing::test;

use crate::catalog::TableName;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::statements::{Outcome, counted};
use items::{Item, Loaded};
use itertools::Itertools;
use mlv_api::{Action, Finding, Severity, SourceFile, TestOutcome};
use mlv_spark::ast::Statement;
use outline::Outline;
use rehearsal::Rehearsal;

#[derive(Default)]
pub(crate) struct Report {
    pub findings: Vec<Finding>,
    pub outcome: Outcome,
    pub tests: Vec<TestOutcome>,
    pub files: Vec<SourceFile>,
}

fn unplaced(severity: Severity, error: Error) -> Finding {
    Finding { severity, file: None, diagnostic: *error.unplaced().0 }
}

pub(crate) fn has_error(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.severity == Severity::Error)
}

/// Gives findings their lines and columns, and puts them in that order.
pub(crate) fn locate(files: &[SourceFile], findings: &mut [Finding]) {
    findings.sort_by_cached_key(|it| (it.file.is_none(), it.file.clone(), it.diagnostic.span.map(|span| span.start)));
    let texts: std::collections::HashMap<_, _> = files.iter().map(|file| (&file.path, &file.text)).collect();
    for own in findings.chunk_by_mut(|a, b| a.file == b.file) {
        if let Some(text) = own[0].file.as_ref().and_then(|path| texts.get(path)) {
            mlv_api::locate_all(text, own.iter_mut().map(|finding| &mut finding.diagnostic).collect());
        }
    }
}

/// For every action but [`Action::Run`], which needs the session.
pub(crate) async fn perform(job: &Job, files: &[SourceFile], action: &Action) -> Result<Report> {
    let mut report = Report::default();
    if let Action::Read = action {
        let Joined { text, findings, .. } = Joined::of(job, files).await?;
        (report.files, report.findings) = (vec![SourceFile { text, ..SourceFile::default() }], findings);
    } else {
        Box::pin(report.rehearse_and_act(job, files, action)).await?;
    }
    locate(files, &mut report.findings);
    Ok(report)
}

impl Report {
    async fn rehearse_and_act(&mut self, job: &Job, files: &[SourceFile], action: &Action) -> Result<()> {
        let mut loaded = items::load(job, files);
        let (outline, mut rehearsal) = (Outline::of(job, &mut loaded), Rehearsal::new(job, true));
        let mut pruned = Vec::new();
        if let Action::Plan { prune: true, .. } | Action::Apply { prune: true } = action {
            pruned = apply::to_prune(job, &loaded, &outline.views).await?;
            for step in &pruned {
                rehearsal.job.pins.imagine(step.name.clone(), None).await?;
            }
        }
        let broken = self.rehearse(job, &outline, loaded, &mut rehearsal, action).await?;
        let (wanted, Outline { items, views, .. }) = (&rehearsal.job, &outline);
        match action {
            Action::Check => self.summarize(views.len()),
            _ if has_error(&self.findings) => {}
            Action::Plan { .. } | Action::Apply { .. } => {
                let mut steps = plan::steps(job, wanted, items, &broken).await?;
                steps.append(&mut pruned);
                self.plan_or_apply(job, wanted, items, steps, action).await?;
            }
            Action::Test { filter } => {
                // A test must not fall back on a stored view that the files define otherwise.
                for name in rehearsal.unknown.intersection(views) {
                    wanted.pins.imagine(name.clone(), None).await?;
                }
                self.run_tests(wanted, files, items, filter).await?;
            }
            Action::Export { format } => {
                let export = export::export(wanted, *format, (!files.is_empty()).then_some(views)).await?;
                self.findings.extend(export.losses.into_iter().map(|loss| unplaced(Severity::Warning, loss)));
                self.files = export.files;
            }
            Action::Read | Action::Run => {}
        }
        Ok(())
    }

    /// Notes all that is wrong with the files, and gives the stored views that they would break.
    async fn rehearse(
        &mut self,
        job: &Job,
        outline: &Outline,
        loaded: Loaded,
        rehearsal: &mut Rehearsal,
        action: &Action,
    ) -> Result<Vec<TableName>> {
        for name in &loaded.foreign {
            rehearsal.unknown.extend(job.pins.get(name).await?.is_none().then(|| name.clone()));
        }
        rehearsal.unknown.extend(outline.names_on_cycles());
        match action {
            Action::Check => self.findings.extend(outline.rehearse_all(job, rehearsal).await?),
            _ => outline.rehearse_definitions(rehearsal).await?,
        }
        self.findings.extend(outline.cycles_through_lake(&rehearsal.job).await?);
        let broken = rehearsal.warn_of_breaks().await?;
        self.findings.extend(loaded.findings);
        self.findings.extend_from_slice(&outline.cycles);
        self.findings.append(&mut rehearsal.findings);
        if !matches!(action, Action::Check | Action::Test { .. }) && !has_error(&self.findings) {
            self.findings.extend(outline.first_unplanned(&rehearsal.unknown));
        }
        Ok(broken)
    }

    fn summarize(&mut self, views: usize) {
        let count = |severity| self.findings.iter().filter(|finding| finding.severity == severity).count() as u64;
        let (errors, warnings) =
            (counted(count(Severity::Error), "error"), counted(count(Severity::Warning), "warning"));
        self.outcome = Outcome::done(format!("Checked {}: {errors}, {warnings}", counted(views as u64, "view")));
    }

    async fn plan_or_apply(
        &mut self,
        job: &Job,
        wanted: &Job,
        items: &[Item],
        mut steps: Vec<plan::Step>,
        action: &Action,
    ) -> Result<()> {
        let is_left_out = |item: &&Item| {
            item.statement.as_ref().is_ok_and(|it| !plan::is_definition(it) && !matches!(it, Statement::Test(_)))
        };
        if let [first, ..] = &items.iter().filter(is_left_out).collect_vec()[..] {
            let count = counted(items.iter().filter(is_left_out).count() as u64, "statement");
            let message = format!("Only definitions are applied, which leaves out {count}, from this one on.");
            self.findings.push(first.finding(Severity::Note, Error::new("MLV_NOT_APPLIED", message)));
        }
        let with_rows = matches!(action, Action::Plan { with_rows: true, .. });
        if with_rows && let Err(error) = plan::compare_rows(job, wanted, &mut steps).await {
            self.findings.push(unplaced(Severity::Error, error));
        }
        self.outcome = plan::listing(&steps, with_rows)?;
        if let Action::Apply { .. } = action {
            self.outcome.message = match apply::carry_out(job, &steps).await {
                Ok(0) => Some("The lake already matches the files".into()),
                Ok(done) => Some(format!("Applied {}", counted(done, "change"))),
                Err(finding) => {
                    self.findings.push(*finding);
                    None
                }
            };
        }
        Ok(())
    }

    async fn run_tests(&mut self, job: &Job, files: &[SourceFile], items: &[Item], filter: &str) -> Result<()> {
        for item in items {
            let Ok(Statement::Test(test)) = &item.statement else { continue };
            if !test.name.value.to_lowercase().contains(&filter.to_lowercase()) {
                continue;
            }
            job.pace().await?;
            let started = job.lake.stopwatch_ms();
            let mut failure =
                testing::test(&item.job(job), test).await.err().map(|error| item.finding(Severity::Error, error));
            locate(files, failure.as_mut_slice());
            let (name, file) = (test.name.value.clone(), item.file.clone());
            self.tests.push(TestOutcome { name, file, duration_ms: job.lake.elapsed_ms(started), failure });
        }
        let (failed, all) = (self.tests.iter().filter(|test| test.failure.is_some()).count(), self.tests.len());
        if all == 0 {
            let message = if filter.is_empty() {
                "The files hold no TEST.".into()
            } else {
                format!("No test's name holds '{filter}'.")
            };
            self.findings.push(unplaced(Severity::Error, Error::new("MLV_NO_TESTS", message)));
        }
        self.outcome = Outcome::done(format!("{} of {} passed", all - failed, counted(all as u64, "test")));
        Ok(())
    }
}
