//! Reads one piece of one file as batches of the columns that a scan wants.

use super::contents::{ColumnStream, Contents, lines};
use super::csv::CsvFile;
use super::files::SourceFile;
use super::findings::Findings;
use super::json::{self, Builder};
use super::source::{FileSource, Unit};
use super::text::{AMBIGUOUS_DATE, Chunk, ColumnReader, unread_rows};
use crate::error::{Result, bail};
use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringViewArray, UInt32Array, new_null_array};
use arrow::datatypes::SchemaRef;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use mlv_spark::BATCH_ROWS;
use mlv_spark::Type;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

pub(super) const METADATA: &str = "_metadata";
const METADATA_FIELDS: &str = "file_path STRING, file_name STRING, file_size BIGINT, file_block_start BIGINT, file_block_length BIGINT, file_modification_time TIMESTAMP";
/// A file this small is fetched while earlier ones are read.
const SMALL_BYTES: u64 = 256 << 10;

/// `_metadata` is Spark's struct. Any other name gives the path alone.
pub(super) fn origin_type(name: &str) -> Type {
    mlv_spark::parse_schema(METADATA_FIELDS).ok().filter(|_| name == METADATA).unwrap_or(Type::String)
}

pub(super) struct Reader {
    source: FileSource,
    schema: SchemaRef,
    /// By lower-case name: each column's type, and its place in `schema` if it is wanted.
    columns: HashMap<String, (Type, Option<usize>)>,
    /// Threads that share a file also share what its dates have shown.
    in_use: Mutex<HashMap<usize, Weak<Converter>>>,
}

/// Turns one text file's chunks into columns.
enum Converter {
    Csv(Vec<ColumnReader>),
    Json(Box<Builder>),
    Lines,
}

impl Reader {
    pub fn new(source: FileSource, schema: SchemaRef) -> Self {
        let places: HashMap<&String, usize> = schema.fields().iter().map(|field| field.name()).zip(0..).collect();
        let columns = source
            .columns
            .iter()
            .map(|(name, ty)| (name.to_lowercase(), (ty.clone(), places.get(name).copied())))
            .collect();
        Self { source, schema, columns, in_use: Mutex::default() }
    }

    fn column(&self, name: &str) -> (Type, Option<usize>) {
        self.columns.get(&name.to_lowercase()).cloned().unwrap_or((Type::String, None))
    }

