//! `LIKE` and regular expressions.

use super::java_regex::{Groups, JavaRegex};
use super::string::{count, offset};
use super::{Call, Function, def};
use crate::error::bail;
use crate::kernel::{check_size, ok, rows, text};
use crate::typed::Typed;
use crate::{Error, Result, Type};
use datafusion::logical_expr::{Expr, Like};

pub(super) const FUNCTIONS: &[Function] = &[
    def(
        "like ilike",
        "text STRING, pattern STRING, escape STRING?",
        "Whether it matches, with `%` and `_`; `ilike` ignores case",
        like,
    ),
    def(
        "rlike regexp regexp_like",
        "text STRING, regex STRING",
        "Whether a Java regular expression occurs in it",
        |c| {
            let regex = c.compiled(1, JavaRegex::new)?;
            c.map(Type::Boolean, rows!(|text: &str, pattern: &str| regex.with(pattern, |regex| regex.is_match(text))))
        },
    ),
    def(
        "regexp_extract",
        "text STRING, regex STRING, group INT = 1",
        "A group of the first match, or the empty string",
        |c| {
            let regex = c.compiled(1, JavaRegex::new)?;
            c.map(
                Type::String,
                rows!(|text: &str, pattern: &str, group: i32| {
                    let mut first = "";
                    regex
                        .with(pattern, |regex| each_group(regex, text, group, |found| (first = found, false).1))
                        .map(|()| first)
                }),
            )
        },
    ),
    def("regexp_extract_all", "text STRING, regex STRING, group INT = 1", "A group of every match", |c| {
        let regex = c.compiled(1, JavaRegex::new)?;
        c.map(
            Type::array(Type::String),
            rows!(|text: &str, pattern: &str, group: i32| {
                let mut all = Vec::new();
                regex
                    .with(pattern, |regex| each_group(regex, text, group, |found| (all.push(found), true).1))
                    .map(|()| all)
            }),
        )
    }),
    def("regexp_substr", "text STRING, regex STRING", "The first match, or NULL", |c| {
        c.call("nullif", [c.call("regexp_extract", [c.arg(0), c.arg(1), Typed::int(0)])?, Typed::string("")])
    }),
    def("regexp_count", "text STRING, regex STRING", "The number of matches", |c| {
        c.call("array_size", [c.call("regexp_extract_all", [c.arg(0), c.arg(1), Typed::int(0)])?])
    }),
    def("regexp_instr", "text STRING, regex STRING, group INT = 0", "The position of the first match, or 0", |c| {
        let regex = c.compiled(1, JavaRegex::new)?;
        c.map(
            Type::Int,
            rows!(|text: &str, pattern: &str| {
                let mut position = 0;
                let note = |whole: std::ops::Range<usize>, _: &Groups| {
                    position = count(&text[..whole.start]) as i32 + 1;
                    Ok(false)
                };
                regex.with(pattern, |regex| regex.each_match(text, 0, false, note)).map(|()| position)
            }),
        )
    }),
    def(
        "regexp_replace",
        "text STRING, regex STRING, with STRING, start INT = 1",
        "With every match replaced; `$1` is a group",
        |c| {
            if c.constant_int(3)?.is_some_and(|start| start < 1) {
                bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "The start position counts from 1.");
            }
            let regex = c.compiled(1, JavaRegex::new)?;
            c.map(
                Type::String,
                text!(|out, text: &str, pattern: &str, with: &str, start: i32| {
                    let (head, tail) = text.split_at(offset(text, start as usize - 1));
                    out.push_str(head);
                    if !tail.is_empty() || start == 1 {
                        regex.with(pattern, |regex| replace(out, regex, tail, with))?;
                    }
                }),
            )
        },
    ),
    def(
        "split",
        "text STRING, regex STRING, limit INT = -1",
        "The parts between matches, at most `limit` of them",
        |c| {
            let regex = c.compiled(1, JavaRegex::new)?;
            c.map(
                Type::array(Type::String),
                rows!(|text: &str, pattern: &str, limit: i32| match pattern.as_bytes() {
                    [] => ok(characters(text, limit)),
                    [byte] if !br".$|()[{^?*+\".contains(byte) => ok(text
                        .splitn(if limit > 0 { limit as usize } else { usize::MAX }, char::from(*byte))
                        .collect()),
                    _ => regex.with(pattern, |regex| split(regex, text, limit)),
                }),
            )
        },
    ),
];

