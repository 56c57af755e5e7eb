//! A file that is being filled.

use super::layout::Layout;
use super::upload::Upload;
use super::{MAX_BUFFERED_BYTES, bytes_in_use};
use crate::encoder::{Encoder, StoredGroup};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use object_store::PutPayload;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;

/// With fewer, threads pool their rows in one file.
const MIN_FILE_ROWS: usize = 16 * 1024;

/// Rows wait as batches until there are enough for a file of their own.
#[derive(Default)]
pub(super) struct OpenFile {
    pub waiting: Vec<RecordBatch>,
    waiting_rows: usize,
    pub encoder: Option<Encoder>,
    /// With its path in the log.
    pub upload: Option<(String, Upload)>,
    pub bytes: usize,
}

impl OpenFile {
    pub fn push(&mut self, rows: RecordBatch, layout: &Layout) -> Result<(), ParquetError> {
        self.waiting_rows += rows.num_rows();
        if self.encoder.is_none() {
            self.bytes += rows.columns().iter().map(bytes_in_use).sum::<usize>();
        }
        self.waiting.push(rows);
        if self.encoder.is_some()
            || self.waiting_rows >= MIN_FILE_ROWS
            || self.bytes >= layout.file_bytes.min(MAX_BUFFERED_BYTES / 8)
        {
            self.bytes = self.drain(&layout.file_schema)?.bytes();
        }
        Ok(())
    }

    pub fn splice(&mut self, group: &StoredGroup, layout: &Layout) -> Result<(), ParquetError> {
        let encoder = self.drain(&layout.file_schema)?;
        encoder.splice(group)?;
        self.bytes = encoder.bytes();
        Ok(())
    }

    /// Encodes the waiting rows.
    fn drain(&mut self, schema: &SchemaRef) -> Result<&mut Encoder, ParquetError> {
        let encoder = self.encoder.take().map_or_else(|| Encoder::new(schema), Ok)?;
        let encoder = self.encoder.insert(encoder);
        self.waiting.drain(..).try_for_each(|rows| encoder.write(rows))?;
        Ok(encoder)
    }

    pub fn finish(mut self, schema: &SchemaRef) -> Result<(ParquetMetaData, PutPayload), ParquetError> {
        self.drain(schema)?;
        self.encoder.map_or_else(|| Encoder::new(schema), Ok)?.finish()
    }
}
