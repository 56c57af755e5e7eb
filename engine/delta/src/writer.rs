//! Turns batches into a table's data files, one partition to a file, in bounded memory.

use crate::actions::PartitionValues;
use crate::conform::reshape;
use crate::encoder::{CREATED_BY, Encoder, StoredGroup};
use crate::partition::PartitionKey;
use crate::upload::Upload;
use crate::{Add, Error, Metadata, ParquetFile, Result, Schema, Selection, Table, partition, stats};
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::SchemaRef;
use arrow::row::{RowConverter, SortField};
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectStoreExt, PutPayload};
use parquet::arrow::ArrowSchemaConverter;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// Smaller row groups are worth merging with their neighbours.
const MIN_COPIED_ROWS: u64 = 64 * 1024;
/// Past this, over all of a writer's partitions, the largest are written out.
const MAX_BUFFERED_BYTES: usize = 256 << 20;
/// With fewer, threads pool their rows in one file.
const MIN_FILE_ROWS: usize = 16 * 1024;
const DEFAULT_INDEXED_COLUMNS: i64 = 32;
const PARALLEL_UPLOADS: usize = 8;
const PART_BYTES: usize = 4 << 20;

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
    file_bytes: usize,
    /// Whether a large file is stored as it grows. A cloud store would keep, and charge for, the parts that a crash leaves.
    sends_parts: bool,
    /// Comes before each file's path, and before its name.
    prefixes: [&'static str; 2],
    now_ms: i64,
}

/// Rows wait as batches until there are enough for a file of their own.
#[derive(Default)]
struct OpenFile {
    waiting: Vec<RecordBatch>,
    waiting_rows: usize,
    encoder: Option<Encoder>,
    /// With its path in the log.
    upload: Option<(String, Upload)>,
    bytes: usize,
}

impl DataWriter {
    pub fn new(table: Table, metadata: &Metadata, now_ms: i64) -> Result<Self> {
        Self::under(["", "part"], table, metadata, None, now_ms)
    }

    /// It holds each file whole, so that [`DataWriter::join`] can add to it.
    pub fn with_file_bytes(table: Table, metadata: &Metadata, file_bytes: u64, now_ms: i64) -> Result<Self> {
        Self::under(["", "part"], table, metadata, Some(file_bytes), now_ms)
    }

    /// Its batches have [`crate::CHANGE_TYPE`] after the table's columns.
    pub fn for_changes(table: Table, metadata: &Metadata, now_ms: i64) -> Result<Self> {
        Self::under(["_change_data/", "cdc"], table, &metadata.of_change_files()?, None, now_ms)
    }

