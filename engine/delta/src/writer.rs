//! Turns batches into a table's data files, one partition to a file, in bounded memory.

use crate::actions::PartitionValues;
use crate::conform::reshape;
use crate::schema::{DataType, Field};
use crate::{Add, Error, Metadata, Result, Schema, Table, dictionary, encoding, partition, stats};
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::buffer::NullBuffer;
use arrow::compute::take_record_batch;
use arrow::datatypes::SchemaRef;
use arrow::row::{RowConverter, SortField};
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;
use object_store::path::Path;
use parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet::errors::ParquetError;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

const TARGET_FILE_BYTES: usize = 128 << 20;
/// Past this, over all of a writer's partitions, the largest are written out.
const MAX_BUFFERED_BYTES: usize = 256 << 20;
const DEFAULT_INDEXED_COLUMNS: i64 = 32;
const PARALLEL_UPLOADS: usize = 8;

type PartitionKey = Vec<Option<String>>;

/// Files that it has stored are invisible until a commit adds them. Call [`DataWriter::abort`] if none will.
pub struct DataWriter {
    layout: Arc<Layout>,
    open: BTreeMap<PartitionKey, OpenFile>,
    buffered_bytes: usize,
    written: Vec<Add>,
}

struct Layout {
    table: Table,
    schema: Arc<Schema>,
    data_indices: Vec<usize>,
    file_schema: SchemaRef,
    indexed_columns: usize,
    now_ms: i64,
}

/// Rows wait as batches until there are enough to choose encodings by.
#[derive(Default)]
struct OpenFile {
    waiting: Vec<RecordBatch>,
    waiting_rows: usize,
    encoder: Option<ArrowWriter<Vec<u8>>>,
    bytes: usize,
}

impl DataWriter {
    pub fn new(table: Table, metadata: &Metadata, now_ms: i64) -> Result<Self> {
        let schema = metadata.schema()?;
        let is_stored =
            |at: &usize| !schema.partition_indices.contains(at) && !schema.logical.field(*at).data_type().is_null();
        let data_indices: Vec<usize> = (0..schema.fields.len()).filter(is_stored).collect();
        let file_schema = Arc::new(schema.physical.project(&data_indices)?);
        let configured = metadata.configuration.get("delta.dataSkippingNumIndexedCols").and_then(|n| n.parse().ok());
        let indexed_columns = usize::try_from(configured.unwrap_or(DEFAULT_INDEXED_COLUMNS)).unwrap_or(usize::MAX);
        let layout = Arc::new(Layout { table, schema, data_indices, file_schema, indexed_columns, now_ms });
        Ok(Self { layout, open: BTreeMap::new(), buffered_bytes: 0, written: Vec::new() })
    }

    /// A writer for the same table, to fill on another thread and then [`DataWriter::absorb`].
    pub fn sibling(&self) -> Self {
        Self { layout: self.layout.clone(), open: BTreeMap::new(), buffered_bytes: 0, written: Vec::new() }
    }

    /// The files stored so far.
    pub fn files(&self) -> &[Add] {
        &self.written
    }

    /// `batch` has the table's logical columns, in order.
    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        for (field, column) in self.layout.schema.fields.iter().zip(batch.columns()) {
            check_not_null(field, column, None)?;
        }
        for (key, rows) in self.layout.split(batch)? {
            self.append(key, rows).await?;
        }
        Ok(())
    }

    async fn append(&mut self, key: PartitionKey, rows: RecordBatch) -> Result<()> {
        let file = self.open.entry(key.clone()).or_default();
        self.buffered_bytes -= file.bytes;
        let pushed = file.push(rows, &self.layout.file_schema);
        self.buffered_bytes += file.bytes;
        pushed.map_err(Error::in_file(&self.layout.table.root))?;
        if file.bytes >= TARGET_FILE_BYTES {
            self.store(vec![key]).await?;
        } else if self.buffered_bytes > MAX_BUFFERED_BYTES {
            let average = self.buffered_bytes / self.open.len();
            self.store(self.keys_where(|file| file.bytes >= average)).await?;
        }
        Ok(())
    }

    /// Stores the files that are big enough to stand alone.
    pub async fn flush_large(&mut self) -> Result<()> {
        self.store(self.keys_where(|file| file.encoder.is_some())).await
    }

    /// Takes over a sibling's work, so that a small result is one file however many threads made it.
    pub async fn absorb(&mut self, mut sibling: DataWriter) -> Result<()> {
        let flushed = sibling.flush_large().await;
        self.written.append(&mut sibling.written);
        flushed?;
        for (key, file) in sibling.open {
            for rows in file.waiting {
                self.append(key.clone(), rows).await?;
            }
        }
        Ok(())
    }

    pub async fn finish(&mut self) -> Result<()> {
        self.store(self.keys_where(|_| true)).await
    }

    /// Deletes what was stored. A file that will not go is harmless, as no commit names it.
    pub async fn abort(self) {
        let table = &self.layout.table;
        let paths: Vec<_> = self.written.iter().filter_map(|file| table.data_path(&file.path).ok()).map(Ok).collect();
        table.store.delete_stream(futures::stream::iter(paths).boxed()).count().await;
    }

    fn keys_where(&self, test: impl Fn(&OpenFile) -> bool) -> Vec<PartitionKey> {
        self.open.iter().filter(|(_, file)| test(file)).map(|(key, _)| key.clone()).collect()
    }

    async fn store(&mut self, keys: Vec<PartitionKey>) -> Result<()> {
        let files: Vec<_> = keys.iter().filter_map(|key| self.open.remove_entry(key)).collect();
        self.buffered_bytes -= files.iter().map(|(_, file)| file.bytes).sum::<usize>();
        let uploads: Vec<_> = files.into_iter().map(|(key, file)| self.layout.store(key, file)).collect();
        let mut uploads = futures::stream::iter(uploads).buffered(PARALLEL_UPLOADS);
        while let Some(file) = uploads.try_next().await? {
            self.written.push(file);
        }
        Ok(())
    }
}

