//! Carries out one parsed statement.

mod alter;
mod change;
mod describe;
mod insert;
mod objects;
mod overwrite;
mod plain_views;
mod removal;
mod reports;
mod restore;
mod retry;
mod schemas;
mod settings;
mod shortcuts;
mod show;
mod tables;

pub(crate) use alter::altered;
pub(crate) use insert::assignments;
pub(crate) use objects::{Claim, wrong_kind};
pub(crate) use plain_views::view_of;
pub(crate) use reports::{health_of_named, report};
pub(crate) use retry::retrying;
pub(crate) use shortcuts::{check_storable_path, shortcut_of};
pub(crate) use show::{properties_of, user_properties};
pub(crate) use tables::{RESERVED_PREFIX, char_lengths, fields_of, set_columns, table_of};

use crate::error::{Error, Result};
use crate::job::{GRACE, Job};
use crate::rows::{Rows, text_column};
use crate::{load, maintenance, project, runs, schedules, script, transfer, views};
use arrow::array::RecordBatch;
use futures::FutureExt;
use futures::future::BoxFuture;
use mlv_api::Action;
use mlv_spark::ast::Statement;

#[derive(Default)]
pub(crate) struct Outcome {
    /// What was done, in a few words.
    pub message: Option<String>,
    pub rows: Option<Rows>,
    /// For a statement that has rows to show although it failed.
    pub failure: Option<Error>,
}

impl Outcome {
    pub fn done(message: String) -> Self {
        Self { message: Some(message), ..Self::default() }
    }
}

impl From<RecordBatch> for Outcome {
    fn from(batch: RecordBatch) -> Self {
        Self { rows: Some(batch.into()), ..Self::default() }
    }
}

pub(crate) async fn execute(job: &Job, statement: Statement) -> Result<Outcome> {
    let grace = match statement {
        // Their steps are given up one by one, so that each run is still recorded.
        Statement::Script(_) | Statement::Schedule(_) | Statement::AdvanceClock(_) | Statement::Project(..) => None,
        Statement::Refresh(_) | Statement::CreateLakeView(_) => Some(2 * GRACE),
        _ => Some(GRACE),
    };
    let work = start(job, statement);
    if let Some(grace) = grace { job.unless_abandoned(grace, work).await } else { work.await }
}

/// Each arm is boxed, so that no statement carries the state of all the others.
fn start(job: &Job, statement: Statement) -> BoxFuture<'_, Result<Outcome>> {
    match statement {
        Statement::Query(query) => async move {
            Ok(Outcome { rows: Some(job.collect(&job.plan(&query).await?).await?), ..Outcome::default() })
        }
        .boxed(),
        Statement::Explain(query) => {
            async move { Ok(text_column("plan", &[job.explain(&job.plan(&query).await?)?])?.into()) }.boxed()
        }
        Statement::DescribeQuery(query) => describe::query(job, query).boxed(),
        Statement::Describe { name, extended } => describe::object(job, name, extended).boxed(),
        Statement::DescribeFunction(name) => async move { describe::function(&name) }.boxed(),
        Statement::Show(what) => async move { Ok(show::rows(job, what).await?.into()) }.boxed(),
        Statement::Use(name) => schemas::switch_to(job, name).boxed(),
        Statement::Set { key, value } => async move { settings::set(job, key, value) }.boxed(),
        Statement::Reset(key) => async move { Ok(settings::reset(job, key)) }.boxed(),
        Statement::CreateSchema { name, if_not_exists, comment } => {
            schemas::create(job, name, if_not_exists, comment).boxed()
        }
        Statement::DropSchema { name, if_exists, cascade } => schemas::drop(job, name, if_exists, cascade).boxed(),
        Statement::CreateTable(create) => {
            async move { retrying(job, |job| tables::create(job, &create)).await }.boxed()
        }
        Statement::CreateView(create) => plain_views::create(job, create).boxed(),
        Statement::CreateLakeView(create) => views::create(job, create).boxed(),
        Statement::Drop { object, name, if_exists } => removal::drop(job, object, name, if_exists).boxed(),
        Statement::Rename { object, name, to } => removal::rename(job, object, name, to).boxed(),
        Statement::Insert(statement) => async move { retrying(job, |job| insert::run(job, &statement)).await }.boxed(),
        Statement::Change(statement) => async move { retrying(job, |job| change::run(job, &statement)).await }.boxed(),
        Statement::Truncate(name) => async move { retrying(job, |job| change::truncate(job, &name)).await }.boxed(),
        Statement::Alter(name, how) => async move { retrying(job, |job| alter::run(job, &name, &how)).await }.boxed(),
        Statement::Restore(name, as_of) => {
            async move { retrying(job, |job| restore::run(job, &name, &as_of)).await }.boxed()
        }
        Statement::Report(name, report) => describe::table_report(job, name, report).boxed(),
        Statement::CreateShortcut(create) => shortcuts::create(job, create).boxed(),
        Statement::Publish(request) => transfer::publish(job, request).boxed(),
        Statement::CopyInto(copy) => load::copy_into(job, copy).boxed(),
        Statement::Refresh(refresh) => views::refresh(job, refresh).boxed(),
        Statement::ExplainRefresh(refresh) => views::explain_refresh(job, refresh).boxed(),
        Statement::Validate(name) => views::validate(job, name).boxed(),
        Statement::ValidateDefinition(create) => views::validate_definition(job, create).boxed(),
        Statement::ExplainImpact(statement) => project::explain_impact(job, *statement).boxed(),
        Statement::Test(test) => async move { project::test(job, &test).await }.boxed(),
        Statement::Project(folder, action) => project::execute(job, folder, action),
        Statement::Health(name) => reports::health(job, name).boxed(),
        Statement::Optimize(request) => {
            async move { retrying(job, |job| maintenance::optimize(job, &request)).await }.boxed()
        }
        Statement::Vacuum(request) => {
            async move { retrying(job, |job| maintenance::vacuum(job, &request)).await }.boxed()
        }
        Statement::Script(program) => script::run(job, program).boxed(),
        Statement::Declare(declare) => script::declare(job, declare).boxed(),
        Statement::Assign(assign) => script::assign(job, assign).boxed(),
        Statement::Schedule(command) => schedules::execute(job, command).boxed(),
        Statement::CancelRun(id) => runs::cancel(job, id).boxed(),
        Statement::AdvanceClock(time) => schedules::advance_clock(job, time).boxed(),
        Statement::Land(land) => schedules::land(job, land).boxed(),
    }
}

/// Whether it has to wait for its turn in a simulated lake.
pub(crate) fn may_write(statement: &Statement) -> bool {
    use Statement::*;
    use mlv_spark::ast::ScheduleCommand as Command;
    !matches!(
        statement,
        Query(_)
            | Explain(_)
            | ExplainRefresh(_)
            | DescribeQuery(_)
            | Describe { .. }
            | DescribeFunction(_)
            | Show(_)
            | Use(_)
            | Set { .. }
            | Reset(_)
            | Report(..)
            | Validate(_)
            | ValidateDefinition(_)
            | ExplainImpact(_)
            | Test(_)
            | Project(_, Action::Check | Action::Plan { .. } | Action::Test { .. } | Action::Export { .. })
            | Health(_)
            | Declare(_)
            | Assign(_)
            | CancelRun(_)
            | Schedule(Command::Explain(_) | Command::Show | Command::ShowCreate(_) | Command::RunDue)
    )
}

/// `1 row`, `2 rows`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
