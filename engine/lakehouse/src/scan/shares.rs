//! Divides the work of reading files among threads.

use mlv_delta::{Add, ParquetFile};
use std::ops::Range;
use std::sync::Arc;

/// Less than this is not worth another thread.
const MIN_PARTITION_BYTES: u64 = 1 << 20;

/// The row groups of a file whose middle falls in a stretch of its bytes.
#[derive(Clone)]
pub(crate) struct Share {
    /// The caller's number for the file.
    pub index: usize,
    pub add: Arc<Add>,
    stretch: Range<u64>,
}

/// Cuts the files, laid end to end, into stretches of equal size. Their order is kept.
pub(crate) fn share_out(files: Vec<(usize, Arc<Add>)>, threads: usize) -> Vec<Vec<Share>> {
    let total: u64 = files.iter().fold(0, |total, (_, file)| total.saturating_add(file.size.max(1)));
    let parts = (total / MIN_PARTITION_BYTES).clamp(1, threads as u64);
    let (step, mut shares, mut start) = (total.div_ceil(parts), vec![Vec::new(); parts as usize], 0u64);
    for (index, add) in files {
        let end = start.saturating_add(add.size.max(1));
        for part in start / step..end.div_ceil(step) {
            let stretch = (part * step).saturating_sub(start)..(part + 1).saturating_mul(step) - start;
            shares[part as usize].push(Share { index, add: add.clone(), stretch });
        }
        start = end;
    }
    shares
}

impl Share {
    pub fn row_groups(&self, file: &ParquetFile) -> Vec<usize> {
        let sizes = file.row_groups();
        let total = sizes.iter().map(|rows| u128::from(*rows)).sum::<u128>().max(1);
        let middle = |before: &mut u128, rows: &u64| {
            let row = *before + u128::from(*rows) / 2;
            *before += u128::from(*rows);
            Some((row * u128::from(self.add.size) / total) as u64)
        };
        let middles = sizes.iter().scan(0, middle).enumerate();
        middles.filter(|(_, middle)| self.stretch.contains(middle)).map(|(group, _)| group).collect()
    }
}
