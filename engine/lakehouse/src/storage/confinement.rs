//! On a server, SQL reaches the lake's tables and files, and reads the sources that the operator allows.

use super::{Address, LAKE_FOLDERS};
use crate::catalog::Lake;
use crate::error::{Error, Result};

const CLASS: &str = "MLV_SOURCE_NOT_ALLOWED";
/// Other settings, such as an endpoint, would send the request for an allowed bucket somewhere else.
const PLAIN_KEYS: [&str; 3] = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];

impl Lake {
    /// One that is no address would allow nothing, and nobody would be told.
    pub fn check_allowed_sources(&self) -> Result<()> {
        for source in self.allowed_sources.iter().flatten() {
            self.address_of(source).map_err(|error| error.within("An allowed source is wrong"))?;
        }
        Ok(())
    }

    /// Whatever is wrong with a path that is not allowed, the error is the same, so that none shows what the disk holds.
    pub(super) fn permitted(&self, text: &str, address: Result<Address>) -> Result<Address> {
        let Some(allowed) = &self.allowed_sources else { return address };
        let is_permitted = |address: &Address| match self.address.as_ref().and_then(|own| address.within(own)) {
            Some(path) => LAKE_FOLDERS.iter().any(|folder| path.prefix_matches(&(*folder).into())),
            None => allowed
                .iter()
                .flat_map(|source| self.address_of(source))
                .any(|source| address.within(&source).is_some()),
        };
        address.ok().filter(is_permitted).ok_or_else(|| {
            Error::new(
                CLASS,
                format!("'{text}' is not in the lake's Tables or Files, nor a source that this server allows."),
            )
            .with_help("The operator allows a folder or URL with mlv serve --allow-source.")
        })
    }

    /// Gives the reason why the place cannot be written, if SQL is confined.
    pub(super) fn check_key(&self, address: &Address) -> Result<Option<&'static str>> {
        if self.allowed_sources.is_none() {
            return Ok(None);
        }
        let names = || address.key.iter().flat_map(|key| key.split('&')).filter_map(|pair| pair.split('=').next());
        let is_azure = ["abfss:", "az:"].iter().any(|scheme| address.root.starts_with(scheme));
        let is_sas = is_azure && address.key.iter().flat_map(|key| key.split('&')).any(|pair| pair.starts_with("sig="));
        if !address.is_http() && !is_sas && names().any(|name| !PLAIN_KEYS.contains(&name)) {
            return Err(Error::new(
                CLASS,
                "On a server, an address's key can be only a SAS, or an AWS key with its token.",
            ));
        }
        Ok(Some("This server only reads the sources that it allows."))
    }
}
