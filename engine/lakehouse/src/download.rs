//! A result set as a file.

use crate::error::{Error, Result};
use crate::rows::Rows;
use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema};
use mlv_api::{CellFormat, FileFormat, Row};
use mlv_spark::{Settings, Type};
use parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reader {
    /// Its CSV has a byte-order mark, and an apostrophe before any text that it would run as a formula.
    Spreadsheet,
    Program,
}

pub(crate) fn file(rows: &Rows, format: FileFormat, settings: &Settings, reader: Reader) -> Result<Vec<u8>> {
    let cells = |format| rows.render(format, settings, 0, usize::MAX);
    match format {
        FileFormat::Csv => Ok(csv(rows, &cells(CellFormat::Text)?, reader == Reader::Spreadsheet).into()),
        FileFormat::Json => Ok(mlv_api::json_rows(&rows.result(cells(CellFormat::Json)?, None)).into()),
        FileFormat::Parquet => parquet(rows),
    }
}

fn csv(rows: &Rows, cells: &[Row], is_guarded: bool) -> String {
    let is_formula = |text: &str| text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r', '\n']);
    let field = |text: &str, is_text: bool| match is_text {
        true => format!("\"{}{}\"", if is_guarded && is_formula(text) { "'" } else { "" }, text.replace('"', "\"\"")),
        false => text.to_owned(),
    };
    let is_text = |ty: &Type| !ty.is_numeric() && !ty.is_datetime() && *ty != Type::Boolean;
    let mut csv = format!(
        "{}{}\r\n",
        if is_guarded { "\u{FEFF}" } else { "" },
        Vec::from_iter(rows.columns.iter().map(|column| field(&column.name, true))).join(",")
    );
    for row in cells {
        let fields = row
            .iter()
            .zip(&rows.columns)
            .map(|(cell, column)| cell.as_ref().map(|text| field(text, is_text(&column.ty))).unwrap_or_default());
        csv.extend([&Vec::from_iter(fields).join(","), "\r\n"]);
    }
    csv
}

fn parquet(rows: &Rows) -> Result<Vec<u8>> {
    let mut fields = Vec::<Field>::new();
    for column in &rows.columns {
        let mut name = column.name.clone();
        while fields.iter().any(|field| field.name().to_lowercase() == name.to_lowercase()) {
            name.push('_');
        }
        // An untyped NULL is a type that Parquet has, unlike an interval.
        if column.ty != Type::Null {
            mlv_delta::Field::from_arrow(&name, &column.ty.to_arrow())?;
        }
        fields.push(Field::new(name, column.ty.to_arrow(), true));
    }
    let (schema, properties) = (
        Arc::new(Schema::new(fields)),
        WriterProperties::builder().set_compression(Compression::SNAPPY).set_coerce_types(true),
    );
    let write = || {
        let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let mut writer = ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options)?;
        rows.batches
            .iter()
            .try_for_each(|batch| writer.write(&RecordBatch::try_new(schema.clone(), batch.columns().to_vec())?))?;
        writer.into_inner()
    };
    write().map_err(|error| Error::unsupported(format_args!("these rows in Parquet ({error})")))
}
