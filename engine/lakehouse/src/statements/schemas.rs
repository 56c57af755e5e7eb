use super::{Outcome, counted, removal};
use crate::catalog::{DEFAULT_SCHEMA, SchemaRecord, check_new_name, schema_name};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::system;
use mlv_spark::ast::Name;

impl Job {
    pub async fn existing_schema(&self, name: &Name) -> Result<String> {
        let schema = schema_name(name, &self.lake.name, &self.context)?;
        self.pins.require_schema(&schema).await.map_err(|error| error.at(name.span))?;
        Ok(schema)
    }
}

pub(super) async fn switch_to(job: &Job, name: Name) -> Result<Outcome> {
    let schema = job.existing_schema(&name).await?;
    job.session.lock().context.schema = schema.clone();
    Ok(Outcome::done(format!("Using schema {schema}")))
}

pub(super) async fn create(job: &Job, name: Name, if_not_exists: bool, comment: Option<String>) -> Result<Outcome> {
    let schema = schema_name(&name, &job.lake.name, &job.context)?;
    let is_new = !job.pins.schemas().await?.contains(&schema) && {
        check_new_name(&schema, &schema).map_err(|error| error.at(name.span))?;
        job.lake.ensure_exists().await?;
        job.lake.create_record(&SchemaRecord::path(&schema), &SchemaRecord { comment }).await?
    };
    if !is_new && !if_not_exists {
        bail!(name.span => "SCHEMA_ALREADY_EXISTS", "There is already a schema `{schema}`. Add IF NOT EXISTS to keep it.");
    }
    let is_all_capitals =
        name.parts.last().is_some_and(|written| *written != schema && *written == schema.to_uppercase());
    if is_new && is_all_capitals {
        job.notice(format!(
            "Fabric keeps no materialized lake views in a schema named in capitals. mlv calls this one {schema}."
        ));
    }
    Ok(Outcome::done(if is_new {
        format!("Created schema {schema}")
    } else {
        format!("Schema {schema} already exists")
    }))
}

pub(super) async fn drop(job: &Job, name: Name, if_exists: bool, cascade: bool) -> Result<Outcome> {
    let schema = match job.existing_schema(&name).await {
        Err(error) if if_exists && error.is("SCHEMA_NOT_FOUND") => {
            return Ok(Outcome::done(format!("Schema {name} does not exist")));
        }
        other => other?,
    };
    if [DEFAULT_SCHEMA, system::SCHEMA].contains(&schema.as_str()) {
        bail!(name.span => "UNSUPPORTED_FEATURE.DROP_DATABASE", "Every lake has the schema `{schema}`, so it cannot be dropped.");
    }
    let contents = job.pins.all(Some(&schema)).await?.into_iter().map(|(name, object)| Ok((name, object?)));
    let contents = contents.collect::<Result<Vec<_>>>()?;
    if !cascade && !contents.is_empty() {
        let error = Error::new(
            "SCHEMA_NOT_EMPTY",
            format!("The schema `{schema}` holds {}.", counted(contents.len() as u64, "object")),
        );
        return Err(error.with_help("Add CASCADE to drop them too.").at(name.span));
    }
    removal::drop_all(job, &contents).await?;
    job.lake.delete(vec![SchemaRecord::path(&schema)]).await?;
    if job.context.schema == schema {
        job.session.lock().context.schema = DEFAULT_SCHEMA.into();
    }
    Ok(Outcome::done(format!("Dropped schema {schema}")))
}
