use crate::Address;
use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use object_store::ObjectStore;
use object_store::path::Path;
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
