//! Plans a view's query with its constraints, and fills the view from it in one commit.

use super::constraints::Checker;
use super::definition::{Definition, LakeView, State};
use super::dropped;
use super::ingest::Intake;
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::planning::{Sources, Version};
use crate::write::{Gate, Target};
use mlv_api::{Diagnostic, Policy, ViewRun};
use mlv_spark::ast::{Expr, ExprKind, ParsedQuery, SelectItem};
use mlv_spark::{Context, OutputColumn, Plan, Type, parse_expression};
use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) struct Recipe {
    pub definition: Definition,
    /// Gives the view's columns, then one verdict for each constraint.
    pub plan: Plan,
    pub columns: Vec<OutputColumn>,
    pub context: Context,
    pub sources: BTreeMap<String, Version>,
    /// The same sources may give other rows next time.
    pub is_volatile: bool,
    pub intake: Option<Intake>,
    /// The text that the plan's places point into, when that is not the user's script.
    stored_text: Option<String>,
}

impl Recipe {
    pub async fn new(
        job: &Job,
        definition: Definition,
        query: &ParsedQuery,
        checks: Vec<Expr>,
        mut intake: Option<Intake>,
    ) -> Result<Self> {
        let context = definition.query.context()?;
        let sources = Sources::fetch(job, &query.tables, &context).await;
        let mut versions = sources.versions().await?;
        if let Some(Intake { folder, appends_to, is_fixed, name, version, .. }) = &mut intake {
            let types = appends_to.as_ref().and_then(|view| view.base.as_deref()).filter(|_| query.text == "SELECT *");
            folder.open(job, types, *is_fixed).await?;
            versions.insert(name.to_string(), version.clone());
        }
        let mut resolver = sources.resolver(job, &context);
        let mut plan = match &mut intake {
            Some(intake) => intake.plan(job, &mut resolver, query)?,
            None => resolver.plan(&query.query)?,
        };
        let columns = plan.columns();
        if !checks.is_empty() {
            let spans: Vec<_> = checks.iter().map(|check| check.span).collect();
            let star = Expr { kind: ExprKind::Star(Vec::new()), span: query.query.span };
            let items = [star].into_iter().chain(checks).map(|expr| SelectItem { expr, aliases: Vec::new() });
            plan = resolver.plan_select(plan, items.collect()).map_err(|error| about_a_constraint(error.into()))?;
            for (verdict, span) in plan.columns()[columns.len()..].iter().zip(spans) {
                if !matches!(verdict.ty, Type::Boolean | Type::Null) {
                    bail!(span => "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN", "A CHECK must be true or false, and this is {}.", verdict.ty.sql());
                }
            }
        }
        let is_volatile = plan.is_volatile || sources.has_unversioned;
        Ok(Self { definition, plan, columns, context, sources: versions, is_volatile, intake, stored_text: None })
    }

    pub async fn stored(job: &Job, view: &LakeView, intake: Option<Intake>) -> Result<Self> {
        // Each check is parsed where it would stand after the query, so that one text explains every place.
        let mut text = view.definition.query.text.clone();
        let mut checks = Vec::new();
        for constraint in &view.definition.constraints {
            text += "\n";
            checks.push(parse_expression(&(" ".repeat(text.len()) + &constraint.check)));
            text += &constraint.check;
        }
        let plan = async {
            let checks = checks.into_iter().collect::<Result<_, _>>()?;
            Self::new(job, view.definition.clone(), &view.definition.query.parse()?, checks, intake).await
        };
        match plan.await {
            Ok(recipe) => Ok(Self { stored_text: Some(text), ..recipe }),
            Err(error) => Err(quoting(error, &text)),
        }
    }

    /// Makes an error from running the plan fit to show beside the user's script.
    pub fn explain(&self, error: Error) -> Error {
        self.stored_text.iter().fold(error, |error, text| quoting(error, text))
    }

    /// Why the view's rows may no longer be what this gives, if they may.
    pub async fn reason_to_refresh(&self, view: &LakeView) -> Result<Option<String>> {
        if !view.is_intact().await? {
            return Ok(Some("Another tool wrote to the view".into()));
        }
        let change = |(name, now): (&String, &Version)| match view.state.sources.get(name) {
            Some(then) if then == now => None,
            Some(then) if then.id == now.id || self.intake.is_some() => Some(format!("{name} changed")),
            _ => Some(format!("{name} was replaced")),
        };
        let changes: Vec<String> = self.sources.iter().filter_map(change).collect();
        let volatile =
            self.is_volatile.then(|| "It reads the clock, random numbers or what is not a Delta table".into());
        Ok((!changes.is_empty()).then(|| changes.join("; ")).or(volatile))
    }

