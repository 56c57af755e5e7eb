//! This machine's disk as a store. It is `object_store`'s, with a quicker listing of folders and a writer of parts
//! that flushes each as it comes, so that little is left to wait for at a large file's end.

use async_trait::async_trait;
use bytes::Bytes;
use futures::FutureExt;
use futures::stream::BoxStream;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt,
    PutMultipartOptions, PutOptions, PutPayload, PutResult, RenameOptions, Result, UploadPart,
};
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;

#[derive(Debug)]
pub struct Disk(LocalFileSystem);

impl Default for Disk {
    fn default() -> Self {
        Self(LocalFileSystem::new().with_fsync(true).with_automatic_cleanup(true))
    }
}

impl fmt::Display for Disk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Disk {
    /// What a folder holds, if that is folders alone. They need no `stat`, which is most of a listing's time.
    fn only_folders(&self, prefix: &Path) -> Option<Vec<Path>> {
        let folder = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))?;
            Path::parse(format!("{prefix}/{}", entry.file_name().to_str()?)).ok()
        };
        let entries = fs::read_dir(self.0.path_to_filesystem(prefix).ok()?).ok()?;
        let mut folders: Vec<Path> = entries.map(folder).collect::<Option<_>>()?;
        folders.sort_unstable();
        Some(folders)
    }
}

#[async_trait]
impl ObjectStore for Disk {
    async fn put_opts(&self, path: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        self.0.put_opts(path, payload, options).await
    }

    /// The file shows before it is whole. No commit names it until then, and a vacuum finds one that a crash leaves.
    async fn put_multipart_opts(&self, path: &Path, _: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        let file = self.0.path_to_filesystem(path)?;
        // This also makes its folders, and flushes their entries.
        self.0.put(path, PutPayload::new()).await?;
        Ok(Box::new(Parts { file, size: 0, is_whole: false }))
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        self.0.get_opts(path, options).await
    }

    async fn get_ranges(&self, path: &Path, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        self.0.get_ranges(path, ranges).await
    }

    fn delete_stream(&self, paths: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        self.0.delete_stream(paths)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.0.list(prefix)
    }

    fn list_with_offset(&self, prefix: Option<&Path>, offset: &Path) -> BoxStream<'static, Result<ObjectMeta>> {
        self.0.list_with_offset(prefix, offset)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        match prefix.and_then(|prefix| self.only_folders(prefix)) {
            Some(common_prefixes) => {
                Ok(ListResult { common_prefixes, objects: Vec::new(), extensions: Default::default() })
            }
            None => self.0.list_with_delimiter(prefix).await,
        }
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.0.copy_opts(from, to, options).await
    }

    async fn rename_opts(&self, from: &Path, to: &Path, options: RenameOptions) -> Result<()> {
        self.0.rename_opts(from, to, options).await
    }
}

/// Dropping it unfinished deletes the file.
#[derive(Debug)]
struct Parts {
    file: PathBuf,
    size: u64,
    is_whole: bool,
}

fn write_at(file: &std::path::Path, start: u64, part: &PutPayload) -> io::Result<()> {
    let mut file = File::options().write(true).open(file)?;
    file.seek(SeekFrom::Start(start))?;
    part.iter().try_for_each(|block| file.write_all(block))?;
    file.sync_data()
}

#[async_trait]
impl MultipartUpload for Parts {
    fn put_part(&mut self, part: PutPayload) -> UploadPart {
        let (file, start) = (self.file.clone(), self.size);
        self.size += part.content_length() as u64;
        let write = move || {
            write_at(&file, start, &part).map_err(|error| Error::Generic {
                store: "LocalFileSystem",
                source: format!("Cannot write {}: {error}", file.display()).into(),
            })
        };
        tokio::task::spawn_blocking(write).map(|written| written?).boxed()
    }

    async fn complete(&mut self) -> Result<PutResult> {
        self.is_whole = true;
        Ok(PutResult { e_tag: None, version: None, extensions: Default::default() })
    }

    async fn abort(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        if !self.is_whole {
            fs::remove_file(&self.file).ok();
        }
    }
}
