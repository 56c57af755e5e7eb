//! This machine's disk, clock, threads and network, as the engine's host.

use crate::cloud;
use crate::disk::Disk;
use async_trait::async_trait;
use futures::future::BoxFuture;
use mlv_engine::{Address, Host, Lease, Reply};
use object_store::ObjectStore;
use parking_lot::Mutex;
use reqwest::redirect::Policy;
use same_file::Handle;
use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// For a connection, and for each pause in an answer.
const NETWORK_PATIENCE: Duration = Duration::from_secs(30);

pub fn store_path(path: &Path) -> io::Result<object_store::path::Path> {
    object_store::path::Path::from_absolute_path(real_path(&std::path::absolute(path)?)?).map_err(io::Error::other)
}

/// Resolves links and `..` in the part of the path that exists.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    match (fs::canonicalize(path), path.parent().zip(path.file_name())) {
        (Err(error), Some((parent, name))) if error.kind() == io::ErrorKind::NotFound => {
            Ok(real_path(parent)?.join(name))
        }
        (outcome, _) => outcome,
    }
}

pub struct Machine {
    leases: PathBuf,
    /// Those that are held, for a lake that only this process has.
    private_leases: Option<Arc<Mutex<HashSet<String>>>>,
    follows_redirects: bool,
    /// Made at the first request, since reading the system's certificates takes a while.
    web: OnceLock<reqwest::Result<reqwest::Client>>,
}

impl Machine {
    /// `leases` is the folder for lock files.
    pub fn new(leases: PathBuf) -> Self {
        Self { leases, private_leases: None, follows_redirects: true, web: OnceLock::new() }
    }

    pub fn with_private_leases(self) -> Self {
        Self { private_leases: Some(Arc::default()), ..self }
    }

    /// For a server, where an allowed source must not lead to one that is not.
    pub fn without_redirects(self) -> Self {
        Self { follows_redirects: false, ..self }
    }

    fn web(&self) -> io::Result<&reqwest::Client> {
        let build = || {
            cloud::choose_cryptography();
            let builder =
                reqwest::Client::builder().user_agent(concat!("mlv/", env!("CARGO_PKG_VERSION"))).referer(false);
            let redirects = if self.follows_redirects { Policy::default() } else { Policy::none() };
            builder.redirect(redirects).connect_timeout(NETWORK_PATIENCE).read_timeout(NETWORK_PATIENCE).build()
        };
        self.web.get_or_init(build).as_ref().map_err(|error| io::Error::other(error.to_string()))
    }
}

/// The innermost cause, which is the telling one and does not quote the URL.
fn network_error(error: reqwest::Error) -> io::Error {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    io::Error::other(causes.last().map(ToString::to_string).unwrap_or_default())
}

#[async_trait]
impl Host for Machine {
    fn now_micros(&self) -> i64 {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as i64)
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        tokio::spawn(task);
    }

    async fn pause(&self) {
        tokio::task::yield_now().await;
    }

    async fn sleep(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }

    async fn fetch(&self, url: &str, range: Option<&str>) -> io::Result<Reply> {
        let request = range.iter().fold(self.web()?.get(url), |request, range| request.header("range", *range));
        let response = request.send().await.map_err(network_error)?;
        let headers = response
            .headers()
            .iter()
            .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())));
        Ok(Reply {
            status: response.status().as_u16(),
            headers: headers.collect(),
            body: response.bytes().await.map_err(network_error)?,
        })
    }

    fn open_store(&self, address: &Address) -> io::Result<Arc<dyn ObjectStore>> {
        if address.is_local() { Ok(Arc::new(Disk::default())) } else { cloud::open(address) }
    }

    fn local_path(&self, path: &str) -> io::Result<object_store::path::Path> {
        store_path(path.as_ref())
    }

    fn secret(&self, name: &str) -> Option<String> {
        std::env::var(format!("MLV_SECRET_{}", name.to_uppercase())).ok()
    }

    async fn try_lease(&self, name: &str) -> io::Result<Option<Lease>> {
        if let Some(held) = &self.private_leases {
            let is_free = held.lock().insert(name.into());
            return Ok(is_free.then(|| Box::new(PrivateLease { name: name.into(), held: held.clone() }) as Lease));
        }
        fs::create_dir_all(&self.leases)?;
        let path = self.leases.join(format!("{:016x}", twox_hash::XxHash64::oneshot(0, name.as_bytes())));
        loop {
            let file = File::options().create(true).append(true).read(true).open(&path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                locked => locked?,
            }
            // Its last holder may have deleted it between the open and the lock.
            let locked = Handle::from_file(file)?;
            if Handle::from_path(&path).is_ok_and(|named| named == locked) {
                return Ok(Some(Box::new(FileLease { path, _locked: locked })));
            }
        }
    }
}

/// The system frees the lock when the process ends, however it ends.
struct FileLease {
    path: PathBuf,
    _locked: Handle,
}

impl Drop for FileLease {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

struct PrivateLease {
    name: String,
    held: Arc<Mutex<HashSet<String>>>,
}

impl Drop for PrivateLease {
    fn drop(&mut self) {
        self.held.lock().remove(&self.name);
    }
}
