//! What a column of a result holds: its range, its commonest values and their spread.

use crate::error::Result;
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use arrow::row::{RowConverter, SortField};
use itertools::Itertools;
use mlv_api::{CellFormat, Profile};
use mlv_spark::{Settings, Type, render_cells};
use std::cmp::Reverse;
use std::collections::HashMap;

const TOP_VALUES: usize = 5;
const BINS: usize = 20;

pub(crate) fn profile(values: &ArrayRef, ty: &Type, settings: &Settings) -> Result<Profile> {
    let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
    let (rows, nulls) = (converter.convert_columns(std::slice::from_ref(values))?, values.logical_nulls());
    // Each value's first row, and its count.
    let mut counts = HashMap::new();
    for (at, row) in rows.iter().enumerate().filter(|(at, _)| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*at))) {
        counts.entry(row).or_insert((at, 0u64)).1 += 1;
    }
    let text = |at: usize| {
        Result::<_>::Ok(
            render_cells(&values.slice(at, 1), ty, CellFormat::Text, settings)?.pop().flatten().unwrap_or_default(),
        )
    };
    let top = counts.values().k_smallest_by_key(TOP_VALUES, |(at, count)| (Reverse(*count), *at));
    let ends = counts.iter().minmax_by_key(|(row, _)| **row).into_option();
    Ok(Profile {
        nulls: values.logical_null_count() as u64,
        distinct: counts.len() as u64,
        min: ends.map(|((_, least), _)| text(least.0)).transpose()?,
        max: ends.map(|(_, (_, greatest))| text(greatest.0)).transpose()?,
        top: top.map(|(at, count)| Ok((text(*at)?, *count))).collect::<Result<_>>()?,
        histogram: histogram(values)?,
    })
}

fn histogram(values: &ArrayRef) -> Result<Vec<u64>> {
    let numbers = match values.data_type() {
        DataType::Date32 => cast(&cast(values, &DataType::Int32)?, &DataType::Float64)?,
        DataType::Timestamp(..) => cast(&cast(values, &DataType::Int64)?, &DataType::Float64)?,
        number if number.is_numeric() => cast(values, &DataType::Float64)?,
        _ => return Ok(Vec::new()),
    };
    let finite = || numbers.as_primitive::<Float64Type>().iter().flatten().filter(|number| number.is_finite());
    let Some((least, greatest)) = finite().minmax().into_option().filter(|(a, b)| a < b) else { return Ok(Vec::new()) };
    // Whole numbers and dates get bins of a whole width, or evenly spread ones would show gaps and spikes.
    let (span, is_whole) = (greatest - least, finite().all(|number| number.fract() == 0.0));
    let width = if is_whole { ((span + 1.0) / BINS as f64).ceil() } else { span / BINS as f64 };
    let bin = |number: f64| (((number - least) / width) as usize).min(BINS - 1);
    let mut bins = vec![0; bin(greatest) + 1];
    finite().for_each(|number| bins[bin(number)] += 1);
    Ok(bins)
}
