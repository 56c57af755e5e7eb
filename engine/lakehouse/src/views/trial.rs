//! A view computed without being stored: for a rehearsal, a test, a dry run, or constraints that are being written.

use super::build::Recipe;
use super::definition::{LakeView, State};
use super::dropped;
use super::ingest::Intake;
use crate::catalog::Object;
use crate::error::Result;
use crate::job::Job;
use crate::rows::Rows;
use crate::statements::{Outcome, counted, fields_of, set_columns};
use crate::write::{Gate, Target};
use futures::TryStreamExt;
use mlv_api::{ResultSet, Trial};
use mlv_delta::Snapshot;
use mlv_spark::ast::CreateLakeView;
use std::sync::Arc;

pub(crate) struct Computed {
    /// In memory.
    pub rows: Result<Arc<Snapshot>>,
    pub rows_dropped: u64,
    pub failed_constraints: Vec<String>,
}

impl Recipe {
    /// For all of a stored view's rows.
    pub async fn of(job: &Job, view: &LakeView) -> Result<Self> {
        Self::stored(job, view, Intake::of(job, view).await?).await
    }

    /// The view, with the columns that this gives.
    pub fn target_for(&self, job: &Job, view: &LakeView) -> Result<Target> {
        let mut target = Target::existing(view.name.clone(), view.snapshot.clone());
        set_columns(job, &mut target.metadata, fields_of(&self.columns)?)?;
        Ok(target)
    }

    /// Takes in what a rehearsal has since done to its tables' properties.
    pub async fn see_tables_as(&mut self, job: &Job) {
        for (name, table) in &mut self.tables {
            let name = mlv_spark::parse_name(name).ok().and_then(|name| job.qualify(&name).ok());
            if let Some(name) = name
                && let Ok(Some(Object::Table(now))) = job.pins.get(&name).await
            {
                *table = now;
            }
        }
    }

    pub async fn empty(&self, job: &Job, mut target: Target) -> Result<Arc<Snapshot>> {
        self.definition.store(&State::default(), &mut target.metadata)?;
        target.in_memory(job, None).await
    }

    pub async fn compute(&self, job: &Job, view: &LakeView) -> Result<Computed> {
        let (checker, mut target) = (Arc::new(self.checker(0)), self.target_for(job, view)?);
        self.definition.store(&State::default(), &mut target.metadata)?;
        let own = checker.clone();
        let gate: Gate = Arc::new(move |batch| own.admit(batch));
        // As a rebuild does, so that ties fall the same way.
        let (plan, _) = super::incremental::for_rebuild(job, self, &target.metadata).await?;
        let rows = target.in_memory(job, Some((plan.as_ref().unwrap_or(&self.plan), Some(gate)))).await;
        let tally = checker.finish();
        let failed = checker.constraints.iter().zip(&tally.broken).filter(|(it, broken)| !it.drops && broken.0 > 0);
        let failed_constraints = failed.map(|(constraint, _)| constraint.name.clone()).collect();
        Ok(Computed {
            rows: rows.map_err(|error| self.explain(error)),
            rows_dropped: tally.rows_dropped,
            failed_constraints,
        })
    }
}

/// Gives the counts, and up to `max_rows` of the rows that break a constraint. It stops reading after `patience_ms`.
pub(crate) async fn try_constraints(
    job: &Job,
    create: &CreateLakeView,
    max_rows: u64,
    patience_ms: u64,
) -> Result<(Trial, Rows)> {
    let (recipe, target) = super::prepare(job, job.qualify(&create.name)?, None, create).await?;
    let (checker, started) = (recipe.checker(max_rows), job.lake.stopwatch_ms());
    let mut batches = futures::stream::select_all(job.streams(recipe.plan.logical())?);
    let (mut failing, mut is_partial) = (0, false);
    while !is_partial && let Some(batch) = batches.try_next().await? {
        failing += checker.sort_out(&batch)?;
        is_partial = job.lake.elapsed_ms(started) > patience_ms;
    }
    let tally = checker.finish();
    let mut rows = Rows::from(arrow::array::RecordBatch::new_empty(dropped::schema(&target.metadata)?));
    rows.batches = dropped::listed(&target.metadata, &checker.constraints, tally.kept)?;
    let (passing, dropped) = (tally.rows_seen - tally.rows_dropped, tally.rows_dropped - failing);
    let none = ResultSet { columns: Vec::new(), row_count: 0, rows: Vec::new(), cursor: None };
    Ok((Trial { passing, dropped, failing, is_partial, rows: none }, rows))
}

pub(crate) async fn validate_definition(job: &Job, create: CreateLakeView) -> Result<Outcome> {
    let (Trial { passing, dropped, failing, .. }, rows) =
        try_constraints(job, &create, dropped::MAX_KEPT_ROWS, u64::MAX).await?;
    let message = format!(
        "{} would pass, {dropped} would be dropped, and {failing} would fail the refresh",
        counted(passing, "row")
    );
    Ok(Outcome { message: Some(message), rows: Some(rows), failure: None })
}
