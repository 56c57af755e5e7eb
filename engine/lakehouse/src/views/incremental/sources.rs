//! What has happened to a view's tables since it last read them.

use super::bag::{Bag, Batches, Delta, nullable, with_schema};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::planning::{Version, place_of};
use crate::views::build::Recipe;
use crate::views::definition::LakeView;
use arrow::array::{AsArray, BooleanArray, RecordBatch};
use arrow::compute::{filter_record_batch, not};
use arrow::datatypes::SchemaRef;
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;
use mlv_delta::{Change, Piece, Projection, Snapshot};
use std::collections::HashMap;
use std::sync::Arc;

const FILES_AHEAD: usize = 4;

/// A view's change, kept for its children while the run lasts.
#[derive(Clone)]
pub(crate) struct Handover {
    /// The versions of the view's rows before and after.
    pub versions: (u64, u64),
    pub delta: Delta,
    /// The share of its rows that lay in files which lost some.
    pub spread: f64,
}

pub(super) enum Difference {
    Files(Vec<Piece>),
    Known(Handover),
}

pub(super) struct SourceChange {
    pub old: Arc<Snapshot>,
    pub new: Arc<Snapshot>,
    pub difference: Difference,
}

/// Those that have changed, by table id.
pub(super) type SourceChanges = HashMap<String, SourceChange>;

/// The inner error says why only a rebuild will do.
pub(super) async fn changes(job: &Job, view: &LakeView, recipe: &Recipe) -> Result<Result<SourceChanges, String>> {
    let mut changes = SourceChanges::new();
    let places = recipe.tables.iter().unique_by(|(_, table)| place_of(table));
    if let Some((name, _)) = places.duplicates_by(|(_, table)| &table.metadata.id).next() {
        return Ok(Err(format!("{name} is a copy of another source, with the same table id")));
    }
    for (name, now) in &recipe.sources {
        let (then, new) = match (view.state.sources.get(name), recipe.tables.get(name)) {
            (Some(then), _) if then == now => continue,
            (Some(Version { id, version }), Some(new)) if *id == now.id && *version < now.version => (*version, new),
            _ => return Ok(Err(format!("{name} was replaced"))),
        };
        let old = match new.at_version(then).await.map_err(Error::from) {
            Err(error) if error.is("DELTA_VERSION_NOT_FOUND") => {
                return Ok(Err(format!(
                    "The log of {name} no longer reaches back to version {then}, which the view last read"
                )));
            }
            other => other?,
        };
        if old.schema.fields != new.schema.fields || old.metadata.partition_columns != new.metadata.partition_columns {
            return Ok(Err(format!("The columns of {name} changed")));
        }
        let difference =
            match job.pins.handed_over(&place_of(new)).filter(|handover| handover.versions == (then, now.version)) {
                Some(handover) => Difference::Known(handover),
                None => match new.difference_from(&old).await? {
                    Some(pieces) => Difference::Files(pieces),
                    None => return Ok(Err(format!("Old files of {name} have been vacuumed"))),
                },
            };
        // One table may have two names, by a shortcut, and the view may have read it at two versions.
        if let Some(other) = changes.insert(new.metadata.id.clone(), SourceChange { old, new: new.clone(), difference })
            && (other.old.version, other.new.version) != (then, new.version)
        {
            return Ok(Err(format!("{name} is read under two names, at two versions")));
        }
    }
    let is_torn = |(name, table): &(&String, &Arc<Snapshot>)| {
        changes.contains_key(&table.metadata.id) && view.state.sources.get(*name) == recipe.sources.get(*name)
    };
    match recipe.tables.iter().find(is_torn) {
        Some((name, _)) => Ok(Err(format!("{name} is read under two names, at two versions"))),
        None => Ok(Ok(changes)),
    }
}

impl SourceChange {
    /// The rows that are to be read as added, and as removed.
    pub fn row_counts(&self) -> (u64, u64) {
        match &self.difference {
            Difference::Known(Handover { delta, .. }) => {
                (super::bag::count(&delta.added), super::bag::count(&delta.removed))
            }
            Difference::Files(pieces) => pieces.iter().fold((0, 0), |(added, removed), piece| match piece.change {
                Change::Insert => (added + piece.row_count, removed),
                Change::Delete => (added, removed + piece.row_count),
                Change::Recorded => (added + piece.row_count.div_ceil(2), removed + piece.row_count.div_ceil(2)),
            }),
        }
    }

