use super::{Call, Function, def};
use crate::error::bail;
use crate::kernel::{ok, rows, text};
use crate::typed::Typed;
use crate::values::{put, trim_blanks};
use crate::{Result, Type};
use std::f64::consts::{E, LN_2, PI};

pub(super) const FUNCTIONS: &[Function] = &[
    def("pi", "", "π", |_| Ok(Typed::literal(PI.into(), Type::Double))),
    def("e", "", "Euler's number", |_| Ok(Typed::literal(E.into(), Type::Double))),
    def("sqrt cbrt", "x DOUBLE", "The square or cube root", of_one),
    def("exp expm1", "x DOUBLE", "e to the power x, or that less one", of_one),
    def("sin cos tan cot sec csc asin acos atan", "x DOUBLE", "Trigonometry, in radians", of_one),
    def("sinh cosh tanh asinh acosh atanh", "x DOUBLE", "Hyperbolic functions", of_one),
    def("degrees radians", "x DOUBLE", "The angle in that unit", of_one),
    def("rint", "x DOUBLE", "The nearest whole number, halves to even", of_one),
    def("sign signum", "x DOUBLE|INTERVAL", "-1.0, 0.0 or 1.0", |c| match c.ty(0) {
        Type::YearMonth(..) => c.map(Type::Double, rows!(|months: i32| f64::from(months.signum()))),
        Type::DayTime(..) => c.map(Type::Double, rows!(|micros: i64| micros.signum() as f64)),
        _ => c.map(Type::Double, rows!(|x: f64| if x == 0.0 { x } else { x.signum() })),
    }),
    def("ln log2 log10 log1p", "x DOUBLE", "A logarithm, or NULL outside its domain", |c| {
        let (log, floor): (fn(f64) -> f64, f64) = match c.name {
            "log2" => (|x| libm::log(x) / LN_2, 0.0),
            "log10" => (libm::log10, 0.0),
            "log1p" => (libm::log1p, -1.0),
            _ => (libm::log, 0.0),
        };
        c.map(Type::Double, rows!(|x: f64| if x <= floor { None } else { Some(log(x)) }))
    }),
    def("log", "base DOUBLE, x DOUBLE?", "The logarithm of x; with one argument, its natural logarithm", |c| {
        match c.args.len() {
            1 => c.call("ln", [c.arg(0)]),
            _ => c.map(
                Type::Double,
                rows!(|base: f64, x: f64| if base <= 0.0 || x <= 0.0 {
                    None
                } else {
                    Some(libm::log(x) / libm::log(base))
                }),
            ),
        }
    }),
    def("pow power", "x DOUBLE, y DOUBLE", "x to the power y", |c| {
        c.map(
            Type::Double,
            rows!(|x: f64, y: f64| if y.is_nan() || (x.abs() == 1.0 && y.is_infinite()) {
                f64::NAN
            } else {
                libm::pow(x, y)
            }),
        )
    }),
    def("atan2", "y DOUBLE, x DOUBLE", "The angle of the point", |c| {
        c.map(Type::Double, rows!(|y: f64, x: f64| libm::atan2(y + 0.0, x + 0.0)))
    }),
    def("hypot", "x DOUBLE, y DOUBLE", "The length of the hypotenuse", |c| {
        c.map(Type::Double, rows!(|x: f64, y: f64| libm::hypot(x, y)))
    }),
    def("factorial", "n INT", "n!, or NULL outside 0 to 20", |c| {
        c.map(Type::Long, rows!(|n: i32| (0..=20).contains(&n).then(|| (1..=i64::from(n)).product::<i64>())))
    }),
    def(
        "width_bucket",
        "x DOUBLE|INTERVAL, low DOUBLE|INTERVAL, high DOUBLE|INTERVAL, buckets BIGINT",
        "Which of the equal buckets x is in",
        width_bucket,
    ),
    def("bin", "n BIGINT", "Binary digits", |c| c.map(Type::String, text!(|out, n: i64| put!(out, "{n:b}")))),
    def("conv", "digits STRING, fromBase INT, toBase INT", "The number in another base", |c| {
        c.map(Type::String, rows!(|digits: &str, from: i32, to: i32| convert_base(digits, from, to)))
    }),
    def("shiftleft shiftright shiftrightunsigned", "n INT|BIGINT, bits INT", "The bits, shifted", |c| {
        macro_rules! shift {
            ($signed:ty, $unsigned:ty) => {{
                let shift: fn($signed, u32) -> $signed = match c.name {
                    "shiftleft" => <$signed>::wrapping_shl,
                    "shiftright" => <$signed>::wrapping_shr,
                    _ => |n, bits| (n as $unsigned).wrapping_shr(bits) as $signed,
                };
                c.map(c.ty(0), rows!(|n: $signed, bits: i32| shift(n, bits as u32)))
            }};
        }
        if c.ty(0) == Type::Long { shift!(i64, u64) } else { shift!(i32, u32) }
    }),
    def("bit_count", "n INTEGRAL|BOOLEAN", "How many of its 64 bits are set", |c| {
        c.cast_arg(0, &Type::Long)?;
        c.map(Type::Int, rows!(|n: i64| n.count_ones() as i32))
    }),
    def("bit_get getbit", "n INTEGRAL, position INT", "One bit, counted from the lowest", |c| {
        let width = c.ty(0).to_arrow().primitive_width().unwrap_or(8) as i32 * 8;
        let args = vec![c.cast(c.arg(0), &Type::Long)?, c.arg(1)];
        Ok(c.kernel_with(
            "bit_get",
            &width,
            args,
            Type::Byte,
            rows!(|n: i64, position: i32| {
                if !(0..width).contains(&position) {
                    bail!(
                        "INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE",
                        "There is no bit {position} in a {width}-bit number."
                    );
                }
                ok((n >> position & 1) as i8)
            }),
        ))
    }),
    def("bitmap_bucket_number", "n BIGINT", "The bitmap that holds n", |c| {
        c.map(Type::Long, rows!(|n: i64| if n > 0 { 1 + (n - 1) / BITMAP_BITS } else { n / BITMAP_BITS }))
    }),
    def("bitmap_bit_position", "n BIGINT", "The bit for n in its bitmap", |c| {
        c.map(Type::Long, rows!(|n: i64| (if n > 0 { n - 1 } else { n.wrapping_neg() }) % BITMAP_BITS))
    }),
];

