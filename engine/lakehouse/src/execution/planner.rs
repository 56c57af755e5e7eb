//! Turns an optimised logical plan into DataFusion's operators. DataFusion's own planner has no estimates to order
//! joins by, and would bring every operator and file format into the download.

use super::drawn::Draws;
use super::estimate::Estimate;
use super::exchange::{gathered, partitions, sorted};
use super::projection::is_ready;
use super::{first_rows, join_order};
use crate::job::Job;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, DFSchemaRef, internal_err};
use datafusion::error::Result;
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::expr::WindowFunctionParams;
use datafusion::logical_expr::expr_rewriter::unnormalize_cols;
use datafusion::logical_expr::{Aggregate, Expr, FetchType, Limit, LogicalPlan, SkipType, TableScan, Unnest, Window};
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr, create_physical_sort_exprs};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::unnest::{ListUnnest, UnnestExec};
use itertools::Itertools;
use mlv_spark::Drawn;
use std::sync::{Arc, LazyLock};

const GUESSED_ARRAY_LENGTH: f64 = 4.0;

pub(super) type Operator = Arc<dyn ExecutionPlan>;

/// With options, which each function call would otherwise make for itself.
pub(super) static PROPS: LazyLock<ExecutionProps> = LazyLock::new(|| {
    let mut props = ExecutionProps::new();
    props.config_options = Some(Arc::default());
    props
});

pub(crate) fn compile(expr: &Expr, input: &DFSchema) -> Result<Arc<dyn PhysicalExpr>> {
    create_physical_expr(expr, input, &PROPS, &Default::default())
}

/// A part of a plan.
#[derive(Clone)]
pub(super) struct Step {
    pub operator: Operator,
    pub schema: DFSchemaRef,
    pub estimate: Estimate,
}

/// Whether what is above a step can tell the order of its rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Kept,
    Any,
}

pub(super) struct Planner<'a> {
    pub job: &'a Job,
    /// Without one, close estimates are not worth reading tables' bounds for.
    has_join: bool,
    pub draws: Draws,
}

