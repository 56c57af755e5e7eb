//! Chooses how each column of a Parquet file is encoded, from the file's first rows.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, downcast_primitive_array};
use arrow::datatypes::ToByteSlice;
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;
use std::collections::HashSet;

/// Enough for a column of a few thousand values, such as a date, to show that it repeats.
pub(crate) const SAMPLE_ROWS: usize = 16_384;
pub(crate) const CREATED_BY: &str = "mlv version ";

/// Snappy with plain and dictionary encoding only, which every Delta reader knows.
pub(crate) fn properties(sample: &[RecordBatch]) -> WriterProperties {
    let mut builder = WriterProperties::builder()
        .set_created_by([CREATED_BY, env!("CARGO_PKG_VERSION")].concat())
        .set_compression(Compression::SNAPPY)
        .set_coerce_types(true)
        .set_statistics_enabled(EnabledStatistics::Page)
        .set_write_batch_size(8192)
        .set_data_page_row_count_limit(16 * 1024);
    let rows: usize = sample.iter().map(RecordBatch::num_rows).sum();
    if let Some(first) = sample.first().filter(|_| rows >= SAMPLE_ROWS) {
        for (index, field) in first.schema().fields().iter().enumerate() {
            if keeps_bringing_new_values(sample.iter().map(|batch| batch.column(index))) {
                builder = builder.set_column_dictionary_enabled(ColumnPath::new(vec![field.name().clone()]), false);
            }
        }
    }
    builder.build()
}

/// Whether over a tenth of the sample's last quarter is new. A dictionary for such a column takes
/// most of the time of a write and saves little.
fn keeps_bringing_new_values<'a>(chunks: impl Iterator<Item = &'a ArrayRef>) -> bool {
    let mut seen = HashSet::with_capacity(SAMPLE_ROWS);
    let last_quarter = SAMPLE_ROWS * 3 / 4;
    let values = chunks.flat_map(value_bytes).take(SAMPLE_ROWS).enumerate();
    values.filter(|(row, value)| seen.insert(*value) && *row >= last_quarter).count() > SAMPLE_ROWS / 40
}

fn value_bytes(array: &ArrayRef) -> Vec<&[u8]> {
    let array: &dyn Array = array.as_ref();
    match array.as_string_view_opt() {
        Some(strings) => strings.bytes_iter().take(SAMPLE_ROWS).collect(),
        None => downcast_primitive_array!(
            array => array.values().iter().take(SAMPLE_ROWS).map(|value| value.to_byte_slice()).collect(),
            _ => Vec::new()
        ),
    }
}
