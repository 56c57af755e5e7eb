//! Java's `String.format` and `DecimalFormat`.

use super::{Call, Function, def};
use crate::kernel::{Args, Builder, Text, check_size, for_rows, new_builder, rows};
use crate::typed::Typed;
use crate::values::decimal::{self, Rounding};
use crate::values::display::{text_writer, written};
use crate::{Error, Result, Type};
use itertools::Itertools;

pub(super) const FUNCTIONS: &[Function] = &[
    def(
        "format_string printf",
        "format STRING, value ANY...",
        "The values in a Java format: `%s`, `%d`, `%f`, `%e`, `%x`, `%o`, `%b` or `%c`",
        format_string,
    ),
    def(
        "format_number",
        "x NUMERIC, placesOrPattern INT|STRING",
        "With thousands separators, or in a pattern such as `#,##0.00`",
        format_number,
    ),
];

pub(super) fn grouped(digits: &str, size: usize) -> String {
    digits.as_bytes().rchunks(size.max(1)).rev().map(String::from_utf8_lossy).join(",")
}

/// The digits before and after the point of a number's text, at that many places.
fn digits_at(number: &str, places: usize, rounding: Rounding) -> Option<(String, String)> {
    let unsigned = number.trim_start_matches('-');
    // Past 38 digits there are only zeros to add, as no number here has more that matter.
    let (scale, value) = (-310..=places.min(38) as i32)
        .rev()
        .find_map(|scale| Some((scale, decimal::parse(unsigned, scale, rounding)?)))?;
    let digits =
        format!("{value:0width$}{}", "0".repeat((places as i32 - scale) as usize), width = scale.max(0) as usize + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    Some((whole.to_owned(), fraction.to_owned()))
}

fn format_number(c: &mut Call) -> Result<Typed> {
    if c.ty(1) == Type::Int {
        c.args[1] = c.kernel(
            "places",
            vec![c.arg(1)],
            Type::String,
            rows!(|places: i32| {
                (places >= 0).then(|| {
                    format!("#,##0{}{}", if places > 0 { "." } else { "" }, "0".repeat(places.min(340) as usize))
                })
            }),
        );
    }
    c.args[0] = match c.ty(0).is_floating() {
        // DecimalFormat breaks ties by the exact binary value.
        true => c.kernel(
            "digits",
            vec![c.cast(c.arg(0), &Type::Double)?],
            Type::String,
            rows!(|x: f64| if x.abs() < 1e15 { format!("{x:.22}") } else { format!("{x:e}") }),
        ),
        false => c.cast(c.arg(0), &Type::String)?,
    };
    c.map(
        Type::String,
        rows!(|number: &str, pattern: &str| decimal_format(number, if pattern.is_empty() { "#,##0" } else { pattern })),
    )
}

fn decimal_format(number: &str, pattern: &str) -> Result<String> {
    let is_digit = |c: char| "#0,.".contains(c);
    if pattern.contains([';', 'E', '\'', '‰', '¤']) {
        return Err(Error::unsupported(format_args!("the number pattern '{pattern}'")));
    }
    let (prefix, rest) = pattern.split_at(pattern.find(is_digit).unwrap_or(pattern.len()));
    let (body, suffix) = rest.split_at(rest.find(|c| !is_digit(c)).unwrap_or(rest.len()));
    let (whole_pattern, fraction_pattern) = body.split_once('.').unwrap_or((body, ""));
    let sign = if number.starts_with('-') { "-" } else { "" };
    let shift = if pattern.contains('%') { 2 } else { 0 };
    let Some((whole, fraction)) = digits_at(number, fraction_pattern.len() + shift, Rounding::HalfEven) else {
        return Ok(if number.contains("inf") { format!("{sign}{prefix}∞{suffix}") } else { "NaN".into() });
    };
    let (whole, fraction) = (whole + &fraction[..shift], &fraction[shift..]);
    let fraction = &fraction[..fraction.trim_end_matches('0').len().max(fraction_pattern.matches('0').count())];
    let keeps_zero = fraction.is_empty() || (!body.contains('0') && !whole_pattern.is_empty());
    let (digits, width) = (whole.trim_start_matches('0'), whole_pattern.matches('0').count().max(keeps_zero.into()));
    let whole = "0".repeat(width.saturating_sub(digits.len())) + digits;
    let whole = whole_pattern.rsplit_once(',').map_or(whole.clone(), |(_, last)| grouped(&whole, last.len()));
    Ok(format!("{sign}{prefix}{whole}{}{fraction}{suffix}", if fraction.is_empty() { "" } else { "." }))
}

fn format_string(c: &mut Call) -> Result<Typed> {
    for index in 1..c.args.len() {
        // Spark hands Java the stored numbers of dates and timestamps.
        c.args[index] = match c.ty(index) {
            Type::Date => c.call("unix_date", [c.arg(index)])?,
            Type::Timestamp => c.call("unix_micros", [c.arg(index)])?,
            _ => continue,
        };
    }
    let (types, zone): (Vec<Type>, _) = (c.args.iter().map(|arg| arg.ty.clone()).collect(), c.env.zone);
    c.map(Type::String, move |args: &Args| {
        let writers: Vec<_> =
            args.args.iter().zip(&types).map(|(arg, ty)| text_writer(&arg.array, ty, zone)).collect::<Result<_>>()?;
        let mut out: Text = new_builder(args.rows);
        for_rows!(args, out, row, |format: &str| {
            let value = |index: usize| {
                let arg = args.args.get(index).filter(|_| index > 0)?;
                let at = arg.index(row);
                Some((
                    (types[index] != Type::Null && arg.array.is_valid(at)).then(|| written(&writers[index], at)),
                    &types[index],
                ))
            };
            out.push(&java_format(format, value)?)?
        });
        out.finish(args.out)
    })
}

/// `value` gives the text and type of an argument, counting from 1.
fn java_format<'a>(format: &str, value: impl Fn(usize) -> Option<(Option<String>, &'a Type)>) -> Result<String> {
    let (mut out, mut rest, mut next, mut latest) = (String::new(), format, 0, 0);
    while let Some((before, after)) = rest.split_once('%') {
        let length = after.find(|c: char| c.is_alphabetic() || c == '%').filter(|at| after.is_char_boundary(at + 1));
        let (spec, conversion, remaining) =
            length.map_or((after, "", ""), |at| (&after[..at], &after[at..=at], &after[at + 1..]));
        let bad = || {
            Error::new(
                "INVALID_PARAMETER_VALUE.PATTERN",
                format!("In '{format}', %{spec}{conversion} has no value of a type that it can show."),
            )
        };
        let (position, flagged) =
            spec.split_once('$').map_or((None, spec), |(position, rest)| (position.parse().ok(), rest));
        let sizes = flagged.trim_start_matches(['-', '+', '0', ',', ' ', '(', '#', '<']);
        let flags = &flagged[..flagged.len() - sizes.len()];
        let (width, precision) = sizes
            .split_once('.')
            .map_or((sizes, None), |(width, precision)| (width, precision.parse::<u16>().ok().map(usize::from)));
        let width = width.parse().unwrap_or(0);
        check_size(width, 1)?;
        let text = match conversion {
            "%" => "%".to_owned(),
            "n" => "\n".to_owned(),
            _ => {
                if !flags.contains('<') {
                    next += usize::from(position.is_none());
                    latest = position.unwrap_or(next);
                }
                let (text, ty) = value(latest).ok_or_else(bad)?;
                convert(text, ty, &conversion.to_lowercase(), flags, width, precision).ok_or_else(bad)?
            }
        };
        let text = if conversion.starts_with(char::is_uppercase) { text.to_uppercase() } else { text };
        let padding = " ".repeat(width.saturating_sub(text.chars().count()));
        out.extend(if flags.contains('-') { [before, &text, &padding] } else { [before, &padding, &text] });
        rest = remaining;
    }
    Ok(out + rest)
}

