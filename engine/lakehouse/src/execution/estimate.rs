//! Guesses how many rows each step of a plan gives, from its tables' row counts and bounds. A wrong guess costs time
//! and never changes a result.

use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use mlv_spark::RowSource;
use std::collections::HashMap;
use std::sync::Arc;

/// For a source that does not know, such as files being loaded. It is large, so that they are streamed.
const UNKNOWN_ROWS: f64 = 1e7;
/// With fewer, reading a table's bounds costs more than they can save.
const MIN_STUDIED_ROWS: f64 = 5000.0;
/// The shares of rows that pass a test about which nothing is known.
const EQUAL_SHARE: f64 = 0.1;
pub(super) const OTHER_SHARE: f64 = 1.0 / 3.0;

#[derive(Clone)]
pub(super) struct Estimate {
    pub rows: f64,
    /// Whether every table below gave its size.
    pub is_informed: bool,
    pub columns: Vec<Origin>,
}

/// Where a column's values come from.
#[derive(Clone)]
pub(super) struct Origin {
    /// Of the table or grouping, before any filter.
    pub rows: f64,
    stored: Option<(Arc<dyn RowSource>, usize)>,
}

/// A number, date or time as its type stores it, so that values of one type can be subtracted.
pub(crate) fn magnitude(value: &ScalarValue) -> Option<f64> {
    match value {
        ScalarValue::Int8(value) => value.map(f64::from),
        ScalarValue::Int16(value) => value.map(f64::from),
        ScalarValue::Int32(value) | ScalarValue::Date32(value) => value.map(f64::from),
        ScalarValue::Int64(value) | ScalarValue::TimestampMicrosecond(value, _) => value.map(|value| value as f64),
        ScalarValue::Decimal128(value, ..) => value.map(|value| value as f64),
        _ => None,
    }
}

impl Origin {
    fn extent(&self) -> Option<(f64, f64)> {
        let (source, column) = self.stored.as_ref().filter(|_| self.rows >= MIN_STUDIED_ROWS)?;
        source.extent(*column)
    }

    /// At most how many different values there are.
    pub fn distinct(&self) -> f64 {
        self.extent().map_or(self.rows, |(min, max)| self.rows.min(max - min + 1.0)).max(1.0)
    }
}

/// What the product of two tables' sizes is divided by, when they are joined on these pairs of keys. Unless the keys
/// have too few values for that, they are taken to be unique in the smaller table.
pub(super) fn join_divisor(keys: &[(Origin, Origin)]) -> f64 {
    let values = keys.iter().map(|(a, b)| a.distinct().max(b.distinct())).product();
    keys.iter().map(|(a, b)| a.rows.min(b.rows)).fold(values, f64::min).max(1.0)
}

impl Estimate {
    pub fn of_source(source: &Arc<dyn RowSource>, columns: &[usize]) -> Self {
        let known = source.rows();
        let rows = known.map_or(UNKNOWN_ROWS, |rows| rows as f64);
        let origin = |column: &usize| Origin { rows, stored: Some((source.clone(), *column)) };
        Self { rows, is_informed: known.is_some(), columns: columns.iter().map(origin).collect() }
    }

    /// Of rows whose columns come from no one table.
    pub fn made(rows: f64, width: usize, is_informed: bool) -> Self {
        Self { rows, is_informed, columns: vec![Origin { rows, stored: None }; width] }
    }

    /// With other rows, and more columns that are computed.
    pub fn widened(mut self, rows: f64, width: usize) -> Self {
        self.columns.resize(width, Origin { rows, stored: None });
        Self { rows, ..self }
    }

    /// A function of one column is taken to have as many values as its table has rows.
    pub fn origin(&self, expr: &Expr, schema: &DFSchema) -> Origin {
        let of = |column| schema.maybe_index_of_column(column).and_then(|at| self.columns.get(at));
        match expr {
            Expr::Alias(alias) => self.origin(&alias.expr, schema),
            Expr::Column(column) if let Some(origin) = of(column) => origin.clone(),
            _ => {
                let rows = expr.column_refs().into_iter().filter_map(of).map(|origin| origin.rows).fold(1.0, f64::max);
                Origin { rows, stored: None }
            }
        }
    }

    pub fn projected(&self, exprs: &[Expr], schema: &DFSchema) -> Self {
        let columns = exprs.iter().map(|expr| self.origin(expr, schema)).collect();
        Self { rows: self.rows, is_informed: self.is_informed, columns }
    }

    pub fn grouped(&self, keys: &[Expr], schema: &DFSchema, width: usize) -> Self {
        let mut groups = self.projected(keys, schema);
        let possible: f64 = groups.columns.iter().map(Origin::distinct).product();
        groups.columns.iter_mut().for_each(|key| key.rows = key.rows.min(possible));
        groups.widened(possible.min(self.rows.max(1.0)), width)
    }

    /// The share of the rows that pass a condition.
    pub fn share(&self, condition: &Expr, schema: &DFSchema) -> f64 {
        // Each term narrows what the ones before have left of its column.
        let mut left = HashMap::new();
        let term = |term: &Expr| match term {
            Expr::BinaryExpr(BinaryExpr { left: a, op: Operator::Or, right: b }) => {
                (self.share(a, schema) + self.share(b, schema)).min(1.0)
            }
            Expr::BinaryExpr(BinaryExpr { left: value, op, right }) => match (op, right.as_literal()) {
                (Operator::Eq | Operator::IsNotDistinctFrom, Some(_)) => self.equal_share(value, schema),
                (Operator::NotEq, _) => 1.0 - EQUAL_SHARE,
                (Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq, Some(limit)) => {
                    let extent = left.entry(value.clone()).or_insert_with(|| self.origin(value, schema).extent());
                    let is_upper = matches!(op, Operator::Lt | Operator::LtEq);
                    extent
                        .as_mut()
                        .zip(magnitude(limit))
                        .map_or(OTHER_SHARE, |(extent, at)| narrow(extent, at, is_upper))
                }
                _ => OTHER_SHARE,
            },
            Expr::InList(list) if !list.negated => {
                (list.list.len() as f64 * self.equal_share(&list.expr, schema)).min(1.0)
            }
            Expr::Not(test) => 1.0 - self.share(test, schema).min(0.5),
            Expr::InList(_) | Expr::IsNotNull(_) => 1.0 - EQUAL_SHARE,
            Expr::IsNull(_) => EQUAL_SHARE,
            _ => OTHER_SHARE,
        };
        split_conjunction(condition).into_iter().map(term).product()
    }

    fn equal_share(&self, value: &Expr, schema: &DFSchema) -> f64 {
        let origin = self.origin(value, schema);
        origin.extent().map_or(EQUAL_SHARE, |(min, max)| 1.0 / origin.rows.min(max - min + 1.0).max(1.0))
    }
}

/// Cuts an extent at a limit, and gives the share of it that is left.
fn narrow((min, max): &mut (f64, f64), limit: f64, is_upper: bool) -> f64 {
    let (before, limit) = (*max - *min + 1.0, limit.max(*min).min(*max));
    *if is_upper { &mut *max } else { &mut *min } = limit;
    (*max - *min + 1.0) / before.max(1.0)
}
