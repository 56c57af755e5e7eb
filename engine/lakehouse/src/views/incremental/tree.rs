//! A view's optimised plan as a small tree. Every column has a name of its own, so any part can be planned by itself.

use super::ties;
use crate::error::{Error, Result};
use crate::scan::DeltaScan;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, NullEquality, UnnestOptions};
use datafusion::functions_aggregate::count::count;
use datafusion::logical_expr::{
    Aggregate, Expr, FetchType, Filter, Join, JoinConstraint, JoinType, LogicalPlan, LogicalPlanBuilder, Projection,
    SkipType, SortExpr, Union, Unnest, Window, lit,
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
    pub fn of(plan: &LogicalPlan) -> Result<Self> {
        Builder::default().convert(plan)
    }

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

#[derive(Default)]
struct Builder {
    nodes: usize,
    columns: usize,
}

/// An expression over plans' columns, over those of the nodes that stand for them.
fn translated(expr: &Expr, sides: &[(&DFSchema, &Node)]) -> Result<Expr> {
    let rename = |expr| match expr {
        Expr::Column(column) => {
            let found =
                sides.iter().find_map(|(schema, node)| Some(node.schema.field(schema.maybe_index_of_column(&column)?)));
            Ok(Transformed::yes(found.map_or(Expr::Column(column), |field| named(field.name()))))
        }
        other => Ok(Transformed::no(other)),
    };
    Ok(expr.clone().unalias_nested().data.transform_up(rename)?.data)
}

impl Builder {
    fn field(&mut self, data_type: &DataType) -> FieldRef {
        self.columns += 1;
        Arc::new(Field::new(format!("k{}", self.columns), data_type.clone(), true))
    }

    fn fresh(&mut self, like: &[FieldRef]) -> Vec<FieldRef> {
        like.iter().map(|field| self.field(field.data_type())).collect()
    }

    fn node(&mut self, op: Op, inputs: Vec<Node>, fields: Vec<FieldRef>) -> Node {
        self.nodes += 1;
        Node { id: self.nodes, op, inputs, schema: Arc::new(Schema::new(fields)) }
    }

    /// One that has its input's columns.
    fn above(&mut self, op: Op, input: Node) -> Node {
        let fields = input.schema.fields().to_vec();
        self.node(op, vec![input], fields)
    }

    /// Gives these of a node's columns, in this order.
    fn picking(&mut self, input: Node, fields: &[FieldRef]) -> Node {
        let (exprs, own) = (fields.iter().map(|field| named(field.name())).collect(), self.fresh(fields));
        self.node(Op::Project(exprs), vec![input], own)
    }

    /// One row if the node has any. By a count, which can be kept up, and not by the `LIMIT` that a query uses.
    fn any_row(&mut self, mut node: Node) -> Node {
        while let Op::Project(_) | Op::Limit { skip: 0, fetch: Some(1..) } = node.op {
            node = node.inputs.remove(0);
        }
        let rows = self.field(&DataType::Int64);
        let is_any = named(rows.name()).gt(lit(0i64));
        let counted = self.node(Op::Aggregate { keys: Vec::new(), calls: vec![row_counter()] }, vec![node], vec![rows]);
        let (found, flag) = (self.above(Op::Filter(is_any), counted), self.field(&DataType::Boolean));
        self.node(Op::Project(vec![lit(true)]), vec![found], vec![flag])
    }

    fn convert(&mut self, plan: &LogicalPlan) -> Result<Node> {
        let mut inputs: Vec<Node> = plan.inputs().into_iter().map(|input| self.convert(input)).try_collect()?;
        let sides = plan.inputs().into_iter().map(|input| &**input.schema()).zip(&inputs).collect_vec();
        let (one, fields) = (|expr: &Expr| translated(expr, &sides), plan.schema().fields());
        let all = |exprs: &[Expr]| exprs.iter().map(one).collect::<Result<Vec<_>>>();
        let op = match plan {
            LogicalPlan::TableScan(scan) => {
                let columns = scan.projection.as_ref().map_or_else(|| (0..fields.len()).collect(), |own| own.to_vec());
                DeltaScan::read_by(plan)
                    .map_or_else(|| Op::Fixed(plan.clone()), |snapshot| Op::Scan { snapshot, columns })
            }
            LogicalPlan::EmptyRelation(_) => Op::Fixed(plan.clone()),
            LogicalPlan::Projection(projection) => Op::Project(all(&projection.expr)?),
            LogicalPlan::Union(_) => Op::Union,
            LogicalPlan::SubqueryAlias(_) => return Ok(inputs.remove(0)),
            LogicalPlan::Filter(filter) => return Ok(self.above(Op::Filter(one(&filter.predicate)?), inputs.remove(0))),
            LogicalPlan::Sort(sort) => {
                let keys = sort.expr.iter().map(|key| Ok::<_, Error>(key.with_expr(one(&key.expr)?))).try_collect()?;
                let sorted = self.above(Op::Sort(keys), inputs.remove(0));
                return Ok(sort
                    .fetch
                    .into_iter()
                    .fold(sorted, |rows, count| self.above(Op::Limit { skip: 0, fetch: Some(count) }, rows)));
            }
            LogicalPlan::Limit(limit) => match (limit.get_skip_type()?, limit.get_fetch_type()?) {
                (SkipType::Literal(skip), FetchType::Literal(fetch)) => {
                    return Ok(self.above(Op::Limit { skip, fetch }, inputs.remove(0)));
                }
                _ => return Err(Error::unsupported("this LIMIT")),
            },
            LogicalPlan::Unnest(unnest) => {
                let lists = all(&unnest.exec_columns.iter().cloned().map(Expr::Column).collect_vec())?;
                let op =
                    Op::Unnest(lists.iter().filter_map(Expr::try_as_col).cloned().collect(), unnest.options.clone());
                let retyped = |(own, now): (&FieldRef, &FieldRef)| {
                    Arc::new(Field::clone(own).with_data_type(now.data_type().clone()))
                };
                let own = inputs[0].schema.fields().iter().zip(fields).map(retyped).collect();
                return Ok(self.node(op, inputs, own));
            }
            LogicalPlan::Join(join) => {
                let on = join.on.iter().map(|(left, right)| {
                    Ok::<_, Error>((translated(left, &sides[..1])?, translated(right, &sides[1..])?))
                });
                let (on, filter) = (on.try_collect()?, join.filter.as_ref().map(one).transpose()?);
                return Ok(self.join(join, on, filter, inputs));
            }
            LogicalPlan::Aggregate(aggregate) => {
                let (keys, mut calls, mut own) =
                    (all(&aggregate.group_expr)?, all(&aggregate.aggr_expr)?, self.fresh(fields));
                let asked = own.clone();
                if !calls.contains(&row_counter()) {
                    calls.push(row_counter());
                    own.push(self.field(&DataType::Int64));
                }
                let node = self.node(Op::Aggregate { keys, calls }, inputs, own);
                return Ok(self.picking(node, &asked));
            }
            LogicalPlan::Window(window) => {
                let (calls, mut node) = (all(&window.window_expr)?, inputs.remove(0));
                let (given, results) = (node.schema.clone(), self.fresh(&fields[node.schema.fields().len()..]));
                let calls = calls.into_iter().map(|call| ties::broken(call, &given)).zip(results.clone()).collect_vec();
                for breaks_ties in [false, true] {
                    let (own, added): (Vec<_>, Vec<_>) =
                        calls.iter().filter(|(call, _)| ties::are_broken(call) == breaks_ties).cloned().unzip();
                    if !own.is_empty() {
                        let fields = [node.schema.fields().to_vec(), added].concat();
                        node = self.node(Op::Window(own), vec![node], fields);
                    }
                }
                return Ok(self.picking(node, &[given.fields().to_vec(), results].concat()));
            }
            other => return Err(Error::unsupported(other.display())),
        };
        let own = self.fresh(fields);
        Ok(self.node(op, inputs, own))
    }

    fn join(
        &mut self,
        join: &Join,
        mut on: Vec<(Expr, Expr)>,
        mut filter: Option<Expr>,
        mut inputs: Vec<Node>,
    ) -> Node {
        let [left, right] = [0, 1].map(|at| inputs[at].schema.fields().to_vec());
        let fields = match join.join_type {
            JoinType::LeftSemi | JoinType::LeftAnti => left,
            JoinType::RightSemi | JoinType::RightAnti => right,
            JoinType::LeftMark => [left, vec![self.field(&DataType::Boolean)]].concat(),
            JoinType::RightMark => [right, vec![self.field(&DataType::Boolean)]].concat(),
            _ => [left, right].concat(),
        };
        let mut kind = join.join_type;
        if matches!(kind, JoinType::Right | JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark) {
            kind = kind.swap();
            inputs.reverse();
            on.iter_mut().for_each(|(left, right)| std::mem::swap(left, right));
        }
        if on.is_empty()
            && filter.is_none()
            && matches!(kind, JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark)
        {
            let tested = inputs.remove(1);
            inputs.push(self.any_row(tested));
        }
        let later = filter.take_if(|_| kind == JoinType::Inner);
        let node = self.node(Op::Join { kind, on, filter, nulls: join.null_equality }, inputs, fields);
        later.into_iter().fold(node, |node, condition| self.above(Op::Filter(condition), node))
    }
}
