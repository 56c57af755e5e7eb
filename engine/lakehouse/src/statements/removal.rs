//! `DROP` and `RENAME TO`, for every kind of object.

use super::Outcome;
use super::objects::{Claim, keyword, kind_of, wrong_kind};
use crate::catalog::{Object, TableName};
use crate::error::{Result, bail};
use crate::job::Job;
use crate::views;
use itertools::Itertools;
use mlv_api::ObjectKind;
use mlv_spark::ast::{self, IfExists, Name};

pub(super) async fn drop(job: &Job, kind: ast::Object, written: Name, if_exists: bool) -> Result<Outcome> {
    let kind = kind_of(kind);
    if kind != ObjectKind::MaterializedLakeView && job.temporary_view(&written).is_some() {
        job.session.lock().temporary_views.remove(&written.parts[0].to_lowercase());
        return Ok(Outcome::done(format!("Dropped temporary view {written}")));
    }
    let (name, object) = match of_kind(job, &written, kind, "DROP").await {
        Err(error) if if_exists && error.is("TABLE_OR_VIEW_NOT_FOUND") => {
            return Ok(Outcome::done(format!("{written} does not exist")));
        }
        other => other?,
    };
    let kind = object.kind();
    drop_all(job, &[(name.clone(), object)]).await?;
    Ok(Outcome::done(format!("Dropped {} {name}", kind.label())))
}

pub(super) async fn drop_all(job: &Job, objects: &[(TableName, Object)]) -> Result<()> {
    let readers = views::readers_of(job, &objects.iter().map(|(name, _)| name.clone()).collect_vec()).await?;
    for (name, object) in objects {
        match object {
            Object::Table(snapshot) => job.lake.move_table(name, snapshot, None).await?,
            Object::View(view) => job.lake.move_record(name, &view.id, None).await?,
            Object::Shortcut(shortcut) => job.lake.move_record(name, &shortcut.id, None).await?,
        }
    }
    warn_readers(job, &readers);
    Ok(())
}

pub(super) async fn rename(job: &Job, kind: ast::Object, written: Name, mut to: Name) -> Result<Outcome> {
    let kind = kind_of(kind);
    if job.temporary_view(&written).is_some() {
        return Err(crate::error::Error::unsupported("renaming a temporary view").at(written.span));
    }
    let (name, object) = of_kind(job, &written, kind, "ALTER").await?;
    if to.parts.len() == 1 {
        to.parts.insert(0, name.schema.clone());
    }
    refuse_path(job, &to)?;
    let new_name = job.qualify(&to)?;
    if job.pins.get(&new_name).await?.is_some() {
        bail!(to.span => "TABLE_OR_VIEW_ALREADY_EXISTS", "There is already something called {new_name}.");
    }
    let Claim::Free(new_name) = job.claim(&to, kind, IfExists::Fail).await? else {
        return Err(mlv_spark::Error::internal("a free name was taken").into());
    };
    if let Some(query) = views::query_of(&name, &object)? {
        views::check_acyclic_without(job, &new_name, &query, &name).await.map_err(|error| error.at(to.span))?;
    }
    let readers = views::readers_of(job, std::slice::from_ref(&name)).await?;
    match &object {
        Object::Table(snapshot) => {
            let folder = job.pins.new_table(&new_name).await?;
            job.lake.move_table(&name, snapshot, Some((new_name.clone(), folder))).await?;
        }
        Object::View(view) => job.lake.move_record(&name, &view.id, Some(new_name.clone())).await?,
        Object::Shortcut(shortcut) => job.lake.move_record(&name, &shortcut.id, Some(new_name.clone())).await?,
    }
    warn_readers(job, &readers);
    Ok(Outcome::done(format!("Renamed {name} to {new_name}")))
}

async fn of_kind(job: &Job, written: &Name, kind: ObjectKind, verb: &str) -> Result<(TableName, Object)> {
    refuse_path(job, written)?;
    let (name, object) = job.object(written).await?;
    match object.kind() {
        found if found == kind || (found, kind) == (ObjectKind::Shortcut, ObjectKind::Table) => Ok((name, object)),
        found => {
            Err(wrong_kind(&name, found, kind).with_help(format!("Use {verb} {}.", keyword(found))).at(written.span))
        }
    }
}

fn refuse_path(job: &Job, written: &Name) -> Result<()> {
    if job.qualify(written)?.is_path() {
        bail!(written.span => "DELTA_OPERATION_NOT_ALLOWED", "Only what the lake has a name for can be dropped or renamed, not a path.");
    }
    Ok(())
}

fn warn_readers(job: &Job, readers: &[(TableName, TableName)]) {
    for (gone, readers) in readers.iter().map(|(reader, gone)| (gone, reader)).into_group_map().into_iter().sorted() {
        job.notice(format!(
            "{gone} is still read by {}, which will fail until it is back or they are redefined.",
            readers.iter().join(", ")
        ));
    }
}
