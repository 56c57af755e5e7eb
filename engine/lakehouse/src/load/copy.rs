//! `COPY INTO`.

use super::corruption::{self, UNREADABLE};
use super::files::{self, SourceFile};
use super::options::{Format, Mode, Options};
use super::reader::METADATA;
use super::source::{Expectation, FileSource};
use super::{MAX_NAMED_FILES, fitting, ledger};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::planning::Sources;
use crate::rows::{Listing, Rows};
use crate::statements::{Outcome, assignments, counted, retrying};
use crate::write::{Checks, Target, columns_of};
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use mlv_spark::Plan;
use mlv_spark::ast::{CopyInto, Ident, Select};
use std::sync::Arc;

const MAX_LISTINGS: usize = 3;
const PREVIEW_ROWS: usize = 50;

struct Load<'a> {
    job: Job,
    copy: &'a CopyInto,
    options: &'a Arc<Options>,
    files: Vec<SourceFile>,
    corrupt: Vec<Error>,
}

pub(crate) async fn copy_into(job: &Job, copy: CopyInto) -> Result<Outcome> {
    let options = Arc::new(Options::parse(&copy.source, &copy.copy_options, &job.context.settings)?);
    if copy.positions.is_some() && (options.format != Format::Csv || options.csv.header) {
        bail!(copy.table.span => "COPY_INTO_UNSUPPORTED_FEATURE", "BY POSITION and a column list are for CSV with no header.");
    }
    let mut outcome = retrying(job, |job| attempt(job, &copy, &options)).await;
    // A file that went away after it was listed is not in the next listing.
    for _ in 0..if options.ignore_missing { MAX_LISTINGS } else { 0 } {
        if outcome.as_ref().is_err_and(|error| error.is("STORAGE_ERROR") && error.0.message.contains(" not found")) {
            outcome = retrying(job, |job| attempt(job, &copy, &options)).await;
        }
    }
    outcome.map_err(|error| match error.is(UNREADABLE) && error.0.help.is_none() {
        true => error.with_help(
            "To load the other files and leave this one for later, add FORMAT_OPTIONS ('ignoreCorruptFiles' = 'true').",
        ),
        false => error,
    })
}

async fn attempt(job: Job, copy: &CopyInto, options: &Arc<Options>) -> Result<Outcome> {
    let target = match job.writable(&copy.table).await {
        Err(error) if error.is("TABLE_OR_VIEW_NOT_FOUND") && error.0.help.is_none() => {
            bail!(copy.table.span => "DELTA_MISSING_DELTA_TABLE_COPY_INTO", "There is no table {0}, and COPY INTO makes none. First run CREATE TABLE {0}.", copy.table)
        }
        other => other?,
    };
    let at_source = |error: Error| error.at(copy.source.path.span);
    let mut files = files::select(&job, &copy.source, options).await.map_err(at_source)?;
    // Other lakes may load a table outside this one from files of the same names.
    if let Some(lake) = job
        .lake
        .address
        .as_ref()
        .filter(|_| target.name.is_path() && !Arc::ptr_eq(&target.table.store, &job.lake.store))
    {
        files
            .iter_mut()
            .filter(|file| !file.name.contains("://"))
            .for_each(|file| file.name = format!("{lake}/{}", file.name));
    }
    if !options.force {
        ledger::leave_out_loaded(&*target.snapshot()?, &mut files).into_iter().for_each(|notice| {
            job.notice(format!("{notice} COPY_OPTIONS ('force' = 'true') adds a file's rows again."))
        });
    }
    let mut load = Load { job, copy, options, files, corrupt: Vec::new() };
    if options.ignore_corrupt || copy.validate.is_some_and(|rows| rows == usize::MAX) {
        let expected = load.expectation(&target)?.declared.into_keys().collect();
        load.corrupt = corruption::take_out(&load.job, &mut load.files, options, expected).await.map_err(at_source)?;
    }
    let named = if copy.validate.is_some() { usize::MAX } else { MAX_NAMED_FILES };
    load.corrupt
        .iter()
        .take(named)
        .for_each(|cause| load.job.notice(format!("Corrupt, and not loaded: {}", cause.0.message)));
    load.run(target).await.map_err(at_source)
}

