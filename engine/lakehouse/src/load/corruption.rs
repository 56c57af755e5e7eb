//! Finds the files that cannot be read to their end, before any row of theirs is taken.

use super::contents::Contents;
use super::files::SourceFile;
use super::findings::{Findings, MALFORMED};
use super::json;
use super::options::Options;
use crate::error::{Error, Result};
use crate::job::Job;
use futures::{StreamExt, TryStreamExt};
use std::sync::Arc;

pub(super) const UNREADABLE: &str = "FAILED_READ_FILE";

/// Takes the corrupt files out, and gives what is wrong with each.
pub(super) async fn take_out(
    job: &Job,
    files: &mut Vec<SourceFile>,
    options: &Arc<Options>,
    expected: Vec<String>,
) -> Result<Vec<Error>> {
    let (expected, mut causes): (Arc<[String]>, _) = (expected.into(), Vec::new());
    let check = |file: SourceFile| {
        let (pacer, options, expected) = (job.clone(), options.clone(), expected.clone());
        job.spawn(async move { (read_through(&pacer, &file, &options, &expected).await, file) })
    };
    let mut verdicts = futures::stream::iter(std::mem::take(files)).map(check).buffered(job.lake.threads + 1);
    while let Some((verdict, file)) = verdicts.next().await {
        match verdict {
            Ok(()) => files.push(file),
            Err(error) if [UNREADABLE, MALFORMED, "MALFORMED_CHARACTER_CODING"].iter().any(|class| error.is(class)) => {
                causes.push(error)
            }
            Err(error) => return Err(error),
        }
    }
    Ok(causes)
}

/// Values are not converted: one that does not fit its column is no sign of a damaged file.
async fn read_through(job: &Job, file: &SourceFile, options: &Options, expected: &[String]) -> Result<()> {
    let Some(contents) = Contents::open(file, options, expected).await? else { return Ok(()) };
    let unheard = Findings::default();
    let Some(chunks) = contents.chunks(file, options)? else {
        let columns = Vec::from_iter(0..contents.stored_columns()?.map_or(0, |columns| columns.len()));
        for part in 0..contents.parts() {
            contents.read_stored(file, part, &columns).try_for_each(|_| job.pace()).await?;
        }
        return Ok(());
    };
    while let Some(chunk) = chunks.next().await? {
        match &contents {
            Contents::Csv(csv) => drop(csv.texts(&chunk, options.mode, &unheard)?),
            Contents::Json => json::rows(file, &chunk, options, &unheard).try_for_each(|row| row.map(drop))?,
            _ => {}
        }
        job.pace().await?;
    }
    Ok(())
}
