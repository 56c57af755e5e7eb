//! Building, cutting and indexing arrays. Each picks positions, and Arrow moves the values.

use super::interval::shift;
use super::misc::{fresh_seed, volatile};
use super::{Call, Function, def, map};
use crate::error::bail;
use crate::kernel::{Args, Builder, Gather, In, SkipRow, Slot, check_size, for_rows, list_array, rows};
use crate::typed::{Site, Typed};
use crate::values::calendar::MICROS_PER_DAY;
use crate::values::{Zone, cast::relabel};
use crate::{Error, Result, Type, coercion};
use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StructArray};
use arrow::datatypes::{DataType, IntervalMonthDayNano as Calendar};
use itertools::Itertools;
use std::ops::Range;
use std::sync::Arc;

pub(super) type Items = Range<usize>;

pub(super) const FUNCTIONS: &[Function] = &[
    def("array", "value ANY...", "An array of the values", |c| {
        let element = c.unify_args(0)?;
        c.map(Type::array(element), |args: &Args| {
            list_array(args.out, &vec![Some(args.args.len()); args.rows], interleaved(args, 0..args.args.len())?)
        })
    }),
    def("size cardinality", "value ARRAY|MAP", "The number of elements, or -1 for NULL", |c| {
        c.map(Type::Int, rows!(|items: Option<Items>| items.map_or(-1, |items| items.len() as i32)))
    }),
    def("array_size", "array ARRAY", "The number of elements", |c| {
        c.map(Type::Int, rows!(|items: Items| items.len() as i32))
    }),
    def("get", "array ARRAY, index INT", "The element at an index from 0, or NULL", |c| {
        c.map(c.ty(0).element().clone(), |args: &Args| {
            pick_one(args, |items, index| Ok(items.clone().nth(index.try_into().unwrap_or(usize::MAX))))
        })
    }),
    def(
        "element_at try_element_at",
        "from ARRAY|MAP, key ANY",
        "The element at a position from 1 or from -1, or a map's value",
        |c| match c.ty(0) {
            Type::Map(..) => map::lookup(c, c.arg(0), c.arg(1)),
            _ if coercion::tightest(&c.ty(1), &Type::Int) != Some(Type::Int) => Err(c.mismatch(1, "INT")),
            ty => {
                c.cast_arg(1, &Type::Int)?;
                c.map(ty.element().clone(), |args: &Args| {
                    pick_one(args, |items, position| Ok(offset_of(items, position)?.filter(|at| items.contains(at))))
                })
            }
        },
    ),
    def(
        "slice",
        "array ARRAY, start INT, length INT",
        "The elements from a position, counted from 1 or from -1",
        |c| {
            c.map(c.ty(0), |args: &Args| {
                let mut out = Gather::from(vec![elements(args.array(0))]);
                for_rows!(args, out, |items: Items, start: i32, length: i32| {
                    let length = usize::try_from(length).map_err(|_| {
                        Error::new("INVALID_PARAMETER_VALUE.LENGTH", "A slice's length cannot be negative.")
                    })?;
                    let first = offset_of(&items, start)?.unwrap_or(items.end);
                    out.pick(0, (first..items.end).take(length))?.end_row()
                });
                out.finish(args.out)
            })
        },
    ),
    def("flatten", "arrays ARRAY", "The inner arrays end to end", |c| {
        let inner @ Type::Array(_) = c.ty(0).element().clone() else { return Err(c.mismatch(0, "an array of arrays")) };
        c.map(inner, |args: &Args| {
            let inner = elements(args.array(0));
            let (offsets, mut out) = (inner.as_list::<i32>().value_offsets(), Gather::from(vec![elements(&inner)]));
            for_rows!(args, out, |lists: Items| match lists.clone().any(|list| inner.is_null(list)) {
                true => out.push_null(),
                false => out.pick(0, offsets[lists.start] as usize..offsets[lists.end] as usize)?.end_row(),
            });
            out.finish(args.out)
        })
    }),
    def("array_repeat", "value ANY, times INT", "An array of the value over and over", |c| {
        c.map(Type::array(c.ty(0)), |args: &Args| {
            let mut out = Gather::from(vec![args.array(0).clone()]);
            for_rows!(args, out, row, |_value: Option<Slot>, times: i32| out
                .pick(0, std::iter::repeat_n(args.args[0].index(row), times.max(0) as usize))?
                .end_row());
            out.finish(args.out)
        })
    }),
    def("array_append array_prepend", "array ARRAY, value ANY", "With the value at the end or the start", |c| {
        c.call("array_insert", [c.arg(0), Typed::int(if c.name == "array_append" { -1 } else { 1 }), c.arg(1)])
    }),
    def(
        "array_insert",
        "array ARRAY, position INT, value ANY",
        "With the value at a position, counted from 1 or from -1",
        insert,
    ),
    def("array_compact", "array ARRAY", "Without its NULLs", |c| {
        c.map(c.ty(0), |args: &Args| {
            let nulls = elements(args.array(0)).logical_nulls();
            rearrange(args, |items| items.filter(|at| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*at))).collect())
        })
    }),
    def("shuffle", "array ARRAY", "In a random order", |c| {
        Ok(volatile(c, c.args.clone(), c.ty(0), |args: &Args| {
            let mut random = fastrand::Rng::with_seed(fresh_seed());
            rearrange(args, |items| items.sorted_by_cached_key(|_| random.u64(..)).collect())
        }))
    }),
    def(
        "array_join",
        "array ARRAY<STRING>, separator STRING, forNull STRING?",
        "The elements with a separator; NULLs are left out or replaced",
        |c| {
            c.map(Type::String, |args: &Args| {
                let values = elements(args.array(0));
                let join = |items: Items, separator, for_null| {
                    items
                        .filter_map(|at| values.is_valid(at).then(|| values.as_string_view().value(at)).or(for_null))
                        .join(separator)
                };
                let mut out: crate::kernel::Text = crate::kernel::new_builder(args.rows);
                match args.args.len() {
                    2 => {
                        for_rows!(args, out, |items: Items, separator: &str| out.push(&join(items, separator, None))?)
                    }
                    _ => for_rows!(args, out, |items: Items, separator: &str, for_null: &str| out.push(&join(
                        items,
                        separator,
                        Some(for_null)
                    ))?),
                }
                out.finish(args.out)
            })
        },
    ),
    def("arrays_zip", "array ARRAY...", "Structs of the elements at each position", |c| {
        let name = |at: usize| c.modifiers.argument_names.get(at).cloned().flatten().unwrap_or_else(|| at.to_string());
        let fields = Type::structure(c.args.iter().enumerate().map(|(at, arg)| (name(at), arg.ty.element().clone())));
        c.map(Type::array(fields.clone()), move |args: &Args| {
            let (lengths, columns) = zipped(args, args.args.len())?;
            let total = lengths.iter().flatten().sum();
            list_array(
                args.out,
                &lengths,
                Arc::new(StructArray::try_new_with_length(
                    crate::types::arrow_fields(fields.fields()),
                    columns,
                    None,
                    total,
                )?),
            )
        })
    }),
    def("sequence", "start ANY, stop ANY, step ANY?", "The integers, dates or timestamps from start to stop", sequence),
];

