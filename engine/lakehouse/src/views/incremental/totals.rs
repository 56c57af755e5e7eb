//! The results of small aggregates that the view's own rows do not hold, such as the sums and counts behind an
//! average. They lie beside the view, under `_mlv/totals/`, and its state names them.

use super::bag::{count, with_schema};
use super::rules::{When, lowered};
use super::tree::{Node, renamed};
use crate::catalog::{Lake, found};
use crate::error::Result;
use crate::job::Job;
use crate::scan::{self, Streams};
use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion::logical_expr::LogicalPlan;
use futures::StreamExt;
use itertools::Itertools;
use object_store::ObjectStoreExt;
use object_store::path::Path;
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

/// With more groups, a change is unlikely to touch many, and those are computed again.
const MAX_GROUPS: u64 = 20_000;

/// File names, by the number of each aggregate in the plan.
pub(crate) type TotalsFiles = BTreeMap<usize, String>;

fn folder(table_id: &str) -> Path {
    Path::from_iter(["_mlv", "totals", table_id])
}

/// Deletes these of a view's files, or all.
pub(crate) async fn remove(lake: &Lake, table_id: &str, names: Option<Vec<&String>>) -> Result<()> {
    match names {
        Some(names) => lake.delete(names.into_iter().map(|name| folder(table_id).join(name.as_str())).collect()).await,
        None => lake.delete_folder(&folder(table_id)).await,
    }
}

#[derive(Default)]
pub(crate) struct Totals {
    files: TotalsFiles,
    old: BTreeMap<usize, Vec<RecordBatch>>,
    new: Arc<Mutex<BTreeMap<usize, Vec<RecordBatch>>>>,
}

impl Totals {
    /// `None` if one is missing or does not fit, as in a lake that was published without them.
    pub(super) async fn load(lake: &Lake, table_id: &str, files: &TotalsFiles, root: &Node) -> Result<Option<Self>> {
        let mut totals = Self { files: files.clone(), ..Self::default() };
        for (id, name) in files {
            let Some(file) = found(lake.store.get(&folder(table_id).join(name.as_str())).await)? else {
                return Ok(None);
            };
            let bytes = file.bytes().await?;
            let rows = StreamReader::try_new(&bytes[..], None).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            let fits = |rows: &Vec<RecordBatch>| {
                root.all().iter().any(|node| node.id == *id && rows.iter().all(|batch| batch.schema() == node.schema))
            };
            let Some(rows) = rows.ok().filter(fits) else { return Ok(None) };
            totals.old.insert(*id, rows);
        }
        Ok(Some(totals))
    }

    pub(super) fn nodes(&self) -> HashSet<usize> {
        self.old.keys().copied().collect()
    }

    pub(super) fn rows(&self, node: usize, when: When) -> Option<Vec<RecordBatch>> {
        let new = self.new.lock().get(&node).filter(|_| when == When::New).cloned();
        new.or_else(|| self.old.get(&node).cloned())
    }

    pub(super) fn set_new(&self, node: usize, rows: Vec<RecordBatch>) {
        self.new.lock().insert(node, rows);
    }

    /// The whole plan, which leaves the results of these aggregates here as it runs.
    pub(super) async fn tapped(&self, job: &Job, root: &Node, nodes: &[usize]) -> Result<LogicalPlan> {
        let mut taps = BTreeMap::<usize, LogicalPlan>::new();
        // A node's number is higher than those below it.
        for node in root.all().into_iter().filter(|node| nodes.contains(&node.id)).sorted_by_key(|node| node.id) {
            let streams = job.streams(&lowered(job, node, &|below| Ok(taps.get(&below.id).cloned()))?)?;
            let seen = Arc::new(Mutex::new((Some(Vec::new()), streams.len())));
            let tap = |stream: datafusion::execution::SendableRecordBatchStream| {
                let (schema, id, new, rows, ended) =
                    (node.schema.clone(), node.id, self.new.clone(), seen.clone(), seen.clone());
                let copy = move |batch: datafusion::error::Result<RecordBatch>| {
                    let (batch, (kept, _)) = (with_schema(&batch?, &schema)?, &mut *rows.lock());
                    kept.iter_mut().for_each(|kept| kept.push(batch.clone()));
                    kept.take_if(|kept| count(kept) > MAX_GROUPS);
                    Ok(batch)
                };
                // A join or a limit may stop reading early, and part of the results would be worse than none.
                let end = futures::stream::poll_fn(move |_| {
                    let (kept, open) = &mut *ended.lock();
                    *open -= 1;
                    new.lock().extend(kept.take_if(|_| *open == 0).map(|rows| (id, rows)));
                    std::task::Poll::Ready(None)
                });
                stream.map(copy).chain(end.fuse()).boxed()
            };
            let rows = if node.has_one_row_at_most() { Some(1) } else { None };
            let provider = Streams::once(node.schema.clone(), streams.into_iter().map(tap).collect(), rows);
            taps.insert(node.id, renamed(scan::plan_of(provider)?, &node.schema)?);
        }
        lowered(job, root, &|node| Ok(taps.get(&node.id).cloned()))
    }

    /// Stores those that have changed, and gives the files of all. Those that have grown too large are left out.
    pub async fn store(&self, lake: &Lake, table_id: &str) -> Result<TotalsFiles> {
        let (mut files, changed) = (self.files.clone(), std::mem::take(&mut *self.new.lock()));
        for (id, rows) in changed {
            files.remove(&id);
            if count(&rows) <= 2 * MAX_GROUPS {
                let schema =
                    rows.first().map_or_else(|| Arc::new(arrow::datatypes::Schema::empty()), RecordBatch::schema);
                let mut writer = StreamWriter::try_new(Vec::new(), &schema)?;
                if !rows.is_empty() {
                    // Filtered strings would otherwise carry the whole buffers that they came from.
                    let all = concat_batches(&schema, &rows)?;
                    let compact = |column: &arrow::array::ArrayRef| {
                        arrow::array::AsArray::as_string_view_opt(column)
                            .map_or(column.clone(), |strings| Arc::new(strings.gc()))
                    };
                    writer.write(&RecordBatch::try_new(schema, all.columns().iter().map(compact).collect())?)?;
                }
                let name = format!("{}.arrows", uuid::Uuid::new_v4());
                lake.store.put(&folder(table_id).join(name.as_str()), writer.into_inner()?.into()).await?;
                files.insert(id, name);
            }
        }
        Ok(files)
    }
}
