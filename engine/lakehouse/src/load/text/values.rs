//! Typed columns from text as people write it. A value is read only where it has one reading.

use crate::error::{Error, Result, bail};
use arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{is_not_null, nullif};
use mlv_spark::{Settings, TextReader, Type};
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

pub(in crate::load) const AMBIGUOUS_DATE: &str = "MLV_AMBIGUOUS_DATE";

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

#[derive(Debug, Clone)]
pub(in crate::load) struct TextRules {
    reader: TextReader,
    /// With `timestampNTZFormat` as its pattern.
    zoneless_reader: Option<TextReader>,
    /// Words for NaN and the infinities, each with the usual one.
    special_numbers: Vec<(String, &'static str)>,
    pub prefers_dates: bool,
    /// Reads the dates that no pattern fits, where some come in the standard spelling whatever the options say.
    pub standard: Option<Box<TextRules>>,
    has_date_format: bool,
    has_timestamp_format: bool,
    /// The decimal mark of the locale, if one was given.
    pub(super) decimal_mark: Option<char>,
}

/// Reads one column of one file.
pub(in crate::load) struct ColumnReader {
    pub ty: Type,
    /// Which of day and month comes first, once a date has shown it.
    date_order: OnceLock<&'static [&'static str]>,
}

impl TextRules {
    pub fn new(settings: &Settings) -> Self {
        Self {
            reader: TextReader::new(settings),
            zoneless_reader: None,
            special_numbers: Vec::new(),
            prefers_dates: true,
            standard: None,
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
        if key == "timestampNTZFormat" {
            self.zoneless_reader.insert(self.reader.clone()).set_option("timestampFormat", value)?;
        }
        let special = [("nanValue", "NaN"), ("positiveInf", "Infinity"), ("negativeInf", "-Infinity")]
            .into_iter()
            .find(|(name, _)| *name == key);
        self.special_numbers.extend(special.map(|(_, usual)| (value.to_owned(), usual)));
        self.has_date_format |= key == "dateFormat";
        self.has_timestamp_format |= key == "timestampFormat";
        Ok(self.reader.set_option(key, value).map(drop)?)
    }

    pub(super) fn has_format(&self, ty: &Type) -> bool {
        if *ty == Type::Date {
            self.has_date_format
        } else {
            self.has_timestamp_format || (*ty == Type::TimestampNtz && self.zoneless_reader.is_some())
        }
    }

    /// In the standard spelling, or in the one that the options give. Anything else is NULL.
    pub(super) fn read(&self, texts: &StringViewArray, ty: &Type) -> Result<ArrayRef> {
        let is_standard = if ty.is_datetime() {
            texts.iter().flatten().all(is_iso_date)
        } else {
            self.decimal_mark.is_none() && self.special_numbers.is_empty()
        };
        let reader = self.zoneless_reader.as_ref().filter(|_| *ty == Type::TimestampNtz).unwrap_or(&self.reader);
        if is_standard {
            let values = reader.read(&(Arc::new(texts.clone()) as ArrayRef), ty)?;
            if values.null_count() == texts.null_count() {
                return Ok(values);
            }
        }
        let prepared: StringViewArray = match ty {
            _ if ty.is_numeric() => texts.iter().map(|text| self.plain_number(text?, ty)).collect(),
            _ if ty.is_datetime() && !self.has_format(ty) => {
                texts.iter().map(|text| text.filter(|text| is_iso_date(text.trim()))).collect()
            }
            _ => texts.clone(),
        };
        Ok(reader.read(&(Arc::new(prepared) as ArrayRef), ty)?)
    }

    pub(super) fn plain_number<'a>(&self, text: &'a str, ty: &Type) -> Option<Cow<'a, str>> {
        if let Some((_, usual)) = self.special_numbers.iter().find(|(word, _)| word == text) {
            return Some((*usual).into());
        }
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
    if let [_, _, _, _, b'-', _, _, b'-', _, b'0'..=b'9'] = text.as_bytes() {
        return true;
    }
    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, "0"));
    date.find('-') == Some(4) && date.matches('-').count() == 2 && time.starts_with(|c: char| c.is_ascii_digit())
}

fn either(first: &ArrayRef, second: &ArrayRef) -> Result<ArrayRef> {
    Ok(zip(&is_not_null(first)?, first, second)?)
}

/// The rows that hold more than blanks, yet gave no value.
pub(in crate::load) fn unread_rows<'a>(
    texts: &'a StringViewArray,
    values: &'a ArrayRef,
) -> impl Iterator<Item = usize> + 'a {
    let suspects = if values.null_count() == texts.null_count() { 0 } else { texts.len() };
    (0..suspects).filter(|row| values.is_null(*row) && texts.is_valid(*row) && !texts.value(*row).trim().is_empty())
}

impl ColumnReader {
    pub fn new(ty: Type) -> Self {
        Self { ty, date_order: OnceLock::new() }
    }

    /// Text that is no value of the type gives NULL.
    pub fn read(&self, texts: &StringViewArray, rules: &TextRules) -> Result<ArrayRef> {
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
        } else if let (Some(standard), true) = (&rules.standard, rules.has_format(ty)) {
            return either(&values, &standard.read(texts, ty)?);
        } else if !ty.is_datetime() || rules.has_format(ty) {
            return Ok(values);
        }
        let unread = |values: &ArrayRef| nullif(texts, &is_not_null(values)?);
        values = either(&values, &rules.read_spelt(&unread(&values)?, ty, CLEAR_DATES)?)?;
        let rest = unread(&values)?;
        if let Some(order) = self.date_order.get() {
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
        // Another thread may have settled it meanwhile.
        match order.map(|order| (*self.date_order.get_or_init(|| order), order)) {
            Some((settled, own)) if settled != own => either(&values, &rules.read_spelt(&rest, ty, settled)?),
            _ => either(&values, &chosen),
        }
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
