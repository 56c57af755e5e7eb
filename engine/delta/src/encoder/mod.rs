//! One Parquet file in the making. Besides rows it takes another file's row groups as they are stored,
//! so that a rewrite encodes only those that change.

mod column;
mod hybrid;
mod numbers;
mod snappy;
mod strings;

use crate::bytes_in_use;
use crate::stats::leaf_count;
use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use column::FlatColumn;
use object_store::{PutPayload, PutPayloadMut};
use parquet::arrow::arrow_writer::{
    ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriter, ArrowWriterOptions, compute_leaves,
};
use parquet::basic::Compression;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::page_index::RowGroupPageIndex;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::SerializedFileWriter;

pub(crate) const CREATED_BY: &str = "mlv version ";
const ROW_GROUP_ROWS: usize = 256 * 1024;
const ROW_GROUP_BYTES: usize = 64 << 20;
/// Smaller batches wait for more, since a batch becomes a page.
const MIN_PAGE_ROWS: usize = 4096;
const MAX_WAITING_BYTES: usize = 8 << 20;
const BLOCK_BYTES: usize = 256 << 10;

pub(crate) struct Encoder {
    schema: SchemaRef,
    file: SerializedFileWriter<Blocks>,
    factory: ArrowRowGroupWriterFactory,
    /// Of the row group being filled, if there is one.
    columns: Vec<Column>,
    rows: usize,
    waiting: Vec<RecordBatch>,
    waiting_rows: usize,
    waiting_bytes: usize,
}

enum Column {
    Flat(Box<FlatColumn>),
    /// Parquet's own writers, one for each leaf.
    Other(Vec<ArrowColumnWriter>),
}

/// A file's bytes, in pieces that are not copied again as it grows.
struct Blocks(PutPayloadMut);

impl Default for Blocks {
    fn default() -> Self {
        Self(PutPayloadMut::new().with_block_size(BLOCK_BYTES))
    }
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
    pub fn new(schema: &SchemaRef) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_created_by([CREATED_BY, env!("CARGO_PKG_VERSION")].concat())
            .set_compression(Compression::SNAPPY)
            .set_coerce_types(true)
            .set_statistics_enabled(EnabledStatistics::Page)
            .set_write_batch_size(8192)
            .set_data_page_row_count_limit(16 * 1024);
        let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let (file, factory) =
            ArrowWriter::try_new_with_options(Blocks::default(), schema.clone(), options)?.into_serialized_writer()?;
        let (schema, columns, waiting) = (schema.clone(), Vec::new(), Vec::new());
        Ok(Self { schema, file, factory, columns, rows: 0, waiting, waiting_rows: 0, waiting_bytes: 0 })
    }

    pub fn bytes(&self) -> usize {
        self.file.bytes_written() + self.unflushed_bytes() + self.waiting_bytes
    }

    fn unflushed_bytes(&self) -> usize {
        let bytes = |column: &Column| match column {
            Column::Flat(column) => column.bytes(),
            Column::Other(leaves) => leaves.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum(),
        };
        self.columns.iter().map(bytes).sum()
    }

    pub fn write(&mut self, rows: RecordBatch) -> Result<()> {
        self.waiting_rows += rows.num_rows();
        if self.waiting_rows < MIN_PAGE_ROWS {
            self.waiting_bytes += rows.columns().iter().map(bytes_in_use).sum::<usize>();
        }
        self.waiting.push(rows);
        if self.waiting_rows >= MIN_PAGE_ROWS || self.waiting_bytes >= MAX_WAITING_BYTES {
            self.encode_waiting()?;
        }
        if self.rows >= ROW_GROUP_ROWS || self.unflushed_bytes() >= ROW_GROUP_BYTES { self.flush() } else { Ok(()) }
    }

    fn encode_waiting(&mut self) -> Result<()> {
        let rows = match &std::mem::take(&mut self.waiting)[..] {
            _ if self.waiting_rows == 0 => return Ok(()),
            [only] => only.clone(),
            several => concat_batches(&self.schema, several)?,
        };
        (self.waiting_rows, self.waiting_bytes) = (0, 0);
        if self.columns.is_empty() {
            self.columns = self.new_columns()?;
        }
        for ((column, field), array) in self.columns.iter_mut().zip(self.schema.fields()).zip(rows.columns()) {
            match column {
                Column::Flat(column) => column.write(array)?,
                Column::Other(writers) => compute_leaves(field, array)?
                    .iter()
                    .zip(writers)
                    .try_for_each(|(leaf, writer)| writer.write(leaf))?,
            }
        }
        self.rows += rows.num_rows();
        Ok(())
    }

    fn new_columns(&self) -> Result<Vec<Column>> {
        let (mut columns, mut first_leaf, mut writers) = (Vec::new(), 0, Vec::new());
        for data_type in self.schema.fields().iter().map(|field| field.data_type()) {
            let leaves = first_leaf..first_leaf + leaf_count(data_type);
            first_leaf = leaves.end;
            if let Some(column) = FlatColumn::new(data_type, self.file.schema_descr().column(leaves.start)) {
                columns.push(Column::Flat(column.into()));
                continue;
            }
            if writers.is_empty() {
                let all = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
                writers = all.into_iter().map(Some).collect();
            }
            columns.push(Column::Other(writers[leaves].iter_mut().filter_map(Option::take).collect()));
        }
        Ok(columns)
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
        self.encode_waiting()?;
        if std::mem::take(&mut self.rows) == 0 {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for column in self.columns.drain(..) {
            match column {
                Column::Flat(column) => {
                    let (bytes, closed) = column.close()?;
                    group.append_column(&bytes, closed)?;
                }
                Column::Other(leaves) => {
                    leaves.into_iter().try_for_each(|leaf| leaf.close()?.append_to_row_group(&mut group))?;
                }
            }
        }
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

    /// The bytes that are final, and have not been taken.
    pub fn ready_bytes(&self) -> usize {
        self.file.inner().0.content_length()
    }

    pub fn take_ready(&mut self) -> PutPayload {
        std::mem::take(self.file.inner_mut()).0.freeze()
    }

    /// With the bytes that have not been taken.
    pub fn finish(mut self) -> Result<(ParquetMetaData, PutPayload)> {
        self.flush()?;
        let footer = self.file.finish()?;
        Ok((footer, self.take_ready()))
    }
}

impl std::io::Write for Blocks {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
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
