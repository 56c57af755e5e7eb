//! The Delta Lake protocol over `object_store` and `parquet`.
//!
//! A [`Table`] is a folder. Loading it gives an immutable [`Snapshot`]; a [`DataWriter`] adds
//! Parquet files that nobody sees until a [`Transaction`] names them in the next log entry.
//! The crate knows no SQL, reads no clock and spawns no task, so it runs unchanged in a browser.

mod actions;
mod calendar;
mod changes;
mod checkpoint;
mod conflict;
mod conform;
mod deletion_vector;
mod difference;
mod encoder;
mod error;
mod evolution;
mod history;
mod log;
mod nullability;
mod pages;
mod parquet_file;
mod partition;
mod properties;
mod protocol;
mod retention;
mod rows_version;
mod scan;
mod schema;
mod snapshot;
mod stats;
mod table;
mod transaction;
mod transplant;
mod writer;

pub use actions::{Add, Metadata, Protocol};
pub use changes::{CHANGE_TYPE, Change, ChangedFile};
pub use conflict::Reads;
pub use conform::conform;
pub use deletion_vector::Positions;
pub use difference::Piece;
pub use error::{Error, Result};
pub use evolution::Place;
pub use history::Commit;
pub use pages::Pages;
pub use parquet_file::ParquetFile;
pub use partition::NULL_PARTITION;
pub use properties::{CONSTRAINT_PREFIX, duration_ms, size_bytes};
pub use retention::{Cutoffs, Unneeded};
pub use scan::{Projection, Selection};
pub use schema::{DataType, Field, MAX_NESTING, Schema};
pub use snapshot::Snapshot;
pub use stats::{Bounds, FileStats};
pub use table::Table;
pub use transaction::Transaction;
pub use writer::{DataWriter, bytes_in_use};

/// How many small files are read at once.
const PARALLEL_READS: usize = 16;
