//! How each operator's rows change when its inputs' do. Time travel gives every old relation, so none is kept.

use super::bag::{Delta, SIGN, plan_of, signed};
use super::keys::{Keys, evaluate, type_of};
use super::shape::Shape;
use super::sources::SourceChanges;
use super::totals::Totals;
use super::tree::{Node, Op, columns_of, named, project, renamed, union};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::scan::{self, DeltaScan};
use datafusion::functions_aggregate::sum::sum;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, LogicalPlanBuilder, lit};
use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use mlv_delta::Snapshot;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum When {
    Old,
    New,
}

/// One node, as the clock made it at the last refresh and as it makes it now.
#[derive(Clone, Copy)]
pub(super) struct Pair<'t> {
    pub old: &'t Node,
    pub new: &'t Node,
}

impl<'t> Pair<'t> {
    pub fn input(self, at: usize) -> Self {
        Self { old: &self.old.inputs[at], new: &self.new.inputs[at] }
    }

    pub fn inputs(self) -> impl Iterator<Item = Self> + use<'t> {
        (0..self.new.inputs.len()).map(move |at| self.input(at))
    }

    fn at(self, when: When) -> &'t Node {
        if when == When::Old { self.old } else { self.new }
    }
}

/// A node's change. It stays a plan until its rows are needed.
pub(super) enum Change {
    Plan(LogicalPlan),
    Rows(Delta),
}

pub(super) struct Differ<'a> {
    pub job: &'a Job,
    /// For reading the view itself.
    pub own_job: &'a Job,
    pub view: &'a Arc<Snapshot>,
    pub shape: &'a Shape,
    pub sources: &'a SourceChanges,
    pub totals: &'a Totals,
    pub reads_clock: bool,
}

/// A node's rows. `shortcut` gives the plan of any node that is not to be computed.
pub(super) fn lowered(
    job: &Job,
    node: &Node,
    shortcut: &dyn Fn(&Node) -> Result<Option<LogicalPlan>>,
) -> Result<LogicalPlan> {
    match (shortcut(node)?, &node.op) {
        (Some(plan), _) => Ok(plan),
        (None, Op::Scan { snapshot, columns }) => scan_of(job, snapshot, columns, node),
        (None, Op::Fixed(plan)) => renamed(plan.clone(), &node.schema),
        (None, _) => node.over(node.inputs.iter().map(|input| lowered(job, input, shortcut)).try_collect()?, None),
    }
}

fn scan_of(job: &Job, snapshot: &Arc<Snapshot>, columns: &[usize], node: &Node) -> Result<LogicalPlan> {
    let scan = scan::plan_of(DeltaScan::provider(job, snapshot.clone()))?;
    let all = scan.schema().columns();
    project(
        scan,
        columns.iter().zip(node.schema.fields()).map(|(at, field)| Expr::Column(all[*at].clone()).alias(field.name())),
    )
}

