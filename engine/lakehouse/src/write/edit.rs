//! Takes marked rows out of a table: by deletion vectors where it has them on, or else by writing its files again without them.

use super::marks::{FileMarks, Tally};
use super::{Target, Written, with_change_types};
use crate::error::Result;
use crate::job::Job;
use crate::scan::{Share, share_out};
use futures::TryStreamExt;
use mlv_delta::{Add, ParquetFile, Projection, Selection, Snapshot, Transaction};
use std::sync::Arc;

/// A change that is stored and not yet committed.
pub(crate) struct Edit {
    pub written: Written,
    pub removed: Vec<Arc<Add>>,
    /// Those of the removed files that come back, with a new deletion vector.
    pub masked: Vec<Add>,
    /// Rows that were written again unchanged.
    pub copied_rows: u64,
}

struct Touched {
    add: Arc<Add>,
    physical_rows: u64,
    deleted: Selection,
    updated: Selection,
    /// Marked now, or deleted before.
    gone: Arc<mlv_delta::Positions>,
}

struct Rewriter {
    job: Job,
    snapshot: Arc<Snapshot>,
    files: Vec<Touched>,
    uses_vectors: bool,
}

impl Edit {
    /// `new_rows` are placed after those that stay. After a failure, every file is deleted.
    pub async fn apply(job: &Job, target: &Target, tally: Tally, new_rows: Written) -> Result<Self> {
        let rewriter = match Rewriter::new(job, target, tally).await {
            Ok(rewriter) => Arc::new(rewriter),
            Err(error) => {
                new_rows.discard().await;
                return Err(error);
            }
        };
        let removed: Vec<Arc<Add>> = rewriter.files.iter().map(|file| file.add.clone()).collect();
        let shares = share_out(removed.iter().cloned().enumerate().collect(), job.lake.threads);
        let tasks: Vec<_> =
            shares.into_iter().map(|shares| job.spawn(rewriter.clone().work(shares, new_rows.sibling()))).collect();
        let (mut parts, outcomes): (Vec<Written>, Vec<Result<()>>) =
            futures::future::join_all(tasks).await.into_iter().unzip();
        let all = new_rows.sibling();
        parts.push(new_rows);
        let written = all.gather(parts, outcomes.into_iter().collect()).await?.finish().await?;

        let survivors = rewriter.files.iter().filter(|file| file.staying_rows() > 0);
        if !rewriter.uses_vectors {
            return Ok(Self {
                written,
                removed,
                masked: Vec::new(),
                copied_rows: survivors.map(Touched::staying_rows).sum(),
            });
        }
        let vectors = survivors.map(|file| (&*file.add, file.physical_rows, (*file.gone).clone())).collect();
        match target.table.store_deletion_vectors(vectors).await {
            Ok(masked) => Ok(Self { written, removed, masked, copied_rows: 0 }),
            Err(error) => {
                written.discard().await;
                Err(error.into())
            }
        }
    }

    /// The files added and removed, their bytes, the change files, and the vectors added, removed and updated.
    pub fn counts(&self) -> [u64; 8] {
        let masked: std::collections::HashSet<&String> = self.masked.iter().map(|file| &file.path).collect();
        let (kept, gone): (Vec<&Arc<Add>>, Vec<_>) = self.removed.iter().partition(|file| masked.contains(&file.path));
        let with_vector = |files: &[&Arc<Add>]| files.iter().filter(|file| file.has_deletion_vector()).count() as u64;
        [
            self.written.data.files().len() as u64,
            gone.len() as u64,
            self.written.bytes(),
            gone.iter().map(|file| file.size).sum(),
            self.written.changes.as_ref().map_or(0, |changes| changes.files().len() as u64),
            kept.len() as u64,
            with_vector(&kept) + with_vector(&gone),
            with_vector(&kept),
        ]
    }

    /// An edit that changes nothing makes no version.
    pub async fn commit(self, job: &Job, target: &Target, mut transaction: Transaction) -> Result<()> {
        if self.removed.is_empty() && self.written.data.files().is_empty() && transaction.metadata.is_none() {
            return Ok(());
        }
        (transaction.removes, transaction.adds) = (self.removed, self.masked);
        target.commit_files(job, transaction, Some(self.written)).await.map(drop)
    }
}

impl Touched {
    async fn new(snapshot: &Snapshot, at: usize, marks: FileMarks) -> Result<Self> {
        let add = snapshot.files()[at].clone();
        let physical_rows = match add.physical_rows() {
            Some(rows) => rows,
            None => snapshot.table.open_file(&add).await?.row_groups().iter().sum(),
        };
        let gone = Arc::new(snapshot.table.deleted_positions(&add).await? | &marks.deleted | &marks.updated);
        let (deleted, updated) = (Selection::Only(marks.deleted.into()), Selection::Only(marks.updated.into()));
        Ok(Self { add, physical_rows, deleted, updated, gone })
    }

    fn staying_rows(&self) -> u64 {
        self.physical_rows.saturating_sub(self.gone.len())
    }
}

impl Rewriter {
    async fn new(job: &Job, target: &Target, tally: Tally) -> Result<Self> {
        let snapshot = target.snapshot()?;
        let files: Vec<_> = tally.files.into_iter().map(|(at, marks)| Touched::new(&snapshot, at, marks)).collect();
        let files = crate::catalog::in_parallel(files).await.into_iter().collect::<Result<_>>()?;
        Ok(Self { job: job.clone(), uses_vectors: snapshot.writes_deletion_vectors(), snapshot, files })
    }

    async fn work(self: Arc<Self>, shares: Vec<Share>, mut written: Written) -> (Written, Result<()>) {
        for share in shares {
            if let Err(error) = self.rewrite(share, &mut written).await {
                return (written, Err(error));
            }
        }
        let flushed = written.flush_large().await;
        (written, flushed)
    }

    async fn rewrite(&self, share: Share, written: &mut Written) -> Result<()> {
        let touched = &self.files[share.index];
        let copies = !self.uses_vectors && touched.staying_rows() > 0;
        if !copies && written.changes.is_none() {
            return Ok(());
        }
        let file = self.snapshot.table.open_file(&touched.add).await?;
        let (groups, staying) = (share.row_groups(&file), Selection::Except(touched.gone.clone()));
        for group in groups.iter().filter(|_| copies) {
            if !written.data.copy_group((&touched.add, &file), *group, &staying).await? {
                self.pass(touched, &file, vec![*group], &staying, &mut written.data, None).await?;
            }
        }
        for (rows, change) in [(&touched.deleted, "delete"), (&touched.updated, "update_preimage")] {
            if let Some(changes) = &mut written.changes {
                self.pass(touched, &file, groups.clone(), rows, changes, Some(change)).await?;
            }
        }
        self.job.pace().await
    }

    async fn pass(
        &self,
        touched: &Touched,
        file: &ParquetFile,
        groups: Vec<usize>,
        rows: &Selection,
        writer: &mut mlv_delta::DataWriter,
        change: Option<&'static str>,
    ) -> Result<()> {
        let columns = Projection::all(self.snapshot.schema.clone());
        let mut batches = columns.read((&self.snapshot.table, &touched.add, file), groups, rows.clone(), 0).await?;
        while let Some(mut batch) = batches.try_next().await? {
            if let Some(change) = change {
                batch = with_change_types(&batch, std::iter::repeat(change))?;
            }
            writer.write(&batch).await?;
            self.job.pace().await?;
        }
        Ok(())
    }
}
