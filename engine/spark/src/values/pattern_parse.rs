//! Reads text by a datetime pattern.
//!
//! Spark 3 is strict. Where it fails and Spark 2's looser parser would have succeeded, it raises an
//! error rather than give NULL, so both readings are here.

use super::calendar;
use super::pattern::{Item, MONTHS, Pattern};
use super::zone::{Zone, parse_offset};
use crate::{Error, Result};

#[derive(Default, Clone, Copy)]
struct Fields {
    year: Option<i32>,
    month: Option<i32>,
    day: Option<i32>,
    day_of_year: Option<i32>,
    before_christ: bool,
    hour: Option<i32>,
    hour_of_half_day: Option<i32>,
    afternoon: Option<bool>,
    minute: i32,
    second: i32,
    micros: i32,
    zone: Option<Zone>,
}

impl Pattern {
    /// The local time, and the zone if the text names one.
    pub(crate) fn read(&self, text: &str, reject_legacy: bool) -> Result<Option<(i64, Option<Zone>)>> {
        let parsed = self.scan(text, false);
        if parsed.is_none() && reject_legacy && self.scan(text, true).is_some() {
            let message = format!(
                "'{text}' does not match the pattern exactly. Spark 2 read it, so Spark 3 fails rather than give NULL."
            );
            return Err(Error::new("INCONSISTENT_BEHAVIOR_CROSS_VERSION.PARSE_DATETIME_BY_NEW_PARSER", message)
                .with_help("Mend the pattern, or SET spark.sql.legacy.timeParserPolicy = CORRECTED to get NULL."));
        }
        Ok(parsed)
    }

    fn scan(&self, mut text: &str, legacy: bool) -> Option<(i64, Option<Zone>)> {
        let (mut fields, mut next) = (Fields::default(), 0);
        // Where each open optional section began, to go back to if it does not match.
        let mut sections = Vec::new();
        while let Some(item) = self.items.get(next) {
            next += 1;
            let rest = match *item {
                Item::OptionalStart | Item::OptionalEnd if legacy => None,
                Item::OptionalStart => {
                    sections.push((text, fields));
                    Some(text)
                }
                Item::OptionalEnd => sections.pop().map(|_| text),
                Item::Text(c) => {
                    text.strip_prefix(|found: char| found == c || (!legacy && found.eq_ignore_ascii_case(&c)))
                }
                Item::Field(letter, count) if legacy => {
                    fields.read(text.trim_start_matches([' ', '\t']), letter, count, self.digits_after(next), true)
                }
                Item::Field(letter, count) => fields.read(text, letter, count, self.digits_after(next), false),
            };
            match rest {
                Some(rest) => text = rest,
                None => {
                    (text, fields) = sections.pop()?;
                    next = self.end_of_section(next);
                }
            }
        }
        (legacy || text.is_empty()).then(|| fields.resolve())?
    }

    /// The digits that adjacent numeric fields will need, as in `yyyyMMdd`.
    fn digits_after(&self, next: usize) -> usize {
        let width = |item: &Item| match *item {
            Item::Field(letter, count) if is_numeric(letter, count) => Some(count),
            _ => None,
        };
        self.items[next..].iter().map_while(width).sum()
    }

    fn end_of_section(&self, mut next: usize) -> usize {
        let mut depth = 1;
        while let Some(item) = self.items.get(next).filter(|_| depth > 0) {
            depth += i32::from(*item == Item::OptionalStart) - i32::from(*item == Item::OptionalEnd);
            next += 1;
        }
        next
    }
}

fn is_numeric(letter: char, count: usize) -> bool {
    "ydDHhKkmsS".contains(letter) || ("ML".contains(letter) && count < 3)
}

/// The position of the name that the text starts with, and the rest of the text.
fn one_of(text: &str, names: impl IntoIterator<Item = &'static str>) -> Option<(usize, &str)> {
    names.into_iter().enumerate().find_map(|(at, name)| {
        let (head, rest) = text.split_at_checked(name.len())?;
        head.eq_ignore_ascii_case(name).then_some((at, rest))
    })
}

