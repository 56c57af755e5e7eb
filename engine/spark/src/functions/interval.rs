//! Arithmetic on dates, timestamps and intervals, and the functions that make intervals.

use super::{Function, def};
use crate::ast::{BinaryOp, UnaryOp};
use crate::kernel::rows;
use crate::typed::{Site, Typed};
use crate::types::Unit;
use crate::values::calendar::{self, MICROS_PER_DAY};
use crate::values::decimal::{self, Rounding};
use crate::values::{Zone, interval};
use crate::{Error, Result, Type, coercion};
use arrow::datatypes::IntervalMonthDayNano as Calendar;

pub(super) const FUNCTIONS: &[Function] = &[
    def("make_ym_interval", "years INT = 0, months INT = 0", "An interval of years and months", |c| {
        c.map(
            Type::YEAR_TO_MONTH,
            rows!(|years: i32, months: i32| total_months(years, months).ok_or_else(interval::overflow)),
        )
    }),
    def(
        "make_dt_interval",
        "days INT = 0, hours INT = 0, minutes INT = 0, seconds DECIMAL(18,6) = 0.000000",
        "An interval of days and time",
        |c| {
            c.map(
                Type::DAY_TO_SECOND,
                rows!(|days: i32, hours: i32, minutes: i32, micros: i128| {
                    total_micros(hours, minutes, micros)
                        .and_then(|time| calendar::join(days, time))
                        .ok_or_else(interval::overflow)
                }),
            )
        },
    ),
    def(
        "make_interval",
        "years INT = 0, months INT = 0, weeks INT = 0, days INT = 0, hours INT = 0, minutes INT = 0, seconds DECIMAL(18,6) = 0.000000",
        "A calendar interval",
        |c| {
            c.map(
                Type::Calendar,
                rows!(|years: i32, months: i32, weeks: i32, days: i32, hours: i32, minutes: i32, micros: i128| {
                    Some(Calendar::new(
                        total_months(years, months)?,
                        weeks.checked_mul(7)?.checked_add(days)?,
                        total_micros(hours, minutes, micros)?,
                    ))
                }),
            )
        },
    ),
];

fn total_months(years: i32, months: i32) -> Option<i32> {
    years.checked_mul(12)?.checked_add(months)
}

fn total_micros(hours: i32, minutes: i32, micros: i128) -> Option<i64> {
    ((i128::from(hours) * 60 + i128::from(minutes)) * 60_000_000 + micros).try_into().ok()
}

/// Months and days move the local calendar, and the rest moves the instant.
pub(super) fn shift(instant: i64, months: i32, days: i32, micros: i64, zone: Zone) -> Option<i64> {
    if months == 0 && days == 0 {
        return instant.checked_add(micros);
    }
    let (day, time) = calendar::split(zone.to_local(instant));
    let day = if months == 0 { day } else { calendar::add_months(day, months)? };
    zone.to_instant(calendar::join(day.checked_add(days)?, time)?).checked_add(micros)
}

pub(super) fn datetime_overflow() -> Error {
    Error::new("DATETIME_OVERFLOW", "The date or timestamp is out of range.")
}

/// An overflow is an error, or NULL for the `try_` functions.
fn checked<T>(value: Option<T>, is_try: bool) -> Result<Option<T>> {
    if value.is_none() && !is_try { Err(interval::overflow()) } else { Ok(value) }
}

