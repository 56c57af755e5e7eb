//! Orders a run of inner, semi and anti joins. It is taken apart into inputs and conditions, and put together again
//! by always making the join that is expected to give the fewest rows.
//!
//! Meanwhile each column of an input is named by a number, as two inputs may use one name.

use super::estimate::{OTHER_SHARE, join_divisor};
use super::joins::Condition;
use super::planner::{Order, Planner, Step};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, NullEquality, internal_datafusion_err};
use datafusion::error::Result;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, Join, JoinType, LogicalPlan};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

/// Expected sizes that differ by less keep the order that was written.
const MARGIN: f64 = 0.8;

pub(super) fn can_reorder(plan: &LogicalPlan) -> bool {
    let LogicalPlan::Join(Join { join_type, on, filter, null_equality, .. }) = plan else { return false };
    let is_volatile = on.iter().flat_map(|(a, b)| [a, b]).chain(filter).any(Expr::is_volatile);
    !is_volatile
        && match join_type {
            JoinType::Inner => *null_equality == NullEquality::NullEqualsNothing,
            other => matches!(other, JoinType::LeftSemi | JoinType::LeftAnti),
        }
}

pub(super) fn plan(planner: &Planner, plan: &LogicalPlan) -> Result<Step> {
    let mut run = Run { planner, parts: Vec::new(), owners: Vec::new(), links: Vec::new() };
    let output = run.take_apart(plan)?;
    let whole = run.put_together(&output)?;
    whole.projected(&output.into_iter().map(column).collect_vec(), plan.schema().clone())
}

struct Run<'a> {
    planner: &'a Planner<'a>,
    /// The inputs. A join takes the place of the first of its two.
    parts: Vec<Option<Step>>,
    /// For each column, its part.
    owners: Vec<usize>,
    links: Vec<Link>,
}

struct Link {
    /// The columns that it reads of the parts.
    reads: Vec<usize>,
    kind: Kind,
}

enum Kind {
    /// The equalities between two inputs, and the share of their pairs of rows that pass.
    Keys(Vec<(Expr, Expr)>, f64),
    Filter(Expr),
    /// A semi or anti join with this input, and the share of rows that pass.
    Test(Step, Condition, f64),
}

fn column(number: usize) -> Expr {
    Expr::Column(Column::new_unqualified(format!("j{number}")))
}

fn number_of(name: &str) -> Option<usize> {
    name.strip_prefix('j')?.parse().ok()
}

fn numbers_in(expr: &Expr) -> impl Iterator<Item = usize> {
    expr.column_refs().into_iter().filter_map(|column| number_of(&column.name))
}

/// `sides` are the plans whose columns it reads, each with those columns' numbers.
fn numbered(expr: &Expr, sides: &[(&LogicalPlan, &[usize])]) -> Result<Expr> {
    let rename = |part: Expr| {
        let Expr::Column(name) = &part else { return Ok(Transformed::no(part)) };
        let found = sides.iter().find_map(|(plan, numbers)| Some(numbers[plan.schema().maybe_index_of_column(name)?]));
        Ok(Transformed::yes(column(found.ok_or_else(|| internal_datafusion_err!("a join lacks {name}"))?)))
    };
    Ok(expr.clone().transform_up(rename)?.data)
}

/// The place in its input of each column of a projection that computes nothing.
fn picked(plan: &LogicalPlan) -> Option<(&LogicalPlan, Vec<usize>)> {
    let LogicalPlan::Projection(projection) = plan else { return None };
    let place = |expr: &Expr| {
        let bare = if let Expr::Alias(alias) = expr { &alias.expr } else { expr };
        projection.input.schema().maybe_index_of_column(bare.try_as_col()?)
    };
    Some((&projection.input, projection.expr.iter().map(place).collect::<Option<_>>()?))
}