/// All the elements of an array column, or all the values of a map column.
pub(super) fn elements(array: &ArrayRef) -> ArrayRef {
    array.as_map_opt().map_or_else(|| array.as_list::<i32>().values().clone(), |map| map.values().clone())
}

/// The values of some arguments, row by row.
pub(super) fn interleaved(args: &Args, chosen: impl Iterator<Item = usize>) -> Result<ArrayRef> {
    let chosen: Vec<_> = chosen.map(|index| &args.args[index]).collect();
    let picks: Vec<_> = (0..args.rows)
        .flat_map(|row| chosen.iter().enumerate().map(move |(source, arg)| (source, arg.index(row))))
        .collect();
    let sources: Vec<&dyn Array> = chosen.iter().map(|arg| arg.array.as_ref()).collect();
    Ok(if sources.is_empty() {
        arrow::array::new_empty_array(&DataType::Null)
    } else {
        arrow::compute::interleave(&sources, &picks)?
    })
}

/// Each row's items, or `None` where any of the first `count` arguments is NULL.
fn items_of(args: &Args, count: usize, row: usize) -> Option<Vec<Items>> {
    let items = |arg: &crate::kernel::Arg| {
        arg.array
            .is_valid(arg.index(row))
            .then(|| Some(<Items as In>::get(&Items::column(&arg.array)?, arg.index(row))))?
    };
    args.args[..count].iter().map(items).collect()
}

