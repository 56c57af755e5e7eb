//! Which files compaction takes. Health goes by the same rules, so that it flags only what `OPTIMIZE` clears.

use crate::error::{Result, bail};
use mlv_delta::{Add, Metadata, Snapshot};
use mlv_spark::Settings;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// On a file that compaction filled to this size by its estimate, although it came out small.
const FILLED_TAG: &str = "mlv.filledTo";
/// As in Delta.
const MAX_DELETED_PERCENT: u128 = 5;

/// In bytes.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub target: u64,
    /// A file under this is small.
    pub least: u64,
}

impl Sizes {
    /// `family` is the word in Delta's settings: `optimize` or `autoCompact`.
    pub fn of(metadata: &Metadata, settings: &Settings, family: &str) -> Result<Self> {
        let target = metadata.target_file_bytes(number(settings, family, "maxFileSize")?);
        Ok(Self { target, least: number(settings, family, "minFileSize")?.unwrap_or(target / 2).min(target) })
    }

    pub fn is_small(&self, file: &Add) -> bool {
        let filled_to = || file.tags.as_ref()?.get(FILLED_TAG)?.as_ref()?.parse::<u64>().ok();
        file.size < self.least && filled_to().is_none_or(|size| size < self.target)
    }

    /// Of a partition's files, in their order.
    pub fn worth_compacting(&self, files: &[Arc<Add>]) -> Vec<Arc<Add>> {
        let is_wasteful = |file: &Add| {
            let limit = u128::from(file.physical_rows().unwrap_or(0)) * MAX_DELETED_PERCENT;
            !has_valid_statistics(file) || u128::from(file.deleted_rows()) * 100 > limit
        };
        let chosen = Vec::from_iter(files.iter().filter(|file| self.is_small(file) || is_wasteful(file)).cloned());
        match &chosen[..] {
            [only] if has_valid_statistics(only) && !only.has_deletion_vector() => Vec::new(),
            _ => chosen,
        }
    }

    /// Marks all of a partition's new files but the last, so that a second compaction leaves them alone.
    pub fn mark_filled(&self, written: &mut [Add]) {
        for file in written.iter_mut().rev().filter(|file| file.size < self.least).skip(1) {
            file.tags.get_or_insert_default().insert(FILLED_TAG.into(), Some(self.target.to_string()));
        }
    }
}

pub(super) fn number(settings: &Settings, family: &str, name: &str) -> Result<Option<u64>> {
    let key = format!("spark.databricks.delta.{family}.{name}");
    match settings.get(&key).map(|text| (text, mlv_delta::size_bytes(&text.to_lowercase()))) {
        Some((text, None)) => bail!("INVALID_CONF_VALUE", "{key} takes a number above 0, not '{text}'."),
        other => Ok(other.and_then(|(_, number)| number)),
    }
}

pub(super) fn has_valid_statistics(file: &Add) -> bool {
    file.live_rows().is_some()
}

/// Writers spell one partition value in several ways, so each spelling is read once.
pub(super) fn by_partition<'a>(
    snapshot: &Snapshot,
    files: impl IntoIterator<Item = &'a Arc<Add>>,
) -> Result<Vec<Vec<Arc<Add>>>> {
    let (mut spellings, mut places, mut partitions) = (HashMap::new(), BTreeMap::new(), Vec::<Vec<_>>::new());
    for file in files {
        let at = match spellings.get(&file.partition_values) {
            Some(at) => *at,
            None => {
                let at = *places.entry(snapshot.schema.partition_of(file)?).or_insert(partitions.len());
                partitions.resize_with(places.len(), Vec::new);
                *spellings.entry(&file.partition_values).or_insert(at)
            }
        };
        partitions[at].push(file.clone());
    }
    Ok(partitions)
}
