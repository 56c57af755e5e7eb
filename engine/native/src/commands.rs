//! Turns each command into requests to the engine.

use crate::arguments::{Arguments, Command, Destination, Files, Format, Serve};
use crate::client::{Client, Failure};
use crate::lake::Purpose;
use crate::server;
use clap::CommandFactory;
use mlv_api::{Diagnostic, ExportFormat, Request};
use mlv_engine::{Engine, World};
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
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
    let world = world_for(&command, &lake, memory).await?;
    if let Command::Serve(options) = command {
        return Ok(server::serve(world, options).await?);
    }
    let mut client = Client::new(Engine::open(world).await?, format);
    if let Command::Shell = command {
        return client.shell().await;
    }
    tokio::spawn(cancel_on_interrupt(client.engine.clone()));
    carry_out(&mut client, command).await
}

async fn world_for(command: &Command, lake: &Path, memory: Option<NonZeroUsize>) -> Result<World, Failure> {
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
    let world = crate::lake::open(lake, memory.map(|mebibytes| mebibytes.get().saturating_mul(1 << 20)), purpose).await;
    let mut world =
        world.map_err(
            |error| if error.class == "MLV_INVALID_PATH" { Failure::Usage(error.message) } else { error.into() },
        )?;
    if let Command::Refresh { spark: Some(address), .. } | Command::Serve(Serve { spark: Some(address), .. }) = command
    {
        world.cluster = Some(cluster(address)?);
    }
    Ok(world)
}

/// A command that returns early prints in a shape of its own.
async fn carry_out(client: &mut Client, command: Command) -> Result<(), Failure> {
    let format = client.format;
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
            client.publish(destination, files, dropped_rows, history).await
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
