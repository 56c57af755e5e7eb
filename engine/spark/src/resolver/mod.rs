//! Resolves names and types, and builds the logical plan.
//!
//! Every column in a plan is called `c<id>`, and the ids are unique across the whole statement. So
//! joins never clash, Spark's repeated and case-insensitive names stay out of DataFusion's way, and a
//! subquery can be moved about without renaming.

mod binder;
mod block;
mod change;
mod decorrelate;
mod expression;
mod frame;
mod from;
mod generate;
mod grouping;
mod join;
mod literal;
mod lookup;
mod naming;
mod padding;
mod pivot;
mod plan;
mod query;
mod row_test;
mod select;
mod set_operation;
mod store;
mod subquery;
mod values;

use crate::RowSource;
use crate::ast::{self, Reference};
use crate::constructs::{Constructs, Notes};
use crate::typed::{Env, Site};
use crate::{Result, Settings, Type, Variable};
use block::Block;
pub use change::ChangeTarget;
use datafusion::logical_expr::LogicalPlan;
use mlv_api::Span;
use plan::{Attribute, ColumnId, Relation};
pub use row_test::RowTest;
use std::sync::Arc;
pub use store::Assignment;

/// The engine's tables and views. It has fetched every [`Reference`] before the resolver asks.
pub trait Catalog {
    /// `None` is a function that the engine does not know.
    fn lookup(&self, reference: &Reference, context: &Context) -> Result<Option<Source>>;
}

#[derive(Clone)]
pub enum Source {
    /// `name` is the full name, whose last parts can qualify a column.
    Table {
        name: Vec<String>,
        provider: Arc<dyn RowSource>,
        /// The position and length of each `CHAR(n)` column.
        char_lengths: Vec<(usize, usize)>,
    },
    View {
        name: Vec<String>,
        view: Arc<ViewSource>,
    },
}

pub struct ViewSource {
    pub query: ast::Query,
    /// The names that the view gave its columns, if any.
    pub columns: Vec<String>,
    /// What it was created under.
    pub context: Context,
}

#[derive(Debug, Clone)]
pub struct Context {
    pub schema: String,
    pub settings: Settings,
    /// Not in a definition that outlives the session.
    pub sees_temporary_views: bool,
    /// Innermost last. A column of the same name hides one.
    pub variables: Arc<Vec<Variable>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct OutputColumn {
    pub name: String,
    pub ty: Type,
}

/// A resolved query. Its logical plan has exactly its columns, in order, under opaque names.
#[derive(Clone)]
pub struct Plan {
    relation: Relation,
    pub constructs: Constructs,
}

pub struct Resolver<'a> {
    catalog: &'a (dyn Catalog + Sync),
    env: Arc<Env>,
    last_id: u32,
    /// The CTEs in reach, innermost last.
    ctes: Vec<(String, Relation)>,
    /// The columns of the query that the current subquery is in.
    outer: Vec<Attribute>,
    char_lengths: std::collections::HashMap<ColumnId, usize>,
    depth: usize,
    /// Queries resolved so far. Views that each use the one before twice would otherwise never end.
    queries: usize,
}

impl Plan {
    pub fn logical(&self) -> &LogicalPlan {
        &self.relation.plan
    }

    /// The same columns, computed another way.
    pub fn with_logical(&self, plan: LogicalPlan) -> Self {
        Self { relation: Relation { plan, ..self.relation.clone() }, constructs: self.constructs.clone() }
    }

    /// Whether a row that it gives can depend on several that it reads.
    pub fn combines_rows(&self) -> bool {
        use datafusion::common::tree_node::TreeNode;
        self.logical()
            .exists(|node| Ok(matches!(node, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_))))
            .unwrap_or(true)
    }

    pub fn columns(&self) -> Vec<OutputColumn> {
        self.relation
            .visible()
            .map(|column| OutputColumn { name: column.name.clone(), ty: column.ty.clone() })
            .collect()
    }
}

impl<'a> Resolver<'a> {
    pub fn new(catalog: &'a (dyn Catalog + Sync), context: &Context, now_micros: i64) -> Self {
        let env = environment(context, now_micros, Notes::default(), None);
        Self {
            catalog,
            env,
            last_id: 0,
            ctes: Vec::new(),
            outer: Vec::new(),
            char_lengths: Default::default(),
            depth: 0,
            queries: 0,
        }
    }

    pub fn plan(&mut self, query: &ast::Query) -> Result<Plan> {
        let relation = self.query(query)?;
        self.finish(relation).map_err(|error| error.at(query.span))
    }

    /// All the rows of a provider.
    pub fn plan_table(&mut self, name: &str, provider: Arc<dyn RowSource>) -> Result<Plan> {
        let relation = self.scan(name, provider)?;
        self.finish(relation)
    }

    /// `SELECT items FROM input`.
    pub fn plan_select(&mut self, input: Plan, items: Vec<ast::SelectItem>) -> Result<Plan> {
        let relation = self.select_from(input.relation, &ast::Select { items, ..ast::Select::default() }, None)?;
        self.finish(relation)
    }

    /// A `SELECT` with no `FROM`, over a provider's rows. `*` stands for only the first `shown` of its columns.
    pub fn plan_over(
        &mut self,
        provider: Arc<dyn RowSource>,
        shown: usize,
        select: &ast::Select,
        query: Option<&ast::Query>,
    ) -> Result<Plan> {
        let input = self.scan("files", provider)?;
        let column = |name: &String, span| ast::SelectItem {
            expr: ast::Expr { kind: ast::ExprKind::Column(vec![name.clone()]), span },
            aliases: Vec::new(),
        };
        let expanded = |item: &ast::SelectItem| match &item.expr.kind {
            ast::ExprKind::Star(table) if table.is_empty() => {
                input.columns[..shown].iter().map(|own| column(&own.name, item.expr.span)).collect()
            }
            _ => vec![item.clone()],
        };
        let select = ast::Select { items: select.items.iter().flat_map(expanded).collect(), ..select.clone() };
        let relation = self.select_from(input, &select, query)?;
        self.finish(relation)
    }

    fn finish(&mut self, relation: Relation) -> Result<Plan> {
        let relation = self.renumber(&Relation { ordering: Vec::new(), ..relation })?;
        plan::check_size(&relation.plan)?;
        Ok(Plan { relation, constructs: self.env.notes.so_far() })
    }

    fn new_id(&mut self) -> ColumnId {
        self.last_id += 1;
        ColumnId(self.last_id)
    }

    fn site(&self, span: Span) -> Site {
        Site { env: self.env.clone(), span }
    }

    fn block<'r>(&'r mut self, input: &[Attribute], clause: &'static str) -> Block<'r, 'a> {
        Block::new(self, input.to_vec(), clause)
    }
}

fn environment(
    context @ Context { settings, .. }: &Context,
    now_micros: i64,
    notes: Notes,
    blamed: Option<Span>,
) -> Arc<Env> {
    Arc::new(Env {
        zone: settings.zone(),
        zone_name: settings.get(Settings::TIME_ZONE).unwrap_or_default().to_owned(),
        rejects_legacy_dates: settings.rejects_legacy_dates(),
        now_micros,
        context: context.clone(),
        notes,
        blamed,
    })
}
