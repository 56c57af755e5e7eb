//! Functions that cut, join and recase strings. Positions count characters, from 1.

use super::{Call, Function, array, def};
use crate::kernel::{Args, Builder, In, Text, check_size, new_builder, ok, rows, text};
use crate::typed::Typed;
use crate::{Error, Result, Type};
use arrow::array::{Array, ArrayRef, AsArray};
use datafusion::logical_expr::{Case, Expr};
use std::ops::Range;

pub(super) const FUNCTIONS: &[Function] = &[
    def(
        "length len char_length character_length",
        "text STRING|BINARY",
        "The number of characters, or of bytes in binary",
        |c| match c.ty(0) {
            Type::Binary => c.call("octet_length", [c.arg(0)]),
            _ => c.map(Type::Int, rows!(|text: &str| count(text) as i32)),
        },
    ),
    def("octet_length bit_length", "text STRING|BINARY", "The size in bytes or bits", |c| {
        let unit = if c.name == "bit_length" { 8 } else { 1 };
        c.map(Type::Int, rows!(|bytes: &[u8]| (bytes.len() as i32).wrapping_mul(unit)))
    }),
    def("lower lcase", "text STRING", "In lower case", |c| {
        c.map(Type::String, text!(|out, text: &str| recase(out, text, str::make_ascii_lowercase, str::to_lowercase)))
    }),
    def("upper ucase", "text STRING", "In upper case", |c| {
        c.map(Type::String, text!(|out, text: &str| recase(out, text, str::make_ascii_uppercase, str::to_uppercase)))
    }),
    def("initcap", "text STRING", "With a capital after each space, and the rest in lower case", |c| {
        c.map(
            Type::String,
            text!(|out, text: &str| {
                for letter in text.to_lowercase().chars() {
                    let capital = Some(letter.to_uppercase())
                        .filter(|capital| capital.len() == 1 && (out.is_empty() || out.ends_with(' ')));
                    out.push(capital.and_then(|mut capital| capital.next()).unwrap_or(letter));
                }
            }),
        )
    }),
    def("concat", "value ANY...", "The strings, bytes or arrays end to end; NULL if any is NULL", concat),
    def(
        "concat_ws",
        "separator STRING, value STRING|ARRAY<STRING>...",
        "The strings with a separator, leaving out NULLs",
        |c| c.map(Type::String, join_present),
    ),
    def(
        "substring substr",
        "text STRING|BINARY, position INT, length INT = 2147483647",
        "A part; a negative position counts from the end",
        |c| match c.ty(0) {
            Type::Binary => c.map(
                Type::Binary,
                rows!(|bytes: &[u8], position: i32, length: i32| &bytes[window(bytes.len(), position, length)]),
            ),
            _ => c.map(Type::String, rows!(|text: &str, position: i32, length: i32| substring(text, position, length))),
        },
    ),
    def("left", "text STRING|BINARY, length INT", "The first characters", |c| {
        c.call("substring", [c.arg(0), Typed::int(1), c.arg(1)])
    }),
    def("right", "text STRING, length INT", "The last characters", |c| {
        c.map(
            Type::String,
            rows!(|text: &str, length: i32| if length > 0 { substring(text, -length, i32::MAX) } else { "" }),
        )
    }),
    def(
        "overlay",
        "text STRING|BINARY, part STRING|BINARY, position INT, length INT = -1",
        "With a part written over it",
        |c| {
            let (head, text) = (
                c.kernel("before", vec![c.arg(2)], Type::Int, rows!(|position: i32| position.wrapping_sub(1))),
                c.args[0].copied()?,
            );
            let sizes = vec![c.arg(2), c.arg(3), c.call("length", [c.args[1].copied()?])?];
            let tail = c.kernel(
                "after",
                sizes,
                Type::Int,
                rows!(|position: i32, given: i32, own: i32| position.wrapping_add(if given < 0 { own } else { given })),
            );
            c.call("concat", [c.call("left", [text, head])?, c.arg(1), c.call("substring", [c.arg(0), tail])?])
        },
    ),
    def(
        "trim ltrim rtrim",
        "characters STRING, text STRING?",
        "Without spaces at the ends; given two, the second without the first's characters",
        |c| {
            c.args.reverse();
            trim(c)
        },
    ),
    def("btrim", "text STRING, characters STRING?", "Without spaces, or those characters, at both ends", trim),
    def("lpad rpad", "text STRING|BINARY, length INT, padding STRING|BINARY?", "Padded or cut to the length", pad),
    def("repeat", "text STRING, times INT", "The text over and over", |c| {
        c.map(
            Type::String,
            rows!(|text: &str, times: i32| check_size(times.max(0) as usize, text.len())
                .map(|()| text.repeat(times.max(0) as usize))),
        )
    }),
    def("space", "count INT", "That many spaces", |c| c.call("repeat", [Typed::string(" "), c.arg(0)])),
    def("reverse", "value STRING|ARRAY", "The characters or elements backwards", |c| match c.ty(0) {
        Type::String => c.map(Type::String, text!(|out, text: &str| out.extend(text.chars().rev()))),
        _ => array::reverse(c),
    }),
    def("ascii", "text STRING", "The code of the first character", |c| {
        c.map(Type::Int, rows!(|text: &str| text.chars().next().map_or(0, |first| first as i32)))
    }),
    def("chr char", "code BIGINT", "The character with that code, modulo 256", |c| {
        c.map(Type::String, text!(|out, code: i64| out.extend((code >= 0).then_some(char::from(code as u8)))))
    }),
    def("elt", "n INT, value STRING|BINARY, more STRING|BINARY...", "The nth value", |c| {
        let ty = if c.args[1..].iter().all(|arg| arg.ty == Type::Binary) { Type::Binary } else { Type::String };
        (1..c.args.len()).try_for_each(|at| c.cast_arg(at, &ty))?;
        // A CASE with an operand evaluates it once, which matters for a random n.
        let branch = |(n, value): (i32, &Typed)| (Box::new(Typed::int(n).expr), Box::new(value.expr.clone()));
        let branches = (1..).zip(&c.args[1..]).map(branch).collect();
        let (n, otherwise) = (Box::new(c.arg(0).expr), Box::new(Typed::null(ty.clone()).expr));
        Ok(Typed::new(Expr::Case(Case::new(Some(n), branches, Some(otherwise))), ty))
    }),
    def(
        "mask",
        "str STRING, upperChar STRING = 'X', lowerChar STRING = 'x', digitChar STRING = 'n', otherChar STRING = NULL",
        "With each kind of character replaced; NULL keeps that kind",
        |c| {
            let masks: Vec<Option<char>> = (1..5).map(|index| mask_character(c, index)).collect::<Result<_>>()?;
            let kind = |letter: char| {
                [letter.is_uppercase(), letter.is_lowercase(), letter.is_numeric(), true].iter().position(|is| *is)
            };
            c.map(
                Type::String,
                text!(|out, text: &str| out
                    .extend(text.chars().map(|letter| kind(letter).and_then(|kind| masks[kind]).unwrap_or(letter)))),
            )
        },
    ),
];

