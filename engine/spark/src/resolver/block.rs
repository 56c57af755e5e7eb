//! The state of one `SELECT`, or of another place where expressions are resolved.
//!
//! Whatever needs a plan node of its own (an aggregate, a window, a subquery, an alias used again)
//! resolves to a column that does not exist yet. [`Block::provide`] later adds the nodes for just
//! the columns that some expressions need.

use super::Resolver;
use super::grouping::Grouping;
use super::plan::{self, Attribute, ColumnId, ids_in};
use super::subquery::Subquery;
use crate::typed::{Site, Typed};
use crate::{Error, Result, Type, ast};
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};
use itertools::Itertools;
use mlv_api::Span;
use std::collections::{BTreeMap, HashMap, HashSet};

pub(super) struct Block<'r, 'a> {
    pub resolver: &'r mut Resolver<'a>,
    pub input: Vec<Attribute>,
    pub input_ordering: Vec<SortExpr>,
    /// The select list so far.
    pub aliases: Vec<Attribute>,
    pub variables: Vec<Attribute>,
    /// As named in messages. It also decides what is allowed, and whether columns or aliases come first.
    pub clause: &'static str,
    pub in_aggregate: bool,
    pub windows: Vec<(ast::Ident, ast::Window)>,
    pub grouping: Grouping,
    /// A `PIVOT`'s test, which every aggregate inside it applies.
    pub pivot_filter: Option<Expr>,
    pub aggregates: BTreeMap<ColumnId, Expr>,
    pub deferred: BTreeMap<ColumnId, Deferred>,
    /// Where each column was first used outside an aggregate.
    pub uses: HashMap<ColumnId, Span>,
    /// The types of the columns met, for lambdas that use them.
    pub types: HashMap<Expr, Type>,
    known: HashMap<Expr, ColumnId>,
}

#[derive(Clone)]
pub(super) enum Deferred {
    Value(Expr),
    Window(Expr),
    Subquery(Box<Subquery>),
}

impl Deferred {
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Value(expr) | Self::Window(expr) => vec![expr],
            Self::Subquery(subquery) => subquery.own_side_mut(),
        }
    }

    fn reads(&self) -> Vec<ColumnId> {
        match self {
            Self::Value(expr) | Self::Window(expr) => ids_in(expr).collect(),
            Self::Subquery(subquery) => subquery.own_side().flat_map(ids_in).collect(),
        }
    }
}

impl<'r, 'a> Block<'r, 'a> {
    pub fn new(resolver: &'r mut Resolver<'a>, input: Vec<Attribute>, clause: &'static str) -> Self {
        Self {
            resolver,
            input,
            input_ordering: Vec::new(),
            aliases: Vec::new(),
            variables: Vec::new(),
            clause,
            in_aggregate: false,
            windows: Vec::new(),
            grouping: Grouping::default(),
            pivot_filter: None,
            aggregates: BTreeMap::new(),
            deferred: BTreeMap::new(),
            uses: HashMap::new(),
            types: HashMap::new(),
            known: HashMap::new(),
        }
    }

    pub fn site(&self, span: Span) -> Site {
        self.resolver.site(span)
    }

    /// The id for an expression, the same each time unless it is random.
    fn id_for(&mut self, expr: &Expr) -> ColumnId {
        if expr.is_volatile() {
            return self.resolver.new_id();
        }
        *self.known.entry(expr.clone()).or_insert_with(|| self.resolver.new_id())
    }

    /// A column that will hold the value.
    pub fn hoist(&mut self, expr: Expr) -> ColumnId {
        expr.try_as_col().and_then(ColumnId::of).unwrap_or_else(|| self.defer(Deferred::Value, expr))
    }

    pub fn defer(&mut self, kind: fn(Expr) -> Deferred, expr: Expr) -> ColumnId {
        let id = self.id_for(&expr);
        self.deferred.entry(id).or_insert_with(|| kind(expr));
        id
    }

    pub fn add_aggregate(&mut self, expr: Expr) -> ColumnId {
        let id = self.id_for(&expr);
        self.aggregates.insert(id, expr);
        id
    }

    pub fn attribute(&mut self, name: impl Into<String>, value: Typed) -> Attribute {
        Attribute::new(self.hoist(value.expr), name, value.ty)
    }

    /// The ids that `roots` need, directly or through deferred ones, not looking behind those that `exists`.
    pub fn reachable(
        &self,
        roots: impl IntoIterator<Item = ColumnId>,
        exists: impl Fn(&ColumnId) -> bool,
    ) -> Vec<ColumnId> {
        let (mut pending, mut seen) = (roots.into_iter().collect_vec(), HashSet::new());
        while let Some(id) = pending.pop() {
            if !exists(&id) && seen.insert(id) {
                pending.extend(self.deferred.get(&id).map(Deferred::reads).unwrap_or_default());
            }
        }
        seen.into_iter().sorted().collect()
    }

    pub fn reaches(&self, expr: &Expr, test: impl Fn(ColumnId, Option<&Deferred>) -> bool) -> bool {
        self.reachable(ids_in(expr), |_| false).into_iter().any(|id| test(id, self.deferred.get(&id)))
    }

    /// Extends the plan until it has the given columns.
    pub fn provide(
        &mut self,
        mut plan: LogicalPlan,
        wanted: impl IntoIterator<Item = ColumnId>,
    ) -> Result<LogicalPlan> {
        let mut present: HashSet<ColumnId> = plan.schema().columns().iter().filter_map(ColumnId::of).collect();
        let missing =
            self.reachable(wanted, |id| present.contains(id)).into_iter().map(|id| match self.deferred.get(&id) {
                Some(deferred) => Ok((id, deferred.reads(), deferred.clone())),
                None => Err(self.not_grouped(id)),
            });
        let mut missing: Vec<_> = missing.collect::<Result<_>>()?;
        while !missing.is_empty() {
            let (mut values, mut windows, mut subqueries) = (Vec::new(), Vec::new(), Vec::new());
            let ready =
                missing.extract_if(.., |(_, reads, _)| reads.iter().all(|id| present.contains(id))).collect_vec();
            if ready.is_empty() {
                return Err(Error::internal("columns depend on each other"));
            }
            for (id, _, deferred) in ready {
                present.insert(id);
                match deferred {
                    Deferred::Value(expr) => values.push((id, expr)),
                    Deferred::Window(expr) => windows.push((id, expr)),
                    Deferred::Subquery(subquery) => subqueries.push((id, subquery)),
                }
            }
            plan = plan::extend(plan, values)?;
            while let Some((_, first)) = windows.first().cloned() {
                plan = plan::window(
                    plan,
                    windows.extract_if(.., |(_, other)| window_keys(other) == window_keys(&first)).collect(),
                )?;
            }
            for (id, subquery) in subqueries {
                plan = self.resolver.attach(plan, id, *subquery)?;
                plan::check_size(&plan)?;
            }
            plan::check_size(&plan)?;
        }
        Ok(plan)
    }
}

fn window_keys(expr: &Expr) -> Option<(&[Expr], &[SortExpr])> {
    if let Expr::WindowFunction(window) = expr {
        Some((&window.params.partition_by, &window.params.order_by))
    } else {
        None
    }
}
