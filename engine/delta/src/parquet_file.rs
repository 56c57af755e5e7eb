//! Reads one Parquet file from a store, fetching only the footer and the column chunks asked for.

use crate::encoder::StoredGroup;
use crate::{Bounds, Error, Result, calendar};
use arrow::array::{ArrayRef, RecordBatch, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, RowSelection};
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask, parquet_to_arrow_schema};
use parquet::basic::Type as PhysicalType;
use parquet::errors::ParquetError;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader};
use parquet::schema::types::ColumnDescPtr;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

const BATCH_ROWS: usize = 8192;
/// The next is fetched while one is decoded.
const ROW_GROUPS_IN_HAND: usize = 2;
const FOOTER_GUESS_BYTES: usize = 64 * 1024;

#[derive(Debug, Clone)]
pub struct ParquetFile {
    ranges: StoreRanges,
    footer: ArrowReaderMetadata,
}

impl ParquetFile {
    pub async fn open(store: Arc<dyn ObjectStore>, path: Path, size: u64) -> Result<Self> {
        // Asking for the footer would fetch all of such a file anyway.
        let is_small = (1..=FOOTER_GUESS_BYTES as u64).contains(&size);
        let whole = if is_small { Some(store.get_range(&path, 0..size).await?) } else { None };
        Self::over(StoreRanges { store, path, size, whole, counter: None }).await
    }

    pub(crate) async fn from_bytes(store: Arc<dyn ObjectStore>, path: Path, bytes: Bytes) -> Result<Self> {
        Self::over(StoreRanges { store, path, size: bytes.len() as u64, whole: Some(bytes), counter: None }).await
    }

    async fn over(mut ranges: StoreRanges) -> Result<Self> {
        let in_file = Error::in_file(&ranges.path);
        let metadata = ranges.get_metadata(None).await.map_err(&in_file)?;
        check_places(&metadata, ranges.size).map_err(&in_file)?;
        // The Parquet types decide, not the Arrow schema that some writers embed.
        let columns = metadata.file_metadata().schema_descr();
        let stored = parquet_to_arrow_schema(columns, None).map_err(&in_file)?;
        let mut leaves = columns.columns().iter();
        let wanted = Schema::new(stored.fields().iter().map(|f| as_decoded(f, &mut leaves)).collect::<Vec<_>>());
        let options = ArrowReaderOptions::new().with_schema(Arc::new(wanted));
        Ok(Self { ranges, footer: ArrowReaderMetadata::try_new(metadata, options).map_err(&in_file)? })
    }

    /// The same file, with its page index if it has one that can be read.
    pub async fn with_page_index(self) -> Self {
        let mut reader = ParquetMetaDataReader::new_with_metadata(self.metadata().clone())
            .with_page_index_policy(PageIndexPolicy::Optional);
        let Ok(metadata) = reader.load_page_index(&mut self.ranges.clone()).await.and_then(|()| reader.finish()) else {
            return self;
        };
        let options = ArrowReaderOptions::new().with_schema(self.schema().clone());
        ArrowReaderMetadata::try_new(Arc::new(metadata), options).map_or(self.clone(), |footer| Self { footer, ..self })
    }

    /// The same file, which adds the bytes of what is read from it to a counter.
    pub fn counting_bytes(mut self, counter: Arc<AtomicU64>) -> Self {
        self.ranges.counter = Some(counter);
        self
    }

    /// Whether equal bytes in the two files are equal rows.
    pub(crate) fn is_laid_out_as(&self, other: &Self) -> bool {
        self.footer.parquet_schema().root_schema() == other.footer.parquet_schema().root_schema()
            && calendar::is_julian(self.metadata()) == calendar::is_julian(other.metadata())
    }

    pub fn schema(&self) -> &SchemaRef {
        self.footer.schema()
    }

    /// The number of rows in each row group.
    pub fn row_groups(&self) -> Vec<u64> {
        self.footer.metadata().row_groups().iter().map(|group| group.num_rows() as u64).collect()
    }

