use super::{Ident, Name, Query};
use crate::Type;
use mlv_api::Span;

#[derive(Debug, Clone, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    /// A column, with any qualifiers before it and struct fields after it.
    Column(Vec<String>),
    /// `*`, or `t.*`.
    Star(Vec<String>),
    Field(Box<Expr>, String),
    Index(Box<Expr>, Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    /// Operators of one precedence, applied from the left.
    Chain(Box<Expr>, Vec<(BinaryOp, Expr)>),
    Compare(Comparison, Box<Expr>, Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    IsNull {
        value: Box<Expr>,
        negated: bool,
    },
    Between {
        value: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    InList(Box<Expr>, Vec<Expr>),
    InQuery(Box<Expr>, Box<Query>),
    Exists(Box<Query>),
    Subquery(Box<Query>),
    Case {
        operand: Option<Box<Expr>>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    Cast {
        value: Box<Expr>,
        to: Type,
        is_try: bool,
    },
    Call(Box<Call>),
    Lambda(Vec<String>, Box<Expr>),
    /// `(a, b)`.
    Row(Vec<Expr>),
    /// `a AS b`, inside a struct.
    Aliased(Box<Expr>, String),
    /// `name => value`, inside a call.
    NamedArgument(String, Box<Expr>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Literal {
    Null,
    Boolean(bool),
    /// With its sign and suffix, as written.
    Number(String),
    String(String),
    Binary(Vec<u8>),
    /// `DATE '...'` and its kin, which need the session's time zone.
    Datetime(Type, String),
    Interval(Type, IntervalValue),
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct IntervalValue {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum UnaryOp {
    Plus,
    Minus,
    BitNot,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    IntegerDivide,
    Remainder,
    Concat,
    BitAnd,
    BitOr,
    BitXor,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NullSafeEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub name: Name,
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub filter: Option<Expr>,
    pub ignore_nulls: bool,
    pub within_group: Option<OrderItem>,
    pub over: Option<Window>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Window {
    Named(Ident),
    Spec(WindowSpec),
}

#[derive(Debug, Clone, PartialEq)]
pub struct WindowSpec {
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<OrderItem>,
    pub frame: Option<Frame>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Frame {
    pub by_rows: bool,
    pub start: FrameBound,
    pub end: FrameBound,
}

/// An offset of `None` is `UNBOUNDED`.
#[derive(Debug, Clone, PartialEq)]
pub enum FrameBound {
    Preceding(Option<Expr>),
    CurrentRow,
    Following(Option<Expr>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct OrderItem {
    pub expr: Expr,
    pub ascending: bool,
    pub nulls_first: bool,
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "div", "%", "||", "&", "|", "^"][self as usize]
    }
}

impl Comparison {
    pub fn symbol(self) -> &'static str {
        ["=", "<=>", "<", "<=", ">", ">="][self as usize]
    }
}

impl Call {
    pub fn new(name: Name, args: Vec<Expr>) -> Self {
        Self { name, args, distinct: false, filter: None, ignore_nulls: false, within_group: None, over: None }
    }

    /// The function's own name, in lower case.
    pub fn function(&self) -> String {
        self.name.parts.join(".").to_lowercase()
    }
}