fn like(c: &mut Call) -> Result<Typed> {
    let escape = match (c.args.len() > 2).then(|| c.constant_text(2)).transpose()?.flatten() {
        Some(text) => text.parse().map_err(|_| Error::new("INVALID_ESC", "ESCAPE takes one character."))?,
        None => '\\',
    };
    let folded = |value: Typed| if c.name == "ilike" { c.call("lower", [value]) } else { Ok(value) };
    let pattern = c.kernel_with(
        "like_pattern",
        &escape,
        vec![c.arg(1)],
        Type::String,
        text!(|out, pattern: &str| {
            let mut letters = pattern.chars();
            while let Some(letter) = letters.next() {
                let escaped =
                    (letter == escape).then(|| letters.next().filter(|next| ['%', '_', escape].contains(next)));
                match escaped.unwrap_or(Some(letter)) {
                    Some(special @ '\\') => out.extend(['\\', special]),
                    Some(special @ ('%' | '_')) if escaped.is_some() => out.extend(['\\', special]),
                    Some(plain) => out.push(plain),
                    None => bail!(
                        "INVALID_FORMAT.ESC_IN_THE_MIDDLE",
                        "In the pattern '{pattern}', {escape} may come only before %, _ or itself."
                    ),
                }
            }
        }),
    );
    Ok(Typed::boolean(Expr::Like(Like::new(
        false,
        Box::new(folded(c.arg(0))?.expr),
        Box::new(folded(pattern)?.expr),
        None,
        false,
    ))))
}

/// Calls `found` with one group of each match, while it returns true. A group that took no part is empty.
fn each_group<'a>(regex: &JavaRegex, text: &'a str, group: i32, mut found: impl FnMut(&'a str) -> bool) -> Result<()> {
    regex.each_match(text, 0, group != 0, |whole, groups| match groups.get(group as usize) {
        _ if group == 0 => Ok(found(&text[whole])),
        Some(span) => Ok(found(&text[span.clone().unwrap_or_default()])),
        None => Err(Error::new(
            "INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX",
            format!("There is no group {group}: the expression has {}.", regex.group_count()),
        )
        .with_help("Group 0 is the whole match; the default is 1.")),
    })
}

fn replace(out: &mut String, regex: &JavaRegex, text: &str, with: &str) -> Result<()> {
    let mut done = 0;
    regex.each_match(text, 0, with.contains('$'), |whole, groups| {
        out.push_str(&text[done..whole.start]);
        done = whole.end;
        expand(out, regex, with, text, groups).ok_or_else(|| {
            let message =
                format!("The replacement '{with}' names a group that does not exist, or ends in a backslash.");
            Error::new("INVALID_PARAMETER_VALUE.PATTERN", message).with_help(r"Write a dollar sign as '\\$'.")
        })?;
        check_size(out.len(), 1).map(|()| true)
    })?;
    out.push_str(&text[done..]);
    Ok(())
}

fn expand(out: &mut String, regex: &JavaRegex, with: &str, text: &str, groups: &Groups) -> Option<()> {
    let mut letters = with.chars().peekable();
    while let Some(letter) = letters.next() {
        let mut group = match letter {
            '$' if letters.next_if_eq(&'{').is_some() => {
                regex.group_named(&letters.by_ref().take_while(|next| *next != '}').collect::<String>())?
            }
            '$' => letters.next()?.to_digit(10)? as usize,
            _ => {
                out.push(if letter == '\\' { letters.next()? } else { letter });
                continue;
            }
        };
        while let Some(longer) = letters
            .peek()
            .and_then(|next| next.to_digit(10))
            .map(|digit| group * 10 + digit as usize)
            .filter(|longer| *longer < groups.len())
        {
            group = longer;
            letters.next();
        }
        out.push_str(&text[groups.get(group)?.clone().unwrap_or_default()]);
    }
    Some(())
}

pub(super) fn split<'a>(regex: &JavaRegex, text: &'a str, limit: i32) -> Result<Vec<&'a str>> {
    let (mut parts, mut done) = (Vec::new(), 0);
    regex.each_match(text, 0, false, |whole, _| {
        let has_room = limit <= 0 || parts.len() + 1 < limit as usize;
        if has_room && whole.end > 0 {
            parts.push(&text[done..whole.start]);
            done = whole.end;
        }
        Ok(has_room)
    })?;
    parts.push(&text[done..]);
    Ok(parts)
}

fn characters(text: &str, limit: i32) -> Vec<&str> {
    let each = text.split_inclusive(|_| true).take(if limit > 0 { limit as usize } else { usize::MAX });
    if text.is_empty() { vec![text] } else { each.collect() }
}
