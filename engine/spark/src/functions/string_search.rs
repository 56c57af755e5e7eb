//! Functions that look for plain text in strings, or compare them.

use super::string::{count, offset};
use super::{Function, def};
use crate::Type;
use crate::error::bail;
use crate::kernel::{check_size, ok, rows, text};

pub(super) const FUNCTIONS: &[Function] = &[
    def("contains", "text STRING|BINARY, part STRING|BINARY", "Whether the part occurs", |c| {
        if c.args.iter().all(|arg| arg.ty == Type::String) {
            c.map(Type::Boolean, rows!(|text: &str, part: &str| text.contains(part)))
        } else {
            c.map(Type::Boolean, rows!(|bytes: &[u8], part: &[u8]| memchr::memmem::find(bytes, part).is_some()))
        }
    }),
    def("startswith", "text STRING|BINARY, part STRING|BINARY", "Whether it starts so", |c| {
        c.map(Type::Boolean, rows!(|text: &[u8], part: &[u8]| text.starts_with(part)))
    }),
    def("endswith", "text STRING|BINARY, part STRING|BINARY", "Whether it ends so", |c| {
        c.map(Type::Boolean, rows!(|text: &[u8], part: &[u8]| text.ends_with(part)))
    }),
    def("instr", "text STRING, part STRING", "The position of the part, or 0", |c| {
        c.map(Type::Int, rows!(|text: &str, part: &str| locate(text, part, 1)))
    }),
    def(
        "locate position",
        "part STRING, text STRING, start INT = 1",
        "The position of the part from the start on, or 0",
        |c| {
            c.map(
                Type::Int,
                rows!(|part: Option<&str>, text: Option<&str>, start: Option<i32>| match start {
                    Some(start) => Some(locate(text?, part?, start)),
                    None => Some(0),
                }),
            )
        },
    ),
    def("replace", "text STRING, part STRING, with STRING = ''", "With every occurrence replaced", |c| {
        c.map(
            Type::String,
            text!(|out, text: &str, part: &str, with: &str| {
                let mut done = 0;
                for at in find_all(text, part) {
                    out.extend([&text[done..at], with]);
                    check_size(out.len(), 1)?;
                    done = at + part.len();
                }
                out.push_str(&text[done..]);
            }),
        )
    }),
    def(
        "translate",
        "text STRING, from STRING, to STRING",
        "With each character of `from` swapped for its match in `to`, or dropped",
        |c| {
            c.map(
                Type::String,
                text!(|out, text: &str, from: &str, to: &str| {
                    out.extend(text.chars().filter_map(|letter| {
                        from.chars().position(|found| found == letter).map_or(Some(letter), |at| to.chars().nth(at))
                    }));
                }),
            )
        },
    ),
    def(
        "substring_index",
        "text STRING, separator STRING, count INT",
        "What is before the nth separator, or after it counting from the end",
        |c| {
            c.map(
                Type::String,
                rows!(|text: &str, separator: &str, count: i32| {
                    let mut places =
                        (0..text.len()).filter(|at| text.as_bytes()[*at..].starts_with(separator.as_bytes()));
                    match count {
                        _ if separator.is_empty() || count == 0 => "",
                        1.. => places.nth(count as usize - 1).map_or(text, |at| &text[..at]),
                        _ => places
                            .nth_back(count.unsigned_abs() as usize - 1)
                            .map_or(text, |at| &text[at + separator.len()..]),
                    }
                }),
            )
        },
    ),
    def("split_part", "text STRING, separator STRING, n INT", "The nth part, counting from the end if negative", |c| {
        c.map(
            Type::String,
            rows!(|text: &str, separator: &str, n: i32| {
                let skip = (n.unsigned_abs() as usize).saturating_sub(1);
                let part = match n {
                    0 => bail!("INVALID_INDEX_OF_ZERO", "Parts count from 1, or from -1 at the end."),
                    _ if separator.is_empty() => (skip == 0).then_some(text),
                    1.. => text.split(separator).nth(skip),
                    _ => text.split(separator).collect::<Vec<_>>().into_iter().nth_back(skip),
                };
                ok(part.unwrap_or_default())
            }),
        )
    }),
    def("find_in_set", "item STRING, list STRING", "The item's place in a list with commas, or 0", |c| {
        c.map(
            Type::Int,
            rows!(|item: &str, list: &str| list
                .split(',')
                .position(|found| found == item)
                .map_or(0, |at| at as i32 + 1)),
        )
    }),
    def("levenshtein", "a STRING, b STRING, limit INT?", "The edit distance, or -1 past the limit", |c| {
        match c.args.len() {
            2 => c.map(Type::Int, rows!(|a: &str, b: &str| strsim::levenshtein(a, b) as i32)),
            _ => c.map(
                Type::Int,
                rows!(|a: &str, b: &str, limit: i32| Some(strsim::levenshtein(a, b) as i32)
                    .filter(|edits| *edits <= limit)
                    .unwrap_or(-1)),
            ),
        }
    }),
    def("soundex", "text STRING", "The Soundex code", |c| {
        c.map(Type::String, text!(|out, text: &str| soundex(out, text)))
    }),
    def("luhn_check", "digits STRING", "Whether the check digit is right", |c| {
        c.map(
            Type::Boolean,
            rows!(|digits: &str| {
                let weigh = |(at, digit): (usize, char)| {
                    digit
                        .to_digit(10)
                        .map(|digit| digit << (at % 2))
                        .map(|weighed| u64::from(weighed % 10 + weighed / 10))
                };
                !digits.is_empty()
                    && digits
                        .chars()
                        .rev()
                        .enumerate()
                        .map(weigh)
                        .sum::<Option<u64>>()
                        .is_some_and(|total| total % 10 == 0)
            }),
        )
    }),
];

/// The start of each occurrence. An empty part occurs nowhere.
fn find_all<'a>(text: &'a str, part: &'a str) -> impl Iterator<Item = usize> + 'a {
    let find = move |from: usize| memchr::memmem::find(&text.as_bytes()[from..], part.as_bytes()).map(|at| from + at);
    std::iter::successors(find(0).filter(|_| !part.is_empty()), move |at| find(at + part.len()))
}

fn locate(text: &str, part: &str, start: i32) -> i32 {
    if start < 1 || part.is_empty() {
        return i32::from(start >= 1);
    }
    let skipped = offset(text, start as usize - 1);
    find_all(&text[skipped..], part).next().map_or(0, |at| count(&text[..skipped + at]) as i32 + 1)
}

fn soundex(out: &mut String, text: &str) {
    // A digit for each letter. Vowels are 0 and part equal sounds; H and W are 7 and do not.
    let code = |byte: u8| {
        byte.is_ascii_alphabetic().then(|| b"01230127022455012623017202"[usize::from(byte.to_ascii_uppercase() - b'A')])
    };
    let Some(mut last) = text.bytes().next().and_then(code) else { return out.push_str(text) };
    out.push_str(&text[..1].to_ascii_uppercase());
    for digit in text.bytes().skip(1).map(|byte| code(byte).unwrap_or(b'0')).filter(|digit| *digit != b'7') {
        if digit != b'0' && digit != last {
            out.push(digit.into());
        }
        last = digit;
    }
    out.push_str("000");
    out.truncate(4);
}
