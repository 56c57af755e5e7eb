//! The one door: a request in, events and a response out.

use crate::catalog::{self, Lake};
use crate::error::{Error, Result};
use crate::job::{Job, Session, Stop};
use crate::results::{Cursors, MAX_CURSORS};
use crate::statements::{self, Outcome};
use crate::{World, load, maintenance, project, runs, schedules, transfer, views};
use bytes::Bytes;
use futures::FutureExt;
use mlv_api::{Action, FunctionEntry, Project, ProjectOutcome, SourceFile};
use mlv_api::{CellFormat, Diagnostic, Event, Request, Response, Script, ScriptOutcome, Span, StatementOutcome};
use mlv_spark::Bindings;
use mlv_spark::ast::{Refresh, RefreshScope, Statement};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

pub type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// One session on one lake.
pub struct Engine {
    lake: Arc<Lake>,
    session: Arc<Mutex<Session>>,
    cursors: Cursors,
    /// Shared by the requests now running. A cancel raises it and puts a new one in its place.
    stop: Mutex<Arc<Stop>>,
}

/// What the statements of one request share.
#[derive(Clone)]
struct Call {
    listener: Listener,
    stop: Arc<Stop>,
    params: Arc<BTreeMap<String, String>>,
    cells: CellFormat,
    page_rows: Option<usize>,
    keeps_results: bool,
}

impl Engine {
    /// Writes nothing: a lake is made by its first write.
    pub async fn open(world: World) -> Result<Self, Diagnostic> {
        Ok(Self::on(Arc::new(Lake::open(world).await.map_err(|error| *error.0)?)))
    }

    fn on(lake: Arc<Lake>) -> Self {
        Self { lake, session: Arc::default(), cursors: Cursors::new(MAX_CURSORS), stop: Mutex::default() }
    }

    /// Holds only the newest `count` results behind cursors. A client cannot close one until its whole script has run,
    /// and meanwhile the rows count against the memory of the statements that follow.
    pub fn with_cursor_limit(self, count: usize) -> Self {
        Self { cursors: Cursors::new(count), ..self }
    }

    /// Another session, which shares this one's memory limit, secrets and knowledge of tables.
    pub fn new_session(&self) -> Self {
        Self::on(self.lake.clone())
    }

    /// `bytes` are the contents for [`Request::PutFile`].
    pub async fn handle(&self, request: Request, bytes: Bytes, listener: Listener) -> Response {
        let call = Call {
            listener,
            stop: self.stop.lock().clone(),
            params: Arc::default(),
            cells: CellFormat::Text,
            page_rows: None,
            keeps_results: false,
        };
        without_panic(self.answer(request, bytes, call))
            .await
            .unwrap_or_else(|error| Response::Error { error: *error.0 })
    }

