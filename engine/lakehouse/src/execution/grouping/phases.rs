//! Feeds a table of groups from a stream, within the memory that the pool allows.

use super::spill::{MAX_DEPTH, Spill};
use super::table::Table;
use super::{Grouping, Input};
use crate::execution::IS_NATIVE;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};
use mlv_spark::BatchStream;
use std::sync::Arc;

/// After this many rows, a thread can tell whether grouping them before the exchange pays.
const TRIAL_ROWS: usize = 100_000;

/// A table doubles as it grows, and is then there twice. A browser's address space has no room for that beyond the pool.
const ROOM_TO_GROW: usize = if IS_NATIVE { 1 } else { 3 };

struct Partial {
    table: Table,
    /// `None` once it has ended.
    input: Option<BatchStream>,
    enough: usize,
    memory: MemoryReservation,
    /// Those in the table, and about how many this thread will get.
    rows: usize,
    expected_rows: f64,
    passes_rows_on: bool,
}

fn reservation(context: &TaskContext, can_spill: bool) -> MemoryReservation {
    MemoryConsumer::new("an aggregate").with_can_spill(can_spill).register(context.memory_pool())
}

/// Gives states, perhaps several for a group.
pub(super) fn partial(
    grouping: Arc<Grouping>,
    input: BatchStream,
    expected_rows: f64,
    context: Arc<TaskContext>,
) -> BatchStream {
    let start = async move {
        let (table, memory, enough) = (Table::new(&grouping)?, reservation(&context, true), grouping.enough);
        let partial =
            Partial { table, input: Some(input), enough, memory, rows: 0, expected_rows, passes_rows_on: false };
        let step = |mut partial: Partial| async move { partial.next().await.map(|it| it.map(|it| (it, partial))) };
        Ok(stream::try_unfold(partial, step).try_flatten())
    };
    start.try_flatten_stream().boxed()
}

impl Partial {
    async fn next(&mut self) -> Result<Option<BatchStream>> {
        self.memory.free();
        self.rows = 0;
        while let Some(input) = &mut self.input {
            let Some(batch) = input.try_next().await? else {
                self.input = None;
                return self.table.take()?.into_states().map(Some);
            };
            if self.passes_rows_on {
                return Ok(Some(stream::iter([self.table.as_states(&batch)]).boxed()));
            }
            self.table.add(&batch, Input::Rows)?;
            self.rows += batch.num_rows();
            self.passes_rows_on = self.rows >= TRIAL_ROWS && !self.pays();
            self.input.take_if(|_| self.table.count() >= self.enough);
            if self.passes_rows_on || self.input.is_none() || self.memory.try_resize(self.table.bytes()).is_err() {
                return self.table.take()?.into_states().map(Some);
            }
        }
        Ok(None)
    }

    /// As with birthdays, n rows with r repeats were drawn from about n² / 2r groups.
    fn pays(&self) -> bool {
        let (rows, repeats) = (self.rows as f64, self.rows.saturating_sub(self.table.count()) as f64);
        repeats > rows / 5.0 || rows * rows < repeats * self.expected_rows
    }
}

/// Gives results. Its input has all the rows of its groups, and has been spilled `depth` times.
pub(super) fn last(
    grouping: Arc<Grouping>,
    mut input: BatchStream,
    takes: Input,
    depth: usize,
    context: Arc<TaskContext>,
) -> BatchStream {
    let work = async move {
        let has_disk = IS_NATIVE && context.runtime_env().disk_manager.tmp_files_enabled();
        let can_spill = has_disk && !grouping.keys.is_empty() && depth < MAX_DEPTH;
        let (mut table, mut spill) = (Table::new(&grouping)?, Spill::new(grouping.clone(), depth, &context));
        let memory = reservation(&context, can_spill);
        while let Some(batch) = input.try_next().await? {
            table.add(&batch, takes)?;
            if table.count() >= grouping.enough {
                break;
            }
            let Err(refusal) = memory.try_resize(table.bytes().saturating_mul(ROOM_TO_GROW)) else { continue };
            if !IS_NATIVE || !can_spill {
                return Err(refusal);
            }
            spill.write(table.take()?.into_states()?).await?;
            memory.free();
        }
        if !IS_NATIVE || spill.is_empty() {
            return Ok(table.into_results()?.inspect(move |_| _ = &memory).boxed());
        }
        spill.write(table.into_states()?).await?;
        let part = move |states| last(grouping.clone(), states, Input::States, depth + 1, context.clone());
        Ok(spill.into_parts().map_ok(part).try_flatten().boxed())
    };
    work.try_flatten_stream().boxed()
}
