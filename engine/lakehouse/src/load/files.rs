//! The lake's `Files/` folder: putting files in it, and choosing those that a load reads.

use super::options::Options;
use crate::catalog::{Lake, found};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::storage::{Key, Place, lake_path};
use bytes::Bytes;
use futures::TryStreamExt;
use globset::{Glob, GlobBuilder};
use itertools::Itertools;
use mlv_delta::NULL_PARTITION;
use mlv_spark::ast::{Credential, FileSelection, Ident};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use std::sync::Arc;

pub(crate) const FILES: &str = "Files";
pub(super) const NO_FILES: &str = "COPY_INTO_SOURCE_SCHEMA_INFERENCE_FAILED";
const MAX_WHOLE_BYTES: u64 = 1 << 30;

#[derive(Debug, Clone)]
pub(super) struct SourceFile {
    pub store: Arc<dyn ObjectStore>,
    pub meta: ObjectMeta,
    /// The same for every spelling of its path.
    pub name: String,
    /// From the `column=value` folders between the source and the file.
    pub partition: Vec<(String, Option<String>)>,
}

impl SourceFile {
    pub fn corrupt(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(super::corruption::UNREADABLE, format!("{}: {cause}", self.name))
    }

    /// For the formats that cannot be read a piece at a time.
    pub async fn whole(&self) -> Result<Bytes> {
        if self.meta.size > MAX_WHOLE_BYTES {
            bail!("MLV_LIMIT", "{}: A file of this format can have up to 1 GiB.", self.name);
        }
        Ok(self.store.get_range(&self.meta.location, 0..self.meta.size).await?)
    }

    /// The same file to whoever reads its name, with other contents.
    pub async fn holding(&self, bytes: Bytes) -> Result<Self> {
        let (store, location) = (Arc::new(object_store::memory::InMemory::new()), Path::from("contents"));
        let meta = ObjectMeta { size: bytes.len() as u64, location, ..self.meta.clone() };
        store.put(&meta.location, bytes.into()).await?;
        Ok(Self { store, meta, ..self.clone() })
    }
}

/// Databricks' names for temporary keys, as `object_store` spells them.
fn key_of(credential: &Credential) -> Result<Key<'_>> {
    let pairs = match credential {
        Credential::Named(name) => return Ok(Key::Secret(name)),
        Credential::Given(pairs) => pairs,
    };
    let setting = |mlv_spark::ast::Property { key, value }: &mlv_spark::ast::Property| {
        Ok(match key.value.to_uppercase().as_str() {
            "AWS_ACCESS_KEY" => format!("aws_access_key_id={value}"),
            "AWS_SECRET_KEY" => format!("aws_secret_access_key={value}"),
            "AWS_SESSION_TOKEN" => format!("aws_session_token={value}"),
            "AZURE_SAS_TOKEN" => value.trim_start_matches('?').to_owned(),
            _ => {
                bail!(key.span => "COPY_INTO_CREDENTIALS_REQUIRED", "CREDENTIAL takes AWS_ACCESS_KEY, AWS_SECRET_KEY and AWS_SESSION_TOKEN, or AZURE_SAS_TOKEN.")
            }
        })
    };
    Ok(Key::Given(pairs.iter().map(setting).collect::<Result<Vec<_>>>()?.join("&")))
}

fn file_path(text: &str) -> Result<Path> {
    match lake_path(text).transpose()?.filter(|path| path.prefix_matches(&FILES.into()) && path.parts_count() > 1) {
        Some(path) => Ok(path),
        None => bail!(
            "MLV_INVALID_PATH",
            "'{text}' names no file under the lake's {FILES}/ folder. Write a path such as '{FILES}/orders/1.csv'."
        ),
    }
}

pub(crate) async fn put_file(lake: &Lake, path: &str, bytes: Bytes) -> Result<()> {
    let path = file_path(path)?;
    lake.ensure_exists().await?;
    lake.store.put(&path, bytes.into()).await?;
    Ok(())
}

