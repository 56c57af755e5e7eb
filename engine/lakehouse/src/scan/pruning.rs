//! Rules out files, row groups and pages by their statistics, for scans and for telling whether another writer's files matter.

use crate::execution::compile;
use arrow::array::{ArrayRef, BooleanArray, UInt64Array};
use arrow::datatypes::SchemaRef;
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::Expr;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_optimizer::pruning::{PruningPredicate, PruningPredicateBuilder};
use mlv_delta::{Add, Bounds, FileStats, ParquetFile, Positions, Reads, Snapshot};
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// What one scan looks for.
#[derive(Debug, Clone)]
pub(super) struct Search {
    pub snapshot: Arc<Snapshot>,
    pub predicate: Option<Arc<PruningPredicate>>,
}

/// Every scan of a statement.
#[derive(Debug, Default)]
pub(crate) struct ReadLog(Mutex<Vec<Search>>);

impl ReadLog {
    pub(super) fn note(&self, search: &Search) {
        self.0.lock().push(search.clone());
    }

    /// `None` if the table was not read.
    pub fn of(&self, table_id: &str) -> Option<Reads> {
        let searches: Vec<Search> =
            self.0.lock().iter().filter(|search| search.snapshot.metadata.id == table_id).cloned().collect();
        (!searches.is_empty())
            .then(|| -> Reads { Arc::new(move |files| searches.iter().any(|search| !search.files(files).is_empty())) })
    }
}

impl Search {
    pub fn new(snapshot: Arc<Snapshot>, schema: SchemaRef, filters: &[Expr]) -> Result<Self> {
        // A long chain of ANDs would be deep enough to overflow a browser's stack, and a few terms prune as well.
        let Some(filter) = filters.iter().take(32).cloned().reduce(Expr::and) else {
            return Ok(Self { snapshot, predicate: None });
        };
        let filter = compile(&filter, &DFSchema::try_from(schema.clone())?)?;
        Ok(Self { snapshot, predicate: PruningPredicateBuilder::new().with_file_schema(schema).build(filter) })
    }

    /// The positions of those that may hold a matching row.
    pub fn files(&self, files: &[Arc<Add>]) -> Vec<usize> {
        if self.predicate.is_none() {
            return (0..files.len()).collect();
        }
        let stats: Vec<FileStats> = files.iter().map(|file| FileStats::of(file)).collect();
        let counts = stats.iter().map(|file| file.num_records).collect();
        self.survivors(counts, |column| self.snapshot.file_bounds(files, &stats, column))
    }

    pub fn row_groups(&self, file: &ParquetFile) -> Vec<usize> {
        self.survivors(file.row_groups().into(), |column| self.snapshot.row_group_bounds(file, column))
    }

    /// The rows of some row groups that lie in pages with no match.
    pub fn rows_ruled_out(&self, file: &ParquetFile, groups: &[usize]) -> Positions {
        let mut ruled_out = Positions::new();
        for column in self.predicate.iter().flat_map(|predicate| collect_columns(predicate.orig_expr())) {
            for pages in groups.iter().filter_map(|group| self.snapshot.pages(file, column.index(), *group)) {
                let kept =
                    self.survivors(pages.rows.clone(), |other| (other == column.index()).then(|| pages.bounds.clone()));
                let mut start = pages.first_row;
                for (page, rows) in pages.rows.values().iter().enumerate() {
                    if kept.binary_search(&page).is_err() {
                        ruled_out.insert_range(start..start + rows);
                    }
                    start += rows;
                }
            }
        }
        ruled_out
    }

    fn survivors(&self, rows: UInt64Array, bounds: impl Fn(usize) -> Option<Bounds>) -> Vec<usize> {
        let all = 0..rows.len();
        let Some(predicate) = &self.predicate else { return all.collect() };
        let columns = collect_columns(predicate.orig_expr());
        let bounds =
            columns.iter().filter_map(|column| Some((column.name().to_owned(), bounds(column.index())?))).collect();
        // Statistics that cannot be compared rule nothing out.
        let verdicts = predicate.prune(&Known { rows, bounds }).unwrap_or_default();
        all.filter(|at| verdicts.get(*at) != Some(&false)).collect()
    }
}

struct Known {
    rows: UInt64Array,
    bounds: HashMap<String, Bounds>,
}

impl PruningStatistics for Known {
    fn min_values(&self, column: &Column) -> Option<ArrayRef> {
        Some(self.bounds.get(&column.name)?.min.clone())
    }

    fn max_values(&self, column: &Column) -> Option<ArrayRef> {
        Some(self.bounds.get(&column.name)?.max.clone())
    }

    fn num_containers(&self) -> usize {
        self.rows.len()
    }

    fn null_counts(&self, column: &Column) -> Option<ArrayRef> {
        Some(Arc::new(self.bounds.get(&column.name)?.nulls.clone()))
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        Some(Arc::new(self.rows.clone()))
    }

    fn contained(&self, _: &Column, _: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
