//! Decimals as unscaled 128-bit integers. `None` is an overflow, which Spark shows as NULL.

use super::{number_text, put, trim_blanks};
use crate::types::MAX_PRECISION;
use arrow::datatypes::i256;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Rounding {
    HalfUp,
    HalfEven,
    Floor,
    Ceiling,
}

const POWERS: [i128; 39] = {
    let mut powers = [1; 39];
    let mut at = 1;
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

#[inline]
pub(crate) fn power(exponent: u8) -> i128 {
    POWERS[usize::from(exponent.min(MAX_PRECISION))]
}

pub(crate) fn wide_power(exponent: u8) -> i256 {
    i256::from_i128(power(exponent)).wrapping_mul(i256::from_i128(power(exponent.saturating_sub(MAX_PRECISION))))
}

#[inline]
pub(crate) fn fit(value: i128, precision: u8) -> Option<i128> {
    (value.unsigned_abs() < power(precision) as u128).then_some(value)
}

/// `divisor` must not be zero.
#[inline]
pub(crate) fn divide(value: i128, divisor: i128, rounding: Rounding) -> i128 {
    // 128-bit division is a library call, and most values fit in half that.
    let quotient = match (i64::try_from(value), i64::try_from(divisor)) {
        (Ok(value), Ok(divisor)) if divisor > 0 => i128::from(value / divisor),
        _ => value.wrapping_div(divisor),
    };
    let remainder = (value - quotient.wrapping_mul(divisor)).unsigned_abs();
    let (rest, negative) = (divisor.unsigned_abs() - remainder, (value < 0) != (divisor < 0));
    let away = match rounding {
        Rounding::HalfUp => remainder >= rest,
        Rounding::HalfEven => remainder > rest || (remainder == rest && quotient & 1 == 1),
        Rounding::Floor => remainder > 0 && negative,
        Rounding::Ceiling => remainder > 0 && !negative,
    };
    quotient + i128::from(away) * if negative { -1 } else { 1 }
}

/// Rounds half up.
pub(crate) fn divide_wide(value: i256, divisor: i256) -> Option<i128> {
    let (quotient, remainder) = (value.checked_div(divisor)?, value.checked_rem(divisor)?.wrapping_abs());
    let away = remainder >= divisor.wrapping_abs() - remainder;
    quotient
        .to_i128()?
        .checked_add(i128::from(away) * if value.is_negative() != divisor.is_negative() { -1 } else { 1 })
}

/// Adds `shift` digits to the right of the point, or rounds that many away.
#[inline]
pub(crate) fn rescale(value: i128, shift: i32, rounding: Rounding) -> Option<i128> {
    match shift {
        0 => Some(value),
        1..=38 => value.checked_mul(power(shift as u8)),
        -38..=-1 => Some(divide(value, power(-shift as u8), rounding)),
        _ if shift > 0 => (value == 0).then_some(0),
        _ => Some(divide(value.signum(), 10, rounding)),
    }
}

/// Reads what Java's `BigDecimal` reads, at the given scale.
pub(crate) fn parse(text: &str, scale: i32, rounding: Rounding) -> Option<i128> {
    let text = trim_blanks(text);
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, i64::from(exponent.parse::<i32>().ok()?)),
        None => (text, 0),
    };
    let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let (digits, count) = (whole.bytes().chain(fraction.bytes()), (whole.len() + fraction.len()) as i64);
    let kept = whole.len() as i64 + exponent + i64::from(scale);
    // Of the digits dropped, only the first and whether any other is not zero decide the rounding.
    let (mut value, mut dropped) = (0i128, 0);
    for (at, digit) in (0..).zip(digits) {
        let digit = i128::from(char::from(digit).to_digit(10)?);
        match at.cmp(&kept) {
            std::cmp::Ordering::Less => value = value.checked_mul(10)?.checked_add(digit)?,
            std::cmp::Ordering::Equal => dropped = digit * 10,
            std::cmp::Ordering::Greater => dropped |= i128::from(digit > 0),
        }
    }
    let sign = if mantissa.starts_with('-') { -1 } else { 1 };
    let carry = divide(sign * ((value & 1) * 100 + dropped), 100, rounding) - sign * (value & 1);
    (count > 0).then(|| rescale((sign * value).checked_add(carry)?, (kept - count).clamp(0, 99) as i32, rounding))?
}

/// Spark takes the digits that Java prints for a double, not its exact binary value.
pub(crate) fn from_double(value: f64, scale: i32, rounding: Rounding) -> Option<i128> {
    if matches!(rounding, Rounding::HalfUp | Rounding::HalfEven) && (0..=22).contains(&scale) {
        let scaled = value * power(scale as u8) as f64;
        let nearest = scaled.round_ties_even();
        if scaled.abs() < 1e11 && (scaled - nearest).abs() < 0.499 {
            return Some(i128::from(nearest as i64));
        }
    }
    let mut text = String::new();
    number_text::write_double(&mut text, value);
    parse(&text, scale, rounding)
}

#[inline]
pub(crate) fn to_double(value: i128, scale: i32) -> f64 {
    match i64::try_from(value) {
        // Both operands are exact, so one division rounds correctly.
        Ok(small) if small.unsigned_abs() < 1 << 53 && (0..=18).contains(&scale) => {
            small as f64 / power(scale as u8) as i64 as f64
        }
        _ => format!("{value}e{}", -scale).parse().unwrap_or(f64::NAN),
    }
}

pub(crate) fn write_plain(out: &mut String, value: i128, scale: u8) {
    let (scale, sign) = (usize::from(scale), if value < 0 { "-" } else { "" });
    put!(out, "{sign}{:0width$}", value.unsigned_abs(), width = scale + 1);
    if scale > 0 {
        out.insert(out.len() - scale, '.');
    }
}

/// As `BigDecimal.toString`, which turns to an exponent below a millionth.
pub(crate) fn write(out: &mut String, value: i128, scale: u8) {
    let after_first = value.unsigned_abs().checked_ilog10().unwrap_or(0) as i32;
    match after_first - i32::from(scale) {
        -6.. => write_plain(out, value, scale),
        exponent => {
            write_plain(out, value, after_first as u8);
            put!(out, "E{exponent}");
        }
    }
}
