//! Turns batches into a table's data files, one partition to a file, in bounded memory.

mod layout;
mod open_file;
mod upload;

use crate::partition::PartitionKey;
use crate::{Add, Error, Metadata, ParquetFile, Result, Selection, Table, partition};
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use futures::{StreamExt, TryStreamExt};
use layout::Layout;
use open_file::OpenFile;
use parquet::errors::ParquetError;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Smaller row groups are worth merging with their neighbours.
const MIN_COPIED_ROWS: u64 = 64 * 1024;
/// Past this, over all of a writer's partitions, the largest are written out.
const MAX_BUFFERED_BYTES: usize = 256 << 20;
const PARALLEL_UPLOADS: usize = 8;

/// Files that it has stored are invisible until a commit adds them. Call [`DataWriter::abort`] if none will.
pub struct DataWriter {
    layout: Arc<Layout>,
    open: BTreeMap<PartitionKey, OpenFile>,
    buffered_bytes: usize,
    written: Vec<Add>,
}

impl DataWriter {
    pub fn new(table: Table, metadata: &Metadata, now_ms: i64) -> Result<Self> {
        Layout::new(["", "part"], table, metadata, None, now_ms).map(Self::empty)
    }

    /// It holds each file whole, so that [`DataWriter::join`] can add to it.
    pub fn with_file_bytes(table: Table, metadata: &Metadata, file_bytes: u64, now_ms: i64) -> Result<Self> {
        Layout::new(["", "part"], table, metadata, Some(file_bytes), now_ms).map(Self::empty)
    }

    /// Its batches have [`crate::CHANGE_TYPE`] after the table's columns.
    pub fn for_changes(table: Table, metadata: &Metadata, now_ms: i64) -> Result<Self> {
        Layout::new(["_change_data/", "cdc"], table, &metadata.of_change_files()?, None, now_ms).map(Self::empty)
    }

    fn empty(layout: impl Into<Arc<Layout>>) -> Self {
        Self { layout: layout.into(), open: BTreeMap::new(), buffered_bytes: 0, written: Vec::new() }
    }

    /// A writer for the same table, to fill on another thread and then [`DataWriter::absorb`].
    pub fn sibling(&self) -> Self {
        Self::empty(self.layout.clone())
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

/// String views share their buffers with other partitions' rows, so only the bytes in use count.
pub fn bytes_in_use(array: &ArrayRef) -> usize {
    match array.as_string_view_opt() {
        Some(strings) => strings.len() * 16 + strings.total_buffer_bytes_used(),
        None => array.get_array_memory_size(),
    }
}