    pub async fn start(self: Arc<Self>, unit: Unit) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let (file, contents) = &self.source.files[unit.file];
        let mut names = match contents {
            Contents::Csv(csv) => csv.names().to_vec(),
            _ => contents
                .stored_columns()?
                .unwrap_or_else(|| self.source.columns.clone())
                .into_iter()
                .map(|(name, _)| name)
                .collect(),
        };
        let mut batches: ColumnStream = match unit.chunks(&self.source.files, &self.source.options)? {
            Some(chunks) => {
                let first = if file.meta.size <= SMALL_BYTES { chunks.next().await? } else { None };
                let (this, converter) = (self.clone(), self.converter(unit.file));
                let convert = move |chunk| this.clone().convert(unit.file, converter.clone(), chunk);
                stream::iter(first.map(Ok))
                    .chain(chunks.stream())
                    .and_then(convert)
                    .map_ok(|batches| stream::iter(batches).map(Ok))
                    .try_flatten()
                    .boxed()
            }
            None => {
                let wanted = names.iter().positions(|name| self.column(name).1.is_some()).collect_vec();
                names.retain(|name| self.column(name).1.is_some());
                contents.read_stored(file, unit.part, &wanted)
            }
        };
        batches = batches.try_filter(|columns| std::future::ready(!columns[0].is_empty())).boxed();
        let (places, constants, name) =
            (names.iter().map(|name| self.column(name).1).collect_vec(), self.constants(file)?, file.name.clone());
        let this = self.clone();
        Ok(batches.map(move |own| this.widen(own?, &places, &constants).map_err(|error| error.within(&name))).boxed())
    }

    fn converter(&self, file: usize) -> Arc<Converter> {
        let mut in_use = self.in_use.lock();
        in_use.retain(|_, converter| converter.strong_count() > 0);
        let converter = in_use.get(&file).and_then(Weak::upgrade).unwrap_or_else(|| {
            Arc::new(match &self.source.files[file].1 {
                Contents::Csv(csv) => {
                    Converter::Csv(csv.names().iter().map(|name| ColumnReader::new(self.column(name).0)).collect())
                }
                Contents::Json => Converter::Json(
                    Builder::of_rows(self.source.columns.clone(), self.source.guessed.as_deref()).into(),
                ),
                _ => Converter::Lines,
            })
        });
        in_use.insert(file, Arc::downgrade(&converter));
        converter
    }

    async fn convert(
        self: Arc<Self>,
        file: usize,
        converter: Arc<Converter>,
        chunk: Chunk,
    ) -> Result<Vec<Vec<ArrayRef>>> {
        let (FileSource { options, findings, .. }, (file, contents)) = (&self.source, &self.source.files[file]);
        match (&*converter, contents) {
            (Converter::Csv(readers), Contents::Csv(csv)) => {
                let mut batches = Vec::new();
                for texts in csv.texts(&chunk, options.mode, findings)? {
                    let mut values = csv.values(&chunk, &texts, readers, options, findings);
                    if values.as_ref().is_err_and(|error| error.is(AMBIGUOUS_DATE)) {
                        self.learn_date_orders(csv, readers).await?;
                        values = csv.values(&chunk, &texts, readers, options, findings);
                    }
                    batches.push(values?);
                }
                Ok(batches)
            }
            (Converter::Json(builder), _) => self.json_batches(file, builder, &chunk),
            _ => Ok(lines(&chunk, options)),
        }
    }

    fn json_batches(&self, file: &SourceFile, builder: &Builder, chunk: &Chunk) -> Result<Vec<Vec<ArrayRef>>> {
        let FileSource { options, findings, columns, .. } = &self.source;
        let (mut rows, mut batches) = (json::rows(file, chunk, options, findings), Vec::new());
        loop {
            // Few enough for their trees to stay in the processor's cache.
            let batch: Vec<_> =
                rows.by_ref().take((BATCH_ROWS * 4 / columns.len()).clamp(16, BATCH_ROWS)).collect::<Result<_>>()?;
            let Some((start, _)) = batch.first() else { return Ok(batches) };
            let is_spread =
                || chunk.text[*start..].lines().next().is_some_and(|line| !line.trim_end().ends_with(['}', ']']));
            if batches.is_empty() && !options.csv.multi_line && is_spread() {
                findings.needs("multiLine", "true");
            }
            let mut misfits = Vec::new();
            let values =
                builder.fields(&batch.iter().map(|(_, row)| row).enumerate().collect(), &options.text, &mut misfits);
            let values = values.map_err(|error| error.within(&file.name))?;
            batches.push(findings.settle(options.mode, values, misfits, |row| {
                format!("{}, line {}", file.name, chunk.line_at(batch[row].0))
            })?);
        }
    }

    /// Shows the readers all of the file's dates, since a late one may tell day from month.
    async fn learn_date_orders(&self, csv: &CsvFile, readers: &[ColumnReader]) -> Result<()> {
        let (options, chunks) = (&self.source.options, csv.chunks(&self.source.options)?);
        while let Some(chunk) = chunks.next().await? {
            for batch in csv.texts(&chunk, options.mode, &Findings::default())? {
                let dates = batch.columns.iter().zip(readers).filter(|(_, reader)| reader.ty.is_datetime());
                dates.for_each(|(texts, reader)| _ = reader.read(texts, &options.text));
            }
        }
        Ok(())
    }

    /// The wanted columns that hold one value for the whole file.
    fn constants(&self, file: &SourceFile) -> Result<Vec<(usize, ArrayRef)>> {
        let mut constants = Vec::new();
        for (name, value) in &file.partition {
            let (texts, (ty, place)) = (StringViewArray::from(vec![value.as_deref()]), self.column(name));
            let constant = ColumnReader::new(ty.clone()).read(&texts, &self.source.options.text)?;
            if unread_rows(&texts, &constant).next().is_some() {
                bail!("CAST_INVALID_INPUT", "{}: its folder's `{name}` is not {}.", file.name, ty.sql());
            }
            constants.extend(place.map(|place| (place, constant)));
        }
        if let Some((place, field)) = self.source.origin.as_ref().and_then(|name| self.schema.column_with_name(name)) {
            let (name, size, time) =
                (file.meta.location.filename(), file.meta.size, file.meta.last_modified.timestamp_micros());
            let values = serde_json::json!({ "file_path": file.name, "file_name": name, "file_size": size, "file_block_start": 0, "file_block_length": size, "file_modification_time": time });
            let row = crate::rows::from_json(METADATA_FIELDS, &[values])?;
            constants.push((
                place,
                if field.name() == METADATA {
                    Arc::new(arrow::array::StructArray::from(row))
                } else {
                    row.column(0).clone()
                },
            ));
        }
        Ok(constants)
    }

    /// Gives a file's columns their places among the wanted ones.
    fn widen(
        &self,
        own: Vec<ArrayRef>,
        places: &[Option<usize>],
        constants: &[(usize, ArrayRef)],
    ) -> Result<RecordBatch> {
        let (rows, fields) = (own[0].len(), self.schema.fields());
        let mut columns: Vec<Option<ArrayRef>> = vec![None; fields.len()];
        for (at, column) in places.iter().zip(own).filter_map(|(at, column)| Some(((*at)?, column))) {
            columns[at] = Some(mlv_delta::conform(&column, fields[at].data_type())?);
        }
        // A folder's value stands in for a column that the file lacks.
        for (at, constant) in constants {
            if columns[*at].as_ref().is_none_or(|own| own.null_count() == rows) {
                columns[*at] = Some(mlv_delta::conform(
                    &arrow::compute::take(constant, &UInt32Array::from_value(0, rows), None)?,
                    fields[*at].data_type(),
                )?);
            }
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
