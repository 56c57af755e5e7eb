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
    pub fn new(engine: Arc<Engine>, format: Format) -> Self {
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

    pub fn script(&self, text: String, params: Vec<(String, String)>) -> Request {
        let page_rows = match self.format {
            Format::Table => Some(TABLE_ROWS),
            Format::Csv => Some(CSV_PAGE_ROWS),
            Format::Json => None,
            Format::Parquet => Some(0),
        };
        Request::Sql(Script {
            text,
            params: params.into_iter().collect(),
            cells: self.cells(),
            page_rows,
            keep_results: self.format == Format::Parquet,
            is_single: false,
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
                Format::Table => printed = printed.and_then(|()| Printer::new().table(&result)),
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
        let mut printer = Printer::new();
        match (self.format, self.results.last()) {
            (Format::Json, _) => printer.text(&mlv_api::json_document(&self.results))?,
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
