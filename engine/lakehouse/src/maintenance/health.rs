//! Fabric's table health metrics, from the log alone. Its thresholds are unpublished; these are mlv's.

use super::packing::{Sizes, by_partition, has_valid_statistics};
use super::size_text;
use crate::catalog::{Object, TableName};
use crate::error::Result;
use crate::job::Job;
use crate::rows::Listing;
use crate::statements::counted;
use arrow::array::RecordBatch;
use itertools::Itertools;
use mlv_api::{Anomaly, HISTOGRAMS, TableHealth};
use mlv_delta::Snapshot;

const DELETED_PERCENT: u64 = 10;
/// Small files are flagged once compaction would save this many, and this share of all.
const SAVED_FILES: u64 = 10;
const SAVED_PERCENT: u64 = 25;
pub(super) const COMMITS_SINCE_CHECKPOINT: u64 = 100;

pub(crate) async fn health_of(name: &TableName, snapshot: &Snapshot) -> Result<TableHealth> {
    let mut health = TableHealth {
        table: name.to_string(),
        problem: snapshot.check_writable().err().map(|error| error.to_string()),
        version: snapshot.version,
        checkpoint_version: snapshot.newest_checkpoint().await,
        files: snapshot.files().len() as u64,
        bytes: snapshot.size_in_bytes(),
        ..TableHealth::default()
    };
    for file in snapshot.files() {
        let (rows, deleted) = (file.physical_rows(), file.deleted_rows());
        health.physical_rows = health.physical_rows.saturating_add(rows.unwrap_or(0));
        health.deleted_rows = health.deleted_rows.saturating_add(deleted);
        health.files_with_deletions += u64::from(deleted > 0);
        for (at, value) in [rows, Some(deleted), Some(file.size)].into_iter().enumerate() {
            value.into_iter().for_each(|value| health.histograms[at][HISTOGRAMS[at].bin_of(value)] += 1);
        }
    }
    let evidence =
        [invalid_statistics(snapshot), deleted_rows(&health), small_files(snapshot)?, old_checkpoint(&health)];
    let descriptions = ["Invalid file statistics", "Many deleted rows", "Many small files", "No recent checkpoint"];
    let anomaly = |((code, description), evidence): ((u8, &str), Option<String>)| {
        Some(Anomaly { code, description: description.into(), evidence: evidence? })
    };
    health.anomalies = (1..).zip(descriptions).zip(evidence).filter_map(anomaly).collect();
    Ok(health)
}

fn invalid_statistics(snapshot: &Snapshot) -> Option<String> {
    let count = snapshot.files().iter().filter(|file| !has_valid_statistics(file)).count() as u64;
    (count > 0).then(|| format!("{} with no row count, or with more deleted rows than rows.", counted(count, "file")))
}

fn deleted_rows(&TableHealth { deleted_rows: deleted, physical_rows: all, .. }: &TableHealth) -> Option<String> {
    (u128::from(deleted) * 100 > u128::from(all) * u128::from(DELETED_PERCENT))
        .then(|| format!("{deleted} of {all} stored rows are marked deleted, which is over {DELETED_PERCENT}%."))
}

fn small_files(snapshot: &Snapshot) -> Result<Option<String>> {
    let sizes = Sizes::of(&snapshot.metadata, &Default::default(), "optimize")?;
    let (mut small, mut bytes, mut needed) = (0, 0u64, 0);
    for files in by_partition(snapshot, snapshot.files().iter().filter(|file| sizes.is_small(file)))? {
        let own = files.iter().fold(0u64, |total, file| total.saturating_add(file.size));
        (small, bytes) = (small + files.len() as u64, bytes.saturating_add(own));
        needed += own.div_ceil(sizes.target).max(1);
    }
    let (saved, all) = (small.saturating_sub(needed), snapshot.files().len() as u64);
    Ok((saved >= SAVED_FILES && saved * 100 >= all * SAVED_PERCENT).then(|| {
        let (least, mean) = (size_text(sizes.least), size_text(bytes / small));
        format!("{small} of {all} files are under {least}, with {mean} on average. They would fit in {needed}.")
    }))
}

fn old_checkpoint(health: &TableHealth) -> Option<String> {
    let behind = health.version - health.checkpoint_version.unwrap_or(0);
    (behind >= COMMITS_SINCE_CHECKPOINT)
        .then(|| format!("A reader must replay {behind} commits that no checkpoint covers."))
}

/// Of every table and lake view. One that cannot be read has only its problem.
pub(crate) async fn health_of_lake(job: &Job) -> Result<Vec<TableHealth>> {
    let mut all = Vec::new();
    for (name, object) in job.pins.all(None).await? {
        let health = match object {
            Ok(Object::Table(snapshot)) => health_of(&name, &snapshot).await,
            Ok(_) => continue,
            Err(error) => Err(error),
        };
        all.push(health.unwrap_or_else(|error| TableHealth {
            table: name.to_string(),
            problem: Some(error.0.message),
            ..TableHealth::default()
        }));
        job.pace().await?;
    }
    Ok(all)
}

pub(crate) async fn lake_health_table(job: &Job) -> Result<RecordBatch> {
    let tables = health_of_lake(job).await?;
    let evidence = |health: &TableHealth| {
        let all = health.anomalies.iter().map(|it| format!("{}: {}", it.description, it.evidence)).join(" ");
        Some(all).filter(|all| !all.is_empty())
    };
    health_columns(Listing::of(&tables).column("TableName", |health| health.table.clone()))
        .column("Evidence", evidence)
        .column("Problem", |health| health.problem.clone())
        .finish()
}

/// The columns that Fabric's `sp_get_table_health_metrics` gives.
pub(crate) fn health_columns(listing: Listing<'_, TableHealth>) -> Listing<'_, TableHealth> {
    let mut listing = listing
        .column("PotentialAnomalyType", |health| health.anomalies.first().map_or(0, |worst| i32::from(worst.code)))
        .column("PotentialAnomalyDescription", |health| {
            health.anomalies.first().map_or("None".into(), |worst| worst.description.clone())
        })
        .column("SnapshotVersion", |health| health.version)
        .column("CheckpointVersion", |health| health.checkpoint_version)
        .column("PhysicalRowCount", |health| health.physical_rows)
        .column("DeletedRowCount", |health| health.deleted_rows)
        .column("FileCount", |health| health.files)
        .column("DeletedBitmapCount", |health| health.files_with_deletions)
        .column("FileSizeInBytes", |health| health.bytes);
    for (at, histogram) in HISTOGRAMS.iter().enumerate() {
        for (bin, (label, _)) in histogram.bins.iter().enumerate() {
            listing = listing.column(&format!("{}{label}", histogram.prefix), |health| health.histograms[at][bin]);
        }
    }
    listing
}
