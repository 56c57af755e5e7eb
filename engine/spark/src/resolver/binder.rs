//! Function calls, and what their builders ask of the query around them.

use super::block::{Block, Deferred};
use super::frame::ResolvedWindow;
use super::naming;
use super::plan::{Attribute, ColumnId};
use crate::ast::{self, ExprKind};
use crate::error::bail;
use crate::functions::{self, Aggregation, Argument, Binder, Entry, Kind, Lambda, Modifiers, replayed};
use crate::typed::{Compiled, Typed, balanced};
use crate::{Construct, Error, Result, Type, coercion};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::expr::{AggregateFunction, NullTreatment, WindowFunction};
use datafusion::logical_expr::{Expr, WindowFunctionDefinition, WindowUDF};
use itertools::Itertools;
use mlv_api::Span;
use std::sync::Arc;

const TAKES_IGNORE_NULLS: &[&str] =
    &["first", "first_value", "last", "last_value", "any_value", "lag", "lead", "nth_value"];
const KEEPS_INPUT_ORDER: &[&str] = &["array_agg", "first_value", "last_value"];

struct CallBinder<'b, 'r, 'a> {
    block: &'b mut Block<'r, 'a>,
    filter: Option<Expr>,
    window: Option<ResolvedWindow>,
}

impl Block<'_, '_> {
    pub fn call(&mut self, call: &ast::Call, span: Span) -> Result<Typed> {
        if call.function() == "input_file_name"
            && call.args.is_empty()
            && self.input.iter().any(|column| column.name == "_metadata")
        {
            return self.column(&["_metadata".into(), "file_path".into()], span);
        }
        let entry = functions::find(&call.function()).map_err(|error| error.at(call.name.span))?;
        if entry.kind != Kind::Generator {
            return self.invoke(entry, call, span);
        }
        // A time window has become a column by now.
        match self.input.iter().rfind(|column| entry.name.ends_with("window") && column.name == entry.name) {
            Some(column) => Ok(column.typed()),
            None => bail!(
                "UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS",
                "`{}` gives rows, so it must stand alone in the select list or in LATERAL VIEW.",
                entry.name
            ),
        }
    }

    pub fn invoke(&mut self, entry: &'static Entry, call: &ast::Call, span: Span) -> Result<Typed> {
        self.check_placement(entry, call)?;
        let groups = entry.kind == Kind::Aggregate && call.over.is_none() && !entry.name.starts_with("grouping");
        let was_in_aggregate = self.in_aggregate;
        self.in_aggregate |= groups;
        let (mut arguments, argument_names) = self.arguments(entry, call)?;
        let filter = call.filter.as_ref().map(|filter| self.condition("FILTER", filter)).transpose()?;
        let filter = filter.map(|filter| self.guard(&mut arguments, filter, span)).transpose()?;
        self.in_aggregate = was_in_aggregate;
        let window = call.over.as_ref().map(|over| self.window(entry, over)).transpose()?;
        let construct = match (&window, entry.kind) {
            (Some(window), _) => {
                Some(Construct::Window { name: entry.name, is_partitioned: !window.partition_by.is_empty() })
            }
            (_, Kind::Aggregate) => Some(Construct::Aggregate { name: entry.name, is_distinct: call.distinct }),
            (_, Kind::Generator) => Some(Construct::Generator),
            _ => None,
        };
        construct.into_iter().for_each(|construct| self.site(span).note(construct));
        let descending = call.within_group.as_ref().is_some_and(|item| !item.ascending);
        let modifiers = Modifiers {
            distinct: call.distinct,
            ignore_nulls: call.ignore_nulls,
            windowed: window.is_some(),
            descending,
            argument_names,
        };
        entry.invoke(&self.site(span), arguments, modifiers, Some(&mut CallBinder { block: self, filter, window }))
    }

    /// Computes the arguments only in the rows that `FILTER` keeps, since they may fail in the others.
    /// Gives the filter as a column, so that a random one is drawn once.
    fn guard(&mut self, arguments: &mut [Argument], filter: Expr, span: Span) -> Result<Expr> {
        let (kept, site) = (self.hoist(filter).expr(), self.site(span));
        for argument in arguments {
            if let Argument::Value(value) | Argument::Named(_, value) = argument
                && value.expr.try_as_col().is_none()
                && !matches!(value.constant(), Ok(Some(_)))
            {
                *value = site.case(vec![(kept.clone(), value.clone())], Typed::null(value.ty.clone()))?;
            }
        }
        Ok(kept)
    }

