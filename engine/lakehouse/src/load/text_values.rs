//! Typed columns from text as people write it. A value is read only where it has one reading.

use crate::error::{Error, Result, bail};
use arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{is_not_null, nullif};
use mlv_spark::{Settings, TextReader, Type};
use std::borrow::Cow;
use std::sync::Arc;

pub(super) const AMBIGUOUS_DATE: &str = "MLV_AMBIGUOUS_DATE";

const CLEAR_DATES: &[&str] = &[
    "yyyy/M/d",
    "yyyy.M.d",
    "yyyyMMdd",
    "d.M.yyyy",
    "d-MMM-yyyy",
    "d MMM yyyy",
    "d MMMM yyyy",
    "MMM d[,] yyyy",
    "MMMM d[,] yyyy",
];
const DAY_FIRST: &[&str] = &["d/M/yyyy", "d-M-yyyy"];
const MONTH_FIRST: &[&str] = &["M/d/yyyy", "M-d-yyyy"];
const TIMES: &[&str] = &["[ H:mm[:ss[.SSSSSS]]]", " h:mm[:ss] a"];

const DECIMAL_POINT_LOCALES: &[&str] = &["en", "us", "ja", "zh", "ko", "he", "hi", "th", "de-ch", "es-mx", "es-us"];
const DECIMAL_COMMA_LOCALES: &[&str] = &[
    "bg", "cs", "da", "de", "el", "es", "fi", "fr", "hr", "hu", "id", "it", "nb", "nl", "no", "pl", "pt", "ro", "ru",
    "sk", "sl", "sv", "tr", "uk", "vi",
];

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

#[derive(Debug, Clone)]
pub(super) struct TextRules {
    reader: TextReader,
    has_date_format: bool,
    has_timestamp_format: bool,
    /// The decimal mark of the locale, if one was given.
    decimal_mark: Option<char>,
}

/// Reads one column of one file.
pub(super) struct ColumnReader {
    pub ty: Type,
    /// Which of day and month comes first, once a date has shown it.
    date_order: Option<&'static [&'static str]>,
}

/// The types that a column's values have allowed so far.
#[derive(Clone, Default)]
pub(super) struct Inference(Option<Vec<Type>>);

impl TextRules {
    pub fn new(settings: &Settings) -> Self {
        Self {
            reader: TextReader::new(settings),
            has_date_format: false,
            has_timestamp_format: false,
            decimal_mark: None,
        }
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if key == "locale" {
            let tag = value.to_lowercase().replace('_', "-");
            let is_in = |locales: &[&str]| {
                locales.iter().any(|locale| *locale == tag || Some(*locale) == tag.split('-').next())
            };
            self.decimal_mark = match () {
                () if is_in(DECIMAL_POINT_LOCALES) => Some('.'),
                () if is_in(DECIMAL_COMMA_LOCALES) => Some(','),
                () => bail!(
                    "MLV_INVALID_OPTION",
                    "mlv does not know the locale '{value}'. Use en-US for 1,234.5 or de-DE for 1.234,5."
                ),
            };
        }
        self.has_date_format |= key == "dateFormat";
        self.has_timestamp_format |= key == "timestampFormat";
        Ok(self.reader.set_option(key, value).map(drop)?)
    }

    fn has_format(&self, ty: &Type) -> bool {
        if *ty == Type::Date { self.has_date_format } else { self.has_timestamp_format }
    }

    /// In the standard spelling, or in the one that the options give. Anything else is NULL.
    fn read(&self, texts: &StringViewArray, ty: &Type) -> Result<ArrayRef> {
        let prepared: StringViewArray = match ty {
            _ if ty.is_numeric() => texts.iter().map(|text| self.plain_number(text?, ty)).collect(),
            _ if ty.is_datetime() && !self.has_format(ty) => {
                texts.iter().map(|text| text.filter(|text| is_iso_date(text.trim()))).collect()
            }
            _ => texts.clone(),
        };
        Ok(self.reader.read(&(Arc::new(prepared) as ArrayRef), ty)?)
    }

