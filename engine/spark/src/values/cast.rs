//! `CAST`, on whole arrays.

use super::calendar::{self, MICROS_PER_SECOND};
use super::decimal::{self, Rounding::HalfUp};
use super::display::{text_writer, written};
use super::{Zone, datetime_text, interval, number_text};
use crate::error::bail;
use crate::kernel::{Args, Slot, rows, text};
use crate::types::{Unit, arrow_fields};
use crate::{Error, Result, Type};
use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, make_array, new_null_array};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, IntervalMonthDayNano};
use std::sync::Arc;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// Spark's default: integers wrap, and what cannot be read is NULL.
    Lenient,
    /// `TRY_CAST`: what does not fit is NULL.
    Try,
    /// Writing to a table: what does not fit is an error.
    Strict,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Caster {
    pub mode: Mode,
    pub zone: Zone,
    /// The date given to a time that has none.
    pub today: Option<i32>,
}

pub(crate) fn can_cast(from: &Type, to: &Type, mode: Mode) -> bool {
    use Type::*;
    let lenient = mode == Mode::Lenient;
    let exact = |ty: &Type| ty.is_integral() || matches!(ty, Decimal(..));
    match (from, to) {
        _ if from == to => true,
        (Null, _) | (_, String) => true,
        (Array(from), Array(to)) => can_cast(from, to, mode),
        (Map(..), Map(..)) => can_cast(from.key(), to.key(), mode) && can_cast(from.element(), to.element(), mode),
        (Struct(from), Struct(to)) => {
            from.len() == to.len() && from.iter().zip(to.iter()).all(|(a, b)| can_cast(&a.ty, &b.ty, mode))
        }
        (String, _) => !to.is_nested() && *to != Null,
        (YearMonth(..), YearMonth(..)) | (DayTime(..), DayTime(..)) => true,
        (YearMonth(..) | DayTime(..), _) => exact(to),
        (_, YearMonth(..) | DayTime(..)) => exact(from),
        (_, Binary) => lenient && from.is_integral(),
        _ if from.is_datetime() && to.is_datetime() => true,
        (Date, _) => lenient && (to.is_numeric() || *to == Boolean),
        (Timestamp, Boolean) | (Boolean, Timestamp) => lenient,
        (Timestamp | Boolean, _) => to.is_numeric(),
        _ => from.is_numeric() && (to.is_numeric() || matches!(to, Boolean | Timestamp)),
    }
}

/// The same bits under another type of the same width.
pub(crate) fn relabel(array: &ArrayRef, out: &DataType) -> Result<ArrayRef> {
    Ok(make_array(array.to_data().into_builder().data_type(out.clone()).build()?))
}

impl Caster {
    pub fn cast(&self, array: &ArrayRef, from: &Type, to: &Type) -> Result<ArrayRef> {
        let out = to.to_arrow();
        let cast = match (from, to) {
            _ if from == to => return Ok(array.clone()),
            (Type::Null, _) => return Ok(new_null_array(&out, array.len())),
            (_, Type::String) => {
                let write = text_writer(array, from, self.zone)?;
                return (text!(|out, at: Slot| write(at.0, out)))(&Args::of(array, &out));
            }
            _ if from.is_nested() => return self.cast_nested(array, from, to, &out),
            _ => self.cast_atomic(&Args::of(array, &out), from, to)?,
        };
        if self.mode == Mode::Strict
            && cast.null_count() > array.null_count()
            && let Some(row) = (0..array.len()).find(|row| cast.is_null(*row) && array.is_valid(*row))
        {
            let value = written(&text_writer(array, from, self.zone)?, row);
            let class = if *from == Type::String { "CAST_INVALID_INPUT" } else { "CAST_OVERFLOW_IN_TABLE_INSERT" };
            return Err(Error::new(
                class,
                format!("The {} value '{value}' does not fit the type {}.", from.sql(), to.sql()),
            ));
        }
        Ok(cast)
    }