    /// The positions of each row group's rows.
    pub(crate) fn row_ranges(&self) -> Vec<Range<u64>> {
        let next = |start: &mut u64, rows| Some(std::mem::replace(start, *start + rows)..*start);
        self.row_groups().into_iter().scan(0, next).collect()
    }

    pub(crate) fn has_field_ids(&self) -> bool {
        self.footer.parquet_schema().root_schema().get_fields().iter().any(|field| field.get_basic_info().has_id())
    }

    pub(crate) fn metadata(&self) -> &ParquetMetaData {
        self.footer.metadata()
    }

    pub(crate) async fn stored_group(&self, group: usize) -> Result<StoredGroup> {
        let metadata = self.metadata().row_group(group).clone();
        let places = || metadata.columns().iter().map(|column| column.byte_range());
        let start = places().map(|(start, _)| start).min().unwrap_or(0);
        let end = places().map(|(start, length)| start + length).max().unwrap_or(0);
        let bytes = self.ranges.clone().get_bytes(start..end).await.map_err(Error::in_file(&self.ranges.path))?;
        Ok(StoredGroup { metadata, start, bytes, pages: self.metadata().page_index_for_row_group(group) })
    }

    pub(crate) fn read_all(&self) -> BoxStream<'static, Result<RecordBatch>> {
        let columns: Vec<usize> = (0..self.schema().fields().len()).collect();
        self.read(&columns, 0..self.row_groups().len())
    }

    /// Batches hold the chosen top-level columns in the file's order.
    pub fn read(&self, columns: &[usize], row_groups: Range<usize>) -> BoxStream<'static, Result<RecordBatch>> {
        self.read_rows(columns, row_groups.map(|group| (group, None)).collect())
    }

    /// Each row group comes with the rows to take from it, if not all.
    pub(crate) fn read_rows(
        &self,
        columns: &[usize],
        parts: Vec<(usize, Option<BooleanBuffer>)>,
    ) -> BoxStream<'static, Result<RecordBatch>> {
        let mask = ProjectionMask::roots(self.footer.parquet_schema(), columns.iter().copied());
        let (this, is_julian) = (self.clone(), calendar::is_julian(self.metadata()));
        let fetches =
            futures::stream::iter(parts).map(move |(group, rows)| this.clone().fetch(mask.clone(), group, rows));
        let batches = fetches
            .buffered(ROW_GROUPS_IN_HAND)
            .map_ok(|reader| futures::stream::iter(reader.into_iter().flatten()).err_into());
        let checked = batches
            .try_flatten()
            .map(move |batch| if is_julian { batch.and_then(calendar::refuse_ancient) } else { batch });
        checked.map_err(Error::in_file(&self.ranges.path)).boxed()
    }

    async fn fetch(
        self,
        mask: ProjectionMask,
        group: usize,
        rows: Option<BooleanBuffer>,
    ) -> Result<Option<ParquetRecordBatchReader>, ParquetError> {
        let mut builder = ParquetRecordBatchStreamBuilder::new_with_metadata(self.ranges, self.footer);
        if let Some(rows) = rows {
            builder = builder.with_row_selection(RowSelection::from_filters(&[rows.into()]));
        }
        builder
            .with_projection(mask)
            .with_row_groups(vec![group])
            .with_batch_size(BATCH_ROWS)
            .build()?
            .next_row_group()
            .await
    }

    /// What the footer knows of a top-level column in each row group, if it is stored as `data_type`.
    pub(crate) fn bounds(&self, column: usize, data_type: &DataType) -> Option<Bounds> {
        let field = self.schema().field(column);
        let converter = StatisticsConverter::try_new(field.name(), self.schema(), self.footer.parquet_schema()).ok()?;
        let converter = converter.with_missing_null_counts_as_zero(false);
        let leaf = self.footer.parquet_schema().column(converter.parquet_column_index()?);
        let groups = self.footer.metadata().row_groups();
        // Old writers ordered bytes as signed, and no writer orders INT96.
        let misordered =
            groups.iter().filter_map(|g| g.column(converter.parquet_column_index()?).statistics()).any(|s| {
                s.is_min_max_deprecated() && !matches!(leaf.physical_type(), PhysicalType::INT32 | PhysicalType::INT64)
            });
        if field.data_type() != data_type || misordered || leaf.physical_type() == PhysicalType::INT96 {
            return None;
        }
        let mut max: ArrayRef = converter.row_group_maxes(groups).ok()?;
        if data_type.is_floating() && converter.row_group_nan_counts(groups).ok()?.iter().any(|nans| nans != Some(0)) {
            max = new_null_array(data_type, groups.len());
        }
        let nulls = converter.row_group_null_counts(groups).ok()?;
        Some(Bounds { min: converter.row_group_mins(groups).ok()?, max, nulls })
    }
}

