//! A lake, or Delta tables, in a zip.

use super::publish;
use crate::catalog::{CLOCK, DEFAULT_SCHEMA, IDENTITY, Lake, TableName, check_new_name, in_parallel};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::storage::{INDEX, Overlay, Place};
use crate::{Host, World};
use bytes::Bytes;
use futures::TryStreamExt;
use itertools::Itertools;
use mlv_api::{Diagnostic, Response};
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use std::io::{Cursor, Read, Write};
use std::sync::Arc;
use zip::write::SimpleFileOptions;

/// Of the files in a zip, which are all in memory at once.
const MAX_BYTES: u64 = 1 << 30;
const LOG: &str = "_delta_log";

type Files = Vec<(Path, Bytes)>;

fn broken(error: impl std::fmt::Display) -> Error {
    Error::new("MLV_BAD_ZIP", format!("The zip cannot be read: {error}"))
}

fn too_large<T>() -> Result<T> {
    bail!("MLV_OUT_OF_MEMORY", "A zip can hold up to 1 GiB of files. Give the mlv command a folder instead.")
}

/// Locks and an index belong to where a lake is, not to what it holds.
fn is_content(path: &Path) -> bool {
    !path.prefix_matches(&"_mlv/leases".into()) && path.as_ref() != INDEX
}

pub(crate) async fn export(job: &Job, published: bool) -> Result<Vec<u8>> {
    let mut store = job.lake.store.clone();
    if published {
        store = Arc::new(InMemory::new());
        let place = Place { store: store.clone(), path: Path::default(), root: Some("zip".into()) };
        publish::write_to(job, &place, &Default::default()).await?;
    }
    // Reading the catalog finishes any drop or rename that was cut short.
    job.pins.schemas().await?;
    let mut files: Vec<ObjectMeta> = store.list(None).try_collect().await?;
    files.retain(|file| published || is_content(&file.location));
    if files.iter().map(|file| file.size).sum::<u64>() > MAX_BYTES {
        return too_large();
    }
    // Parquet is compressed already.
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for file in files {
        let bytes = store.get(&file.location).await?.bytes().await?;
        zip.start_file(file.location.as_ref(), options).map_err(broken)?;
        zip.write_all(&bytes).map_err(broken)?;
        job.pace().await?;
    }
    Ok(zip.finish().map_err(broken)?.into_inner())
}

fn unzip(bytes: &[u8]) -> Result<Files> {
    let (mut zip, mut files, mut room) =
        (zip::ZipArchive::new(Cursor::new(bytes)).map_err(broken)?, Vec::new(), MAX_BYTES);
    for at in 0..zip.len() {
        let mut entry = zip.by_index(at).map_err(broken)?;
        let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
        if name.ends_with('/') || name.starts_with("__MACOSX/") {
            continue;
        }
        let path = Path::parse(name.trim_start_matches("./"))
            .map_err(|_| broken(format_args!("'{name}' is not a path inside it.")))?;
        let mut contents = Vec::new();
        // The stated size may be a lie.
        if entry.size() > room
            || entry.by_ref().take(room + 1).read_to_end(&mut contents).map_err(broken)? as u64 > room
        {
            return too_large();
        }
        room -= contents.len() as u64;
        files.push((path, contents.into()));
    }
    Ok(files)
}

/// The folder that a path is in, up to a part of this name.
fn before(path: &Path, part: &str) -> Option<Path> {
    Some(path.parts().take(path.parts().position(|other| other.as_ref() == part)?).collect())
}

fn under(root: &Path, files: &Files) -> Files {
    files.iter().filter_map(|(path, bytes)| Some((path.prefix_match(root)?.collect(), bytes.clone()))).collect()
}

/// The files of the lake that a zip holds, at its top or in a folder.
fn lake_in(files: &Files) -> Option<Files> {
    let root = |(path, _): &(Path, Bytes)| match path.as_ref().ends_with(IDENTITY) {
        true => before(path, "_mlv"),
        false => before(&before(path, LOG)?, "Tables"),
    };
    let mut files = under(&files.iter().filter_map(root).min_by_key(Path::parts_count)?, files);
    files.retain(|(path, _)| {
        is_content(path) && ["Tables", "Files", "_mlv"].iter().any(|top| path.prefix_matches(&(*top).into()))
    });
    Some(files)
}

