//! `PUBLISH LAKE`: a copy for a static host, which holds the current rows and only what else is asked for.

use crate::catalog::{Object, found, in_parallel};
use crate::error::{Result, bail};
use crate::job::Job;
use crate::load::FILES;
use crate::statements::{Outcome, counted};
use crate::storage::{INDEX, IndexEntry, Place};
use futures::{StreamExt, TryStreamExt};
use mlv_delta::{Add, DataWriter, Projection, Selection, Snapshot, Table};
use mlv_spark::ast::Publish;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use parking_lot::Mutex;
use std::collections::HashSet;
use std::sync::Arc;

const LAKE_FOLDERS: [&str; 3] = ["Tables", FILES, "_mlv"];
/// There from the start of a publication to its end, to claim the folder for the next if this one is cut short.
const UNFINISHED: &str = "_mlv/publishing";
/// Files pass through memory whole.
const PARALLEL_COPIES: usize = 4;
/// Such tables are copied many at a time, as their time goes to waiting for storage.
const SMALL_TABLE_BYTES: u64 = 4 << 20;

pub(crate) async fn publish(job: &Job, request: Publish) -> Result<Outcome> {
    let place = match job.run {
        // The user's own publication is no doing of simulated time.
        None => job.lake.locate_guarded(&request.destination, None, None)?,
        Some(_) => job.lake.locate(&request.destination, None)?,
    };
    let is_in_files = place.path.prefix_matches(&FILES.into()) && place.path.parts_count() > 1;
    if place.root.is_none() && !is_in_files {
        bail!("MLV_INVALID_PATH", "A lake cannot be published into itself, except to a folder under {FILES}/.");
    }
    let tables = write_to(job, &place, &request).await?;
    Ok(Outcome::done(format!("Published {} to {}", counted(tables, "table"), place.name())))
}

/// Gives the number of tables.
pub(super) async fn write_to(job: &Job, place: &Place, request: &Publish) -> Result<u64> {
    let site: Arc<dyn ObjectStore> = Arc::new(PrefixStore::new(place.store.clone(), place.path.clone()));
    check_is_ours(&site, place).await?;
    let mut snapshots = Vec::new();
    for (_, object) in job.pins.all(None).await? {
        snapshots.extend(if let Object::Table(snapshot) = object? { Some(snapshot) } else { None });
    }
    site.put(&UNFINISHED.into(), "".into()).await?;
    let copier = Copier { job, site: site.clone(), written: Mutex::default() };
    let (small, large): (Vec<_>, Vec<_>) =
        snapshots.iter().partition(|table| table.size_in_bytes() < SMALL_TABLE_BYTES);
    in_parallel(small.into_iter().map(|table| copier.table(table, request)).collect::<Vec<_>>())
        .await
        .into_iter()
        .collect::<Result<()>>()?;
    for table in large {
        copier.table(table, request).await?;
    }
    let extras = [(FILES, request.files), ("_mlv/dropped", request.dropped_rows), ("_mlv/runs", request.history)];
    let always = ["_mlv/schemas", "_mlv/views", "_mlv/shortcuts"].map(|folder| (folder, true));
    for (folder, _) in always.into_iter().chain(extras).filter(|(_, is_wanted)| *is_wanted) {
        let files = job.lake.list(&folder.into()).await?.into_iter().map(|file| file.location);
        copier.copy(files.filter(|file| place.root.is_some() || !file.prefix_matches(&place.path)).collect()).await?;
    }
    let (path, identity) = job.lake.identity()?;
    site.put(&path, identity.into()).await?;
    copier.written.lock().insert(path);
    copier.finish().await?;
    Ok(snapshots.len() as u64)
}

async fn lake_files(site: &Arc<dyn ObjectStore>) -> Result<Vec<ObjectMeta>> {
    let listings = futures::stream::iter(LAKE_FOLDERS.map(|folder| site.list(Some(&folder.into()))));
    let mut files: Vec<ObjectMeta> = listings.flatten().try_collect().await?;
    files.retain(|file| ![INDEX, UNFINISHED].contains(&file.location.as_ref()));
    Ok(files)
}

