//! Subqueries in expressions, each of which becomes a join.

use super::Resolver;
use super::block::{Block, Deferred};
use super::decorrelate::Bindings;
use super::plan::{self, Attribute, ColumnId, Relation};
use crate::ast::{self, ExprKind};
use crate::error::bail;
use crate::kernel::Args;
use crate::typed::{Site, Typed, balanced};
use crate::{Error, Result, Type, coercion};
use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use datafusion::functions_aggregate::{count::count, first_last::first_value, min_max::max};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, lit};
use mlv_api::Span;

#[derive(Clone)]
pub(super) struct Subquery {
    plan: LogicalPlan,
    bindings: Bindings,
    purpose: Purpose,
    span: Span,
}

#[derive(Clone)]
enum Purpose {
    Value(Attribute),
    /// Whether it has a row in which each of its values equals the outer one, or also, for `NOT IN`, might.
    Matches {
        pairs: Vec<(Expr, Expr)>,
        unknown_matches: bool,
    },
}

impl Subquery {
    /// The expressions that belong to the query around it.
    pub fn own_side(&self) -> impl Iterator<Item = &Expr> {
        let pairs = if let Purpose::Matches { pairs, .. } = &self.purpose { &pairs[..] } else { &[] };
        self.bindings.iter().map(|(_, expr)| expr).chain(pairs.iter().map(|(own, _)| own))
    }

    pub fn own_side_mut(&mut self) -> Vec<&mut Expr> {
        let pairs = if let Purpose::Matches { pairs, .. } = &mut self.purpose { &mut pairs[..] } else { &mut [] };
        self.bindings.iter_mut().map(|(_, expr)| expr).chain(pairs.iter_mut().map(|(own, _)| own)).collect()
    }
}

impl Block<'_, '_> {
    fn inner_query(&mut self, query: &ast::Query) -> Result<(Relation, Bindings)> {
        if matches!(self.clause, "LIMIT" | "VALUES" | "range") {
            bail!(
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_EXPRESSION",
                "A subquery cannot be in {}.",
                self.clause
            );
        }
        self.resolver.correlated(&self.input, |resolver| resolver.query(query))
    }

    fn defer_subquery(&mut self, plan: LogicalPlan, bindings: Bindings, purpose: Purpose, span: Span) -> Expr {
        let id = self.resolver.new_id();
        self.deferred.insert(id, Deferred::Subquery(Box::new(Subquery { plan, bindings, purpose, span })));
        id.expr()
    }

    pub fn scalar_subquery(&mut self, query: &ast::Query) -> Result<Typed> {
        let (relation, bindings) = self.inner_query(query)?;
        let [column] = &relation.columns[..] else {
            bail!(
                "INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN",
                "A subquery used as a value must have one column, not {}.",
                relation.columns.len()
            );
        };
        if !bindings.is_empty() && !gives_one_row_a_key(&relation.plan) {
            let error = Error::new(
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.MUST_AGGREGATE_CORRELATED_SCALAR_SUBQUERY",
                "A subquery that is used as a value and refers to the outer query must aggregate.",
            );
            return Err(error.with_help("Wrap its column in max(...) or first(...), or use a join."));
        }
        Ok(Typed::new(
            self.defer_subquery(relation.plan, bindings, Purpose::Value(column.clone()), query.span),
            column.ty.clone(),
        ))
    }

    pub fn exists(&mut self, query: &ast::Query) -> Result<Expr> {
        let (relation, bindings) = self.inner_query(query)?;
        Ok(self.any_row(relation.plan, bindings, query.span))
    }

    fn any_row(&mut self, plan: LogicalPlan, bindings: Bindings, span: Span) -> Expr {
        self.defer_subquery(plan, bindings, Purpose::Matches { pairs: Vec::new(), unknown_matches: false }, span)
    }

    /// As in Spark, the result is true or false and never NULL: `NOT IN` is false wherever a match is unknown.
    pub fn in_subquery(&mut self, site: &Site, value: &ast::Expr, query: &ast::Query, negated: bool) -> Result<Expr> {
        let values =
            self.exprs(if let ExprKind::Row(items) = &value.kind { items } else { std::slice::from_ref(value) })?;
        let (relation, bindings) = self.inner_query(query)?;
        if values.len() != relation.columns.len() {
            bail!(
                "DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH",
                "There are {} values before IN, and {} columns after it.",
                values.len(),
                relation.columns.len()
            );
        }
        let pair = |(value, column): (Typed, &Attribute)| match coercion::wider(&value.ty, &column.ty)
            .filter(Type::is_orderable)
        {
            Some(ty) => Ok((site.cast(value, &ty)?.expr, site.cast(column.typed(), &ty)?.expr)),
            None => bail!(
                "DATATYPE_MISMATCH.IN_SUBQUERY_DATA_TYPE_MISMATCH",
                "{} cannot be compared with the subquery's {}.",
                value.ty.sql(),
                column.ty.sql()
            ),
        };
        let pairs: Vec<_> = values.into_iter().zip(&relation.columns).map(pair).collect::<Result<_>>()?;
        let (Relation { plan, .. }, span) = (relation, query.span);
        if let ([(own, theirs)], true) = (&pairs[..], negated && bindings.is_empty()) {
            // Three cheap questions, in place of one join that could not hash.
            let has_null = self.any_row(plan::filter(plan.clone(), vec![theirs.clone().is_null()])?, Vec::new(), span);
            let unknown = has_null.or(own.clone().is_null().and(self.any_row(plan.clone(), Vec::new(), span)));
            return Ok((!self.defer_subquery(
                plan,
                bindings,
                Purpose::Matches { pairs, unknown_matches: false },
                span,
            ))
            .and(!unknown));
        }
        let found = self.defer_subquery(plan, bindings, Purpose::Matches { pairs, unknown_matches: negated }, span);
        Ok(if negated { !found } else { found })
    }

