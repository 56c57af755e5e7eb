//! The files of one load as a single table. Each file's columns are found by name, in any order and letter case.

use super::csv::{CsvFile, Leniency};
use super::files::SourceFile;
use super::fitting::keeps_values;
use super::options::Options;
use super::text_values::{ColumnReader, Inference, unread_rows};
use crate::catalog::in_parallel;
use crate::error::{Error, Result, bail};
use crate::job::Job;
use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringViewArray, UInt32Array, new_null_array};
use arrow::datatypes::{Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use mlv_delta::ParquetFile;
use mlv_spark::{SourceExec, Type};
use std::collections::HashMap;
use std::sync::Arc;

const COMPRESSED: [&str; 6] = ["gz", "zst", "bz2", "zip", "xz", "lz4"];

#[derive(Debug, Clone)]
pub(super) struct FileSource(Arc<Opened>);

#[derive(Debug)]
struct Opened {
    files: Vec<(SourceFile, Contents)>,
    schema: SchemaRef,
    /// By lower-case name.
    positions: HashMap<String, usize>,
    options: Arc<Options>,
    leniency: Arc<Leniency>,
}

#[derive(Debug)]
enum Contents {
    Parquet(ParquetFile),
    Csv(Box<CsvFile>),
}

/// A column of the files, before its type is settled.
#[derive(Default)]
struct Found {
    name: String,
    /// What Parquet files say it is.
    stored: Option<Type>,
    inference: Inference,
}

#[derive(Default)]
struct Columns {
    found: Vec<Found>,
    positions: HashMap<String, usize>,
}

impl Columns {
    fn entry(&mut self, name: &str) -> &mut Found {
        let at = *self.positions.entry(name.to_lowercase()).or_insert(self.found.len());
        if at == self.found.len() {
            self.found.push(Found { name: name.to_owned(), ..Found::default() });
        }
        &mut self.found[at]
    }

    fn add_stored(&mut self, schema: &Schema) -> Result<()> {
        if let Some(name) =
            schema.fields().iter().map(|field| field.name()).duplicates_by(|name| name.to_lowercase()).next()
        {
            bail!("COLUMN_ALREADY_EXISTS", "The column `{name}` appears more than once.");
        }
        for field in schema.fields() {
            let name = field.name();
            let ty = Type::from_arrow(field.data_type());
            let ty = ty.ok_or_else(|| {
                Error::unsupported(format_args!("the type of column `{name}`, {}", field.data_type()))
            })?;
            let stored = &mut self.entry(name).stored;
            *stored = Some(match stored.take() {
                Some(earlier) => wider(&earlier, &ty).ok_or_else(|| {
                    Error::new(
                        "CANNOT_MERGE_SCHEMAS",
                        format!("Column `{name}` is {} here and {} in an earlier file.", ty.sql(), earlier.sql()),
                    )
                })?,
                None => ty,
            });
        }
        Ok(())
    }
}

fn wider(a: &Type, b: &Type) -> Option<Type> {
    let size = |ty: &Type| {
        (ty.to_arrow().primitive_width(), if let Type::Decimal(precision, _) = ty { *precision } else { 0 })
    };
    let (narrow, wide) = if size(a) <= size(b) && *b != Type::Null { (a, b) } else { (b, a) };
    let is_kin = narrow == wide || *narrow == Type::Null || (narrow.is_numeric() && wide.is_numeric());
    (is_kin && keeps_values(narrow, wide)).then(|| wide.clone())
}

impl FileSource {
    /// Text is read straight into the types of `table`, where it has the column. `None` if no file has anything in it.
    pub async fn open(
        job: &Job,
        files: Vec<SourceFile>,
        options: Arc<Options>,
        table: Option<&Arc<mlv_delta::Schema>>,
    ) -> Result<Option<Self>> {
        let declared: HashMap<String, Type> = table
            .iter()
            .flat_map(|table| table.logical.fields())
            .filter_map(|field| Some((field.name().to_lowercase(), Type::from_arrow(field.data_type())?)))
            .collect();
        let expected = declared.keys().cloned().collect_vec();
        let opening: Vec<_> = files.into_iter().map(|file| open_file(job, file, &options, &expected)).collect();
        let files: Vec<_> =
            in_parallel(opening).await.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        let mut columns = Columns::default();
        for (file, contents) in &files {
            match contents {
                Contents::Parquet(parquet) => {
                    columns.add_stored(parquet.schema()).map_err(|error| error.within(&file.meta.location))?
                }
                Contents::Csv(csv) => infer(job, csv, &mut columns, &declared, &options).await?,
            }
        }
        for (name, value) in files.iter().flat_map(|(file, _)| &file.partition) {
            columns.entry(name).inference.see(&StringViewArray::from(vec![value.as_deref()]), &options.text)?;
        }
        let field = |found: Found| {
            let ty = found.stored.or_else(|| declared.get(&found.name.to_lowercase()).cloned());
            Field::new(found.name, ty.unwrap_or_else(|| found.inference.conclusion()).to_arrow(), true)
        };
        let schema = Arc::new(Schema::new(columns.found.into_iter().map(field).collect_vec()));
        let opened = Opened { files, schema, positions: columns.positions, options, leniency: Arc::default() };
        Ok((!opened.files.is_empty()).then(|| Self(Arc::new(opened))))
    }

    /// What the user should know once the rows are in.
    pub fn notices(&self) -> Vec<String> {
        let notes = self
            .0
            .files
            .iter()
            .filter_map(|(_, contents)| if let Contents::Csv(csv) = contents { csv.note() } else { None });
        notes.take(super::MAX_NAMED_FILES).chain(self.0.leniency.notices()).collect()
    }
}

async fn open_file(
    job: &Job,
    file: SourceFile,
    options: &Arc<Options>,
    expected: &[String],
) -> Result<Option<(SourceFile, Contents)>> {
    job.pace().await?;
    let (store, meta) = (file.store.clone(), &file.meta);
    let contents = match &options.csv {
        _ if meta.size == 0 => None,
        Some(_)
            if meta.location.extension().is_some_and(|suffix| COMPRESSED.contains(&suffix.to_lowercase().as_str())) =>
        {
            return Err(Error::unsupported("compressed CSV").within(&meta.location).with_help("Unpack it first."));
        }
        Some(_) if meta.location.extension() == Some("parquet") => {
            bail!("FAILED_READ_FILE", "{} is not CSV. Load it with FILEFORMAT = PARQUET.", meta.location)
        }
        Some(csv) => CsvFile::open(store, meta.clone(), csv, expected).await?.map(|csv| Contents::Csv(csv.into())),
        None => Some(Contents::Parquet(ParquetFile::open(store, meta.location.clone(), meta.size).await?)),
    };
    Ok(contents.map(|contents| (file, contents)))
}

async fn infer(
    job: &Job,
    csv: &CsvFile,
    columns: &mut Columns,
    declared: &HashMap<String, Type>,
    options: &Options,
) -> Result<()> {
    csv.names().iter().for_each(|name| _ = columns.entry(name));
    let is_open = |name: &String| !declared.contains_key(&name.to_lowercase());
    if !options.csv.as_ref().is_some_and(|csv| csv.infer_schema) || !csv.names().iter().any(is_open) {
        return Ok(());
    }
    let mut batches = csv.texts(Arc::default());
    while let Some(batch) = batches.try_next().await? {
        for (name, texts) in csv.names().iter().zip(&batch.columns).filter(|(name, _)| is_open(name)) {
            columns.entry(name).inference.see(texts, &options.text)?;
        }
        job.pace().await?;
    }
    Ok(())
}

impl Opened {
    fn position(&self, name: &str) -> usize {
        self.positions[&name.to_lowercase()]
    }

    fn type_of(&self, name: &str) -> Type {
        Type::from_arrow(self.schema.field(self.position(name)).data_type()).unwrap_or(Type::String)
    }

    /// The rows of a CSV file, or of one row group of a Parquet file.
    fn read(self: Arc<Self>, file: usize, part: usize) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let (source, contents) = &self.files[file];
        let mut constants = Vec::new();
        for (name, value) in &source.partition {
            let (texts, ty) = (StringViewArray::from(vec![value.as_deref()]), self.type_of(name));
            let constant = ColumnReader::new(ty.clone()).read(&texts, &self.options.text)?;
            if unread_rows(&texts, &constant).next().is_some() {
                bail!("CAST_INVALID_INPUT", "{}: its folder's `{name}` is not {}.", source.meta.location, ty.sql());
            }
            constants.push((self.position(name), constant));
        }
        let (names, batches) = match contents {
            Contents::Csv(csv) => {
                let types = csv.names().iter().map(|name| self.type_of(name)).collect();
                (csv.names().to_vec(), csv.values(types, self.options.clone(), self.leniency.clone()))
            }
            Contents::Parquet(parquet) => {
                let names = parquet.schema().fields().iter().map(|field| field.name().clone()).collect_vec();
                let batches = parquet.read(&(0..names.len()).collect_vec(), part..part + 1);
                (names, batches.map_ok(|batch| batch.columns().to_vec()).map_err(Error::from).boxed())
            }
        };
        let (positions, path) =
            (names.iter().map(|name| self.position(name)).collect_vec(), source.meta.location.clone());
        let this = self.clone();
        Ok(batches
            .map(move |own| this.widen(own?, &positions, &constants).map_err(|error| error.within(&path)))
            .boxed())
    }

    /// Gives a file's columns their places among all the files' columns.
    fn widen(&self, own: Vec<ArrayRef>, positions: &[usize], constants: &[(usize, ArrayRef)]) -> Result<RecordBatch> {
        let (rows, fields) = (own.first().map_or(0, |column| column.len()), self.schema.fields());
        let mut columns: Vec<Option<ArrayRef>> = vec![None; fields.len()];
        for (at, constant) in constants {
            columns[*at] = Some(arrow::compute::take(constant, &UInt32Array::from_value(0, rows), None)?);
        }
        for (at, column) in positions.iter().zip(own) {
            columns[*at] = Some(mlv_delta::conform(&column, fields[*at].data_type())?);
        }
        let filled = columns
            .into_iter()
            .zip(fields)
            .map(|(column, field)| column.unwrap_or_else(|| new_null_array(field.data_type(), rows)));
        Ok(RecordBatch::try_new_with_options(
            self.schema.clone(),
            filled.collect(),
            &RecordBatchOptions::new().with_row_count(Some(rows)),
        )?)
    }
}

