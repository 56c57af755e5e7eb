//! Writes a plan's rows as a table's files, and commits them.

use crate::catalog::TableName;
use crate::error::{Error, Result, bail};
use crate::job::Job;
use arrow::array::RecordBatch;
use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;
use mlv_api::Event;
use mlv_delta::{DataWriter, FileStats, Metadata, Snapshot, Table, Transaction};
use mlv_spark::Plan;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

const PROGRESS_STEP_ROWS: u64 = 1 << 16;

/// Sees each batch before it is written, and gives the rows to write.
pub(crate) type Gate = Arc<dyn Fn(RecordBatch) -> Result<RecordBatch> + Send + Sync>;

/// A table about to be written, which may not exist yet.
pub(crate) struct Target {
    pub name: TableName,
    pub table: Table,
    pub base: Option<Arc<Snapshot>>,
    /// As it will be after the write.
    pub metadata: Metadata,
}

/// Files that no commit names yet.
pub(crate) struct Written(DataWriter);

/// What the threads of one write share.
struct Filling {
    job: Job,
    label: String,
    gate: Option<Gate>,
    rows: AtomicU64,
    /// The first, which also stops the other threads.
    failure: Mutex<Option<Error>>,
}

impl Target {
    pub fn existing(name: TableName, snapshot: Arc<Snapshot>) -> Self {
        Self { name, table: snapshot.table.clone(), metadata: snapshot.metadata.clone(), base: Some(snapshot) }
    }

    pub fn transaction(&self, operation: &'static str) -> Transaction {
        let mut transaction = Transaction::new(self.table.clone(), self.base.clone(), operation);
        let unchanged = self.base.as_ref().is_some_and(|base| base.metadata == self.metadata);
        transaction.metadata = (!unchanged).then(|| self.metadata.clone());
        transaction
    }

    pub async fn write(&self, job: &Job, plan: &Plan, gate: Option<Gate>) -> Result<Written> {
        self.base.iter().try_for_each(|base| base.check_writable())?;
        job.lake.ensure_exists().await?;
        let mut writer = DataWriter::new(self.table.clone(), &self.metadata, job.lake.now_ms())?;
        let filling = Arc::new(Filling {
            job: job.clone(),
            label: self.name.to_string(),
            gate,
            rows: 0.into(),
            failure: Mutex::default(),
        });
        let streams = job.streams(plan).await?;
        let tasks: Vec<_> =
            streams.into_iter().map(|stream| job.spawn(filling.clone().fill(writer.sibling(), stream))).collect();
        let siblings = futures::future::join_all(tasks).await;
        let mut outcome = filling.failure.lock().take().map_or(Ok(()), Err);
        for sibling in siblings {
            match outcome {
                Ok(()) => outcome = writer.absorb(sibling).await.map_err(Error::from),
                Err(_) => sibling.abort().await,
            }
        }
        if outcome.is_ok() {
            outcome = writer.finish().await.map_err(Error::from);
        }
        match outcome {
            Ok(()) => Ok(Written(writer)),
            Err(error) => {
                writer.abort().await;
                Err(error)
            }
        }
    }

    /// Commits the files, or deletes them if the commit is certain not to have landed.
    pub async fn commit(
        &self,
        job: &Job,
        mut transaction: Transaction,
        written: Option<Written>,
    ) -> Result<Arc<Snapshot>> {
        transaction.adds = written.iter().flat_map(|written| written.0.files()).cloned().collect();
        let committed = self.commit_under_lease(job, transaction).await;
        match (&committed, written) {
            (Ok(snapshot), _) => job.pins.advance(&self.name, snapshot),
            (Err(error), Some(written)) if !error.is("STORAGE_ERROR") => written.discard().await,
            (Err(_), _) => {}
        }
        committed
    }

    /// The lease keeps a commit from landing in a folder that is being dropped or renamed.
    async fn commit_under_lease(&self, job: &Job, transaction: Transaction) -> Result<Arc<Snapshot>> {
        job.pace().await?;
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

impl Written {
    pub fn rows(&self) -> u64 {
        self.0.files().iter().filter_map(|file| FileStats::of(file).num_records).sum()
    }

    pub async fn discard(self) {
        self.0.abort().await;
    }
}

impl Filling {
    async fn fill(self: Arc<Self>, mut writer: DataWriter, stream: SendableRecordBatchStream) -> DataWriter {
        if let Err(error) = self.drain(&mut writer, stream).await {
            self.failure.lock().get_or_insert(error);
        }
        writer
    }

    async fn drain(&self, writer: &mut DataWriter, mut stream: SendableRecordBatchStream) -> Result<()> {
        while let Some(mut batch) = stream.try_next().await? {
            if self.failure.lock().is_some() {
                return Ok(());
            }
            if let Some(gate) = &self.gate {
                batch = gate(batch)?;
            }
            writer.write(&batch).await?;
            let before = self.rows.fetch_add(batch.num_rows() as u64, Ordering::Relaxed);
            let rows = before + batch.num_rows() as u64;
            if rows / PROGRESS_STEP_ROWS > before / PROGRESS_STEP_ROWS {
                self.job.emit(Event::Progress { target: self.label.clone(), rows });
            }
            self.job.pace().await?;
        }
        Ok(writer.flush_large().await?)
    }
}
