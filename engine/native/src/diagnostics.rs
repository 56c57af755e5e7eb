//! Errors and warnings in the terminal, with the place underlined, and as GitHub's annotations.

use crate::output::printable;
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use mlv_api::{Diagnostic, Finding, Severity, SourceFile};
use std::collections::HashMap;
use std::io::IsTerminal;

/// `source` is the name and text of the SQL that the diagnostic points into.
pub fn render(diagnostic: &Diagnostic, source: Option<&(String, String)>) -> String {
    let masked = source.map(|(name, text)| (name.as_str(), mlv_api::mask_secrets(text)));
    draw(Level::ERROR, diagnostic, masked.as_ref().map(|(name, text)| (*name, text.as_str())))
}

pub fn render_all(findings: &[&Finding], files: &[SourceFile]) -> Vec<String> {
    let (texts, mut masked) = (HashMap::<_, _>::from_iter(files.iter().map(|it| (&it.path, &it.text))), HashMap::new());
    let render = |finding: &&Finding| {
        let level = match finding.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        match finding.file.as_ref().and_then(|path| texts.get_key_value(path)) {
            Some((path, _)) if finding.diagnostic.location.is_none() => draw(
                level,
                &Diagnostic {
                    message: format!("{path}: {}", finding.diagnostic.message),
                    ..finding.diagnostic.clone()
                },
                None,
            ),
            Some((path, text)) => draw(
                level,
                &finding.diagnostic,
                Some((path, masked.entry(*path).or_insert_with(|| mlv_api::mask_secrets(text)))),
            ),
            None => draw(level, &finding.diagnostic, None),
        }
    };
    findings.iter().map(render).collect()
}

fn draw(level: Level, diagnostic: &Diagnostic, source: Option<(&str, &str)>) -> String {
    let (title, more) = diagnostic.message.split_once('\n').unwrap_or((&diagnostic.message, ""));
    let mut report = Group::with_title(level.primary_title(title).id(&diagnostic.class));
    if let Some((((name, text), span), location)) = source.zip(diagnostic.span).zip(diagnostic.location) {
        // Only the lines that it marks, since the renderer would go through the whole file for each one.
        let start = text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
        let end = text[span.end..].find('\n').map_or(text.len(), |newline| span.end + newline);
        let snippet = Snippet::source(&text[start..end]).line_start(location.line).path(name);
        report = report.element(snippet.annotation(AnnotationKind::Primary.span(span.start - start..span.end - start)));
    }
    if !more.is_empty() {
        report = report.element(Level::NOTE.no_name().message(printable(more)));
    }
    if let Some(help) = &diagnostic.help {
        report = report.element(Level::HELP.message(printable(help)));
    }
    let has_colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    if has_colour { Renderer::styled() } else { Renderer::plain() }.render(&[report])
}

/// One line, whatever its text holds, so that none of it can pass for another command.
pub fn annotation(Finding { severity, file, diagnostic }: &Finding) -> String {
    let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let file = file.as_ref().map(|file| format!("file={},", property(file))).unwrap_or_default();
    let place = diagnostic.location.map(|at| format!("line={},col={},", at.line, at.column)).unwrap_or_default();
    let help = diagnostic.help.as_ref().map(|help| format!("\n{help}")).unwrap_or_default();
    format!(
        "::{command} {file}{place}title={}::{}",
        property(&diagnostic.class),
        data(&(diagnostic.message.clone() + &help))
    )
}
