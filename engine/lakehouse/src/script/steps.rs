//! How a script's steps read in the run history, which must hold no key.

use crate::job::Job;
use itertools::Itertools;
use mlv_api::{Span, is_secret_name, mask_secrets};
use mlv_spark::Variable;
use mlv_spark::ast::Program;

const MAX_TEXT_CHARS: usize = 500;
const MAX_VALUE_CHARS: usize = 100;
const HIDDEN: &str = "***";

pub(super) struct Narrator<'a> {
    program: &'a Program,
    /// A script that mentions a key may pass it through any variable or result.
    hides_values: bool,
}

fn shortened(text: &str, limit: usize) -> String {
    let text = mask_secrets(text);
    text.char_indices().nth(limit).map_or(text.clone(), |(at, _)| format!("{}…", &text[..at]))
}

/// Whether a key is written out in it: in an address, a `CREDENTIAL` or a setting.
pub(crate) fn holds_key(program: &Program) -> bool {
    let text = &program.text[program.span.start..program.span.end];
    let is_secret_setting =
        |word: &str| ["spark.", "fs."].iter().any(|start| word.starts_with(start)) && is_secret_name(word);
    mask_secrets(text) != text || text.split(|c: char| c.is_whitespace() || "=`".contains(c)).any(is_secret_setting)
}

impl<'a> Narrator<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, hides_values: program.words(program.span).into_iter().any(is_secret_name) }
    }

    pub fn text(&self, before: &str, span: Span) -> String {
        let text = &self.program.text[span.start..span.end];
        let has_key = self.hides_values || text.split(['=', ' ']).any(is_secret_name);
        let end = text.find(['\'', '"', '=']).filter(|_| has_key);
        let shown = end.map_or(text.into(), |end| format!("{}{HIDDEN}", &text[..end]));
        shortened(&format!("{before}{shown}"), MAX_TEXT_CHARS)
    }

    pub fn value(&self, text: Option<&str>) -> String {
        if self.hides_values { HIDDEN.into() } else { shortened(text.unwrap_or("NULL"), MAX_VALUE_CHARS) }
    }

    pub fn values<'v>(&self, variables: impl IntoIterator<Item = &'v Variable>) -> String {
        variables.into_iter().map(|it| format!("{} = {}", it.name, self.value(it.text.as_deref()))).join(", ")
    }

    pub fn input(&self, job: &Job, span: Span) -> String {
        let words = self.program.words(span);
        let is_named = |name: &str| words.iter().any(|word| word.eq_ignore_ascii_case(name));
        let params = job.params.iter().filter(|(name, _)| is_named(name));
        let params = params.map(|(name, value)| format!(":{name} = {}", self.value(Some(value))));
        let innermost = job.context.variables.iter().rev().unique_by(|variable| variable.name.to_lowercase());
        let variables = innermost.filter(|variable| is_named(&variable.name)).collect_vec();
        params.chain(variables.into_iter().rev().map(|variable| self.values([variable]))).join(", ")
    }
}
