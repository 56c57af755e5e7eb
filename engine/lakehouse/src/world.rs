use crate::Address;
use crate::catalog::{CLOCK, SimulatedClock};
use crate::storage::Draft;
use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use object_store::path::Path;
use object_store::{ObjectStore, PutMode};
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

/// Everything that the engine needs from where it runs.
pub struct World {
    /// The lake: `Tables/`, `Files/` and `_mlv/` are at its root.
    pub store: Arc<dyn ObjectStore>,
    /// Where that is, if an address can name it.
    pub address: Option<Address>,
    /// What a lake that does not exist yet will be called.
    pub name: String,
    pub host: Arc<dyn Host>,
    /// With 1, the engine needs no async runtime of its own.
    pub threads: usize,
    /// What queries may hold at once.
    pub memory_bytes: usize,
    /// Whether sorts and aggregates that outgrow memory may use the system's temporary folder.
    pub can_spill: bool,
    /// Whether a lake that does not exist yet will have a simulated clock.
    pub is_simulated: bool,
    /// The same store, if it can make many changes at once.
    pub batches: Option<Arc<dyn BatchStore>>,
    /// Confines SQL to the lake's tables and files, and to reading under these folders and URLs.
    pub allowed_sources: Option<Vec<String>>,
    /// Where lake views are computed, if not here.
    pub cluster: Option<Arc<dyn crate::Cluster>>,
}

impl World {
    /// On one thread, and with no disk to spill to.
    pub fn new(store: Arc<dyn ObjectStore>, name: String, host: Arc<dyn Host>, memory_bytes: usize) -> Self {
        let (address, batches, allowed_sources, cluster) = (None, None, None, None);
        let (threads, can_spill, is_simulated) = (1, false, false);
        Self {
            store,
            address,
            name,
            host,
            threads,
            memory_bytes,
            can_spill,
            is_simulated,
            batches,
            allowed_sources,
            cluster,
        }
    }

    /// A simulated copy of the lake, whose changes stay in memory. The host's leases must not be the real lake's.
    pub async fn into_simulation(mut self) -> object_store::Result<Self> {
        let draft = Arc::new(Draft::over(self.store, self.host.now_micros() / 1000).await?);
        self.store = draft.clone();
        self.batches = Some(draft);
        self.start_clock().await.map(|()| self)
    }

    /// Makes the stored lake a simulated one, so the store must be an overlay that keeps this from the real lake.
    pub async fn start_clock(&self) -> object_store::Result<()> {
        let clock = serde_json::json!(SimulatedClock::starting_at(self.host.now_micros() / 1000)).to_string();
        match self.store.put_opts(&CLOCK.into(), clock.into(), PutMode::Create.into()).await {
            Ok(_) | Err(object_store::Error::AlreadyExists { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

pub struct FileChange {
    pub path: String,
    /// With the file's time, in milliseconds since 1970. `None` deletes it.
    pub contents: Option<(Bytes, i64)>,
}

#[async_trait]
pub trait BatchStore: Send + Sync {
    /// Makes all the changes or none.
    async fn apply(&self, changes: Vec<FileChange>) -> object_store::Result<()>;
}

/// Held until it is dropped, or until its process or worker ends.
pub type Lease = Box<dyn Send + Sync>;

#[async_trait]
pub trait Host: Send + Sync {
    /// Since 1970.
    fn now_micros(&self) -> i64;

    fn spawn(&self, task: BoxFuture<'static, ()>);

    /// Called between batches, so that a busy engine still hears requests.
    async fn pause(&self);

    async fn sleep(&self, duration: Duration);

    /// `None` while someone else who uses this lake holds a lease of that name.
    async fn try_lease(&self, name: &str) -> io::Result<Option<Lease>>;

    /// One `GET`, with a `Range` header if one is given. The body comes decompressed.
    async fn fetch(&self, url: &str, range: Option<&str>) -> io::Result<Reply>;

    /// The whole of the disk, bucket or container that an address is in.
    fn open_store(&self, address: &Address) -> io::Result<Arc<dyn ObjectStore>>;

    /// The absolute path, with links resolved, of a file on this machine.
    fn local_path(&self, path: &str) -> io::Result<Path>;

    /// A secret that the environment supplies.
    fn secret(&self, name: &str) -> Option<String>;
}

pub struct Reply {
    /// 0 where a browser hides the answer because of CORS.
    pub status: u16,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Bytes,
}

impl Reply {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}