    fn check_placement(&self, entry: &Entry, call: &ast::Call) -> Result<()> {
        let (name, clause, is_aggregate) = (entry.name, self.clause, entry.kind == Kind::Aggregate);
        let is_ordered_set = matches!(name, "percentile_cont" | "percentile_disc");
        let misplaced = [
            ("DISTINCT", call.distinct && !is_aggregate),
            ("FILTER", call.filter.is_some() && (!is_aggregate || call.over.is_some())),
            ("IGNORE NULLS", call.ignore_nulls && !TAKES_IGNORE_NULLS.contains(&name)),
            ("WITHIN GROUP", call.within_group.is_some() && !is_ordered_set),
        ];
        if let Some((syntax, _)) = misplaced.iter().find(|(_, misplaced)| *misplaced) {
            bail!("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", "`{name}` does not take {syntax} here.");
        }
        match (entry.kind, call.over.is_some()) {
            _ if is_ordered_set && call.within_group.is_none() => {
                bail!("UNRESOLVED_ROUTINE", "`{name}` needs WITHIN GROUP (ORDER BY x).")
            }
            (Kind::Window, false) => bail!("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", "`{name}` needs an OVER clause."),
            (Kind::Scalar | Kind::Generator, true) => {
                bail!("UNSUPPORTED_EXPR_FOR_WINDOW", "`{name}` is neither an aggregate nor a window function.")
            }
            (_, true) if call.distinct => bail!(
                "DISTINCT_WINDOW_FUNCTION_UNSUPPORTED",
                "A window cannot take DISTINCT. Try size(collect_set(x) OVER (...))."
            ),
            (_, true) if self.in_aggregate => {
                bail!("NESTED_AGGREGATE_FUNCTION", "A window function cannot be inside an aggregate. Use a subquery.")
            }
            (_, true) if clause != "SELECT" => {
                bail!(
                    "UNSUPPORTED_EXPR_FOR_OPERATOR",
                    "A window function cannot be in {clause}. Give it an alias in a subquery, and use that."
                )
            }
            (Kind::Aggregate, false) if self.in_aggregate => {
                bail!("NESTED_AGGREGATE_FUNCTION", "An aggregate cannot be inside another. Use a subquery.")
            }
            (Kind::Aggregate, false) => match clause {
                "SELECT" | "HAVING" | "ORDER BY" | "PIVOT" => Ok(()),
                "WHERE" => {
                    bail!("INVALID_WHERE_CONDITION", "An aggregate cannot be in WHERE. Put the condition in HAVING.")
                }
                "GROUP BY" => bail!("GROUP_BY_AGGREGATE", "An aggregate cannot be in GROUP BY."),
                _ => bail!("UNSUPPORTED_EXPR_FOR_OPERATOR", "An aggregate cannot be in {clause}."),
            },
            _ => Ok(()),
        }
    }

    fn arguments<'c>(
        &mut self,
        entry: &Entry,
        call: &'c ast::Call,
    ) -> Result<(Vec<Argument<'c>>, Vec<Option<String>>)> {
        let mut arguments = Vec::new();
        for arg in call.within_group.iter().map(|item| &item.expr).chain(&call.args) {
            arguments.push(match &arg.kind {
                ExprKind::Star(table) if table.is_empty() && entry.name == "count" && !call.distinct => {
                    (Argument::Value(Typed::int(1)), None)
                }
                ExprKind::Star(table) => {
                    arguments.extend(
                        self.star(table, arg.span)?
                            .into_iter()
                            .map(|(column, value)| (Argument::Value(value), Some(column.name))),
                    );
                    continue;
                }
                ExprKind::Lambda(..) => (Argument::Lambda(arg), None),
                ExprKind::NamedArgument(name, value) => (Argument::Named(name, self.expr(value)?), None),
                ExprKind::Aliased(value, name) => (Argument::Value(self.expr(value)?), Some(name.clone())),
                _ => (Argument::Value(self.expr(arg)?), naming::own_name(arg).cloned()),
            });
        }
        Ok(arguments.into_iter().unzip())
    }
}

impl CallBinder<'_, '_, '_> {
    /// DataFusion names an aggregate after its arguments, so they become columns, whose names are unique.
    fn simple(&mut self, expr: Expr) -> Expr {
        self.block.hoist(expr).expr()
    }

    fn over_window(
        &mut self,
        function: impl Into<WindowFunctionDefinition>,
        args: Vec<Expr>,
        filter: Option<Expr>,
        ignore_nulls: bool,
    ) -> Result<Expr> {
        let ResolvedWindow { partition_by, order_by, frame } =
            self.window.clone().ok_or_else(|| Error::internal("there is no window"))?;
        let mut call = WindowFunction::new(function, args);
        (call.params.partition_by, call.params.order_by, call.params.window_frame) = (partition_by, order_by, frame);
        call.params.filter = filter.map(Box::new);
        call.params.null_treatment = ignore_nulls.then_some(NullTreatment::IgnoreNulls);
        Ok(self.block.defer(Deferred::Window, call.into()).expr())
    }
}

