//! Whether a refresh in part would be quicker than a rebuild. The unit is the reading of one stored value, and the
//! weights were measured on the benchmark's pipeline.

use super::fold::Folding;
use super::rules::Pair;
use super::shape::Shape;
use super::sources::{Difference, SourceChange, SourceChanges};
use super::tree::{Node, Op};
use datafusion::logical_expr::JoinType;
use mlv_delta::{Change, Piece, Selection, Snapshot};
use std::collections::HashSet;

/// With fewer rows in its sources and itself, a view is rebuilt in less time than the steps of a change take to plan.
const SMALL_ROWS: u64 = 100_000;
const COMPARING: f64 = 4.0;
const WRITING: f64 = 3.0;
/// These are for a row.
const JOINING: f64 = 2.0;
const GROUPING: f64 = 3.0;
const SORTING: f64 = 14.0;
/// Which rows of a rewritten file differ is known only once it has been read.
const GUESSED_SHARE_OF_A_REWRITE: f64 = 0.02;
const GUESSED_SHARE_MOVED_BY_THE_CLOCK: f64 = 0.03;
const ROWS_IN_A_ROW_GROUP: f64 = 250_000.0;
/// Of the cost of reading the sources, which is about a quarter of a rebuild's.
const SHARE_SPENT_ON_CHOOSING: f64 = 0.5;
/// The estimates are rough, so a close call is a rebuild.
const MARGIN: f64 = 0.75;

pub(super) fn is_small<'a>(tables: impl Iterator<Item = &'a Snapshot>) -> bool {
    tables.map(Snapshot::estimated_rows).fold(0, u64::saturating_add) < SMALL_ROWS
}

/// What may be spent on finding out which rows of a rewritten table differ, before anything is chosen.
pub(super) fn comparing_budget(root: &Node) -> f64 {
    let values = |node: &Node| match &node.op {
        Op::Scan { snapshot, columns } => snapshot.estimated_rows() as f64 * columns.len() as f64,
        _ => 0.0,
    };
    root.all().into_iter().map(values).sum::<f64>() * SHARE_SPENT_ON_CHOOSING
}

/// The share of a table's rows that lie near one that went.
pub(super) fn spread_of(source: &SourceChange) -> f64 {
    let near = |piece: &Piece| match (piece.change, &piece.rows) {
        (Change::Insert, _) => 0.0,
        (Change::Delete, Selection::Live) => piece.row_count as f64,
        _ => (piece.row_count as f64 * ROWS_IN_A_ROW_GROUP)
            .min(piece.file.physical_rows().map_or(f64::MAX, |rows| rows as f64)),
    };
    match &source.difference {
        Difference::Known(handover) => handover.spread,
        Difference::Files(pieces) => pieces.iter().map(near).sum::<f64>() / source.new.estimated_rows().max(1) as f64,
    }
}

pub(super) fn of_comparing(source: &SourceChange) -> f64 {
    let (added, removed) = source.row_counts();
    (added + removed) as f64 * source.new.schema.fields.len() as f64 * COMPARING
}

pub(super) struct Estimator<'a> {
    pub view: &'a Snapshot,
    pub sources: &'a SourceChanges,
    pub shape: &'a Shape,
    pub with_totals: &'a HashSet<usize>,
}

#[derive(Clone, Copy, Default)]
struct Estimate {
    rows: f64,
    /// Of reading its tables, and of computing it from them.
    reading: f64,
    computing: f64,
    /// Of finding its change.
    cost: f64,
    /// The share of its rows that change, and of those that lie near one that goes.
    changed: f64,
    spread: f64,
}

