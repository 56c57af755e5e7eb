//! Fits a query's rows to a table's columns.

use super::{Plan, Resolver};
use crate::error::bail;
use crate::kernel::{ok, rows};
use crate::typed::{Site, Typed};
use crate::values::cast::{Mode, can_cast};
use crate::{Result, Type};
use mlv_api::Span;
use std::borrow::Cow;

/// A table's column, and which of the query's columns fills it.
pub struct Assignment {
    pub column: String,
    pub ty: Type,
    /// `char(n)` or `varchar(n)`.
    pub sized_string: Option<String>,
    /// `None` fills it with NULL.
    pub source: Option<usize>,
}

impl Resolver<'_> {
    /// As in Delta, a value is cast to its column's type, and one that does not fit is an error.
    pub fn plan_store(&mut self, input: Plan, assignments: &[Assignment], span: Span) -> Result<Plan> {
        let (site, relation) = (self.site(span), input.relation);
        let assign = |assignment: &Assignment| {
            let value = assignment.source.map_or(Typed::null(assignment.ty.clone()), |at| relation.columns[at].typed());
            Ok((assignment.column.clone(), assignment.fit(&site, value)?))
        };
        let values = assignments.iter().map(assign).collect::<Result<_>>()?;
        let relation = self.output(relation.plan, values)?;
        self.finish(relation)
    }
}

impl Assignment {
    pub(super) fn fit(&self, site: &Site, value: Typed) -> Result<Typed> {
        let value = strict_cast(site, value, &self.ty, &self.column)?;
        Ok(self.sized_string.iter().fold(value, |value, declared| fit_length(site, value, declared, &self.column)))
    }
}

/// `UPDATE` and `MERGE` match a struct's fields by name, where `INSERT` goes by position.
pub(super) fn stored_by_name(site: &Site, value: Typed, to: &Type, column: &str) -> Result<Typed> {
    let fields = match (&value.ty, to) {
        _ if has_same_names(&value.ty, to) => return strict_cast(site, value, to, column),
        (Type::Struct(given), Type::Struct(fields)) if given.len() == fields.len() => fields,
        _ => {
            bail!(site.span => "DELTA_UPDATE_SCHEMA_MISMATCH_EXPRESSION", "Column `{column}` holds {}, and {} has other fields.", to.sql(), value.ty.sql())
        }
    };
    let field = |field: &crate::StructField| {
        Ok((field.name.clone(), stored_by_name(site, site.field(value.copied()?, &field.name)?, &field.ty, column)?))
    };
    let rebuilt = site.structure(fields.iter().map(field).collect::<Result<_>>()?);
    site.case(vec![(value.is_not_null(), rebuilt)], Typed::null(to.clone()))
}

/// Whether going by position pairs the same fields as going by name.
fn has_same_names(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Struct(from), Type::Struct(to)) => {
            from.len() == to.len()
                && from
                    .iter()
                    .zip(to.iter())
                    .all(|(a, b)| crate::types::same_name(&a.name, &b.name) && has_same_names(&a.ty, &b.ty))
        }
        (Type::Array(from), Type::Array(to)) | (Type::Map(_, from), Type::Map(_, to)) => has_same_names(from, to),
        _ => true,
    }
}

fn strict_cast(site: &Site, value: Typed, to: &Type, column: &str) -> Result<Typed> {
    if value.ty == *to {
        return Ok(value);
    } else if !can_cast(&value.ty, to, Mode::Strict) {
        bail!(site.span => "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", "Column `{column}` is {}, which cannot hold {}.", to.sql(), value.ty.sql());
    }
    let (caster, from, target, name) = (site.caster(Mode::Strict), value.ty.clone(), to.clone(), column.to_owned());
    Ok(site.kernel_with("store", &column, vec![value], to.clone(), move |args: &crate::kernel::Args| {
        caster
            .cast(args.array(0), &from, &target)
            .map_err(|error| crate::Error::new(&error.0.class, format!("Column `{name}`: {}", error.0.message)))
    }))
}

/// Spaces past the length are cut, and `char` is padded up to it.
fn fit_length(site: &Site, value: Typed, declared: &str, column: &str) -> Typed {
    let Some(length) = declared.split(['(', ')']).nth(1).and_then(|length| length.parse::<usize>().ok()) else {
        return value;
    };
    let (pads, place) = (declared.starts_with("char"), format!("Column `{column}` is {}", declared.to_uppercase()));
    site.kernel_with(
        "fit_length",
        &place.clone(),
        vec![value],
        Type::String,
        rows!(|text: &str| match text.char_indices().nth(length) {
            Some((end, _)) if text[end..].bytes().any(|byte| byte != b' ') =>
                bail!("DELTA_EXCEED_CHAR_VARCHAR_LIMIT", "{place}, and '{text}' is longer."),
            Some((end, _)) => ok(Cow::Borrowed(&text[..end])),
            None if pads => crate::kernel::check_size(length, 1)
                .map(|()| Cow::Owned(text.to_owned() + &" ".repeat(length - text.chars().count()))),
            None => ok(Cow::Borrowed(text)),
        }),
    )
}
