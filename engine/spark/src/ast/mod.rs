//! The syntax tree. Long flat constructs (`OR`, `+`, `UNION`, joins) are lists rather than nested
//! pairs, so that generated SQL does not make the tree deep.

mod change;
mod expression;
mod operations;
mod query;
mod statement;
mod test;

pub use change::*;
pub use expression::*;
pub use operations::*;
pub use query::*;
pub use statement::*;
pub use test::*;

use mlv_api::Span;

#[derive(Debug, Clone, PartialEq)]
pub struct Ident {
    pub value: String,
    pub span: Span,
}

/// A name of one or more dotted parts.
#[derive(Debug, Clone, PartialEq)]
pub struct Name {
    pub parts: Vec<String>,
    pub span: Span,
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts: Vec<_> = self.parts.iter().map(|part| crate::quote_identifier(part)).collect();
        f.write_str(&parts.join("."))
    }
}
