//! Statements that change a table that is already there.

use super::{Alias, ColumnDefinition, Cte, Expr, Ident, Name, Property, Reference, TableFactor};

/// `UPDATE`, `DELETE` or `MERGE`. The first two are a merge with no source and one clause.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// In reach of the source and of every clause. None hides the table that changes.
    pub ctes: Vec<Cte>,
    pub table: Name,
    pub alias: Option<Alias>,
    /// `USING source ON condition`.
    pub source: Option<(TableFactor, Condition)>,
    pub clauses: Vec<Clause>,
    /// `WITH SCHEMA EVOLUTION`.
    pub evolves_schema: bool,
    /// Everything else in a table's place.
    pub tables: Vec<Reference>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Clause {
    pub when: When,
    pub condition: Option<Condition>,
    pub action: Action,
    pub span: mlv_api::Span,
}

/// An expression with its text, for a table's history and properties.
#[derive(Debug, Clone, PartialEq)]
pub struct Condition {
    pub expr: Expr,
    pub text: String,
}

/// In the order that a statement must give them.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum When {
    Matched,
    NotMatched,
    NotMatchedBySource,
}

/// `None` is `*`.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Delete,
    Update(Option<Vec<(Name, Expr)>>),
    Insert(Option<Vec<(Name, Expr)>>),
}

/// `VERSION AS OF` or `TIMESTAMP AS OF`.
#[derive(Debug, Clone, PartialEq)]
pub struct AsOf {
    pub is_version: bool,
    pub value: Expr,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Alteration {
    AddColumns(Vec<NewColumn>),
    RenameColumn(Name, Ident),
    DropColumns { columns: Vec<Name>, if_exists: bool },
    CommentColumn(Name, String),
    SetNotNull(Name, bool),
    Comment(Option<String>),
    SetProperties(Vec<Property>),
    UnsetProperties(Vec<Ident>),
    AddConstraint(Ident, Condition),
    DropConstraint { name: Ident, if_exists: bool },
}

#[derive(Debug, Clone, PartialEq)]
pub struct NewColumn {
    /// The struct that it goes in, if any.
    pub parent: Vec<String>,
    pub definition: ColumnDefinition,
    pub is_first: bool,
    pub after: Option<Ident>,
}
