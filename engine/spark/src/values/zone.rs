use super::calendar::{self, Civil, MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::{Error, Result};
use chrono::{DateTime, NaiveDateTime, Offset, TimeZone};
use chrono_tz::Tz;

/// The zone tables end here, while Java goes on applying the last rules.
const LAST_TABULATED_YEAR: i32 = 2099;

/// Java's three-letter ids.
const SHORT_IDS: &[(&str, &str)] = &[
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "Europe/Paris"),
    ("EST", "-05:00"),
    ("HST", "-10:00"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MIT", "Pacific/Apia"),
    ("MST", "-07:00"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Zone {
    /// Seconds east of UTC.
    Fixed(i32),
    Region(Tz),
}

impl Zone {
    pub const UTC: Zone = Zone::Fixed(0);

    pub fn named(id: &str) -> Result<Self> {
        Self::parse(id).ok_or_else(|| {
            Error::new("INVALID_TIMEZONE", format!("'{id}' is not a time zone, such as Europe/Rome or +01:00."))
        })
    }

    pub fn parse(id: &str) -> Option<Self> {
        let id = SHORT_IDS.iter().find(|(short, _)| *short == id).map_or(id, |(_, long)| long);
        let offset = ["UTC", "GMT", "UT"].iter().find_map(|prefix| id.strip_prefix(prefix));
        match offset.unwrap_or(id) {
            "" if offset.is_some() => Some(Self::UTC),
            "Z" if offset.is_none() => Some(Self::UTC),
            signed if signed.starts_with(['+', '-']) => parse_offset(signed).map(Self::Fixed),
            _ => id.parse().ok().map(Self::Region),
        }
    }

    /// In microseconds, at an instant.
    #[inline]
    pub fn offset_at(self, instant: i64) -> i64 {
        let seconds = match self {
            Self::Fixed(seconds) => seconds,
            Self::Region(zone) => zone.offset_from_utc_datetime(&tabulated(instant)).fix().local_minus_utc(),
        };
        i64::from(seconds) * MICROS_PER_SECOND
    }

    #[inline]
    pub fn to_local(self, instant: i64) -> i64 {
        instant.saturating_add(self.offset_at(instant))
    }

    /// As in Java, a repeated time takes the earlier offset, and a skipped one moves on by the gap.
    #[inline]
    pub fn to_instant(self, local: i64) -> i64 {
        let offset = match self {
            Self::Fixed(_) => self.offset_at(local),
            Self::Region(zone) => match zone.offset_from_local_datetime(&tabulated(local)).earliest() {
                Some(offset) => i64::from(offset.fix().local_minus_utc()) * MICROS_PER_SECOND,
                None => self.offset_at(local.saturating_sub(MICROS_PER_DAY)),
            },
        };
        local.saturating_sub(offset)
    }

    /// Such as `CET`, where the zone has such a name at that instant.
    pub fn abbreviation(self, instant: i64) -> Option<String> {
        match self {
            Self::Fixed(0) => Some("UTC".into()),
            Self::Fixed(_) => None,
            Self::Region(zone) => Some(zone.offset_from_utc_datetime(&tabulated(instant)).to_string()),
        }
    }
}

/// The same moment of a year that the tables cover and that has the same calendar.
fn tabulated(micros: i64) -> NaiveDateTime {
    let (mut days, time) = calendar::split(micros);
    let Civil { year, month, day } = Civil::of(days);
    if year > LAST_TABULATED_YEAR {
        let twins = (LAST_TABULATED_YEAR - 28..LAST_TABULATED_YEAR).filter_map(|year| calendar::date(year, month, day));
        days = twins.into_iter().find(|twin| calendar::weekday(*twin) == calendar::weekday(days)).unwrap_or(0);
    }
    calendar::join(days, time)
        .and_then(DateTime::from_timestamp_micros)
        .map_or(NaiveDateTime::MIN + chrono::Days::new(2), |t| t.naive_utc())
}

/// `+h`, `+hh:mm`, `+hhmm` and those with seconds.
pub(super) fn parse_offset(text: &str) -> Option<i32> {
    let digits = text.get(1..).filter(|rest| rest.bytes().all(|byte| byte.is_ascii_digit() || byte == b':'))?;
    let parts: Vec<&str> = match digits.len() {
        4 | 6 if !digits.contains(':') => (0..digits.len()).step_by(2).map(|at| &digits[at..at + 2]).collect(),
        _ => digits.split(':').collect(),
    };
    let numbers: Vec<i32> =
        parts.iter().map(|part| part.parse().ok().filter(|n| part.len() <= 2 && *n < 60)).collect::<Option<_>>()?;
    let seconds: i32 = numbers.iter().zip([3600, 60, 1]).map(|(number, size)| number * size).sum();
    (numbers.len() <= 3 && seconds <= 18 * 3600).then_some(if text.starts_with('-') { -seconds } else { seconds })
}
