//! Lakes that leave and arrive: published folders and zips.

mod archive;
mod publish;

pub use archive::open_zip;
pub(crate) use archive::{export, import};
pub(crate) use publish::publish;
