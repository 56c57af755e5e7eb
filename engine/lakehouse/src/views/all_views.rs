//! Every view of either kind, with the names that its own query mentions.

use super::graph::{check_acyclic, mentions, upstream_first};
use super::query_of;
use crate::catalog::{Object, TableName};
use crate::error::{Error, Result};
use crate::job::Job;
use std::collections::{BTreeMap, HashSet};

#[derive(Default)]
pub(crate) struct Definitions {
    objects: BTreeMap<TableName, Object>,
    pub reads: BTreeMap<TableName, Vec<TableName>>,
}

impl Definitions {
    pub async fn of(job: &Job) -> Result<Self> {
        let mut all = Self::default();
        for (name, object) in job.pins.all(None).await? {
            let Ok(object) = object else { continue };
            if let Ok(Some(query)) = query_of(&name, &object) {
                all.reads.insert(name.clone(), mentions(job, &query));
                all.objects.insert(name, object);
            }
        }
        Ok(all)
    }

    /// The views that depend on themselves.
    pub async fn cycles(&self, job: &Job) -> Vec<(TableName, Error)> {
        let (mut placed, mut found) = (HashSet::new(), Vec::new());
        for (name, object) in self.upstream_first() {
            if !self.reads[name].iter().any(|source| self.reads.contains_key(source) && !placed.contains(source)) {
                placed.insert(name);
            } else if let Ok(Some(query)) = query_of(name, object) {
                found.extend(check_acyclic(job, name, &query).await.err().map(|error| (name.clone(), error)));
            }
        }
        found
    }

    pub fn upstream_first(&self) -> Vec<(&TableName, &Object)> {
        let parents =
            |name: &TableName| self.reads[name].iter().filter(|source| self.reads.contains_key(source)).collect();
        upstream_first(self.reads.keys().collect(), parents)
            .into_iter()
            .map(|name| (name, &self.objects[name]))
            .collect()
    }
}
