//! The memory that queries share, where there is a disk to spill to.
//!
//! A sort spills only when it is refused memory, and fails if it then holds nothing to spill. Under DataFusion's greedy
//! pool the first sort takes everything and so fails the second.

use datafusion::common::resources_err;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool, MemoryReservation};
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many sorts or aggregates a thread is expected to have under way.
const STEPS_A_THREAD: usize = 4;

#[derive(Debug)]
pub(super) struct SpillingPool {
    limit: usize,
    /// What a step may have even when the others have taken the rest.
    least_share: usize,
    used: AtomicUsize,
}

impl SpillingPool {
    pub fn new(limit: usize, threads: usize) -> Self {
        Self { limit, least_share: limit / (STEPS_A_THREAD * threads.max(1)), used: 0.into() }
    }
}

impl MemoryPool for SpillingPool {
    fn name(&self) -> &str {
        "spilling"
    }

    fn grow(&self, _: &MemoryReservation, more: usize) {
        self.used.fetch_add(more, Ordering::Relaxed);
    }

    fn shrink(&self, _: &MemoryReservation, less: usize) {
        self.used.fetch_sub(less, Ordering::Relaxed);
    }

    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        let is_within_share = reservation.size().saturating_add(more) <= self.least_share;
        let ceiling = match (is_within_share, reservation.consumer().can_spill()) {
            (true, _) => self.limit.saturating_add(self.limit / 2),
            (false, true) => self.limit / 2,
            (false, false) => self.limit,
        };
        let grown = |used: usize| used.checked_add(more).filter(|used| *used <= ceiling);
        match self.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grown) {
            Ok(_) => Ok(()),
            Err(_) => resources_err!("{} cannot have {more} more bytes", reservation.consumer().name()),
        }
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
