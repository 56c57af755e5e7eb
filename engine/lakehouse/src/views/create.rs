//! `CREATE MATERIALIZED LAKE VIEW`, which is also the view's first run.

use super::build::Recipe;
use super::check_acyclic;
use super::definition::{Constraint, Definition};
use super::history::Recorder;
use super::ingest::Intake;
use crate::catalog::StoredQuery;
use crate::error::{Result, bail};
use crate::job::Job;
use crate::statements::{Claim, Outcome, counted, fields_of};
use crate::write::Target;
use itertools::Itertools;
use mlv_api::ObjectKind;
use mlv_spark::ast::CreateLakeView;

pub(crate) async fn create(job: &Job, create: CreateLakeView) -> Result<Outcome> {
    let (name, replaced) = match job.claim(&create.name, ObjectKind::MaterializedLakeView, create.if_exists).await? {
        Claim::Taken(outcome) => return Ok(outcome),
        Claim::Free(name) => (name, None),
        Claim::Replacing(name, object) => (name, Some(object)),
    };
    let definition = definition(job, &create)?;
    check_acyclic(job, &name, &definition.query).await.map_err(|error| error.at(create.name.span))?;
    let checks = create.constraints.iter().map(|constraint| constraint.check.clone()).collect();
    let properties =
        create.options.properties.iter().map(|property| (property.key.value.clone(), property.value.clone())).collect();
    let intake = Intake::list(job, &definition, &properties).await?;
    let recipe = Recipe::new(job, definition, &create.query, checks, intake).await?;
    let fields = fields_of(&recipe.columns).map_err(|error| error.at(create.query.query.span))?;
    let target = Target::define(job, name.clone(), replaced, fields, &create.options).await?;
    if target.metadata.is_on("delta.appendOnly") {
        bail!(
            "DELTA_CANNOT_MODIFY_APPEND_ONLY",
            "A refresh replaces a view's rows, so a view cannot have delta.appendOnly set."
        );
    }
    let (operation, verb) = match target.base {
        Some(_) => ("REPLACE MATERIALIZED LAKE VIEW", "Replaced"),
        None => ("CREATE MATERIALIZED LAKE VIEW", "Created"),
    };

    let mut recorder = Recorder::start(job, format!("{operation} {name}"), std::slice::from_ref(&name)).await?;
    let mut report = Recorder::begin_view(job, &name, format!("The view was {}", verb.to_lowercase()));
    let filled = recipe.fill(job, target, operation, &mut report).await;
    recorder.add(job, Recorder::end_view(job, report.clone(), filled.as_ref().err()));
    recorder.finish(job).await;
    filled.map_err(|error| {
        let is_named = |constraint: &&mlv_spark::ast::Constraint| {
            error.0.message.contains(&format!("constraint `{}`", constraint.name.value))
        };
        let span =
            create.constraints.iter().find(is_named).map_or(create.name.span, |constraint| constraint.check.span);
        error.at(span)
    })?;
    let dropped =
        Some(report.rows_dropped).filter(|rows| *rows > 0).map(|rows| format!(" ({rows} dropped)")).unwrap_or_default();
    Ok(Outcome::done(format!(
        "{verb} materialized lake view {name} with {}{dropped}",
        counted(report.rows_added, "row")
    )))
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
    Ok(Definition { query: StoredQuery::new(&create.query, &job.context), constraints: constraints.collect(), files })
}
