//! `UPDATE`, `DELETE` and `MERGE` as one query, which gives each affected row and the clause that takes it.

use super::block::Block;
use super::lookup;
use super::plan::{self, Attribute, Relation, ids_in};
use super::store::{Assignment, stored_by_name};
use super::{Plan, Resolver};
use crate::RowSource;
use crate::ast::{self, Action, Clause, When};
use crate::error::bail;
use crate::kernel::{Args, Kernel};
use crate::typed::{Site, Typed};
use crate::types::same_name;
use crate::{Error, Result, Type};
use arrow::array::{ArrayRef, BooleanArray};
use datafusion::logical_expr::{Expr, JoinType, lit};
use itertools::Itertools;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The table that a statement changes.
pub struct ChangeTarget {
    pub name: Vec<String>,
    /// Gives the table's columns, then an id for each row.
    pub provider: Arc<dyn RowSource>,
    pub columns: Vec<Assignment>,
    pub char_lengths: Vec<(usize, usize)>,
    /// A star may then leave out the columns that the source lacks.
    pub evolves_schema: bool,
    /// Counts the source's rows as they are read.
    pub source_rows: Arc<AtomicU64>,
}

/// The columns that each kind of clause can see.
struct Sides<'t> {
    table: &'t ChangeTarget,
    target: Vec<Attribute>,
    source: Vec<Attribute>,
}

/// A new value for a column, or for a field inside it.
type Setting = (Vec<String>, Typed);

impl Resolver<'_> {
    /// The columns of a merge's source.
    pub fn source_columns(&mut self, ctes: &[ast::Cte], source: &ast::TableFactor) -> Result<Vec<super::OutputColumn>> {
        let outer_ctes = self.define_ctes(ctes)?;
        let relation = self.table_factor(source)?;
        self.ctes.truncate(outer_ctes);
        Ok(self.finish(relation)?.columns())
    }

    /// Gives the new values of the table's columns, the row's id (NULL for a new row), and the position of the
    /// clause. That is NULL for a matched row that no clause takes, which still counts if it matches twice.
    pub fn plan_change(&mut self, change: &ast::Change, table: &ChangeTarget) -> Result<Plan> {
        let outer_ctes = self.define_ctes(&change.ctes)?;
        let mut target = self.scan(&table.name.join("."), table.provider.clone())?;
        self.char_lengths.extend(table.char_lengths.iter().map(|(at, length)| (target.columns[*at].id, *length)));
        let row_id = target.columns.pop().ok_or_else(|| Error::internal("there is no row id"))?.typed();
        let mut target = change.alias.iter().try_fold(target.qualified(&table.name), Relation::aliased)?;
        let mut sides = Sides { table, target: target.columns.clone(), source: Vec::new() };
        let (mut plan, has_source) = match &change.source {
            Some((source, on)) => {
                let (mut source, marker) = (self.table_factor(source)?, self.new_id());
                source.plan = plan::extend(source.plan, vec![(marker, counting(table.source_rows.clone()))])?;
                let condition = self.on_condition(&mut source, &mut target, &on.expr)?;
                sides.source = source.columns;
                (
                    plan::join(source.plan, target.plan, join_type(&change.clauses), vec![condition])?,
                    marker.expr().is_not_null(),
                )
            }
            None => (target.plan, lit(true)),
        };
        let mut block = self.block(&[], if change.source.is_some() { "MERGE" } else { "WHERE" });
        let site = block.site(change.table.span);
        let is_matched = row_id.is_not_null().and(has_source.clone());
        let (mut tests, mut rows) = (Vec::new(), Vec::new());
        for clause in &change.clauses {
            let applies;
            (block.input, applies) = match clause.when {
                When::Matched => ([&sides.target[..], &sides.source].concat(), is_matched.clone()),
                When::NotMatched => (sides.source.clone(), row_id.is_null()),
                When::NotMatchedBySource => (sides.target.clone(), !has_source.clone()),
            };
            let condition =
                clause.condition.as_ref().map(|condition| block.filter_condition(&condition.expr)).transpose()?;
            tests.push(match condition {
                // Filtering first lets the scan skip files.
                Some(condition) if change.source.is_none() => {
                    plan = block.filter(plan, condition)?;
                    lit(true)
                }
                // The condition must not be evaluated, and perhaps fail, on another kind of row.
                Some(condition) => {
                    site.case(vec![(applies, Typed::boolean(condition))], Typed::boolean(lit(false)))?.expr
                }
                None if change.source.is_none() => lit(true),
                None => applies,
            });
            rows.push(block.new_row(clause, &sides).map_err(|error| error.at(clause.span))?);
        }
        let numbered = tests.into_iter().zip(0..).map(|(test, at)| (test, Typed::int(at))).collect();
        let chosen = block.attribute("clause", site.case(numbered, Typed::null(Type::Int))?).typed();
        let mut values = Vec::new();
        for (at, column) in table.columns.iter().enumerate() {
            let branches = rows
                .iter()
                .zip(0..)
                .filter_map(|(row, clause)| Some((chosen.expr.clone().eq(lit(clause)), row.as_ref()?[at].clone())));
            let (mut branches, nothing) = (branches.collect_vec(), Typed::null(column.ty.clone()));
            let value = match branches.len() {
                0 => nothing,
                _ if change.source.is_none() => branches.remove(0).1,
                // As with `SET *` and `INSERT *`. Planning a CASE for each column of a wide table takes seconds.
                _ if branches
                    .iter()
                    .map(|(_, value)| value.expr.try_as_col())
                    .all_equal_value()
                    .is_ok_and(|all| all.is_some()) =>
                {
                    branches.remove(0).1
                }
                _ => site.case(branches, nothing)?,
            };
            values.push((column.column.clone(), value));
        }
        let counts_matches = change.clauses.iter().any(|clause| clause.when == When::Matched);
        let is_wanted: Expr = if counts_matches { chosen.is_not_null().or(is_matched) } else { chosen.is_not_null() };
        if change.source.is_some() {
            plan = plan::filter(block.provide(plan, ids_in(&is_wanted).collect_vec())?, vec![is_wanted])?;
        }
        values.extend([("row".into(), row_id), ("clause".into(), chosen)]);
        let plan = block.provide(plan, values.iter().flat_map(|(_, value)| ids_in(&value.expr)).collect_vec())?;
        let relation = self.output(plan, values)?;
        self.ctes.truncate(outer_ctes);
        self.finish(relation)
    }
}

