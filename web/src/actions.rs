//! What the buttons do.

use crate::engine::Lakehouse;
use crate::state::{Report, State};
use leptos::prelude::*;
use leptos::task::spawn_local;
use mlv_api::{Diagnostic, Event, Lint, Request, Response, ResultSet, Row, Script, ScriptOutcome};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

pub const PAGE_ROWS: usize = 200;
/// Of one script. The monitor has the rest.
const MAX_MESSAGES: usize = 50;

pub fn paged(text: String) -> Script {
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
            // What was asked for before now would hide this report.
            self.next_sql.set_value(None);
            if let Err(error) = self.look_at_lake().await {
                self.report.update(|report| _ = report.error.get_or_insert(error));
            }
            self.live.update(|live| live.clear());
            self.busy.set(None);
            self.next_sql.get_value().into_iter().for_each(|sql| self.run_sql(sql));
        });
    }

    pub fn show(self, report: Report) {
        let replaced = std::mem::replace(&mut *self.report.write(), report);
        self.is_report_new.set(true);
        self.discard(replaced);
    }

    /// Frees the rows that the engine holds for a report.
    pub fn discard(self, report: Report) {
        report.statements.into_iter().filter_map(|statement| statement.result?.cursor).for_each(|it| self.close(it));
    }

    pub fn close(self, cursor: u64) {
        spawn_local(async move { _ = self.ask(Request::Close { cursor }).await });
    }

    pub fn lake(self) -> Result<Lakehouse, Diagnostic> {
        // A cursor may be closed after the page's state has gone.
        self.engine
            .try_get_value()
            .flatten()
            .ok_or_else(|| Diagnostic::new("ENGINE_LOAD_FAILED", "The engine is not running. Reload the page."))
    }

    pub async fn ask(self, request: Request) -> Result<Response, Diagnostic> {
        self.lake()?.ask(&request).await
    }

    pub async fn last_result(self, script: Script) -> Result<Option<(ResultSet, u64)>, Diagnostic> {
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

    /// A table shows in the explorer a moment before the page is free, and a click then is not lost.
    pub fn run_when_free(self, sql: String) {
        self.next_sql.set_value(Some(sql.clone()).filter(|_| self.busy.with_untracked(Option::is_some)));
        self.run_sql(sql);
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
                .execute_all_rows(format!("SHOW CREATE MATERIALIZED LAKE VIEW {view}"))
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