/// The elements of the first `count` arrays, each padded with NULLs to the longest in its row.
pub(super) fn zipped(args: &Args, count: usize) -> Result<(Vec<Option<usize>>, Vec<ArrayRef>)> {
    let mut columns: Vec<Gather> = (0..count).map(|index| Gather::from(vec![elements(args.array(index))])).collect();
    let mut lengths = Vec::new();
    for row in 0..args.rows {
        let lists = items_of(args, count, row);
        let longest = lists.iter().flatten().map(Items::len).max().unwrap_or(0);
        lengths.push(lists.as_ref().map(|_| longest));
        for (column, items) in columns.iter_mut().zip(lists.into_iter().flatten()) {
            column.pick(0, items.clone())?.pad(longest - items.len())?;
        }
    }
    Ok((lengths, columns.iter().map(Gather::values).collect::<Result<_>>()?))
}

/// The first argument's arrays, with the elements that `choose` picks.
pub(super) fn rearrange(args: &Args, mut choose: impl FnMut(Items) -> Vec<usize>) -> Result<ArrayRef> {
    let mut out = Gather::from(vec![elements(args.array(0))]);
    for_rows!(args, out, |items: Items| out.pick(0, choose(items))?.end_row());
    out.finish(args.out)
}

/// One element for each row, or NULL.
pub(super) struct Picks(pub Gather);

impl Builder for Picks {
    fn push_null(&mut self) {
        self.0.pad(1).ok();
    }

    fn finish(self, _: &DataType) -> Result<ArrayRef> {
        self.0.values()
    }
}

fn pick_one(args: &Args, choose: impl Fn(&Items, i32) -> Result<Option<usize>>) -> Result<ArrayRef> {
    let mut out = Picks(Gather::from(vec![elements(args.array(0))]));
    for_rows!(args, out, |items: Items, index: i32| out.0.pick_or_pad(0, choose(&items, index)?)?);
    out.finish(args.out)
}

fn offset_of(items: &Items, position: i32) -> Result<Option<usize>> {
    Ok(match position {
        0 => bail!("INVALID_INDEX_OF_ZERO", "Positions count from 1, or from -1 at the end."),
        1.. => items.start.checked_add(position as usize - 1),
        _ => items.end.checked_sub(position.unsigned_abs() as usize).filter(|at| *at >= items.start),
    })
}

pub(super) fn reverse(c: &mut Call) -> Result<Typed> {
    c.map(c.ty(0), |args: &Args| rearrange(args, |items| items.rev().collect()))
}

/// Also serves maps, whose entries it joins.
pub(super) fn end_to_end(args: &Args, parts: impl Fn(&ArrayRef) -> ArrayRef) -> Result<Gather> {
    let mut out = Gather::from(args.args.iter().map(|arg| parts(&arg.array)).collect());
    for row in 0..args.rows {
        let Some(lists) = items_of(args, args.args.len(), row) else {
            out.push_null();
            continue;
        };
        lists.into_iter().enumerate().try_for_each(|(source, items)| out.pick(source, items).map(drop))?;
        out.end_row();
    }
    Ok(out)
}

pub(super) fn concat(c: &mut Call) -> Result<Typed> {
    let ty = c.unify_args(0)?;
    c.map(ty, |args: &Args| end_to_end(args, elements)?.finish(args.out))
}

/// Casts an array and a value to a common element type.
pub(super) fn align(c: &mut Call, value: usize) -> Result<Type> {
    let Some(element) = coercion::wider_number(c.args[0].ty.element(), &c.args[value].ty) else {
        bail!(
            "DATATYPE_MISMATCH.ARRAY_FUNCTION_DIFF_TYPES",
            "`{}` cannot put {} with {}.",
            c.name,
            c.ty(value).sql(),
            c.ty(0).sql()
        );
    };
    c.cast_arg(0, &Type::array(element.clone()))?;
    c.cast_arg(value, &element)?;
    Ok(element)
}

fn insert(c: &mut Call) -> Result<Typed> {
    align(c, 2)?;
    c.map(c.ty(0), |args: &Args| {
        let mut out = Gather::from(vec![elements(args.array(0)), args.array(2).clone()]);
        for_rows!(args, out, row, |items: Items, position: i32| {
            offset_of(&items, position)?;
            let steps = position.unsigned_abs() as usize - 1;
            let (inside, gap) = (steps.min(items.len()), steps.saturating_sub(items.len()));
            let (cut, before, after) =
                if position > 0 { (items.start + inside, gap, 0) } else { (items.end - inside, 0, gap) };
            out.pick(0, items.start..cut)?
                .pad(before)?
                .pick(1, [args.args[2].index(row)])?
                .pad(after)?
                .pick(0, cut..items.end)?
                .end_row()
        });
        out.finish(args.out)
    })
}

