//! Sorts the rows that a change's plan gives: new values are passed on, and the rows that they replace are marked.

use super::with_change_types;
use crate::error::{Error, Result};
use crate::scan::split_row_id;
use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::datatypes::{Int32Type, Int64Type};
use mlv_delta::Positions;
use mlv_spark::ast::{Action, Clause, When};
use parking_lot::Mutex;
use std::collections::BTreeMap;

pub(crate) struct Marks {
    clauses: Vec<Clause>,
    records_changes: bool,
    /// Only an unconditional delete means the same whichever source row a target row is paired with.
    allows_repeats: bool,
    tally: Mutex<Tally>,
}

#[derive(Default)]
pub(crate) struct Tally {
    /// By position among the snapshot's files.
    pub(super) files: BTreeMap<usize, FileMarks>,
    /// The rows that each clause took.
    pub rows: Vec<u64>,
}

#[derive(Default)]
pub(super) struct FileMarks {
    pub deleted: Positions,
    pub updated: Positions,
    matched: Positions,
}

impl Tally {
    /// By position among the snapshot's files.
    pub fn deleting(rows: BTreeMap<usize, Positions>) -> Self {
        let files = rows.into_iter().map(|(file, deleted)| (file, FileMarks { deleted, ..FileMarks::default() }));
        Self { files: files.collect(), rows: Vec::new() }
    }
}

impl Marks {
    pub fn new(clauses: &[Clause], records_changes: bool) -> Self {
        let mut matched = clauses.iter().filter(|clause| clause.when == When::Matched);
        let allows_repeats = matched.all(|clause| clause.action == Action::Delete && clause.condition.is_none());
        let tally = Tally { rows: vec![0; clauses.len()], ..Tally::default() }.into();
        Self { clauses: clauses.to_vec(), records_changes, allows_repeats, tally }
    }

    /// `batch` has the table's columns, a row id and a clause. Gives the rows to write.
    pub fn sort(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let width = batch.num_columns() - 2;
        let (ids, chosen) =
            (batch.column(width).as_primitive::<Int64Type>(), batch.column(width + 1).as_primitive::<Int32Type>());
        let (mut is_written, mut types) = (vec![false; batch.num_rows()], Vec::new());
        let mut tally = self.tally.lock();
        for (row, (id, clause)) in ids.iter().zip(chosen).enumerate() {
            let action = clause.map(|at| &self.clauses[at as usize].action);
            if let Some((file, position)) = id.map(split_row_id) {
                let marks = tally.files.entry(file).or_default();
                match (marks.matched.insert(position), action) {
                    (false, _) if self.allows_repeats => continue,
                    (false, _) => return Err(ambiguous()),
                    (true, Some(Action::Delete)) => _ = marks.deleted.insert(position),
                    (true, Some(_)) => _ = marks.updated.insert(position),
                    (true, None) => {}
                }
            }
            clause.into_iter().for_each(|at| tally.rows[at as usize] += 1);
            if let Some(Action::Update(_) | Action::Insert(_)) = action {
                is_written[row] = true;
                types.push(if id.is_some() { "update_postimage" } else { "insert" });
            }
        }
        drop(tally);
        let rows = arrow::compute::filter_record_batch(
            &batch.project(&Vec::from_iter(0..width))?,
            &BooleanArray::from(is_written),
        )?;
        if self.records_changes { with_change_types(&rows, types.into_iter()) } else { Ok(rows) }
    }

    pub fn take(&self) -> Tally {
        let mut tally = std::mem::take(&mut *self.tally.lock());
        tally.files.retain(|_, marks| !(marks.deleted.is_empty() && marks.updated.is_empty()));
        tally
    }
}

fn ambiguous() -> Error {
    let message = "Several source rows match one row of the target, so it is not clear which should change it.";
    let help = "Keep one source row a key, such as the first by row_number() OVER (PARTITION BY key ORDER BY ...).";
    Error::new("DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE", message).with_help(help)
}
