//! Places inside and outside the lake, and the stores that hold them.

mod address;
mod confinement;
mod draft;
mod http;
mod overlay;
mod read_only;

pub use address::Address;
pub(crate) use address::tidy;
pub(crate) use draft::Draft;
pub(crate) use http::{INDEX, IndexEntry};
pub use overlay::Overlay;

use crate::Host;
use crate::catalog::Lake;
use crate::error::{Error, Result, bail};
use http::HttpStore;
use mlv_api::Diagnostic;
use mlv_delta::Table;
use object_store::ObjectStore;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use read_only::ReadOnly;
use std::sync::Arc;

/// The lake's folders that SQL can name.
const LAKE_FOLDERS: [&str; 2] = ["Files", "Tables"];

/// What opens a place, other than a key in its address.
pub(crate) enum Key<'a> {
    Secret(&'a str),
    Given(String),
}

#[derive(Debug, Clone)]
pub(crate) struct Place {
    pub store: Arc<dyn ObjectStore>,
    pub path: Path,
    /// That of its store, or `None` in the lake.
    pub root: Option<String>,
}

impl Place {
    /// The one way to write a path in its store. It holds no key.
    pub fn name_of(&self, path: &Path) -> String {
        self.root.as_ref().map_or_else(|| path.to_string(), |root| format!("{root}/{path}"))
    }

    pub fn name(&self) -> String {
        self.name_of(&self.path)
    }
}

/// The path that text such as `Files/orders` has in the lake, if it starts as such text does.
pub(crate) fn lake_path(text: &str) -> Option<Result<Path>> {
    let text = text.replace('\\', "/");
    let inside = text.strip_prefix("/lakehouse/default/").unwrap_or(&text).trim_start_matches("./");
    let (first, rest) = inside.split_once('/').unwrap_or((inside, ""));
    let folder = LAKE_FOLDERS.into_iter().find(|folder| folder.eq_ignore_ascii_case(first))?;
    let outside =
        || Error::new("MLV_INVALID_PATH", format!("'{text}' is not a path under the lake's {folder}/ folder."));
    Some(address::tidy(&format!("{folder}/{rest}")).ok_or_else(outside))
}

/// Whether a path written in SQL carries a key, which nothing stored may.
pub(crate) fn has_key(text: &str) -> bool {
    Address::parse(text).is_ok_and(|address| address.is_some_and(|address| address.key.is_some()))
}

/// The lake at a URL, and its address. One behind plain HTTP must have been published.
pub async fn open_remote(host: Arc<dyn Host>, url: &str) -> Result<(Arc<dyn ObjectStore>, Address), Diagnostic> {
    let open = async {
        let Some(address) = Address::parse(url)? else {
            bail!("MLV_INVALID_PATH", "A lake's URL starts with a scheme, such as https://.")
        };
        let store: Arc<dyn ObjectStore> = match address.is_http() {
            true => Arc::new(HttpStore::published(host, &address).await?),
            false => Arc::new(PrefixStore::new(open_store(&host, &address)?, address.path.clone())),
        };
        Ok((store, address))
    };
    open.await.map_err(|error: Error| *error.0)
}

fn open_store(host: &Arc<dyn Host>, address: &Address) -> Result<Arc<dyn ObjectStore>> {
    if address.is_http() {
        return Ok(Arc::new(HttpStore::new(host.clone(), address.root.clone(), address.key.clone())));
    }
    host.open_store(address).map_err(|error| Error::new("MLV_INVALID_PATH", format!("Cannot open {address}: {error}")))
}

impl Lake {
    pub fn locate(&self, text: &str, key: Option<Key>) -> Result<Place> {
        let simulated = "A simulated lake changes nothing outside itself.";
        self.locate_guarded(text, key, self.simulated_ms().map(|_| simulated))
    }