    /// Compares rewritten files now. Whether they differ in a few rows or in all decides how the view is refreshed.
    pub async fn settle(&mut self, job: &Job) -> Result<()> {
        let has = |change| self.pieces().iter().any(|piece| piece.change == change);
        if has(Change::Insert) && has(Change::Delete) {
            let schema = nullable(&self.new);
            let delta = match self.read(job, &Vec::from_iter(0..schema.fields().len()), &schema).await {
                Err(error) if error.is("MLV_OUT_OF_MEMORY") => return Ok(()),
                delta => delta?,
            };
            let spread = super::cost::spread_of(self);
            self.difference =
                Difference::Known(Handover { versions: (self.old.version, self.new.version), delta, spread });
        }
        Ok(())
    }

    pub fn pieces(&self) -> &[Piece] {
        if let Difference::Files(pieces) = &self.difference { pieces } else { &[] }
    }

    /// Only these columns are compared, so a change to the others is none.
    pub async fn read(&self, job: &Job, columns: &[usize], schema: &SchemaRef) -> Result<Delta> {
        if let Difference::Known(handover) = &self.difference {
            return handover.delta.narrowed(job, columns, schema).await;
        }
        let read = |change| self.rows(job, change, self.new.schema.clone(), columns.to_vec());
        let shaped =
            |batches: Batches, schema: SchemaRef| batches.map(move |batch| with_schema(&batch?, &schema)).boxed();
        let (added, removed) =
            (shaped(read(Change::Insert)?, schema.clone()), shaped(read(Change::Delete)?, schema.clone()));
        if self.pieces().iter().all(|piece| piece.change == Change::Insert) {
            return Delta::of_stream(job, schema.clone(), added).await;
        }
        let mut bag = Bag::new(job, schema.clone())?;
        bag.take_in(job, added, removed).await?;
        if self.pieces().iter().any(|piece| piece.change == Change::Recorded) {
            let with_type = [columns, &[self.new.schema.fields.len()]].concat();
            let mut recorded =
                self.rows(job, Change::Recorded, self.new.metadata.of_change_files()?.schema()?, with_type)?;
            while let Some(batch) = recorded.try_next().await? {
                let types = batch.column(columns.len()).as_string_view().iter();
                let is_added: BooleanArray =
                    types.map(|kind| Some(matches!(kind, Some("insert" | "update_postimage")))).collect();
                let rows = with_schema(&batch, schema)?;
                bag.add(&filter_record_batch(&rows, &is_added)?, 1)?;
                bag.add(&filter_record_batch(&rows, &not(&is_added)?)?, -1)?;
                job.pace().await?;
            }
        }
        bag.finish()
    }

    fn rows(&self, job: &Job, change: Change, stored: Arc<mlv_delta::Schema>, columns: Vec<usize>) -> Result<Batches> {
        let (table, projection, meter) = (self.new.table.clone(), Projection::new(stored, columns)?, job.meter.clone());
        let counter = meter.bytes.clone();
        let open = move |piece: Piece| {
            let (table, projection, counter) = (table.clone(), projection.clone(), counter.clone());
            async move {
                let file = table.open_file(&piece.file).await?.counting_bytes(counter);
                let groups =
                    (0..file.row_groups().len()).filter(|group| !piece.skipped_groups.contains(group)).collect();
                projection.read((&table, &piece.file, &file), groups, piece.rows, 0).await
            }
        };
        let pieces = Vec::from_iter(self.pieces().iter().filter(|piece| piece.change == change).cloned());
        let batches = futures::stream::iter(pieces).map(open).buffered(FILES_AHEAD).try_flatten();
        Ok(batches
            .map(move |batch: mlv_delta::Result<RecordBatch>| Ok(mlv_spark::with_standard_nans(meter.count(batch?))?))
            .boxed())
    }
}
