//! Finds a table's log files and replays them. Where a store cannot list, the files are found by name.

use crate::actions::{Action, parse_lines};
use crate::checkpoint::{self, Checkpoint};
use crate::error::found;
use crate::snapshot::Replay;
use crate::{Error, PARALLEL_READS, Result, Snapshot, Table};
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// One commit file.
pub(crate) struct Entry {
    pub actions: Vec<Action>,
    pub file: ObjectMeta,
}

#[derive(Default)]
pub(crate) struct Listing {
    /// Those that are named for a version.
    pub files: Vec<Path>,
    last_commit: Option<u64>,
    /// By version and number of parts.
    checkpoints: BTreeMap<(u64, usize), Vec<Path>>,
}

impl Table {
    /// The newest version, or `None` where the folder holds no table. Given an earlier snapshot,
    /// reads only what was committed since.
    pub async fn load(&self, known: Option<&Arc<Snapshot>>) -> Result<Option<Arc<Snapshot>>> {
        if let Some(known) = known {
            let (is_same, next) = futures::try_join!(known.is_still_stored(), self.entry(known.version + 1))?;
            match next {
                _ if !is_same => {}
                None => return Ok(Some(known.clone())),
                Some(next) => {
                    let mut state = Replay::after(known);
                    state.apply(next);
                    self.replay_to_end(&mut state).await?;
                    return state.finish(self).map(Some);
                }
            }
        }
        let (mut state, listing) = self.start(u64::MAX).await?;
        match listing {
            // A listing made during a commit may miss that file, so the files decide whether there is a gap.
            Some(listing) => {
                self.replay(state.next..listing.last_commit.map_or(0, |last| last + 1), &mut state).await?
            }
            None => self.replay_to_end(&mut state).await?,
        }
        if state.next == 0 {
            return Ok(None);
        }
        if state.last_file.is_none() {
            state.last_file = found(self.store.head(&self.commit_path(state.next - 1)).await)?;
        }
        state.finish(self).map(Some)
    }

    /// A version that has been committed, or `None` if the log no longer reaches back to it.
    pub(crate) async fn load_version(&self, version: u64) -> Result<Option<Arc<Snapshot>>> {
        let (mut state, _) = self.start(version).await?;
        if state.next <= version && found(self.store.head(&self.commit_path(state.next)).await)?.is_none() {
            return Ok(None);
        }
        self.replay(state.next..version + 1, &mut state).await?;
        state.finish(self).map(Some)
    }

    /// The state at the newest checkpoint up to a version, and the listing if the store gives one.
    async fn start(&self, newest: u64) -> Result<(Replay, Option<Listing>)> {
        let hint = checkpoint::hinted(self).await.filter(|hint| hint.version <= newest);
        let mut listing = self.list_from(hint.as_ref().map_or(0, |hint| hint.version)).await?;
        if hint.is_some() && listing.as_ref().is_some_and(|listing| listing.checkpoint(newest).is_none()) {
            listing = self.list_from(0).await?;
        }
        let state = match listing.as_ref().map_or(hint, |listing| listing.checkpoint(newest)) {
            Some(checkpoint) => match checkpoint::read(self, &checkpoint).await {
                Err(Error::Storage(object_store::Error::NotFound { .. })) if listing.is_none() => Replay::default(),
                other => other?,
            },
            None => Replay::default(),
        };
        Ok((state, listing))
    }

    async fn replay(&self, versions: Range<u64>, state: &mut Replay) -> Result<()> {
        let mut entries = futures::stream::iter(versions).map(|v| self.required_entry(v)).buffered(PARALLEL_READS);
        while let Some(entry) = entries.try_next().await? {
            state.apply(entry);
        }
        Ok(())
    }

    /// Asks for more versions at a time as it goes, so that a short log costs few wasted requests.
    async fn replay_to_end(&self, state: &mut Replay) -> Result<()> {
        let mut window = 1;
        loop {
            let reads = (state.next..state.next + window).map(|version| self.entry(version));
            for entry in futures::future::join_all(reads).await {
                let Some(entry) = entry? else { return Ok(()) };
                state.apply(entry);
            }
            window = (window * 2).min(PARALLEL_READS as u64);
        }
    }

    pub(crate) async fn entry(&self, version: u64) -> Result<Option<Entry>> {
        let path = self.commit_path(version);
        let Some(contents) = found(self.store.get(&path).await)? else { return Ok(None) };
        let file = contents.meta.clone();
        let actions =
            parse_lines(&contents.bytes().await?).map_err(|error| Error::Corrupt(format!("{path}: {error}")))?;
        Ok(Some(Entry { actions, file }))
    }

    pub(crate) async fn required_entry(&self, version: u64) -> Result<Entry> {
        let gap = || Error::Corrupt(format!("The Delta log has a gap: {} is missing.", self.commit_path(version)));
        self.entry(version).await?.ok_or_else(gap)
    }

    pub(crate) async fn list_from(&self, version: u64) -> Result<Option<Listing>> {
        let folder = self.log_folder();
        let mut files = self.store.list_with_offset(Some(&folder), &self.log_path(&format!("{version:020}")));
        let mut listing = Listing::default();
        while let Some(file) = files.next().await {
            match file {
                Err(object_store::Error::NotSupported { .. }) => return Ok(None),
                Ok(file) if file.location.parts_count() != folder.parts_count() + 1 => {}
                file => listing.add(file?.location),
            }
        }
        Ok(Some(listing))
    }
}

impl Snapshot {
    /// Whether its last commit is still the same file. A table made anew in its place has room for any version.
    pub(crate) async fn is_still_stored(&self) -> Result<bool> {
        // A host that gives no time and no tag cannot show that a file is unchanged.
        let Some(then) =
            self.last_file.as_ref().filter(|file| file.e_tag.is_some() || file.last_modified.timestamp() > 0)
        else {
            return Ok(false);
        };
        Ok(found(self.table.store.head(&then.location).await)?.as_ref() == Some(then))
    }
}

/// The version that a log file's name starts with, and the dotted parts after it.
pub(crate) fn parse_name(file: &Path) -> Option<(u64, Vec<&str>)> {
    let mut parts = file.filename()?.split('.');
    Some((number(parts.next()?, 20)?, parts.collect()))
}

fn number(text: &str, digits: usize) -> Option<u64> {
    let is_number = text.len() == digits && text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse::<i64>().ok().filter(|_| is_number).map(|number| number as u64)
}

impl Listing {
    fn add(&mut self, file: Path) {
        let Some((version, rest)) = parse_name(&file) else { return };
        match rest[..] {
            ["json"] => self.last_commit = self.last_commit.max(Some(version)),
            ["checkpoint", "parquet"] | ["checkpoint", _, "parquet" | "json"] => {
                self.checkpoints.insert((version, 1), vec![file.clone()]);
            }
            ["checkpoint", _, count, "parquet"] => {
                if let Some(count) = number(count, 10) {
                    self.checkpoints.entry((version, count as usize)).or_default().push(file.clone());
                }
            }
            _ => {}
        }
        self.files.push(file);
    }

    /// The newest that has all its parts.
    pub fn checkpoint(&self, newest: u64) -> Option<Checkpoint> {
        let mut candidates = self.checkpoints.range(..=(newest, usize::MAX)).rev();
        let ((version, _), parts) = candidates.find(|((_, count), parts)| parts.len() == *count)?;
        Some(Checkpoint { version: *version, parts: parts.clone() })
    }
}
