//! `table_changes`: a table's change data feed as a DataFusion table.

use super::{FileStream, concatenated};
use crate::error::Result;
use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;
use futures::StreamExt;
use mlv_delta::{Change, ChangedFile, Projection, Snapshot, Table};
use mlv_spark::RowSource;
use mlv_spark::{SourceExec, Type};
use std::sync::Arc;

#[derive(Debug, Clone)]
pub(crate) struct ChangeScan {
    table: Table,
    /// The table's columns, then the type of change.
    stored: Arc<mlv_delta::Schema>,
    /// Those, then the commit's version and time.
    schema: SchemaRef,
    files: Arc<[ChangedFile]>,
}

impl ChangeScan {
    pub fn new(snapshot: &Snapshot, files: Vec<ChangedFile>) -> Result<Self> {
        let stored = snapshot.metadata.of_change_files()?.schema()?;
        let added = [("_commit_version", Type::Long), ("_commit_timestamp", Type::Timestamp)];
        let added = added.map(|(name, ty)| Arc::new(Field::new(name, ty.to_arrow(), true)));
        let schema = Arc::new(Schema::new([&stored.logical.fields()[..], &added].concat()));
        Ok(Self { table: snapshot.table.clone(), stored, schema, files: files.into() })
    }

    /// What a column holds throughout a file, unless the file stores it.
    fn constant(&self, column: usize, file: &ChangedFile) -> Option<ScalarValue> {
        match (self.schema.fields().len() - column, file.change) {
            (1, _) => Some(ScalarValue::TimestampMicrosecond(file.timestamp.checked_mul(1000), Some("UTC".into()))),
            (2, _) => Some((file.version as i64).into()),
            (3, Change::Insert) => Some(ScalarValue::Utf8View(Some("insert".into()))),
            (3, Change::Delete) => Some(ScalarValue::Utf8View(Some("delete".into()))),
            _ => None,
        }
    }

    async fn open(self, at: usize, columns: Vec<usize>) -> mlv_delta::Result<FileStream> {
        let changed = &self.files[at];
        let constants: Vec<_> = columns.iter().map(|column| self.constant(*column, changed)).collect();
        let stored =
            columns.iter().zip(&constants).filter(|(_, constant)| constant.is_none()).map(|(column, _)| *column);
        let (projection, schema) =
            (Projection::new(self.stored.clone(), stored.collect())?, Arc::new(self.schema.project(&columns)?));
        let file = self.table.open_file(&changed.file).await?;
        let groups = (0..file.row_groups().len()).collect();
        let batches = projection.read((&self.table, &changed.file, &file), groups, changed.rows.clone(), 0).await?;
        let complete = move |batch: mlv_delta::Result<RecordBatch>| {
            let (_, stored, rows) = batch?.into_parts();
            let mut stored = stored.into_iter();
            let column = |constant: &Option<ScalarValue>| {
                constant.as_ref().map_or_else(|| stored.next(), |value| value.to_array_of_size(rows).ok())
            };
            let columns: Vec<ArrayRef> = constants.iter().filter_map(column).collect();
            Ok(RecordBatch::try_new_with_options(
                schema.clone(),
                columns,
                &RecordBatchOptions::new().with_row_count(Some(rows)),
            )?)
        };
        Ok(batches.map(complete).boxed())
    }
}

impl RowSource for ChangeScan {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn scan(&self, columns: Vec<usize>, _: &[Expr], threads: usize) -> datafusion::error::Result<SourceExec> {
        let (schema, count, this) = (Arc::new(self.schema.project(&columns)?), self.files.len(), self.clone());
        let partitions = count.clamp(1, threads);
        let open = move |partition: usize| {
            let (this, columns) = (this.clone(), columns.clone());
            let own = count * partition / partitions..count * (partition + 1) / partitions;
            concatenated(own.map(move |at| this.clone().open(at, columns.clone())))
        };
        Ok(SourceExec::new(format!("Changes: {}, files={count}", self.table.root), schema, partitions, open))
    }
}