    fn plain_number<'a>(&self, text: &'a str, ty: &Type) -> Option<Cow<'a, str>> {
        let Some(mark) = self.decimal_mark else {
            // Data frames write a whole number as 3.0 when its column has gaps.
            let whole = text
                .split_once('.')
                .filter(|(_, fraction)| ty.is_integral() && fraction.trim_end().bytes().all(|digit| digit == b'0'));
            return Some(whole.map_or(text, |(whole, _)| whole).into());
        };
        let (whole, fraction) = text.trim().split_once(mark).unwrap_or((text.trim(), ""));
        let groups: Vec<&str> = whole.split(['.', ',', ' ', '\'', '’', '\u{A0}', '\u{202F}']).collect();
        let point = if fraction.is_empty() { "" } else { "." };
        groups[1..].iter().all(|group| group.len() == 3).then(|| format!("{}{point}{fraction}", groups.concat()).into())
    }

    fn read_spelt(&self, texts: &ArrayRef, ty: &Type, dates: &[&str]) -> Result<ArrayRef> {
        let (key, times) = if *ty == Type::Date { ("dateFormat", &[""][..]) } else { ("timestampFormat", TIMES) };
        let (mut reader, mut values) = (self.reader.clone(), arrow::array::new_null_array(&ty.to_arrow(), texts.len()));
        for (date, time) in itertools::iproduct!(dates, times) {
            let unread = nullif(texts, &is_not_null(&values)?)?;
            if unread.null_count() < unread.len() {
                reader.set_option(key, &format!("{date}{time}"))?;
                values = either(&values, &reader.read(&unread, ty)?)?;
            }
        }
        Ok(values)
    }
}

/// A number as a report prints it, such as `(1,234.50)`, where that has one reading. `1,234` has two.
fn respelt_number(text: &str, has_locale: bool) -> Option<String> {
    let text = text.trim();
    let bracketed = text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
    let negative = bracketed.or(text.strip_prefix(['-', '−'])).or(text.strip_suffix('-'));
    let (sign, digits) = negative.map_or(("", text), |digits| ("-", digits));
    if has_locale {
        return Some([sign, digits].concat());
    }
    let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    let groups: Vec<&str> = whole.split(',').collect();
    let is_grouped = (1..=3).contains(&groups[0].len()) && groups[1..].iter().all(|group| group.len() == 3);
    let is_clear = groups.len() == 1 || (is_grouped && (groups.len() > 2 || !fraction.is_empty()));
    is_clear.then(|| [sign, &groups.concat(), fraction].concat())
}

/// A cast also takes a bare year, so it would read a spreadsheet's serial 45123 as one.
fn is_iso_date(text: &str) -> bool {
    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, "0"));
    date.find('-') == Some(4) && date.matches('-').count() == 2 && time.starts_with(|c: char| c.is_ascii_digit())
}

fn either(first: &ArrayRef, second: &ArrayRef) -> Result<ArrayRef> {
    Ok(zip(&is_not_null(first)?, first, second)?)
}

/// The rows that hold more than blanks, yet gave no value.
pub(super) fn unread_rows<'a>(texts: &'a StringViewArray, values: &'a ArrayRef) -> impl Iterator<Item = usize> + 'a {
    let suspects = if values.null_count() == texts.null_count() { 0 } else { texts.len() };
    (0..suspects).filter(|row| values.is_null(*row) && texts.is_valid(*row) && !texts.value(*row).trim().is_empty())
}

impl ColumnReader {
    pub fn new(ty: Type) -> Self {
        Self { ty, date_order: None }
    }

