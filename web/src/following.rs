//! Keeps the page up to date with the lake, and with the runs that are under way.

use crate::actions::paged;
use crate::state::{Live, State};
use leptos::prelude::*;
use leptos::task::spawn_local;
use mlv_api::{Diagnostic, Event, Request, Response, ResultSet};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

const LIVE_PAUSE: Duration = Duration::from_millis(100);

pub type Answer = Result<(ResultSet, u64), Diagnostic>;

/// Closed when it is replaced, or when the panel that shows it has gone and its last request has ended.
struct OpenCursor(State, u64);

impl Drop for OpenCursor {
    fn drop(&mut self) {
        self.0.close(self.1);
    }
}

impl State {
    pub async fn look_at_catalog(self) -> Result<(), Diagnostic> {
        if let Response::Catalog(mut catalog) = self.ask(Request::Catalog).await? {
            self.simulated_time.set(catalog.simulated_time.take());
            if self.catalog.with_untracked(|shown| *shown != catalog) {
                self.with_editor(|editor| editor.complete_from(&catalog));
                self.catalog.set(catalog);
            }
        }
        Ok(())
    }

    pub async fn look_at_lake(self) -> Result<(), Diagnostic> {
        self.look_at_catalog().await?;
        if let Response::Lineage(lineage) = self.ask(Request::Lineage).await?
            && self.lineage.with_untracked(|shown| *shown != lineage)
        {
            self.lineage.set(lineage);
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
        let (answer, shown) = (RwSignal::new(None::<Answer>), Cell::new(None::<OpenCursor>));
        let ask = async move |text| {
            let new = self
                .last_result(paged(text))
                .await
                .and_then(|it| it.ok_or_else(|| Diagnostic::new("INTERNAL_ERROR", "It gave no rows.")));
            let cursor = new.as_ref().ok().and_then(|(result, _)| result.cursor);
            shown.set(cursor.map(|cursor| OpenCursor(self, cursor)));
            answer.try_set(Some(new));
        };
        self.one_at_a_time(move || sql().filter(|_| self.revision.get() > 0), ask);
        answer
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

    pub fn follow(self, event: Event) {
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
}
