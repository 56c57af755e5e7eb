//! A lake's time. One that has `_mlv/clock.json` is simulated: its time stands still until `ADVANCE CLOCK`.

use super::Lake;
use crate::Lease;
use crate::error::Result;
use crate::job::Job;
use object_store::path::Path;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub(crate) const CLOCK: &str = "_mlv/clock.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SimulatedClock {
    /// Milliseconds since 1970.
    pub now: i64,
    /// Stands in for the leases that views with a simulated duration, and their schedules, would hold until then.
    pub busy_until: BTreeMap<String, i64>,
}

impl SimulatedClock {
    pub fn starting_at(now: i64) -> Self {
        Self { now, busy_until: BTreeMap::new() }
    }
}

impl Lake {
    pub fn simulated_ms(&self) -> Option<i64> {
        self.clock.as_ref().map(|clock| clock.lock().now)
    }

    pub fn now_micros(&self) -> i64 {
        self.simulated_ms().map_or_else(|| self.host.now_micros(), |now| now.saturating_mul(1000))
    }

    pub fn now_ms(&self) -> i64 {
        self.now_micros().div_euclid(1000)
    }

    /// For measuring how long work takes, which no simulation changes.
    pub fn stopwatch_ms(&self) -> i64 {
        self.host.now_micros().div_euclid(1000)
    }

    pub fn elapsed_ms(&self, stopwatch_ms: i64) -> u64 {
        u64::try_from(self.stopwatch_ms() - stopwatch_ms).unwrap_or(0)
    }

    /// The real time, moved on if need be so that it is later than the last time that this gave.
    pub fn unique_micros(&self) -> i64 {
        let mut last = self.last_unique_micros.lock();
        *last = self.host.now_micros().max(*last + 1);
        *last
    }

    /// Takes in what another session has done to the clock.
    pub async fn read_clock(&self) -> Result<()> {
        let Some(clock) = &self.clock else { return Ok(()) };
        let Some(stored) = self.read_record::<SimulatedClock>(&CLOCK.into()).await? else { return Ok(()) };
        let mut clock = clock.lock();
        // One that is not stored yet may differ, but a stored clock never goes back.
        clock.now = if self.exists() { clock.now.max(stored.now) } else { stored.now };
        for (lease, until) in stored.busy_until {
            clock.busy_until.entry(lease).and_modify(|own| *own = until.max(*own)).or_insert(until);
        }
        Ok(())
    }

    /// The caller must have the turn.
    pub async fn change_clock(&self, change: impl FnOnce(&mut SimulatedClock)) -> Result<()> {
        let Some(clock) = &self.clock else { return Ok(()) };
        let changed = {
            let mut clock = clock.lock();
            change(&mut clock);
            let now = clock.now;
            clock.busy_until.retain(|_, until| *until > now);
            clock.clone()
        };
        self.write_record(&Path::from(CLOCK), &changed).await
    }

    pub fn is_simulated_busy(&self, lease: &str, at_ms: i64) -> bool {
        self.clock.as_ref().is_some_and(|clock| clock.lock().busy_until.get(lease).is_some_and(|until| *until > at_ms))
    }
}

impl Job {
    /// A simulated lake has one writer at a time, so that `ADVANCE CLOCK` can work in memory and time cannot move
    /// under a statement.
    pub async fn take_turn(&self) -> Result<Option<Lease>> {
        if self.lake.clock.is_none() {
            return Ok(None);
        }
        let turn = self.wait_for_lease("turn").await?;
        self.lake.read_clock().await.map(|()| Some(turn))
    }
}
