//! Drops and renames. A folder cannot move in one step, so the intent is recorded first, and whoever
//! next opens the lake finishes one that was cut short.

use super::{Lake, PlainView, Shortcut, TableName, found, in_parallel, record_path};
use crate::error::{Result, bail};
use crate::{Lease, views};
use mlv_delta::{Snapshot, Table, Transaction};
use object_store::ObjectStoreExt;
use object_store::path::Path;
use serde::{Deserialize, Serialize};

const MOVES: &str = "moves";

#[derive(Serialize, Deserialize)]
struct Move {
    /// The table's or the record's.
    id: String,
    from: Place,
    /// `None` drops it.
    to: Option<Place>,
    /// The version that closed the table to every engine's writers, once there is one.
    fence: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Place {
    name: TableName,
    /// `None` for a plain view or a shortcut, which are only records.
    folder: Option<String>,
}

impl Move {
    fn path(&self) -> Path {
        record_path(&[MOVES], &self.id)
    }

    fn names(&self) -> Vec<&TableName> {
        let mut names: Vec<_> = [&self.from].into_iter().chain(&self.to).map(|place| &place.name).collect();
        // Always taken in one order, so that two moves cannot wait for each other.
        names.sort();
        names
    }
}

impl Lake {
    /// Renames a table to a name and folder, or drops it.
    pub async fn move_table(
        &self,
        name: &TableName,
        snapshot: &Snapshot,
        to: Option<(TableName, Table)>,
    ) -> Result<()> {
        let place = |name, table: &Table| Place { name, folder: Some(table.root.to_string()) };
        let (from, to) = (place(name.clone(), &snapshot.table), to.map(|(name, table)| place(name, &table)));
        self.start_move(Move { id: snapshot.metadata.id.clone(), from, to, fence: None }).await
    }

    pub async fn move_record(&self, name: &TableName, id: &str, to: Option<TableName>) -> Result<()> {
        let place = |name| Place { name, folder: None };
        self.start_move(Move { id: id.to_owned(), from: place(name.clone()), to: to.map(place), fence: None }).await
    }

    async fn start_move(&self, intent: Move) -> Result<()> {
        let _leases = self.lease_move(&intent).await?;
        if let Some(to) = &intent.to {
            let table =
                self.table_at(to)?.unwrap_or(self.table(Path::from_iter(["Tables", &to.name.schema, &to.name.name])));
            if self.is_promised(&to.name).await? || self.load(&table).await?.is_some() {
                bail!(
                    "TABLE_OR_VIEW_ALREADY_EXISTS",
                    "Another writer took the name {} while this statement ran.",
                    to.name
                );
            }
        }
        if !self.create_record(&intent.path(), &intent).await? || !self.carry_out(intent).await? {
            bail!("DELTA_METADATA_CHANGED", "Another writer dropped, renamed or replaced it while this statement ran.");
        }
        Ok(())
    }

    pub async fn finish_moves(&self) -> Result<()> {
        for intent in self.moves().await? {
            let _leases = self.lease_move(&intent).await?;
            // Its owner may have been alive, and have finished while this waited.
            if let Some(intent) = self.read_record(&intent.path()).await? {
                self.carry_out(intent).await?;
            }
        }
        Ok(())
    }

    /// Whether a plain view or a shortcut has the name, or an unfinished move involves it.
    pub async fn is_promised(&self, name: &TableName) -> Result<bool> {
        let is_moving = self.moves().await?.iter().any(|intent| intent.names().contains(&name));
        let has = async |path: Path| found(self.store.head(&path).await).map(|record| record.is_some());
        Ok(is_moving || has(PlainView::path(name)).await? || has(Shortcut::path(name)).await?)
    }

    async fn moves(&self) -> Result<Vec<Move>> {
        let mut moves = Vec::new();
        for id in self.record_names(MOVES).await?.concat() {
            moves.extend(self.read_record::<Move>(&record_path(&[MOVES], &id)).await?);
        }
        Ok(moves)
    }

    async fn lease_move(&self, intent: &Move) -> Result<Vec<Lease>> {
        let mut leases = Vec::new();
        for name in intent.names() {
            leases.push(self.lease_name(name).await?);
        }
        Ok(leases)
    }