impl Fields {
    fn read<'a>(
        &mut self,
        text: &'a str,
        letter: char,
        count: usize,
        reserved: usize,
        legacy: bool,
    ) -> Option<&'a str> {
        if is_numeric(letter, count) {
            return self.read_number(text, letter, count, reserved, legacy);
        }
        let (at, rest) = match letter {
            'M' | 'L' => {
                let (long, short) = (one_of(text, MONTHS), one_of(text, MONTHS.map(|name| &name[..3])));
                if legacy {
                    long.or(short)?
                } else if count == 4 {
                    long?
                } else {
                    short?
                }
            }
            'a' => one_of(text, ["AM", "PM"])?,
            'G' => one_of(text, if count == 4 { ["Anno Domini", "Before Christ"] } else { ["AD", "BC"] })?,
            _ => return self.read_zone(text, letter, count, legacy),
        };
        match letter {
            'a' => self.afternoon = Some(at == 1),
            'G' => self.before_christ = at == 1,
            _ => self.month = Some(at as i32 + 1),
        }
        Some(rest)
    }

    fn read_number<'a>(
        &mut self,
        text: &'a str,
        letter: char,
        count: usize,
        reserved: usize,
        legacy: bool,
    ) -> Option<&'a str> {
        let available = text.bytes().take_while(u8::is_ascii_digit).count();
        let (fewest, most) = match (letter, count) {
            _ if legacy && reserved > 0 => (1, count),
            _ if legacy => (1, available),
            ('S', _) => (1, count),
            ('D', _) => (count, 3),
            (_, 1) | ('y', 3) => (count, available.saturating_sub(reserved).max(count)),
            _ => (count, count),
        };
        let (digits, rest) = text.split_at(available.min(most));
        let value: i32 = digits.parse().ok().filter(|_| digits.len() >= fewest)?;
        let within = |range: std::ops::RangeInclusive<i32>| range.contains(&value).then_some(value);
        match letter {
            'y' if legacy && value == 0 && count > 2 => return None,
            'y' => self.year = Some(if count == 2 && digits.len() == 2 { 2000 + value } else { value }),
            'M' | 'L' => self.month = Some(value),
            'd' => self.day = Some(value),
            'D' => self.day_of_year = Some(within(1..=366)?),
            'H' => self.hour = Some(value),
            'k' => self.hour = Some(within(1..=24)? % 24),
            'h' => self.hour_of_half_day = Some(within(1..=12)? % 12),
            'K' => self.hour_of_half_day = Some(within(0..=11)?),
            'm' => self.minute = value,
            's' => self.second = value,
            _ if legacy => self.micros = within(0..=999)? * 1000,
            _ => self.micros = (i64::from(value) * 1_000_000 / 10i64.pow(digits.len() as u32)) as i32,
        }
        Some(rest)
    }

    fn read_zone<'a>(&mut self, text: &'a str, letter: char, count: usize, legacy: bool) -> Option<&'a str> {
        if "VzO".contains(letter) || (letter, count) == ('Z', 4) || (legacy && letter == 'Z') {
            let longest =
                text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"/_+-:".contains(byte)).count();
            let (zone, length) =
                (1..=longest.min(40)).rev().find_map(|length| Some((Zone::parse(&text[..length])?, length)))?;
            self.zone = Some(zone);
            return Some(&text[length..]);
        }
        if let Some(rest) = text.strip_prefix(['Z', 'z']).filter(|_| letter == 'X' || (letter, count) == ('Z', 5)) {
            self.zone = Some(Zone::UTC);
            return Some(rest);
        }
        let shapes: &[&str] = match (letter, count) {
            (_, 5) => &["+00:00:00", "+00:00"],
            ('Z', _) | (_, 2) => &["+0000"],
            (_, 1) => &["+0000", "+00"],
            (_, 3) => &["+00:00"],
            _ => &["+000000", "+0000"],
        };
        let fits = |(found, wanted): (u8, u8)| match wanted {
            b'+' => matches!(found, b'+' | b'-'),
            b'0' => found.is_ascii_digit(),
            _ => found == wanted,
        };
        let shape =
            shapes.iter().find(|shape| text.len() >= shape.len() && text.bytes().zip(shape.bytes()).all(fits))?;
        self.zone = Some(Zone::Fixed(parse_offset(&text[..shape.len()])?));
        Some(&text[shape.len()..])
    }

    fn resolve(self) -> Option<(i64, Option<Zone>)> {
        let year = self.year.map_or(1970, |year| if self.before_christ { 1 - year } else { year });
        let days = match self.day_of_year {
            Some(day) => calendar::date(year, 1, 1)?
                .checked_add(day - 1)
                .filter(|days| calendar::Civil::of(*days).year == year)?,
            None => calendar::date(year, self.month.unwrap_or(1), self.day.unwrap_or(1))?,
        };
        let hour =
            self.hour.unwrap_or(self.hour_of_half_day.unwrap_or(0) + if self.afternoon == Some(true) { 12 } else { 0 });
        self.afternoon.is_none_or(|afternoon| afternoon == (hour >= 12)).then_some(())?;
        let time = calendar::time_of_day(hour, self.minute, self.second)? + i64::from(self.micros);
        Some((calendar::join(days, time)?, self.zone))
    }
}
