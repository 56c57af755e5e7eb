//! Java's regular expressions, translated for `fancy-regex`.
//!
//! The dialects differ quietly: Java's `\d`, `\w`, `\s` and `(?i)` know only ASCII, its `.` stops at
//! every line end, and its `$` also matches before a final one.

use crate::values::put;
use crate::{Error, Result};
use fancy_regex::{Regex, RegexBuilder};
use regex_automata::{Input, meta};
use std::ops::Range;

const MAX_BACKTRACKS: usize = 1_000_000;
/// Two for each group.
const MAX_SLOTS: usize = 16;
const LINE_ENDS: &str = r"\n\r\x{85}\x{2028}\x{2029}";
const POSIX_CLASSES: &[&str] = &[
    "Alnum", "Alpha", "ASCII", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct", "Space", "Upper",
    "XDigit",
];

pub(super) struct JavaRegex {
    /// For text that does not end a line. It needs no look-ahead for `$`, so it stays a fast automaton.
    plain: Regex,
    before_line_end: Option<Regex>,
    /// The same as `plain`, if that is an automaton. It finds groups without touching counts that threads share.
    automaton: Option<meta::Regex>,
}

/// The span of each group; the first is the whole match.
pub(super) type Groups = Vec<Option<Range<usize>>>;

impl JavaRegex {
    pub fn new(pattern: &str) -> Result<Self> {
        let build = |translated: &str| {
            RegexBuilder::new(translated).backtrack_limit(MAX_BACKTRACKS).build().map_err(|error| {
                Error::new(
                    "INVALID_PARAMETER_VALUE.PATTERN",
                    format!("'{pattern}' is not a regular expression: {error}"),
                )
            })
        };
        let (plain, exact) =
            (translate(pattern, r"\z"), translate(pattern, &format!(r"(?=(?:\r\n|[{LINE_ENDS}])?\z)")));
        let (regex, before_line_end) = (build(&plain)?, (plain != exact).then(|| build(&exact)).transpose()?);
        // The two parsers differ on flags, comments and repeats of repeats, and the automaton's refuses the rest.
        let is_read_alike = ["(?", "++", "*+", "?+", "}+", "{,", "}{", "{0"]
            .iter()
            .all(|part| !plain.replace("(?:", "(").contains(part));
        let has_groups = (2..=MAX_SLOTS / 2).contains(&regex.captures_len());
        let automaton = (is_read_alike && has_groups).then(|| meta::Regex::new(&plain).ok()).flatten();
        Ok(Self { plain: regex, before_line_end, automaton })
    }

