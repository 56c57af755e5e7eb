//! Files on a static host. It needs nothing but `GET`, and uses ranges where the host honours them.

use super::{Address, named_store, one_level, read_only};
use crate::catalog::found;
use crate::error::bail;
use crate::{Host, Reply};
use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, lock::Mutex as AsyncMutex};
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetRange, GetResult, GetResultPayload, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, ObjectStoreExt, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Lists a published lake's files, since HTTP cannot.
pub(crate) const INDEX: &str = "_mlv/index.json";
/// Ranges closer than this are fetched as one.
const MAX_GAP_BYTES: u64 = 32 << 10;
/// Of files from hosts that would not give a range.
const MAX_KEPT_BYTES: usize = 256 << 20;
const ATTEMPTS: u32 = 3;
const UNSAFE_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'=').remove(b'/');

#[derive(Serialize, Deserialize)]
pub(crate) struct IndexEntry {
    pub path: String,
    pub size: u64,
}

pub(super) struct HttpStore {
    host: Arc<dyn Host>,
    base: String,
    key: Option<String>,
    index: Option<Vec<ObjectMeta>>,
    /// Whether any answer has come through, which shows that the host does allow this page.
    has_answered: AtomicBool,
    /// The newest last.
    kept: Mutex<VecDeque<(ObjectMeta, Bytes)>>,
    /// Held while a file is fetched whole for the sake of a range, so that it is fetched once.
    whole_fetch: AsyncMutex<()>,
}

named_store!(HttpStore, "HTTP");

fn failed(message: String) -> Error {
    Error::Generic { store: "HTTP", source: message.into() }
}

fn encoded(path: &Path) -> String {
    utf8_percent_encode(path.as_ref(), UNSAFE_IN_PATH).to_string()
}

impl HttpStore {
    pub fn new(host: Arc<dyn Host>, base: String, key: Option<String>) -> Self {
        Self {
            host,
            base,
            key,
            index: None,
            has_answered: false.into(),
            kept: Mutex::default(),
            whole_fetch: AsyncMutex::default(),
        }
    }

    pub async fn published(host: Arc<dyn Host>, address: &Address) -> crate::error::Result<Self> {
        let base = format!("{}/{}", address.root, encoded(&address.path));
        let store = Self::new(host, base.trim_end_matches('/').into(), address.key.clone());
        let Some(index) = found(store.get(&INDEX.into()).await)? else {
            bail!(
                "PATH_NOT_FOUND",
                "There is no published lake at {address}: the host does not give its {INDEX}. `mlv publish` writes one."
            );
        };
        let meta = |IndexEntry { path, size }| {
            Ok::<_, Error>(ObjectMeta {
                location: Path::parse(path)?,
                last_modified: Default::default(),
                size,
                e_tag: None,
                version: None,
            })
        };
        let entries: Vec<IndexEntry> = serde_json::from_slice(&index.bytes().await?)?;
        Ok(Self { index: Some(entries.into_iter().map(meta).collect::<Result<_>>()?), ..store })
    }

    /// An answer that has the file, or part of it.
    async fn request(&self, path: &Path, range: Option<&Range<u64>>) -> Result<Reply> {
        let place = format!("{}/{}", self.base, encoded(path));
        let missing = |why: String| Err(Error::NotFound { path: place.clone(), source: why.into() });
        let url = self.key.as_ref().map_or(place.clone(), |key| format!("{place}?{key}"));
        let header = range.map(|range| format!("bytes={}-{}", range.start, range.end - 1));
        let mut attempt = 1;
        let reply = loop {
            match self.host.fetch(&url, header.as_deref()).await {
                Ok(Reply { status: 429 | 500.., .. }) if attempt < ATTEMPTS => {}
                Err(_) if attempt < ATTEMPTS && range.is_none() => {}
                outcome => break outcome.map_err(|error| failed(format!("Cannot reach {place}: {error}")))?,
            }
            self.host.sleep(Duration::from_millis(50 << attempt)).await;
            attempt += 1;
        };
        let has_answered = self.has_answered.fetch_or(reply.status != 0, Ordering::Relaxed);
        // Hosts of single-page apps answer every unknown path with their page.
        let is_page = reply.header("content-type").is_some_and(|kind| kind.starts_with("text/html"));
        match reply.status {
            200 | 206 if is_page && path.extension() != Some("html") => {
                missing("the host answers with a web page".into())
            }
            200 | 206 => Ok(reply),
            status @ (403 | 404 | 410) => missing(format!("the host answers {status}")),
            // Many hosts leave the header off their answer for a missing file.
            0 if has_answered && range.is_none() => missing("the host hides its answer".into()),
            0 => Err(failed(format!(
                "The host of {place} does not let this page read it: its answer lacks the CORS header Access-Control-Allow-Origin."
            ))),
            status => Err(failed(format!("The host answers {status} for {place}."))),
        }
    }

    async fn whole(&self, path: &Path) -> Result<(ObjectMeta, Bytes)> {
        let reply = self.request(path, None).await?;
        Ok((reply.meta(path, reply.body.len() as u64), reply.body))
    }

