//! Sends requests to the engine, and prints their results in the chosen format.

use crate::arguments::{Format, Params};
use crate::output::Printer;
use crate::progress::Progress;
use mlv_api::{CellFormat, Diagnostic, FileFormat, Request, Response, ResultSet, Script, ScriptOutcome};
use mlv_engine::Engine;
use std::io::{self, Write};
use std::sync::Arc;

const TABLE_ROWS: usize = 1000;
const CSV_PAGE_ROWS: usize = 16_384;

pub enum Failure {
    /// With the name and text of the SQL that it points into.
    Statement(Box<Diagnostic>, Option<(String, String)>),
    Usage(String),
    Output(io::Error),
    /// Its errors have been printed.
    Reported,
}

impl Failure {
    /// Prints it, and gives the exit status.
    pub fn tell(self) -> u8 {
        let (message, status) = match self {
            // A reader such as `head` has seen enough.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => return 0,
            Self::Reported => return 1,
            Self::Output(error) => (format!("error: Cannot write the results: {error}"), 1),
            Self::Usage(message) => (format!("error: {message}"), 2),
            Self::Statement(diagnostic, source) => (crate::diagnostics::render(&diagnostic, source.as_ref()), 1),
        };
        writeln!(io::stderr(), "{message}").ok();
        status
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Statement(diagnostic.into(), None)
    }
}

pub struct Client {
    pub engine: Arc<Engine>,
    progress: Arc<Progress>,
    pub format: Format,
    /// Those that wait for the end, as one document or as the last of them.
    results: Vec<ResultSet>,
}

impl Client {
    pub fn new(engine: Engine, format: Format) -> Self {
        // Only these read past a first page, and only of the last result.
        let cursors = usize::from(matches!(format, Format::Csv | Format::Parquet));
        let engine = Arc::new(engine.with_cursor_limit(cursors));
        Self { engine, progress: Arc::default(), format, results: Vec::new() }
    }

    pub fn cells(&self) -> CellFormat {
        if self.format == Format::Json { CellFormat::Json } else { CellFormat::Text }
    }

    pub async fn request(&self, request: Request) -> Result<Response, Failure> {
        let progress = self.progress.clone();
        let response =
            self.engine.handle(request, Default::default(), Arc::new(move |event| progress.hear(event))).await;
        self.progress.clear();
        match response {
            Response::Error { error } => Err(error.into()),
            response => Ok(response),
        }
    }

    pub async fn scripts(&mut self, scripts: Vec<(String, String)>, params: &Params) -> Result<(), Failure> {
        for (name, text) in scripts {
            self.statements(self.script(text.clone(), params.values.clone()), Some((name, text))).await?;
        }
        Ok(())
    }

    pub fn page_rows(&self) -> Option<usize> {
        match self.format {
            Format::Table | Format::Github => Some(TABLE_ROWS),
            Format::Csv => Some(CSV_PAGE_ROWS),
            Format::Json => None,
            Format::Parquet => Some(0),
        }
    }

    pub fn script(&self, text: String, params: Vec<(String, String)>) -> Request {
        Request::Sql(Script {
            text,
            params: params.into_iter().collect(),
            cells: self.cells(),
            page_rows: self.page_rows(),
            keep_results: self.format == Format::Parquet,
            ..Script::default()
        })
    }

    pub async fn query(&mut self, text: String, params: Vec<(String, String)>) -> Result<(), Failure> {
        self.statements(self.script(text, params), None).await
    }

    pub async fn statements(&mut self, request: Request, source: Option<(String, String)>) -> Result<(), Failure> {
        let Response::Sql(outcome) = self.request(request).await? else { return Ok(()) };
        self.show(outcome, source)
    }

    pub fn show(&mut self, outcome: ScriptOutcome, source: Option<(String, String)>) -> Result<(), Failure> {
        let ScriptOutcome { statements, error } = outcome;
        let mut printed = Ok(());
        for result in statements.into_iter().filter_map(|statement| statement.result) {
            match self.format {
                Format::Table | Format::Github => printed = printed.and_then(|()| Printer::new().table(&result)),
                _ => self.results.push(result),
            }
        }
        match (error, printed) {
            (Some(error), _) => Err(Failure::Statement(error.into(), source)),
            // Later files must still run, although nobody reads on.
            (None, Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            (None, _) => Ok(()),
        }
    }

    pub async fn print_waiting(&mut self) -> Result<(), Failure> {
        let results = std::mem::take(&mut self.results);
        let printed = self.print(&results).await;
        for result in results {
            if let Some(cursor) = result.cursor {
                self.request(Request::Close { cursor }).await?;
            }
        }
        printed
    }

    async fn print(&self, results: &[ResultSet]) -> Result<(), Failure> {
        let mut printer = Printer::new();
        match (self.format, results.last()) {
            (Format::Json, _) => printer.text(&mlv_api::json_document(results))?,
            (Format::Parquet, Some(result)) => {
                let download =
                    Request::Download { cursor: result.cursor.unwrap_or_default(), format: FileFormat::Parquet };
                if let Response::Bytes { bytes } = self.request(download).await? {
                    io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush())?;
                }
            }
            (Format::Csv, Some(result)) => {
                printer.csv_rows(&[result.columns.iter().map(|column| Some(column.name.clone())).collect()])?;
                printer.csv_rows(&result.rows)?;
                for offset in (result.rows.len()..result.row_count).step_by(CSV_PAGE_ROWS) {
                    let fetch =
                        Request::Fetch { cursor: result.cursor.unwrap_or_default(), offset, limit: CSV_PAGE_ROWS };
                    if let Response::Rows { rows } = self.request(fetch).await? {
                        printer.csv_rows(&rows)?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
