//! The rows that came and went between two versions, as parts of files. It needs no change data feed, and uses one.

use crate::changes::ChangedFile;
use crate::{Add, Change, PARALLEL_READS, ParquetFile, Result, Selection, Snapshot};
use futures::{StreamExt, TryStreamExt};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// Past this, the two versions' lists of files are compared instead.
const MAX_WALKED_COMMITS: u64 = 1000;
/// Past this, footers are not read to look for row groups that a rewrite copied.
const MAX_COMPARED_FILES: usize = 200;

/// A row may be in one that inserts it and also in one that deletes it, as when a file is rewritten.
#[derive(Debug, Clone)]
pub struct Piece {
    pub change: Change,
    pub file: Arc<Add>,
    pub rows: Selection,
    /// Those to leave unread, because another piece undoes them.
    pub skipped_groups: Vec<usize>,
    /// An estimate, where the log gives no count.
    pub row_count: u64,
    /// About as much as reading all its columns takes.
    pub bytes: u64,
}

impl Snapshot {
    /// `old` is an earlier version with the same columns. `None` if a file that it needs has been deleted.
    pub async fn difference_from(self: &Arc<Self>, old: &Self) -> Result<Option<Vec<Piece>>> {
        let keys =
            |snapshot: &Self| snapshot.files().iter().map(|file| file.key().into_owned()).collect::<HashSet<_>>();
        let only_in = |one: &Self, other: &Self| {
            let others = keys(other);
            Vec::from_iter(
                one.files().iter().filter(|file| !others.contains(&*file.key())).map(|file| Add::clone(file)),
            )
        };
        let listed = self.paired(only_in(old, self), only_in(self, old)).await?;
        let mut ways = vec![self.pieces(listed, old)];
        // The commits know what was mere compaction, and may have recorded their changes.
        if ways[0].iter().any(|piece| piece.change == Change::Delete)
            && self.version - old.version <= MAX_WALKED_COMMITS
            && let Ok(walked) = self.walk_from(old.version).await
        {
            ways.push(self.pieces(walked, old));
        }
        ways.sort_by_key(|pieces| pieces.iter().map(|piece| piece.bytes).sum::<u64>());
        let live = keys(self);
        for mut pieces in ways {
            let dead = pieces.iter().filter(|piece| !live.contains(&*piece.file.key()));
            let checks = Vec::from_iter(dead.map(|piece| self.table.is_stored(&piece.file)));
            if futures::stream::iter(checks).buffered(PARALLEL_READS).try_all(std::future::ready).await? {
                self.skip_copied_groups(&mut pieces).await?;
                return Ok(Some(pieces));
            }
        }
        Ok(None)
    }

    async fn walk_from(self: &Arc<Self>, version: u64) -> Result<Vec<(Change, Add, Selection)>> {
        let read = |version| async move { self.changes_of(version, self.table.required_entry(version).await?).await };
        let commits: Vec<_> =
            futures::stream::iter(version + 1..=self.version).map(read).buffered(PARALLEL_READS).try_collect().await?;
        let (mut changes, mut whole_inserts) = (Vec::new(), HashMap::new());
        for ChangedFile { change, file, rows, .. } in commits.into_iter().flatten() {
            let key = file.key().into_owned();
            match (change, &rows) {
                (Change::Insert, Selection::Live) => _ = whole_inserts.insert(key, changes.len()),
                (Change::Delete, Selection::Live) if let Some(at) = whole_inserts.remove(&key) => {
                    changes[at] = None;
                    continue;
                }
                _ => {}
            }
            changes.push(Some((change, Add::clone(&file), rows)));
        }
        Ok(changes.into_iter().flatten().collect())
    }

    fn pieces(&self, changes: Vec<(Change, Add, Selection)>, old: &Self) -> Vec<Piece> {
        let counted =
            self.files().iter().chain(old.files()).filter_map(|file| Some((file.size, file.physical_rows()?)));
        let (bytes, rows) =
            counted.take(1000).fold((1u64, 1u64), |(a, b), (c, d)| (a.saturating_add(c), b.saturating_add(d)));
        let piece = |(change, file, selection): (Change, Add, Selection)| {
            let stored = file.physical_rows().unwrap_or((file.size as f64 * rows as f64 / bytes as f64).ceil() as u64);
            let row_count = match &selection {
                Selection::Only(positions) => positions.len(),
                _ => stored.saturating_sub(file.deleted_rows()),
            };
            let bytes = (file.size as f64 * row_count as f64 / stored.max(1) as f64) as u64;
            let is_empty = matches!(&selection, Selection::Only(positions) if positions.is_empty());
            (!is_empty).then(|| Piece {
                change,
                file: file.into(),
                rows: selection,
                skipped_groups: Vec::new(),
                row_count,
                bytes,
            })
        };
        changes.into_iter().filter_map(piece).collect()
    }

    /// A rewrite copies the row groups that it does not change, and equal bytes need no decoding to cancel.
    async fn skip_copied_groups(&self, pieces: &mut [Piece]) -> Result<()> {
        let is_plain = |piece: &Piece| {
            matches!(piece.rows, Selection::Live) && !piece.file.has_deletion_vector() && piece.row_count > 64 * 1024
        };
        let side = |change| {
            Vec::from_iter((0..pieces.len()).filter(|at| pieces[*at].change == change && is_plain(&pieces[*at])))
        };
        let (deletes, inserts) = (side(Change::Delete), side(Change::Insert));
        if deletes.is_empty() || inserts.is_empty() || deletes.len() + inserts.len() > MAX_COMPARED_FILES {
            return Ok(());
        }
        let sizes = |file: &ParquetFile, group: usize| {
            let group = file.metadata().row_group(group);
            (group.num_rows(), Vec::from_iter(group.columns().iter().map(|column| column.compressed_size())))
        };
        let mut gone = HashMap::new();
        for at in deletes {
            let file = self.table.open_file(&pieces[at].file).await?;
            gone.extend((0..file.row_groups().len()).map(|group| (sizes(&file, group), (at, file.clone(), group))));
        }
        for at in inserts {
            let file = self.table.open_file(&pieces[at].file).await?;
            for (group, rows) in file.row_groups().into_iter().enumerate() {
                let Some((other, old, old_group)) = gone.remove(&sizes(&file, group)) else { continue };
                if pieces[other].file.partition_values != pieces[at].file.partition_values || !file.is_laid_out_as(&old)
                {
                    continue;
                }
                let (new_bytes, old_bytes) = futures::try_join!(file.stored_group(group), old.stored_group(old_group))?;
                for (at, group) in
                    [(at, group), (other, old_group)].into_iter().filter(|_| new_bytes.bytes == old_bytes.bytes)
                {
                    pieces[at].skipped_groups.push(group);
                    pieces[at].row_count = pieces[at].row_count.saturating_sub(rows);
                    pieces[at].bytes = pieces[at].bytes.saturating_sub(new_bytes.bytes.len() as u64);
                }
            }
        }
        Ok(())
    }
}
