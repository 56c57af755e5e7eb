//! The everyday aggregates, on DataFusion's accumulators with Spark's types around them.

use super::comparison::sort_keys;
use super::math::BITMAP_BITS;
use super::replay::from_all_values;
use super::structs::field_of;
use super::{Aggregation, Call, Function, def, replayed};
use crate::error::bail;
use crate::kernel::rows;
use crate::typed::{Typed, balanced};
use crate::values::cast::Mode;
use crate::values::{decimal, interval};
use crate::{Result, Type};
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Int64Type, i256};
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::{array_agg, bit_and_or_xor, bool_and_or, count, first_last, min_max, sum};
use datafusion::functions_window::nth_value;
use datafusion::logical_expr::{AggregateUDF, Expr};
use std::sync::Arc;

pub(super) const FUNCTIONS: &[Function] = &[
    def("count", "value ANY, more ANY...", "The rows where no value is NULL; `count(*)` counts all", count_rows),
    def("count_if", "condition BOOLEAN", "The rows where it holds", |c| {
        let condition = c.arg(0).expr;
        c.run(Aggregation { filter: Some(condition), ..c.over(count::count_udaf(), Typed::int(1), Type::Long) })
    }),
    def("sum try_sum", "x NUMERIC|INTERVAL", "The total; an integer total wraps, or is NULL for `try_sum`", |c| {
        total(c, c.arg(0))
    }),
    def("avg mean try_avg", "x NUMERIC|INTERVAL|TIMESTAMP", "The mean", average),
    def("min max", "value ANY", "The smallest or largest value", extreme),
    def("min_by max_by", "value ANY, key ANY", "The value in the row with the smallest or largest key", by_extreme),
    def(
        "first first_value any_value last last_value",
        "value ANY, ignoreNulls BOOLEAN = false",
        "The value in the first or last row",
        first_or_last,
    ),
    def("bool_and every bool_or any some", "condition BOOLEAN", "Whether it holds in every row, or in any", |c| {
        c.reduce(
            if matches!(c.name, "bool_and" | "every") {
                bool_and_or::bool_and_udaf()
            } else {
                bool_and_or::bool_or_udaf()
            },
            c.arg(0),
        )
    }),
    def("bit_and bit_or bit_xor", "n INTEGRAL", "The bits of all the values, combined", |c| match c.name {
        "bit_and" => c.reduce(bit_and_or_xor::bit_and_udaf(), c.arg(0)),
        "bit_or" => c.reduce(bit_and_or_xor::bit_or_udaf(), c.arg(0)),
        _ => c.run_any(c.over(bit_and_or_xor::bit_xor_udaf(), c.arg(0), c.ty(0))),
    }),
    def(
        "collect_list array_agg collect_set",
        "value ANY",
        "An array of the values that are not NULL; `collect_set` drops repeats",
        |c| {
            let (ty, distinct) = (Type::array(c.ty(0)), c.modifiers.distinct || c.name == "collect_set");
            let all = c.run(Aggregation {
                filter: Some(c.args[0].is_not_null()),
                distinct: false,
                ..c.over(array_agg::array_agg_udaf(), c.arg(0), ty)
            })?;
            let all = c.call("coalesce", [all, c.call("array", [])?])?;
            if distinct { c.call("array_distinct", [all]) } else { Ok(all) }
        },
    ),
    def("bitmap_construct_agg", "position BIGINT", "A bitmap with those bits set", |c| {
        bitmap(c, |bitmap, values| {
            for position in values.as_primitive::<Int64Type>().iter().flatten() {
                if !(0..BITMAP_BITS).contains(&position) {
                    bail!("INVALID_BITMAP_POSITION", "A bitmap has no bit {position}.");
                }
                bitmap[position as usize / 8] |= 1 << (position % 8);
            }
            Ok(())
        })
    }),
    def("bitmap_or_agg", "bitmap BINARY", "The union of the bitmaps", |c| {
        bitmap(c, |bitmap, values| {
            values
                .as_binary::<i32>()
                .iter()
                .flatten()
                .for_each(|other| bitmap.iter_mut().zip(other).for_each(|(byte, bits)| *byte |= bits));
            Ok(())
        })
    }),
    def("grouping", "key ANY", "1 where a grouping set leaves the key out, else 0", |c| {
        let keys = c.args.clone();
        let bit = c.binder()?.grouping_bits(&keys)?;
        c.cast(bit, &Type::Byte)
    }),
    def("grouping_id", "key ANY...", "The `grouping` of each key, as the bits of a number", |c| {
        let keys = c.args.clone();
        c.binder()?.grouping_bits(&keys)
    }),
];

