//! Relations, their columns, and the plan nodes that the resolver builds.

use super::Resolver;
use crate::RowSource;
use crate::error::bail;
use crate::typed::{Typed, balanced};
use crate::types::same_name;
use crate::{Error, Result, Type, ast};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Column, NullEquality};
use datafusion::logical_expr::{
    Aggregate, Expr, Filter, Join, JoinConstraint, JoinType, LogicalPlan, LogicalPlanBuilder, Projection, SortExpr,
    Window,
};
use itertools::Itertools;
use std::collections::HashMap;
use std::sync::Arc;

/// DataFusion walks plans by recursion, and a browser's stack is small.
const MAX_PLAN_DEPTH: usize = 400;
const MAX_PLAN_NODES: usize = 50_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct ColumnId(pub u32);

impl ColumnId {
    pub fn column(self) -> Column {
        Column::new_unqualified(format!("c{}", self.0))
    }

    pub fn expr(self) -> Expr {
        Expr::Column(self.column())
    }

    pub fn of(column: &Column) -> Option<Self> {
        column.name.strip_prefix('c')?.parse().ok().map(Self)
    }

    /// `expr`, under this id.
    pub fn naming(self, expr: Expr) -> Expr {
        if expr == self.expr() { expr } else { expr.alias(self.column().name) }
    }
}

/// The columns that an expression reads, outer ones apart.
pub(super) fn ids_in(expr: &Expr) -> impl Iterator<Item = ColumnId> {
    expr.column_refs().into_iter().filter_map(ColumnId::of).sorted()
}

#[derive(Debug, Clone)]
pub(super) struct Attribute {
    pub id: ColumnId,
    pub name: String,
    pub ty: Type,
    /// The table's name or alias, whose last parts may come before the column's name.
    pub qualifier: Arc<[String]>,
    /// A key of a `USING` join that only its qualified name reaches.
    pub hidden: bool,
}

impl Attribute {
    pub fn new(id: ColumnId, name: impl Into<String>, ty: Type) -> Self {
        Self { id, name: name.into(), ty, qualifier: Arc::default(), hidden: false }
    }

    pub fn typed(&self) -> Typed {
        Typed::new(self.id.expr(), self.ty.clone())
    }
}

/// The plan may have more columns than these; DataFusion prunes them.
#[derive(Clone)]
pub(super) struct Relation {
    pub plan: LogicalPlan,
    pub columns: Vec<Attribute>,
    /// The order that a subquery's `ORDER BY` left, which `collect_list`, `first` and `last` keep in Spark.
    pub ordering: Vec<SortExpr>,
}

impl Relation {
    pub fn new(plan: LogicalPlan, columns: Vec<Attribute>) -> Self {
        Self { plan, columns, ordering: Vec::new() }
    }

    pub fn one_empty_row() -> Result<Self> {
        Ok(Self::new(LogicalPlanBuilder::empty(true).build()?, Vec::new()))
    }

    pub fn visible(&self) -> impl Iterator<Item = &Attribute> {
        self.columns.iter().filter(|column| !column.hidden)
    }

    pub fn qualified(mut self, name: &[String]) -> Self {
        let qualifier: Arc<[String]> = name.into();
        self.columns.retain(|column| !column.hidden);
        self.columns.iter_mut().for_each(|column| column.qualifier = qualifier.clone());
        self
    }

    /// Gives the columns new names, unless there are none to give.
    pub fn renamed<'a>(mut self, names: impl ExactSizeIterator<Item = &'a String>) -> Result<Self> {
        if names.len() != 0 && names.len() != self.columns.len() {
            bail!(
                "ASSIGNMENT_ARITY_MISMATCH",
                "There are {} column names for {} columns.",
                names.len(),
                self.columns.len()
            );
        }
        self.columns.iter_mut().zip(names).for_each(|(column, name)| column.name = name.clone());
        Ok(self)
    }

    pub fn aliased(self, alias: &ast::Alias) -> Result<Self> {
        let names = alias.columns.iter().map(|column| &column.value);
        self.qualified(std::slice::from_ref(&alias.name.value))
            .renamed(names)
            .map_err(|error| error.at(alias.name.span))
    }
}

