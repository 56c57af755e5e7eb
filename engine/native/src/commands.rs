//! Turns each command into requests to the engine.

use crate::arguments::{Arguments, Command, Destination, Files, Format, Serve};
use crate::client::{Client, Failure};
use crate::lake::Purpose;
use crate::output::{Printer, printable};
use crate::{health, lineage, server};
use clap::CommandFactory;
use mlv_api::{Diagnostic, ExportFormat, Request, Response, RunFilter, TableHealth};
use mlv_engine::Engine;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

const INTERRUPTED: i32 = 130;

pub async fn run(arguments: Arguments) -> ExitCode {
    open_and_run(arguments).await.map_or_else(Failure::tell, |()| 0).into()
}

#[cfg(feature = "spark")]
fn cluster(address: &str) -> Result<Arc<dyn mlv_engine::Cluster>, Failure> {
    Ok(Arc::new(crate::spark::Spark::at(address).map_err(Failure::Usage)?))
}

#[cfg(not(feature = "spark"))]
fn cluster(_: &str) -> Result<Arc<dyn mlv_engine::Cluster>, Failure> {
    Err(Failure::Usage(
        "This mlv was built without Spark Connect. Install protoc, and build it with --features spark.".into(),
    ))
}

async fn open_and_run(Arguments { lake, format, memory, command }: Arguments) -> Result<(), Failure> {
    if format == Format::Parquet
        && (io::stdout().is_terminal() || !matches!(command, Command::Sql { .. } | Command::Run(_)))
    {
        return Err(Failure::Usage("--format parquet is for sql and run, with the output sent to a file.".into()));
    }
    if let Command::Completions { shell } = command {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Arguments::command(), "mlv", &mut script);
        return Ok(io::stdout().write_all(&script)?);
    }
    let is_folder = !lake.to_string_lossy().contains("://");
    let needs_lake = matches!(
        command,
        Command::Refresh { .. } | Command::Publish { .. } | Command::Health { .. } | Command::Maintain { .. }
    );
    if needs_lake && is_folder && !lake.exists() {
        return Err(Diagnostic::new("PATH_NOT_FOUND", format!("There is no lake at {}.", lake.display())).into());
    }
    let purpose = match command {
        Command::Serve(_) => Purpose::Server,
        Command::Simulate { .. } => Purpose::Simulation,
        _ => Purpose::Command,
    };
    let world =
        crate::lake::open(&lake, memory.map(|mebibytes| mebibytes.get().saturating_mul(1 << 20)), purpose).await;
    let mut world =
        world.map_err(
            |error| if error.class == "MLV_INVALID_PATH" { Failure::Usage(error.message) } else { error.into() },
        )?;
    if let Command::Refresh { spark: Some(address), .. } | Command::Serve(Serve { spark: Some(address), .. }) = &command
    {
        world.cluster = Some(cluster(address)?);
    }
    if let Command::Serve(options) = command {
        return Ok(server::serve(world, options).await?);
    }
    let mut client = Client::new(Arc::new(Engine::open(world).await?), format);
    if let Command::Shell = command {
        return client.shell().await;
    }
    tokio::spawn(cancel_on_interrupt(client.engine.clone()));
    let outcome = match command {
        Command::Serve(_) | Command::Shell | Command::Completions { .. } => Ok(()),
        Command::Run(Files { paths, params }) => client.run(&paths, &params).await,
        Command::Check { files, strict, watch: false } => {
            return client.check(&files.paths, &files.params, strict).await;
        }
        Command::Check { files, strict, .. } => return client.keep_checking(&files.paths, &files.params, strict).await,
        Command::Apply { files, prune, dry_run } => client.apply(&files.paths, &files.params, prune, dry_run).await,
        Command::Test { files, filter, junit } => {
            return client.test(&files.paths, &files.params, filter.unwrap_or_default(), junit.as_deref()).await;
        }
        Command::Export { paths, to, out, force, params } => {
            let format = match to {
                Destination::Notebook => ExportFormat::Notebook,
                Destination::Ipynb => ExportFormat::Ipynb,
                Destination::Pipeline => ExportFormat::Pipeline,
            };
            return client.export(&paths, &params, format, &out, force).await;
        }
        Command::Format { file } => return client.format(&file).await,
        Command::Health { table } => client.health(table, &[]).await,
        Command::Maintain { table } => client.maintain(table).await,
        Command::Simulate { minutes, files, then, params } => {
            client.run(&files, &params).await?;
            let simulated = client.simulate(minutes).await;
            client.scripts(Vec::from_iter(then.map(|text| ("--then".into(), text))), &params).await.and(simulated)
        }
        Command::Sql { text, params } => client.scripts(vec![("sql".into(), text)], &params).await,
        Command::Refresh { views, full, upstream, verify, .. } => {
            let request = Request::Refresh { views, full, with_upstream: upstream, verify, cells: client.cells() };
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

impl Client {
    async fn runs(&mut self, run: Option<String>, limit: u16) -> Result<(), Failure> {
        let Some(run) = run else {
            return self.query(format!("SELECT * FROM sys.runs LIMIT {limit}"), Vec::new()).await;
        };
        let of_run =
            |columns: &str, table: &str| format!("SELECT {columns} FROM sys.{table} WHERE startswith(run_id, :run)");
        let steps =
            of_run("concat(repeat('  ', depth), statement) AS step, input, output, status, duration_ms", "steps");
        let views = of_run(
            "view, status, policy, reason, rows_added, rows_removed, rows_dropped, rows_read, duration_ms, error",
            "view_runs",
        );
        let Response::Runs { runs } = self.request(Request::Runs { limit: usize::MAX }).await? else { return Ok(()) };
        let Some(found) = runs.iter().find(|other| other.id.starts_with(&run)) else {
            return Err(Diagnostic::new("MLV_RUN_NOT_FOUND", format!("No run's id starts with '{run}'.")).into());
        };
        let queries = [(steps, !found.steps.is_empty()), (views, !found.views.is_empty() || found.steps.is_empty())];
        let text =
            Vec::from_iter(queries.into_iter().filter_map(|(query, is_wanted)| is_wanted.then_some(query))).join(";");
        self.query(text, vec![("run".into(), run)]).await
    }

    async fn tables_health(&self, table: &Option<String>) -> Result<Vec<TableHealth>, Failure> {
        match self.request(Request::Health { table: table.clone() }).await? {
            Response::Health { tables } => Ok(tables),
            _ => Ok(Vec::new()),
        }
    }

    async fn health(&mut self, table: Option<String>, before: &[TableHealth]) -> Result<(), Failure> {
        if self.format != Format::Table {
            let source = if table.is_some() { "table_health(:table)" } else { "sys.table_health" };
            return self
                .query(format!("SELECT * FROM {source}"), Vec::from_iter(table.map(|name| ("table".into(), name))))
                .await;
        }
        let (tables, mut printer) = (self.tables_health(&table).await?, Printer::new());
        printer.table(&health::overview(&tables, before))?;
        let details = health::details(&tables, before, table.is_some());
        Ok(if details.is_empty() { Ok(()) } else { printer.text(printable(&details).trim_end()) }?)
    }

    async fn maintain(&mut self, table: Option<String>) -> Result<(), Failure> {
        let before = self.tables_health(&table).await?;
        let script = self.script(mlv_api::maintenance_script(table.as_deref()), Vec::new());
        let Response::Sql(outcome) = self.request(script).await? else { return Ok(()) };
        // The script ends at a table that fails, which must not keep the others waiting night after night.
        let failure = outcome.error.as_ref().filter(|error| table.is_none() && error.class != "CANCELED");
        for other in before.iter().filter(|other| failure.is_some() && !other.anomalies.is_empty()) {
            self.request(self.script(mlv_api::maintenance_script(Some(&other.table)), Vec::new())).await?;
        }
        self.health(table, &before).await?;
        outcome.error.map_or(Ok(()), |error| Err(error.into()))
    }

    async fn simulate(&mut self, minutes: u64) -> Result<(), Failure> {
        let advance = self.script(format!("ADVANCE CLOCK BY INTERVAL {minutes} MINUTES"), Vec::new());
        let Request::Sql(advance) = advance else { return Ok(()) };
        let advance = Request::Sql(mlv_api::Script { page_rows: None, ..advance });
        let Response::Sql(outcome) = self.request(advance).await? else { return Ok(()) };
        let failed_schedule = outcome.result_sets().find_map(|result| {
            let failures = result.columns.iter().position(|column| column.name == "failed")?;
            let row = result.rows.iter().find(|row| row[failures].as_deref() != Some("0"))?;
            row[0].as_deref().map(|name| name.trim_matches('"').to_owned())
        });
        self.show(outcome, None)?;
        let failures =
            RunFilter { days: 30, status: Some(mlv_api::Status::Failed), limit: 1000, ..RunFilter::default() };
        let Response::Monitor(monitor) = self.request(Request::Monitor(failures)).await? else { return Ok(()) };
        for insight in monitor.insights {
            writeln!(
                io::stderr(),
                "{}",
                printable(&format!("{}: {}. {}", insight.view, insight.title, insight.evidence))
            )?;
        }
        let Some(schedule) = failed_schedule else { return Ok(()) };
        let error =
            monitor.runs.into_iter().find(|run| run.schedule.as_ref() == Some(&schedule)).and_then(|run| run.error);
        let error =
            error.unwrap_or_else(|| Diagnostic::new("MLV_RUN_FAILED", "The run is older than the 30 days of history."));
        Err(Diagnostic { message: format!("The schedule {schedule} failed: {}", error.message), ..error }.into())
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
