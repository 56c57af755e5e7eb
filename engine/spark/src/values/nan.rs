//! Spark has one NaN, above every number. Arrow orders and hashes floats by their bits, so it would put
//! the negative NaN that a processor makes of `0 * inf` below them all.

use arrow::array::{Array, ArrayRef, AsArray, make_array};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use arrow::error::ArrowError;
use datafusion::common::float_semantics::has_float_leaf;
use std::sync::Arc;

/// The array with every NaN, at any depth, made the standard one.
pub(crate) fn with_one_nan(array: ArrayRef) -> Result<ArrayRef, ArrowError> {
    macro_rules! standardized {
        ($arrow:ty, $native:ty) => {{
            let floats = array.as_primitive::<$arrow>();
            // With no early exit, the search is vectorised.
            let has_nan = floats.values().iter().fold(false, |found, value| found | value.is_nan());
            if has_nan {
                Arc::new(floats.unary::<_, $arrow>(|value| if value.is_nan() { <$native>::NAN } else { value }))
            } else {
                array
            }
        }};
    }
    Ok(match array.data_type() {
        DataType::Float32 => standardized!(Float32Type, f32),
        DataType::Float64 => standardized!(Float64Type, f64),
        nested if nested.is_nested() && has_float_leaf(nested) => {
            let data = array.to_data();
            let children = data.child_data().iter().map(|child| Ok(with_one_nan(make_array(child.clone()))?.to_data()));
            let children: Vec<_> = children.collect::<Result<_, ArrowError>>()?;
            let is_same = children.iter().zip(data.child_data()).all(|(new, old)| new.ptr_eq(old));
            if is_same { array } else { make_array(data.into_builder().child_data(children).build()?) }
        }
        _ => array,
    })
}
