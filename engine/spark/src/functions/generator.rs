//! Functions that give rows. Each builds an array of structs, which the resolver unnests.

use super::{Call, Function, def};
use crate::error::bail;
use crate::kernel::{Args, check_size, list_over, rows};
use crate::typed::{Site, Typed};
use crate::types::arrow_fields;
use crate::values::json::Json;
use crate::values::{Value, interval};
use crate::{Error, Result, Type};
use arrow::array::{Array, AsArray, Int32Array, StructArray};
use std::sync::Arc;

pub(super) const FUNCTIONS: &[Function] = &[
    def(
        "explode explode_outer",
        "collection ARRAY|MAP",
        "A row for each element or entry; `_outer` gives a row of NULLs for none",
        explode,
    ),
    def("posexplode posexplode_outer", "collection ARRAY|MAP", "The same, with each one's index", explode),
    def("inline inline_outer", "input ARRAY", "A row for each struct, with a column for each field", |c| {
        match c.ty(0).element() {
            Type::Struct(_) => Ok(c.arg(0)),
            _ => Err(c.mismatch(0, "an array of structs")),
        }
    }),
    def("stack", "rows INT, value ANY, more ANY...", "The values, laid out in that many rows", stack),
    def("json_tuple", "json STRING, key STRING, more STRING...", "One row, with the text of each key", |c| {
        let keys = c.call("array", c.args[1..].to_vec())?;
        let ty = Type::array(Type::structure((1..c.args.len()).map(|at| (format!("c{}", at - 1), Type::String))));
        Ok(c.kernel("json_tuple", vec![c.arg(0), keys], ty, |args: &Args| {
            let names = args.array(1).as_list::<i32>().values().as_string_view();
            (rows!(|json: Option<&str>, keys: std::ops::Range<usize>| {
                let members =
                    if let Some(Json::Object(members)) = json.and_then(Json::parse) { members } else { Vec::new() };
                let member = |at: usize| {
                    members
                        .iter()
                        .rfind(|(name, value)| names.is_valid(at) && name == names.value(at) && *value != Json::Null)
                };
                Value::List(vec![Value::List(
                    keys.map(|at| member(at).map_or(Value::Null, |(_, value)| Value::Text(value.to_text()))).collect(),
                )])
            }))(args)
        }))
    }),
    def(
        "window",
        "time TIMESTAMP|TIMESTAMP_NTZ, length ANY, slide ANY?, offset ANY?",
        "In `GROUP BY`: the fixed windows that hold the time",
        time_windows,
    ),
    def(
        "session_window",
        "time TIMESTAMP|TIMESTAMP_NTZ, gap ANY",
        "In `GROUP BY`: the run of rows with no such gap between them",
        |_| bail!("UNSUPPORTED_EXPR_FOR_OPERATOR", "`session_window` belongs in GROUP BY."),
    ),
];

fn explode(c: &mut Call) -> Result<Typed> {
    let (with_index, is_map) = (c.name.starts_with("pos"), matches!(c.ty(0), Type::Map(..)));
    let list = if is_map { c.call("map_entries", [c.arg(0)])? } else { c.arg(0) };
    let own = if is_map { list.ty.element().clone() } else { Type::structure([("col", list.ty.element().clone())]) };
    let index = with_index.then(|| ("pos".to_owned(), Type::Int));
    let row = Type::structure(
        index.into_iter().chain(own.fields().iter().map(|field| (field.name.clone(), field.ty.clone()))),
    );
    let fields = arrow_fields(row.fields());
    Ok(c.kernel_with(c.name, &is_map, vec![list], Type::array(row), move |args: &Args| {
        let list = args.array(0).as_list::<i32>();
        let mut columns =
            if is_map { list.values().as_struct().columns().to_vec() } else { vec![list.values().clone()] };
        if with_index {
            let mut indexes = vec![0; list.values().len()];
            list.offsets()
                .windows(2)
                .for_each(|ends| (ends[0]..ends[1]).for_each(|at| indexes[at as usize] = at - ends[0]));
            columns.insert(0, Arc::new(Int32Array::from(indexes)));
        }
        let rows = StructArray::try_new(fields.clone(), columns, None)?;
        list_over(list.offsets(), list.nulls(), Arc::new(rows))
    }))
}

