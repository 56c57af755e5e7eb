//! When a schedule fires. A local time that daylight saving skips fires as the gap ends, and one that it repeats
//! fires the first time.

use crate::error::{Error, Result, bail};
use chrono::{DateTime, Datelike, Days, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone};
use chrono_tz::Tz;
use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use mlv_api::{Schedule, Timing};

const LOCAL_FORMAT: &str = "%Y-%m-%dT%H:%M:%S";
const MINUTE_MS: i64 = 60_000;

pub(super) struct Calendar {
    timing: Timing,
    cron: Option<Cron>,
    zone: Tz,
    /// Where intervals count from: its start, or else its making.
    anchor: i64,
    starts: Option<i64>,
    ends: Option<i64>,
}

pub(super) fn parse_zone(name: &str) -> Result<Tz> {
    let windows = || name.parse::<windows_timezones::WindowsTimezone>().ok().map(Tz::from);
    let in_any_case = || chrono_tz::TZ_VARIANTS.into_iter().find(|zone| zone.name().eq_ignore_ascii_case(name));
    name.parse().ok().or_else(windows).or_else(in_any_case).ok_or_else(|| {
        Error::new("INVALID_CONF_VALUE.TIME_ZONE", format!("'{name}' is not a time zone's name."))
            .with_help("Give TIME ZONE one such as 'Europe/Rome' or 'W. Europe Standard Time'.")
            .suggesting(name, chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name()))
    })
}

/// In the one spelling that is stored. A time with an offset becomes the zone's own.
pub(super) fn local_text(text: &str, zone: Tz) -> Result<String> {
    let iso = text.trim().replacen(' ', "T", 1);
    let local = DateTime::parse_from_rfc3339(&iso).map(|time| time.with_timezone(&zone).naive_local());
    let local =
        ["", ":00", "T00:00:00"].iter().fold(local, |found, rest| found.or_else(|_| format!("{iso}{rest}").parse()));
    match local.ok().filter(|time| (1970..=9999).contains(&time.year())) {
        Some(local) => Ok(local.format(LOCAL_FORMAT).to_string()),
        None => {
            bail!("MLV_INVALID_SCHEDULE", "'{text}' is not a time from 1970 on. Write one such as '2026-03-01 06:30'.")
        }
    }
}

fn instant(zone: Tz, local: NaiveDateTime) -> Option<i64> {
    let exact = zone.from_local_datetime(&local).earliest();
    exact.or_else(|| chrono_tz::GapInfo::new(&local, &zone)?.end).map(|time| time.timestamp_millis())
}

impl Calendar {
    pub fn of(schedule: &Schedule) -> Result<Self> {
        let zone = parse_zone(&schedule.time_zone)?;
        let cron = match &schedule.timing {
            Timing::Cron { pattern } => {
                let parser =
                    CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true);
                Some(parser.build().parse(pattern).map_err(|error| {
                    Error::new("MLV_INVALID_SCHEDULE", format!("'{pattern}' is not a cron pattern: {error}"))
                        .with_help("It has a minute, an hour, a day, a month and a weekday, as in '30 6 * * MON-FRI'.")
                })?)
            }
            Timing::Minutes { count: 0 } | Timing::Days { count: 0 } | Timing::Monthly { every: 0, .. } => {
                bail!("MLV_CORRUPT_LAKE", "The schedule {} has an interval of 0.", schedule.name)
            }
            _ => None,
        };
        let time = |text: &Option<String>| instant(zone, text.as_ref()?.parse().ok()?);
        let (starts, ends) = (time(&schedule.starts), time(&schedule.ends));
        Ok(Self {
            timing: schedule.timing.clone(),
            cron,
            zone,
            anchor: starts.unwrap_or(schedule.created_at),
            starts,
            ends,
        })
    }

    fn local(&self, ms: i64) -> Option<NaiveDateTime> {
        Some(self.zone.timestamp_millis_opt(ms).single()?.naive_local())
    }

    /// With the zone's offset.
    pub fn text(&self, ms: i64) -> String {
        let time = self.zone.timestamp_millis_opt(ms).single();
        time.map(|time| time.format("%a %Y-%m-%d %H:%M %:z").to_string()).unwrap_or_default()
    }

    /// The times after one, in milliseconds since 1970.
    pub fn after(&self, ms: i64) -> impl Iterator<Item = i64> {
        std::iter::successors(self.next_after(ms), |last| self.next_after(*last))
    }

    pub fn next_after(&self, ms: i64) -> Option<i64> {
        let after = self.starts.map_or(ms, |starts| ms.max(starts - 1));
        let next = match self.timing {
            Timing::Minutes { count } => {
                let step = i64::from(count) * MINUTE_MS;
                self.anchor.checked_add(((after - self.anchor).div_euclid(step) + 1).checked_mul(step)?)?
            }
            _ => {
                let locals = std::iter::successors(self.local(after), |last| self.next_local(*last)).skip(1);
                locals.filter_map(|local| instant(self.zone, local)).find(|time| *time > after)?
            }
        };
        Some(next).filter(|next| self.ends.is_none_or(|ends| *next <= ends))
    }

    fn next_local(&self, after: NaiveDateTime) -> Option<NaiveDateTime> {
        let anchor = self.local(self.anchor)?;
        let first_of = |days: &mut dyn Iterator<Item = NaiveDate>, times: &[u32]| {
            let on = |day: NaiveDate| {
                times.iter().map(move |time| day.and_time(NaiveTime::MIN) + TimeDelta::minutes((*time).into()))
            };
            days.flat_map(on).find(|time| *time > after)
        };
        let fortnight = || after.date().iter_days().take(14);
        match &self.timing {
            Timing::Minutes { .. } => None,
            Timing::Days { count } => {
                let passed = (after - anchor).num_milliseconds().div_euclid(i64::from(*count) * crate::runs::DAY_MS);
                anchor.checked_add_days(Days::new(u64::try_from(passed + 1).unwrap_or(0) * u64::from(*count)))
            }
            Timing::Daily { times } => first_of(&mut fortnight(), times),
            Timing::Weekly { weekdays, times } => {
                first_of(&mut fortnight().filter(|day| weekdays.contains(&day.weekday().num_days_from_monday())), times)
            }
            Timing::Monthly { every, days, times } => {
                let number = |time: NaiveDateTime| time.year() * 12 + time.month0() as i32;
                let passed = u32::try_from(number(after) - number(anchor)).unwrap_or(0) / every;
                let first = anchor.date().with_day(1)?;
                let months = (passed..passed + 2)
                    .filter_map(|nth| first.checked_add_months(Months::new(nth.checked_mul(*every)?)));
                let days_of = |month: NaiveDate| {
                    days.iter().filter_map(move |day| month.with_day((*day).min(month.num_days_in_month().into())))
                };
                first_of(&mut months.flat_map(days_of), times)
            }
            Timing::Cron { .. } => {
                let whole_second = DateTime::from_timestamp(after.and_utc().timestamp(), 0)?.naive_utc();
                self.cron.as_ref()?.find_next_occurrence(&whole_second, false).ok()
            }
        }
    }
}
