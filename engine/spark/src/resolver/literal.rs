use crate::ast::Literal;
use crate::error::bail;
use crate::typed::{Site, Typed};
use crate::types::MAX_PRECISION;
use crate::values::decimal::{self, Rounding};
use crate::values::{calendar, datetime_text};
use crate::{Error, Result, Type};
use datafusion::common::ScalarValue;

impl Site {
    pub fn literal(&self, literal: &Literal) -> Result<Typed> {
        let (value, ty) = match literal {
            Literal::Null => (ScalarValue::Null, Type::Null),
            Literal::Boolean(flag) => ((*flag).into(), Type::Boolean),
            Literal::Number(text) => number(text)?,
            Literal::String(text) => return Ok(Typed::string(text)),
            Literal::Binary(bytes) => (ScalarValue::Binary(Some(bytes.clone())), Type::Binary),
            Literal::Datetime(ty, text) => return self.datetime(ty, text),
            Literal::Interval(ty @ Type::YearMonth(..), value) => {
                (ScalarValue::IntervalYearMonth(Some(value.months)), ty.clone())
            }
            Literal::Interval(ty, value) => (ScalarValue::DurationMicrosecond(Some(value.micros)), ty.clone()),
        };
        Ok(Typed::literal(value, ty))
    }

    fn datetime(&self, ty: &Type, text: &str) -> Result<Typed> {
        if let Some(local) = self.special_datetime(text, ty) {
            return self.cast(local, ty);
        }
        let zone = self.env.zone;
        let value = match ty {
            Type::Date => datetime_text::parse_date(text).map(|days| ScalarValue::Date32(Some(days))),
            Type::Timestamp => datetime_text::parse_timestamp(text, zone, None)
                .map(|at| ScalarValue::TimestampMicrosecond(Some(at), Some("UTC".into()))),
            _ => datetime_text::parse_local(text, None)
                .filter(|(_, zone)| zone.is_none())
                .map(|(local, _)| ScalarValue::TimestampMicrosecond(Some(local), None)),
        };
        match value {
            Some(value) => Ok(Typed::literal(value, ty.clone())),
            None => bail!(
                "INVALID_TYPED_LITERAL",
                "'{text}' is not a {}. Write it like '2024-03-31{}'.",
                ty.sql(),
                if *ty == Type::Date { "" } else { " 18:30:00" }
            ),
        }
    }

    /// `epoch`, `now`, `today` and the days around it, which Spark reads in constants alone.
    pub fn special_datetime(&self, text: &str, ty: &Type) -> Option<Typed> {
        let zone = self.env.zone;
        let midnight = |days_on: i32| calendar::join(calendar::split(zone.to_local(self.now())).0 + days_on, 0);
        let local = match text.trim().to_lowercase().as_str() {
            "epoch" if *ty == Type::Timestamp => zone.to_local(0),
            "epoch" => 0,
            "now" => zone.to_local(self.now()),
            "yesterday" => midnight(-1)?,
            "today" => midnight(0)?,
            "tomorrow" => midnight(1)?,
            _ => return None,
        };
        Some(Typed::literal(ScalarValue::TimestampMicrosecond(Some(local), None), Type::TimestampNtz))
    }
}

pub(super) fn number(text: &str) -> Result<(ScalarValue, Type)> {
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let out_of_range = || Error::new("INVALID_NUMERIC_LITERAL_RANGE", format!("{text} does not fit its type."));
    let value = match text[digits.len()..].to_ascii_uppercase().as_str() {
        "Y" => digits.parse::<i8>().ok().map(ScalarValue::from),
        "S" => digits.parse::<i16>().ok().map(ScalarValue::from),
        "L" => digits.parse::<i64>().ok().map(ScalarValue::from),
        "F" => digits.parse::<f32>().ok().filter(|number| number.is_finite()).map(ScalarValue::from),
        "BD" => Some(exact(digits)?),
        suffix if suffix == "D" || digits.contains(['e', 'E']) => {
            digits.parse::<f64>().ok().filter(|number| number.is_finite()).map(ScalarValue::from)
        }
        _ => Some(
            digits
                .parse::<i32>()
                .map(ScalarValue::from)
                .or_else(|_| digits.parse::<i64>().map(ScalarValue::from))
                .or_else(|_| exact(digits))?,
        ),
    };
    value.and_then(|value| Type::from_arrow(&value.data_type()).map(|ty| (value, ty))).ok_or_else(out_of_range)
}

fn exact(digits: &str) -> Result<ScalarValue> {
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64);
    let scale = places.saturating_sub(exponent.parse().unwrap_or(i64::MIN)).clamp(0, 99) as u8;
    let value = decimal::parse(digits, scale.into(), Rounding::HalfUp);
    match value.map(|value| (value, (value.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1).max(scale))) {
        Some((value, precision @ ..=MAX_PRECISION)) => Ok(ScalarValue::Decimal128(Some(value), precision, scale as i8)),
        _ => bail!(
            "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
            "{digits} has more than {MAX_PRECISION} digits. Add D to make it a double."
        ),
    }
}
