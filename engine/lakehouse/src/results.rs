//! Turns rows into pages of text, and keeps the rest behind cursors.

use crate::download;
use crate::error::{Result, bail};
use crate::rows::Rows;
use arrow::array::RecordBatch;
use mlv_api::{CellFormat, Column, FileFormat, ResultSet, Row};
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
        always_kept: bool,
    ) -> Result<ResultSet> {
        let row_count = rows.count();
        let page = rows.render(cells, settings, 0, page_rows.unwrap_or(row_count))?;
        let cursor = (always_kept || page.len() < row_count).then(|| self.last_id.fetch_add(1, Ordering::Relaxed) + 1);
        let result = rows.result(page, cursor);
        let pages = Pages { rows, cells, settings: settings.clone() };
        let mut open = self.open.lock();
        open.extend(cursor.map(|cursor| (cursor, pages)));
        if open.len() > MAX_CURSORS {
            open.pop_first();
        }
        Ok(result)
    }

    pub fn fetch(&self, cursor: u64, offset: usize, limit: usize) -> Result<Vec<Row>> {
        self.with(cursor, |pages| pages.rows.render(pages.cells, &pages.settings, offset, limit))
    }

    pub fn download(&self, cursor: u64, format: FileFormat) -> Result<Vec<u8>> {
        self.with(cursor, |pages| download::file(&pages.rows, format, &pages.settings, download::Reader::Spreadsheet))
    }

    fn with<T>(&self, cursor: u64, work: impl FnOnce(&Pages) -> Result<T>) -> Result<T> {
        match self.open.lock().get(&cursor) {
            Some(pages) => work(pages),
            None => bail!("MLV_CURSOR_CLOSED", "These rows are no longer held. Run the query again."),
        }
    }

    pub fn close(&self, cursor: u64) {
        self.open.lock().remove(&cursor);
    }
}

impl Rows {
    pub fn count(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    pub fn result(&self, rows: Vec<Row>, cursor: Option<u64>) -> ResultSet {
        let columns =
            self.columns.iter().map(|column| Column { name: column.name.clone(), type_name: column.ty.to_string() });
        ResultSet { columns: columns.collect(), row_count: self.count(), rows, cursor }
    }

    pub fn render(&self, format: CellFormat, settings: &Settings, mut offset: usize, limit: usize) -> Result<Vec<Row>> {
        let mut page: Vec<Row> = Vec::new();
        for batch in &self.batches {
            let skipped = offset.min(batch.num_rows());
            offset -= skipped;
            let (first, count) = (page.len(), (batch.num_rows() - skipped).min(limit - page.len()));
            if count == 0 {
                continue;
            }
            page.resize_with(first + count, || Vec::with_capacity(batch.num_columns()));
            for (array, column) in batch.slice(skipped, count).columns().iter().zip(&self.columns) {
                let cells = render_cells(array, &column.ty, format, settings)?;
                page[first..].iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
            }
        }
        Ok(page)
    }
}
