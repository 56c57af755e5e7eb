//! A project's statements, each with the schema and settings that its own file gave it.

use super::notebook::{Cell, Excerpt, Notebook, views_in_code};
use crate::catalog::{TableName, schema_name};
use crate::engine::first_words;
use crate::error::{Error, Result};
use crate::job::Job;
use mlv_api::{Diagnostic, Finding, Severity, SourceFile, Span};
use mlv_spark::ast::Statement;
use mlv_spark::{Bindings, Context, Script, Settings, parse_statement, quote_identifier};
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

/// Of one notebook, with those of the notebooks that it runs.
const MAX_INCLUDES: usize = 200;

#[derive(Clone)]
pub(super) struct Item {
    pub file: String,
    pub excerpt: Arc<Excerpt>,
    pub span: Span,
    /// Where the comments before it start.
    pub lead: usize,
    pub context: Context,
    pub statement: Result<Statement>,
    /// It was parsed from other text than its own, so its places are none of the file's.
    is_substituted: bool,
}

#[derive(Default)]
pub(super) struct Loaded {
    pub items: Vec<Item>,
    pub findings: Vec<Finding>,
    /// The views that code defines, which mlv cannot make.
    pub foreign: HashSet<TableName>,
    /// Code defines one more, whose name is not known.
    pub has_nameless: bool,
}

impl Item {
    /// For a statement that is in no file.
    pub fn unwritten(statement: Statement, context: Context) -> Self {
        let (file, excerpt, span) = Default::default();
        Self { file, excerpt, span, lead: 0, context, statement: Ok(statement), is_substituted: true }
    }

    /// The place in its file of one in the statement, or else of the statement's first words.
    pub fn place(&self, span: Option<Span>) -> Span {
        let is_inside =
            |span: &Span| !self.is_substituted && self.span.start <= span.start && span.end <= self.span.end;
        self.excerpt.in_file(span.filter(is_inside).unwrap_or_else(|| first_words(&self.excerpt.text, self.span)))
    }

    pub fn finding(&self, severity: Severity, error: Error) -> Finding {
        let diagnostic = Diagnostic { span: Some(self.place(error.0.span)), ..*error.0 };
        Finding { severity, file: Some(self.file.clone()), diagnostic }
    }

    pub fn job(&self, job: &Job) -> Job {
        Job { context: self.context.clone(), ..job.clone() }
    }
}

struct Loader<'a> {
    job: &'a Job,
    files: &'a [SourceFile],
    loaded: Loaded,
    seen: HashSet<&'a str>,
    /// The notebooks that are being read, outermost first, and how many they have run.
    open: Vec<&'a str>,
    includes: usize,
    schemas: BTreeSet<String>,
}

pub(super) fn load(job: &Job, files: &[SourceFile]) -> Loaded {
    let mut loader = Loader {
        job,
        files,
        loaded: Loaded::default(),
        seen: HashSet::new(),
        open: Vec::new(),
        includes: 0,
        schemas: BTreeSet::new(),
    };
    for file in files.iter().filter(|file| !file.is_library) {
        loader.includes = 0;
        loader.file(file, &mut job.context.clone());
    }
    loader.loaded
}

