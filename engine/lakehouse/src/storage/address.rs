//! A URL as a store, a path in it, and the key that opens it.

use crate::error::{Error, Result, bail};
use object_store::path::Path;
use std::fmt;

const LOCAL: &str = "file://";

#[derive(Clone)]
pub struct Address {
    /// The scheme and the host or bucket, in one spelling.
    pub root: String,
    pub path: Path,
    /// The query string. It is never shown or stored.
    pub key: Option<String>,
}

impl Address {
    pub fn local(path: Path) -> Self {
        Self { root: LOCAL.into(), path, key: None }
    }

    /// `None` for text that is no URL.
    pub(crate) fn parse(text: &str) -> Result<Option<Self>> {
        let Some((scheme, rest)) = text.trim().split_once("://") else { return Ok(None) };
        let invalid = |why: &dyn fmt::Display| {
            Error::new("MLV_INVALID_PATH", format!("This {scheme}:// address is not valid: {why}."))
        };
        let scheme = match scheme.to_lowercase().as_str() {
            "http" | "https" => {
                let url = url::Url::parse(text).map_err(|error| invalid(&error))?;
                if !url.username().is_empty() || url.password().is_some() {
                    return Err(invalid(&"it cannot hold a user name or a password"));
                }
                let path =
                    Path::from_url_path(url.path()).map_err(|_| invalid(&"its path has an empty or unusable part"))?;
                let key = url.query().filter(|query| !query.is_empty()).map(str::to_owned);
                return Ok(Some(Self { root: url.origin().ascii_serialization(), path, key }));
            }
            "s3" | "s3a" | "s3n" => "s3",
            "abfss" | "abfs" | "wasbs" => "abfss",
            "az" => "az",
            "gs" => "gs",
            _ => bail!(
                "MLV_INVALID_PATH",
                "mlv cannot open {scheme}:// addresses. It opens http, https, s3, abfss, az, gs and file."
            ),
        };
        // Without `=`, a question mark is a glob's.
        let (place, key) = rest
            .split_once('?')
            .filter(|(_, key)| key.contains('='))
            .map_or((rest, None), |(place, key)| (place, Some(key.to_owned())));
        let (authority, path) = place.split_once('/').unwrap_or((place, ""));
        if authority.is_empty() || authority.contains(':') {
            return Err(invalid(&"it must start with a bucket or container, and no key or port"));
        }
        let path = tidy(path).ok_or_else(|| invalid(&"its path has an unusable part"))?;
        Ok(Some(Self { root: format!("{scheme}://{}", authority.replace(".blob.core.", ".dfs.core.")), path, key }))
    }

    pub fn is_local(&self) -> bool {
        self.root == LOCAL
    }

    pub fn is_http(&self) -> bool {
        self.root.starts_with("http")
    }

    /// The rest of its path, if it lies at or under `other`.
    pub(crate) fn within(&self, other: &Self) -> Option<Path> {
        Some(self.path.prefix_match(&other.path).filter(|_| self.root == other.root)?.collect())
    }
}

/// One path for all its spellings with doubled slashes and dots. `None` if it would climb out.
pub(crate) fn tidy(text: &str) -> Option<Path> {
    Path::parse(text.split('/').filter(|part| !["", "."].contains(part)).collect::<Vec<_>>().join("/")).ok()
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.root, self.path)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
