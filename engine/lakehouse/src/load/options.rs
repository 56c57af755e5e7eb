//! A load's options. One that is unknown is an error, never ignored.

use super::text_values::TextRules;
use crate::error::{Error, Result, bail};
use encoding_rs::Encoding;
use mlv_spark::Settings;
use mlv_spark::ast::{CopyInto, Property};

const COPY_OPTIONS: &[&str] = &["force", "mergeSchema"];
const FILE_OPTIONS: &[&str] = &["mergeSchema", "recursiveFileLookup"];
const CSV_OPTIONS: &[&str] = &[
    "charset",
    "comment",
    "dateFormat",
    "delimiter",
    "encoding",
    "escape",
    "header",
    "ignoreLeadingWhiteSpace",
    "ignoreTrailingWhiteSpace",
    "inferSchema",
    "locale",
    "mode",
    "multiLine",
    "nullValue",
    "quote",
    "sep",
    "skipRows",
    "timeZone",
    "timestampFormat",
];
const OTHER_FORMATS: &[&str] = &["JSON", "AVRO", "ORC", "TEXT", "BINARYFILE", "EXCEL", "XML"];

#[derive(Debug)]
pub(super) struct Options {
    /// `None` for Parquet.
    pub csv: Option<CsvOptions>,
    pub text: TextRules,
    pub recursive: bool,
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
    pub encoding: Option<&'static Encoding>,
    /// `None` trims where the header has a space after each separator.
    pub trim_start: Option<bool>,
    pub trim_end: bool,
    pub infer_schema: bool,
    pub mode: Mode,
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
    pub fn parse(copy: &CopyInto, settings: &Settings) -> Result<Self> {
        let csv = match copy.format.value.to_uppercase().as_str() {
            "CSV" => Some(CsvOptions { quote: Some(b'"'), ..CsvOptions::default() }),
            "PARQUET" => None,
            other if OTHER_FORMATS.contains(&other) => {
                return Err(Error::unsupported(format_args!("loading {other}"))
                    .with_help("It loads CSV and PARQUET.")
                    .at(copy.format.span));
            }
            other => {
                bail!(copy.format.span => "COPY_INTO_SOURCE_FILE_FORMAT_NOT_SUPPORTED", "{other} is not a file format. Use CSV or PARQUET.")
            }
        };
        let format_keys = [FILE_OPTIONS, if csv.is_some() { CSV_OPTIONS } else { &[] }].concat();
        let mut options =
            Self { csv, text: TextRules::new(settings), recursive: false, force: false, merge_schema: false };
        for option in &copy.copy_options {
            match known(option, COPY_OPTIONS, "COPY_OPTIONS")? {
                "force" => options.force = flag(option)?,
                _ => options.merge_schema = flag(option)?,
            }
        }
        for option in &copy.format_options {
            options
                .set_format_option(known(option, &format_keys, "FORMAT_OPTIONS")?, option)
                .map_err(|error| error.at(option.key.span))?;
        }
        Ok(options)
    }

    fn set_format_option(&mut self, key: &str, option: &Property) -> Result<()> {
        let value = &option.value;
        match (key, &mut self.csv) {
            ("recursiveFileLookup", _) => self.recursive = flag(option)?,
            // The files' columns are always merged, and a quoted line break is always part of its field.
            ("mergeSchema" | "multiLine", _) => drop(flag(option)?),
            ("header", Some(csv)) => csv.header = flag(option)?,
            ("inferSchema", Some(csv)) => csv.infer_schema = flag(option)?,
            ("ignoreLeadingWhiteSpace", Some(csv)) => csv.trim_start = Some(flag(option)?),
            ("ignoreTrailingWhiteSpace", Some(csv)) => csv.trim_end = flag(option)?,
            ("sep" | "delimiter", _) if value.is_empty() || value.contains(['\r', '\n']) => {
                return Err(invalid(option, "some text on one line"));
            }
            ("sep" | "delimiter", Some(csv)) => csv.separator = Some(value.replace("\\t", "\t")),
            ("quote", Some(csv)) => csv.quote = character(option)?,
            ("escape", Some(csv)) => csv.escape = character(option)?,
            ("comment", Some(csv)) => csv.comment = character(option)?,
            ("nullValue", Some(csv)) => csv.null_value = Some(value.clone()),
            ("skipRows", Some(csv)) => {
                csv.skip_rows = Some(value.parse().map_err(|_| invalid(option, "a whole number"))?)
            }
            ("encoding" | "charset", Some(csv)) => {
                let encoding = Encoding::for_label_no_replacement(value.as_bytes());
                csv.encoding = Some(encoding.ok_or_else(|| invalid(option, "a name such as UTF-8 or windows-1252"))?);
            }
            ("mode", Some(csv)) => {
                csv.mode = match value.to_uppercase().as_str() {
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
