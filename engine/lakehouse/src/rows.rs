//! Result rows, and the small tables that the engine makes itself.

use crate::error::{Result, bail};
use arrow::array::{ArrayRef, RecordBatch, new_empty_array};
use arrow::compute::concat;
use arrow::datatypes::{Field, Schema};
use datafusion::common::ScalarValue;
use datafusion::execution::memory_pool::MemoryReservation;
use mlv_api::{CellFormat, Column, ResultSet, Row};
use mlv_spark::{OutputColumn, Settings, Type, render_cells};
use std::sync::Arc;

pub(crate) struct Rows {
    pub columns: Vec<OutputColumn>,
    pub batches: Vec<RecordBatch>,
    pub _held: Option<Arc<MemoryReservation>>,
}

impl Rows {
    pub fn column(&self, at: usize) -> Result<ArrayRef> {
        let Some(column) = self.columns.get(at) else { bail!("MLV_BAD_REQUEST", "The result has no column {at}.") };
        let parts: Vec<_> = self.batches.iter().map(|batch| batch.column(at).as_ref()).collect();
        Ok(if parts.is_empty() { new_empty_array(&column.ty.to_arrow()) } else { concat(&parts)? })
    }

    pub fn count(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    pub fn result(&self, rows: Vec<Row>, cursor: Option<u64>) -> ResultSet {
        let columns =
            self.columns.iter().map(|column| Column { name: column.name.clone(), type_name: column.ty.to_string() });
        ResultSet { columns: columns.collect(), row_count: self.count(), rows, cursor }
    }

    pub fn render(&self, format: CellFormat, settings: &Settings, mut offset: usize, limit: usize) -> Result<Vec<Row>> {
        let mut page: Vec<Row> = Vec::new();
        for batch in &self.batches {
            let skipped = offset.min(batch.num_rows());
            offset -= skipped;
            let (first, count) = (page.len(), (batch.num_rows() - skipped).min(limit - page.len()));
            if count == 0 {
                continue;
            }
            page.resize_with(first + count, || Vec::with_capacity(batch.num_columns()));
            for (array, column) in batch.slice(skipped, count).columns().iter().zip(&self.columns) {
                let cells = render_cells(array, &column.ty, format, settings)?;
                page[first..].iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
            }
        }
        Ok(page)
    }
}

impl From<RecordBatch> for Rows {
    fn from(batch: RecordBatch) -> Self {
        Self { columns: output_columns(batch.schema_ref()), batches: vec![batch], _held: None }
    }
}

/// Of a field that mlv has made or read, so that Spark has a type for it.
pub(crate) fn type_of(field: &Field) -> Type {
    Type::from_arrow(field.data_type()).unwrap_or(Type::Null)
}

pub(crate) fn output_columns(schema: &Schema) -> Vec<OutputColumn> {
    schema.fields().iter().map(|field| OutputColumn { name: field.name().clone(), ty: type_of(field) }).collect()
}

/// A Rust value that stands for a SQL one.
pub(crate) trait Cell {
    const TYPE: Type;
    fn scalar(self) -> ScalarValue;
}

/// Milliseconds since 1970.
pub(crate) struct Millis(pub i64);

/// The day, in UTC, of a time in milliseconds since 1970.
pub(crate) struct Day(pub i64);

impl Cell for Day {
    const TYPE: Type = Type::Date;
    fn scalar(self) -> ScalarValue {
        ScalarValue::Date32(self.0.div_euclid(crate::runs::DAY_MS).try_into().ok())
    }
}

impl Cell for String {
    const TYPE: Type = Type::String;
    fn scalar(self) -> ScalarValue {
        ScalarValue::Utf8View(Some(self))
    }
}

impl Cell for u64 {
    const TYPE: Type = Type::Long;
    fn scalar(self) -> ScalarValue {
        ScalarValue::Int64(i64::try_from(self).ok())
    }
}

impl Cell for i32 {
    const TYPE: Type = Type::Int;
    fn scalar(self) -> ScalarValue {
        self.into()
    }
}

impl Cell for bool {
    const TYPE: Type = Type::Boolean;
    fn scalar(self) -> ScalarValue {
        self.into()
    }
}

impl Cell for Millis {
    const TYPE: Type = Type::Timestamp;
    fn scalar(self) -> ScalarValue {
        ScalarValue::TimestampMicrosecond(self.0.checked_mul(1000), Some("UTC".into()))
    }
}

impl<T: Cell> Cell for Option<T> {
    const TYPE: Type = T::TYPE;
    fn scalar(self) -> ScalarValue {
        self.map_or_else(|| ScalarValue::try_new_null(&T::TYPE.to_arrow()).unwrap_or(ScalarValue::Null), T::scalar)
    }
}

/// A table with a row for each item, built a column at a time.
pub(crate) struct Listing<'a, T> {
    items: &'a [T],
    columns: Vec<(Field, Vec<ScalarValue>)>,
}

impl<'a, T> Listing<'a, T> {
    pub fn of(items: &'a [T]) -> Self {
        Self { items, columns: Vec::new() }
    }

    pub fn column<C: Cell>(mut self, name: &str, cell: impl Fn(&'a T) -> C) -> Self {
        let values = self.items.iter().map(|item| cell(item).scalar()).collect();
        self.columns.push((Field::new(name, C::TYPE.to_arrow(), true), values));
        self
    }

    pub fn finish(self) -> Result<RecordBatch> {
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for (field, values) in self.columns {
            arrays.push(if values.is_empty() {
                new_empty_array(field.data_type())
            } else {
                ScalarValue::iter_to_array(values)?
            });
            fields.push(field);
        }
        Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?)
    }
}

pub(crate) fn text_column(name: &str, values: &[String]) -> Result<RecordBatch> {
    Listing::of(values).column(name, String::clone).finish()
}

pub(crate) fn keys_and_values(pairs: &[(String, String)]) -> Result<RecordBatch> {
    Listing::of(pairs).column("key", |pair| pair.0.clone()).column("value", |pair| pair.1.clone()).finish()
}

/// For results with nested columns. `columns` is as in `a INT, b STRING`, and a timestamp is given in microseconds.
pub(crate) fn from_json(columns: &str, rows: &[serde_json::Value]) -> Result<RecordBatch> {
    let arrow::datatypes::DataType::Struct(fields) = mlv_spark::parse_schema(columns)?.to_arrow() else {
        return Err(mlv_spark::Error::internal("a result's columns are no list").into());
    };
    let schema = Arc::new(Schema::new(fields));
    let mut decoder = arrow::json::ReaderBuilder::new(schema.clone()).build_decoder()?;
    decoder.serialize(rows)?;
    Ok(decoder.flush()?.unwrap_or_else(|| RecordBatch::new_empty(schema)))
}
