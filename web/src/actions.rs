//! What the buttons do.

use crate::engine::Lakehouse;
use crate::state::{Live, Report, State};
use leptos::prelude::*;
use leptos::task::spawn_local;
use mlv_api::{Diagnostic, Event, Lint, Request, Response, ResultSet, Row, Script, ScriptOutcome};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub const PAGE_ROWS: usize = 200;
/// Of one script. The monitor has the rest.
const MAX_MESSAGES: usize = 50;
const LIVE_PAUSE: Duration = Duration::from_millis(100);

pub type Answer = Result<(ResultSet, u64), Diagnostic>;

fn paged(text: String) -> Script {
    Script { text, page_rows: Some(PAGE_ROWS), keep_results: true, ..Script::default() }
}

impl Report {
    fn with_insist(self, insist: impl Fn() + Send + Sync + 'static) -> Self {
        let is_refused = self.error.as_ref().is_some_and(|error| error.class == Lint::BREAKS);
        Self { insist: is_refused.then(|| Arc::new(insist) as _), ..self }
    }
}

impl State {
    /// Runs one piece of work at a time, shows its report, and then looks at the lake again.
    pub fn perform(self, label: &str, work: impl Future<Output = Result<Report, Diagnostic>> + 'static) {
        self.busy.set(Some(label.into()));
        _ = self.shown_run.with_untracked(Option::is_some).then(|| self.shown_run.set(None));
        spawn_local(async move {
            let report = work.await.unwrap_or_else(Report::failure);
            self.show(report);
            if let Err(error) = self.look_at_lake().await {
                self.report.update(|report| _ = report.error.get_or_insert(error));
            }
            self.live.update(|live| live.clear());
            self.busy.set(None);
        });
    }

    pub fn show(self, report: Report) {
        let replaced = std::mem::replace(&mut *self.report.write(), report);
        self.is_report_new.set(true);
        replaced.statements.into_iter().filter_map(|statement| statement.result?.cursor).for_each(|it| self.close(it));
    }

    fn close(self, cursor: u64) {
        spawn_local(async move { _ = self.ask(Request::Close { cursor }).await });
    }

    pub fn lake(self) -> Result<Lakehouse, Diagnostic> {
        self.engine
            .get_value()
            .ok_or_else(|| Diagnostic::new("ENGINE_LOAD_FAILED", "The engine is not running. Reload the page."))
    }

    pub async fn ask(self, request: Request) -> Result<Response, Diagnostic> {
        self.lake()?.ask(&request).await
    }

    pub async fn look_at_lake(self) -> Result<(), Diagnostic> {
        for request in [Request::Catalog, Request::Lineage] {
            match self.ask(request).await? {
                Response::Catalog(mut catalog) => {
                    self.simulated_time.set(catalog.simulated_time.take());
                    if self.catalog.with_untracked(|shown| *shown != catalog) {
                        self.with_editor(|editor| editor.complete_from(&catalog));
                        self.catalog.set(catalog);
                    }
                }
                Response::Lineage(lineage) if self.lineage.with_untracked(|shown| *shown != lineage) => {
                    self.lineage.set(lineage)
                }
                _ => {}
            }
        }
        self.revision.update(|revision| *revision += 1);
        Ok(())
    }

    /// Looks at the lake after work that the user did not start. However often that ends, one look is under way at a time.
    pub fn catch_up(self) {
        self.looks_wanted.update_value(|wanted| *wanted += 1);
        if self.looks_wanted.get_value() > 1 {
            return;
        }
        spawn_local(async move {
            while self.looks_wanted.get_value() > 0 {
                self.looks_wanted.set_value(1);
                self.look_at_lake().await.ok();
                self.looks_wanted.update_value(|wanted| *wanted -= 1);
            }
            if self.busy.with_untracked(Option::is_none) {
                // A run that is still going keeps its marks.
                self.live.update(|live| live.retain(|_, view| !matches!(view, Live::Finished(_))));
            }
        });
    }

    /// For the events of schedules and of a server's other clients.
    pub fn overhear(self, event: Event) {
        match event {
            Event::StatementStarted { .. } => {}
            // Only a refresh says when it has ended.
            Event::Progress { target, .. } if !self.live.with_untracked(|live| live.contains_key(&target)) => {}
            Event::RunStarted { .. } => self.revision.update(|revision| *revision += 1),
            Event::RunFinished { .. } => self.catch_up(),
            event => self.follow(event),
        }
    }

