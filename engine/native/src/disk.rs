//! A lake in a folder.

use async_trait::async_trait;
use futures::future::BoxFuture;
use mlv_engine::{Host, Lease, World};
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use same_file::Handle;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The folder need not exist yet. `memory_bytes` defaults to half of what the machine or its container has.
pub fn world(folder: &Path, memory_bytes: Option<usize>) -> io::Result<World> {
    let folder = real_path(&std::path::absolute(folder)?)?;
    if folder.is_file() {
        return Err(io::Error::new(io::ErrorKind::NotADirectory, "it is a file, not a folder"));
    }
    let files = LocalFileSystem::new().with_fsync(true).with_automatic_cleanup(true);
    let prefix = object_store::path::Path::from_absolute_path(&folder).map_err(io::Error::other)?;
    Ok(World {
        store: Arc::new(PrefixStore::new(files, prefix)),
        name: folder.file_name().map_or("lake".into(), |name| name.to_string_lossy().into_owned()),
        host: Arc::new(Machine { leases: folder.join("_mlv").join("leases") }),
        threads: std::thread::available_parallelism().map_or(1, usize::from),
        memory_bytes: memory_bytes.unwrap_or_else(half_of_memory),
        can_spill: true,
    })
}

/// Resolves links and `..` in the part of the path that exists.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    match (fs::canonicalize(path), path.parent().zip(path.file_name())) {
        (Err(error), Some((parent, name))) if error.kind() == io::ErrorKind::NotFound => {
            Ok(real_path(parent)?.join(name))
        }
        (outcome, _) => outcome,
    }
}

fn half_of_memory() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    usize::try_from(total / 2).unwrap_or(usize::MAX)
}

struct Machine {
    leases: PathBuf,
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

    async fn try_lease(&self, name: &str) -> io::Result<Option<Lease>> {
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
