//! Splits text into records. Unlike the usual CSV libraries it reports a stray or unclosed quote, which they
//! read past, joining or cutting rows without a word.

use crate::load::MAX_COLUMNS;
use memchr::{memchr2, memchr3};

#[derive(Debug, Clone)]
pub(super) struct Dialect {
    pub separator: String,
    pub quote: Option<u8>,
    /// `None` tries doubled quotes first and then Spark's backslash, record by record.
    pub escape: Option<u8>,
    pub comment: Option<u8>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Record {
    text: String,
    ends: Vec<usize>,
}

/// Lengths include the line break.
#[derive(Clone, Copy)]
pub(super) enum Scan {
    Whole(usize),
    /// With the length of its first line.
    Broken(usize, &'static str),
    Unfinished,
}

impl Record {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, at: usize) -> Option<&str> {
        let end = *self.ends.get(at)?;
        Some(&self.text[at.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).filter_map(|at| self.get(at))
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim_start().is_empty()
    }

    /// The number of fields, less the blank ones at the end.
    pub fn filled_len(&self) -> usize {
        (0..self.len()).rfind(|at| self.get(*at).is_some_and(|cell| !cell.trim().is_empty())).map_or(0, |last| last + 1)
    }

    pub fn fits(&self, width: usize) -> bool {
        self.len() == width || (self.len() > width && self.filled_len() <= width)
    }
}

impl Dialect {
    /// Reads the record that `text` starts with. `width` is the number of fields that it should have, if that is known.
    pub fn scan(&self, text: &str, is_complete: bool, width: Option<usize>, record: &mut Record) -> Scan {
        let is_good = |scan: Scan, record: &Record| match scan {
            Scan::Whole(_) => record.is_blank() || width.is_none_or(|width| record.fits(width)),
            Scan::Broken(..) => false,
            Scan::Unfinished => true,
        };
        let scan = self.scan_with(self.escape, text, is_complete, width, record);
        if self.escape.is_some() || is_good(scan, record) {
            return scan;
        }
        let mut other = Record::default();
        match self.scan_with(Some(b'\\'), text, is_complete, width, &mut other) {
            retried if is_good(retried, &other) => {
                *record = other;
                retried
            }
            _ => scan,
        }
    }

    fn scan_with(
        &self,
        escape: Option<u8>,
        text: &str,
        is_complete: bool,
        width: Option<usize>,
        record: &mut Record,
    ) -> Scan {
        record.text.clear();
        record.ends.clear();
        let (bytes, separator) = (text.as_bytes(), self.separator.as_bytes());
        let first_line = |problem: &'static str| match line_length(text, is_complete) {
            Some(length) if problem.is_empty() => Scan::Whole(length),
            Some(length) => Scan::Broken(length, problem),
            None => Scan::Unfinished,
        };
        if bytes.is_empty() || bytes.first().copied() == self.comment {
            return first_line("");
        }
        let past_spaces =
            |at: usize| at + bytes[at..].iter().take_while(|byte| **byte == b' ' && separator[0] != b' ').count();
        let mut at = 0;
        loop {
            let opening = past_spaces(at);
            if let Some(quote) = self.quote.filter(|quote| bytes.get(opening) == Some(quote)) {
                match unquote(&text[opening + 1..], quote, escape.unwrap_or(quote), &mut record.text) {
                    Some(length) => at = past_spaces(opening + 1 + length),
                    None if is_complete => return first_line("A quote is never closed."),
                    None => return Scan::Unfinished,
                }
            } else {
                let end = at + unquoted_length(&bytes[at..], separator);
                record.text.push_str(&text[at..end]);
                at = end;
            }
            record.ends.push(record.text.len());
            // Enough for the caller that is finding the width to refuse the file.
            if width.is_none() && record.len() > MAX_COLUMNS {
                return Scan::Whole(at);
            }
            match &bytes[at..] {
                rest if rest.starts_with(separator) => at += separator.len(),
                rest if !is_complete && rest.len() <= separator.len() => return Scan::Unfinished,
                [] => return Scan::Whole(at),
                [b'\r', b'\n', ..] => return Scan::Whole(at + 2),
                [b'\r' | b'\n', ..] => return Scan::Whole(at + 1),
                _ => return first_line("Text follows a closing quote."),
            }
        }
    }
}

/// With its line break. `None` if the text ends first and more may come, or if there is no text.
pub(super) fn line_length(text: &str, is_complete: bool) -> Option<usize> {
    match memchr2(b'\n', b'\r', text.as_bytes()) {
        Some(end) => Some(end + if text[end..].starts_with("\r\n") { 2 } else { 1 }),
        None => (is_complete && !text.is_empty()).then_some(text.len()),
    }
}

fn unquoted_length(bytes: &[u8], separator: &[u8]) -> usize {
    let mut at = 0;
    while let Some(found) = memchr3(separator[0], b'\n', b'\r', &bytes[at..]) {
        at += found;
        if bytes[at] != separator[0] || bytes[at..].starts_with(separator) {
            return at;
        }
        at += 1;
    }
    bytes.len()
}

/// Copies a field from after its opening quote, and gives its length up to and with the closing one.
fn unquote(text: &str, quote: u8, escape: u8, out: &mut String) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    loop {
        let special = at + memchr2(quote, escape, &bytes[at..])?;
        out.push_str(&text[at..special]);
        let (first, next) = (bytes[special], bytes.get(special + 1).copied());
        match next.filter(|next| *next == quote || *next == first) {
            Some(escaped) => out.push(escaped.into()),
            None if first == quote => return Some(special + 1),
            None => {
                out.push(first.into());
                at = special + 1;
                continue;
            }
        }
        at = special + 2;
    }
}
