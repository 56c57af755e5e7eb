//! `GROUP BY`. Grouping sets repeat each row once a set, with NULL for the keys that the set leaves out.

use super::block::{Block, Deferred};
use super::plan::{self, ColumnId, ids_in};
use super::select::{Item, Output, by_position, is_all};
use crate::ast::{self, Grouping as Element};
use crate::error::bail;
use crate::kernel::rows;
use crate::typed::Typed;
use crate::{Error, Result, Type};
use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, lit};
use itertools::Itertools;
use mlv_api::Span;
use std::sync::Arc;

const MAX_SETS: usize = 4096;

#[derive(Default)]
pub(super) struct Grouping {
    pub keys: Vec<Typed>,
    /// With grouping sets: the column of each row's bits, and the sets as those bits.
    sets: Option<(ColumnId, Vec<i64>)>,
    /// Calls of `grouping` and `grouping_id`, which come before the keys are known.
    questions: Vec<(ColumnId, Vec<Typed>)>,
    pub after_distinct: bool,
    pub has_group_by: bool,
}

type Sets<'e> = Vec<Vec<&'e ast::Expr>>;

fn too_many_sets() -> Error {
    Error::new(
        "MLV_NESTING_LIMIT",
        format!("GROUP BY can have at most {MAX_SETS} grouping sets and, with them, 63 keys."),
    )
}

fn sets_of(element: &Element) -> Result<Sets<'_>> {
    Ok(match element {
        Element::Key(key) => vec![vec![key]],
        Element::Set(keys) => vec![keys.iter().collect()],
        Element::Rollup(groups) => {
            (0..=groups.len()).rev().map(|count| groups[..count].iter().flatten().collect()).collect()
        }
        Element::Cube(groups) if groups.len() > MAX_SETS.ilog2() as usize => return Err(too_many_sets()),
        Element::Cube(groups) => groups
            .iter()
            .powerset()
            .collect_vec()
            .into_iter()
            .rev()
            .map(|chosen| chosen.into_iter().flatten().collect())
            .collect(),
        Element::Sets(elements) => elements.iter().map(sets_of).flatten_ok().collect::<Result<_>>()?,
    })
}

impl Block<'_, '_> {
    pub fn prepare_grouping_sets(&mut self, group_by: Option<&ast::GroupBy>) {
        if group_by.is_some_and(|group_by| group_by.elements.iter().any(|element| !matches!(element, Element::Key(_))))
        {
            self.grouping.sets = Some((self.resolver.new_id(), Vec::new()));
        }
    }

    pub fn grouping_bits(&mut self, keys: &[Typed]) -> Result<Typed> {
        let Some((bits, _)) = self.grouping.sets else {
            bail!(
                "UNSUPPORTED_GROUPING_EXPRESSION",
                "`grouping` and `grouping_id` need ROLLUP, CUBE or GROUPING SETS."
            );
        };
        let id = self.resolver.new_id();
        self.deferred.insert(id, Deferred::Value(bits.expr()));
        self.grouping.questions.push((id, keys.to_vec()));
        Ok(Typed::new(id.expr(), Type::Long))
    }

    fn aggregates_in(&self, expr: &Expr) -> bool {
        let bits = self.grouping.sets.as_ref().map(|(bits, _)| *bits);
        self.reaches(expr, |id, deferred| {
            self.aggregates.contains_key(&id) || Some(id) == bits || matches!(deferred, Some(Deferred::Window(_)))
        })
    }

    pub fn group_by(&mut self, group_by: Option<&ast::GroupBy>, items: &[Item]) -> Result<()> {
        let Some(ast::GroupBy { listed, elements }) = group_by else { return Ok(()) };
        if matches!(&elements[..], [Element::Key(key)] if is_all(key, &self.input)) {
            let keys = items.iter().filter(|item| !self.aggregates_in(&item.value.expr)).collect_vec();
            return keys.into_iter().try_for_each(|item| self.add_key(item.value.clone(), item.span).map(drop));
        }
        listed.iter().try_for_each(|key| self.key(key, items).map(drop))?;
        let mut sets: Vec<Vec<usize>> = vec![Vec::new()];
        for element in elements {
            let own: Vec<Vec<usize>> = sets_of(element)?
                .iter()
                .map(|set| set.iter().map(|key| self.key(key, items)).collect())
                .collect::<Result<_>>()?;
            if sets.len() * own.len() > MAX_SETS {
                return Err(too_many_sets());
            }
            sets = sets.iter().cartesian_product(&own).map(|(so_far, more)| [&so_far[..], more].concat()).collect();
        }
        let count = self.grouping.keys.len();
        match &mut self.grouping.sets {
            Some(_) if count > 63 => return Err(too_many_sets()),
            Some((_, masks)) => {
                *masks = sets
                    .iter()
                    .map(|set| (0..count).fold(0, |mask, key| mask << 1 | i64::from(!set.contains(&key))))
                    .collect()
            }
            None => {}
        }
        Ok(())
    }

