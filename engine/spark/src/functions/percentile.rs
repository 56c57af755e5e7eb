//! Aggregates that need all their values.

use super::comparison::sort_keys;
use super::replay::from_all_values;
use super::structs::field_of;
use super::{Aggregation, Call, Function, def};
use crate::error::bail;
use crate::kernel::list_array;
use crate::typed::Typed;
use crate::values::interval;
use crate::{Result, Type};
use arrow::array::{Array, ArrayRef, AsArray, Float64Array, UInt32Array};
use arrow::compute::{sort, take};
use arrow::datatypes::{Float64Type, Int64Type};
use datafusion::common::ScalarValue;
use itertools::Itertools;
use std::sync::Arc;

pub(super) const FUNCTIONS: &[Function] = &[
    def(
        "percentile",
        "x NUMERIC|INTERVAL, fraction DOUBLE|ARRAY<DOUBLE>, weight INTEGRAL = 1",
        "The exact percentile, interpolated",
        |c| exact(c, true),
    ),
    def("median", "x NUMERIC|INTERVAL", "The middle value, interpolated", |c| {
        c.args.extend([Typed::literal(0.5.into(), Type::Double), Typed::int(1)]);
        exact(c, true)
    }),
    def(
        "percentile_cont percentile_disc",
        "x NUMERIC|INTERVAL, fraction DOUBLE",
        "Written `percentile_cont(0.5) WITHIN GROUP (ORDER BY x)`; `_disc` does not interpolate",
        |c| {
            c.args.push(Typed::int(1));
            exact(c, c.name == "percentile_cont")
        },
    ),
    def(
        "percentile_approx approx_percentile",
        "x NUMERIC|INTERVAL|DATE|TIMESTAMP|TIMESTAMP_NTZ, fraction DOUBLE|ARRAY<DOUBLE>, accuracy INTEGRAL = 10000",
        "The value at that rank. mlv finds it exactly",
        |c| {
            at_fractions(c, c.arg(0), c.ty(0), |values, fractions| {
                let rank = |fraction: &f64| ((fraction * values.len() as f64).ceil() as u32).saturating_sub(1);
                Ok(take(&sort(values, None)?, &UInt32Array::from_iter_values(fractions.iter().map(rank)), None)?)
            })
        },
    ),
    def("mode", "value ANY", "The commonest value; of several, the smallest", |c| {
        c.require_orderable(&c.ty(0))?;
        let function = from_all_values("mode".into(), &c.ty(0), |values| {
            let keys = sort_keys([values])?;
            let runs = (0..values.len())
                .sorted_by_key(|at| keys[0].row(*at))
                .rev()
                .dedup_by_with_count(|a, b| keys[0].row(*a) == keys[0].row(*b));
            let commonest = runs.max_by_key(|(count, _)| *count);
            Ok(commonest.map_or_else(
                || ScalarValue::try_from(values.data_type()),
                |(_, at)| ScalarValue::try_from_array(values, at),
            )?)
        });
        c.run_any(Aggregation { filter: Some(c.args[0].is_not_null()), ..c.over(function, c.arg(0), c.ty(0)) })
    }),
    def(
        "approx_count_distinct",
        "value ANY, relativeError DOUBLE?",
        "An estimate of the number of distinct values",
        distinct_estimate,
    ),
];

/// `pick` gives a value for each fraction, from values that are never NULL or none.
fn at_fractions(
    c: &mut Call,
    value: Typed,
    element: Type,
    pick: impl Fn(&ArrayRef, &[f64]) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Result<Typed> {
    let given = c.constant(1)?.to_array()?;
    let is_list = given.as_list_opt::<i32>().is_some();
    let fractions = if is_list { given.as_list::<i32>().value(0) } else { given };
    let fractions: Option<Vec<f64>> = fractions
        .as_primitive::<Float64Type>()
        .iter()
        .map(|fraction| fraction.filter(|f| (0.0..=1.0).contains(f)))
        .collect();
    let Some(fractions) = fractions else {
        bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "A percentile is a fraction from 0 to 1.")
    };
    let ty = if is_list { Type::array(element) } else { element };
    let (name, out) = (format!("{}_{fractions:?}_{is_list}_{}", c.name, c.modifiers.descending), ty.to_arrow());
    let function = from_all_values(name, &ty, move |values| {
        if values.is_empty() {
            return Ok(ScalarValue::try_from(&out)?);
        }
        let picked = pick(values, &fractions)?;
        Ok(ScalarValue::try_from_array(
            &if is_list { list_array(&out, &[Some(picked.len())], picked)? } else { picked },
            0,
        )?)
    });
    let present = c.args[0].is_not_null();
    c.run_any(Aggregation { filter: Some(present), ..c.over(function, value, ty) })
}

