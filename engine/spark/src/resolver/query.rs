//! CTEs, views, `ORDER BY` and `LIMIT` around a query's body.

use super::plan::{self, Relation};
use super::{Resolver, ViewSource, environment};
use crate::ast::{self, QueryBody};
use crate::error::bail;
use crate::parser::MAX_NESTING;
use crate::types::same_name;
use crate::{Construct, Error, Result, Type};
use datafusion::common::ScalarValue;
use mlv_api::{Diagnostic, Span};

const MAX_QUERIES: usize = 20_000;

impl Resolver<'_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<Relation> {
        (self.depth, self.queries) = (self.depth + 1, self.queries + 1);
        if self.depth > MAX_NESTING || self.queries > MAX_QUERIES {
            bail!(query.span => "MLV_NESTING_LIMIT", "Queries and views nest more than {MAX_NESTING} deep here, or number over {MAX_QUERIES}.");
        }
        let outer_ctes = self.define_ctes(&query.ctes)?;
        let mut relation = match &query.body {
            QueryBody::Select(select) => self.select(select, Some(query))?,
            body if query.order_by.is_empty() && query.distribute_by.is_empty() => self.body(body)?,
            body => {
                let (rows, span) = (self.body(body)?, query.span);
                let items = vec![ast::SelectItem {
                    expr: ast::Expr { kind: ast::ExprKind::Star(Vec::new()), span },
                    aliases: Vec::new(),
                }];
                self.select_from(rows, &ast::Select { items, ..ast::Select::default() }, Some(query))?
            }
        };
        query.order_by.iter().take(1).for_each(|key| self.site(key.expr.span).note(Construct::OrderBy));
        if let Some(count) = query.limit.as_ref().or(query.offset.as_ref()) {
            self.site(count.span).note(Construct::Limit);
            let mut count = |expr: &Option<ast::Expr>| expr.as_ref().map(|expr| self.row_count(expr)).transpose();
            relation.plan = plan::limit(relation.plan, count(&query.offset)?.unwrap_or(0), count(&query.limit)?)?;
        }
        self.ctes.truncate(outer_ctes);
        self.depth -= 1;
        Ok(relation)
    }

    /// Brings them into reach, and gives how many were in reach before.
    pub(super) fn define_ctes(&mut self, ctes: &[ast::Cte]) -> Result<usize> {
        let outer_ctes = self.ctes.len();
        for ast::Cte { alias, query } in ctes {
            if self.ctes[outer_ctes..].iter().any(|(name, _)| same_name(name, &alias.name.value)) {
                bail!(alias.name.span => "DUPLICATED_CTE_NAMES", "Two CTEs are called `{}`.", alias.name.value);
            }
            let mut relation = self.query(query)?.aliased(alias)?;
            plan::check_size(&relation.plan).map_err(|error| error.at(alias.name.span))?;
            relation.plan = plan::drawn_once(relation.plan)?;
            self.ctes.push((alias.name.value.clone(), relation));
        }
        Ok(outer_ctes)
    }

    pub(super) fn body(&mut self, body: &QueryBody) -> Result<Relation> {
        match body {
            QueryBody::Select(select) => self.select(select, None),
            QueryBody::Nested(query) => self.query(query),
            QueryBody::Set(first, steps) => self.set_operations(first, steps),
        }
    }

    pub(super) fn row_count(&mut self, expr: &ast::Expr) -> Result<usize> {
        let value = self.block(&[], "LIMIT").expr(expr)?;
        let (subclass, problem) = match value.constant()? {
            Some(ScalarValue::Int32(Some(count @ 0..))) => return Ok(count as usize),
            None => ("IS_UNFOLDABLE", "a constant"),
            _ if value.ty != Type::Int => ("DATA_TYPE", "an INT"),
            Some(count) if count.is_null() => ("IS_NULL", "a number, not NULL"),
            _ => ("IS_NEGATIVE", "0 or more"),
        };
        Err(Error::new(
            &format!("INVALID_LIMIT_LIKE_EXPRESSION.{subclass}"),
            format!("A count of rows must be {problem}."),
        )
        .at(expr.span))
    }

    /// Resolves a view under its own schema and settings. Its text is not the user's, so errors point at its name.
    pub(super) fn view(&mut self, name: &str, view: &ViewSource, span: Span) -> Result<Relation> {
        let own = environment(
            &view.context,
            self.env.now_micros,
            self.env.notes.clone(),
            Some(self.env.blamed.unwrap_or(span)),
        );
        let saved =
            (std::mem::replace(&mut self.env, own), std::mem::take(&mut self.ctes), std::mem::take(&mut self.outer));
        let relation = self.query(&view.query).and_then(|relation| relation.renamed(view.columns.iter()));
        (self.env, self.ctes, self.outer) = saved;
        relation.map_err(|Error(cause)| {
            let message = if cause.class == "MLV_NESTING_LIMIT" {
                cause.message.clone()
            } else {
                format!("In the view {name}: {}", cause.message)
            };
            Diagnostic { message, span: Some(span), ..*cause }.into()
        })
    }
}
