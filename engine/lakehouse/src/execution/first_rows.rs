//! Finds each key's first row without sorting, for the usual way to drop duplicates:
//!
//! ```text
//! … row_number() OVER (PARTITION BY key ORDER BY time DESC) = 1   ──▶   min(time DESC, the rest) GROUP BY key
//! ```
//!
//! A row is packed into bytes that compare in the window's order. Being an aggregate, this spills as one does.

use super::planner::{Planner, Step};
use arrow::array::{Array, ArrayRef, AsArray, LargeBinaryArray, StructArray};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Field, Fields};
use arrow::row::{RowConverter, SortField};
use datafusion::common::float_semantics::normalize_floats;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::functions_aggregate::min_max::min;
use datafusion::logical_expr::expr::WindowFunctionParams;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    BinaryExpr, ColumnarValue, Expr, ExprSchemable, LogicalPlan, Operator, Volatility, Window, create_udf, lit,
};
use itertools::Itertools;
use std::sync::Arc;

/// Fewer are sorted as quickly, and tied ones then keep the order that they came in.
const MIN_ROWS: f64 = 10_000.0;

/// The window below a filter that passes only the rows that it numbers 1.
pub(super) fn wanted_by(plan: &LogicalPlan) -> Option<(&Window, &WindowFunctionParams)> {
    let LogicalPlan::Filter(filter) = plan else { return None };
    let below = match &*filter.input {
        LogicalPlan::Projection(picks) if picks.expr.iter().all(|expr| expr.try_as_col().is_some()) => &picks.input,
        other => other,
    };
    let LogicalPlan::Window(window) = below else { return None };
    let [call] = &window.window_expr[..] else { return None };
    let call = if let Expr::Alias(alias) = call { &alias.expr } else { call };
    let Expr::WindowFunction(call) = call else { return None };
    let number = Expr::Column(window.schema.columns().pop()?);
    let passes_first = |term: &Expr| {
        let Expr::BinaryExpr(BinaryExpr { left, op, right }) = term else { return false };
        matches!(&**left, Expr::Cast(cast) if *cast.expr == number)
            && matches!(
                (op, right.as_literal()),
                (Operator::Eq | Operator::LtEq, Some(ScalarValue::Int32(Some(1))))
                    | (Operator::Lt, Some(ScalarValue::Int32(Some(2))))
            )
    };
    (call.fun.name() == "row_number" && split_conjunction(&filter.predicate).into_iter().any(passes_first))
        .then_some((window, &call.params))
}

