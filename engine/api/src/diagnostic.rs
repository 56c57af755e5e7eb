use serde::{Deserialize, Serialize};
use std::fmt;

/// Why something failed, and where in the user's SQL.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnostic {
    /// Spark's, Delta's or Fabric's error class where one fits, such as `TABLE_OR_VIEW_NOT_FOUND`.
    pub class: String,
    pub message: String,
    /// What to try instead.
    pub help: Option<String>,
    pub span: Option<Span>,
    /// The span as people and editors count. The engine fills it in before it answers.
    pub location: Option<Location>,
}

/// A range of bytes in UTF-8 text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// Offsets in UTF-16 code units, which is how JavaScript indexes strings.
    pub from: usize,
    pub to: usize,
}

impl Diagnostic {
    pub fn new(class: &str, message: impl Into<String>) -> Self {
        Self { class: class.to_owned(), message: message.into(), help: None, span: None, location: None }
    }

    /// Places the diagnostic, unless something nearer to the cause already has.
    pub fn at(mut self, span: Span) -> Self {
        self.span.get_or_insert(span);
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Works out the line and column of the span in the text that it points into.
    pub fn located_in(mut self, text: &str) -> Self {
        locate_all(text, vec![&mut self]);
        self
    }
}

/// [`Diagnostic::located_in`] for many, in one pass over the text.
pub fn locate_all(text: &str, mut diagnostics: Vec<&mut Diagnostic>) {
    diagnostics.sort_by_key(|diagnostic| diagnostic.span.map(|span| span.start));
    let (mut done, mut here) = (0, Location { line: 1, column: 1, from: 0, to: 0 });
    for diagnostic in diagnostics {
        diagnostic.location = diagnostic.span.and_then(|span| {
            let marked = text.get(span.start..span.end)?;
            for c in text[done..span.start].chars() {
                (here.line, here.column) = if c == '\n' { (here.line + 1, 1) } else { (here.line, here.column + 1) };
                here.from += c.len_utf16();
            }
            done = span.start;
            Some(Location { to: here.from + marked.encode_utf16().count(), ..here })
        });
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}", self.class, self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " {help}"))
    }
}

impl std::error::Error for Diagnostic {}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end.max(self.end) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_and_offsets_count_utf16_units() {
        let text = "SELECT 1;\nSELECT '😀', nope";
        let start = text.find("nope").unwrap();
        let found = Diagnostic::new("X", "x").at(Span { start, end: start + 4 }).located_in(text);
        assert_eq!(found.location, Some(Location { line: 2, column: 13, from: 23, to: 27 }));
    }
}
