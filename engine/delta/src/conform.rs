//! Reshapes arrays between the types in files and the table's: other names, narrower types,
//! missing struct fields.

use crate::Result;
use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Fields};
use arrow::error::ArrowError;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use std::sync::Arc;

/// Gives `array` the type `target`, matching struct fields by name. A value that does not fit is an error.
pub fn conform(array: &ArrayRef, target: &DataType) -> Result<ArrayRef> {
    reshape(array, target, target, false)
}

/// `known_as` has the shape of `target`, with the names or ids by which `array` knows its fields.
pub(crate) fn reshape(array: &ArrayRef, known_as: &DataType, target: &DataType, by_id: bool) -> Result<ArrayRef> {
    if array.data_type() == target && known_as == target {
        return Ok(array.clone());
    }
    Ok(match (array.data_type(), known_as, target) {
        (DataType::Null, ..) | (.., DataType::Null) => new_null_array(target, array.len()),
        (DataType::Struct(stored), DataType::Struct(names), DataType::Struct(fields)) => {
            let array = array.as_struct();
            let child = |(name, field): (&Arc<Field>, &Arc<Field>)| match find(stored, name, by_id) {
                Some(index) => reshape(array.column(index), name.data_type(), field.data_type(), by_id),
                None => Ok(new_null_array(field.data_type(), array.len())),
            };
            let children = names.iter().zip(fields).map(child).collect::<Result<_>>()?;
            Arc::new(StructArray::try_new(fields.clone(), children, array.nulls().cloned())?)
        }
        (DataType::List(_), DataType::List(name), DataType::List(element)) => {
            let list = array.as_list::<i32>();
            let values = reshape(list.values(), name.data_type(), element.data_type(), by_id)?;
            Arc::new(ListArray::try_new(element.clone(), list.offsets().clone(), values, list.nulls().cloned())?)
        }
        (DataType::Map(..), DataType::Map(name, _), DataType::Map(entries, _)) => {
            let (DataType::Struct(names), DataType::Struct(pair)) = (name.data_type(), entries.data_type()) else {
                return Err(ArrowError::SchemaError("map entries are not a struct".into()).into());
            };
            let map = array.as_map();
            let side = |values, at: usize| reshape(values, names[at].data_type(), pair[at].data_type(), by_id);
            let pairs = StructArray::try_new(pair.clone(), vec![side(map.keys(), 0)?, side(map.values(), 1)?], None)?;
            Arc::new(MapArray::try_new(entries.clone(), map.offsets().clone(), pairs, map.nulls().cloned(), false)?)
        }
        _ => cast_with_options(array, target, &CastOptions { safe: false, ..CastOptions::default() })?,
    })
}

/// The position of `wanted` among `stored`: by field id, or by name in any letter case.
pub(crate) fn find(stored: &Fields, wanted: &Field, by_id: bool) -> Option<usize> {
    if let Some(id) = wanted.metadata().get(PARQUET_FIELD_ID_META_KEY).filter(|_| by_id) {
        return stored.iter().position(|field| field.metadata().get(PARQUET_FIELD_ID_META_KEY) == Some(id));
    }
    let exact = stored.iter().position(|field| field.name() == wanted.name());
    exact.or_else(|| stored.iter().position(|field| field.name().to_lowercase() == wanted.name().to_lowercase()))
}
