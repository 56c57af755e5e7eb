//! `PIVOT` and `UNPIVOT`.

use super::Resolver;
use super::naming::own_name;
use super::plan::{self, Attribute, Relation, ids_in};
use super::select::Output;
use crate::ast::{self, Comparison};
use crate::error::bail;
use crate::typed::{Typed, balanced};
use crate::{Result, Type, coercion};
use datafusion::logical_expr::Expr;
use itertools::Itertools;

impl Resolver<'_> {
    /// Each aggregate is computed once for each value, over the rows that have it. The columns that nothing uses are the keys.
    pub(super) fn pivot(&mut self, input: Relation, pivot: &ast::Pivot) -> Result<Relation> {
        let mut block = self.block(&input.columns, "PIVOT");
        let (span, site) = (pivot.columns[0].span, block.site(pivot.columns[0].span));
        let mut columns = block.exprs(&pivot.columns)?;
        let key = if columns.len() == 1 { columns.remove(0) } else { site.call("struct", columns)? };
        let count = crate::parse_expression("count(*)")?;
        let mut cells: Vec<Attribute> = Vec::new();
        for ast::SelectItem { expr, aliases } in &pivot.values {
            let value = block.expr(expr)?;
            let Some(constant) = site.cast(value.clone(), &Type::String)?.constant()? else {
                bail!(expr.span => "NON_LITERAL_PIVOT_VALUES", "The values of a PIVOT must be constants.");
            };
            let label = aliases.first().map_or_else(
                || constant.try_as_str().flatten().unwrap_or("null").to_owned(),
                |alias| alias.value.clone(),
            );
            block.pivot_filter =
                Some(site.compare(Comparison::NullSafeEqual, key.clone(), site.cast(value, &key.ty)?)?);
            let results: Vec<Typed> = pivot.aggregates.iter().map(|item| block.expr(&item.expr)).try_collect()?;
            // For plain results Spark aggregates first and pivots after, so a value with no rows is NULL even for a count.
            let is_plain = results.iter().all(|result| result.ty.is_numeric() || result.ty == Type::Boolean);
            let has_rows =
                is_plain.then(|| block.expr(&count)).transpose()?.map(|rows| rows.expr.gt(Typed::long(0).expr));
            for (item, result) in pivot.aggregates.iter().zip(results) {
                if !block.reaches(&result.expr, |id, _| block.aggregates.contains_key(&id)) {
                    bail!(item.expr.span => "INVALID_PIVOT_AGGREGATE", "A PIVOT needs an aggregate here, such as sum(...).");
                }
                let suffix =
                    item.aliases.first().map_or_else(|| block.default_name(&item.expr), |alias| alias.value.clone());
                let result = has_rows.iter().try_fold(result, |result, test| {
                    site.case(vec![(test.clone(), result)], Typed::null(Type::Null))
                })?;
                cells.push(block.attribute(
                    if pivot.aggregates.len() == 1 { label.clone() } else { format!("{label}_{suffix}") },
                    result,
                ));
            }
        }
        let used = block.reachable(block.aggregates.values().flat_map(ids_in).collect_vec(), |_| false);
        let keys = input.visible().filter(|column| !used.contains(&column.id)).cloned().collect_vec();
        keys.iter().try_for_each(|column| block.add_key(column.typed(), span).map(drop))?;
        let mut output =
            Output { columns: [keys, cells].concat(), having: None, generators: Vec::new(), order_by: Vec::new() };
        let plan = block.group(input.plan, &mut output)?;
        Ok(Relation::new(block.provide(plan, output.columns.iter().map(|column| column.id))?, output.columns))
    }

    pub(super) fn unpivot(&mut self, input: Relation, unpivot: &ast::Unpivot) -> Result<Relation> {
        let mut block = self.block(&input.columns, "UNPIVOT");
        let (names, site) = (&unpivot.value_columns, block.site(unpivot.name_column.span));
        let groups: Vec<Vec<Typed>> = unpivot.groups.iter().map(|(columns, _)| block.exprs(columns)).try_collect()?;
        if groups.iter().any(|group| group.len() != names.len()) {
            bail!(site.span => "UNPIVOT_VALUE_SIZE_MISMATCH", "Each entry after IN must have {} columns.", names.len());
        }
        let common =
            |at: usize| groups.iter().try_fold(Type::Null, |ty, group| coercion::wider_number(&ty, &group[at].ty));
        let Some(types) = (0..names.len()).map(common).collect::<Option<Vec<_>>>() else {
            bail!(site.span => "UNPIVOT_VALUE_DATA_TYPE_MISMATCH", "The columns that UNPIVOT puts together must have a common type. Cast them first.");
        };
        let row = |((columns, alias), group): (&(Vec<ast::Expr>, Option<ast::Ident>), &Vec<Typed>)| {
            let label = alias
                .as_ref()
                .map_or_else(|| columns.iter().filter_map(own_name).join("_"), |alias| alias.value.clone());
            let values = names
                .iter()
                .zip(group)
                .zip(&types)
                .map(|((name, value), ty)| Ok((name.value.clone(), site.cast(value.clone(), ty)?)));
            Ok(site.structure(
                std::iter::once(Ok((unpivot.name_column.value.clone(), Typed::string(label))))
                    .chain(values)
                    .collect::<Result<_>>()?,
            ))
        };
        let generator = block.generator_of(
            site.call("array", unpivot.groups.iter().zip(&groups).map(row).collect::<Result<Vec<_>>>()?)?,
            false,
        );
        let has_value =
            balanced(generator.columns[1..].iter().map(|column| column.typed().is_not_null()).collect(), Expr::or);
        let plan = plan::filter(
            block.generate(input.plan.clone(), &generator)?,
            has_value.into_iter().filter(|_| !unpivot.include_nulls).collect(),
        )?;
        let used = groups.iter().flatten().flat_map(|value| ids_in(&value.expr)).collect_vec();
        let relation = Relation::new(
            plan,
            input.visible().filter(|column| !used.contains(&column.id)).cloned().chain(generator.columns).collect(),
        );
        Ok(unpivot
            .alias
            .iter()
            .fold(relation, |relation, alias| relation.qualified(std::slice::from_ref(&alias.value))))
    }
}
