//! Reading files: for `COPY INTO`, for views that ingest a folder, and in place.

mod avro;
mod columns;
mod contents;
mod copy;
mod corruption;
mod csv;
mod excel;
mod files;
mod findings;
mod fitting;
mod folder;
mod in_place;
mod json;
mod ledger;
mod options;
mod orc;
mod reader;
mod source;
mod text;

pub(crate) use copy::copy_into;
pub(crate) use files::{FILES, delete_file, put_file};
pub(crate) use folder::Folder;
pub(crate) use in_place::{inspect, provider as in_place};
pub(crate) use ledger::{forget_loaded_files, records_to_restore};
use mlv_delta::MAX_NESTING;

/// As in Spark's CSV reader.
const MAX_COLUMNS: usize = 20_480;
const MAX_NAMED_FILES: usize = 5;
