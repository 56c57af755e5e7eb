//! `AND` and `OR` of any length.

use crate::Type;
use crate::kernel::Args;
use crate::typed::{Site, Typed, balanced};
use arrow::array::{ArrayRef, AsArray};
use arrow::compute::{and_kleene, or_kleene};
use datafusion::logical_expr::{BinaryExpr, Expr, lit};
use std::sync::Arc;

/// DataFusion's simplifier compares every term with every other, so it is shown no more than this.
const MAX_VISIBLE_TERMS: usize = 64;

impl Site {
    pub fn any_of(&self, terms: Vec<Expr>) -> Expr {
        if terms.len() > MAX_VISIBLE_TERMS {
            return self.in_one_step("any_of", terms);
        }
        balanced(terms, Expr::or).unwrap_or(lit(false))
    }

    /// Terms that could be a join's keys always stay visible.
    pub fn all_of(&self, mut terms: Vec<Expr>) -> Expr {
        let compares_columns = |term: &Expr| matches!(term, Expr::BinaryExpr(BinaryExpr { left, right, .. }) if left.any_column_refs() && right.any_column_refs());
        let rest = terms.split_off(terms.len().min(MAX_VISIBLE_TERMS));
        let (keys, hidden): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|term| compares_columns(term) || term.contains_outer());
        terms.extend(keys);
        terms.extend((!hidden.is_empty()).then(|| self.in_one_step("all_of", hidden)));
        balanced(terms, Expr::and).unwrap_or(lit(true))
    }

    fn in_one_step(&self, name: &'static str, terms: Vec<Expr>) -> Expr {
        let combine = if name == "any_of" { or_kleene } else { and_kleene };
        let body = move |args: &Args| {
            (1..args.args.len()).try_fold(args.full(0)?, |so_far, at| {
                Ok(Arc::new(combine(so_far.as_boolean(), args.full(at)?.as_boolean())?) as ArrayRef)
            })
        };
        self.kernel(name, terms.into_iter().map(Typed::boolean).collect(), Type::Boolean, body).expr
    }
}