    /// `read_only` is the reason why a place outside the lake cannot be written, if it cannot.
    pub fn locate_guarded(&self, text: &str, key: Option<Key>, read_only: Option<&'static str>) -> Result<Place> {
        let in_lake = |path| Place { store: self.store.clone(), path, root: None };
        if let Some(path) = lake_path(text) {
            return path.map(in_lake);
        }
        let mut address = self.permitted(text, self.address_of(text))?;
        if let Some(path) = self.address.as_ref().and_then(|own| address.within(own)) {
            return Ok(in_lake(path));
        }
        match key {
            Some(Key::Secret(name)) => address.key = self.key_for(&address, name)?,
            // On a web host they would go out in the clear, as part of the URL.
            Some(Key::Given(key)) if address.is_local() || (address.is_http() && key.contains("aws_")) => {
                bail!("COPY_INTO_CREDENTIALS_NOT_ALLOWED_ON", "These credentials are not for {address}.")
            }
            Some(Key::Given(key)) => address.key = Some(key),
            None => {}
        }
        let read_only = self.check_key(&address)?.or(read_only);
        let open = || {
            let store = open_store(&self.host, &address)?;
            Ok::<_, Error>(read_only.into_iter().fold(store, |store, reason| Arc::new(ReadOnly { store, reason })))
        };
        let mut stores = self.other_stores.lock();
        let identity = (address.root.clone(), address.key.clone(), read_only);
        let store = stores.get(&identity).cloned().map_or_else(open, Ok)?;
        stores.insert(identity, store.clone());
        Ok(Place { store, path: address.path, root: Some(address.root) })
    }

    fn address_of(&self, text: &str) -> Result<Address> {
        let local = ["file://localhost", "file://", "file:"].into_iter().find_map(|scheme| text.strip_prefix(scheme));
        if let Some(address) = local.map_or_else(|| Address::parse(text), |_| Ok(None))? {
            return Ok(address);
        }
        let decoded = local.map(|path| percent_encoding::percent_decode_str(path).decode_utf8_lossy());
        let path = self.host.local_path(decoded.as_deref().unwrap_or(text)).map_err(|error| {
            Error::new("MLV_INVALID_PATH", format!("Cannot open '{text}': {error}"))
                .with_help("A path in the lake is written as 'Files/orders/'.")
        })?;
        Ok(Address::local(path))
    }

    /// A secret says where it may be sent, so a lake from elsewhere cannot draw it to another host.
    fn key_for(&self, address: &Address, name: &str) -> Result<Option<String>> {
        let supplied = self.secrets.lock().get(&name.to_lowercase()).cloned();
        let Some(value) = supplied.or_else(|| self.host.secret(name)) else {
            let help = format!(
                "Its value is the address with its key. The mlv command reads it from MLV_SECRET_{}.",
                name.to_uppercase()
            );
            return Err(
                Error::new("MLV_SECRET_MISSING", format!("The secret `{name}` has not been supplied.")).with_help(help)
            );
        };
        match Address::parse(&value) {
            Ok(Some(scope)) if scope.key.is_some() && address.within(&scope).is_some() => Ok(scope.key),
            _ => bail!(
                "MLV_SECRET_MISSING",
                "The secret `{name}` is not for {address}. It must be that address, or a folder above it, then ? and the key."
            ),
        }
    }

    pub fn table_in(&self, place: Place) -> Table {
        match place.root {
            None => self.table(place.path),
            Some(_) => Table { address: Some(place.name().into()), store: place.store, root: place.path },
        }
    }
}

/// For a store that can only be read.
fn read_only<T>(what: &'static str) -> object_store::Result<T> {
    Err(object_store::Error::Generic { store: what, source: "A zip or a web host can be read but not written.".into() })
}

/// Gives a store the `Display` and `Debug` that `ObjectStore` asks for, which must show no key.
macro_rules! named_store {
    ($store:ty, $name:literal) => {
        impl std::fmt::Display for $store {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str($name)
            }
        }

        impl std::fmt::Debug for $store {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str($name)
            }
        }
    };
}
use named_store;

/// The folders and files directly under a prefix, out of everything under it.
fn one_level(prefix: Option<&Path>, files: Vec<object_store::ObjectMeta>) -> object_store::ListResult {
    let depth = prefix.map_or(0, Path::parts_count) + 1;
    let (objects, deeper): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| file.location.parts_count() == depth);
    let folders: std::collections::BTreeSet<Path> =
        deeper.iter().map(|file| file.location.parts().take(depth).collect()).collect();
    object_store::ListResult { common_prefixes: folders.into_iter().collect(), objects, extensions: Default::default() }
}