    fn cast_nested(&self, array: &ArrayRef, from: &Type, to: &Type, out: &DataType) -> Result<ArrayRef> {
        let nulls = array.nulls().cloned();
        Ok(match out {
            DataType::List(element) => {
                let list = array.as_list::<i32>();
                let values = self.cast_items(list.values(), list.value_offsets(), from.element(), to.element())?;
                let offsets = OffsetBuffer::from_lengths(list.offsets().lengths());
                Arc::new(ListArray::try_new(element.clone(), offsets, values, nulls)?)
            }
            DataType::Map(entries, _) => {
                let (map, DataType::Struct(pair)) = (array.as_map(), entries.data_type()) else {
                    return Err(Error::internal(out));
                };
                let keys = self.cast_items(map.keys(), map.value_offsets(), from.key(), to.key())?;
                if keys.logical_null_count() > 0 {
                    bail!("NULL_MAP_KEY", "A map key is not a value of {}.", to.key().sql());
                }
                let values = self.cast_items(map.values(), map.value_offsets(), from.element(), to.element())?;
                let pairs = StructArray::try_new(pair.clone(), vec![keys, values], None)?;
                let offsets = OffsetBuffer::from_lengths(map.offsets().lengths());
                Arc::new(MapArray::try_new(entries.clone(), offsets, pairs, nulls, false)?)
            }
            _ => {
                let fields = array.as_struct().columns().iter().zip(from.fields()).zip(to.fields());
                let columns =
                    fields.map(|((column, from), to)| self.cast(column, &from.ty, &to.ty)).collect::<Result<_>>()?;
                Arc::new(StructArray::try_new_with_length(arrow_fields(to.fields()), columns, nulls, array.len())?)
            }
        })
    }

