//! Puts statements after those that make what they read, and otherwise leaves them in their files' order.

use super::items::Item;
use crate::catalog::{TableName, schema_name};
use crate::error::Error;
use crate::job::Job;
use itertools::Itertools;
use mlv_api::{Finding, Severity};
use mlv_spark::ast::{Expected, IfExists, Name, Reference, Statement};
use std::collections::{HashMap, HashSet};

/// What a statement does to a name. A schema's has no table, and a temporary view's no schema.
pub(super) struct Role {
    pub target: Option<TableName>,
    pub creates: bool,
    pub is_view: bool,
    pub reads: Vec<TableName>,
}

fn references(statement: &Statement) -> Vec<Name> {
    let named = |tables: &[Reference]| tables.iter().filter_map(Reference::table).collect_vec();
    match statement {
        Statement::Query(query) | Statement::Explain(query) | Statement::DescribeQuery(query) => named(&query.tables),
        Statement::CreateTable(create) => create.query.iter().flat_map(|query| named(&query.tables)).collect(),
        Statement::CreateView(create) => named(&create.query.tables),
        Statement::CreateLakeView(create) | Statement::ValidateDefinition(create) => named(&create.query.tables),
        Statement::Insert(insert) => [named(&insert.query.tables), vec![insert.table.clone()]].concat(),
        Statement::Change(change) => [named(&change.tables), vec![change.table.clone()]].concat(),
        Statement::CopyInto(copy) => vec![copy.table.clone()],
        Statement::Alter(name, _) | Statement::Truncate(name) | Statement::Validate(name) => vec![name.clone()],
        Statement::Refresh(mlv_spark::ast::Refresh {
            scope: mlv_spark::ast::RefreshScope::Views { names, .. },
            ..
        }) => names.clone(),
        Statement::Test(test) => {
            let expected = test.expectations.iter().flat_map(|it| match &it.expected {
                Expected::Rows(rows) => [named(&rows.query.tables), vec![it.view.clone()]].concat(),
                _ => vec![it.view.clone()],
            });
            test.given.iter().map(|(name, _)| name.clone()).chain(expected).collect()
        }
        _ => Vec::new(),
    }
}

impl Role {
    pub fn of(job: &Job, item: &Item) -> Self {
        let table = |name: &Name| TableName::resolve(name, &job.lake.name, &item.context).ok();
        let schema = |name: &Name| Some(TableName::new(&schema_name(name, &job.lake.name, &item.context).ok()?, ""));
        let temporary = |name: &Name| name.parts.iter().exactly_one().ok().map(|only| TableName::new("", only));
        let Ok(statement) = &item.statement else {
            // Its readers are then not blamed for its mistake.
            let target = mlv_spark::created_name(&item.excerpt.text[item.span.start..item.span.end]);
            return Self { creates: true, target: target.as_ref().and_then(table), is_view: false, reads: Vec::new() };
        };
        let (target, creates) = match statement {
            Statement::CreateSchema { name, .. } => (schema(name), true),
            Statement::DropSchema { name, .. } => (schema(name), false),
            Statement::CreateView(create) if create.temporary => (temporary(&create.name), true),
            Statement::CreateView(create) => (table(&create.name), true),
            Statement::CreateLakeView(create) => (table(&create.name), true),
            Statement::CreateTable(create) => (table(&create.name), true),
            Statement::CreateShortcut(create) => (table(&create.name), true),
            Statement::Insert(insert) => (table(&insert.table), false),
            Statement::Change(change) => (table(&change.table), false),
            Statement::CopyInto(copy) => (table(&copy.table), false),
            Statement::Drop { name, .. }
            | Statement::Rename { name, .. }
            | Statement::Alter(name, _)
            | Statement::Truncate(name) => (table(name), false),
            _ => (None, false),
        };
        let schemas = target
            .iter()
            .map(|it| &it.schema)
            .chain([&item.context.schema])
            .map(|it| TableName::new(it, ""))
            .filter(|it| Some(it) != target.as_ref());
        let names = references(statement).into_iter().flat_map(|name| [temporary(&name), table(&name)]).flatten();
        let is_view = matches!(statement, Statement::CreateView(_) | Statement::CreateLakeView(_));
        let reads = schemas.chain(names).unique().collect();
        Self { reads, target, creates, is_view }
    }
}

