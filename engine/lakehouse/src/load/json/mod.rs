//! JSON objects as rows: one a line, laid out over several, or in an array.

mod columns;
mod shape;

pub(super) use columns::Builder;
pub(super) use shape::Shape;

use super::files::SourceFile;
use super::findings::{Findings, MALFORMED};
use super::options::{Mode, Options};
use super::text::{Chunk, Chunks, Text};
use crate::error::{Error, Result, bail};
use mlv_spark::Json;

/// The rows of a chunk, each with where it starts.
pub(super) fn rows<'a>(
    file: &SourceFile,
    chunk: &'a Chunk,
    options: &Options,
    findings: &Findings,
) -> impl Iterator<Item = Result<(usize, Json<'a>)>> {
    let (text, mut at) = (chunk.text.as_str(), 0);
    std::iter::from_fn(move || {
        loop {
            // The brackets and commas of a top-level array may lie in other chunks, so `chunks` checks those.
            at = text.len() - text[at..].trim_start_matches([' ', '\t', '\r', '\n', '[', ']', ',']).len();
            let start = Some(at).filter(|at| *at < text.len())?;
            let (problem, place) = match Json::parse_first(&text[at..]) {
                Ok((row @ Json::Object(_), length)) => {
                    at += length;
                    return Some(Ok((start, row)));
                }
                Ok(_) => ("A row must be a JSON object.", start),
                Err(offset) => ("This is not valid JSON, or it nests too deep.", start + offset),
            };
            at += text[at..].find('\n').unwrap_or(text.len() - at);
            if options.mode == Mode::FailFast {
                let (line, column) = (chunk.line_at(start), chunk.line_at(place) - chunk.line_at(start));
                let further =
                    if column > 0 { format!(" It goes wrong on line {}.", line + column) } else { String::new() };
                let help = "In FORMAT_OPTIONS, 'mode' = 'DROPMALFORMED' leaves such lines out, and 'ignoreCorruptFiles' = 'true' the whole file.";
                at = text.len();
                return Some(Err(
                    Error::new(MALFORMED, format!("{}, line {line}: {problem}{further}", file.name)).with_help(help)
                ));
            }
            findings.count(options.mode, 1);
            if options.mode == Mode::Permissive {
                return Some(Ok((start, Json::Object(Vec::new()))));
            }
        }
    })
}

pub(super) fn chunks(file: &SourceFile, options: &Options) -> Result<Chunks> {
    let (mut is_array, mut depth) = (None, 0);
    let boundary =
        move |text: &str, is_complete: bool| match *is_array.get_or_insert(text.trim_start().starts_with('[')) {
            true => whole_elements(text, is_complete, &mut depth),
            false => Ok(whole_objects(text)),
        };
    Ok(Text::new(file, options.encoding)?.cut(0, Box::new(boundary)))
}

/// A line break is never in a string, and only at the top does one object follow another with no comma.
fn whole_objects(text: &str) -> usize {
    let mut breaks = memchr::memrchr_iter(b'\n', text.as_bytes());
    let is_between = |at: &usize| {
        text[*at + 1..].trim_start_matches([' ', '\t']).starts_with('{') && text[..*at].trim_end().ends_with('}')
    };
    breaks.find(is_between).map_or(0, |at| at + 1)
}

/// `depth` is that at the start of the text, and becomes that at the cut.
fn whole_elements(text: &str, is_complete: bool, depth: &mut i64) -> Result<usize> {
    let (bytes, mut at, mut now, mut cut) = (text.as_bytes(), 0, *depth, 0);
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'[' | b'{' => now += 1,
            b']' | b'}' => now -= 1,
            b'"' | b'\'' => loop {
                let found = bytes.get(at..).and_then(|rest| memchr::memchr2(*byte, b'\\', rest));
                at = found.map_or(bytes.len(), |found| at + found + 1);
                if found.is_none() || bytes[at - 1] == *byte {
                    break;
                }
                at += 1;
            },
            _ => {}
        }
        if now <= 1 && matches!(byte, b'}' | b']') {
            (cut, *depth) = (at, now);
        }
    }
    if is_complete && now != 0 {
        bail!("FAILED_READ_FILE", "Its brackets do not pair up, so it may be cut short.");
    } else if is_complete {
        *depth = 0;
    }
    Ok(cut)
}
