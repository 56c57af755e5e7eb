//! Where a file's rows begin, what separates their fields, and what its columns are called.

use super::records::{Dialect, Record, Scan, line_length};
use crate::error::{Error, Result};
use crate::load::MAX_COLUMNS;
use crate::load::options::CsvOptions;
use crate::statements::counted;
use itertools::Itertools;

/// Of those that `csv-nose` knows, the ones that plain text seldom holds.
const SEPARATORS: [&str; 6] = [",", ";", "\t", "|", "^", "~"];
const SNIFFED_BYTES: usize = 16 << 10;
const SAMPLE_RECORDS: usize = 50;

#[derive(Debug, Clone)]
pub(super) struct Layout {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// In bytes of decoded text.
    pub body_start: usize,
    /// The header has a space after each separator, as people type it.
    pub is_spaced: bool,
    pub note: Option<String>,
}

/// The first records under one separator, blank ones left out.
struct Reading {
    dialect: Dialect,
    /// Each with the place where it ends. A record whose quotes make no sense has no fields.
    records: Vec<(Record, usize)>,
}

impl Layout {
    /// `None` if `text` holds no whole record. `expected` are the table's column names in lower case.
    pub fn find(text: &str, is_complete: bool, options: &CsvOptions, expected: &[String]) -> Result<Option<Self>> {
        if text.contains('\0') {
            let error =
                Error::new("MALFORMED_CHARACTER_CODING", "It holds zero bytes, so it is not CSV in this encoding.");
            return Err(error.with_help("If it is UTF-16, set 'encoding' = 'UTF-16LE' in FORMAT_OPTIONS."));
        }
        let (mut start, mut stated) = (0, options.separator.clone());
        for _ in 0..options.skip_rows.unwrap_or(0) {
            let Some(length) = line_length(&text[start..], is_complete) else { return Ok(None) };
            start += length;
        }
        let first_line = &text[start..start + line_length(&text[start..], is_complete).unwrap_or(0)];
        if let Some(separator) = stated_separator(first_line) {
            stated.get_or_insert(separator.to_owned());
            start += first_line.len();
        }
        let present = SEPARATORS.into_iter().filter(|separator| *separator == "," || text.contains(separator));
        let separators = stated.map_or_else(|| present.map(String::from).collect(), |separator| vec![separator]);
        let readings = separators
            .into_iter()
            .map(|separator| Reading::new(text, start, is_complete, separator, options))
            .collect_vec();
        if readings[0].records.is_empty() {
            return Ok(None);
        }
        if readings.iter().any(|reading| reading.records.iter().any(|(record, _)| record.len() > MAX_COLUMNS)) {
            return Err(Error::new("MLV_LIMIT", format!("A row has over {MAX_COLUMNS} fields.")));
        }
        let readings = readings.into_iter().filter(|reading| !reading.records.is_empty()).collect_vec();
        let may_skip = options.header && options.skip_rows.is_none();
        if let Some((reading, at)) = readings
            .iter()
            .filter_map(|reading| Some((reading, reading.header_among(expected)?)))
            .min_by_key(|(_, at)| *at)
            && (may_skip || (at == 0 && options.header))
        {
            let note = (at > 0).then(|| format!("Skipped {} above the header.", counted(at as u64, "line")));
            return Ok(Some(Self { note, ..reading.layout(at, true, start) }));
        }
        if let Some(lines) =
            readings.iter().filter(|_| options.skip_rows.is_none()).find_map(|reading| reading.title_lines(text))
        {
            let error = Error::new("MLV_AMBIGUOUS_CSV", "Its first line looks like a title, not like the rows below.");
            return Err(error.with_help(format!(
                "To pass over it, set 'skipRows' = '{lines}' in FORMAT_OPTIONS; to keep it, 'skipRows' = '0'."
            )));
        }
        let reading = most_regular(&readings, &text[start..])?;
        if reading.records[0].0.len() == 0 {
            return Err(Error::new(crate::load::findings::MALFORMED, "The quotes in its first row do not pair up.")
                .with_help("If they are plain text, set 'quote' = ''."));
        }
        Ok(Some(reading.layout(0, options.header, start)))
    }
}