    fn for_text(&self, text: &str) -> &Regex {
        self.before_line_end
            .as_ref()
            .filter(|_| text.ends_with(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']))
            .unwrap_or(&self.plain)
    }

    pub fn group_count(&self) -> usize {
        self.plain.captures_len() - 1
    }

    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.plain.capture_names().position(|found| found == Some(name))
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.for_text(text).is_match(text).map_err(gave_up)
    }

    /// Calls `found` with each match from `start` on, until it says to stop. Groups past the whole
    /// match cost time, so they are found only `with_groups`.
    pub fn each_match(
        &self,
        text: &str,
        mut start: usize,
        with_groups: bool,
        mut found: impl FnMut(Range<usize>, &Groups) -> Result<bool>,
    ) -> Result<()> {
        let (regex, mut groups) = (self.for_text(text), Groups::new());
        let automaton = self.automaton.as_ref().filter(|_| with_groups && std::ptr::eq(regex, &self.plain));
        while start <= text.len() {
            let whole = if let Some(automaton) = automaton {
                let slots = &mut [None; MAX_SLOTS][..2 * regex.captures_len()];
                if automaton.search_slots(&Input::new(text).range(start..), slots).is_none() {
                    break;
                }
                groups.clear();
                groups.extend(slots.as_chunks().0.iter().map(|[start, end]| Some((*start)?.get()..(*end)?.get())));
                groups[0].clone()
            } else if with_groups {
                let captures = regex.captures_from_pos(text, start).map_err(gave_up)?;
                groups.clear();
                groups.extend(captures.iter().flat_map(|captures| captures.iter()).map(|group| Some(group?.range())));
                groups.first().cloned().flatten()
            } else {
                regex.find_from_pos(text, start).map_err(gave_up)?.map(|whole| whole.range())
            };
            let Some(whole) = whole else { break };
            // Unlike Rust, Java allows an empty match right after another match.
            start = whole.end
                + if whole.is_empty() { text[whole.end..].chars().next().map_or(1, char::len_utf8) } else { 0 };
            if !found(whole, &groups)? {
                break;
            }
        }
        Ok(())
    }
}

fn gave_up(error: fancy_regex::Error) -> Error {
    Error::new(
        "MLV_REGEX_LIMIT",
        format!(
            "The regular expression backtracks too much on this text ({error}). Avoid nested repeats such as (a+)+."
        ),
    )
}

/// `end` is what stands for `$`.
fn translate(pattern: &str, end: &str) -> String {
    let (mut out, mut rest, mut class_depth, mut flags) = (String::new(), pattern, 0, String::new());
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        match letter {
            '\\' => {
                let was_class = escape(&mut out, &mut rest, end, flags.contains('U'));
                if let Some(after) = rest.strip_prefix('-').filter(|_| was_class && class_depth > 0) {
                    out.push_str(r"\-");
                    rest = after;
                }
            }
            '[' => {
                class_depth += 1;
                let negated = rest.starts_with('^');
                let closes_at_once = rest[negated.into()..].starts_with(']');
                // Java has no [:alpha:], and takes a leading ] for itself.
                out.extend([
                    "[",
                    if negated { "^" } else { "" },
                    if closes_at_once {
                        r"\]"
                    } else if rest.starts_with(':') {
                        ":-:"
                    } else {
                        ""
                    },
                ]);
                rest = &rest[usize::from(negated) + usize::from(closes_at_once || rest.starts_with(':'))..];
            }
            ']' if class_depth > 0 => {
                class_depth -= 1;
                out.push(']');
            }
            '~' if class_depth > 0 => literal(&mut out, letter),
            _ if class_depth > 0 => out.push(letter),
            '(' if rest.starts_with('?') && rest[1..].starts_with(|c: char| "imsxuUd".contains(c)) => {
                let (named, after) = rest[1..].split_at(rest[1..].find([')', ':', '-']).unwrap_or(0));
                flags += named;
                match (named.replace(['u', 'U', 'd'], ""), after.strip_prefix(')')) {
                    (kept, Some(_)) if kept.is_empty() => out.push_str("(?:"),
                    (kept, _) => put!(&mut out, "(?{kept}"),
                }
                rest = after;
            }
            '.' if !flags.contains('s') => put!(&mut out, "[^{LINE_ENDS}]"),
            '$' if flags.contains('m') => put!(&mut out, r"(?=[{LINE_ENDS}]|\z)(?!(?<=\r)\n)"),
            '^' if flags.contains('m') => put!(&mut out, r"(?:\A|(?<=[{LINE_ENDS}]))(?!(?<=\r)\n|\z)"),
            '$' => out.push_str(end),
            _ if !letter.is_ascii() && flags.contains('i') && !flags.contains(['u', 'U']) => {
                put!(&mut out, "(?-i:{letter})")
            }
            _ => out.push(letter),
        }
    }
    out
}

fn literal(out: &mut String, letter: char) {
    put!(out, r"\x{{{:X}}}", u32::from(letter));
}

/// Translates what follows a backslash, and says whether it stood for a class of characters.
fn escape(out: &mut String, rest: &mut &str, end: &str, unicode_classes: bool) -> bool {
    let Some(letter) = rest.chars().next() else {
        out.push('\\');
        return false;
    };
    *rest = &rest[letter.len_utf8()..];
    let negation = if letter.is_uppercase() { "^" } else { "" };
    let class = match letter.to_ascii_lowercase() {
        'd' | 'w' | 's' if unicode_classes => format!(r"\{}", letter.to_ascii_lowercase()),
        'd' => "0-9".into(),
        'w' => "0-9A-Za-z_".into(),
        's' => r"\x20\t\n\x0B\f\r".into(),
        'h' => r"\t\p{Zs}".into(),
        'v' => format!(r"\x0B\f{LINE_ENDS}"),
        'p' => {
            let (name, after) = rest
                .strip_prefix('{')
                .and_then(|inner| inner.split_once('}'))
                .or(rest.split_at_checked(1))
                .unwrap_or_default();
            *rest = after;
            match POSIX_CLASSES.contains(&name) {
                true => format!("[:{}:]", name.to_lowercase()),
                false if name == "InCombiningDiacriticalMarks" => r"\x{300}-\x{36F}".into(),
                false => format!(r"\p{{{}}}", name.strip_prefix("Is").unwrap_or(name)),
            }
        }
        _ => String::new(),
    };
    match letter {
        _ if !class.is_empty() => put!(out, "[{negation}{class}]"),
        'Q' => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            quoted.chars().for_each(|letter| literal(out, letter));
            *rest = after;
        }
        'Z' => out.push_str(end),
        '0' => {
            let (octal, after) =
                rest.split_at(rest.bytes().take(3).take_while(|digit| (b'0'..b'8').contains(digit)).count());
            literal(out, u8::from_str_radix(octal, 8).unwrap_or(0).into());
            *rest = after;
        }
        _ if letter.is_ascii_alphanumeric() => out.extend(['\\', letter]),
        _ => literal(out, letter),
    }
    !class.is_empty()
}