fn sequence(c: &mut Call) -> Result<Typed> {
    let numbers = c.args.iter().filter(|arg| arg.ty != Type::Null).all(|arg| arg.ty.is_integral());
    let common = coercion::wider_of(c.args.iter().take(if numbers { 3 } else { 2 }).map(|arg| &arg.ty));
    let step_is_interval = c.args.get(2).is_none_or(|step| step.ty.is_ansi_interval() || step.ty == Type::Calendar);
    let Some(element) = common.filter(|ty| ty.is_integral() || (ty.is_datetime() && step_is_interval)) else {
        bail!(
            "DATATYPE_MISMATCH.SEQUENCE_WRONG_INPUT_TYPES",
            "`sequence` takes integers, or dates or timestamps with an interval for the step."
        );
    };
    let (wide, zone) = match element {
        Type::Timestamp => (Type::Timestamp, c.env.zone),
        _ => (if numbers { Type::Long } else { Type::TimestampNtz }, Zone::UTC),
    };
    let mut args = c.cast_all(c.cast_all(c.args[..2].to_vec(), &element)?, &wide)?;
    args.push(match c.args.get(2) {
        Some(step) => as_calendar(c, step.clone())?,
        None => c.kernel(
            "step",
            args.clone(),
            Type::Calendar,
            rows!(|start: i64, stop: i64| {
                let sign = if start <= stop { 1 } else { -1 };
                if numbers { Calendar::new(0, 0, sign.into()) } else { Calendar::new(0, sign, 0) }
            }),
        ),
    });
    let ty = wide.to_arrow();
    let all = c.kernel("sequence", args, Type::array(wide), move |args: &Args| {
        let (mut values, mut lengths) = (Vec::new(), Lengths(Vec::new()));
        for_rows!(args, lengths, |start: i64, stop: i64, step: Calendar| {
            let rough = (i128::from(step.months) * 28 + i128::from(step.days)) * i128::from(MICROS_PER_DAY)
                + i128::from(step.nanoseconds);
            let span = i128::from(stop) - i128::from(start);
            if span != 0 && span.signum() != rough.signum() {
                bail!(
                    "ILLEGAL_SEQUENCE_BOUNDARIES",
                    "The step of a sequence must lead from its start towards its stop."
                );
            }
            let most = usize::try_from(span.checked_div(rough).unwrap_or(0) + 1).unwrap_or(usize::MAX);
            check_size(values.len().saturating_add(most), 8)?;
            let nth = |n: i32| {
                shift(
                    start,
                    step.months.checked_mul(n)?,
                    step.days.checked_mul(n)?,
                    step.nanoseconds.checked_mul(n.into())?,
                    zone,
                )
            };
            let before = values.len();
            values.extend(
                (0..most as i32 + i32::from(span != 0))
                    .map_while(nth)
                    .take_while(|at| if span < 0 { *at >= stop } else { *at <= stop }),
            );
            lengths.0.push(Some(values.len() - before))
        });
        list_array(args.out, &lengths.0, relabel(&(Arc::new(Int64Array::from(values)) as ArrayRef), &ty)?)
    });
    c.cast(all, &Type::array(element))
}

/// Only the sizes of lists, for kernels that collect the elements themselves.
pub(super) struct Lengths(pub Vec<Option<usize>>);

impl SkipRow for Lengths {
    fn skip_row(&mut self) {
        self.0.push(None);
    }
}

fn as_calendar(site: &Site, step: Typed) -> Result<Typed> {
    Ok(match step.ty {
        Type::Calendar => step,
        Type::YearMonth(..) => {
            site.kernel("step", vec![step], Type::Calendar, rows!(|months: i32| Calendar::new(months, 0, 0)))
        }
        Type::DayTime(..) => site.kernel(
            "step",
            vec![step],
            Type::Calendar,
            rows!(|by: i64| Calendar::new(0, (by / MICROS_PER_DAY) as i32, by % MICROS_PER_DAY)),
        ),
        _ => site.kernel(
            "step",
            vec![site.cast(step, &Type::Long)?],
            Type::Calendar,
            rows!(|by: i64| Calendar::new(0, 0, by)),
        ),
    })
}
