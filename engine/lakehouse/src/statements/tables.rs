//! `CREATE TABLE`, and the metadata that it shares with lake views.

use super::{Claim, Outcome, counted};
use crate::catalog::{Object, TableName};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::load;
use crate::write::{Checks, Target};
use mlv_api::ObjectKind;
use mlv_delta::{Field, Metadata};
use mlv_spark::OutputColumn;
use mlv_spark::ast::{ColumnDefinition, CreateTable, Ident, Property, TableOptions};

/// Table properties in which mlv keeps its own state.
pub(crate) const RESERVED_PREFIX: &str = "mlv.";
/// Where Spark keeps `char(n)` and `varchar(n)`, which Delta stores as strings.
pub(super) const SIZED_STRING: &str = "__CHAR_VARCHAR_TYPE_STRING";

pub(super) async fn create(job: Job, create: &CreateTable) -> Result<Outcome> {
    let job = &job;
    let (name, replaced) = match job.claim(&create.name, ObjectKind::Table, create.if_exists).await? {
        Claim::Taken(outcome) => return Ok(outcome),
        Claim::Free(name) => (name, None),
        Claim::Replacing(name, object) => (name, Some(object)),
    };
    let (mut target, plan) = table_of(job, name, replaced, create).await?;
    let is_replacing = target.base.is_some();
    if is_replacing {
        load::forget_loaded_files(&mut target.metadata);
    }
    let written = match &plan {
        Some(plan) => Some(target.write(job, plan, None).await?),
        None => None,
    };
    let mut transaction = target.transaction(
        job,
        match (is_replacing, written.is_some()) {
            (false, false) => "CREATE TABLE",
            (false, true) => "CREATE TABLE AS SELECT",
            (true, false) => "CREATE OR REPLACE TABLE",
            (true, true) => "CREATE OR REPLACE TABLE AS SELECT",
        },
    );
    if is_replacing {
        transaction.remove_all_rows();
    }
    let rows = written.as_ref().map(|written| format!(" with {}", counted(written.rows(), "row"))).unwrap_or_default();
    target.commit(job, transaction, written).await?;
    Ok(Outcome::done(format!("{} table {}{rows}", if is_replacing { "Replaced" } else { "Created" }, target.name)))
}

/// With the plan of its first rows, if it has any.
pub(crate) async fn table_of(
    job: &Job,
    name: TableName,
    replaced: Option<Object>,
    create: &CreateTable,
) -> Result<(Target, Option<mlv_spark::Plan>)> {
    let (plan, fields) = match &create.query {
        Some(query) => {
            let plan = job.plan(query).await?;
            let fields = fields_of(&plan.columns()).map_err(|error| error.at(query.query.span))?;
            (Some(plan), fields)
        }
        None => (None, create.columns.iter().map(declared_field).collect::<Result<_>>()?),
    };
    Ok((Target::define(job, name, replaced, fields, &create.options).await?, plan))
}

impl Target {
    /// A new table, or a new definition for one that keeps its id and history.
    pub async fn define(
        job: &Job,
        name: TableName,
        replaced: Option<Object>,
        fields: Vec<Field>,
        options: &TableOptions,
    ) -> Result<Self> {
        let mut metadata = Metadata::new(job.lake.now_ms());
        let (table, base) = match replaced {
            Some(Object::Table(base)) => {
                metadata.succeed(&base.metadata);
                (base.table.clone(), Some(base))
            }
            _ => (job.pins.new_table(&name).await?, None),
        };
        metadata.description = options.comment.clone();
        for Property { key, value } in &options.properties {
            check_not_reserved(key)?;
            metadata.set_property(&key.value, value).map_err(|error| Error::from(error).at(key.span))?;
        }
        let partition_by: Vec<String> = options.partition_by.iter().map(|column| column.value.clone()).collect();
        set_layout(job, &mut metadata, fields, &partition_by).map_err(|error| {
            match (options.partition_by.first(), options.partition_by.last()) {
                (Some(first), Some(last)) if error.0.class.contains("PARTITION") => error.at(first.span.to(last.span)),
                _ => error,
            }
        })?;
        Checks::of(job, &metadata)?;
        Ok(Self { name, table, base, metadata })
    }
}

/// Keeps the partitioning.
pub(crate) fn set_columns(job: &Job, metadata: &mut Metadata, fields: Vec<Field>) -> Result<()> {
    let partition_by = metadata.partition_columns.clone();
    set_layout(job, metadata, fields, &partition_by)
}

fn set_layout(job: &Job, metadata: &mut Metadata, fields: Vec<Field>, partition_by: &[String]) -> Result<()> {
    notice_of_mapping(job, metadata.set_columns(fields, partition_by)?);
    Ok(())
}

pub(super) fn check_not_reserved(key: &Ident) -> Result<()> {
    if key.value.to_lowercase().starts_with(RESERVED_PREFIX) && !crate::views::USER_PROPERTIES.contains(&&*key.value) {
        bail!(key.span => "UNSUPPORTED_FEATURE.SET_TABLE_PROPERTY", "Properties that start with `{RESERVED_PREFIX}` are mlv's own.");
    }
    Ok(())
}

/// `cause` is the name that turned column mapping on, if one did.
pub(super) fn notice_of_mapping(job: &Job, cause: Option<String>) {
    if let Some(name) = cause {
        job.notice(format!(
            "The column name `{name}` needs column mapping, so it is now on. In Spark, add TBLPROPERTIES ('delta.columnMapping.mode' = 'name')."
        ));
    }
}

pub(crate) fn fields_of(columns: &[OutputColumn]) -> Result<Vec<Field>> {
    columns.iter().map(|column| Ok(Field::from_arrow(&column.name, &column.ty.to_arrow())?)).collect()
}

/// The position and length of each `CHAR(n)` column.
pub(crate) fn char_lengths(schema: &mlv_delta::Schema) -> Vec<(usize, usize)> {
    let length = |field: &Field| {
        field.metadata.get(SIZED_STRING)?.as_str()?.strip_prefix("char(")?.strip_suffix(')')?.parse().ok()
    };
    schema.fields.iter().enumerate().filter_map(|(at, field)| Some((at, length(field)?))).collect()
}

pub(super) fn declared_field(column: &ColumnDefinition) -> Result<Field> {
    let mut field = Field::from_arrow(&column.name.value, &column.ty.to_arrow())
        .map_err(|error| Error::from(error).at(column.name.span))?;
    field.nullable = !column.not_null;
    let notes = [("comment", &column.comment), (SIZED_STRING, &column.sized_string)];
    field.metadata.extend(notes.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value.clone()?.into()))));
    Ok(field)
}
