//! A view's optimised plan as a small tree. Every column has a name of its own, so any part can be planned by itself.

use crate::error::Result;
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::{Column, NullEquality, UnnestOptions};
use datafusion::functions_aggregate::count::count;
use datafusion::logical_expr::{
    Aggregate, Expr, Filter, Join, JoinConstraint, JoinType, LogicalPlan, LogicalPlanBuilder, Projection, SortExpr,
    Union, Unnest, Window, lit,
};
use itertools::Itertools;
use mlv_delta::Snapshot;
use std::sync::Arc;

pub(super) struct Node {
    /// The same in every tree of one query.
    pub id: usize,
    pub op: Op,
    pub inputs: Vec<Node>,
    pub schema: SchemaRef,
}

pub(super) enum Op {
    Scan {
        snapshot: Arc<Snapshot>,
        columns: Vec<usize>,
    },
    /// Rows that come from no table.
    Fixed(LogicalPlan),
    Project(Vec<Expr>),
    Filter(Expr),
    Unnest(Vec<Column>, UnnestOptions),
    Union,
    /// Never of a kind that keeps only its right side. An inner join's other conditions are a filter above it.
    Join {
        kind: JoinType,
        on: Vec<(Expr, Expr)>,
        filter: Option<Expr>,
        nulls: NullEquality,
    },
    /// One of the calls counts rows.
    Aggregate {
        keys: Vec<Expr>,
        calls: Vec<Expr>,
    },
    /// The calls share their partitions and order.
    Window(Vec<Expr>),
    Sort(Vec<SortExpr>),
    Limit {
        skip: usize,
        fetch: Option<usize>,
    },
}

pub(super) fn named(name: &str) -> Expr {
    Expr::Column(Column::new_unqualified(name))
}

pub(super) fn columns_of(schema: &Schema) -> Vec<Expr> {
    schema.fields().iter().map(|field| named(field.name())).collect()
}

pub(super) fn project(input: LogicalPlan, exprs: impl IntoIterator<Item = Expr>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Projection(Projection::try_new(exprs.into_iter().collect(), input.into())?))
}

/// The plan's first columns under a schema's names, and its later ones as they are.
pub(super) fn renamed(plan: LogicalPlan, names: &Schema) -> Result<LogicalPlan> {
    let name = |(at, column): (usize, Column)| match names.fields().get(at) {
        Some(field) if column != Column::new_unqualified(field.name()) => Expr::Column(column).alias(field.name()),
        _ => Expr::Column(column),
    };
    let exprs = plan.schema().columns().into_iter().enumerate().map(name).collect_vec();
    project(plan, exprs)
}

pub(super) fn union(mut plans: Vec<LogicalPlan>) -> Result<Option<LogicalPlan>> {
    match plans.len() {
        0 | 1 => Ok(plans.pop()),
        _ => Ok(Some(LogicalPlan::Union(Union::try_new(plans.into_iter().map(Arc::new).collect())?))),
    }
}

pub(super) fn row_counter() -> Expr {
    count(lit(1i64))
}

impl Node {
    /// Itself first.
    pub fn all(&self) -> Vec<&Self> {
        let (mut found, mut pending) = (Vec::new(), vec![self]);
        while let Some(node) = pending.pop() {
            found.push(node);
            pending.extend(node.inputs.iter().rev());
        }
        found
    }

    pub fn tables(&self) -> impl Iterator<Item = &Arc<Snapshot>> {
        self.all()
            .into_iter()
            .filter_map(|node| if let Op::Scan { snapshot, .. } = &node.op { Some(snapshot) } else { None })
    }

    pub fn has_one_row_at_most(&self) -> bool {
        match &self.op {
            Op::Aggregate { keys, .. } if keys.is_empty() => true,
            Op::Limit { fetch: Some(..=1), .. } | Op::Fixed(LogicalPlan::EmptyRelation(_)) => true,
            Op::Scan { .. } | Op::Fixed(_) | Op::Unnest(..) | Op::Union | Op::Join { kind: JoinType::Full, .. } => {
                false
            }
            _ => self.inputs.iter().all(Self::has_one_row_at_most),
        }
    }

