//! Spark 2, and Spark 3 in its LEGACY mode, store early dates in the Julian calendar. Read as they
//! are, those would be days off, so they are refused.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::min;
use arrow::datatypes::{DataType, Date32Type, TimestampMicrosecondType};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ParquetMetaData;

/// 15 October 1582.
const FIRST_SAFE_DAY: i32 = -141_427;
/// 1 January 1900. Before it, the two also disagree on time zones.
const FIRST_SAFE_MICROS: i64 = -2_208_988_800_000_000;

pub(crate) fn is_julian(footer: &ParquetMetaData) -> bool {
    footer.file_metadata().key_value_metadata().into_iter().flatten().any(|pair| match pair.key.as_str() {
        "org.apache.spark.version" => pair.value.as_deref().is_some_and(|version| version.starts_with("2.")),
        key => key.starts_with("org.apache.spark.legacy"),
    })
}

pub(crate) fn refuse_ancient(batch: RecordBatch) -> Result<RecordBatch> {
    let message = "it holds a date before 1582 or a time before 1900 in Spark's legacy calendar, which mlv cannot read";
    if batch.columns().iter().any(is_ancient) { Err(ParquetError::General(message.into())) } else { Ok(batch) }
}

fn is_ancient(column: &ArrayRef) -> bool {
    match column.data_type() {
        DataType::Date32 => min(column.as_primitive::<Date32Type>()).is_some_and(|day| day < FIRST_SAFE_DAY),
        DataType::Timestamp(_, Some(_)) => column
            .as_primitive_opt::<TimestampMicrosecondType>()
            .and_then(min)
            .is_some_and(|time| time < FIRST_SAFE_MICROS),
        DataType::Struct(_) => column.as_struct().columns().iter().any(is_ancient),
        DataType::List(_) => is_ancient(column.as_list::<i32>().values()),
        DataType::Map(..) => column.as_map().entries().columns().iter().any(is_ancient),
        _ => false,
    }
}