    async fn answer(&self, request: Request, bytes: Bytes, call: Call) -> Result<Response> {
        let _turn = match request {
            Request::PutFile { .. } | Request::DeleteFile { .. } | Request::Import { .. } | Request::Export { .. } => {
                self.job(&call).take_turn().await?
            }
            Request::Project(Project { action: Action::Apply { .. }, .. }) => self.job(&call).take_turn().await?,
            Request::Cancel | Request::Fetch { .. } | Request::Close { .. } | Request::Download { .. } => None,
            _ => self.lake.read_clock().await.map(|()| None)?,
        };
        let job = self.job(&call);
        let name = |text: &String| mlv_spark::parse_name(text).map_err(|error| Error::from(error).within(text));
        Ok(match request {
            Request::Sql(script) => Response::Sql(
                self.script(
                    &script,
                    &[],
                    &Call {
                        cells: script.cells,
                        page_rows: script.page_rows,
                        keeps_results: script.keep_results,
                        params: script.params.clone().into(),
                        ..call
                    },
                )
                .await,
            ),
            Request::Refresh { views, full, with_upstream, verify, cells } => {
                let names = views.iter().map(name).collect::<Result<Vec<_>>>()?;
                let scope =
                    if names.is_empty() { RefreshScope::All } else { RefreshScope::Views { names, with_upstream } };
                let mut outcome = ScriptOutcome::default();
                let refresh = Ok(Statement::Refresh(Refresh { scope, full, verify }));
                let failure =
                    self.statement(refresh, Span::default(), &Call { cells, ..call }, &mut outcome).await.err();
                outcome.error = failure.map(|error| Diagnostic { span: None, ..*error.0 });
                Response::Sql(outcome)
            }
            Request::Fetch { cursor, offset, limit } => {
                Response::Rows { rows: self.cursors.fetch(cursor, offset, limit)? }
            }
            Request::Sort { cursor, column, descending } => {
                self.cursors.sort(cursor, column, descending).map(|()| Response::Done)?
            }
            Request::Profile { cursor, column } => Response::Profile(self.cursors.profile(cursor, column)?),
            Request::Lint { text, at } => Response::Lint(project::lint(&job, text, at).boxed().await?),
            Request::Format { text } => Response::Text { text: mlv_spark::format(&text) },
            Request::Functions => Response::Functions { functions: functions()? },
            Request::Project(project) => {
                let (cells, page_rows, params) = (project.cells, project.page_rows, project.params.clone().into());
                Response::Project(self.project(project, &Call { cells, page_rows, params, ..call }).boxed().await?)
            }
            Request::Close { cursor } => {
                self.cursors.close(cursor);
                Response::Done
            }
            Request::Download { cursor, format } => Response::Bytes { bytes: self.cursors.download(cursor, format)? },
            Request::Inspect { path } => {
                let (rows, clauses) = load::inspect(&job, &path).await?;
                Response::Inspection {
                    clauses,
                    preview: self.cursors.open(rows, call.cells, &job.context.settings, None, false)?,
                }
            }
            Request::Catalog => Response::Catalog(catalog::overview(&job).await?),
            Request::Lineage => Response::Lineage(views::lineage(&job).await?),
            Request::Runs { limit } => Response::Runs { runs: runs::history::newest(&job.lake, limit).await? },
            Request::Monitor(filter) => Response::Monitor(runs::monitor(&job, &filter).await?),
            Request::Health { table: None } => Response::Health { tables: maintenance::health_of_lake(&job).await? },
            Request::Health { table: Some(table) } => {
                let health = statements::health_of_named(&job, &name(&table)?).await.map_err(Error::unplaced)?;
                Response::Health { tables: vec![health] }
            }
            Request::Schedules => Response::Schedules { schedules: schedules::all(&job).await? },
            Request::PutFile { path } => load::put_file(&job.lake, &path, bytes).await.map(|()| Response::Done)?,
            Request::DeleteFile { path } => load::delete_file(&job.lake, &path).await.map(|()| Response::Done)?,
            Request::Export { published } => Response::Bytes { bytes: transfer::export(&job, published).await? },
            Request::Import { name } => transfer::import(&job, &name, &bytes).await?,
            Request::SetSecret { name, value } => {
                self.lake.secrets.lock().insert(name.to_lowercase(), value.trim().to_owned());
                Response::Done
            }
            Request::Cancel => {
                std::mem::take(&mut *self.stop.lock()).raise();
                Response::Done
            }
        })
    }

    fn job(&self, call: &Call) -> Job {
        let job = Job::new(self.lake.clone(), self.session.clone(), call.listener.clone(), call.stop.clone());
        Job { params: call.params.clone(), ..job }
    }

    async fn project(&self, Project { files, action, params, .. }: Project, call: &Call) -> Result<ProjectOutcome> {
        let job = self.job(call);
        let files: Vec<SourceFile> = files.into_iter().map(SourceFile::with_line_feeds).collect();
        if action == Action::Run {
            let (joined, mut outcome) = (project::Joined::of(&job, &files).await?, ProjectOutcome::default());
            outcome.findings = joined.findings.clone();
            if !project::has_error(&outcome.findings) {
                let script = Script { text: joined.text.clone(), params, ..Script::default() };
                let ran = self.script(&script, &joined.added, call).await;
                outcome.findings.extend(ran.error.map(|error| joined.finding(error)));
                outcome.statements = ran.statements;
                // Each notebook is a session of its own.
                self.session.lock().context = job.context;
            }
            project::locate(&files, &mut outcome.findings);
            return Ok(outcome);
        }
        let project::Report { findings, outcome, tests, files } = project::perform(&job, &files, &action).await?;
        let statements = vec![self.outcome(&job, outcome, Span::default(), call)?];
        Ok(ProjectOutcome { findings, statements, tests, files })
    }

