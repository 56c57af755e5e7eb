//! The schema and options that the JSON and CSV functions take.

use super::Call;
use crate::error::bail;
use crate::parser::parse_schema;
use crate::values::display::JsonStyle;
use crate::values::pattern::Pattern;
use crate::values::{Value, Zone, calendar, datetime_text};
use crate::{Error, Result, Type};
use std::collections::BTreeMap;

pub(super) fn schema_argument(c: &Call) -> Result<Type> {
    let text = c.constant_text(1)?.unwrap_or_default();
    parse_schema(&text)
        .map_err(|error| Error::new(&error.0.class, format!("The schema '{text}' cannot be read. {}", error.0.message)))
}

/// The options that the JSON and CSV functions share, and the rest by name.
pub(super) struct Options {
    given: BTreeMap<String, String>,
    pub zone: Zone,
    /// For dates, timestamps and local timestamps.
    patterns: [Option<Pattern>; 3],
}

impl Options {
    const PATTERN_KEYS: [&str; 3] = ["dateformat", "timestampformat", "timestampntzformat"];

    pub fn of(c: &Call, index: usize, own: &[&str]) -> Result<Self> {
        let given: BTreeMap<_, _> = c.options(index)?.into_iter().collect();
        let known = [&Self::PATTERN_KEYS[..], &["timezone", "mode", "columnnameofcorruptrecord"], own].concat();
        if let Some(key) = given.keys().find(|key| !known.contains(&key.as_str())) {
            return Err(Error::unsupported(format_args!("the option `{key}` in `{}`", c.name)).suggesting(key, known));
        }
        let zone = given.get("timezone").map_or(Ok(c.env.zone), |id| Zone::named(id))?;
        let [date, timestamp, local] =
            Self::PATTERN_KEYS.map(|key| given.get(key).map(|text| Pattern::for_writing(text)).transpose());
        Ok(Self { zone, patterns: [date?, timestamp?, local?], given })
    }

    pub fn text<'a>(&'a self, key: &str, default: &'a str) -> &'a str {
        self.given.get(key).map_or(default, String::as_str)
    }

    pub fn flag(&self, key: &str, default: bool) -> bool {
        self.given.get(key).map_or(default, |value| value.eq_ignore_ascii_case("true"))
    }

    pub fn style(&self) -> Result<JsonStyle> {
        let [date, timestamp, local] = self.patterns.clone();
        let or = |given: Option<Pattern>, default| given.map_or_else(|| Pattern::for_writing(default), Ok).map(Some);
        let (timestamp, timestamp_ntz) =
            (or(timestamp, "yyyy-MM-dd'T'HH:mm:ss.SSSXXX")?, or(local, "yyyy-MM-dd'T'HH:mm:ss.SSS")?);
        Ok(JsonStyle { date, timestamp, timestamp_ntz, omit_null_fields: false })
    }

    pub fn read_datetime(&self, text: &str, ty: &Type) -> Option<Value> {
        let pattern =
            &self.patterns[[Type::Date, Type::Timestamp, Type::TimestampNtz].iter().position(|known| known == ty)?];
        let (local, zone) = match pattern {
            Some(pattern) => pattern.read(text, false).ok()??,
            None if *ty == Type::Date => (calendar::join(datetime_text::parse_date(text)?, 0)?, None),
            None => datetime_text::parse_local(text, None)?,
        };
        Some(Value::Integer(match ty {
            Type::Date => calendar::split(local).0.into(),
            Type::Timestamp => zone.unwrap_or(self.zone).to_instant(local).into(),
            _ => local.into(),
        }))
    }

    pub fn corrupt_column(&self) -> &str {
        self.text("columnnameofcorruptrecord", "_corrupt_record")
    }

    /// Applies `mode` to what `read` made of a record: keep what could be read, or fail.
    pub fn record(&self, text: &str, ty: &Type, read: impl FnOnce(&mut bool) -> Value) -> Result<Value> {
        let mut malformed = false;
        let value = read(&mut malformed);
        if !malformed {
            return Ok(value);
        } else if self.text("mode", "").eq_ignore_ascii_case("FAILFAST") {
            bail!("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", "'{text}' does not fit the schema {}.", ty.sql());
        }
        let Type::Struct(fields) = ty else { return Ok(Value::Null) };
        let mut cells = if let Value::List(cells) = value { cells } else { Vec::new() };
        cells.resize(fields.len(), Value::Null);
        if let Some(at) = fields.iter().position(|field| field.name == self.corrupt_column()) {
            cells[at] = Value::Text(text.to_owned());
        }
        Ok(Value::List(cells))
    }
}