    /// A condition that is nothing but a subquery's test, and whether it is negated.
    pub fn as_semi_join(&self, condition: &Expr) -> Option<(Subquery, bool)> {
        let (test, negated) = if let Expr::Not(test) = condition { (&**test, true) } else { (condition, false) };
        match self.deferred.get(&ColumnId::of(test.try_as_col()?)?)? {
            Deferred::Subquery(subquery) if matches!(subquery.purpose, Purpose::Matches { .. }) => {
                Some(((**subquery).clone(), negated))
            }
            _ => None,
        }
    }
}

fn gives_one_row_a_key(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Sort(_) => {
            gives_one_row_a_key(plan.inputs()[0])
        }
        _ => matches!(plan, LogicalPlan::Aggregate(_) | LogicalPlan::EmptyRelation(_)),
    }
}

impl Resolver<'_> {
    /// Gives the plan the column `id`, which holds the subquery's value or verdict for each row.
    pub(super) fn attach(&mut self, plan: LogicalPlan, id: ColumnId, subquery: Subquery) -> Result<LogicalPlan> {
        let span = subquery.span;
        let attached = match subquery.purpose.clone() {
            Purpose::Value(column) => self.attach_value(plan, id, &column, subquery),
            Purpose::Matches { .. } => {
                self.match_join(plan, subquery, JoinType::LeftMark).and_then(|marked| plan::name_last(marked, &[id]))
            }
        };
        attached.map_err(|error| error.at(span))
    }

    pub(super) fn semi_join(&mut self, plan: LogicalPlan, subquery: Subquery, negated: bool) -> Result<LogicalPlan> {
        let span = subquery.span;
        self.match_join(plan, subquery, if negated { JoinType::LeftAnti } else { JoinType::LeftSemi })
            .map_err(|error| error.at(span))
    }

    fn match_join(&mut self, plan: LogicalPlan, subquery: Subquery, kind: JoinType) -> Result<LogicalPlan> {
        let (mut inner, mut conditions) = self.decorrelate(subquery.plan, &plan, &subquery.bindings)?;
        if let Purpose::Matches { pairs, unknown_matches } = subquery.purpose {
            conditions.extend(
                pairs
                    .into_iter()
                    .map(|(own, theirs)| if unknown_matches { own.eq(theirs).is_not_false() } else { own.eq(theirs) }),
            );
        }
        if conditions.is_empty() {
            inner = plan::limit(inner, 0, Some(1))?;
        }
        plan::join(plan, inner, kind, conditions)
    }

    fn attach_value(
        &mut self,
        plan: LogicalPlan,
        id: ColumnId,
        column: &Attribute,
        subquery: Subquery,
    ) -> Result<LogicalPlan> {
        if !subquery.bindings.is_empty()
            && let Some(joined) = self.join_totals(&subquery.plan, &plan, &subquery.bindings)?
        {
            return plan::extend(joined, vec![(id, column.id.expr())]);
        }
        let is_single = subquery.plan.max_rows().is_some_and(|rows| rows <= 1);
        let (inner, conditions) = self.decorrelate(subquery.plan, &plan, &subquery.bindings)?;
        let kind = if conditions.is_empty() { JoinType::Inner } else { JoinType::Left };
        let keys: Vec<Expr> = balanced(conditions.clone(), Expr::and)
            .iter()
            .flat_map(plan::ids_in)
            .filter(|id| inner.schema().has_column(&id.column()))
            .map(ColumnId::expr)
            .collect();
        if is_single && kind == JoinType::Left {
            return plan::extend(plan::join(plan, inner, kind, conditions)?, vec![(id, column.id.expr())]);
        }
        let (value, rows) = (self.new_id(), self.new_id());
        // Either takes the only value, and `max` is known not to depend on the rows' order.
        let is_simple = !column.ty.to_arrow().is_nested() && column.ty != Type::Null;
        let only = if is_simple { max(column.id.expr()) } else { first_value(column.id.expr(), Vec::new()) };
        let one = plan::aggregate(inner, keys, vec![(value, only), (rows, count(lit(1i64)))])?;
        let args = vec![Typed::new(value.expr(), column.ty.clone()), Typed::new(rows.expr(), Type::Long)];
        let checked = self.site(subquery.span).kernel("only_value", args, column.ty.clone(), |args: &Args| {
            if args.array(1).as_primitive::<Int64Type>().iter().flatten().any(|rows| rows > 1) {
                bail!("SCALAR_SUBQUERY_TOO_MANY_ROWS", "This subquery is used as a value, but gave more than one row.");
            }
            args.full(0)
        });
        plan::extend(plan::join(plan, one, kind, conditions)?, vec![(id, checked.expr)])
    }
}
