//! Checks rows on their way into a view. The plan gives the view's columns, then one verdict a constraint.

use super::definition::Constraint;
use crate::error::{Error, Result};
use arrow::array::{Array, AsArray, BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{BatchCoalescer, filter_record_batch};
use itertools::Itertools;
use mlv_api::{CellFormat, ConstraintCount};
use mlv_spark::{OutputColumn, Settings, render_cells};
use parking_lot::Mutex;

const MAX_SHOWN_CHARS: usize = 60;
const MAX_SHOWN_COLUMNS: usize = 24;

pub(crate) struct Checker {
    pub constraints: Vec<Constraint>,
    columns: Vec<OutputColumn>,
    settings: Settings,
    /// How many of the dropped rows to keep.
    max_kept: u64,
    tally: Mutex<Tally>,
}

#[derive(Default)]
pub(crate) struct Tally {
    pub rows_seen: u64,
    pub rows_dropped: u64,
    /// For each constraint, the rows that broke it, and the first of them.
    pub broken: Vec<(u64, Option<String>)>,
    /// The first of the dropped rows, with their verdicts.
    pub kept: Option<BatchCoalescer>,
}

impl Checker {
    pub fn new(constraints: Vec<Constraint>, columns: Vec<OutputColumn>, settings: Settings, max_kept: u64) -> Self {
        let tally = Tally { broken: vec![(0, None); constraints.len()], ..Tally::default() };
        Self { constraints, columns, settings, max_kept, tally: tally.into() }
    }

    /// The rows that may be written, without their verdicts.
    pub fn admit(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let passes = self.count(&batch)?;
        for (constraint, passed) in self.constraints.iter().zip(&passes).filter(|(constraint, _)| !constraint.drops) {
            if let Some(row) = (!passed).set_indices().next() {
                let Constraint { name, check, .. } = constraint;
                let message =
                    format!("A row breaks the constraint `{name}`, CHECK ({check}): {}", self.show(&batch, row)?);
                let help = "Mend the source, or add ON MISMATCH DROP to leave such rows out. A check that gives NULL counts as broken.";
                return Err(Error::new("MLV_CONSTRAINT_NOT_MET", message).with_help(help));
            }
        }
        let rows = batch.project(&(0..self.columns.len()).collect_vec())?;
        let Some(good) = passes.into_iter().reduce(|a, b| &a & &b).filter(|good| good.count_set_bits() < good.len())
        else {
            return Ok(rows);
        };
        self.set_aside(&batch, !&good)?;
        Ok(filter_record_batch(&rows, &good.into())?)
    }

    /// Sets aside every row that breaks a constraint, and gives how many of them would fail a refresh.
    pub fn sort_out(&self, batch: &RecordBatch) -> Result<u64> {
        let (passes, all) = (self.count(batch)?, BooleanBuffer::new_set(batch.num_rows()));
        self.set_aside(batch, !&passes.iter().fold(all.clone(), |good, passed| &good & passed))?;
        let strict = self.constraints.iter().zip(&passes).filter(|(constraint, _)| !constraint.drops);
        Ok((!&strict.fold(all, |good, (_, passed)| &good & passed)).count_set_bits() as u64)
    }

    /// Whether rows with these verdicts have to be seen, to be kept or to fail the refresh.
    pub fn needs_rows(&self, passes: &[bool]) -> bool {
        let fails = self.constraints.iter().zip(passes).any(|(constraint, passes)| !constraint.drops && !passes);
        fails || self.tally.lock().rows_dropped < self.max_kept
    }

    /// Counts dropped rows that all have these verdicts.
    pub fn count_unread(&self, passes: &[bool], rows: u64) {
        let mut tally = self.tally.lock();
        tally.rows_dropped += rows;
        tally.broken.iter_mut().zip(passes).filter(|(_, passes)| !**passes).for_each(|(broken, _)| broken.0 += rows);
    }

    /// Tallies a batch, and says which rows pass each constraint.
    pub fn count(&self, batch: &RecordBatch) -> Result<Vec<BooleanBuffer>> {
        let passes = verdicts(batch, self.columns.len());
        let mut tally = self.tally.lock();
        tally.rows_seen += batch.num_rows() as u64;
        for ((count, example), passed) in tally.broken.iter_mut().zip(&passes) {
            *count += (passed.len() - passed.count_set_bits()) as u64;
            if *count > 0 && example.is_none() {
                *example = (!passed).set_indices().next().map(|row| self.show(batch, row)).transpose()?;
            }
        }
        Ok(passes)
    }

    fn set_aside(&self, batch: &RecordBatch, bad: BooleanBuffer) -> Result<()> {
        let mut tally = self.tally.lock();
        let room = self.max_kept.saturating_sub(tally.rows_dropped).min(batch.num_rows() as u64) as usize;
        tally.rows_dropped += bad.count_set_bits() as u64;
        if room > 0 {
            let rows = filter_record_batch(batch, &bad.into())?;
            let kept = tally.kept.get_or_insert_with(|| BatchCoalescer::new(batch.schema(), mlv_spark::BATCH_ROWS));
            kept.push_batch(rows.slice(0, rows.num_rows().min(room)))?;
        }
        Ok(())
    }

    pub fn finish(&self) -> Tally {
        std::mem::take(&mut *self.tally.lock())
    }

    pub fn violations(&self, tally: &Tally) -> Vec<ConstraintCount> {
        let count = |(constraint, broken): (&Constraint, &(u64, _))| ConstraintCount {
            constraint: constraint.name.clone(),
            rows: broken.0,
        };
        self.constraints.iter().zip(&tally.broken).map(count).collect()
    }

    pub fn show(&self, batch: &RecordBatch, row: usize) -> Result<String> {
        let mut cells = Vec::new();
        for (column, array) in self.columns.iter().zip(batch.columns()).take(MAX_SHOWN_COLUMNS) {
            let text =
                render_cells(&array.slice(row, 1), &column.ty, CellFormat::Text, &self.settings)?.pop().flatten();
            let mut text = text.unwrap_or("NULL".into());
            if let Some((end, _)) = text.char_indices().nth(MAX_SHOWN_CHARS) {
                text.replace_range(end.., "…");
            }
            cells.push(format!("{} = {text}", column.name));
        }
        Ok(cells.join(", ") + if self.columns.len() > MAX_SHOWN_COLUMNS { ", …" } else { "" })
    }
}

/// A check that gives NULL is broken, as in Delta.
pub(super) fn verdicts(batch: &RecordBatch, view_columns: usize) -> Vec<BooleanBuffer> {
    let passed = |verdict: &BooleanArray| {
        verdict.nulls().map_or(verdict.values().clone(), |nulls| verdict.values() & nulls.inner())
    };
    let verdict =
        |array: &arrow::array::ArrayRef| array.as_boolean_opt().map_or(BooleanBuffer::new_unset(array.len()), passed);
    batch.columns()[view_columns..].iter().map(verdict).collect()
}
