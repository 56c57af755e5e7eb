//! Every view of either kind, with the names that its own query mentions.

use super::graph::{mentions, upstream_first};
use super::query_of;
use crate::catalog::{Object, TableName};
use crate::error::Result;
use crate::job::Job;
use std::collections::BTreeMap;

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

    pub fn upstream_first(&self) -> Vec<(&TableName, &Object)> {
        let parents =
            |name: &TableName| self.reads[name].iter().filter(|source| self.reads.contains_key(source)).collect();
        upstream_first(self.reads.keys().collect(), parents)
            .into_iter()
            .map(|name| (name, &self.objects[name]))
            .collect()
    }
}
