//! Structs, and reaching into nested values with `.` and `[]`.

use super::{Function, def, map};
use crate::error::bail;
use crate::kernel::{Args, list_over};
use crate::typed::{Site, Typed};
use crate::types::{arrow_fields, same_name};
use crate::{Error, Result, Type};
use arrow::array::{Array, ArrayRef, AsArray, StructArray};
use itertools::Itertools;
use std::sync::Arc;

pub(super) const FUNCTIONS: &[Function] = &[
    def("struct", "value ANY...", "A struct of the values, named after their columns or aliases", |c| {
        let name = |at: usize| {
            c.modifiers.argument_names.get(at).cloned().flatten().unwrap_or_else(|| format!("col{}", at + 1))
        };
        Ok(c.structure(c.args.iter().cloned().enumerate().map(|(at, value)| (name(at), value)).collect()))
    }),
    def("named_struct", "nameOrValue ANY...", "A struct of names and values in turn", |c| {
        if c.args.len() % 2 == 1 {
            return Err(c.wrong_count("an even number of arguments"));
        }
        let field = |at: usize| match c.constant_text(at) {
            Ok(Some(name)) => Ok((name, c.arg(at + 1))),
            _ => bail!(
                "DATATYPE_MISMATCH.CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING",
                "Argument {} must be a field's name, in quotes.",
                at + 1
            ),
        };
        Ok(c.structure((0..c.args.len()).step_by(2).map(field).collect::<Result<_>>()?))
    }),
];

/// A field's values, NULL too where the struct is.
pub(super) fn field_of(structs: &ArrayRef, index: usize) -> Result<ArrayRef> {
    let column = structs.as_struct().column(index);
    if structs.null_count() == 0 || column.data_type().is_null() {
        return Ok(column.clone());
    }
    Ok(arrow::compute::nullif(column, &arrow::compute::is_null(structs)?)?)
}

impl Site {
    pub fn structure(&self, fields: Vec<(String, Typed)>) -> Typed {
        let ty = Type::structure(fields.iter().map(|(name, value)| (name, value.ty.clone())));
        let schema = arrow_fields(ty.fields());
        self.kernel("struct", fields.into_iter().map(|(_, value)| value).collect(), ty, move |args: &Args| {
            Ok(Arc::new(StructArray::try_new_with_length(schema.clone(), args.all_full()?, None, args.rows)?)
                as ArrayRef)
        })
    }

    /// `value.name`: a struct's field, that field of each struct in an array, or a map's value.
    pub fn field(&self, value: Typed, name: &str) -> Result<Typed> {
        let fields = match &value.ty {
            Type::Map(..) => return map::lookup(self, value, Typed::string(name)),
            Type::Struct(fields) => &**fields,
            Type::Array(element) if matches!(**element, Type::Struct(_)) => element.fields(),
            other => {
                bail!(self.span => "INVALID_EXTRACT_BASE_FIELD_TYPE", "{} has no fields, so `{name}` cannot be taken from it.", other.sql())
            }
        };
        match fields.iter().positions(|field| same_name(&field.name, name)).collect_vec()[..] {
            [index] => Ok(self.field_at(value, index)),
            [] => {
                let names = || fields.iter().map(|field| field.name.as_str());
                let error = Error::new(
                    "FIELD_NOT_FOUND",
                    format!("There is no field `{name}` among {}.", names().map(|name| format!("`{name}`")).join(", ")),
                );
                Err(error.suggesting(name, names()).at(self.span))
            }
            _ => bail!(self.span => "AMBIGUOUS_REFERENCE_TO_FIELDS", "More than one field is called `{name}`."),
        }
    }

    pub fn field_at(&self, value: Typed, index: usize) -> Typed {
        if let Some(field) = value.ty.fields().get(index).cloned() {
            return self.kernel_with("field", &index, vec![value], field.ty, move |args: &Args| {
                field_of(args.array(0), index)
            });
        }
        let ty = Type::array(value.ty.element().fields()[index].ty.clone());
        self.kernel_with("fields", &index, vec![value], ty, move |args: &Args| {
            let list = args.array(0).as_list::<i32>();
            list_over(list.offsets(), list.nulls(), field_of(list.values(), index)?)
        })
    }

    /// `value[key]`.
    pub fn index(&self, value: Typed, key: Typed) -> Result<Typed> {
        let name = key.expr.as_literal().and_then(|key| key.try_as_str().flatten());
        match (&value.ty, name) {
            (Type::Map(..), _) => map::lookup(self, value, key),
            (Type::Array(_), _) if key.ty.is_integral() || key.ty == Type::Null => self.call("get", [value, key]),
            (_, Some(name)) => self.field(value, name),
            _ => {
                bail!(self.span => "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "{} cannot be indexed by {}.", value.ty.sql(), key.ty.sql())
            }
        }
    }
}
