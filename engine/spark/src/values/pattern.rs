//! Spark's datetime patterns, which are Java's `DateTimeFormatter` patterns less a few letters.

use super::calendar::{self, Civil, MICROS_PER_SECOND};
use super::datetime_text::{write_padded, write_year};
use super::{Zone, put};
use crate::error::bail;
use crate::{Error, Result};
use itertools::Itertools;

pub(crate) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(crate) const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    pub(super) items: Vec<Item>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Item {
    Text(char),
    /// A letter, and how many times it is repeated.
    Field(char, usize),
    OptionalStart,
    OptionalEnd,
}

impl Pattern {
    pub fn for_writing(text: &str) -> Result<Self> {
        Self::compile(text, false)
    }

    pub fn for_reading(text: &str) -> Result<Self> {
        Self::compile(text, true)
    }

    fn compile(text: &str, for_reading: bool) -> Result<Self> {
        let (mut items, mut quoted) = (Vec::new(), false);
        for (count, c) in text.chars().dedup_with_count() {
            match c {
                '\'' => {
                    items.extend(std::iter::repeat_n(Item::Text('\''), count / 2));
                    quoted ^= count % 2 == 1;
                }
                _ if quoted => items.extend(std::iter::repeat_n(Item::Text(c), count)),
                '[' => items.extend(std::iter::repeat_n(Item::OptionalStart, count)),
                ']' => items.extend(std::iter::repeat_n(Item::OptionalEnd, count)),
                'A'..='Z' | 'a'..='z' | '{' | '}' | '#' => items.push(check_field(text, c, count, for_reading)?),
                _ => items.extend(std::iter::repeat_n(Item::Text(c), count)),
            }
        }
        if quoted {
            bail!("INVALID_DATETIME_PATTERN", "The pattern \"{text}\" has a quote that is never closed.");
        }
        Ok(Self { items })
    }

    pub fn write(&self, out: &mut String, instant: i64, zone: Zone) {
        let local = zone.to_local(instant);
        let (days, time) = calendar::split(local);
        let (Civil { year, month, day }, seconds) = (Civil::of(days), (time / MICROS_PER_SECOND) as i32);
        let (hour, quarter) = (seconds / 3600, (month + 2) / 3);
        // Beside an era, years count back from 1 BC, which is the year 0.
        let counts_back = year <= 0 && self.items.iter().any(|item| matches!(item, Item::Field('G', _)));
        let shown_year = if counts_back { 1 - year } else { year };
        let name = |full: &'static str, count| if count < 4 { &full[..3] } else { full };
        for item in &self.items {
            let (letter, count) = match *item {
                Item::Field(letter, count) => (letter, count),
                Item::Text(c) => {
                    out.push(c);
                    continue;
                }
                _ => continue,
            };
            let mut number = |value: i32| write_padded(out, value.into(), count);
            match (letter, count) {
                ('y', 2) => number(shown_year.rem_euclid(100)),
                ('y', _) => write_year(out, shown_year, count),
                ('M' | 'L', 1 | 2) => number(month),
                ('M' | 'L', _) => out.push_str(name(MONTHS[month as usize - 1], count)),
                ('d', _) => number(day),
                ('D', _) => number(calendar::day_of_year(days)),
                ('E', _) => out.push_str(name(WEEKDAYS[calendar::weekday(days) as usize], count)),
                ('F', _) => number((day - 1) % 7 + 1),
                ('Q' | 'q', 1 | 2) => number(quarter),
                ('Q' | 'q', 3) => put!(out, "Q{quarter}"),
                ('Q' | 'q', _) => put!(out, "{} quarter", ["1st", "2nd", "3rd", "4th"][quarter as usize - 1]),
                ('G', _) => {
                    out.push_str([["BC", "AD"], ["Before Christ", "Anno Domini"]][count / 4][usize::from(year > 0)])
                }
                ('a', _) => out.push_str(if hour < 12 { "AM" } else { "PM" }),
                ('H', _) => number(hour),
                ('k', _) => number((hour + 23) % 24 + 1),
                ('K', _) => number(hour % 12),
                ('h', _) => number((hour + 11) % 12 + 1),
                ('m', _) => number(seconds / 60 % 60),
                ('s', _) => number(seconds % 60),
                ('S', _) => write_padded(out, time % MICROS_PER_SECOND * 1000 / 10i64.pow(9 - count as u32), count),
                _ => write_zone(out, letter, count, instant, zone),
            }
        }
    }
}

fn check_field(pattern: &str, letter: char, count: usize, for_reading: bool) -> Result<Item> {
    let longest = match letter {
        'E' | 'F' | 'Q' | 'q' if for_reading => 0,
        'a' | 'F' => 1,
        'd' | 'H' | 'h' | 'K' | 'k' | 'm' | 's' => 2,
        'V' if count == 2 => 2,
        'D' | 'z' => 3,
        'G' | 'M' | 'L' | 'E' | 'Q' | 'q' => 4,
        'O' if count == 1 || count == 4 => 4,
        'X' | 'x' | 'Z' => 5,
        'y' => 6,
        'S' => 9,
        _ => 0,
    };
    if count <= longest {
        return Ok(Item::Field(letter, count));
    } else if (letter, count) == ('z', 4) {
        return Err(Error::unsupported("full time zone names (zzzz) in a pattern"));
    }
    let known_to_spark_2 = "GyYMLwWDdFEuaHkKhmsSzZ".contains(letter);
    let class = if known_to_spark_2 {
        "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION"
    } else {
        "INVALID_DATETIME_PATTERN"
    };
    let error = Error::new(
        class,
        format!("Spark 3 does not accept `{}` in the pattern '{pattern}'.", letter.to_string().repeat(count)),
    );
    Err(error.with_help(match letter {
        'Y' => "The year is yyyy, in lower case.",
        'w' | 'W' | 'u' | 'e' | 'c' => "For weeks and weekdays use weekofyear, dayofweek or extract.",
        _ => "Put literal letters in single quotes, as in \"yyyy-MM-dd'T'HH:mm\".",
    }))
}

fn write_zone(out: &mut String, letter: char, count: usize, instant: i64, zone: Zone) {
    let offset = zone.offset_at(instant) / MICROS_PER_SECOND;
    let (sign, hours, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 3600, offset.abs() / 60 % 60);
    match (letter, count, zone, zone.abbreviation(instant)) {
        ('V', _, Zone::Region(region), _) => out.push_str(region.name()),
        ('V' | 'z', _, _, Some(name)) => out.push_str(&name),
        ('X', ..) | ('Z', 5, ..) if offset == 0 => out.push('Z'),
        ('O', ..) | ('Z', 4, ..) if offset == 0 => out.push_str("GMT"),
        ('O', 1, ..) if minutes == 0 => put!(out, "GMT{sign}{hours}"),
        ('O', 1, ..) => put!(out, "GMT{sign}{hours}:{minutes:02}"),
        ('O', ..) | ('Z', 4, ..) => put!(out, "GMT{sign}{hours:02}:{minutes:02}"),
        ('X' | 'x', 1, ..) if minutes == 0 => put!(out, "{sign}{hours:02}"),
        ('X' | 'x', 1 | 2 | 4, ..) | ('Z', 1..=3, ..) => put!(out, "{sign}{hours:02}{minutes:02}"),
        _ => put!(out, "{sign}{hours:02}:{minutes:02}"),
    }
}