pub(super) fn arithmetic(site: &Site, op: BinaryOp, left: Typed, right: Typed, is_try: bool) -> Result<Typed> {
    let is_interval = |ty: &Type| ty.is_ansi_interval() || *ty == Type::Calendar;
    let is_timestamp = |ty: &Type| matches!(ty, Type::Timestamp | Type::TimestampNtz);
    let is_factor = |ty: &Type| coercion::casts_implicitly(ty, &Type::Double);
    let (a, b) = (left.ty.clone(), right.ty.clone());
    let alike = coercion::tightest(&a, &b).filter(is_interval);
    let is_point =
        |ty: &Type, by: &Type| ty.is_datetime() || (*ty == Type::String && !matches!(by, Type::YearMonth(..)));
    match (op, alike) {
        (BinaryOp::Add | BinaryOp::Subtract | BinaryOp::IntegerDivide, Some(ty)) => {
            between_intervals(site, op, site.cast_all(vec![left, right], &ty)?, is_try)
        }
        (BinaryOp::Add, _) if is_interval(&b) && is_point(&a, &b) => add_interval(site, left, right, is_try),
        (BinaryOp::Add, _) if is_interval(&a) && is_point(&b, &a) => add_interval(site, right, left, is_try),
        (BinaryOp::Subtract, _) if is_interval(&b) && is_point(&a, &b) => {
            add_interval(site, left, site.unary(UnaryOp::Minus, right)?, is_try)
        }
        (BinaryOp::Subtract, _) if is_timestamp(&a) || is_timestamp(&b) || b == Type::Date => {
            let point = |ty: &Type| ty.is_datetime() || matches!(ty, Type::String | Type::Null);
            if !point(&a) || !point(&b) {
                return Err(Error::new(
                    "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
                    format!("{} cannot be taken from {}.", b.sql(), a.sql()),
                )
                .at(site.span));
            }
            difference(site, left, right, is_try)
        }
        (BinaryOp::Add, _) if a == Type::Date && b != Type::String => site.call("date_add", [left, right]),
        (BinaryOp::Add, _) if b == Type::Date && a != Type::String => site.call("date_add", [right, left]),
        (BinaryOp::Subtract, _) if a == Type::Date && b != Type::String => site.call("date_sub", [left, right]),
        (BinaryOp::Multiply | BinaryOp::Divide, _) if is_interval(&a) && is_factor(&b) => {
            scale(site, op, left, right, is_try)
        }
        (BinaryOp::Multiply, _) if is_interval(&b) && is_factor(&a) => scale(site, op, right, left, is_try),
        _ => Err(site
            .operand_mismatch(op, &a, &b)
            .with_help("To move a date or timestamp, add an interval, such as INTERVAL 1 DAY.")),
    }
}

fn difference(site: &Site, left: Typed, right: Typed, is_try: bool) -> Result<Typed> {
    let has = |ty: Type| left.ty == ty || right.ty == ty;
    let (common, result) = match (has(Type::Timestamp), has(Type::TimestampNtz)) {
        (true, _) => (Type::Timestamp, Type::DAY_TO_SECOND),
        (_, true) => (Type::TimestampNtz, Type::DAY_TO_SECOND),
        _ => (Type::Date, Type::DayTime(Unit::Day, Unit::Day)),
    };
    let local = site.cast_all(site.cast_all(vec![left, right], &common)?, &Type::TimestampNtz)?;
    Ok(site.kernel_with(
        "-",
        &is_try,
        local,
        result,
        rows!(|end: i64, start: i64| checked(end.checked_sub(start), is_try)),
    ))
}

fn add_interval(site: &Site, point: Typed, by: Typed, is_try: bool) -> Result<Typed> {
    let original = point.ty.clone();
    let keeps_date = original == Type::Date && !matches!(by.ty, Type::DayTime(_, last) if last != Unit::Day);
    let (ty, zone) = match original {
        Type::TimestampNtz => (Type::TimestampNtz, Zone::UTC),
        _ if keeps_date => (Type::TimestampNtz, Zone::UTC),
        _ => (Type::Timestamp, site.env.zone),
    };
    let moved = move |at, months, days, micros| match shift(at, months, days, micros, zone) {
        None if !is_try => Err(datetime_overflow()),
        instant => Ok(instant),
    };
    let (unit, args) = (by.ty.clone(), vec![site.cast(point, &ty)?, by]);
    let result = match unit {
        Type::YearMonth(..) => {
            site.kernel_with("+", &is_try, args, ty, rows!(|at: i64, months: i32| moved(at, months, 0, 0)))
        }
        Type::DayTime(..) => site.kernel_with(
            "+",
            &is_try,
            args,
            ty,
            rows!(|at: i64, by: i64| moved(at, 0, (by / MICROS_PER_DAY) as i32, by % MICROS_PER_DAY)),
        ),
        _ => site.kernel_with(
            "+",
            &is_try,
            args,
            ty,
            rows!(|at: i64, by: Calendar| moved(at, by.months, by.days, by.nanoseconds)),
        ),
    };
    if keeps_date || original == Type::String { site.cast(result, &original) } else { Ok(result) }
}

