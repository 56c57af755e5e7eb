//! Typed values from the text of a file's fields.

use super::cast::{Caster, Mode};
use super::pattern::Pattern;
use super::{Zone, calendar};
use crate::kernel::{Args, ok, rows};
use crate::{Result, Settings, Type};
use arrow::array::ArrayRef;

#[derive(Debug, Clone)]
pub struct TextReader {
    zone: Zone,
    date: Option<Pattern>,
    timestamp: Option<Pattern>,
}

impl TextReader {
    pub fn new(settings: &Settings) -> Self {
        Self { zone: settings.zone(), date: None, timestamp: None }
    }

    /// Takes `dateFormat`, `timestampFormat` or `timeZone`, in any letter case. Says whether the key was one of them.
    pub fn set_option(&mut self, key: &str, value: &str) -> Result<bool> {
        match key.to_lowercase().as_str() {
            "dateformat" => self.date = Some(Pattern::for_reading(value)?),
            "timestampformat" => self.timestamp = Some(Pattern::for_reading(value)?),
            "timezone" => self.zone = Zone::named(value)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Text that is not a value of the type gives NULL. Unlike in a cast, `1.5` is not an integer.
    pub fn read(&self, texts: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
        let (zone, out) = (self.zone, ty.to_arrow());
        let args = &Args::of(texts, &out);
        match (ty, &self.date, &self.timestamp) {
            (Type::Date, Some(pattern), _) => (rows!(|text: &str| ok(pattern
                .read(text.trim(), false)?
                .map(|(local, _)| calendar::split(local).0))))(args),
            (Type::Timestamp | Type::TimestampNtz, _, Some(pattern)) => (rows!(|text: &str| {
                let instant = |(local, named): (i64, Option<Zone>)| named.unwrap_or(zone).to_instant(local);
                ok(pattern
                    .read(text.trim(), false)?
                    .map(|parsed| if *ty == Type::Timestamp { instant(parsed) } else { parsed.0 }))
            }))(args),
            _ => Caster { mode: Mode::Try, zone, today: None }.cast(texts, &Type::String, ty),
        }
    }
}