impl Resolver<'_> {
    pub(super) fn scan(&mut self, name: &str, provider: Arc<dyn RowSource>) -> Result<Relation> {
        let type_of = |field: &arrow::datatypes::FieldRef| {
            Type::from_arrow(field.data_type()).ok_or_else(|| {
                Error::unsupported(format_args!("the type of column `{}`, {}", field.name(), field.data_type()))
            })
        };
        let types = provider.schema().fields().iter().map(type_of).collect::<Result<_>>()?;
        self.scan_as(name, provider, types)
    }

    /// For columns whose Arrow types do not say everything, such as an interval's units.
    pub(super) fn scan_as(&mut self, name: &str, provider: Arc<dyn RowSource>, types: Vec<Type>) -> Result<Relation> {
        let plan = crate::scan_of(name, provider)?;
        let columns = plan
            .schema()
            .columns()
            .into_iter()
            .zip(types)
            .map(|(column, ty)| (column.name.clone(), Typed::new(Expr::Column(column), ty)))
            .collect();
        self.output(plan, columns)
    }

    /// A relation of exactly these values, each under a new id.
    pub(super) fn output(&mut self, input: LogicalPlan, values: Vec<(String, Typed)>) -> Result<Relation> {
        let column = |(name, value): (String, Typed)| {
            let id = self.new_id();
            self.char_lengths.extend(self.char_length(&value).map(|length| (id, length)));
            (id.naming(value.expr), Attribute::new(id, name, value.ty))
        };
        let (exprs, columns) = values.into_iter().map(column).unzip();
        Ok(Relation::new(project(input, exprs)?, columns))
    }

    /// A select list gives equal values one id. To the query around it, each name must be a column of its own.
    pub(super) fn with_own_ids(&mut self, mut relation: Relation) -> Result<Relation> {
        let mut names: HashMap<ColumnId, String> = HashMap::new();
        let mut copies = Vec::new();
        for column in &mut relation.columns {
            let first_name = names.entry(column.id).or_insert_with(|| column.name.clone());
            if !same_name(first_name, &column.name) {
                let id = self.new_id();
                self.char_lengths.extend(self.char_length(&column.typed()).map(|length| (id, length)));
                copies.push((id, column.id.expr()));
                column.id = id;
            }
        }
        relation.plan = extend(relation.plan, copies)?;
        Ok(relation)
    }

    /// The same rows under new ids, so that a relation can be used twice or a column be repeated.
    pub(super) fn renumber(&mut self, relation: &Relation) -> Result<Relation> {
        let keys = relation.ordering.iter().map(|key| (String::new(), Typed::new(key.expr.clone(), Type::Null)));
        let values = relation.visible().map(|column| (column.name.clone(), column.typed())).chain(keys).collect();
        let mut copy = self.output(relation.plan.clone(), values)?;
        let keys = copy.columns.split_off(copy.columns.len() - relation.ordering.len());
        copy.ordering = relation.ordering.iter().zip(keys).map(|(old, new)| old.with_expr(new.id.expr())).collect();
        Ok(copy)
    }
}

pub(super) fn columns_of(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

pub(super) fn project(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Projection(Projection::try_new(exprs, input.into())?))
}

/// The same rows, which are computed once if they have random values.
pub(super) fn drawn_once(plan: LogicalPlan) -> Result<LogicalPlan> {
    let is_random = plan.exists(|node| Ok(node.expressions().iter().any(Expr::is_volatile)))?;
    if !is_random || !super::decorrelate::outer_references(&plan)?.is_empty() {
        return Ok(plan);
    }
    let scan = LogicalPlanBuilder::scan("drawn", Arc::new(crate::Drawn(plan)), None)?.build()?;
    let unqualified = scan.schema().columns().into_iter().map(|column| Expr::Column(column.clone()).alias(column.name));
    let unqualified = unqualified.collect();
    project(scan, unqualified)
}

