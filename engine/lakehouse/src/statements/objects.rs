//! What a statement finds under a name: something to read, to write or to replace, or room for something new.

use super::Outcome;
use crate::catalog::{Object, TableName, check_new_name};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::write::Target;
use mlv_api::ObjectKind;
use mlv_spark::ast::{IfExists, Name};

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
        if name.is_files() || (name.is_path() && kind != ObjectKind::Table) {
            return Err(at(Error::new("INVALID_SCHEMA_OR_RELATION_NAME", "Only a Delta table can be made at a path.")));
        }
        let Some(object) = self.pins.get(&name).await.map_err(at)? else {
            if !name.is_path() {
                check_new_name(&name.name, &name.schema).map_err(at)?;
                self.pins.require_schema(&name.schema).await.map_err(at)?;
            }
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

    /// Stores a plain view or a shortcut under a name that [`Job::claim`] gave.
    pub(super) async fn store_record(
        &self,
        name: &TableName,
        path: &object_store::path::Path,
        record: &(impl serde::Serialize + Sync),
        is_replacing: bool,
    ) -> Result<()> {
        let _lease = self.lake.lease_name(name).await?;
        let is_taken = self.lake.load(&self.pins.new_table(name).await?).await?.is_some();
        if is_taken || (!is_replacing && self.lake.is_promised(name).await?) {
            return Err(Error::new(
                "TABLE_OR_VIEW_ALREADY_EXISTS",
                format!("Another writer took the name {name} while this statement ran."),
            ));
        }
        self.lake.write_record(path, record).await
    }

    pub async fn object(&self, written: &Name) -> Result<(TableName, Object)> {
        let name = self.qualify(written)?;
        let object = self.pins.require(&name).await.map_err(|error| error.at(written.span))?;
        Ok((name, object))
    }

    /// A table that statements may write rows to.
    pub async fn writable(&self, written: &Name) -> Result<Target> {
        if self.temporary_view(written).is_some() {
            bail!(written.span => "EXPECT_TABLE_NOT_VIEW", "{written} is a temporary view, so it holds no rows of its own.");
        }
        let (name, object) = self.object(written).await?;
        match (object.kind(), object) {
            (ObjectKind::Table, Object::Table(snapshot)) => Ok(Target::existing(name, snapshot)),
            (ObjectKind::View, _) => {
                bail!(written.span => "EXPECT_TABLE_NOT_VIEW", "{name} is a view, so it holds no rows of its own.")
            }
            (ObjectKind::Shortcut, _) => {
                bail!(written.span => "MLV_WRITE_NOT_ALLOWED", "{name} is a shortcut, which is only read. Write to its table as delta.`address`.")
            }
            _ => {
                let error = Error::new(
                    "MLV_WRITE_NOT_ALLOWED",
                    format!("{name} is a materialized lake view, so only its query fills it."),
                );
                Err(error
                    .with_help("Change its sources and REFRESH it, or change its definition with CREATE OR REPLACE.")
                    .at(written.span))
            }
        }
    }
}

/// How SQL names a kind of object.
pub(super) fn keyword(kind: ObjectKind) -> String {
    kind.label().to_uppercase()
}

pub(super) fn kind_of(object: mlv_spark::ast::Object) -> ObjectKind {
    match object {
        mlv_spark::ast::Object::Table => ObjectKind::Table,
        mlv_spark::ast::Object::View => ObjectKind::View,
        mlv_spark::ast::Object::LakeView => ObjectKind::MaterializedLakeView,
        mlv_spark::ast::Object::Shortcut => ObjectKind::Shortcut,
    }
}

pub(crate) fn wrong_kind(name: &TableName, found: ObjectKind, wanted: ObjectKind) -> Error {
    Error::new("WRONG_COMMAND_FOR_OBJECT_TYPE", format!("{name} is a {}, not a {}.", found.label(), wanted.label()))
}
