//! A store that fails at one of its operations, reads and listings included.

use async_trait::async_trait;
use futures::stream::BoxStream;
use futures::{StreamExt, TryFutureExt};
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt,
    PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// That operation and every later one fail, and change nothing.
    Dies,
    /// Only that one fails. If it is a write, it has happened all the same.
    LosesOneAnswer,
}

#[derive(Debug, Clone)]
pub struct FaultyStore {
    pub inner: Arc<dyn ObjectStore>,
    pub fault: Fault,
    /// Negative once one has failed.
    pub operations_left: Arc<AtomicIsize>,
}

impl FaultyStore {
    async fn attempt<T>(&self, operation: impl Future<Output = Result<T>>) -> Result<T> {
        match (self.operations_left.fetch_sub(1, Ordering::SeqCst), self.fault) {
            (1.., _) | (..0, Fault::LosesOneAnswer) => return operation.await,
            (0, Fault::LosesOneAnswer) => drop(operation.await),
            (_, Fault::Dies) => {}
        }
        Err(object_store::Error::Generic { store: "test", source: "the store failed".into() })
    }
}

impl std::fmt::Display for FaultyStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "faulty {}", self.inner)
    }
}

#[async_trait]
impl ObjectStore for FaultyStore {
    async fn put_opts(&self, path: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        self.attempt(self.inner.put_opts(path, payload, options)).await
    }

    async fn put_multipart_opts(&self, path: &Path, options: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        self.attempt(self.inner.put_multipart_opts(path, options)).await
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        self.attempt(self.inner.get_opts(path, options)).await
    }

    fn delete_stream(&self, paths: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        let store = self.clone();
        let delete = move |path: Result<Path>| {
            let store = store.clone();
            async move {
                let path = path?;
                store.attempt(store.inner.delete(&path)).await.map(|()| path)
            }
        };
        paths.then(delete).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let (store, files) = (self.clone(), self.inner.list(prefix));
        async move { store.attempt(async { Ok(files) }).await }.try_flatten_stream().boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.attempt(self.inner.list_with_delimiter(prefix)).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.attempt(self.inner.copy_opts(from, to, options)).await
    }
}