pub(super) const BITMAP_BITS: i64 = 32_768;

/// `libm` gives the same digits on every platform, and follows the same algorithms as Java's `StrictMath`.
fn of_one(c: &mut Call) -> Result<Typed> {
    let function: fn(f64) -> f64 = match c.name {
        "sqrt" => f64::sqrt,
        "cbrt" => libm::cbrt,
        "exp" => libm::exp,
        "expm1" => libm::expm1,
        "sin" => libm::sin,
        "cos" => libm::cos,
        "tan" => libm::tan,
        "cot" => |x| 1.0 / libm::tan(x),
        "sec" => |x| 1.0 / libm::cos(x),
        "csc" => |x| 1.0 / libm::sin(x),
        "asin" => libm::asin,
        "acos" => libm::acos,
        "atan" => libm::atan,
        "sinh" => libm::sinh,
        "cosh" => libm::cosh,
        "tanh" => libm::tanh,
        "asinh" => |x| if x == f64::NEG_INFINITY { x } else { libm::log(x + (x * x + 1.0).sqrt()) },
        "acosh" => |x| libm::log(x + (x * x - 1.0).sqrt()),
        "atanh" => |x| 0.5 * (libm::log1p(x) - libm::log1p(-x)),
        "degrees" => f64::to_degrees,
        "radians" => f64::to_radians,
        _ => f64::round_ties_even,
    };
    c.map(Type::Double, rows!(|x: f64| function(x)))
}

fn width_bucket(c: &mut Call) -> Result<Typed> {
    for index in 0..3 {
        c.args[index] = match c.ty(index) {
            Type::YearMonth(..) => {
                c.kernel("months", vec![c.arg(index)], Type::Double, rows!(|months: i32| f64::from(months)))
            }
            Type::DayTime(..) => {
                c.kernel("micros", vec![c.arg(index)], Type::Double, rows!(|micros: i64| micros as f64))
            }
            _ => continue,
        };
    }
    c.map(
        Type::Long,
        rows!(|x: f64, low: f64, high: f64, buckets: i64| {
            (buckets > 0 && buckets < i64::MAX && !x.is_nan() && low != high && low.is_finite() && high.is_finite())
                .then(|| {
                    let (before, after) = if low < high { (x < low, x >= high) } else { (x > low, x <= high) };
                    if before {
                        0
                    } else if after {
                        buckets + 1
                    } else {
                        (buckets as f64 * (x - low) / (high - low)) as i64 + 1
                    }
                })
        }),
    )
}

/// Works in unsigned 64 bits and saturates; a negative target base asks for a signed result.
fn convert_base(digits: &str, from: i32, to: i32) -> Option<String> {
    let (digits, base) = (trim_blanks(digits), to.unsigned_abs());
    (!digits.is_empty() && (2..=36).contains(&from) && (2..=36).contains(&base)).then_some(())?;
    let mut negative = digits.starts_with('-');
    let values = digits.chars().skip(negative.into()).map_while(|c| c.to_digit(from as u32));
    let mut value = values.fold(0u64, |total, digit| total.saturating_mul(from as u64).saturating_add(digit.into()));
    if negative && to > 0 {
        value = if (value as i64) < 0 { u64::MAX } else { value.wrapping_neg() };
    } else if to < 0 && (value as i64) < 0 {
        (value, negative) = (value.wrapping_neg(), true);
    }
    let remaining = std::iter::successors(Some(value), |rest| Some(rest / u64::from(base)).filter(|rest| *rest > 0));
    let reversed: Vec<char> =
        remaining.filter_map(|rest| char::from_digit((rest % u64::from(base)) as u32, base)).collect();
    Some(
        (negative && to < 0)
            .then_some('-')
            .into_iter()
            .chain(reversed.iter().rev().map(char::to_ascii_uppercase))
            .collect(),
    )
}
