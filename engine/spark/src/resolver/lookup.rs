//! Finds the column that a name means, and explains when there is none or more than one.

use super::block::Block;
use super::plan::{Attribute, ids_in};
use crate::error::bail;
use crate::typed::Typed;
use crate::types::same_name;
use crate::{Error, Result, Type, Variable, nearest, quote_identifier};
use arrow::datatypes::Field;
use datafusion::logical_expr::Expr;
use itertools::Itertools;
use mlv_api::Span;

const NAMES_IN_A_MESSAGE: usize = 12;

fn is_qualified_by(column: &Attribute, qualifier: &[String]) -> bool {
    qualifier.len() <= column.qualifier.len()
        && column.qualifier.iter().rev().zip(qualifier.iter().rev()).all(|(a, b)| same_name(a, b))
}

fn display(column: &Attribute) -> String {
    column.qualifier.last().into_iter().chain([&column.name]).map(|part| quote_identifier(part)).join(".")
}

/// The column, and the parts of the name left over as struct fields. The longest qualifier wins.
pub(super) fn find<'a, 'p>(
    columns: &'a [Attribute],
    parts: &'p [String],
) -> Result<Option<(&'a Attribute, &'p [String])>> {
    for at in (0..parts.len()).rev() {
        let matches = |column: &&Attribute| {
            same_name(&column.name, &parts[at]) && (at > 0 || !column.hidden) && is_qualified_by(column, &parts[..at])
        };
        match columns.iter().filter(matches).unique_by(|column| column.id).collect_vec()[..] {
            [] => {}
            [only] => return Ok(Some((only, &parts[at + 1..]))),
            ref several => {
                let candidates = several.iter().map(|column| format!("`{}`", display(column))).join(" or ");
                let error = Error::new(
                    "AMBIGUOUS_REFERENCE",
                    format!("`{}` is ambiguous: it could be {candidates}.", parts[..=at].join(".")),
                );
                return Err(error.with_help("Put the table's name or alias before it."));
            }
        }
    }
    Ok(None)
}

pub(super) fn unresolved(columns: &[Attribute], parts: &[String]) -> Error {
    let (name, spelt) = (&parts[parts.len() - 1], parts.join("."));
    let class =
        if columns.is_empty() { "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION" } else { "UNRESOLVED_COLUMN.WITH_SUGGESTION" };
    let in_table = columns.iter().filter(|column| is_qualified_by(column, &parts[..parts.len() - 1])).collect_vec();
    if let ([.., table, _], true) = (parts, in_table.is_empty()) {
        let tables = |columns: &mut dyn Iterator<Item = &Attribute>| {
            columns.filter_map(|column| column.qualifier.last().cloned()).unique().collect_vec()
        };
        let (all, holders) =
            (tables(&mut columns.iter()), tables(&mut columns.iter().filter(|column| same_name(&column.name, name))));
        let closest = |tables: &[String]| tables.iter().min_by_key(|other| strsim::osa_distance(table, other)).cloned();
        let known = if all.is_empty() { String::new() } else { format!(" The query has `{}`.", all.join("`, `")) };
        let error = Error::new(
            class,
            format!("`{spelt}` cannot be resolved: there is no table or alias `{table}` here.{known}"),
        );
        return closest(&holders)
            .or(closest(&all))
            .into_iter()
            .fold(error, |error, other| error.with_help(format!("Did you mean `{other}.{name}`?")));
    }
    let error = Error::new(class, format!("There is no column `{spelt}`."));
    let near = nearest(name, in_table.iter().map(|column| column.name.as_str()))
        .and_then(|near| in_table.iter().find(|column| column.name == near));
    match near.copied().or_else(|| columns.iter().find(|column| same_name(&column.name, name))) {
        Some(column) if parts.len() > 1 => error.with_help(format!("Did you mean `{}`?", display(column))),
        Some(column) => error.with_help(format!("Did you mean `{}`?", column.name)),
        None if in_table.is_empty() => error,
        None => {
            let more = if in_table.len() > NAMES_IN_A_MESSAGE { ", and more" } else { "" };
            error.with_help(format!(
                "The columns are `{}`{more}.",
                in_table.iter().take(NAMES_IN_A_MESSAGE).map(|column| &column.name).join("`, `")
            ))
        }
    }
}