impl Estimator<'_> {
    pub fn favours_incremental(&self, root: Pair) -> bool {
        let largest = root.new.tables().map(|table| table.estimated_rows()).max().unwrap_or(0) as f64;
        let plan = self.estimate(root, largest);
        let view_values = self.view.estimated_rows() as f64 * self.view.schema.fields.len() as f64;
        let rewriting = if self.view.writes_deletion_vectors() { 0.0 } else { 1.0 + WRITING };
        let applying =
            view_values * (plan.changed.min(1.0) * (WRITING + COMPARING) + plan.spread.min(1.0) * (1.0 + rewriting));
        plan.cost + applying < MARGIN * (plan.reading + plan.computing + view_values * WRITING)
    }

    fn scan(&self, source: &SourceChange, whole: Estimate, width: f64, largest: f64) -> Estimate {
        let (added, removed) = source.row_counts();
        let whole_files = |change| {
            source.pieces().iter().filter(move |piece| piece.change == change && matches!(piece.rows, Selection::Live))
        };
        let rewritten = [Change::Insert, Change::Delete]
            .map(|change| whole_files(change).map(|piece| piece.row_count).sum::<u64>());
        let (read, copied) = ((added + removed) as f64, rewritten[0].min(rewritten[1]) as f64);
        let changed = (read - 2.0 * copied * (1.0 - GUESSED_SHARE_OF_A_REWRITE)) / whole.rows.max(1.0);
        let cost = match &source.difference {
            Difference::Known(_) => 0.0,
            Difference::Files(_) => read * width * if removed > 0 { COMPARING } else { 1.0 },
        };
        // A view keeps about the order of its large tables. A small table's rows are used all over it.
        let scattered = if removed > 0 { changed * ROWS_IN_A_ROW_GROUP } else { 0.0 };
        let spread = if whole.rows * 5.0 >= largest { spread_of(source).min(scattered) } else { scattered };
        Estimate { cost, changed, spread, ..whole }
    }

    fn estimate(&self, pair: Pair, largest: f64) -> Estimate {
        let (node, inputs): (&Node, Vec<_>) =
            (pair.new, pair.inputs().map(|input| self.estimate(input, largest)).collect());
        let total = |figure: fn(&Estimate) -> f64| inputs.iter().map(figure).sum::<f64>();
        let mut own = Estimate {
            rows: total(|it| it.rows),
            reading: total(|it| it.reading),
            computing: total(|it| it.computing),
            cost: total(|it| it.cost),
            changed: total(|it| it.changed),
            spread: total(|it| it.spread),
        };
        let is_changed = own.changed > 0.0;
        let work = match &node.op {
            Op::Scan { snapshot, columns } => {
                let (rows, width) = (snapshot.estimated_rows() as f64, columns.len().max(1) as f64);
                let whole = Estimate { rows, reading: rows * width, ..own };
                return self
                    .sources
                    .get(&snapshot.metadata.id)
                    .map_or(whole, |source| self.scan(source, whole, width, largest));
            }
            Op::Filter(_) if !node.acts_as(pair.old) => {
                own.cost += own.reading + own.computing;
                own.changed += GUESSED_SHARE_MOVED_BY_THE_CLOCK;
                own.spread += GUESSED_SHARE_MOVED_BY_THE_CLOCK;
                0.0
            }
            Op::Join { kind, on, .. } => {
                let [left, right] = [inputs[0], inputs[1]];
                own.cost += if left.changed > 0.0 { right.reading } else { 0.0 };
                if right.changed > 0.0 {
                    own.cost += left.reading + if *kind == JoinType::Inner { 0.0 } else { 2.0 * right.reading };
                    own.cost += if on.is_empty() { left.computing } else { 0.0 };
                    own.spread += if *kind == JoinType::Inner { 0.0 } else { right.changed * ROWS_IN_A_ROW_GROUP };
                }
                let work = own.rows * JOINING;
                own.rows = left.rows.max(right.rows);
                work
            }
            Op::Aggregate { keys, calls } => {
                let work = own.rows * (GROUPING + keys.len() as f64);
                let can = |folding: fn(Folding) -> bool| calls.iter().all(|call| folding(Folding::of(call)));
                let rescans = match self.with_totals.contains(&node.id) || self.shape.stored_results(node).is_some() {
                    true if can(|it| matches!(it, Folding::Count | Folding::Sum)) => 0.0,
                    true if can(|it| it != Folding::Impossible) => f64::from(own.spread > 0.0),
                    false if calls.len() > 1 && self.shape.replacement.is_none() => 2.0,
                    _ => 1.0,
                };
                own.cost += if is_changed { rescans * own.reading } else { 0.0 };
                own.computing += work;
                if rescans > 1.0 {
                    // Each group that is touched is computed whole, as it was and as it is. A few large ones all are.
                    let touched = own.changed * own.rows / self.view.estimated_rows().max(1) as f64;
                    own.cost += rescans * touched.min(1.0) * own.computing;
                }
                own.cost += work * own.changed.min(1.0) * 2.0;
                let groups = if keys.is_empty() { 1.0 } else { own.rows / 4.0 };
                return Estimate {
                    rows: groups,
                    changed: (own.changed * 4.0).min(1.0),
                    spread: f64::from(is_changed),
                    ..own
                };
            }
            Op::Window(_) => {
                own.cost += if is_changed {
                    own.reading * if self.shape.replacement.is_some() { 1.0 } else { 2.0 }
                } else {
                    0.0
                };
                (own.changed, own.spread) = (own.changed * 4.0, f64::from(is_changed));
                own.rows * SORTING
            }
            _ => 0.0,
        };
        own.computing += work;
        own.cost += work * own.changed.min(1.0) * 2.0;
        own
    }
}