/// Only the definition that each name is left with counts.
pub(super) fn last_definitions(job: &Job, items: Vec<Item>, findings: &mut Vec<Finding>) -> Vec<Item> {
    let (mut kept, mut defined) = (Vec::<Option<Item>>::new(), HashMap::<TableName, (usize, bool)>::new());
    for item in items {
        let role = Role::of(job, &item);
        let name = role.target.filter(|it| !it.name.is_empty() && !it.schema.is_empty() && item.statement.is_ok());
        let earlier = name.as_ref().and_then(|name| defined.get(name)).copied();
        let other = earlier.and_then(|(at, _)| kept[at].as_ref()).map(|other| other.file.clone());
        let if_exists = match &item.statement {
            Ok(Statement::Drop { .. } | Statement::DropSchema { .. }) => {
                // It undoes a definition in its own file only.
                earlier.filter(|_| other == Some(item.file)).into_iter().for_each(|(at, _)| kept[at] = None);
                continue;
            }
            Ok(Statement::CreateLakeView(create)) => create.if_exists,
            Ok(Statement::CreateView(create)) => create.if_exists,
            Ok(Statement::CreateTable(create)) => create.if_exists,
            _ => IfExists::Fail,
        };
        match (name.filter(|_| role.creates), earlier.zip(other)) {
            (Some(name), Some(((_, was_view), other))) if (role.is_view || was_view) && other != item.file => {
                let error = Error::new("MLV_DEFINED_TWICE", format!("{name} is also defined in {other}."));
                findings.push(item.finding(Severity::Error, error.with_help("Keep one of the two.")));
                continue;
            }
            (Some(_), Some(_)) if if_exists == IfExists::Skip => continue,
            (Some(name), _) => {
                earlier.into_iter().for_each(|(at, _)| kept[at] = None);
                defined.insert(name, (kept.len(), role.is_view));
            }
            (None, _) => {}
        }
        kept.push(Some(item));
    }
    kept.into_iter().flatten().collect()
}

/// A statement that reads one of `existing` before it is made again means the one that is there, unless both are views.
/// Also gives an error for each view that depends on itself.
pub(super) fn ordered(job: &Job, items: Vec<Item>, existing: &HashSet<TableName>) -> (Vec<Item>, Vec<Finding>) {
    let roles = items.iter().map(|item| Role::of(job, item)).collect_vec();
    let writers = roles.iter().enumerate().filter_map(|(at, role)| Some((role.target.as_ref()?, at))).into_group_map();
    let needs = |at: usize| {
        let (role, mut needed) = (&roles[at], Vec::new());
        for (name, writers) in role.reads.iter().chain(&role.target).filter_map(|name| Some((name, writers.get(name)?)))
        {
            let is_first_creator =
                writers.iter().find(|writer| roles[**writer].creates) == Some(&at) && !existing.contains(name);
            if is_first_creator {
                // Whatever else comes before it needs the name to exist.
                let is_drop = |writer: &&usize| {
                    matches!(items[**writer].statement, Ok(Statement::Drop { .. } | Statement::DropSchema { .. }))
                };
                needed.extend(writers.iter().take_while(|writer| **writer < at).filter(is_drop));
                continue;
            }
            let earlier = &writers[..writers.partition_point(|writer| *writer < at)];
            let is_wanted = |creator: &usize| !existing.contains(name) || (role.is_view && roles[*creator].is_view);
            let creator = writers.iter().find(|writer| roles[**writer].creates).filter(|creator| **creator > at);
            match creator
                .filter(|it| is_wanted(it) && (Some(name) != role.target.as_ref() || role.reads.contains(name)))
            {
                Some(creator) if Some(name) == role.target.as_ref() || name.name.is_empty() => needed.push(*creator),
                Some(_) => needed.extend(writers),
                // Files have no order among themselves, so a view waits for the rows that another one loads.
                None => {
                    let is_load = |writer: &&usize| {
                        matches!(items[**writer].statement, Ok(Statement::Insert(_) | Statement::CopyInto(_)))
                            && items[**writer].file != items[at].file
                    };
                    needed.extend(
                        earlier.last().into_iter().chain(writers.iter().filter(|it| role.is_view && is_load(it))),
                    )
                }
            }
        }
        needed.extend(role.target.iter().filter(|name| role.is_view && role.reads.contains(name)).map(|_| at));
        needed.into_iter().rev().collect_vec()
    };
    let (mut ranks, mut is_open) = (vec![None; items.len()], vec![false; items.len()]);
    let (mut cycles, mut count) = (Vec::new(), 0);
    for first in 0..items.len() {
        let mut path: Vec<(usize, Vec<usize>)> = Vec::new();
        let mut next = Some(first);
        while next.is_some() || !path.is_empty() {
            match next {
                Some(at) if ranks[at].is_some() => {}
                Some(at) if is_open[at] => {
                    let cycle = path.iter().map(|(step, _)| *step).skip_while(|step| *step != at).collect_vec();
                    if cycle.iter().all(|step| roles[*step].is_view) {
                        let names = cycle.iter().chain([&at]).filter_map(|step| roles[*step].target.as_ref());
                        let message = format!("A view would depend on itself: {}.", names.format(" reads "));
                        cycles.push(items[at].finding(Severity::Error, Error::new("MLV_CYCLE", message)));
                    }
                }
                Some(at) => {
                    is_open[at] = true;
                    path.push((at, needs(at)));
                }
                None => {
                    path.pop().into_iter().for_each(|(at, _)| (ranks[at], count) = (Some(count), count + 1));
                }
            }
            next = path.last_mut().and_then(|(_, needed)| needed.pop());
        }
    }
    (ranks.into_iter().zip(items).sorted_by_key(|(rank, _)| *rank).map(|(_, item)| item).collect(), cycles)
}
