//! The folder of a view that ingests files (`USING OneLake_Files`).

use super::files::{self, SourceFile};
use super::options::Options;
use super::source::{Expectation, FileSource};
use super::{fitting, ledger};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::write::{Target, columns_of};
use itertools::Itertools;
use mlv_delta::{Metadata, Snapshot};
use mlv_spark::ast::{FileSelection, Query, QueryBody};
use mlv_spark::{Context, Plan, Resolver, Settings};
use std::collections::BTreeMap;
use std::sync::Arc;

const FILE_PATH: &str = "__filepath__";

pub(crate) struct Folder {
    options: Arc<Options>,
    files: Vec<SourceFile>,
    pub is_one_file: bool,
    /// A notice of files that changed after they were loaded.
    pub skipped: Option<String>,
    source: Option<FileSource>,
}

impl Folder {
    /// The path that a view's options give. A Fabric address of this lake becomes a path in it.
    pub fn path(options: &BTreeMap<String, String>, lake: &str, context: &Context) -> String {
        let path = options.get("path").cloned().unwrap_or_default();
        let in_lake = |(before, inside): (&str, &str)| {
            let name = before.rsplit('/').next()?.to_lowercase();
            let is_mapped =
                context.settings.iter().any(|(key, _)| key.to_lowercase() == format!("{}{name}", Settings::LAKEHOUSE));
            (is_mapped || name == lake.to_lowercase()).then(|| inside.to_owned())
        };
        path.split_once(".Lakehouse/").filter(|_| path.starts_with("abfss://")).and_then(in_lake).unwrap_or(path)
    }

    /// `given` are the view's options, with their keys in lower case.
    pub async fn list(job: &Job, given: &BTreeMap<String, String>, context: &Context) -> Result<Self> {
        let (Some(format), true) = (given.get("format"), given.contains_key("path")) else {
            bail!("MLV_INVALID_OPTION", "USING OneLake_Files needs the OPTIONS 'format' and 'path'.");
        };
        let rest = given
            .iter()
            .filter(|(key, _)| !["format", "path"].contains(&key.as_str()))
            .map(|(key, value)| (key.as_str(), value.as_str()));
        let path = Self::path(given, &job.lake.name, context);
        let selection = FileSelection::new(&path, format, [("recursiveFileLookup", "true")].into_iter().chain(rest));
        let options = Arc::new(Options::parse(&selection, &[], &context.settings).map_err(Error::unplaced)?);
        let mut files = match files::select(job, &selection, &options).await {
            Err(error) if error.is(files::NO_FILES) => Vec::new(),
            found => found.map_err(Error::unplaced)?,
        };
        if options.ignore_corrupt {
            let corrupt = super::corruption::take_out(job, &mut files, &options, Vec::new()).await?;
            corrupt.iter().for_each(|cause| job.notice(format!("Corrupt, and not loaded: {}", cause.0.message)));
        }
        let is_one_file =
            matches!(&files[..], [only] if job.lake.locate(&path, None).is_ok_and(|place| place.name() == only.name));
        Ok(Self { options, files, is_one_file, skipped: None, source: None })
    }

    /// Changes when a file comes, goes or is saved again.
    pub fn fingerprint(&self) -> String {
        let listing = self
            .files
            .iter()
            .map(|file| format!("{} {} {}", file.name, file.meta.size, file.meta.last_modified))
            .join("\n");
        format!("{:016x}", twox_hash::XxHash64::oneshot(0, listing.as_bytes()))
    }

    /// Says whether any file is left.
    pub fn leave_out_loaded(&mut self, view: &Snapshot) -> bool {
        self.skipped = ledger::leave_out_loaded(view, &mut self.files);
        self.files.iter().any(|file| file.meta.size > 0)
    }

    pub fn records(&self, metadata: &Metadata) -> Vec<(String, i64)> {
        self.files.iter().map(|file| ledger::record(metadata, file)).collect()
    }

    /// `types` is a view whose columns are the files' own, and which keeps its types.
    pub async fn open(&mut self, job: &Job, types: Option<&Snapshot>, is_fixed: bool) -> Result<()> {
        let declared = types
            .iter()
            .flat_map(|view| columns_of(&view.schema))
            .map(|column| (column.name.to_lowercase(), column.ty))
            .collect();
        self.source = FileSource::open(
            job,
            self.files.clone(),
            self.options.clone(),
            &Expectation { declared, ..Expectation::default() },
        )
        .await?;
        for (source, (file, contents)) in self
            .source
            .iter()
            .filter(|_| is_fixed)
            .flat_map(|source| source.files.iter().map(move |file| (source, file)))
        {
            let width = if let super::contents::Contents::Csv(csv) = contents {
                Some(csv.names().len())
            } else {
                contents.stored_columns()?.map(|all| all.len())
            };
            if width.is_some_and(|width| width != source.columns.len()) {
                bail!(
                    "MLV_SCHEMA_MISMATCH",
                    "{} lacks columns that other files have, and the view's schema_mode is FIXED.",
                    file.name
                );
            }
        }
        Ok(())
    }

    pub fn plan(&self, resolver: &mut Resolver, query: &Query) -> Result<Plan> {
        let Some(source) = self.source.clone() else {
            bail!("UNABLE_TO_INFER_SCHEMA", "The view's folder has no files, or only empty ones.")
        };
        match &query.body {
            QueryBody::Select(select)
                if select.from.is_none()
                    && query.ctes.is_empty()
                    && query.limit.is_none()
                    && query.offset.is_none() =>
            {
                let own = source.columns.len();
                Ok(resolver.plan_over(Arc::new(source.with_origin(FILE_PATH)), own, select, Some(query))?)
            }
            _ => {
                bail!(query.span => "PARSE_SYNTAX_ERROR", "A view that ingests files takes one SELECT, with no FROM or LIMIT: its rows come from the files.")
            }
        }
    }

    /// Fits new rows to a view that has some already, adding any columns that it lacks.
    pub fn fit(&self, job: &Job, resolver: &mut Resolver, plan: Plan, target: &mut Target) -> Result<Plan> {
        let options = Options { merge_schema: true, ..Options::clone(&self.options) };
        let assignments =
            fitting::fit(job, target, &plan.columns(), &options, Default::default()).map_err(Error::unplaced)?;
        Ok(resolver.plan_store(plan, &assignments, Default::default())?)
    }

    pub fn notices(&self) -> Vec<String> {
        let own = self.source.iter().flat_map(FileSource::notices);
        own.filter(|notice| !notice.contains("Databricks")).collect()
    }
}
