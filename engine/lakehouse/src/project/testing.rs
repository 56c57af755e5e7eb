//! `TEST`: computes views from given rows alone, in memory and at a fixed time, and compares them with what is expected.

use crate::catalog::{Object, TableName};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::planning::Sources;
use crate::rows::Rows;
use crate::scan::{DeltaScan, Streams};
use crate::statements::{Outcome, counted};
use crate::views::{self, Computed, LakeView, Recipe};
use crate::write::{Target, columns_of};
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, Float64Type, Schema};
use datafusion::common::ScalarValue;
use itertools::Itertools;
use mlv_api::{CellFormat, Row};
use mlv_delta::Snapshot;
use mlv_spark::RowSource;
use mlv_spark::ast::{Expectation, Expected, Expr, ExprKind, GivenRows, Ident, Literal, SelectItem, Test};
use mlv_spark::{OutputColumn, Plan, Type};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// 2025-01-01 00:00:00 UTC.
const DEFAULT_CLOCK_MICROS: i64 = 1_735_689_600_000_000;
const SHOWN_ROWS: usize = 20;
const FAILED: &str = "MLV_TEST_FAILED";

struct Bench {
    job: Job,
    /// The names that no longer show the lake's own rows.
    ready: HashSet<TableName>,
    computed: HashMap<TableName, Computed>,
}

pub(crate) async fn test(job: &Job, test: &Test) -> Result<Outcome> {
    let now_micros = test.at.as_ref().map_or(Ok(DEFAULT_CLOCK_MICROS), |at| time_of(job, at))?;
    let job = Job { pins: Arc::new(job.pins.fork()), listener: Arc::new(drop), now_micros, ..job.clone() };
    let mut bench = Bench { job, ready: HashSet::new(), computed: HashMap::new() };
    for (written, rows) in &test.given {
        let (name, object) = bench.job.object(written).await?;
        if !bench.ready.insert(name.clone()) {
            bail!(written.span => "DUPLICATE_KEY", "{name} is given twice.");
        }
        let Some(table) = bench.job.pins.rows_of(&object).await? else {
            bail!(written.span => "EXPECT_TABLE_NOT_VIEW", "{name} is a plain view. Give the tables that it reads.");
        };
        let columns = columns_of(&table.schema);
        let rows = bench.typed(rows, &columns).await?;
        let given = rows.columns.iter().map(|column| column.name.clone()).collect_vec();
        let value = |column: &OutputColumn| {
            let is_given = given.contains(&column.name);
            cast(
                if is_given { ExprKind::Column(vec![column.name.clone()]) } else { ExprKind::Literal(Literal::Null) },
                column,
            )
        };
        let plan = bench.select(provider_of(&rows, &given)?, columns.iter().map(value).collect())?;
        bench.stand_in(name, &table, Some(&plan)).await?;
    }
    for expectation in &test.expectations {
        let checked = Box::pin(bench.check(expectation)).await;
        checked.map_err(|error| error.at(expectation.view.span))?;
    }
    Ok(Outcome::done(format!("Passed: {}", test.name.value)))
}

fn time_of(job: &Job, at: &Ident) -> Result<i64> {
    let text = Expr { kind: ExprKind::Literal(Literal::String(at.value.clone())), span: at.span };
    match Sources::default().resolver(job, &job.context).constant(&text, Some(&Type::Timestamp)) {
        Ok((ScalarValue::TimestampMicrosecond(Some(micros), _), _)) => Ok(micros),
        _ => bail!(at.span => "MLV_INVALID_TIME", "This is not a time. Write one such as '2026-03-01 08:00:00'."),
    }
}

fn named(kind: ExprKind, name: &str) -> SelectItem {
    let span = Default::default();
    SelectItem { expr: Expr { kind, span }, aliases: vec![Ident { value: name.into(), span }] }
}

fn cast(value: ExprKind, to: &OutputColumn) -> SelectItem {
    let value = Expr { kind: value, span: Default::default() }.into();
    named(ExprKind::Cast { value, to: to.ty.clone(), is_try: true }, &to.name)
}

fn provider_of(rows: &Rows, names: &[String]) -> Result<Arc<dyn RowSource>> {
    let field = |(name, column): (&String, &OutputColumn)| Field::new(name, column.ty.to_arrow(), true);
    let schema = Arc::new(Schema::new(names.iter().zip(&rows.columns).map(field).collect_vec()));
    let batches = rows.batches.iter().map(|batch| views::with_schema(batch, &schema)).try_collect()?;
    Ok(Streams::of_batches(schema, batches))
}

/// Whether a cast made no value NULL, and rounded no number to an exact type.
fn survives(written: &ArrayRef, typed: &ArrayRef) -> Result<bool> {
    let is_exact = typed.data_type().is_numeric() && !typed.data_type().is_floating();
    if typed.logical_null_count() > written.logical_null_count() || !is_exact {
        return Ok(typed.logical_null_count() <= written.logical_null_count());
    }
    let [a, b] = [written, typed].map(|values| arrow::compute::cast(values, &DataType::Float64));
    let (a, b) = (a?, b?);
    let pairs = a.as_primitive::<Float64Type>().iter().zip(b.as_primitive::<Float64Type>());
    Ok(pairs.filter_map(|(a, b)| a.zip(b)).all(|(a, b)| (a - b).abs() <= a.abs() * 4.0 * f64::EPSILON))
}

