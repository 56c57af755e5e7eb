//! The Delta Lake protocol over `object_store` and `parquet`.
//!
//! A [`Table`] is a folder. Loading it gives an immutable [`Snapshot`]; a [`DataWriter`] adds
//! Parquet files that nobody sees until a [`Transaction`] names them in the next log entry.
//! The crate knows no SQL, reads no clock and spawns no task, so it runs unchanged in a browser.

mod actions;
mod checkpoint;
mod conform;
mod dictionary;
mod encoding;
mod error;
mod log;
mod parquet_file;
mod partition;
mod protocol;
mod scan;
mod schema;
mod snapshot;
mod stats;
mod transaction;
mod writer;

pub use actions::{Add, Metadata, Protocol};
pub use conform::conform;
pub use error::{Error, Result};
pub use log::Table;
pub use parquet_file::ParquetFile;
pub use scan::Projection;
pub use schema::{DataType, Field, Schema};
pub use snapshot::Snapshot;
pub use stats::{Bounds, FileStats};
pub use transaction::Transaction;
pub use writer::DataWriter;
