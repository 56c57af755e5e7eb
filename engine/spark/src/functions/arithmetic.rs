//! The arithmetic operators on numbers. Integers wrap, and division by zero gives NULL.

use super::{Call, Function, def, interval};
use crate::ast::{BinaryOp, UnaryOp};
use crate::error::bail;
use crate::kernel::{Args, rows};
use crate::typed::{Site, Typed};
use crate::types::MAX_PRECISION;
use crate::values::decimal::{self, Rounding};
use crate::{Error, Result, Type, coercion};
use arrow::compute::kernels::numeric;
use arrow::datatypes::i256;
use datafusion::common::ScalarValue;

pub(super) const FUNCTIONS: &[Function] = &[
    def("mod", "a ANY, b ANY", "`a % b`", |c| c.binary(BinaryOp::Remainder, c.arg(0), c.arg(1))),
    def("div", "a ANY, b ANY", "`a DIV b`", |c| c.binary(BinaryOp::IntegerDivide, c.arg(0), c.arg(1))),
    def("pmod", "a NUMERIC, b NUMERIC", "The remainder, made positive for a positive divisor", |c| {
        c.remainder(c.arg(0), c.arg(1), true)
    }),
    def("negative", "x ANY", "`-x`", |c| c.unary(UnaryOp::Minus, c.arg(0))),
    def("positive", "x ANY", "`+x`", |c| c.unary(UnaryOp::Plus, c.arg(0))),
    def("abs", "x NUMERIC|INTERVAL", "The absolute value", |c| match c.ty(0) {
        Type::Float => c.map(Type::Float, rows!(|x: f32| x.abs())),
        Type::Double => c.map(Type::Double, rows!(|x: f64| x.abs())),
        Type::Decimal(..) => c.map(c.ty(0), rows!(|x: i128| x.wrapping_abs())),
        Type::YearMonth(..) => {
            c.map(c.ty(0), rows!(|x: i32| x.checked_abs().ok_or_else(crate::values::interval::overflow)))
        }
        Type::DayTime(..) => {
            c.map(c.ty(0), rows!(|x: i64| x.checked_abs().ok_or_else(crate::values::interval::overflow)))
        }
        ty => c.cast(
            c.kernel("abs", vec![c.cast(c.arg(0), &Type::Long)?], Type::Long, rows!(|x: i64| x.wrapping_abs())),
            &ty,
        ),
    }),
    def(
        "try_add try_subtract try_multiply",
        "a ANY, b ANY",
        "The result, or NULL where it would overflow",
        try_arithmetic,
    ),
    def("try_divide", "a ANY, b ANY", "`a / b`, or NULL for a zero divisor", try_arithmetic),
];

