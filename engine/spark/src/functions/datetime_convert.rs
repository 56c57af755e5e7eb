//! Dates and timestamps to and from text and epoch numbers.

use super::interval::datetime_overflow;
use super::{Call, Function, def};
use crate::kernel::{ok, rows, text};
use crate::typed::Typed;
use crate::values::Zone;
use crate::values::calendar::MICROS_PER_SECOND;
use crate::values::pattern::Pattern;
use crate::{Result, Type};

pub(super) const FUNCTIONS: &[Function] = &[
    def("date_format", "time TIMESTAMP, pattern STRING", "The time in a Java pattern", |c| {
        let (zone, pattern) = (c.env.zone, c.compiled(1, Pattern::for_writing)?);
        c.map(
            Type::String,
            text!(|out, at: i64, spelt: &str| {
                pattern.with(spelt, |pattern| {
                    pattern.write(out, at, zone);
                    Ok(())
                })?
            }),
        )
    }),
    def("to_date", "text STRING|DATE|TIMESTAMP|TIMESTAMP_NTZ, pattern STRING?", "The date, or NULL", |c| {
        match c.args.len() {
            1 => c.cast(c.arg(0), &Type::Date),
            _ => parse(c, Type::Timestamp).and_then(|time| c.cast(time, &Type::Date)),
        }
    }),
    def(
        "to_timestamp to_timestamp_ltz try_to_timestamp",
        "value ANY, pattern STRING?",
        "The timestamp, or NULL",
        |c| parse(c, Type::Timestamp),
    ),
    def("to_timestamp_ntz", "value ANY, pattern STRING?", "The local timestamp, or NULL", |c| {
        parse(c, Type::TimestampNtz)
    }),
    def(
        "unix_timestamp",
        "time STRING|DATE|TIMESTAMP|TIMESTAMP_NTZ?, pattern STRING = 'yyyy-MM-dd HH:mm:ss'",
        "Seconds since 1970, of now if none is given",
        |c| {
            if c.args.len() == 1 {
                let now = c.call("now", [])?;
                c.args.insert(0, now);
            }
            unix_seconds(c)
        },
    ),
    def(
        "to_unix_timestamp",
        "time STRING|DATE|TIMESTAMP|TIMESTAMP_NTZ, pattern STRING = 'yyyy-MM-dd HH:mm:ss'",
        "Seconds since 1970",
        unix_seconds,
    ),
    def(
        "from_unixtime",
        "seconds BIGINT, pattern STRING = 'yyyy-MM-dd HH:mm:ss'",
        "Seconds since 1970, as text",
        |c| {
            let instant = c.kernel(
                "instant",
                vec![c.arg(0)],
                Type::Timestamp,
                rows!(|seconds: i64| seconds.wrapping_mul(MICROS_PER_SECOND)),
            );
            c.call("date_format", [instant, c.arg(1)])
        },
    ),
    def("unix_seconds unix_millis unix_micros", "time ANY", "That unit since 1970", |c| {
        if !matches!(c.ty(0), Type::Timestamp | Type::Null) {
            return Err(c.mismatch(0, "TIMESTAMP"));
        }
        let size = epoch_unit(c);
        c.cast_arg(0, &Type::Timestamp)?;
        c.map(Type::Long, rows!(|at: i64| at.div_euclid(size)))
    }),
    def("timestamp_millis timestamp_micros", "count INTEGRAL", "The time that long after 1970", from_epoch),
    def("timestamp_seconds", "seconds NUMERIC", "The time that long after 1970", |c| {
        if c.ty(0).is_integral() { from_epoch(c) } else { c.cast(c.arg(0), &Type::Timestamp) }
    }),
    def("unix_date", "date DATE", "Days since 1970", |c| c.map(Type::Int, rows!(|days: i32| days))),
    def("date_from_unix_date", "days INT", "The date that long after 1970", |c| {
        c.map(Type::Date, rows!(|days: i32| days))
    }),
];

fn parse(c: &mut Call, ty: Type) -> Result<Typed> {
    if c.args.len() == 1 || c.ty(0).is_datetime() {
        return c.cast(c.arg(0), &ty);
    } else if c.ty(0).is_nested() {
        return Err(c.mismatch(0, "STRING"));
    }
    c.cast_arg(0, &Type::String)?;
    let (pattern, zone) = (c.compiled(1, Pattern::for_reading)?, c.env.zone);
    let (is_local, rejects_legacy) = (ty == Type::TimestampNtz, c.env.rejects_legacy_dates && ty == Type::Timestamp);
    let instant = move |(local, named): (i64, Option<Zone>)| {
        if is_local { local } else { named.unwrap_or(zone).to_instant(local) }
    };
    c.map(
        ty,
        rows!(|text: &str, spelt: &str| pattern
            .with(spelt, |pattern| ok::<Option<i64>>(pattern.read(text, rejects_legacy)?.map(instant)))),
    )
}

fn unix_seconds(c: &mut Call) -> Result<Typed> {
    let instant = if c.ty(0) == Type::TimestampNtz { c.arg(0) } else { parse(c, Type::Timestamp)? };
    Ok(c.kernel("seconds", vec![instant], Type::Long, rows!(|at: i64| at / MICROS_PER_SECOND)))
}

fn epoch_unit(c: &Call) -> i64 {
    match c.name.rsplit('_').next() {
        Some("seconds") => MICROS_PER_SECOND,
        Some("millis") => 1000,
        _ => 1,
    }
}

fn from_epoch(c: &mut Call) -> Result<Typed> {
    let size = epoch_unit(c);
    c.cast_arg(0, &Type::Long)?;
    c.map(Type::Timestamp, rows!(|count: i64| count.checked_mul(size).ok_or_else(datetime_overflow)))
}
