//! One file of a load, opened as its format asks.

use super::avro::AvroFile;
use super::csv::CsvFile;
use super::files::SourceFile;
use super::options::{Format, Options};
use super::orc::OrcFile;
use super::text::{Chunk, Chunks, Text, last_line_end};
use super::{excel, json};
use crate::error::{Error, Result, bail};
use arrow::array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, StringViewArray, TimestampMicrosecondArray};
use arrow::datatypes::SchemaRef;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use itertools::Itertools;
use mlv_delta::ParquetFile;
use mlv_spark::BATCH_ROWS;
use mlv_spark::Type;
use std::sync::Arc;

pub(super) type ColumnStream = BoxStream<'static, Result<Vec<ArrayRef>>>;

#[derive(Debug)]
pub(super) enum Contents {
    Parquet(ParquetFile),
    Orc(Arc<OrcFile>),
    Avro(SchemaRef),
    Csv(Box<CsvFile>),
    Json,
    Lines,
    Binary,
}

impl Contents {
    /// `expected` are the table's column names in lower case. `None` if the file has nothing in it.
    pub async fn open(file: &SourceFile, options: &Options, expected: &[String]) -> Result<Option<Self>> {
        let suffix = file.meta.location.extension().unwrap_or_default().to_lowercase();
        Ok(Some(match options.format {
            _ if file.meta.size == 0 => return Ok(None),
            Format::Csv | Format::Json if ["parquet", "orc", "avro", "xlsx"].contains(&suffix.as_str()) => {
                let format = suffix.replace("xlsx", "excel").to_uppercase();
                bail!("FAILED_READ_FILE", "{} is not text. Load it with FILEFORMAT = {format}.", file.name)
            }
            Format::Csv => return Ok(CsvFile::open(file, options, expected).await?.map(|csv| Self::Csv(csv.into()))),
            Format::Excel => {
                let (text, note) = excel::as_csv(file, options).await?;
                let sheet = CsvFile::open(&file.holding(text.into()).await?, options, expected).await?;
                return Ok(sheet.map(|sheet| Self::Csv(sheet.noting(note).into())));
            }
            Format::Parquet => {
                Self::Parquet(ParquetFile::open(file.store.clone(), file.meta.location.clone(), file.meta.size).await?)
            }
            Format::Orc => Self::Orc(OrcFile::open(file).await?.into()),
            Format::Avro => Self::Avro(AvroFile::open(file.clone()).await?.schema),
            Format::Json => Self::Json,
            Format::Text => Self::Lines,
            Format::BinaryFile => Self::Binary,
        }))
    }

    /// The columns, where the format gives their types.
    pub fn stored_columns(&self) -> Result<Option<Vec<(String, Type)>>> {
        let own = |columns: &[(&str, Type)]| {
            Ok(Some(columns.iter().map(|(name, ty)| ((*name).to_owned(), ty.clone())).collect()))
        };
        let schema = match self {
            Self::Parquet(file) => file.schema(),
            Self::Orc(file) => &file.schema,
            Self::Avro(schema) => schema,
            Self::Lines => return own(&[("value", Type::String)]),
            Self::Binary => {
                return own(&[
                    ("path", Type::String),
                    ("modificationTime", Type::Timestamp),
                    ("length", Type::Long),
                    ("content", Type::Binary),
                ]);
            }
            Self::Csv(_) | Self::Json => return Ok(None),
        };
        if let Some(name) =
            schema.fields().iter().map(|field| field.name()).duplicates_by(|name| name.to_lowercase()).next()
        {
            bail!("COLUMN_ALREADY_EXISTS", "The column `{name}` appears more than once.");
        }
        let column = |field: &arrow::datatypes::FieldRef| match Type::from_arrow(field.data_type()) {
            Some(ty) => Ok((field.name().clone(), ty)),
            None => Err(Error::unsupported(format_args!(
                "the type of column `{}`, which holds a union, a time of day or a duration",
                field.name()
            ))),
        };
        schema.fields().iter().map(column).collect::<Result<_>>().map(Some)
    }