impl Call<'_> {
    pub(super) fn over(&self, function: Arc<AggregateUDF>, value: Typed, result: Type) -> Aggregation {
        Aggregation { function, value, result, filter: None, order_by: Vec::new(), distinct: self.modifiers.distinct }
    }

    pub(super) fn run(&mut self, aggregation: Aggregation) -> Result<Typed> {
        self.binder()?.aggregate(aggregation)
    }

    /// For an accumulator that knows nothing of `DISTINCT`.
    pub(super) fn run_any(&mut self, aggregation: Aggregation) -> Result<Typed> {
        self.run(if aggregation.distinct { replayed(aggregation)? } else { aggregation })
    }

    /// For an aggregate that keeps its value's type, and that repeats cannot change.
    fn reduce(&mut self, function: Arc<AggregateUDF>, value: Typed) -> Result<Typed> {
        self.run(Aggregation { distinct: false, ..self.over(function, value.clone(), value.ty) })
    }

    /// The arguments as one struct, for accumulators that take one value.
    pub(super) fn packed(&self) -> Typed {
        self.structure(self.args.iter().cloned().enumerate().map(|(at, arg)| (at.to_string(), arg)).collect())
    }

    fn count_of(&mut self, value: Typed) -> Result<Typed> {
        self.run(self.over(count::count_udaf(), value, Type::Long))
    }
}

fn count_rows(c: &mut Call) -> Result<Typed> {
    if c.modifiers.distinct {
        c.args.iter().try_for_each(|arg| c.require_orderable(&arg.ty))?;
    }
    match &c.args[..] {
        [only] if only.ty == Type::Null => c.count_of(Typed::null(Type::Int)),
        [only] => c.count_of(only.clone()),
        many => {
            let filter = balanced(many.iter().map(Typed::is_not_null).collect(), Expr::and);
            c.run(Aggregation { filter, ..c.over(count::count_udaf(), c.packed(), Type::Long) })
        }
    }
}

fn total(c: &mut Call, value: Typed) -> Result<Typed> {
    let add_up = |c: &mut Call, value: Typed, result: Type| c.run(c.over(sum::sum_udaf(), value, result));
    match value.ty.clone() {
        Type::Float | Type::Double => {
            let sum = add_up(c, c.cast(value, &Type::Double)?, Type::Double)?;
            // A kernel's result has only the standard NaN, which a sum of infinities lacks.
            Ok(c.kernel("total", vec![sum], Type::Double, |args: &crate::kernel::Args| args.full(0)))
        }
        // Ten more digits leave room for ten billion rows.
        Type::Decimal(precision @ ..=28, scale) => add_up(c, value, Type::Decimal(precision + 10, scale)),
        // The high and low halves are summed apart, so that no total can wrap before it is checked.
        Type::Decimal(_, scale) if !c.modifiers.distinct => {
            let (half, wide) = (Type::Decimal(20, 0), Type::Decimal(30, 0));
            let high = add_up(
                c,
                c.kernel("high", vec![value.copied()?], half.clone(), rows!(|x: i128| x >> 64)),
                wide.clone(),
            )?;
            let low = add_up(c, c.kernel("low", vec![value], half, rows!(|x: i128| i128::from(x as u64))), wide)?;
            Ok(c.kernel(
                "total",
                vec![high, low],
                Type::Decimal(38, scale),
                rows!(|high: i128, low: i128| {
                    decimal::fit(((i256::from_i128(high) << 64u8) + i256::from_i128(low)).to_i128()?, 38)
                }),
            ))
        }
        Type::Decimal(_, scale) => {
            let ty = Type::Decimal(38, scale);
            let checked = from_all_values("checked_sum".into(), &ty, move |values| {
                let values =
                    values.as_primitive::<arrow::datatypes::Decimal128Type>().iter().flatten().map(i256::from_i128);
                Ok(ScalarValue::Decimal128(
                    values.reduce(i256::wrapping_add).and_then(|sum| decimal::fit(sum.to_i128()?, 38)),
                    38,
                    scale as i8,
                ))
            });
            c.run_any(c.over(checked, value, ty))
        }
        ty if ty.is_integral() && c.name != "try_sum" => add_up(c, c.cast(value, &Type::Long)?, Type::Long),
        ty if ty.is_integral() => {
            let exact = add_up(c, c.cast(value, &Type::Decimal(20, 0))?, Type::Decimal(30, 0))?;
            c.cast_as(exact, &Type::Long, Mode::Try)
        }
        ty => {
            let (units, amount) = interval::measure(&ty);
            let sum = total(c, c.cast(c.cast(value, &units)?, &amount)?)?;
            c.cast(c.cast_as(sum, &units, if c.name.starts_with("try_") { Mode::Try } else { Mode::Lenient })?, &ty)
        }
    }
}

