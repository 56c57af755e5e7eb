//! Compares a rehearsed project with the lake.

use super::items::Item;
use super::order::Role;
use crate::catalog::{Object, StoredQuery, TableName};
use crate::error::Result;
use crate::job::Job;
use crate::planning::Sources;
use crate::rows::Listing;
use crate::statements::{Outcome, table_of, user_properties};
use crate::views::{self, Definitions, LakeView, Recipe};
use crate::write::columns_of;
use itertools::Itertools;
use mlv_delta::Snapshot;
use mlv_spark::Settings;
use mlv_spark::ast::{Alteration, Statement};
use std::collections::{HashMap, HashSet};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Change {
    New,
    Changed,
    /// Something that it reads is new or changed, so it is refreshed.
    Affected,
    Unchanged,
    Dropped,
    /// The lake has it and the files do not.
    Kept,
}

pub(super) struct Step {
    pub name: TableName,
    pub kind: &'static str,
    pub change: Change,
    pub reason: String,
    /// The statement that makes the change.
    pub item: Option<Item>,
    pub columns: Option<String>,
    /// Added and removed.
    pub rows: Option<(u64, u64)>,
}

impl Step {
    pub fn new(name: &TableName, kind: &'static str, change: Change, reason: impl Into<String>) -> Self {
        Self { name: name.clone(), kind, change, reason: reason.into(), item: None, columns: None, rows: None }
    }
}

/// Whether `apply` carries the statement out. It never loads, changes or drops a table's rows.
pub(super) fn is_definition(statement: &Statement) -> bool {
    match statement {
        Statement::CreateView(create) => !create.temporary,
        Statement::CreateSchema { .. } | Statement::CreateTable(_) | Statement::CreateLakeView(_) => true,
        Statement::CreateShortcut(_) | Statement::Alter(..) => true,
        _ => false,
    }
}

/// In the order in which they are to be taken. `wanted` sees the lake as the files would have it.
pub(super) async fn steps(real: &Job, wanted: &Job, items: &[Item], broken: &[TableName]) -> Result<Vec<Step>> {
    let (definitions, mut steps) = (Definitions::of(wanted).await?, Vec::new());
    let (mut touched, mut seen) = (HashSet::new(), HashSet::new());
    let affected = |name: &TableName, touched: &HashSet<TableName>| {
        let source = definitions.reads.get(name)?.iter().find(|source| touched.contains(*source))?;
        Some((Change::Affected, format!("it reads {source}")))
    };
    for item in items.iter().filter(|item| item.statement.as_ref().is_ok_and(is_definition)) {
        let Some(name) = Role::of(real, item).target else { continue };
        let is_alteration = matches!(item.statement, Ok(Statement::Alter(..)));
        let is_first = seen.insert(name.clone());
        let (kind, (change, reason)) = if name.name.is_empty() {
            let is_new = is_first && real.pins.require_schema(&name.schema).await.is_err();
            ("schema", (if is_new { Change::New } else { Change::Unchanged }, String::new()))
        } else {
            let Some(new) = wanted.pins.get(&name).await? else { continue };
            let verdict = match real.pins.get(&name).await? {
                None if is_first => (Change::New, String::new()),
                None => (Change::Changed, "ALTER TABLE".into()),
                Some(_)
                    if is_alteration
                        && !matches!(item.statement, Ok(Statement::Alter(_, Alteration::SetProperties(_)))) =>
                {
                    continue;
                }
                Some(old) => match differences(real, &name, &old, &new)? {
                    parts if !parts.is_empty() && (is_alteration || new.kind() != mlv_api::ObjectKind::Table) => {
                        (Change::Changed, format!("its {}", parts.join(", ")))
                    }
                    _ => affected(&name, &touched)
                        .or(behind(real, &definitions, &name, &old, &new).await?)
                        .unwrap_or((Change::Unchanged, String::new())),
                },
            };
            (new.kind().label(), verdict)
        };
        touched.extend((change != Change::Unchanged && !is_alteration).then(|| name.clone()));
        if change != Change::Unchanged || (is_first && kind != "schema") {
            steps.push(Step { item: Some(item.clone()), ..Step::new(&name, kind, change, reason) });
        }
    }
    for (name, object) in definitions.upstream_first().into_iter().filter(|(name, _)| !seen.contains(name)) {
        let (change, reason) = match affected(name, &touched) {
            _ if broken.contains(name) => (Change::Kept, "it will no longer refresh".into()),
            Some(verdict) => verdict,
            None => (Change::Kept, "the files have no definition of it".into()),
        };
        touched.extend((change == Change::Affected).then(|| name.clone()));
        steps.push(Step::new(name, object.kind().label(), change, reason));
    }
    Ok(steps)
}

