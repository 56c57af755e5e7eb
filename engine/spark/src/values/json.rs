//! JSON as Spark's Jackson reads it, which a strict parser cannot stand in for: single quotes and
//! `NaN` are allowed, members keep their order and repeats, and text after the first value is ignored.

use super::{number_text, put};
use std::borrow::Cow;

const MAX_DEPTH: usize = 500;

#[derive(Debug, Clone, PartialEq)]
pub enum Json<'a> {
    Null,
    Boolean(bool),
    /// As written.
    Number(&'a str),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        Reader { rest: text }.value(0)
    }

    /// The value that a text starts with and its length, or else the place where it goes wrong.
    pub fn parse_first(text: &'a str) -> Result<(Self, usize), usize> {
        let mut reader = Reader { rest: text };
        let (value, length) = (reader.value(0), text.len() - reader.rest.len());
        value.map(|value| (value, length)).ok_or(length)
    }

    /// Compact JSON. Jackson passes fractions through a double.
    pub fn write(&self, out: &mut String) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Boolean(value) => put!(out, "{value}"),
            Self::Number(text) => match text.parse() {
                Ok(value) if !is_integer(text) => number_text::write_double(out, value),
                _ => out.push_str(if *text == "-0" { "0" } else { text }),
            },
            Self::String(text) => write_string(out, text),
            Self::Array(items) => {
                out.push('[');
                for (at, item) in items.iter().enumerate() {
                    out.push_str(if at > 0 { "," } else { "" });
                    item.write(out);
                }
                out.push(']');
            }
            Self::Object(members) => {
                out.push('{');
                for (at, (name, value)) in members.iter().enumerate() {
                    out.push_str(if at > 0 { "," } else { "" });
                    write_string(out, name);
                    out.push(':');
                    value.write(out);
                }
                out.push('}');
            }
        }
    }

    /// A string's own text, and the JSON of anything else.
    pub fn to_text(&self) -> String {
        let mut out = String::new();
        match self {
            Self::String(text) => out.push_str(text),
            other => other.write(&mut out),
        }
        out
    }
}

pub(crate) fn is_integer(number: &str) -> bool {
    number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
}

pub(crate) fn write_string(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        match "\"\\\n\r\t\u{8}\u{C}".find(c) {
            Some(at) => out.extend(['\\', char::from(b"\"\\nrtbf"[at])]),
            None if c < ' ' => put!(out, "\\u{:04X}", u32::from(c)),
            None => out.push(c),
        }
    }
    out.push('"');
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.bytes().next()
    }

    fn eat(&mut self, symbol: u8) -> bool {
        let found = self.peek() == Some(symbol);
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    fn items<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::with_capacity(if close == b'}' { 16 } else { 0 });
        while !self.eat(close) {
            (items.is_empty() || self.eat(b',')).then_some(())?;
            items.push(item(self)?);
        }
        Some(items)
    }

    fn value(&mut self, depth: usize) -> Option<Json<'a>> {
        match self.peek().filter(|_| depth <= MAX_DEPTH)? {
            b'"' | b'\'' => self.string().map(Json::String),
            b'[' | b'{' => self.nested(depth),
            _ => self.word(),
        }
    }

    /// Kept out of line, so that `value` is not recursive and can be inlined into the loop over members.
    #[inline(never)]
    fn nested(&mut self, depth: usize) -> Option<Json<'a>> {
        if self.eat(b'[') {
            return self.items(b']', |reader| reader.value(depth + 1)).map(Json::Array);
        }
        self.eat(b'{');
        let member = |reader: &mut Self| Some((reader.string()?, reader.eat(b':').then(|| reader.value(depth + 1))??));
        self.items(b'}', member).map(Json::Object)
    }

    fn word(&mut self) -> Option<Json<'a>> {
        let is_in_word = |byte: &u8| matches!(byte, b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'+' | b'-' | b'.');
        let (word, rest) = self.rest.split_at(self.rest.bytes().take_while(is_in_word).count());
        self.rest = rest;
        match word {
            "null" => Some(Json::Null),
            "true" | "false" => Some(Json::Boolean(word == "true")),
            "NaN" | "Infinity" | "-Infinity" => Some(Json::Number(word)),
            _ => is_number(word).then_some(Json::Number(word)),
        }
    }

    #[inline]
    fn string(&mut self) -> Option<Cow<'a, str>> {
        let quote = self.peek().filter(|byte| matches!(byte, b'"' | b'\''))?;
        self.rest = &self.rest[1..];
        match self.plain_text(quote)? {
            (text, true) => Some(Cow::Borrowed(text)),
            (start, false) => self.escaped_string(start, quote).map(Cow::Owned),
        }
    }

    /// Up to the next backslash or the closing quote, and whether it was the quote.
    #[inline]
    fn plain_text(&mut self, quote: u8) -> Option<(&'a str, bool)> {
        let (plain, rest) = self.rest.split_at(memchr::memchr2(quote, b'\\', self.rest.as_bytes())?);
        self.rest = &rest[1..];
        Some((plain, !rest.starts_with('\\')))
    }

    fn escaped_string(&mut self, start: &str, quote: u8) -> Option<String> {
        let mut text = start.to_owned();
        loop {
            text.push(self.escape()?);
            let (plain, is_closed) = self.plain_text(quote)?;
            text += plain;
            if is_closed {
                return Some(text);
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        let (letter, rest) = self.rest.split_at_checked(1)?;
        self.rest = rest;
        if letter != "u" {
            return "\"'\\/\n\r\t\u{8}\u{C}".chars().nth("\"'\\/nrtbf".find(letter)?);
        }
        let mut units = vec![self.code_unit()?];
        if let Some(rest) = self.rest.strip_prefix("\\u").filter(|_| (0xD800..0xDC00).contains(&units[0])) {
            self.rest = rest;
            units.push(self.code_unit()?);
        }
        Some(char::decode_utf16(units).next()?.unwrap_or('?'))
    }

    fn code_unit(&mut self) -> Option<u16> {
        let (digits, rest) = self.rest.split_at_checked(4)?;
        self.rest = rest;
        u16::from_str_radix(digits, 16).ok()
    }
}

fn is_number(word: &str) -> bool {
    /// What follows one or more digits.
    fn after_digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let after_whole = match word.strip_prefix('-').unwrap_or(word).as_bytes() {
        [b'0', rest @ ..] => Some(rest),
        unsigned => after_digits(unsigned),
    };
    let after_fraction = after_whole.and_then(|rest| rest.strip_prefix(b".").map_or(Some(rest), after_digits));
    let rest = after_fraction.and_then(|rest| match rest {
        [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => after_digits(exponent),
        _ => Some(rest),
    });
    rest.is_some_and(<[u8]>::is_empty)
}
