//! JSON to and from typed values.

use super::binary::BASE64;
use super::options::{Options, schema_argument};
use super::{Function, def};
use crate::error::bail;
use crate::kernel::{Args, Slot, rows, text};
use crate::typed::Typed;
use crate::values::decimal::{self, Rounding};
use crate::values::display::{JsonStyle, json_writer};
use crate::values::json::{Json, is_integer};
use crate::values::{Value, calendar};
use crate::{Type, coercion};
use base64::Engine;
use std::collections::BTreeMap;

pub(super) const FUNCTIONS: &[Function] = &[
    def(
        "from_json",
        "json STRING, schema STRING, options MAP<STRING,STRING>?",
        "A struct, array or map of the schema",
        |c| {
            let (ty, options) = (schema_argument(c)?, Options::of(c, 2, &[])?);
            if !ty.is_nested() || ty.contains(&|ty| matches!(ty, Type::Map(key, _) if **key != Type::String)) {
                bail!(
                    "DATATYPE_MISMATCH.INVALID_JSON_SCHEMA",
                    "The schema must be a struct, an array or a map with string keys, not {}.",
                    ty.sql()
                );
            }
            c.map(
                ty.clone(),
                rows!(|text: &str| options.record(text, &ty, |malformed| read_root(&options, text, &ty, malformed))),
            )
        },
    ),
    def("to_json", "value STRUCT|ARRAY|MAP, options MAP<STRING,STRING>?", "Its JSON", |c| {
        let (ty, options) = (c.ty(0), Options::of(c, 1, &["ignorenullfields"])?);
        let style = JsonStyle { omit_null_fields: options.flag("ignorenullfields", true), ..options.style()? };
        c.map(Type::String, move |args: &Args| {
            let write = json_writer(args.array(0), &ty, options.zone, &style)?;
            (text!(|out, at: Slot| write(at.0, out)))(args)
        })
    }),
    def("schema_of_json", "json STRING, options MAP<STRING,STRING>?", "The schema of an example", |c| {
        Options::of(c, 1, &[])?;
        match c.constant_text(0)?.as_deref().and_then(Json::parse) {
            Some(json) => Ok(Typed::string(settle(&infer(&json)).unwrap_or(Type::Struct([].into())).sql())),
            None => bail!("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "`schema_of_json` needs valid JSON."),
        }
    }),
];

fn read_root(options: &Options, text: &str, ty: &Type, malformed: &mut bool) -> Value {
    let read_whole = |json: &Json, malformed: &mut bool| read(options, json, ty, malformed);
    let value = match (Json::parse(text), ty) {
        _ if text.trim().is_empty() => return Value::Null,
        (Some(object @ Json::Object(_)), Type::Array(element)) if matches!(**element, Type::Struct(_)) => {
            read_whole(&Json::Array(vec![object]), malformed)
        }
        (None | Some(Json::Null), _) => None,
        (Some(json), _) => read_whole(&json, malformed),
    };
    *malformed |= value.is_none();
    value.unwrap_or_default()
}

/// `None` is a value of the wrong kind. A struct keeps its other fields, and marks the record `malformed`.
fn read(options: &Options, json: &Json, ty: &Type, malformed: &mut bool) -> Option<Value> {
    Some(match (json, ty) {
        (Json::Null, _) | (_, Type::Null) => Value::Null,
        (_, Type::String) => Value::Text(json.to_text()),
        (Json::Boolean(flag), Type::Boolean) => Value::Boolean(*flag),
        (Json::Number(text), _) if ty.is_integral() => read_integer(text, ty)?,
        (Json::Number(text), Type::Float | Type::Double) => Value::Float(text.parse().ok()?),
        (Json::String(text), Type::Float | Type::Double) => {
            Value::Float(text.parse().ok().filter(|special: &f64| !special.is_finite())?)
        }
        (Json::Number(text), Type::Decimal(..)) => read_decimal(text, ty)?,
        (Json::String(text), Type::Decimal(..)) => read_decimal(text, ty)?,
        (Json::Number(seconds), Type::Timestamp) => {
            Value::Integer(seconds.parse::<i64>().ok()?.checked_mul(calendar::MICROS_PER_SECOND)?.into())
        }
        (Json::String(text), Type::Binary) => Value::Bytes(BASE64.decode(&**text).ok()?),
        (Json::String(text), _) => options.read_datetime(text, ty)?,
        (Json::Array(items), Type::Array(element)) => {
            Value::List(items.iter().map(|item| read(options, item, element, malformed)).collect::<Option<_>>()?)
        }
        (Json::Object(members), Type::Map(_, value_type)) => {
            let entry = |(key, value): &(std::borrow::Cow<str>, Json)| {
                Some(Value::List(vec![Value::Text(key.to_string()), read(options, value, value_type, malformed)?]))
            };
            Value::List(members.iter().map(entry).collect::<Option<_>>()?)
        }
        (Json::Object(members), Type::Struct(fields)) => {
            let cell = |field: &crate::StructField| {
                let found = members
                    .iter()
                    .rfind(|(key, _)| *key == field.name)
                    .map_or(Some(Value::Null), |(_, value)| read(options, value, &field.ty, malformed));
                *malformed |= found.is_none();
                found.unwrap_or_default()
            };
            Value::List(fields.iter().map(cell).collect())
        }
        _ => return None,
    })
}

pub(super) fn read_integer(text: &str, ty: &Type) -> Option<Value> {
    let (number, bits) = (text.parse::<i128>().ok()?, ty.to_arrow().primitive_width()? * 8);
    matches!(number >> (bits - 1), 0 | -1).then_some(Value::Integer(number))
}

pub(super) fn read_decimal(text: &str, ty: &Type) -> Option<Value> {
    let (precision, scale) = ty.as_decimal()?;
    decimal::fit(decimal::parse(&text.replace(',', ""), scale.into(), Rounding::HalfUp)?, precision).map(Value::Integer)
}

fn infer(json: &Json) -> Type {
    match json {
        Json::Null => Type::Null,
        Json::Boolean(_) => Type::Boolean,
        Json::Number(text) if text.parse::<i64>().is_ok() => Type::Long,
        Json::Number(text) => match text.trim_start_matches('-').len() {
            digits @ ..=38 if is_integer(text) => Type::Decimal(digits as u8, 0),
            _ => Type::Double,
        },
        Json::String(_) => Type::String,
        Json::Array(items) => Type::array(items.iter().map(infer).fold(Type::Null, |a, b| merge(&a, &b))),
        Json::Object(members) => Type::structure(
            members.iter().map(|(key, value)| (key.to_string(), infer(value))).collect::<BTreeMap<_, _>>(),
        ),
    }
}

fn merge(a: &Type, b: &Type) -> Type {
    match (a, b) {
        (Type::Array(a), Type::Array(b)) => Type::array(merge(a, b)),
        (Type::Struct(a), Type::Struct(b)) => {
            let mut fields = BTreeMap::new();
            for field in a.iter().chain(b.iter()) {
                let merged = merge(fields.get(&field.name).unwrap_or(&Type::Null), &field.ty);
                fields.insert(field.name.clone(), merged);
            }
            Type::structure(fields)
        }
        _ => coercion::wider_number(a, b).unwrap_or(Type::String),
    }
}

/// What was only ever NULL becomes a string, and empty structs go.
fn settle(ty: &Type) -> Option<Type> {
    match ty {
        Type::Null => Some(Type::String),
        Type::Array(element) => settle(element).map(Type::array),
        Type::Struct(fields) => {
            Some(Type::structure(fields.iter().filter_map(|field| Some((field.name.clone(), settle(&field.ty)?)))))
                .filter(|ty| !ty.fields().is_empty())
        }
        other => Some(other.clone()),
    }
}
