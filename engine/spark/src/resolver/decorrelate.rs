//! Turns a subquery that refers to its outer query into a plan that does not, plus join conditions.
//!
//! A filter that mentions the outer query is lifted out, and becomes part of the join:
//!
//! ```text
//! EXISTS (SELECT * FROM l WHERE l.id = o.id AND qty > 1)   ──▶   o SEMI JOIN (l WHERE qty > 1) ON l.id = o.id
//! ```
//!
//! Where a condition cannot be lifted, as past `count(*)`, the subquery is instead joined to the
//! *domain*: the distinct outer values. It is then computed once for each, and joined back on them.

use super::Resolver;
use super::plan::{self, Attribute, ColumnId, Relation, ids_in};
use crate::{Error, Result};
use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Expr, Join, JoinType, LogicalPlan, Operator, Union, Unnest, lit, when,
};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Each outer reference in a subquery, with the outer query's expression for it.
pub(super) type Bindings = Vec<(Expr, Expr)>;

/// A plan with no outer references, and the conditions on its rows that still have them.
type Lifted = (LogicalPlan, Vec<Expr>);

pub(super) fn outer_references(plan: &LogicalPlan) -> Result<Vec<Expr>> {
    let mut found = BTreeMap::new();
    plan.apply(|node| {
        node.apply_expressions(|expr| {
            expr.apply(|part| {
                if let Expr::OuterReferenceColumn(_, column) = part {
                    found.insert(column.clone(), part.clone());
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    Ok(found.into_values().collect())
}

fn substitute(expr: Expr, replacements: &[(Expr, Expr)]) -> Result<Expr> {
    let replace = |part: Expr| {
        Ok(replacements
            .iter()
            .find(|(outer, _)| *outer == part)
            .map_or(Transformed::no(part), |(_, new)| Transformed::yes(new.clone())))
    };
    Ok(expr.transform_up(replace)?.data)
}

fn substitute_all(exprs: Vec<Expr>, replacements: &[(Expr, Expr)]) -> Result<Vec<Expr>> {
    exprs.into_iter().map(|expr| substitute(expr, replacements)).collect()
}

impl Resolver<'_> {
    /// Resolves something that may use the `outer` columns, and says which it did.
    pub(super) fn correlated(
        &mut self,
        outer: &[Attribute],
        resolve: impl FnOnce(&mut Self) -> Result<Relation>,
    ) -> Result<(Relation, Bindings)> {
        let saved = std::mem::replace(&mut self.outer, outer.to_vec());
        let relation = resolve(self);
        self.outer = saved;
        let relation = relation?;
        plan::check_size(&relation.plan)?;
        let bind = |reference: Expr| match &reference {
            Expr::OuterReferenceColumn(_, column) if outer.iter().any(|own| own.id.column() == *column) => {
                Ok((reference.clone(), Expr::Column(column.clone())))
            }
            _ => Err(Error::unsupported("a subquery that reaches two queries out through a CTE")),
        };
        let bindings = outer_references(&relation.plan)?.into_iter().map(bind).try_collect()?;
        Ok((relation, bindings))
    }

    pub(super) fn decorrelate(
        &mut self,
        subquery: LogicalPlan,
        outer: &LogicalPlan,
        bindings: &Bindings,
    ) -> Result<Lifted> {
        let (plan, conditions) = Decorrelator { resolver: self, outer, bindings }.lift(subquery)?;
        Ok((plan, substitute_all(conditions, bindings)?))
    }

    /// `outer` with the columns of a subquery that aggregates the rows with equal keys, if it is one. That usual kind
    /// needs no domain, which would compute `outer` twice more: it is grouped by the keys, and what it does with its
    /// totals is done after the join, where rows that match nothing have the totals of no rows.
    pub(super) fn join_totals(
        &mut self,
        subquery: &LogicalPlan,
        outer: &LogicalPlan,
        bindings: &Bindings,
    ) -> Result<Option<LogicalPlan>> {
        let (joined, exprs) = match subquery {
            LogicalPlan::Projection(projection) => match self.join_totals(&projection.input, outer, bindings)? {
                Some(joined) => (joined, substitute_all(projection.expr.clone(), bindings)?),
                None => return Ok(None),
            },
            LogicalPlan::Aggregate(totals) if totals.group_expr.is_empty() => {
                let (input, conditions) =
                    Decorrelator { resolver: self, outer, bindings }.lift((*totals.input).clone())?;
                let keys = conditions.iter().map(equality_key).collect::<Option<Vec<_>>>();
                let Some(keys) = keys.filter(|keys| !keys.is_empty()) else { return Ok(None) };
                let groups =
                    Aggregate::try_new(input.into(), keys.into_iter().unique().collect(), totals.aggr_expr.clone())?;
                let conditions = substitute_all(conditions, bindings)?;
                let joined = plan::join(outer.clone(), LogicalPlan::Aggregate(groups), JoinType::Left, conditions)?;
                (joined, with_zero_counts(totals)?)
            }
            _ => return Ok(None),
        };
        Ok(Some(plan::project(joined, plan::columns_of(outer).into_iter().chain(exprs).unique().collect())?))
    }
}

struct Decorrelator<'d, 'a> {
    resolver: &'d mut Resolver<'a>,
    outer: &'d LogicalPlan,
    bindings: &'d Bindings,
}

/// Each outer reference, with the column of the domain that stands for it.
struct Domain(Vec<(Expr, Expr)>);

impl Domain {
    fn columns(&self) -> Vec<Expr> {
        self.0.iter().map(|(_, column)| column.clone()).collect()
    }

    fn conditions(&self) -> Vec<Expr> {
        self.0.iter().map(|(outer, column)| plan::null_safe_equal(column.clone(), outer.clone())).collect()
    }

    fn same_as(&self, other: &Domain) -> Vec<Expr> {
        self.columns().into_iter().zip(other.columns()).map(|(a, b)| plan::null_safe_equal(a, b)).collect()
    }
}

impl Decorrelator<'_, '_> {
    fn domain(&mut self) -> Result<(LogicalPlan, Domain)> {
        let ids = self.bindings.iter().map(|_| self.resolver.new_id()).collect_vec();
        let values = plan::project(
            self.outer.clone(),
            ids.iter().zip(self.bindings).map(|(id, (_, value))| id.naming(value.clone())).collect(),
        )?;
        let domain = Domain(self.bindings.iter().zip(ids).map(|((outer, _), id)| (outer.clone(), id.expr())).collect());
        Ok((plan::aggregate(values, domain.columns(), Vec::new())?, domain))
    }

    /// Pairs each row with the outer values that it meets the conditions for.
    fn bind(&mut self, (plan, conditions): Lifted) -> Result<(LogicalPlan, Domain)> {
        let (values, domain) = self.domain()?;
        Ok((plan::join(values, plan, JoinType::Inner, substitute_all(conditions, &domain.0)?)?, domain))
    }

    fn lift(&mut self, plan: LogicalPlan) -> Result<Lifted> {
        if outer_references(&plan)?.is_empty() {
            return Ok((plan, Vec::new()));
        }
        let own = Arc::unwrap_or_clone;
        match plan {
            LogicalPlan::Filter(filter) => {
                let (input, below) = self.lift(own(filter.input))?;
                let (lifted, plain): (Vec<_>, Vec<_>) =
                    split_conjunction_owned(filter.predicate).into_iter().partition(Expr::contains_outer);
                Ok((plan::filter(input, plain)?, [below, lifted].concat()))
            }
            LogicalPlan::Projection(projection) => {
                let ((mut input, mut conditions), mut exprs) = (self.lift(own(projection.input))?, projection.expr);
                if exprs.iter().any(Expr::contains_outer) {
                    let (bound, domain) = self.bind((input, conditions))?;
                    (input, exprs, conditions) = (bound, substitute_all(exprs, &domain.0)?, domain.conditions());
                }
                exprs.extend(
                    conditions
                        .iter()
                        .flat_map(ids_in)
                        .unique()
                        .filter(|id| !projection.schema.has_column(&id.column()))
                        .map(ColumnId::expr),
                );
                Ok((plan::project(input, exprs)?, conditions))
            }
            LogicalPlan::Sort(sort) => self.lift(own(sort.input)),
            LogicalPlan::Unnest(unnest) => {
                let (input, conditions) = self.lift(own(unnest.input))?;
                Ok((
                    LogicalPlan::Unnest(Unnest::try_new(input.into(), unnest.exec_columns, unnest.options)?),
                    conditions,
                ))
            }
            LogicalPlan::Aggregate(aggregate) => self.lift_aggregate(aggregate),
            LogicalPlan::Join(join) => self.lift_join(join),
            LogicalPlan::Union(union) => self.lift_union(union),
            _ => Err(Error::new(
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.ACCESSING_OUTER_QUERY_COLUMN_IS_NOT_ALLOWED",
                "In Spark 3.5 a subquery cannot refer to the outer query below a LIMIT or a window function.",
            )),
        }
    }

    fn lift_aggregate(&mut self, aggregate: Aggregate) -> Result<Lifted> {
        let Aggregate { input, group_expr, aggr_expr, .. } = &aggregate;
        let (input, conditions) = self.lift(LogicalPlan::clone(input))?;
        let grouped = |input: LogicalPlan, more: Vec<Expr>| -> Result<LogicalPlan> {
            let keys = group_expr.iter().cloned().chain(more).unique().collect();
            Ok(LogicalPlan::Aggregate(Aggregate::try_new(input.into(), keys, aggr_expr.clone())?))
        };
        if let Some(keys) =
            conditions.iter().map(equality_key).collect::<Option<Vec<_>>>().filter(|_| !group_expr.is_empty())
        {
            return Ok((grouped(input, keys)?, conditions));
        }
        let (input, domain) = self.bind((input, conditions))?;
        let results = grouped(input, domain.columns())?;
        if !group_expr.is_empty() {
            return Ok((results, domain.conditions()));
        }
        // An aggregate with no keys gives a row even for outer values that nothing matched.
        let (values, every) = self.domain()?;
        let exprs = with_zero_counts(&aggregate)?;
        let all = plan::join(values, results, JoinType::Left, every.same_as(&domain))?;
        Ok((plan::project(all, [exprs, every.columns()].concat())?, every.conditions()))
    }

    fn lift_join(&mut self, Join { left, right, filter, join_type, .. }: Join) -> Result<Lifted> {
        let (left, right) = (self.lift(Arc::unwrap_or_clone(left))?, self.lift(Arc::unwrap_or_clone(right))?);
        let (lifted, plain): (Vec<_>, Vec<_>) =
            filter.into_iter().flat_map(split_conjunction_owned).partition(Expr::contains_outer);
        let keeps_left = !matches!(join_type, JoinType::Right | JoinType::Full);
        if join_type == JoinType::Inner || (keeps_left && right.1.is_empty() && lifted.is_empty()) {
            return Ok((plan::join(left.0, right.0, join_type, plain)?, [left.1, right.1, lifted].concat()));
        } else if !keeps_left {
            return Err(Error::unsupported("a reference to the outer query inside a right or full join"));
        }
        let (left, domain) = self.bind(left)?;
        let conditions = [substitute_all([right.1, lifted].concat(), &domain.0)?, plain].concat();
        Ok((plan::join(left, right.0, join_type, conditions)?, domain.conditions()))
    }

    fn lift_union(&mut self, union: Union) -> Result<Lifted> {
        let ids = self.bindings.iter().map(|_| self.resolver.new_id()).collect_vec();
        let mut inputs = Vec::new();
        for input in union.inputs {
            let own = plan::columns_of(&input);
            let (input, domain) = self.lift(Arc::unwrap_or_clone(input)).and_then(|lifted| self.bind(lifted))?;
            inputs.push(
                plan::project(
                    input,
                    own.into_iter()
                        .chain(ids.iter().zip(domain.columns()).map(|(id, column)| id.naming(column)))
                        .collect(),
                )?
                .into(),
            );
        }
        let shared = Domain(self.bindings.iter().zip(ids).map(|((outer, _), id)| (outer.clone(), id.expr())).collect());
        Ok((LogicalPlan::Union(Union::try_new(inputs)?), shared.conditions()))
    }
}

/// The results of an aggregate with no keys, after an outer join has made those of no rows NULL.
fn with_zero_counts(aggregate: &Aggregate) -> Result<Vec<Expr>> {
    let restored = |(column, call): (Column, &Expr)| match (Expr::Column(column.clone()), call) {
        (count, Expr::AggregateFunction(call)) if call.func.name() == "count" => {
            Ok(when(count.clone().is_null(), lit(0i64)).otherwise(count)?.alias(column.name))
        }
        (other, _) => Ok(other),
    };
    aggregate.schema.columns().into_iter().zip(&aggregate.aggr_expr).map(restored).collect()
}

/// The column in `column = outer`, by which rows can be grouped without splitting or merging groups.
fn equality_key(condition: &Expr) -> Option<Expr> {
    match condition {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::IsNotDistinctFrom, right }) => {
            [(left, right), (right, left)]
                .into_iter()
                .find(|(key, outer)| key.try_as_col().is_some() && !outer.any_column_refs())
                .map(|(key, _)| (**key).clone())
        }
        _ => None,
    }
}
