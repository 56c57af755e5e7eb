//! Reads a join's condition as the overlap of two ranges, and finds the ranges that overlap one. A point is a range too.
//!
//! The ends are doubles. Rounding keeps their order, so it may add a pair and never loses one.

use super::planner::{Step, compile};
use arrow::array::{AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use datafusion::error::Result;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, Operator};
use datafusion::physical_expr::PhysicalExpr;
use std::sync::Arc;

/// How a row gives its low end and its high one.
pub(super) struct Ends([Arc<dyn PhysicalExpr>; 2]);

impl Ends {
    /// Each input's, if the condition says that each one's low end is below the other's high end.
    pub fn in_condition(condition: &Expr, a: &Step, b: &Step) -> Result<Option<(Self, Self)>> {
        let is_of = |end: &Expr, side: &Step| {
            let is_ordered =
                |own: DataType| own.is_numeric() || matches!(own, DataType::Date32 | DataType::Timestamp(..));
            let columns = end.column_refs();
            !columns.is_empty()
                && columns.iter().all(|column| side.schema.has_column(column))
                && !end.is_volatile()
                && end.get_type(&side.schema).is_ok_and(is_ordered)
        };
        let terms = split_conjunction(condition);
        let below = |low: &Step, high: &Step| {
            let mut ascending = terms.iter().filter_map(|term| match term {
                Expr::BinaryExpr(BinaryExpr { left, op: Operator::Lt | Operator::LtEq, right }) => Some((left, right)),
                Expr::BinaryExpr(BinaryExpr { left, op: Operator::Gt | Operator::GtEq, right }) => Some((right, left)),
                _ => None,
            });
            ascending.find(|(first, second)| is_of(first, low) && is_of(second, high))
        };
        let Some(((a_low, b_high), (b_low, a_high))) = below(a, b).zip(below(b, a)) else { return Ok(None) };
        let ends = |low, high, side: &Step| -> Result<Self> {
            Ok(Self([compile(low, &side.schema)?, compile(high, &side.schema)?]))
        };
        Ok(Some((ends(a_low, a_high, a)?, ends(b_low, b_high, b)?)))
    }

    /// `None` for a row with a NULL end, which matches nothing.
    pub fn of(&self, rows: &RecordBatch) -> Result<Vec<Option<(f64, f64)>>> {
        let numbers = |end: &Arc<dyn PhysicalExpr>| -> Result<_> {
            let mut values = end.evaluate(rows)?.into_array(rows.num_rows())?;
            if values.data_type().is_temporal() {
                values = cast(&values, &DataType::Int64)?;
            }
            // NaN is above every number.
            let doubles = cast(&values, &DataType::Float64)?;
            Ok(doubles.as_primitive::<Float64Type>().unary::<_, Float64Type>(|end| end.min(f64::INFINITY)))
        };
        Ok(numbers(&self.0[0])?.iter().zip(&numbers(&self.0[1])?).map(|(low, high)| low.zip(high)).collect())
    }
}

pub(super) struct Ranges {
    /// The low ends in order, each with its row.
    lows: Vec<(f64, u32)>,
    /// A binary tree over them, laid out as a heap from place 1. Each node has the greatest high end below it.
    highs: Vec<f64>,
}

impl Ranges {
    pub fn new(ends: Vec<Option<(f64, f64)>>) -> Self {
        let mut present: Vec<_> = ends.into_iter().zip(0..).filter_map(|(ends, row)| Some((ends?, row))).collect();
        present.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
        let leaves = present.len().next_power_of_two();
        let mut highs = vec![f64::NEG_INFINITY; 2 * leaves];
        highs[leaves..].iter_mut().zip(&present).for_each(|(leaf, ((_, high), _))| *leaf = *high);
        (1..leaves).rev().for_each(|node| highs[node] = highs[2 * node].max(highs[2 * node + 1]));
        Self { lows: present.into_iter().map(|((low, _), row)| (low, row)).collect(), highs }
    }

    pub fn overlapping(&self, (low, high): (f64, f64), rows: &mut Vec<u32>) {
        let started = self.lows.partition_point(|(own, _)| *own <= high);
        self.descend(1, 0..self.highs.len() / 2, (started, low), rows);
    }

    fn descend(&self, node: usize, places: std::ops::Range<usize>, (started, low): (usize, f64), rows: &mut Vec<u32>) {
        if places.start >= started || self.highs[node] < low {
            return;
        } else if places.len() == 1 {
            return rows.push(self.lows[places.start].1);
        }
        let middle = places.start.midpoint(places.end);
        self.descend(2 * node, places.start..middle, (started, low), rows);
        self.descend(2 * node + 1, middle..places.end, (started, low), rows);
    }
}
