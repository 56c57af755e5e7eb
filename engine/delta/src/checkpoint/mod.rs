//! Checkpoints hold a version's actions as Parquet, so that a reader need not replay every commit.

mod read;
mod write;

pub(crate) use read::read;
pub(crate) use write::{is_due, write};

use crate::Table;
use object_store::ObjectStoreExt;
use object_store::path::Path;
use serde_json::Value;

const HINT: &str = "_last_checkpoint";
const MAX_PARTS: u64 = 100_000;

pub(crate) struct Checkpoint {
    pub version: u64,
    pub parts: Vec<Path>,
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
