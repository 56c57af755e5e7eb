//! Where a table's files are.

use crate::{Error, Result};
use object_store::ObjectStore;
use object_store::path::Path;
use percent_encoding::percent_decode_str;
use std::sync::Arc;

/// A folder that holds, or will hold, a Delta table.
#[derive(Debug, Clone)]
pub struct Table {
    pub store: Arc<dyn ObjectStore>,
    pub root: Path,
    /// The folder's URL, not percent-encoded, by which absolute paths in the log are known to be its own.
    pub address: Option<Arc<str>>,
}

impl Table {
    /// Its address, or its path in the store where it has none.
    pub fn location(&self) -> &str {
        self.address.as_deref().unwrap_or(self.root.as_ref())
    }

    pub fn log_folder(&self) -> Path {
        self.root.clone().join("_delta_log")
    }

    pub(crate) fn log_path(&self, name: &str) -> Path {
        self.log_folder().join(name)
    }

    pub fn commit_path(&self, version: u64) -> Path {
        self.log_path(&format!("{version:020}.json"))
    }

    /// The object that a path in the log names. Such a path is a URI, so it is decoded exactly once.
    pub fn data_path(&self, uri: &str) -> Result<Path> {
        let decoded = percent_decode_str(uri).decode_utf8_lossy();
        let is_absolute = uri.starts_with('/') || uri.split('/').next().is_some_and(|first| first.ends_with(':'));
        let relative = match &self.address {
            _ if !is_absolute => Some(&*decoded),
            Some(address) => {
                without_scheme(&decoded).strip_prefix(without_scheme(address)).filter(|rest| rest.starts_with('/'))
            }
            None => None,
        };
        let Some(relative) = relative.and_then(|relative| Path::parse(relative).ok()) else {
            let place = uri.split('?').next().unwrap_or_default();
            let message = format!(
                "The table refers to '{place}', outside its folder, as a shallow clone does. mlv cannot read that."
            );
            return Err(Error::invalid("DELTA_UNSUPPORTED_FEATURES_FOR_READ", message));
        };
        Ok(self.root.parts().chain(relative.parts()).collect())
    }
}

/// Writers spell one place as `file:/a` or `file:///a`, and as `s3://b` or `s3a://b`.
fn without_scheme(url: &str) -> &str {
    url.split_once(":/").map_or(url, |(_, rest)| rest).trim_start_matches('/')
}
