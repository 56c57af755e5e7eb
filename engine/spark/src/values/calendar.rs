//! The proleptic Gregorian calendar over the whole range of Spark's dates, which is wider than chrono's.

pub(crate) const MICROS_PER_SECOND: i64 = 1_000_000;
pub(crate) const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

/// The calendar repeats every 400 years.
const DAYS_PER_ERA: i64 = 146_097;
/// From 0000-03-01, where leap days fall last, to 1970-01-01.
const DAYS_TO_EPOCH: i64 = 719_468;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Civil {
    pub year: i32,
    pub month: i32,
    pub day: i32,
}

impl Civil {
    #[inline]
    pub fn of(days: i32) -> Self {
        let shifted = i64::from(days) + DAYS_TO_EPOCH;
        let of_era = shifted.rem_euclid(DAYS_PER_ERA) as u32;
        let years = (of_era - of_era / 1460 + of_era / 36_524 - of_era / 146_096) / 365;
        let of_year = of_era - (years * 365 + years / 4 - years / 100);
        let from_march = (of_year * 5 + 2) / 153;
        let month = (from_march + 2) % 12 + 1;
        let year = shifted.div_euclid(DAYS_PER_ERA) * 400 + i64::from(years) + i64::from(month <= 2);
        Self { year: year as i32, month: month as i32, day: (of_year - (from_march * 153 + 2) / 5 + 1) as i32 }
    }
}

/// Days since 1970, or `None` where there is no such date.
#[inline]
pub(crate) fn date(year: i32, month: i32, day: i32) -> Option<i32> {
    if !(1..=12).contains(&month) || day < 1 || day > days_in_month(year, month) {
        return None;
    }
    let year = i64::from(year) - i64::from(month <= 2);
    let years = year.rem_euclid(400);
    let of_year = i64::from(((month + 9) % 12 * 153 + 2) / 5 + day - 1);
    (year.div_euclid(400) * DAYS_PER_ERA + years * 365 + years / 4 - years / 100 + of_year - DAYS_TO_EPOCH)
        .try_into()
        .ok()
}

pub(crate) fn days_in_month(year: i32, month: i32) -> i32 {
    match month {
        2 => 28 + i32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// From 0 for Monday.
pub(crate) fn weekday(days: i32) -> i32 {
    (i64::from(days) + 3).rem_euclid(7) as i32
}

pub(crate) fn day_of_year(days: i32) -> i32 {
    date(Civil::of(days).year, 1, 1).map_or(1, |first| days - first + 1)
}

/// The ISO week and the year that it belongs to, which is that of its Thursday.
pub(crate) fn iso_week(days: i32) -> (i32, i32) {
    let thursday = days.saturating_add(3 - weekday(days));
    ((day_of_year(thursday) - 1) / 7 + 1, Civil::of(thursday).year)
}

/// A day past the end of the new month becomes its last.
pub(crate) fn add_months(days: i32, months: i32) -> Option<i32> {
    let Civil { year, month, day } = Civil::of(days);
    let total = i64::from(year) * 12 + i64::from(month - 1) + i64::from(months);
    let (year, month) = (i32::try_from(total.div_euclid(12)).ok()?, total.rem_euclid(12) as i32 + 1);
    date(year, month, day.min(days_in_month(year, month)))
}

/// The day of a local timestamp, and the microseconds since its midnight.
#[inline]
pub(crate) fn split(micros: i64) -> (i32, i64) {
    (micros.div_euclid(MICROS_PER_DAY) as i32, micros.rem_euclid(MICROS_PER_DAY))
}

#[inline]
pub(crate) fn join(days: i32, time: i64) -> Option<i64> {
    i64::from(days).checked_mul(MICROS_PER_DAY)?.checked_add(time)
}

pub(crate) fn time_of_day(hour: i32, minute: i32, second: i32) -> Option<i64> {
    ((0..24).contains(&hour) && (0..60).contains(&minute) && (0..60).contains(&second))
        .then(|| i64::from(hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND)
}
