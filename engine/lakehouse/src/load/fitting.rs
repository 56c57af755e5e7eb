//! Matches what a load gives to the table's columns, by name.

use super::options::{Format, Options};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::statements::{assignments, fields_of, set_columns};
use crate::write::Target;
use itertools::Itertools;
use mlv_api::Span;
use mlv_spark::ast::Ident;
use mlv_spark::{Assignment, OutputColumn, Type};

/// Adds columns to the target where that is allowed.
pub(super) fn fit(
    job: &Job,
    target: &mut Target,
    given: &[OutputColumn],
    options: &Options,
    span: Span,
) -> Result<Vec<Assignment>> {
    let mut fields = target.metadata.schema()?.fields.clone();
    let is_new = |column: &&OutputColumn| !fields.iter().any(|field| mlv_spark::same_name(&field.name, &column.name));
    let extra = given.iter().filter(is_new).cloned().collect_vec();
    if !extra.is_empty() {
        if !options.merge_schema {
            return Err(mismatch(target, &extra, &fields, options).at(span));
        }
        // A column that is NULL in every file has no type of its own.
        let typed = extra.into_iter().map(|column| OutputColumn {
            ty: if column.ty == Type::Null { Type::String } else { column.ty },
            ..column
        });
        fields.extend(fields_of(&typed.collect_vec())?);
        set_columns(job, &mut target.metadata, fields)?;
    }
    let names = given.iter().map(|column| Ident { value: column.name.clone(), span }).collect_vec();
    let assignments = assignments(&*target.metadata.schema()?, &names)?;
    for Assignment { column, ty, source, .. } in &assignments {
        if let Some(from) = source.map(|at| &given[at].ty).filter(|from| !keeps_values(from, ty)) {
            let message =
                format!("Column `{column}` is {}, and the files give {}, which may not fit.", ty.sql(), from.sql());
            let help = "To convert it, load FROM (SELECT CAST(...) AS name, ... FROM 'path').";
            return Err(Error::new("DELTA_FAILED_TO_MERGE_FIELDS", message).with_help(help).at(span));
        }
    }
    Ok(assignments)
}

pub(super) fn notice_of_unfilled(assignments: &[Assignment]) -> Option<String> {
    let unfilled = assignments.iter().filter(|assignment| assignment.source.is_none());
    let names = unfilled.map(|assignment| format!("`{}`", assignment.column)).join(", ");
    (!names.is_empty()).then(|| format!("The files have no {names}, so the new rows are NULL there."))
}

fn mismatch(target: &Target, extra: &[OutputColumn], fields: &[mlv_delta::Field], options: &Options) -> Error {
    let names = extra.iter().map(|column| format!("`{}`", column.name)).join(", ");
    let error = Error::new(
        "COPY_INTO_SCHEMA_MISMATCH_WITH_TARGET_TABLE",
        format!("The files have {names}, which {} lacks.", target.name),
    );
    let nearest = mlv_spark::nearest(&extra[0].name, fields.iter().map(|field| field.name.as_str()));
    let merge = "To add new columns to the table, add COPY_OPTIONS ('mergeSchema' = 'true').";
    error.with_help(match nearest {
        _ if options.format == Format::Excel && !options.csv.header && !fields.is_empty() => "If the first row names the columns, add FORMAT_OPTIONS ('headerRows' = '1').".to_owned(),
 _ if options.format == Format::Csv && !options.csv.header && !fields.is_empty() => {
            "If the first line names the columns, add FORMAT_OPTIONS ('header' = 'true'). If not, write BY POSITION after the table's name.".to_owned()
        }
        Some(nearest) => format!("The table has `{nearest}`. {merge}"),
        None => merge.to_owned(),
    })
}

/// Whether every value either arrives unchanged or fails the load. A cast that rounds does neither.
pub(super) fn keeps_values(from: &Type, to: &Type) -> bool {
    match (from, to) {
        _ if from == to => true,
        (Type::Null, _) | (Type::Float | Type::Byte | Type::Short | Type::Int, Type::Double) => true,
        (Type::Decimal(_, from), Type::Decimal(_, to)) => from <= to,
        (Type::Decimal(_, scale), _) if to.is_integral() => *scale == 0,
        (_, Type::Decimal(..)) if from.is_integral() => true,
        (Type::Array(from), Type::Array(to)) => keeps_values(from, to),
        (Type::Map(from_key, from), Type::Map(to_key, to)) => keeps_values(from_key, to_key) && keeps_values(from, to),
        (Type::Struct(from), Type::Struct(to)) => {
            from.len() == to.len()
                && from
                    .iter()
                    .zip(to.iter())
                    .all(|(a, b)| a.name.eq_ignore_ascii_case(&b.name) && keeps_values(&a.ty, &b.ty))
        }
        (_, Type::String) => !from.is_nested() && *from != Type::Binary,
        (Type::String, _) => to.is_integral() || to.is_floating() || *to == Type::Boolean,
        _ => {
            (from.is_integral() && to.is_integral())
                || (from.is_datetime() && matches!(to, Type::Timestamp | Type::TimestampNtz))
        }
    }
}