    fn key(&mut self, expr: &ast::Expr, items: &[Item]) -> Result<usize> {
        let chosen = by_position(expr, items, "GROUP_BY_POS_OUT_OF_RANGE")?;
        let value = chosen.map_or_else(|| self.expr(expr), |item| Ok(item.value.clone()))?;
        let value =
            items.iter().find(|item| item.column.id.expr() == value.expr).map_or(value, |item| item.value.clone());
        if self.aggregates_in(&value.expr) {
            let class = if chosen.is_some() { "GROUP_BY_POS_AGGREGATE" } else { "GROUP_BY_AGGREGATE" };
            return Err(Error::new(class, "This is an aggregate, so the rows cannot be grouped by it.").at(expr.span));
        }
        self.add_key(value, expr.span)
    }

    /// The key's position among the keys.
    pub fn add_key(&mut self, value: Typed, span: Span) -> Result<usize> {
        if !value.ty.is_orderable() {
            bail!(span => "GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE", "Rows cannot be grouped by values of type {}.", value.ty.sql());
        }
        let keys = &mut self.grouping.keys;
        Ok(keys.iter().position(|key| key.expr == value.expr).unwrap_or_else(|| {
            keys.push(value);
            keys.len() - 1
        }))
    }

    /// Aggregates the plan, and makes everything after it read the keys' columns.
    pub fn group(&mut self, plan: LogicalPlan, output: &mut Output) -> Result<LogicalPlan> {
        let keys = self.grouping.keys.clone();
        let sources = keys.iter().map(|key| self.hoist(key.expr.clone())).collect_vec();
        let wanted = sources.iter().copied().chain(self.aggregates.values().flat_map(ids_in)).collect_vec();
        let mut plan = self.provide(plan, wanted)?;
        let mut columns = sources.clone();
        let mut extra = Vec::new();
        if let Some((bits, masks)) = self.grouping.sets.clone() {
            columns = keys.iter().map(|_| self.resolver.new_id()).collect();
            (plan, extra) = self.repeat_for_sets(plan, bits, masks)?;
            let site = self.site(Span::default());
            let in_set = |(at, key): (usize, &Typed)| {
                let left_out = site
                    .call("getbit", [Typed::new(bits.expr(), Type::Long), Typed::int((keys.len() - 1 - at) as i32)])?;
                Ok((
                    columns[at],
                    site.case(
                        vec![(left_out.expr.eq(lit(0i8)), Typed::new(sources[at].expr(), key.ty.clone()))],
                        Typed::null(Type::Null),
                    )?
                    .expr,
                ))
            };
            plan = plan::extend(plan, keys.iter().enumerate().map(in_set).collect::<Result<_>>()?)?;
            self.answer_grouping_calls(bits, &sources)?;
        }
        let by = columns.iter().chain(&extra).map(|id| id.expr()).collect_vec();
        if by.is_empty() && self.aggregates.is_empty() {
            self.add_aggregate(datafusion::functions_aggregate::count::count(lit(1i64)));
        }
        let plan = plan::aggregate(plan, by, self.aggregates.clone().into_iter().collect())?;
        self.read_keys(&keys.into_iter().map(|key| key.expr).zip(sources).zip(columns).collect_vec(), output)?;
        Ok(plan)
    }

