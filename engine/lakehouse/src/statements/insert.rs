use super::tables::SIZED_STRING;
use super::{Outcome, counted};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::planning::Sources;
use crate::rows::type_of;
use itertools::Itertools;
use mlv_api::Span;
use mlv_delta::Schema;
use mlv_spark::Assignment;
use mlv_spark::ast::{Expr, ExprKind, Ident, Insert, SelectItem};

pub(super) async fn run(job: Job, insert: &Insert) -> Result<Outcome> {
    let job = &job;
    let target = job.writable(&insert.table).await?;
    let (schema, span) = (target.metadata.schema()?, insert.query.query.span);
    if schema.fields.is_empty() {
        bail!(insert.table.span => "DELTA_READ_TABLE_WITHOUT_COLUMNS", "{} has no columns yet. COPY INTO with 'mergeSchema' gives it some.", target.name);
    }
    let sources = Sources::fetch(job, &insert.query.tables, &job.context).await;
    let plan = {
        let mut resolver = sources.resolver(job, &job.context);
        let mut plan = resolver.plan(&insert.query.query)?;
        let given = plan.columns().into_iter().map(|column| Ident { value: column.name, span }).collect();
        let filled = filled_columns(&schema, insert, given)?;
        if !insert.static_partition.is_empty() {
            let star = Expr { kind: ExprKind::Star(Vec::new()), span };
            let values = [star].into_iter().chain(insert.static_partition.iter().map(|(_, value)| value.clone()));
            plan = resolver.plan_select(plan, values.map(|expr| SelectItem { expr, aliases: Vec::new() }).collect())?;
        }
        resolver.plan_store(plan, &assignments(&schema, &filled)?, span)?
    };
    if insert.overwrite || insert.replace_where.is_some() {
        let name = target.name.to_string();
        let rows = super::overwrite::overwrite(job, target, insert, &plan).await?;
        return Ok(Outcome::done(format!("Overwrote {name} with {}", counted(rows, "row"))));
    }
    let written = target.write(job, &plan, None).await?;
    let (rows, mut transaction) = (written.rows(), target.transaction(job, "WRITE"));
    transaction.parameters.insert("mode", "Append".into());
    if rows > 0 {
        target.commit(job, transaction, Some(written)).await?;
    }
    Ok(Outcome::done(format!("Inserted {} into {}", counted(rows, "row"), target.name)))
}

/// The name of the table's column that each of the query's fills, and then those that `PARTITION` fills.
fn filled_columns(schema: &Schema, insert: &Insert, given: Vec<Ident>) -> Result<Vec<Ident>> {
    let (span, given_count) = (insert.query.query.span, given.len());
    let fixed = insert.static_partition.iter().map(|(column, _)| column.clone()).collect_vec();
    for column in &fixed {
        if !schema.partition_indices.contains(&position(schema, column)?) {
            bail!(column.span => "NON_PARTITION_COLUMN", "`{}` is not a partition column.", column.value);
        }
    }
    let is_free = |name: &&String| !fixed.iter().any(|column| column.value.to_lowercase() == name.to_lowercase());
    let named = match (insert.by_name, &insert.columns[..]) {
        (true, _) => given,
        (false, []) => schema
            .fields
            .iter()
            .map(|field| &field.name)
            .filter(is_free)
            .map(|name| Ident { value: name.clone(), span })
            .collect(),
        (false, listed) => listed.to_vec(),
    };
    check_arity(&named, given_count, span)?;
    Ok([named, fixed].concat())
}

fn check_arity(columns: &[Ident], values: usize, span: Span) -> Result<()> {
    if values == columns.len() {
        return Ok(());
    }
    let subclass = if values < columns.len() { "NOT_ENOUGH_DATA_COLUMNS" } else { "TOO_MANY_DATA_COLUMNS" };
    let names = columns.iter().map(|column| &column.value).join(", ");
    let message = format!(
        "Each row has {} for {}: {names}.",
        counted(values as u64, "value"),
        counted(columns.len() as u64, "column")
    );
    Err(Error::new(&format!("INSERT_COLUMN_ARITY_MISMATCH.{subclass}"), message).at(span))
}

fn position(schema: &Schema, column: &Ident) -> Result<usize> {
    let names = || schema.fields.iter().map(|field| field.name.as_str());
    names().position(|name| mlv_spark::same_name(name, &column.value)).ok_or_else(|| {
        let error =
            Error::new("UNRESOLVED_COLUMN.WITH_SUGGESTION", format!("The table has no column `{}`.", column.value));
        error.suggesting(&column.value, names()).at(column.span)
    })
}

/// Pairs each of a table's columns with the position in `filled` that names it.
pub(crate) fn assignments(schema: &Schema, filled: &[Ident]) -> Result<Vec<Assignment>> {
    let unfilled = |(field, arrow): (&mlv_delta::Field, &arrow::datatypes::FieldRef)| Assignment {
        column: field.name.clone(),
        ty: type_of(arrow),
        sized_string: field.metadata.get(SIZED_STRING).and_then(|declared| Some(declared.as_str()?.to_owned())),
        source: None,
    };
    let mut assignments = schema.fields.iter().zip(schema.logical.fields()).map(unfilled).collect_vec();
    for (source, column) in filled.iter().enumerate() {
        if assignments[position(schema, column)?].source.replace(source).is_some() {
            bail!(column.span => "COLUMN_ALREADY_EXISTS", "The column `{}` is given twice.", column.value);
        }
    }
    Ok(assignments)
}
