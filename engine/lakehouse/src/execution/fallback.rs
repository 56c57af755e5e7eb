//! Hash joins and windows are quick because they hold their rows, and so cannot spill. Work that runs out of memory
//! is tried once more, with operators that can.

use crate::error::Result;
use crate::job::Job;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Default)]
pub(crate) struct Fallback {
    has_risked: AtomicBool,
    is_taken: AtomicBool,
}

impl Fallback {
    /// Whether a plan may still take the quick way where it has a choice.
    pub(super) fn may_risk(&self) -> bool {
        self.has_risked.store(true, Ordering::Relaxed);
        !self.is_taken.load(Ordering::Relaxed)
    }
}

impl Job {
    pub async fn with_fallback<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn() -> F) -> Result<T> {
        let Fallback { has_risked, is_taken } = &*self.fallback;
        let was_taken = is_taken.load(Ordering::Relaxed);
        match attempt().await {
            Err(error) if error.is("MLV_OUT_OF_MEMORY") && has_risked.load(Ordering::Relaxed) && !was_taken => {}
            outcome => return outcome,
        }
        is_taken.store(true, Ordering::Relaxed);
        attempt().await
    }
}
