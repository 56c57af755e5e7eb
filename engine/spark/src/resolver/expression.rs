use super::block::Block;
use super::naming;
use super::plan::ColumnId;
use crate::ast::{self, BinaryOp, Comparison, ExprKind, Literal};
use crate::error::bail;
use crate::kernel::Args;
use crate::typed::{Compiled, Site, Typed};
use crate::values::cast::Mode;
use crate::{Result, Type};
use datafusion::logical_expr::Expr;

/// A longer run of operators becomes one kernel, rather than a tree as deep as it is long.
const MAX_NESTED_OPERATORS: usize = 8;

impl Block<'_, '_> {
    pub fn expr(&mut self, expr: &ast::Expr) -> Result<Typed> {
        self.resolve(expr, &self.site(expr.span)).map_err(|error| error.at(expr.span))
    }

    pub fn exprs(&mut self, exprs: &[ast::Expr]) -> Result<Vec<Typed>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    pub fn condition(&mut self, what: &str, expr: &ast::Expr) -> Result<Expr> {
        let value = self.expr(expr)?;
        self.site(expr.span).condition(what, value)
    }

    fn resolve(&mut self, expr: &ast::Expr, site: &Site) -> Result<Typed> {
        match &expr.kind {
            ExprKind::Literal(literal) => site.literal(literal),
            ExprKind::Column(parts) => self.column(parts, expr.span),
            ExprKind::Field(value, name) => site.field(self.expr(value)?, name),
            ExprKind::Index(value, key) => site.index(self.expr(value)?, self.expr(key)?),
            ExprKind::Unary(op, value) => site.unary(*op, self.expr(value)?),
            ExprKind::Chain(first, rest) => self.chain(first, rest),
            ExprKind::Case { operand, branches, otherwise } => {
                self.case(site, operand.as_deref(), branches, otherwise.as_deref())
            }
            ExprKind::Cast { value, to, is_try } => self.cast(site, value, to, *is_try),
            ExprKind::Call(call) => self.call(call, expr.span),
            ExprKind::Row(items) => self.call(
                &ast::Call::new(ast::Name { parts: vec!["struct".into()], span: expr.span }, items.clone()),
                expr.span,
            ),
            ExprKind::Subquery(query) => self.scalar_subquery(query),
            ExprKind::Star(_) => bail!("INVALID_USAGE_OF_STAR_OR_REGEX", "* cannot be used here."),
            ExprKind::Lambda(..) | ExprKind::Aliased(..) | ExprKind::NamedArgument(..) => {
                bail!("PARSE_SYNTAX_ERROR", "This belongs among a function's arguments.")
            }
            _ => self.predicate(expr, site).map(Typed::boolean),
        }
    }