    /// The statements that start at the sorted places in `silent` are not the user's, so they tell of nothing.
    async fn script(&self, script: &Script, silent: &[usize], call: &Call) -> ScriptOutcome {
        let parsed = mlv_spark::Script::new(&script.text);
        let (spans, mut outcome) = (parsed.spans(), ScriptOutcome::default());
        if let Some(second) = spans.get(1).filter(|_| script.is_single) {
            let error = Diagnostic::new("PARSE_SYNTAX_ERROR", "One statement is expected, and here a second begins.");
            return ScriptOutcome { error: Some(error.at(*second).located_in(&script.text)), ..outcome };
        }
        let at = script.at.map(|at| byte_offset(&script.text, at));
        let only = at.map(|at| spans.partition_point(|span| span.start <= at).saturating_sub(1));
        if script.guards_views {
            let text =
                only.and_then(|only| spans.get(only)).map_or(&*script.text, |span| &script.text[span.start..span.end]);
            if let Err(error) = without_panic(project::refuse_breaks(&self.job(call), text).boxed()).await {
                return ScriptOutcome { error: Some(*error.0), ..outcome };
            }
        }
        for (index, span) in
            spans.iter().copied().enumerate().filter(|(index, _)| only.is_none_or(|only| only == *index))
        {
            let head = first_words(&script.text, span);
            let summary = script.text[head.start..head.end].to_owned();
            let (number, total) = only.map_or((index, spans.len()), |_| (0, 1));
            (call.listener)(Event::StatementStarted { index: number, total, summary });
            let context = self.session.lock().context.clone();
            let bindings = Bindings { params: &script.params, variables: &context.variables };
            let (statement, is_substituted) = parsed.parse_under(index, &context.settings, bindings);
            let unheard = Call { listener: Arc::new(drop), ..call.clone() };
            let call = if silent.binary_search(&span.start).is_ok() { &unheard } else { call };
            if let Err(mut error) = self.statement(statement.map_err(Error::from), span, call, &mut outcome).await {
                error.0.span.take_if(|_| is_substituted);
                outcome.error = Some(error.at(head).0.located_in(&script.text));
                break;
            }
        }
        outcome
    }

    async fn statement(
        &self,
        statement: Result<Statement>,
        span: Span,
        call: &Call,
        script: &mut ScriptOutcome,
    ) -> Result<()> {
        let statement = statement?;
        let _turn = if statements::may_write(&statement) { self.job(call).take_turn().await? } else { None };
        let job = self.job(call);
        job.pace().await?;
        let mut outcome = without_panic(statements::execute(&job, statement)).await?;
        let failure = outcome.failure.take();
        outcome.message.iter().for_each(|message| job.emit(Event::StatementFinished { message: message.clone() }));
        script.statements.push(self.outcome(&job, outcome, span, call)?);
        failure.map_or(Ok(()), Err)
    }

    fn outcome(
        &self,
        job: &Job,
        Outcome { message, rows, .. }: Outcome,
        span: Span,
        call: &Call,
    ) -> Result<StatementOutcome> {
        let open =
            |rows| self.cursors.open(rows, call.cells, &job.context.settings, call.page_rows, call.keeps_results);
        Ok(StatementOutcome { span, message, result: rows.map(open).transpose()?, duration_ms: job.elapsed_ms() })
    }
}

fn functions() -> Result<Vec<FunctionEntry>> {
    let entry = |name: &str| {
        let (usage, summary) = mlv_spark::function_reference::describe(name)?;
        Ok(FunctionEntry { name: name.into(), usage, summary: summary.into() })
    };
    mlv_spark::function_reference::names().map(entry).collect()
}

/// Of a place that is given in UTF-16 code units.
pub(crate) fn byte_offset(text: &str, mut units: usize) -> usize {
    let is_past = |(_, c): &(usize, char)| units.checked_sub(c.len_utf16()).map(|left| units = left).is_none();
    text.char_indices().find(is_past).map_or(text.len(), |(at, _)| at)
}

/// The start of a statement, up to anything that could be a value, since a value could be a secret.
pub(crate) fn first_words(text: &str, statement: Span) -> Span {
    let text = &text[statement.start..statement.end];
    let stop = text.char_indices().skip(1).find(|(at, c)| *at >= 80 || "\r\n'\"=(?@".contains(*c));
    Span {
        start: statement.start,
        end: statement.start + text[..stop.map_or(text.len(), |(at, _)| at)].trim_end().len(),
    }
}

/// A fault in a library must not take the session with it.
async fn without_panic<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(mlv_spark::Error::internal(message.unwrap_or("a panic")).into())
    })
}