pub(crate) async fn delete_file(lake: &Lake, path: &str) -> Result<()> {
    lake.delete(vec![file_path(path)?]).await
}

pub(super) async fn select(job: &Job, selection: &FileSelection, options: &Options) -> Result<Vec<SourceFile>> {
    let Ident { value: written, span } = &selection.path;
    let place = job
        .lake
        .locate(written, selection.credential.as_ref().map(key_of).transpose()?)
        .map_err(|error| error.at(*span))?;
    let source = &place.path;
    let source_file = |meta: ObjectMeta, partition| SourceFile {
        store: place.store.clone(),
        name: place.name_of(&meta.location),
        meta,
        partition,
    };
    let is_in_time = |meta: &ObjectMeta| {
        (options.modified.0.saturating_add(1)..options.modified.1).contains(&meta.last_modified.timestamp_micros())
    };
    if !selection.files.is_empty() {
        let heads: Vec<_> = selection.files.iter().map(|name| named(&place, name)).collect();
        let metas = crate::catalog::in_parallel(heads).await.into_iter().collect::<Result<Vec<_>>>()?;
        let file = |meta: ObjectMeta| {
            let partition = partition(meta.location.as_ref().strip_prefix(source.as_ref()).unwrap_or_default());
            source_file(meta, if options.recursive { Vec::new() } else { partition })
        };
        return Ok(metas.into_iter().unique_by(|meta| meta.location.clone()).filter(is_in_time).map(file).collect());
    }
    if let Some(meta) = found(place.store.head(source).await)? {
        return Ok(Vec::from_iter(is_in_time(&meta).then(|| source_file(meta, Vec::new()))));
    }
    let candidates = in_folder(job, &place, selection, options).await?;
    let file = |(path, meta): (String, ObjectMeta)| {
        source_file(meta, if options.recursive { Vec::new() } else { partition(&path) })
    };
    Ok(candidates.into_iter().filter(|(_, meta)| is_in_time(meta)).map(file).collect())
}

/// The files that a folder or a glob gives, each with its path below the folder.
async fn in_folder(
    job: &Job,
    place: &Place,
    selection: &FileSelection,
    options: &Options,
) -> Result<Vec<(String, ObjectMeta)>> {
    let (source, span) = (&place.path, &selection.path.span);
    let folder = before_glob(place).await;
    let shown = place.name_of(&folder);
    let glob = source.as_ref()[folder.as_ref().len()..].trim_start_matches('/');
    let glob = (!glob.is_empty()).then(|| Ident { value: glob.to_owned(), span: *span });
    let pattern = match (&glob, &selection.pattern) {
        (Some(glob), Some(pattern)) => {
            Some(Ident { value: format!("{}/{}", glob.value, pattern.value), span: pattern.span })
        }
        (glob, pattern) => glob.clone().or(pattern.clone()),
    };
    let mut listed: Vec<ObjectMeta> = match place.store.list(Some(&folder)).try_collect().await {
        Err(object_store::Error::NotSupported { .. }) => {
            bail!(*span => "PATH_NOT_FOUND", "There is no file {}. A web host cannot list a folder, so name each with FILES.", place.name())
        }
        listed => listed?,
    };
    listed.sort_by(|a, b| a.location.cmp(&b.location));
    if listed.iter().any(|file| file.location.parts().any(|part| part.as_ref() == "_delta_log")) {
        bail!(*span => "COPY_INTO_SOURCE_FILE_FORMAT_NOT_SUPPORTED", "{shown} holds a Delta table, whose files include old rows. Query it as delta.`path`.");
    }
    let relative =
        |file: &ObjectMeta| file.location.as_ref()[folder.as_ref().len()..].trim_start_matches('/').to_owned();
    let mut candidates: Vec<(String, ObjectMeta)> = listed.into_iter().map(|file| (relative(&file), file)).collect();
    candidates.retain(|(path, _)| !path.split('/').any(is_hidden));
    if let Some(filter) = &options.name_filter {
        let names = matcher(&Ident { value: filter.clone(), span: *span })?;
        candidates.retain(|(path, _)| names.is_match(path.rsplit('/').next().unwrap_or_default()));
    }
    let in_subfolders = candidates.len();
    match &pattern {
        Some(pattern) => keep_matching(pattern, &mut candidates)?,
        None if options.recursive => {}
        None => candidates.retain(|(path, _)| path.split('/').rev().skip(1).all(|folder| folder.contains('='))),
    }
    let left_out = (in_subfolders - candidates.len()) as u64;
    if pattern.is_none() && left_out > 0 {
        let files = crate::statements::counted(left_out, "file");
        job.notice(format!(
            "Left out {files} in folders below {shown}. FORMAT_OPTIONS ('recursiveFileLookup' = 'true') loads them."
        ));
    }
    if candidates.is_empty() {
        let matching = pattern.map(|pattern| format!(" that match '{}'", pattern.value)).unwrap_or_default();
        return Err(Error::new(NO_FILES, format!("There are no files in {shown}{matching}.")).at(*span));
    }
    Ok(candidates)
}

