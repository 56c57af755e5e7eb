//! A table that is in no lake.

use super::{Gate, Target, Written};
use crate::error::Result;
use crate::job::Job;
use mlv_delta::{DataWriter, Snapshot, Table, Transaction};
use mlv_spark::Plan;
use object_store::memory::InMemory;
use std::sync::Arc;

impl Target {
    /// A new table in memory with this one's metadata, and the plan's rows or none.
    pub async fn in_memory(self, job: &Job, rows: Option<(&Plan, Option<Gate>)>) -> Result<Arc<Snapshot>> {
        let table = Table { store: Arc::new(InMemory::new()), root: self.table.root, address: None };
        let (target, now) = (Self { table: table.clone(), base: None, ..self }, job.lake.now_ms());
        let mut transaction = Transaction::new(table.clone(), None, "WRITE");
        if let Some((plan, gate)) = rows {
            let written = Written { data: DataWriter::new(table, &target.metadata, now)?, changes: None };
            transaction.adds = target.pour(job, written, plan, gate).await?.finish().await?.data.files().to_vec();
        }
        transaction.metadata = Some(target.metadata);
        Ok(transaction.commit(now).await?)
    }
}
