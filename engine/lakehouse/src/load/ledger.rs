//! Which files a table has loaded. The commit that adds a file's rows also records it, in a `txn` action.

use super::MAX_NAMED_FILES;
use super::files::SourceFile;
use itertools::Itertools;
use mlv_delta::{Metadata, Snapshot};

/// Part of every file's id. Delta cannot take a `txn` action back, so a replaced table gets new ids.
const LOAD_EPOCH: &str = "mlv.load.epoch";
const ID_PREFIX: &str = "mlv.load/";
/// In the place of a stamp, for a file whose rows have been taken back.
const NOT_LOADED: i64 = -1;
const SIZE_BITS: u32 = 20;

pub(crate) fn forget_loaded_files(metadata: &mut Metadata) {
    metadata.configuration.insert(LOAD_EPOCH.into(), uuid::Uuid::new_v4().simple().to_string());
}

/// What makes the record of loaded files agree with an earlier version's.
pub(crate) fn records_to_restore(now: &Snapshot, then: &Snapshot) -> Vec<(String, i64)> {
    let records = now
        .app_ids()
        .filter(|id| id.starts_with(ID_PREFIX))
        .map(|id| (id.clone(), then.app_version(id).unwrap_or(NOT_LOADED)));
    records.filter(|(id, stamp)| now.app_version(id) != Some(*stamp)).collect()
}

/// A file's id, and a stamp of its time and size that shows a later change without the file being read.
pub(super) fn record(metadata: &Metadata, file: &SourceFile) -> (String, i64) {
    let epoch = metadata.configuration.get(LOAD_EPOCH).map_or("0", String::as_str);
    // Stores in the cloud give a file's time to the second in some answers and more finely in others.
    let time = file.meta.last_modified.timestamp_millis()
        / if file.name.contains("://") && !file.name.starts_with("file") { 1000 } else { 1 };
    (
        format!("{ID_PREFIX}{epoch}/{}", file.name),
        (time << SIZE_BITS | (file.meta.size % (1 << SIZE_BITS)) as i64) & i64::MAX,
    )
}

/// Gives a notice if any of them has changed since, or may have.
pub(super) fn leave_out_loaded(table: &Snapshot, files: &mut Vec<SourceFile>) -> Option<String> {
    let (mut resized, mut touched) = (Vec::new(), Vec::new());
    files.retain(|file| {
        let (id, stamp) = record(&table.metadata, file);
        let then = table.app_version(&id).filter(|then| *then != NOT_LOADED);
        match then.map(|then| then ^ stamp) {
            None | Some(0) => {}
            Some(difference) if difference.trailing_zeros() < SIZE_BITS => resized.push(file.name.clone()),
            Some(_) => touched.push(file.name.clone()),
        }
        then.is_none()
    });
    let sentence = |(what, names): (&str, Vec<String>)| {
        let more = names
            .len()
            .checked_sub(MAX_NAMED_FILES + 1)
            .map(|more| format!(" and {} more", more + 1))
            .unwrap_or_default();
        (!names.is_empty()).then(|| {
            format!(
                "Skipped, although {what} since it was loaded: {}{more}.",
                names.iter().take(MAX_NAMED_FILES).join(", ")
            )
        })
    };
    let notice =
        [("changed", resized), ("changed or merely copied", touched)].into_iter().filter_map(sentence).join(" ");
    (!notice.is_empty()).then_some(notice)
}