    /// A slice of an array or map column still holds the items of the rows around it, which must not fail the cast.
    fn cast_items(&self, items: &ArrayRef, offsets: &[i32], from: &Type, to: &Type) -> Result<ArrayRef> {
        let (first, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        self.cast(&items.slice(first, end - first), from, to)
    }

    fn cast_atomic(&self, args: &Args, from: &Type, to: &Type) -> Result<ArrayRef> {
        let zone = self.zone;
        let by_way_of = |wide: Type| {
            self.cast_atomic(&Args::of(&arrow::compute::cast(args.array(0), &wide.to_arrow())?, args.out), &wide, to)
        };
        match (from, to) {
            (Type::String, _) => self.cast_text(args, to),
            (Type::Byte, Type::Binary) => (rows!(|value: i8| value.to_be_bytes().to_vec()))(args),
            (Type::Short, Type::Binary) => (rows!(|value: i16| value.to_be_bytes().to_vec()))(args),
            (Type::Int, Type::Binary) => (rows!(|value: i32| value.to_be_bytes().to_vec()))(args),
            (Type::Boolean, Type::Timestamp) => (rows!(|value: bool| i64::from(value)))(args),
            (Type::Boolean | Type::Byte | Type::Short | Type::Int, _) => by_way_of(Type::Long),
            (Type::Long, _) => self.cast_long(args, to),
            (Type::Float, _) => by_way_of(Type::Double),
            (Type::Double, _) => self.cast_double(args, to),
            (Type::Decimal(_, scale), _) => self.cast_decimal(args, *scale, to),
            (Type::Date, Type::Timestamp) => {
                (rows!(|days: i32| calendar::join(days, 0).map(|local| zone.to_instant(local))))(args)
            }
            (Type::Date, Type::TimestampNtz) => (rows!(|days: i32| calendar::join(days, 0)))(args),
            (Type::Date, _) => Ok(new_null_array(args.out, args.rows)),
            (Type::TimestampNtz, Type::Date) => (rows!(|local: i64| calendar::split(local).0))(args),
            (Type::TimestampNtz, _) => (rows!(|local: i64| zone.to_instant(local)))(args),
            (Type::Timestamp, Type::Date) => (rows!(|at: i64| calendar::split(zone.to_local(at)).0))(args),
            (Type::Timestamp, Type::TimestampNtz) => (rows!(|at: i64| zone.to_local(at)))(args),
            (Type::Timestamp, Type::Boolean) => (rows!(|at: i64| at != 0))(args),
            (Type::Timestamp, _) if to.is_integral() => {
                self.narrowed(args, to, rows!(|at: i64| at.div_euclid(MICROS_PER_SECOND)))
            }
            (Type::Timestamp, _) => {
                let seconds = (rows!(|at: i64| at as f64 / 1e6))(&Args::of(args.array(0), &DataType::Float64))?;
                self.cast(&seconds, &Type::Double, to)
            }
            (Type::YearMonth(..), Type::YearMonth(_, last)) => {
                (rows!(|months: i32| months - months % last.size() as i32))(args)
            }
            (Type::DayTime(..), Type::DayTime(_, last)) => (rows!(|micros: i64| micros - micros % last.size()))(args),
            (Type::YearMonth(_, last), _) => {
                self.exactly(args, Type::Long, to, rows!(|months: i32| i64::from(months) / last.size()))
            }
            (Type::DayTime(_, Unit::Second), Type::Decimal(..)) => {
                self.exactly(args, Type::Decimal(19, 6), to, rows!(|micros: i64| i128::from(micros)))
            }
            (Type::DayTime(_, last), _) => {
                self.exactly(args, Type::Long, to, rows!(|micros: i64| micros / last.size()))
            }
            _ => Err(Error::internal(format_args!("no cast from {from} to {to}"))),
        }
    }

    /// Intervals never wrap, whatever the mode.
    fn exactly(&self, args: &Args, by: Type, to: &Type, first: impl Fn(&Args) -> Result<ArrayRef>) -> Result<ArrayRef> {
        let mode = if self.mode == Mode::Try { Mode::Try } else { Mode::Strict };
        Self { mode, ..*self }.cast(&first(&Args::of(args.array(0), &by.to_arrow()))?, &by, to)
    }

    /// Runs a kernel that gives longs, and narrows them to an integer type.
    fn narrowed(&self, args: &Args, to: &Type, to_long: impl Fn(&Args) -> Result<ArrayRef>) -> Result<ArrayRef> {
        self.cast_long(&Args::of(&to_long(&Args::of(args.array(0), &DataType::Int64))?, args.out), to)
    }

    fn cast_long(&self, args: &Args, to: &Type) -> Result<ArrayRef> {
        let wraps = self.mode == Mode::Lenient;
        match to {
            Type::Boolean => (rows!(|value: i64| value != 0))(args),
            Type::Byte => (rows!(|value: i64| (wraps || i8::try_from(value).is_ok()).then_some(value as i8)))(args),
            Type::Short => (rows!(|value: i64| (wraps || i16::try_from(value).is_ok()).then_some(value as i16)))(args),
            Type::Int => (rows!(|value: i64| (wraps || i32::try_from(value).is_ok()).then_some(value as i32)))(args),
            Type::Float => (rows!(|value: i64| value as f32))(args),
            Type::Double => (rows!(|value: i64| value as f64))(args),
            Type::Decimal(precision, scale) => (rows!(|value: i64| decimal::fit(
                decimal::rescale(value.into(), (*scale).into(), HalfUp)?,
                *precision
            )))(args),
            Type::Timestamp => (rows!(|seconds: i64| seconds.saturating_mul(MICROS_PER_SECOND)))(args),
            Type::Binary => (rows!(|value: i64| value.to_be_bytes().to_vec()))(args),
            Type::YearMonth(..) | Type::DayTime(..) => {
                let whole =
                    (rows!(|value: i64| i128::from(value)))(&Args::of(args.array(0), &DataType::Decimal128(20, 0)))?;
                self.cast_decimal(&Args::of(&whole, args.out), 0, to)
            }
            _ => Ok(args.array(0).clone()),
        }
    }

    fn cast_double(&self, args: &Args, to: &Type) -> Result<ArrayRef> {
        match to {
            Type::Boolean => (rows!(|value: f64| value != 0.0))(args),
            Type::Float => (rows!(|value: f64| value as f32))(args),
            Type::Double => Ok(args.array(0).clone()),
            Type::Decimal(precision, scale) => (rows!(|value: f64| decimal::fit(
                decimal::from_double(value, (*scale).into(), HalfUp)?,
                *precision
            )))(args),
            Type::Timestamp => (rows!(|seconds: f64| seconds.is_finite().then_some((seconds * 1e6) as i64)))(args),
            _ if self.mode != Mode::Lenient => {
                self.narrowed(args, to, rows!(|value: f64| (value.abs() <= i64::MAX as f64).then_some(value as i64)))
            }
            Type::Long => (rows!(|value: f64| value as i64))(args),
            // Java saturates to an int first, and then wraps.
            _ => self.narrowed(args, to, rows!(|value: f64| i64::from(value as i32))),
        }
    }

    fn cast_decimal(&self, args: &Args, scale: u8, to: &Type) -> Result<ArrayRef> {
        let (one, wraps, is_try) = (decimal::power(scale), self.mode == Mode::Lenient, self.mode == Mode::Try);
        let in_units =
            |value: i128, unit: &Unit| Some(decimal::divide(value.checked_mul(unit.size().into())?, one, HalfUp));
        let or_overflow = |fits: bool| if fits || is_try { Ok(()) } else { Err(interval::overflow()) };
        match to {
            Type::Boolean => (rows!(|value: i128| value != 0))(args),
            Type::Double => (rows!(|value: i128| decimal::to_double(value, scale.into())))(args),
            Type::Float => (rows!(|value: i128| decimal::to_double(value, scale.into()) as f32))(args),
            Type::Decimal(precision, new_scale) if *new_scale == scale => {
                let values = args.array(0).as_primitive::<arrow::datatypes::Decimal128Type>().values();
                match values.iter().all(|value| decimal::fit(*value, *precision).is_some()) {
                    true => relabel(args.array(0), args.out),
                    false => (rows!(|value: i128| decimal::fit(value, *precision)))(args),
                }
            }
            Type::Decimal(precision, new_scale) => {
                let shift = i32::from(*new_scale) - i32::from(scale);
                (rows!(|value: i128| decimal::fit(decimal::rescale(value, shift, HalfUp)?, *precision)))(args)
            }
            Type::Timestamp => (rows!(|value: i128| value
                .checked_mul(MICROS_PER_SECOND.into())
                .map(|micros| (micros / one) as i64)))(args),
            Type::YearMonth(_, last) => (rows!(|value: i128| {
                let months = in_units(value, last).and_then(|months| i32::try_from(months).ok());
                or_overflow(months.is_some()).map(|()| months)
            }))(args),
            Type::DayTime(_, last) => (rows!(|value: i128| {
                let micros = in_units(value, last).and_then(|micros| i64::try_from(micros).ok());
                or_overflow(micros.is_some()).map(|()| micros)
            }))(args),
            _ => self.narrowed(
                args,
                to,
                rows!(|value: i128| (wraps || i64::try_from(value / one).is_ok()).then_some((value / one) as i64)),
            ),
        }
    }

    fn cast_text(&self, args: &Args, to: &Type) -> Result<ArrayRef> {
        let Self { zone, today, mode } = *self;
        let read_interval = |text: &str| match interval::parse_ansi(text, to) {
            None if mode == Mode::Lenient => {
                bail!("INVALID_INTERVAL_FORMAT", "'{text}' is not a value of {}.", to.sql())
            }
            parsed => Ok(parsed),
        };
        match to {
            Type::Boolean => (rows!(|text: &str| number_text::parse_boolean(text)))(args),
            Type::Float => (rows!(|text: &str| number_text::parse_float::<f32>(text)))(args),
            Type::Double => (rows!(|text: &str| number_text::parse_float::<f64>(text)))(args),
            Type::Decimal(precision, scale) => {
                (rows!(|text: &str| decimal::fit(decimal::parse(text, (*scale).into(), HalfUp)?, *precision)))(args)
            }
            Type::Binary => (rows!(|bytes: &[u8]| bytes))(args),
            Type::Date => (rows!(|text: &str| datetime_text::parse_date(text)))(args),
            Type::Timestamp => (rows!(|text: &str| datetime_text::parse_timestamp(text, zone, today)))(args),
            Type::TimestampNtz => {
                (rows!(|text: &str| datetime_text::parse_local(text, None).map(|(local, _)| local)))(args)
            }
            Type::YearMonth(..) => (rows!(|text: &str| read_interval(text).map(|value| Some(value?.months))))(args),
            Type::DayTime(..) => (rows!(|text: &str| read_interval(text).map(|value| Some(value?.micros))))(args),
            Type::Calendar => {
                (rows!(|text: &str| interval::parse_units(text)
                    .map(|(v, ..)| IntervalMonthDayNano::new(v.months, v.days, v.micros))))(args)
            }
            // Text out of range is NULL, and never wraps.
            _ => Self { mode: Mode::Try, ..*self }.narrowed(
                args,
                to,
                rows!(|text: &str| number_text::parse_integer(text, mode == Mode::Lenient)),
            ),
        }
    }
}
