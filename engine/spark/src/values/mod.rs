//! How Spark's values behave, one kind to a file: their text, their arithmetic and their casts.

pub(crate) mod calendar;
pub(crate) mod cast;
pub(crate) mod datetime_text;
pub(crate) mod decimal;
pub(crate) mod display;
pub(crate) mod interval;
pub(crate) mod json;
pub(crate) mod nan;
pub(crate) mod number_text;
pub(crate) mod pattern;
mod pattern_parse;
mod text_reader;
mod value;
mod zone;

pub use display::render_cells;
pub use json::Json;
pub use text_reader::TextReader;
pub(crate) use value::Value;
pub(crate) use zone::Zone;

/// Spark pads an odd number of digits with a leading zero.
pub(crate) fn unhex(digits: &[u8]) -> Option<Vec<u8>> {
    let byte =
        |pair: &[u8]| pair.iter().try_fold(0, |byte, digit| Some(byte * 16 + char::from(*digit).to_digit(16)? as u8));
    digits.rchunks(2).rev().map(byte).collect()
}

/// Spark ignores spaces and control characters around a value that it casts.
pub(crate) fn trim_blanks(text: &str) -> &str {
    text.trim_matches(|c: char| c <= ' ' || c == '\u{7F}')
}

/// Appends formatted text, which cannot fail for a `String`.
macro_rules! put {
    ($out:expr, $($format:tt)+) => {{
        std::fmt::Write::write_fmt(&mut *$out, format_args!($($format)+)).ok();
    }};
}
pub(crate) use put;
