//! Plans a view's query with its constraints, and fills the view from it in one commit.

use super::commit::{Refreshed, Rows};
use super::constraints::Checker;
use super::definition::{Definition, LakeView, State};
use super::dropped::{self, Kept};
use super::incremental::{Digest, for_rebuild};
use super::ingest::Intake;
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::planning::{Sources, Version};
use crate::write::{Gate, Target};
use mlv_api::{Diagnostic, Policy, Span, ViewRun};
use mlv_delta::Snapshot;
use mlv_spark::ast::{Expr, ExprKind, ParsedQuery, SelectItem};
use mlv_spark::{Construct, Context, OutputColumn, Plan, Type, parse_expression};
use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) struct Recipe {
    pub definition: Definition,
    /// Gives the view's columns, then one verdict for each constraint.
    pub plan: Plan,
    pub columns: Vec<OutputColumn>,
    pub context: Context,
    pub sources: BTreeMap<String, Version>,
    pub tables: BTreeMap<String, Arc<Snapshot>>,
    /// Something that it reads whose changes cannot be followed.
    pub opaque_source: Option<String>,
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
        Ok(Self {
            is_volatile: plan.constructs.is_volatile() || sources.has_unversioned,
            tables: sources.tables.clone(),
            opaque_source: sources.opaque.clone(),
            sources: versions,
            stored_text: None,
            definition,
            plan,
            columns,
            context,
            intake,
        })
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
        let volatile = self.is_volatile.then(|| match self.plan.constructs.reads_clock() {
            true => "The clock has moved".into(),
            false => "It reads random numbers or what is not a Delta table".into(),
        });
        Ok((!changes.is_empty()).then(|| changes.join("; ")).or(volatile))
    }

    /// Words that say where something stands in a stored definition's query, with a space before them.
    pub fn place(&self, (construct, span): (Construct, Span)) -> String {
        let before = self.definition.query.text.get(..span.start).filter(|_| span.end > span.start);
        // These are noted at what follows their keyword.
        let keyword = match construct {
            Construct::Limit => "LIMIT",
            Construct::Distinct => "DISTINCT",
            Construct::OrderBy => "ORDER BY",
            _ => "",
        };
        let at_keyword = |before: &str| {
            let start = before.trim_end().len().checked_sub(keyword.len()).filter(|_| !keyword.is_empty())?;
            before.trim_end().get(start..)?.eq_ignore_ascii_case(keyword).then_some(start)
        };
        let before = before.map(|before| &before[..at_keyword(before).unwrap_or(before.len())]);
        before.map_or(String::new(), |before| {
            let column = before.chars().rev().take_while(|letter| *letter != '\n').count() + 1;
            format!(" (line {}, column {column} of the query)", before.matches('\n').count() + 1)
        })
    }

    /// The rows and bytes of all its tables.
    pub fn source_size(&self) -> (u64, u64) {
        let sizes = self.tables.values().map(|table| (table.row_count().unwrap_or(0), table.size_in_bytes()));
        sizes.fold((0, 0), |(rows, bytes), own| (rows.saturating_add(own.0), bytes.saturating_add(own.1)))
    }

    pub fn checker(&self, max_kept: u64) -> Checker {
        Checker::new(self.definition.constraints.clone(), self.columns.clone(), self.context.settings.clone(), max_kept)
    }

    /// Replaces the target's rows, and notes in `report` what that did. If they come out with the digest `unchanged`,
    /// the stored ones stay, so that nothing downstream has to be refreshed.
    pub async fn fill(
        &self,
        job: &Job,
        target: Target,
        operation: &'static str,
        unchanged: Option<&str>,
        report: &mut ViewRun,
    ) -> Result<()> {
        report.policy = Some(if self.appends() { Policy::IncrementalRefresh } else { Policy::FullRefresh });
        let filled = job.with_fallback(|| self.try_to_fill(job, target.clone(), operation, unchanged, report.clone()));
        *report = filled.await?;
        Ok(())
    }

    fn appends(&self) -> bool {
        self.intake.as_ref().is_some_and(|intake| intake.appends_to.is_some())
    }

    async fn try_to_fill(
        &self,
        job: &Job,
        mut target: Target,
        operation: &'static str,
        unchanged: Option<&str>,
        mut report: ViewRun,
    ) -> Result<ViewRun> {
        let appends = self.appends();
        let before = target.base.as_ref().and_then(|base| LakeView::of(&target.name, base).ok().flatten());
        let is_recorded = self.intake.as_ref().is_some_and(|intake| intake.keeps_records);
        if is_recorded && !appends {
            crate::load::forget_loaded_files(&mut target.metadata);
        }
        let rows_before = target.base.as_ref().and_then(|base| base.row_count()).unwrap_or(0);
        let checker = Arc::new(self.checker(dropped::MAX_KEPT_ROWS));
        let digest = Arc::new(Digest::new(if is_recorded { u64::MAX } else { rows_before }));
        let (own_checker, own_digest) = (checker.clone(), digest.clone());
        let gate: Gate = Arc::new(move |batch| {
            let rows = own_checker.admit(batch)?;
            own_digest.add(&rows).map(|()| rows)
        });
        let computed = async {
            if let Some(cluster) = &job.lake.cluster {
                return Ok((crate::cluster::compute(job, &**cluster, self, &target, &checker).await?, None, None));
            }
            let (plan, totals) = for_rebuild(job, self, &target.metadata).await?;
            Ok((target.write(job, plan.as_ref().unwrap_or(&self.plan), Some(gate)).await?, totals, digest.text()))
        };
        let (written, totals, digest) = computed.await.map_err(|error| self.explain(error))?;
        let tally = checker.finish();
        (report.rows_dropped, report.violations) = (tally.rows_dropped, checker.violations(&tally));
        let mut state = State {
            rows_dropped: report.rows_dropped,
            violations: report.violations.clone(),
            digest,
            ..State::default()
        };
        let kept = match before.as_ref().filter(|_| appends) {
            Some(view) => {
                state.rows_dropped += view.state.rows_dropped;
                state.violations.iter_mut().zip(&view.state.violations).for_each(|(all, had)| all.rows += had.rows);
                dropped::after_append(job, view, &target.metadata, tally.kept).await
            }
            None => dropped::listed(&target.metadata, &checker.constraints, tally.kept).map(Kept::Rows),
        };
        let kept = match kept {
            Ok(kept) => kept,
            Err(error) => return written.unless(Err(error)).await.map(|_| report),
        };
        let counts = (written.rows(), if appends { 0 } else { rows_before });
        let rows = if unchanged.is_some() && unchanged == state.digest.as_deref() {
            written.discard().await;
            report.reason += ". It gave the same rows, so the views below are not affected";
            Rows::Same
        } else if appends {
            Rows::Appended(written)
        } else {
            Rows::Replaced(written)
        };
        Refreshed { state, rows, kept, totals: totals.as_ref() }.commit(job, self, target, operation).await?;
        (report.rows_added, report.rows_removed) = counts;
        self.intake.iter().flat_map(|intake| intake.folder.notices()).for_each(|notice| job.notice(notice));
        Ok(report)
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