    /// Text that is no value of the type gives NULL.
    pub fn read(&mut self, texts: &StringViewArray, rules: &TextRules) -> Result<ArrayRef> {
        let ty = &self.ty;
        if *ty == Type::String {
            return Ok(Arc::new(texts.clone()));
        }
        if ty.is_nested() {
            return Err(Error::new(
                "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
                format!("Text cannot fill {}. Parse it in a SELECT, with from_json.", ty.sql()),
            ));
        }
        let mut values = rules.read(texts, ty)?;
        if unread_rows(texts, &values).next().is_none() {
            return Ok(values);
        } else if ty.is_numeric() {
            let respelt = texts.iter().map(|text| respelt_number(text?, rules.decimal_mark.is_some())).collect();
            return either(&values, &rules.read(&respelt, ty)?);
        } else if !ty.is_datetime() || rules.has_format(ty) {
            return Ok(values);
        }
        let unread = |values: &ArrayRef| nullif(texts, &is_not_null(values)?);
        values = either(&values, &rules.read_spelt(&unread(&values)?, ty, CLEAR_DATES)?)?;
        let rest = unread(&values)?;
        if let Some(order) = self.date_order {
            return either(&values, &rules.read_spelt(&rest, ty, order)?);
        }
        let (day_first, month_first) =
            (rules.read_spelt(&rest, ty, DAY_FIRST)?, rules.read_spelt(&rest, ty, MONTH_FIRST)?);
        let (order, chosen) = match day_first.null_count().cmp(&month_first.null_count()) {
            std::cmp::Ordering::Less => (Some(DAY_FIRST), day_first),
            std::cmp::Ordering::Greater => (Some(MONTH_FIRST), month_first),
            _ if day_first.to_data() == month_first.to_data() => (None, day_first),
            _ => {
                let example =
                    rest.as_string_view().iter().flatten().find(|text| !text.trim().is_empty()).unwrap_or_default();
                let message =
                    format!("Nothing shows whether dates such as '{example}' put the day or the month first.");
                return Err(Error::new(AMBIGUOUS_DATE, message).with_help(self.advice()));
            }
        };
        self.date_order = order;
        either(&values, &chosen)
    }

    /// The option that would make such text readable.
    pub fn advice(&self) -> &'static str {
        match &self.ty {
            Type::Date => "Give the pattern in FORMAT_OPTIONS, such as 'dateFormat' = 'dd/MM/yyyy'.",
            ty if ty.is_datetime() => {
                "Give the pattern in FORMAT_OPTIONS, such as 'timestampFormat' = 'dd/MM/yyyy HH:mm'."
            }
            ty if ty.is_numeric() => {
                "For 1.234,5 or 1,234.5 set 'locale' in FORMAT_OPTIONS; for a word that means NULL, 'nullValue'."
            }
            _ => "For a word that means NULL, set 'nullValue' in FORMAT_OPTIONS.",
        }
    }
}

impl Inference {
    pub fn see(&mut self, texts: &StringViewArray, rules: &TextRules) -> Result<()> {
        let values = || texts.iter().flatten().map(str::trim).filter(|text| !text.is_empty());
        if values().next().is_none() {
            return Ok(());
        }
        let mut allowed = Vec::new();
        for ty in self.0.take().unwrap_or(INFERRED.to_vec()) {
            let looks_right = match ty {
                Type::Boolean => {
                    values().all(|text| text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false"))
                }
                Type::Date => rules.has_date_format || values().all(|text| text.len() <= "yyyy-mm-dd".len()),
                // Java reads 5f and 5d as numbers, which in a file are codes.
                Type::Double => values().all(|text| !text.ends_with(['d', 'D', 'f', 'F'])),
                Type::Timestamp => true,
                _ => values().all(|text| !text.contains([rules.decimal_mark.unwrap_or('.'), 'e', 'E'])),
            };
            if looks_right && unread_rows(texts, &rules.read(texts, &ty)?).next().is_none() {
                allowed.push(ty);
            }
        }
        self.0 = Some(allowed);
        Ok(())
    }

    pub fn conclusion(&self) -> Type {
        self.0.iter().flatten().next().cloned().unwrap_or(Type::String)
    }
}