/// The reading whose rows are the most even. There is at least one, and none is empty.
fn most_regular<'r>(readings: &'r [Reading], text: &str) -> Result<&'r Reading> {
    let mut best =
        readings.iter().filter(|reading| reading.records[0].0.len() > 1).max_set_by_key(|reading| reading.regularity());
    if best.len() > 1 && best[0].regularity() < 1000 {
        let sniffed = sniff(text);
        best = best
            .iter()
            .find(|reading| Some(&reading.dialect.separator) == sniffed.as_ref())
            .map_or(best.clone(), |only| vec![*only]);
    }
    // The sniffer always has an answer, even where two separators fit every row.
    if let [first, second, ..] = best[..] {
        let (first, second) = (first.dialect.separator.escape_default(), second.dialect.separator.escape_default());
        let error =
            Error::new("MLV_AMBIGUOUS_CSV", format!("Its fields could be separated by '{first}' or by '{second}'."));
        return Err(error.with_help("Say which with 'sep' in FORMAT_OPTIONS."));
    }
    Ok(best.first().copied().unwrap_or(&readings[0]))
}

fn sniff(text: &str) -> Option<String> {
    let sample = &text.as_bytes()[..text.len().min(SNIFFED_BYTES)];
    Some(char::from(csv_nose::Sniffer::new().sniff_bytes(sample).ok()?.dialect.delimiter).into())
}

/// Spreadsheets take a first line of `sep=;` to name the separator.
fn stated_separator(line: &str) -> Option<&str> {
    let (key, separator) = line.trim_end_matches(['\r', '\n']).trim_matches('"').split_once('=')?;
    (key.eq_ignore_ascii_case("sep") && separator.chars().count() == 1).then_some(separator)
}

impl Reading {
    fn new(text: &str, mut at: usize, is_complete: bool, separator: String, options: &CsvOptions) -> Self {
        let dialect = Dialect { separator, quote: options.quote, escape: options.escape, comment: options.comment };
        let (mut records, mut record) = (Vec::new(), Record::default());
        while records.len() < SAMPLE_RECORDS {
            let (length, kept) = match dialect.scan(&text[at..], is_complete, None, &mut record) {
                Scan::Whole(length) => (length, (!record.is_blank()).then(|| record.clone())),
                Scan::Broken(length, _) => (length, Some(Record::default())),
                Scan::Unfinished => break,
            };
            at += length;
            records.extend(kept.map(|record| (record, at)));
        }
        Self { dialect, records }
    }

    /// The first record that names the table's columns and nothing else. A lone word may be a title.
    fn header_among(&self, expected: &[String]) -> Option<usize> {
        self.records.iter().position(|(record, _)| {
            let mut names = record.cells().take(record.filled_len());
            record.filled_len() >= expected.len().clamp(1, 2)
                && names.all(|name| expected.contains(&name.trim().to_lowercase()))
        })
    }

    /// The lines taken by records of one cell, if most of the rest are wider.
    fn title_lines(&self, text: &str) -> Option<usize> {
        let titles = self.records.iter().take_while(|(record, _)| record.filled_len() == 1).count();
        let wide = self.records.iter().filter(|(record, _)| record.filled_len() > 1).count();
        let is_wide_otherwise = SEPARATORS.iter().any(|other| {
            self.records[0].0.cells().any(|cell| cell.contains(other)) && self.dialect.separator != *other
        });
        let (_, end) = self.records.get(titles.checked_sub(1)?)?;
        let is_regular_below = self.records[titles..].iter().map(|(record, _)| record.len()).all_equal();
        (wide > 0 && wide * 2 > self.records.len() - titles && is_regular_below && !is_wide_otherwise)
            .then(|| text[..*end].lines().count())
    }

    /// In thousandths, the share of records that are as wide as the first.
    fn regularity(&self) -> usize {
        let width = self.records[0].0.len();
        self.records.iter().filter(|(record, _)| record.len() == width).count() * 1000 / self.records.len()
    }

    fn layout(&self, first: usize, is_header: bool, start: usize) -> Layout {
        let (record, end) = &self.records[first];
        // A separator at the end of every line adds no column.
        let widest = self.records[first..].iter().map(|(record, _)| record.filled_len()).max().unwrap_or(0);
        let width = if is_header { widest.min(record.len()) } else { record.len() };
        let given = record.cells().take(width).map(|name| if is_header { name.trim() } else { "" }).collect_vec();
        let counts = given.iter().counts_by(|name| name.to_lowercase());
        let name = |(at, name): (usize, &&str)| match *name {
            "" => format!("_c{at}"),
            name if counts[&name.to_lowercase()] > 1 => format!("{name}{at}"),
            name => name.to_owned(),
        };
        let mut names = given.iter().enumerate().map(name).collect_vec();
        let mut taken = std::collections::HashSet::new();
        for name in &mut names {
            while !taken.insert(name.to_lowercase()) {
                name.push('_');
            }
        }
        let is_spaced = is_header && width > 1 && record.cells().take(width).skip(1).all(|name| name.starts_with(' '));
        Layout {
            dialect: self.dialect.clone(),
            names,
            is_spaced,
            body_start: if is_header { *end } else { start },
            note: None,
        }
    }
}
