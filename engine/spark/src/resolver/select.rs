//! One `SELECT`, clause by clause: filter, group, filter groups, compute, generate, deduplicate, sort.

use super::Resolver;
use super::block::{Block, Deferred};
use super::generate::Generator;
use super::plan::{self, Attribute, ColumnId, Relation, ids_in};
use crate::ast::{self, ExprKind, Literal};
use crate::error::bail;
use crate::typed::Typed;
use crate::types::same_name;
use crate::{Error, Result};
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{Expr, LogicalPlan, Sort, SortExpr};
use itertools::Itertools;
use mlv_api::Span;

/// A column of the select list.
pub(super) struct Item {
    pub column: Attribute,
    pub value: Typed,
    pub span: Span,
}

/// The position that a whole number in `GROUP BY` or `ORDER BY` stands for.
pub(super) fn by_position<'i>(expr: &ast::Expr, items: &'i [Item], class: &str) -> Result<Option<&'i Item>> {
    let ExprKind::Literal(Literal::Number(text)) = &expr.kind else { return Ok(None) };
    let Ok(position) = text.parse::<i32>() else { return Ok(None) };
    let item = usize::try_from(position).ok().and_then(|position| items.get(position.checked_sub(1)?));
    item.map(Some).ok_or_else(|| {
        Error::new(class, format!("The select list has no column {position}: it has {}.", items.len())).at(expr.span)
    })
}

/// `GROUP BY ALL` or `ORDER BY ALL`, unless a column has that name.
pub(super) fn is_all(expr: &ast::Expr, input: &[Attribute]) -> bool {
    matches!(&expr.kind, ExprKind::Column(parts) if parts.len() == 1 && same_name(&parts[0], "all"))
        && !input.iter().any(|column| same_name(&column.name, "all"))
}

impl Resolver<'_> {
    pub(super) fn select(&mut self, select: &ast::Select, query: Option<&ast::Query>) -> Result<Relation> {
        let input = select.from.as_ref().map_or_else(Relation::one_empty_row, |from| self.relation(from))?;
        self.select_from(input, select, query)
    }

    /// `query` brings `ORDER BY`, which can see the input's columns and use aggregates.
    pub(super) fn select_from(
        &mut self,
        mut input: Relation,
        select: &ast::Select,
        query: Option<&ast::Query>,
    ) -> Result<Relation> {
        if let Some(filter) = &select.filter {
            let mut block = self.block(&input.columns, "WHERE");
            let condition = block.filter_condition(filter)?;
            input.plan = block.filter(input.plan, condition)?;
        }
        let input = self.add_time_window(input, select)?;
        let mut block = self.block(&input.columns, "SELECT");
        (block.windows, block.input_ordering) = (select.windows.clone(), input.ordering);
        block.grouping.has_group_by = select.group_by.is_some();
        block.prepare_grouping_sets(select.group_by.as_ref());
        let (items, generators) = block.select_list(&select.items)?;
        block.clause = "GROUP BY";
        block.group_by(select.group_by.as_ref(), &items)?;
        block.clause = "HAVING";
        let having = select.having.as_ref().map(|having| block.filter_condition(having)).transpose()?;
        let is_grouped = select.group_by.is_some() || having.is_some() || !block.aggregates.is_empty();
        block.clause = "ORDER BY";
        block.aliases = items.iter().map(|item| item.column.clone()).collect();
        let order_by = query
            .map(|query| block.exprs(&query.distribute_by).and_then(|_| block.order_by(&query.order_by, &items)))
            .transpose()?;
        let mut result =
            Output { columns: block.aliases.clone(), having, generators, order_by: order_by.unwrap_or_default() };
        let mut plan = input.plan;
        if is_grouped && result.generators.len() > 1 {
            bail!(items[0].span => "UNSUPPORTED_GENERATOR.MULTI_GENERATOR", "A query that aggregates can have only one generator. Use LATERAL VIEW for the others.");
        } else if is_grouped {
            plan = block.group(plan, &mut result)?;
        } else if let (Some(query), false) = (query, block.aggregates.is_empty()) {
            bail!(query.order_by.first().map_or(query.span, |item| item.expr.span) => "UNSUPPORTED_EXPR_FOR_OPERATOR", "ORDER BY can use an aggregate only if the query aggregates.");
        }
        if let Some(first) = items.first().filter(|_| select.distinct) {
            block.site(first.span).note(crate::Construct::Distinct);
        }
        block.finish(plan, result, select.distinct, is_grouped)
    }
}

/// Everything that is computed after grouping.
pub(super) struct Output {
    pub columns: Vec<Attribute>,
    pub having: Option<Expr>,
    pub generators: Vec<Generator>,
    pub order_by: Vec<SortExpr>,
}

