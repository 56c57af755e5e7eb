use crate::actions::{Action, DeletionVector, DomainMetadata, Remove, Txn};
use crate::log::Entry;
use crate::schema::MAPPING_MODE;
use crate::{Add, Error, Metadata, Protocol, Result, Schema, Table, rows_version};
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use object_store::ObjectMeta;
use percent_encoding::percent_decode_str;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// A table as it stood at one version.
#[derive(Debug, Clone)]
pub struct Snapshot {
    pub table: Table,
    pub version: u64,
    /// The newest checkpoint known to be at or below it.
    pub checkpoint_version: Option<u64>,
    pub protocol: Protocol,
    pub metadata: Metadata,
    pub schema: Arc<Schema>,
    /// In the order that they were added, so that an unsorted query gives rows as they went in.
    pub(crate) files: Vec<Arc<Add>>,
    pub(crate) records: Records,
    /// This version's log file and its time, where they were read.
    pub(crate) last_file: Option<ObjectMeta>,
    pub(crate) timestamp: Option<i64>,
    /// Where the commits that were read tell it.
    pub(crate) rows_version: Option<u64>,
}

/// Shared between versions until a commit changes them.
#[derive(Debug, Clone, Default)]
pub(crate) struct Records {
    pub tombstones: Arc<HashMap<String, Arc<Remove>, RandomState>>,
    pub transactions: Arc<BTreeMap<String, Txn>>,
    pub domains: BTreeMap<String, DomainMetadata>,
}

impl Snapshot {
    pub fn files(&self) -> &[Arc<Add>] {
        &self.files
    }

    /// The version that an application last recorded with a `txn` action.
    pub fn app_version(&self, app_id: &str) -> Option<i64> {
        self.records.transactions.get(app_id).map(|txn| txn.version)
    }

    pub fn app_ids(&self) -> impl Iterator<Item = &String> {
        self.records.transactions.keys()
    }

    /// The number of rows, where every file has statistics.
    pub fn row_count(&self) -> Option<u64> {
        self.files.iter().try_fold(0u64, |total, file| total.checked_add(file.live_rows()?))
    }

    /// Where the files have no statistics, by their size.
    pub fn estimated_rows(&self) -> u64 {
        self.row_count().unwrap_or_else(|| self.size_in_bytes() / 20)
    }

    pub fn size_in_bytes(&self) -> u64 {
        self.files.iter().fold(0, |total, file| total.saturating_add(file.size))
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
        BTreeSet::from_iter(self.files.iter().map(name)).into_iter().collect()
    }

    pub fn clustering_columns(&self) -> Vec<String> {
        let domain = self.records.domains.get("delta.clustering").filter(|domain| !domain.removed);
        let settings = domain.and_then(|domain| serde_json::from_str::<serde_json::Value>(&domain.configuration).ok());
        let paths: Option<Vec<Vec<String>>> =
            settings.and_then(|mut json| serde_json::from_value(json.get_mut("clusteringColumns")?.take()).ok());
        let logical =
            |name: String| self.schema.physical.index_of(&name).map_or(name, |at| self.schema.fields[at].name.clone());
        paths.into_iter().flatten().map(|path| logical(path.join("."))).collect()
    }

    /// The same files, seen through a definition that has gained columns.
    pub fn seen_as(&self, metadata: &Metadata) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { schema: metadata.schema()?, metadata: metadata.clone(), ..self.clone() }))
    }
}

/// The state of a table while commits are applied to it. The latest action for a key wins.
#[derive(Default)]
pub(crate) struct Replay {
    /// The version that comes next.
    pub next: u64,
    pub checkpoint_version: Option<u64>,
    /// A checkpoint's or a snapshot's, so no two have the same key.
    pub first_files: Vec<Arc<Add>>,
    /// What commits have said since. `None` is a removal.
    later_files: IndexMap<String, Option<Arc<Add>>, RandomState>,
    protocol: Option<Protocol>,
    metadata: Option<Metadata>,
    /// That of `metadata`, while it is unchanged.
    schema: Option<Arc<Schema>>,
    records: Records,
    pub last_file: Option<ObjectMeta>,
    last_info: Option<Action>,
    pub rows_version: Option<u64>,
}

