use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    pub id: String,
    pub name: String,
    pub timing: Timing,
    /// An IANA or a Windows name, as it was given.
    pub time_zone: String,
    /// Local times, as in `2026-03-01T06:30:00`.
    pub starts: Option<String>,
    pub ends: Option<String>,
    pub timeout_ms: Option<u64>,
    pub comment: Option<String>,
    pub is_paused: bool,
    pub script: String,
    /// Milliseconds since 1970.
    pub created_at: i64,
    /// `None` if it is paused or has ended.
    pub next_run: Option<i64>,
}

/// A time of day is in minutes from midnight.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Timing {
    /// By time that has passed, whatever the clocks do.
    Minutes {
        count: u32,
    },
    /// At the time of day that it started at.
    Days {
        count: u32,
    },
    Daily {
        times: Vec<u32>,
    },
    /// Monday is 0.
    Weekly {
        weekdays: Vec<u32>,
        times: Vec<u32>,
    },
    /// A day that a month lacks is that month's last.
    Monthly {
        every: u32,
        days: Vec<u32>,
        times: Vec<u32>,
    },
    Cron {
        pattern: String,
    },
}

impl Timing {
    pub const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

    /// `06:30`.
    pub fn time_text(minutes: u32) -> String {
        format!("{:02}:{:02}", minutes / 60, minutes % 60)
    }

    pub fn parse_time(text: &str) -> Option<u32> {
        let (hour, minute) = text.trim().split_once(':')?;
        let minute = minute.strip_suffix(":00").unwrap_or(minute);
        let (hour, minute): (u32, u32) = (hour.parse().ok()?, minute.parse().ok().filter(|_| minute.len() == 2)?);
        (hour < 24 && minute < 60).then(|| hour * 60 + minute)
    }

    /// By its name or its first three letters.
    pub fn parse_weekday(text: &str) -> Option<u32> {
        let is_meant = |day: &&str| day.eq_ignore_ascii_case(text) || day[..3].eq_ignore_ascii_case(text);
        Self::WEEKDAYS.iter().position(is_meant).map(|at| at as u32)
    }
}

/// As `CREATE SCHEDULE` takes it.
impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |items: &[u32], text: fn(u32) -> String| Vec::from_iter(items.iter().copied().map(text)).join(", ");
        let at = |times: &[u32]| list(times, |time| format!("'{}'", Self::time_text(time)));
        let every = |count: u32, unit: &str| format!("EVERY {count} {unit}{}", if count == 1 { "" } else { "S" });
        f.write_str(&match self {
            Self::Minutes { count } if count % 60 == 0 => every(count / 60, "HOUR"),
            Self::Minutes { count } => every(*count, "MINUTE"),
            Self::Days { count } if count % 7 == 0 => every(count / 7, "WEEK"),
            Self::Days { count } => every(*count, "DAY"),
            Self::Daily { times } => format!("DAILY AT {}", at(times)),
            Self::Weekly { weekdays, times } => {
                let name = |day| Self::WEEKDAYS[day as usize % 7][..3].to_uppercase();
                format!("WEEKLY ON {} AT {}", list(weekdays, name), at(times))
            }
            Self::Monthly { every: count, days, times } => {
                let months = if *count == 1 { "MONTHLY".into() } else { every(*count, "MONTH") };
                format!("{months} ON {} AT {}", list(days, |day| day.to_string()), at(times))
            }
            Self::Cron { pattern } => format!("CRON {}", crate::quote_string(pattern)),
        })
    }
}

impl Schedule {
    pub fn sql_name(&self) -> String {
        crate::quote_identifier(&self.name).into()
    }

    /// SQL that makes it again.
    pub fn create_statement(&self) -> String {
        let clause = |words: &str, text: &Option<String>| {
            text.as_ref().map(|text| format!("\n  {words} {}", crate::quote_string(text))).unwrap_or_default()
        };
        let zone = Some(self.time_zone.clone());
        format!(
            "CREATE OR REPLACE SCHEDULE {} {}{}{}{}{}{}{}\nAS {}",
            self.sql_name(),
            self.timing,
            clause("TIME ZONE", &zone),
            clause("STARTS", &self.starts),
            clause("ENDS", &self.ends),
            self.timeout_ms.map(|timeout| format!("\n  TIMEOUT {} SECONDS", timeout / 1000)).unwrap_or_default(),
            clause("COMMENT", &self.comment),
            if self.is_paused { "\n  PAUSED" } else { "" },
            self.script
        )
    }
}
