//! Turns each command into requests to the engine, and its responses into output.

use crate::arguments::{Arguments, Command, Format, Params};
use crate::output::Printer;
use crate::progress::Progress;
use crate::{diagnostics, lineage};
use mlv_api::{CellFormat, Diagnostic, FileFormat, Request, Response, ResultSet, Script, ScriptOutcome};
use mlv_engine::Engine;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

const TABLE_ROWS: usize = 1000;
const CSV_PAGE_ROWS: usize = 16_384;
const INTERRUPTED: i32 = 130;

enum Failure {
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

struct Client {
    engine: Arc<Engine>,
    progress: Arc<Progress>,
    format: Format,
    /// Those that wait for the end, as one document or as the last of them.
    results: Vec<ResultSet>,
}

pub async fn run(arguments: Arguments) -> ExitCode {
    match open_and_run(arguments).await {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has seen enough.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(Failure::Output(error)) => complain(&format!("error: Cannot write the results: {error}"), 1),
        Err(Failure::Usage(message)) => complain(&format!("error: {message}"), 2),
        Err(Failure::Statement(diagnostic, source)) => complain(&diagnostics::render(&diagnostic, source.as_ref()), 1),
    }
}

fn complain(message: &str, status: u8) -> ExitCode {
    writeln!(io::stderr(), "{message}").ok();
    status.into()
}

async fn open_and_run(Arguments { lake, format, memory, command }: Arguments) -> Result<(), Failure> {
    if format == Format::Parquet
        && (io::stdout().is_terminal() || !matches!(command, Command::Sql { .. } | Command::Run { .. }))
    {
        return Err(Failure::Usage("--format parquet is for sql and run, with the output sent to a file.".into()));
    }
    let is_folder = !lake.to_string_lossy().contains("://");
    if matches!(command, Command::Refresh { .. } | Command::Publish { .. }) && is_folder && !lake.exists() {
        return Err(Diagnostic::new("PATH_NOT_FOUND", format!("There is no lake at {}.", lake.display())).into());
    }
    let world = crate::lake::open(&lake, memory.map(|mebibytes| mebibytes.get().saturating_mul(1 << 20))).await;
    let world =
        world.map_err(
            |error| if error.class == "MLV_INVALID_PATH" { Failure::Usage(error.message) } else { error.into() },
        )?;
    let engine = Arc::new(Engine::open(world).await?);
    tokio::spawn(cancel_on_interrupt(engine.clone()));
    let mut client = Client { engine, progress: Arc::default(), format, results: Vec::new() };
    let outcome = match command {
        Command::Sql { text, params } => client.scripts(vec![("sql".into(), text)], &params).await,
        Command::Run { files, params } => {
            client.scripts(files.iter().map(|file| read(file)).collect::<Result<_, _>>()?, &params).await
        }
        Command::Refresh { views, full, upstream } => {
            let request = Request::Refresh { views, full, with_upstream: upstream, cells: client.cells() };
            client.statements(request, None).await
        }
        Command::Publish { destination, files, dropped_rows, history } => {
            let extras = [(files, "FILES"), (dropped_rows, "DROPPED ROWS"), (history, "HISTORY")];
            let extras: Vec<_> =
                extras.into_iter().filter_map(|(is_wanted, words)| is_wanted.then_some(words)).collect();
            let with = if extras.is_empty() { String::new() } else { format!(" WITH {}", extras.join(", ")) };
            // In SQL, `files` would mean the lake's own folder.
            let destination = if destination.contains("://") {
                destination
            } else {
                std::path::absolute(destination)?.display().to_string()
            };
            client.query(format!("PUBLISH LAKE TO :destination{with}"), vec![("destination".into(), destination)]).await
        }
        Command::Import { file } => client.import(&file).await,
        Command::Runs { run, limit } => client.runs(run, limit).await,
        Command::Lineage { mermaid } if mermaid || format != Format::Csv => return client.lineage(mermaid).await,
        Command::Lineage { .. } => client.query("SELECT * FROM sys.lineage".into(), Vec::new()).await,
    };
    let printed = client.print_waiting().await;
    outcome.and(printed)
}

/// The first interrupt stops the work and cleans up. The second does not wait for that.
async fn cancel_on_interrupt(engine: Arc<Engine>) -> io::Result<()> {
    tokio::signal::ctrl_c().await?;
    engine.handle(Request::Cancel, Default::default(), Arc::new(drop)).await;
    tokio::select! {
        _ = tokio::signal::ctrl_c() => {}
        () = tokio::time::sleep(std::time::Duration::from_secs(3)) => {}
    }
    std::process::exit(INTERRUPTED)
}

fn read(file: &Path) -> Result<(String, String), Failure> {
    let name = file.display().to_string();
    let mut bytes = Vec::new();
    let read = if name == "-" {
        io::copy(&mut io::stdin(), &mut bytes)
    } else {
        std::fs::File::open(file).and_then(|mut file| io::copy(&mut file, &mut bytes))
    };
    read.map_err(|error| Failure::Usage(format!("Cannot read {name}: {error}")))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok((name, text.into_owned())),
        _ => Err(Failure::Usage(format!("{name} is not UTF-8 text. Save it as UTF-8."))),
    }
}

