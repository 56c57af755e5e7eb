//! Groups' states on disk, split by their keys into parts that can each be merged alone.

use super::Grouping;
use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::spill_file::SpillFile;
use datafusion::physical_plan::SpillManager;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use mlv_spark::BatchStream;
use std::sync::Arc;

const PART_BITS: usize = 4;
/// A part that is still too large is split again. After this often, it is a few huge groups.
pub(super) const MAX_DEPTH: usize = 4;

/// Adds a batch to a file or, given none, finishes it. A closure, since DataFusion does not export the writer's type.
type Part = Box<dyn FnMut(Option<RecordBatch>) -> Result<Option<Arc<dyn SpillFile>>> + Send>;

pub(super) struct Spill {
    grouping: Arc<Grouping>,
    depth: usize,
    disk: SpillManager,
    /// Empty until the first write.
    parts: Vec<Part>,
}

impl Spill {
    pub fn new(grouping: Arc<Grouping>, depth: usize, context: &TaskContext) -> Self {
        let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
        let disk = SpillManager::new(context.runtime_env(), metrics, grouping.states.clone());
        Self { grouping, depth, disk, parts: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub async fn write(&mut self, mut states: BatchStream) -> Result<()> {
        while self.parts.len() < 1 << PART_BITS {
            let mut file = self.disk.create_in_progress_file("grouping")?;
            self.parts.push(Box::new(move |batch| match batch {
                Some(batch) => file.append_batch(&batch).map(|_| None),
                None => file.finish(),
            }));
        }
        while let Some(batch) = states.try_next().await? {
            let (mut hashes, mut parts) = (vec![0; batch.num_rows()], vec![Vec::new(); self.parts.len()]);
            create_hashes(&batch.columns()[..self.grouping.keys.len()], &RandomState::default(), &mut hashes)?;
            for (hash, row) in hashes.into_iter().zip(0u32..) {
                // The exchange went by the low bits, and each split before this one by higher ones.
                parts[(hash << (PART_BITS * self.depth) >> (64 - PART_BITS)) as usize].push(row);
            }
            for (part, rows) in self.parts.iter_mut().zip(parts).filter(|(_, rows)| !rows.is_empty()) {
                part(Some(take_record_batch(&batch, &UInt32Array::from(rows))?))?;
            }
        }
        Ok(())
    }

    pub fn into_parts(self) -> impl Stream<Item = Result<BatchStream>> {
        stream::iter(self.parts).map(move |mut part| {
            let disk = self.disk.clone();
            Ok(stream::iter(part(None)?).map(move |file| disk.read_spill_as_stream(file, None)).try_flatten().boxed())
        })
    }
}
