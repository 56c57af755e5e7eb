//! The files of one load as a single table.

use super::columns::{self, Declared};
use super::contents::Contents;
use super::files::SourceFile;
use super::findings::Findings;
use super::options::Options;
use super::reader::Reader;
use super::text::Chunks;
use crate::catalog::in_parallel;
use crate::error::{Result, bail};
use crate::job::Job;
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::logical_expr::Expr;
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use mlv_spark::RowSource;
use mlv_spark::{SourceExec, Type};
use std::sync::Arc;

/// A text file larger than this is read by every thread.
const SHARED_BYTES: u64 = 4 << 20;
/// Small files are fetched this far ahead of the one being read.
const UNITS_AHEAD: usize = 8;

pub(super) type Files = Arc<[(SourceFile, Contents)]>;

/// What a caller knows of the files before they are opened.
#[derive(Default)]
pub(super) struct Expectation {
    pub declared: Declared,
    /// The names of a headerless file's columns, in order.
    pub positional: Vec<String>,
    /// Types may be taken from the first rows. The caller then tries again without this if anything fails.
    pub may_guess: bool,
}

#[derive(Debug, Clone)]
pub(super) struct FileSource {
    pub files: Files,
    /// The files' own.
    pub columns: Vec<(String, Type)>,
    /// If only some of the rows were looked at, the columns whose types came from them.
    pub guessed: Option<Vec<String>>,
    /// The name of one more column, which says what file a row is from.
    pub origin: Option<String>,
    pub options: Arc<Options>,
    pub findings: Arc<Findings>,
}

/// A piece of work for one thread.
#[derive(Clone)]
pub(super) struct Unit {
    pub file: usize,
    pub part: usize,
    shared: Option<Chunks>,
}

impl Unit {
    pub fn chunks(&self, files: &Files, options: &Options) -> Result<Option<Chunks>> {
        let (file, contents) = &files[self.file];
        self.shared.clone().map_or_else(|| contents.chunks(file, options), |shared| Ok(Some(shared)))
    }
}

/// Each thread gets a stretch of the small files and parts, in order, and then a share of every large text file.
pub(super) fn distribute(files: &Files, options: &Options, threads: usize) -> Result<Vec<Vec<Unit>>> {
    let (mut own, mut shared) = (Vec::new(), Vec::new());
    let total: u64 = files.iter().map(|(file, _)| file.meta.size).sum();
    for (at, (file, contents)) in files.iter().enumerate() {
        let is_large = threads > 1 && file.meta.size > SHARED_BYTES.max(total / threads as u64 / 4);
        match if is_large { contents.chunks(file, options)? } else { None } {
            Some(chunks) => shared.push(Unit { file: at, part: 0, shared: Some(chunks) }),
            None => own.extend((0..contents.parts()).map(|part| Unit { file: at, part, shared: None })),
        }
    }
    let threads = if shared.is_empty() { own.len().clamp(1, threads) } else { threads };
    Ok((0..threads)
        .map(|thread| [&own[own.len() * thread / threads..own.len() * (thread + 1) / threads], &shared].concat())
        .collect())
}

impl FileSource {
    /// `None` if no file has anything in it.
    pub async fn open(
        job: &Job,
        files: Vec<SourceFile>,
        options: Arc<Options>,
        expectation: &Expectation,
    ) -> Result<Option<Self>> {
        let expected: Arc<[String]> = expectation.declared.keys().cloned().collect();
        let open = |file: SourceFile| {
            let (options, expected, pacer) = (options.clone(), expected.clone(), job.clone());
            async move {
                let opening = pacer.clone().spawn(async move {
                    pacer.pace().await?;
                    Ok(Contents::open(&file, &options, &expected).await?.map(|contents| (file, contents)))
                });
                opening.await
            }
        };
        let opened = in_parallel(files.into_iter().map(open).collect_vec()).await;
        let mut files: Vec<_> = opened.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        let names = match files.first() {
            Some((_, Contents::Csv(first))) if options.csv.goes_by_position && expectation.positional.is_empty() => {
                first.names().to_vec()
            }
            _ => expectation.positional.clone(),
        };
        for (file, contents) in files.iter_mut().filter(|_| !names.is_empty()) {
            let Contents::Csv(csv) = contents else { continue };
            if csv.names().len() != names.len() {
                bail!(
                    "COPY_INTO_COLUMN_ARITY_MISMATCH",
                    "{} has {} columns, for these {}: {}.",
                    file.name,
                    csv.names().len(),
                    names.len(),
                    names.join(", ")
                );
            }
            csv.rename(&names);
        }
        let files: Files = files.into();
        let (columns, is_guess) =
            columns::find(job, &files, &options, &expectation.declared, expectation.may_guess).await?;
        let is_open = |name: &String| !expectation.declared.contains_key(&name.to_lowercase());
        let guessed = is_guess.then(|| columns.iter().map(|(name, _)| name.clone()).filter(is_open).collect());
        Ok((!files.is_empty() && !columns.is_empty()).then(|| Self {
            files,
            columns,
            guessed,
            origin: None,
            options,
            findings: Arc::default(),
        }))
    }

    /// A real column of that name wins.
    pub fn with_origin(self, name: &str) -> Self {
        let is_taken = self.columns.iter().any(|(column, _)| column.eq_ignore_ascii_case(name));
        Self { origin: (!is_taken).then(|| name.to_owned()), ..self }
    }

    /// What the user should know once the rows are in.
    pub fn notices(&self) -> Vec<String> {
        let csvs = || {
            self.files
                .iter()
                .filter_map(|(_, contents)| if let Contents::Csv(csv) = contents { Some(csv) } else { None })
        };
        let differ = self.options.csv.header && !csvs().map(|csv| csv.names()).all_equal();
        let order = differ.then(|| {
            "The files' headers differ, so their columns were matched by name. Databricks goes by position.".into()
        });
        csvs()
            .filter_map(|csv| csv.note())
            .take(super::MAX_NAMED_FILES)
            .chain(order)
            .chain(self.findings.notices())
            .collect()
    }
}

impl RowSource for FileSource {
    fn schema(&self) -> SchemaRef {
        let origin = self.origin.iter().map(|name| (name.clone(), super::reader::origin_type(name)));
        Arc::new(Schema::new(
            self.columns
                .iter()
                .cloned()
                .chain(origin)
                .map(|(name, ty)| Field::new(name, ty.to_arrow(), true))
                .collect_vec(),
        ))
    }

    fn scan(&self, columns: Vec<usize>, _: &[Expr], threads: usize) -> datafusion::error::Result<SourceExec> {
        let schema = Arc::new(self.schema().project(&columns)?);
        let shares = distribute(&self.files, &self.options, threads)?;
        let (reader, partitions) = (Arc::new(Reader::new(self.clone(), schema.clone())), shares.len());
        let open = move |partition: usize| {
            let reader = reader.clone();
            let units = futures::stream::iter(shares[partition].clone()).map(move |unit| reader.clone().start(unit));
            units.buffered(UNITS_AHEAD).try_flatten().err_into().boxed()
        };
        Ok(SourceExec::new(format!("Files: {}", self.files.len()), schema, partitions, open))
    }
}
