//! Dates and timestamps as `CAST` reads and writes them.

use super::calendar::{self, Civil, MICROS_PER_SECOND};
use super::{Zone, put, trim_blanks};

/// Takes between `min` and `max` digits off the front, refusing a longer run.
fn digits(text: &mut &str, min: usize, max: usize) -> Option<i32> {
    let count = text.bytes().take_while(u8::is_ascii_digit).count();
    let (number, rest) = text.split_at(count);
    *text = rest;
    (min..=max).contains(&count).then(|| number.bytes().fold(0, |total, digit| total * 10 + i32::from(digit - b'0')))
}

fn eat(text: &mut &str, symbol: char) -> bool {
    text.strip_prefix(symbol).map(|rest| *text = rest).is_some()
}

/// `yyyy`, `yyyy-m` or `yyyy-m-d`. Only the last may be followed by more, after a space or a `T`.
fn leading_date(text: &mut &str, max_year_digits: usize) -> Option<i32> {
    let negative = !eat(text, '+') && eat(text, '-');
    let year = digits(text, 4, max_year_digits)?;
    let mut parts = [1, 1];
    for part in &mut parts {
        if text.is_empty() {
            break;
        }
        *part = eat(text, '-').then(|| digits(text, 1, 2))??;
    }
    (text.is_empty() || text.starts_with([' ', 'T'])).then_some(())?;
    calendar::date(if negative { -year } else { year }, parts[0], parts[1])
}

pub(crate) fn parse_date(text: &str) -> Option<i32> {
    leading_date(&mut trim_blanks(text), 7)
}

/// The local time, and the zone if the text names one. A time alone falls on `today`, if that is given.
pub(crate) fn parse_local(text: &str, today: Option<i32>) -> Option<(i64, Option<Zone>)> {
    let text = &mut trim_blanks(text);
    let time_alone = eat(text, 'T') || text.bytes().take(3).any(|byte| byte == b':');
    let days = if time_alone { today? } else { leading_date(text, 6)? };
    if !time_alone {
        if text.is_empty() {
            return Some((calendar::join(days, 0)?, None));
        }
        *text = &text[1..];
    }
    let mut clock = [digits(text, 1, 2)?, 0, 0];
    for part in &mut clock[1..] {
        if text.is_empty() {
            break;
        }
        *part = eat(text, ':').then(|| digits(text, 1, 2))??;
    }
    let mut micros = 0;
    if eat(text, '.') {
        let (fraction, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        micros = fraction.bytes().chain([b'0'; 6]).take(6).fold(0, |total, digit| total * 10 + i64::from(digit - b'0'));
        *text = rest;
    }
    let zone = if text.is_empty() { None } else { Some(Zone::parse(text.trim())?) };
    Some((calendar::join(days, calendar::time_of_day(clock[0], clock[1], clock[2])? + micros)?, zone))
}

pub(crate) fn parse_timestamp(text: &str, zone: Zone, today: Option<i32>) -> Option<i64> {
    parse_local(text, today).map(|(local, named)| named.unwrap_or(zone).to_instant(local))
}

/// Appends a number that is not negative, with leading zeros up to `width`.
pub(crate) fn write_padded(out: &mut String, number: i64, width: usize) {
    let mut digits = [b'0'; 20];
    let (mut rest, mut start) = (number.unsigned_abs(), digits.len());
    while rest > 0 {
        start -= 1;
        digits[start] = b'0' + (rest % 10) as u8;
        rest /= 10;
    }
    out.extend(digits[start.min(digits.len() - width.clamp(1, digits.len()))..].iter().map(|digit| char::from(*digit)));
}

pub(crate) fn write_year(out: &mut String, year: i32, width: usize) {
    if year < 0 {
        out.push('-');
    } else if width >= 4 && i64::from(year) >= 10i64.pow(width as u32) {
        out.push('+');
    }
    write_padded(out, year.into(), width);
}

pub(crate) fn write_date(out: &mut String, days: i32) {
    let Civil { year, month, day } = Civil::of(days);
    write_year(out, year, 4);
    for part in [month, day] {
        out.push('-');
        write_padded(out, part.into(), 2);
    }
}

pub(crate) fn write_local(out: &mut String, local: i64) {
    let (days, time) = calendar::split(local);
    write_date(out, days);
    let seconds = time / MICROS_PER_SECOND;
    for (separator, part) in [(' ', seconds / 3600), (':', seconds / 60 % 60), (':', seconds % 60)] {
        out.push(separator);
        write_padded(out, part, 2);
    }
    write_fraction(out, time % MICROS_PER_SECOND);
}

/// The fraction of a second, with no trailing zeros.
pub(crate) fn write_fraction(out: &mut String, micros: i64) {
    if micros != 0 {
        put!(out, ".{micros:06}");
        out.truncate(out.trim_end_matches('0').len());
    }
}
