//! Writes a plan's rows as a table's files, and commits them.

mod checks;
mod edit;
mod marks;
mod memory;
mod written;

pub(crate) use checks::{Checks, columns_of};
pub(crate) use edit::Edit;
pub(crate) use marks::{Marks, Tally};
pub(crate) use written::{Written, with_change_types};

use crate::catalog::TableName;
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::maintenance;
use arrow::array::RecordBatch;
use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;
use mlv_api::Event;
use mlv_delta::{DataWriter, Metadata, Snapshot, Table, Transaction};
use mlv_spark::Plan;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

const PROGRESS_STEP_ROWS: u64 = 1 << 16;

/// Sees each batch before it is written, and gives the rows to write.
pub(crate) type Gate = Arc<dyn Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync>;

/// A table about to be written, which may not exist yet.
#[derive(Clone)]
pub(crate) struct Target {
    pub name: TableName,
    pub table: Table,
    pub base: Option<Arc<Snapshot>>,
    /// As it will be after the write.
    pub metadata: Metadata,
}

/// What the threads of one write share.
struct Filling {
    job: Job,
    label: String,
    gate: Option<Gate>,
    schema: Arc<mlv_delta::Schema>,
    checks: Checks,
    rows: AtomicU64,
    /// The first, which also stops the other threads.
    failure: Mutex<Option<Error>>,
}

impl Target {
    pub fn existing(name: TableName, snapshot: Arc<Snapshot>) -> Self {
        Self { name, table: snapshot.table.clone(), metadata: snapshot.metadata.clone(), base: Some(snapshot) }
    }

