//! Intervals as text.

use super::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND};
use super::datetime_text::{write_fraction, write_padded};
use super::decimal::{self, Rounding};
use super::put;
use crate::ast::IntervalValue;
use crate::types::Unit;
use crate::{Error, Result, Type};

/// The field that a unit word counts in, and its size in months, days or microseconds.
fn unit_word(word: &str) -> Option<(Unit, i64)> {
    let word = word.to_ascii_lowercase();
    Some(match word.strip_suffix('s').unwrap_or(&word) {
        "week" => (Unit::Day, 7),
        "day" => (Unit::Day, 1),
        "millisecond" => (Unit::Second, 1000),
        "microsecond" => (Unit::Second, 1),
        other => Unit::named(other).map(|unit| (unit, unit.size()))?,
    })
}

pub(crate) fn is_unit(word: &str) -> bool {
    unit_word(word).is_some()
}

/// The widest interval type of this one's kind, and the decimal that holds its months or seconds.
pub(crate) fn measure(ty: &Type) -> (Type, Type) {
    match ty {
        Type::YearMonth(..) => (Type::YEAR_TO_MONTH, Type::Decimal(10, 0)),
        _ => (Type::DAY_TO_SECOND, Type::Decimal(19, 6)),
    }
}

pub(crate) fn overflow() -> Error {
    Error::new("INTERVAL_ARITHMETIC_OVERFLOW", "The interval is out of range.")
}

/// Reads `2 days -3 hours`, giving also the largest and smallest fields named.
pub(crate) fn parse_units(text: &str) -> Option<(IntervalValue, Unit, Unit)> {
    let mut words = text.split_whitespace().peekable();
    words.next_if(|word| word.eq_ignore_ascii_case("interval"));
    let (mut value, mut fields) = (IntervalValue::default(), Vec::new());
    while let Some(word) = words.next() {
        let number = if matches!(word, "+" | "-") { [word, words.next()?].concat() } else { word.to_owned() };
        let (unit, size) = unit_word(words.next()?)?;
        let amount = match size {
            MICROS_PER_SECOND => decimal::parse(&number, 6, Rounding::HalfUp)?.try_into().ok()?,
            _ => number.parse::<i64>().ok()?.checked_mul(size)?,
        };
        match unit {
            Unit::Year | Unit::Month => value.months = value.months.checked_add(amount.try_into().ok()?)?,
            Unit::Day => value.days = value.days.checked_add(amount.try_into().ok()?)?,
            _ => value.micros = value.micros.checked_add(amount)?,
        }
        fields.push(unit);
    }
    Some((value, *fields.iter().min()?, *fields.iter().max()?))
}

pub(crate) fn days_as_micros(value: IntervalValue) -> Result<IntervalValue> {
    let micros = super::calendar::join(value.days, value.micros).ok_or_else(overflow)?;
    Ok(IntervalValue { days: 0, micros, ..value })
}

fn units_of(ty: &Type) -> &'static [Unit] {
    match ty {
        Type::YearMonth(from, to) | Type::DayTime(from, to) => &Unit::ALL[*from as usize..=*to as usize],
        _ => &[],
    }
}

fn separator_before(unit: Unit) -> char {
    match unit {
        Unit::Month => '-',
        Unit::Hour => ' ',
        _ => ':',
    }
}

/// Reads `1-6` or `2 03:04:05.6`, or the same inside `INTERVAL '...' DAY TO SECOND`.
pub(crate) fn parse_ansi(text: &str, ty: &Type) -> Option<IntervalValue> {
    let (mut text, mut negative) = (text.trim(), false);
    if let [before, inside, after] = text.split('\'').collect::<Vec<_>>()[..] {
        negative = before.trim().ends_with('-');
        let spelt = format!("{} {}", before.trim().trim_end_matches(['-', '+']).trim(), after.trim());
        text = spelt.eq_ignore_ascii_case(&ty.to_string()).then_some(inside)?;
    }
    negative ^= text.starts_with('-');
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (units, mut total) = (units_of(ty), 0i128);
    for (at, unit) in units.iter().enumerate() {
        let (field, after) = match units.get(at + 1) {
            Some(next) => rest.split_once(separator_before(*next))?,
            None => (rest, ""),
        };
        let (whole, fraction) = field.split_once('.').filter(|_| *unit == Unit::Second).unwrap_or((field, ""));
        let amount = i128::from(whole.parse::<u64>().ok()?) * i128::from(unit.size());
        (at == 0 || amount < i128::from(units[at - 1].size())).then_some(())?;
        total += amount + decimal::parse(&format!("0.{fraction}"), 6, Rounding::Floor)?;
        rest = after;
    }
    let total = if negative { -total } else { total };
    Some(match ty {
        Type::YearMonth(..) => IntervalValue { months: total.try_into().ok()?, ..IntervalValue::default() },
        _ => IntervalValue { micros: total.try_into().ok()?, ..IntervalValue::default() },
    })
}

/// `amount` is in months or microseconds.
pub(crate) fn write_ansi(out: &mut String, amount: i64, ty: &Type) {
    put!(out, "INTERVAL '{}", if amount < 0 { "-" } else { "" });
    let mut rest = amount.unsigned_abs();
    for (at, unit) in units_of(ty).iter().enumerate() {
        if at > 0 {
            out.push(separator_before(*unit));
        }
        write_padded(out, (rest / unit.size() as u64) as i64, if *unit >= Unit::Hour { 2 } else { 1 });
        rest %= unit.size() as u64;
        if *unit == Unit::Second {
            write_fraction(out, rest as i64);
        }
    }
    put!(out, "'{}", ty.sql().trim_start_matches("INTERVAL"));
}

pub(crate) fn write_calendar(out: &mut String, IntervalValue { months, days, micros }: IntervalValue) {
    let (hour, minute) = (MICROS_PER_DAY / 24, 60 * MICROS_PER_SECOND);
    let whole = [(months / 12).into(), (months % 12).into(), days.into(), micros / hour, micros % hour / minute];
    let named = whole.iter().zip(Unit::ALL).filter(|(amount, _)| **amount != 0);
    let mut parts: Vec<String> = named.map(|(amount, unit)| format!("{amount} {}s", unit.name())).collect();
    if micros % minute != 0 || parts.is_empty() {
        let seconds = (micros % minute).abs();
        let mut text = format!("{}{}", if micros < 0 { "-" } else { "" }, seconds / MICROS_PER_SECOND);
        write_fraction(&mut text, seconds % MICROS_PER_SECOND);
        parts.push(text + " seconds");
    }
    out.push_str(&parts.join(" "));
}
