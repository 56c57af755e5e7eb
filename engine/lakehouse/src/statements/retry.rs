//! A statement that loses a race to commit is planned and run again, as if it had come second.

use super::Outcome;
use crate::error::Result;
use crate::job::Job;
use std::time::Duration;

const MAX_ATTEMPTS: u32 = 40;
const MAX_PAUSE_MS: u64 = 500;

pub(crate) async fn retrying<F: Future<Output = Result<Outcome>>>(
    job: &Job,
    attempt: impl Fn(Job) -> F,
) -> Result<Outcome> {
    let attempt = || job.with_fallback(|| attempt(job.repinned()));
    for count in 1..MAX_ATTEMPTS {
        match attempt().await {
            Err(error) if error.is_conflict() => {}
            other => return other,
        }
        // Random, so that the losers do not all meet again.
        let pause = uuid::Uuid::new_v4().as_u64_pair().1 % MAX_PAUSE_MS.min(10 << count.min(8));
        job.lake.host.sleep(Duration::from_millis(pause)).await;
    }
    attempt().await
}