impl Bench {
    fn select(&self, rows: Arc<dyn RowSource>, items: Vec<SelectItem>) -> Result<Plan> {
        let (sources, job) = (Sources::default(), &self.job);
        let mut resolver = sources.resolver(job, &job.context);
        let rows = resolver.plan_table("rows", rows)?;
        Ok(resolver.plan_select(rows, items)?)
    }

    /// The rows under the names and types of the columns that they stand for.
    async fn typed(&self, given: &GivenRows, all: &[OutputColumn]) -> Result<Rows> {
        let find = |name: &Ident| {
            all.iter().find(|column| column.name.eq_ignore_ascii_case(&name.value)).ok_or_else(|| {
                let error = Error::new("UNRESOLVED_COLUMN", format!("There is no column `{}`.", name.value));
                error.suggesting(&name.value, all.iter().map(|column| column.name.as_str())).at(name.span)
            })
        };
        let columns: Vec<_> = if given.columns.is_empty() {
            all.iter().collect()
        } else {
            given.columns.iter().map(find).try_collect()?
        };
        let (rows, span) = (self.job.collect(&self.job.plan(&given.query).await?).await?, given.query.query.span);
        if rows.columns.len() != columns.len() {
            let (count, names) =
                (counted(rows.columns.len() as u64, "value"), columns.iter().map(|it| &it.name).join(", "));
            bail!(span => "INSERT_COLUMN_ARITY_MISMATCH", "Each row has {count}, and the columns are: {names}.");
        }
        if let Some(name) = given.columns.iter().duplicates_by(|name| name.value.to_lowercase()).next() {
            bail!(name.span => "COLUMN_ALREADY_EXISTS", "`{}` is listed twice.", name.value);
        }
        let names = columns.iter().map(|column| column.name.clone()).collect_vec();
        let items = columns.iter().map(|column| cast(ExprKind::Column(vec![column.name.clone()]), column));
        let plan =
            self.select(provider_of(&rows, &names)?, items.collect()).map_err(|error| error.unplaced().at(span))?;
        let typed = self.job.collect(&plan).await?;
        for (at, column) in columns.iter().enumerate() {
            if !survives(&rows.column(at)?, &typed.column(at)?)? {
                bail!(span => "CAST_INVALID_INPUT", "A value for `{}` is no {}.", column.name, column.ty.sql());
            }
        }
        Ok(typed)
    }

    /// A plain table with the columns of `table`.
    async fn stand_in(&self, name: TableName, table: &Arc<Snapshot>, rows: Option<&Plan>) -> Result<()> {
        let mut metadata = mlv_delta::Metadata::new(0);
        let nullable = |field: &mlv_delta::Field| mlv_delta::Field { nullable: true, ..field.clone() };
        metadata.set_columns(table.schema.fields.iter().map(nullable).collect(), &[])?;
        let target = Target { metadata, ..Target::existing(name.clone(), table.clone()) };
        let snapshot = target.in_memory(&self.job, rows.map(|plan| (plan, None))).await?;
        self.job.pins.imagine(name, Some(Object::Table(snapshot))).await
    }

    /// Computes a name and all that it reads. A table that is not given is empty. Stops at a view that fails.
    async fn compute(&mut self, name: &TableName) -> Result<Option<TableName>> {
        let (job, mut pending) = (self.job.clone(), vec![(name.clone(), false)]);
        while let Some((name, has_sources)) = pending.pop() {
            if self.computed.get(&name).is_some_and(|computed| computed.rows.is_err()) {
                return Ok(Some(name));
            } else if !has_sources && !self.ready.insert(name.clone()) {
                continue;
            }
            let Some(object) = job.pins.get(&name).await? else { continue };
            match (views::query_of(&name, &object)?, job.pins.rows_of(&object).await?) {
                (Some(query), _) if !has_sources => {
                    pending.push((name, true));
                    pending.extend(views::mentions(&job, &query).into_iter().map(|source| (source, false)));
                }
                (Some(_), Some(_)) => {
                    let view = LakeView::require(&job, &name).await?;
                    let recipe = Recipe::of(&job, &view).await.map_err(|error| error.within(&name))?;
                    if recipe.intake.is_some() || recipe.opaque_source.is_some() {
                        bail!(
                            "MLV_TEST_NEEDS_ROWS",
                            "{name} reads what a test cannot give. Give its own rows with GIVEN."
                        );
                    }
                    let computed = recipe.compute(&job, &view).await?;
                    match &computed.rows {
                        Ok(rows) => job.pins.imagine(name.clone(), Some(Object::Table(rows.clone()))).await?,
                        Err(_) => {
                            // Those above it are tried again by the next expectation.
                            pending
                                .drain(..)
                                .filter(|(_, is_begun)| *is_begun)
                                .for_each(|(it, _)| _ = self.ready.remove(&it));
                            pending.push((name.clone(), true));
                        }
                    }
                    self.computed.insert(name, computed);
                }
                (None, Some(table)) => self.stand_in(name, &table, None).await?,
                (_, None) => {}
            }
        }
        Ok(None)
    }