/// What `%run` calls it.
fn notebook_name(path: &str) -> &str {
    let mut parts = path.rsplit(['/', '\\']);
    let name = parts.find(|part| !part.starts_with("notebook-content.")).unwrap_or_default();
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

impl<'a> Loader<'a> {
    fn report(&mut self, severity: Severity, file: &SourceFile, error: Error) {
        self.loaded.findings.push(Finding { severity, file: Some(file.path.clone()), diagnostic: *error.0 });
    }

    /// A notebook that several others run gives each its settings, and its statements once.
    fn file(&mut self, file: &'a SourceFile, context: &mut Context) {
        if self.open.contains(&&*file.path) {
            return;
        }
        let (items, findings) = (self.loaded.items.len(), self.loaded.findings.len());
        self.open.push(&file.path);
        self.cells(file, context);
        self.open.pop();
        if !self.seen.insert(&file.path) {
            self.loaded.items.truncate(items);
            self.loaded.findings.truncate(findings);
        }
    }

    fn cells(&mut self, file: &'a SourceFile, context: &mut Context) {
        let notebook = match Notebook::read(file) {
            Ok(notebook) => notebook,
            Err(error) => return self.report(Severity::Error, file, error),
        };
        if let Some(name) = notebook.lakehouse.filter(|name| !name.eq_ignore_ascii_case(&self.job.lake.name)) {
            context.settings.set(&format!("{}{name}", Settings::LAKEHOUSE), "this").ok();
        }
        for cell in notebook.cells {
            match cell {
                Cell::Sql(excerpt) => {
                    let excerpt = self.named_after_file(file, &excerpt).unwrap_or(excerpt);
                    self.statements(file, excerpt.into(), context)
                }
                Cell::Code(language, excerpt) => self.code(file, &language, &excerpt, context),
                Cell::Include(name, excerpt) => {
                    self.includes += 1;
                    let is_meant = |other: &&SourceFile| notebook_name(&other.path).eq_ignore_ascii_case(&name);
                    match self
                        .files
                        .iter()
                        .filter(is_meant)
                        .min_by_key(|other| other.is_library)
                        .filter(|_| self.includes <= MAX_INCLUDES)
                    {
                        Some(other) => self.file(other, context),
                        None => {
                            let message = format!(
                                "%run names the notebook `{name}`, which is not among the files or comes after {MAX_INCLUDES} others."
                            );
                            self.report(
                                Severity::Error,
                                file,
                                Error::new("MLV_NOTEBOOK_NOT_FOUND", message).at(excerpt.head()),
                            )
                        }
                    }
                }
            }
        }
    }

    /// In a folder, a file that holds only a query is a view: `silver/sales.sql` or `silver.sales.sql`.
    fn named_after_file(&mut self, file: &SourceFile, excerpt: &Excerpt) -> Option<Excerpt> {
        let path = file.in_folder.as_ref().filter(|_| file.is_plain_sql())?;
        let [only] = Script::new(&excerpt.text).spans()[..] else { return None };
        let first = excerpt.text[only.start..].split(|c: char| !c.is_alphabetic()).next()?.to_uppercase();
        let is_query = ["SELECT", "WITH"].contains(&first.as_str());
        let parsed = parse_statement(&excerpt.text[only.start..only.end], self.bindings(&self.job.context));
        if !parsed.map_or(is_query, |statement| matches!(statement, Statement::Query(_))) {
            return None;
        }
        let mut parts = path.rsplit_once('.')?.0.rsplit(['.', '/', '\\']);
        let (name, schema) = (quote_identifier(parts.next()?), parts.next().map(quote_identifier));
        let (mut named, mut header) = (Excerpt::default(), String::new());
        if let Some(schema) = schema.as_ref().filter(|schema| self.schemas.insert(schema.to_string())) {
            header = format!("CREATE SCHEMA IF NOT EXISTS {schema};\n");
        }
        let name = schema.map_or(name.to_string(), |schema| format!("{schema}.{name}"));
        // Words that the file lacks all stand at its query's start.
        for c in format!("{header}CREATE OR REPLACE MATERIALIZED LAKE VIEW {name} AS\n").chars() {
            named.push(c.encode_utf8(&mut [0; 4]), only.start);
        }
        named.push(&excerpt.text, 0);
        Some(named)
    }

    fn bindings<'b>(&'b self, context: &'b Context) -> Bindings<'b> {
        Bindings { params: &self.job.params, variables: &context.variables }
    }

    fn code(&mut self, file: &SourceFile, language: &str, cell: &Excerpt, context: &Context) {
        let views = views_in_code(&cell.text);
        if views.is_empty()
            && (file.notebook_prefix().is_some() || file.has_suffix(".ipynb") || file.in_folder.is_none())
        {
            let note =
                Error::new("MLV_CELL_SKIPPED", format!("This {language} cell is skipped, since mlv runs only SQL."));
            self.report(Severity::Note, file, note.at(cell.head()));
        }
        for view in views {
            self.note_foreign(view.as_deref(), context);
            let called = view.map_or("a view whose name it computes".into(), |name| format!("the view {name}"));
            let warning =
                Error::new("MLV_VIEW_IN_CODE", format!("This {language} cell is skipped, and it defines {called}."));
            self.report(Severity::Warning, file, warning.with_help("Write the view in a %%sql cell.").at(cell.head()));
        }
    }

    fn note_foreign(&mut self, view: Option<&str>, context: &Context) {
        let name = view
            .and_then(|name| TableName::resolve(&mlv_spark::parse_name(name).ok()?, &self.job.lake.name, context).ok());
        self.loaded.has_nameless |= name.is_none();
        self.loaded.foreign.extend(name);
    }

    /// Those that a statement makes when it is run, although it is no definition.
    fn note_hidden_views(&mut self, statement: &Statement, text: &str, context: &Context) {
        match statement {
            Statement::Script(_) | Statement::Schedule(_) => {
                views_in_code(text).iter().for_each(|view| self.note_foreign(view.as_deref(), context))
            }
            Statement::Rename { name, to, .. } => {
                let schema = &name.parts[..if to.parts.len() == 1 { name.parts.len() - 1 } else { 0 }];
                let to = mlv_spark::ast::Name { parts: [schema, &to.parts].concat(), span: to.span };
                self.note_foreign(Some(&to.to_string()), context)
            }
            _ => {}
        }
    }

    fn statements(&mut self, file: &SourceFile, excerpt: Arc<Excerpt>, context: &mut Context) {
        let (script, mut lead) = (Script::new(&excerpt.text), 0);
        for (index, span) in script.spans().into_iter().enumerate() {
            let (statement, is_substituted) = script.parse_under(index, &context.settings, self.bindings(context));
            let is_setting = |statement: &Statement, context: &mut Context| -> Result<bool> {
                match statement {
                    Statement::Use(name) => context.schema = schema_name(name, &self.job.lake.name, context)?,
                    Statement::Set { key: Some(key), value: Some(value) } => context.settings.set(key, value)?,
                    Statement::Reset(key) => context.settings.reset(key.as_deref()),
                    _ => return Ok(false),
                }
                Ok(true)
            };
            let outcome = statement.map_err(Error::from).and_then(|it| Ok((!is_setting(&it, context)?).then_some(it)));
            if let Ok(Some(statement)) = &outcome {
                self.note_hidden_views(statement, &excerpt.text[span.start..span.end], context);
            }
            if let Some(statement) = outcome.transpose() {
                let (file, excerpt, context) = (file.path.clone(), excerpt.clone(), context.clone());
                self.loaded.items.push(Item { file, excerpt, span, lead, context, statement, is_substituted });
            }
            lead = excerpt.text[span.end..].find(';').map_or(span.end, |semicolon| span.end + semicolon + 1);
        }
    }
}
