//! `OPTIMIZE`, `REORG` and auto-compaction: one commit that moves rows between files and changes none.

use super::health::COMMITS_SINCE_CHECKPOINT;
use super::maintainable;
use super::packing::{self, Sizes, by_partition};
use super::rewrite::Rewrite;
use crate::catalog::{Object, TableName};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::planning::Sources;
use crate::rows::{Listing, from_json};
use crate::statements::{Outcome, counted};
use crate::write::{Target, columns_of};
use arrow::array::RecordBatch;
use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use mlv_delta::{Add, Snapshot, Transaction};
use mlv_spark::ast::{Condition, Name, Optimize};
use serde_json::{Value, json};
use std::sync::Arc;

/// As in Delta.
const AUTO_MIN_FILES: u64 = 50;
const FILE_FIGURES: &str = "STRUCT<min: BIGINT, max: BIGINT, avg: DOUBLE, totalFiles: BIGINT, totalSize: BIGINT>";

pub(crate) async fn optimize(job: Job, request: &Optimize) -> Result<Outcome> {
    let (target, _lease) = maintainable(&job, &request.table).await?;
    let snapshot = target.snapshot()?;
    snapshot.check_writable()?;
    let sizes = Sizes::of(&snapshot.metadata, &job.context.settings, "optimize")?;
    let zorder: Vec<usize> = request.zorder.iter().map(|name| zorder_column(&snapshot, name)).try_collect()?;
    let in_scope = in_scope(&job, &snapshot, request.filter.as_ref())?;
    let choose = |files: Vec<Arc<Add>>| match () {
        () if request.purges => files.into_iter().filter(|file| !snapshot.shows_all_of(file)).collect(),
        () if zorder.is_empty() => sizes.worth_compacting(&files),
        () => files,
    };
    let mut partitions = by_partition(&snapshot, &in_scope)?.into_iter().map(choose).collect_vec();
    partitions.retain(|files| !files.is_empty());
    let (removed, partition_count) = (partitions.concat(), partitions.len());
    if request.is_dry_run {
        let files = Listing::of(&removed).column("path", |file| file.path.clone()).column("size", |file| file.size);
        let message = format!("{} of {} would be rewritten", counted(removed.len() as u64, "file"), target.name);
        return Ok(Outcome { message: Some(message), ..files.finish()?.into() });
    }
    if request.vorder {
        job.notice("V-Order is Fabric's own way to write Parquet. mlv compacts the files without it.");
    }

    let mut transaction = target.transaction(&job, if request.purges { "REORG" } else { "OPTIMIZE" });
    let predicate = request.filter.iter().map(|filter| mlv_api::mask_secrets(&filter.text)).collect_vec();
    transaction.parameters.insert("predicate", json!(predicate).to_string());
    transaction.parameters.extend(match request.purges {
        true => vec![("applyPurge", "true".into())],
        false => {
            let names = zorder.iter().map(|at| &snapshot.schema.fields[*at].name).collect_vec();
            vec![("zOrderBy", json!(names).to_string()), ("auto", "false".into())]
        }
    });
    let rewrite = Rewrite { job: job.clone(), snapshot: snapshot.clone(), sizes, zorder };
    let (after, added) = match removed.is_empty() {
        true => (snapshot.clone(), Vec::new()),
        false => compact(&target, rewrite, partitions, transaction).await?,
    };
    let mut message = match removed.len() as u64 {
        0 => format!("{} has no files to rewrite", target.name),
        count => format!("Rewrote {} of {} as {}", counted(count, "file"), target.name, added.len()),
    };
    if after.version - after.newest_checkpoint().await.unwrap_or(0) >= COMMITS_SINCE_CHECKPOINT {
        let _lease = if target.name.is_path() { None } else { Some(job.lake.lease_name(&target.name).await?) };
        // Under the lease, the table cannot be dropped between this look and the write.
        if let Some(current) = job.lake.load(&after.table).await? {
            job.pins.advance(&target.name, &current.checkpointed(job.lake.now_ms()).await?);
            message += ", and has a new checkpoint";
        }
    }
    let row = result_row(&job, &target, &Compaction { added, removed, partition_count, considered: in_scope.len() })?;
    Ok(Outcome { message: Some(message), ..row.into() })
}

struct Compaction {
    /// The sizes of the new files.
    added: Vec<u64>,
    removed: Vec<Arc<Add>>,
    partition_count: usize,
    /// How many files were in scope.
    considered: usize,
}

