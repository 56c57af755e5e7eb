//! A Delta snapshot as a DataFusion table, which skips the files, row groups and pages that a filter rules out.

mod changes;
mod pruning;
mod shares;
mod streams;

pub(crate) use changes::ChangeScan;
pub(crate) use pruning::ReadLog;
pub(crate) use shares::{Share, share_out};
pub(crate) use streams::Streams;

use crate::error::Error;
use crate::execution::magnitude;
use crate::job::Job;
use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use datafusion::common::ScalarValue;
use datafusion::common::stats::Precision;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use mlv_delta::{Bounds, FileStats, Projection, Selection, Snapshot};
use mlv_spark::RowSource;
use mlv_spark::{BatchStream, SourceExec};
use pruning::Search;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// In a smaller file, the page index costs about as much as it saves.
const MIN_PAGED_BYTES: u64 = 256 << 10;
/// Estimates need no more files' statistics than this.
const SAMPLED_FILES: usize = 32;
const FOOTERS_AHEAD: usize = 8;
/// A row's id is its file's position in the snapshot, above this many bits for its own position in the file.
const POSITION_BITS: u32 = 38;

pub(crate) fn split_row_id(id: i64) -> (usize, u64) {
    ((id >> POSITION_BITS) as usize, (id & ((1 << POSITION_BITS) - 1)) as u64)
}

/// All of a provider's rows.
pub(crate) fn plan_of(provider: Arc<dyn RowSource>) -> Result<LogicalPlan> {
    mlv_spark::scan_of("rows", provider)
}

/// What has been read from tables' files.
#[derive(Debug, Default)]
pub(crate) struct Meter {
    rows: AtomicU64,
    pub bytes: Arc<AtomicU64>,
}

impl Meter {
    pub fn count(&self, batch: RecordBatch) -> RecordBatch {
        self.rows.fetch_add(batch.num_rows() as u64, Ordering::Relaxed);
        batch
    }

    pub fn rows_and_bytes(&self) -> (u64, u64) {
        (self.rows.load(Ordering::Relaxed), self.bytes.load(Ordering::Relaxed))
    }
}

pub(crate) struct DeltaScan {
    snapshot: Arc<Snapshot>,
    schema: SchemaRef,
    reads: Arc<ReadLog>,
    meter: Arc<Meter>,
}

#[derive(Clone)]
struct Reader {
    search: Search,
    projection: Projection,
    meter: Arc<Meter>,
}

impl DeltaScan {
    pub fn provider(job: &Job, snapshot: Arc<Snapshot>) -> Arc<dyn RowSource> {
        Self::showing(job, snapshot.schema.logical.clone(), snapshot)
    }

    /// Each row's id follows the table's columns.
    pub fn with_row_ids(job: &Job, snapshot: Arc<Snapshot>) -> Arc<dyn RowSource> {
        Self::showing(job, snapshot.schema.with_positions(), snapshot)
    }

    fn showing(job: &Job, schema: SchemaRef, snapshot: Arc<Snapshot>) -> Arc<dyn RowSource> {
        Arc::new(Self { schema, snapshot, reads: job.pins.reads.clone(), meter: job.meter.clone() })
    }

    /// The table, if the plan is a scan of one.
    pub fn read_by(plan: &LogicalPlan) -> Option<Arc<Snapshot>> {
        let LogicalPlan::TableScan(scan) = plan else { return None };
        let provider: &dyn std::any::Any = &**mlv_spark::source_of(scan)?;
        Some(provider.downcast_ref::<Self>()?.snapshot.clone())
    }
}

impl RowSource for DeltaScan {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<u64> {
        Some(self.snapshot.estimated_rows())
    }

    fn extent(&self, column: usize) -> Option<(f64, f64)> {
        let all = self.snapshot.files();
        let sample: Vec<_> = all.iter().step_by(all.len() / SAMPLED_FILES + 1).chain(all.last()).cloned().collect();
        let stats: Vec<_> = sample.iter().map(|file| FileStats::of(file)).collect();
        let Bounds { min, max, .. } = self.snapshot.file_bounds(&sample, &stats, column)?;
        let numbers = |bounds: ArrayRef| {
            (0..bounds.len()).filter_map(move |at| magnitude(&ScalarValue::try_from_array(&bounds, at).ok()?))
        };
        numbers(min).reduce(f64::min).zip(numbers(max).reduce(f64::max))
    }

    fn scan(&self, columns: Vec<usize>, filters: &[Expr], threads: usize) -> Result<SourceExec> {
        let projection = Projection::new(self.snapshot.schema.clone(), columns).map_err(Error::from)?;
        let search = Search::new(self.snapshot.clone(), self.schema(), filters)?;
        self.reads.note(&search);

        let all = self.snapshot.files();
        let files: Vec<_> = search.files(all).into_iter().map(|at| (at, all[at].clone())).collect();
        let rows =
            files.iter().try_fold(0usize, |total, (_, file)| total.checked_add(file.live_rows()?.try_into().ok()?));
        let rows = rows.map_or(Precision::Absent, Precision::Exact);
        let rows = if search.predicate.is_some() { rows.to_inexact() } else { rows };

        let label = format!("DeltaScan: {}, files={} of {}", self.snapshot.table.root, files.len(), all.len());
        let (schema, shares) = (projection.schema.clone(), share_out(files, threads));
        let (partitions, reader) = (shares.len(), Reader { search, projection, meter: self.meter.clone() });
        let open = move |partition: usize| {
            let reader = reader.clone();
            concatenated(shares[partition].clone().into_iter().map(move |share| reader.clone().open(share)))
        };
        Ok(SourceExec::new(label, schema, partitions, open).with_rows(rows))
    }
}

type FileStream = BoxStream<'static, mlv_delta::Result<RecordBatch>>;

/// The next few files are opened while one is read.
fn concatenated<F>(files: impl Iterator<Item = F> + Send + 'static) -> BatchStream
where
    F: Future<Output = mlv_delta::Result<FileStream>> + Send + 'static,
{
    futures::stream::iter(files)
        .buffered(FOOTERS_AHEAD)
        .try_flatten()
        .map_err(|error| Error::from(error).into())
        .boxed()
}

impl Reader {
    async fn open(self, share: Share) -> mlv_delta::Result<FileStream> {
        let table = &self.search.snapshot.table;
        let mut file = table.open_file(&share.add).await?.counting_bytes(self.meter.bytes.clone());
        let (own, mut groups) = (share.row_groups(&file), self.search.row_groups(&file));
        groups.retain(|group| own.binary_search(group).is_ok());
        let mut rows = Selection::Live;
        if self.search.predicate.is_some() && share.add.size > MIN_PAGED_BYTES && !groups.is_empty() {
            file = file.with_page_index().await;
            rows = Selection::Except(Arc::new(
                table.deleted_positions(&share.add).await? | self.search.rows_ruled_out(&file, &groups),
            ));
        }
        let first_id = (share.index as i64) << POSITION_BITS;
        let batches = self.projection.read((table, &share.add, &file), groups, rows, first_id).await?;
        Ok(batches.map_ok(move |batch| self.meter.count(batch)).boxed())
    }
}
