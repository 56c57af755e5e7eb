use super::{Call, Function, def};
use crate::error::bail;
use crate::typed::Typed;
use crate::{Result, Type};
use arrow::datatypes::DataType;
use datafusion::functions_window::{cume_dist, lead_lag, nth_value, ntile, rank, row_number};
use datafusion::logical_expr::{Expr, WindowUDF, cast, lit};
use std::sync::Arc;

pub(super) const FUNCTIONS: &[Function] = &[
    def("row_number", "", "The row's place in its partition, from 1", |c| {
        counter(c, row_number::row_number_udwf(), Vec::new())
    }),
    def("rank", "ignored ANY...", "One more than the rows before its ties", |c| {
        counter(c, rank::rank_udwf(), Vec::new())
    }),
    def("dense_rank", "ignored ANY...", "The rank with no gaps", |c| counter(c, rank::dense_rank_udwf(), Vec::new())),
    def("percent_rank", "ignored ANY...", "The rank, scaled from 0 to 1", |c| fraction(c, rank::percent_rank_udwf())),
    def("cume_dist", "", "The share of rows up to and including its ties", |c| {
        fraction(c, cume_dist::cume_dist_udwf())
    }),
    def("ntile", "buckets INT = 1", "Which of the equal buckets the row is in", |c| {
        counter(c, ntile::ntile_udwf(), vec![lit(positive(c, 0)?)])
    }),
    def(
        "lag lead",
        "value ANY, offset INT = 1, default ANY = NULL",
        "The value that many rows before or after",
        shifted,
    ),
    def("nth_value", "value ANY, n INT", "The value in the nth row of the frame", |c| {
        let (args, ignore_nulls) = (vec![c.arg(0).expr, lit(positive(c, 1)?)], c.modifiers.ignore_nulls);
        Ok(Typed::new(c.binder()?.window(nth_value::nth_value_udwf(), args, ignore_nulls)?, c.ty(0)))
    }),
];

fn positive(c: &Call, index: usize) -> Result<i64> {
    match c.constant_int(index)? {
        Some(number @ 1..) => Ok(number),
        _ => bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "Argument {} of `{}` must be 1 or more.", index + 1, c.name),
    }
}

fn counter(c: &mut Call, function: Arc<WindowUDF>, args: Vec<Expr>) -> Result<Typed> {
    Ok(Typed::new(cast(c.binder()?.window(function, args, false)?, DataType::Int32), Type::Int))
}

fn fraction(c: &mut Call, function: Arc<WindowUDF>) -> Result<Typed> {
    Ok(Typed::new(c.binder()?.window(function, Vec::new(), false)?, Type::Double))
}

fn shifted(c: &mut Call) -> Result<Typed> {
    let (offset, ignore_nulls) = (c.constant_int(1)?.unwrap_or(0), c.modifiers.ignore_nulls);
    let function = if (c.name == "lead") == (offset > 0) { lead_lag::lead_udwf() } else { lead_lag::lag_udwf() };
    if c.ty(0) == Type::Null {
        c.cast_arg(0, &c.ty(2))?;
    }
    let (value, default) = (c.arg(0), c.cast(c.arg(2), &c.ty(0))?);
    if offset == 0 {
        return Ok(value);
    }
    let mut shift = |value: Expr| c.binder()?.window(function.clone(), vec![value, lit(offset.abs())], ignore_nulls);
    let found = Typed::new(shift(value.expr.clone())?, value.ty.clone());
    if default.expr.as_literal().is_some_and(|default| default.is_null()) {
        return Ok(found);
    }
    // The default stands in for a missing row, not for a NULL in a row that is there.
    let probe = if ignore_nulls { found.expr.clone() } else { shift(value.is_null())? };
    c.case(vec![(probe.is_null(), default)], found)
}
