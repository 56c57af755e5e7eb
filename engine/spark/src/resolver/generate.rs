//! Generators such as `explode`, and the time windows that `GROUP BY` can take.

use super::Resolver;
use super::block::Block;
use super::plan::{self, Attribute, Relation, ids_in};
use crate::ast::{self, ExprKind, Grouping};
use crate::error::bail;
use crate::functions::{self, Kind};
use crate::typed::Typed;
use crate::{Result, Type, parse_expression};
use datafusion::common::{NullHandling, UnnestOptions};
use datafusion::logical_expr::{Expr, LogicalPlan, Unnest};
use itertools::Itertools;
use mlv_api::Span;

pub(super) struct Generator {
    /// An array of structs.
    pub rows: Expr,
    pub row_type: Type,
    /// An empty array still gives one row, of NULLs.
    pub outer: bool,
    pub columns: Vec<Attribute>,
}

pub(super) fn is_generator(call: &ast::Call) -> bool {
    functions::find(&call.function())
        .is_ok_and(|entry| entry.kind == Kind::Generator && !entry.name.ends_with("window"))
}

impl Block<'_, '_> {
    pub fn generator(
        &mut self,
        call: &ast::Call,
        span: Span,
        outer: bool,
        aliases: &[ast::Ident],
    ) -> Result<Generator> {
        let entry = functions::find(&call.function()).map_err(|error| error.at(call.name.span))?;
        if entry.kind != Kind::Generator {
            bail!(call.name.span => "UNSUPPORTED_GENERATOR.NOT_GENERATOR", "`{}` gives one value, not rows. Try explode(...).", entry.name);
        }
        let rows = self.invoke(entry, call, span).map_err(|error| error.at(span))?;
        let mut generator = self.generator_of(rows, outer || entry.name.ends_with("_outer"));
        if let Some(first) = aliases.first().filter(|_| aliases.len() != generator.columns.len()) {
            bail!(first.span => "UDTF_ALIAS_NUMBER_MISMATCH", "`{}` gives {} columns here, but has {} aliases.", entry.name, generator.columns.len(), aliases.len());
        }
        generator.columns.iter_mut().zip(aliases).for_each(|(column, alias)| column.name = alias.value.clone());
        Ok(generator)
    }

    pub fn generator_of(&mut self, rows: Typed, outer: bool) -> Generator {
        let row_type = rows.ty.element().clone();
        let columns = row_type
            .fields()
            .iter()
            .map(|field| Attribute::new(self.resolver.new_id(), &field.name, field.ty.clone()))
            .collect();
        Generator { rows: rows.expr, row_type, outer, columns }
    }

    pub fn generate(&mut self, plan: LogicalPlan, generator: &Generator) -> Result<LogicalPlan> {
        let (row, site) = (self.resolver.new_id(), self.site(Span::default()));
        let plan = plan::extend(
            self.provide(plan, ids_in(&generator.rows).collect_vec())?,
            vec![(row, generator.rows.clone())],
        )?;
        let null_handling = if generator.outer { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
        let plan = LogicalPlan::Unnest(Unnest::try_new(
            plan.into(),
            vec![row.column()],
            UnnestOptions { null_handling, recursions: Vec::new() },
        )?);
        let field = |(at, column): (usize, &Attribute)| {
            (column.id, site.field_at(Typed::new(row.expr(), generator.row_type.clone()), at).expr)
        };
        plan::extend(plan, generator.columns.iter().enumerate().map(field).collect())
    }
}

impl Resolver<'_> {
    /// The input's rows beside the generator's, and the generator's columns alone.
    pub(super) fn lateral_view(
        &mut self,
        input: &Relation,
        call: &ast::Call,
        outer: bool,
        aliases: &[ast::Ident],
    ) -> Result<Relation> {
        let mut block = self.block(&input.columns, "LATERAL VIEW");
        let span = call.args.last().map_or(call.name.span, |last| call.name.span.to(last.span));
        let generator = block.generator(call, span, outer, aliases)?;
        Ok(Relation::new(block.generate(input.plan.clone(), &generator)?, generator.columns))
    }

    /// Makes `window(...)` or `session_window(...)` a column of that name, if the query uses one.
    pub(super) fn add_time_window(&mut self, input: Relation, select: &ast::Select) -> Result<Relation> {
        let elements = select.group_by.iter().flat_map(|group_by| &group_by.elements);
        let keys = elements
            .filter_map(|element| if let Grouping::Key(key) = element { Some(key) } else { None })
            .collect_vec();
        let as_window = |expr: &ast::Expr| match &expr.kind {
            ExprKind::Call(call) if matches!(call.function().as_str(), "window" | "session_window") => {
                Some(call.clone())
            }
            _ => None,
        };
        let Some(call) = keys.iter().copied().chain(select.items.iter().map(|item| &item.expr)).find_map(as_window)
        else {
            return Ok(input);
        };
        let added = match &call.args[..] {
            [time, gap] if call.function() == "session_window" => self.sessions(
                &input,
                time,
                gap,
                &keys.into_iter().filter(|key| as_window(key).is_none()).cloned().collect_vec(),
            )?,
            _ => self.lateral_view(&input, &call, false, &[])?,
        };
        Ok(Relation::new(added.plan, [input.columns, added.columns].concat()))
    }

    /// A row starts a session when it comes after the end of all those before it.
    fn sessions(
        &mut self,
        input: &Relation,
        time: &ast::Expr,
        gap: &ast::Expr,
        keys: &[ast::Expr],
    ) -> Result<Relation> {
        let mut block = self.block(&input.columns, "SELECT");
        let site = block.site(time.span.to(gap.span));
        let time = site.call("unix_micros", [site.cast(block.expr(time)?, &Type::Timestamp)?])?;
        let end = site.binary(ast::BinaryOp::Add, time.clone(), site.duration_micros(block.expr(gap)?)?)?;
        let key = site.call("struct", block.exprs(keys)?.into_iter().chain([Typed::int(0)]))?;
        let plan = plan::filter(
            block.provide(input.plan.clone(), ids_in(&end.expr).collect_vec())?,
            vec![end.expr.clone().gt(time.expr.clone())],
        )?;
        block.input =
            [("at", time), ("until", end), ("key", key)].map(|(name, value)| block.attribute(name, value)).into();
        let steps = [
            (
                "starts",
                "at > max(until) OVER (PARTITION BY key ORDER BY at, until ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)",
            ),
            ("session", "count_if(starts) OVER (PARTITION BY key ORDER BY at, until)"),
            (
                "session_window",
                "struct(timestamp_micros(min(at) OVER (PARTITION BY key, session)) AS start, timestamp_micros(max(until) OVER (PARTITION BY key, session)) AS end)",
            ),
        ];
        for (name, text) in steps {
            let value = block.expr(&parse_expression(text)?)?;
            let column = block.attribute(name, value);
            block.input.push(column);
        }
        let window = block.input.split_off(block.input.len() - 1);
        Ok(Relation::new(block.provide(plan, window.iter().map(|column| column.id))?, window))
    }
}
