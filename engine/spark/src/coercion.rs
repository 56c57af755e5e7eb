//! Which type Spark picks when two types meet, with ANSI mode off.

use crate::Type;
use crate::types::{MAX_PRECISION, same_name};

const NUMERIC_ORDER: [Type; 6] = [Type::Byte, Type::Short, Type::Int, Type::Long, Type::Float, Type::Double];

/// The type that holds both with no loss, or as near as Spark cares.
pub(crate) fn tightest(a: &Type, b: &Type) -> Option<Type> {
    let rank = |ty: &Type| NUMERIC_ORDER.iter().position(|numeric| numeric == ty);
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Type::Null, other) | (other, Type::Null) => other.clone(),
        (decimal @ Type::Decimal(precision, scale), integer) | (integer, decimal @ Type::Decimal(precision, scale))
            if integer.is_integral() =>
        {
            (precision - scale >= integer.as_decimal()?.0).then(|| decimal.clone())?
        }
        (Type::YearMonth(from, to), Type::YearMonth(other_from, other_to))
        | (Type::DayTime(from, to), Type::DayTime(other_from, other_to)) => {
            Type::interval(*from.min(other_from), *to.max(other_to))?
        }
        (Type::Timestamp, other) | (other, Type::Timestamp) if other.is_datetime() => Type::Timestamp,
        _ if a.is_datetime() && b.is_datetime() => Type::TimestampNtz,
        _ if a.is_nested() => inside(a, b, tightest)?,
        _ => NUMERIC_ORDER[rank(a)?.max(rank(b)?)].clone(),
    })
}

/// Also widens decimals, which may lose digits, but makes nothing a string.
pub(crate) fn wider_number(a: &Type, b: &Type) -> Option<Type> {
    tightest(a, b).or_else(|| wider_decimal(a, b)).or_else(|| inside(a, b, wider_number))
}

/// The type of `CASE`, `UNION`, `coalesce` and array elements.
pub(crate) fn wider(a: &Type, b: &Type) -> Option<Type> {
    let joins_strings = |other: &Type| other.is_atomic() && !matches!(other, Type::Boolean | Type::Binary);
    let as_string = (*a == Type::String && joins_strings(b)) || (*b == Type::String && joins_strings(a));
    tightest(a, b).or_else(|| wider_decimal(a, b)).or(as_string.then_some(Type::String)).or_else(|| inside(a, b, wider))
}

/// Strings go first, so that a date, a number and a string meet as a string whatever their order.
pub(crate) fn wider_of<'a>(types: impl IntoIterator<Item = &'a Type>) -> Option<Type> {
    let (strings, others): (Vec<_>, Vec<_>) =
        types.into_iter().partition(|ty| ty.contains(&|inner| *inner == Type::String));
    strings.into_iter().chain(others).try_fold(Type::Null, |so_far, next| wider(&so_far, next))
}

/// The type in which `=` and `<` compare. Unlike elsewhere, a string takes the other side's type.
pub(crate) fn for_comparison(a: &Type, b: &Type) -> Option<Type> {
    match (a, b) {
        (Type::String, Type::Decimal(..)) | (Type::Decimal(..), Type::String) => Some(Type::Double),
        (Type::String, other) | (other, Type::String) if other.is_atomic() => Some(other.clone()),
        _ => tightest(a, b).or_else(|| wider_decimal(a, b)),
    }
}

fn wider_decimal(a: &Type, b: &Type) -> Option<Type> {
    if !matches!(a, Type::Decimal(..)) && !matches!(b, Type::Decimal(..)) {
        return None;
    }
    let ((precision, scale), (other_precision, other_scale)) = (a.as_decimal()?, b.as_decimal()?);
    if a.is_floating() || b.is_floating() {
        return Some(Type::Double);
    }
    let wider_scale = scale.max(other_scale);
    Some(Type::bounded_decimal((precision - scale).max(other_precision - other_scale) + wider_scale, wider_scale))
}

fn inside(a: &Type, b: &Type, meet: fn(&Type, &Type) -> Option<Type>) -> Option<Type> {
    Some(match (a, b) {
        (Type::Array(a), Type::Array(b)) => Type::array(meet(a, b)?),
        (Type::Map(..), Type::Map(..)) => Type::map(meet(a.key(), b.key())?, meet(a.element(), b.element())?),
        (Type::Struct(a), Type::Struct(b)) if a.len() == b.len() => {
            let fields = a
                .iter()
                .zip(b.iter())
                .map(|(a, b)| Some((a.name.clone(), same_name(&a.name, &b.name).then(|| meet(&a.ty, &b.ty))??)));
            Type::structure(fields.collect::<Option<Vec<_>>>()?)
        }
        _ => return None,
    })
}

/// Whether two types differ in nothing but the names of struct fields.
pub(crate) fn same_shape(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Array(_), Type::Array(_)) | (Type::Map(..), Type::Map(..)) => {
            same_shape(a.key(), b.key()) && same_shape(a.element(), b.element())
        }
        (Type::Struct(a), Type::Struct(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| same_shape(&a.ty, &b.ty))
        }
        _ => a == b,
    }
}

/// Whether a function that expects `to` accepts `from`.
pub(crate) fn casts_implicitly(from: &Type, to: &Type) -> bool {
    match (from, to) {
        _ if from == to => true,
        (Type::Null, _) => true,
        (Type::String, _) => to.is_numeric() || to.is_datetime() || *to == Type::Binary,
        (_, Type::String) => from.is_atomic(),
        (Type::Array(from), Type::Array(to)) => casts_implicitly(from, to),
        (Type::Map(..), Type::Map(..)) => {
            casts_implicitly(from.key(), to.key()) && casts_implicitly(from.element(), to.element())
        }
        _ => (from.is_numeric() && to.is_numeric()) || (from.is_datetime() && to.is_datetime()),
    }
}

/// A result wider than 38 digits gives up its fraction first, but keeps six digits of it.
pub(crate) fn adjusted_decimal(precision: u8, scale: u8) -> (u8, u8) {
    if precision <= MAX_PRECISION {
        return (precision, scale);
    }
    (MAX_PRECISION, MAX_PRECISION.saturating_sub(precision - scale).max(scale.min(6)))
}