#[inline]
pub(super) fn count(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().count() }
}

/// The byte offset of a character, or the length if there are fewer.
pub(super) fn offset(text: &str, characters: usize) -> usize {
    text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at)
}

#[inline]
fn recase(out: &mut String, text: &str, in_ascii: fn(&mut str), in_unicode: fn(&str) -> String) {
    if text.is_ascii() {
        out.push_str(text);
        in_ascii(out);
    } else {
        *out = in_unicode(text);
    }
}

#[inline]
fn window(size: usize, position: i32, length: i32) -> Range<usize> {
    let size = size as i64;
    let start = i64::from(position) + if position < 0 { size } else { -i64::from(position > 0) };
    let end = (start + i64::from(length)).clamp(0, size);
    start.clamp(0, end) as usize..end as usize
}

#[inline]
fn substring(text: &str, position: i32, length: i32) -> &str {
    let size = count(text);
    let Range { start, end } = window(size, position, length);
    if size == text.len() { &text[start..end] } else { &text[offset(text, start)..offset(text, end)] }
}

fn concat(c: &mut Call) -> Result<Typed> {
    if c.args.iter().any(|arg| matches!(arg.ty, Type::Array(_))) {
        return array::concat(c);
    }
    if let Some(nested) = c.args.iter().position(|arg| arg.ty.is_nested()) {
        return Err(c.mismatch(nested, "a string, binary or an array"));
    }
    if !c.args.is_empty() && c.args.iter().all(|arg| arg.ty == Type::Binary) {
        let join = |a: Typed, b: Typed| {
            c.kernel("concat", vec![a, b], Type::Binary, rows!(|a: &[u8], b: &[u8]| [a, b].concat()))
        };
        return Ok(c.args[1..].iter().cloned().fold(c.arg(0), join));
    }
    c.args = c.cast_all(c.args.clone(), &Type::String)?;
    c.map(Type::String, |args: &Args| {
        let mut cursor = args.cursor();
        let parts = args.args.iter().map(|_| cursor.read::<&str>()).collect::<Result<Vec<_>>>()?;
        let (mut out, mut joined): (Text, _) = (new_builder(args.rows), String::new());
        for row in 0..args.rows {
            if cursor.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                out.push_null();
                continue;
            }
            joined.clear();
            joined.extend(parts.iter().map(|(part, mask)| part.value(row & mask)));
            out.push(&joined)?;
        }
        out.finish(args.out)
    })
}

