//! Values as text: Spark's cast to a string, and JSON.

use super::pattern::Pattern;
use super::{Zone, datetime_text, decimal, interval, json, number_text, put};
use crate::ast::IntervalValue;
use crate::kernel::In;
use crate::{Error, Result, Settings, Type};
use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::IntervalMonthDayNano;
use base64::Engine;
use mlv_api::CellFormat;
use std::ops::Range;

/// Appends the value at a position.
pub(crate) type Writer<'a> = Box<dyn Fn(usize, &mut String) + 'a>;

/// How `to_json` and its kin spell what JSON has no type for. `None` is as a cast to a string.
#[derive(Default)]
pub(crate) struct JsonStyle {
    pub date: Option<Pattern>,
    pub timestamp: Option<Pattern>,
    pub timestamp_ntz: Option<Pattern>,
    pub omit_null_fields: bool,
}

/// One cell a row, with `None` for NULL.
pub fn render_cells(
    array: &ArrayRef,
    ty: &Type,
    format: CellFormat,
    settings: &Settings,
) -> Result<Vec<Option<String>>> {
    let style = JsonStyle::default();
    let write = match format {
        CellFormat::Text => text_writer(array, ty, settings.zone())?,
        CellFormat::Json => json_writer(array, ty, settings.zone(), &style)?,
    };
    let nulls = array.logical_nulls();
    let cell = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| written(&write, row));
    Ok((0..array.len()).map(cell).collect())
}

pub(crate) fn written(write: &Writer, row: usize) -> String {
    let mut text = String::new();
    write(row, &mut text);
    text
}

fn each<'a, T: In<'a> + 'a>(array: &'a ArrayRef, write: impl Fn(&mut String, T) + 'a) -> Result<Writer<'a>> {
    let column = Option::<T>::column(array)
        .ok_or_else(|| Error::internal(format_args!("cannot print {}", array.data_type())))?;
    Ok(Box::new(move |row, out| match Option::<T>::get(&column, row) {
        Some(value) => write(out, value),
        None => out.push_str("null"),
    }))
}

fn write_joined(
    out: &mut String,
    [open, between, close]: [&str; 3],
    items: impl Iterator<Item = usize>,
    write: impl Fn(usize, &mut String),
) {
    out.push_str(open);
    for (count, item) in items.enumerate() {
        if count > 0 {
            out.push_str(between);
        }
        write(item, out);
    }
    out.push_str(close);
}

pub(crate) fn text_writer<'a>(array: &'a ArrayRef, ty: &'a Type, zone: Zone) -> Result<Writer<'a>> {
    use crate::kernel::Slot;
    match ty {
        Type::Null => each(array, |_, _: Slot| {}),
        Type::Boolean => each(array, |out, value: bool| put!(out, "{value}")),
        Type::Byte => each(array, |out, value: i8| put!(out, "{value}")),
        Type::Short => each(array, |out, value: i16| put!(out, "{value}")),
        Type::Int => each(array, |out, value: i32| put!(out, "{value}")),
        Type::Long => each(array, |out, value: i64| put!(out, "{value}")),
        Type::Float => each(array, number_text::write_float),
        Type::Double => each(array, number_text::write_double),
        Type::Decimal(_, scale) => each(array, |out, value| decimal::write(out, value, *scale)),
        Type::String => each(array, |out, value: &str| out.push_str(value)),
        Type::Binary => each(array, |out, value: &[u8]| out.push_str(&String::from_utf8_lossy(value))),
        Type::Date => each(array, datetime_text::write_date),
        Type::Timestamp => each(array, move |out, value| datetime_text::write_local(out, zone.to_local(value))),
        Type::TimestampNtz => each(array, datetime_text::write_local),
        Type::YearMonth(..) => each(array, |out, months: i32| interval::write_ansi(out, months.into(), ty)),
        Type::DayTime(..) => each(array, |out, micros| interval::write_ansi(out, micros, ty)),
        Type::Calendar => each(array, |out, IntervalMonthDayNano { months, days, nanoseconds: micros }| {
            interval::write_calendar(out, IntervalValue { months, days, micros });
        }),
        Type::Array(element) => {
            let write = text_writer(array.as_list::<i32>().values(), element, zone)?;
            each(array, move |out, items: Range<usize>| write_joined(out, ["[", ", ", "]"], items, &write))
        }
        Type::Map(key, value) => {
            let (key, value) =
                (text_writer(array.as_map().keys(), key, zone)?, text_writer(array.as_map().values(), value, zone)?);
            each(array, move |out, entries: Range<usize>| {
                write_joined(out, ["{", ", ", "}"], entries, |at, out| {
                    key(at, out);
                    out.push_str(" -> ");
                    value(at, out);
                });
            })
        }
        Type::Struct(fields) => {
            let columns = array.as_struct().columns().iter().zip(fields.iter());
            let writers: Vec<_> =
                columns.map(|(column, field)| text_writer(column, &field.ty, zone)).collect::<Result<_>>()?;
            each(array, move |out, Slot(row)| {
                write_joined(out, ["{", ", ", "}"], 0..writers.len(), |at, out| writers[at](row, out))
            })
        }
    }
}