/// True for every row.
fn counting(count: Arc<AtomicU64>) -> Expr {
    let kernel = Kernel::new("source_row", String::new(), move |args: &Args| {
        count.fetch_add(args.rows as u64, Ordering::Relaxed);
        Ok(Arc::new(BooleanArray::from(vec![true; args.rows])) as ArrayRef)
    });
    Typed::apply(kernel.volatile(), Vec::new(), Type::Boolean).expr
}

/// With the source on the left.
fn join_type(clauses: &[Clause]) -> JoinType {
    let has = |when| clauses.iter().any(|clause| clause.when == when);
    match (has(When::NotMatched), has(When::NotMatchedBySource)) {
        (true, true) => JoinType::Full,
        (true, false) => JoinType::Left,
        (false, true) => JoinType::Right,
        (false, false) => JoinType::Inner,
    }
}

impl Block<'_, '_> {
    /// The value of each of the table's columns, or `None` for a delete.
    fn new_row(&mut self, clause: &Clause, sides: &Sides) -> Result<Option<Vec<Typed>>> {
        let (Action::Update(given) | Action::Insert(given)) = &clause.action else { return Ok(None) };
        let mut settings: Vec<Vec<Setting>> = vec![Vec::new(); sides.target.len()];
        for (name, value) in given.iter().flatten() {
            let found = lookup::find(&sides.target, &name.parts)
                .and_then(|found| found.ok_or_else(|| lookup::unresolved(&sides.target, &name.parts)));
            let (column, fields) = found.map_err(|error| error.at(name.span))?;
            let at = sides.target.iter().position(|other| other.id == column.id).unwrap_or_default();
            if settings[at].iter().any(|(other, _)| other.iter().zip(fields).all(|(a, b)| same_name(a, b))) {
                bail!(name.span => "DELTA_CONFLICT_SET_COLUMN", "{name} is set more than once.");
            }
            settings[at].push((fields.to_vec(), self.expr(value)?));
        }
        for (column, settings) in sides.table.columns.iter().zip(&mut settings).filter(|_| given.is_none()) {
            match lookup::find(&sides.source, std::slice::from_ref(&column.column))? {
                Some((found, _)) => settings.push((Vec::new(), found.typed())),
                None if sides.table.evolves_schema => {}
                None => bail!(
                    "DELTA_MERGE_UNRESOLVED_EXPRESSION",
                    "* takes every column from the source, which has no `{}`.",
                    column.column
                ),
            }
        }
        let site = self.site(clause.span);
        let value = |((old, column), settings): ((&Attribute, &Assignment), Vec<Setting>)| {
            let old =
                if matches!(clause.action, Action::Insert(_)) { Typed::null(old.ty.clone()) } else { old.typed() };
            if settings.is_empty() {
                Ok(old)
            } else {
                column.fit(&site, with_settings(&site, old, settings, &column.column)?)
            }
        };
        sides.target.iter().zip(&sides.table.columns).zip(settings).map(value).collect::<Result<_>>().map(Some)
    }
}

fn with_settings(site: &Site, old: Typed, mut settings: Vec<Setting>, column: &str) -> Result<Typed> {
    match settings.first() {
        None => return Ok(old),
        Some((path, _)) if path.is_empty() => return stored_by_name(site, settings.remove(0).1, &old.ty, column),
        Some(_) => {}
    }
    let Type::Struct(fields) = &old.ty else {
        bail!(
            "DELTA_UNSUPPORTED_FIELD_UPDATE_NON_STRUCT",
            "Only a struct's fields can be set, and `{column}` holds {}.",
            old.ty.sql()
        );
    };
    settings.iter().try_for_each(|(path, _)| site.field(old.clone(), &path[0]).map(drop))?;
    let field = |(at, field): (usize, &crate::StructField)| {
        let own = settings.iter().filter(|(path, _)| same_name(&path[0], &field.name));
        let own = own.map(|(path, value)| (path[1..].to_vec(), value.clone())).collect();
        Ok((field.name.clone(), with_settings(site, site.field_at(old.copied()?, at), own, column)?))
    };
    Ok(site.structure(fields.iter().enumerate().map(field).collect::<Result<_>>()?))
}