#[async_trait]
impl TableProvider for FileSource {
    fn schema(&self) -> SchemaRef {
        self.0.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        state: &dyn Session,
        columns: Option<&[usize]>,
        _: &[Expr],
        _: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let part_count = |contents: &Contents| {
            if let Contents::Parquet(parquet) = contents { parquet.row_groups().len() } else { 1 }
        };
        let files = self.0.files.iter().enumerate();
        let parts = files
            .flat_map(|(file, (_, contents))| (0..part_count(contents)).map(move |part| (file, part)))
            .collect_vec();
        let partitions = parts.len().clamp(1, state.config().target_partitions());
        let columns = columns.map_or_else(|| (0..self.0.schema.fields().len()).collect(), <[usize]>::to_vec);
        let (schema, opened) = (Arc::new(self.0.schema.project(&columns)?), self.0.clone());
        let open = move |partition: usize| {
            let own = parts[parts.len() * partition / partitions..parts.len() * (partition + 1) / partitions].to_vec();
            let (opened, columns) = (opened.clone(), columns.clone());
            let batches =
                futures::stream::iter(own).map(move |(file, part)| opened.clone().read(file, part)).try_flatten();
            batches.map(move |batch| Ok(batch?.project(&columns)?)).boxed()
        };
        Ok(Arc::new(SourceExec::new(format!("Files: {}", self.0.files.len()), schema, partitions, open)))
    }
}
