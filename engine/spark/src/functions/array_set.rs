//! Array functions that compare elements.

use super::array::{Items, Picks, align, elements, rearrange};
use super::comparison::sort_keys;
use super::{Call, Function, def};
use crate::error::bail;
use crate::kernel::{Args, Builder, Gather, Out, Slot, for_rows, new_builder};
use crate::typed::Typed;
use crate::{Result, Type, coercion};
use arrow::array::ArrayRef;
use itertools::Itertools;
use std::collections::HashSet;

pub(super) const FUNCTIONS: &[Function] = &[
    def(
        "array_contains",
        "array ARRAY, value ANY",
        "Whether it holds the value; NULL if not, but it holds a NULL",
        |c| search(c, Type::Boolean, |found, has_null| (found.is_some() || !has_null).then_some(found.is_some())),
    ),
    def("array_position", "array ARRAY, value ANY", "The first position of the value, from 1, or 0", |c| {
        search(c, Type::Long, |found, _| found.map_or(0, |at| at as i64 + 1))
    }),
    def("array_remove", "array ARRAY, value ANY", "Without the value", |c| {
        align(c, 1).and_then(|element| c.require_orderable(&element))?;
        c.map(c.ty(0), |args: &Args| {
            let values = elements(args.array(0));
            let (keys, mut out) = (sort_keys([&values, args.array(1)])?, Gather::from(vec![values]));
            for_rows!(args, out, |items: Items, value: Slot| out
                .pick(0, items.filter(|at| keys[0].row(*at) != keys[1].row(value.0)))?
                .end_row());
            out.finish(args.out)
        })
    }),
    def("array_distinct", "array ARRAY", "Without repeats", |c| {
        c.require_orderable(&c.ty(0))?;
        c.map(c.ty(0), |args: &Args| {
            let keys = sort_keys([&elements(args.array(0))])?;
            rearrange(args, |items| items.unique_by(|at| keys[0].row(*at)).collect())
        })
    }),
    def("array_union", "a ARRAY, b ARRAY", "The elements of either, without repeats", |c| {
        align_arrays(c)?;
        c.call("array_distinct", [c.call("concat", c.args.clone())?])
    }),
    def(
        "array_intersect array_except",
        "a ARRAY, b ARRAY",
        "The elements of a that are, or are not, in b, without repeats",
        |c| {
            let wanted = align_arrays(c).map(|()| c.name == "array_intersect")?;
            c.map(c.ty(0), move |args: &Args| {
                let values = elements(args.array(0));
                let (keys, mut out) = (sort_keys([&values, &elements(args.array(1))])?, Gather::from(vec![values]));
                for_rows!(args, out, |a: Items, b: Items| {
                    let others: HashSet<_> = b.map(|at| keys[1].row(at)).collect();
                    out.pick(
                        0,
                        a.filter(|at| others.contains(&keys[0].row(*at)) == wanted).unique_by(|at| keys[0].row(*at)),
                    )?
                    .end_row()
                });
                out.finish(args.out)
            })
        },
    ),
    def(
        "arrays_overlap",
        "a ARRAY, b ARRAY",
        "Whether they share an element; NULL if not, but one holds a NULL",
        |c| {
            align_arrays(c)?;
            c.map(Type::Boolean, |args: &Args| {
                let (left, right) = (elements(args.array(0)), elements(args.array(1)));
                let (keys, mut out) = (sort_keys([&left, &right])?, new_builder(args.rows));
                let (in_left, in_right) = (present(&left), present(&right));
                for_rows!(args, out, |a: Items, b: Items| {
                    let others: HashSet<_> = b.clone().filter(&in_right).map(|at| keys[1].row(at)).collect();
                    let shared = a.clone().any(|at| others.contains(&keys[0].row(at)));
                    let unknown = !a.is_empty()
                        && !b.is_empty()
                        && (a.clone().any(|at| !in_left(&at)) || b.clone().any(|at| !in_right(&at)));
                    (shared || !unknown).then_some(shared).push(&mut out)?
                });
                Builder::finish(out, args.out)
            })
        },
    ),
    def("array_min array_max", "array ARRAY", "The smallest or largest element", |c| {
        let largest = c.require_orderable(&c.ty(0)).map(|()| c.name == "array_max")?;
        c.map(c.ty(0).element().clone(), move |args: &Args| {
            let values = elements(args.array(0));
            let (keys, is_present, mut out) =
                (sort_keys([&values])?, present(&values), Picks(Gather::from(vec![values.clone()])));
            for_rows!(args, out, |items: Items| {
                let (items, key) = (items.filter(&is_present), |at: &usize| keys[0].row(*at));
                out.0.pick_or_pad(0, if largest { items.max_by_key(key) } else { items.min_by_key(key) })?
            });
            out.finish(args.out)
        })
    }),
    def("sort_array", "array ARRAY, ascending BOOLEAN = true", "Sorted, with NULL as the smallest", |c| {
        let ascending = c.constant_flag(1)?;
        sort(c, ascending, ascending)
    }),
];

fn present(values: &ArrayRef) -> impl Fn(&usize) -> bool + use<> {
    let nulls = values.logical_nulls();
    move |at| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*at))
}

pub(super) fn sort(c: &Call, ascending: bool, nulls_first: bool) -> Result<Typed> {
    c.require_orderable(&c.ty(0))?;
    c.map(c.ty(0), move |args: &Args| {
        let values = elements(args.array(0));
        let (keys, is_present) = (sort_keys([&values])?, present(&values));
        let order = |a: &usize, b: &usize| {
            if ascending { keys[0].row(*a).cmp(&keys[0].row(*b)) } else { keys[0].row(*b).cmp(&keys[0].row(*a)) }
        };
        rearrange(args, |items| {
            items
                .sorted_by(|a, b| (is_present(a) == nulls_first).cmp(&(is_present(b) == nulls_first)).then(order(a, b)))
                .collect()
        })
    })
}

fn align_arrays(c: &mut Call) -> Result<()> {
    let Some(common) = coercion::wider_number(&c.ty(0), &c.ty(1)) else {
        bail!(
            "DATATYPE_MISMATCH.BINARY_ARRAY_DIFF_TYPES",
            "`{}` needs arrays of one type, not {} and {}.",
            c.name,
            c.ty(0).sql(),
            c.ty(1).sql()
        );
    };
    c.args = c.cast_all(c.args.clone(), &common)?;
    c.require_orderable(&common)
}

/// `answer` is given the index of the first match, and whether the array holds a NULL.
fn search<T: Out + 'static>(c: &mut Call, ty: Type, answer: fn(Option<usize>, bool) -> T) -> Result<Typed> {
    if c.ty(1) == Type::Null {
        bail!("DATATYPE_MISMATCH.NULL_TYPE", "`{}` cannot look for a NULL of no type.", c.name);
    }
    align(c, 1).and_then(|element| c.require_orderable(&element))?;
    c.map(ty, move |args: &Args| {
        let values = elements(args.array(0));
        let (keys, is_present, mut out) =
            (sort_keys([&values, args.array(1)])?, present(&values), new_builder::<T::Builder>(args.rows));
        for_rows!(args, out, |items: Items, value: Slot| {
            answer(
                items.clone().position(|at| keys[0].row(at) == keys[1].row(value.0)),
                items.clone().any(|at| !is_present(&at)),
            )
            .push(&mut out)?
        });
        out.finish(args.out)
    })
}
