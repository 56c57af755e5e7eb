//! `CREATE MATERIALIZED LAKE VIEW`, which is also the view's first run.

use super::build::Recipe;
use super::check_acyclic;
use super::definition::{Constraint, Definition};
use super::incremental::preference_of;
use super::ingest::Intake;
use super::report::{Visit, simulated_duration_ms};
use crate::catalog::{Object, StoredQuery, TableName};
use crate::error::{Error, Result, bail};
use crate::job::{GRACE, Job};
use crate::runs::{Opening, Recorder, recorded};
use crate::statements::{Claim, Outcome, counted, fields_of};
use crate::write::Target;
use itertools::Itertools;
use mlv_api::{Event, ObjectKind};
use mlv_spark::ast::CreateLakeView;
use std::sync::Arc;

pub(crate) async fn create(job: &Job, create: CreateLakeView) -> Result<Outcome> {
    let job = &job.metered();
    let (name, replaced) = match job.claim(&create.name, ObjectKind::MaterializedLakeView, create.if_exists).await? {
        Claim::Taken(outcome) => return Ok(outcome),
        Claim::Free(name) => (name, None),
        Claim::Replacing(name, object) => (name, Some(object)),
    };
    check_acyclic(job, &name, &StoredQuery::new(&create.query, &job.context))
        .await
        .map_err(|error| error.at(create.name.span))?;
    let (recipe, target) = prepare(job, name.clone(), replaced, &create).await?;
    let (operation, verb) = match target.base {
        Some(_) => ("REPLACE MATERIALIZED LAKE VIEW", "Replaced"),
        None => ("CREATE MATERIALIZED LAKE VIEW", "Created"),
    };

    job.lake.ensure_exists().await?;
    let opening = Opening { trigger: format!("{operation} {name}"), ..Opening::default() };
    let fill = |job: Job, run: Arc<Recorder>| async move {
        job.emit(Event::RefreshStarted { views: vec![name.to_string()] });
        let mut visit =
            Visit::begin(&job, &run, &name, run.simulated_ms(), format!("The view was {}", verb.to_lowercase()));
        let filled = job.unless_abandoned(GRACE, recipe.fill(&job, target, operation, None, &mut visit.report)).await;
        (visit.report.rows_read, visit.report.bytes_read) = job.meter.rows_and_bytes();
        visit.end(&job, &run, filled.as_ref().err());
        run.add_views(std::slice::from_ref(&visit.report), 0);
        filled?;
        let (rows, dropped) = (counted(visit.report.rows_added, "row"), visit.report.rows_dropped);
        let dropped = if dropped > 0 { format!(" ({dropped} dropped)") } else { String::new() };
        Ok(Outcome::done(format!("{verb} materialized lake view {name} with {rows}{dropped}")))
    };
    recorded(job, opening, fill).await.map_err(|error| {
        let is_named = |constraint: &&mlv_spark::ast::Constraint| {
            error.0.message.contains(&format!("constraint `{}`", constraint.name.value))
        };
        let span =
            create.constraints.iter().find(is_named).map_or(create.name.span, |constraint| constraint.check.span);
        error.at(span)
    })
}

/// Checks and plans a definition, and writes nothing.
pub(crate) async fn prepare(
    job: &Job,
    name: TableName,
    replaced: Option<Object>,
    create: &CreateLakeView,
) -> Result<(Recipe, Target)> {
    let definition = definition(job, create)?;
    let checks = create.constraints.iter().map(|constraint| constraint.check.clone()).collect();
    let properties =
        create.options.properties.iter().map(|property| (property.key.value.clone(), property.value.clone())).collect();
    let intake = Intake::list(job, &definition, &properties).await?;
    let recipe = Recipe::new(job, definition, &create.query, checks, intake).await?;
    let names = || recipe.columns.iter().map(|column| column.name.as_str());
    for column in create.hint.iter().flat_map(|(_, columns)| columns) {
        if !names().any(|name| name.to_lowercase() == column.value.to_lowercase()) {
            let message = format!("REFRESH_HINT names `{}`, which is no column of the view.", column.value);
            return Err(Error::new("UNRESOLVED_COLUMN", message).suggesting(&column.value, names()).at(column.span));
        }
    }
    let fields = fields_of(&recipe.columns).map_err(|error| error.at(create.query.query.span))?;
    let target = Target::define(job, name, replaced, fields, &create.options).await?;
    if target.metadata.is_on("delta.appendOnly") {
        bail!(
            "DELTA_CANNOT_MODIFY_APPEND_ONLY",
            "A refresh replaces a view's rows, so a view cannot have delta.appendOnly set."
        );
    }
    simulated_duration_ms(&target.metadata).map_err(|error| error.at(create.name.span))?;
    preference_of(job, &target.metadata).map_err(|error| error.at(create.name.span))?;
    Ok((recipe, target))
}

fn definition(job: &Job, create: &CreateLakeView) -> Result<Definition> {
    job.check_storable(&create.query, false)?;
    if let Some(span) = create.query.time_travel {
        bail!(span => "MLV_TIME_TRAVEL_NOT_ALLOWED", "A materialized lake view follows its sources, so its query cannot pin one to a version or a time.");
    }
    let names = create.constraints.iter().map(|constraint| &constraint.name);
    if let Some(name) = names.duplicates_by(|name| name.value.to_lowercase()).next() {
        bail!(name.span => "DELTA_CONSTRAINT_ALREADY_EXISTS", "Two constraints are called `{}`.", name.value);
    }
    for option in create.files.iter().flatten().filter(|option| option.key.value.eq_ignore_ascii_case("path")) {
        crate::statements::check_storable_path(&option.value, option.key.span)?;
    }
    if create.files.is_some() && !create.query.tables.is_empty() {
        bail!(create.query.query.span => "PARSE_SYNTAX_ERROR", "A view that ingests files has no FROM, and reads no table.");
    }
    let files = create
        .files
        .as_ref()
        .map(|options| options.iter().map(|option| (option.key.value.to_lowercase(), option.value.clone())).collect());
    let constraints = create.constraints.iter().map(|it| Constraint {
        name: it.name.value.clone(),
        check: it.text.clone(),
        drops: it.drops,
    });
    let hint = create
        .hint
        .as_ref()
        .map(|(name, columns)| (name.value.clone(), columns.iter().map(|it| it.value.clone()).collect()));
    let query = StoredQuery::new(&create.query, &job.context);
    Ok(Definition { query, constraints: constraints.collect(), hint, files })
}