    /// The table's rows as they stand, with the columns that it will have.
    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        match &self.base {
            Some(base) if base.metadata == self.metadata => Ok(base.clone()),
            Some(base) => Ok(base.seen_as(&self.metadata)?),
            None => Err(mlv_spark::Error::internal("the table does not exist yet").into()),
        }
    }

    /// It depends on whatever the statement has read of the table so far.
    pub fn transaction(&self, job: &Job, operation: &'static str) -> Transaction {
        let mut transaction = Transaction::new(self.table.clone(), self.base.clone(), operation);
        let unchanged = self.base.as_ref().is_some_and(|base| base.metadata == self.metadata);
        transaction.metadata = (!unchanged).then(|| self.metadata.clone());
        transaction.reads = job.pins.reads.of(&self.metadata.id);
        transaction
    }

    pub async fn write(&self, job: &Job, plan: &Plan, gate: Option<Gate>) -> Result<Written> {
        self.pour(job, self.writers(job, false).await?, plan, gate).await?.finish().await
    }

    pub async fn writers(&self, job: &Job, records_changes: bool) -> Result<Written> {
        self.base.iter().try_for_each(|base| base.check_writable())?;
        if !self.name.is_path() {
            job.lake.ensure_exists().await?;
        }
        let (table, now) = (|| self.table.clone(), job.lake.now_ms());
        let changes = records_changes.then(|| DataWriter::for_changes(table(), &self.metadata, now)).transpose()?;
        Ok(Written { data: DataWriter::new(table(), &self.metadata, now)?, changes })
    }

    /// Adds the plan's rows to what the writers hold. After a failure, their files are deleted.
    pub async fn pour(&self, job: &Job, written: Written, plan: &Plan, gate: Option<Gate>) -> Result<Written> {
        let (schema, checks, streams) = match async {
            Ok((self.metadata.schema()?, Checks::of(job, &self.metadata)?, job.streams(plan.logical())?))
        }
        .await
        {
            Ok(ready) => ready,
            Err(error) => return written.unless(Err(error)).await,
        };
        let filling = Arc::new(Filling {
            job: job.clone(),
            label: self.name.to_string(),
            gate,
            schema,
            checks,
            rows: 0.into(),
            failure: Mutex::default(),
        });
        let tasks: Vec<_> =
            streams.into_iter().map(|stream| job.spawn(filling.clone().fill(written.sibling(), stream))).collect();
        let siblings = futures::future::join_all(tasks).await;
        let outcome = filling.failure.lock().take().map_or(Ok(()), Err);
        written.gather(siblings, outcome).await
    }

    /// Commits the files, with the metrics of a plain write.
    pub async fn commit(
        &self,
        job: &Job,
        mut transaction: Transaction,
        written: Option<Written>,
    ) -> Result<Arc<Snapshot>> {
        if let Some(written) = &written {
            let files = written.data.files().len() as u64;
            transaction.metrics.extend([
                ("numFiles", files),
                ("numOutputRows", written.rows()),
                ("numOutputBytes", written.bytes()),
            ]);
        }
        self.commit_files(job, transaction, written).await
    }

    /// Commits the files, or deletes them if the commit is certain not to have landed.
    pub async fn commit_files(
        &self,
        job: &Job,
        mut transaction: Transaction,
        written: Option<Written>,
    ) -> Result<Arc<Snapshot>> {
        if let Some(Written { data, changes }) = &written {
            transaction.adds.extend_from_slice(data.files());
            transaction.change_files = changes.iter().flat_map(DataWriter::files).cloned().collect();
        }
        let adds_rows = transaction.changes_rows && !transaction.adds.is_empty();
        let _committing = job.stop.committing();
        let committed = self.commit_under_lease(job, transaction).await;
        match (&committed, written) {
            (Ok(snapshot), _) => job.pins.advance(&self.name, snapshot),
            (Err(error), Some(written)) if !error.is("STORAGE_ERROR") => written.discard().await,
            (Err(_), _) => {}
        }
        if let (Ok(snapshot), true) = (&committed, adds_rows) {
            maintenance::auto_compact(job, &self.name, snapshot).await;
        }
        committed
    }

    /// The lease keeps a commit from landing in a folder of the lake that is being dropped or renamed.
    async fn commit_under_lease(&self, job: &Job, transaction: Transaction) -> Result<Arc<Snapshot>> {
        job.pace().await?;
        // Files this old that no commit names may have been taken by a vacuum.
        for file in transaction.adds.iter().filter(|_| job.elapsed_ms() > maintenance::UNNAMED_GRACE_MS as u64 / 2) {
            if !self.table.is_stored(file).await? {
                bail!("DELTA_FILE_NOT_FOUND", "{} was deleted before this long write could commit it.", file.path);
            }
        }
        if self.name.is_path() {
            return Ok(transaction.commit(job.lake.now_ms()).await?);
        }
        let _lease = job.lake.lease_name(&self.name).await?;
        if self.base.is_none() && job.lake.is_promised(&self.name).await? {
            bail!(
                "TABLE_OR_VIEW_ALREADY_EXISTS",
                "Another writer took the name {} while this statement ran.",
                self.name
            );
        }
        Ok(transaction.commit(job.lake.now_ms()).await?)
    }
}

impl Filling {
    async fn fill(self: Arc<Self>, mut written: Written, stream: SendableRecordBatchStream) -> Written {
        if let Err(error) = self.drain(&mut written, stream).await {
            self.failure.lock().get_or_insert(error);
        }
        written
    }

    async fn drain(&self, written: &mut Written, mut stream: SendableRecordBatchStream) -> Result<()> {
        while let Some(mut batch) = stream.try_next().await? {
            if self.failure.lock().is_some() {
                return Ok(());
            }
            if let Some(gate) = &self.gate {
                batch = gate(batch)?;
            }
            batch = self.schema.as_stored(batch)?;
            self.checks.verify(&batch)?;
            written.write(&batch).await?;
            let before = self.rows.fetch_add(batch.num_rows() as u64, Ordering::Relaxed);
            let rows = before + batch.num_rows() as u64;
            if rows / PROGRESS_STEP_ROWS > before / PROGRESS_STEP_ROWS {
                self.job.emit(Event::Progress { target: self.label.clone(), rows });
            }
            self.job.pace().await?;
        }
        written.flush_large().await
    }
}
