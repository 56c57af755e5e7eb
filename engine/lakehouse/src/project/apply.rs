//! Carries out a plan, a step at a time. After a failure, the same files plan only what is left.

use super::items::Loaded;
use super::plan::{Change, Step};
use crate::catalog::TableName;
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::statements;
use crate::views::Definitions;
use mlv_api::{Event, Finding, ObjectKind, Severity, Span};
use mlv_spark::ast::{IfExists, Name, Object, Refresh, RefreshScope, Statement};
use std::collections::HashSet;

/// The lake's views that the files do not define, downstream first. Tables are never among them.
pub(super) async fn to_prune(job: &Job, loaded: &Loaded, defined: &HashSet<TableName>) -> Result<Vec<Step>> {
    let stored = Definitions::of(job).await?;
    let is_extra = |name: &TableName| !defined.contains(name) && !loaded.foreign.contains(name);
    let extra = stored.upstream_first().into_iter().rev().filter(|(name, _)| is_extra(name));
    let steps: Vec<_> = extra
        .map(|(name, it)| Step::new(name, it.kind().label(), Change::Dropped, "the files have no definition of it"))
        .collect();
    if !steps.is_empty() && loaded.has_nameless {
        bail!("MLV_CANNOT_PRUNE", "A skipped cell defines a view whose name is not known, and pruning might drop it.");
    } else if !steps.is_empty() && defined.is_empty() {
        bail!("MLV_CANNOT_PRUNE", "The files define no view, so pruning would drop every one.");
    }
    Ok(steps)
}

fn statement_of(step: &Step) -> Option<Statement> {
    let name = Name { parts: vec![step.name.schema.clone(), step.name.name.clone()], span: Span::default() };
    let is_lake_view = step.kind == ObjectKind::MaterializedLakeView.label();
    match step.change {
        Change::New | Change::Changed => {
            let mut statement = step.item.as_ref()?.statement.clone().ok()?;
            match &mut statement {
                Statement::CreateLakeView(create) => create.if_exists = IfExists::Replace,
                Statement::CreateView(create) => create.if_exists = IfExists::Replace,
                Statement::CreateShortcut(create) => create.if_exists = IfExists::Replace,
                Statement::CreateTable(create) => create.if_exists = IfExists::Skip,
                _ => {}
            }
            Some(statement)
        }
        Change::Affected if is_lake_view => {
            let scope = RefreshScope::Views { names: vec![name], with_upstream: false };
            Some(Statement::Refresh(Refresh { scope, full: false, verify: false }))
        }
        Change::Dropped => Some(Statement::Drop {
            object: if is_lake_view { Object::LakeView } else { Object::View },
            name,
            if_exists: true,
        }),
        _ => None,
    }
}

/// Gives how many steps did something.
pub(super) async fn carry_out(job: &Job, steps: &[Step]) -> Result<u64, Box<Finding>> {
    let mut done = 0;
    for (step, statement) in steps.iter().filter_map(|step| Some((step, statement_of(step)?))) {
        let own = step.item.as_ref().map_or_else(|| job.next(), |item| item.job(&job.next()));
        let failed = |error: Error| match &step.item {
            Some(item) => item.finding(Severity::Error, error),
            None => super::unplaced(Severity::Error, error),
        };
        let outcome = statements::execute(&own, statement).await.map_err(failed)?;
        outcome.failure.map_or(Ok(()), Err).map_err(failed)?;
        let refreshed = (step.change == Change::Affected).then(|| format!("Refreshed {}", step.name));
        refreshed.or(outcome.message).into_iter().for_each(|message| job.emit(Event::StatementFinished { message }));
        done += 1;
    }
    Ok(done)
}
