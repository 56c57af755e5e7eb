use super::{AsOf, Call, Expr, Ident, Name, OrderItem, Report, Window};
use mlv_api::Span;

#[derive(Debug, Clone, PartialEq)]
pub struct Query {
    pub ctes: Vec<Cte>,
    pub body: QueryBody,
    pub order_by: Vec<OrderItem>,
    /// `DISTRIBUTE BY`, which is checked and changes no rows.
    pub distribute_by: Vec<Expr>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cte {
    pub alias: Alias,
    pub query: Query,
}

#[derive(Debug, Clone, PartialEq)]
pub enum QueryBody {
    Select(Box<Select>),
    /// Operations of one precedence, applied from the left.
    Set(Box<QueryBody>, Vec<SetStep>),
    Nested(Box<Query>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct SetStep {
    pub operator: SetOperator,
    pub all: bool,
    pub right: QueryBody,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Select {
    pub distinct: bool,
    pub items: Vec<SelectItem>,
    pub from: Option<Relation>,
    pub filter: Option<Expr>,
    pub group_by: Option<GroupBy>,
    pub having: Option<Expr>,
    pub windows: Vec<(Ident, Window)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SelectItem {
    pub expr: Expr,
    /// A generator may have several.
    pub aliases: Vec<Ident>,
}

/// The grouping sets are the cross product of the elements' own sets.
#[derive(Debug, Clone, PartialEq)]
pub struct GroupBy {
    /// Keys listed before `GROUPING SETS`, which fix the order of the bits of `grouping_id`.
    pub listed: Vec<Expr>,
    pub elements: Vec<Grouping>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Grouping {
    Key(Expr),
    Set(Vec<Expr>),
    Rollup(Vec<Vec<Expr>>),
    Cube(Vec<Vec<Expr>>),
    Sets(Vec<Grouping>),
}

/// A table, and what is joined or done to it from left to right.
#[derive(Debug, Clone, PartialEq)]
pub struct Relation {
    pub first: TableFactor,
    pub steps: Vec<RelationStep>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum RelationStep {
    Join(Box<Join>),
    LateralView { call: Box<Call>, outer: bool, alias: Option<Ident>, columns: Vec<Ident> },
    Pivot(Pivot),
    Unpivot(Unpivot),
}

#[derive(Debug, Clone, PartialEq)]
pub struct TableFactor {
    pub kind: TableKind,
    pub alias: Option<Alias>,
    pub sample: Option<Sample>,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TableKind {
    Table {
        name: Name,
        as_of: Option<AsOf>,
    },
    /// `(DESCRIBE HISTORY t)` or `(DESCRIBE DETAIL t)`.
    Report {
        name: Name,
        report: Report,
    },
    Query(Box<Query>),
    Values(Vec<Expr>),
    Function(Box<Call>),
    Nested(Box<Relation>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Sample {
    Rows(Expr),
    Percent(f64),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Alias {
    pub name: Ident,
    pub columns: Vec<Ident>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub lateral: bool,
    pub right: TableFactor,
    pub condition: JoinCondition,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Debug, Clone, PartialEq)]
pub enum JoinCondition {
    None,
    On(Expr),
    Using(Vec<Ident>),
    Natural,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Pivot {
    pub aggregates: Vec<SelectItem>,
    pub columns: Vec<Expr>,
    pub values: Vec<SelectItem>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Unpivot {
    pub include_nulls: bool,
    pub value_columns: Vec<Ident>,
    pub name_column: Ident,
    pub groups: Vec<(Vec<Expr>, Option<Ident>)>,
    pub alias: Option<Ident>,
}

impl Select {
    /// `SELECT * FROM` one table.
    pub fn all_of(kind: TableKind, alias: Option<Alias>, span: Span) -> Self {
        let items =
            vec![SelectItem { expr: Expr { kind: super::ExprKind::Star(Vec::new()), span }, aliases: Vec::new() }];
        let first = TableFactor { kind, alias, sample: None, span };
        Self { items, from: Some(Relation { first, steps: Vec::new() }), ..Self::default() }
    }
}

impl Query {
    pub fn of(body: QueryBody, span: Span) -> Self {
        Self {
            ctes: Vec::new(),
            body,
            order_by: Vec::new(),
            distribute_by: Vec::new(),
            limit: None,
            offset: None,
            span,
        }
    }
}
