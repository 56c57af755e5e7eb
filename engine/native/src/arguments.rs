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
}

#[derive(Subcommand)]
pub enum Command {
    /// Run SQL files in order, stopping at the first error
    Run {
        /// `-` reads standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        params: Params,
    },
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
