//! SQL leaves the order of tied rows open. In a view they are ordered by a digest of their values, so that
//! `row_number` and `lead` give the same rows whenever they are computed, in whole or in part.

use super::tree::columns_of;
use arrow::array::UInt64Array;
use arrow::datatypes::{DataType, Schema};
use arrow::row::{RowConverter, SortField};
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{ColumnarValue, Expr, Volatility, WindowFrameUnits, create_udf};
use itertools::Itertools;
use std::sync::{Arc, LazyLock};

const DIGEST: &str = "row_digest";
/// They give all tied rows one value.
const RANKS: [&str; 4] = ["rank", "dense_rank", "percent_rank", "cume_dist"];
/// They take no notice of a frame.
const POSITIONS: [&str; 4] = ["row_number", "lead", "lag", "ntile"];

/// Whether an aggregate gives the very same result for the same values in any order.
pub(super) fn ignores_order(name: &str, result: &DataType) -> bool {
    let is_exact =
        ["count", "min", "max", "bool_and", "bool_or", "bit_and", "bit_or", "bit_xor", "checked_sum"].contains(&name);
    is_exact || (name == "sum" && !result.is_floating())
}

fn call_of(expr: &Expr) -> Option<&WindowFunction> {
    if let Expr::WindowFunction(call) = expr { Some(call) } else { None }
}

fn ignores_ties(call: &WindowFunction, input: &Schema) -> bool {
    let argument =
        call.params.args.first().and_then(Expr::try_as_col).and_then(|column| input.field_with_name(&column.name).ok());
    let is_exact = ignores_order(call.fun.name(), argument.map_or(&DataType::Float64, |field| field.data_type()));
    let frame = &call.params.window_frame;
    RANKS.contains(&call.fun.name()) || (is_exact && (frame.units != WindowFrameUnits::Rows || is_whole(call)))
}

fn is_whole(call: &WindowFunction) -> bool {
    call.params.window_frame.start_bound.is_unbounded() && call.params.window_frame.end_bound.is_unbounded()
}

/// The call with its ties broken, if they matter and that leaves it an answer that SQL allows.
pub(super) fn broken(mut expr: Expr, input: &Schema) -> Expr {
    let Expr::WindowFunction(call) = &mut expr else { return expr };
    let frame = &call.params.window_frame;
    let takes_first = call.fun.name() == "first_value"
        && frame.start_bound.is_unbounded()
        && frame.free_range()
        && call.params.null_treatment.is_none();
    let may_break =
        POSITIONS.contains(&call.fun.name()) || frame.units == WindowFrameUnits::Rows || is_whole(call) || takes_first;
    if !may_break || ignores_ties(call, input) {
        return expr;
    }
    let keys = call.params.partition_by.iter().chain(call.params.order_by.iter().map(|key| &key.expr)).collect_vec();
    let others = columns_of(input).into_iter().zip(input.fields()).filter(|(column, _)| !keys.contains(&column));
    let (columns, types): (Vec<_>, Vec<_>) = others.map(|(column, field)| (column, field.data_type().clone())).unzip();
    if !columns.is_empty() {
        call.params.order_by.push(digest(columns, types).sort(true, true));
    }
    expr
}

pub(super) fn are_broken(expr: &Expr) -> bool {
    let last_key = call_of(expr).and_then(|call| call.params.order_by.last());
    last_key.is_some_and(|key| matches!(&key.expr, Expr::ScalarFunction(function) if function.name() == DIGEST))
}

/// Whether the same input always gives a window's call the same results.
pub(super) fn is_reproducible(expr: &Expr, input: &Schema) -> bool {
    call_of(expr).is_some_and(|call| {
        let keys =
            call.params.partition_by.iter().chain(call.params.order_by.iter().map(|key| &key.expr)).collect_vec();
        are_broken(expr) || ignores_ties(call, input) || columns_of(input).iter().all(|column| keys.contains(&column))
    })
}

/// The same on every machine, which DataFusion's own hashes are not.
fn digest(columns: Vec<Expr>, types: Vec<DataType>) -> Expr {
    // One body for all, by whose address DataFusion knows two calls for the same.
    static BODY: LazyLock<datafusion::logical_expr::ScalarFunctionImplementation> = LazyLock::new(|| {
        Arc::new(|values: &[ColumnarValue]| {
            let arrays = ColumnarValue::values_to_arrays(values)?;
            let converter =
                RowConverter::new(arrays.iter().map(|array| SortField::new(array.data_type().clone())).collect())?;
            let rows = converter.convert_columns(&arrays)?;
            let digests =
                UInt64Array::from_iter_values(rows.iter().map(|row| twox_hash::XxHash64::oneshot(0, row.data())));
            Ok(match values.iter().all(|value| matches!(value, ColumnarValue::Scalar(_))) {
                true => ColumnarValue::Scalar(digests.value(0).into()),
                false => ColumnarValue::Array(Arc::new(digests)),
            })
        })
    });
    create_udf(DIGEST, types, DataType::UInt64, Volatility::Immutable, BODY.clone()).call(columns)
}