    fn table_at(&self, place: &Place) -> Result<Option<Table>> {
        let Some(folder) = &place.folder else { return Ok(None) };
        let root = Path::parse(folder).map_err(object_store::Error::from)?;
        if !folder.starts_with("Tables/") {
            bail!("MLV_CORRUPT_LAKE", "A record under _mlv/{MOVES} names {folder}, which is not a table's folder.");
        }
        Ok(Some(self.table(root)))
    }

    /// Every step can be repeated. Says whether the thing to move was still there.
    async fn carry_out(&self, mut intent: Move) -> Result<bool> {
        let was_there = match self.table_at(&intent.from)? {
            Some(table) => self.carry_table(&table, &mut intent).await?,
            None => self.carry_record(&intent).await?,
        };
        self.delete(vec![intent.path()]).await?;
        Ok(was_there)
    }

    async fn carry_record(&self, intent: &Move) -> Result<bool> {
        for path_of in [PlainView::path as fn(&TableName) -> Path, Shortcut::path] {
            let from = path_of(&intent.from.name);
            let Some(record) =
                self.read_record::<serde_json::Value>(&from).await?.filter(|record| record["id"] == *intent.id)
            else {
                continue;
            };
            if let Some(to) = &intent.to {
                self.write_record(&path_of(&to.name), &record).await?;
            }
            return self.delete(vec![from]).await.map(|()| true);
        }
        Ok(false)
    }

    async fn carry_table(&self, table: &Table, intent: &mut Move) -> Result<bool> {
        if intent.fence.is_none() {
            intent.fence = self.fence(table, &intent.id).await?;
            self.write_record(&intent.path(), intent).await?;
        }
        let Some(fence) = intent.fence.map(|version| table.commit_path(version)) else { return Ok(false) };
        let mut files: Vec<Path> = self.list(&table.root).await?.into_iter().map(|file| file.location).collect();
        // The fence goes last, so without it whatever is here belongs to someone else.
        if files.contains(&fence) {
            files.retain(|file| *file != fence);
            match intent.to.as_ref().map(|to| self.table_at(to)).transpose()?.flatten() {
                Some(to) => self.copy_table(table, &files, &to).await?,
                None => views::remove_side_files(self, &intent.id).await?,
            }
            self.delete(files).await?;
            self.delete(vec![fence]).await?;
        }
        Ok(true)
    }

    async fn fence(&self, table: &Table, id: &str) -> Result<Option<u64>> {
        loop {
            let Some(snapshot) = self.load(table).await?.filter(|found| found.metadata.id == id) else {
                return Ok(None);
            };
            if snapshot.protocol.is_fenced() {
                return Ok(Some(snapshot.version));
            }
            match Transaction::fence(snapshot).commit(self.now_ms()).await {
                Err(mlv_delta::Error::Conflict { .. }) => {}
                fenced => return Ok(Some(fenced?.version)),
            }
        }
    }

    /// The log goes last and its newest commit first, so that a reader who comes early finds a gap, never an old version.
    async fn copy_table(&self, from: &Table, files: &[Path], to: &Table) -> Result<()> {
        let copy = |file: &Path| {
            let (file, depth) = (file.clone(), from.root.parts().count());
            let destination: Path = to.root.parts().chain(file.parts().skip(depth)).collect();
            async move { self.store.copy(&file, &destination).await }
        };
        let (log, data): (Vec<&Path>, Vec<&Path>) =
            files.iter().partition(|file| file.prefix_matches(&from.log_folder()));
        let is_commit =
            |file: &&Path| file.filename().and_then(|name| name.strip_suffix(".json")?.parse::<u64>().ok()).is_some();
        let newest = log.iter().copied().filter(is_commit).max();
        let (newest, older): (Vec<&Path>, Vec<&Path>) = log.into_iter().partition(|file| Some(*file) == newest);
        for stage in [data, newest, older] {
            let copies: Vec<_> = stage.iter().map(|file| copy(file)).collect();
            in_parallel(copies).await.into_iter().collect::<Result<(), _>>()?;
        }
        Ok(())
    }
}
