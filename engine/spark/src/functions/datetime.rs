//! Moving, measuring, cutting and making dates and timestamps.

use super::interval::{datetime_overflow, shift};
use super::{Call, Function, def};
use crate::error::bail;
use crate::kernel::{ok, rows};
use crate::typed::Typed;
use crate::values::calendar::{self, Civil, MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::values::pattern::WEEKDAYS;
use crate::values::{Zone, number_text};
use crate::{Result, Type};
use datafusion::common::ScalarValue;

pub(super) const FUNCTIONS: &[Function] = &[
    def("current_timestamp now", "", "When the statement began", |c| Ok(now(c))),
    def("current_date curdate", "", "Today, in the session's time zone", |c| c.cast(now(c), &Type::Date)),
    def("localtimestamp", "", "The local time when the statement began", |c| c.cast(now(c), &Type::TimestampNtz)),
    def("current_timezone", "", "The session's time zone", |c| Ok(Typed::string(&c.env.zone_name))),
    def("date_add dateadd date_sub", "date DATE, days ANY", "The date that many days later or earlier", add_days),
    def("datediff date_diff", "end DATE, start DATE", "The days from start to end", |c| {
        c.map(Type::Int, rows!(|end: i32, start: i32| end.wrapping_sub(start)))
    }),
    def("add_months", "date DATE, months INT", "The date that many months later", |c| {
        c.map(
            Type::Date,
            rows!(|date: i32, months: i32| calendar::add_months(date, months).ok_or_else(datetime_overflow)),
        )
    }),
    def(
        "months_between",
        "end TIMESTAMP, start TIMESTAMP, rounded BOOLEAN = true",
        "The months from start to end, taking a month as 31 days",
        |c| {
            let zone = c.env.zone;
            c.map(
                Type::Double,
                rows!(|end: i64, start: i64, rounded: bool| {
                    let months = months_between(zone.to_local(end), zone.to_local(start));
                    if rounded { (months * 1e8 + 0.5).floor() / 1e8 } else { months }
                }),
            )
        },
    ),
    def(
        "timestampadd",
        "unit STRING, count INT, time TIMESTAMP|TIMESTAMP_NTZ",
        "The time that many units later; also spelt `dateadd(DAY, n, time)`",
        |c| {
            let (zone, (months, micros)) = (zone_for(c, 2), unit_size(c)?);
            c.map(
                c.ty(2),
                rows!(|_unit: &str, count: i32, at: i64| {
                    let moved = || {
                        i64::from(count).checked_mul(micros).and_then(|by| {
                            shift(
                                at,
                                count.checked_mul(months)?,
                                (by / MICROS_PER_DAY) as i32,
                                by % MICROS_PER_DAY,
                                zone,
                            )
                        })
                    };
                    moved().ok_or_else(datetime_overflow)
                }),
            )
        },
    ),
    def(
        "timestampdiff",
        "unit STRING, start TIMESTAMP, end TIMESTAMP",
        "The whole units from start to end; also spelt `datediff(DAY, start, end)`",
        |c| {
            let (zone, (months, micros)) = (c.env.zone, unit_size(c)?);
            c.map(
                Type::Long,
                rows!(|_unit: &str, start: i64, end: i64| {
                    let (start, end) = (zone.to_local(start), zone.to_local(end));
                    if months == 0 {
                        end.wrapping_sub(start) / micros
                    } else {
                        whole_months(start, end) / i64::from(months)
                    }
                }),
            )
        },
    ),
    def("last_day", "date DATE", "The last day of its month", |c| {
        c.map(
            Type::Date,
            rows!(|date: i32| {
                let Civil { year, month, .. } = Civil::of(date);
                calendar::date(year, month, calendar::days_in_month(year, month))
            }),
        )
    }),
    def("next_day", "date DATE, weekday STRING", "The first such weekday after the date", |c| {
        c.map(
            Type::Date,
            rows!(|date: i32, name: &str| {
                let wanted = WEEKDAYS
                    .iter()
                    .position(|day| [&day[..2], &day[..3], day].iter().any(|form| form.eq_ignore_ascii_case(name)))?;
                date.checked_add((wanted as i32 - calendar::weekday(date) + 6) % 7 + 1)
            }),
        )
    }),
    def("trunc", "date DATE, unit STRING", "The first day of its year, quarter, month or week", |c| {
        let unit = c.compiled(1, |text| Ok(Period::named(text)))?;
        c.map(
            Type::Date,
            rows!(|date: i32, name: &str| unit.with(name, |unit| Ok(unit.and_then(|unit| unit.first_day(date))))),
        )
    }),
    def(
        "date_trunc",
        "unit STRING, time TIMESTAMP",
        "The start of its year, quarter, month, week, day, hour or less",
        |c| {
            let (zone, unit) = (c.env.zone, c.compiled(0, |text| Ok(Period::named(text)))?);
            c.map(
                Type::Timestamp,
                rows!(|name: &str, at: i64| unit.with(name, |unit| Ok(unit.and_then(|unit| unit.start(at, zone))))),
            )
        },
    ),
    def("make_date", "year INT, month INT, day INT", "The date, or NULL if there is none", |c| {
        c.map(Type::Date, rows!(|year: i32, month: i32, day: i32| calendar::date(year, month, day)))
    }),
    def(
        "make_timestamp make_timestamp_ltz make_timestamp_ntz",
        "year INT, month INT, day INT, hour INT, minute INT, second DECIMAL(16,6), zone STRING?",
        "The timestamp, or NULL if there is none",
        |c| {
            let local = c.map(
                Type::TimestampNtz,
                rows!(|year: i32, month: i32, day: i32, hour: i32, minute: i32, micros: i128| {
                    let within_minute =
                        i64::try_from(micros).ok().filter(|micros| (0..=60 * MICROS_PER_SECOND).contains(micros))?;
                    calendar::join(
                        calendar::date(year, month, day)?,
                        calendar::time_of_day(hour, minute, 0)? + within_minute,
                    )
                }),
            )?;
            match (c.name, c.args.len()) {
                ("make_timestamp_ntz", 6) => Ok(local),
                ("make_timestamp_ntz", _) => Err(c.wrong_count("6 arguments")),
                (_, 6) => c.cast(local, &Type::Timestamp),
                _ => {
                    c.args = vec![local, c.arg(6)];
                    in_zone(c, Type::Timestamp, Zone::to_instant)
                }
            }
        },
    ),
    def("from_utc_timestamp", "time TIMESTAMP, zone STRING", "What the zone's clocks show at a UTC time", |c| {
        in_zone(c, Type::Timestamp, Zone::to_local)
    }),
    def("to_utc_timestamp", "time TIMESTAMP, zone STRING", "The UTC time at which the zone's clocks show this", |c| {
        in_zone(c, Type::Timestamp, Zone::to_instant)
    }),
    def(
        "convert_timezone",
        "from STRING, to ANY, time TIMESTAMP_NTZ?",
        "A local time moved between zones; given two, from the session's zone",
        |c| {
            let from = if c.args.len() == 2 { Typed::string(&c.env.zone_name) } else { c.args.remove(0) };
            let to = c.cast(c.arg(0), &Type::String)?;
            c.args = vec![c.cast(c.arg(1), &Type::TimestampNtz)?, from];
            c.args = vec![in_zone(c, Type::Timestamp, Zone::to_instant)?, to];
            in_zone(c, Type::TimestampNtz, Zone::to_local)
        },
    ),
    def("window_time", "window STRUCT", "The last microsecond of a `window`", |c| {
        let end = c.cast(c.field(c.arg(0), "end")?, &Type::Timestamp)?;
        Ok(c.kernel("window_time", vec![end], Type::Timestamp, rows!(|end: i64| end.wrapping_sub(1))))
    }),
];

fn now(c: &Call) -> Typed {
    Typed::new(
        datafusion::logical_expr::lit(ScalarValue::TimestampMicrosecond(Some(c.now()), Some("UTC".into()))),
        Type::Timestamp,
    )
}

/// The zone in which an argument's stored number is read as a local time.
pub(super) fn zone_for(c: &Call, index: usize) -> Zone {
    if c.args[index].ty == Type::Timestamp { c.env.zone } else { Zone::UTC }
}

fn in_zone(c: &Call, ty: Type, convert: fn(Zone, i64) -> i64) -> Result<Typed> {
    let zone = c.compiled(1, Zone::named)?;
    c.map(ty, rows!(|at: i64, id: &str| zone.with(id, |zone| ok(convert(*zone, at)))))
}

fn add_days(c: &mut Call) -> Result<Typed> {
    match c.ty(1) {
        Type::Null | Type::Byte | Type::Short | Type::Int => {}
        Type::String if c.args[1].constant()?.is_some() => {
            if c.constant_text(1)?.is_some_and(|text| number_text::parse_integer(&text, false).is_none()) {
                bail!("SECOND_FUNCTION_ARGUMENT_NOT_INTEGER", "The number of days must be a whole number.");
            }
        }
        _ => return Err(c.mismatch(1, "INT, SMALLINT or TINYINT")),
    }
    c.cast_arg(1, &Type::Int)?;
    let sign: i32 = if c.name == "date_sub" { -1 } else { 1 };
    c.map(Type::Date, rows!(|date: i32, days: i32| date.wrapping_add(days.wrapping_mul(sign))))
}

/// The first argument's size: in months, or else in microseconds.
fn unit_size(c: &Call) -> Result<(i32, i64)> {
    let name = c.constant_text(0)?.unwrap_or_default();
    Ok(match Period::named(if name.eq_ignore_ascii_case("dayofyear") { "day" } else { &name }) {
        Some(Period::Months(months)) => (months, 0),
        Some(Period::Week) => (0, 7 * MICROS_PER_DAY),
        Some(Period::Micros(micros)) => (0, micros),
        None => bail!("INVALID_PARAMETER_VALUE.DATETIME_UNIT", "'{name}' is not a unit of time."),
    })
}

#[derive(Clone, Copy)]
enum Period {
    Months(i32),
    Week,
    Micros(i64),
}

impl Period {
    fn named(name: &str) -> Option<Self> {
        Some(match name.to_uppercase().as_str() {
            "YEAR" | "YYYY" | "YY" => Self::Months(12),
            "QUARTER" => Self::Months(3),
            "MONTH" | "MON" | "MM" => Self::Months(1),
            "WEEK" => Self::Week,
            "DAY" | "DD" => Self::Micros(MICROS_PER_DAY),
            "HOUR" => Self::Micros(3600 * MICROS_PER_SECOND),
            "MINUTE" => Self::Micros(60 * MICROS_PER_SECOND),
            "SECOND" => Self::Micros(MICROS_PER_SECOND),
            "MILLISECOND" => Self::Micros(1000),
            "MICROSECOND" => Self::Micros(1),
            _ => return None,
        })
    }

    fn first_day(self, date: i32) -> Option<i32> {
        let Civil { year, month, .. } = Civil::of(date);
        match self {
            Self::Months(months) => calendar::date(year, month - (month - 1) % months, 1),
            Self::Week => date.checked_sub(calendar::weekday(date)),
            Self::Micros(_) => None,
        }
    }

    fn start(self, instant: i64, zone: Zone) -> Option<i64> {
        let (date, time) = calendar::split(zone.to_local(instant));
        match self {
            Self::Micros(size) if size < MICROS_PER_DAY => instant.checked_sub(time % size),
            Self::Micros(_) => Some(zone.to_instant(calendar::join(date, 0)?)),
            _ => Some(zone.to_instant(calendar::join(self.first_day(date)?, 0)?)),
        }
    }
}

fn month_and_rest(local: i64) -> (i64, Civil, i64) {
    let (date, time) = calendar::split(local);
    let civil = Civil::of(date);
    (i64::from(civil.year) * 12 + i64::from(civil.month), civil, i64::from(civil.day) * MICROS_PER_DAY + time)
}

fn whole_months(start: i64, end: i64) -> i64 {
    let ((from, _, from_rest), (to, _, to_rest)) = (month_and_rest(start), month_and_rest(end));
    let months = to - from;
    if (to_rest - from_rest).signum() == -months.signum() { months - months.signum() } else { months }
}

fn months_between(end: i64, start: i64) -> f64 {
    let ((to, last, to_rest), (from, first, from_rest)) = (month_and_rest(end), month_and_rest(start));
    let ends_month = |date: Civil| date.day == calendar::days_in_month(date.year, date.month);
    let seconds = if first.day == last.day || (ends_month(first) && ends_month(last)) {
        0
    } else {
        to_rest / MICROS_PER_SECOND - from_rest / MICROS_PER_SECOND
    };
    (to - from) as f64 + seconds as f64 / (31.0 * 86_400.0)
}