impl Planner<'_> {
    pub fn plan_all(job: &Job, plan: &LogicalPlan) -> Result<Operator> {
        let mut planner = Planner { job, has_join: false, draws: Draws::default() };
        planner.survey(plan)?;
        Ok(planner.plan(plan, Order::Kept)?.operator)
    }

    fn survey(&mut self, plan: &LogicalPlan) -> Result<TreeNodeRecursion> {
        plan.apply(|node| {
            self.has_join |= matches!(node, LogicalPlan::Join(_));
            match Drawn::read_by(node).filter(|drawn| self.draws.count_reader(drawn)) {
                Some(drawn) => self.survey(&drawn.0),
                None => Ok(TreeNodeRecursion::Continue),
            }
        })
    }

    pub fn plan(&self, plan: &LogicalPlan, order: Order) -> Result<Step> {
        if join_order::can_reorder(plan) {
            return join_order::plan(self, plan);
        }
        if let Some((window, call)) = first_rows::wanted_by(plan) {
            let input = self.plan(&window.input, Order::Kept)?;
            return self.first_rows(plan, window, call, &input);
        }
        let below = match plan {
            LogicalPlan::Sort(sort) if sort.fetch.is_none() && order == Order::Any => {
                return self.plan(&sort.input, order);
            }
            LogicalPlan::Limit(limit) => return self.limited(limit),
            LogicalPlan::Aggregate(_) | LogicalPlan::Join(_) | LogicalPlan::Sort(_) => Order::Any,
            LogicalPlan::Window(_) => Order::Kept,
            LogicalPlan::Projection(projection) if projection.expr.iter().any(Expr::is_volatile) => Order::Kept,
            _ => order,
        };
        let inputs = plan.inputs().into_iter().map(|input| self.plan(input, below)).try_collect()?;
        self.node(plan, inputs)
    }

    fn limited(&self, limit: &Limit) -> Result<Step> {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) = (limit.get_skip_type()?, limit.get_fetch_type()?)
        else {
            return internal_err!("a limit is not a constant");
        };
        let wanted = fetch.map(|fetch| fetch.saturating_add(skip));
        let input = match &*limit.input {
            LogicalPlan::Aggregate(aggregate) => {
                self.grouped(aggregate, &self.plan(&aggregate.input, Order::Any)?, wanted)?
            }
            other => self.plan(other, Order::Kept)?,
        };
        let mut operator = input.operator.clone();
        if let Some(wanted) = wanted.filter(|_| partitions(&operator) > 1) {
            operator = Arc::new(LocalLimitExec::new(operator, wanted));
        }
        let operator = Arc::new(GlobalLimitExec::new(gathered(operator), skip, fetch));
        Ok(Step { operator, estimate: input.at_most(fetch), ..input })
    }

    fn grouped(&self, aggregate: &Aggregate, input: &Step, wanted: Option<usize>) -> Result<Step> {
        let (keys, schema) = (&aggregate.group_expr, aggregate.schema.clone());
        let estimate = match self.has_join {
            true => input.estimate.grouped(keys, &input.schema, schema.fields().len()),
            false => Estimate::made(input.estimate.rows, schema.fields().len(), false),
        };
        Ok(Step { operator: self.aggregate(keys, &aggregate.aggr_expr, input, wanted)?, schema, estimate })
    }

    /// `plan` is the window, or a step above it.
    fn first_rows(
        &self,
        plan: &LogicalPlan,
        window: &Window,
        call: &WindowFunctionParams,
        input: &Step,
    ) -> Result<Step> {
        match plan {
            LogicalPlan::Window(_) => {
                first_rows::plan(self, window, call, input)?.map_or_else(|| self.node(plan, vec![input.clone()]), Ok)
            }
            _ => self.node(plan, vec![self.first_rows(plan.inputs()[0], window, call, input)?]),
        }
    }

    /// Kept out of [`Self::plan`], so that its recursion takes little stack.
    #[inline(never)]
    fn node(&self, plan: &LogicalPlan, inputs: Vec<Step>) -> Result<Step> {
        let (schema, width) = (plan.schema().clone(), plan.schema().fields().len());
        let (operator, estimate): (Operator, Estimate) = match (plan, &inputs[..]) {
            (LogicalPlan::TableScan(scan), _) => match Drawn::read_by(plan) {
                Some(drawn) => return self.drawn(drawn, scan),
                None => self.scan(scan)?,
            },
            (LogicalPlan::EmptyRelation(empty), _) if empty.produce_one_row => {
                (Arc::new(PlaceholderRowExec::new(schema.inner().clone())), Estimate::made(1.0, width, true))
            }
            (LogicalPlan::EmptyRelation(_), _) => {
                (Arc::new(EmptyExec::new(schema.inner().clone())), Estimate::made(0.0, width, true))
            }
            (LogicalPlan::SubqueryAlias(_), [input]) => (input.operator.clone(), input.estimate.clone()),
            (LogicalPlan::Projection(projection), [input]) => {
                let is_cheap = projection.expr.iter().all(is_ready);
                return if is_cheap { input.clone() } else { self.spread(input)? }.projected(&projection.expr, schema);
            }
            (LogicalPlan::Filter(filter), [input]) => {
                let share = if self.has_join { input.estimate.share(&filter.predicate, &input.schema) } else { 1.0 };
                let operator =
                    FilterExec::try_new(compile(&filter.predicate, &input.schema)?, self.spread(input)?.operator)?;
                (Arc::new(operator), Estimate { rows: input.estimate.rows * share, ..input.estimate.clone() })
            }
            (LogicalPlan::Aggregate(aggregate), [input]) => return self.grouped(aggregate, input, None),
            (LogicalPlan::Window(window), [input]) => {
                (self.window(window, input)?, input.estimate.clone().widened(input.estimate.rows, width))
            }
            (LogicalPlan::Sort(sort), [input]) => {
                let keys = create_physical_sort_exprs(&sort.expr, &input.schema, &PROPS, &Default::default())?;
                (sorted(input.operator.clone(), keys, sort.fetch)?, input.at_most(sort.fetch))
            }
            (LogicalPlan::Unnest(unnest), [input]) => {
                let rows = input.estimate.rows * GUESSED_ARRAY_LENGTH;
                (unnested(unnest, &self.spread(input)?)?, Estimate::made(rows, width, input.estimate.is_informed))
            }
            (LogicalPlan::Union(_), _) => {
                let rows = inputs.iter().map(|input| input.estimate.rows).sum();
                let estimate = Estimate::made(rows, width, inputs.iter().all(|input| input.estimate.is_informed));
                (UnionExec::try_new(inputs.iter().map(|input| input.operator.clone()).collect())?, estimate)
            }
            (LogicalPlan::Join(join), [left, right]) => return self.join_as_written(join, left, right),
            _ => return internal_err!("a plan has a step that cannot be run"),
        };
        Ok(Step { operator, schema, estimate })
    }

    fn scan(&self, scan: &TableScan) -> Result<(Operator, Estimate)> {
        let Some(source) = mlv_spark::source_of(scan) else { return internal_err!("a scan has no source") };
        let columns = scan.projection.clone().unwrap_or_else(|| (0..source.schema().fields().len()).collect());
        let (estimate, filters) = (Estimate::of_source(source, &columns), unnormalize_cols(scan.filters.clone()));
        Ok((Arc::new(source.scan(columns, &filters, self.job.lake.threads)?), estimate))
    }
}

impl Step {
    fn at_most(&self, rows: Option<usize>) -> Estimate {
        Estimate { rows: self.estimate.rows.min(rows.map_or(f64::MAX, |rows| rows as f64)), ..self.estimate.clone() }
    }
}

fn unnested(unnest: &Unnest, input: &Step) -> Result<Operator> {
    let lists = unnest.list_type_columns.iter();
    let lists = lists.map(|(at, list)| ListUnnest { index_in_input_schema: *at, depth: list.depth }).collect();
    let (structs, schema) = (unnest.struct_type_columns.clone(), unnest.schema.inner().clone());
    Ok(Arc::new(UnnestExec::new(input.operator.clone(), lists, structs, schema, unnest.options.clone())?))
}
