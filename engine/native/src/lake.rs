//! The world for what `--lake` names: a folder, a zip or a URL.

use crate::disk::Disk;
use crate::machine::{self, Machine};
use mlv_api::Diagnostic;
use mlv_engine::{Address, World};
use object_store::ObjectStore;
use object_store::prefix::PrefixStore;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Command,
    Server,
    /// A simulated copy, whose changes stay in memory.
    Simulation,
}

/// `memory_bytes` defaults to half of what the machine or its container has.
pub async fn open(place: &Path, memory_bytes: Option<usize>, purpose: Purpose) -> Result<World, Diagnostic> {
    let text = place.to_string_lossy();
    let shown = mlv_api::mask_secrets(&text);
    let cannot =
        |error: io::Error| Diagnostic::new("MLV_INVALID_PATH", format!("Cannot open the lake {shown}: {error}"));
    let host = |leases: PathBuf| match purpose {
        Purpose::Command => Machine::new(leases),
        Purpose::Server => Machine::new(leases).without_redirects(),
        Purpose::Simulation => Machine::new(PathBuf::new()).with_private_leases(),
    };
    let mut world = if text.contains("://") && !text.starts_with("file://") {
        let (store, address) = mlv_engine::open_remote(Arc::new(Machine::new(PathBuf::new())), &text).await?;
        let name = address.path.filename().unwrap_or("lake").trim_end_matches(".Lakehouse").to_owned();
        World { address: Some(address.clone()), ..world(store, name, host(leases_for(&address.to_string()))) }
    } else if !place.is_dir() && place.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("zip")) {
        let alone = Arc::new(Machine::new(PathBuf::new()).with_private_leases());
        let store = mlv_engine::open_zip(&std::fs::read(place).map_err(cannot)?, alone).await?;
        world(store, place.file_stem().unwrap_or_default().to_string_lossy().into(), host(leases_for(&text)))
    } else {
        on_disk(text.strip_prefix("file://").map_or(place, Path::new), host).map_err(cannot)?
    };
    world.memory_bytes = memory_bytes.unwrap_or(world.memory_bytes);
    match purpose {
        Purpose::Simulation => world.into_simulation().await.map_err(|error| cannot(error.into())),
        _ => Ok(world),
    }
}

/// The folder need not exist yet.
pub fn in_folder(folder: &Path) -> io::Result<World> {
    on_disk(folder, Machine::new)
}

fn on_disk(folder: &Path, host: impl Fn(PathBuf) -> Machine) -> io::Result<World> {
    let folder = machine::real_path(&std::path::absolute(folder)?)?;
    if folder.is_file() {
        return Err(io::Error::new(io::ErrorKind::NotADirectory, "it is a file, not a folder"));
    }
    let (path, name) = (
        machine::store_path(&folder)?,
        folder.file_name().map_or("lake".into(), |name| name.to_string_lossy().into_owned()),
    );
    let store = Arc::new(PrefixStore::new(Disk::default(), path.clone()));
    Ok(World { address: Some(Address::local(path)), ..world(store, name, host(folder.join("_mlv").join("leases"))) })
}

fn world(store: Arc<dyn ObjectStore>, name: String, host: Machine) -> World {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    World { threads, can_spill: true, ..World::new(store, name, Arc::new(host), half_of_memory()) }
}

/// A lake that is not on this disk has its locks here, so they hold among this machine's processes only.
fn leases_for(lake: &str) -> PathBuf {
    std::env::temp_dir().join(format!("mlv-leases-{:016x}", twox_hash::XxHash64::oneshot(0, lake.as_bytes())))
}

fn half_of_memory() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    usize::try_from(total / 2).unwrap_or(usize::MAX)
}
