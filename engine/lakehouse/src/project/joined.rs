//! A project's statements as one script, with `USE` and `SET` wherever the next needs them.

use super::items::{self, Item, Loaded};
use super::{order, unplaced};
use crate::error::Result;
use crate::job::Job;
use mlv_api::{Diagnostic, Finding, Severity, SourceFile, Span};
use mlv_spark::{Context, Script, quote_identifier};

pub(crate) struct Joined {
    pub text: String,
    pub findings: Vec<Finding>,
    /// Where each statement that is in no file starts, in order.
    pub added: Vec<usize>,
    items: Vec<Item>,
    /// Where each item starts.
    starts: Vec<usize>,
}

impl Joined {
    pub async fn of(job: &Job, files: &[SourceFile]) -> Result<Self> {
        let Loaded { items, mut findings, .. } = items::load(job, files);
        let (items, cycles) = order::ordered(job, items, &job.pins.names().await?);
        findings.extend(cycles);
        let (mut text, mut added, mut starts) = (String::new(), Vec::new(), Vec::new());
        let mut context = &job.context;
        for item in &items {
            for statement in switching(context, &item.context) {
                added.push(text.len());
                text += &format!("{statement};\n");
            }
            let comments = item.excerpt.text.get(item.lead..item.span.start).unwrap_or_default().trim_start();
            text += if Script::new(comments).spans().is_empty() { comments } else { "" };
            starts.push(text.len());
            text += &format!("{};\n\n", &item.excerpt.text[item.span.start..item.span.end]);
            context = &item.context;
        }
        Ok(Self { text, findings, added, items, starts })
    }

    /// An error in the script, at its place in the files.
    pub fn finding(&self, mut error: Diagnostic) -> Finding {
        let span = error.span.unwrap_or_default();
        let at = self.starts.partition_point(|start| *start <= span.start).saturating_sub(1);
        let Some((item, start)) = self.items.get(at).zip(self.starts.get(at)) else {
            return unplaced(Severity::Error, error.into());
        };
        let moved = |place: usize| (place + item.span.start).saturating_sub(*start);
        error.span = Some(Span { start: moved(span.start), end: moved(span.end) });
        item.finding(Severity::Error, error.into())
    }
}

/// The statements that take a session from one schema and its settings to another.
fn switching(from: &Context, to: &Context) -> Vec<String> {
    let (old, new, mut statements) = (&from.settings, &to.settings, Vec::new());
    for (key, _) in old.iter().filter(|(key, _)| !new.iter().any(|(kept, _)| kept == *key)) {
        statements.push(format!("RESET {key}"));
    }
    for (key, value) in new.iter().filter(|(key, value)| old.get(key) != Some(value)) {
        statements.push(format!("SET `{}` = {value}", key.replace('`', "")));
    }
    if to.schema != from.schema {
        statements.push(format!("USE {}", quote_identifier(&to.schema)));
    }
    statements
}
