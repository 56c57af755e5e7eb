//! How a table's rows are laid out as files: their columns, partitions, names and entries in the log.

use super::open_file::OpenFile;
use super::upload::Upload;
use crate::actions::PartitionValues;
use crate::conform::reshape;
use crate::encoder::CREATED_BY;
use crate::partition::PartitionKey;
use crate::{Add, Error, Metadata, ParquetFile, Result, Schema, Table, partition, stats};
use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::SchemaRef;
use arrow::row::{RowConverter, SortField};
use object_store::ObjectStoreExt;
use object_store::path::Path;
use parquet::arrow::ArrowSchemaConverter;
use parquet::file::metadata::ParquetMetaData;
use std::collections::HashMap;
use std::sync::Arc;

const DEFAULT_INDEXED_COLUMNS: i64 = 32;
const PART_BYTES: usize = 4 << 20;

pub(super) struct Layout {
    pub table: Table,
    pub schema: Arc<Schema>,
    data_indices: Vec<usize>,
    pub file_schema: SchemaRef,
    indexed_columns: usize,
    pub file_bytes: usize,
    /// Whether a large file is stored as it grows. A cloud store would keep, and charge for, the parts that a crash leaves.
    sends_parts: bool,
    /// Comes before each file's path, and before its name.
    prefixes: [&'static str; 2],
    now_ms: i64,
}

impl Layout {
    pub fn new(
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
        Ok(Self {
            table,
            schema,
            data_indices,
            file_schema,
            indexed_columns,
            file_bytes,
            sends_parts,
            prefixes,
            now_ms,
        })
    }

    pub fn would_write(&self, file: &ParquetFile) -> bool {
        let (footer, own) = (
            file.metadata().file_metadata(),
            ArrowSchemaConverter::new().with_coerce_types(true).convert(&self.file_schema),
        );
        footer.created_by().is_some_and(|writer| writer.starts_with(CREATED_BY))
            && own.is_ok_and(|own| own.root_schema().get_fields() == footer.schema().get_fields())
    }

    /// The rows of each partition, as the files hold them.
    pub fn split(&self, batch: &RecordBatch) -> Result<Vec<(PartitionKey, RecordBatch)>> {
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

    pub fn named(&self, key: PartitionKey) -> Vec<(String, Option<String>)> {
        self.schema.partition_indices.iter().map(|at| self.schema.physical.field(*at).name().clone()).zip(key).collect()
    }

    fn new_uri(&self, key: &PartitionKey) -> String {
        let values = self.named(key.clone());
        let folders = values.iter().map(|(name, value)| partition::folder(name, value.as_deref()) + "/");
        let name = format!("{}-00000-{}-c000.snappy.parquet", self.prefixes[1], uuid::Uuid::new_v4());
        partition::to_uri(&[self.prefixes[0], &folders.collect::<String>(), &name].concat())
    }

    pub async fn send_ready(&self, key: &PartitionKey, file: &mut OpenFile) -> Result<()> {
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

    pub async fn store(&self, key: PartitionKey, mut file: OpenFile) -> Result<Add> {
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

    pub fn entry(
        &self,
        uri: String,
        values: Vec<(String, Option<String>)>,
        size: u64,
        footer: &ParquetMetaData,
    ) -> Add {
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
