//! Checkpoints hold a version's actions as Parquet, so that a reader need not replay every commit.

mod read;
mod write;

pub(crate) use read::read;
pub(crate) use write::{is_due, write};

use crate::{Result, Snapshot, Table};
use object_store::ObjectStoreExt;
use object_store::path::Path;
use serde_json::Value;
use std::sync::Arc;

const HINT: &str = "_last_checkpoint";
const MAX_PARTS: u64 = 100_000;

pub(crate) struct Checkpoint {
    pub version: u64,
    pub parts: Vec<Path>,
}

impl Snapshot {
    /// Writes a checkpoint of this version, and cleans up the log behind it.
    pub async fn checkpointed(&self, now_ms: i64) -> Result<Arc<Self>> {
        write(self, now_ms).await?;
        // What is left behind only takes space, and the next checkpoint tries again.
        self.clean_up_log(now_ms).await.ok();
        Ok(Arc::new(Self { checkpoint_version: Some(self.version), ..self.clone() }))
    }

    /// Another writer may have made one since this snapshot's was read.
    pub async fn newest_checkpoint(&self) -> Option<u64> {
        let hinted = hinted(&self.table).await.map(|hint| hint.version).filter(|version| *version <= self.version);
        hinted.max(self.checkpoint_version)
    }
}

/// What `_last_checkpoint` names. It may be stale, broken or absent.
pub(crate) async fn hinted(table: &Table) -> Option<Checkpoint> {
    let bytes = table.store.get(&table.log_path(HINT)).await.ok()?.bytes().await.ok()?;
    let hint: Value = serde_json::from_slice(&bytes).ok()?;
    let version = u64::try_from(hint["version"].as_i64()?).ok()?;
    let names = match (hint["v2Checkpoint"]["path"].as_str(), hint["parts"].as_u64()) {
        (Some(path), _) => vec![path.rsplit('/').next()?.to_owned()],
        (_, Some(parts @ 2..=MAX_PARTS)) => {
            (1..=parts).map(|part| format!("{version:020}.checkpoint.{part:010}.{parts:010}.parquet")).collect()
        }
        _ => vec![classic_name(version)],
    };
    Some(Checkpoint { version, parts: names.iter().map(|name| table.log_path(name)).collect() })
}

fn classic_name(version: u64) -> String {
    format!("{version:020}.checkpoint.parquet")
}