fn exact(c: &mut Call, interpolates: bool) -> Result<Typed> {
    let (ty, descending) = (c.ty(0), c.modifiers.descending);
    let (units, amount) = if ty.is_ansi_interval() { interval::measure(&ty) } else { (Type::Double, Type::Double) };
    let number = c.cast(c.cast(c.cast(c.arg(0), &units)?, &amount)?, &Type::Double)?;
    let pair = c.structure(vec![("x".into(), number), ("weight".into(), c.cast(c.arg(2), &Type::Long)?)]);
    let result = at_fractions(c, pair, Type::Double, move |pairs, fractions| {
        let (values, weights) = (field_of(pairs, 0)?, field_of(pairs, 1)?);
        let weighted = values.as_primitive::<Float64Type>().values().iter().zip(weights.as_primitive::<Int64Type>());
        let mut sorted =
            weighted.filter_map(|(value, weight)| Some((*value, weight.filter(|weight| *weight != 0)?))).collect_vec();
        if sorted.iter().any(|(_, weight)| *weight < 0) {
            bail!("NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION", "A percentile's weight cannot be negative.");
        }
        sorted.sort_unstable_by(|a, b| if descending { b.0.total_cmp(&a.0) } else { a.0.total_cmp(&b.0) });
        let mut total = 0i64;
        sorted
            .iter_mut()
            .for_each(|(_, weight)| (total, *weight) = (total.saturating_add(*weight), total.saturating_add(*weight)));
        let at = |position: f64| Some(sorted.get(sorted.partition_point(|(_, up_to)| *up_to as f64 <= position))?.0);
        let percentile = |fraction: &f64| {
            let position = if interpolates {
                (total - 1) as f64 * fraction
            } else {
                ((total as f64 * fraction).ceil() - 1.0).max(0.0)
            };
            let (low, high) = (at(position.floor())?, at(position.ceil())?);
            Some(if low == high {
                low
            } else {
                (position.ceil() - position) * low + (position - position.floor()) * high
            })
        };
        Ok(Arc::new(fractions.iter().map(percentile).collect::<Float64Array>()))
    })?;
    match units {
        Type::Double => Ok(result),
        _ => {
            let shaped = |ty: Type| if result.ty.is_nested() { Type::array(ty) } else { ty };
            // Spark cuts off a fraction of a month, where a cast to a decimal would round it.
            let whole = if units == Type::YEAR_TO_MONTH { Type::Long } else { amount };
            c.cast(c.cast(result.clone(), &shaped(whole))?, &shaped(units))
        }
    }
}

/// HyperLogLog over Spark's hashes. It lacks Spark's tables of bias, so it differs a little in the middle range.
fn distinct_estimate(c: &mut Call) -> Result<Typed> {
    let error = if c.args.len() > 1 { f64::try_from(c.constant(1)?).unwrap_or(0.0) } else { 0.05 };
    let bits = (2.0 * libm::log2(1.106 / error)).ceil();
    if !(4.0..=24.0).contains(&bits) {
        bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "The relative error must be between 0.0003 and 0.39.");
    }
    let bits = bits as u32;
    let function = from_all_values(format!("distinct_estimate_{bits}"), &Type::Long, move |hashes| {
        let mut registers = vec![0u8; 1 << bits];
        for hash in hashes.as_primitive::<Int64Type>().values().iter().map(|hash| *hash as u64) {
            let register = &mut registers[(hash >> (64 - bits)) as usize];
            *register = (*register).max((hash << bits | 1 << (bits - 1)).leading_zeros() as u8 + 1);
        }
        let (size, empty) =
            (registers.len() as f64, registers.iter().filter(|register| **register == 0).count() as f64);
        let raw = 0.7213 / (1.0 + 1.079 / size) * size * size
            / registers.iter().map(|register| 0.5f64.powi((*register).into())).sum::<f64>();
        Ok(ScalarValue::from(
            (if empty > 0.0 && raw <= 2.5 * size { size * libm::log(size / empty) } else { raw }).round() as i64,
        ))
    });
    let (filter, hashes) = (Some(c.args[0].is_not_null()), c.call("xxhash64", [c.arg(0)])?);
    let estimate = c.run(Aggregation { filter, distinct: false, ..c.over(function, hashes, Type::Long) })?;
    c.call("coalesce", [estimate, Typed::long(0)])
}
