//! Files that no commit names yet.

use crate::error::{Error, Result};
use arrow::array::{ArrayRef, RecordBatch, StringViewArray};
use mlv_delta::{Add, CHANGE_TYPE, DataWriter};
use std::sync::Arc;

pub(crate) struct Written {
    pub data: DataWriter,
    /// For the change data feed, where the commit's files do not say enough by themselves.
    pub changes: Option<DataWriter>,
}

/// Adds what happened to each row, as the change data feed spells it.
pub(crate) fn with_change_types<'a>(rows: &RecordBatch, types: impl Iterator<Item = &'a str>) -> Result<RecordBatch> {
    let types: ArrayRef = Arc::new(StringViewArray::from_iter_values(types.take(rows.num_rows())));
    let columns =
        rows.schema_ref().fields().iter().map(|field| field.name().as_str()).zip(rows.columns().iter().cloned());
    Ok(RecordBatch::try_from_iter(columns.chain([(CHANGE_TYPE, types)]))?)
}

impl Written {
    pub fn sibling(&self) -> Self {
        Self { data: self.data.sibling(), changes: self.changes.as_ref().map(DataWriter::sibling) }
    }

    /// If changes are recorded, `batch` ends with their types.
    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.data.write(batch).await?;
        if let Some(changes) = &mut self.changes {
            changes.write(batch).await?;
        }
        Ok(())
    }

    pub async fn flush_large(&mut self) -> Result<()> {
        for writer in [&mut self.data].into_iter().chain(&mut self.changes) {
            writer.flush_large().await?;
        }
        Ok(())
    }

    /// Takes over siblings' work, in order. After a failure, all their files are deleted.
    pub async fn gather(mut self, siblings: Vec<Self>, mut outcome: Result<()>) -> Result<Self> {
        for sibling in siblings {
            for (own, other) in [(Some(&mut self.data), Some(sibling.data)), (self.changes.as_mut(), sibling.changes)] {
                match (own.filter(|_| outcome.is_ok()), other) {
                    (Some(own), Some(other)) => outcome = own.absorb(other).await.map_err(Error::from),
                    (None, Some(other)) => other.abort().await,
                    (_, None) => {}
                }
            }
        }
        self.unless(outcome).await
    }

    pub async fn finish(mut self) -> Result<Self> {
        let mut outcome = self.data.finish().await;
        if let (Ok(()), Some(changes)) = (&outcome, &mut self.changes) {
            outcome = changes.finish().await;
        }
        self.unless(outcome.map_err(Error::from)).await
    }

    /// Deletes its files if the outcome is a failure.
    pub async fn unless(self, outcome: Result<()>) -> Result<Self> {
        match outcome {
            Ok(()) => Ok(self),
            Err(error) => {
                self.discard().await;
                Err(error)
            }
        }
    }

    pub fn rows(&self) -> u64 {
        self.data.files().iter().filter_map(Add::physical_rows).sum()
    }

    pub fn bytes(&self) -> u64 {
        self.data.files().iter().map(|file| file.size).sum()
    }

    pub async fn discard(self) {
        for writer in [self.data].into_iter().chain(self.changes) {
            writer.abort().await;
        }
    }
}
