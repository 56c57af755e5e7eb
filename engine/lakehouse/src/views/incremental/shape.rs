//! What a view's own rows can tell of the top of its plan, and what stands in the way of refreshing it in part.

use super::fold::has_foldable_keys;
use super::keys::is_usable;
use super::rules::Pair;
use super::ties;
use super::tree::{Node, Op, row_counter};
use datafusion::logical_expr::Expr;
use itertools::Itertools;
use std::collections::HashSet;

/// For each column of a node, the view's column that holds it unchanged, if one does.
type Places = Vec<Option<usize>>;

#[derive(Default)]
pub(super) struct Shape {
    /// The top aggregate, if the view is exactly its rows.
    stored: Option<(usize, Places)>,
    /// Aggregates whose results are worth keeping beside the view, if they are few.
    pub totalled: Vec<usize>,
    pub replacement: Option<Replacement>,
}

/// The rows of a key in the view depend on that key's rows in one node alone, so they can be replaced without
/// computing what they were.
pub(super) struct Replacement {
    /// How many steps below the root that node is.
    pub depth: usize,
    /// Each as that node's column and the view's.
    pub keys: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Obstacle {
    /// The clock changes more than which rows a filter keeps.
    Clock,
    Limit,
    WholeWindow,
    /// It may give another result for the same rows, so what it gave last time cannot be taken back.
    Aggregate,
    Window,
}

pub(super) fn partition_keys(calls: &[Expr]) -> Vec<Expr> {
    match calls.first() {
        Some(Expr::WindowFunction(call)) => call.params.partition_by.clone(),
        _ => Vec::new(),
    }
}

pub(super) fn is_reproducible(node: &Node) -> bool {
    match &node.op {
        _ if node.inputs.iter().all(Node::has_one_row_at_most) => true,
        Op::Aggregate { keys, calls } => calls.iter().zip(&node.schema.fields()[keys.len()..]).all(|(call, field)| {
            matches!(call, Expr::AggregateFunction(call) if ties::ignores_order(call.func.name(), field.data_type()))
        }),
        Op::Window(calls) => calls.iter().all(|call| ties::is_reproducible(call, &node.inputs[0].schema)),
        Op::Limit { .. } => false,
        _ => true,
    }
}

/// Which of its input's columns each of a node's own is, where rows with other values there do not affect it.
fn passed_through(node: &Node) -> Vec<Option<usize>> {
    let input = &node.inputs[0].schema;
    let place = |expr: &Expr| input.index_of(&expr.try_as_col()?.name).ok();
    let (own, count) = (0..node.schema.fields().len(), input.fields().len());
    match &node.op {
        Op::Project(exprs) => exprs.iter().map(place).collect(),
        Op::Aggregate { keys, .. } => own.map(|at| place(keys.get(at)?)).collect(),
        Op::Window(calls) => {
            let keys = partition_keys(calls).iter().filter_map(place).collect_vec();
            own.map(|at| Some(at).filter(|at| *at < count && keys.contains(at))).collect()
        }
        Op::Unnest(..) => own.map(|at| Some(at).filter(|at| input.field(*at) == node.schema.field(*at))).collect(),
        Op::Filter(_) | Op::Sort(_) => own.map(Some).collect(),
        _ => own.map(|_| None).collect(),
    }
}

impl Shape {
    /// `places` are those of the root's columns. `drops_rows` is for a view whose constraints may.
    pub fn of(root: Pair, mut places: Places, drops_rows: bool) -> Self {
        let (mut shape, mut pair, mut is_whole, mut top) = (Self::default(), root, !drops_rows, None);
        let (mut is_replaceable, mut is_needed) = (!drops_rows, false);
        for depth in 1.. {
            let node = pair.new;
            if node.inputs.len() != 1 || matches!(node.op, Op::Union | Op::Limit { .. }) {
                break;
            }
            if let (Op::Aggregate { keys, calls }, None) = (&node.op, top) {
                top = Some(node.id);
                let is_held = |(at, place): (usize, &Option<usize>)| {
                    place.is_some() || (at >= keys.len() && calls[at - keys.len()] == row_counter())
                };
                if is_whole && has_foldable_keys(node) && places.iter().enumerate().all(is_held) {
                    shape.stored = Some((node.id, places.clone()));
                }
            }
            is_whole &= matches!(node.op, Op::Project(_) | Op::Sort(_));
            is_replaceable &= node.acts_as(pair.old);
            is_needed |= matches!(node.op, Op::Window(_) | Op::Aggregate { .. });
            let mut below = vec![None; node.inputs[0].schema.fields().len()];
            for (input, place) in passed_through(node).into_iter().zip(places) {
                input.into_iter().for_each(|at| below[at] = below[at].or(place));
            }
            let fields = node.inputs[0].schema.fields();
            let keys = below
                .iter()
                .enumerate()
                .filter_map(|(at, place)| Some((at, (*place)?)).filter(|_| is_usable(fields[at].data_type())))
                .collect_vec();
            // A lower one that can be taken back is better served by its own rule, which has all its keys.
            let takes_it_in = matches!(node.op, Op::Window(_) | Op::Aggregate { .. })
                && (shape.replacement.is_none() || !is_reproducible(node));
            if is_replaceable && is_needed && takes_it_in && !keys.is_empty() {
                shape.replacement = Some(Replacement { depth, keys });
            }
            (pair, places) = (pair.input(0), below);
        }
        let is_totalled = |node: &&Node| match &node.op {
            Op::Aggregate { keys, .. }
                if shape.stored_results(node).is_none()
                    && has_foldable_keys(node)
                    && node.tables().next().is_some() =>
            {
                top == Some(node.id) || keys.is_empty() || !is_reproducible(node)
            }
            _ => false,
        };
        shape.totalled = root.new.all().into_iter().filter(is_totalled).map(|node| node.id).collect();
        shape
    }

