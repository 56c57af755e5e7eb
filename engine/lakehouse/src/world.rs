use async_trait::async_trait;
use futures::future::BoxFuture;
use object_store::ObjectStore;
use std::sync::Arc;
use std::time::Duration;

/// Everything that the engine needs from where it runs.
pub struct World {
    /// The lake: `Tables/`, `Files/` and `_mlv/` are at its root.
    pub store: Arc<dyn ObjectStore>,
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
    async fn try_lease(&self, name: &str) -> std::io::Result<Option<Lease>>;
}
