//! `VACUUM`: deletes the files in a table's folder that no version within retention needs.

use super::{maintainable, size_text};
use crate::catalog::delete_from;
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::rows::text_column;
use crate::runs::{DAY_MS, duration_text};
use crate::statements::{Outcome, counted};
use crate::write::Target;
use futures::TryStreamExt;
use itertools::Itertools;
use mlv_delta::{Cutoffs, Metadata, Table, Unneeded};
use mlv_spark::ast::Vacuum;
use object_store::ObjectMeta;
use std::collections::{HashMap, HashSet};

const SAFETY_CHECK: &str = "spark.databricks.delta.retentionDurationCheck.enabled";
const HOUR_MS: i64 = 3_600_000;
/// Whatever the retention, a file that no commit names stays this long: any engine may be about to commit it.
pub(crate) const UNNAMED_GRACE_MS: i64 = DAY_MS;

/// Held by a vacuum and by a `RESTORE`, which brings back the very files that a vacuum takes.
pub(crate) fn files_lease_name(table: &Metadata) -> String {
    format!("files {}", table.id)
}

pub(crate) async fn vacuum(job: Job, request: &Vacuum) -> Result<Outcome> {
    let (pinned, _view_lease) = maintainable(&job, &request.table).await?;
    let _lease = job.wait_for_lease(&files_lease_name(&pinned.metadata)).await?;
    // The listing comes first, so that a file in it is either in the snapshot or not yet committed.
    let listing: Vec<ObjectMeta> = pinned.table.store.list(Some(&pinned.table.root)).try_collect().await?;
    let Some(snapshot) = job.lake.load(&pinned.table).await?.filter(|now| now.metadata.id == pinned.metadata.id) else {
        bail!("DELTA_METADATA_CHANGED", "The table was dropped or renamed while this statement ran.");
    };
    snapshot.check_writable()?;
    let own_retention = snapshot.metadata.file_retention_ms();
    let retention =
        request.retain_hours.map_or(own_retention, |(hours, _)| (hours.round() as i64).saturating_mul(HOUR_MS));
    let is_checked = !job.context.settings.is(SAFETY_CHECK, "false");
    if let Some((_, span)) = request.retain_hours.filter(|_| is_checked && retention < own_retention) {
        let kept = duration_text(own_retention as u64);
        let message =
            format!("{} keeps old files for {kept}, and running queries and time travel may need them.", pinned.name);
        let help = match job.run {
            None => format!("To go ahead, first run: SET {SAFETY_CHECK} = false"),
            Some(_) => format!("To go ahead, put this before it in the script: SET {SAFETY_CHECK} = false"),
        };
        return Err(Error::new("DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT", message).with_help(help).at(span));
    }
    let now = job.lake.now_ms();
    // While a simulated clock stands still, commits run a little ahead of it.
    let latest =
        if job.lake.simulated_ms().is_some() { now.max(snapshot.committed_at().await?.unwrap_or(now)) } else { now };
    let unnamed = if request.is_lite { i64::MIN } else { now.saturating_sub(retention.max(UNNAMED_GRACE_MS)) };
    let cutoffs = Cutoffs { removed: latest.saturating_sub(retention), unnamed };
    let Unneeded { files, spared } = snapshot.unneeded(listing.clone(), cutoffs).await?;
    let files = really_inside(&job, &snapshot.table, &listing, files);
    if spared > 0 && !request.is_lite {
        let spared = counted(spared, "file");
        job.notice(format!(
            "Kept {spared} that no commit names. Under a day old, such a file may be a running write's."
        ));
    }

    let (count, bytes) = (files.len() as u64, files.iter().map(|file| file.size).sum());
    let (target, amount) =
        (Target::existing(pinned.name, snapshot), format!("{} ({})", counted(count, "file"), size_text(bytes)));
    if request.is_dry_run {
        let root = target.table.root.as_ref().len();
        let paths = files.iter().map(|file| format!("{}{}", target.table.location(), &file.location.as_ref()[root..]));
        let message = Some(format!("{amount} of {} would be deleted", target.name));
        return Ok(Outcome { message, ..text_column("path", &paths.sorted().collect_vec())?.into() });
    }
    if count > 0 {
        let mut start = target.transaction(&job, "VACUUM START");
        (start.changes_rows, start.reads) = (false, None);
        start.parameters.insert("retentionCheckEnabled", is_checked.to_string());
        start.parameters.insert("defaultRetentionMillis", own_retention.to_string());
        start.parameters.extend(request.retain_hours.map(|_| ("specifiedRetentionMillis", retention.to_string())));
        start.metrics.extend([("numFilesToDelete", count), ("sizeOfDataToDelete", bytes)]);
        let started = Target::existing(target.name.clone(), target.commit_files(&job, start, None).await?);
        for files in files.chunks(1000) {
            job.pace().await?;
            delete_from(&target.table.store, files.iter().map(|file| file.location.clone()).collect()).await?;
        }
        let mut end = started.transaction(&job, "VACUUM END");
        (end.changes_rows, end.reads) = (false, None);
        end.parameters.insert("status", "COMPLETED".into());
        end.metrics.insert("numDeletedFiles", count);
        started.commit_files(&job, end, None).await?;
    }
    let message = Some(format!("Deleted {amount} of {}", target.name));
    Ok(Outcome { message, ..text_column("path", &[target.table.location().to_owned()])?.into() })
}

/// A disk's listing follows links, and a linked folder is not the table's, even if it leads back into it.
/// A file that is needed under another name stays too.
fn really_inside(job: &Job, table: &Table, listing: &[ObjectMeta], mut files: Vec<ObjectMeta>) -> Vec<ObjectMeta> {
    let Some(root) = table.address.as_deref().and_then(|address| address.strip_prefix("file://")) else { return files };
    let real = |path: &str| job.lake.host.local_path(path).ok().map(String::from);
    let (real_root, mut verdicts) = (real(root), HashMap::new());
    let relative = |file: &ObjectMeta| file.location.as_ref()[table.root.as_ref().len()..].to_owned();
    let real_file = |file: &ObjectMeta| real(&format!("{root}{}", relative(file)));
    let unneeded: HashSet<String> = files.iter().map(relative).collect();
    let others = listing.iter().filter(|file| !unneeded.is_empty() && !unneeded.contains(&relative(file)));
    let needed: HashSet<String> = others.filter_map(real_file).collect();
    files.retain(|file| real_file(file).is_some_and(|path| !needed.contains(&path)));
    files.retain(|file| {
        let relative = relative(file);
        let folder = relative.rsplit_once('/').map_or("", |(folder, _)| folder);
        let is_inside =
            || real_root.as_ref().is_some_and(|own| real(&format!("{root}{folder}")) == Some(format!("{own}{folder}")));
        *verdicts.entry(folder.to_owned()).or_insert_with(is_inside)
    });
    files
}
