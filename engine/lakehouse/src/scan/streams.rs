//! Rows that are in memory, or already on their way, as a DataFusion table.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::error::Result;
use datafusion::logical_expr::Expr;
use futures::StreamExt;
use mlv_spark::RowSource;
use mlv_spark::{BatchStream, SourceExec};
use parking_lot::Mutex;
use std::sync::Arc;

/// Fewer are not worth another thread.
const MIN_PARTITION_ROWS: usize = 32_768;

#[derive(Clone)]
enum Rows {
    Batches(Arc<[RecordBatch]>),
    Once(Arc<Mutex<Vec<Option<BatchStream>>>>),
}

pub(crate) struct Streams {
    schema: SchemaRef,
    rows: Rows,
    count: Option<usize>,
}

impl Streams {
    pub fn of_batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> Arc<dyn RowSource> {
        let count = Some(batches.iter().map(RecordBatch::num_rows).sum());
        Arc::new(Self { schema, rows: Rows::Batches(batches.into()), count })
    }

    /// It can be scanned once. `count` is about how many rows there are, if that is known.
    pub fn once(schema: SchemaRef, streams: Vec<BatchStream>, count: Option<usize>) -> Arc<dyn RowSource> {
        Arc::new(Self {
            schema,
            rows: Rows::Once(Arc::new(Mutex::new(streams.into_iter().map(Some).collect()))),
            count,
        })
    }
}

impl RowSource for Streams {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<u64> {
        self.count.map(|count| count as u64)
    }

    fn scan(&self, columns: Vec<usize>, _: &[Expr], threads: usize) -> Result<SourceExec> {
        let (schema, rows) = (Arc::new(self.schema.project(&columns)?), self.rows.clone());
        let partitions = match &rows {
            Rows::Batches(_) => (self.count.unwrap_or(0) / MIN_PARTITION_ROWS).clamp(1, threads),
            Rows::Once(streams) => streams.lock().len(),
        };
        let open = move |partition: usize| {
            let own = match &rows {
                Rows::Batches(all) => {
                    let own =
                        all[all.len() * partition / partitions..all.len() * (partition + 1) / partitions].to_vec();
                    futures::stream::iter(own).map(Ok).boxed()
                }
                Rows::Once(streams) => streams.lock()[partition].take().unwrap_or_else(|| {
                    futures::stream::iter([Err(mlv_spark::Error::internal("a stream is read twice").into())]).boxed()
                }),
            };
            let columns = columns.clone();
            own.map(move |batch| Ok(batch?.project(&columns)?)).boxed()
        };
        let count = self.count.map_or(Precision::Absent, Precision::Inexact);
        Ok(SourceExec::new("Rows in memory".into(), schema, partitions, open).with_rows(count))
    }
}
