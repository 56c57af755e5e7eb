//! A `CASE` between two values that are already there. DataFusion would filter each, and then merge them run by run.

use arrow::array::{Array, AsArray};
use arrow::compute::{interleave, prep_null_mask_filter};
use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{Case, ColumnarValue, Expr, ExprSchemable, Volatility, create_udf};
use std::sync::Arc;

pub(super) fn with_quick_choices(expr: &Expr, input: &DFSchema) -> Result<Expr> {
    let rewrite = |part: Expr| Ok(quick_choice(&part, input).map_or(Transformed::no(part), Transformed::yes));
    Ok(expr.clone().transform_up(rewrite)?.data)
}

fn quick_choice(expr: &Expr, input: &DFSchema) -> Option<Expr> {
    let Expr::Case(Case { expr: None, when_then_expr, else_expr: Some(otherwise) }) = expr else { return None };
    let [(condition, chosen)] = &when_then_expr[..] else { return None };
    let values = [&**chosen, &**otherwise];
    let are_ready = values.iter().all(|value| matches!(value, Expr::Column(_) | Expr::Literal(..)));
    if !are_ready || values.iter().all(|value| value.as_literal().is_some()) {
        return None;
    }
    let args = vec![Expr::clone(condition), values[0].clone(), values[1].clone()];
    let types: Vec<DataType> = args.iter().map(|arg| arg.get_type(input).ok()).collect::<Option<_>>()?;
    let result = types[1].clone();
    let is_fit = types[0] == DataType::Boolean && types[2] == result && result.is_primitive();
    is_fit.then(|| create_udf("choice", types, result, Volatility::Immutable, Arc::new(choose)).call(args))
}

fn choose(args: &[ColumnarValue]) -> Result<ColumnarValue> {
    let arrays = ColumnarValue::values_to_arrays(args)?;
    let holds = arrays[0].as_boolean();
    let holds = if holds.null_count() > 0 { prep_null_mask_filter(holds) } else { holds.clone() };
    let places: Vec<_> = (0..holds.len()).map(|row| (usize::from(holds.value(row)), row)).collect();
    Ok(ColumnarValue::Array(interleave(&[&arrays[2], &arrays[1]], &places)?))
}