    /// Whether it does the same to its inputs as another tree's node.
    pub fn acts_as(&self, other: &Self) -> bool {
        match (&self.op, &other.op) {
            (Op::Scan { snapshot: a, columns: x }, Op::Scan { snapshot: b, columns: y }) => {
                a.metadata.id == b.metadata.id && x == y
            }
            (Op::Project(a), Op::Project(b)) | (Op::Window(a), Op::Window(b)) => a == b,
            (Op::Filter(a), Op::Filter(b)) => a == b,
            (Op::Unnest(a, x), Op::Unnest(b, y)) => a == b && x == y,
            (Op::Union, Op::Union) => true,
            (Op::Fixed(LogicalPlan::EmptyRelation(a)), Op::Fixed(LogicalPlan::EmptyRelation(b))) => {
                a.produce_one_row == b.produce_one_row
            }
            (Op::Join { kind, on, filter, nulls }, Op::Join { kind: k, on: o, filter: f, nulls: n }) => {
                (kind, on, filter, nulls) == (k, o, f, n)
            }
            (Op::Aggregate { keys, calls }, Op::Aggregate { keys: k, calls: c }) => (keys, calls) == (k, c),
            (Op::Sort(a), Op::Sort(b)) => a == b,
            (Op::Limit { skip, fetch }, Op::Limit { skip: s, fetch: f }) => (skip, fetch) == (s, f),
            _ => false,
        }
    }

    /// Its work on other inputs, which have its own inputs' columns. A column `extra` of one of them is passed on.
    pub fn over(&self, mut inputs: Vec<LogicalPlan>, extra: Option<&str>) -> Result<LogicalPlan> {
        let (extra, names) = (extra.map(named), self.schema.fields().iter().map(|field| field.name()));
        let own = || columns_of(&self.schema).into_iter().chain(extra.clone());
        if let Op::Union = self.op {
            let inputs = inputs.into_iter().map(|input| renamed(input, &self.schema)).try_collect()?;
            return union(inputs)?.ok_or_else(|| mlv_spark::Error::internal("a union has no inputs").into());
        }
        let (input, right) = (inputs.remove(0), inputs.pop());
        let aliased = |exprs: &[Expr], skipped: usize| {
            exprs.iter().zip(names.clone().skip(skipped)).map(|(expr, name)| expr.clone().alias(name)).collect_vec()
        };
        match (&self.op, right) {
            (Op::Project(exprs), _) => project(input, aliased(exprs, 0).into_iter().chain(extra)),
            (Op::Filter(condition), _) => Ok(LogicalPlan::Filter(Filter::try_new(condition.clone(), input.into())?)),
            (Op::Unnest(columns, options), _) => {
                Ok(LogicalPlan::Unnest(Unnest::try_new(input.into(), columns.clone(), options.clone())?))
            }
            (Op::Join { kind, on, filter, nulls }, Some(right)) => {
                let (on, filter) = (on.clone(), filter.clone());
                let join = LogicalPlan::Join(Join::try_new(
                    input.into(),
                    right.into(),
                    on,
                    filter,
                    *kind,
                    JoinConstraint::On,
                    *nulls,
                    false,
                )?);
                let mut exprs = own().collect_vec();
                if let (JoinType::LeftMark, Some(mark), Some(name)) =
                    (kind, join.schema().columns().pop(), names.clone().next_back())
                {
                    exprs[self.schema.fields().len() - 1] = Expr::Column(mark).alias(name);
                }
                project(join, exprs)
            }
            (Op::Aggregate { keys, calls }, _) => {
                let by = keys.iter().cloned().chain(extra.clone()).collect_vec();
                let grouped = LogicalPlan::Aggregate(Aggregate::try_new(input.into(), by, aliased(calls, keys.len()))?);
                let key_columns =
                    grouped.schema().columns().into_iter().map(Expr::Column).take(keys.len()).collect_vec();
                project(grouped, aliased(&key_columns, 0).into_iter().chain(own().skip(keys.len())))
            }
            (Op::Window(calls), _) => {
                let calls = aliased(calls, self.schema.fields().len() - calls.len());
                Ok(LogicalPlan::Window(Window::try_new(calls, input.into())?))
            }
            (Op::Sort(keys), _) => Ok(LogicalPlanBuilder::new(input).sort(keys.clone())?.build()?),
            (Op::Limit { skip, fetch }, _) => Ok(LogicalPlanBuilder::new(input).limit(*skip, *fetch)?.build()?),
            _ => Err(mlv_spark::Error::internal("a leaf has no inputs").into()),
        }
    }
}