    /// Also gives the two columns that tell the sets apart: their bits, and their place, since a set may be listed twice.
    fn repeat_for_sets(
        &mut self,
        plan: LogicalPlan,
        bits: ColumnId,
        masks: Vec<i64>,
    ) -> Result<(LogicalPlan, Vec<ColumnId>)> {
        let places: ArrayRef = Arc::new(Int64Array::from_iter_values(0..masks.len() as i64));
        let batch =
            RecordBatch::try_from_iter([("bits", Arc::new(Int64Array::from(masks)) as ArrayRef), ("place", places)])?;
        let sets = self.resolver.scan("grouping_sets", crate::memory_table(batch))?;
        let repeated = plan::join(
            plan::extend(sets.plan, vec![(bits, sets.columns[0].id.expr())])?,
            plan,
            JoinType::Inner,
            Vec::new(),
        )?;
        Ok((repeated, vec![bits, sets.columns[1].id]))
    }

    fn answer_grouping_calls(&mut self, bits: ColumnId, sources: &[ColumnId]) -> Result<()> {
        for (id, asked) in
            std::mem::take(&mut self.grouping.questions).into_iter().filter(|(_, asked)| !asked.is_empty())
        {
            let shift = |value: &Typed| {
                self.grouping
                    .keys
                    .iter()
                    .zip(sources)
                    .rev()
                    .position(|(key, source)| [&key.expr, &source.expr()].contains(&&value.expr))
            };
            let Some(shifts) = asked.iter().map(shift).collect::<Option<Vec<_>>>() else {
                bail!(
                    "GROUPING_COLUMN_MISMATCH",
                    "The arguments of `grouping` and `grouping_id` must be keys of GROUP BY."
                );
            };
            let (site, all) = (self.site(Span::default()), vec![Typed::new(bits.expr(), Type::Long)]);
            let answer = site.kernel_with(
                "grouping",
                &shifts.clone(),
                all,
                Type::Long,
                rows!(|bits: i64| shifts.iter().fold(0, |answer, shift| answer << 1 | bits >> shift & 1)),
            );
            self.deferred.insert(id, Deferred::Value(answer.expr));
        }
        Ok(())
    }

    /// Each key comes as its expression, the column that held it before grouping, and the one that holds it now.
    fn read_keys(&mut self, keys: &[((Expr, ColumnId), ColumnId)], output: &mut Output) -> Result<()> {
        let rewrite = |expr: &mut Expr| -> Result<()> {
            let rewritten = std::mem::take(expr).transform_down(|part| {
                let key = keys.iter().find(|((key, source), _)| {
                    (*key == part && key.as_literal().is_none())
                        || part.try_as_col().and_then(ColumnId::of) == Some(*source)
                });
                Ok(key.map_or(Transformed::no(part), |(_, column)| {
                    Transformed::new(column.expr(), true, TreeNodeRecursion::Jump)
                }))
            });
            *expr = rewritten?.data;
            Ok(())
        };
        let later = self.deferred.values_mut().flat_map(Deferred::exprs_mut).chain(&mut output.having);
        later
            .chain(output.order_by.iter_mut().map(|key| &mut key.expr))
            .chain(output.generators.iter_mut().map(|generator| &mut generator.rows))
            .try_for_each(rewrite)?;
        for column in &mut output.columns {
            column.id = keys.iter().find(|((_, source), _)| *source == column.id).map_or(column.id, |(_, now)| *now);
        }
        Ok(())
    }

    /// Explains why a column of the input is out of reach.
    pub fn not_grouped(&self, id: ColumnId) -> Error {
        let name = self
            .input
            .iter()
            .find(|column| column.id == id)
            .map_or("a value".into(), |column| format!("`{}`", column.name));
        let error = match self.grouping.keys.is_empty() {
            _ if self.grouping.after_distinct => Error::new(
                "UNRESOLVED_COLUMN.WITH_SUGGESTION",
                format!("After SELECT DISTINCT, ORDER BY can use only selected columns, and {name} is not one."),
            ),
            true => {
                Error::new("MISSING_GROUP_BY", format!("The query aggregates, but uses {name} outside an aggregate."))
                    .with_help("Add GROUP BY, or give the aggregate an OVER clause.")
            }
            false => {
                Error::new("MISSING_AGGREGATION", format!("{name} is neither in GROUP BY nor inside an aggregate."))
                    .with_help("Add it to GROUP BY, or use any_value(...).")
            }
        };
        self.uses.get(&id).into_iter().fold(error, |error, span| error.at(*span))
    }
}
