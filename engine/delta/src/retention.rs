//! What a table no longer needs: the log behind an old checkpoint, and the data files of versions past retention.

use crate::actions::{Action, DeletionVector};
use crate::error::found;
use crate::log::parse_name;
use crate::{PARALLEL_READS, Result, Snapshot, Table};
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStoreExt};
use std::collections::{HashMap, HashSet};

/// The times, in milliseconds since 1970, that decide what a vacuum takes.
#[derive(Clone, Copy)]
pub struct Cutoffs {
    /// A file goes if it left the table at or before this.
    pub removed: i64,
    /// One that the log does not name goes if it was stored at or before this. It may be a running write's.
    pub unnamed: i64,
}

#[derive(Default)]
pub struct Unneeded {
    pub files: Vec<ObjectMeta>,
    /// How many stay only because a running write may be about to commit them.
    pub spared: u64,
}

/// When each file was last of use.
type LastUses = HashMap<Path, i64>;

impl Table {
    /// A data file and its deletion vector's.
    fn paths_of(&self, uri: &str, vector: &Option<Box<DeletionVector>>) -> Result<impl Iterator<Item = Path> + use<>> {
        let vector = vector.as_ref().map(|vector| self.vector_path(vector)).transpose()?.flatten();
        Ok([self.data_path(uri)?].into_iter().chain(vector))
    }

    fn note_use(&self, uses: &mut LastUses, uri: &str, vector: &Option<Box<DeletionVector>>, time: i64) {
        // One outside the table is no vacuum's to take.
        for path in self.paths_of(uri, vector).into_iter().flatten() {
            uses.entry(path).and_modify(|last| *last = time.max(*last)).or_insert(time);
        }
    }
}

impl Snapshot {
    /// Of a listing of the table's folder that was made before this snapshot was read.
    pub async fn unneeded(&self, mut listing: Vec<ObjectMeta>, cutoffs: Cutoffs) -> Result<Unneeded> {
        let mut live = HashSet::new();
        for file in self.files() {
            live.extend(self.table.paths_of(&file.path, &file.deletion_vector)?);
        }
        let inner_tables = self.inner_tables(&listing);
        listing.retain(|ObjectMeta { location, .. }| {
            !live.contains(location)
                && !self.hides(location)
                && !inner_tables.iter().any(|root| location.prefix_matches(root))
        });
        let mut uses = LastUses::new();
        for removal in self.records.tombstones.values() {
            let time = removal.deletion_timestamp.unwrap_or(0);
            self.table.note_use(&mut uses, &removal.path, &removal.deletion_vector, time);
        }
        // Checkpoints forget change files and old removals, which the commits may still hold.
        if listing.iter().any(|file| !uses.contains_key(&file.location)) {
            self.note_uses_in_commits(&mut uses).await?;
        }
        let mut unneeded = Unneeded::default();
        for file in listing {
            match (uses.get(&file.location), file.last_modified.timestamp_millis()) {
                (Some(last), _) if *last <= cutoffs.removed => unneeded.files.push(file),
                (None, stored) if stored <= cutoffs.unnamed => unneeded.files.push(file),
                (None, stored) if stored <= cutoffs.removed => unneeded.spared += 1,
                _ => {}
            }
        }
        Ok(unneeded)
    }

    async fn note_uses_in_commits(&self, uses: &mut LastUses) -> Result<()> {
        let read = |version| async move { Ok::<_, crate::Error>((version, self.table.entry(version).await?)) };
        let mut entries = futures::stream::iter((0..=self.version).rev()).map(read).buffered(PARALLEL_READS);
        while let Some((version, Some(entry))) = entries.try_next().await? {
            let committed = entry.commit(version).timestamp;
            for Action { remove, cdc, .. } in &entry.actions {
                if let Some(removal) = remove {
                    let time = removal.deletion_timestamp.unwrap_or(committed);
                    self.table.note_use(uses, &removal.path, &removal.deletion_vector, time);
                }
                cdc.iter().for_each(|file| self.table.note_use(uses, &file.path, &None, committed));
            }
        }
        Ok(())
    }

    /// The folders below its own that are Delta tables themselves.
    fn inner_tables(&self, listing: &[ObjectMeta]) -> HashSet<Path> {
        let root_of = |ObjectMeta { location, .. }: &ObjectMeta| {
            let folder = location.as_ref().rsplit_once("/_delta_log/")?.0;
            Path::parse(folder).ok().filter(|folder| folder.parts_count() > self.table.root.parts_count())
        };
        listing.iter().filter_map(root_of).collect()
    }

    /// Delta's rule: a name that starts with `.` or `_`, unless it is the change data's or a partition's.
    fn hides(&self, path: &Path) -> bool {
        let is_partition = |name: &str| {
            let column = name.split_once('=').map(|(column, _)| column);
            self.schema
                .partition_indices
                .iter()
                .any(|at| Some(self.schema.physical.field(*at).name().as_str()) == column)
        };
        let is_hidden = |name: &str| name.starts_with(['.', '_']) && name != "_change_data" && !is_partition(name);
        path.prefix_match(&self.table.root).is_none_or(|mut parts| parts.any(|part| is_hidden(part.as_ref())))
    }

    /// Deletes the log before the newest checkpoint that is past retention, so that every later version can be read.
    pub(crate) async fn clean_up_log(&self, now_ms: i64) -> Result<()> {
        let cutoff = now_ms.saturating_sub(self.metadata.log_retention_ms());
        let setting = self.metadata.configuration.get("delta.enableExpiredLogCleanup");
        if setting.is_some_and(|value| value.eq_ignore_ascii_case("false"))
            || self.metadata.created_time.is_some_and(|created| created > cutoff)
        {
            return Ok(());
        }
        let (Some(expired), _) = self.commits_around(cutoff).await? else { return Ok(()) };
        let Some(listing) = self.table.list_from(0).await? else { return Ok(()) };
        let Some(kept) = listing.checkpoint(expired.version) else { return Ok(()) };
        let mut old: Vec<Path> = listing.files;
        old.retain(|file| parse_name(file).is_some_and(|(version, _)| version < kept.version));
        old.sort();
        // One at a time and oldest first, so that no reader finds a commit whose successor has gone.
        for file in old {
            found(self.table.store.delete(&file).await)?;
        }
        Ok(())
    }
}