/// Publishing deletes what an earlier one left, so it must find nothing else there.
async fn check_is_ours(site: &Arc<dyn ObjectStore>, place: &Place) -> Result<()> {
    if found(site.head(&UNFINISHED.into()).await)?.is_some() {
        return Ok(());
    }
    let mut indexed = HashSet::new();
    if let Some(index) = found(site.get(&INDEX.into()).await)? {
        indexed.extend(
            serde_json::from_slice::<Vec<IndexEntry>>(&index.bytes().await?)?.into_iter().map(|entry| entry.path),
        );
    }
    match lake_files(site).await?.iter().find(|file| !indexed.contains(file.location.as_ref())) {
        Some(file) => bail!(
            "PATH_ALREADY_EXISTS",
            "{} holds {}, which was not published there. Choose another folder.",
            place.name(),
            file.location
        ),
        None => Ok(()),
    }
}

struct Copier<'a> {
    job: &'a Job,
    site: Arc<dyn ObjectStore>,
    written: Mutex<HashSet<Path>>,
}

impl Copier<'_> {
    async fn copy(&self, files: Vec<Path>) -> Result<()> {
        self.written.lock().extend(files.iter().cloned());
        let (job, site) = (self.job, &self.site);
        let copy = |file: Path| async move {
            job.pace().await?;
            site.put(&file, job.lake.store.get(&file).await?.bytes().await?.into()).await?;
            Ok(())
        };
        futures::stream::iter(files).map(copy).buffer_unordered(PARALLEL_COPIES).try_collect().await
    }

    async fn table(&self, snapshot: &Snapshot, request: &Publish) -> Result<()> {
        match request.history {
            true => self.with_history(snapshot).await,
            false => self.current_rows(snapshot, request.files).await,
        }
    }

    /// Commits made since the snapshot stay out, as the listing may lack their files.
    async fn with_history(&self, snapshot: &Snapshot) -> Result<()> {
        let (log, next) = (snapshot.table.log_folder(), format!("{:020}", snapshot.version + 1));
        let is_later = |file: &Path| {
            file.parent().as_ref() == Some(&log)
                && file.filename().is_some_and(|name| name.starts_with('0') && name >= next.as_str())
        };
        let files = self.job.lake.list(&snapshot.table.root).await?.into_iter().map(|file| file.location);
        self.copy(files.filter(|file| !is_later(file)).collect()).await
    }

    /// The record of loaded files names them, so it goes only where they go.
    async fn current_rows(&self, snapshot: &Snapshot, has_files: bool) -> Result<()> {
        let (from, now) = (&snapshot.table, self.job.lake.now_ms());
        let to = Table { store: self.site.clone(), root: from.root.clone(), address: None };
        let (plain, mixed): (Vec<&Arc<Add>>, Vec<_>) =
            snapshot.files().iter().partition(|file| snapshot.shows_all_of(file));
        self.copy(plain.iter().map(|file| from.data_path(&file.path)).collect::<Result<_, _>>()?).await?;
        let (mut writer, columns) =
            (DataWriter::new(to.clone(), &snapshot.metadata, now)?, Projection::all(snapshot.schema.clone()));
        for add in mixed {
            let file = from.open_file(add).await?;
            let mut batches =
                columns.read((from, add, &file), (0..file.row_groups().len()).collect(), Selection::Live, 0).await?;
            while let Some(batch) = batches.try_next().await? {
                writer.write(&batch).await?;
                self.job.pace().await?;
            }
        }
        writer.finish().await?;
        for file in writer.files() {
            self.written.lock().insert(to.data_path(&file.path)?);
        }
        let files = plain.into_iter().map(|file| Add::clone(file)).chain(writer.files().to_vec()).collect();
        let log = snapshot.transplant(to, files, has_files, now).await?;
        self.written.lock().extend(log);
        Ok(())
    }

    async fn finish(self) -> Result<()> {
        let (current, stale): (Vec<_>, Vec<_>) =
            lake_files(&self.site).await?.into_iter().partition(|file| self.written.lock().contains(&file.location));
        let index: Vec<_> =
            current.into_iter().map(|file| IndexEntry { path: file.location.into(), size: file.size }).collect();
        self.site.put(&INDEX.into(), serde_json::to_vec(&index)?.into()).await?;
        // Without it, GitHub Pages hides every folder whose name starts with an underscore.
        self.site.put(&".nojekyll".into(), "".into()).await?;
        let stale = futures::stream::iter(stale).map(|file| Ok(file.location));
        self.site.delete_stream(stale.boxed()).try_collect::<Vec<_>>().await?;
        Ok(self.site.delete(&UNFINISHED.into()).await?)
    }
}
