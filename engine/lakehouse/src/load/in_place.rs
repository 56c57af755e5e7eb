//! Files read where they are: as in ``parquet.`Files/trips` ``, and for a look before they are loaded.

use super::files;
use super::options::Options;
use super::source::{Expectation, FileSource};
use crate::error::{Result, bail};
use crate::job::Job;
use crate::planning::Sources;
use crate::rows::Rows;
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use mlv_spark::Context;
use mlv_spark::RowSource;
use mlv_spark::ast::FileSelection;
use std::sync::Arc;

const PREVIEW_ROWS: usize = 20;

async fn open(job: &Job, selection: &FileSelection, context: &Context) -> Result<FileSource> {
    let options = Arc::new(Options::parse(selection, &[], &context.settings)?);
    let files = files::select(job, selection, &options).await?;
    match FileSource::open(job, files, options, &Expectation::default()).await? {
        Some(source) => Ok(source),
        None => bail!("UNABLE_TO_INFER_SCHEMA", "The files there are empty."),
    }
}

/// They are read as `COPY INTO` reads them when it is given no option.
pub(crate) async fn provider(job: &Job, format: &str, path: &str, context: &Context) -> Result<Arc<dyn RowSource>> {
    Ok(Arc::new(open(job, &FileSelection::new(path, format, []), context).await?))
}

/// The first rows of a file or folder, and the clauses of a `COPY INTO` that would load it so.
pub(crate) async fn inspect(job: &Job, path: &str) -> Result<(Rows, String)> {
    let every = FileSelection::new(path, "binaryfile", [("recursiveFileLookup", "true")]);
    let found = files::select(job, &every, &Options::parse(&every, &[], &job.context.settings)?).await?;
    let suffixes = found
        .iter()
        .map(|file| file.name.trim_end_matches(".gz").trim_end_matches(".zst").rsplit('.').next().unwrap_or_default());
    let suffix = suffixes
        .clone()
        .counts()
        .into_iter()
        .max_by_key(|(suffix, count)| (*count, *suffix))
        .map_or("", |(suffix, _)| suffix);
    let (format, mut options): (_, Vec<(&str, &str)>) = match suffix.to_lowercase().as_str() {
        "json" | "jsonl" | "ndjson" => ("JSON", Vec::new()),
        "parquet" => ("PARQUET", Vec::new()),
        "avro" => ("AVRO", Vec::new()),
        "orc" => ("ORC", Vec::new()),
        "xlsx" | "xlsm" | "xls" => ("EXCEL", vec![("headerRows", "1")]),
        "log" | "md" => ("TEXT", Vec::new()),
        other if ["csv", "tsv", "psv", "txt", "dat"].contains(&other) || other.contains('/') => {
            ("CSV", vec![("header", "true"), ("inferSchema", "true")])
        }
        _ => ("BINARYFILE", Vec::new()),
    };
    let (glob, depth) = (format!("*.{suffix}*"), path.trim_matches('/').split('/').count());
    options.extend((!suffixes.clone().all_equal()).then_some(("pathGlobFilter", glob.as_str())));
    let is_deeper = |file: &files::SourceFile| {
        file.name.split('/').skip(depth).collect_vec().iter().rev().skip(1).any(|folder| !folder.contains('='))
    };
    options.extend(found.iter().any(is_deeper).then_some(("recursiveFileLookup", "true")));

    let source = open(job, &FileSelection::new(path, format, options.clone()), &job.context).await?;
    let plan = Sources::default().resolver(job, &job.context).plan_table("files", Arc::new(source.clone()))?;
    let first = futures::stream::iter(job.streams(plan.logical())?).flatten().try_next().await?;
    let batches = first.iter().map(|batch| batch.slice(0, batch.num_rows().min(PREVIEW_ROWS))).collect();
    let given = options.iter().map(|(key, value)| format!("'{key}' = {}", mlv_spark::quote_string(value)));
    let options = given.chain(source.findings.needed_options()).join(", ");
    let options = if options.is_empty() { options } else { format!("\nFORMAT_OPTIONS ({options})") };
    let clauses = format!("FROM {}\nFILEFORMAT = {format}{options}", mlv_spark::quote_string(path));
    Ok((Rows { columns: plan.columns(), batches, _held: None }, clauses))
}