    async fn check(&mut self, Expectation { view, expected }: &Expectation) -> Result<()> {
        let (name, _) = self.job.object(view).await?;
        if let Expected::Rows(rows) = expected {
            for source in rows.query.tables.iter().filter_map(mlv_spark::ast::Reference::table) {
                self.compute(&self.job.qualify(&source)?).await?;
            }
        }
        let failed = self.compute(&name).await?;
        let own = self.computed.get(&name);
        if let (Expected::Failure(constraint), Some(own)) = (expected, own) {
            let is_named = |broken: &String| broken.eq_ignore_ascii_case(&constraint.value);
            return match &own.rows {
                Err(_) if own.failed_constraints.iter().any(is_named) => Ok(()),
                Err(error) => Err(Error::new(
                    FAILED,
                    format!("{name} failed, but not on `{}`: {}", constraint.value, error.0.message),
                )),
                Ok(_) => Err(Error::new(FAILED, format!("{name} did not fail on `{}`.", constraint.value))),
            };
        } else if let Some((failed, Err(error))) = failed.map(|failed| (failed.clone(), &self.computed[&failed].rows)) {
            return Err(Error::new(FAILED, format!("{failed} failed: {}", error.0.message)));
        }
        let Some(Computed { rows: Ok(table), rows_dropped, .. }) = own else {
            bail!(
                "WRONG_COMMAND_FOR_OBJECT_TYPE",
                "EXPECT takes a materialized lake view that is not given, which {name} is not."
            );
        };
        let (all, got) = (columns_of(&table.schema), DeltaScan::provider(&self.job, table.clone()));
        let (columns, wanted) = match expected {
            Expected::Drops(count) if count != rows_dropped => {
                return Err(Error::new(
                    FAILED,
                    format!("{name} dropped {}, not {count}.", counted(*rows_dropped, "row")),
                ));
            }
            Expected::Drops(_) | Expected::Failure(_) => return Ok(()),
            Expected::Nothing => (all, Vec::new()),
            Expected::Rows(rows) => {
                let rows = self.typed(rows, &all).await?;
                (rows.columns.clone(), self.cells(&rows)?)
            }
        };
        let items = columns.iter().map(|column| named(ExprKind::Column(vec![column.name.clone()]), &column.name));
        let got = self.cells(&self.job.collect(&self.select(got, items.collect())?).await?)?;
        row_diff(&columns, wanted, got)
            .map_or(Ok(()), |diff| Err(Error::new(FAILED, format!("{name} has other rows.\n{diff}"))))
    }

    /// A sum of floats depends on the order of its terms, so they are compared to fewer digits than they have.
    fn cells(&self, rows: &Rows) -> Result<Vec<Row>> {
        let render = |format| rows.render(format, &self.job.context.settings, 0, usize::MAX);
        let (mut cells, json) = (render(CellFormat::Text)?, render(CellFormat::Json)?);
        for ((cell, column), json) in
            cells.iter_mut().flat_map(|row| row.iter_mut().zip(&rows.columns)).zip(json.concat())
        {
            // As text, ['a, b'] is ['a', 'b'].
            if column.ty.to_arrow().is_nested() {
                *cell = json;
            }
            let number = cell.as_ref().filter(|_| column.ty == Type::Double).and_then(|text| text.parse::<f64>().ok());
            if let Some(rounded) = number.and_then(|number| format!("{number:.11e}").parse::<f64>().ok()) {
                *cell = Some(format!("{:?}", rounded + 0.0));
            }
        }
        Ok(cells)
    }
}

/// In any order, and as often as each occurs.
fn row_diff(columns: &[OutputColumn], wanted: Vec<Row>, got: Vec<Row>) -> Option<String> {
    let mut surplus = std::collections::BTreeMap::<Row, i64>::new();
    for (row, sign) in wanted.into_iter().map(|row| (row, -1)).chain(got.into_iter().map(|row| (row, 1))) {
        *surplus.entry(row).or_default() += sign;
    }
    let line = |(row, count): (&Row, &i64)| {
        let cell = |(cell, column): (&Option<String>, &OutputColumn)| match cell {
            Some(text) if column.ty == Type::String => mlv_api::quote_string(text),
            cell => cell.clone().unwrap_or("NULL".into()),
        };
        let text = format!(
            "{}{}",
            if *count < 0 { "missing:    " } else { "unexpected: " },
            row.iter().zip(columns).map(cell).join(", ")
        );
        std::iter::repeat_n(text, count.unsigned_abs() as usize)
    };
    let lines = surplus.iter().flat_map(line).collect_vec();
    let more = (lines.len() > SHOWN_ROWS).then(|| format!("and {} more", lines.len() - SHOWN_ROWS));
    let header = format!("columns:    {}", columns.iter().map(|column| &column.name).join(", "));
    (!lines.is_empty()).then(|| [header].into_iter().chain(lines.into_iter().take(SHOWN_ROWS)).chain(more).join("\n"))
}
