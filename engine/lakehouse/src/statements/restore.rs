//! `RESTORE`: a new version that has an earlier one's files and definition.

use super::Outcome;
use crate::catalog::in_parallel;
use crate::error::{Result, bail};
use crate::job::Job;
use crate::load;
use crate::past::{Past, Rounding};
use crate::rows::Listing;
use mlv_delta::{Add, Snapshot};
use mlv_spark::ast::{AsOf, Name};
use std::collections::HashSet;
use std::sync::Arc;

pub(super) async fn run(job: Job, name: &Name, as_of: &AsOf) -> Result<Outcome> {
    let mut target = job.writable(name).await?;
    let _lease = job.wait_for_lease(&crate::maintenance::files_lease_name(&target.metadata)).await?;
    let now = target.snapshot()?;
    let then = Past { job: &job, context: &job.context, latest: &now }.snapshot(as_of, Rounding::BackOrLatest).await?;
    then.check_writable()?;
    let (restored, removed) = (files_only_in(&then, &now), files_only_in(&now, &then));
    let checks: Vec<_> = restored.iter().map(|file| now.table.is_stored(file)).collect();
    for (file, is_stored) in restored.iter().zip(in_parallel(checks).await) {
        if !is_stored? {
            bail!(as_of.value.span => "DELTA_RESTORE_MISSING_DATA_FILES", "Version {} needs {}, which has been deleted.", then.version, file.path);
        }
    }
    let bytes = |files: &[Arc<Add>]| files.iter().map(|file| file.size).sum::<u64>();
    let figures = [
        ("tableSizeAfterRestore", "table_size_after_restore", then.size_in_bytes()),
        ("numOfFilesAfterRestore", "num_of_files_after_restore", then.files().len() as u64),
        ("numRemovedFiles", "num_removed_files", removed.len() as u64),
        ("numRestoredFiles", "num_restored_files", restored.len() as u64),
        ("removedFilesSize", "removed_files_size", bytes(&removed)),
        ("restoredFilesSize", "restored_files_size", bytes(&restored)),
    ];
    target.metadata = then.metadata.restored_over(&now.metadata);
    let mut transaction = target.transaction(&job, "RESTORE");
    transaction.read_whole_table();
    transaction.parameters.insert("version", then.version.to_string());
    transaction.metrics.extend(figures.map(|(metric, _, value)| (metric, value)));
    transaction.app_versions = load::records_to_restore(&now, &then);
    (transaction.adds, transaction.removes) = (restored.iter().map(|file| Add::clone(file)).collect(), removed);
    target.commit(&job, transaction, None).await?;
    let listing =
        figures.into_iter().fold(Listing::of(&[()]), |listing, (_, column, value)| listing.column(column, |()| value));
    Ok(Outcome {
        message: Some(format!("Restored {} to version {}", target.name, then.version)),
        ..listing.finish()?.into()
    })
}

fn files_only_in(one: &Snapshot, other: &Snapshot) -> Vec<Arc<Add>> {
    let keys: HashSet<_> = other.files().iter().map(|file| file.key()).collect();
    one.files().iter().filter(|file| !keys.contains(&file.key())).cloned().collect()
}
