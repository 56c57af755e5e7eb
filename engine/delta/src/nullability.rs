//! `NOT NULL`, at every depth.

use crate::{DataType, Error, Result, Schema};
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::buffer::{NullBuffer, OffsetBuffer};

impl Schema {
    /// `batch` has the table's logical columns, in order.
    pub fn check_not_null(&self, batch: &RecordBatch) -> Result<()> {
        let mut columns = self.fields.iter().zip(batch.columns());
        columns.try_for_each(|(field, column)| check(&field.name, &field.data_type, field.nullable, column, None))
    }
}

/// `present` marks the values whose enclosing ones are not NULL.
fn check(
    name: &str,
    data_type: &DataType,
    nullable: bool,
    column: &ArrayRef,
    present: Option<&NullBuffer>,
) -> Result<()> {
    let nulls = NullBuffer::union(present, column.nulls());
    let count = |nulls: Option<&NullBuffer>| nulls.map_or(0, NullBuffer::null_count);
    if !nullable && count(nulls.as_ref()) > count(present) {
        let message = format!("Column `{name}` is NOT NULL, but a row has NULL there.");
        return Err(Error::invalid("DELTA_NOT_NULL_CONSTRAINT_VIOLATED", message));
    }
    let inside = |offsets, values: &ArrayRef, inner: &DataType, nullable: bool| match inner {
        DataType::Primitive(_) if nullable => Ok(()),
        _ => check(name, inner, nullable, values, Some(&in_use(offsets, nulls.as_ref(), values.len()))),
    };
    match (data_type, column.as_struct_opt(), column.as_list_opt::<i32>(), column.as_map_opt()) {
        (DataType::Struct { fields }, Some(parent), ..) => fields
            .iter()
            .zip(parent.columns())
            .try_for_each(|(field, child)| check(&field.name, &field.data_type, field.nullable, child, nulls.as_ref())),
        (DataType::Array { element_type, contains_null }, _, Some(list), _) => {
            inside(list.offsets(), list.values(), element_type, *contains_null)
        }
        (DataType::Map { value_type, value_contains_null, .. }, .., Some(map)) => {
            inside(map.offsets(), map.values(), value_type, *value_contains_null)
        }
        _ => Ok(()),
    }
}

/// The elements that belong to a list that is there.
fn in_use(offsets: &OffsetBuffer<i32>, lists: Option<&NullBuffer>, elements: usize) -> NullBuffer {
    let mut used = vec![false; elements];
    for (_, ends) in offsets.windows(2).enumerate().filter(|(row, _)| lists.is_none_or(|lists| lists.is_valid(*row))) {
        used[ends[0] as usize..ends[1] as usize].fill(true);
    }
    NullBuffer::new(BooleanArray::from(used).into_parts().0)
}
