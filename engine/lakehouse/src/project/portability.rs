//! What Fabric would refuse, or would refresh in full, with the mend.

use super::items::Item;
use crate::catalog::{StoredQuery, TableName};
use crate::error::Error;
use crate::job::Job;
use crate::system;
use crate::views::{self, Recipe};
use mlv_api::ObjectKind;
use mlv_spark::Settings;
use mlv_spark::ast::{CreateLakeView, Name, Reference, RefreshScope, Statement};

const REFUSES: &str = "MLV_FABRIC_REFUSES";
const FULL: &str = "MLV_FABRIC_FULL_REFRESH";
pub(super) const HINT_SETTING: &str = "spark.materialized.lake.views.dv.auto.create.enabled";

/// Something that a query reads and only mlv has.
pub(super) fn own_source(job: &Job, query: &StoredQuery) -> Option<String> {
    let context = query.context().ok()?;
    query.parse().ok()?.tables.iter().find_map(|reference| match reference {
        Reference::Function { name, .. } if name != "table_changes" && reference.table().is_some() => {
            Some(format!("{name}()"))
        }
        Reference::Table(name) => {
            let name = TableName::resolve(name, &job.lake.name, &context).ok()?;
            (name.schema == system::SCHEMA).then(|| name.to_string())
        }
        _ => None,
    })
}

pub(super) fn warnings(job: &Job, item: &Item, recipe: Option<&Recipe>) -> Vec<Error> {
    let lacks = |what: &str, mend: &str| vec![Error::new(REFUSES, format!("Fabric has no {what}.")).with_help(mend)];
    match (&item.statement, recipe) {
        (Ok(Statement::CreateLakeView(create)), Some(recipe)) => of_view(job, create, recipe),
        (Ok(Statement::CreateSchema { name, .. }), _) => in_capitals(name, 1).into_iter().collect(),
        (Ok(Statement::Schedule(_)), _) => {
            lacks("schedules in SQL", "Set the schedule on the lakehouse's lineage page.")
        }
        (Ok(Statement::CreateShortcut(_)), _) => lacks("CREATE SHORTCUT", "Make a OneLake shortcut of the same name."),
        (Ok(Statement::CopyInto(_)), _) => {
            lacks("COPY INTO in Spark", "Load the files with a pipeline, or with a view that is USING OneLake_Files.")
        }
        (Ok(Statement::Validate(_) | Statement::ValidateDefinition(_)), _) => lacks("VALIDATE", "Leave it out there."),
        (Ok(Statement::Script(_)), _) => lacks("BEGIN ... END in Runtime 1.3", "Use a pipeline, or Python."),
        (Ok(Statement::Refresh(refresh)), _) => match &refresh.scope {
            RefreshScope::Views { names, with_upstream: false } if names.len() == 1 && !refresh.verify => Vec::new(),
            _ => lacks("REFRESH of more than one view", "Refresh one view a statement, or run the lineage."),
        },
        _ => Vec::new(),
    }
}

/// The schema is the name's part this far from its end.
fn in_capitals(name: &Name, from_end: usize) -> Option<Error> {
    let schema = &name.parts[name.parts.len().checked_sub(from_end)?];
    (*schema == schema.to_uppercase() && *schema != schema.to_lowercase()).then(|| {
        let error =
            Error::new(REFUSES, format!("Fabric refuses lake views in `{schema}`, a schema named in capitals."));
        error.with_help(format!("Write `{}`.", schema.to_lowercase())).at(name.span)
    })
}

fn of_view(job: &Job, create: &CreateLakeView, recipe: &Recipe) -> Vec<Error> {
    let (mut warnings, query) = (Vec::from_iter(in_capitals(&create.name, 2)), &recipe.definition.query);
    let mut warn =
        |class, message: String, mend: &str, span| warnings.push(Error::new(class, message).with_help(mend).at(span));
    if let Some(source) = own_source(job, query) {
        warn(REFUSES, format!("Fabric has no {source}."), "Keep this view out of Fabric.", create.name.span);
    }
    if let Some((hint, _)) = create.hint.as_ref().filter(|_| !job.context.settings.is(HINT_SETTING, "true")) {
        let mend = format!("First run SET {HINT_SETTING} = true.");
        warn(REFUSES, "Fabric needs a setting for a REFRESH_HINT.".into(), &mend, hint.span);
    }
    for key in query.settings.keys().filter(|key| !key.starts_with(Settings::LAKEHOUSE)) {
        let message = format!("In Fabric, `{key}` does not reach this view's scheduled refreshes.");
        warn("MLV_FABRIC_DIFFERS", message, "Set it in the schedule's environment too.", create.name.span);
    }
    if recipe.intake.is_some() {
        return warnings;
    }
    if let Some(obstacle) = views::fabric_obstacle(recipe) {
        let message =
            format!("{} is not incremental in Fabric, which would always refresh this view in full.", obstacle.what);
        warn(FULL, message, obstacle.mend, obstacle.at.map_or(create.name.span, |(_, span)| span));
    } else if let Some((name, table)) = recipe.tables.iter().find(|(_, table)| !table.metadata.records_changes()) {
        let property = "TBLPROPERTIES (delta.enableChangeDataFeed = true)";
        let mend = match crate::catalog::Object::Table(table.clone()).kind() {
            ObjectKind::Table => format!("Run ALTER TABLE {name} SET {property}."),
            _ => format!("Add {property} to the definition of {name}."),
        };
        warn(
            FULL,
            format!("Fabric would refresh this view in full: {name} has no change data feed."),
            &mend,
            create.name.span,
        );
    }
    warnings
}
