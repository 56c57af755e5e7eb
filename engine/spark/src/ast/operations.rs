//! Statements that keep a lake running: maintenance, scripts, schedules and the simulated clock.

use super::{Condition, Ident, IfExists, Name, ParsedQuery};
use crate::Type;
use mlv_api::{FileFormat, Span, Timing};
use std::sync::Arc;

/// `OPTIMIZE`, or `REORG`.
#[derive(Debug, Clone, PartialEq)]
pub struct Optimize {
    pub table: Name,
    pub filter: Option<Condition>,
    pub zorder: Vec<Name>,
    pub vorder: bool,
    /// `REORG ... APPLY (PURGE)`.
    pub purges: bool,
    pub is_dry_run: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Vacuum {
    pub table: Name,
    pub retain_hours: Option<(f64, Span)>,
    /// Takes only the files that the log names.
    pub is_lite: bool,
    pub is_dry_run: bool,
}

/// `BEGIN ... END`. Its parts are places in its text, each parsed in its turn, since `IDENTIFIER` may read a variable.
#[derive(Debug, Clone, PartialEq)]
pub struct Program {
    pub text: Arc<str>,
    pub span: Span,
    pub root: Instruction,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Instruction {
    Statement(Span),
    Block { label: Option<String>, body: Vec<Instruction> },
    If { branches: Vec<(Span, Vec<Instruction>)>, otherwise: Vec<Instruction> },
    For { name: Option<String>, query: Span, body: Vec<Instruction> },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Declare {
    pub names: Vec<Ident>,
    pub replaces: bool,
    pub ty: Option<Type>,
    /// It gives one row of one column.
    pub value: ParsedQuery,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Assign {
    pub names: Vec<Name>,
    /// It has a column for each name.
    pub values: ParsedQuery,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ScheduleCommand {
    Create(Box<CreateSchedule>),
    /// `EXPLAIN CREATE SCHEDULE`: the times at which it would fire.
    Explain(Box<CreateSchedule>),
    Pause(Ident, bool),
    Drop {
        name: Ident,
        if_exists: bool,
    },
    Show,
    ShowCreate(Ident),
    Run(Ident),
    RunDue,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CreateSchedule {
    pub name: Ident,
    pub if_exists: IfExists,
    pub timing: Timing,
    pub timing_span: Span,
    pub time_zone: Option<Ident>,
    pub starts: Option<Ident>,
    pub ends: Option<Ident>,
    pub timeout_ms: Option<u64>,
    pub comment: Option<String>,
    pub is_paused: bool,
    pub script: Ident,
}

/// `LAND`: a query's rows as a new file in a folder, as a source system would deliver them.
#[derive(Debug, Clone, PartialEq)]
pub struct Land {
    pub format: FileFormat,
    pub folder: Ident,
    pub query: ParsedQuery,
}
