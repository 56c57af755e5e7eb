//! `CHECK`, `APPLY` and `TEST PROJECT`, on a folder that SQL can name, and `EXPORT VIEWS`.

use super::Report;
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::rows::Listing;
use crate::statements::Outcome;
use futures::future::BoxFuture;
use futures::{FutureExt, TryStreamExt};
use mlv_api::{Action, Finding, Severity, SourceFile};
use mlv_spark::ast::Ident;
use object_store::ObjectStoreExt;

/// Boxed, because a project holds statements.
pub(crate) fn execute(job: &Job, folder: Option<Ident>, action: Action) -> BoxFuture<'_, Result<Outcome>> {
    async move {
        let files = match &folder {
            Some(folder) => read(job, &folder.value).await.map_err(|error| error.at(folder.span))?,
            None => Vec::new(),
        };
        let Report { findings, mut outcome, tests, files } = super::perform(job, &files, &action).await?;
        let failures = tests.iter().filter_map(|test| test.failure.as_ref());
        let first = findings.iter().chain(failures).find(|finding| finding.severity == Severity::Error);
        outcome.failure = first
            .map(|it| Error::from(mlv_api::Diagnostic { message: placed(it), ..it.diagnostic.clone() }).unplaced());
        let rows = match action {
            Action::Export { .. } => Listing::of(&files)
                .column("path", |it| it.path.clone())
                .column("text", |it| it.text.clone())
                .finish()?,
            Action::Test { .. } if !tests.is_empty() => Listing::of(&tests)
                .column("test", |test| test.name.clone())
                .column("passed", |test| test.failure.is_none())
                .column("failure", |test| test.failure.as_ref().map(placed))
                .finish()?,
            _ if outcome.rows.is_none() => return Ok(Outcome { rows: Some(listing(&findings)?.into()), ..outcome }),
            _ => {
                findings.iter().for_each(|finding| job.notice(placed(finding)));
                return Ok(outcome);
            }
        };
        findings.iter().for_each(|finding| job.notice(placed(finding)));
        Ok(Outcome { rows: Some(rows.into()), ..outcome })
    }
    .boxed()
}

fn placed(finding: &Finding) -> String {
    format!("{}{}", finding.place().map_or(String::new(), |place| place + ": "), finding.diagnostic.message)
}

fn listing(findings: &[Finding]) -> Result<arrow::array::RecordBatch> {
    Listing::of(findings)
        .column("severity", |it| format!("{:?}", it.severity).to_lowercase())
        .column("place", Finding::place)
        .column("message", |it| it.diagnostic.message.clone())
        .column("help", |it| it.diagnostic.help.clone())
        .column("class", |it| it.diagnostic.class.clone())
        .finish()
}

async fn read(job: &Job, folder: &str) -> Result<Vec<SourceFile>> {
    let (place, mut files) = (job.lake.locate(folder, None)?, Vec::new());
    let mut listed: Vec<_> = place.store.list(Some(&place.path)).map_ok(|file| file.location).try_collect().await?;
    listed.sort();
    for location in listed {
        let path = location.as_ref().strip_prefix(place.path.as_ref()).unwrap_or_default().trim_start_matches('/');
        if SourceFile::is_source(path) && !path.split('/').any(SourceFile::is_ignored) {
            let bytes = place.store.get(&location).await?.bytes().await?;
            let (text, _, false) = encoding_rs::UTF_8.decode(&bytes) else {
                bail!("MLV_BAD_ENCODING", "{path} is not UTF-8 text. Save it as UTF-8.");
            };
            let file =
                SourceFile { path: path.into(), text: text.into(), in_folder: Some(path.into()), is_library: false };
            files.push(file.with_line_feeds());
        }
    }
    if files.is_empty() {
        bail!("PATH_NOT_FOUND", "There is no SQL file or notebook under '{folder}'.");
    }
    Ok(files)
}