fn convert(
    text: Option<String>,
    ty: &Type,
    conversion: &str,
    flags: &str,
    width: usize,
    precision: Option<usize>,
) -> Option<String> {
    let cut = |text: &str| -> String { text.chars().take(precision.unwrap_or(usize::MAX)).collect() };
    let Some(text) = text else { return Some(cut(if conversion == "b" { "false" } else { "null" })) };
    let text = if *ty == Type::Float && conversion != "s" {
        f64::from(text.parse::<f32>().ok()?).to_string().replace("inf", "Infinity")
    } else {
        text
    };
    let bits = || Some(text.parse::<i64>().ok()? as u64 & u64::MAX >> (64 - 8 * ty.to_arrow().primitive_width()?));
    let group = |digits: &str| if flags.contains(',') { grouped(digits, 3) } else { digits.to_owned() };
    let point = |(whole, fraction): (String, String)| {
        format!("{}{}{fraction}", group(&whole), if fraction.is_empty() { "" } else { "." })
    };
    let places = precision.unwrap_or(6);
    let (digits, signed) = match conversion {
        "s" => return Some(cut(&text)),
        "b" => return Some(if *ty == Type::Boolean { text } else { "true".into() }),
        "c" if ty.is_integral() => return Some(char::from_u32(text.parse().ok()?)?.into()),
        "x" if ty.is_integral() => (format!("{}{:x}", if flags.contains('#') { "0x" } else { "" }, bits()?), false),
        "o" if ty.is_integral() => (format!("{:o}", bits()?), false),
        "d" if ty.is_integral() => (group(text.trim_start_matches('-')), true),
        "f" | "e" if ty.is_floating() && !text.ends_with(|c: char| c.is_ascii_digit()) => return Some(text),
        "f" if ty.is_floating() => (point(digits_at(&text, places, Rounding::HalfUp)?), true),
        "e" if ty.is_floating() => {
            let scientific = format!("{:e}", text.parse::<f64>().ok()?);
            let (mantissa, exponent) = scientific.split_once('e')?;
            let (whole, fraction) = digits_at(mantissa, places, Rounding::HalfUp)?;
            (
                format!(
                    "{}e{:+03}",
                    point((whole[..1].to_owned(), fraction)),
                    exponent.parse::<i32>().ok()? + whole.len() as i32 - 1
                ),
                true,
            )
        }
        _ => return None,
    };
    let (open, close) = match (signed, text.starts_with('-')) {
        (true, true) if flags.contains('(') => ("(", ")"),
        (true, true) => ("-", ""),
        (true, false) => (["+", " "].into_iter().find(|sign| flags.contains(sign)).unwrap_or(""), ""),
        _ => ("", ""),
    };
    let zeros = if flags.contains('0') { width.saturating_sub(open.len() + digits.len() + close.len()) } else { 0 };
    Some([open, &"0".repeat(zeros), &digits, close].concat())
}
