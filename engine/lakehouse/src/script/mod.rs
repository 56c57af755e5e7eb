//! Runs `BEGIN ... END`. A script is one run, whose steps the monitor shows. Each statement commits by itself.

mod steps;
mod variables;

pub(crate) use steps::holds_key;
pub(crate) use variables::{assign, converted, declare, single_row};

use crate::error::{Result, bail};
use crate::job::Job;
use crate::rows::Rows;
use crate::runs::{Opening, Recorder, recorded};
use crate::statements::{self, Outcome, counted};
use datafusion::common::ScalarValue;
use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use mlv_api::{Event, Span, Status, Step};
use mlv_spark::ast::{Instruction, Program, Statement};
use mlv_spark::{Bindings, Type, Variable};
use parking_lot::Mutex;
use std::sync::Arc;
use steps::Narrator;

pub(crate) async fn run(job: &Job, program: Program) -> Result<Outcome> {
    let opening = Opening { trigger: "Script".into(), ..Opening::default() };
    recorded(job, opening, |job, run| async move { run_within(job, run, &program).await }).await
}

/// As in Spark, the result is that of the last statement to give one.
pub(crate) async fn run_within(job: Job, run: Arc<Recorder>, program: &Program) -> Result<Outcome> {
    let narrator = Narrator::new(program);
    let mut script = Script { job, run, program, narrator, scopes: Vec::new(), depth: 0, steps: 0, rows: None };
    let failure = script.perform(std::slice::from_ref(&program.root)).await.err();
    let message = failure.is_none().then(|| format!("Ran a script of {}", counted(script.steps, "step")));
    Ok(Outcome { message, rows: script.rows, failure })
}

struct Scope {
    label: Option<String>,
    variables: Vec<Variable>,
}

struct Script<'a> {
    job: Job,
    run: Arc<Recorder>,
    program: &'a Program,
    narrator: Narrator<'a>,
    /// Innermost last.
    scopes: Vec<Scope>,
    depth: usize,
    steps: u64,
    rows: Option<Rows>,
}

/// A step under way.
struct Turn {
    job: Job,
    span: Span,
    step: Step,
    notices: Arc<Mutex<Vec<String>>>,
    stopwatch: i64,
    simulated_ms: u64,
}

impl Turn {
    fn bindings(&self) -> Bindings<'_> {
        Bindings { params: &self.job.params, variables: &self.job.context.variables }
    }
}

