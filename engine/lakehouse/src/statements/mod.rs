//! Carries out one parsed statement.

mod describe;
mod insert;
mod plain_views;
mod removal;
mod schemas;
mod settings;
mod show;
mod tables;

pub(crate) use insert::assignments;
pub(crate) use show::user_properties;
pub(crate) use tables::{RESERVED_PREFIX, char_lengths, fields_of, set_columns};

use crate::catalog::{Object, TableName, check_new_name};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::rows::{Rows, text_column};
use crate::{load, views};
use arrow::array::RecordBatch;
use futures::FutureExt;
use futures::future::BoxFuture;
use mlv_api::ObjectKind;
use mlv_spark::ast::{IfExists, Name, Statement};

#[derive(Default)]
pub(crate) struct Outcome {
    /// What was done, in a few words.
    pub message: Option<String>,
    pub rows: Option<Rows>,
    /// For a statement that has rows to show although it failed.
    pub failure: Option<Error>,
}

impl Outcome {
    pub fn done(message: String) -> Self {
        Self { message: Some(message), ..Self::default() }
    }
}

impl From<RecordBatch> for Outcome {
    fn from(batch: RecordBatch) -> Self {
        Self { rows: Some(batch.into()), ..Self::default() }
    }
}

/// Each arm is boxed, so that no statement carries the state of all the others.
pub(crate) fn execute(job: &Job, statement: Statement) -> BoxFuture<'_, Result<Outcome>> {
    match statement {
        Statement::Query(query) => async move {
            Ok(Outcome { rows: Some(job.collect(&job.plan(&query).await?).await?), ..Outcome::default() })
        }
        .boxed(),
        Statement::Explain(query) => {
            async move { Ok(text_column("plan", &[job.explain(&job.plan(&query).await?).await?])?.into()) }.boxed()
        }
        Statement::DescribeQuery(query) => describe::query(job, query).boxed(),
        Statement::Describe { name, extended } => describe::object(job, name, extended).boxed(),
        Statement::DescribeFunction(name) => async move { describe::function(&name) }.boxed(),
        Statement::Show(what) => async move { Ok(show::rows(job, what).await?.into()) }.boxed(),
        Statement::Use(name) => schemas::switch_to(job, name).boxed(),
        Statement::Set { key, value } => async move { settings::set(job, key, value) }.boxed(),
        Statement::Reset(key) => async move { Ok(settings::reset(job, key)) }.boxed(),
        Statement::CreateSchema { name, if_not_exists, comment } => {
            schemas::create(job, name, if_not_exists, comment).boxed()
        }
        Statement::DropSchema { name, if_exists, cascade } => schemas::drop(job, name, if_exists, cascade).boxed(),
        Statement::CreateTable(create) => tables::create(job, create).boxed(),
        Statement::CreateView(create) => plain_views::create(job, create).boxed(),
        Statement::CreateLakeView(create) => views::create(job, create).boxed(),
        Statement::Drop { object, name, if_exists } => removal::drop(job, object, name, if_exists).boxed(),
        Statement::Rename { object, name, to } => removal::rename(job, object, name, to).boxed(),
        Statement::Insert(statement) => insert::run(job, statement).boxed(),
        Statement::CopyInto(copy) => load::copy_into(job, copy).boxed(),
        Statement::Refresh(refresh) => views::refresh(job, refresh).boxed(),
        Statement::Validate(name) => views::validate(job, name).boxed(),
    }
}

/// What a `CREATE` finds under its name.
pub(crate) enum Claim {
    Free(TableName),
    Replacing(TableName, Object),
    /// `IF NOT EXISTS` met something, so this is all there is to do.
    Taken(Outcome),
}

impl Job {
    pub async fn claim(&self, written: &Name, kind: ObjectKind, if_exists: IfExists) -> Result<Claim> {
        let name = self.qualify(written)?;
        let at = |error: Error| error.at(written.span);
        let Some(object) = self.pins.get(&name).await.map_err(at)? else {
            check_new_name(&name.name, &name.schema).map_err(at)?;
            self.pins.require_schema(&name.schema).await.map_err(at)?;
            return Ok(Claim::Free(name));
        };
        let found = object.kind();
        let error =
            Error::new("TABLE_OR_VIEW_ALREADY_EXISTS", format!("There is already a {} called {name}.", found.label()));
        match if_exists {
            IfExists::Skip => Ok(Claim::Taken(Outcome::done(format!("{name} already exists")))),
            IfExists::Replace if found == kind => Ok(Claim::Replacing(name, object)),
            _ if found == kind => {
                Err(at(error.with_help("Add OR REPLACE to replace it, or IF NOT EXISTS to keep it.")))
            }
            _ => Err(at(error.with_help(format!("Choose another name, or first run DROP {} {name}.", keyword(found))))),
        }
    }

    pub async fn object(&self, written: &Name) -> Result<(TableName, Object)> {
        let name = self.qualify(written)?;
        let object = self.pins.require(&name).await.map_err(|error| error.at(written.span))?;
        Ok((name, object))
    }
}

/// How SQL names a kind of object.
pub(crate) fn keyword(kind: ObjectKind) -> String {
    kind.label().to_uppercase()
}

fn kind_of(object: mlv_spark::ast::Object) -> ObjectKind {
    match object {
        mlv_spark::ast::Object::Table => ObjectKind::Table,
        mlv_spark::ast::Object::View => ObjectKind::View,
        mlv_spark::ast::Object::LakeView => ObjectKind::MaterializedLakeView,
    }
}

pub(crate) fn wrong_kind(name: &TableName, found: ObjectKind, wanted: ObjectKind) -> Error {
    Error::new("WRONG_COMMAND_FOR_OBJECT_TYPE", format!("{name} is a {}, not a {}.", found.label(), wanted.label()))
}

/// `1 row`, `2 rows`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
