//! Functions that take a lambda. The body runs once over all the elements of a batch, not once an element.

use super::array::{Items, Lengths, elements, zipped};
use super::comparison::sort_keys;
use super::map::{entries, map_type};
use super::{Call, Function, Lambda, array_set, def};
use crate::error::bail;
use crate::kernel::{Args, Builder, Gather, Out, for_rows, list_array, map_array, new_builder};
use crate::typed::Typed;
use crate::{Result, Type, coercion};
use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int32Array, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Int32Type;
use itertools::Itertools;
use std::sync::Arc;

pub(super) const FUNCTIONS: &[Function] = &[
    def("transform", "array ARRAY, function LAMBDA", "Each element mapped by `x -> ...` or `(x, index) -> ...`", |c| {
        over_items(
            c,
            None,
            |result, _| Ok(Type::array(result)),
            |args, flat, results| list_array(args.out, &flat.lengths, results),
        )
    }),
    def("filter", "array ARRAY, test LAMBDA", "The elements that pass", keep),
    def("map_filter", "map MAP, test LAMBDA", "The entries that pass `(key, value) -> ...`", keep),
    def("exists", "array ARRAY, test LAMBDA", "Whether any element passes", |c| {
        quantify(c, |args, flat, results| decide(args, flat, &results, true))
    }),
    def("forall", "array ARRAY, test LAMBDA", "Whether every element passes", |c| {
        quantify(c, |args, flat, results| decide(args, flat, &results, false))
    }),
    def("transform_keys", "map MAP, function LAMBDA", "With keys from `(key, value) -> ...`", |c| {
        over_items(
            c,
            None,
            |key, map| map_type(key, map.element().clone()),
            |args, flat, keys| map_array(args.out, &flat.lengths, keys, flat.variables[1].clone()),
        )
    }),
    def("transform_values", "map MAP, function LAMBDA", "With values from `(key, value) -> ...`", |c| {
        over_items(
            c,
            None,
            |value, map| map_type(map.key().clone(), value),
            |args, flat, values| map_array(args.out, &flat.lengths, flat.variables[0].clone(), values),
        )
    }),
    def(
        "zip_with",
        "a ARRAY, b ARRAY, function LAMBDA",
        "The elements at each position, combined by `(a, b) -> ...`",
        |c| {
            let lambda = bind(c, 0, &[c.ty(0).element().clone(), c.ty(1).element().clone()], 2, None)?;
            finish(c, Type::array(lambda.result.clone()), vec![lambda], |args, lambdas| {
                let (lengths, variables) = zipped(args, 2)?;
                list_array(args.out, &lengths, lambdas[0].run(variables, args, 2, &owners(&lengths))?)
            })
        },
    ),
    def(
        "map_zip_with",
        "a MAP, b MAP, function LAMBDA",
        "The values of each key, combined by `(key, a, b) -> ...`",
        zip_maps,
    ),
    def(
        "aggregate reduce",
        "array ARRAY, start ANY, merge LAMBDA, finish LAMBDA?",
        "The elements folded by `(soFar, x) -> ...`",
        fold,
    ),
    def(
        "array_sort",
        "array ARRAY, compare LAMBDA?",
        "Sorted with NULLs last, or by `(a, b) ->` a negative, zero or positive INT",
        |c| {
            if c.lambdas.is_empty() { array_set::sort(c, true, false) } else { sort_by(c) }
        },
    ),
];

/// The elements of a batch's arrays end to end, or the entries of its maps.
struct Flat {
    lengths: Vec<Option<usize>>,
    /// Element and index, or key and value.
    variables: Vec<ArrayRef>,
    items: ArrayRef,
}

impl Flat {
    fn of(args: &Args) -> Result<Self> {
        let is_map = args.array(0).as_map_opt().is_some();
        let mut picked = Gather::from(vec![if is_map { entries(args.array(0)) } else { elements(args.array(0)) }]);
        for_rows!(args, picked, |items: Items| picked.pick(0, items)?.end_row());
        let (lengths, items) = (picked.lengths().to_vec(), picked.values()?);
        let indexes =
            || Arc::new(Int32Array::from_iter_values(lengths.iter().flatten().flat_map(|length| 0..*length as i32)));
        let variables = if is_map { items.as_struct().columns().to_vec() } else { vec![items.clone(), indexes()] };
        Ok(Self { lengths, variables, items })
    }

    fn rows(&self) -> impl Iterator<Item = Option<Items>> {
        self.lengths.iter().scan(0, |end, length| {
            let start = *end;
            *end += length.unwrap_or(0);
            Some(length.map(|_| start..*end))
        })
    }
}

/// The row that each element belongs to.
fn owners(lengths: &[Option<usize>]) -> Vec<u32> {
    lengths.iter().zip(0..).flat_map(|(length, row)| std::iter::repeat_n(row, length.unwrap_or(0))).collect()
}

