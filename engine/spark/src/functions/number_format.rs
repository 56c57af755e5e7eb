//! Numbers to and from text by formats such as `$9,990.00MI`.

use super::{Call, Function, def};
use crate::error::bail;
use crate::kernel::{ok, rows};
use crate::typed::Typed;
use crate::values::decimal::{self, Rounding};
use crate::{Error, Result, Type};

pub(super) const FUNCTIONS: &[Function] = &[
    def(
        "to_number try_to_number",
        "text STRING, format STRING",
        "The decimal that the text spells in the format",
        |c| {
            let Some(format) = NumberFormat::of(c)? else { return Ok(Typed::null(Type::Decimal(10, 0))) };
            let is_try = c.name == "try_to_number";
            c.map(
                Type::Decimal(format.whole_digits() + format.scale, format.scale),
                rows!(|text: &str, spelt: &str| match format.read(text) {
                    None if !is_try => Err(Error::new(
                        "INVALID_FORMAT.MISMATCH_INPUT",
                        format!("'{text}' does not match the format '{spelt}'.")
                    )),
                    value => ok(value),
                }),
            )
        },
    ),
    def("to_char to_varchar", "x DECIMAL, format STRING", "The number in the format", |c| {
        let (Some(format), Some((_, scale))) = (NumberFormat::of(c)?, c.ty(0).as_decimal()) else {
            return Ok(Typed::null(Type::String));
        };
        c.map(Type::String, rows!(|value: i128| format.write(value, scale)))
    }),
];

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    None,
    /// `S`: plus or minus.
    Either,
    /// `MI`: minus alone.
    Minus,
    /// `PR`: angle brackets.
    Brackets,
}

struct NumberFormat {
    sign: Sign,
    sign_leads: bool,
    dollar: bool,
    /// Of `0`, `9` and `,`.
    whole: String,
    has_point: bool,
    scale: u8,
}

impl NumberFormat {
    fn of(c: &Call) -> Result<Option<Self>> {
        let Some(spelt) = c.constant_text(1)? else { return Ok(None) };
        match Self::parse(&spelt.to_uppercase().replace('G', ",").replace('D', ".")) {
            Some(format) => Ok(Some(format)),
            None => bail!(
                "INVALID_FORMAT.UNEXPECTED_TOKEN",
                "'{spelt}' is not a number format, such as 'S$9,990.00' or '999MI'."
            ),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let signs = [("S", Sign::Either), ("MI", Sign::Minus), ("PR", Sign::Brackets)];
        let leading = signs[..2].iter().find_map(|(mark, sign)| Some((text.strip_prefix(mark)?, *sign, true)));
        let trailing = || signs.iter().find_map(|(mark, sign)| Some((text.strip_suffix(mark)?, *sign, false)));
        let (text, sign, sign_leads) = leading.or_else(trailing).unwrap_or((text, Sign::None, false));
        let digits = text.strip_prefix('$').unwrap_or(text);
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let all_digits = |text: &str| text.bytes().all(|byte| b"09".contains(&byte));
        let count = digits.matches(['0', '9']).count();
        let groups_are_whole = whole.is_empty() || whole.split(',').all(|group| !group.is_empty() && all_digits(group));
        (groups_are_whole && all_digits(fraction) && (1..=38).contains(&count)).then(|| Self {
            sign,
            sign_leads,
            dollar: digits.len() < text.len(),
            whole: whole.to_owned(),
            has_point: digits.contains('.'),
            scale: fraction.len() as u8,
        })
    }

    fn whole_digits(&self) -> u8 {
        self.whole.matches(['0', '9']).count() as u8
    }

    fn read(&self, text: &str) -> Option<i128> {
        let text: String = text.split_whitespace().collect();
        let marked = |mark: char| if self.sign_leads { text.strip_prefix(mark) } else { text.strip_suffix(mark) };
        let negative = match self.sign {
            Sign::None => None,
            Sign::Brackets => text.strip_prefix('<').and_then(|inner| inner.strip_suffix('>')),
            _ => marked('-'),
        };
        let unsigned = negative.or(marked('+').filter(|_| self.sign == Sign::Either)).unwrap_or(&text);
        let digits = if self.dollar { unsigned.strip_prefix('$')? } else { unsigned };
        let (whole, fraction) = digits.split_once('.').filter(|_| self.has_point).unwrap_or((digits, ""));
        let (mut given, mut fits) = (whole.rsplit(','), fraction.len() <= self.scale.into());
        for expected in self.whole.rsplit(',') {
            let length = given.next().map_or(0, str::len);
            fits &= if expected.starts_with('0') { length == expected.len() } else { length <= expected.len() };
        }
        let plain = format!("{}.{fraction}", whole.replace(',', ""));
        (fits && given.next().is_none() && plain.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'))
            .then_some(())?;
        decimal::parse(&plain, self.scale.into(), Rounding::Floor)
            .map(|value| if negative.is_some() { -value } else { value })
    }

    fn write(&self, value: i128, scale: u8) -> String {
        let mut plain = String::new();
        decimal::write_plain(&mut plain, value.abs(), scale);
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let (room, places) = (usize::from(self.whole_digits()), usize::from(self.scale));
        let (whole, fraction) = match whole.len() > room || fraction.len() > places {
            true => ("#".repeat(room), "#".repeat(places)),
            false if value == 0 && room > 0 => (format!("{:>room$}", 0), format!("{fraction:0<places$}")),
            false => (format!("{whole:>room$}"), format!("{fraction:0<places$}")),
        };
        let (mut body, mut digits, mut zero_fills) = (String::new(), whole.chars(), self.whole.starts_with('0'));
        for (at, slot) in self.whole.char_indices() {
            if slot == ',' {
                zero_fills = self.whole[at + 1..].starts_with('0');
                body.push(if body.ends_with(' ') { ' ' } else { ',' });
            } else {
                body.extend(digits.next().map(|digit| if digit == ' ' && zero_fills { '0' } else { digit }));
            }
        }
        if self.has_point {
            body = body + if places == 0 { " " } else { "." } + &fraction;
        }
        let (open, close) = match (self.sign, value < 0) {
            (Sign::None, _) => ("", ""),
            (Sign::Brackets, negative) => {
                if negative {
                    ("<", ">")
                } else {
                    ("", "  ")
                }
            }
            (sign, negative) => {
                let mark = if negative {
                    "-"
                } else if sign == Sign::Either {
                    "+"
                } else {
                    " "
                };
                if self.sign_leads { (mark, "") } else { ("", mark) }
            }
        };
        // A leading sign moves up to the first digit, unless a dollar sign is in its way.
        let (spaces, body) = body.split_at(if self.dollar { 0 } else { body.len() - body.trim_start().len() });
        [spaces, open, if self.dollar { "$" } else { "" }, body, close].concat()
    }
}