impl Differ<'_> {
    pub fn rows(&self, pair: Pair, when: When) -> Result<LogicalPlan> {
        lowered(self.job, pair.at(when), &|node| match (&node.op, self.totals.rows(node.id, when)) {
            (_, Some(rows)) => plan_of(&node.schema, &rows).map(Some),
            (Op::Scan { snapshot, columns }, _) if when == When::Old => {
                let old = self.sources.get(&snapshot.metadata.id).map_or(snapshot, |change| &change.old);
                scan_of(self.job, old, columns, node).map(Some)
            }
            _ => Ok(None),
        })
    }

    pub async fn settled(&self, pair: Pair<'_>) -> Result<Option<Delta>> {
        let delta = match self.change(pair).await? {
            Some(Change::Plan(plan)) => Some(Delta::of_plan(self.job, &plan, &pair.new.schema).await?),
            Some(Change::Rows(delta)) => Some(delta),
            None => None,
        };
        Ok(delta.filter(|delta| !delta.is_empty()))
    }

    pub async fn planned(&self, pair: Pair<'_>) -> Result<Option<LogicalPlan>> {
        match self.change(pair).await? {
            Some(Change::Plan(plan)) => Ok(Some(plan)),
            Some(Change::Rows(delta)) => delta.plan(),
            None => Ok(None),
        }
    }

    fn change<'s>(&'s self, pair: Pair<'s>) -> BoxFuture<'s, Result<Option<Change>>> {
        async move {
            let node = pair.new;
            let terms = match &node.op {
                _ if node.tables().next().is_none() && self.totals.rows(node.id, When::Old).is_none() => {
                    match self.reads_clock {
                        true => self.difference(pair, |when| self.rows(pair, when))?,
                        false => Vec::new(),
                    }
                }
                Op::Scan { snapshot, columns } => {
                    let Some(source) = self.sources.get(&snapshot.metadata.id) else { return Ok(None) };
                    return Ok(Some(Change::Rows(source.read(self.job, columns, &node.schema).await?)));
                }
                Op::Sort(_) => return self.change(pair.input(0)).await,
                Op::Filter(_) if !node.acts_as(pair.old) => self.moved_filter(pair).await?,
                Op::Project(_) | Op::Filter(_) | Op::Unnest(..) | Op::Union => {
                    let mut terms = Vec::new();
                    for input in pair.inputs() {
                        terms.extend(
                            self.planned(input).await?.map(|plan| node.over(vec![plan], Some(SIGN))).transpose()?,
                        );
                    }
                    terms
                }
                Op::Join { kind, on, .. } => self.join(pair, *kind, on).await?,
                Op::Aggregate { .. } if self.can_fold(node) => return Ok(self.fold(pair).await?.map(Change::Rows)),
                Op::Aggregate { keys, .. } => self.by_key(pair, keys).await?,
                Op::Window(calls) => self.by_key(pair, &super::shape::partition_keys(calls)).await?,
                Op::Limit { .. } | Op::Fixed(_) => self.by_key(pair, &[]).await?,
            };
            Ok(union(terms)?.map(Change::Plan))
        }
        .boxed()
    }

    /// The new rows, less the old.
    fn difference(&self, pair: Pair, rows: impl Fn(When) -> Result<LogicalPlan>) -> Result<Vec<LogicalPlan>> {
        [(When::New, 1), (When::Old, -1)]
            .into_iter()
            .map(|(when, sign)| signed(rows(when)?, &pair.new.schema, sign))
            .collect()
    }

    /// The clock has moved, so old rows may have come into a filter or left it.
    async fn moved_filter(&self, pair: Pair<'_>) -> Result<Vec<LogicalPlan>> {
        let (Op::Filter(then), Op::Filter(now)) = (&pair.old.op, &pair.new.op) else { return Ok(Vec::new()) };
        let changed =
            self.planned(pair.input(0)).await?.map(|plan| pair.new.over(vec![plan], Some(SIGN))).transpose()?;
        let only = |when| {
            let (holds, fails) = if when == When::New { (now, then) } else { (then, now) };
            // Statistics can rule files out by `NOT a OR a IS NULL`, and not by `a IS NOT TRUE`.
            let condition = holds.clone().and((!fails.clone()).or(unknown(fails)));
            Ok(LogicalPlanBuilder::new(self.rows(pair.input(0), When::Old)?).filter(condition)?.build()?)
        };
        Ok(changed.into_iter().chain(self.difference(pair, only)?).collect())
    }

    async fn join(&self, pair: Pair<'_>, kind: JoinType, on: &[(Expr, Expr)]) -> Result<Vec<LogicalPlan>> {
        let (node, sides) = (pair.new, [pair.input(0), pair.input(1)]);
        let deltas = [self.settled(sides[0]).await?, self.settled(sides[1]).await?];
        let mut exprs = [Vec::new(), Vec::new()];
        for (left, right) in on {
            if type_of(left, &sides[0].new.schema)? == type_of(right, &sides[1].new.schema)? {
                exprs[0].push(left.clone());
                exprs[1].push(right.clone());
            }
        }
        let keys_in = |changed: &[usize]| {
            let mut columns = vec![Vec::new(); exprs[0].len()];
            for (side, delta) in changed.iter().filter_map(|side| Some((*side, deltas[*side].as_ref()?))) {
                let values = evaluate(&exprs[side], &delta.schema, delta.added.iter().chain(&delta.removed))?;
                columns.iter_mut().zip(values).for_each(|(all, own)| all.extend(own));
            }
            Keys::of(columns)
        };
        let within = |keys: &Keys, side: usize, when| keys.restrict(self.rows(sides[side], when)?, &exprs[side]);
        let plan_of = |side: usize| deltas[side].as_ref().map_or(Ok(None), Delta::plan);
        if kind == JoinType::Full {
            let keys = keys_in(&[0, 1])?;
            let rows = |when| node.over(vec![within(&keys, 0, when)?, within(&keys, 1, when)?], None);
            return if deltas.iter().any(Option::is_some) { self.difference(pair, rows) } else { Ok(Vec::new()) };
        }
        // One side is new in one term and the other is old in the other, so that two changed rows meet once.
        let mut terms = Vec::new();
        if let Some(left) = plan_of(0)? {
            terms.push(node.over(vec![left, within(&keys_in(&[0])?, 1, When::New)?], Some(SIGN))?);
        }
        if let Some(right) = plan_of(1)? {
            let keys = keys_in(&[1])?;
            let left = within(&keys, 0, When::Old)?;
            match kind {
                JoinType::Inner => terms.push(node.over(vec![left, right], Some(SIGN))?),
                _ => {
                    // Both terms read it, so where keys make it small it is read once.
                    let rows = if exprs[0].is_empty() { None } else { Some(self.job.collect_batches(&left).await?) };
                    let left =
                        rows.as_ref().map_or(Ok(left), |(rows, _)| super::bag::plan_of(&sides[0].new.schema, rows))?;
                    if rows.is_none_or(|(rows, _)| !rows.is_empty()) {
                        terms.extend(
                            self.difference(pair, |when| node.over(vec![left.clone(), within(&keys, 1, when)?], None))?,
                        );
                    }
                }
            }
        }
        Ok(terms)
    }

    /// Computes the groups or partitions that have a changed row, as they were and as they are.
    async fn by_key(&self, pair: Pair<'_>, exprs: &[Expr]) -> Result<Vec<LogicalPlan>> {
        let (node, input) = (pair.new, pair.input(0));
        let Some(delta) = self.settled(input).await? else { return Ok(Vec::new()) };
        let keys = Keys::of(evaluate(exprs, &delta.schema, delta.added.iter().chain(&delta.removed))?)?;
        let within = |when| keys.restrict(self.rows(input, when)?, exprs);
        match (&node.op, delta.plan()?) {
            (Op::Aggregate { calls, .. }, Some(change)) if calls.len() == 1 && !exprs.is_empty() => {
                counted_groups(node, exprs, signed(within(When::New)?, &delta.schema, 0)?, change)
            }
            _ => self.difference(pair, |when| node.over(vec![within(when)?], None)),
        }
    }
}