fn between_intervals(site: &Site, op: BinaryOp, args: Vec<Typed>, is_try: bool) -> Result<Typed> {
    let (ty, name) = (args[0].ty.clone(), op.symbol());
    let operate = if op == BinaryOp::Add { i64::checked_add } else { i64::checked_sub };
    Ok(match (op, &ty) {
        (BinaryOp::IntegerDivide, Type::YearMonth(..)) => {
            site.kernel(name, args, Type::Long, rows!(|a: i32, b: i32| i64::from(a).checked_div(b.into())))
        }
        (BinaryOp::IntegerDivide, Type::DayTime(..)) => {
            site.kernel(name, args, Type::Long, rows!(|a: i64, b: i64| a.checked_div(b)))
        }
        (BinaryOp::IntegerDivide, _) => return Err(site.operand_mismatch(op, &ty, &ty)),
        (_, Type::YearMonth(..)) => site.kernel_with(
            name,
            &is_try,
            args,
            ty,
            rows!(|a: i32, b: i32| {
                checked(operate(a.into(), b.into()).and_then(|months| i32::try_from(months).ok()), is_try)
            }),
        ),
        (_, Type::DayTime(..)) => {
            site.kernel_with(name, &is_try, args, ty, rows!(|a: i64, b: i64| checked(operate(a, b), is_try)))
        }
        _ => site.kernel(
            name,
            args,
            ty,
            rows!(|a: Calendar, b: Calendar| if op == BinaryOp::Add { a.wrapping_add(b) } else { a.wrapping_sub(b) }),
        ),
    })
}

fn scale(site: &Site, op: BinaryOp, value: Typed, factor: Typed, is_try: bool) -> Result<Typed> {
    let divides = op == BinaryOp::Divide;
    let args = vec![value, site.cast(factor, &Type::Double)?];
    let apply = move |amount: f64, factor: f64| if divides { amount / factor } else { amount * factor };
    let scaled = move |amount: i64, factor: f64| -> Result<Option<i64>> {
        if divides && factor == 0.0 {
            return if is_try {
                Ok(None)
            } else {
                Err(Error::new("INTERVAL_DIVIDED_BY_ZERO", "An interval cannot be divided by zero."))
            };
        }
        let whole = (factor.fract() == 0.0 && factor.abs() < 9e18).then_some(factor as i128);
        let exact = match whole {
            Some(whole) if divides => Some(decimal::divide(amount.into(), whole, Rounding::HalfUp)),
            Some(whole) => Some(i128::from(amount) * whole),
            None => Some(apply(amount as f64, factor).round())
                .filter(|result| result.is_finite())
                .map(|result| result as i128),
        };
        checked(exact.and_then(|result| result.try_into().ok()), is_try)
    };
    Ok(match args[0].ty {
        Type::YearMonth(..) => site.kernel_with(
            op.symbol(),
            &is_try,
            args,
            Type::YEAR_TO_MONTH,
            rows!(|months: i32, factor: f64| {
                scaled(months.into(), factor)?.map_or(Ok(None), |months| checked(i32::try_from(months).ok(), is_try))
            }),
        ),
        Type::DayTime(..) => site.kernel_with(
            op.symbol(),
            &is_try,
            args,
            Type::DAY_TO_SECOND,
            rows!(|micros: i64, factor: f64| scaled(micros, factor)),
        ),
        _ => site.kernel(
            op.symbol(),
            args,
            Type::Calendar,
            rows!(|by: Calendar, factor: f64| {
                let days = apply(by.days.into(), factor);
                let micros = apply(by.nanoseconds as f64, factor) + days.fract() * MICROS_PER_DAY as f64;
                (!divides || factor != 0.0)
                    .then(|| Calendar::new(apply(by.months.into(), factor) as i32, days as i32, micros.round() as i64))
            }),
        ),
    })
}
