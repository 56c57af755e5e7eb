//! `sys.column_lineage`: the columns of tables and views that each view's columns are made from, and those that choose its rows.

use super::{Graph, Recipe};
use crate::error::Result;
use crate::job::Job;
use crate::rows::Listing;
use crate::scan::DeltaScan;
use arrow::array::RecordBatch;
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// A table and one of its columns.
type Origin = (String, String);

/// For each origin, whether the value is the origin's own.
type Origins = BTreeMap<Origin, bool>;

struct Tracer<'a> {
    /// By where each table lies.
    names: HashMap<String, &'a String>,
    choosers: BTreeSet<Origin>,
}

pub(crate) async fn table(job: &Job) -> Result<RecordBatch> {
    let mut rows = Vec::new();
    for (name, node) in Graph::of_lake(job).await?.views.iter().filter(|(_, node)| node.view.definition.files.is_none())
    {
        // A broken view has no columns to trace, which `sys.views` and the graph show.
        let Ok(recipe) = Recipe::stored(job, &node.view, None).await else { continue };
        let names = recipe.tables.iter().map(|(name, table)| (crate::planning::place_of(table), name)).collect();
        let mut tracer = Tracer { names, choosers: BTreeSet::new() };
        let mut columns = tracer.trace(recipe.plan.logical());
        let verdicts = columns.split_off(recipe.columns.len());
        let dropping = verdicts.into_iter().zip(&recipe.definition.constraints).filter(|(_, it)| it.drops);
        tracer.choosers.extend(dropping.flat_map(|(origins, _)| origins.into_keys()));
        for (column, origins) in recipe.columns.iter().zip(columns) {
            let role = |is_copy| if is_copy { "copy" } else { "computed" };
            rows.extend(
                origins
                    .into_iter()
                    .map(|(origin, is_copy)| (name.to_string(), Some(column.name.clone()), origin, role(is_copy))),
            );
        }
        rows.extend(tracer.choosers.into_iter().map(|origin| (name.to_string(), None, origin, "rows")));
        job.pace().await?;
    }
    Listing::of(&rows)
        .column("view", |row| row.0.clone())
        .column("column", |row| row.1.clone())
        .column("source", |row| row.2.0.clone())
        .column("source_column", |row| row.2.1.clone())
        .column("role", |row| row.3.to_owned())
        .finish()
}

fn merge(all: &mut Origins, more: &Origins, is_copy: bool) {
    more.iter().for_each(|(origin, own)| *all.entry(origin.clone()).or_insert(true) &= *own && is_copy);
}

impl Tracer<'_> {
    /// For each of the plan's columns.
    fn trace(&mut self, plan: &LogicalPlan) -> Vec<Origins> {
        let drawn = mlv_spark::Drawn::read_by(plan).map(|drawn| &drawn.0);
        let inputs =
            plan.inputs().into_iter().chain(drawn).map(|input| (input.schema(), self.trace(input))).collect_vec();
        let names = |(schema, origins): &'_ (&Arc<DFSchema>, Vec<Origins>)| {
            schema.fields().iter().map(|field| field.name().clone()).zip(origins.clone()).collect_vec()
        };
        let known: HashMap<String, Origins> = inputs.iter().flat_map(names).collect();
        let of = |expr: &Expr| {
            let (mut all, is_copy) = (Origins::new(), matches!(expr.clone().unalias(), Expr::Column(_)));
            expr.column_refs()
                .iter()
                .filter_map(|column| known.get(&column.name))
                .for_each(|more| merge(&mut all, more, is_copy));
            all
        };
        let choosing = match plan {
            LogicalPlan::Filter(_) | LogicalPlan::Join(_) | LogicalPlan::Sort(_) => plan.expressions(),
            LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.clone(),
            _ => Vec::new(),
        };
        self.choosers.extend(choosing.iter().flat_map(|expr| of(expr).into_keys()));
        let fields = plan.schema().fields();
        match plan {
            LogicalPlan::TableScan(_) if drawn.is_none() => {
                let table =
                    DeltaScan::read_by(plan).and_then(|table| self.names.get(&crate::planning::place_of(&table)));
                fields
                    .iter()
                    .map(|field| table.iter().map(|name| (((**name).clone(), field.name().clone()), true)).collect())
                    .collect()
            }
            LogicalPlan::Projection(projection) => projection.expr.iter().map(of).collect(),
            LogicalPlan::Aggregate(aggregate) => {
                aggregate.group_expr.iter().chain(&aggregate.aggr_expr).map(of).collect()
            }
            LogicalPlan::Window(window) => {
                inputs[0].1.iter().cloned().chain(window.window_expr.iter().map(of)).collect()
            }
            LogicalPlan::Union(_) => {
                let mut columns = vec![Origins::new(); fields.len()];
                for (_, origins) in &inputs {
                    columns.iter_mut().zip(origins).for_each(|(all, more)| merge(all, more, true));
                }
                columns
            }
            _ => fields.iter().map(|field| known.get(field.name()).cloned().unwrap_or_default()).collect(),
        }
    }
}
