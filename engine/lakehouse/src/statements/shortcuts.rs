//! `CREATE SHORTCUT`: a name in the lake for a Delta table elsewhere.

use super::{Claim, Outcome};
use crate::catalog::Shortcut;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::storage::{Key, has_key};
use mlv_api::{ObjectKind, Span};
use mlv_spark::ast::CreateShortcut;

pub(super) async fn create(job: &Job, create: CreateShortcut) -> Result<Outcome> {
    let (name, is_replacing) = match job.claim(&create.name, ObjectKind::Shortcut, create.if_exists).await? {
        Claim::Taken(outcome) => return Ok(outcome),
        Claim::Free(name) => (name, false),
        Claim::Replacing(name, _) => (name, true),
    };
    let shortcut = shortcut_of(job, &create).await?;
    job.store_record(&name, &Shortcut::path(&name), &shortcut, is_replacing)
        .await
        .map_err(|error| error.at(create.name.span))?;
    Ok(Outcome::done(format!("{} shortcut {name}", if is_replacing { "Replaced" } else { "Created" })))
}

pub(crate) async fn shortcut_of(job: &Job, create: &CreateShortcut) -> Result<Shortcut> {
    let (written, span) = (&create.address.value, create.address.span);
    refuse_key(written, span)?;
    let secret = create.credential.as_ref().map(|secret| secret.value.to_lowercase());
    let place = job.lake.locate(written, secret.as_deref().map(Key::Secret)).map_err(|error| error.at(span))?;
    if place.root.is_none() && place.path.prefix_matches(&"Tables".into()) {
        let error = Error::new("MLV_INVALID_PATH", "That table is in this lake already.");
        return Err(error.with_help("Give it another name with CREATE VIEW.").at(span));
    }
    // A URL stays as it was written, since it is parsed again, and a local path becomes absolute.
    let address = if written.contains("://") {
        written.clone()
    } else if place.root.is_some() {
        place.name().replace('%', "%25")
    } else {
        place.name()
    };
    let shortcut = Shortcut { id: uuid::Uuid::new_v4().to_string(), address, secret };
    job.pins.follow(&shortcut).await.map_err(|error| error.at(span))?;
    Ok(shortcut)
}

/// For a path in a definition, which must mean the same to whoever refreshes it.
pub(crate) fn check_storable_path(path: &str, span: Span) -> Result<()> {
    if crate::storage::lake_path(path).is_none() && !path.starts_with(['/', '\\']) && !path.contains(':') {
        let message = format!("'{path}' depends on the folder that mlv is run from, so a definition cannot hold it.");
        return Err(Error::new("MLV_INVALID_PATH", message)
            .with_help("Write it in full, or put it under Files/.")
            .at(span));
    }
    refuse_key(path, span)
}

fn refuse_key(address: &str, span: Span) -> Result<()> {
    let error = Error::new(
        "MLV_SECRET_IN_DEFINITION",
        "This address has a query string, which may be a key, and mlv never stores one.",
    );
    let help = "Leave it out, and write CREATE SHORTCUT ... WITH (CREDENTIAL name). The secret of that name is the whole address.";
    if has_key(address) { Err(error.with_help(help).at(span)) } else { Ok(()) }
}