impl Load<'_> {
    fn expectation(&self, target: &Target) -> Result<Expectation> {
        if self.copy.select.is_some() {
            return Ok(Expectation::default());
        }
        let declared = columns_of(&*target.metadata.schema()?)
            .into_iter()
            .map(|column| (column.name.to_lowercase(), column.ty))
            .collect();
        Ok(Expectation {
            declared,
            positional: self.positions(target)?.into_iter().map(|name| name.value).collect(),
            may_guess: false,
        })
    }

    /// The columns that `BY POSITION` or a list fills.
    fn positions(&self, target: &Target) -> Result<Vec<Ident>> {
        let (schema, span) = (target.metadata.schema()?, self.copy.table.span);
        Ok(match &self.copy.positions {
            Some(listed) if listed.is_empty() => {
                schema.fields.iter().map(|field| Ident { value: field.name.clone(), span }).collect()
            }
            Some(listed) => assignments(&schema, listed).map(|_| listed.clone())?,
            None => Vec::new(),
        })
    }

    /// Types taken from the first rows spare a pass over the files. If a later row does not bear them out, it is made after all.
    async fn run(&self, target: Target) -> Result<Outcome> {
        let mut expectation = Expectation {
            may_guess: self.options.mode == Mode::FailFast && self.copy.validate.is_none(),
            ..self.expectation(&target)?
        };
        loop {
            let source = FileSource::open(&self.job, self.files.clone(), self.options.clone(), &expectation).await?;
            let is_guess = source.as_ref().is_some_and(|source| source.guessed.is_some());
            match self.take(Target::existing(target.name.clone(), target.snapshot()?), source).await {
                Err(error)
                    if is_guess && !error.is_conflict() && !error.is(Error::CANCELED) && !error.is("STORAGE_ERROR") =>
                {
                    expectation.may_guess = false
                }
                outcome => return outcome,
            }
        }
    }

    async fn take(&self, mut target: Target, source: Option<FileSource>) -> Result<Outcome> {
        let job = &self.job;
        let Some(source) = source else {
            return if self.copy.validate.is_some() { Ok(self.verdict(None, 0)) } else { self.counts(&target, 0, 0) };
        };
        let (plan, unfilled) = self.plan(&mut target, source.clone())?;
        let outcome = match self.copy.validate {
            Some(limit) => self.validate(&target, &plan, limit).await?,
            None => {
                let written = target.write(job, &plan, None).await?;
                let (rows, mut transaction) = (written.rows(), target.transaction(job, "COPY INTO"));
                transaction.metrics.insert("numSkippedCorruptFiles", self.corrupt.len() as u64);
                transaction.app_versions =
                    self.files.iter().map(|file| ledger::record(&target.metadata, file)).collect();
                target.commit(job, transaction, Some(written)).await?;
                self.counts(&target, self.files.len(), rows)?
            }
        };
        source.notices().into_iter().chain(unfilled).for_each(|notice| job.notice(notice));
        Ok(outcome)
    }

    /// With a notice if it leaves columns NULL.
    fn plan(&self, target: &mut Target, source: FileSource) -> Result<(Plan, Option<String>)> {
        let (nothing, span) = (Sources::default(), self.copy.table.span);
        let mut resolver = nothing.resolver(&self.job, &self.job.context);
        let plan = match &self.copy.select {
            Some(items) => {
                let (own, select) = (source.columns.len(), Select { items: items.clone(), ..Select::default() });
                resolver.plan_over(Arc::new(source.with_origin(METADATA)), own, &select, None)?
            }
            None => resolver.plan_table("files", Arc::new(source))?,
        };
        let positions = self.positions(target)?;
        if self.copy.select.is_none() || self.copy.positions.is_none() {
            let assignments = fitting::fit(&self.job, target, &plan.columns(), self.options, span)?;
            let unfilled = fitting::notice_of_unfilled(&assignments).filter(|_| positions.is_empty());
            return Ok((resolver.plan_store(plan, &assignments, span)?, unfilled));
        } else if positions.len() != plan.columns().len() {
            bail!(span => "COPY_INTO_COLUMN_ARITY_MISMATCH", "The SELECT gives {} columns, for these {}: {}.", plan.columns().len(), positions.len(), positions.iter().map(|name| &name.value).join(", "));
        }
        Ok((resolver.plan_store(plan, &assignments(&*target.metadata.schema()?, &positions)?, span)?, None))
    }

    async fn validate(&self, target: &Target, plan: &Plan, limit: usize) -> Result<Outcome> {
        let (schema, checks) = (target.metadata.schema()?, Checks::of(&self.job, &target.metadata)?);
        let (mut batches, mut rows, mut shown) =
            (futures::stream::iter(self.job.streams(plan.logical())?).flatten(), 0, Vec::new());
        while rows < limit
            && let Some(batch) = batches.try_next().await?
        {
            let batch = schema.as_stored(batch.slice(0, batch.num_rows().min(limit - rows)))?;
            schema.check_not_null(&batch)?;
            checks.verify(&batch)?;
            shown.extend((rows < PREVIEW_ROWS).then(|| batch.slice(0, batch.num_rows().min(PREVIEW_ROWS - rows))));
            rows += batch.num_rows();
        }
        Ok(self.verdict(Some(Rows { columns: plan.columns(), batches: shown, _held: None }), rows))
    }

    fn verdict(&self, preview: Option<Rows>, rows: usize) -> Outcome {
        let message = format!("Checked {} and wrote nothing{}", counted(rows as u64, "row"), self.skipped());
        let failure = self
            .corrupt
            .first()
            .filter(|_| !self.options.ignore_corrupt)
            .map(|cause| cause.clone().at(self.copy.source.path.span));
        Outcome { message: Some(message), rows: preview, failure }
    }

    fn skipped(&self) -> String {
        if self.corrupt.is_empty() {
            String::new()
        } else {
            format!(", skipping {}", counted(self.corrupt.len() as u64, "corrupt file"))
        }
    }

    fn counts(&self, target: &Target, files: usize, rows: u64) -> Result<Outcome> {
        let message = match files {
            0 => format!("No new files for {}{}", target.name, self.skipped()),
            _ => format!(
                "Loaded {} from {} into {}{}",
                counted(rows, "row"),
                counted(files as u64, "file"),
                target.name,
                self.skipped()
            ),
        };
        let counts = Listing::of(&[()]).column("num_affected_rows", |()| rows).column("num_inserted_rows", |()| rows);
        Ok(Outcome {
            message: Some(message),
            ..counts.column("num_skipped_corrupt_files", |()| self.corrupt.len() as u64).finish()?.into()
        })
    }
}
