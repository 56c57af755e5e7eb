//! The kinds of `INSERT` that also take rows away.

use super::change;
use crate::error::Result;
use crate::job::Job;
use crate::write::{Checks, Gate, Target, with_change_types};
use mlv_delta::Add;
use mlv_spark::Plan;
use mlv_spark::ast::{Action, Change, Clause, Comparison, Condition, Expr, ExprKind, Insert, When};
use std::collections::HashSet;
use std::sync::Arc;

/// Gives the number of new rows.
pub(super) async fn overwrite(job: &Job, target: Target, insert: &Insert, plan: &Plan) -> Result<u64> {
    let schema = target.metadata.schema()?;
    let is_dynamic =
        job.context.settings.overwrites_dynamically() && schema.partition_indices.len() > insert.static_partition.len();
    let condition =
        insert.replace_where.clone().or_else(|| partition_condition(insert, &schema).filter(|_| !is_dynamic));
    if let Some(condition) = condition {
        return replace_where(job, target, insert, plan, condition).await;
    }
    let written = target.write(job, plan, None).await?;
    let (rows, mut transaction) = (written.rows(), target.transaction(job, "WRITE"));
    transaction.parameters.insert("mode", "Overwrite".into());
    if is_dynamic {
        let filled: HashSet<_> =
            written.data.files().iter().map(|file| schema.partition_of(file)).collect::<Result<_, _>>()?;
        let snapshot = target.snapshot()?;
        for file in snapshot.files() {
            transaction.removes.extend(filled.contains(&schema.partition_of(file)?).then(|| file.clone()));
        }
        let is_replaced = move |file: &Arc<Add>| !schema.partition_of(file).is_ok_and(|key| !filled.contains(&key));
        let read = transaction.reads.take();
        transaction.reads = Some(Arc::new(move |files| {
            files.iter().any(&is_replaced) || read.as_ref().is_some_and(|read| read(files))
        }));
    } else {
        transaction.remove_all_rows();
    }
    target.commit(job, transaction, Some(written)).await?;
    Ok(rows)
}

/// What `PARTITION (k = v)` names.
fn partition_condition(insert: &Insert, schema: &mlv_delta::Schema) -> Option<Condition> {
    let (first, _) = insert.static_partition.first()?;
    let (expr, columns) = (|kind| Expr { kind, span: first.span }, crate::write::columns_of(schema));
    let mut terms = Vec::new();
    for (name, value) in &insert.static_partition {
        let to = columns.iter().find(|column| column.name.to_lowercase() == name.value.to_lowercase())?.ty.clone();
        let mut value = expr(ExprKind::Cast { value: value.clone().into(), to: to.clone(), is_try: false });
        if to == mlv_spark::Type::String {
            // The log stores an empty partition value as NULL.
            let (name, empty) = (
                mlv_spark::ast::Name { parts: vec!["nullif".into()], span: first.span },
                mlv_spark::ast::Literal::String(String::new()),
            );
            value = expr(ExprKind::Call(
                mlv_spark::ast::Call::new(name, vec![value, expr(ExprKind::Literal(empty))]).into(),
            ));
        }
        terms.push(expr(ExprKind::Compare(
            Comparison::NullSafeEqual,
            expr(ExprKind::Column(vec![name.value.clone()])).into(),
            value.into(),
        )));
    }
    Some(Condition { expr: expr(ExprKind::And(terms)), text: "PARTITION".into() })
}

async fn replace_where(
    job: &Job,
    mut target: Target,
    insert: &Insert,
    plan: &Plan,
    condition: Condition,
) -> Result<u64> {
    let (mut checks, records_changes) = (Checks::none(job, &target.metadata)?, target.metadata.records_changes());
    if insert.replace_where.is_some() {
        checks.add(job, &condition, "DELTA_REPLACE_WHERE_MISMATCH", format!("REPLACE WHERE {}", condition.text))?;
    }
    let gate: Gate = Arc::new(move |batch| {
        checks.verify(&batch)?;
        if records_changes { with_change_types(&batch, std::iter::repeat("insert")) } else { Ok(batch) }
    });
    let written = target.pour(job, target.writers(job, records_changes).await?, plan, Some(gate)).await?;
    let predicate = serde_json::json!([mlv_api::mask_secrets(&condition.text)]).to_string();
    let clauses = vec![Clause {
        when: When::Matched,
        span: condition.expr.span,
        condition: Some(condition),
        action: Action::Delete,
    }];
    let delete = Change {
        ctes: Vec::new(),
        table: insert.table.clone(),
        alias: None,
        source: None,
        clauses,
        evolves_schema: false,
        tables: Vec::new(),
    };
    let change::Applied { edit, rows, .. } = change::apply(job, &mut target, &delete, written).await?;

    let (mut transaction, [files, removed, bytes, ..]) = (target.transaction(job, "WRITE"), edit.counts());
    let new_rows = edit.written.rows().saturating_sub(edit.copied_rows);
    transaction.parameters.insert("mode", "Overwrite".into());
    transaction.parameters.extend(insert.replace_where.is_some().then_some(("predicate", predicate)));
    transaction.metrics.extend([
        ("numFiles", files),
        ("numRemovedFiles", removed),
        ("numOutputBytes", bytes),
        ("numOutputRows", edit.written.rows()),
        ("numCopiedRows", edit.copied_rows),
        ("numDeletedRows", rows[0]),
    ]);
    edit.commit(job, &target, transaction).await.map(|()| new_rows)
}