impl Block<'_, '_> {
    pub fn column(&mut self, parts: &[String], span: Span) -> Result<Typed> {
        let site = self.site(span);
        let variable = self
            .variables
            .iter()
            .rfind(|variable| same_name(&variable.name, &parts[0]))
            .map(|variable| (variable, &parts[1..]));
        let (value, fields) = match variable.map_or_else(|| self.own_column(parts), |found| Ok(Some(found)))? {
            Some((column, fields)) => (column.typed(), fields),
            None => match find(&self.resolver.outer, parts)? {
                Some((column, fields)) => {
                    let field = Field::new("", column.ty.to_arrow(), true);
                    (
                        Typed::new(Expr::OuterReferenceColumn(field.into(), column.id.column()), column.ty.clone()),
                        fields,
                    )
                }
                None => match parts.join(".").to_lowercase().as_str() {
                    function @ ("current_date" | "current_timestamp" | "current_user" | "user") => {
                        return site.call(function, []);
                    }
                    "grouping__id" => return self.grouping_bits(&[]),
                    _ => {
                        let variables = &self.resolver.env.context.variables;
                        let Some((at, fields)) = Variable::find(variables, parts) else {
                            let columns = [&self.input[..], &self.aliases, &self.resolver.outer].concat();
                            return Err(unresolved(&columns, parts));
                        };
                        (Typed::literal(variables[at].value.clone(), variables[at].ty.clone()), fields)
                    }
                },
            },
        };
        if !self.in_aggregate && !matches!(self.clause, "WHERE" | "GROUP BY") {
            ids_in(&value.expr).for_each(|id| _ = self.uses.entry(id).or_insert(span));
        }
        self.types.insert(value.expr.clone(), value.ty.clone());
        fields.iter().try_fold(value, |value, field| site.field(value, field))
    }

    /// A column of the input or an alias of the select list, whichever the clause prefers.
    fn own_column<'p>(&self, parts: &'p [String]) -> Result<Option<(&Attribute, &'p [String])>> {
        let (input, alias) = (|| find(&self.input, parts), || find(&self.aliases, parts));
        let is_grouped =
            |column: &Attribute| self.grouping.keys.iter().any(|key| ids_in(&key.expr).contains(&column.id));
        let alias_first = !self.in_aggregate
            && match self.clause {
                "ORDER BY" => true,
                "HAVING" => !input().ok().flatten().is_some_and(|(column, _)| is_grouped(column)),
                _ => false,
            };
        if alias_first {
            alias()?.map_or_else(input, |found| Ok(Some(found)))
        } else {
            input()?.map_or_else(alias, |found| Ok(Some(found)))
        }
    }

    /// The columns of `*` or `t.*`, or the fields of `s.*`.
    pub fn star(&mut self, qualifier: &[String], span: Span) -> Result<Vec<(Attribute, Typed)>> {
        let chosen = |column: &&Attribute| {
            if qualifier.is_empty() { !column.hidden } else { is_qualified_by(column, qualifier) }
        };
        let columns = self.input.iter().filter(chosen).sorted_by_key(|column| !column.hidden).cloned().collect_vec();
        if qualifier.is_empty() && self.input.is_empty() {
            bail!(span => "INVALID_USAGE_OF_STAR_OR_REGEX", "There are no columns for * to stand for. Add a FROM clause.");
        } else if !columns.is_empty() {
            columns.iter().for_each(|column| _ = self.uses.entry(column.id).or_insert(span));
            return Ok(columns
                .into_iter()
                .map(|column| (Attribute { hidden: false, ..column.clone() }, column.typed()))
                .collect());
        }
        let cannot = |why: &str| {
            Error::new("CANNOT_RESOLVE_STAR_EXPAND", format!("`{}.*` cannot be expanded: {why}.", qualifier.join(".")))
                .at(span)
        };
        let tables = self.input.iter().filter_map(|column| column.qualifier.last().cloned()).collect_vec();
        let value = self.column(qualifier, span).map_err(|_| {
            cannot("there is no such table or struct")
                .suggesting(&qualifier.join("."), tables.iter().map(String::as_str))
        })?;
        let Type::Struct(fields) = &value.ty else { return Err(cannot("it is not a struct")) };
        let site = self.site(span);
        let field = |(at, field): (usize, &crate::StructField)| {
            let part = site.field_at(value.clone(), at);
            (self.attribute(&field.name, part.clone()), part)
        };
        Ok(fields.iter().enumerate().map(field).collect())
    }
}
