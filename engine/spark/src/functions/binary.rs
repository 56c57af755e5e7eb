//! Bytes to and from text.

use super::{Call, Function, def};
use crate::ast::Comparison;
use crate::error::bail;
use crate::kernel::{ok, rows, text};
use crate::typed::Typed;
use crate::values::{put, unhex};
use crate::{Error, Result, Type};
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use itertools::Itertools;

pub(super) const FUNCTIONS: &[Function] = &[
    def("hex", "value BIGINT|BINARY|STRING", "Hexadecimal digits", |c| match c.ty(0) {
        Type::Long => c.map(Type::String, text!(|out, n: i64| put!(out, "{n:X}"))),
        _ => c.map(Type::String, text!(|out, bytes: &[u8]| write_hex(out, bytes, b"0123456789ABCDEF"))),
    }),
    def("unhex", "digits STRING", "The bytes, or NULL", |c| c.map(Type::Binary, rows!(|digits: &[u8]| unhex(digits)))),
    def("base64", "bytes BINARY", "Base 64, in lines of 76 characters", |c| {
        c.map(Type::String, rows!(|bytes: &[u8]| bytes.chunks(57).map(|line| BASE64.encode(line)).join("\r\n")))
    }),
    def("unbase64", "text STRING", "The bytes, skipping other characters", |c| {
        c.map(
            Type::Binary,
            rows!(|text: &str| {
                let digits: Vec<u8> =
                    text.bytes().filter(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)).collect();
                BASE64.decode(digits).map_err(|_| malformed(text, "base64"))
            }),
        )
    }),
    def(
        "to_binary try_to_binary",
        "text STRING, format STRING = 'hex'",
        "The bytes of `hex`, `base64` or `utf-8` text",
        to_binary,
    ),
    def("encode", "text STRING, charset STRING", "The bytes in a character set", |c| {
        c.map(Type::Binary, rows!(|text: &str, charset: &str| encode(text, charset)))
    }),
    def(
        "decode",
        "value ANY, charsetOrSearch ANY, resultAndMore ANY...",
        "Text from bytes; given more, the result after the first equal search value",
        |c| {
            if c.args.len() > 2 {
                let pairs = c.args[1..].chunks_exact(2);
                let otherwise = pairs.remainder().first().cloned().unwrap_or(Typed::null(Type::String));
                let branch = |pair: &[Typed]| {
                    Ok((c.compare(Comparison::NullSafeEqual, c.args[0].copied()?, pair[0].clone())?, pair[1].clone()))
                };
                return c.case(pairs.map(branch).collect::<Result<_>>()?, otherwise);
            }
            c.cast_arg(0, &Type::Binary)?;
            c.cast_arg(1, &Type::String)?;
            c.map(Type::String, rows!(|bytes: &[u8], charset: &str| decode(bytes, charset)))
        },
    ),
    def("bitmap_count", "bitmap BINARY", "How many bits are set", |c| {
        c.map(Type::Long, rows!(|bitmap: &[u8]| bitmap.iter().map(|byte| i64::from(byte.count_ones())).sum::<i64>()))
    }),
];

/// Java's decoder wants no padding, and ignores spare bits.
pub(super) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

pub(super) fn write_hex(out: &mut String, bytes: &[u8], digits: &[u8; 16]) {
    out.extend(
        bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|digit| char::from(digits[usize::from(digit)])),
    );
}

fn malformed(text: &str, format: &str) -> Error {
    Error::new("CONVERSION_INVALID_INPUT", format!("'{text}' is not {format}."))
        .with_help("try_to_binary gives NULL for such text.")
}

fn to_binary(c: &mut Call) -> Result<Typed> {
    let is_try = c.name == "try_to_binary";
    let Some(format) = c.constant_text(1)?.map(|format| format.to_lowercase()) else {
        return Ok(Typed::null(Type::Binary));
    };
    let read: fn(&str) -> Option<Vec<u8>> = match format.as_str() {
        "hex" => |text| unhex(text.as_bytes()),
        "base64" => |text| BASE64.decode(text.split_whitespace().collect::<String>()).ok(),
        "utf-8" | "utf8" => |text| Some(text.into()),
        _ if is_try => return Ok(Typed::null(Type::Binary)),
        _ => bail!("DATATYPE_MISMATCH.INVALID_ARG_VALUE", "The format must be hex, base64 or utf-8, not '{format}'."),
    };
    c.map(
        Type::Binary,
        rows!(|text: &str| match read(text) {
            None if !is_try => Err(malformed(text, &format)),
            bytes => ok(bytes),
        }),
    )
}

fn unknown_charset(charset: &str) -> Error {
    Error::unsupported(format_args!("the character set '{charset}'"))
        .with_help("Use US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE or UTF-16LE.")
}

fn encode(text: &str, charset: &str) -> Result<Vec<u8>> {
    let up_to = |last: char| text.chars().map(|letter| if letter <= last { letter as u8 } else { b'?' }).collect();
    Ok(match charset.to_uppercase().as_str() {
        "UTF-8" | "UTF8" => text.into(),
        "US-ASCII" | "ASCII" => up_to('\u{7F}'),
        "ISO-8859-1" | "LATIN1" => up_to('\u{FF}'),
        "UTF-16" if !text.is_empty() => {
            std::iter::once(0xFEFF).chain(text.encode_utf16()).flat_map(u16::to_be_bytes).collect()
        }
        "UTF-16" | "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => return Err(unknown_charset(charset)),
    })
}

fn decode(bytes: &[u8], charset: &str) -> Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        String::from_utf16_lossy(&pairs.iter().copied().map(unit).chain(odd.iter().map(|_| 0xFFFD)).collect_vec())
    };
    Ok(match (charset.to_uppercase().as_str(), bytes) {
        ("UTF-8" | "UTF8", _) => String::from_utf8_lossy(bytes).into_owned(),
        ("US-ASCII" | "ASCII", _) => {
            bytes.iter().map(|byte| if byte.is_ascii() { char::from(*byte) } else { '\u{FFFD}' }).collect()
        }
        ("ISO-8859-1" | "LATIN1", _) => bytes.iter().copied().map(char::from).collect(),
        ("UTF-16", [0xFF, 0xFE, rest @ ..]) | ("UTF-16LE", rest) => utf16(rest, u16::from_le_bytes),
        ("UTF-16", [0xFE, 0xFF, rest @ ..]) | ("UTF-16" | "UTF-16BE", rest) => utf16(rest, u16::from_be_bytes),
        _ => return Err(unknown_charset(charset)),
    })
}