    fn under(
        prefixes: [&'static str; 2],
        table: Table,
        metadata: &Metadata,
        file_bytes: Option<u64>,
        now_ms: i64,
    ) -> Result<Self> {
        let sends_parts = file_bytes.is_none() && table.address.as_ref().is_some_and(|at| at.starts_with("file:"));
        let file_bytes = file_bytes.unwrap_or_else(|| metadata.target_file_bytes(None)) as usize;
        let schema = metadata.schema()?;
        let is_stored =
            |at: &usize| !schema.partition_indices.contains(at) && !schema.logical.field(*at).data_type().is_null();
        let data_indices: Vec<usize> = (0..schema.fields.len()).filter(is_stored).collect();
        let file_schema = Arc::new(schema.physical.project(&data_indices)?);
        let configured = metadata.configuration.get("delta.dataSkippingNumIndexedCols").and_then(|n| n.parse().ok());
        let indexed_columns = usize::try_from(configured.unwrap_or(DEFAULT_INDEXED_COLUMNS)).unwrap_or(usize::MAX);
        let layout = Arc::new(Layout {
            table,
            schema,
            data_indices,
            file_schema,
            indexed_columns,
            file_bytes,
            sends_parts,
            prefixes,
            now_ms,
        });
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

    pub fn files_mut(&mut self) -> &mut [Add] {
        &mut self.written
    }

    /// `batch` starts with the table's logical columns, in order.
    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.layout.schema.check_not_null(batch)?;
        for (key, rows) in self.layout.split(batch)? {
            self.append(key, rows).await?;
        }
        Ok(())
    }

    /// Takes a row group of one of the table's files as it is stored, and says whether it could. It cannot
    /// if `rows` leaves any out, or if the group is small, or laid out otherwise than this writer would.
    pub async fn copy_group(
        &mut self,
        (add, file): (&Add, &ParquetFile),
        group: usize,
        rows: &Selection,
    ) -> Result<bool> {
        let stretch = &file.row_ranges()[group];
        let count = stretch.end - stretch.start;
        if count < MIN_COPIED_ROWS || rows.count(stretch) < count || !self.layout.would_write(file) {
            return Ok(false);
        }
        let (stored, key) =
            (file.clone().with_page_index().await.stored_group(group).await?, self.layout.schema.partition_of(add)?);
        self.extend(key, |open, layout| open.splice(&stored, layout)).await?;
        Ok(true)
    }

    /// Takes a file that another engine wrote in the table's folder, with statistics from its footer.
    pub async fn adopt(&mut self, relative_path: &str, size: u64, key: Vec<Option<String>>) -> Result<()> {
        let (layout, uri) = (&self.layout, partition::to_uri(relative_path));
        let file = ParquetFile::open(layout.table.store.clone(), layout.table.data_path(&uri)?, size).await?;
        self.written.push(layout.entry(uri, layout.named(key), size, file.metadata()));
        Ok(())
    }

    async fn append(&mut self, key: PartitionKey, rows: RecordBatch) -> Result<()> {
        self.extend(key, |open, layout| open.push(rows, layout)).await
    }

    async fn extend(
        &mut self,
        key: PartitionKey,
        fill: impl FnOnce(&mut OpenFile, &Layout) -> Result<(), ParquetError>,
    ) -> Result<()> {
        let file = self.open.entry(key.clone()).or_default();
        self.buffered_bytes -= file.bytes;
        let filled = fill(file, &self.layout);
        self.buffered_bytes += file.bytes;
        filled.map_err(Error::in_file(&self.layout.table.root))?;
        self.layout.send_ready(&key, file).await?;
        if file.encoder.is_some() && file.bytes >= self.layout.file_bytes {
            self.store(vec![key]).await?;
        } else if self.buffered_bytes > MAX_BUFFERED_BYTES.max(self.layout.file_bytes) {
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

    /// Like [`DataWriter::absorb`], but its unfinished files go on the end of this one's, so that one at most is small.
    pub async fn join(&mut self, mut sibling: DataWriter) -> Result<()> {
        self.written.append(&mut sibling.written);
        for (key, file) in sibling.open {
            let Some(encoder) = file.encoder else {
                for rows in file.waiting {
                    self.append(key.clone(), rows).await?;
                }
                continue;
            };
            for group in encoder.into_groups().map_err(Error::in_file(&self.layout.table.root))? {
                self.extend(key.clone(), |open, layout| open.splice(&group, layout)).await?;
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
    fn would_write(&self, file: &ParquetFile) -> bool {
        let (footer, own) = (
            file.metadata().file_metadata(),
            ArrowSchemaConverter::new().with_coerce_types(true).convert(&self.file_schema),
        );
        footer.created_by().is_some_and(|writer| writer.starts_with(CREATED_BY))
            && own.is_ok_and(|own| own.root_schema().get_fields() == footer.schema().get_fields())
    }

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

    fn named(&self, key: PartitionKey) -> Vec<(String, Option<String>)> {
        self.schema.partition_indices.iter().map(|at| self.schema.physical.field(*at).name().clone()).zip(key).collect()
    }

    fn new_uri(&self, key: &PartitionKey) -> String {
        let values = self.named(key.clone());
        let folders = values.iter().map(|(name, value)| partition::folder(name, value.as_deref()) + "/");
        let name = format!("{}-00000-{}-c000.snappy.parquet", self.prefixes[1], uuid::Uuid::new_v4());
        partition::to_uri(&[self.prefixes[0], &folders.collect::<String>(), &name].concat())
    }

    async fn send_ready(&self, key: &PartitionKey, file: &mut OpenFile) -> Result<()> {
        let Some(encoder) = file.encoder.as_mut().filter(|it| self.sends_parts && it.ready_bytes() >= PART_BYTES)
        else {
            return Ok(());
        };
        if file.upload.is_none() {
            let uri = self.new_uri(key);
            let upload = Upload::start(&*self.table.store, &self.table.data_path(&uri)?).await?;
            file.upload = upload.map(|upload| (uri, upload));
        }
        if let Some((_, upload)) = &mut file.upload {
            upload.send(encoder.take_ready()).await?;
        }
        Ok(())
    }

    async fn store(&self, key: PartitionKey, mut file: OpenFile) -> Result<Add> {
        let (uri, upload) = file.upload.take().unzip();
        let uri = uri.unwrap_or_else(|| self.new_uri(&key));
        let path: Path = self.table.data_path(&uri)?;
        let (footer, bytes) = file.finish(&self.file_schema).map_err(Error::in_file(&path))?;
        let mut size = bytes.content_length() as u64;
        match upload {
            Some(upload) => size = upload.finish(bytes).await?,
            None => _ = self.table.store.put(&path, bytes).await?,
        }
        Ok(self.entry(uri, self.named(key), size, &footer))
    }

    fn entry(&self, uri: String, values: Vec<(String, Option<String>)>, size: u64, footer: &ParquetMetaData) -> Add {
        Add {
            path: uri,
            partition_values: PartitionValues::from_iter(values),
            size,
            modification_time: self.now_ms,
            data_change: true,
            stats: Some(stats::from_footer(footer, self.file_schema.fields(), self.indexed_columns)),
            tags: None,
            deletion_vector: None,
        }
    }
}

impl OpenFile {
    fn push(&mut self, rows: RecordBatch, layout: &Layout) -> Result<(), ParquetError> {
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

    fn splice(&mut self, group: &StoredGroup, layout: &Layout) -> Result<(), ParquetError> {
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

    fn finish(mut self, schema: &SchemaRef) -> Result<(ParquetMetaData, PutPayload), ParquetError> {
        self.drain(schema)?;
        self.encoder.map_or_else(|| Encoder::new(schema), Ok)?.finish()
    }
}

/// String views share their buffers with other partitions' rows, so only the bytes in use count.
pub fn bytes_in_use(array: &ArrayRef) -> usize {
    match array.as_string_view_opt() {
        Some(strings) => strings.len() * 16 + strings.total_buffer_bytes_used(),
        None => array.get_array_memory_size(),
    }
}