fn stack(c: &mut Call) -> Result<Typed> {
    let Some(rows @ 1..=100_000) = c.constant_int(0)? else {
        bail!("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "`stack` makes from 1 to 100,000 rows.")
    };
    let (values, rows) = (&c.args[1..], rows as usize);
    let width = values.len().div_ceil(rows);
    let column_type = |column: usize| {
        let mut types =
            values.iter().skip(column).step_by(width).map(|value| &value.ty).filter(|ty| **ty != Type::Null);
        let first = types.next().unwrap_or(&Type::Null);
        match types.find(|ty| *ty != first) {
            Some(other) => bail!(
                "DATATYPE_MISMATCH.STACK_COLUMN_DIFF_TYPES",
                "Column {column} of `stack` holds both {} and {}. Cast them to one type.",
                first.sql(),
                other.sql()
            ),
            None => Ok(first.clone()),
        }
    };
    let types: Vec<Type> = (0..width).map(column_type).collect::<Result<_>>()?;
    let cell = |row: usize, column: usize| {
        let value = values.get(row * width + column).cloned().unwrap_or(Typed::null(Type::Null));
        Ok((format!("col{column}"), c.cast(value, &types[column])?))
    };
    let structs =
        (0..rows).map(|row| Ok(c.structure((0..width).map(|column| cell(row, column)).collect::<Result<_>>()?)));
    c.call("array", structs.collect::<Result<Vec<_>>>()?)
}

impl Site {
    /// A duration given as an interval, as text such as `'10 minutes'`, or as microseconds.
    pub fn duration_micros(&self, duration: Typed) -> Result<Typed> {
        Ok(match duration.ty {
            Type::DayTime(..) => self.kernel("micros", vec![duration], Type::Long, rows!(|micros: i64| micros)),
            Type::String => self.kernel(
                "micros",
                vec![duration],
                Type::Long,
                rows!(|text: &str| match interval::parse_units(text) {
                    Some((value, ..)) if value.months == 0 => interval::days_as_micros(value).map(|value| value.micros),
                    _ => Err(Error::new(
                        "CANNOT_PARSE_INTERVAL",
                        format!("'{text}' is not a duration in weeks or less, such as '10 minutes'.")
                    )),
                }),
            ),
            _ => self.cast(duration, &Type::Long)?,
        })
    }
}

fn time_windows(c: &mut Call) -> Result<Typed> {
    (1..c.args.len()).try_for_each(|at| c.duration_micros(c.arg(at)).map(|micros| c.args[at] = micros))?;
    let micros = |at: usize| (at < c.args.len()).then(|| c.constant_int(at)).transpose().map(Option::flatten);
    let length = micros(1)?.unwrap_or(0);
    let (slide, offset) = (micros(2)?.unwrap_or(length), micros(3)?.unwrap_or(0));
    if slide <= 0 || slide > length || offset.unsigned_abs() >= slide as u64 {
        bail!(
            "DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION",
            "A window's slide must be positive, at most its length, and more than its offset."
        );
    }
    let bounds = Type::structure([("start", c.ty(0)), ("end", c.ty(0))]);
    c.map(Type::array(Type::structure([("window", bounds)])), move |args: &Args| {
        check_size(args.rows, usize::try_from(length / slide).unwrap_or(usize::MAX).saturating_mul(128))?;
        let (length, slide) = (i128::from(length), i128::from(slide));
        (rows!(|at: i64| {
            let latest = i128::from(at) - (i128::from(at) - i128::from(offset)).rem_euclid(slide);
            let starts = (0..).map(|back| latest - back * slide).take_while(|start| start + length > at.into());
            Value::List(
                starts
                    .map(|start| {
                        Value::List(vec![Value::List(vec![Value::Integer(start), Value::Integer(start + length)])])
                    })
                    .collect(),
            )
        }))(args)
    })
}