    pub fn checker(&self) -> Checker {
        Checker::new(self.definition.constraints.clone(), self.columns.clone(), self.context.settings.clone())
    }

    /// Replaces the target's rows, and notes in `report` what that did.
    pub async fn fill(
        &self,
        job: &Job,
        mut target: Target,
        operation: &'static str,
        report: &mut ViewRun,
    ) -> Result<()> {
        let appends = self.intake.as_ref().is_some_and(|intake| intake.appends_to.is_some());
        report.policy = Some(if appends { Policy::IncrementalRefresh } else { Policy::FullRefresh });
        let before = target.base.as_ref().and_then(|base| LakeView::of(&target.name, base).ok().flatten());
        let recorded = self.intake.as_ref().filter(|intake| intake.keeps_records);
        if recorded.is_some() && !appends {
            crate::load::forget_loaded_files(&mut target.metadata);
        }
        let checker = Arc::new(self.checker());
        let gate = (!checker.constraints.is_empty()).then(|| -> Gate {
            let checker = checker.clone();
            Arc::new(move |batch| checker.admit(batch))
        });
        let written = target.write(job, &self.plan, gate).await.map_err(|error| self.explain(error))?;
        let mut tally = checker.finish();
        let kept = match tally.kept.take() {
            Some(rows) => dropped::store(&job.lake, &target.metadata, &checker.constraints, rows).await.map(Some),
            None => Ok(None),
        };
        let mut state = match kept {
            Ok(dropped) => State {
                version: target.base.as_ref().map_or(0, |base| base.version + 1),
                sources: self.sources.clone(),
                refreshed_at: job.lake.now_ms(),
                rows_dropped: tally.rows_dropped,
                violations: checker.violations(&tally),
                dropped,
            },
            Err(error) => {
                written.discard().await;
                return Err(error);
            }
        };
        (report.rows_dropped, report.violations) = (state.rows_dropped, state.violations.clone());
        let own_dropped = state.dropped.clone();
        if let Some(LakeView { state: earlier, .. }) = before.as_ref().filter(|_| appends) {
            state.rows_dropped += earlier.rows_dropped;
            state
                .violations
                .iter_mut()
                .zip(&earlier.violations)
                .for_each(|(count, earlier)| count.rows += earlier.rows);
            state.dropped = state.dropped.or(earlier.dropped.clone());
        }
        self.definition.store(&state, &mut target.metadata)?;
        let mut transaction = target.transaction(job, operation);
        transaction.app_versions = recorded.map(|intake| intake.folder.records(&target.metadata)).unwrap_or_default();
        if !appends {
            transaction.remove_all_rows();
        }
        let rows_removed = transaction.removes.iter().filter_map(|file| file.live_rows()).sum();
        let rows_added = written.rows();
        let committed = target.commit(job, transaction, Some(written)).await;
        let obsolete = match &committed {
            Ok(_) => before.and_then(|view| view.state.dropped).filter(|old| Some(old) != state.dropped.as_ref()),
            Err(error) => own_dropped.filter(|_| !error.is("STORAGE_ERROR")),
        };
        if let Some(name) = obsolete {
            // Left behind, they only take space.
            dropped::remove(&job.lake, &target.metadata.id, Some(&name)).await.ok();
        }
        committed?;
        (report.rows_added, report.rows_removed) = (rows_added, rows_removed);
        self.intake.iter().flat_map(|intake| intake.folder.notices()).for_each(|notice| job.notice(notice));
        Ok(())
    }
}

fn about_a_constraint(mut error: Error) -> Error {
    if error.0.class.starts_with("UNRESOLVED_COLUMN") {
        error.0.class = "MLV_CONSTRAINT_SCHEMA_VIOLATION".into();
        error.0.message += " A constraint sees the columns that the view's query gives.";
    } else if error.is("MISSING_GROUP_BY") {
        (error.0.message, error.0.help) =
            ("A constraint checks one row at a time, so it cannot aggregate.".into(), None);
    }
    error
}

/// Quotes the place in a stored definition, since nothing on the user's screen can be underlined for it.
fn quoting(error: Error, text: &str) -> Error {
    let mut diagnostic = Diagnostic { span: None, ..*error.0.clone() };
    if let Some(quoted) = error.0.span.and_then(|span| text.get(span.start..span.end)?.lines().next()) {
        diagnostic.message += &format!(" (At `{}` in the definition.)", quoted.chars().take(60).collect::<String>());
    }
    diagnostic.into()
}