/// With Delta's columns.
fn result_row(job: &Job, target: &Target, compaction: &Compaction) -> Result<RecordBatch> {
    let (Compaction { added, removed, partition_count, considered }, snapshot) = (compaction, target.snapshot()?);
    let vectors = removed.iter().filter(|file| file.has_deletion_vector()).collect_vec();
    let metrics = json!({
        "numFilesAdded": added.len(),
        "numFilesRemoved": removed.len(),
        "filesAdded": file_figures(added),
        "filesRemoved": file_figures(&removed.iter().map(|file| file.size).collect_vec()),
        "partitionsOptimized": partition_count,
        "numBatches": partition_count,
        "totalConsideredFiles": considered,
        "totalFilesSkipped": considered - removed.len(),
        "startTimeMs": job.started_ms(),
        "endTimeMs": job.lake.now_ms(),
        "deletionVectorStats": {
            "numDeletionVectorsRemoved": vectors.len(),
            "numDeletionVectorRowsRemoved": vectors.iter().map(|file| file.deleted_rows()).sum::<u64>(),
        },
        "numTableColumns": snapshot.schema.fields.len(),
    });
    let columns = format!(
        "path STRING, metrics STRUCT<numFilesAdded: BIGINT, numFilesRemoved: BIGINT, filesAdded: {FILE_FIGURES},
         filesRemoved: {FILE_FIGURES}, partitionsOptimized: BIGINT, numBatches: BIGINT, totalConsideredFiles: BIGINT,
         totalFilesSkipped: BIGINT, startTimeMs: BIGINT, endTimeMs: BIGINT, deletionVectorStats:
         STRUCT<numDeletionVectorsRemoved: BIGINT, numDeletionVectorRowsRemoved: BIGINT>, numTableColumns: BIGINT>"
    );
    from_json(&columns, &[json!({ "path": target.table.location(), "metrics": metrics })])
}

/// Follows a commit that changed rows, where the table or the session asks for it. The write stands whatever happens.
pub(crate) fn auto_compact<'a>(job: &'a Job, name: &'a TableName, snapshot: &'a Arc<Snapshot>) -> BoxFuture<'a, ()> {
    // Boxed, because it commits, and a commit calls it.
    compact_if_due(job, name, snapshot).boxed()
}

async fn compact_if_due(job: &Job, name: &TableName, snapshot: &Arc<Snapshot>) {
    let settings = &job.context.settings;
    let own = || snapshot.metadata.configuration.get("delta.autoOptimize.autoCompact").map(String::as_str);
    let switch = settings.get("spark.databricks.delta.autoCompact.enabled").or_else(own);
    if switch.is_none_or(|switch| switch.eq_ignore_ascii_case("false")) {
        return;
    }
    let due = || {
        let sizes = Sizes::of(&snapshot.metadata, settings, "autoCompact")?;
        let least = packing::number(settings, "autoCompact", "minNumFiles")?.unwrap_or(AUTO_MIN_FILES).max(2);
        let mut partitions = by_partition(snapshot, snapshot.files().iter().filter(|file| sizes.is_small(file)))?;
        partitions.retain(|files| files.len() as u64 >= least);
        Ok((sizes, partitions))
    };
    compact_unasked(job, name, snapshot, due()).await;
}

/// Follows a refresh in part, which adds a few small files each time.
pub(crate) async fn tidy_view(job: &Job, name: &TableName) {
    let Ok(Some(Object::Table(view))) = job.pins.get(name).await else { return };
    let due = || {
        let sizes = Sizes::of(&view.metadata, &job.context.settings, "autoCompact")?;
        Ok((sizes, sizes.untidy(by_partition(&view, view.files())?)))
    };
    compact_unasked(job, name, &view, due()).await;
}

async fn compact_unasked(
    job: &Job,
    name: &TableName,
    snapshot: &Arc<Snapshot>,
    due: Result<(Sizes, Vec<Vec<Arc<Add>>>)>,
) {
    let work = async {
        let (sizes, partitions) = due?;
        if !partitions.is_empty() {
            let target = Target::existing(name.clone(), snapshot.clone());
            let mut transaction = target.transaction(job, "OPTIMIZE");
            let parameters = [("predicate", "[]"), ("zOrderBy", "[]"), ("auto", "true")];
            transaction.parameters.extend(parameters.map(|(name, value)| (name, value.into())));
            let rewrite = Rewrite { job: job.metered(), snapshot: snapshot.clone(), sizes, zorder: Vec::new() };
            compact(&target, rewrite, partitions, transaction).await?;
        }
        Ok::<_, Error>(())
    };
    // Whoever won a conflict has compacted them, or will after its own write.
    if let Some(error) = work.await.err().filter(|error| !error.is_conflict()) {
        job.notice(format!("{name} was written, but not compacted. {}", error.0.message));
    }
}

