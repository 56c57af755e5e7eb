//! Turns an optimised logical plan into DataFusion's operators. DataFusion's own planner has no estimates to order
//! joins by, and would bring every operator and file format into the download.

use super::estimate::Estimate;
use super::{first_rows, join_order};
use crate::job::Job;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, DFSchemaRef, internal_err};
use datafusion::error::Result;
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::expr::{WindowFunctionParams, physical_name};
use datafusion::logical_expr::expr_rewriter::unnormalize_cols;
use datafusion::logical_expr::{Expr, FetchType, Limit, LogicalPlan, SkipType, Sort, TableScan, Unnest, Window};
use datafusion::physical_expr::aggregate::LoweredAggregateBuilder;
use datafusion::physical_expr::{LexOrdering, PhysicalExpr, create_physical_expr, create_physical_sort_exprs};
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::unnest::{ListUnnest, UnnestExec};
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, InputOrderMode};
use datafusion::physical_planner::create_window_expr;
use itertools::Itertools;
use std::sync::{Arc, LazyLock};

const GUESSED_ARRAY_LENGTH: f64 = 4.0;

pub(super) type Operator = Arc<dyn ExecutionPlan>;

/// With options, which each function call would otherwise make for itself.
static PROPS: LazyLock<ExecutionProps> = LazyLock::new(|| {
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

pub(super) struct Planner<'a> {
    pub job: &'a Job,
    /// Without one, close estimates are not worth reading tables' bounds for.
    has_join: bool,
}

impl Planner<'_> {
    pub fn plan_all(job: &Job, plan: &LogicalPlan) -> Result<Operator> {
        let has_join = plan.exists(|node| Ok(matches!(node, LogicalPlan::Join(_))))?;
        Ok(Planner { job, has_join }.plan(plan)?.operator)
    }

    pub fn plan(&self, plan: &LogicalPlan) -> Result<Step> {
        if join_order::can_reorder(plan) {
            return join_order::plan(self, plan);
        }
        if let Some((window, call)) = first_rows::wanted_by(plan) {
            let input = self.plan(&window.input)?;
            return self.first_rows(plan, window, call, &input);
        }
        let inputs = plan.inputs().into_iter().map(|input| self.plan(input)).try_collect()?;
        self.node(plan, inputs)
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
            (LogicalPlan::TableScan(scan), _) => self.scan(scan)?,
            (LogicalPlan::EmptyRelation(empty), _) if empty.produce_one_row => {
                (Arc::new(PlaceholderRowExec::new(schema.inner().clone())), Estimate::made(1.0, width, true))
            }
            (LogicalPlan::EmptyRelation(_), _) => {
                (Arc::new(EmptyExec::new(schema.inner().clone())), Estimate::made(0.0, width, true))
            }
            (LogicalPlan::SubqueryAlias(_), [input]) => (input.operator.clone(), input.estimate.clone()),
            (LogicalPlan::Projection(projection), [input]) => return input.projected(&projection.expr, schema),
            (LogicalPlan::Filter(filter), [input]) => {
                let share = if self.has_join { input.estimate.share(&filter.predicate, &input.schema) } else { 1.0 };
                let operator = FilterExec::try_new(compile(&filter.predicate, &input.schema)?, input.operator.clone())?;
                (Arc::new(operator), Estimate { rows: input.estimate.rows * share, ..input.estimate.clone() })
            }
            (LogicalPlan::Aggregate(aggregate), [input]) => {
                let keys = &aggregate.group_expr;
                let estimate = match self.has_join {
                    true => input.estimate.grouped(keys, &input.schema, width),
                    false => Estimate::made(input.estimate.rows, width, false),
                };
                (self.aggregate(keys, &aggregate.aggr_expr, input)?, estimate)
            }
            (LogicalPlan::Window(window), [input]) => {
                (self.window(window, input)?, input.estimate.clone().widened(input.estimate.rows, width))
            }
            (LogicalPlan::Sort(sort), [input]) => (sorted(sort, input)?, input.at_most(sort.fetch)),
            (LogicalPlan::Limit(limit), [input]) => limited(limit, input)?,
            (LogicalPlan::Unnest(unnest), [input]) => {
                let rows = input.estimate.rows * GUESSED_ARRAY_LENGTH;
                (unnested(unnest, input)?, Estimate::made(rows, width, input.estimate.is_informed))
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

    /// In two phases, which a later rule makes one where no exchange comes between them.
    pub fn aggregate(&self, keys: &[Expr], calls: &[Expr], input: &Step) -> Result<Operator> {
        let (rows, context) = (input.operator.schema(), Default::default());
        let key = |expr: &Expr| Ok((compile(expr, &input.schema)?, physical_name(expr)?));
        let keys = match keys.iter().map(key).collect::<Result<Vec<_>>>()? {
            none if none.is_empty() => PhysicalGroupBy::new(none, Vec::new(), Vec::new(), false),
            keys => PhysicalGroupBy::new_single(keys),
        };
        let call = |expr| LoweredAggregateBuilder::new(expr, &input.schema, &rows, &PROPS, &context).build();
        let calls = calls.iter().map(call).map_ok(|call| (call.aggregate, call.filter));
        let (calls, filters): (Vec<_>, Vec<_>) = calls.collect::<Result<_>>()?;
        let is_shared_out = !keys.is_empty() && self.job.lake.threads > 1;
        let mode = if is_shared_out { AggregateMode::FinalPartitioned } else { AggregateMode::Final };
        let first = input.operator.clone();
        let first = AggregateExec::try_new(AggregateMode::Partial, keys, calls, filters.clone(), first, rows.clone())?;
        let (keys, calls) = (first.group_expr().as_final(), first.aggr_expr().to_vec());
        Ok(Arc::new(AggregateExec::try_new(mode, keys, calls, filters, Arc::new(first), rows)?))
    }

    fn window(&self, window: &Window, input: &Step) -> Result<Operator> {
        let call = |expr| create_window_expr(expr, &window.schema, &PROPS, &Default::default());
        let calls: Vec<_> = window.window_expr.iter().map(call).try_collect()?;
        let (input, is_shared_out) = (input.operator.clone(), self.job.lake.threads > 1);
        Ok(match calls.iter().all(|call| call.uses_bounded_memory()) {
            true => Arc::new(BoundedWindowAggExec::try_new(calls, input, InputOrderMode::Sorted, is_shared_out)?),
            false => Arc::new(WindowAggExec::try_new(calls, input, is_shared_out)?),
        })
    }
}

impl Step {
    /// `schema` names the results.
    pub fn projected(&self, exprs: &[Expr], schema: DFSchemaRef) -> Result<Self> {
        let names = schema.fields().iter().map(|field| field.name().clone());
        let columns = exprs.iter().zip(names).map(|(expr, name)| Ok((compile(expr, &self.schema)?, name)));
        let operator = ProjectionExec::try_new(columns.collect::<Result<Vec<_>>>()?, self.operator.clone())?;
        Ok(Self { operator: Arc::new(operator), estimate: self.estimate.projected(exprs, &self.schema), schema })
    }

    fn at_most(&self, rows: Option<usize>) -> Estimate {
        Estimate { rows: self.estimate.rows.min(rows.map_or(f64::MAX, |rows| rows as f64)), ..self.estimate.clone() }
    }
}

fn sorted(sort: &Sort, input: &Step) -> Result<Operator> {
    let keys = create_physical_sort_exprs(&sort.expr, &input.schema, &PROPS, &Default::default())?;
    let Some(keys) = LexOrdering::new(keys) else { return internal_err!("a sort has no keys") };
    Ok(Arc::new(SortExec::new(keys, input.operator.clone()).with_fetch(sort.fetch)))
}

fn limited(limit: &Limit, input: &Step) -> Result<(Operator, Estimate)> {
    let (SkipType::Literal(skip), FetchType::Literal(fetch)) = (limit.get_skip_type()?, limit.get_fetch_type()?) else {
        return internal_err!("a limit is not a constant");
    };
    let mut operator = input.operator.clone();
    if let Some(fetch) = fetch.filter(|_| operator.output_partitioning().partition_count() > 1) {
        operator = Arc::new(LocalLimitExec::new(operator, fetch.saturating_add(skip)));
    }
    Ok((Arc::new(GlobalLimitExec::new(operator, skip, fetch)), input.at_most(fetch)))
}

fn unnested(unnest: &Unnest, input: &Step) -> Result<Operator> {
    let lists = unnest.list_type_columns.iter();
    let lists = lists.map(|(at, list)| ListUnnest { index_in_input_schema: *at, depth: list.depth }).collect();
    let (structs, schema) = (unnest.struct_type_columns.clone(), unnest.schema.inner().clone());
    Ok(Arc::new(UnnestExec::new(input.operator.clone(), lists, structs, schema, unnest.options.clone())?))
}
