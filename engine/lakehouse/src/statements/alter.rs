//! `ALTER TABLE`, but for `RENAME TO`.

use super::Outcome;
use super::tables::{check_not_reserved, declared_field, notice_of_mapping};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::planning::Sources;
use crate::scan::DeltaScan;
use crate::write::{Checks, Target};
use futures::TryStreamExt;
use mlv_delta::{CONSTRAINT_PREFIX, Metadata, Place};
use mlv_spark::ast::{Alteration, Name, Property};
use serde_json::{Map, Value, json};

pub(super) async fn run(job: Job, name: &Name, alteration: &Alteration) -> Result<Outcome> {
    let mut target = job.writable(name).await?;
    let before = target.metadata.clone();
    let (operation, parameters) = alter(&job, &mut target.metadata, alteration)?;
    target.metadata.follow_mapping_of(&before)?;
    let is_reshaped = matches!(alteration, Alteration::RenameColumn(..) | Alteration::DropColumns { .. });
    let checks = Checks::of(&job, &target.metadata).map_err(|error| match alteration {
        _ if is_reshaped => Error::new("DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE", &error.0.message)
            .with_help("Drop the constraint first."),
        Alteration::AddConstraint(_, condition) => error.at(condition.expr.span),
        _ => error,
    })?;
    let old_constraints = before.constraints()?;
    let is_stricter = matches!(alteration, Alteration::SetNotNull(_, true))
        || (!is_reshaped
            && target.metadata.constraints()?.iter().any(|constraint| !old_constraints.contains(constraint)));
    if is_stricter {
        verify_rows(&job, &target, &checks).await.map_err(|mut error| {
            error.0.class =
                error.0.class.replace("DELTA_VIOLATE_CONSTRAINT_WITH_VALUES", "DELTA_NEW_CHECK_CONSTRAINT_VIOLATION");
            error
        })?;
    }
    if target.metadata != before {
        let mut transaction = target.transaction(&job, operation);
        transaction.parameters.extend(parameters);
        target.commit(&job, transaction, None).await?;
    }
    Ok(Outcome::done(format!("Altered table {}", target.name)))
}

/// The table as it would be, with none of its rows checked.
pub(crate) async fn altered(job: &Job, name: &Name, alteration: &Alteration) -> Result<Target> {
    let mut target = job.writable(name).await?;
    alter(job, &mut target.metadata, alteration)?;
    Ok(target)
}

/// Gives the operation and its parameters, as Delta's history names them.
fn alter(
    job: &Job,
    metadata: &mut Metadata,
    alteration: &Alteration,
) -> Result<(&'static str, Vec<(&'static str, String)>)> {
    let at = |span| move |error: mlv_delta::Error| Error::from(error).at(span);
    Ok(match alteration {
        Alteration::AddColumns(columns) => {
            let mut added = Vec::new();
            for column in columns {
                let (field, span) = (declared_field(&column.definition)?, column.definition.name.span);
                if !field.nullable {
                    bail!(span => "DELTA_OPERATION_NOT_ALLOWED", "A new column is NULL in the rows that are there, so it cannot be NOT NULL.");
                }
                added.push(json!({ "column": field }));
                let after = column.after.as_ref().map_or(Place::Last, |other| Place::After(other.value.clone()));
                let place = if column.is_first { Place::First } else { after };
                notice_of_mapping(job, metadata.add_column(&column.parent, field, &place).map_err(at(span))?);
            }
            ("ADD COLUMNS", vec![("columns", json!(added).to_string())])
        }
        Alteration::RenameColumn(column, to) => {
            metadata.rename_column(&column.parts, &to.value).map_err(at(column.span))?;
            ("RENAME COLUMN", vec![("oldColumnPath", column.to_string()), ("newColumnPath", to.value.clone())])
        }
        Alteration::DropColumns { columns, if_exists } => {
            for column in columns {
                match metadata.drop_column(&column.parts) {
                    Err(error) if *if_exists && error.class().starts_with("UNRESOLVED_COLUMN") => {}
                    dropped => dropped.map_err(at(column.span))?,
                }
            }
            ("DROP COLUMNS", vec![("columns", json!(Vec::from_iter(columns.iter().map(Name::to_string))).to_string())])
        }
        Alteration::CommentColumn(column, comment) => {
            metadata
                .alter_column(&column.parts, |field| _ = field.metadata.insert("comment".into(), json!(comment)))
                .map_err(at(column.span))?;
            ("CHANGE COLUMN", vec![("column", column.to_string())])
        }
        Alteration::SetNotNull(column, not_null) => {
            metadata.alter_column(&column.parts, |field| field.nullable = !not_null).map_err(at(column.span))?;
            ("CHANGE COLUMN", vec![("column", column.to_string())])
        }
        Alteration::Comment(comment) => {
            metadata.description = comment.clone();
            ("SET TBLPROPERTIES", vec![("properties", json!({ "comment": comment }).to_string())])
        }
        Alteration::SetProperties(properties) => {
            let mut set = Map::new();
            for Property { key, value } in properties {
                check_not_reserved(key)?;
                metadata.set_property(&key.value, value).map_err(at(key.span))?;
                set.insert(key.value.clone(), json!(value));
            }
            ("SET TBLPROPERTIES", vec![("properties", Value::Object(set).to_string())])
        }
        Alteration::UnsetProperties(keys) => {
            for key in keys {
                check_not_reserved(key)?;
                let is_named = |held: &str| {
                    held == key.value || (held.starts_with("delta.") && held.eq_ignore_ascii_case(&key.value))
                };
                metadata.configuration.retain(|held, _| !is_named(held));
            }
            (
                "UNSET TBLPROPERTIES",
                vec![("properties", json!(Vec::from_iter(keys.iter().map(|key| &key.value))).to_string())],
            )
        }
        Alteration::AddConstraint(name, condition) => {
            let key = format!("{CONSTRAINT_PREFIX}{}", name.value.to_lowercase());
            if let Some(old) = metadata.configuration.insert(key, condition.text.clone()) {
                bail!(name.span => "DELTA_CONSTRAINT_ALREADY_EXISTS", "There is already a constraint `{}` ({old}).", name.value);
            }
            ("ADD CONSTRAINT", vec![("name", name.value.clone()), ("expr", condition.text.clone())])
        }
        Alteration::DropConstraint { name, if_exists } => {
            let old = metadata.configuration.remove(&format!("{CONSTRAINT_PREFIX}{}", name.value.to_lowercase()));
            if old.is_none() && !if_exists {
                bail!(name.span => "DELTA_CONSTRAINT_DOES_NOT_EXIST", "There is no constraint `{}`.", name.value);
            }
            ("DROP CONSTRAINT", vec![("name", name.value.clone()), ("expr", old.unwrap_or_default())])
        }
    })
}

async fn verify_rows(job: &Job, target: &Target, checks: &Checks) -> Result<()> {
    let snapshot = target.snapshot()?;
    let plan = Sources::default()
        .resolver(job, &job.context)
        .plan_table("rows", DeltaScan::provider(job, snapshot.clone()))?;
    let mut batches = futures::stream::select_all(job.streams(plan.logical())?);
    while let Some(batch) = batches.try_next().await? {
        snapshot.schema.check_not_null(&batch)?;
        checks.verify(&batch)?;
    }
    Ok(())
}