    /// How many pieces of it can be read apart.
    pub fn parts(&self) -> usize {
        match self {
            Self::Parquet(file) => file.row_groups().len(),
            Self::Orc(file) => file.stripes(),
            _ => 1,
        }
    }

    /// The text, for the formats that are text.
    pub fn chunks(&self, file: &SourceFile, options: &Options) -> Result<Option<Chunks>> {
        Ok(Some(match self {
            Self::Csv(csv) => csv.chunks(options)?,
            Self::Json => json::chunks(file, options)?,
            Self::Lines => {
                let (is_whole, separator) = (options.whole_text, options.line_separator.clone());
                let boundary = move |text: &str, _| match &separator {
                    _ if is_whole => Ok(0),
                    Some(separator) => {
                        Ok(text.rmatch_indices(separator.as_str()).next().map_or(0, |(at, found)| at + found.len()))
                    }
                    None => Ok(last_line_end(text)),
                };
                Text::new(file, options.encoding)?.cut(0, Box::new(boundary))
            }
            _ => return Ok(None),
        }))
    }

    /// One part of a file that is not text.
    pub fn read_stored(&self, file: &SourceFile, part: usize, columns: &[usize]) -> ColumnStream {
        let (file, wanted) = (file.clone(), columns.to_vec());
        let batches = match self {
            Self::Parquet(parquet) => {
                return parquet
                    .read(columns, part..part + 1)
                    .map_ok(|batch| with_count(&batch, batch.columns()))
                    .err_into()
                    .boxed();
            }
            Self::Orc(orc) => {
                let orc = orc.clone();
                async move { Ok(stream::iter(slices(orc.read(part).await?)).map(Ok)) }.try_flatten_stream().boxed()
            }
            Self::Avro(_) => AvroFile::open(file).map_ok(stream::iter).try_flatten_stream().boxed(),
            _ => stream::once(binary_row(file)).boxed(),
        };
        batches
            .map(move |batch| batch.and_then(|batch| Ok(with_count(&batch, batch.project(&wanted)?.columns()))))
            .boxed()
    }
}

/// With no column wanted, one of NULLs still says how many rows there are.
fn with_count(batch: &RecordBatch, columns: &[ArrayRef]) -> Vec<ArrayRef> {
    if columns.is_empty() { vec![Arc::new(arrow::array::NullArray::new(batch.num_rows()))] } else { columns.to_vec() }
}

fn slices(batch: RecordBatch) -> impl Iterator<Item = RecordBatch> {
    (0..batch.num_rows())
        .step_by(BATCH_ROWS)
        .map(move |start| batch.slice(start, BATCH_ROWS.min(batch.num_rows() - start)))
}

async fn binary_row(file: SourceFile) -> Result<RecordBatch> {
    let columns: [ArrayRef; 4] = [
        Arc::new(StringViewArray::from(vec![file.name.as_str()])),
        Arc::new(
            TimestampMicrosecondArray::from(vec![file.meta.last_modified.timestamp_micros()]).with_timezone("UTC"),
        ),
        Arc::new(Int64Array::from(vec![file.meta.size as i64])),
        Arc::new(BinaryArray::from_iter_values([file.whole().await?])),
    ];
    Ok(RecordBatch::try_from_iter(columns.into_iter().enumerate().map(|(at, column)| (at.to_string(), column)))?)
}

pub(super) fn lines(chunk: &Chunk, options: &Options) -> Vec<Vec<ArrayRef>> {
    let text = chunk.text.as_str();
    let lines: Vec<&str> = match &options.line_separator {
        _ if options.whole_text => vec![text],
        Some(separator) => text.split_terminator(separator.as_str()).collect(),
        None => text.lines().flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r')).collect(),
    };
    lines.chunks(BATCH_ROWS).map(|lines| vec![Arc::new(StringViewArray::from(lines.to_vec())) as ArrayRef]).collect()
}
