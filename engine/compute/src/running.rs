//! A total of each row and those before it in its partition.

use crate::fixed::{array_of, natives, words};
use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Running {
    Count,
    /// It wraps, as Spark's does.
    Sum,
    FloatSum,
    Min,
    Max,
}

impl Running {
    /// `None` for an aggregate or a type that is not done here.
    pub fn of(name: &str, values: &DataType) -> Option<Self> {
        let is_ordered_as_integer = values.is_signed_integer()
            || matches!(values, DataType::Decimal128(..) | DataType::Date32 | DataType::Timestamp(..));
        match name {
            "count" => Some(Self::Count),
            "sum" if *values == DataType::Float64 => Some(Self::FloatSum),
            "sum" if is_ordered_as_integer => Some(Self::Sum),
            "min" if is_ordered_as_integer => Some(Self::Min),
            "max" if is_ordered_as_integer => Some(Self::Max),
            _ => None,
        }
    }

    #[inline(always)]
    fn step(self, total: Option<i128>, value: i128) -> i128 {
        let float = |bits: i128| f64::from_bits(bits as u64);
        match self {
            Self::Count => total.unwrap_or(0) + 1,
            Self::Sum => total.unwrap_or(0).wrapping_add(value),
            Self::FloatSum => (total.map_or(0.0, float) + float(value)).to_bits().into(),
            Self::Min => total.map_or(value, |total| total.min(value)),
            Self::Max => total.map_or(value, |total| total.max(value)),
        }
    }
}

/// The partitions cover the rows, in order. NULLs are passed over.
pub fn running(
    total: Running,
    values: &dyn Array,
    partitions: &[Range<usize>],
    result: &DataType,
) -> Result<ArrayRef, ArrowError> {
    let mut totals: Vec<i128> = match values.data_type().primitive_width() {
        _ if total == Running::Count => vec![0; values.len()],
        Some(16) => natives::<i128>(values).to_vec(),
        _ => words(values).iter().map(|word| i128::from(*word)).collect(),
    };
    let (nulls, mut is_valid) = (values.logical_nulls(), vec![true; values.len()]);
    for partition in partitions {
        let mut so_far = (total == Running::Count).then_some(0);
        for row in partition.clone() {
            if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                so_far = Some(total.step(so_far, totals[row]));
            }
            (totals[row], is_valid[row]) = (so_far.unwrap_or(0), so_far.is_some());
        }
    }
    array_of(result, totals.into_iter(), Some(NullBuffer::from(is_valid)))
}
