//! Writes files' live rows again as fewer files, a partition at a time and in bounded memory.

use super::packing::Sizes;
use super::zorder;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::scan::{Share, share_out};
use crate::write::Written;
use futures::{StreamExt, TryStreamExt};
use mlv_delta::{Add, DataWriter, Projection, Selection, Snapshot};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

const FILES_AHEAD: usize = 8;
/// Such a partition's time goes to waiting for storage.
const SMALL_PARTITION_BYTES: u64 = 1 << 20;
const SMALL_PARTITIONS_AT_ONCE: usize = 16;

pub(super) struct Rewrite {
    pub job: Job,
    pub snapshot: Arc<Snapshot>,
    pub sizes: Sizes,
    /// The columns to cluster rows by, if any.
    pub zorder: Vec<usize>,
}

impl Rewrite {
    /// After a failure, the new files are deleted.
    pub async fn run(self, partitions: Vec<Vec<Arc<Add>>>) -> Result<Written> {
        let (lake, table) = (self.job.lake.clone(), self.snapshot.table.clone());
        let data = DataWriter::with_file_bytes(table, &self.snapshot.metadata, self.sizes.target, lake.now_ms())?;
        // Each thread holds up to a file, so they share either the partitions or one partition's files.
        let is_wide = partitions.len() >= lake.threads && self.zorder.is_empty();
        let is_small = |files: &Vec<Arc<Add>>| files.iter().map(|file| file.size).sum::<u64>() < SMALL_PARTITION_BYTES;
        let (at_once, threads_each) = match partitions.iter().all(is_small) {
            true => (lake.threads.max(SMALL_PARTITIONS_AT_ONCE), 1),
            false if is_wide => (lake.threads, 1),
            false => (1, lake.threads),
        };
        let (this, has_failed) = (Arc::new(self), Arc::new(AtomicBool::new(false)));
        let blank = data.sibling();
        let work = move |files: Vec<Arc<Add>>| {
            let (this, mut data, has_failed) = (this.clone(), blank.sibling(), has_failed.clone());
            this.job.clone().spawn(async move {
                let outcome = match has_failed.load(Ordering::Relaxed) {
                    true => Ok(()),
                    false => this.partition(files, threads_each, &mut data).await,
                };
                has_failed.fetch_or(outcome.is_err(), Ordering::Relaxed);
                (Written { data, changes: None }, outcome)
            })
        };
        let (parts, outcomes): (Vec<Written>, Vec<Result<()>>) =
            futures::stream::iter(partitions).map(work).buffered(at_once).unzip().await;
        Written { data, changes: None }.gather(parts, outcomes.into_iter().collect()).await
    }

    async fn partition(self: &Arc<Self>, files: Vec<Arc<Add>>, threads: usize, writer: &mut DataWriter) -> Result<()> {
        if self.zorder.is_empty() {
            self.concatenate(files, threads, writer).await?;
        } else {
            let mut rows = zorder::sorted(&self.job, &self.snapshot, files, &self.zorder).await?;
            while let Some(batch) = rows.try_next().await? {
                writer.write(&batch).await?;
                self.job.pace().await?;
            }
        }
        writer.finish().await?;
        self.sizes.mark_filled(writer.files_mut());
        Ok(())
    }

    async fn concatenate(
        self: &Arc<Self>,
        files: Vec<Arc<Add>>,
        threads: usize,
        writer: &mut DataWriter,
    ) -> Result<()> {
        let work = |shares| {
            let (this, mut own) = (self.clone(), writer.sibling());
            self.job.spawn(async move {
                let outcome = this.copy(shares, &mut own).await;
                (own, outcome)
            })
        };
        let tasks: Vec<_> = share_out(files.into_iter().enumerate().collect(), threads).into_iter().map(work).collect();
        let mut outcome = Ok(());
        for (part, copied) in futures::future::join_all(tasks).await {
            outcome = outcome.and(copied);
            match outcome {
                Ok(()) => outcome = writer.join(part).await.map_err(Error::from),
                Err(_) => part.abort().await,
            }
        }
        outcome
    }

    async fn copy(&self, shares: Vec<Share>, writer: &mut DataWriter) -> Result<()> {
        let (table, columns) = (&self.snapshot.table, Projection::all(self.snapshot.schema.clone()));
        let open = |share: Share| async move {
            let (file, rows) =
                futures::try_join!(table.open_file(&share.add), Selection::Live.resolved(table, &share.add))?;
            Ok::<_, Error>((share, file, rows))
        };
        let mut files = futures::stream::iter(shares).map(open).buffered(FILES_AHEAD);
        while let Some((share, file, rows)) = files.try_next().await? {
            for group in share.row_groups(&file) {
                if !writer.copy_group((&share.add, &file), group, &rows).await? {
                    let mut batches = columns.read((table, &share.add, &file), vec![group], rows.clone(), 0).await?;
                    while let Some(batch) = batches.try_next().await? {
                        writer.write(&batch).await?;
                        self.job.pace().await?;
                    }
                }
            }
            self.job.pace().await?;
        }
        Ok(())
    }
}
