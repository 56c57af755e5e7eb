//! A Delta snapshot as a DataFusion table, which skips files and row groups that a filter rules out.

use crate::error::Error;
use arrow::array::{ArrayRef, BooleanArray, UInt64Array};
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::stats::Precision;
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_optimizer::pruning::{PruningPredicate, PruningPredicateBuilder};
use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt};
use mlv_delta::{Add, Bounds, FileStats, Projection, Snapshot};
use mlv_spark::{BatchStream, SourceExec};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

/// Less than this is not worth another thread.
const MIN_PARTITION_BYTES: u64 = 1 << 20;
const FOOTERS_AHEAD: usize = 4;

#[derive(Debug)]
pub(crate) struct DeltaScan(pub Arc<Snapshot>);

#[derive(Clone)]
struct Reader {
    snapshot: Arc<Snapshot>,
    projection: Projection,
    predicate: Option<Arc<PruningPredicate>>,
}

/// The row groups of a file whose middle falls in this stretch of its bytes.
type Share = (Arc<Add>, Range<u64>);

#[async_trait]
impl TableProvider for DeltaScan {
    fn schema(&self) -> SchemaRef {
        self.0.schema.logical.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        state: &dyn Session,
        columns: Option<&[usize]>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let snapshot = self.0.clone();
        let columns = columns.map_or_else(|| (0..snapshot.schema.fields.len()).collect(), <[usize]>::to_vec);
        let projection = Projection::new(snapshot.schema.clone(), columns).map_err(Error::from)?;
        let reader = Reader { snapshot, projection, predicate: self.predicate(state, filters)? };

        let stats: Vec<FileStats> = self.0.files().iter().map(|file| FileStats::of(file)).collect();
        let counts = stats.iter().map(|file| file.num_records).collect();
        let kept = reader.survivors(counts, |column| self.0.file_bounds(&stats, column));
        let files: Vec<Arc<Add>> = kept.iter().map(|at| self.0.files()[*at].clone()).collect();
        let rows =
            kept.iter().try_fold(0usize, |total, at| total.checked_add(stats[*at].num_records?.try_into().ok()?));
        let rows = rows.map_or(Precision::Absent, Precision::Exact);
        let rows = if reader.predicate.is_some() { rows.to_inexact() } else { rows };

        let label = format!("DeltaScan: {}, files={} of {}", self.0.table.root, files.len(), stats.len());
        let (schema, shares) =
            (reader.projection.schema.clone(), share_out(&files, state.config().target_partitions()));
        let partitions = shares.len();
        let open = move |partition: usize| reader.stream(shares[partition].clone());
        Ok(Arc::new(SourceExec::new(label, schema, partitions, open).with_rows(rows)))
    }
}

impl DeltaScan {
    fn predicate(&self, state: &dyn Session, filters: &[Expr]) -> Result<Option<Arc<PruningPredicate>>> {
        // A long chain of ANDs would be deep enough to overflow a browser's stack, and a few terms prune as well.
        let Some(filter) = filters.iter().take(32).cloned().reduce(Expr::and) else { return Ok(None) };
        let filter = state.create_physical_expr(filter, &DFSchema::try_from(self.schema())?)?;
        Ok(PruningPredicateBuilder::new().with_file_schema(self.schema()).build(filter))
    }
}

/// Cuts the files, laid end to end, into stretches of equal size. Their order is kept.
fn share_out(files: &[Arc<Add>], threads: usize) -> Vec<Vec<Share>> {
    let total: u64 = files.iter().fold(0, |total, file| total.saturating_add(file.size.max(1)));
    let parts = (total / MIN_PARTITION_BYTES).clamp(1, threads as u64);
    let (step, mut shares, mut start) = (total.div_ceil(parts), vec![Vec::new(); parts as usize], 0u64);
    for file in files {
        let end = start.saturating_add(file.size.max(1));
        for part in start / step..end.div_ceil(step) {
            let stretch = (part * step).saturating_sub(start)..(part + 1).saturating_mul(step) - start;
            shares[part as usize].push((file.clone(), stretch));
        }
        start = end;
    }
    shares
}

impl Reader {
    fn stream(&self, shares: Vec<Share>) -> BatchStream {
        let opened: Vec<_> = shares.into_iter().map(|share| self.clone().open(share)).collect();
        let batches = futures::stream::iter(opened).buffered(FOOTERS_AHEAD).try_flatten();
        batches.map_err(|error| Error::from(error).into()).boxed()
    }

    async fn open(
        self,
        (add, stretch): Share,
    ) -> mlv_delta::Result<futures::stream::BoxStream<'static, mlv_delta::Result<arrow::array::RecordBatch>>> {
        let file = self.snapshot.open_file(&add).await?;
        let sizes = file.row_groups();
        let total = sizes.iter().map(|rows| u128::from(*rows)).sum::<u128>().max(1);
        let middle = |before: &mut u128, rows: &u64| {
            let row = *before + u128::from(*rows) / 2;
            *before += u128::from(*rows);
            Some((row * u128::from(add.size) / total) as u64)
        };
        let middles: Vec<u64> = sizes.iter().scan(0, middle).collect();
        let mut groups = self.survivors(sizes.into(), |column| self.snapshot.row_group_bounds(&file, column));
        groups.retain(|group| stretch.contains(&middles[*group]));
        self.projection.read(&add, &file, groups)
    }

    /// The positions of the files or row groups that may hold a matching row.
    fn survivors(&self, rows: UInt64Array, bounds: impl Fn(usize) -> Option<Bounds>) -> Vec<usize> {
        let all = 0..rows.len();
        let Some(predicate) = &self.predicate else { return all.collect() };
        let columns = datafusion::physical_expr::utils::collect_columns(predicate.orig_expr());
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
