//! Who reads whom. It comes from the parsed definitions, so it holds even for a view that no longer resolves.

use super::{LakeView, query_of};
use crate::catalog::{Object, StoredQuery, TableName};
use crate::error::{Result, bail};
use crate::job::Job;
use crate::system;
use itertools::Itertools;
use mlv_api::ObjectKind;
use mlv_spark::ast::Reference;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

#[derive(Default)]
pub(crate) struct Graph {
    pub views: BTreeMap<TableName, Node>,
}

pub(crate) struct Node {
    pub view: LakeView,
    /// The tables and lake views that it reads, directly or through plain views.
    pub sources: BTreeMap<TableName, ObjectKind>,
}

/// The names that a query itself mentions.
pub(crate) fn mentions(job: &Job, query: &StoredQuery) -> Vec<TableName> {
    let (Ok(parsed), Ok(context)) = (query.parse(), query.context()) else { return Vec::new() };
    let names = parsed
        .tables
        .iter()
        .filter_map(Reference::table)
        .filter_map(|name| TableName::resolve(&name, &job.lake.name, &context).ok());
    names.unique().collect()
}

impl Graph {
    pub async fn of_lake(job: &Job) -> Result<Self> {
        Self::of_schema(job, None).await
    }

    pub async fn of_schema(job: &Job, schema: Option<&str>) -> Result<Self> {
        let mut graph = Self::default();
        for (name, object) in job.pins.all(schema).await? {
            let view = object.and_then(|object| {
                if let Object::Table(snapshot) = object { LakeView::of(&name, &snapshot) } else { Ok(None) }
            });
            match view {
                Ok(Some(view)) => graph.add(job, view).await,
                Ok(None) => {}
                Err(error) => job.notice(format!("Left out, because it cannot be read. {}", error.0.message)),
            }
        }
        Ok(graph)
    }

    /// Also pins the view's sources.
    pub async fn add(&mut self, job: &Job, view: LakeView) {
        let (mut pending, mut seen, mut sources) =
            (mentions(job, &view.definition.query), BTreeSet::new(), BTreeMap::new());
        pending.extend(view.definition.folder_name(job));
        while let Some(name) = pending.pop() {
            if !seen.insert(name.clone()) {
                continue;
            }
            match job.pins.get(&name).await {
                Ok(Some(Object::View(plain))) => pending.extend(mentions(job, &plain.query)),
                _ if name.is_files() => drop(sources.insert(name, ObjectKind::Files)),
                Ok(Some(_)) if name.is_path() => drop(sources.insert(name, ObjectKind::Table)),
                Ok(Some(table)) => drop(sources.insert(name, table.kind())),
                Ok(None) if name.schema != system::SCHEMA => drop(sources.insert(name, ObjectKind::Missing)),
                _ => drop(sources.insert(name, ObjectKind::Table)),
            }
        }
        self.views.insert(view.name.clone(), Node { view, sources });
    }

    /// Adds every lake view that those in the graph depend on.
    pub async fn add_upstream(&mut self, job: &Job) -> Result<()> {
        let mut pending = self.views.keys().cloned().collect_vec();
        while let Some(name) = pending.pop() {
            for (source, kind) in self.views[&name].sources.clone() {
                if kind == ObjectKind::MaterializedLakeView && !self.views.contains_key(&source) {
                    self.add(job, LakeView::require(job, &source).await?).await;
                    pending.push(source);
                }
            }
        }
        Ok(())
    }

    /// The views in this graph that a view reads.
    pub fn parents<'a>(&'a self, name: &TableName) -> impl Iterator<Item = &'a TableName> + use<'a> {
        self.views[name].sources.keys().filter(|source| self.views.contains_key(source))
    }

    /// Upstream first. Views on a cycle, which only racing writers or another tool can make, come last.
    pub fn order(&self) -> Vec<&TableName> {
        upstream_first(self.views.keys().collect(), |name| self.parents(name).collect())
    }
}

/// Those on a cycle come last.
pub(super) fn upstream_first<'a>(
    names: Vec<&'a TableName>,
    parents: impl Fn(&TableName) -> Vec<&'a TableName>,
) -> Vec<&'a TableName> {
    let mut waiting: HashMap<&TableName, usize> = names.iter().map(|name| (*name, parents(name).len())).collect();
    let children =
        names.iter().flat_map(|name| parents(name).into_iter().map(|parent| (parent, *name))).into_group_map();
    let mut order = names.iter().copied().filter(|name| waiting[name] == 0).collect_vec();
    let mut next = 0;
    while let Some(name) = order.get(next) {
        for child in children.get(name).into_iter().flatten() {
            waiting.entry(child).and_modify(|count| *count -= 1);
            order.extend((waiting[child] == 0).then_some(child));
        }
        next += 1;
    }
    order.extend(names.into_iter().filter(|name| waiting[name] > 0));
    order
}

pub(crate) async fn check_acyclic(job: &Job, name: &TableName, query: &StoredQuery) -> Result<()> {
    check_acyclic_without(job, name, query, name).await
}

/// Refuses to give `name` this query if it would then read itself, once `vacated` is gone.
pub(crate) async fn check_acyclic_without(
    job: &Job,
    name: &TableName,
    query: &StoredQuery,
    vacated: &TableName,
) -> Result<()> {
    let mut reader_of: HashMap<TableName, TableName> = HashMap::new();
    let mut pending = VecDeque::from([(name.clone(), query.clone())]);
    while let Some((reader, query)) = pending.pop_front() {
        for source in mentions(job, &query) {
            if source == *name {
                let path = std::iter::successors(Some(&reader), |step| reader_of.get(step)).collect_vec();
                bail!(
                    "MLV_CYCLE",
                    "{name} would depend on itself: {} reads {name}.",
                    path.iter().rev().join(" reads ")
                );
            }
            if source != *vacated && !reader_of.contains_key(&source) {
                reader_of.insert(source.clone(), reader.clone());
                let object = job.pins.get(&source).await.ok().flatten();
                pending.extend(object.and_then(|object| query_of(&source, &object).ok()?).map(|query| (source, query)));
            }
        }
    }
    Ok(())
}

/// Each view of either kind, outside `names`, with the one of them that it mentions.
pub(crate) async fn readers_of(job: &Job, names: &[TableName]) -> Result<Vec<(TableName, TableName)>> {
    let (names, mut readers) = (BTreeSet::from_iter(names), Vec::new());
    for (reader, object) in job.pins.all(None).await?.into_iter().filter(|(reader, _)| !names.contains(reader)) {
        let query = object.and_then(|object| query_of(&reader, &object)).ok().flatten();
        let read = query.iter().flat_map(|query| mentions(job, query)).filter(|source| names.contains(source));
        readers.extend(read.map(|source| (reader.clone(), source)));
    }
    Ok(readers)
}
