//! `UPDATE`, `DELETE`, `MERGE` and `TRUNCATE`.

use super::{Outcome, assignments, char_lengths, counted, fields_of, set_columns};
use crate::error::{Result, bail};
use crate::job::Job;
use crate::planning::Sources;
use crate::rows::Listing;
use crate::scan::DeltaScan;
use crate::write::{Edit, Gate, Marks, Target, Written};
use mlv_delta::Transaction;
use mlv_spark::ChangeTarget;
use mlv_spark::ast::{Action, Change, Clause, Name, When};
use serde_json::json;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

const AUTO_MERGE: &str = "spark.databricks.delta.schema.autoMerge.enabled";

/// In the order of [`Edit::counts`].
const FILE_METRICS: [&str; 8] = [
    "numAddedFiles",
    "numRemovedFiles",
    "numAddedBytes",
    "numRemovedBytes",
    "numAddedChangeFiles",
    "numDeletionVectorsAdded",
    "numDeletionVectorsRemoved",
    "numDeletionVectorsUpdated",
];
const MERGE_FILE_METRICS: [&str; 8] = [
    "numTargetFilesAdded",
    "numTargetFilesRemoved",
    "numTargetBytesAdded",
    "numTargetBytesRemoved",
    "numTargetChangeFilesAdded",
    "numTargetDeletionVectorsAdded",
    "numTargetDeletionVectorsRemoved",
    "numTargetDeletionVectorsUpdated",
];

/// What running a change's plan found.
pub(super) struct Applied {
    pub edit: Edit,
    /// For each clause.
    pub rows: Vec<u64>,
    source_rows: u64,
}

pub(super) async fn run(job: Job, change: &Change) -> Result<Outcome> {
    let mut target = job.writable(&change.table).await?;
    if change.source.is_none() && !(change.tables.is_empty() && change.ctes.is_empty()) {
        job.notice("Delta on Spark 3.5 takes no subquery in UPDATE or DELETE. On Fabric, write this as a MERGE.");
    }
    let written = target.writers(&job, target.metadata.records_changes()).await?;
    let Applied { edit, rows, source_rows } = apply(&job, &mut target, change, written).await?;
    let count = |test: &dyn Fn(&Clause) -> bool| {
        change.clauses.iter().zip(&rows).filter(|(clause, _)| test(clause)).map(|(_, rows)| rows).sum::<u64>()
    };
    let updated = count(&|clause| matches!(clause.action, Action::Update(_)));
    let (deleted, inserted) =
        (count(&|clause| clause.action == Action::Delete), count(&|clause| clause.when == When::NotMatched));

    let is_delete = change.clauses[0].action == Action::Delete;
    let operation = if change.source.is_some() {
        "MERGE"
    } else if is_delete {
        "DELETE"
    } else {
        "UPDATE"
    };
    let mut transaction = target.transaction(&job, operation);
    transaction.metrics.insert("executionTimeMs", job.elapsed_ms());
    describe(change, &mut transaction);
    let listing = Listing::of(&[()]).column("num_affected_rows", |()| updated + deleted + inserted);
    let (message, listing) = if change.source.is_some() {
        let by_source = |deletes: bool| {
            count(&|clause| clause.when == When::NotMatchedBySource && (clause.action == Action::Delete) == deletes)
        };
        transaction.metrics.extend(MERGE_FILE_METRICS.into_iter().zip(edit.counts()).chain([
            ("numSourceRows", source_rows),
            ("numOutputRows", edit.written.rows()),
            ("numTargetRowsCopied", edit.copied_rows),
            ("numTargetRowsInserted", inserted),
            ("numTargetRowsUpdated", updated),
            ("numTargetRowsDeleted", deleted),
            ("numTargetRowsMatchedUpdated", updated - by_source(false)),
            ("numTargetRowsMatchedDeleted", deleted - by_source(true)),
            ("numTargetRowsNotMatchedBySourceUpdated", by_source(false)),
            ("numTargetRowsNotMatchedBySourceDeleted", by_source(true)),
        ]));
        let listing = listing.column("num_updated_rows", |()| updated).column("num_deleted_rows", |()| deleted);
        let message = format!("Merged into {}: {updated} updated, {deleted} deleted, {inserted} inserted", target.name);
        (message, listing.column("num_inserted_rows", |()| inserted))
    } else {
        let (metric, verb, place) =
            if is_delete { ("numDeletedRows", "Deleted", "from") } else { ("numUpdatedRows", "Updated", "in") };
        transaction.metrics.extend(
            FILE_METRICS.into_iter().zip(edit.counts()).chain([(metric, rows[0]), ("numCopiedRows", edit.copied_rows)]),
        );
        (format!("{verb} {} {place} {}", counted(rows[0], "row"), target.name), listing)
    };
    edit.commit(&job, &target, transaction).await?;
    Ok(Outcome { message: Some(message), ..listing.finish()?.into() })
}

