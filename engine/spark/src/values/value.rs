use crate::kernel::{Builder, Out, list_array, new_builder};
use crate::{Error, Result};
use arrow::array::{ArrayRef, StructArray, new_null_array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, IntervalUnit};
use std::sync::Arc;

/// One value of any type, for results whose shape is known only at run time, such as parsed JSON.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Value {
    #[default]
    Null,
    Boolean(bool),
    /// Integers, and whatever is stored as one: decimals, dates, timestamps and intervals.
    Integer(i128),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
    /// An array's elements, a struct's fields, or a map's entries as pairs.
    List(Vec<Value>),
}

impl Value {
    pub fn to_array(values: Vec<Value>, out: &DataType) -> Result<ArrayRef> {
        match out {
            DataType::Null => Ok(new_null_array(out, values.len())),
            DataType::Boolean => {
                leaves(values, out, |value| if let Self::Boolean(flag) = value { Some(flag) } else { None })
            }
            DataType::Utf8View => {
                leaves(values, out, |value| if let Self::Text(text) = value { Some(text) } else { None })
            }
            DataType::Binary => {
                leaves(values, out, |value| if let Self::Bytes(bytes) = value { Some(bytes) } else { None })
            }
            DataType::Float32 => leaves(values, out, |value| Some(value.float()? as f32)),
            DataType::Float64 => leaves(values, out, Self::float),
            DataType::Int8 => leaves(values, out, |value| Some(value.integer()? as i8)),
            DataType::Int16 => leaves(values, out, |value| Some(value.integer()? as i16)),
            DataType::Int32 | DataType::Date32 | DataType::Interval(IntervalUnit::YearMonth) => {
                leaves(values, out, |value| Some(value.integer()? as i32))
            }
            DataType::Int64 | DataType::Timestamp(..) | DataType::Duration(_) => {
                leaves(values, out, |value| Some(value.integer()? as i64))
            }
            DataType::Decimal128(..) => leaves(values, out, Self::integer),
            DataType::List(element) | DataType::Map(element, _) => {
                let lists: Vec<_> = values.into_iter().map(Self::list).collect();
                let lengths: Vec<_> = lists.iter().map(|list| list.as_ref().map(Vec::len)).collect();
                list_array(
                    out,
                    &lengths,
                    Self::to_array(lists.into_iter().flatten().flatten().collect(), element.data_type())?,
                )
            }
            DataType::Struct(fields) => {
                let mut rows: Vec<_> = values.into_iter().map(Self::list).collect();
                let nulls: NullBuffer = rows.iter().map(Option::is_some).collect();
                let mut columns: Vec<ArrayRef> = Vec::new();
                for (at, field) in fields.iter().enumerate() {
                    let cell = |row: &mut Option<Vec<Value>>| row.as_mut()?.get_mut(at).map(std::mem::take);
                    columns.push(Self::to_array(
                        rows.iter_mut().map(cell).map(Option::unwrap_or_default).collect(),
                        field.data_type(),
                    )?);
                }
                let nulls = Some(nulls).filter(|nulls| nulls.null_count() > 0);
                Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), columns, nulls, rows.len())?))
            }
            other => Err(Error::unsupported(format_args!("{other} here"))),
        }
    }

    fn integer(self) -> Option<i128> {
        if let Self::Integer(number) = self { Some(number) } else { None }
    }

    fn float(self) -> Option<f64> {
        if let Self::Float(number) = self { Some(number) } else { None }
    }

    fn list(self) -> Option<Vec<Value>> {
        if let Self::List(items) = self { Some(items) } else { None }
    }
}

fn leaves<T: Out>(values: Vec<Value>, out: &DataType, leaf: fn(Value) -> Option<T>) -> Result<ArrayRef> {
    let mut builder: T::Builder = new_builder(values.len());
    values.into_iter().try_for_each(|value| leaf(value).push(&mut builder))?;
    builder.finish(out)
}