impl Binder for CallBinder<'_, '_, '_> {
    fn aggregate(&mut self, mut aggregation: Aggregation) -> Result<Typed> {
        let conditions = [self.filter.clone(), aggregation.filter.take(), self.block.pivot_filter.clone()];
        let filter = balanced(conditions.into_iter().flatten().collect(), Expr::and).map(|filter| self.simple(filter));
        let name = aggregation.function.name().to_owned();
        let slides_exactly =
            matches!(name.as_str(), "count" | "sum" | "min" | "max") && !aggregation.value.ty.is_floating();
        if self.window.as_ref().is_some_and(|window| !window.frame.is_ever_expanding()) && !slides_exactly {
            aggregation = replayed(aggregation)?;
        }
        let Aggregation { function, value, result, mut order_by, distinct, .. } = aggregation;
        let counts_rows = name == "count" && value.expr == Typed::int(1).expr;
        // DataFusion answers this one spelling of `count(*)` from statistics.
        let args = vec![if counts_rows && !distinct { Typed::long(1).expr } else { self.simple(value.expr) }];
        if self.window.is_some() {
            return Ok(Typed::new(self.over_window(function, args, filter, false)?, result));
        }
        if order_by.is_empty() && KEEPS_INPUT_ORDER.contains(&name.as_str()) {
            order_by = self.block.input_ordering.clone();
        }
        let order_by = order_by.into_iter().map(|key| key.with_expr(self.simple(key.expr.clone()))).collect();
        let call = AggregateFunction::new_udf(function, args, distinct, filter.map(Box::new), order_by, None);
        let column = self.block.add_aggregate(Expr::AggregateFunction(call)).expr();
        self.block.types.insert(column.clone(), result.clone());
        Ok(Typed::new(column, result))
    }

    fn window(&mut self, function: Arc<WindowUDF>, args: Vec<Expr>, ignore_nulls: bool) -> Result<Expr> {
        let takes_value = function.name() != "ntile";
        let args = args
            .into_iter()
            .enumerate()
            .map(|(at, arg)| if at == 0 && takes_value { self.simple(arg) } else { arg })
            .collect();
        self.over_window(function, args, None, ignore_nulls)
    }

    fn grouping_bits(&mut self, keys: &[Typed]) -> Result<Typed> {
        self.block.grouping_bits(keys)
    }

    fn lambda(&mut self, lambda: &ast::Expr, types: &[Type], expected: Option<&Type>) -> Result<Lambda> {
        let ExprKind::Lambda(names, body) = &lambda.kind else { return Err(Error::internal("not a lambda")) };
        if names.len() > types.len() {
            bail!(lambda.span => "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", "This lambda can take at most {} variables.", types.len());
        }
        let block = &mut *self.block;
        let variables = names
            .iter()
            .zip(types)
            .map(|(name, ty)| Attribute::new(block.resolver.new_id(), name, ty.clone()))
            .collect_vec();
        block.variables.extend(variables.iter().cloned());
        let resolved = block.expr(body);
        block.variables.truncate(block.variables.len() - variables.len());
        let mut resolved = resolved?;
        if let Some(expected) = expected {
            if resolved.ty != Type::Null && !coercion::same_shape(&resolved.ty, expected) {
                bail!(body.span => "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "This lambda must give {}, but gives {}.", expected.sql(), resolved.ty.sql());
            }
            resolved = block.site(body.span).cast(resolved, expected)?;
        }
        compile_lambda(block, resolved, &variables)
    }
}

/// Columns from outside become arguments of the kernel. They and the variables are renumbered from
/// zero, so that the same lambda written twice is seen to be the same.
fn compile_lambda(block: &Block, body: Typed, variables: &[Attribute]) -> Result<Lambda> {
    let slot = |at: usize| ColumnId(at as u32).column();
    let mut captures: Vec<Typed> = Vec::new();
    let rewritten = body.expr.transform_down(|part| {
        let variable = |id: ColumnId| variables.iter().position(|variable| variable.id == id);
        let place = match part.try_as_col().and_then(ColumnId::of).and_then(variable) {
            Some(at) => at,
            None if !matches!(part, Expr::Column(_) | Expr::OuterReferenceColumn(..)) => {
                return Ok(Transformed::no(part));
            }
            None => {
                let ty = block
                    .types
                    .get(&part)
                    .ok_or_else(|| Error::unsupported("a window function or a subquery inside a lambda"))?;
                captures.push(Typed::new(part, ty.clone()));
                variables.len() + captures.len() - 1
            }
        };
        Ok(Transformed::new(Expr::Column(slot(place)), true, datafusion::common::tree_node::TreeNodeRecursion::Jump))
    })?;
    let types = variables.iter().map(|variable| &variable.ty).chain(captures.iter().map(|capture| &capture.ty));
    let inputs = types.cloned().enumerate().map(|(at, ty)| (slot(at), ty)).collect_vec();
    let body = Typed::new(rewritten.data, body.ty);
    let mut hasher = std::hash::DefaultHasher::new();
    std::hash::Hash::hash(&body.expr, &mut hasher);
    let identity = format!("{:x}", std::hash::Hasher::finish(&hasher));
    Ok(Lambda { body: Compiled::new(&body, &inputs)?, result: body.ty, variables: variables.len(), captures, identity })
}