/// A source may end in a glob, as in 'Files/orders/*.csv'. Brackets are common in names, so they start one only where
/// no folder is called so.
async fn before_glob(place: &Place) -> Path {
    let parts: Vec<_> = place.path.parts().collect();
    for (at, part) in parts.iter().enumerate() {
        let name: &str = part.as_ref();
        let mut is_glob = name.contains(['*', '?', '{']);
        if !is_glob && name.contains('[') && Glob::new(name).is_ok() {
            let folder: Path = parts[..=at].iter().cloned().collect();
            // A store that cannot list says so when the files are listed.
            is_glob = matches!(place.store.list(Some(&folder)).try_next().await, Ok(None));
        }
        if is_glob {
            return parts[..at].iter().cloned().collect();
        }
    }
    place.path.clone()
}

/// Markers such as `_SUCCESS`, and the lock files that a spreadsheet keeps beside an open one.
fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with("~$") || (name.starts_with('_') && !name.contains('='))
}

/// Found without a listing, which a web host cannot give.
async fn named(folder: &Place, Ident { value, span }: &Ident) -> Result<ObjectMeta> {
    let path = crate::storage::tidy(&format!("{}/{value}", folder.path));
    let path = path.ok_or_else(|| {
        Error::new("MLV_INVALID_PATH", format!("'{value}' is not a path under the source.")).at(*span)
    })?;
    found(folder.store.head(&path).await)?
        .ok_or_else(|| Error::new("PATH_NOT_FOUND", format!("There is no file {}.", folder.name_of(&path))).at(*span))
}

fn matcher(pattern: &Ident) -> Result<globset::GlobMatcher> {
    let glob = GlobBuilder::new(pattern.value.trim_matches('/')).literal_separator(true).backslash_escape(true).build();
    Ok(glob
        .map_err(|error| {
            Error::new("MLV_INVALID_PATH", format!("The pattern is not a glob: {error}")).at(pattern.span)
        })?
        .compile_matcher())
}

/// A pattern that matches a folder takes the files directly in it, as in Spark.
fn keep_matching(pattern: &Ident, candidates: &mut Vec<(String, ObjectMeta)>) -> Result<()> {
    let matcher = matcher(pattern)?;
    candidates.retain(|(path, _)| {
        matcher.is_match(path) || path.rsplit_once('/').is_some_and(|(folder, _)| matcher.is_match(folder))
    });
    Ok(())
}

fn partition(relative_path: &str) -> Vec<(String, Option<String>)> {
    let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let folders = relative_path.rsplit_once('/').map_or("", |(folders, _)| folders).split('/');
    let pairs = folders.filter_map(|folder| folder.split_once('='));
    pairs.map(|(column, value)| (decode(column), (value != NULL_PARTITION).then(|| decode(value)))).collect()
}