    /// The bytes, with the file's size if the host shows it.
    async fn range(&self, path: &Path, range: Range<u64>) -> Result<(Option<ObjectMeta>, Bytes)> {
        let cut = |(meta, bytes): (ObjectMeta, Bytes)| {
            let (start, end) = (range.start.min(meta.size), range.end.min(meta.size));
            Ok((Some(meta), bytes.slice(start as usize..end.max(start) as usize)))
        };
        if let Some(whole) = self.kept(path) {
            return cut(whole);
        }
        match self.request(path, Some(&range).filter(|range| !range.is_empty())).await {
            Ok(reply) if reply.status == 200 => {
                return cut(self.keep((reply.meta(path, reply.body.len() as u64), reply.body)));
            }
            Ok(reply) if reply.holds(&range) => {
                return Ok((reply.total_size().map(|size| reply.meta(path, size)), reply.body));
            }
            Err(error @ Error::NotFound { .. }) => return Err(error),
            // The range may be of the compressed bytes, or its header may be what the host will not allow.
            _ => {}
        }
        let _turn = self.whole_fetch.lock().await;
        match self.kept(path) {
            Some(whole) => cut(whole),
            None => cut(self.keep(self.whole(path).await?)),
        }
    }

    fn kept(&self, path: &Path) -> Option<(ObjectMeta, Bytes)> {
        self.kept.lock().iter().find(|(meta, _)| meta.location == *path).cloned()
    }

    fn keep(&self, whole: (ObjectMeta, Bytes)) -> (ObjectMeta, Bytes) {
        let mut kept = self.kept.lock();
        kept.retain(|(meta, _)| meta.location != whole.0.location);
        while !kept.is_empty()
            && kept.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() + whole.1.len() > MAX_KEPT_BYTES
        {
            kept.pop_front();
        }
        kept.push_back(whole.clone());
        whole
    }

    /// Some hosts answer `HEAD` wrongly, so this asks for one byte.
    async fn describe(&self, path: &Path) -> Result<ObjectMeta> {
        self.kept.lock().retain(|(meta, _)| meta.location != *path);
        match self.range(path, 0..1).await? {
            (Some(meta), _) => Ok(meta),
            (None, _) => Ok(self.keep(self.whole(path).await?).0),
        }
    }

    fn listed(&self, prefix: Option<&Path>) -> Result<Vec<ObjectMeta>> {
        let index = self
            .index
            .as_ref()
            .ok_or(Error::NotSupported { source: "a web host cannot list a folder, so name each file".into() })?;
        Ok(index
            .iter()
            .filter(|file| prefix.is_none_or(|prefix| file.location.prefix_matches(prefix) && file.location != *prefix))
            .cloned()
            .collect())
    }
}

impl Reply {
    fn meta(&self, path: &Path, size: u64) -> ObjectMeta {
        let modified = self.header("last-modified").and_then(|text| chrono::DateTime::parse_from_rfc2822(text).ok());
        let e_tag = self.header("etag").map(str::to_owned);
        ObjectMeta {
            location: path.clone(),
            last_modified: modified.unwrap_or_default().to_utc(),
            size,
            e_tag,
            version: None,
        }
    }

    fn total_size(&self) -> Option<u64> {
        self.header("content-range")?.rsplit('/').next()?.parse().ok()
    }

    fn holds(&self, range: &Range<u64>) -> bool {
        let starts_right =
            self.header("content-range").is_none_or(|given| given.starts_with(&format!("bytes {}-", range.start)));
        let is_plain = self.header("content-encoding").is_none_or(|encoding| encoding == "identity");
        starts_right && is_plain && self.body.len() as u64 == range.end - range.start
    }
}

#[async_trait]
impl ObjectStore for HttpStore {
    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        let (meta, start, bytes) = match options.range {
            _ if options.head => (Some(self.describe(path).await?), 0, Bytes::new()),
            None => self.whole(path).await.map(|(meta, bytes)| (Some(meta), 0, bytes))?,
            Some(GetRange::Bounded(range)) => {
                self.range(path, range.clone()).await.map(|(meta, bytes)| (meta, range.start, bytes))?
            }
            Some(_) => return Err(Error::NotSupported { source: "a range must have both ends".into() }),
        };
        let range = start..start + bytes.len() as u64;
        let unsized_meta = || ObjectMeta {
            location: path.clone(),
            last_modified: Default::default(),
            size: range.end,
            e_tag: None,
            version: None,
        };
        let (meta, payload) =
            (meta.unwrap_or_else(unsized_meta), GetResultPayload::Stream(stream::iter([Ok(bytes)]).boxed()));
        Ok(GetResult { payload, meta, range, attributes: Default::default(), extensions: Default::default() })
    }

    async fn get_ranges(&self, path: &Path, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        object_store::coalesce_ranges(ranges, |range| self.get_range(path, range), MAX_GAP_BYTES).await
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        match self.listed(prefix) {
            Ok(files) => stream::iter(files).map(Ok).boxed(),
            Err(error) => stream::iter([Err(error)]).boxed(),
        }
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        Ok(one_level(prefix, self.listed(prefix)?))
    }

    async fn put_opts(&self, _: &Path, _: PutPayload, _: PutOptions) -> Result<PutResult> {
        read_only("HTTP")
    }

    async fn put_multipart_opts(&self, _: &Path, _: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        read_only("HTTP")
    }

    fn delete_stream(&self, paths: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        paths.map(|_| read_only("HTTP")).boxed()
    }

    async fn copy_opts(&self, _: &Path, _: &Path, _: CopyOptions) -> Result<()> {
        read_only("HTTP")
    }
}
