//! Reads a table's data files as batches of its logical columns.

use crate::conform::{find, reshape};
use crate::{Add, Bounds, Error, ParquetFile, Result, Schema, Snapshot, partition};
use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array};
use arrow::compute::take;
use arrow::datatypes::SchemaRef;
use futures::StreamExt;
use futures::stream::BoxStream;
use std::sync::Arc;

/// Some of a table's columns, in the order wanted.
#[derive(Debug, Clone)]
pub struct Projection {
    table: Arc<Schema>,
    columns: Vec<usize>,
    pub schema: SchemaRef,
}

enum Source {
    /// A position among the file's columns.
    Stored(usize),
    /// One value for the whole file: its partition's, or NULL for a column added since.
    Constant(ArrayRef),
}

impl Snapshot {
    pub async fn open_file(&self, file: &Add) -> Result<ParquetFile> {
        ParquetFile::open(self.table.store.clone(), self.table.data_path(&file.path)?, file.size).await
    }

    /// What a file's footer knows of a column in each row group.
    pub fn row_group_bounds(&self, file: &ParquetFile, column: usize) -> Option<Bounds> {
        let field = self.schema.physical.field(column);
        file.bounds(find(file.schema().fields(), field, self.schema.match_by_id)?, field.data_type())
    }
}

impl Projection {
    pub fn new(table: Arc<Schema>, columns: Vec<usize>) -> Result<Self> {
        Ok(Self { schema: Arc::new(table.logical.project(&columns)?), table, columns })
    }

    pub fn read(
        &self,
        add: &Add,
        file: &ParquetFile,
        row_groups: Vec<usize>,
    ) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let sources: Vec<Source> = self.columns.iter().map(|at| self.source(add, file, *at)).collect::<Result<_>>()?;
        let stored_at = |source: &Source| if let Source::Stored(index) = source { Some(*index) } else { None };
        let mut stored: Vec<usize> = sources.iter().filter_map(stored_at).collect();
        stored.sort_unstable();
        stored.dedup();
        let (this, path) = (self.clone(), add.path.clone());
        let batches = file.read(&stored, row_groups)?;
        let assemble = move |batch: Result<RecordBatch>| {
            let assembled = this.assemble(&batch?, &sources, &stored);
            assembled.map_err(|error| Error::Corrupt(format!("{path} does not fit the table's schema: {error}")))
        };
        Ok(batches.map(assemble).boxed())
    }

    fn source(&self, add: &Add, file: &ParquetFile, column: usize) -> Result<Source> {
        let field = self.table.physical.field(column);
        if self.table.partition_indices.contains(&column) {
            return partition::parse_values([add], field).map(Source::Constant);
        }
        Ok(match find(file.schema().fields(), field, self.table.match_by_id) {
            Some(index) => Source::Stored(index),
            None => Source::Constant(new_null_array(self.table.logical.field(column).data_type(), 1)),
        })
    }

    fn assemble(&self, batch: &RecordBatch, sources: &[Source], stored: &[usize]) -> Result<RecordBatch> {
        let rows = batch.num_rows();
        let column = |(source, at): (&Source, &usize)| match source {
            Source::Stored(index) => reshape(
                batch.column(stored.partition_point(|other| other < index)),
                self.table.physical.field(*at).data_type(),
                self.table.logical.field(*at).data_type(),
                self.table.match_by_id,
            ),
            Source::Constant(value) => Ok(take(value, &UInt32Array::from_value(0, rows), None)?),
        };
        let columns = sources.iter().zip(&self.columns).map(column).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
    }
}
