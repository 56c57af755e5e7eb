//! What is happening, on standard error: a line for each finished step, and bars in a terminal.

use crate::output::printable;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use mlv_api::Event;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::io::Write;
use std::time::Duration;

#[derive(Default)]
pub struct Progress {
    area: MultiProgress,
    bars: Mutex<Bars>,
}

#[derive(Default)]
struct Bars {
    statement: Option<ProgressBar>,
    run: Option<ProgressBar>,
    views: HashMap<String, ProgressBar>,
}

impl Progress {
    pub fn hear(&self, event: Event) {
        let mut bars = self.bars.lock();
        match event {
            Event::StatementStarted { index, total, summary } => {
                let bar = bars.statement.get_or_insert_with(|| self.bar("{spinner} {prefix} {wide_msg}", 0));
                bar.set_prefix(format!("[{}/{total}] {}", index + 1, printable(&summary)));
                bar.set_message("");
            }
            Event::StatementFinished { message } => self.say(&message),
            Event::Notice { message } => self.say(&format!("notice: {message}")),
            Event::RefreshStarted { views } if views.len() > 1 => {
                bars.run.take().inspect(|bar| self.remove(bar));
                bars.run = Some(self.bar("  {bar:30} {pos}/{len} views, {elapsed}", views.len()))
            }
            Event::RunStarted { .. } | Event::RefreshStarted { .. } => {}
            Event::ClockMoved { now } => {
                let time = chrono::DateTime::from_timestamp(now / 1000, 0).unwrap_or_default();
                bars.statement.iter().for_each(|bar| bar.set_message(time.to_string()));
            }
            Event::ViewStarted { view } => {
                let bar = self.bar("  {spinner} {prefix} {wide_msg}", 0).with_prefix(view.clone());
                bars.views.insert(view, bar);
            }
            Event::Progress { target, rows } => {
                bars.views
                    .get(&target)
                    .or(bars.statement.as_ref())
                    .inspect(|bar| bar.set_message(format!("{} rows", indicatif::HumanCount(rows))));
            }
            Event::ViewFinished(report) => {
                bars.views.remove(&report.view).inspect(|bar| self.remove(bar));
                bars.run.iter().for_each(|bar| bar.inc(1));
            }
            Event::RunFinished { .. } => drop(bars.run.take().inspect(|bar| self.remove(bar))),
        }
    }

    /// Comes before anything else is printed.
    pub fn clear(&self) {
        let Bars { statement, run, views } = std::mem::take(&mut *self.bars.lock());
        statement.into_iter().chain(run).chain(views.into_values()).for_each(|bar| self.remove(&bar));
    }

    fn bar(&self, template: &str, length: usize) -> ProgressBar {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = self.area.add(ProgressBar::new(length as u64).with_style(style));
        if !self.area.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        bar
    }

    fn remove(&self, bar: &ProgressBar) {
        bar.finish_and_clear();
        self.area.remove(bar);
    }

    fn say(&self, line: &str) {
        self.area.suspend(|| writeln!(std::io::stderr(), "{}", printable(line)).ok());
    }
}
