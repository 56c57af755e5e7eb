//! The parts of dates, timestamps and intervals.

use super::datetime::zone_for;
use super::{Call, Function, def};
use crate::error::bail;
use crate::kernel::rows;
use crate::typed::Typed;
use crate::types::Unit;
use crate::values::calendar::{self, Civil, MICROS_PER_DAY};
use crate::{Result, Type};
use arrow::datatypes::IntervalMonthDayNano as Calendar;

pub(super) const FUNCTIONS: &[Function] = &[
    def("year quarter month day dayofmonth dayofyear", "date DATE", "That part of the date", |c| of_date(c, c.name)),
    def("dayofweek", "date DATE", "1 for Sunday to 7 for Saturday", |c| of_date(c, c.name)),
    def("weekday", "date DATE", "0 for Monday to 6 for Sunday", |c| of_date(c, c.name)),
    def("weekofyear", "date DATE", "The ISO week", |c| of_date(c, c.name)),
    def("hour minute second", "time TIMESTAMP|TIMESTAMP_NTZ", "That part of the time", |c| of_time(c, c.name)),
    def(
        "extract date_part datepart",
        "field STRING, source ANY",
        "A part by name; also spelt `extract(YEAR FROM source)`",
        extract,
    ),
];

fn of_date(c: &Call, field: &'static str) -> Result<Typed> {
    let part: fn(i32) -> i32 = match field {
        "year" => |date| Civil::of(date).year,
        "quarter" => |date| (Civil::of(date).month + 2) / 3,
        "month" => |date| Civil::of(date).month,
        "dayofyear" => calendar::day_of_year,
        "dayofweek" => |date| (calendar::weekday(date) + 1) % 7 + 1,
        "weekday" => calendar::weekday,
        "dayofweek_iso" => |date| calendar::weekday(date) + 1,
        "weekofyear" => |date| calendar::iso_week(date).0,
        "yearofweek" => |date| calendar::iso_week(date).1,
        _ => |date| Civil::of(date).day,
    };
    Ok(c.kernel(field, vec![c.cast(c.arg(0), &Type::Date)?], Type::Int, rows!(|date: i32| part(date))))
}

/// The size of a unit of time, and of the next one up.
fn sizes(field: &str) -> (i64, i64) {
    let unit = Unit::named(field).unwrap_or(Unit::Second);
    (unit.size(), Unit::ALL[(unit as usize).saturating_sub(1)].size())
}

fn of_time(c: &Call, field: &'static str) -> Result<Typed> {
    let (zone, (size, period)) = (zone_for(c, 0), sizes(field));
    Ok(c.kernel(
        field,
        vec![c.arg(0)],
        Type::Int,
        rows!(|at: i64| (zone.to_local(at).rem_euclid(period) / size) as i32),
    ))
}

fn extract(c: &mut Call) -> Result<Typed> {
    let Some(name) = c.constant_text(0)? else { return Ok(Typed::null(Type::Double)) };
    let field = match name.to_uppercase().as_str() {
        "YEAR" | "Y" | "YEARS" | "YR" | "YRS" => "year",
        "YEAROFWEEK" => "yearofweek",
        "QUARTER" | "QTR" => "quarter",
        "MONTH" | "MON" | "MONS" | "MONTHS" => "month",
        "WEEK" | "W" | "WEEKS" => "weekofyear",
        "DAY" | "D" | "DAYS" => "day",
        "DAYOFWEEK" | "DOW" => "dayofweek",
        "DAYOFWEEK_ISO" | "DOW_ISO" => "dayofweek_iso",
        "DOY" => "dayofyear",
        "HOUR" | "H" | "HOURS" | "HR" | "HRS" => "hour",
        "MINUTE" | "M" | "MIN" | "MINS" | "MINUTES" => "minute",
        "SECOND" | "S" | "SEC" | "SECONDS" | "SECS" => "second",
        _ => bail!("INVALID_EXTRACT_FIELD", "'{name}' is not a part of a date, timestamp or interval."),
    };
    c.args.remove(0);
    match (c.ty(0), Unit::named(field)) {
        (Type::YearMonth(from, to) | Type::DayTime(from, to), Some(unit)) if (from..=to).contains(&unit) => {
            of_interval(c, unit)
        }
        (Type::Calendar, Some(unit)) => of_interval(c, unit),
        (ty @ (Type::YearMonth(..) | Type::DayTime(..) | Type::Calendar), _) => {
            bail!("INVALID_EXTRACT_FIELD", "{} has no part '{name}'.", ty.sql())
        }
        (ty, _) if !crate::coercion::casts_implicitly(&ty, &Type::Timestamp) => {
            Err(c.mismatch(0, "a date, timestamp or interval"))
        }
        (ty, Some(unit @ (Unit::Hour | Unit::Minute | Unit::Second))) => {
            c.cast_arg(0, if ty == Type::TimestampNtz { &ty } else { &Type::Timestamp })?;
            let zone = zone_for(c, 0);
            match unit {
                Unit::Second => c.map(
                    Type::Decimal(8, 6),
                    rows!(|at: i64| i128::from(zone.to_local(at).rem_euclid(Unit::Minute.size()))),
                ),
                _ => of_time(c, field),
            }
        }
        _ => of_date(c, field),
    }
}

fn of_interval(c: &Call, unit: Unit) -> Result<Typed> {
    let (source, name) = (vec![c.arg(0)], unit.name());
    let calendar = match c.ty(0) {
        Type::YearMonth(..) => {
            c.kernel("fields", source, Type::Calendar, rows!(|months: i32| Calendar::new(months, 0, 0)))
        }
        Type::DayTime(..) => {
            c.kernel("fields", source, Type::Calendar, rows!(|micros: i64| Calendar::new(0, 0, micros)))
        }
        _ => c.arg(0),
    };
    let (args, (size, period)) = (vec![calendar], sizes(name));
    Ok(match unit {
        Unit::Year => c.kernel(name, args, Type::Int, rows!(|by: Calendar| by.months / 12)),
        Unit::Month => c.kernel(name, args, Type::Byte, rows!(|by: Calendar| (by.months % 12) as i8)),
        Unit::Day => c.kernel(
            name,
            args,
            Type::Int,
            rows!(|by: Calendar| by.days.wrapping_add((by.nanoseconds / MICROS_PER_DAY) as i32)),
        ),
        Unit::Second => {
            c.kernel(name, args, Type::Decimal(8, 6), rows!(|by: Calendar| i128::from(by.nanoseconds % period)))
        }
        _ => c.kernel(name, args, Type::Byte, rows!(|by: Calendar| (by.nanoseconds % period / size) as i8)),
    })
}
