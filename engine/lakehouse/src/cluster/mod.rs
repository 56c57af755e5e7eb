//! Computes a view on the user's Spark cluster, which needs no Delta library.
//!
//! Spark is handed the Parquet files of each pinned source, and writes the view's files straight into its folder. One
//! pass gives the constraints' counts too: the rows are partitioned by which constraints they break, so each count is
//! a sum of footers. mlv then commits the files of the rows that broke none.

mod output;
mod sources;

pub(crate) use output::compute;

use async_trait::async_trait;
use mlv_api::Diagnostic;

#[async_trait]
pub trait Cluster: Send + Sync {
    /// Runs the steps in order, in a session of their own. It stops them on the cluster soon after `is_canceled`.
    async fn run(&self, steps: Vec<ClusterStep>, is_canceled: &(dyn Fn() -> bool + Sync)) -> Result<(), Diagnostic>;
}

pub enum ClusterStep {
    Set {
        key: String,
        value: String,
    },
    /// Makes a temporary view of Parquet files, with these columns and then each row's file as `file_column`.
    Files {
        view: String,
        urls: Vec<String>,
        columns: String,
        file_column: Option<&'static str>,
    },
    Sql(String),
    /// Writes a query's rows as Parquet, into a folder that is not there yet.
    Write {
        query: String,
        url: String,
        partition_by: Vec<String>,
    },
}

/// As Hadoop spells it.
fn url_of(table: &mlv_delta::Table, path: &object_store::path::Path) -> Option<String> {
    let address = table.address.as_deref().filter(|address| !address.starts_with("http"))?;
    let folder = address.strip_prefix("s3:").map_or(address.to_owned(), |rest| format!("s3a:{rest}"));
    Some(format!("{folder}{}", path.as_ref().strip_prefix(table.root.as_ref())?))
}

fn refusal(what: impl std::fmt::Display) -> crate::error::Error {
    crate::error::Error::new("MLV_NOT_ON_SPARK", format!("It cannot be refreshed on Spark, since {what}."))
}