/// The window's rows that are numbered 1, unless its size or types are better sorted.
pub(super) fn plan(
    planner: &Planner,
    window: &Window,
    call: &WindowFunctionParams,
    input: &Step,
) -> Result<Option<Step>> {
    let (keys, columns) = (&call.partition_by, input.schema.columns().into_iter().map(Expr::Column).collect_vec());
    let has_type = |expr: &Expr, test: fn(&DataType) -> bool| expr.get_type(&input.schema).is_ok_and(|own| test(&own));
    // Floats that are equal may differ in their bits, so a row keeps its own.
    let is_exact = |expr: &Expr| has_type(expr, |own| !own.is_nested() && !own.is_floating());
    let mut parts =
        call.order_by.iter().map(|key| (&key.expr, SortOptions::new(!key.asc, key.nulls_first))).collect_vec();
    let is_fit = keys.iter().all(|key| columns.contains(key) && is_exact(key))
        && parts.iter().all(|(key, _)| has_type(key, |own| !own.is_nested()));
    if keys.is_empty() || !is_fit || input.estimate.rows < MIN_ROWS {
        return Ok(None);
    }
    let is_kept =
        |column: &&Expr| keys.contains(column) || (is_exact(column) && parts.iter().any(|part| part.0 == *column));
    let rest = columns.iter().filter(|column| !is_kept(column)).collect_vec();
    parts.extend(rest.into_iter().map(|column| (column, SortOptions::default())));
    let types: Vec<DataType> = parts.iter().map(|(expr, _)| expr.get_type(&input.schema)).try_collect()?;
    let fields = types.iter().zip(&parts).map(|(own, (_, order))| SortField::new_with_options(own.clone(), *order));
    let converter =
        RowConverter::new(fields.collect()).ok().filter(|_| parts.iter().any(|part| part.0.any_column_refs()));
    let Some(converter) = converter.map(Arc::new) else { return Ok(None) };

    let exprs = parts.iter().map(|(expr, _)| Expr::clone(expr)).collect();
    let least = min(packed(converter.clone(), exprs, types.clone(), call.order_by.len())).alias("first");
    let operator = planner.aggregate(keys, &[least], input, None)?;
    let (schema, width) = (Arc::new(DFSchema::try_from(operator.schema())?), keys.len() + 1);
    let groups = Step { operator, schema, estimate: input.estimate.grouped(keys, &input.schema, width) };

    let fields: Fields =
        types.iter().enumerate().map(|(at, own)| Field::new(at.to_string(), own.clone(), true)).collect();
    let mut found = groups.schema.columns().into_iter().map(Expr::Column).collect_vec();
    let row = found.split_off(keys.len()).into_iter().map(|bytes| unpacked(converter.clone(), bytes, fields.clone()));
    let named = groups.schema.fields().iter().take(keys.len()).cloned();
    let named = named.chain([Arc::new(Field::new("first", DataType::Struct(fields.clone()), true))]);
    let schema = DFSchema::try_from(arrow::datatypes::Schema::new(named.collect_vec()))?;
    let rows = groups.projected(&found.iter().cloned().chain(row).collect_vec(), Arc::new(schema))?;

    let restored = columns.iter().filter_map(|column| match keys.iter().position(|key| key == column) {
        Some(at) => Some(found[at].clone()),
        None => parts.iter().rposition(|part| part.0 == column).map(|at| part_of(&fields, at)),
    });
    rows.projected(&restored.chain([lit(1u64)]).collect_vec(), window.schema.clone()).map(Some)
}

fn function(
    name: &str,
    types: Vec<DataType>,
    result: DataType,
    args: Vec<Expr>,
    body: impl Fn(Vec<ArrayRef>) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Expr {
    let body = move |args: &[ColumnarValue]| body(ColumnarValue::values_to_arrays(args)?).map(ColumnarValue::Array);
    create_udf(name, types, result, Volatility::Immutable, Arc::new(body)).call(args)
}

/// The first `keys` of the values are what the row is ordered by.
fn packed(converter: Arc<RowConverter>, values: Vec<Expr>, types: Vec<DataType>, keys: usize) -> Expr {
    function("packed", types, DataType::LargeBinary, values, move |mut arrays| {
        arrays[..keys].iter_mut().for_each(|key| *key = normalize_floats(key));
        let rows = converter.convert_columns(&arrays)?;
        Ok(Arc::new(LargeBinaryArray::from_iter_values(rows.iter().map(|row| row.data()))))
    })
}

fn unpacked(converter: Arc<RowConverter>, bytes: Expr, fields: Fields) -> Expr {
    function("unpacked", vec![DataType::LargeBinary], DataType::Struct(fields.clone()), vec![bytes], move |arrays| {
        let (parser, bytes) = (converter.parser(), arrays[0].as_binary::<i64>());
        let columns = converter.convert_rows((0..bytes.len()).map(|row| parser.parse(bytes.value(row))))?;
        Ok(Arc::new(StructArray::try_new(fields.clone(), columns, None)?))
    })
}

fn part_of(fields: &Fields, at: usize) -> Expr {
    let (row, result) = (Expr::Column("first".into()), fields[at].data_type().clone());
    let body = move |arrays: Vec<ArrayRef>| Ok(arrays[0].as_struct().column(at).clone());
    function(&format!("part{at}"), vec![DataType::Struct(fields.clone())], result, vec![row], body)
}
