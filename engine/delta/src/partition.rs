//! Partition values as the log spells them, and the folders named after them.

use crate::{Add, Error, Result, Schema};
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

/// Stands for NULL in a folder's name.
pub const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// File systems allow 255 bytes in a name. Folder names carry no meaning, so a longer one is cut.
const MAX_FOLDER_NAME: usize = 200;

/// What Spark escapes in a folder name, and what Windows forbids besides.
const UNSAFE_IN_FOLDER: &AsciiSet = &CONTROLS
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'\'')
    .add(b'*')
    .add(b'/')
    .add(b':')
    .add(b'=')
    .add(b'?')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'{')
    .add(b'<')
    .add(b'>')
    .add(b'|');
/// Exactly what Spark escapes, since some engines compare paths as they are spelt.
const UNSAFE_IN_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'=')
    .remove(b'/')
    .remove(b'!')
    .remove(b'$')
    .remove(b'&')
    .remove(b'(')
    .remove(b')')
    .remove(b'+')
    .remove(b',')
    .remove(b';')
    .remove(b'@')
    .remove(b'~');

/// A value for each partition column, as [`format_value`] spells it.
pub(crate) type PartitionKey = Vec<Option<String>>;

impl Schema {
    /// The rows as they will read back, and so as constraints must see them: an empty partition value is NULL.
    pub fn as_stored(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let mut columns = batch.columns().to_vec();
        let is_empty = |text: Option<&str>| Some(text == Some(""));
        let mut has_changed = false;
        for at in &self.partition_indices {
            let empty =
                columns[*at].as_string_view_opt().map(|texts| BooleanArray::from_iter(texts.iter().map(is_empty)));
            if let Some(empty) = empty.filter(|empty| empty.true_count() > 0) {
                (columns[*at], has_changed) = (arrow::compute::nullif(&columns[*at], &empty)?, true);
            }
        }
        let named = batch.schema_ref().fields().iter().zip(columns).map(|(field, column)| (field.name(), column, true));
        Ok(if has_changed { RecordBatch::try_from_iter_with_nullable(named)? } else { batch })
    }

    /// The same for all the files of a partition, however their writers spelt its values.
    pub fn partition_of(&self, file: &Add) -> Result<Vec<Option<String>>> {
        self.partition_indices
            .iter()
            .map(|at| format_value(&parse_values([file], self.physical.field(*at))?, 0))
            .collect()
    }

    /// A partition column's value in each file.
    pub fn partition_values(&self, files: &[std::sync::Arc<Add>], column: usize) -> Result<ArrayRef> {
        parse_values(files.iter().map(|file| &**file), self.physical.field(column))
    }
}

/// One value a file, typed as `field`, which has the column's physical name.
pub(crate) fn parse_values<'a>(files: impl IntoIterator<Item = &'a Add>, field: &Field) -> Result<ArrayRef> {
    let text = |file: &'a Add| file.partition_values.get(field.name())?.as_deref().filter(|text| !text.is_empty());
    let texts: StringArray = files.into_iter().map(text).collect();
    cast_with_options(&texts, field.data_type(), &CastOptions { safe: false, ..CastOptions::default() }).map_err(
        |error| Error::Corrupt(format!("A value of partition column `{}` is unreadable: {error}", field.name())),
    )
}

/// The log cannot tell the empty string from NULL, so both give `None`.
pub(crate) fn format_value(column: &dyn Array, row: usize) -> Result<Option<String>> {
    let options = FormatOptions::new()
        .with_display_error(false)
        .with_timestamp_tz_format(Some("%Y-%m-%dT%H:%M:%S%.6fZ"))
        .with_timestamp_format(Some("%Y-%m-%d %H:%M:%S%.6f"));
    let mut text = ArrayFormatter::try_new(column, &options)?.value(row).try_to_string()?;
    if matches!(column.data_type(), DataType::Float32 | DataType::Float64) {
        text = text.replace("inf", "Infinity");
    }
    Ok((!text.is_empty()).then_some(text))
}

pub(crate) fn folder(column: &str, value: Option<&str>) -> String {
    let escape = |text| utf8_percent_encode(text, UNSAFE_IN_FOLDER);
    let mut name = format!("{}={}", escape(column), escape(value.unwrap_or(NULL_PARTITION)));
    name.truncate(MAX_FOLDER_NAME);
    name
}

pub(crate) fn to_uri(relative_path: &str) -> String {
    utf8_percent_encode(relative_path, UNSAFE_IN_URI).to_string()
}
