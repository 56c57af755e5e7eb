use clap::{Args, Parser, Subcommand, ValueEnum};
use std::path::PathBuf;

/// Materialized Lake Views, with no Fabric and no cluster.
#[derive(Parser)]
#[command(name = "mlv", version)]
pub struct Arguments {
    /// The lake: a folder, made on the first write, a zip or a URL
    #[arg(long, global = true, env = "MLV_LAKE", default_value = "lake", value_name = "DIR|URL")]
    pub lake: PathBuf,
    /// How to print results
    #[arg(long, global = true, value_enum, default_value = "table")]
    pub format: Format,
    /// What queries may hold in memory at once, in MiB [default: half of the machine's]
    #[arg(long, global = true, env = "MLV_MEMORY", value_name = "MIB")]
    pub memory: Option<std::num::NonZeroUsize>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// For people
    Table,
    /// The last result set, with a header
    Csv,
    /// Every result set, in one document
    Json,
    /// The last result set, as a Parquet file
    Parquet,
    /// As `table`, with errors and warnings as GitHub Actions annotations
    Github,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Destination {
    /// A Fabric notebook, as a folder for a workspace's git repository
    Notebook,
    /// A Fabric notebook, as a file to import
    Ipynb,
    /// A Spark Declarative Pipelines project
    Pipeline,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run SQL files, notebooks and folders of them, stopping at the first error
    Run(Files),
    /// Find every error in definitions, and what Fabric would refuse or rebuild, without running them
    Check {
        #[command(flatten)]
        files: Files,
        /// Fail on warnings too
        #[arg(long)]
        strict: bool,
        /// Check again whenever a file changes
        #[arg(long)]
        watch: bool,
    },
    /// Make the lake match definitions, touching only what has changed
    Apply {
        #[command(flatten)]
        files: Files,
        /// Drop the views that the files do not define
        #[arg(long)]
        prune: bool,
        /// Change nothing, and show how each view's columns and rows would differ
        #[arg(long)]
        dry_run: bool,
    },
    /// Run the TEST statements among definitions, in memory
    Test {
        #[command(flatten)]
        files: Files,
        /// Only the tests whose names hold this
        #[arg(long, value_name = "TEXT")]
        filter: Option<String>,
        /// Also write the results as JUnit XML
        #[arg(long, value_name = "FILE")]
        junit: Option<PathBuf>,
    },
    /// Write views as a Fabric notebook or a Spark Declarative Pipelines project
    Export {
        /// Definitions to export, in the place of the lake's own views
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        #[arg(long, value_enum, default_value = "notebook")]
        to: Destination,
        /// The folder to write in
        #[arg(long, default_value = ".", value_name = "DIR")]
        out: PathBuf,
        /// Overwrite files that are there
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        params: Params,
    },
    /// Print a SQL file, laid out for reading
    Format {
        /// `-` reads standard input
        file: PathBuf,
    },
    /// Type SQL, with history and completion
    Shell,
    /// Print the script that completes mlv's arguments in a shell
    Completions { shell: clap_complete::Shell },
    /// Run SQL given as an argument
    Sql {
        /// One or more statements
        #[arg(allow_hyphen_values = true, value_parser = sql_text)]
        text: String,
        #[command(flatten)]
        params: Params,
    },
    /// Refresh views, upstream first
    Refresh {
        /// All of them, if none is named
        #[arg(value_name = "VIEW")]
        views: Vec<String>,
        /// Recompute a view even if its sources have not changed
        #[arg(long)]
        full: bool,
        /// Also refresh the views that the named ones read
        #[arg(long)]
        upstream: bool,
        /// Then compute each view again, and fail if its stored rows differ
        #[arg(long)]
        verify: bool,
        /// Compute the views on this Spark Connect server
        #[arg(long, env = "MLV_SPARK", hide_env_values = true, value_name = "sc://HOST:PORT")]
        spark: Option<String>,
    },
    /// Write a copy of the lake for a static host, with only its current rows
    Publish {
        #[arg(value_name = "DIR")]
        destination: String,
        /// Also the raw files under Files/
        #[arg(long)]
        files: bool,
        /// Also the rows that views' constraints dropped
        #[arg(long)]
        dropped_rows: bool,
        /// Also old versions, deleted rows and past runs
        #[arg(long)]
        history: bool,
    },
    /// Add a zip's Delta tables to the lake, or its whole lake to an empty one
    Import {
        #[arg(value_name = "ZIP")]
        file: PathBuf,
    },
    /// Show which views read what
    Lineage {
        /// Print a Mermaid flowchart
        #[arg(long)]
        mermaid: bool,
    },
    /// List runs, newest first, or show the views of one
    Runs {
        /// A run's id, or its first characters
        run: Option<String>,
        /// How many runs to list
        #[arg(long, default_value_t = 20)]
        limit: u16,
    },
    /// Show tables' health: anomalies, their evidence, and histograms of files
    Health {
        /// All tables and lake views, if none is named
        table: Option<String>,
    },
    /// Check tables' health, and OPTIMIZE those with an anomaly
    Maintain {
        /// All tables and lake views, if none is named
        table: Option<String>,
    },
    /// Fire the lake's schedules over a stretch of simulated time, on a copy in memory
    Simulate {
        /// How long, such as 90m, 12h, 30d or 4w
        #[arg(long = "for", value_name = "TIME", value_parser = minutes)]
        minutes: u64,
        /// SQL to run on the copy first, such as schedules to try
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        /// SQL to run on the copy afterwards, to see what became of it
        #[arg(long, value_name = "TEXT")]
        then: Option<String>,
        #[command(flatten)]
        params: Params,
    },
    /// Run schedules on the wall clock, and serve the playground and the API
    Serve(Serve),
}

#[derive(Args)]
#[command(after_help = "The token is MLV_TOKEN, or else a new one, which is printed in the address to open.")]
pub struct Serve {
    /// 0 takes any free one
    #[arg(long, default_value_t = 8080)]
    pub port: u16,
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", value_name = "IP")]
    pub bind: std::net::IpAddr,
    /// A name that clients reach the server by, besides localhost and its address
    #[arg(long, value_name = "NAME")]
    pub allow_host: Vec<String>,
    /// A folder or URL outside the lake that SQL may read under
    #[arg(long, value_name = "DIR|URL")]
    pub allow_source: Vec<String>,
    /// Let in every user and program of this machine
    #[arg(long)]
    pub no_token: bool,
    /// How many requests may be under way at once
    #[arg(long, default_value = "128", value_name = "N")]
    pub max_requests: std::num::NonZeroU16,
    /// Compute views on this Spark Connect server
    #[arg(long, env = "MLV_SPARK", hide_env_values = true, value_name = "sc://HOST:PORT")]
    pub spark: Option<String>,
    /// The playground's files [default: those built in, or else ../site from the command's folder]
    #[arg(long, value_name = "DIR")]
    pub site: Option<PathBuf>,
}

#[derive(Args)]
pub struct Files {
    /// A SQL file, a notebook or a folder. `-` reads standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub params: Params,
}

#[derive(Args)]
pub struct Params {
    /// A string for the marker :name
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = name_and_value)]
    pub values: Vec<(String, String)>,
}

/// SQL may begin with a `--` comment, but then it has another line.
fn sql_text(text: &str) -> Result<String, &'static str> {
    if text.starts_with('-') && !text.contains('\n') {
        Err("it is neither SQL nor a known option")
    } else {
        Ok(text.to_owned())
    }
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write it as name=value")
}

fn minutes(text: &str) -> Result<u64, &'static str> {
    let units = [('m', 1), ('h', 60), ('d', 24 * 60), ('w', 7 * 24 * 60)];
    let read = |(unit, size): (char, u64)| Some(u64::from(text.strip_suffix(unit)?.parse::<u16>().ok()?) * size);
    units.into_iter().find_map(read).ok_or("write a number and m, h, d or w, as in 30d")
}