    pub fn stored_results(&self, node: &Node) -> Option<&Places> {
        self.stored.as_ref().filter(|(id, _)| *id == node.id).map(|(_, places)| places)
    }

    /// Settles how the top of the plan is refreshed, now that it is known which aggregates have their totals.
    pub fn obstacle(&mut self, root: Pair, with_totals: &HashSet<usize>) -> Option<Obstacle> {
        let folds = |node: &Node| with_totals.contains(&node.id) || self.stored_results(node).is_some();
        let chain = std::iter::successors(Some(root.new), |node| node.inputs.first());
        let mut replaced = chain.take(self.replacement.as_ref().map_or(0, |it| it.depth)).collect_vec();
        if replaced.iter().any(|node| folds(node)) {
            replaced.clear();
        }
        let mut pending = vec![root];
        let found = std::iter::from_fn(|| {
            let pair = pending.pop()?;
            let (old, node) = (pair.old, pair.new);
            let is_alike = old.inputs.len() == node.inputs.len() && old.schema == node.schema;
            let is_constant = node.tables().next().is_none() && old.tables().next().is_none();
            let is_moved_filter = matches!((&old.op, &node.op), (Op::Filter(_), Op::Filter(_)));
            if !is_alike || !(is_constant || is_moved_filter || node.acts_as(old)) {
                return Some(Some(Obstacle::Clock));
            }
            pending.extend(pair.inputs());
            Some(match &node.op {
                Op::Window(calls)
                    if partition_keys(calls).is_empty() && !node.inputs[0].has_one_row_at_most() && !is_constant =>
                {
                    Some(Obstacle::WholeWindow)
                }
                _ if is_reproducible(node) || folds(node) || replaced.iter().any(|other| other.id == node.id) => None,
                Op::Limit { .. } => Some(Obstacle::Limit),
                Op::Window(_) => Some(Obstacle::Window),
                _ => Some(Obstacle::Aggregate),
            })
        })
        .flatten()
        .next();
        if replaced.is_empty() {
            self.replacement = None;
        }
        found
    }
}