/// A zipped lake, to be read only.
pub async fn open_zip(bytes: &[u8], host: Arc<dyn Host>) -> Result<Arc<dyn ObjectStore>, Diagnostic> {
    let open = async {
        let Some(files) = lake_in(&unzip(bytes)?) else {
            bail!("MLV_NOT_A_LAKE", "The zip holds no lake: it has no Tables folder with Delta tables.")
        };
        let store: Arc<dyn ObjectStore> = Arc::new(InMemory::new());
        store_all(&store, &Path::default(), files).await?;
        // It may have been zipped in the middle of a drop or a rename, which this copy can still finish.
        Lake::open(World::new(store.clone(), String::new(), host, 0)).await?.finish_moves().await?;
        Ok(Arc::new(Overlay::open(store, None).await?) as Arc<dyn ObjectStore>)
    };
    open.await.map_err(|error: Error| *error.0)
}

/// Logs go last, so that none names a file that is not there yet.
async fn store_all(store: &Arc<dyn ObjectStore>, root: &Path, files: Files) -> Result<()> {
    let (logs, rest): (Files, Files) = files.into_iter().partition(|(path, _)| before(path, LOG).is_some());
    for files in [rest, logs] {
        let put = |(path, bytes): (Path, Bytes)| async move {
            store.put(&root.parts().chain(path.parts()).collect(), bytes.into()).await
        };
        in_parallel(files.into_iter().map(put).collect_vec()).await.into_iter().collect::<Result<Vec<_>, _>>()?;
    }
    Ok(())
}

pub(crate) async fn import(job: &Job, name: &str, bytes: &[u8]) -> Result<Response> {
    let files = unzip(bytes)?;
    if let Some(files) = lake_in(&files) {
        return import_lake(job, files).await;
    }
    let mut tables = Vec::new();
    for root in files.iter().filter_map(|(path, _)| before(path, LOG)).unique().collect_vec() {
        let folder = root.filename().unwrap_or(name.trim_end_matches(".zip"));
        let name = TableName::new(DEFAULT_SCHEMA, &folder.replace(|c: char| !c.is_alphanumeric(), "_"));
        check_new_name(&name.name, &name.schema)?;
        if job.pins.get(&name).await?.is_some() || tables.iter().any(|(other, _)| *other == name) {
            bail!("TABLE_OR_VIEW_ALREADY_EXISTS", "There is already something called {name}. Rename or drop it first.");
        }
        tables.push((name, root));
    }
    if tables.is_empty() {
        bail!("MLV_NOT_A_LAKE", "The zip holds no lake and no Delta table. To load other files, unpack them first.");
    }
    for (name, root) in &tables {
        import_table(job, name, under(root, &files)).await.map_err(|error| error.within(name))?;
    }
    Ok(Response::Imported { tables: tables.iter().map(|(name, _)| name.to_string()).collect(), is_lake: false })
}

/// It is checked in a hidden folder and then moved, so that it arrives whole or not at all.
async fn import_table(job: &Job, name: &TableName, files: Files) -> Result<()> {
    let (lake, root) = (&job.lake, Path::from_iter(["Tables", ".incoming", &uuid::Uuid::new_v4().to_string()]));
    lake.ensure_exists().await?;
    let staged = async {
        store_all(&lake.store, &root, files).await?;
        lake.load(&lake.table(root.clone()))
            .await?
            .ok_or_else(|| Error::new("MLV_NOT_A_LAKE", "Its Delta log is empty."))
    };
    match staged.await {
        Ok(snapshot) => {
            let to = (name.clone(), job.pins.new_table(name).await?);
            lake.move_table(&TableName::new(".incoming", &name.name), &snapshot, Some(to)).await
        }
        Err(error) => lake.delete_folder(&root).await.and(Err(error)),
    }
}

async fn import_lake(job: &Job, files: Files) -> Result<Response> {
    files
        .iter()
        .filter(|(path, _)| path.as_ref() == IDENTITY)
        .try_for_each(|(_, bytes)| Lake::check_identity(bytes))?;
    let held = job.lake.list(&Path::default()).await?;
    if held.iter().any(|file| is_content(&file.location) && ![IDENTITY, CLOCK].contains(&file.location.as_ref())) {
        bail!("MLV_LAKE_NOT_EMPTY", "The zip holds a whole lake, which can only go into an empty one.");
    }
    let paused = |(path, bytes): (Path, Bytes)| crate::schedules::as_imported(&path, bytes).map(|bytes| (path, bytes));
    let files: Files = files.into_iter().map(paused).try_collect()?;
    // It is real or simulated as it was before.
    job.lake.delete(vec![CLOCK.into()]).await?;
    if !files.iter().any(|(path, _)| path.as_ref() == IDENTITY) {
        let (path, identity) = job.lake.identity()?;
        job.lake.store.put(&path, identity.into()).await?;
    }
    store_all(&job.lake.store, &Path::default(), files).await?;
    let tables = job.pins.all(None).await?.into_iter().map(|(name, _)| name.to_string()).collect();
    Ok(Response::Imported { tables, is_lake: true })
}
