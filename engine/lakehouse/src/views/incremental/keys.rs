//! A set of keys, as a filter. DataFusion takes it through joins and unions down to the scans, where its ranges skip
//! files. It may let other keys through, which is harmless as long as every side of a difference uses the same one.

use crate::error::Result;
use crate::execution::compile;
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{cast, concat, sort};
use arrow::datatypes::{DataType, Int64Type, Schema};
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::common::{DFSchema, HashSet, ScalarValue};
use datafusion::logical_expr::{ColumnarValue, Expr, ExprSchemable, Filter, LogicalPlan, Volatility, create_udf, lit};
use itertools::Itertools;
use std::sync::Arc;

/// A few late rows beside many recent ones should not make one range of everything between.
const MAX_RANGES: usize = 4;

/// Equal values of such a type have equal bits, unlike `0.0` and `-0.0`.
pub(super) fn is_usable(data_type: &DataType) -> bool {
    !data_type.is_floating() && !data_type.is_nested() && !data_type.is_null()
}

pub(super) fn type_of(expr: &Expr, schema: &Schema) -> Result<DataType> {
    Ok(expr.get_type(&DFSchema::try_from(schema.clone())?)?)
}

/// The values of some expressions in all the batches.
pub(super) fn evaluate<'a>(
    exprs: &[Expr],
    schema: &Schema,
    batches: impl IntoIterator<Item = &'a RecordBatch> + Clone,
) -> Result<Vec<Vec<ArrayRef>>> {
    let input = DFSchema::try_from(schema.clone())?;
    let column = |expr: &Expr| {
        let compiled = compile(expr, &input)?;
        batches.clone().into_iter().map(|batch| Ok(compiled.evaluate(batch)?.into_array(batch.num_rows())?)).collect()
    };
    exprs.iter().map(column).collect()
}

#[derive(Default)]
pub(super) struct Keys {
    /// Each with its position among the columns that were given.
    columns: Vec<(usize, Column)>,
    together: Option<Members>,
}

struct Column {
    ranges: Vec<(ScalarValue, ScalarValue)>,
    has_null: bool,
    members: Members,
}

/// Keys by their hashes.
#[derive(Clone)]
struct Members {
    types: Vec<DataType>,
    hashes: Arc<HashSet<u64>>,
}

fn hashes_of(arrays: &[ArrayRef]) -> datafusion::error::Result<Vec<u64>> {
    let mut hashes = vec![0; arrays.first().map_or(0, |array| array.len())];
    create_hashes(arrays, &RandomState::default(), &mut hashes)?;
    Ok(hashes)
}

impl Members {
    fn of(arrays: &[ArrayRef]) -> Result<Self> {
        let types = arrays.iter().map(|array| array.data_type().clone()).collect();
        Ok(Self { types, hashes: Arc::new(hashes_of(arrays)?.into_iter().collect()) })
    }

    fn test(&self, exprs: Vec<Expr>) -> Expr {
        let known = self.hashes.clone();
        let body = move |values: &[ColumnarValue]| {
            let hashes = hashes_of(&ColumnarValue::values_to_arrays(values)?)?;
            let found = BooleanBuffer::collect_bool(hashes.len(), |row| known.contains(&hashes[row]));
            Ok(match values.iter().all(|value| matches!(value, ColumnarValue::Scalar(_))) {
                true => ColumnarValue::Scalar(found.value(0).into()),
                false => ColumnarValue::Array(Arc::new(BooleanArray::from(found))),
            })
        };
        create_udf("is_changed_key", self.types.clone(), DataType::Boolean, Volatility::Immutable, Arc::new(body))
            .call(exprs)
    }
}

impl Column {
    fn of(values: &ArrayRef) -> Result<Self> {
        let present = arrow::compute::filter(values, &arrow::compute::is_not_null(values)?)?;
        let sorted = sort(&present, None)?;
        let mut starts = vec![0];
        if sorted.data_type().is_integer() || sorted.data_type().is_temporal() {
            let numbers =
                cast(&sorted, &DataType::Int64).unwrap_or_else(|_| arrow::array::new_empty_array(&DataType::Int64));
            let numbers = numbers.as_primitive::<Int64Type>().values();
            let width = numbers.last().zip(numbers.first()).map_or(0, |(last, first)| last.abs_diff(*first));
            let gaps = (1..numbers.len()).map(|at| (numbers[at].abs_diff(numbers[at - 1]), at));
            starts
                .extend(gaps.filter(|(gap, _)| *gap > (width / 16).max(1)).k_largest(MAX_RANGES - 1).map(|(_, at)| at));
            starts.sort_unstable();
        }
        starts.push(sorted.len());
        let value = |at| ScalarValue::try_from_array(&sorted, at);
        let ranges = starts
            .windows(2)
            .filter(|ends| ends[0] < ends[1])
            .map(|ends| Ok::<_, crate::error::Error>((value(ends[0])?, value(ends[1] - 1)?)));
        Ok(Self {
            ranges: ranges.try_collect()?,
            has_null: present.len() < values.len(),
            members: Members::of(std::slice::from_ref(values))?,
        })
    }

    fn within_ranges(&self, expr: &Expr) -> Expr {
        let range = |(low, high): &(ScalarValue, ScalarValue)| {
            expr.clone().gt_eq(lit(low.clone())).and(expr.clone().lt_eq(lit(high.clone())))
        };
        self.ranges
            .iter()
            .map(range)
            .chain(self.has_null.then(|| expr.clone().is_null()))
            .reduce(Expr::or)
            .unwrap_or(lit(false))
    }
}

impl Keys {
    /// Each column comes in pieces. With no usable column, every key is in the set.
    pub fn of(columns: Vec<Vec<ArrayRef>>) -> Result<Self> {
        let (mut usable, mut whole) = (Vec::new(), Vec::new());
        for (at, pieces) in columns.iter().enumerate() {
            if pieces.first().is_some_and(|piece| is_usable(piece.data_type())) {
                let values = concat(&pieces.iter().map(|piece| &**piece).collect_vec())?;
                usable.push((at, Column::of(&values)?));
                whole.push(values);
            }
        }
        Ok(Self { columns: usable, together: (whole.len() > 1).then(|| Members::of(&whole)).transpose()? })
    }

    /// The plan's rows whose values of these expressions may be in the set.
    pub fn restrict(&self, plan: LogicalPlan, exprs: &[Expr]) -> Result<LogicalPlan> {
        let columns = || self.columns.iter().map(|(at, column)| (&exprs[*at], column));
        let ranges = columns().map(|(expr, column)| column.within_ranges(expr));
        // The columns may come from several tables, and each of these goes down to its own.
        let alone = columns()
            .sorted_by_key(|(_, column)| std::cmp::Reverse(column.members.hashes.len()))
            .map(|(expr, column)| column.members.test(vec![expr.clone()]));
        let together =
            self.together.iter().map(|members| members.test(columns().map(|(expr, _)| expr.clone()).collect()));
        match ranges.chain(alone).chain(together).reduce(Expr::and) {
            Some(condition) => Ok(LogicalPlan::Filter(Filter::try_new(condition, plan.into())?)),
            None => Ok(plan),
        }
    }
}
