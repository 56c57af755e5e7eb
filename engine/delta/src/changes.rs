//! The change data feed: which rows each commit added and took away.

use crate::actions::{Action, Remove};
use crate::log::Entry;
use crate::snapshot::file_key;
use crate::{Add, Error, Field, Metadata, PARALLEL_READS, Result, Schema, Selection, Snapshot};
use futures::{StreamExt, TryStreamExt};
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// The column that change files have after the table's own.
pub const CHANGE_TYPE: &str = "_change_type";
const ENABLED: &str = "delta.enableChangeDataFeed";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Change {
    Insert,
    Delete,
    /// A change file, whose rows each say what happened to them.
    Recorded,
}

#[derive(Debug, Clone)]
pub struct ChangedFile {
    pub version: u64,
    pub timestamp: i64,
    pub change: Change,
    pub file: Arc<Add>,
    pub rows: Selection,
}

impl Metadata {
    pub fn records_changes(&self) -> bool {
        self.is_on(ENABLED)
    }

    /// The definition that change files follow.
    pub fn of_change_files(&self) -> Result<Self> {
        let mut fields = self.schema()?.fields.clone();
        fields.push(Field::from_arrow(CHANGE_TYPE, &arrow::datatypes::DataType::Utf8View)?);
        Ok(Self { schema_string: crate::schema::to_json(fields)?, ..self.clone() })
    }

    pub(crate) fn check_change_columns(&self, schema: &Schema) -> Result<()> {
        let is_reserved = |field: &&Field| {
            [CHANGE_TYPE, "_commit_version", "_commit_timestamp"].contains(&&*field.name.to_lowercase())
        };
        match schema.fields.iter().find(is_reserved).filter(|_| self.records_changes()) {
            Some(Field { name, .. }) => {
                let message = format!("A table with a change data feed cannot have a column called `{name}`.");
                Err(Error::invalid("RESERVED_CDC_COLUMNS_ON_WRITE", message))
            }
            None => Ok(()),
        }
    }
}

impl Snapshot {
    /// The feed of some versions up to this one, in files that can be read with this one's schema.
    pub async fn change_feed(self: &Arc<Self>, versions: RangeInclusive<u64>) -> Result<Vec<ChangedFile>> {
        self.check_feed(&self.at_version(*versions.start()).await?.metadata, *versions.start())?;
        let reads =
            versions.map(|version| async move { Ok::<_, Error>((version, self.table.required_entry(version).await?)) });
        let (mut entries, mut changes) = (futures::stream::iter(reads).buffered(PARALLEL_READS), Vec::new());
        while let Some((version, entry)) = entries.try_next().await? {
            if let Some(metadata) = entry.actions.iter().find_map(|action| action.meta_data.as_ref()) {
                self.check_feed(metadata, version)?;
            }
            changes.extend(self.changes_of(version, entry).await?);
        }
        Ok(changes)
    }

    fn check_feed(&self, then: &Metadata, version: u64) -> Result<()> {
        if !then.records_changes() {
            let message = format!("No change data was recorded for version {version}, since {ENABLED} was not true.");
            return Err(Error::invalid("DELTA_MISSING_CHANGE_DATA", message));
        }
        if !self.schema.extends(&*then.schema()?) {
            let message = format!("The table had other columns at version {version}. Ask for the changes after that.");
            return Err(Error::invalid("DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_DATA_SCHEMA", message));
        }
        Ok(())
    }

    /// A commit with change files is described by them alone.
    pub(crate) async fn changes_of(self: &Arc<Self>, version: u64, entry: Entry) -> Result<Vec<ChangedFile>> {
        let commit = entry.commit(version);
        if commit.info["operation"] == crate::transplant::OPERATION {
            let message = format!("Version {version} was published without its history, so its changes are unknown.");
            return Err(Error::invalid("DELTA_MISSING_CHANGE_DATA", message));
        }
        let changed = |change, file, rows| ChangedFile {
            version,
            timestamp: commit.timestamp,
            change,
            file: Arc::new(file),
            rows,
        };
        let (mut recorded, mut added, mut removed) = (Vec::new(), Vec::new(), Vec::new());
        for action in entry.actions {
            recorded.extend(action.cdc.map(|file| changed(Change::Recorded, *file, Selection::Live)));
            added.extend(action.add.filter(|file| file.data_change));
            removed.extend(action.remove.filter(|file| file.data_change));
        }
        let is_zero = |metric: &str| commit.info["operationMetrics"][metric] == "0";
        // Spark rewrites the files of such a merge, and records nothing.
        let is_idle_merge = commit.info["operation"] == "MERGE"
            && ["numTargetRowsInserted", "numTargetRowsUpdated", "numTargetRowsDeleted"].into_iter().all(is_zero);
        if !recorded.is_empty() || is_idle_merge {
            return Ok(recorded);
        }
        let pairs = self.paired(self.as_files(removed, version).await?, added).await?;
        Ok(pairs.into_iter().map(|(change, file, rows)| changed(change, file, rows)).collect())
    }

    /// A file that is both removed and added has changed only by its deletion vector.
    pub(crate) async fn paired(&self, removed: Vec<Add>, added: Vec<Add>) -> Result<Vec<(Change, Add, Selection)>> {
        let path = |file: &Add| file_key(&file.path, &None).into_owned();
        let places: HashMap<String, usize> = added.iter().map(path).zip(0..).collect();
        let (mut added, mut changes): (Vec<_>, _) = (added.into_iter().map(Some).collect(), Vec::new());
        for old in removed {
            let Some(new) = places.get(&path(&old)).and_then(|at| added[*at].take()) else {
                changes.push((Change::Delete, old, Selection::Live));
                continue;
            };
            let (before, after) =
                futures::try_join!(self.table.deleted_positions(&old), self.table.deleted_positions(&new))?;
            changes.push((Change::Delete, new.clone(), Selection::Only(Arc::new(&after - &before))));
            changes.push((Change::Insert, new, Selection::Only(Arc::new(before - after))));
        }
        changes.extend(added.into_iter().flatten().map(|file| (Change::Insert, file, Selection::Live)));
        Ok(changes)
    }

    /// Whether no commit after that version took a row away.
    pub async fn has_only_appended_since(&self, version: u64) -> Result<bool> {
        let entries =
            futures::stream::iter(version + 1..=self.version).map(|version| self.table.required_entry(version));
        let removes_rows = |action: &Action| action.remove.as_ref().is_some_and(|file| file.data_change);
        let verdicts = entries.buffered(PARALLEL_READS).map_ok(|entry| !entry.actions.iter().any(removes_rows));
        verdicts.try_all(std::future::ready).await
    }

    /// A `remove` need not give the file's size and partition. The version before it does.
    async fn as_files(self: &Arc<Self>, removed: Vec<Remove>, version: u64) -> Result<Vec<Add>> {
        if let Some(files) = removed.iter().map(Remove::as_file).collect() {
            return Ok(files);
        }
        let before = self.at_version(version.saturating_sub(1)).await?;
        let keys: std::collections::HashSet<_> = removed.iter().map(Remove::key).collect();
        Ok(before.files.iter().filter(|file| keys.contains(&file.key())).map(|file| Add::clone(file)).collect())
    }
}
