//! The narrowest type that holds a column's text and loses nothing of it.

use super::{TextRules, unread_rows};
use crate::error::Result;
use arrow::array::StringViewArray;
use mlv_spark::Type;

/// In Spark's order of preference.
const INFERRED: [Type; 8] = [
    Type::Int,
    Type::Long,
    Type::Decimal(20, 0),
    Type::Decimal(38, 0),
    Type::Double,
    Type::Date,
    Type::Timestamp,
    Type::Boolean,
];
const DOUBLE: usize = 4;
const TIMESTAMP: usize = 6;

#[derive(Clone, Copy, Default)]
pub(in crate::load) struct Inference {
    /// A place in [`INFERRED`], or just past it for text. `None` until there is a value.
    rank: Option<usize>,
    /// Some whole number has more digits than a double keeps.
    is_long: bool,
}

/// A double keeps any 15 digits, and the 17 that one prints for itself.
pub(in crate::load) fn is_exact_as_double(text: &str) -> bool {
    let digits = |text: &str| -> String {
        text.split(['e', 'E']).next().unwrap_or_default().replace(['-', '+', '.'], "").trim_matches('0').into()
    };
    let is_short = text.len() <= 15 && !text.contains(['e', 'E']);
    is_short
        || text.parse::<f64>().is_ok_and(|number| {
            digits(&format!("{number:e}")) == digits(text)
                || (digits(text).len() <= 17 && digits(&format!("{number:.16e}")) == digits(text))
        })
}

/// A postcode or a telephone number, which a number would change.
fn is_code(text: &str) -> bool {
    matches!(text.strip_prefix('-').unwrap_or(text).as_bytes(), [b'0', b'0'..=b'9', ..] | [b'+', ..])
}

fn has_nanoseconds(text: &str) -> bool {
    text.rsplit_once('.')
        .is_some_and(|(_, fraction)| fraction.bytes().take_while(u8::is_ascii_digit).skip(6).any(|digit| digit != b'0'))
}

impl Inference {
    pub fn see(&mut self, texts: &StringViewArray, rules: &TextRules) -> Result<()> {
        let values = || texts.iter().flatten().map(str::trim).filter(|text| !text.is_empty());
        if self.rank == Some(INFERRED.len()) || values().next().is_none() {
            return Ok(());
        }
        let mut rank = self.rank.unwrap_or(0);
        while let Some(ty) = INFERRED.get(rank) {
            let looks_right = |text: &str| match ty {
                Type::Boolean => text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false"),
                Type::Date => rules.prefers_dates && (rules.has_format(ty) || text.len() <= "yyyy-mm-dd".len()),
                Type::Timestamp => !has_nanoseconds(text),
                // Java reads 5f and 5d as numbers, which in a file are codes.
                Type::Double => {
                    !is_code(text)
                        && !text.ends_with(['d', 'D', 'f', 'F'])
                        && rules.plain_number(text, ty).is_some_and(|text| is_exact_as_double(&text))
                }
                _ => !is_code(text) && !text.contains([rules.decimal_mark.unwrap_or('.'), 'e', 'E']),
            };
            if values().all(looks_right) && unread_rows(texts, &rules.read(texts, ty)?).next().is_none() {
                break;
            }
            rank += 1;
        }
        self.merge(Self {
            rank: Some(rank),
            is_long: (1..DOUBLE).contains(&rank) && values().any(|text| text.len() > 15),
        });
        Ok(())
    }

    pub fn merge(&mut self, other: Self) {
        self.is_long |= other.is_long;
        self.rank = match (self.rank.min(other.rank), self.rank.max(other.rank)) {
            (Some(low), Some(high)) => {
                let widens = low == high
                    || high < DOUBLE
                    || (high == DOUBLE && !self.is_long)
                    || (high == TIMESTAMP && low + 1 == high);
                Some(if widens { high } else { INFERRED.len() })
            }
            (_, known) => known,
        };
    }

    pub fn conclusion(&self) -> Type {
        self.rank.and_then(|rank| INFERRED.get(rank)).cloned().unwrap_or(Type::String)
    }
}
