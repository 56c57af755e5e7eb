//! Plans `GROUP BY`, on DataFusion's accumulators and mlv's own table of groups, which is the quicker.
//!
//! ```text
//! rows ──▶ each thread's partial states ──▶ exchange by key ──▶ merged states, spilled if need be ──▶ results
//! ```

mod accumulators;
mod phases;
mod spill;
mod table;

pub(super) use accumulators::{for_groups, passing};

use super::exchange::partitions;
use super::planner::{Operator, PROPS, Planner, Step, compile};
use super::stage::{Compiled, StageExec};
use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use datafusion::common::stats::Precision;
use datafusion::error::Result;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr::physical_name;
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_expr::aggregate::{AggregateFunctionExpr, LoweredAggregateBuilder};
use datafusion::physical_expr::expressions::{Column, Literal, lit};
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::{Partitioning, StatisticsArgs, StatisticsContext};
use itertools::Itertools;
use std::sync::Arc;

struct Grouping {
    keys: Vec<Compiled>,
    calls: Vec<Call>,
    /// The keys, then each call's state.
    states: SchemaRef,
    results: SchemaRef,
    /// No more groups than this are wanted.
    enough: usize,
}

struct Call {
    function: Arc<AggregateFunctionExpr>,
    /// What it is ordered by comes last.
    args: Vec<Compiled>,
    filter: Option<Compiled>,
    state: Vec<FieldRef>,
}

/// What a phase takes in.
#[derive(Clone, Copy, PartialEq)]
enum Input {
    Rows,
    States,
}

impl Call {
    fn of(expr: &Expr, input: &Step) -> Result<Self> {
        let (rows, context) = (input.operator.schema(), Default::default());
        let call = LoweredAggregateBuilder::new(expr, &input.schema, &rows, &PROPS, &context).build()?;
        let order = call.aggregate.order_bys().iter().map(|key| key.expr.clone());
        let args = call.aggregate.expressions().into_iter().chain(order).collect();
        Ok(Self { args, filter: call.filter, state: call.aggregate.state_fields()?, function: call.aggregate })
    }

    fn counts_rows(&self) -> bool {
        let is_given = |arg: &Compiled| arg.downcast_ref::<Literal>().is_some_and(|it| !it.value().is_null());
        let is_plain = !self.function.is_distinct() && self.filter.is_none();
        self.function.fun().name() == "count" && is_plain && self.args.iter().all(is_given)
    }
}

impl Grouping {
    fn of(keys: &[Expr], calls: &[Expr], input: &Step, wanted: Option<usize>) -> Result<Self> {
        let rows = input.operator.schema();
        let compiled: Vec<Compiled> = keys.iter().map(|key| compile(key, &input.schema)).try_collect()?;
        let field = |(key, compiled): (&Expr, &Compiled)| -> Result<FieldRef> {
            Ok(Field::new(physical_name(key)?, compiled.data_type(&rows)?, compiled.nullable(&rows)?).into())
        };
        let fields: Vec<FieldRef> = keys.iter().zip(&compiled).map(field).try_collect()?;
        let calls: Vec<Call> = calls.iter().map(|call| Call::of(call, input)).try_collect()?;
        let after_keys = |rest: Vec<FieldRef>| Arc::new(Schema::new([fields.clone(), rest].concat()));
        let states = calls.iter().flat_map(|call| &call.state).map(|field| Field::clone(field).with_nullable(true));
        Ok(Self {
            states: after_keys(states.map(Arc::new).collect()),
            results: after_keys(calls.iter().map(|call| call.function.field()).collect()),
            enough: wanted.filter(|_| calls.is_empty()).unwrap_or(usize::MAX),
            keys: compiled,
            calls,
        })
    }

    fn label(&self, phase: &str) -> String {
        let calls = self.calls.iter().map(|call| call.function.name()).join(", ");
        format!("GroupExec: {phase}, keys=[{}], calls=[{calls}]", self.keys.iter().join(", "))
    }

    /// As columns of its states, and of its results.
    fn key_columns(&self) -> Vec<Compiled> {
        let column = |at: usize| Arc::new(Column::new(self.states.field(at).name(), at)) as Compiled;
        (0..self.keys.len()).map(column).collect()
    }

    /// `count(*)` of rows whose number Delta's log has.
    fn counted_already(&self, input: &Operator) -> Result<Option<Operator>> {
        if !self.keys.is_empty() || !self.calls.iter().all(Call::counts_rows) {
            return Ok(None);
        }
        let Precision::Exact(rows) = StatisticsContext::new().compute(&**input, &StatisticsArgs::new())?.num_rows
        else {
            return Ok(None);
        };
        let counts = self.calls.iter().map(|call| (lit(rows as i64), call.function.name().to_owned()));
        let row = Arc::new(PlaceholderRowExec::new(Arc::new(Schema::empty())));
        Ok(Some(Arc::new(ProjectionExec::try_new(counts.collect_vec(), row)?)))
    }
}

impl Planner<'_> {
    /// A limit above it may have `wanted` only so many groups.
    pub(super) fn aggregate(
        &self,
        keys: &[Expr],
        calls: &[Expr],
        input: &Step,
        wanted: Option<usize>,
    ) -> Result<Operator> {
        let grouping = Arc::new(Grouping::of(keys, calls, input, wanted)?);
        if let Some(counts) = grouping.counted_already(&input.operator)? {
            return Ok(counts);
        }
        let mut operator = self.spread(input)?.operator;
        let (mut takes, mut shares) = (Input::Rows, Partitioning::UnknownPartitioning(partitions(&operator)));
        if !self.is_together(&operator, &grouping.keys) {
            let (own, rows) = (grouping.clone(), input.estimate.rows / partitions(&operator) as f64);
            let (label, known) = (grouping.label("partial"), EquivalenceProperties::new(grouping.states.clone()));
            let run = move |input, context| phases::partial(own.clone(), input, rows, context);
            operator =
                self.shared_by(StageExec::over(operator, label, (known, shares), run), grouping.key_columns())?;
            (takes, shares) = (Input::States, operator.properties().partitioning.clone());
        }
        let (label, known) = (grouping.label("final"), EquivalenceProperties::new(grouping.results.clone()));
        let run = move |input, context| phases::last(grouping.clone(), input, takes, 0, context);
        Ok(StageExec::over(operator, label, (known, shares), run))
    }
}
