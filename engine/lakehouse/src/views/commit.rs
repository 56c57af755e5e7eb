//! Ends a refresh: the view's rows, its state and the files beside it change in one commit.

use super::build::Recipe;
use super::definition::{ENGINE_VERSION, LakeView, SPARK, State};
use super::dropped::{self, Kept};
use super::incremental::totals::{self, Totals};
use crate::catalog::Lake;
use crate::error::Result;
use crate::job::Job;
use crate::write::{Edit, Target, Written};

pub(super) enum Rows {
    /// Only the state is stored, and the view's children see no change.
    Same,
    Replaced(Written),
    Appended(Written),
    Edited {
        edit: Edit,
        rows_added: u64,
        rows_removed: u64,
    },
}

pub(super) struct Refreshed<'a> {
    /// With its counts and its digest. The rest is filled in here.
    pub state: State,
    pub rows: Rows,
    pub kept: Kept,
    pub totals: Option<&'a Totals>,
}

impl Refreshed<'_> {
    pub async fn commit(
        self,
        job: &Job,
        recipe: &Recipe,
        mut target: Target,
        operation: &'static str,
    ) -> Result<State> {
        let before = target.base.as_ref().and_then(|base| LakeView::of(&target.name, base).ok().flatten());
        let (before, id) = (before.map(|view| view.state).unwrap_or_default(), target.metadata.id.clone());
        let next_version = target.base.as_ref().map_or(0, |base| base.version + 1);
        let mut state = State {
            version: if let Rows::Same = self.rows { before.version } else { next_version },
            sources: recipe.sources.clone(),
            refreshed_at: job.lake.now_ms(),
            clock: job.now_micros,
            engine: if job.lake.cluster.is_some() { SPARK } else { ENGINE_VERSION }.into(),
            dropped: before.dropped.clone(),
            totals: None,
            ..self.state
        };
        let prepared = async {
            if let Kept::Rows(rows) = &self.kept {
                state.dropped = dropped::store(&job.lake, &target.metadata, rows).await?;
            }
            if let Some(totals) = self.totals {
                state.totals = Some(totals.store(&job.lake, &id).await?);
            }
            recipe.definition.store(&state, &mut target.metadata)
        };
        let committed = match prepared.await {
            Ok(()) => self.rows.commit(job, recipe, &target, operation).await,
            Err(error) => {
                self.rows.discard().await;
                Err(error)
            }
        };
        // Left behind, they only take space.
        match &committed {
            Ok(()) => _ = remove_unshared(&job.lake, &id, &before, &state).await,
            Err(error) if !error.is("STORAGE_ERROR") => _ = remove_unshared(&job.lake, &id, &state, &before).await,
            Err(_) => {}
        }
        committed.map(|()| state)
    }
}

impl Rows {
    async fn commit(self, job: &Job, recipe: &Recipe, target: &Target, operation: &'static str) -> Result<()> {
        let mut transaction = target.transaction(job, operation);
        let recorded = recipe.intake.as_ref().filter(|intake| intake.keeps_records);
        transaction.app_versions = recorded.map(|intake| intake.folder.records(&target.metadata)).unwrap_or_default();
        let written = match self {
            Self::Same if transaction.metadata.is_none() => return Ok(()),
            Self::Same => {
                transaction.changes_rows = false;
                None
            }
            Self::Replaced(written) => {
                transaction.remove_all_rows();
                Some(written)
            }
            Self::Appended(written) => Some(written),
            Self::Edited { edit, rows_added, rows_removed } => {
                transaction.metrics.extend([("numOutputRows", rows_added), ("numDeletedRows", rows_removed)]);
                return edit.commit(job, target, transaction).await;
            }
        };
        target.commit(job, transaction, written).await.map(drop)
    }

    async fn discard(self) {
        match self {
            Self::Same => {}
            Self::Replaced(written) | Self::Appended(written) => written.discard().await,
            Self::Edited { edit, .. } => edit.written.discard().await,
        }
    }
}

/// Deletes the files that one state names and the other does not.
async fn remove_unshared(lake: &Lake, table_id: &str, gone: &State, staying: &State) -> Result<()> {
    if let Some(name) = gone.dropped.as_ref().filter(|_| gone.dropped != staying.dropped) {
        dropped::remove(lake, table_id, Some(name)).await?;
    }
    let names = |state: &State| Vec::from_iter(state.totals.iter().flat_map(|files| files.values().cloned()));
    let (gone, staying) = (names(gone), names(staying));
    totals::remove(lake, table_id, Some(gone.iter().filter(|name| !staying.contains(name)).collect())).await
}

/// For a view that is dropped.
pub(crate) async fn remove_side_files(lake: &Lake, table_id: &str) -> Result<()> {
    dropped::remove(lake, table_id, None).await?;
    totals::remove(lake, table_id, None).await
}
