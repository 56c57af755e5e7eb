use super::array::{Items, Lengths, Picks, elements, end_to_end, interleaved};
use super::comparison::sort_keys;
use super::java_regex::JavaRegex;
use super::regexp::split;
use super::structs::field_of;
use super::{Call, Function, def};
use crate::error::bail;
use crate::kernel::{Args, Builder, Gather, Slot, Text, for_rows, list_over, map_array, new_builder};
use crate::typed::{Site, Typed};
use crate::{Result, Type, coercion};
use arrow::array::{Array, ArrayRef, AsArray, StructArray};
use arrow::datatypes::{DataType, Field};
use std::sync::Arc;

pub(super) const FUNCTIONS: &[Function] = &[
    def("map", "keyOrValue ANY...", "A map of keys and values in turn", |c| {
        if c.args.len() % 2 == 1 {
            return Err(c.wrong_count("an even number of arguments"));
        }
        let side = |first: usize, what| c.unify(what, c.args.iter().skip(first).step_by(2).cloned().collect());
        let ((keys, key), (values, value)) = (side(0, "a map's keys")?, side(1, "a map")?);
        let size = keys.len();
        c.args = [keys, values].concat();
        c.map(map_type(key, value)?, move |args: &Args| {
            map_array(
                args.out,
                &vec![Some(size); args.rows],
                interleaved(args, 0..size)?,
                interleaved(args, size..2 * size)?,
            )
        })
    }),
    def("map_from_arrays", "keys ARRAY, values ARRAY", "A map of keys and values by position", |c| {
        c.map(map_type(c.ty(0).element().clone(), c.ty(1).element().clone())?, |args: &Args| {
            let (mut keys, mut values) =
                (Gather::from(vec![elements(args.array(0))]), Gather::from(vec![elements(args.array(1))]));
            for_rows!(args, keys, |key_items: Items, value_items: Items| {
                if key_items.len() != value_items.len() {
                    bail!(
                        "MAP_KEY_VALUE_DIFF_SIZES",
                        "There are {} keys and {} values.",
                        key_items.len(),
                        value_items.len()
                    );
                }
                values.pick(0, value_items)?;
                keys.pick(0, key_items)?.end_row()
            });
            map_array(args.out, keys.lengths(), keys.values()?, values.values()?)
        })
    }),
    def("map_from_entries", "pairs ARRAY", "A map of structs of a key and a value", |c| {
        let ty = c.ty(0);
        let [key, value] = ty.element().fields() else {
            return Err(c.mismatch(0, "an array of structs of two fields"));
        };
        c.map(map_type(key.ty.clone(), value.ty.clone())?, |args: &Args| {
            let pairs = elements(args.array(0));
            let mut out = Gather::from(vec![pairs.clone()]);
            for_rows!(args, out, |items: Items| if items.clone().any(|at| pairs.is_null(at)) {
                out.push_null()
            } else {
                out.pick(0, items)?.end_row()
            });
            from_entries(args.out, &out)
        })
    }),
    def("map_concat", "map MAP...", "The entries of all the maps", |c| match c.unify_args(0)? {
        Type::Null => c.cast(c.call("map", [])?, &Type::map(Type::String, Type::String)),
        ty => c.map(ty, |args: &Args| from_entries(args.out, &end_to_end(args, entries)?)),
    }),
    def("map_keys", "map MAP", "Its keys", |c| as_array(c, c.ty(0).key().clone(), |map| map.as_map().keys().clone())),
    def("map_values", "map MAP", "Its values", |c| as_array(c, c.ty(0).element().clone(), elements)),
    def("map_entries", "map MAP", "Structs of each key and value", |c| {
        as_array(c, Type::structure([("key", c.ty(0).key().clone()), ("value", c.ty(0).element().clone())]), |map| {
            let (fields, columns, nulls) = map.as_map().entries().clone().into_parts();
            Arc::new(StructArray::new(
                fields.iter().map(|field| Field::clone(field).with_nullable(true)).collect(),
                columns,
                nulls,
            ))
        })
    }),
    def("map_contains_key", "map MAP, key ANY", "Whether it has the key", |c| {
        c.call("array_contains", [c.call("map_keys", [c.arg(0)])?, c.arg(1)])
    }),
    def(
        "str_to_map",
        "text STRING, betweenPairs STRING = ',', afterKey STRING = ':'",
        "A map from text split by two regular expressions",
        |c| {
            let (pair_regex, key_regex) = (c.compiled(1, JavaRegex::new)?, c.compiled(2, JavaRegex::new)?);
            c.map(Type::map(Type::String, Type::String), move |args: &Args| {
                let (mut keys, mut values, mut lengths): (Text, Text, _) =
                    (new_builder(0), new_builder(0), Lengths(Vec::new()));
                for_rows!(args, lengths, |text: &str, between: &str, after_key: &str| {
                    let pairs = pair_regex.with(between, |regex| split(regex, text, -1))?;
                    for pair in &pairs {
                        let parts = key_regex.with(after_key, |regex| split(regex, pair, 2))?;
                        keys.push(parts[0])?;
                        crate::kernel::Out::push(parts.get(1).copied(), &mut values)?;
                    }
                    lengths.0.push(Some(pairs.len()))
                });
                map_array(args.out, &lengths.0, keys.finish(&DataType::Utf8View)?, values.finish(&DataType::Utf8View)?)
            })
        },
    ),
];

pub(super) fn map_type(key: Type, value: Type) -> Result<Type> {
    if !key.is_orderable() {
        bail!("DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE", "A map's key cannot be {}.", key.sql());
    }
    Ok(Type::map(key, value))
}

pub(super) fn entries(map: &ArrayRef) -> ArrayRef {
    Arc::new(map.as_map().entries().clone())
}

fn from_entries(out: &DataType, picked: &Gather) -> Result<ArrayRef> {
    let pairs = picked.values()?;
    map_array(out, picked.lengths(), field_of(&pairs, 0)?, field_of(&pairs, 1)?)
}

fn as_array(c: &Call, element: Type, part: fn(&ArrayRef) -> ArrayRef) -> Result<Typed> {
    c.map(Type::array(element), move |args: &Args| {
        let map = args.array(0).as_map();
        list_over(map.offsets(), map.nulls(), part(args.array(0)))
    })
}

pub(super) fn lookup(site: &Site, map: Typed, key: Typed) -> Result<Typed> {
    let (key_type, value_type) = (map.ty.key().clone(), map.ty.element().clone());
    if !coercion::casts_implicitly(&key.ty, &key_type) && !coercion::same_shape(&key.ty, &key_type) {
        bail!(site.span => "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "The map's keys are {}, not {}.", key_type.sql(), key.ty.sql());
    }
    Ok(site.kernel("map_value", vec![map, site.cast(key, &key_type)?], value_type, |args: &Args| {
        let keys = sort_keys([args.array(0).as_map().keys(), args.array(1)])?;
        let mut out = Picks(Gather::from(vec![elements(args.array(0))]));
        for_rows!(args, out, |items: Items, key: Slot| out
            .0
            .pick_or_pad(0, items.into_iter().find(|at| keys[0].row(*at) == keys[1].row(key.0)))?);
        out.finish(args.out)
    }))
}