impl Block<'_, '_> {
    pub fn filter_condition(&mut self, condition: &ast::Expr) -> Result<Expr> {
        let value = self.expr(condition)?;
        if value.ty != crate::Type::Boolean {
            bail!(condition.span => "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN", "{} needs a BOOLEAN, not {}.", self.clause, value.ty.sql());
        }
        Ok(value.expr)
    }

    /// Plain conditions go first, so that subqueries see joined and filtered rows rather than a cross product.
    pub fn filter(&mut self, plan: LogicalPlan, condition: Expr) -> Result<LogicalPlan> {
        let has_subquery =
            |term: &Expr| self.reaches(term, |_, deferred| matches!(deferred, Some(Deferred::Subquery(_))));
        let (with_subqueries, plain): (Vec<_>, Vec<_>) =
            split_conjunction_owned(condition).into_iter().partition(has_subquery);
        let mut plan = plan::filter(self.provide(plan, plain.iter().flat_map(ids_in).collect_vec())?, plain)?;
        for term in with_subqueries {
            plan = match self.as_semi_join(&term) {
                Some((subquery, negated)) => {
                    let plan = self.provide(plan, subquery.own_side().flat_map(ids_in).collect_vec())?;
                    self.resolver.semi_join(plan, subquery, negated)?
                }
                None => plan::filter(self.provide(plan, ids_in(&term).collect_vec())?, vec![term])?,
            };
            plan::check_size(&plan)?;
        }
        Ok(plan)
    }

    fn select_list(&mut self, list: &[ast::SelectItem]) -> Result<(Vec<Item>, Vec<Generator>)> {
        let (mut items, mut generators) = (Vec::new(), Vec::new());
        for ast::SelectItem { expr, aliases } in list {
            let columns = match (&expr.kind, &aliases[..]) {
                (ExprKind::Star(table), []) => self.star(table, expr.span)?,
                (ExprKind::Call(call), _) if super::generate::is_generator(call) => {
                    let new = self.generator(call, expr.span, false, aliases)?;
                    let columns = new.columns.iter().map(|column| (column.clone(), column.typed())).collect();
                    generators.push(new);
                    columns
                }
                (_, [_, second, ..]) => {
                    bail!(second.span => "MULTI_ALIAS_WITHOUT_GENERATOR", "Only a generator such as explode can have several aliases.")
                }
                (_, alias) => {
                    let value = self.expr(expr)?;
                    let column = self.attribute(
                        alias.first().map_or_else(|| self.default_name(expr), |alias| alias.value.clone()),
                        value.clone(),
                    );
                    self.aliases.extend(alias.first().map(|_| column.clone()));
                    vec![(column, value)]
                }
            };
            items.extend(columns.into_iter().map(|(column, value)| Item { column, value, span: expr.span }));
        }
        Ok((items, generators))
    }

    fn order_by(&mut self, order_by: &[ast::OrderItem], items: &[Item]) -> Result<Vec<SortExpr>> {
        let mut keys = Vec::new();
        for item in order_by {
            let values = match by_position(&item.expr, items, "ORDER_BY_POS_OUT_OF_RANGE")? {
                Some(chosen) => vec![chosen.column.typed()],
                None if order_by.len() == 1 && is_all(&item.expr, &self.input) => {
                    items.iter().map(|item| item.column.typed()).collect()
                }
                None => vec![self.expr(&item.expr)?],
            };
            values.into_iter().try_for_each(|value| self.sort_key(item, value).map(|key| keys.push(key)))?;
        }
        Ok(keys.into_iter().unique_by(|key| key.expr.clone()).collect())
    }

    fn finish(&mut self, mut plan: LogicalPlan, output: Output, distinct: bool, is_grouped: bool) -> Result<Relation> {
        let Output { columns, having, generators, order_by } = output;
        if let Some(having) = having {
            plan = self.filter(plan, having)?;
        }
        for generator in generators {
            plan = self.generate(plan, &generator)?;
        }
        let ids = columns.iter().map(|column| column.id).unique().collect_vec();
        plan = self.provide(plan, ids.clone())?;
        if distinct {
            super::set_operation::require_comparable(&columns)?;
            plan = plan::aggregate(plan, ids.iter().map(|id| id.expr()).collect(), Vec::new())?;
            self.grouping.after_distinct = true;
        }
        let keeps_order = order_by.is_empty()
            && !distinct
            && !is_grouped
            && !self.deferred.values().any(|deferred| matches!(deferred, Deferred::Window(_)));
        let ordering = if keeps_order { self.input_ordering.clone() } else { order_by };
        let keys: Vec<ColumnId> = ordering.iter().flat_map(|key| ids_in(&key.expr)).collect();
        if !keeps_order && !ordering.is_empty() {
            plan = LogicalPlan::Sort(Sort {
                expr: ordering.clone(),
                input: self.provide(plan, keys.clone())?.into(),
                fetch: None,
            });
        }
        let plan = plan::project(plan, ids.into_iter().chain(keys).unique().map(ColumnId::expr).collect())?;
        Ok(Relation { plan, columns, ordering })
    }
}
