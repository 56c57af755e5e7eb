//! Per-file statistics: written from a Parquet footer, and read back as bounds for skipping files.
//!
//! A bound that might be wrong is left out, since unknown only costs a read.

use crate::schema::TYPE_CHANGES;
use crate::{Add, Snapshot, partition};
use arrow::array::{Array, ArrayRef, AsArray, StringArray, UInt64Array, new_null_array};
use arrow::compute::{SortOptions, cast, sort_limit};
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Field, Fields, TimestampMicrosecondType};
use arrow::util::display::array_value_to_string;
use chrono::{DateTime, Datelike};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::file::metadata::ParquetMetaData;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use std::collections::HashMap;
use std::sync::Arc;

/// Some writers pass decimals through a double, which keeps 15 digits.
const LARGEST_TRUSTED_DECIMAL: u128 = 10u128.pow(15);

/// What is known of one column in each of several files or row groups. NULL means unknown.
#[derive(Debug, Clone)]
pub struct Bounds {
    pub min: ArrayRef,
    pub max: ArrayRef,
    pub nulls: UInt64Array,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FileStats<'a> {
    pub num_records: Option<u64>,
    #[serde(borrow)]
    min_values: HashMap<String, &'a RawValue>,
    #[serde(borrow)]
    max_values: HashMap<String, &'a RawValue>,
    #[serde(borrow)]
    null_count: HashMap<String, &'a RawValue>,
}

impl<'a> FileStats<'a> {
    pub fn of(file: &'a Add) -> Self {
        file.stats.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }
}

impl Add {
    /// Deleted ones included.
    pub fn physical_rows(&self) -> Option<u64> {
        // Most writers put it first, which spares a pass over every column's bounds.
        let leading =
            self.stats.as_deref()?.strip_prefix(r#"{"numRecords":"#).and_then(|rest| rest.split([',', '}']).next());
        leading.and_then(|digits| digits.trim_start().parse().ok()).or_else(|| FileStats::of(self).num_records)
    }

    pub fn live_rows(&self) -> Option<u64> {
        self.physical_rows()?.checked_sub(self.deleted_rows())
    }
}

impl Snapshot {
    /// The bounds of a column in each of some files, whose statistics are `stats`.
    pub fn file_bounds(&self, files: &[Arc<Add>], stats: &[FileStats], column: usize) -> Option<Bounds> {
        let field = self.schema.physical.fields().get(column)?;
        if self.schema.partition_indices.contains(&column) {
            let values = partition::parse_values(files.iter().map(Arc::as_ref), field).ok()?;
            let nulls =
                stats.iter().enumerate().map(|(i, file)| if values.is_null(i) { file.num_records } else { Some(0) });
            return Some(Bounds { nulls: nulls.collect(), min: values.clone(), max: values });
        }
        // A float's bound, read as a double, is another number.
        let was_float =
            field.data_type().is_floating() && self.schema.fields[column].metadata.contains_key(TYPE_CHANGES);
        if !has_bounds(field.data_type()) || was_float {
            return None;
        }
        let min = parse_bounds(stats.iter().map(|file| file.min_values.get(field.name())), field.data_type())?;
        let max = parse_bounds(stats.iter().map(|file| file.max_values.get(field.name())), field.data_type())?;
        let max: ArrayRef = match field.data_type() {
            // NaN is above every number, and some writers leave it out of the maximum.
            DataType::Float32 | DataType::Float64 => new_null_array(field.data_type(), stats.len()),
            // Timestamps are cut down to milliseconds.
            DataType::Timestamp(_, zone) => Arc::new(
                max.as_primitive::<TimestampMicrosecondType>()
                    .unary::<_, TimestampMicrosecondType>(|micros| micros.saturating_add(1000))
                    .with_timezone_opt(zone.clone()),
            ),
            _ => max,
        };
        let nulls = stats.iter().map(|file| file.null_count.get(field.name())?.get().parse().ok()).collect();
        Some(Bounds { min, max, nulls })
    }
}

fn has_bounds(data_type: &DataType) -> bool {
    data_type.is_numeric() || matches!(data_type, DataType::Utf8View | DataType::Date32 | DataType::Timestamp(..))
}

/// Zones once had offsets with seconds, which some writers drop.
fn has_doubtful_offset(timestamp: &str) -> bool {
    timestamp < "1973" && timestamp.split_once('T').is_some_and(|(_, time)| time.contains(['+', '-']))
}

fn parse_bounds<'a>(raw: impl Iterator<Item = Option<&'a &'a RawValue>>, data_type: &DataType) -> Option<ArrayRef> {
    let text = |raw: Option<&&RawValue>| match raw?.get() {
        quoted if quoted.starts_with('"') => serde_json::from_str::<String>(quoted)
            .ok()
            .filter(|text| !(data_type.is_temporal() && has_doubtful_offset(text))),
        bare => (data_type.is_numeric() && bare != "null").then(|| bare.to_owned()),
    };
    let values = cast(&raw.map(text).collect::<StringArray>(), data_type).ok()?;
    Some(match values.as_primitive_opt::<Decimal128Type>() {
        Some(decimals) => Arc::new(
            decimals
                .unary_opt::<_, Decimal128Type>(|value| {
                    (value.unsigned_abs() < LARGEST_TRUSTED_DECIMAL).then_some(value)
                })
                .with_data_type(data_type.clone()),
        ),
        None => values,
    })
}