fn average(c: &mut Call) -> Result<Typed> {
    let ty = c.ty(0);
    if !matches!(ty, Type::Decimal(..)) && !ty.is_ansi_interval() {
        c.cast_arg(0, &Type::Double)?;
    }
    let (sum, count) = (total(c, c.arg(0))?, c.count_of(c.arg(0))?);
    match ty {
        Type::Decimal(precision, scale) => {
            Ok(decimal_mean(c, sum, count, scale, Type::bounded_decimal(precision + 4, scale + 4)))
        }
        _ => c.call("try_divide", [sum, count]),
    }
}

fn decimal_mean(c: &Call, sum: Typed, count: Typed, scale: u8, result: Type) -> Typed {
    let (precision, result_scale) = result.as_decimal().unwrap_or_default();
    let up = decimal::wide_power(result_scale - scale);
    c.kernel(
        "mean",
        vec![sum, count],
        result,
        rows!(|sum: i128, count: i64| {
            decimal::fit(decimal::divide_wide(i256::from_i128(sum).wrapping_mul(up), count.into())?, precision)
        }),
    )
}

fn extreme(c: &mut Call) -> Result<Typed> {
    let (ty, function) = (c.ty(0), if c.name == "max" { min_max::max_udaf() } else { min_max::min_udaf() });
    c.require_orderable(&ty)?;
    if ty.is_nested() || ty == Type::Null {
        c.args.push(c.arg(0));
        return by_extreme(c);
    } else if !ty.is_floating() {
        return c.reduce(function, c.arg(0));
    }
    // As integers in the same order, with NaN above all, which DataFusion's grouped accumulator does not promise.
    let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let ordered = rows!(|x: f64| flip(if x.is_nan() { f64::NAN } else { x }.to_bits() as i64));
    let best = c.reduce(function, c.kernel("ordered", vec![c.cast(c.arg(0), &Type::Double)?], Type::Long, ordered))?;
    c.cast(c.kernel("unordered", vec![best], Type::Double, rows!(|bits: i64| f64::from_bits(flip(bits) as u64))), &ty)
}

fn by_extreme(c: &mut Call) -> Result<Typed> {
    let (ty, largest) = (c.ty(0), c.name.starts_with("max"));
    c.require_orderable(&c.ty(1))?;
    let (filter, key) = (Some(c.args[1].is_not_null()), c.arg(1));
    if !c.modifiers.windowed && key.ty.is_atomic() && ty.is_atomic() && key.expr.as_literal().is_none() {
        let order_by = vec![key.expr.sort(largest, false)];
        return c.run(Aggregation {
            filter,
            order_by,
            distinct: false,
            ..c.over(first_last::last_value_udaf(), c.arg(0), ty)
        });
    }
    let function = from_all_values(c.name.to_owned(), &ty, move |pairs: &ArrayRef| {
        let (values, keys) = (field_of(pairs, 0)?, sort_keys([&field_of(pairs, 1)?])?);
        let (rows, key) = (0..pairs.len(), |row: &usize| keys[0].row(*row));
        let best = if largest { rows.max_by_key(key) } else { rows.rev().min_by_key(key) };
        Ok(best.map_or_else(
            || ScalarValue::try_from(values.data_type()),
            |row| ScalarValue::try_from_array(&values, row),
        )?)
    });
    c.run(Aggregation { filter, distinct: false, ..c.over(function, c.packed(), ty) })
}

fn first_or_last(c: &mut Call) -> Result<Typed> {
    let (is_last, ignore_nulls) = (c.name.starts_with("last"), c.modifiers.ignore_nulls || c.constant_flag(1)?);
    if c.modifiers.windowed {
        let (function, args) =
            (if is_last { nth_value::last_value_udwf() } else { nth_value::first_value_udwf() }, vec![c.arg(0).expr]);
        return Ok(Typed::new(c.binder()?.window(function, args, ignore_nulls)?, c.ty(0)));
    }
    let function = if is_last { first_last::last_value_udaf() } else { first_last::first_value_udaf() };
    c.run(Aggregation {
        filter: ignore_nulls.then(|| c.args[0].is_not_null()),
        distinct: false,
        ..c.over(function, c.arg(0), c.ty(0))
    })
}

fn bitmap(c: &mut Call, fill: fn(&mut [u8], &ArrayRef) -> Result<()>) -> Result<Typed> {
    let function = from_all_values(c.name.to_owned(), &Type::Binary, move |values| {
        let mut bitmap = vec![0; BITMAP_BITS as usize / 8];
        fill(&mut bitmap, values).map(|()| ScalarValue::Binary(Some(bitmap)))
    });
    c.run_any(c.over(function, c.arg(0), Type::Binary))
}