/// For groups whose only result is their count, as in `DISTINCT`. The old count is the new one less the change,
/// which spares reading the old rows. `now` has the sign 0.
fn counted_groups(node: &Node, keys: &[Expr], now: LogicalPlan, change: LogicalPlan) -> Result<Vec<LogicalPlan>> {
    let both = union(vec![now, change])?.ok_or_else(|| Error::from(mlv_spark::Error::internal("a union is empty")))?;
    let is_present = lit(1i64) - named(SIGN) * named(SIGN);
    let counts = [sum(is_present).alias("now"), sum(named(SIGN)).alias("gained")];
    let groups =
        LogicalPlanBuilder::new(both).aggregate(keys.to_vec(), counts)?.filter(named("gained").not_eq(lit(0i64)))?;
    let signs = super::bag::both_signs()?;
    // The sign -1 takes the old count away, and 1 adds the new.
    let count = named("now") - named("gained") * (lit(1i64) - named(SIGN)) / lit(2i64);
    let rows = groups.cross_join(signs)?.filter(count.clone().gt(lit(0i64)))?.build()?;
    let own = rows.schema().columns().into_iter().take(keys.len()).map(Expr::Column).chain([count]);
    let own = own
        .zip(columns_of(&node.schema))
        .map(|(expr, name)| expr.alias(name.to_string()))
        .chain([named(SIGN)])
        .collect_vec();
    Ok(vec![project(rows, own)?])
}

/// Whether a condition is NULL, by its operands where it is a comparison.
fn unknown(condition: &Expr) -> Expr {
    use datafusion::logical_expr::Operator::{Gt, GtEq, Lt, LtEq};
    match condition {
        Expr::BinaryExpr(test) if matches!(test.op, Gt | GtEq | Lt | LtEq) => {
            test.left.clone().is_null().or(test.right.clone().is_null())
        }
        other => other.clone().is_null(),
    }
}
