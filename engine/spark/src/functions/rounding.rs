use super::{Call, Function, def};
use crate::kernel::rows;
use crate::typed::Typed;
use crate::values::decimal::{self, Rounding};
use crate::{Result, Type};

pub(super) const FUNCTIONS: &[Function] = &[
    def("round", "x NUMERIC, places INT = 0", "Rounded, halves away from zero", |c| round(c, Rounding::HalfUp)),
    def("bround", "x NUMERIC, places INT = 0", "Rounded, halves to even", |c| round(c, Rounding::HalfEven)),
    def("floor", "x NUMERIC, places INT?", "Rounded down", |c| towards(c, Rounding::Floor)),
    def("ceil ceiling", "x NUMERIC, places INT?", "Rounded up", |c| towards(c, Rounding::Ceiling)),
];

fn towards(c: &mut Call, rounding: Rounding) -> Result<Typed> {
    if c.args.len() == 2 {
        let (precision, scale) = c.ty(0).as_decimal().unwrap_or_default();
        c.cast_arg(0, &Type::Decimal(precision, scale))?;
        return round(c, rounding);
    }
    match c.ty(0) {
        Type::Decimal(_, 0) => Ok(c.arg(0)),
        Type::Decimal(precision, scale) => c.map(
            Type::bounded_decimal(precision - scale + 1, 0),
            rows!(|x: i128| decimal::divide(x, decimal::power(scale), rounding)),
        ),
        ty if ty.is_integral() => c.cast(c.arg(0), &Type::Long),
        _ => {
            c.cast_arg(0, &Type::Double)?;
            c.map(Type::Long, rows!(|x: f64| (if rounding == Rounding::Floor { x.floor() } else { x.ceil() }) as i64))
        }
    }
}

fn round(c: &mut Call, rounding: Rounding) -> Result<Typed> {
    let ty = c.ty(0);
    let Some(places) = c.constant_int(1)? else { return Ok(Typed::null(ty)) };
    let places = places.clamp(-400, 400) as i32;
    // Drops digits, and for negative places puts zeros back.
    let at_places = move |x: i128, scale: i32| {
        decimal::rescale(decimal::rescale(x, (places - scale).min(0), rounding)?, (-places).max(0), rounding)
    };
    match ty {
        Type::Decimal(precision, scale) => {
            let (whole, kept) = (precision - scale + 1, places.clamp(0, scale.into()) as u8);
            let precision = (whole + kept).max((1 - places).clamp(0, 38) as u8).min(38);
            c.map(Type::Decimal(precision, kept), rows!(|x: i128| decimal::fit(at_places(x, scale.into())?, precision)))
        }
        Type::Float | Type::Double => {
            c.cast_arg(0, &Type::Double)?;
            // A number with too many digits for a decimal has none to lose at these places.
            let rounded = rows!(|x: f64| decimal::from_double(x, places, rounding)
                .map_or(x, |digits| decimal::to_double(digits, places)));
            c.cast(c.map(Type::Double, rounded)?, &ty)
        }
        _ if places >= 0 => Ok(c.arg(0)),
        _ => {
            c.cast_arg(0, &Type::Long)?;
            c.cast(c.map(Type::Long, rows!(|x: i64| at_places(x.into(), 0).map(|rounded| rounded as i64)))?, &ty)
        }
    }
}
