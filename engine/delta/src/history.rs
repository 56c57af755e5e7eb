//! A table's earlier versions: what each commit said of itself, and the state at a version or a time.

use crate::log::Entry;
use crate::{Error, PARALLEL_READS, Result, Snapshot};
use futures::{StreamExt, TryStreamExt};
use serde_json::Value;
use std::sync::Arc;

pub struct Commit {
    pub version: u64,
    /// Milliseconds since 1970.
    pub timestamp: i64,
    /// Its `commitInfo`, which may be any JSON.
    pub info: Value,
}

pub(crate) fn stated_time(info: &Value) -> Option<i64> {
    info["inCommitTimestamp"].as_i64().or(info["timestamp"].as_i64())
}

impl Entry {
    /// The time is the one that the commit states, since a file's own changes when a table is copied.
    pub fn commit(&self, version: u64) -> Commit {
        let info = self.actions.iter().find_map(|action| action.info()).unwrap_or_default();
        Commit { version, timestamp: stated_time(&info).unwrap_or(self.file.last_modified.timestamp_millis()), info }
    }
}

impl Snapshot {
    async fn commit(&self, version: u64) -> Result<Option<Commit>> {
        Ok(self.table.entry(version).await?.map(|entry| entry.commit(version)))
    }

    /// When this version was committed.
    pub async fn committed_at(&self) -> Result<Option<i64>> {
        match self.timestamp {
            Some(known) => Ok(Some(known)),
            None => Ok(self.commit(self.version).await?.map(|commit| commit.timestamp)),
        }
    }

    /// Newest first, as far back as the log goes.
    pub async fn history(&self, limit: usize) -> Result<Vec<Commit>> {
        let reads = futures::stream::iter((0..=self.version).rev().take(limit)).map(|version| self.commit(version));
        let (mut reads, mut commits) = (reads.buffered(PARALLEL_READS), Vec::new());
        while let Some(Some(commit)) = reads.try_next().await? {
            commits.push(commit);
        }
        Ok(commits)
    }

    pub async fn at_version(self: &Arc<Self>, version: u64) -> Result<Arc<Self>> {
        let not_found = |why: String| Error::invalid("DELTA_VERSION_NOT_FOUND", why);
        if version > self.version {
            return Err(not_found(format!("There is no version {version}. The newest is {}.", self.version)));
        } else if version == self.version {
            return Ok(self.clone());
        }
        let found = self.table.load_version(version).await?;
        found.ok_or_else(|| not_found(format!("The log no longer reaches back to version {version}.")))
    }

    /// The last commit at or before a time, and the one after it. Either is `None` where the log has none.
    pub async fn commits_around(&self, millis: i64) -> Result<(Option<Commit>, Option<Commit>)> {
        let (mut low, mut high, mut before, mut after) = (0, self.version + 1, None, None);
        while low < high {
            let middle = low.midpoint(high);
            match self.commit(middle).await? {
                Some(commit) if commit.timestamp > millis => (high, after) = (middle, Some(commit)),
                // A commit that is gone is older than all that remain.
                commit => (low, before) = (middle + 1, commit),
            }
        }
        Ok((before, after))
    }
}
