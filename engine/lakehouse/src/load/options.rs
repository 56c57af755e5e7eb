//! A load's options. One that is unknown is an error, never ignored.

use super::excel::Area;
use super::text::{ColumnReader, TextRules};
use crate::error::{Error, Result, bail};
use arrow::array::{AsArray, StringViewArray};
use arrow::datatypes::TimestampMicrosecondType;
use encoding_rs::Encoding;
use mlv_spark::ast::{FileSelection, Property};
use mlv_spark::{Settings, Type};

const COPY_OPTIONS: &[&str] = &["force", "mergeSchema"];
const FILE_OPTIONS: &[&str] = &[
    "ignoreCorruptFiles",
    "ignoreMissingFiles",
    "mergeSchema",
    "modifiedAfter",
    "modifiedBefore",
    "pathGlobFilter",
    "recursiveFileLookup",
];
const VALUE_OPTIONS: &[&str] = &["dateFormat", "mode", "timeZone", "timestampFormat", "timestampNTZFormat"];
const TEXT_OPTIONS: &[&str] = &["charset", "encoding", "lineSep"];
const CSV_OPTIONS: &[&str] = &[
    "comment",
    "enforceSchema",
    "nanValue",
    "negativeInf",
    "positiveInf",
    "preferDate",
    "delimiter",
    "escape",
    "header",
    "ignoreLeadingWhiteSpace",
    "ignoreTrailingWhiteSpace",
    "inferSchema",
    "locale",
    "multiLine",
    "nullValue",
    "quote",
    "sep",
    "skipRows",
];
const JSON_OPTIONS: &[&str] = &["dropFieldIfAllNull", "multiLine", "primitivesAsString"];
const REBASE_OPTIONS: &[&str] = &["datetimeRebaseMode", "int96RebaseMode"];
/// Databricks' other options. Each may be given only the value, if any, that says what mlv does anyway.
const NOT_BUILT: &[(Format, &str, Option<&str>)] = &[
    (Format::Csv, "badRecordsPath", None),
    (Format::Csv, "charToEscapeQuoteEscaping", None),
    (Format::Csv, "columnNameOfCorruptRecord", None),
    (Format::Csv, "emptyValue", None),
    (Format::Csv, "enableDateTimeParsingFallback", Some("false")),
    (Format::Csv, "failOnUnknownFields", Some("true")),
    (Format::Csv, "maxCharsPerColumn", Some("-1")),
    (Format::Csv, "maxColumns", Some("20480")),
    (Format::Csv, "readerCaseSensitive", Some("false")),
    (Format::Csv, "rescuedDataColumn", None),
    (Format::Csv, "unescapedQuoteHandling", Some("RAISE_ERROR")),
    (Format::Json, "allowBackslashEscapingAnyCharacter", Some("false")),
    (Format::Json, "allowComments", Some("false")),
    (Format::Json, "allowNonNumericNumbers", Some("true")),
    (Format::Json, "allowNumericLeadingZeros", Some("false")),
    (Format::Json, "allowSingleQuotes", Some("true")),
    (Format::Json, "allowUnquotedControlChars", Some("true")),
    (Format::Json, "allowUnquotedFieldNames", Some("false")),
    (Format::Json, "badRecordsPath", None),
    (Format::Json, "columnNameOfCorruptRecord", None),
    (Format::Json, "inferSchema", Some("true")),
    (Format::Json, "inferTimestamp", Some("false")),
    (Format::Json, "prefersDecimal", Some("false")),
    (Format::Json, "readerCaseSensitive", Some("false")),
    (Format::Json, "rescuedDataColumn", None),
    (Format::Parquet, "rescuedDataColumn", None),
    (Format::Avro, "avroSchema", None),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Format {
    Csv,
    Json,
    Parquet,
    Avro,
    Orc,
    Excel,
    Text,
    BinaryFile,
}

/// Each with the options that it takes besides [`FILE_OPTIONS`].
const FORMATS: [(&str, Format, &[&[&str]]); 8] = [
    ("CSV", Format::Csv, &[CSV_OPTIONS, TEXT_OPTIONS, VALUE_OPTIONS]),
    ("JSON", Format::Json, &[JSON_OPTIONS, TEXT_OPTIONS, VALUE_OPTIONS]),
    ("PARQUET", Format::Parquet, &[REBASE_OPTIONS]),
    ("AVRO", Format::Avro, &[&["datetimeRebaseMode"]]),
    ("ORC", Format::Orc, &[]),
    ("EXCEL", Format::Excel, &[&["dataAddress", "headerRows", "inferSchema", "nullValue", "skipRows"], VALUE_OPTIONS]),
    ("TEXT", Format::Text, &[&["wholeText"], TEXT_OPTIONS]),
    ("BINARYFILE", Format::BinaryFile, &[]),
];

#[derive(Debug, Clone)]
pub(super) struct Options {
    pub format: Format,
    pub csv: CsvOptions,
    pub area: Area,
    pub text: TextRules,
    pub encoding: Option<&'static Encoding>,
    pub line_separator: Option<String>,
    pub whole_text: bool,
    pub primitives_as_string: bool,
    pub drops_null_fields: bool,
    pub mode: Mode,
    pub recursive: bool,
    /// On a file's own name.
    pub name_filter: Option<String>,
    /// A file's time must be strictly between these, in microseconds.
    pub modified: (i64, i64),
    pub ignore_corrupt: bool,
    pub ignore_missing: bool,
    pub force: bool,
    /// The table may gain columns.
    pub merge_schema: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct CsvOptions {
    pub header: bool,
    /// `None` takes it from the file.
    pub separator: Option<String>,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub comment: Option<u8>,
    pub skip_rows: Option<usize>,
    pub null_value: Option<String>,
    /// `None` trims where the header has a space after each separator.
    pub trim_start: Option<bool>,
    pub trim_end: bool,
    pub infer_schema: bool,
    /// The first file's header serves for all.
    pub goes_by_position: bool,
    /// A quoted line break is always part of its field. This only says that the user knows.
    pub multi_line: bool,
    /// No `mode` was given, so a row may leave off its last fields.
    pub allows_short_rows: bool,
}

/// What a row that does not fit does.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Mode {
    #[default]
    FailFast,
    Permissive,
    DropMalformed,
}

impl Options {
    pub fn parse(source: &FileSelection, copy_options: &[Property], settings: &Settings) -> Result<Self> {
        let Some((_, format, keys)) =
            FORMATS.into_iter().find(|(name, ..)| name.eq_ignore_ascii_case(&source.format.value))
        else {
            let names = FORMATS.map(|(name, ..)| name).join(", ");
            bail!(source.format.span => "COPY_INTO_SOURCE_FILE_FORMAT_NOT_SUPPORTED", "mlv does not load {}. It loads {names}.", source.format.value.to_uppercase());
        };
        let mut csv = CsvOptions { quote: Some(b'"'), allows_short_rows: true, ..CsvOptions::default() };
        if format == Format::Excel {
            csv = CsvOptions {
                separator: Some(",".into()),
                escape: Some(b'"'),
                trim_start: Some(false),
                infer_schema: true,
                multi_line: true,
                ..csv
            };
        }
        let mut options = Self {
            format,
            csv,
            area: Area::default(),
            text: TextRules::new(settings),
            encoding: None,
            line_separator: None,
            whole_text: false,
            primitives_as_string: false,
            mode: Mode::default(),
            recursive: false,
            name_filter: None,
            modified: (i64::MIN, i64::MAX),
            ignore_corrupt: false,
            ignore_missing: true,
            drops_null_fields: false,
            force: false,
            merge_schema: false,
        };
        // A cell that holds a real date is given in the standard spelling.
        options.text.standard = (format == Format::Excel).then(|| TextRules::new(settings).into());
        for option in copy_options {
            match known(option, COPY_OPTIONS, "COPY_OPTIONS")? {
                "force" => options.force = flag(option)?,
                _ => options.merge_schema = flag(option)?,
            }
        }
        let keys = [&keys.concat(), FILE_OPTIONS].concat();
        for option in &source.options {
            match NOT_BUILT.iter().find(|(of, key, _)| *of == format && key.eq_ignore_ascii_case(&option.key.value)) {
                Some((.., Some(only))) if only.eq_ignore_ascii_case(&option.value) => continue,
                Some((.., Some(only))) => return Err(invalid(option, &format!("only '{only}' in mlv"))),
                Some((_, key, None)) => {
                    return Err(Error::unsupported(format_args!("the option '{key}'")).at(option.key.span));
                }
                None => {}
            }
            options
                .set_format_option(known(option, &keys, "FORMAT_OPTIONS")?, option, settings)
                .map_err(|error| error.at(option.key.span))?;
        }
        Ok(options)
    }

    fn set_format_option(&mut self, key: &str, option: &Property, settings: &Settings) -> Result<()> {
        let (value, csv) = (&option.value, &mut self.csv);
        match key {
            "recursiveFileLookup" => self.recursive = flag(option)?,
            "ignoreCorruptFiles" => self.ignore_corrupt = flag(option)?,
            "ignoreMissingFiles" => self.ignore_missing = flag(option)?,
            "dropFieldIfAllNull" => self.drops_null_fields = flag(option)?,
            "enforceSchema" => csv.goes_by_position = flag(option)?,
            "preferDate" => self.text.prefers_dates = flag(option)?,
            "pathGlobFilter" => self.name_filter = Some(value.clone()),
            "modifiedAfter" => self.modified.0 = time(option, settings)?,
            "modifiedBefore" => self.modified.1 = time(option, settings)?,
            // The files' columns are always merged, since the other way loses some.
            "mergeSchema" => drop(flag(option)?),
            "multiLine" => csv.multi_line = flag(option)?,
            "wholeText" => self.whole_text = flag(option)?,
            "primitivesAsString" => self.primitives_as_string = flag(option)?,
            "datetimeRebaseMode" | "int96RebaseMode" if value.eq_ignore_ascii_case("CORRECTED") => {}
            "datetimeRebaseMode" | "int96RebaseMode" => return Err(invalid(option, "only CORRECTED in mlv")),
            "lineSep" if self.format == Format::Text && !value.is_empty() => self.line_separator = Some(value.clone()),
            "lineSep" if ["\n", "\r\n", "\r"].contains(&value.as_str()) => {}
            "lineSep" => return Err(invalid(option, "a line break, except for TEXT")),
            "dataAddress" => {
                self.area =
                    Area::parse(value).ok_or_else(|| invalid(option, "a sheet, cells such as B2:D9, or Sheet!B2:D9"))?
            }
            "headerRows" if ["0", "1"].contains(&value.as_str()) => csv.header = value == "1",
            "headerRows" => return Err(invalid(option, "0 or 1")),
            "header" => csv.header = flag(option)?,
            "inferSchema" => csv.infer_schema = flag(option)?,
            "ignoreLeadingWhiteSpace" => csv.trim_start = Some(flag(option)?),
            "ignoreTrailingWhiteSpace" => csv.trim_end = flag(option)?,
            "sep" | "delimiter" if value.is_empty() || value.contains(['\r', '\n', '\0']) => {
                return Err(invalid(option, "some text on one line"));
            }
            "sep" | "delimiter" => csv.separator = Some(value.replace("\\t", "\t")),
            "quote" => csv.quote = character(option)?,
            "escape" => csv.escape = character(option)?,
            "comment" => csv.comment = character(option)?,
            "nullValue" => csv.null_value = Some(value.clone()),
            "skipRows" => csv.skip_rows = Some(value.parse().map_err(|_| invalid(option, "a whole number"))?),
            "encoding" | "charset" => {
                let encoding = Encoding::for_label_no_replacement(value.as_bytes());
                self.encoding = Some(encoding.ok_or_else(|| invalid(option, "a name such as UTF-8 or windows-1252"))?);
            }
            "mode" => {
                csv.allows_short_rows = false;
                self.mode = match value.to_uppercase().as_str() {
                    "FAILFAST" => Mode::FailFast,
                    "PERMISSIVE" => Mode::Permissive,
                    "DROPMALFORMED" => Mode::DropMalformed,
                    _ => return Err(invalid(option, "FAILFAST, PERMISSIVE or DROPMALFORMED")),
                }
            }
            _ => self.text.set(key, value)?,
        }
        Ok(())
    }
}

fn time(option: &Property, settings: &Settings) -> Result<i64> {
    let read = ColumnReader::new(Type::Timestamp)
        .read(&StringViewArray::from(vec![option.value.as_str()]), &TextRules::new(settings))?;
    let micros = read.as_primitive::<TimestampMicrosecondType>().iter().next().flatten();
    micros.ok_or_else(|| invalid(option, "a time such as 2026-03-01 08:00:00"))
}

/// The key as `keys` spells it.
fn known(option: &Property, keys: &[&'static str], clause: &str) -> Result<&'static str> {
    let key = &option.key;
    keys.iter().copied().find(|known| known.eq_ignore_ascii_case(&key.value)).ok_or_else(|| {
        let error =
            Error::new("MLV_UNKNOWN_OPTION", format!("mlv has no option '{}' in {clause} for this format.", key.value));
        error
            .with_help(format!("It knows {}.", keys.join(", ")))
            .suggesting(&key.value, keys.iter().copied())
            .at(key.span)
    })
}

fn invalid(option: &Property, expected: &str) -> Error {
    Error::new("MLV_INVALID_OPTION", format!("'{}' takes {expected}, not '{}'.", option.key.value, option.value))
        .at(option.key.span)
}

fn flag(option: &Property) -> Result<bool> {
    option.value.to_lowercase().parse().map_err(|_| invalid(option, "true or false"))
}

fn character(option: &Property) -> Result<Option<u8>> {
    match option.value.as_bytes() {
        [] | [0] => Ok(None),
        [byte] => Ok(Some(*byte)),
        _ => Err(invalid(option, "one ASCII character")),
    }
}
