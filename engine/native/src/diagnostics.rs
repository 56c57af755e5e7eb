//! Errors in the terminal, with the place underlined.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use mlv_api::Diagnostic;
use std::io::IsTerminal;

/// `source` is the name and text of the SQL that the diagnostic points into.
pub fn render(diagnostic: &Diagnostic, source: Option<&(String, String)>) -> String {
    let mut report = Group::with_title(Level::ERROR.primary_title(&diagnostic.message).id(&diagnostic.class));
    if let Some(((name, text), span)) = source.zip(diagnostic.span.filter(|_| diagnostic.location.is_some())) {
        report = report.element(
            Snippet::source(mlv_api::mask_secrets(text))
                .path(name)
                .annotation(AnnotationKind::Primary.span(span.start..span.end)),
        );
    }
    if let Some(help) = &diagnostic.help {
        report = report.element(Level::HELP.message(crate::output::printable(help)));
    }
    let has_colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    if has_colour { Renderer::styled() } else { Renderer::plain() }.render(&[report])
}