fn bind(c: &mut Call, index: usize, variables: &[Type], fewest: usize, expected: Option<&Type>) -> Result<Lambda> {
    let syntax = c.lambdas[index];
    let lambda = c.binder()?.lambda(syntax, variables, expected)?;
    if lambda.variables < fewest {
        bail!(syntax.span => "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", "This lambda must take {fewest} variables.");
    }
    Ok(lambda)
}

/// Captured values follow the call's own arguments.
fn finish(
    c: &Call,
    ty: Type,
    lambdas: Vec<Lambda>,
    body: impl Fn(&Args, &[Lambda]) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Result<Typed> {
    let args = c.args.iter().chain(lambdas.iter().flat_map(|lambda| &lambda.captures)).cloned().collect();
    let identity = lambdas.iter().map(|lambda| &lambda.identity).join(" ");
    Ok(c.kernel_with(c.name, &identity, args, ty, move |args: &Args| body(args, &lambdas)))
}

type Assemble = fn(&Args, &Flat, ArrayRef) -> Result<ArrayRef>;

fn over_items(
    c: &mut Call,
    expected: Option<&Type>,
    ty: fn(Type, &Type) -> Result<Type>,
    assemble: Assemble,
) -> Result<Typed> {
    let lambda = match c.ty(0) {
        Type::Map(key, value) => bind(c, 0, &[(*key).clone(), (*value).clone()], 2, expected)?,
        array => bind(c, 0, &[array.element().clone(), Type::Int], 1, expected)?,
    };
    finish(c, ty(lambda.result.clone(), &c.args[0].ty)?, vec![lambda], move |args, lambdas| {
        let flat = Flat::of(args)?;
        assemble(args, &flat, lambdas[0].run(flat.variables.clone(), args, 1, &owners(&flat.lengths))?)
    })
}

fn keep(c: &mut Call) -> Result<Typed> {
    over_items(
        c,
        Some(&Type::Boolean),
        |_, same| Ok(same.clone()),
        |args, flat, results| {
            let passed = results.as_boolean();
            let lengths: Vec<_> = flat
                .rows()
                .map(|items| items.map(|items| passed.slice(items.start, items.len()).true_count()))
                .collect();
            list_array(args.out, &lengths, arrow::compute::filter(&flat.items, passed)?)
        },
    )
}

fn quantify(c: &mut Call, assemble: Assemble) -> Result<Typed> {
    over_items(c, Some(&Type::Boolean), |_, _| Ok(Type::Boolean), assemble)
}

/// One `decisive` result settles a row; failing that, a NULL leaves it unknown.
fn decide(args: &Args, flat: &Flat, results: &ArrayRef, decisive: bool) -> Result<ArrayRef> {
    let mut out = new_builder(args.rows);
    let verdict = |results: BooleanArray| {
        if results.iter().contains(&Some(decisive)) {
            Some(decisive)
        } else {
            (results.null_count() == 0).then_some(!decisive)
        }
    };
    flat.rows().try_for_each(|items| {
        items.and_then(|items| verdict(results.as_boolean().slice(items.start, items.len()))).push(&mut out)
    })?;
    Builder::finish(out, args.out)
}

/// Step n merges the nth element of every array that has one.
fn fold(c: &mut Call) -> Result<Typed> {
    let state = c.ty(1);
    let mut lambdas = vec![bind(c, 0, &[state.clone(), c.ty(0).element().clone()], 2, Some(&state))?];
    if c.lambdas.len() > 1 {
        lambdas.push(bind(c, 1, &[state], 1, None)?);
    }
    finish(c, lambdas[lambdas.len() - 1].result.clone(), lambdas, |args, lambdas| {
        let flat = Flat::of(args)?;
        let lists: Vec<Option<Items>> = flat.rows().collect();
        // Each row's latest state is at some place in the result of some step.
        let (mut steps, mut places) = (vec![args.full(1)?], (0..args.rows).map(|row| (0, row)).collect_vec());
        let mut active: Vec<(u32, Items)> =
            (0..).zip(&lists).filter_map(|(row, items)| Some((row, items.clone()?))).collect();
        loop {
            active.retain(|(_, items)| !items.is_empty());
            if active.is_empty() {
                break;
            }
            let rows = active.iter().map(|(row, _)| *row).collect_vec();
            let so_far = take(
                &steps[steps.len() - 1],
                &rows.iter().map(|row| places[*row as usize].1 as u32).collect::<UInt32Array>(),
                None,
            )?;
            let next = take(
                &flat.items,
                &active.iter_mut().map(|(_, items)| items.next().map(|at| at as u32)).collect::<UInt32Array>(),
                None,
            )?;
            rows.iter().enumerate().for_each(|(at, row)| places[*row as usize] = (steps.len(), at));
            steps.push(lambdas[0].run(vec![so_far, next], args, 2, &rows)?);
        }
        let mut result = arrow::compute::interleave(&steps.iter().map(AsRef::as_ref).collect_vec(), &places)?;
        if let Some(finish) = lambdas.get(1) {
            result =
                finish.run(vec![result], args, 2 + lambdas[0].captures.len(), &(0..args.rows as u32).collect_vec())?;
        }
        Ok(take(
            &result,
            &(0..).zip(&lists).map(|(row, items)| items.as_ref().map(|_| row)).collect::<UInt32Array>(),
            None,
        )?)
    })
}

/// The steps of a bitonic sorting network. Each pairs a position with that position XOR the step's mask.
fn sorting_steps(length: usize) -> impl Iterator<Item = usize> {
    let merge =
        |level: u32| std::iter::once((1usize << level) - 1).chain((0..level - 1).rev().map(|bit| 1usize << bit));
    (1..=length.next_power_of_two().ilog2()).flat_map(merge)
}

/// A network fixes its pairs beforehand, so the lambda runs once a step over the whole batch. It also
/// gives some order even for a comparison that contradicts itself.
fn sort_by(c: &mut Call) -> Result<Typed> {
    let element = c.ty(0).element().clone();
    let lambda = bind(c, 0, &[element.clone(), element], 2, Some(&Type::Int))?;
    finish(c, c.ty(0), vec![lambda], |args, lambdas| {
        let flat = Flat::of(args)?;
        let mut order: Vec<u32> = (0..flat.items.len() as u32).collect();
        for mask in sorting_steps(flat.lengths.iter().flatten().copied().max().unwrap_or(0)) {
            let mut rows: Vec<u32> = Vec::new();
            let mut pairs: Vec<(usize, usize)> = Vec::new();
            for (items, row) in flat.rows().zip(0u32..) {
                let Items { start, end } = items.unwrap_or_default();
                pairs
                    .extend((start..end).map(|a| (a, start + ((a - start) ^ mask))).filter(|&(a, b)| a < b && b < end));
                rows.resize(pairs.len(), row);
            }
            // Asking whether the later element precedes the earlier keeps ties in their order.
            let side = |pick: fn(u32, u32) -> u32| {
                let positions = UInt32Array::from_iter_values(pairs.iter().map(|&(a, b)| pick(order[a], order[b])));
                take(&flat.items, &positions, None)
            };
            let verdicts = lambdas[0].run(vec![side(std::cmp::max)?, side(std::cmp::min)?], args, 1, &rows)?;
            if verdicts.null_count() > 0 {
                bail!(
                    "COMPARATOR_RETURNS_NULL",
                    "The comparison gave NULL. It must give a negative, zero or positive number."
                );
            }
            for (&(a, b), verdict) in pairs.iter().zip(verdicts.as_primitive::<Int32Type>().values().iter()) {
                if (*verdict < 0) == (order[a] < order[b]) {
                    order.swap(a, b);
                }
            }
        }
        list_array(args.out, &flat.lengths, take(&flat.items, &UInt32Array::from(order), None)?)
    })
}

fn zip_maps(c: &mut Call) -> Result<Typed> {
    let Some(key) = coercion::wider(c.ty(0).key(), c.ty(1).key()) else {
        return Err(c.mismatch(1, "a map with keys like the first's"));
    };
    let values = [c.ty(0).element().clone(), c.ty(1).element().clone()];
    (0..2).try_for_each(|side| c.cast_arg(side, &Type::map(key.clone(), values[side].clone())))?;
    let lambda = bind(c, 0, &[std::slice::from_ref(&key), &values[..]].concat(), 3, None)?;
    finish(c, Type::map(key, lambda.result.clone()), vec![lambda], |args, lambdas| {
        let sides = [args.array(0).as_map().keys(), args.array(1).as_map().keys()];
        let (encoded, mut keys, mut lengths) =
            (sort_keys(sides)?, Gather::from(sides.map(Arc::clone).to_vec()), Lengths(Vec::new()));
        let mut values = [0, 1].map(|side| Gather::from(vec![elements(args.array(side))]));
        for_rows!(args, lengths, |a: Items, b: Items| {
            let places =
                [(0, a), (1, b)].map(|(side, items)| items.map(|at| (encoded[side].row(at), (side, at))).collect_vec());
            let lookups = [0, 1].map(|side| places[side].iter().copied().collect::<std::collections::HashMap<_, _>>());
            let union = places.iter().flatten().unique_by(|(key, _)| *key).collect_vec();
            for (key, (side, at)) in &union {
                keys.pick(*side, [*at])?;
                (0..2).try_for_each(|side| {
                    values[side].pick_or_pad(0, lookups[side].get(key).map(|(_, at)| *at)).map(drop)
                })?;
            }
            lengths.0.push(Some(union.len()))
        });
        let keys = keys.values()?;
        let results = lambdas[0].run(
            vec![keys.clone(), values[0].values()?, values[1].values()?],
            args,
            2,
            &owners(&lengths.0),
        )?;
        map_array(args.out, &lengths.0, keys, results)
    })
}
