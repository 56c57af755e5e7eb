//! Runs: recording them as they happen, stopping them, and what their history shows.

pub(crate) mod history;
mod insights;
mod monitor;
mod recorder;
mod stopping;

pub(crate) use insights::insights;
pub(crate) use monitor::monitor;
pub(crate) use recorder::{Opening, Recorder, recorded};
pub(crate) use stopping::cancel;

pub(crate) const DAY_MS: i64 = 86_400_000;

/// `1.5 s`, `90 min`.
pub(crate) fn duration_text(ms: u64) -> String {
    let units =
        [(172_800_000, 86_400_000, "days"), (7_200_000, 3_600_000, "h"), (120_000, 60_000, "min"), (1000, 1000, "s")];
    let (_, size, unit) = units.into_iter().find(|(least, ..)| ms >= *least).unwrap_or((0, 1, "ms"));
    format!("{} {unit}", (ms as f64 / f64::from(size) * 10.0).round() / 10.0)
}

/// In UTC, to the second.
pub(crate) fn time_text(ms: i64) -> String {
    chrono::DateTime::from_timestamp(ms.div_euclid(1000), 0).unwrap_or_default().to_string()
}
