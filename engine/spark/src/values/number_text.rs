//! Numbers and booleans as Spark, on Java 17, reads and writes them.

use super::{put, trim_blanks};
use std::fmt::LowerExp;
use std::str::FromStr;

/// A fraction is cut off where `allow_fraction` is set, as `CAST` does.
pub(crate) fn parse_integer(text: &str, allow_fraction: bool) -> Option<i64> {
    if let Ok(plain) = text.parse() {
        return Some(plain);
    }
    let text = trim_blanks(text);
    match text.split_once('.') {
        None => text.parse().ok(),
        Some((_, fraction)) if !allow_fraction || !fraction.bytes().all(|byte| byte.is_ascii_digit()) => None,
        Some(("" | "+" | "-", _)) => Some(0),
        Some((whole, _)) => whole.parse().ok(),
    }
}

pub(crate) fn parse_float<F: FromStr>(text: &str) -> Option<F> {
    let text = trim_blanks(text);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if unsigned.eq_ignore_ascii_case("nan") {
        return (unsigned == "NaN" || unsigned == text).then(|| "NaN".parse().ok())?;
    }
    let number =
        text.strip_suffix(['d', 'D', 'f', 'F']).filter(|rest| rest.ends_with(|c: char| c.is_ascii_digit() || c == '.'));
    number.unwrap_or(text).parse().ok()
}

pub(crate) fn parse_boolean(text: &str) -> Option<bool> {
    let is_one_of = |words: [&str; 5]| words.iter().any(|word| trim_blanks(text).eq_ignore_ascii_case(word));
    if is_one_of(["t", "true", "y", "yes", "1"]) {
        Some(true)
    } else {
        is_one_of(["f", "false", "n", "no", "0"]).then_some(false)
    }
}

pub(crate) fn write_double(out: &mut String, value: f64) {
    write_java(out, value, value.abs(), f64::MANTISSA_DIGITS, value.is_subnormal());
}

pub(crate) fn write_float(out: &mut String, value: f32) {
    write_java(out, value.into(), value.abs(), f32::MANTISSA_DIGITS, value.is_subnormal());
}

fn write_java(out: &mut String, value: f64, magnitude: impl LowerExp + std::fmt::Debug, bits: u32, is_subnormal: bool) {
    if value.is_nan() {
        return out.push_str("NaN");
    }
    if value.is_sign_negative() {
        out.push('-');
    }
    let value = value.abs();
    if value.is_infinite() {
        return out.push_str("Infinity");
    } else if value == 0.0 || (1e-3..1e7).contains(&value) {
        return put!(out, "{magnitude:?}");
    }
    let mut text = format!("{magnitude:e}");
    if value.fract() == 0.0 && value < 2f64.powi(63) {
        // Java 17 prints a whole number's own digits, less those below its precision, which is not always the shortest.
        let whole = value as u64;
        let noise = whole.ilog2().checked_sub(bits + 1).map_or(1, |spare| 10u64.pow((1u64 << spare).ilog10()));
        text = format!("{:e}", (whole + noise / 2) / noise * noise);
    } else if is_subnormal && !text.contains('.') {
        text = format!("{magnitude:.1e}");
    }
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    put!(out, "{mantissa}{}E{exponent}", if mantissa.contains('.') { "" } else { ".0" });
}