fn join_present(args: &Args) -> Result<ArrayRef> {
    let mut out: Text = new_builder(args.rows);
    let (mut joined, separators) = (String::new(), args.array(0).as_string_view());
    // A plain string is read as a list of one.
    let parts: Vec<_> = args.args[1..]
        .iter()
        .map(|arg| {
            (
                arg,
                arg.array.as_list_opt::<i32>().map_or(&arg.array, |list| list.values()).as_string_view(),
                Range::column(&arg.array),
            )
        })
        .collect();
    for row in 0..args.rows {
        let at = args.args[0].index(row);
        if separators.is_null(at) {
            out.push_null();
            continue;
        }
        joined.clear();
        let mut separator = "";
        for (arg, texts, offsets) in &parts {
            let index = arg.index(row);
            let items = offsets.as_ref().map_or(index..index + 1, |offsets| {
                if arg.array.is_null(index) { 0..0 } else { <Range<usize> as In>::get(offsets, index) }
            });
            for item in items.filter(|item| texts.is_valid(*item)) {
                joined.extend([separator, texts.value(item)]);
                separator = separators.value(at);
            }
        }
        out.push(&joined)?;
    }
    out.finish(args.out)
}

fn trim(c: &mut Call) -> Result<Typed> {
    let (start, end) = (c.name != "rtrim", c.name != "ltrim");
    fn strip(text: &str, start: bool, end: bool, unwanted: impl Fn(char) -> bool + Copy) -> &str {
        let text = if start { text.trim_start_matches(unwanted) } else { text };
        if end { text.trim_end_matches(unwanted) } else { text }
    }
    match c.args.len() {
        1 => c.map(Type::String, rows!(|text: &str| strip(text, start, end, |letter| letter == ' '))),
        _ => c.map(
            Type::String,
            rows!(|text: &str, unwanted: &str| strip(text, start, end, |letter| unwanted.contains(letter))),
        ),
    }
}

fn pad(c: &mut Call) -> Result<Typed> {
    let on_left = c.name == "lpad";
    let is_binary = c.ty(0) == Type::Binary && c.args.get(2).is_none_or(|padding| padding.ty == Type::Binary);
    if c.args.len() == 2 {
        c.args.push(Typed::string(if is_binary { "\0" } else { " " }));
    }
    if is_binary {
        return c.map(
            Type::Binary,
            rows!(|bytes: &[u8], length: i32, padding: &[u8]| {
                let length = length.max(0) as usize;
                check_size(length, 1)?;
                let kept = &bytes[..length.min(bytes.len())];
                let fill: Vec<u8> = padding.iter().copied().cycle().take(length - kept.len()).collect();
                ok(if on_left { [&fill, kept].concat() } else { [kept, &fill].concat() })
            }),
        );
    }
    c.cast_arg(0, &Type::String)?;
    c.cast_arg(2, &Type::String)?;
    c.map(
        Type::String,
        text!(|out, text: &str, length: i32, padding: &str| {
            check_size(length.max(0) as usize, padding.len().min(4))?;
            let kept = substring(text, 1, length);
            let (before, after) = if on_left { ("", kept) } else { (kept, "") };
            out.push_str(before);
            out.extend(padding.chars().cycle().take(length.max(0) as usize - count(kept)));
            out.push_str(after);
        }),
    )
}

fn mask_character(c: &Call, index: usize) -> Result<Option<char>> {
    let one = |text: String| {
        text.parse().map_err(|_| {
            Error::new("DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE", format!("The mask '{text}' is not one character."))
        })
    };
    c.constant_text(index)?.map(one).transpose()
}
