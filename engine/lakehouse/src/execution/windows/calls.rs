//! The common window functions, each in one pass over many partitions. DataFusion does the rest, a partition at a time.

use crate::execution::grouping::{for_groups, passing};
use crate::execution::planner::{Step, compile};
use crate::execution::stage::{Compiled, evaluated, evaluated_keys};
use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt64Array};
use arrow::compute::{concat, partition, take};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction};
use datafusion::logical_expr::{EmitTo, Expr, WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::window::{PlainAggregateWindowExpr, WindowExpr};
use itertools::Itertools;
use mlv_compute::{Running, running};
use std::iter::repeat_n;
use std::ops::Range;
use std::sync::Arc;

/// Whole partitions, in order. There is at least one row.
pub(super) struct Chunk<'a> {
    rows: &'a RecordBatch,
    keys: Vec<ArrayRef>,
    order: &'a [Compiled],
    partitions: Vec<Range<usize>>,
}

pub(super) struct Call {
    compiled: Arc<dyn WindowExpr>,
    filter: Option<Compiled>,
    method: Method,
}

enum Method {
    RowNumber,
    Rank {
        is_dense: bool,
    },
    /// The value this many rows on.
    Shift(i64),
    OfPartition(Box<AggregateFunctionExpr>),
    SoFar {
        total: Running,
        with_ties: bool,
    },
    Other,
}

fn runs(keys: &[ArrayRef], rows: usize) -> Result<Vec<Range<usize>>> {
    Ok(if keys.is_empty() { std::iter::once(0..rows).collect() } else { partition(keys)?.ranges() })
}

impl<'a> Chunk<'a> {
    pub fn of(rows: &'a RecordBatch, keys: &[Compiled], order: &'a [Compiled]) -> Result<Self> {
        let keys = evaluated_keys(keys, rows)?;
        Ok(Self { partitions: runs(&keys, rows.num_rows())?, rows, keys, order })
    }

    /// The runs of rows that the order does not tell apart.
    fn ties(&self) -> Result<Vec<Range<usize>>> {
        runs(&[self.keys.clone(), evaluated_keys(self.order, self.rows)?].concat(), self.rows.num_rows())
    }

    fn ranks(&self, is_dense: bool) -> Result<ArrayRef> {
        let mut starts = self.partitions.iter().map(|partition| partition.start).peekable();
        let (mut ranks, mut start, mut dense) = (Vec::with_capacity(self.rows.num_rows()), 0, 0);
        for ties in self.ties()? {
            if starts.next_if_eq(&ties.start).is_some() {
                (start, dense) = (ties.start, 0);
            }
            dense += 1;
            ranks.extend(repeat_n(if is_dense { dense } else { (ties.start - start + 1) as u64 }, ties.len()));
        }
        Ok(Arc::new(UInt64Array::from(ranks)))
    }

    fn shifted(&self, values: &ArrayRef, by: i64) -> Result<ArrayRef> {
        let places = self.partitions.iter().flat_map(|rows| {
            let rows = rows.start as u64..rows.end as u64;
            rows.clone().map(move |row| row.checked_add_signed(by).filter(|other| rows.contains(other)))
        });
        Ok(take(values, &places.collect::<UInt64Array>(), None)?)
    }
}

impl Method {
    fn of(call: &WindowFunction, compiled: &dyn WindowExpr, input: &Step) -> Result<Self> {
        let (name, frame) = (call.fun.name(), &call.params.window_frame);
        let ignores_nulls = call.params.null_treatment == Some(NullTreatment::IgnoreNulls);
        let aggregate = compiled.as_any().downcast_ref::<PlainAggregateWindowExpr>();
        if let Some(aggregate) = aggregate.filter(|_| frame.start_bound.is_unbounded()) {
            let values = compiled.expressions()[0].data_type(&input.operator.schema())?;
            return Ok(match (&frame.end_bound, Running::of(name, &values)) {
                (end, _) if end.is_unbounded() => Self::OfPartition(aggregate.get_aggregate_expr().clone().into()),
                (WindowFrameBound::CurrentRow, Some(total)) => {
                    Self::SoFar { total, with_ties: frame.units != WindowFrameUnits::Rows }
                }
                _ => Self::Other,
            });
        }
        Ok(match (name, &call.params.args[..]) {
            ("row_number", _) => Self::RowNumber,
            ("rank" | "dense_rank", _) => Self::Rank { is_dense: name == "dense_rank" },
            ("lag" | "lead", [_, Expr::Literal(ScalarValue::Int64(Some(by @ 0..)), _)]) if !ignores_nulls => {
                Self::Shift(if name == "lag" { -by } else { *by })
            }
            _ => Self::Other,
        })
    }
}

impl Call {
    pub fn of(expr: &Expr, compiled: Arc<dyn WindowExpr>, input: &Step) -> Result<Self> {
        let Expr::WindowFunction(call) = expr.clone().unalias() else {
            return Ok(Self { compiled, filter: None, method: Method::Other });
        };
        let filter = call.params.filter.as_ref().map(|filter| compile(filter, &input.schema)).transpose()?;
        Ok(Self { method: Method::of(&call, &*compiled, input)?, compiled, filter })
    }

    pub fn evaluate(&self, chunk: &Chunk) -> Result<ArrayRef> {
        let Chunk { rows, partitions, .. } = chunk;
        let values = || evaluated(&self.compiled.expressions()[0], rows);
        let passes = self.filter.as_ref().map(|filter| evaluated(filter, rows)).transpose()?;
        let passes = passes.as_ref().map(|passes| passes.as_boolean());
        Ok(match &self.method {
            Method::RowNumber => {
                Arc::new(UInt64Array::from_iter_values(partitions.iter().flat_map(|rows| 1..=rows.len() as u64)))
            }
            Method::Rank { is_dense } => chunk.ranks(*is_dense)?,
            Method::Shift(by) => chunk.shifted(&values()?, *by)?,
            Method::OfPartition(aggregate) => {
                let groups =
                    partitions.iter().enumerate().flat_map(|(at, rows)| repeat_n(at, rows.len())).collect_vec();
                let mut totals = for_groups(aggregate)?;
                totals.update_batch(&[values()?], &groups, passes, partitions.len())?;
                let groups = UInt64Array::from_iter_values(groups.into_iter().map(|group| group as u64));
                take(&totals.evaluate(EmitTo::All)?, &groups, None)?
            }
            Method::SoFar { total, with_ties } => {
                let totals =
                    running(*total, &passing(&values()?, passes)?, partitions, self.compiled.field()?.data_type())?;
                if !with_ties {
                    return Ok(totals);
                }
                let lasts = chunk.ties()?.into_iter().flat_map(|ties| repeat_n(ties.end as u64 - 1, ties.len()));
                take(&totals, &UInt64Array::from_iter_values(lasts), None)?
            }
            Method::Other => {
                let parts = partitions.iter().map(|own| self.compiled.evaluate(&rows.slice(own.start, own.len())));
                concat(&parts.collect::<Result<Vec<_>>>()?.iter().map(AsRef::as_ref).collect_vec())?
            }
        })
    }
}
