//! Finds a table's log files and replays them.

use crate::actions::{Action, parse_lines};
use crate::snapshot::Replay;
use crate::{Error, Result, Snapshot, checkpoint};
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use std::collections::BTreeMap;
use std::sync::Arc;

const PARALLEL_READS: usize = 16;

/// A folder that holds, or will hold, a Delta table.
#[derive(Debug, Clone)]
pub struct Table {
    pub store: Arc<dyn ObjectStore>,
    pub root: Path,
}

#[derive(Default)]
struct Listing {
    commits: BTreeMap<u64, ObjectMeta>,
    /// By version and number of parts.
    checkpoints: BTreeMap<(u64, usize), Vec<ObjectMeta>>,
}

impl Table {
    /// The newest version, or `None` where the folder holds no table. Given an earlier snapshot,
    /// reads only what was committed since.
    pub async fn load(&self, known: Option<&Arc<Snapshot>>) -> Result<Option<Arc<Snapshot>>> {
        if let Some(known) = known {
            let listing = self.list_from(known.version).await?;
            if listing.commits.get(&known.version).is_some_and(|commit| known.was_read_from(commit)) {
                if listing.commits.len() == 1 {
                    return Ok(Some(known.clone()));
                }
                return self.replay(Replay::after(known), known.version + 1, &listing).await.map(Some);
            }
        }
        let hint = checkpoint::last_version(self).await;
        let mut listing = self.list_from(hint.unwrap_or(0)).await?;
        if hint.is_some() && listing.newest_checkpoint().is_none() {
            listing = self.list_from(0).await?;
        }
        let mut state = Replay::default();
        let next = match listing.newest_checkpoint() {
            Some((version, parts)) => {
                state.apply(checkpoint::read(self, parts).await?);
                version + 1
            }
            None if listing.commits.is_empty() => return Ok(None),
            None => 0,
        };
        self.replay(state, next, &listing).await.map(Some)
    }

    async fn replay(&self, mut state: Replay, first: u64, listing: &Listing) -> Result<Arc<Snapshot>> {
        let end = listing.commits.keys().next_back().map_or(first, |last| first.max(last + 1));
        // A listing made during a commit may miss that file, so the files decide whether there is a gap.
        let mut commits = futures::stream::iter(first..end).map(|v| self.read_commit(v)).buffered(PARALLEL_READS);
        while let Some(actions) = commits.try_next().await? {
            state.apply(actions);
        }
        state.finish(self.clone(), end - 1, listing.commits.get(&(end - 1))).map(Arc::new)
    }

    pub(crate) async fn read_commit(&self, version: u64) -> Result<Vec<Action>> {
        let path = self.commit_path(version);
        match self.store.get(&path).await {
            Ok(found) => parse_lines(&found.bytes().await?).map_err(|error| Error::Corrupt(format!("{path}: {error}"))),
            Err(object_store::Error::NotFound { .. }) => {
                Err(Error::Corrupt(format!("The Delta log has a gap: {path} is missing.")))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn list_from(&self, version: u64) -> Result<Listing> {
        let folder = self.log_folder();
        let mut files = self.store.list_with_offset(Some(&folder), &self.log_path(&format!("{version:020}")));
        let mut listing = Listing::default();
        while let Some(file) = files.try_next().await? {
            if file.location.parts().count() == folder.parts().count() + 1 {
                listing.add(file);
            }
        }
        Ok(listing)
    }

    pub fn log_folder(&self) -> Path {
        self.root.clone().join("_delta_log")
    }

    pub(crate) fn log_path(&self, name: &str) -> Path {
        self.log_folder().join(name)
    }

    pub fn commit_path(&self, version: u64) -> Path {
        self.log_path(&format!("{version:020}.json"))
    }

    /// The object that a path in the log names. Such a path is a URI, so it is decoded exactly once.
    pub fn data_path(&self, uri: &str) -> Result<Path> {
        let outside = || {
            let message = format!("The table refers to '{uri}', which is outside its folder.");
            Error::invalid("DELTA_UNSUPPORTED_FEATURES_FOR_READ", message)
        };
        if uri.starts_with('/') || uri.contains(":/") {
            return Err(outside());
        }
        let relative = Path::from_url_path(uri).map_err(|_| outside())?;
        Ok(self.root.parts().chain(relative.parts()).collect())
    }
}

impl Listing {
    fn add(&mut self, file: ObjectMeta) {
        let name = file.location.filename().unwrap_or_default().to_owned();
        let parts: Vec<&str> = name.split('.').collect();
        let number = |text: &str, digits| {
            (text.len() == digits && text.bytes().all(|b| b.is_ascii_digit())).then(|| text.parse::<i64>().ok())?
        };
        let Some(version) = number(parts[0], 20).map(|version| version as u64) else { return };
        match parts[1..] {
            ["json"] => {
                self.commits.insert(version, file);
            }
            ["checkpoint", "parquet"] | ["checkpoint", _, "parquet" | "json"] => {
                self.checkpoints.insert((version, 1), vec![file]);
            }
            ["checkpoint", _, count, "parquet"] => {
                if let Some(count) = number(count, 10) {
                    self.checkpoints.entry((version, count as usize)).or_default().push(file);
                }
            }
            _ => {}
        }
    }

    fn newest_checkpoint(&self) -> Option<(u64, &[ObjectMeta])> {
        let complete = self.checkpoints.iter().rev().find(|((_, count), parts)| parts.len() == *count);
        complete.map(|((version, _), parts)| (*version, parts.as_slice()))
    }
}
