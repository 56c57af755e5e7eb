//! One Parquet file in the making. Besides rows it takes another file's row groups as they are stored,
//! so that a rewrite encodes only those that change.

use crate::{dictionary, encoding};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use parquet::arrow::arrow_writer::{
    ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriter, ArrowWriterOptions, compute_leaves,
};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::page_index::RowGroupPageIndex;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::SerializedFileWriter;

const ROW_GROUP_ROWS: usize = 256 * 1024;
const ROW_GROUP_BYTES: usize = 64 << 20;

pub(crate) struct Encoder {
    file: SerializedFileWriter<Vec<u8>>,
    factory: ArrowRowGroupWriterFactory,
    /// Of the row group being filled, if there is one.
    columns: Vec<ArrowColumnWriter>,
    rows: usize,
}

/// A row group as it is stored.
pub(crate) struct StoredGroup {
    pub metadata: RowGroupMetaData,
    /// Where `bytes` began in their file.
    pub start: u64,
    pub bytes: Bytes,
    pub pages: RowGroupPageIndex,
}

impl Encoder {
    pub fn new(schema: &SchemaRef, sample: &[RecordBatch]) -> Result<Self> {
        let options =
            ArrowWriterOptions::new().with_properties(encoding::properties(sample)).with_skip_arrow_metadata(true);
        let (file, factory) =
            ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options)?.into_serialized_writer()?;
        Ok(Self { file, factory, columns: Vec::new(), rows: 0 })
    }

    pub fn bytes(&self) -> usize {
        self.file.bytes_written() + self.unflushed_bytes()
    }

    fn unflushed_bytes(&self) -> usize {
        self.columns.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum()
    }

    pub fn write(&mut self, rows: &RecordBatch) -> Result<()> {
        if self.columns.is_empty() {
            self.columns = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
        }
        let rows = dictionary::with_dictionaries(rows)?;
        let mut writers = self.columns.iter_mut();
        for (field, column) in rows.schema_ref().fields().iter().zip(rows.columns()) {
            compute_leaves(field, column)?
                .iter()
                .zip(&mut writers)
                .try_for_each(|(leaf, writer)| writer.write(leaf))?;
        }
        self.rows += rows.num_rows();
        if self.rows >= ROW_GROUP_ROWS || self.unflushed_bytes() >= ROW_GROUP_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn splice(&mut self, stored: &StoredGroup) -> Result<()> {
        self.flush()?;
        let mut group = self.file.next_row_group()?;
        for (at, column) in stored.metadata.columns().iter().enumerate() {
            let closed = ColumnCloseResult {
                bytes_written: column.compressed_size() as u64,
                rows_written: stored.metadata.num_rows() as u64,
                metadata: column.clone(),
                bloom_filter: None,
                column_index: stored.pages.column_index(at).cloned(),
                offset_index: stored.pages.offset_index(at).cloned(),
            };
            group.append_column(stored, closed)?;
        }
        group.close().map(drop)
    }

    fn flush(&mut self) -> Result<()> {
        if std::mem::take(&mut self.rows) == 0 {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        self.columns.drain(..).try_for_each(|column| column.close()?.append_to_row_group(&mut group))?;
        group.close().map(drop)
    }

    pub fn into_groups(self) -> Result<Vec<StoredGroup>> {
        let (footer, bytes) = self.finish()?;
        let bytes = Bytes::from(bytes);
        let stored = |(at, group): (usize, &RowGroupMetaData)| StoredGroup {
            metadata: group.clone(),
            start: 0,
            bytes: bytes.clone(),
            pages: footer.page_index_for_row_group(at),
        };
        Ok(footer.row_groups().iter().enumerate().map(stored).collect())
    }

    pub fn finish(mut self) -> Result<(ParquetMetaData, Vec<u8>)> {
        self.flush()?;
        let footer = self.file.finish()?;
        Ok((footer, std::mem::take(self.file.inner_mut())))
    }
}

impl Length for StoredGroup {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for StoredGroup {
    type T = <Bytes as ChunkReader>::T;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        self.bytes.get_read(start.saturating_sub(self.start))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.bytes.get_bytes(start.saturating_sub(self.start), length)
    }
}
