//! `COPY INTO`. The commit that adds a file's rows also records its path, so each file loads once.

mod csv;
mod files;
mod fitting;
mod in_place;
mod options;
mod source;
mod text_values;

pub(crate) use files::{FILES, delete_file, put_file};
pub(crate) use in_place::provider as in_place;

use crate::error::{Result, bail};
use crate::job::Job;
use crate::rows::Listing;
use crate::statements::{Outcome, counted, retrying};
use crate::write::Target;
use files::SourceFile;
use itertools::Itertools;
use mlv_delta::{Metadata, Snapshot};
use mlv_spark::Resolver;
use mlv_spark::ast::CopyInto;
use options::Options;
use source::FileSource;
use std::sync::Arc;

/// Part of every file's id. Delta cannot take a `txn` action back, so a replaced table gets new ids.
const LOAD_EPOCH: &str = "mlv.load.epoch";
const ID_PREFIX: &str = "mlv.load/";
/// In the place of a size, for a file whose rows have been taken back.
const NOT_LOADED: i64 = -1;
const MAX_NAMED_FILES: usize = 5;

pub(crate) fn forget_loaded_files(metadata: &mut Metadata) {
    metadata.configuration.insert(LOAD_EPOCH.into(), uuid::Uuid::new_v4().simple().to_string());
}

/// What makes the record of loaded files agree with an earlier version's.
pub(crate) fn records_to_restore(now: &Snapshot, then: &Snapshot) -> Vec<(String, i64)> {
    let records = now
        .app_ids()
        .filter(|id| id.starts_with(ID_PREFIX))
        .map(|id| (id.clone(), then.app_version(id).unwrap_or(NOT_LOADED)));
    records.filter(|(id, size)| now.app_version(id) != Some(*size)).collect()
}

fn file_id(metadata: &Metadata, file: &SourceFile) -> String {
    format!("{ID_PREFIX}{}/{}", metadata.configuration.get(LOAD_EPOCH).map_or("0", String::as_str), file.name)
}

pub(crate) async fn copy_into(job: &Job, copy: CopyInto) -> Result<Outcome> {
    let options = Arc::new(Options::parse(&copy, &job.context.settings)?);
    retrying(job, |job| attempt(job, &copy, &options)).await
}

async fn attempt(job: Job, copy: &CopyInto, options: &Arc<Options>) -> Result<Outcome> {
    let (name, files, rows) = load(&job, copy, options).await?;
    let message = match files {
        0 => format!("No new files for {name}"),
        _ => format!("Loaded {} from {} into {name}", counted(rows, "row"), counted(files as u64, "file")),
    };
    let counts = Listing::of(&[()]).column("num_affected_rows", |()| rows).column("num_inserted_rows", |()| rows);
    Ok(Outcome { message: Some(message), ..counts.column("num_skipped_corrupt_files", |()| 0u64).finish()?.into() })
}

/// Gives the table's name, and the numbers of files and of rows loaded.
async fn load(job: &Job, copy: &CopyInto, options: &Arc<Options>) -> Result<(String, usize, u64)> {
    let mut target = match job.writable(&copy.table).await {
        Err(error) if error.is("TABLE_OR_VIEW_NOT_FOUND") && error.0.help.is_none() => {
            bail!(copy.table.span => "DELTA_MISSING_DELTA_TABLE_COPY_INTO", "There is no table {0}, and COPY INTO makes none. First run CREATE TABLE {0}.", copy.table)
        }
        other => other?,
    };
    let mut files = files::select(job, copy, options).await?;
    if !options.force {
        leave_out_loaded(job, &target, &mut files);
    }
    let loaded = files.iter().map(|file| (file_id(&target.metadata, file), file.meta.size as i64)).collect_vec();
    let table = target.metadata.schema()?;
    let opening = FileSource::open(job, files, options.clone(), copy.select.is_none().then_some(&table));
    let Some(source) = opening.await.map_err(|error| error.at(copy.source.span))? else {
        return Ok((target.name.to_string(), 0, 0));
    };

    let (plan, unfilled) = {
        let nothing = crate::planning::Sources::default();
        let mut resolver: Resolver = nothing.resolver(job, &job.context);
        let mut plan = resolver.plan_table("files", Arc::new(source.clone()))?;
        if let Some(items) = &copy.select {
            plan = resolver.plan_select(plan, items.clone())?;
        }
        let assignments = fitting::fit(job, &mut target, &plan.columns(), options, copy.table.span)?;
        (resolver.plan_store(plan, &assignments, copy.table.span)?, fitting::notice_of_unfilled(&assignments))
    };
    let written = target.write(job, &plan, None).await.map_err(|error| error.at(copy.source.span))?;
    let (rows, file_count) = (written.rows(), loaded.len());
    let mut transaction = target.transaction(job, "COPY INTO");
    transaction.metrics.insert("numSkippedCorruptFiles", 0);
    transaction.app_versions = loaded;
    target.commit(job, transaction, Some(written)).await?;
    source.notices().into_iter().chain(unfilled).for_each(|notice| job.notice(notice));
    Ok((target.name.to_string(), file_count, rows))
}

fn leave_out_loaded(job: &Job, target: &Target, files: &mut Vec<SourceFile>) {
    let mut changed = Vec::new();
    files.retain(|file| {
        let size_then = target
            .base
            .as_ref()
            .and_then(|base| base.app_version(&file_id(&target.metadata, file)))
            .filter(|size| *size != NOT_LOADED);
        changed.extend(size_then.filter(|size| *size != file.meta.size as i64).map(|_| file.name.clone()));
        size_then.is_none()
    });
    if !changed.is_empty() {
        let more = changed
            .len()
            .checked_sub(MAX_NAMED_FILES + 1)
            .map(|more| format!(" and {} more", more + 1))
            .unwrap_or_default();
        let names = changed.iter().take(MAX_NAMED_FILES).join(", ");
        job.notice(format!("Skipped, although changed since it was loaded: {names}{more}. COPY_OPTIONS ('force' = 'true') loads a file again."));
    }
}