/// A view that it reads has changed since its last refresh, as when an earlier apply stopped before it.
async fn behind(
    job: &Job,
    views: &Definitions,
    name: &TableName,
    old: &Object,
    new: &Object,
) -> Result<Option<(Change, String)>> {
    let (Object::Table(table), Object::Table(wanted)) = (old, new) else { return Ok(None) };
    let Some(view) = LakeView::of(name, table)? else { return Ok(None) };
    if table.schema.logical != wanted.schema.logical {
        return Ok(Some((Change::Affected, "its sources' columns have changed".into())));
    }
    let query = &view.definition.query;
    let now = Sources::fetch(job, &query.parse()?.tables, &query.context()?).await.versions().await?;
    let mut parents =
        views.reads[name].iter().filter(|source| views.reads.contains_key(source)).map(ToString::to_string);
    let ahead = parents.find(|parent| now.get(parent) != view.state.sources.get(parent));
    Ok(ahead.map(|parent| (Change::Affected, format!("it is behind {parent}"))))
}

/// The case of any other word may be that of a column or a field.
const KEYWORDS: &str = "all and anti as asc between by case cross desc distinct else end except exists false from full \
    group having in inner intersect interval is join lateral left like limit not null on or order outer over partition \
    right select semi then true union using when where with";

fn is_same_sql(old: &str, new: &str) -> bool {
    let (old, new) = (mlv_spark::words(old), mlv_spark::words(new));
    let is_caseless =
        |at: usize| old.get(at + 1) == Some(&"(") || KEYWORDS.split(' ').any(|it| it.eq_ignore_ascii_case(old[at]));
    let is_same = |at: usize| old[at] == new[at] || (old[at].eq_ignore_ascii_case(new[at]) && is_caseless(at));
    old.len() == new.len() && (0..old.len()).all(is_same)
}

fn is_same_query(job: &Job, old: &StoredQuery, new: &StoredQuery) -> bool {
    let settings = |query: &StoredQuery| {
        query.settings.clone().into_iter().filter(|(key, _)| !key.starts_with(Settings::LAKEHOUSE)).collect_vec()
    };
    is_same_sql(&old.text, &new.text)
        && settings(old) == settings(new)
        && views::mentions(job, old) == views::mentions(job, new)
}

fn differences(job: &Job, name: &TableName, old: &Object, new: &Object) -> Result<Vec<&'static str>> {
    let mut same = Vec::new();
    match (old, new) {
        (Object::View(old), Object::View(new)) => same.extend([
            ("query", is_same_query(job, &old.query, &new.query) && old.columns == new.columns),
            ("comment", old.comment == new.comment),
            ("properties", old.properties == new.properties),
        ]),
        (Object::Shortcut(old), Object::Shortcut(new)) => {
            same.push(("address", (&old.address, &old.secret) == (&new.address, &new.secret)))
        }
        (Object::Table(old), Object::Table(new)) => {
            if let Some((old_view, new_view)) = LakeView::of(name, old)?.zip(LakeView::of(name, new)?) {
                let (a, b) = (&old_view.definition, &new_view.definition);
                let checks_match = a.constraints.len() == b.constraints.len()
                    && a.constraints
                        .iter()
                        .zip(&b.constraints)
                        .all(|(a, b)| (&a.name, a.drops) == (&b.name, b.drops) && is_same_sql(&a.check, &b.check));
                same.extend([
                    ("query", is_same_query(job, &a.query, &b.query)),
                    ("constraints", checks_match),
                    ("hint", a.hint == b.hint),
                    ("files", a.files == b.files),
                ]);
            }
            same.extend([
                ("partitioning", old.metadata.partition_columns == new.metadata.partition_columns),
                ("comment", old.metadata.description == new.metadata.description),
                ("properties", user_properties(old) == user_properties(new)),
            ]);
        }
        _ => same.push(("kind", false)),
    }
    Ok(same.into_iter().filter_map(|(part, is_same)| (!is_same).then_some(part)).collect())
}