impl Site {
    pub fn unary(&self, op: UnaryOp, value: Typed) -> Result<Typed> {
        let value = match (&value.ty, op) {
            (Type::Null, UnaryOp::BitNot) => self.cast(value, &Type::Int)?,
            (Type::Null | Type::String, UnaryOp::Plus | UnaryOp::Minus) => self.cast(value, &Type::Double)?,
            _ => value,
        };
        let ty = value.ty.clone();
        let signed = ty.is_numeric() || ty.is_ansi_interval() || ty == Type::Calendar;
        Ok(match op {
            UnaryOp::Plus if signed => Typed { is_literal: false, ..value },
            UnaryOp::Minus if signed => self.kernel("negative", vec![value], ty, |args: &Args| {
                numeric::neg_wrapping(args.array(0)).map_err(|_| crate::values::interval::overflow())
            }),
            UnaryOp::BitNot if ty.is_integral() => {
                self.binary(BinaryOp::BitXor, value, self.cast(Typed::int(-1), &ty)?)?
            }
            _ => {
                bail!(self.span => "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "This operator cannot take {}.", ty.sql())
            }
        })
    }

    pub fn binary(&self, op: BinaryOp, left: Typed, right: Typed) -> Result<Typed> {
        let temporal = |ty: &Type| ty.is_datetime() || ty.is_ansi_interval() || *ty == Type::Calendar;
        match op {
            BinaryOp::Concat => self.call("concat", [left, right]),
            _ if temporal(&left.ty) || temporal(&right.ty) => interval::arithmetic(self, op, left, right, false),
            BinaryOp::Remainder => self.remainder(left, right, false),
            _ => self.on_numbers(op, left, right),
        }
    }

    pub(super) fn operand_mismatch(&self, op: BinaryOp, left: &Type, right: &Type) -> Error {
        let class = if left == right {
            "DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE"
        } else {
            "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES"
        };
        Error::new(class, format!("`{}` cannot take {} and {}.", op.symbol(), left.sql(), right.sql())).at(self.span)
    }

    /// Both operands in one type, or each in its own decimal type.
    fn operands(&self, op: BinaryOp, left: Typed, right: Typed) -> Result<[Typed; 2]> {
        let is_bitwise = matches!(op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor);
        let as_number = |ty: &Type, other: &Type| match (ty, other) {
            (Type::Null, Type::Null) if is_bitwise || op == BinaryOp::IntegerDivide => Type::Int,
            (Type::String, _) | (Type::Null, Type::Null | Type::String) => Type::Double,
            (Type::Null, _) => other.clone(),
            _ => ty.clone(),
        };
        let (a, b) = (as_number(&left.ty, &right.ty), as_number(&right.ty, &left.ty));
        let a = if left.ty == Type::Null && op == BinaryOp::Divide { Type::Double } else { a };
        let mismatch = || self.operand_mismatch(op, &a, &b);
        let common = coercion::wider_number(&a, &b).filter(Type::is_numeric).ok_or_else(mismatch)?;
        let common = match (op, common) {
            (_, common) if is_bitwise && !common.is_integral() => {
                return Err(self.operand_mismatch(op, &common, &common));
            }
            (BinaryOp::IntegerDivide, common) if common.is_floating() => {
                return Err(self.operand_mismatch(op, &common, &common));
            }
            (_, Type::Decimal(..)) => {
                return Ok([self.as_decimal(self.cast(left, &a)?)?, self.as_decimal(self.cast(right, &b)?)?]);
            }
            (BinaryOp::Divide, _) => Type::Double,
            (BinaryOp::IntegerDivide, _) => Type::Long,
            (_, common) => common,
        };
        Ok([self.cast(left, &common)?, self.cast(right, &common)?])
    }

    fn as_decimal(&self, value: Typed) -> Result<Typed> {
        let digits = |number: i64| (number.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1, 0);
        let (precision, scale) = match value.expr.as_literal().filter(|_| value.is_literal) {
            Some(ScalarValue::Int16(Some(number))) => digits((*number).into()),
            Some(ScalarValue::Int32(Some(number))) => digits((*number).into()),
            Some(ScalarValue::Int64(Some(number))) => digits(*number),
            _ => value.ty.as_decimal().unwrap_or((MAX_PRECISION, 0)),
        };
        self.cast(value, &Type::Decimal(precision, scale))
    }

    fn on_numbers(&self, op: BinaryOp, left: Typed, right: Typed) -> Result<Typed> {
        let args = Vec::from(self.operands(op, left, right)?);
        let (name, ty) = (op.symbol(), args[0].ty.clone());
        if let (Type::Decimal(p1, s1), Type::Decimal(p2, s2)) = (&args[0].ty, &args[1].ty) {
            return Ok(self.on_decimals(op, [(*p1, *s1), (*p2, *s2)], args));
        }
        let in_longs = |args: Vec<Typed>, operate: fn(i64, i64) -> i64| {
            self.cast(
                self.kernel(name, self.cast_all(args, &Type::Long)?, Type::Long, rows!(|a: i64, b: i64| operate(a, b))),
                &ty,
            )
        };
        let operate = match op {
            BinaryOp::Add => numeric::add_wrapping,
            BinaryOp::Subtract => numeric::sub_wrapping,
            BinaryOp::Multiply => numeric::mul_wrapping,
            BinaryOp::Divide => {
                return Ok(self.kernel(name, args, ty, rows!(|a: f64, b: f64| (b != 0.0).then(|| a / b))));
            }
            BinaryOp::BitAnd => return in_longs(args, |a, b| a & b),
            BinaryOp::BitOr => return in_longs(args, |a, b| a | b),
            BinaryOp::BitXor => return in_longs(args, |a, b| a ^ b),
            _ => return Ok(self.kernel(name, args, ty, rows!(|a: i64, b: i64| (b != 0).then(|| a.wrapping_div(b))))),
        };
        Ok(self.kernel(name, args, ty, move |args: &Args| Ok(operate(&args.args[0], &args.args[1])?)))
    }

    fn on_decimals(&self, op: BinaryOp, [(p1, s1), (p2, s2)]: [(u8, u8); 2], args: Vec<Typed>) -> Typed {
        let (name, wide, common_scale) = (op.symbol(), i256::from_i128, s1.max(s2));
        let (up1, up2) = (decimal::power(common_scale - s1), decimal::power(common_scale - s2));
        let (exact_precision, exact_scale) = match op {
            BinaryOp::Multiply => (p1 + p2 + 1, s1 + s2),
            BinaryOp::Divide => (p1 - s1 + s2 + (s1 + p2 + 1).max(6), (s1 + p2 + 1).max(6)),
            _ => ((p1 - s1).max(p2 - s2) + common_scale + 1, common_scale),
        };
        let (precision, scale) = coercion::adjusted_decimal(exact_precision, exact_scale);
        let (ty, fits) = (Type::Decimal(precision, scale), exact_precision <= MAX_PRECISION);
        let narrow = move |exact: i256| match exact.to_i128() {
            Some(exact) => decimal::fit(
                decimal::rescale(exact, i32::from(scale) - i32::from(exact_scale), Rounding::HalfUp)?,
                precision,
            ),
            None => decimal::fit(decimal::divide_wide(exact, decimal::wide_power(exact_scale - scale))?, precision),
        };
        let up2 = if op == BinaryOp::Subtract { -up2 } else { up2 };
        match op {
            BinaryOp::Multiply if fits => self.kernel(name, args, ty, rows!(|a: i128, b: i128| a.wrapping_mul(b))),
            BinaryOp::Multiply => {
                self.kernel(name, args, ty, rows!(|a: i128, b: i128| narrow(wide(a).wrapping_mul(wide(b)))))
            }
            BinaryOp::Divide => {
                let shift = (scale + s2).saturating_sub(s1);
                let (up, down) = (decimal::wide_power(shift), decimal::wide_power(s1.saturating_sub(scale + s2)));
                let quotient = move |a: i128, b: i128| match wide(a).checked_mul(up)? {
                    dividend if down == i256::ONE && dividend.to_i128().is_some() => {
                        Some(decimal::divide(dividend.as_i128(), b, Rounding::HalfUp))
                    }
                    dividend => decimal::divide_wide(dividend, wide(b).checked_mul(down)?),
                };
                self.kernel(
                    name,
                    args,
                    ty,
                    rows!(|a: i128, b: i128| decimal::fit((b != 0).then(|| quotient(a, b))??, precision)),
                )
            }
            BinaryOp::IntegerDivide => {
                self.kernel(
                    name,
                    args,
                    Type::Long,
                    rows!(|a: i128, b: i128| {
                        Some(wide(a).wrapping_mul(wide(up1)).checked_div(wide(b).wrapping_mul(wide(up2)))?.to_i128()?
                            as i64)
                    }),
                )
            }
            _ if fits => self.kernel(
                name,
                args,
                ty,
                rows!(|a: i128, b: i128| a.wrapping_mul(up1).wrapping_add(b.wrapping_mul(up2))),
            ),
            _ => self.kernel(
                name,
                args,
                ty,
                rows!(|a: i128, b: i128| {
                    narrow(wide(a).wrapping_mul(wide(up1)).wrapping_add(wide(b).wrapping_mul(wide(up2))))
                }),
            ),
        }
    }

    /// `%`, or `pmod` if `positive`.
    fn remainder(&self, left: Typed, right: Typed, positive: bool) -> Result<Typed> {
        let args = Vec::from(self.operands(BinaryOp::Remainder, left, right)?);
        let (name, ty) = (if positive { "pmod" } else { "%" }, args[0].ty.clone());
        macro_rules! remainder {
            ($a:expr, $b:expr, $zero:expr, $rem:path, $add:path) => {
                ($b != $zero)
                    .then(|| $rem($a, $b))
                    .map(|r| if positive && r < $zero { $rem($add(r, $b), $b) } else { r })
            };
        }
        use std::ops::{Add, Rem};
        Ok(match (&ty, &args[1].ty) {
            (Type::Decimal(p1, s1), Type::Decimal(p2, s2)) => {
                let scale = *s1.max(s2);
                let precision = ((p1 - s1).min(p2 - s2) + scale).min(MAX_PRECISION);
                let (up1, up2) = (decimal::wide_power(scale - s1), decimal::wide_power(scale - s2));
                self.kernel(
                    name,
                    args,
                    Type::Decimal(precision, scale),
                    rows!(|a: i128, b: i128| {
                        let (a, b) = (i256::from_i128(a).wrapping_mul(up1), i256::from_i128(b).wrapping_mul(up2));
                        decimal::fit(
                            remainder!(a, b, i256::ZERO, i256::wrapping_rem, i256::wrapping_add)?.to_i128()?,
                            precision,
                        )
                    }),
                )
            }
            (Type::Float, _) => {
                self.kernel(name, args, ty, rows!(|a: f32, b: f32| remainder!(a, b, 0.0, f32::rem, f32::add)))
            }
            (Type::Double, _) => {
                self.kernel(name, args, ty, rows!(|a: f64, b: f64| remainder!(a, b, 0.0, f64::rem, f64::add)))
            }
            (Type::Long, _) => self.kernel(
                name,
                args,
                ty,
                rows!(|a: i64, b: i64| remainder!(a, b, 0, i64::wrapping_rem, i64::wrapping_add)),
            ),
            _ => {
                let body = rows!(|a: i32, b: i32| remainder!(a, b, 0, i32::wrapping_rem, i32::wrapping_add));
                self.cast(self.kernel(name, self.cast_all(args, &Type::Int)?, Type::Int, body), &ty)?
            }
        })
    }
}

fn try_arithmetic(c: &mut Call) -> Result<Typed> {
    let (op, checked): (_, fn(i64, i64) -> Option<i64>) = match c.name {
        "try_add" => (BinaryOp::Add, i64::checked_add),
        "try_subtract" => (BinaryOp::Subtract, i64::checked_sub),
        "try_multiply" => (BinaryOp::Multiply, i64::checked_mul),
        _ => (BinaryOp::Divide, i64::checked_div),
    };
    let plain = c.binary(op, c.arg(0), c.arg(1))?;
    if plain.ty.is_integral() {
        let exact = c.kernel(
            c.name,
            c.cast_all(c.args.clone(), &Type::Long)?,
            Type::Long,
            rows!(|a: i64, b: i64| checked(a, b)),
        );
        return c.cast_as(exact, &plain.ty, crate::values::cast::Mode::Try);
    }
    if plain.ty.is_numeric() { Ok(plain) } else { interval::arithmetic(c, op, c.arg(0), c.arg(1), true) }
}
