//! Computes a step's columns.

use super::choices::with_quick_choices;
use super::exchange::partitions;
use super::planner::{Operator, Step, compile};
use super::stage::{Compiled, StageExec, batch_of, evaluated};
use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema};
use datafusion::common::DFSchemaRef;
use datafusion::error::Result;
use datafusion::logical_expr::Expr;
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::Partitioning;
use datafusion::physical_plan::projection::ProjectionExec;
use futures::StreamExt;
use itertools::Itertools;
use mlv_spark::BatchStream;
use std::sync::Arc;

/// DataFusion's operator compares every pair of its computed columns, each time that a rule rebuilds it.
const MAX_COMPARED_COLUMNS: usize = 64;

/// Whether it takes no computing.
pub(super) fn is_ready(expr: &Expr) -> bool {
    match expr {
        Expr::Alias(alias) => is_ready(&alias.expr),
        other => matches!(other, Expr::Column(_) | Expr::Literal(..)),
    }
}

impl Step {
    /// `schema` names the results.
    pub fn projected(&self, exprs: &[Expr], schema: DFSchemaRef) -> Result<Self> {
        let names = schema.fields().iter().map(|field| field.name().clone());
        let compiled = |expr| compile(&with_quick_choices(expr, &self.schema)?, &self.schema);
        let columns = exprs.iter().zip(names).map(|(expr, name)| Ok((compiled(expr)?, name)));
        let (columns, input) = (columns.collect::<Result<Vec<_>>>()?, self.operator.clone());
        let operator = match exprs.iter().filter(|expr| !is_ready(expr)).count() > MAX_COMPARED_COLUMNS {
            true => wide_projection(columns, input)?,
            false => Arc::new(ProjectionExec::try_new(columns, input)?),
        };
        Ok(Self { operator, estimate: self.estimate.projected(exprs, &self.schema), schema })
    }
}

/// It claims nothing of its rows' order or keys.
fn wide_projection(columns: Vec<(Compiled, String)>, input: Operator) -> Result<Operator> {
    let rows = input.schema();
    let field = |(expr, name): &(Compiled, String)| Ok(Field::new(name, expr.data_type(&rows)?, expr.nullable(&rows)?));
    let schema = Arc::new(Schema::new(columns.iter().map(field).collect::<Result<Vec<_>>>()?));
    let label = format!("WideProjectionExec: {} columns", columns.len());
    let known = (EquivalenceProperties::new(schema.clone()), Partitioning::UnknownPartitioning(partitions(&input)));
    let project = Arc::new(move |rows: RecordBatch| {
        batch_of(&schema, columns.iter().map(|(expr, _)| evaluated(expr, &rows)).try_collect()?, rows.num_rows())
    });
    let run = move |input: BatchStream, _| {
        let project = project.clone();
        input.map(move |rows| project(rows?)).boxed()
    };
    Ok(StageExec::over(input, label, known, run))
}
