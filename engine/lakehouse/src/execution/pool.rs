//! The memory that queries share, where there is a disk to spill to.
//!
//! A sort spills only when it is refused memory, and fails if it then holds nothing to spill. Under DataFusion's greedy
//! pool the first sort takes everything and so fails the second. Here, what a step needs to make any progress does not
//! depend on what those that can spill hold at the moment.

use datafusion::common::resources_err;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool, MemoryReservation};
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many sorts or aggregates a thread is expected to have under way.
const STEPS_A_THREAD: usize = 4;
/// A few batches. A step that is refused less frees nothing worth having.
const WORKING_BYTES: usize = 16 << 20;
/// What a sort's merge holds of each file, for rows of ordinary width.
const MERGED_FILE_BYTES: usize = 4 << 20;

pub(super) fn files_merged_at_once(limit: usize, threads: usize) -> usize {
    (limit / (STEPS_A_THREAD * threads.max(1) * MERGED_FILE_BYTES)).clamp(4, 64)
}

#[derive(Debug)]
pub(super) struct SpillingPool {
    limit: usize,
    /// What a step may have even when the others have taken the rest.
    least_share: usize,
    used: AtomicUsize,
    /// The part of that which no spilling will free.
    fixed: AtomicUsize,
}

impl SpillingPool {
    pub fn new(limit: usize, threads: usize) -> Self {
        Self { limit, least_share: limit / (STEPS_A_THREAD * threads.max(1)), used: 0.into(), fixed: 0.into() }
    }

    /// What a step may have whatever the others hold. DataFusion's merges can be told apart only by their names.
    fn assured(&self, reservation: &MemoryReservation) -> usize {
        let (consumer, half) = (reservation.consumer(), WORKING_BYTES.max(self.limit / 2));
        match consumer.name() {
            // It holds a batch or two from each thread's sort, which that has counted already.
            name if name.starts_with("SortPreservingMerge") => usize::MAX,
            // This is how a sort frees its memory. It fails without room for one file, and with less than two it
            // splits their batches.
            name if name.starts_with("ExternalSorterMerge") => {
                if reservation.size() <= WORKING_BYTES {
                    usize::MAX
                } else {
                    half
                }
            }
            _ if !consumer.can_spill() && self.fixed.load(Ordering::Relaxed) > self.limit => 0,
            _ if !consumer.can_spill() => self.least_share,
            // Its first batch is in memory already, and it has nothing to spill.
            _ if reservation.size() == 0 => usize::MAX,
            _ => WORKING_BYTES,
        }
    }
}

/// How much of this is fixed.
fn fixed_part(reservation: &MemoryReservation, bytes: usize) -> usize {
    let consumer = reservation.consumer();
    if consumer.can_spill() || consumer.name().contains("Merge") { 0 } else { bytes }
}

impl MemoryPool for SpillingPool {
    fn name(&self) -> &str {
        "spilling"
    }

    fn grow(&self, reservation: &MemoryReservation, more: usize) {
        self.fixed.fetch_add(fixed_part(reservation, more), Ordering::Relaxed);
        self.used.fetch_add(more, Ordering::Relaxed);
    }

    fn shrink(&self, reservation: &MemoryReservation, less: usize) {
        self.fixed.fetch_sub(fixed_part(reservation, less), Ordering::Relaxed);
        self.used.fetch_sub(less, Ordering::Relaxed);
    }

    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        let (consumer, wanted) = (reservation.consumer(), reservation.size().saturating_add(more));
        let ceiling = match (wanted <= self.least_share, consumer.can_spill()) {
            _ if wanted <= self.assured(reservation) => usize::MAX,
            (true, _) => self.limit.saturating_add(self.limit / 2),
            (false, true) => self.limit / 2,
            (false, false) => self.limit,
        };
        let grown = |used: usize| used.checked_add(more).filter(|used| *used <= ceiling);
        if self.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grown).is_err() {
            return resources_err!("{} cannot have {more} more bytes", consumer.name());
        }
        self.fixed.fetch_add(fixed_part(reservation, more), Ordering::Relaxed);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}

impl fmt::Display for SpillingPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
