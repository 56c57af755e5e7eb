use crate::actions::{Action, DeletionVector, DomainMetadata, Remove, Txn};
use crate::{Add, Error, FileStats, Metadata, Protocol, Result, Schema, Table};
use chrono::{DateTime, Utc};
use object_store::ObjectMeta;
use percent_encoding::percent_decode_str;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// A table as it stood at one version.
#[derive(Debug)]
pub struct Snapshot {
    pub table: Table,
    pub version: u64,
    pub protocol: Protocol,
    pub metadata: Metadata,
    pub schema: Arc<Schema>,
    /// In the order that they were added, so that an unsorted query gives rows as they went in.
    files: Vec<Arc<Add>>,
    pub(crate) tombstones: HashMap<FileKey, Arc<Remove>>,
    pub(crate) transactions: BTreeMap<String, Txn>,
    pub(crate) domains: BTreeMap<String, DomainMetadata>,
    /// The size and time of this version's log file, which tell it from a table made anew in its place.
    commit_stamp: Option<(u64, DateTime<Utc>)>,
}

type FileKey = (String, Option<DeletionVector>);

impl Snapshot {
    pub fn files(&self) -> &[Arc<Add>] {
        &self.files
    }

    /// The version that an application last recorded with a `txn` action.
    pub fn app_version(&self, app_id: &str) -> Option<i64> {
        self.transactions.get(app_id).map(|txn| txn.version)
    }

    /// The number of rows, where every file has statistics.
    pub fn row_count(&self) -> Option<u64> {
        let live_rows = |file: &Arc<Add>| {
            let deleted = file.deletion_vector.as_ref().map_or(0, |vector| vector.cardinality as u64);
            FileStats::of(file).num_records?.checked_sub(deleted)
        };
        self.files.iter().map(live_rows).try_fold(0u64, |total, rows| total.checked_add(rows?))
    }

    /// The partitions that hold rows, as `column=value/column=value`, in order.
    pub fn partitions(&self) -> Vec<String> {
        let name = |file: &Arc<Add>| {
            let part = |at: &usize| {
                let value =
                    file.partition_values.get(self.schema.physical.field(*at).name()).and_then(Option::as_deref);
                crate::partition::folder(&self.schema.fields[*at].name, value)
            };
            self.schema.partition_indices.iter().map(part).collect::<Vec<_>>().join("/")
        };
        std::collections::BTreeSet::from_iter(self.files.iter().map(name)).into_iter().collect()
    }

    pub(crate) fn was_read_from(&self, commit: &ObjectMeta) -> bool {
        self.commit_stamp == Some((commit.size, commit.last_modified))
    }
}

/// The state of a table while actions are applied to it. The latest action for a key wins.
#[derive(Default)]
pub(crate) struct Replay {
    protocol: Option<Protocol>,
    metadata: Option<Metadata>,
    /// Each with its place in the order of arrival.
    files: HashMap<FileKey, (usize, Arc<Add>)>,
    arrivals: usize,
    tombstones: HashMap<FileKey, Arc<Remove>>,
    transactions: BTreeMap<String, Txn>,
    domains: BTreeMap<String, DomainMetadata>,
}

impl Replay {
    pub fn after(snapshot: &Snapshot) -> Self {
        let mut state = Self {
            protocol: Some(snapshot.protocol.clone()),
            metadata: Some(snapshot.metadata.clone()),
            tombstones: snapshot.tombstones.clone(),
            transactions: snapshot.transactions.clone(),
            domains: snapshot.domains.clone(),
            ..Self::default()
        };
        snapshot.files.iter().for_each(|file| state.add(file.clone()));
        state
    }

    pub fn apply(&mut self, actions: Vec<Action>) {
        let mut added = Vec::new();
        for action in actions {
            self.protocol = action.protocol.or(self.protocol.take());
            self.metadata = action.meta_data.or(self.metadata.take());
            self.transactions.extend(action.txn.map(|txn| (txn.app_id.clone(), txn)));
            self.domains.extend(action.domain_metadata.map(|domain| (domain.domain.clone(), domain)));
            added.extend(action.add);
            if let Some(remove) = action.remove {
                let key = file_key(&remove.path, &remove.deletion_vector);
                self.files.remove(&key);
                self.tombstones.insert(key, Arc::new(remove));
            }
        }
        // Order inside a commit means nothing, so a file both removed and added stays.
        added.into_iter().for_each(|file| self.add(Arc::new(file)));
    }

    fn add(&mut self, file: Arc<Add>) {
        let key = file_key(&file.path, &file.deletion_vector);
        self.tombstones.remove(&key);
        self.files.insert(key, (self.arrivals, file));
        self.arrivals += 1;
    }

    pub fn finish(self, table: Table, version: u64, commit: Option<&ObjectMeta>) -> Result<Snapshot> {
        let (Some(protocol), Some(metadata)) = (self.protocol, self.metadata) else {
            return Err(Error::Corrupt(format!("The Delta log of {} has no protocol or no metadata.", table.root)));
        };
        protocol.check_readable()?;
        let mut files: Vec<_> = self.files.into_values().collect();
        files.sort_unstable_by_key(|(arrival, _)| *arrival);
        Ok(Snapshot {
            table,
            version,
            protocol,
            schema: metadata.schema()?,
            metadata,
            files: files.into_iter().map(|(_, file)| file).collect(),
            tombstones: self.tombstones,
            transactions: self.transactions,
            domains: self.domains,
            commit_stamp: commit.map(|commit| (commit.size, commit.last_modified)),
        })
    }
}

/// Decoded, because writers differ in which characters they escape.
fn file_key(uri: &str, deletion_vector: &Option<DeletionVector>) -> FileKey {
    (percent_decode_str(uri).decode_utf8_lossy().into_owned(), deletion_vector.clone())
}