/// Stores the change's files. `written` may hold new rows already, and is discarded after a failure.
pub(super) async fn apply(job: &Job, target: &mut Target, change: &Change, mut written: Written) -> Result<Applied> {
    let (sources, source_rows) = (Sources::fetch(job, &change.tables, &job.context).await, Arc::new(AtomicU64::new(0)));
    let before = target.metadata.clone();
    let plan = match plan(job, target, change, &sources, source_rows.clone()) {
        Ok(plan) => plan,
        Err(error) => {
            written.discard().await;
            return Err(error);
        }
    };
    if target.metadata != before {
        written = target.writers(job, target.metadata.records_changes()).await?;
    }
    let marks = Arc::new(Marks::new(&change.clauses, written.changes.is_some()));
    let sorter = marks.clone();
    let gate: Gate = Arc::new(move |batch| sorter.sort(batch));
    let written = target.pour(job, written, &plan, Some(gate)).await?;
    let mut tally = marks.take();
    let rows = std::mem::take(&mut tally.rows);
    Ok(Applied {
        edit: Edit::apply(job, target, tally, written).await?,
        rows,
        source_rows: source_rows.load(Ordering::Relaxed),
    })
}

fn plan(
    job: &Job,
    target: &mut Target,
    change: &Change,
    sources: &Sources,
    source_rows: Arc<AtomicU64>,
) -> Result<mlv_spark::Plan> {
    let mut resolver = sources.resolver(job, &job.context);
    let evolves_schema = change.evolves_schema || job.context.settings.is(AUTO_MERGE, "true");
    let has_star =
        change.clauses.iter().any(|clause| matches!(clause.action, Action::Update(None) | Action::Insert(None)));
    if let Some((source, _)) = change.source.as_ref().filter(|_| evolves_schema && has_star) {
        let (mut fields, mut extra) =
            (target.metadata.schema()?.fields.clone(), resolver.source_columns(&change.ctes, source)?);
        extra.retain(|column| !fields.iter().any(|field| mlv_spark::same_name(&field.name, &column.name)));
        if !extra.is_empty() {
            fields.extend(fields_of(&extra)?);
            set_columns(job, &mut target.metadata, fields)?;
        }
    }
    let snapshot = target.snapshot()?;
    if snapshot.schema.fields.is_empty() {
        bail!(change.table.span => "DELTA_READ_TABLE_WITHOUT_COLUMNS", "{} has no columns yet.", target.name);
    } else if change.clauses.iter().any(|clause| clause.when != When::NotMatched) {
        snapshot.check_removable()?;
    }
    let table = ChangeTarget {
        name: vec![job.lake.name.clone(), target.name.schema.clone(), target.name.name.clone()],
        columns: assignments(&snapshot.schema, &[])?,
        char_lengths: char_lengths(&snapshot.schema),
        provider: DeltaScan::with_row_ids(job, snapshot),
        evolves_schema,
        source_rows,
    };
    Ok(resolver.plan_change(change, &table)?)
}

fn describe(change: &Change, transaction: &mut Transaction) {
    let text = |clause: &Clause| clause.condition.as_ref().map(|condition| mlv_api::mask_secrets(&condition.text));
    let Some((_, on)) = &change.source else {
        transaction.parameters.insert("predicate", json!(Vec::from_iter(text(&change.clauses[0]))).to_string());
        return;
    };
    transaction.parameters.insert("predicate", json!([mlv_api::mask_secrets(&on.text)]).to_string());
    let kinds = [
        ("matchedPredicates", When::Matched),
        ("notMatchedPredicates", When::NotMatched),
        ("notMatchedBySourcePredicates", When::NotMatchedBySource),
    ];
    for (key, when) in kinds {
        let clause = |clause: &Clause| {
            let kind = match clause.action {
                Action::Delete => "delete",
                Action::Update(_) => "update",
                Action::Insert(_) => "insert",
            };
            text(clause).map_or(json!({ "actionType": kind }), |text| json!({ "predicate": text, "actionType": kind }))
        };
        transaction.parameters.insert(
            key,
            json!(Vec::from_iter(change.clauses.iter().filter(|it| it.when == when).map(clause))).to_string(),
        );
    }
}

pub(super) async fn truncate(job: Job, name: &Name) -> Result<Outcome> {
    let target = job.writable(name).await?;
    let mut transaction = target.transaction(&job, "TRUNCATE");
    transaction.remove_all_rows();
    transaction.metrics.insert("numRemovedFiles", transaction.removes.len() as u64);
    if !transaction.removes.is_empty() {
        target.commit(&job, transaction, None).await?;
    }
    Ok(Outcome::done(format!("Truncated {}", target.name)))
}