impl Replay {
    pub fn after(snapshot: &Snapshot) -> Self {
        Self {
            next: snapshot.version + 1,
            checkpoint_version: snapshot.checkpoint_version,
            first_files: snapshot.files.clone(),
            protocol: Some(snapshot.protocol.clone()),
            metadata: Some(snapshot.metadata.clone()),
            schema: Some(snapshot.schema.clone()),
            records: snapshot.records.clone(),
            rows_version: snapshot.rows_version,
            ..Self::default()
        }
    }

    pub fn apply(&mut self, entry: Entry) {
        self.commit(entry.actions, Some(entry.file));
    }

    pub fn commit(&mut self, mut actions: Vec<Action>, file: Option<ObjectMeta>) {
        self.rows_version = rows_version::stated_by(self.next, &actions).or(self.rows_version);
        (self.next, self.last_file, self.last_info) = (self.next + 1, file, None);
        let added: Vec<Add> = actions.iter_mut().filter_map(|action| action.add.take()).collect();
        for action in actions {
            self.later_files.extend(action.remove.as_ref().map(|remove| (remove.key().into_owned(), None)));
            self.note(action);
        }
        // Order inside a commit means nothing, so a file both removed and added stays.
        for file in added {
            let key = file.key().into_owned();
            if self.records.tombstones.contains_key(&key) {
                Arc::make_mut(&mut self.records.tombstones).remove(&key);
            }
            self.later_files.insert(key, Some(Arc::new(file)));
        }
    }

    /// Takes any action but `add`.
    pub fn note(&mut self, action: Action) {
        if action.commit_info.is_some() {
            self.last_info = Some(action);
            return;
        }
        self.protocol = action.protocol.or(self.protocol.take());
        if let Some(metadata) = action.meta_data {
            (self.metadata, self.schema) = (Some(*metadata), None);
        }
        self.records.domains.extend(action.domain_metadata.map(|domain| (domain.domain.clone(), domain)));
        if let Some(txn) = action.txn {
            Arc::make_mut(&mut self.records.transactions).insert(txn.app_id.clone(), txn);
        }
        if let Some(remove) = action.remove {
            Arc::make_mut(&mut self.records.tombstones).insert(remove.key().into_owned(), Arc::new(remove));
        }
    }

    pub fn finish(self, table: &Table) -> Result<Arc<Snapshot>> {
        let (Some(protocol), Some(mut metadata)) = (self.protocol, self.metadata) else {
            return Err(Error::Corrupt(format!("The Delta log of {} has no protocol or no metadata.", table.root)));
        };
        protocol.check_readable()?;
        if !protocol.allows_column_mapping() {
            metadata.configuration.remove(MAPPING_MODE);
        }
        let mut files = self.first_files;
        if !self.later_files.is_empty() {
            files.retain(|file| !self.later_files.contains_key(&*file.key()));
            files.extend(self.later_files.into_values().flatten());
        }
        Ok(Arc::new(Snapshot {
            table: table.clone(),
            version: self.next - 1,
            checkpoint_version: self.checkpoint_version,
            protocol,
            schema: self.schema.map_or_else(|| metadata.schema(), Ok)?,
            metadata,
            files,
            records: self.records,
            last_file: self.last_file,
            rows_version: self.rows_version,
            timestamp: self.last_info.and_then(|action| crate::history::stated_time(&action.info()?)),
        }))
    }
}

impl Add {
    /// What tells one logical file from another.
    pub fn key(&self) -> Cow<'_, str> {
        file_key(&self.path, &self.deletion_vector)
    }
}

impl Remove {
    pub fn key(&self) -> Cow<'_, str> {
        file_key(&self.path, &self.deletion_vector)
    }
}

/// Decoded, because writers differ in which characters they escape.
pub(crate) fn file_key<'a>(uri: &'a str, vector: &Option<Box<DeletionVector>>) -> Cow<'a, str> {
    let path = if uri.contains('%') { percent_decode_str(uri).decode_utf8_lossy() } else { uri.into() };
    match vector {
        Some(vector) => {
            format!("{path}\0{}{}@{:?}", vector.storage_type, vector.path_or_inline_dv, vector.offset).into()
        }
        None => path,
    }
}
