//! What a lake holds: Delta tables under `Tables/`, and its own records under `_mlv/`.

mod clock;
mod moves;
mod names;
mod overview;
mod pins;
mod records;

pub(crate) use clock::{CLOCK, SimulatedClock};
pub(crate) use names::{DEFAULT_SCHEMA, TableName, check_new_name, schema_name};
pub(crate) use overview::overview;
pub(crate) use pins::{Object, Pins};
pub(crate) use records::{PlainView, SchemaRecord, Shortcut, StoredQuery, record_path};

use crate::error::{Error, Result, bail};
use crate::{Address, BatchStore, Host, Lease, World, execution};
use datafusion::execution::runtime_env::RuntimeEnv;
use futures::{StreamExt, TryStreamExt};
use mlv_delta::{Snapshot, Table};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// The version of everything under `_mlv/` and of the `mlv.*` table properties.
const FORMAT: u32 = 1;
/// The record that names the lake, and so makes it one.
pub(crate) const IDENTITY: &str = "_mlv/lake.json";
const LEASE_PATIENCE_MS: u64 = 60_000;
pub(crate) const PARALLEL_READS: usize = 32;

/// By root, key, and the reason for being read-only.
type Stores = HashMap<(String, Option<String>, Option<&'static str>), Arc<dyn ObjectStore>>;

pub(crate) struct Lake {
    pub name: String,
    pub store: Arc<dyn ObjectStore>,
    pub address: Option<Address>,
    pub other_stores: Mutex<Stores>,
    /// Those that requests have supplied, by lower-case name.
    pub secrets: Mutex<HashMap<String, String>>,
    pub host: Arc<dyn Host>,
    pub threads: usize,
    pub runtime: Arc<RuntimeEnv>,
    /// The memory limit, if work that outgrows it can go to disk.
    pub spills_past: Option<usize>,
    pub batches: Option<Arc<dyn BatchStore>>,
    pub allowed_sources: Option<Vec<String>>,
    pub cluster: Option<Arc<dyn crate::Cluster>>,
    /// `None` in a lake on real time.
    clock: Option<Mutex<SimulatedClock>>,
    exists: AtomicBool,
    last_unique_micros: Mutex<i64>,
    /// The last version seen of each table, so that only newer commits are read.
    snapshots: Mutex<HashMap<(usize, Path), Arc<Snapshot>>>,
    /// The names as last listed.
    last_index: Mutex<Option<Arc<pins::Index>>>,
}

#[derive(Serialize, Deserialize)]
struct Identity {
    name: String,
    format: u32,
}

impl Identity {
    fn check(&self) -> Result<()> {
        if self.format > FORMAT {
            bail!(
                "MLV_NEWER_LAKE",
                "This lake has format {}, and this mlv reads up to {FORMAT}. Upgrade mlv.",
                self.format
            );
        }
        Ok(())
    }
}

/// Stores live as long as the lake, so their addresses in memory tell them apart.
fn cache_key(table: &Table) -> (usize, Path) {
    (Arc::as_ptr(&table.store).addr(), table.root.clone())
}

impl Lake {
    pub async fn open(world: World) -> Result<Self> {
        let (runtime, spills_past) = (execution::runtime(&world)?, world.can_spill.then_some(world.memory_bytes));
        let World { store, address, name, host, threads, is_simulated, batches, allowed_sources, cluster, .. } = world;
        let mut lake = Self {
            name,
            store,
            address,
            other_stores: Mutex::default(),
            secrets: Mutex::default(),
            host,
            threads: threads.max(1),
            runtime,
            spills_past,
            batches,
            allowed_sources,
            cluster,
            clock: None,
            exists: false.into(),
            last_unique_micros: Mutex::default(),
            snapshots: Mutex::default(),
            last_index: Mutex::default(),
        };
        lake.check_allowed_sources()?;
        let paths = (Path::from(IDENTITY), CLOCK.into());
        let (identity, clock) = futures::try_join!(lake.read_record::<Identity>(&paths.0), lake.read_record(&paths.1))?;
        let new_clock = (is_simulated && identity.is_none()).then(|| SimulatedClock::starting_at(lake.stopwatch_ms()));
        lake.clock = clock.or(new_clock).map(Mutex::new);
        if let Some(identity) = identity {
            identity.check()?;
            (lake.name, lake.exists) = (identity.name, true.into());
        }
        Ok(lake)
    }

    /// The same lake seen through another store, with a clock and a memory of tables of its own.
    pub fn sibling(&self, store: Arc<dyn ObjectStore>) -> Self {
        Self {
            name: self.name.clone(),
            store,
            address: self.address.clone(),
            other_stores: Mutex::default(),
            secrets: self.secrets.lock().clone().into(),
            host: self.host.clone(),
            threads: self.threads,
            runtime: self.runtime.clone(),
            spills_past: self.spills_past,
            batches: None,
            allowed_sources: self.allowed_sources.clone(),
            cluster: self.cluster.clone(),
            clock: self.clock.as_ref().map(|clock| clock.lock().clone().into()),
            exists: self.exists().into(),
            last_unique_micros: self.unique_micros().into(),
            snapshots: Mutex::default(),
            last_index: Mutex::default(),
        }
    }

    /// Looks again, in case another engine has made it.
    pub async fn has_been_made(&self) -> Result<bool> {
        if !self.exists() && self.read_record::<Identity>(&Path::from(IDENTITY)).await?.is_some() {
            self.exists.store(true, Ordering::Relaxed);
        }
        Ok(self.exists())
    }

    /// As far as this engine has seen.
    pub fn exists(&self) -> bool {
        self.exists.load(Ordering::Relaxed)
    }

    /// The path and the contents of the record that names the lake.
    pub fn identity(&self) -> Result<(Path, Vec<u8>)> {
        Ok((Path::from(IDENTITY), serde_json::to_vec(&Identity { name: self.name.clone(), format: FORMAT })?))
    }

    pub fn check_identity(record: &[u8]) -> Result<()> {
        serde_json::from_slice::<Identity>(record)?.check()
    }

    /// Comes before every write.
    pub async fn ensure_exists(&self) -> Result<()> {
        if !self.exists() {
            if let Some(clock) = self.clock.as_ref().map(|clock| clock.lock().clone()) {
                self.create_record(&CLOCK.into(), &clock).await?;
            }
            let (path, identity) = (Path::from(IDENTITY), Identity { name: self.name.clone(), format: FORMAT });
            // Some S3-like servers ignore the condition, and would let one commit overwrite another.
            if self.create_record(&path, &identity).await? && self.create_record(&path, &identity).await? {
                self.delete(vec![path]).await?;
                bail!(
                    "STORAGE_ERROR",
                    "This store cannot create a file only if it is absent, which Delta's commits need."
                );
            }
            self.exists.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    pub fn table(&self, root: Path) -> Table {
        Table {
            store: self.store.clone(),
            address: self.address.as_ref().map(|lake| format!("{lake}/{root}").into()),
            root,
        }
    }

    /// After many commits by others, a table loads sooner from its checkpoint than from where it was.
    pub fn forget_snapshots(&self) {
        self.snapshots.lock().clear();
    }

    /// The newest version of the table in a folder.
    pub async fn load(&self, table: &Table) -> Result<Option<Arc<Snapshot>>> {
        let known = self.snapshots.lock().get(&cache_key(table)).cloned();
        let loaded = table.load(known.as_ref()).await?;
        match &loaded {
            Some(snapshot) => self.remember(snapshot),
            None => drop(self.snapshots.lock().remove(&cache_key(table))),
        }
        Ok(loaded)
    }

    fn remember(&self, snapshot: &Arc<Snapshot>) {
        self.snapshots.lock().insert(cache_key(&snapshot.table), snapshot.clone());
    }

    pub async fn try_lease(&self, name: &str) -> Result<Option<Lease>> {
        self.host
            .try_lease(name)
            .await
            .map_err(|error| Error::new("STORAGE_ERROR", format!("Cannot lock the lake: {error}")))
    }

    /// Held for the moment in which a name's table is committed to, made, dropped or renamed.
    pub async fn lease_name(&self, name: &TableName) -> Result<Lease> {
        self.ensure_exists().await?;
        let started = self.stopwatch_ms();
        loop {
            if let Some(lease) = self.try_lease(&format!("name {name}")).await? {
                return Ok(lease);
            }
            if self.elapsed_ms(started) > LEASE_PATIENCE_MS {
                bail!("MLV_BUSY", "Another writer has held {name} for over a minute. Try again when it has finished.");
            }
            self.host.sleep(Duration::from_millis(3)).await;
        }
    }

    /// Every file under a folder, in order.
    pub async fn list(&self, folder: &Path) -> Result<Vec<ObjectMeta>> {
        let mut files: Vec<ObjectMeta> = self.store.list(Some(folder)).try_collect().await?;
        files.sort_by(|a, b| a.location.cmp(&b.location));
        Ok(files)
    }

    pub async fn delete_folder(&self, folder: &Path) -> Result<()> {
        self.delete(self.list(folder).await?.into_iter().map(|file| file.location).collect()).await
    }

    pub async fn delete(&self, paths: Vec<Path>) -> Result<()> {
        delete_from(&self.store, paths).await
    }
}

/// A file that is already gone is no error.
pub(crate) async fn delete_from(store: &Arc<dyn ObjectStore>, paths: Vec<Path>) -> Result<()> {
    let mut deleted = store.delete_stream(futures::stream::iter(paths.into_iter().map(Ok)).boxed());
    while let Some(outcome) = deleted.next().await {
        found(outcome)?;
    }
    Ok(())
}

pub(crate) fn found<T>(outcome: object_store::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => Ok(Some(other?)),
    }
}

/// Awaits the futures a few at a time, and keeps their order.
pub(crate) async fn in_parallel<F: Future>(futures: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    futures::stream::iter(Vec::from_iter(futures)).buffered(PARALLEL_READS).collect().await
}
