//! Which files compaction takes. Health goes by the same rules, so that it flags only what `OPTIMIZE` clears.

use crate::error::{Result, bail};
use itertools::Itertools;
use mlv_delta::{Add, Metadata, Snapshot};
use mlv_spark::Settings;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// On a file that compaction filled to this size by its estimate, although it came out small.
const FILLED_TAG: &str = "mlv.filledTo";
/// As in Delta.
const MAX_DELETED_PERCENT: u128 = 5;
/// A view is compacted unasked once that would save this many files, or a file has lost this share of its rows.
const UNTIDY_FILES: usize = 8;
const UNTIDY_DELETED_PERCENT: u128 = 30;
/// So small a file is always worth merging with another.
const TINY_BYTES: u64 = 256 << 10;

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

    /// The files of a view to compact now. A file is merged only with others that together are about its size, so
    /// that a row is written again a few times in all, and not at each refresh.
    pub fn untidy(&self, partitions: Vec<Vec<Arc<Add>>>) -> Vec<Vec<Arc<Add>>> {
        let is_sparse = |file: &Add| {
            u128::from(file.deleted_rows()) * 100
                > u128::from(file.physical_rows().unwrap_or(u64::MAX)) * UNTIDY_DELETED_PERCENT
        };
        let choose = |mut files: Vec<Arc<Add>>| {
            let (mut smaller, mut largest) = (0u64, 0);
            for size in files.iter().filter(|file| self.is_small(file)).map(|file| file.size).sorted() {
                largest = if size <= smaller.max(TINY_BYTES) { size } else { largest };
                smaller = smaller.saturating_add(size);
            }
            files.retain(|file| (file.size <= largest && self.is_small(file)) || is_sparse(file));
            files
        };
        let least = UNTIDY_FILES.max(partitions.len());
        let mut chosen = partitions.into_iter().map(choose).collect_vec();
        let is_crowded = chosen.iter().map(|files| files.len().saturating_sub(1)).sum::<usize>() >= least;
        chosen.retain(|files| (is_crowded && files.len() > 1) || files.iter().any(|file| is_sparse(file)));
        chosen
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
