//! A store that shows another and never changes it.

use super::{named_store, one_level, read_only};
use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt,
    PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

/// In the upper store, an empty file under this marks the lower one's of the same path as deleted.
const DELETED: &str = ".deleted";

#[derive(Clone)]
pub struct Overlay {
    lower: Arc<dyn ObjectStore>,
    /// Takes the changes. With `None`, they are refused.
    upper: Option<Arc<dyn ObjectStore>>,
    /// The lower store's files that still show.
    showing: Arc<Mutex<BTreeMap<Path, ObjectMeta>>>,
}

named_store!(Overlay, "overlay");

fn marker(path: &Path) -> Path {
    Path::from(DELETED).parts().chain(path.parts()).collect()
}

impl Overlay {
    pub async fn open(lower: Arc<dyn ObjectStore>, upper: Option<Arc<dyn ObjectStore>>) -> Result<Self> {
        let mut hiding = HashSet::new();
        if let Some(upper) = &upper {
            hiding = upper.list(None).map_ok(|file| file.location).try_collect().await?;
        }
        let mut showing: BTreeMap<_, _> =
            lower.list(None).map_ok(|file| (file.location.clone(), file)).try_collect().await?;
        showing.retain(|path, _| !hiding.contains(path) && !hiding.contains(&marker(path)));
        Ok(Self { lower, upper, showing: Arc::new(showing.into()) })
    }

    fn upper(&self) -> Result<&Arc<dyn ObjectStore>> {
        self.upper.as_ref().map_or_else(|| read_only("lake"), Ok)
    }

    fn holder(&self, path: &Path) -> &Arc<dyn ObjectStore> {
        self.upper.as_ref().filter(|_| !self.showing.lock().contains_key(path)).unwrap_or(&self.lower)
    }

    async fn remove(self, path: Path) -> Result<Path> {
        self.upper()?.put(&marker(&path), PutPayload::new()).await?;
        if self.showing.lock().remove(&path).is_none() {
            self.upper()?.delete(&path).await?;
        }
        Ok(path)
    }

    async fn listed(self, prefix: Option<Path>) -> Result<Vec<ObjectMeta>> {
        let mut files = Vec::new();
        if let Some(upper) = &self.upper {
            files = upper.list(prefix.as_ref()).try_collect().await?;
        }
        files.retain(|file: &ObjectMeta| !file.location.prefix_matches(&DELETED.into()));
        let is_under = |path: &Path| prefix.as_ref().is_none_or(|prefix| path.prefix_matches(prefix) && path != prefix);
        files.extend(self.showing.lock().values().filter(|file| is_under(&file.location)).cloned());
        Ok(files)
    }
}

#[async_trait]
impl ObjectStore for Overlay {
    async fn put_opts(&self, path: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        let upper = self.upper()?;
        if options.mode == PutMode::Create && self.showing.lock().contains_key(path) {
            return Err(Error::AlreadyExists { path: path.to_string(), source: "the file exists".into() });
        }
        upper.put_opts(path, payload, options).await.inspect(|_| drop(self.showing.lock().remove(path)))
    }

    async fn put_multipart_opts(&self, _: &Path, _: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        Err(Error::NotSupported { source: "an overlay stores a file in one piece".into() })
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        self.holder(path).get_opts(path, options).await
    }

    async fn get_ranges(&self, path: &Path, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        self.holder(path).get_ranges(path, ranges).await
    }

    fn delete_stream(&self, paths: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        let this = self.clone();
        paths.and_then(move |path| this.clone().remove(path)).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.clone().listed(prefix.cloned()).map_ok(|files| stream::iter(files).map(Ok)).try_flatten_stream().boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        Ok(one_level(prefix, self.clone().listed(prefix.cloned()).await?))
    }

    async fn copy_opts(&self, from: &Path, to: &Path, _: CopyOptions) -> Result<()> {
        self.put(to, self.get(from).await?.bytes().await?.into()).await.map(drop)
    }
}