impl Client {
    fn cells(&self) -> CellFormat {
        if self.format == Format::Json { CellFormat::Json } else { CellFormat::Text }
    }

    async fn request(&self, request: Request) -> Result<Response, Failure> {
        let progress = self.progress.clone();
        let response =
            self.engine.handle(request, Default::default(), Arc::new(move |event| progress.hear(event))).await;
        self.progress.clear();
        match response {
            Response::Error { error } => Err(error.into()),
            response => Ok(response),
        }
    }

    async fn scripts(&mut self, scripts: Vec<(String, String)>, params: &Params) -> Result<(), Failure> {
        for (name, text) in scripts {
            self.statements(self.script(text.clone(), params.values.clone()), Some((name, text))).await?;
        }
        Ok(())
    }

    fn script(&self, text: String, params: Vec<(String, String)>) -> Request {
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
        })
    }

    async fn query(&mut self, text: String, params: Vec<(String, String)>) -> Result<(), Failure> {
        self.statements(self.script(text, params), None).await
    }

    async fn statements(&mut self, request: Request, source: Option<(String, String)>) -> Result<(), Failure> {
        let Response::Sql(ScriptOutcome { statements, error }) = self.request(request).await? else { return Ok(()) };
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

    async fn print_waiting(&mut self) -> Result<(), Failure> {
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

    async fn runs(&mut self, run: Option<String>, limit: u16) -> Result<(), Failure> {
        let Some(run) = run else {
            return self.query(format!("SELECT * FROM sys.runs LIMIT {limit}"), Vec::new()).await;
        };
        let columns = "view, status, policy, reason, rows_added, rows_removed, rows_dropped, duration_ms, error";
        self.query(
            format!("SELECT {columns} FROM sys.view_runs WHERE startswith(run_id, :run)"),
            vec![("run".into(), run)],
        )
        .await
    }

    async fn import(&self, file: &Path) -> Result<(), Failure> {
        let bytes =
            std::fs::read(file).map_err(|error| Failure::Usage(format!("Cannot read {}: {error}", file.display())))?;
        let request = Request::Import { name: file.file_stem().unwrap_or_default().to_string_lossy().into() };
        match self.engine.handle(request, bytes.into(), Arc::new(drop)).await {
            Response::Error { error } => Err(error.into()),
            Response::Imported { tables, .. } => Ok(writeln!(io::stderr(), "Imported {}", tables.join(", "))?),
            _ => Ok(()),
        }
    }

    async fn lineage(&self, mermaid: bool) -> Result<(), Failure> {
        let Response::Lineage(graph) = self.request(Request::Lineage).await? else { return Ok(()) };
        Ok(Printer::new().text(&match self.format {
            _ if mermaid => lineage::mermaid(&graph),
            Format::Json => serde_json::to_string(&graph).map_err(io::Error::from)?,
            _ => lineage::text(&graph),
        })?)
    }
}
