//! The common cases of splitting CSV, done eight bytes at a time. Anything unusual is left to [`Dialect::scan`].

use super::records::{Dialect, Record, Scan};
use crate::load::text::last_line_end;
use std::ops::Range;

/// The places of separators, line breaks and quotes, in order.
pub(super) struct Marks<'a> {
    bytes: &'a [u8],
    separator: u8,
    quote: u8,
    /// Where the word being looked at starts, and a high bit for each of its marks not yet given.
    word: usize,
    pending: u64,
}

impl<'a> Marks<'a> {
    /// `None` for a dialect that only the full scan knows.
    pub fn new(text: &'a str, dialect: &Dialect) -> Option<Self> {
        let (&[separator], None | Some(b'\\' | b'"')) = (dialect.separator.as_bytes(), dialect.escape) else {
            return None;
        };
        let marks =
            Self { bytes: text.as_bytes(), separator, quote: dialect.quote.unwrap_or(b'\n'), word: 0, pending: 0 };
        (dialect.comment.is_none()).then_some(marks).map(|marks| marks.from(0))
    }

    pub fn from(mut self, at: usize) -> Self {
        self.word = at;
        self.pending = self.load();
        self
    }

    #[inline(always)]
    fn load(&self) -> u64 {
        const LOW: u64 = 0x7F7F_7F7F_7F7F_7F7F;
        let rest = self.bytes.get(self.word..).unwrap_or_default();
        let word = rest.first_chunk().map_or_else(
            || rest.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)),
            |bytes| u64::from_le_bytes(*bytes),
        );
        let differs = |byte: u8| {
            let other = word ^ (u64::from(byte) * 0x0101_0101_0101_0101);
            ((other & LOW) + LOW) | other
        };
        !(differs(self.separator) & differs(self.quote) & differs(b'\n') & differs(b'\r') | LOW)
    }

    #[inline(always)]
    fn next(&mut self) -> Option<(usize, u8)> {
        while self.pending == 0 {
            self.word += 8;
            if self.word >= self.bytes.len() {
                return None;
            }
            self.pending = self.load();
        }
        let at = self.word + self.pending.trailing_zeros() as usize / 8;
        self.pending &= self.pending - 1;
        Some((at, *self.bytes.get(at)?))
    }

    /// The fields of the record at `start`, and where it ends, if it is one line with nothing escaped.
    /// After `None` the marks must be moved on with [`Marks::from`].
    pub fn record(&mut self, mut start: usize, fields: &mut Vec<Range<usize>>) -> Option<usize> {
        fields.clear();
        loop {
            let (mut end, mut mark) = self.next()?;
            if mark == self.quote && mark != b'\n' {
                (end == start).then_some(())?;
                let closing = loop {
                    match self.next()? {
                        (_, inside) if inside == self.separator => {}
                        (at, closing) if closing == self.quote => break at,
                        _ => return None,
                    }
                };
                (end, mark) = self.next().filter(|(at, next)| *at == closing + 1 && *next != self.quote)?;
                memchr::memchr(b'\\', &self.bytes[start..closing])
                    .is_none()
                    .then(|| fields.push(start + 1..closing))?;
            } else {
                fields.push(start..end);
            }
            start = end + 1;
            if mark == b'\r' && self.bytes.get(start) == Some(&b'\n') {
                return self.next().map(|_| start + 1);
            } else if mark != self.separator {
                return Some(start);
            }
        }
    }
}

impl Dialect {
    /// The length of some whole records of `width` fields at the start of `text`.
    pub fn whole_records(&self, text: &str, width: usize) -> usize {
        let (lines, bytes) = (last_line_end(text), text.as_bytes());
        let (mut record, mut at) = (Record::default(), 0);
        let Some(quote) = self.quote else { return lines };
        // Up to the line of the next quote, each line is a record.
        while let Some(found) = bytes.get(at..lines).and_then(|rest| memchr::memchr(quote, rest)) {
            at += memchr::memrchr2(b'\n', b'\r', &bytes[at..at + found]).map_or(0, |end| end + 1);
            if let Some(end) = self.plainly_quoted_line(&bytes[at..lines], quote) {
                at += end;
                continue;
            }
            match self.scan(&text[at..], false, Some(width), &mut record) {
                Scan::Whole(length) | Scan::Broken(length, _) if at + length <= lines => at += length,
                _ => return at,
            }
        }
        lines
    }

    /// The length of a line whose quotes, taken in pairs, each open a field and close it.
    fn plainly_quoted_line(&self, bytes: &[u8], quote: u8) -> Option<usize> {
        let line = &bytes[..memchr::memchr2(b'\n', b'\r', bytes)?];
        let mut quotes = memchr::memchr2_iter(quote, self.escape.unwrap_or(b'\\'), line);
        while let Some(opening) = quotes.next() {
            let opens =
                line[opening] == quote && (opening == 0 || line[..opening].ends_with(self.separator.as_bytes()));
            quotes.next().filter(|closing| opens && line[*closing] == quote)?;
        }
        Some(line.len() + 1)
    }
}