impl Script<'_> {
    fn perform<'s>(&'s mut self, body: &'s [Instruction]) -> BoxFuture<'s, Result<()>> {
        async move {
            for instruction in body {
                match instruction {
                    Instruction::Statement(span) => {
                        let turn = self.begin("", *span);
                        let output = self.statement(&turn).await;
                        self.end(turn, output.map(|output| ((), output)))?;
                    }
                    Instruction::Block { label, body } => {
                        self.scoped(Scope { label: label.clone(), variables: Vec::new() }, 0, body).await?
                    }
                    Instruction::If { branches, otherwise } => self.branch(branches, otherwise).await?,
                    Instruction::For { name, query, body } => self.repeat(name, *query, body).await?,
                }
            }
            Ok(())
        }
        .boxed()
    }

    async fn scoped(&mut self, scope: Scope, indent: usize, body: &[Instruction]) -> Result<()> {
        self.scopes.push(scope);
        self.depth += indent;
        self.perform(body).await?;
        self.depth -= indent;
        self.scopes.pop();
        Ok(())
    }

    fn begin(&self, keyword: &str, span: Span) -> Turn {
        let (mut job, notices) = (self.job.next(), Arc::new(Mutex::new(Vec::new())));
        let locals = self.scopes.iter().flat_map(|scope| scope.variables.iter().cloned());
        Arc::make_mut(&mut job.context.variables).extend(locals);
        let (outer, heard) = (job.listener.clone(), notices.clone());
        job.listener = Arc::new(move |event| {
            if let Event::Notice { message } = &event {
                heard.lock().push(message.clone());
            }
            outer(event)
        });
        let step = Step {
            depth: self.depth,
            text: self.narrator.text(keyword, span),
            input: self.narrator.input(&job, span),
            output: String::new(),
            status: Status::Completed,
            duration_ms: 0,
        };
        Turn { span, step, notices, stopwatch: job.lake.stopwatch_ms(), simulated_ms: self.run.simulated_ms(), job }
    }

    /// `outcome` has what the step gave, and the words for that.
    fn end<T>(&mut self, mut turn: Turn, outcome: Result<(T, String)>) -> Result<T> {
        let outcome = outcome.map_err(|error| self.run.explain(error).at(turn.span));
        let (status, output) = match &outcome {
            Ok((_, output)) => (Status::Completed, output.clone()),
            Err(error) => (error.status(), error.summary()),
        };
        turn.step.output = [output].iter().chain(&*turn.notices.lock()).join("\n");
        turn.step.duration_ms = turn.job.lake.elapsed_ms(turn.stopwatch) + self.run.simulated_ms() - turn.simulated_ms;
        self.run.add_step(Step { status, ..turn.step });
        self.steps += 1;
        outcome.map(|(value, _)| value)
    }

    async fn statement(&mut self, turn: &Turn) -> Result<String> {
        let job = &turn.job;
        job.pace().await?;
        match (self.program.statement(turn.span, turn.bindings())?, self.scopes.last_mut()) {
            (Statement::Declare(declare), Some(Scope { label, variables })) => {
                let made = variables::declare_in(job, &declare, label.as_deref(), variables).await?;
                Ok(self.narrator.values(&made))
            }
            (Statement::Assign(assign), _) => {
                let changes = variables::assigned(job, &assign).await?;
                let mut locals = self.scopes.iter_mut().flat_map(|scope| &mut scope.variables).collect_vec();
                let first_local = job.context.variables.len() - locals.len();
                for (at, variable) in changes.clone() {
                    match at.checked_sub(first_local) {
                        Some(at) => *locals[at] = variable,
                        None => variables::set_in_session(job, variable),
                    }
                }
                Ok(self.narrator.values(changes.iter().map(|(_, variable)| variable)))
            }
            (statement, _) => {
                let Outcome { message, rows, failure } = statements::execute(job, statement).await?;
                message.iter().for_each(|message| job.emit(Event::StatementFinished { message: message.clone() }));
                let summary = rows.as_ref().map(|rows| self.summary(rows)).transpose()?;
                self.rows = rows.or(self.rows.take());
                failure.map_or(Ok(message.or(summary).unwrap_or_default()), Err)
            }
        }
    }

    /// A single row is shown, and any other result is counted.
    fn summary(&self, rows: &Rows) -> Result<String> {
        let count = rows.count() as u64;
        match variables::rows_as_values(rows).next().filter(|_| count == 1) {
            Some(row) => Ok(self.narrator.values(self.row_variables(&None, rows, row?)?.iter().take(10))),
            None => Ok(counted(count, "row")),
        }
    }

    fn row_variables(
        &self,
        scope: &Option<String>,
        rows: &Rows,
        row: Vec<(ScalarValue, Type)>,
    ) -> Result<Vec<Variable>> {
        let settings = self.job.session.lock().context.settings.clone();
        let cells = rows.columns.iter().zip(row);
        cells
            .map(|(column, (value, ty))| Ok(Variable::new(scope.clone(), column.name.clone(), ty, value, &settings)?))
            .collect()
    }

    async fn branch(&mut self, branches: &[(Span, Vec<Instruction>)], otherwise: &[Instruction]) -> Result<()> {
        let scope = || Scope { label: None, variables: Vec::new() };
        for (at, (condition, body)) in branches.iter().enumerate() {
            let turn = self.begin(if at == 0 { "IF " } else { "ELSEIF " }, *condition);
            let test = async {
                turn.job.pace().await?;
                let query = self.program.expression(*condition, turn.bindings())?;
                let verdict = match single_row(&turn.job, &query).await?.remove(0) {
                    (ScalarValue::Boolean(verdict), _) => verdict,
                    (_, Type::Null) => None,
                    (_, ty) => bail!(
                        "INVALID_BOOLEAN_STATEMENT",
                        "A condition must be true or false, and this is {}.",
                        ty.sql()
                    ),
                };
                let next = match verdict {
                    Some(true) => "THEN is taken",
                    _ if at + 1 < branches.len() => "ELSEIF is tried",
                    _ if otherwise.is_empty() => "nothing is done",
                    _ => "ELSE is taken",
                };
                Ok((verdict == Some(true), format!("{}: {next}", verdict.map_or("NULL".into(), |it| it.to_string()))))
            };
            let outcome = test.await;
            if self.end(turn, outcome)? {
                return self.scoped(scope(), 1, body).await;
            }
        }
        self.scoped(scope(), 1, otherwise).await
    }

    async fn repeat(&mut self, name: &Option<String>, query: Span, body: &[Instruction]) -> Result<()> {
        let turn = self.begin(&name.as_ref().map_or("FOR ".into(), |name| format!("FOR {name} AS ")), query);
        let read = async {
            let rows = turn.job.collect(&turn.job.plan(&self.program.query(query, turn.bindings())?).await?).await?;
            let count = counted(rows.count() as u64, "row");
            Ok((rows, count))
        };
        let outcome = read.await;
        let rows = self.end(turn, outcome)?;

        for row in variables::rows_as_values(&rows) {
            self.job.pace().await?;
            self.scoped(Scope { label: name.clone(), variables: self.row_variables(name, &rows, row?)? }, 1, body)
                .await?;
        }
        Ok(())
    }
}
