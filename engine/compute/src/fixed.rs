//! Values of a fixed width by their bits alone, so that one loop serves every type of that width.

use arrow::array::{Array, ArrayData, ArrayRef, make_array};
use arrow::buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use arrow::error::ArrowError;

/// `T` must be as wide as the values, or a whole part of that.
pub fn natives<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let (data, parts) = (array.to_data(), array.data_type().primitive_width().unwrap_or(0) / size_of::<T>());
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset() * parts, data.len() * parts)
}

/// As signed integers. Of a value of 16 bytes, it is the low half.
pub fn words(array: &dyn Array) -> ScalarBuffer<i64> {
    match array.data_type().primitive_width() {
        Some(1) => natives::<i8>(array).iter().map(|value| i64::from(*value)).collect::<Vec<_>>().into(),
        Some(2) => natives::<i16>(array).iter().map(|value| i64::from(*value)).collect::<Vec<_>>().into(),
        Some(4) => natives::<i32>(array).iter().map(|value| i64::from(*value)).collect::<Vec<_>>().into(),
        Some(8) => natives(array),
        _ => natives::<i64>(array).as_chunks().0.iter().map(|[low, _]| *low).collect::<Vec<_>>().into(),
    }
}

/// Each value is cut to the type's width.
pub(crate) fn array_of(
    data_type: &DataType,
    values: impl ExactSizeIterator<Item = i128>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef, ArrowError> {
    let data = ArrayData::builder(data_type.clone()).len(values.len()).nulls(nulls);
    let values = match data_type.primitive_width() {
        Some(1) => Buffer::from_vec(values.map(|value| value as i8).collect()),
        Some(2) => Buffer::from_vec(values.map(|value| value as i16).collect()),
        Some(4) => Buffer::from_vec(values.map(|value| value as i32).collect()),
        Some(8) => Buffer::from_vec(values.map(|value| value as i64).collect()),
        _ => Buffer::from_vec(values.collect()),
    };
    Ok(make_array(data.add_buffer(values).build()?))
}

/// The least and the greatest.
pub fn extent_of<T: Ord + Copy>(mut values: impl Iterator<Item = T>) -> Option<(T, T)> {
    let first = values.next()?;
    Some(values.fold((first, first), |(min, max), value| (min.min(value), max.max(value))))
}

/// The extent that takes in both.
pub fn joined<T: Ord + Copy>(a: Option<(T, T)>, b: Option<(T, T)>) -> Option<(T, T)> {
    extent_of(a.into_iter().chain(b).flat_map(<[T; 2]>::from))
}
