//! Turns an optimised plan into a tree of [`Node`]s.

use super::ties;
use super::tree::{Node, Op, named, row_counter};
use crate::error::{Error, Result};
use crate::scan::DeltaScan;
use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, FetchType, Join, JoinType, LogicalPlan, SkipType, lit};
use itertools::Itertools;
use std::sync::Arc;

impl Node {
    pub fn of(plan: &LogicalPlan) -> Result<Self> {
        Builder::default().convert(plan)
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
