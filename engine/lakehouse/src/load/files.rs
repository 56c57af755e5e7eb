//! The lake's `Files/` folder: putting files in it, and choosing those that a load reads.

use super::options::Options;
use crate::catalog::{Lake, found};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::storage::lake_path;
use bytes::Bytes;
use futures::TryStreamExt;
use globset::GlobBuilder;
use mlv_spark::ast::{CopyInto, Ident};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use std::sync::Arc;

pub(crate) const FILES: &str = "Files";
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Debug, Clone)]
pub(super) struct SourceFile {
    pub store: Arc<dyn ObjectStore>,
    pub meta: ObjectMeta,
    /// The same for every spelling of its path.
    pub name: String,
    /// From the `column=value` folders between the source and the file.
    pub partition: Vec<(String, Option<String>)>,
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

pub(super) async fn select(job: &Job, copy: &CopyInto, options: &Options) -> Result<Vec<SourceFile>> {
    let Ident { value: written, span } = &copy.source;
    let place = job.lake.locate(written, None).map_err(|error| error.at(*span))?;
    let source = &place.path;
    let source_file = |meta: ObjectMeta, partition| SourceFile {
        store: place.store.clone(),
        name: place.name_of(&meta.location),
        meta,
        partition,
    };
    if let Some(meta) = found(place.store.head(source).await)? {
        return Ok(vec![source_file(meta, Vec::new())]);
    }
    // A source may end in a glob, as in 'Files/orders/*.csv'.
    let folder: Path = source.parts().take_while(|part| !part.as_ref().contains(['*', '?', '{'])).collect();
    let glob = source.as_ref()[folder.as_ref().len()..]
        .strip_prefix('/')
        .map(|glob| Ident { value: glob.to_owned(), span: *span });
    let pattern = match (&glob, &copy.pattern) {
        (Some(glob), Some(pattern)) => {
            Some(Ident { value: format!("{}/{}", glob.value, pattern.value), span: pattern.span })
        }
        (glob, pattern) => glob.clone().or(pattern.clone()),
    };
    let mut listed: Vec<ObjectMeta> = place.store.list(Some(&folder)).try_collect().await?;
    listed.sort_by(|a, b| a.location.cmp(&b.location));
    if listed.iter().any(|file| file.location.parts().any(|part| part.as_ref() == "_delta_log")) {
        bail!(*span => "COPY_INTO_SOURCE_FILE_FORMAT_NOT_SUPPORTED", "{folder} holds a Delta table, whose files include old rows. Move it under Tables/ and query it.");
    }
    let relative =
        |file: &ObjectMeta| file.location.as_ref()[folder.as_ref().len()..].trim_start_matches('/').to_owned();
    let mut candidates: Vec<(String, ObjectMeta)> = listed.into_iter().map(|file| (relative(&file), file)).collect();
    if !copy.files.is_empty() {
        candidates = named(&copy.files, &folder, &candidates)?;
    } else {
        candidates.retain(|(path, _)| !path.split('/').any(is_hidden));
        let in_subfolders = candidates.len();
        match &pattern {
            Some(pattern) => keep_matching(pattern, &mut candidates)?,
            None if options.recursive => {}
            None => candidates.retain(|(path, _)| path.split('/').rev().skip(1).all(|folder| folder.contains('='))),
        }
        let left_out = (in_subfolders - candidates.len()) as u64;
        if pattern.is_none() && left_out > 0 {
            let files = crate::statements::counted(left_out, "file");
            job.notice(format!("Left out {files} in folders below {folder}. FORMAT_OPTIONS ('recursiveFileLookup' = 'true') loads them."));
        }
    }
    if candidates.is_empty() {
        let matching = pattern.map(|pattern| format!(" that match '{}'", pattern.value)).unwrap_or_default();
        bail!(*span => "COPY_INTO_SOURCE_SCHEMA_INFERENCE_FAILED", "There are no files in {folder}{matching}.");
    }
    let file = |(path, meta): (String, ObjectMeta)| {
        source_file(meta, if options.recursive { Vec::new() } else { partition(&path) })
    };
    Ok(candidates.into_iter().map(file).collect())
}

/// Markers such as `_SUCCESS`, and the lock files that a spreadsheet keeps beside an open one.
fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with("~$") || (name.starts_with('_') && !name.contains('='))
}

fn named(names: &[Ident], folder: &Path, candidates: &[(String, ObjectMeta)]) -> Result<Vec<(String, ObjectMeta)>> {
    let mut chosen = std::collections::BTreeMap::new();
    for Ident { value, span } in names {
        let wanted = crate::storage::tidy(&format!("{folder}/{value}")).unwrap_or_default();
        let Ok(at) = candidates.binary_search_by(|(_, file)| file.location.cmp(&wanted)) else {
            let error = Error::new("PATH_NOT_FOUND", format!("There is no file {wanted}."));
            return Err(error.suggesting(value, candidates.iter().map(|(path, _)| path.as_str())).at(*span));
        };
        chosen.insert(at, candidates[at].clone());
    }
    Ok(chosen.into_values().collect())
}

/// A pattern that matches a folder takes the files directly in it, as in Spark.
fn keep_matching(pattern: &Ident, candidates: &mut Vec<(String, ObjectMeta)>) -> Result<()> {
    let glob = GlobBuilder::new(pattern.value.trim_matches('/')).literal_separator(true).backslash_escape(true).build();
    let glob = glob.map_err(|error| {
        Error::new("MLV_INVALID_PATH", format!("The pattern is not a glob: {error}")).at(pattern.span)
    })?;
    let matcher = glob.compile_matcher();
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
