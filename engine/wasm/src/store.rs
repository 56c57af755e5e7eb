//! The host's files, in IndexedDB or in the page's memory, as an `ObjectStore`.

use crate::host::{FileInfo, FolderListing, SharedHost, settled};
use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use js_sys::{Array, Uint8Array};
use mlv_engine::{BatchStore, FileChange};
use object_store::path::Path;
use object_store::{
    CopyMode, CopyOptions, Error, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, ObjectStoreExt, PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use std::fmt;
use std::ops::Range;
use wasm_bindgen::{JsCast, JsValue};

/// Each read is a transaction or a message, which costs more than this many unwanted bytes.
const MAX_GAP_BYTES: u64 = 64 << 10;
const DELETES_AT_ONCE: usize = 500;

#[derive(Clone)]
pub struct HostStore(pub SharedHost);

fn failed(source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::Generic { store: "browser storage", source: source.into() }
}

fn missing(path: &Path) -> Error {
    Error::NotFound { path: path.to_string(), source: "there is no such file".into() }
}

fn prefix(folder: Option<&Path>) -> String {
    folder.filter(|folder| !folder.as_ref().is_empty()).map_or(String::new(), |folder| format!("{folder}/"))
}

fn meta(file: JsValue) -> Result<ObjectMeta> {
    let file: FileInfo = file.unchecked_into();
    let last_modified = chrono::DateTime::from_timestamp_millis(file.modified() as i64).unwrap_or_default();
    Ok(ObjectMeta {
        location: Path::parse(file.path())?,
        last_modified,
        size: file.size() as u64,
        e_tag: None,
        version: None,
    })
}

impl HostStore {
    async fn read(&self, path: &Path, range: Range<u64>) -> Result<Bytes> {
        let copy = |bytes: JsValue| bytes.dyn_into::<Uint8Array>().ok().map(|bytes| bytes.to_vec());
        let reading = settled(self.0.read(path.as_ref(), range.start as f64, range.end as f64), copy);
        reading.await.map_err(failed)?.map(Bytes::from).ok_or_else(|| missing(path))
    }
}

#[async_trait]
impl BatchStore for HostStore {
    async fn apply(&self, changes: Vec<FileChange>) -> Result<()> {
        let tuple = |FileChange { path, contents }| match contents {
            Some((bytes, time)) => Array::of3(&path.into(), &Uint8Array::from(&bytes[..]), &(time as f64).into()),
            None => Array::of1(&path.into()),
        };
        let applying = settled(self.0.apply(changes.into_iter().map(tuple).collect()), drop);
        applying.await.map_err(failed)
    }
}

/// Copies the pieces straight out of the engine's memory.
fn joined(payload: PutPayload) -> Uint8Array {
    let (whole, mut start) = (Uint8Array::new_with_length(payload.content_length() as u32), 0);
    for piece in payload {
        whole.subarray(start, start + piece.len() as u32).copy_from(&piece);
        start += piece.len() as u32;
    }
    whole
}

#[async_trait]
impl ObjectStore for HostStore {
    async fn put_opts(&self, path: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        let writing = settled(self.0.write(path.as_ref(), joined(payload), options.mode == PutMode::Create), |done| {
            done.is_truthy()
        });
        match writing.await.map_err(failed)? {
            true => Ok(PutResult { e_tag: None, version: None, extensions: Default::default() }),
            false => Err(Error::AlreadyExists { path: path.to_string(), source: "the file exists".into() }),
        }
    }

    async fn put_multipart_opts(&self, _: &Path, _: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        Err(Error::NotSupported { source: "a browser stores a file in one piece".into() })
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        let heading = settled(self.0.head(path.as_ref()), |file| (!file.is_undefined()).then(|| meta(file)));
        let meta = heading.await.map_err(failed)?.ok_or_else(|| missing(path))??;
        // A whole file is read to its end as it is then, since a record may be rewritten in between.
        let wanted = options
            .range
            .map(|range| range.as_range(meta.size))
            .transpose()
            .map_err(failed)?
            .unwrap_or(0..u64::from(u32::MAX));
        let bytes = if options.head { Bytes::new() } else { self.read(path, wanted.clone()).await? };
        let range = wanted.start..wanted.start + bytes.len() as u64;
        let payload = GetResultPayload::Stream(stream::iter([Ok(bytes)]).boxed());
        Ok(GetResult { payload, meta, range, attributes: Default::default(), extensions: Default::default() })
    }

    async fn get_ranges(&self, path: &Path, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        object_store::coalesce_ranges(ranges, |range| self.read(path, range), MAX_GAP_BYTES).await
    }

    fn delete_stream(&self, paths: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        let host = self.0.clone();
        let delete = move |paths: Vec<Path>| {
            let changes = paths.iter().map(|path| Array::of1(&path.as_ref().into())).collect();
            settled(host.apply(changes), |_| stream::iter(paths).map(Ok)).map_err(failed)
        };
        paths.try_chunks(DELETES_AT_ONCE).map_err(|failure| failure.1).and_then(delete).try_flatten().boxed()
    }

    fn list(&self, folder: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let files = settled(self.0.list(&prefix(folder)), |files| {
            files.unchecked_into::<Array>().iter().map(meta).collect::<Vec<_>>()
        });
        files.map_err(failed).map_ok(stream::iter).try_flatten_stream().boxed()
    }

    async fn list_with_delimiter(&self, folder: Option<&Path>) -> Result<ListResult> {
        let convert = |listing: JsValue| {
            let listing: FolderListing = listing.unchecked_into();
            let common_prefixes = listing.folders().into_iter().map(Path::parse).collect::<Result<_, _>>()?;
            Ok(ListResult {
                common_prefixes,
                objects: listing.files().iter().map(meta).collect::<Result<_>>()?,
                extensions: Default::default(),
            })
        };
        settled(self.0.list_folder(&prefix(folder)), convert).await.map_err(failed)?
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        let mode = if options.mode == CopyMode::Create { PutMode::Create } else { PutMode::Overwrite };
        self.put_opts(to, self.get(from).await?.bytes().await?.into(), mode.into()).await.map(drop)
    }
}

impl fmt::Display for HostStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("browser storage")
    }
}

impl fmt::Debug for HostStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
