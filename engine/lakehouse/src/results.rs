//! Turns rows into pages of text, and keeps the rest behind cursors.

use crate::error::{Result, bail};
use crate::rows::Rows;
use arrow::array::RecordBatch;
use mlv_api::{CellFormat, Column, ResultSet, Row};
use mlv_spark::{Settings, render_cells};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

/// Past this, the oldest cursor is closed.
const MAX_CURSORS: usize = 32;

#[derive(Default)]
pub(crate) struct Cursors {
    last_id: AtomicU64,
    open: Mutex<BTreeMap<u64, Pages>>,
}

struct Pages {
    rows: Rows,
    cells: CellFormat,
    settings: Settings,
}

impl Cursors {
    pub fn open(
        &self,
        rows: Rows,
        cells: CellFormat,
        settings: &Settings,
        page_rows: Option<usize>,
    ) -> Result<ResultSet> {
        let columns =
            rows.columns.iter().map(|column| Column { name: column.name.clone(), type_name: column.ty.to_string() });
        let (columns, row_count) = (columns.collect(), rows.batches.iter().map(RecordBatch::num_rows).sum());
        let pages = Pages { rows, cells, settings: settings.clone() };
        let rows = pages.render(0, page_rows.unwrap_or(row_count))?;
        let cursor = (rows.len() < row_count).then(|| self.last_id.fetch_add(1, Ordering::Relaxed) + 1);
        let mut open = self.open.lock();
        open.extend(cursor.map(|cursor| (cursor, pages)));
        if open.len() > MAX_CURSORS {
            open.pop_first();
        }
        Ok(ResultSet { columns, row_count, rows, cursor })
    }

    pub fn fetch(&self, cursor: u64, offset: usize, limit: usize) -> Result<Vec<Row>> {
        match self.open.lock().get(&cursor) {
            Some(pages) => pages.render(offset, limit),
            None => bail!("MLV_CURSOR_CLOSED", "These rows are no longer held. Run the query again."),
        }
    }

    pub fn close(&self, cursor: u64) {
        self.open.lock().remove(&cursor);
    }
}

impl Pages {
    fn render(&self, mut offset: usize, limit: usize) -> Result<Vec<Row>> {
        let mut page: Vec<Row> = Vec::new();
        for batch in &self.rows.batches {
            let skipped = offset.min(batch.num_rows());
            offset -= skipped;
            let (first, count) = (page.len(), (batch.num_rows() - skipped).min(limit - page.len()));
            if count == 0 {
                continue;
            }
            page.resize_with(first + count, || Vec::with_capacity(batch.num_columns()));
            for (array, column) in batch.slice(skipped, count).columns().iter().zip(&self.rows.columns) {
                let cells = render_cells(array, &column.ty, self.cells, &self.settings)?;
                page[first..].iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
            }
        }
        Ok(page)
    }
}