/// Computes each lake view that would be made or refreshed, in memory, and notes how it differs from the stored one.
pub(super) async fn compare_rows(real: &Job, wanted: &Job, steps: &mut [Step]) -> Result<()> {
    let trial = Job { listener: wanted.listener.clone(), ..real.repinned() };
    for step in steps.iter_mut().filter(|it| matches!(it.change, Change::New | Change::Changed | Change::Affected)) {
        let Some(mut object) = wanted.pins.get(&step.name).await? else { continue };
        if let Object::Table(empty) = &object
            && let Some(view) = LakeView::of(&step.name, empty)?
        {
            let computed = async { Recipe::of(&trial, &view).await?.compute(&trial, &view).await?.rows };
            let new = computed.await.map_err(|error| error.within(format_args!("{} would fail", step.name)))?;
            step.rows = Some((new.row_count().unwrap_or(0), 0));
            if let Some(Object::Table(old)) = real.pins.get(&step.name).await? {
                step.columns = Some(column_changes(&old, &new)).filter(|changes| !changes.is_empty());
                step.rows = Some(views::Difference::between(&trial, &old, &new, true).await?.counts());
            }
            object = Object::Table(new);
        }
        if let Some(item) = &step.item
            && let Ok(Statement::CreateTable(create)) = &item.statement
            && let (target, Some(plan)) = table_of(&item.job(&trial), step.name.clone(), None, create).await?
        {
            object = Object::Table(target.in_memory(&trial, Some((&plan, None))).await?);
        }
        trial.pins.imagine(step.name.clone(), Some(object)).await?;
    }
    Ok(())
}

fn column_changes(old: &Snapshot, new: &Snapshot) -> String {
    let columns = |table: &Snapshot| {
        columns_of(&table.schema).into_iter().map(|column| (column.name, column.ty.to_string())).collect_vec()
    };
    let (old, new) = (columns(old), columns(new));
    let (before, after): (HashMap<_, _>, HashMap<_, _>) =
        (old.iter().cloned().collect(), new.iter().cloned().collect());
    let changed = new.iter().filter_map(|(name, ty)| match before.get(name) {
        None => Some(format!("+{name} {ty}")),
        Some(was) => (was != ty).then(|| format!("{name} {was} → {ty}")),
    });
    changed
        .chain(old.iter().filter(|(name, _)| !after.contains_key(name)).map(|(name, _)| format!("-{name}")))
        .join(", ")
}

pub(super) fn listing(steps: &[Step], with_rows: bool) -> Result<Outcome> {
    let word = |change: Change| format!("{change:?}").to_lowercase();
    let mut listing = Listing::of(steps)
        .column("name", |step| match step.name.name.is_empty() {
            true => mlv_spark::quote_identifier(&step.name.schema).into_owned(),
            false => step.name.to_string(),
        })
        .column("type", |step| step.kind.to_owned())
        .column("change", |step| word(step.change))
        .column("reason", |step| step.reason.clone());
    if with_rows {
        listing = listing
            .column("columns", |step| step.columns.clone())
            .column("rows_added", |step| step.rows.map(|rows| rows.0))
            .column("rows_removed", |step| step.rows.map(|rows| rows.1));
    }
    let counts = [Change::New, Change::Changed, Change::Affected, Change::Unchanged, Change::Dropped, Change::Kept]
        .map(|change| (steps.iter().filter(|step| step.change == change).count(), word(change)));
    let counts =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).join(", ");
    let message = format!("The plan: {}", if counts.is_empty() { "nothing is defined" } else { &counts });
    Ok(Outcome { message: Some(message), ..listing.finish()?.into() })
}
