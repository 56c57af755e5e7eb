//! Spark's built-in functions.
//!
//! Each is one row of a table: names, parameters, a summary and a builder. The parameter text gives
//! the arity, implicit casts and defaults to the resolver, and is what the reference page shows.

mod aes;
mod aggregate;
mod aggregate_statistics;
pub(crate) mod arithmetic;
mod array;
mod array_set;
mod binary;
mod call;
pub(crate) mod comparison;
mod conditional;
mod csv;
mod datetime;
mod datetime_convert;
mod datetime_field;
mod format;
pub(crate) mod generator;
mod hash;
mod higher_order;
mod interval;
mod java_regex;
mod json;
mod json_convert;
mod logic;
mod map;
mod math;
mod misc;
mod number_format;
mod options;
mod percentile;
pub mod reference;
mod regexp;
mod replay;
mod rounding;
mod signature;
mod string;
mod string_search;
pub(crate) mod structs;
mod url;
mod window;

pub(crate) use call::{Aggregation, Argument, Binder, Call, Lambda, Modifiers};
pub(crate) use replay::replayed;
pub(crate) use signature::Parameter;

use crate::typed::Typed;
use crate::{Error, Result};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

pub(crate) struct Function {
    /// Separated by spaces. All mean the same unless the builder looks at the name.
    names: &'static str,
    signature: &'static str,
    summary: &'static str,
    build: fn(&mut Call) -> Result<Typed>,
}

pub(crate) const fn def(
    names: &'static str,
    signature: &'static str,
    summary: &'static str,
    build: fn(&mut Call) -> Result<Typed>,
) -> Function {
    Function { names, signature, summary, build }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Scalar,
    Aggregate,
    Window,
    /// Builds an array of structs, each of which becomes a row.
    Generator,
}

const FAMILIES: &[(&str, Kind, &[&[Function]])] = &[
    ("Conditions", Kind::Scalar, &[conditional::FUNCTIONS]),
    ("Numbers", Kind::Scalar, &[arithmetic::FUNCTIONS, math::FUNCTIONS, rounding::FUNCTIONS]),
    (
        "Strings",
        Kind::Scalar,
        &[string::FUNCTIONS, string_search::FUNCTIONS, format::FUNCTIONS, number_format::FUNCTIONS, url::FUNCTIONS],
    ),
    ("Patterns", Kind::Scalar, &[regexp::FUNCTIONS]),
    ("Bytes and hashes", Kind::Scalar, &[binary::FUNCTIONS, hash::FUNCTIONS, aes::FUNCTIONS]),
    (
        "Dates and times",
        Kind::Scalar,
        &[datetime::FUNCTIONS, datetime_field::FUNCTIONS, datetime_convert::FUNCTIONS, interval::FUNCTIONS],
    ),
    ("Arrays", Kind::Scalar, &[array::FUNCTIONS, array_set::FUNCTIONS]),
    ("Maps and structs", Kind::Scalar, &[map::FUNCTIONS, structs::FUNCTIONS]),
    ("Lambdas", Kind::Scalar, &[higher_order::FUNCTIONS]),
    ("JSON and CSV", Kind::Scalar, &[json::FUNCTIONS, json_convert::FUNCTIONS, csv::FUNCTIONS]),
    ("Aggregates", Kind::Aggregate, &[aggregate::FUNCTIONS, aggregate_statistics::FUNCTIONS, percentile::FUNCTIONS]),
    ("Windows", Kind::Window, &[window::FUNCTIONS]),
    ("Generators", Kind::Generator, &[generator::FUNCTIONS]),
    ("Casts and the session", Kind::Scalar, &[misc::FUNCTIONS]),
];

/// Spark's functions that mlv lacks, with the reason.
const LEFT_OUT: &[(&str, &str)] = &[
    ("java_method reflect", "it calls Java"),
    ("sentences", "it uses Java's locale rules"),
    (
        "xpath xpath_boolean xpath_double xpath_float xpath_int xpath_long xpath_number xpath_short xpath_string",
        "it uses Java's XPath engine",
    ),
    (
        "count_min_sketch hll_sketch_agg hll_sketch_estimate hll_union hll_union_agg",
        "its value is a Java library's binary sketch",
    ),
    ("histogram_numeric", "its bins depend on Java's random numbers and Spark's partitions"),
    ("input_file_name", "it works only in the SELECT of a COPY INTO"),
    ("input_file_block_length input_file_block_start", "it describes Spark's file splits"),
    ("sql_keywords", "it lists Spark's own grammar"),
];

/// Names from other dialects, with the Spark way.
const FOREIGN: &[(&str, &str)] = &[
    ("getdate sysdate sysdatetime getutcdate", "current_timestamp()"),
    ("string_agg listagg group_concat", "array_join(collect_list(x), ',')"),
    ("iif iff", "if(condition, a, b)"),
    ("charindex strpos", "locate(part, text)"),
    ("convert", "CAST(value AS type)"),
    ("eomonth", "last_day(date)"),
    ("newid gen_random_uuid", "uuid()"),
    ("strftime format datename", "date_format(value, pattern)"),
    ("unnest", "explode(array)"),
    ("generate_series", "range(start, end) or sequence(start, stop)"),
    ("array_length", "size(array)"),
    ("json_value json_extract", "get_json_object(json, '$.path')"),
];

pub(crate) struct Entry {
    pub name: &'static str,
    pub kind: Kind,
    function: &'static Function,
    parameters: OnceLock<Result<Vec<Parameter>>>,
}

static BY_NAME: LazyLock<BTreeMap<&str, Entry>> = LazyLock::new(|| {
    let functions = FAMILIES
        .iter()
        .flat_map(|(_, kind, tables)| tables.iter().copied().flatten().map(|function| (*kind, function)));
    let entries = functions.flat_map(|(kind, function)| {
        function.names.split(' ').map(move |name| (name, Entry { name, kind, function, parameters: OnceLock::new() }))
    });
    entries.collect()
});

impl Entry {
    pub fn parameters(&self) -> Result<&[Parameter]> {
        self.parameters.get_or_init(|| signature::parse(self.function.signature)).as_deref().map_err(Error::clone)
    }

    fn usage(&self) -> String {
        format!("{}({})", self.name, self.function.signature)
    }
}

/// `name` is in lower case.
pub(crate) fn find(name: &str) -> Result<&'static Entry> {
    BY_NAME.get(name).ok_or_else(|| {
        let note = |table: &[(&str, &'static str)]| {
            table.iter().find(|(names, _)| names.split(' ').contains(&name)).map(|(_, note)| *note)
        };
        if let Some(reason) = note(LEFT_OUT) {
            return Error::unsupported(format_args!("`{name}`, because {reason}"));
        }
        let error = Error::new("UNRESOLVED_ROUTINE", format!("Spark 3.5 has no function `{name}`."));
        match note(FOREIGN) {
            Some(spark) => error.with_help(format!("Write {spark}.")),
            None => error.suggesting(name, BY_NAME.keys().copied()),
        }
    })
}
