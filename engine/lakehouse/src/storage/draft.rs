//! A store that keeps its changes in memory, over one that it only reads and that nobody else changes meanwhile.

use super::named_store;
use crate::{BatchStore, FileChange};
use async_trait::async_trait;
use bytes::Bytes;
use chrono::DateTime;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload, ObjectMeta, ObjectStore,
    ObjectStoreExt, PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// A file of the lower store up to this size is kept once it has been read, while there is room.
const KEPT_FILE_BYTES: u64 = 256 << 10;
const KEPT_BYTES: usize = 64 << 20;

pub(crate) struct Draft {
    lower: Arc<dyn ObjectStore>,
    state: Arc<Mutex<State>>,
}

named_store!(Draft, "draft");

#[derive(Default)]
struct State {
    /// Every file that shows, with its contents if they are in memory.
    files: BTreeMap<String, (ObjectMeta, Option<Bytes>)>,
    /// Paths at which it differs from the lower store, and those among them that the lower store lacks.
    changed: BTreeSet<String>,
    new: BTreeSet<String>,
    kept_bytes: usize,
    now_ms: i64,
    writes: u64,
}

fn folder_key(folder: Option<&Path>) -> String {
    folder.filter(|folder| !folder.as_ref().is_empty()).map_or(String::new(), |folder| format!("{folder}/"))
}

impl Draft {
    /// New files get the time `now_ms`.
    pub async fn over(lower: Arc<dyn ObjectStore>, now_ms: i64) -> Result<Self> {
        let (mut state, mut listing) = (State { now_ms, ..State::default() }, lower.list(None));
        while let Some(file) = listing.next().await.transpose()? {
            state.files.insert(file.location.to_string(), (file, None));
        }
        Ok(Self { lower, state: Arc::new(state.into()) })
    }

    pub fn set_time(&self, now_ms: i64) {
        self.state.lock().now_ms = now_ms;
    }

    /// The caller must make them in the lower store before it uses the draft again.
    pub fn take_changes(&self) -> Vec<FileChange> {
        let mut state = self.state.lock();
        state.new.clear();
        let change = |path: String| {
            let file = state.files.get(&path);
            let contents = file.and_then(|(meta, bytes)| Some((bytes.clone()?, meta.last_modified.timestamp_millis())));
            FileChange { path, contents }
        };
        let changes: Vec<_> = state.changed.iter().cloned().map(change).collect();
        state.changed.clear();
        if state.kept_bytes > KEPT_BYTES {
            state.files.values_mut().for_each(|(_, bytes)| *bytes = None);
            state.kept_bytes = 0;
        }
        changes
    }
}

#[async_trait]
impl BatchStore for Draft {
    async fn apply(&self, changes: Vec<FileChange>) -> Result<()> {
        for FileChange { path, contents } in changes {
            let path = Path::parse(path)?;
            let Some((bytes, time)) = contents else {
                self.delete(&path).await?;
                continue;
            };
            self.set_time(time);
            self.put(&path, bytes.into()).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl ObjectStore for Draft {
    async fn put_opts(&self, path: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        let (state, bytes, key) = (&mut *self.state.lock(), Bytes::from(payload), path.to_string());
        match state.files.contains_key(&key) {
            true if options.mode == PutMode::Create => {
                return Err(Error::AlreadyExists { path: key, source: "the file exists".into() });
            }
            false if !state.changed.contains(&key) => _ = state.new.insert(key.clone()),
            _ => {}
        }
        (state.writes, state.kept_bytes) = (state.writes + 1, state.kept_bytes + bytes.len());
        let meta = ObjectMeta {
            location: path.clone(),
            last_modified: DateTime::from_timestamp_millis(state.now_ms).unwrap_or_default(),
            size: bytes.len() as u64,
            e_tag: Some(state.writes.to_string()),
            version: None,
        };
        state.changed.insert(key.clone());
        state.files.insert(key, (meta, Some(bytes)));
        Ok(PutResult { e_tag: None, version: None, extensions: Default::default() })
    }

    async fn put_multipart_opts(&self, _: &Path, _: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        Err(Error::NotSupported { source: "a draft stores a file in one piece".into() })
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        let Some((meta, bytes)) = self.state.lock().files.get(path.as_ref()).cloned() else {
            return Err(Error::NotFound { path: path.to_string(), source: "there is no such file".into() });
        };
        let bytes = match bytes {
            Some(bytes) => bytes,
            None if options.head => Bytes::new(),
            None if meta.size > KEPT_FILE_BYTES || self.state.lock().kept_bytes > KEPT_BYTES => {
                return Ok(GetResult { meta, ..self.lower.get_opts(path, options).await? });
            }
            None => {
                let bytes = self.lower.get(path).await?.bytes().await?;
                let state = &mut *self.state.lock();
                if let Some((_, slot @ None)) = state.files.get_mut(path.as_ref()) {
                    (*slot, state.kept_bytes) = (Some(bytes.clone()), state.kept_bytes + bytes.len());
                }
                bytes
            }
        };
        let length = bytes.len() as u64;
        let range = options.range.map_or(Ok(0..length), |range| range.as_range(length));
        let range = range.map_err(|error| Error::Generic { store: "draft", source: error.into() })?;
        let payload = stream::iter([Ok(bytes.slice(range.start as usize..range.end as usize))]).boxed();
        let (attributes, extensions) = Default::default();
        Ok(GetResult { payload: GetResultPayload::Stream(payload), meta, range, attributes, extensions })
    }

    fn delete_stream(&self, paths: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        let state = self.state.clone();
        let remove = move |path: &Path| {
            let (mut state, key) = (state.lock(), path.to_string());
            match state.files.remove(&key) {
                Some(_) if state.new.remove(&key) => _ = state.changed.remove(&key),
                Some(_) => _ = state.changed.insert(key),
                None => {}
            }
        };
        paths.map(move |path| path.inspect(&remove)).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.list_with_offset(prefix, &Path::default())
    }

    fn list_with_offset(&self, prefix: Option<&Path>, offset: &Path) -> BoxStream<'static, Result<ObjectMeta>> {
        let (folder, state) = (folder_key(prefix), self.state.lock());
        let from = folder.clone().max(format!("{offset}\0"));
        let files = state.files.range(from..).take_while(|(path, _)| path.starts_with(&folder));
        stream::iter(Vec::from_iter(files.map(|(_, (meta, _))| Ok(meta.clone())))).boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        let (folder, state) = (folder_key(prefix), self.state.lock());
        let (mut from, mut objects, mut common_prefixes) = (folder.clone(), Vec::new(), Vec::new());
        while let Some((path, (meta, _))) =
            state.files.range(from..).next().filter(|(path, _)| path.starts_with(&folder))
        {
            from = match path[folder.len()..].find('/') {
                Some(slash) => {
                    let child = &path[..folder.len() + slash];
                    common_prefixes.push(Path::parse(child)?);
                    // The character after the slash, which skips all that the folder holds.
                    format!("{child}0")
                }
                None => {
                    objects.push(meta.clone());
                    format!("{path}\0")
                }
            };
        }
        Ok(ListResult { common_prefixes, objects, extensions: Default::default() })
    }

    async fn copy_opts(&self, from: &Path, to: &Path, _: CopyOptions) -> Result<()> {
        self.put(to, self.get(from).await?.bytes().await?.into()).await.map(drop)
    }
}