    fn predicate(&mut self, expr: &ast::Expr, site: &Site) -> Result<Expr> {
        match &expr.kind {
            ExprKind::Compare(comparison, left, right) => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                self.compare_padded(site, *comparison, left, right)
            }
            ExprKind::And(terms) => Ok(site.all_of(self.conditions("AND", terms)?)),
            ExprKind::Or(terms) => Ok(site.any_of(self.conditions("OR", terms)?)),
            ExprKind::Not(inner) => match &inner.kind {
                ExprKind::InQuery(value, query) => self.in_subquery(site, value, query, true),
                _ => Ok(!self.condition("NOT", inner)?),
            },
            ExprKind::IsNull { value, negated } => {
                self.expr(value).map(|value| if *negated { value.expr.is_not_null() } else { value.expr.is_null() })
            }
            ExprKind::Between { value, low, high } => {
                let (value, low, high) = (self.expr(value)?, self.expr(low)?, self.expr(high)?);
                let above = self.compare_padded(site, Comparison::GreaterOrEqual, value.copied()?, low)?;
                Ok(above.and(self.compare_padded(site, Comparison::LessOrEqual, value, high)?))
            }
            ExprKind::InList(value, list) => {
                let (mut value, mut list) = (self.expr(value)?, self.exprs(list)?);
                self.pad_alike(site, &mut std::iter::once(&mut value).chain(&mut list).collect::<Vec<_>>())?;
                site.in_list(value, list)
            }
            ExprKind::InQuery(value, query) => self.in_subquery(site, value, query, false),
            ExprKind::Exists(query) => self.exists(query),
            _ => Err(crate::Error::internal("not a predicate")),
        }
    }

    fn conditions(&mut self, word: &str, terms: &[ast::Expr]) -> Result<Vec<Expr>> {
        terms.iter().map(|term| self.condition(word, term)).collect()
    }

    fn cast(&mut self, site: &Site, value: &ast::Expr, to: &Type, is_try: bool) -> Result<Typed> {
        let special = match &value.kind {
            ExprKind::Literal(Literal::String(text)) if to.is_datetime() => site.special_datetime(text, to),
            _ => None,
        };
        let value = special.map_or_else(|| self.expr(value), Ok)?;
        Ok(Typed { is_literal: false, ..site.cast_as(value, to, if is_try { Mode::Try } else { Mode::Lenient })? })
    }

    fn case(
        &mut self,
        site: &Site,
        operand: Option<&ast::Expr>,
        branches: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Typed> {
        let operand = operand.map(|operand| self.expr(operand)).transpose()?;
        let mut resolved = Vec::new();
        for (when, then) in branches {
            let condition = match &operand {
                Some(operand) => {
                    let (operand, candidate) = (operand.copied()?, self.expr(when)?);
                    self.compare_padded(&self.site(when.span), Comparison::Equal, operand, candidate)?
                }
                None if when.kind == ExprKind::Literal(ast::Literal::Null) => {
                    bail!(when.span => "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "WHEN needs a BOOLEAN, not a bare NULL.")
                }
                None => self.condition("WHEN", when)?,
            };
            resolved.push((condition, self.expr(then)?));
        }
        site.case(resolved, otherwise.map_or(Ok(Typed::null(Type::Null)), |otherwise| self.expr(otherwise))?)
    }

    fn chain(&mut self, first: &ast::Expr, rest: &[(BinaryOp, ast::Expr)]) -> Result<Typed> {
        let mut operands = vec![self.expr(first)?];
        let site = self.site(rest.last().map_or(first.span, |(_, last)| first.span.to(last.span)));
        rest.iter().try_for_each(|(_, operand)| self.expr(operand).map(|operand| operands.push(operand)))?;
        // One call is faster, but would hide a grouping key at the head of the run.
        let may_hold_key = self.grouping.has_group_by && !self.in_aggregate && rest.len() <= MAX_NESTED_OPERATORS;
        if !may_hold_key && rest.iter().all(|(op, _)| *op == BinaryOp::Concat) {
            return site.call("concat", operands);
        }
        let sites = rest.iter().map(|(op, operand)| (*op, Site { span: first.span.to(operand.span), ..site.clone() }));
        if rest.len() <= MAX_NESTED_OPERATORS {
            let first = operands.remove(0);
            return sites.zip(operands).try_fold(first, |left, ((op, site), right)| site.binary(op, left, right));
        }
        let (mut ty, mut steps) = (operands[0].ty.clone(), Vec::new());
        for ((op, site), operand) in sites.zip(&operands[1..]) {
            let inputs = [(ColumnId(0).column(), ty), (ColumnId(1).column(), operand.ty.clone())];
            let [left, right] = inputs.clone().map(|(column, ty)| Typed::new(Expr::Column(column), ty));
            let left = if steps.is_empty() && operands[0].is_literal { operands[0].clone() } else { left };
            let step = site.binary(op, left, if operand.is_literal { operand.clone() } else { right })?;
            steps.push(Compiled::new(&step, &inputs)?);
            ty = step.ty;
        }
        let operators: Vec<_> = rest.iter().map(|(op, _)| op).collect();
        Ok(site.kernel_with("chain", &operators, operands, ty, move |args: &Args| {
            steps
                .iter()
                .zip(1..)
                .try_fold(args.full(0)?, |so_far, (step, next)| step.run(vec![so_far, args.full(next)?], args.rows))
        }))
    }

    /// The name that Spark gives an unaliased column.
    pub fn default_name(&self, expr: &ast::Expr) -> String {
        naming::column_name(expr, &self.windows, &self.site(expr.span))
    }
}