/// The `stats` text of a file just written, covering its first `indexed_columns` leaf columns.
pub(crate) fn from_footer(footer: &ParquetMetaData, fields: &Fields, indexed_columns: usize) -> String {
    let [min, max, nulls] = FooterWalk { footer, next_leaf: 0, remaining: indexed_columns }.objects(fields);
    let rows = footer.file_metadata().num_rows();
    format!(r#"{{"numRecords":{rows},"minValues":{{{min}}},"maxValues":{{{max}}},"nullCount":{{{nulls}}}}}"#)
}

struct FooterWalk<'a> {
    footer: &'a ParquetMetaData,
    next_leaf: usize,
    remaining: usize,
}

impl FooterWalk<'_> {
    /// The members of the minimum, maximum and null-count objects. They are built as text so that
    /// decimals keep every digit.
    fn objects(&mut self, fields: &Fields) -> [String; 3] {
        let mut members: [Vec<String>; 3] = Default::default();
        for field in fields {
            let values = match field.data_type() {
                DataType::Struct(inner) => {
                    self.objects(inner).map(|text| (!text.is_empty()).then(|| format!("{{{text}}}")))
                }
                other => {
                    let wanted = self.remaining > 0 && !other.is_nested();
                    let values = wanted.then(|| self.leaf(field)).flatten().unwrap_or_default();
                    self.next_leaf += leaf_count(other);
                    self.remaining = self.remaining.saturating_sub(1);
                    values
                }
            };
            for (members, value) in members.iter_mut().zip(values) {
                members.extend(value.map(|value| format!("{}:{value}", json!(field.name()))));
            }
        }
        members.map(|members| members.join(","))
    }

    fn leaf(&self, field: &Field) -> Option<[Option<String>; 3]> {
        let columns = self.footer.file_metadata().schema_descr();
        let converter = StatisticsConverter::from_column_index(self.next_leaf, field, columns).ok()?;
        let groups = self.footer.row_groups();
        let null_counts = converter.row_group_null_counts(groups).ok()?;
        let nulls = null_counts.iter().sum::<Option<u64>>();
        let has_nan = field.data_type().is_floating()
            && converter.row_group_nan_counts(groups).ok()?.iter().any(|nans| nans.is_some_and(|nans| nans > 0));
        let extreme = |values: ArrayRef, descending| {
            // Another engine leaves out a row group's bounds if they are long, or if it has a NaN.
            let is_known = |(at, count): (usize, Option<u64>)| {
                values.is_valid(at) || count == u64::try_from(groups[at].num_rows()).ok()
            };
            null_counts.iter().enumerate().all(is_known).then_some(())?;
            let sorted = sort_limit(&values, Some(SortOptions { descending, nulls_first: false }), Some(1)).ok()?;
            (has_bounds(field.data_type()) && !has_nan && !sorted.is_empty() && sorted.is_valid(0))
                .then(|| bound_json(&sorted, descending))?
        };
        Some([
            extreme(converter.row_group_mins(groups).ok()?, false),
            extreme(converter.row_group_maxes(groups).ok()?, true),
            nulls.map(|count| count.to_string()),
        ])
    }
}

pub(crate) fn leaf_count(data_type: &DataType) -> usize {
    match data_type {
        DataType::Struct(fields) => fields.iter().map(|field| leaf_count(field.data_type())).sum(),
        DataType::List(inner) | DataType::Map(inner, _) => leaf_count(inner.data_type()),
        _ => 1,
    }
}

fn bound_json(value: &ArrayRef, is_max: bool) -> Option<String> {
    let instant = |millis| DateTime::from_timestamp_millis(millis).filter(|time| (1..=9999).contains(&time.year()));
    let text = match value.data_type() {
        DataType::Utf8View => value.as_string_view().value(0).to_owned(),
        DataType::Date32 => {
            let days = value.as_primitive::<Date32Type>().value(0);
            instant(i64::from(days) * 86_400_000)?.format("%Y-%m-%d").to_string()
        }
        DataType::Timestamp(_, zone) => {
            let micros = value.as_primitive::<TimestampMicrosecondType>().value(0);
            let rounded = |slack: i64| instant(micros.saturating_add(slack).div_euclid(1000));
            // The last instant of 9999, a common open end, has no next millisecond. Readers allow for a cut maximum.
            let time = rounded(if is_max { 999 } else { 0 }).or(rounded(0))?;
            format!("{}{}", time.format("%Y-%m-%dT%H:%M:%S%.3f"), if zone.is_some() { "Z" } else { "" })
        }
        // Widened first, since a reader that parses a float's short form as a double gets another value.
        DataType::Float32 => return bound_json(&cast(value, &DataType::Float64).ok()?, is_max),
        _ => return array_value_to_string(value, 0).ok().filter(|text| text.parse().is_ok_and(f64::is_finite)),
    };
    Some(json!(text).to_string())
}