/// Like [`text_writer`], but with dates and timestamps in the style's patterns.
pub(crate) fn styled_writer<'a>(
    array: &'a ArrayRef,
    ty: &'a Type,
    zone: Zone,
    style: &'a JsonStyle,
) -> Result<Writer<'a>> {
    match (ty, style) {
        (Type::Date, JsonStyle { date: Some(pattern), .. }) => {
            each(array, |out, days: i32| pattern.write(out, super::calendar::join(days, 0).unwrap_or(0), Zone::UTC))
        }
        (Type::Timestamp, JsonStyle { timestamp: Some(pattern), .. }) => {
            each(array, move |out, at| pattern.write(out, at, zone))
        }
        (Type::TimestampNtz, JsonStyle { timestamp_ntz: Some(pattern), .. }) => {
            each(array, |out, at| pattern.write(out, at, Zone::UTC))
        }
        _ => text_writer(array, ty, zone),
    }
}

pub(crate) fn json_writer<'a>(
    array: &'a ArrayRef,
    ty: &'a Type,
    zone: Zone,
    style: &'a JsonStyle,
) -> Result<Writer<'a>> {
    use crate::kernel::Slot;
    match ty {
        Type::Null | Type::Boolean | Type::Decimal(..) => text_writer(array, ty, zone),
        _ if ty.is_integral() => text_writer(array, ty, zone),
        Type::String => each(array, json::write_string),
        Type::Binary => {
            each(array, |out, bytes: &[u8]| put!(out, "\"{}\"", base64::prelude::BASE64_STANDARD.encode(bytes)))
        }
        Type::Array(element) => {
            let write = json_writer(array.as_list::<i32>().values(), element, zone, style)?;
            each(array, move |out, items: Range<usize>| write_joined(out, ["[", ",", "]"], items, &write))
        }
        Type::Map(key, value) => {
            let key = text_writer(array.as_map().keys(), key, zone)?;
            let value = json_writer(array.as_map().values(), value, zone, style)?;
            each(array, move |out, entries: Range<usize>| {
                write_joined(out, ["{", ",", "}"], entries, |at, out| {
                    write_member(out, &written(&key, at), &value, at)
                });
            })
        }
        Type::Struct(fields) => {
            let columns = array.as_struct().columns();
            let writers: Vec<_> = columns
                .iter()
                .zip(fields.iter())
                .map(|(c, f)| json_writer(c, &f.ty, zone, style))
                .collect::<Result<_>>()?;
            let nulls: Vec<_> =
                columns.iter().map(|column| column.logical_nulls().filter(|_| style.omit_null_fields)).collect();
            each(array, move |out, Slot(row)| {
                let shown = (0..fields.len()).filter(|at| nulls[*at].as_ref().is_none_or(|nulls| nulls.is_valid(row)));
                write_joined(out, ["{", ",", "}"], shown, |at, out| {
                    write_member(out, &fields[at].name, &writers[at], row)
                });
            })
        }
        _ => {
            let write = styled_writer(array, ty, zone, style)?;
            each(array, move |out, Slot(row)| match written(&write, row) {
                number if ty.is_floating() && number.ends_with(|c: char| c.is_ascii_digit()) => out.push_str(&number),
                text => json::write_string(out, &text),
            })
        }
    }
}

fn write_member(out: &mut String, name: &str, value: &Writer, row: usize) {
    json::write_string(out, name);
    out.push(':');
    value(row, out);
}
