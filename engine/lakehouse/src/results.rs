//! Gives a result's first page, and keeps the rest behind a cursor.

use crate::download;
use crate::error::{Result, bail};
use crate::rows::Rows;
use arrow::compute::{SortColumn, SortOptions, interleave_record_batch, lexsort_to_indices};
use mlv_api::{CellFormat, FileFormat, Profile, ResultSet, Row};
use mlv_spark::Settings;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) const MAX_CURSORS: usize = 32;

pub(crate) struct Cursors {
    /// Past this, the oldest cursor is closed.
    limit: usize,
    last_id: AtomicU64,
    open: Mutex<BTreeMap<u64, Pages>>,
}

struct Pages {
    rows: Rows,
    cells: CellFormat,
    settings: Settings,
    /// Each row's batch and place in it, once they have been sorted.
    order: Option<Vec<(usize, usize)>>,
}

impl Pages {
    /// A stretch of the rows in their sorted order, if they have one.
    fn sorted(&self, offset: usize, limit: usize) -> Result<Option<Rows>> {
        let Some(order) = &self.order else { return Ok(None) };
        let (wanted, batches) = (&order[offset.min(order.len())..], Vec::from_iter(&self.rows.batches));
        let chunks = wanted[..limit.min(wanted.len())].chunks(mlv_spark::BATCH_ROWS);
        let batches = chunks.map(|rows| interleave_record_batch(&batches, rows)).collect::<Result<_, _>>()?;
        Ok(Some(Rows { columns: self.rows.columns.clone(), batches, _held: None }))
    }
}

impl Cursors {
    pub fn new(limit: usize) -> Self {
        Self { limit, last_id: AtomicU64::new(0), open: Mutex::default() }
    }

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
        let pages = Pages { rows, cells, settings: settings.clone(), order: None };
        let mut open = self.open.lock();
        open.extend(cursor.map(|cursor| (cursor, pages)));
        if open.len() > self.limit {
            open.pop_first();
        }
        Ok(result)
    }

    pub fn fetch(&self, cursor: u64, offset: usize, limit: usize) -> Result<Vec<Row>> {
        self.with(cursor, |pages| match pages.sorted(offset, limit)? {
            Some(page) => page.render(pages.cells, &pages.settings, 0, limit),
            None => pages.rows.render(pages.cells, &pages.settings, offset, limit),
        })
    }

    pub fn download(&self, cursor: u64, format: FileFormat) -> Result<Vec<u8>> {
        self.with(cursor, |pages| {
            let sorted = pages.sorted(0, usize::MAX)?;
            download::file(
                sorted.as_ref().unwrap_or(&pages.rows),
                format,
                &pages.settings,
                download::Reader::Spreadsheet,
            )
        })
    }

    /// NULL is the least value, as in Spark.
    pub fn sort(&self, cursor: u64, column: Option<usize>, descending: bool) -> Result<()> {
        self.with(cursor, |pages| {
            pages.order = None;
            if let Some(column) = column {
                let options = Some(SortOptions { descending, nulls_first: !descending });
                let ranks = lexsort_to_indices(&[SortColumn { values: pages.rows.column(column)?, options }], None)?;
                let batches = pages.rows.batches.iter().enumerate();
                let places =
                    Vec::from_iter(batches.flat_map(|(at, batch)| (0..batch.num_rows()).map(move |row| (at, row))));
                pages.order = Some(ranks.values().iter().map(|row| places[*row as usize]).collect());
            }
            Ok(())
        })
    }

    pub fn profile(&self, cursor: u64, column: usize) -> Result<Profile> {
        self.with(cursor, |pages| {
            crate::profile::profile(&pages.rows.column(column)?, &pages.rows.columns[column].ty, &pages.settings)
        })
    }

    fn with<T>(&self, cursor: u64, work: impl FnOnce(&mut Pages) -> Result<T>) -> Result<T> {
        match self.open.lock().get_mut(&cursor) {
            Some(pages) => work(pages),
            None => bail!("MLV_CURSOR_CLOSED", "These rows are no longer held. Run the query again."),
        }
    }

    pub fn close(&self, cursor: u64) {
        self.open.lock().remove(&cursor);
    }
}