impl Run<'_> {
    /// Gives the numbers of the plan's columns.
    fn take_apart(&mut self, plan: &LogicalPlan) -> Result<Vec<usize>> {
        match plan {
            LogicalPlan::Join(join) if can_reorder(plan) => {
                let left = self.take_apart(&join.left)?;
                if join.join_type != JoinType::Inner {
                    let right = self.planner.plan(&join.right, Order::Any)?;
                    return self.add_test(join, &left, &right).map(|()| left);
                }
                let right = self.take_apart(&join.right)?;
                self.add_links(join, &left, &right)?;
                Ok([left, right].concat())
            }
            _ if let Some((input, places)) = picked(plan) => {
                let numbers = self.take_apart(input)?;
                Ok(places.into_iter().map(|at| numbers[at]).collect())
            }
            _ => {
                let (input, numbers) = self.number(&self.planner.plan(plan, Order::Any)?, self.parts.len())?;
                self.parts.push(Some(input));
                Ok(numbers)
            }
        }
    }

    fn number(&mut self, input: &Step, owner: usize) -> Result<(Step, Vec<usize>)> {
        let numbers = (self.owners.len()..self.owners.len() + input.schema.fields().len()).collect_vec();
        self.owners.extend(numbers.iter().map(|_| owner));
        let fields = input.schema.fields().iter().zip(&numbers);
        let fields = fields.map(|(field, number)| field.as_ref().clone().with_name(format!("j{number}"))).collect();
        let schema = DFSchema::from_unqualified_fields(fields, HashMap::new())?;
        let columns = input.schema.columns().into_iter().map(Expr::Column).collect_vec();
        Ok((input.projected(&columns, Arc::new(schema))?, numbers))
    }

    fn condition(join: &Join, left: &[usize], right: &[usize]) -> Result<Condition> {
        let sides = [(&*join.left, left), (&*join.right, right)];
        let key = |(a, b): &(Expr, Expr)| Ok((numbered(a, &sides[..1])?, numbered(b, &sides[1..])?));
        let filter = join.filter.as_ref().map(|filter| numbered(filter, &sides)).transpose()?;
        Ok(Condition { keys: join.on.iter().map(key).collect::<Result<_>>()?, filter, ..Condition::of(join) })
    }

    fn add_links(&mut self, join: &Join, left: &[usize], right: &[usize]) -> Result<()> {
        let Condition { keys, filter, .. } = Self::condition(join, left, right)?;
        let mut by_inputs = BTreeMap::<_, Vec<_>>::new();
        for (a, b) in keys {
            by_inputs.entry([&a, &b].map(|key| self.parts_of(numbers_in(key)))).or_default().push((a, b));
        }
        for keys in by_inputs.into_values() {
            let origins = keys.iter().filter_map(|(a, b)| self.origin(a).zip(self.origin(b))).collect_vec();
            let reads = keys.iter().flat_map(|(a, b)| numbers_in(a).chain(numbers_in(b))).collect();
            self.links.push(Link { reads, kind: Kind::Keys(keys, 1.0 / join_divisor(&origins)) });
        }
        let terms = filter.iter().flat_map(split_conjunction);
        self.links
            .extend(terms.map(|term| Link { reads: numbers_in(term).collect(), kind: Kind::Filter(term.clone()) }));
        Ok(())
    }

    fn add_test(&mut self, join: &Join, left: &[usize], right: &Step) -> Result<()> {
        let (right, numbers) = self.number(right, usize::MAX)?;
        let condition = Self::condition(join, left, &numbers)?;
        let origins = |(a, b): &(Expr, Expr)| Some((self.origin(a)?, right.estimate.origin(b, &right.schema)));
        let matches = right.estimate.rows / join_divisor(&condition.keys.iter().filter_map(origins).collect_vec());
        let share = if condition.kind == JoinType::LeftSemi { matches.min(1.0) } else { 1.0 };
        let own = condition.keys.iter().map(|(key, _)| key).chain(&condition.filter).flat_map(numbers_in);
        let reads = own.filter(|number| !numbers.contains(number)).collect();
        self.links.push(Link { reads, kind: Kind::Test(right, condition, share) });
        Ok(())
    }

    fn origin(&self, key: &Expr) -> Option<super::estimate::Origin> {
        let part = self.parts[*self.parts_of(numbers_in(key)).first()?].as_ref()?;
        Some(part.estimate.origin(key, &part.schema))
    }

    fn parts_of(&self, columns: impl Iterator<Item = usize>) -> BTreeSet<usize> {
        columns.map(|number| self.owners[number]).collect()
    }

    fn rows(&self, part: usize) -> f64 {
        self.parts[part].as_ref().map_or(0.0, |part| part.estimate.rows.max(1.0))
    }

    fn put_together(&mut self, output: &[usize]) -> Result<Step> {
        for part in 0..self.parts.len() {
            let input = self.take(part)?;
            self.parts[part] = Some(self.narrowed(input, output)?);
        }
        loop {
            let live = self.parts.iter().positions(Option::is_some).collect_vec();
            let (mut pairs, mut moves) = (BTreeMap::<_, (f64, f64)>::new(), Vec::new());
            for (at, link) in self.links.iter().enumerate() {
                match (&link.kind, &self.parts_of(link.reads.iter().copied()).into_iter().collect_vec()[..]) {
                    (Kind::Test(.., share), []) => moves.push((Move::Test(at, live[0]), self.rows(live[0]) * share)),
                    (Kind::Test(.., share), [part]) => moves.push((Move::Test(at, *part), self.rows(*part) * share)),
                    (Kind::Keys(_, share), [a, b]) => {
                        // Keys that close a cycle mostly repeat the others, so only the strongest count.
                        let (keys, _) = pairs.entry((*a, *b)).or_insert((1.0, 1.0));
                        *keys = keys.min(*share);
                    }
                    (Kind::Filter(_), [a, b]) => pairs.entry((*a, *b)).or_insert((1.0, 1.0)).1 = OTHER_SHARE,
                    _ => {}
                }
            }
            let join = |((a, b), (keys, filters))| (Move::Join(a, b), self.rows(a) * self.rows(b) * keys * filters);
            let best = pairs.into_iter().map(join).chain(moves);
            let best = best.reduce(|best, other| if other.1 < best.1 * MARGIN { other } else { best });
            let smallest = live.iter().copied().sorted_by(|a, b| self.rows(*a).total_cmp(&self.rows(*b)));
            let (place, joined) = match (best, smallest.take(2).sorted().collect_tuple()) {
                (Some((Move::Test(link, part), rows)), _) => (part, self.test(link, part, rows)?),
                (Some((Move::Join(a, b), rows)), _) => (a, self.join(a, b, rows)?),
                (None, Some((a, b))) => (a, self.join(a, b, self.rows(a) * self.rows(b))?),
                (None, None) => return self.take(live[0]),
            };
            self.parts[place] = Some(self.narrowed(joined, output)?);
        }
    }

    fn take(&mut self, part: usize) -> Result<Step> {
        self.parts[part].take().ok_or_else(|| internal_datafusion_err!("an input is joined twice"))
    }

    fn test(&mut self, link: usize, part: usize, rows: f64) -> Result<Step> {
        let (left, link) = (self.take(part)?, self.links.remove(link));
        let Kind::Test(right, condition, _) = link.kind else { return Err(internal_datafusion_err!("not a test")) };
        self.planner.join(&left, &right, &condition, rows)
    }

    /// With every condition that needs no third part.
    fn join(&mut self, a: usize, b: usize, rows: f64) -> Result<Step> {
        let (mut keys, mut terms) = (Vec::new(), Vec::new());
        for link in std::mem::take(&mut self.links) {
            let is_ready = link.reads.iter().all(|number| [a, b].contains(&self.owners[*number]));
            match link.kind {
                Kind::Filter(term) if is_ready => terms.push(term),
                Kind::Keys(pairs, _) if is_ready => {
                    for (x, y) in pairs {
                        match [&x, &y].map(|key| self.parts_of(numbers_in(key)).into_iter().exactly_one().ok()) {
                            sides if sides == [Some(a), Some(b)] => keys.push((x, y)),
                            sides if sides == [Some(b), Some(a)] => keys.push((y, x)),
                            _ => terms.push(x.eq(y)),
                        }
                    }
                }
                kind => self.links.push(Link { kind, ..link }),
            }
        }
        self.owners.iter_mut().filter(|owner| **owner == b).for_each(|owner| *owner = a);
        let (filter, nulls) = (terms.into_iter().tree_reduce(Expr::and), NullEquality::NullEqualsNothing);
        let (left, right) = (self.take(a)?, self.take(b)?);
        self.planner.join(&left, &right, &Condition { kind: JoinType::Inner, keys, filter, nulls }, rows)
    }

    /// Without the columns that nothing reads any more.
    fn narrowed(&self, joined: Step, output: &[usize]) -> Result<Step> {
        let wanted: HashSet<_> = self.links.iter().flat_map(|link| &link.reads).chain(output).copied().collect();
        let fields = joined.schema.fields().iter().filter_map(|field| Some((number_of(field.name())?, field.clone())));
        let (columns, fields): (Vec<_>, Vec<_>) =
            fields.filter(|(number, _)| wanted.contains(number)).map(|(number, field)| (column(number), field)).unzip();
        joined.projected(&columns, Arc::new(DFSchema::from_unqualified_fields(fields.into(), HashMap::new())?))
    }
}

enum Move {
    Join(usize, usize),
    /// A link, and the part that it tests.
    Test(usize, usize),
}