/// Asks for strings as views, and for INT96 in microseconds: nanoseconds overflow after the year 2262.
fn as_decoded<'a>(field: &FieldRef, leaves: &mut impl Iterator<Item = &'a ColumnDescPtr>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|f| as_decoded(f, leaves)).collect()),
        DataType::List(element) => DataType::List(as_decoded(element, leaves)),
        DataType::Map(entries, sorted) => DataType::Map(as_decoded(entries, leaves), *sorted),
        leaf => match (leaves.next().map(|column| column.physical_type()), leaf) {
            (Some(PhysicalType::INT96), _) => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            (_, DataType::Utf8) => DataType::Utf8View,
            _ => leaf.clone(),
        },
    };
    Arc::new(Field::clone(field).with_data_type(data_type))
}

#[derive(Debug, Clone)]
struct StoreRanges {
    store: Arc<dyn ObjectStore>,
    path: Path,
    size: u64,
    whole: Option<Bytes>,
    counter: Option<Arc<AtomicU64>>,
}

impl StoreRanges {
    fn count(&self, ranges: &[Range<u64>]) {
        let bytes = ranges.iter().map(|range| range.end.saturating_sub(range.start)).sum();
        self.counter.iter().for_each(|counter| _ = counter.fetch_add(bytes, Ordering::Relaxed));
    }
}

fn slice(whole: &Bytes, range: Range<u64>) -> Result<Bytes, ParquetError> {
    let is_inside = range.start <= range.end && range.end <= whole.len() as u64;
    is_inside
        .then(|| whole.slice(range.start as usize..range.end as usize))
        .ok_or_else(|| ParquetError::EOF("the file is cut short".into()))
}

/// The reader trusts these numbers, and panics on some.
fn check_places(footer: &ParquetMetaData, size: u64) -> Result<(), ParquetError> {
    let is_inside = |column: &parquet::file::metadata::ColumnChunkMetaData| {
        let start = column.dictionary_page_offset().unwrap_or(column.data_page_offset());
        start >= 0 && column.compressed_size() >= 0 && start.saturating_add(column.compressed_size()) as u64 <= size
    };
    let rows = 0..=i64::from(i32::MAX);
    let is_sound = footer
        .row_groups()
        .iter()
        .all(|group| rows.contains(&group.num_rows()) && group.columns().iter().all(is_inside));
    if is_sound { Ok(()) } else { Err(ParquetError::General("its footer points outside the file".into())) }
}

fn external(error: object_store::Error) -> ParquetError {
    ParquetError::External(Box::new(error))
}

impl AsyncFileReader for StoreRanges {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes, ParquetError>> {
        self.count(std::slice::from_ref(&range));
        async move {
            match &self.whole {
                Some(whole) => slice(whole, range),
                None => self.store.get_range(&self.path, range).await.map_err(external),
            }
        }
        .boxed()
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>, ParquetError>> {
        self.count(&ranges);
        async move {
            match &self.whole {
                Some(whole) => ranges.into_iter().map(|range| slice(whole, range)).collect(),
                None => self.store.get_ranges(&self.path, &ranges).await.map_err(external),
            }
        }
        .boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>, ParquetError>> {
        let reader = ParquetMetaDataReader::new().with_prefetch_hint(Some(FOOTER_GUESS_BYTES));
        let size = self.size;
        async move { reader.load_and_finish(self, size).await.map(Arc::new) }.boxed()
    }
}