impl Layout {
    /// The rows of each partition, as the files hold them.
    fn split(&self, batch: &RecordBatch) -> Result<Vec<(PartitionKey, RecordBatch)>> {
        if batch.num_rows() == 0 {
            return Ok(Vec::new());
        }
        let physical = |at: &usize| {
            let (logical, physical) = (self.schema.logical.field(*at), self.schema.physical.field(*at));
            reshape(batch.column(*at), logical.data_type(), physical.data_type(), false)
        };
        let columns = self.data_indices.iter().map(physical).collect::<Result<_>>()?;
        let data = RecordBatch::try_new(self.file_schema.clone(), columns)?;
        let keys: Vec<ArrayRef> = self.schema.partition_indices.iter().map(|at| batch.column(*at).clone()).collect();
        if keys.is_empty() {
            return Ok(vec![(Vec::new(), data)]);
        }
        let converter = RowConverter::new(keys.iter().map(|key| SortField::new(key.data_type().clone())).collect())?;
        let encoded = converter.convert_columns(&keys)?;
        let mut groups: HashMap<_, Vec<u32>> = HashMap::new();
        encoded.iter().zip(0..).for_each(|(key, row)| groups.entry(key).or_default().push(row));
        let partition = |rows: Vec<u32>| {
            let key = keys.iter().map(|key| partition::format_value(key, rows[0] as usize)).collect::<Result<_>>()?;
            Ok((key, take_record_batch(&data, &UInt32Array::from(rows))?))
        };
        groups.into_values().map(partition).collect()
    }

    async fn store(&self, key: PartitionKey, mut file: OpenFile) -> Result<Add> {
        let names = self.schema.partition_indices.iter().map(|at| self.schema.physical.field(*at).name().clone());
        let values: Vec<(String, Option<String>)> = names.zip(key).collect();
        let folders = values.iter().map(|(name, value)| partition::folder(name, value.as_deref()) + "/");
        let name = format!("part-00000-{}-c000.snappy.parquet", uuid::Uuid::new_v4());
        let uri = partition::to_uri(&folders.chain([name]).collect::<String>());
        let path: Path = self.table.data_path(&uri)?;
        let encoder = file.drain(&self.file_schema).map_err(Error::in_file(&path))?;
        let footer = encoder.finish().map_err(Error::in_file(&path))?;
        let bytes = std::mem::take(encoder.inner_mut());
        let size = bytes.len() as u64;
        self.table.store.put(&path, bytes.into()).await?;
        Ok(Add {
            path: uri,
            partition_values: PartitionValues::from_iter(values),
            size,
            modification_time: self.now_ms,
            data_change: true,
            stats: Some(stats::from_footer(&footer, self.file_schema.fields(), self.indexed_columns)),
            tags: None,
            deletion_vector: None,
        })
    }
}

impl OpenFile {
    fn push(&mut self, rows: RecordBatch, schema: &SchemaRef) -> Result<(), ParquetError> {
        self.waiting_rows += rows.num_rows();
        self.bytes += rows.columns().iter().map(own_bytes).sum::<usize>();
        self.waiting.push(rows);
        if self.encoder.is_some() || self.waiting_rows >= encoding::SAMPLE_ROWS || self.bytes >= TARGET_FILE_BYTES / 4 {
            let encoder = self.drain(schema)?;
            self.bytes = encoder.bytes_written() + encoder.in_progress_size();
        }
        Ok(())
    }

    fn drain(&mut self, schema: &SchemaRef) -> Result<&mut ArrowWriter<Vec<u8>>, ParquetError> {
        let encoder = match self.encoder.take() {
            Some(encoder) => encoder,
            None => {
                let options = ArrowWriterOptions::new().with_properties(encoding::properties(&self.waiting));
                ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options.with_skip_arrow_metadata(true))?
            }
        };
        let encoder = self.encoder.insert(encoder);
        self.waiting.drain(..).try_for_each(|rows| encoder.write(&dictionary::with_dictionaries(&rows)?))?;
        Ok(encoder)
    }
}

/// String views share their buffers with other partitions' rows, so only the bytes in use count.
fn own_bytes(array: &ArrayRef) -> usize {
    match array.as_string_view_opt() {
        Some(strings) => strings.len() * 16 + strings.total_buffer_bytes_used(),
        None => array.get_array_memory_size(),
    }
}

/// `present` marks the rows whose enclosing structs are not NULL.
fn check_not_null(field: &Field, column: &ArrayRef, present: Option<&NullBuffer>) -> Result<()> {
    let nulls = NullBuffer::union(present, column.nulls());
    if !field.nullable && nulls.as_ref().map_or(0, NullBuffer::null_count) > present.map_or(0, NullBuffer::null_count) {
        let message = format!("Column `{}` is NOT NULL, but a row has NULL there.", field.name);
        return Err(Error::invalid("DELTA_NOT_NULL_CONSTRAINT_VIOLATED", message));
    }
    if let (DataType::Struct { fields }, Some(parent)) = (&field.data_type, column.as_struct_opt()) {
        fields
            .iter()
            .zip(parent.columns())
            .try_for_each(|(field, child)| check_not_null(field, child, nulls.as_ref()))?;
    }
    Ok(())
}
