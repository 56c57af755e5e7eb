//! Numbers and times as people read them.

use mlv_api::{Policy, Status, ViewRun};

/// `1,234`.
pub fn number(value: u64) -> String {
    let digits = value.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(",")
}

/// `1,234.5`.
pub fn decimal(value: f64) -> String {
    js_sys::Number::from(value).to_locale_string("en-US").into()
}

pub fn shortened(text: &str, chars: usize) -> String {
    text.char_indices().nth(chars).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// `1 row`, `1,234 rows`.
pub fn counted(value: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

pub fn duration(milliseconds: u64) -> String {
    let seconds = milliseconds as f64 / 1000.0;
    match milliseconds {
        ..1000 => format!("{milliseconds} ms"),
        1000..120_000 => format!("{seconds:.1} s"),
        120_000..7_200_000 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

pub fn size(bytes: u64) -> String {
    match bytes {
        ..1000 => format!("{bytes} B"),
        1000..1_000_000 => format!("{} kB", bytes / 1000),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// `2026-03-01T06:30:00.000Z`.
pub fn iso_time(milliseconds: i64) -> String {
    js_sys::Date::new(&(milliseconds as f64).into()).to_iso_string().into()
}

/// In UTC, as the engine's messages and the monitor's days are.
pub fn moment(milliseconds: i64) -> String {
    format!("{:.19} UTC", iso_time(milliseconds).replace('T', " "))
}

pub fn minute(milliseconds: i64) -> String {
    format!("{:.16} UTC", moment(milliseconds))
}

/// The words for a status, and the style class that colours them.
pub fn status(status: Status) -> (&'static str, &'static str) {
    match status {
        Status::InProgress => ("Running", "running"),
        Status::Completed => ("Completed", "ok"),
        Status::Failed => ("Failed", "failed"),
        Status::Skipped => ("Skipped", "warn"),
        Status::Canceled => ("Canceled", "warn"),
    }
}

pub fn outcome(run: &ViewRun) -> (&'static str, &'static str) {
    if run.policy == Some(Policy::NoRefresh) { ("Up to date", "ok") } else { status(run.status) }
}