    /// Does `work` with what `wanted` gives, again whenever a signal that it reads changes, and never twice at once.
    pub fn one_at_a_time<T: 'static>(self, wanted: impl Fn() -> Option<T> + 'static, work: impl AsyncFn(T) + 'static) {
        let (next, is_working, work) = (Rc::new(RefCell::new(None)), Rc::new(Cell::new(false)), Rc::new(work));
        Effect::new(move || {
            next.replace(wanted());
            let (next, is_working, work) = (next.clone(), is_working.clone(), work.clone());
            if !is_working.replace(true) {
                spawn_local(async move {
                    while let Some(input) = next.take() {
                        work(input).await;
                    }
                    is_working.set(false);
                });
            }
        });
    }

    /// Asks again whenever the lake, or a signal that `request` reads, changes.
    pub fn watch(self, request: impl Fn() -> Request + 'static, hear: impl Fn(Result<Response, Diagnostic>) + 'static) {
        self.one_at_a_time(
            move || Some(request()).filter(|_| self.revision.get() > 0),
            async move |it| hear(self.ask(it).await),
        );
    }

    /// A query's first page and its duration, kept up to date as [`State::watch`] does.
    pub fn live_result(self, sql: impl Fn() -> Option<String> + 'static) -> RwSignal<Option<Answer>> {
        let (answer, shown) = (RwSignal::new(None::<Answer>), Rc::new(Cell::new(None)));
        let ask = async move |text| {
            let new = self
                .last_result(paged(text))
                .await
                .and_then(|it| it.ok_or_else(|| Diagnostic::new("INTERNAL_ERROR", "It gave no rows.")));
            shown
                .replace(new.as_ref().ok().and_then(|(result, _)| result.cursor))
                .into_iter()
                .for_each(|old| self.close(old));
            answer.try_set(Some(new));
        };
        self.one_at_a_time(move || sql().filter(|_| self.revision.get() > 0), ask);
        answer
    }

    async fn last_result(self, script: Script) -> Result<Option<(ResultSet, u64)>, Diagnostic> {
        match self.ask(Request::Sql(script)).await? {
            Response::Sql(ScriptOutcome { error: Some(error), .. }) => Err(Diagnostic { location: None, ..error }),
            Response::Sql(outcome) => {
                Ok(outcome.statements.into_iter().rev().find_map(|it| Some((it.result?, it.duration_ms))))
            }
            _ => Ok(None),
        }
    }

    /// All the rows of a script's last result. Nothing on the page shows that it ran.
    pub async fn quietly(self, text: String) -> Result<Vec<Row>, Diagnostic> {
        Ok(self
            .last_result(Script { text, ..Script::default() })
            .await?
            .map(|(result, _)| result.rows)
            .unwrap_or_default())
    }

    pub async fn execute(self, text: String) -> Result<Report, Diagnostic> {
        self.report_of(paged(text)).await
    }

    pub async fn execute_all_rows(self, text: String) -> Result<Report, Diagnostic> {
        self.report_of(Script { text, ..Script::default() }).await
    }

    async fn report_of(self, script: Script) -> Result<Report, Diagnostic> {
        let report = Rc::new(RefCell::new(Report::default()));
        let heard = report.clone();
        let hear = move |event| match event {
            Event::Notice { message } => heard.borrow_mut().notices.push(message),
            Event::StatementStarted { .. } => {
                heard.borrow_mut().messages.push(Vec::new());
                self.follow(event)
            }
            Event::StatementFinished { message } => {
                if let Some(own) = heard.borrow_mut().messages.last_mut().filter(|own| own.len() < MAX_MESSAGES) {
                    own.push(message);
                }
            }
            event => self.follow(event),
        };
        let request = Request::Sql(script);
        let Response::Sql(outcome) = self.lake()?.send(&request, None, hear).await? else {
            return Ok(Report::default());
        };
        Ok(Report { statements: outcome.statements, error: outcome.error, ..report.take() })
    }

    /// Every node and edge reads `live`, so they hear of many marks at once.
    fn mark(self, view: String, status: Live) {
        self.live.write_untracked().insert(view, status);
        if !std::mem::replace(&mut self.is_live_unshown.write_value(), true) {
            let show = move || {
                self.is_live_unshown.set_value(false);
                self.live.notify();
            };
            set_timeout(show, LIVE_PAUSE);
        }
    }

    fn follow(self, event: Event) {
        let mark = |view, status| self.mark(view, status);
        match event {
            Event::StatementStarted { index, total, summary } if total > 1 => {
                self.busy.set(Some(format!("{} of {total}: {summary}", index + 1)))
            }
            Event::StatementStarted { summary, .. } => self.busy.set(Some(summary)),
            Event::RefreshStarted { views } => views.into_iter().for_each(|view| mark(view, Live::Waiting)),
            Event::ViewStarted { view } => mark(view, Live::Running(0)),
            Event::Progress { target, rows } => mark(target, Live::Running(rows)),
            Event::ViewFinished(report) => mark(report.view.clone(), Live::Finished(report)),
            Event::ClockMoved { now } => self.simulated_time.set(Some(now)),
            _ => {}
        }
    }

    /// Runs the selection or, if nothing is selected, the statement at the cursor or the whole script.
    pub fn run_editor(self, only_statement: bool, guards_views: bool) {
        let Some(editor) = self.editor.get_value().filter(|_| self.busy.with_untracked(Option::is_none)) else {
            return;
        };
        let (whole, selection) = (editor.text(), editor.selection());
        let (offset, text) =
            if selection.text().trim().is_empty() { (0, whole.clone()) } else { (selection.start(), selection.text()) };
        let at = (only_statement && selection.text().trim().is_empty()).then(|| selection.start());
        editor.clear_error();
        self.perform("Running", async move {
            let mut report = self.report_of(Script { at, guards_views, ..paged(text.clone()) }).await?;
            let statement =
                report.statements.first().filter(|_| at.is_some()).and_then(|it| text.get(it.span.start..it.span.end));
            self.scripts.remember(statement.unwrap_or(&text), report.error.is_some());
            if let Some(Diagnostic { location: Some(location), message, .. }) = &mut report.error {
                let before = String::from_utf16_lossy(&whole.encode_utf16().take(offset).collect::<Vec<_>>());
                location.column +=
                    if location.line == 1 { before.chars().rev().take_while(|c| *c != '\n').count() } else { 0 };
                location.line += before.matches('\n').count();
                // After an edit, the place may be somewhere else.
                if editor.text() == whole {
                    editor.show_error(offset + location.from, offset + location.to, message);
                }
            }
            // What the user agrees to is the text that was refused.
            let is_same = move || self.editor.get_value().is_some_and(|editor| editor.text() == whole);
            Ok(report.with_insist(move || self.run_editor(only_statement, !is_same())))
        });
    }

    pub fn run_sql(self, sql: String) {
        self.run_for_button(sql, false)
    }

    pub fn run_for_button(self, sql: String, hides_rows: bool) {
        self.run_shown(paged(sql), hides_rows)
    }

    pub fn run_guarded(self, sql: String, guards_views: bool) {
        self.run_shown(Script { guards_views, ..paged(sql) }, false)
    }

    fn run_shown(self, script: Script, hides_rows: bool) {
        if self.busy.with_untracked(Option::is_none) {
            self.perform("Running", async move {
                let (sql, report) = (script.text.clone(), self.report_of(script).await?);
                let error = report.error.map(|error| Diagnostic { location: None, ..error });
                Ok(Report { sql: Some(sql.clone()), hides_rows, error, ..report }
                    .with_insist(move || self.run_guarded(sql.clone(), false)))
            });
        }
    }

    /// Adds a view's definition to the script, selected, so that Run runs only it.
    pub fn edit_definition(self, view: String) {
        spawn_local(async move {
            match self
                .execute(format!("SHOW CREATE MATERIALIZED LAKE VIEW {view}"))
                .await
                .unwrap_or_else(Report::failure)
            {
                report if report.error.is_some() => self.show(report),
                report => {
                    let cells = report
                        .statements
                        .into_iter()
                        .filter_map(|statement| statement.result)
                        .flat_map(|result| result.rows.concat());
                    cells.flatten().for_each(|sql| self.with_editor(|editor| editor.append(&format!("{sql};"))));
                }
            }
            self.busy.set(None);
        });
    }

    pub fn cancel(self) {
        self.is_playing.set(false);
        self.lake().iter().for_each(Lakehouse::cancel);
    }
}