/// Gives the new version, and the sizes of the new files.
async fn compact(
    target: &Target,
    rewrite: Rewrite,
    partitions: Vec<Vec<Arc<Add>>>,
    mut transaction: Transaction,
) -> Result<(Arc<Snapshot>, Vec<u64>)> {
    // It depends on no rows, only on the files that it removes still being there.
    (transaction.changes_rows, transaction.reads, transaction.removes) = (false, None, partitions.concat());
    let job = rewrite.job.clone();
    let written = rewrite.run(partitions).await?;
    let (sizes, removed) =
        (written.data.files().iter().map(|file| file.size).sorted().collect_vec(), &transaction.removes);
    let quartile = |nth: usize| sizes.get(sizes.len().saturating_sub(1) * nth / 4).copied().unwrap_or(0);
    let metrics = [
        ("numAddedFiles", sizes.len() as u64),
        ("numRemovedFiles", removed.len() as u64),
        ("numAddedBytes", sizes.iter().sum()),
        ("numRemovedBytes", removed.iter().map(|file| file.size).sum()),
        ("numDeletionVectorsRemoved", removed.iter().filter(|file| file.has_deletion_vector()).count() as u64),
    ];
    let spread = ["minFileSize", "p25FileSize", "p50FileSize", "p75FileSize", "maxFileSize"];
    transaction.metrics.extend(metrics.into_iter().chain(spread.into_iter().zip((0..).map(quartile))));
    Ok((target.commit_files(&job, transaction, Some(written)).await?, sizes))
}

fn file_figures(sizes: &[u64]) -> Value {
    let total: u64 = sizes.iter().sum();
    json!({
        "min": sizes.iter().min(),
        "max": sizes.iter().max(),
        "avg": total as f64 / sizes.len().max(1) as f64,
        "totalFiles": sizes.len(),
        "totalSize": total,
    })
}

fn zorder_column(snapshot: &Snapshot, name: &Name) -> Result<usize> {
    let (schema, wanted) = (&snapshot.schema, name.parts.join("."));
    match schema.fields.iter().position(|field| field.name.to_lowercase() == wanted.to_lowercase()) {
        Some(at) if schema.partition_indices.contains(&at) => {
            bail!(name.span => "DELTA_ZORDERING_ON_PARTITION_COLUMN", "`{wanted}` is a partition column, so each file has one value of it already.")
        }
        Some(at) if schema.logical.field(at).data_type().is_nested() => {
            bail!(name.span => "DELTA_ZORDERING_ON_COLUMN_WITHOUT_STATS", "`{wanted}` is nested, so it has no statistics to skip files by.")
        }
        Some(at) => Ok(at),
        None => Err(Error::new(
            "DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST",
            format!("The table has no top-level column `{wanted}`."),
        )
        .suggesting(&wanted, schema.fields.iter().map(|field| field.name.as_str()))
        .at(name.span)),
    }
}

fn in_scope(job: &Job, snapshot: &Snapshot, filter: Option<&Condition>) -> Result<Vec<Arc<Add>>> {
    let (files, schema) = (snapshot.files(), &snapshot.schema);
    let Some(Condition { expr, .. }) = filter else { return Ok(files.to_vec()) };
    let test = Sources::default().resolver(job, &job.context).row_test(&columns_of(schema), expr)?;
    if let Some(at) = test.columns.iter().find(|at| !schema.partition_indices.contains(at)) {
        let name = &schema.fields[*at].name;
        bail!(expr.span => "DELTA_NON_PARTITION_COLUMN_REFERENCE", "This WHERE can name only partition columns, and `{name}` is none.");
    }
    let values = test.columns.iter().map(|at| schema.partition_values(files, *at)).try_collect()?;
    let verdicts = test.verdicts(values, files.len())?;
    Ok(files
        .iter()
        .zip(&verdicts)
        .filter(|(_, verdict)| *verdict == Some(true))
        .map(|(file, _)| file.clone())
        .collect())
}
