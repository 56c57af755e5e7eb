use super::{Alteration, AsOf, Call, Change, Condition, Expr, ExprKind, Ident, Literal, Name, Query, SelectItem};
use super::{Assign, Declare, Land, Optimize, Program, ScheduleCommand, Vacuum};
use crate::Type;
use mlv_api::Span;

/// A query, with what an engine must know before resolving it.
#[derive(Debug, Clone, PartialEq)]
pub struct ParsedQuery {
    pub query: Query,
    pub text: String,
    /// Everything in a table's place but CTEs, so that it can be fetched first.
    pub tables: Vec<Reference>,
    /// The first `:name` marker, which a stored definition cannot keep.
    pub parameter: Option<Span>,
    /// The first `VERSION AS OF` or `TIMESTAMP AS OF`.
    pub time_travel: Option<Span>,
    /// The places of the tables that have no alias, each up to where one would stand.
    pub unaliased: Vec<Span>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Reference {
    Table(Name),
    Past(Name, AsOf),
    Report(Name, Report),
    /// A call that starts with a string, as in `dropped_rows('v')`. The name is in lower case.
    Function {
        name: String,
        argument: String,
        more: Vec<Expr>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Report {
    History { limit: Option<usize> },
    Detail,
}

impl Reference {
    pub fn of_call(call: &Call) -> Option<Self> {
        match &call.args[..] {
            [Expr { kind: ExprKind::Literal(Literal::String(text)), .. }, more @ ..] => {
                Some(Self::Function { name: call.function(), argument: text.clone(), more: more.to_vec() })
            }
            _ => None,
        }
    }

    pub fn of_table(name: &Name, as_of: &Option<AsOf>) -> Self {
        as_of.clone().map_or_else(|| Self::Table(name.clone()), |as_of| Self::Past(name.clone(), as_of))
    }

    /// The table that it is about, if it names one.
    pub fn table(&self) -> Option<Name> {
        match self {
            Self::Table(name) | Self::Past(name, _) | Self::Report(name, _) => Some(name.clone()),
            Self::Function { name, argument, .. } if TABLE_FUNCTIONS.contains(&name.as_str()) => {
                crate::parse_name(argument).ok()
            }
            Self::Function { .. } => None,
        }
    }
}

/// Those whose first argument is a table's name.
pub(crate) const TABLE_FUNCTIONS: [&str; 5] =
    ["dropped_rows", "table_changes", "table_diff", "table_health", "table_log"];

#[derive(Debug, Clone, PartialEq)]
pub enum Statement {
    Query(ParsedQuery),
    Explain(ParsedQuery),
    DescribeQuery(ParsedQuery),
    Describe {
        name: Name,
        extended: bool,
    },
    DescribeFunction(Ident),
    Show(Show),
    Use(Name),
    /// `SET` lists, `SET key` shows, and `SET key = value` sets.
    Set {
        key: Option<String>,
        value: Option<String>,
    },
    Reset(Option<String>),
    CreateSchema {
        name: Name,
        if_not_exists: bool,
        comment: Option<String>,
    },
    DropSchema {
        name: Name,
        if_exists: bool,
        cascade: bool,
    },
    CreateTable(CreateTable),
    CreateView(CreateView),
    CreateLakeView(CreateLakeView),
    Drop {
        object: Object,
        name: Name,
        if_exists: bool,
    },
    Rename {
        object: Object,
        name: Name,
        to: Name,
    },
    CreateShortcut(CreateShortcut),
    Alter(Name, Alteration),
    Insert(Insert),
    Change(Box<Change>),
    Truncate(Name),
    Restore(Name, AsOf),
    Report(Name, Report),
    Publish(Publish),
    CopyInto(CopyInto),
    Refresh(Refresh),
    ExplainRefresh(Refresh),
    Validate(Name),
    ValidateDefinition(CreateLakeView),
    /// `EXPLAIN` of a statement that may break views.
    ExplainImpact(Box<Statement>),
    Test(super::Test),
    /// With the folder that holds its files, unless it is about the lake's own views.
    Project(Option<Ident>, mlv_api::Action),
    Health(Name),
    Optimize(Optimize),
    Vacuum(Vacuum),
    Script(Program),
    Declare(Declare),
    Assign(Assign),
    Schedule(ScheduleCommand),
    /// The run's id, or its first characters.
    CancelRun(Ident),
    /// The query gives the time to go to.
    AdvanceClock(ParsedQuery),
    Land(Land),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Object {
    Table,
    View,
    LakeView,
    Shortcut,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CreateShortcut {
    pub name: Name,
    pub if_exists: IfExists,
    pub address: Ident,
    /// The name of the secret that opens it.
    pub credential: Option<Ident>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Publish {
    pub destination: String,
    pub files: bool,
    pub dropped_rows: bool,
    pub history: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Show {
    Schemas { pattern: Option<String> },
    Objects { object: Object, schema: Option<Name>, pattern: Option<String> },
    Columns(Name),
    Properties { name: Name, key: Option<String> },
    Partitions(Name),
    Create { object: Object, name: Name },
    Functions { pattern: Option<String> },
}

/// What to do when the name is taken.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum IfExists {
    Fail,
    Skip,
    Replace,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Property {
    pub key: Ident,
    pub value: String,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TableOptions {
    pub partition_by: Vec<Ident>,
    pub comment: Option<String>,
    pub properties: Vec<Property>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CreateTable {
    pub name: Name,
    pub if_exists: IfExists,
    pub columns: Vec<ColumnDefinition>,
    pub options: TableOptions,
    pub query: Option<ParsedQuery>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ColumnDefinition {
    pub name: Ident,
    pub ty: Type,
    /// `char(n)` or `varchar(n)`, for a string whose length is checked on write.
    pub sized_string: Option<String>,
    pub not_null: bool,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CreateView {
    pub name: Name,
    pub if_exists: IfExists,
    pub temporary: bool,
    pub columns: Vec<Ident>,
    pub options: TableOptions,
    pub query: ParsedQuery,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CreateLakeView {
    pub name: Name,
    pub if_exists: IfExists,
    pub constraints: Vec<Constraint>,
    /// The name and the columns of `REFRESH_HINT`.
    pub hint: Option<(Ident, Vec<Ident>)>,
    /// The `OPTIONS` of `USING OneLake_Files`.
    pub files: Option<Vec<Property>>,
    pub options: TableOptions,
    pub query: ParsedQuery,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Constraint {
    pub name: Ident,
    pub check: Expr,
    /// The check as it was written.
    pub text: String,
    /// `ON MISMATCH DROP`; otherwise a bad row fails the refresh.
    pub drops: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Insert {
    pub table: Name,
    pub overwrite: bool,
    /// `PARTITION (k = 1)`: columns with one value for all the rows.
    pub static_partition: Vec<(Ident, Expr)>,
    pub columns: Vec<Ident>,
    pub by_name: bool,
    /// `REPLACE WHERE`: the rows that go, among which the new ones must be.
    pub replace_where: Option<Condition>,
    pub query: ParsedQuery,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CopyInto {
    pub table: Name,
    /// The columns that the files' fill in order. `BY POSITION` lists none, and means all.
    pub positions: Option<Vec<Ident>>,
    pub select: Option<Vec<SelectItem>>,
    pub source: FileSelection,
    /// How many rows `VALIDATE` checks.
    pub validate: Option<usize>,
    pub copy_options: Vec<Property>,
}

/// Which files to read, and how.
#[derive(Debug, Clone, PartialEq)]
pub struct FileSelection {
    pub path: Ident,
    pub credential: Option<Credential>,
    pub format: Ident,
    pub files: Vec<Ident>,
    pub pattern: Option<Ident>,
    pub options: Vec<Property>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Credential {
    Named(String),
    Given(Vec<Property>),
}

impl FileSelection {
    /// For one that stands at no place in a script.
    pub fn new<'a>(path: &str, format: &str, options: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let word = |value: &str| Ident { value: value.to_owned(), span: Span::default() };
        let options =
            options.into_iter().map(|(key, value)| Property { key: word(key), value: value.to_owned() }).collect();
        Self { path: word(path), credential: None, format: word(format), files: Vec::new(), pattern: None, options }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Refresh {
    pub scope: RefreshScope,
    pub full: bool,
    /// Each view is then computed again, and compared.
    pub verify: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum RefreshScope {
    All,
    Schema(Name),
    Views { names: Vec<Name>, with_upstream: bool },
}
