//! What a load met that the user should hear of, and what becomes of a value that cannot be read.

use super::options::Mode;
use crate::error::{Error, Result};
use crate::statements::counted;
use arrow::array::{ArrayRef, BooleanArray};
use itertools::Itertools;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};

pub(super) const MALFORMED: &str = "MALFORMED_RECORD_IN_PARSING";
pub(super) const LENIENT_MODES: &str =
    "'mode' = 'PERMISSIVE' loads such rows with NULLs, and 'DROPMALFORMED' leaves them out.";

#[derive(Debug, Default)]
pub(super) struct Findings {
    dropped: AtomicU64,
    patched: AtomicU64,
    pub short_rows: AtomicU64,
    /// Options that Databricks would have needed, as SQL.
    needed: Mutex<BTreeSet<String>>,
}

/// A value that does not fit its column.
pub(super) struct Misfit {
    pub row: usize,
    pub column: String,
    pub value: String,
    pub expected: String,
    pub advice: &'static str,
}

impl Findings {
    pub fn count(&self, mode: Mode, rows: usize) {
        let counter = if mode == Mode::DropMalformed { &self.dropped } else { &self.patched };
        counter.fetch_add(rows as u64, Ordering::Relaxed);
    }

    pub fn needs(&self, key: &str, value: &str) {
        self.needed.lock().insert(format!("'{key}' = {}", mlv_spark::quote_string(value).replace('\t', "\\t")));
    }

    pub fn needed_options(&self) -> Vec<String> {
        self.needed.lock().iter().cloned().collect()
    }

    /// Fails, or keeps or drops the rows, as the mode says. `place` names a row's file and line.
    pub fn settle(
        &self,
        mode: Mode,
        columns: Vec<ArrayRef>,
        misfits: Vec<Misfit>,
        place: impl Fn(usize) -> String,
    ) -> Result<Vec<ArrayRef>> {
        let Some(Misfit { row, column, value, expected, advice }) = misfits.iter().min_by_key(|misfit| misfit.row)
        else {
            return Ok(columns);
        };
        if mode == Mode::FailFast {
            let message = format!("{}, column `{column}`: '{value:.80}' cannot be read as {expected}.", place(*row));
            return Err(Error::new(MALFORMED, message).with_help(format!("{advice} {LENIENT_MODES}").trim()));
        }
        let mut is_whole = vec![true; columns.first().map_or(0, |column| column.len())];
        self.count(mode, misfits.iter().filter(|misfit| std::mem::replace(&mut is_whole[misfit.row], false)).count());
        let kept = BooleanArray::from(is_whole);
        if mode == Mode::Permissive {
            Ok(columns)
        } else {
            columns.iter().map(|column| Ok(arrow::compute::filter(column, &kept)?)).collect()
        }
    }

    pub fn notices(&self) -> Vec<String> {
        let counts = [(&self.dropped, "Left out"), (&self.patched, "Given NULLs or cut short")];
        let counts = counts
            .map(|(count, verb)| (count.load(Ordering::Relaxed), verb))
            .into_iter()
            .filter(|(count, _)| *count > 0);
        let needed = self.needed_options().iter().join(", ");
        let needed = (!needed.is_empty())
            .then(|| format!("Databricks would need FORMAT_OPTIONS ({needed}) to read these files so."));
        let short = Some(self.short_rows.load(Ordering::Relaxed)).filter(|rows| *rows > 0);
        let short = short.map(|rows| {
            format!(
                "Ended early, so NULL in the last columns: {}. 'mode' = 'FAILFAST' refuses such rows.",
                counted(rows, "row")
            )
        });
        counts
            .map(|(count, verb)| format!("{verb}: {}.", counted(count, "malformed row")))
            .chain(short)
            .chain(needed)
            .collect()
    }
}