/// Adds columns to those that the input has.
pub(super) fn extend(input: LogicalPlan, more: Vec<(ColumnId, Expr)>) -> Result<LogicalPlan> {
    if more.is_empty() {
        return Ok(input);
    }
    let exprs = columns_of(&input).into_iter().chain(more.into_iter().map(|(id, expr)| id.naming(expr))).collect();
    project(input, exprs)
}

/// Gives ids to the last columns of a node that DataFusion has named after their expressions.
pub(super) fn name_last(node: LogicalPlan, ids: &[ColumnId]) -> Result<LogicalPlan> {
    let mut exprs = columns_of(&node);
    let named =
        exprs.split_off(exprs.len() - ids.len()).into_iter().zip(ids).map(|(expr, id)| id.naming(expr)).collect_vec();
    project(node, [exprs, named].concat())
}

pub(super) fn filter(input: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    Ok(match balanced(conditions, Expr::and) {
        Some(condition) => LogicalPlan::Filter(Filter::try_new(condition, input.into())?),
        None => input,
    })
}

pub(super) fn join(
    left: LogicalPlan,
    right: LogicalPlan,
    kind: JoinType,
    conditions: Vec<Expr>,
) -> Result<LogicalPlan> {
    let (condition, nulls) = (balanced(conditions, Expr::and), NullEquality::NullEqualsNothing);
    let condition = condition.or((kind != JoinType::Inner).then(|| datafusion::logical_expr::lit(true)));
    Ok(LogicalPlan::Join(Join::try_new(
        left.into(),
        right.into(),
        Vec::new(),
        condition,
        kind,
        JoinConstraint::On,
        nulls,
        false,
    )?))
}

/// `keys` are columns.
pub(super) fn aggregate(input: LogicalPlan, keys: Vec<Expr>, aggregates: Vec<(ColumnId, Expr)>) -> Result<LogicalPlan> {
    let (ids, exprs): (Vec<_>, Vec<_>) = aggregates.into_iter().unzip();
    let node = LogicalPlan::Aggregate(Aggregate::try_new(input.into(), keys.into_iter().unique().collect(), exprs)?);
    if ids.is_empty() { Ok(node) } else { name_last(node, &ids) }
}

/// The functions must share their partitions and order.
pub(super) fn window(input: LogicalPlan, functions: Vec<(ColumnId, Expr)>) -> Result<LogicalPlan> {
    let (ids, exprs): (Vec<_>, Vec<_>) = functions.into_iter().unzip();
    name_last(LogicalPlan::Window(Window::try_new(exprs, input.into())?), &ids)
}

pub(super) fn limit(input: LogicalPlan, skip: usize, fetch: Option<usize>) -> Result<LogicalPlan> {
    Ok(LogicalPlanBuilder::new(input).limit(skip, fetch)?.build()?)
}

pub(super) fn null_safe_equal(a: Expr, b: Expr) -> Expr {
    datafusion::logical_expr::binary_expr(a, datafusion::logical_expr::Operator::IsNotDistinctFrom, b)
}

pub(super) fn check_size(plan: &LogicalPlan) -> Result<()> {
    let (mut pending, mut nodes) = (vec![(plan, 0)], 0);
    while let Some((node, depth)) = pending.pop() {
        nodes += 1;
        if depth > MAX_PLAN_DEPTH || nodes > MAX_PLAN_NODES {
            bail!(
                "MLV_NESTING_LIMIT",
                "The query's plan has over {MAX_PLAN_DEPTH} steps in a row or {MAX_PLAN_NODES} in all. Store part of it as a materialized lake view."
            );
        }
        let drawn = crate::Drawn::read_by(node).map(|drawn| &drawn.0);
        pending.extend(node.inputs().into_iter().chain(drawn).map(|input| (input, depth + 1)));
    }
    Ok(())
}
