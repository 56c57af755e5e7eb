//! `DECLARE` and `SET VAR`, in a session or in a script.

use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::planning::Sources;
use crate::rows::Rows;
use crate::statements::Outcome;
use datafusion::common::ScalarValue;
use itertools::Itertools;
use mlv_spark::ast::{Assign, Declare, ParsedQuery};
use mlv_spark::{Type, Variable};
use std::sync::Arc;

const SESSION: &str = "session";

pub(super) fn rows_as_values(rows: &Rows) -> impl Iterator<Item = Result<Vec<(ScalarValue, Type)>>> {
    rows.batches.iter().flat_map(move |batch| {
        (0..batch.num_rows()).map(move |row| {
            let cells = batch.columns().iter().zip(&rows.columns);
            cells.map(|(array, column)| Ok((ScalarValue::try_from_array(array, row)?, column.ty.clone()))).collect()
        })
    })
}

/// The one row that a query gives, or NULLs if it gives none.
pub(crate) async fn single_row(job: &Job, query: &ParsedQuery) -> Result<Vec<(ScalarValue, Type)>> {
    let rows = job.collect(&job.plan(query).await?).await?;
    let null = |ty: &Type| Ok((ScalarValue::try_new_null(&ty.to_arrow())?, ty.clone()));
    match rows_as_values(&rows).at_most_one() {
        Ok(row) => row.unwrap_or_else(|| rows.columns.iter().map(|column| null(&column.ty)).collect()),
        Err(_) => {
            bail!(query.query.span => "ROW_SUBQUERY_TOO_MANY_ROWS", "This query must give one row, and gives more.")
        }
    }
}

/// A value that does not fit is an error, where a plain cast would give NULL.
pub(crate) fn converted(job: &Job, (value, from): (ScalarValue, Type), to: &Type) -> Result<ScalarValue> {
    let converted = Sources::default().resolver(job, &job.context).try_cast(value.clone(), from, to)?;
    if converted.is_null() && !value.is_null() {
        bail!("CAST_INVALID_INPUT", "This value cannot be read as {}.", to.sql());
    }
    Ok(converted)
}

/// Adds them to one scope's variables, and gives them.
pub(super) async fn declare_in(
    job: &Job,
    declare: &Declare,
    scope: Option<&str>,
    variables: &mut Vec<Variable>,
) -> Result<Vec<Variable>> {
    let given = single_row(job, &declare.value).await?.remove(0);
    let ty = declare.ty.clone().unwrap_or(given.1.clone());
    let value = converted(job, given, &ty).map_err(|error| error.at(declare.value.query.span))?;
    let mut made = Vec::new();
    for name in &declare.names {
        let is_namesake = |variable: &Variable| variable.name.to_lowercase() == name.value.to_lowercase();
        if !declare.replaces && variables.iter().any(is_namesake) {
            bail!(name.span => "VARIABLE_ALREADY_EXISTS", "There is already a variable `{}`. Write DECLARE OR REPLACE.", name.value);
        }
        variables.retain(|variable| !is_namesake(variable));
        let (scope, settings) = (scope.map(str::to_owned), &job.context.settings);
        made.push(Variable::new(scope, name.value.clone(), ty.clone(), value.clone(), settings)?);
        variables.extend(made.last().cloned());
    }
    Ok(made)
}

/// The new values, each with the place of its variable among the job's.
pub(super) async fn assigned(job: &Job, assign: &Assign) -> Result<Vec<(usize, Variable)>> {
    let (variables, values) = (&job.context.variables, single_row(job, &assign.values).await?);
    if values.len() != assign.names.len() {
        let (names, span) = (assign.names.len(), assign.values.query.span);
        bail!(span => "ASSIGNMENT_ARITY_MISMATCH", "There are {names} variables, and {} values.", values.len());
    }
    let assignment = |(name, value): (&mlv_spark::ast::Name, _)| {
        let Some((at, [])) = Variable::find(variables, &name.parts) else {
            let error = Error::new("UNRESOLVED_VARIABLE", format!("There is no variable {name}."));
            let known = variables.iter().map(|variable| variable.name.as_str());
            return Err(error.with_help("DECLARE it first.").suggesting(&name.to_string(), known).at(name.span));
        };
        let Variable { scope, name: own, ty, .. } = variables[at].clone();
        let value = converted(job, value, &ty).map_err(|error| error.at(name.span))?;
        Ok((at, Variable::new(scope, own, ty, value, &job.context.settings)?))
    };
    assign.names.iter().zip(values).map(assignment).collect()
}

pub(super) fn set_in_session(job: &Job, variable: Variable) {
    let variables = &mut job.session.lock().context.variables;
    Arc::make_mut(variables).retain(|other| other.name.to_lowercase() != variable.name.to_lowercase());
    Arc::make_mut(variables).push(variable);
}

pub(crate) async fn declare(job: &Job, declare: Declare) -> Result<Outcome> {
    let made = declare_in(job, &declare, Some(SESSION), &mut job.context.variables.to_vec()).await?;
    made.into_iter().for_each(|variable| set_in_session(job, variable));
    Ok(Outcome::done(format!("Declared {}", declare.names.iter().map(|name| &name.value).join(", "))))
}

pub(crate) async fn assign(job: &Job, assign: Assign) -> Result<Outcome> {
    assigned(job, &assign).await?.into_iter().for_each(|(_, variable)| set_in_session(job, variable));
    Ok(Outcome::done(format!("Set {}", assign.names.iter().join(", "))))
}
