//! The last version that changed a table's rows or columns. Compaction and vacuums make later ones that do not.

use crate::actions::Action;
use crate::{Result, Snapshot};

/// In the `commitInfo` of a commit that changes no rows, it holds that version, which the log may since have lost.
pub(crate) const ROWS_VERSION: &str = "mlvRowsVersion";

/// What one commit says of it, if anything.
pub(crate) fn stated_by(version: u64, actions: &[Action]) -> Option<u64> {
    let changes_rows = |action: &Action| {
        action.add.as_ref().is_some_and(|file| file.data_change)
            || action.remove.as_ref().is_some_and(|file| file.data_change)
    };
    if actions.iter().any(changes_rows) {
        return Some(version);
    }
    // A view's refresh may store its new state and no row, and then it says so.
    let stated = actions.iter().find_map(Action::info).and_then(|info| info[ROWS_VERSION].as_u64());
    stated
        .filter(|stated| *stated <= version)
        .or(actions.iter().any(|action| action.meta_data.is_some()).then_some(version))
}

impl Snapshot {
    /// Every version from this one on has the same rows.
    pub async fn rows_version(&self) -> Result<u64> {
        if let Some(known) = self.rows_version {
            return Ok(known);
        }
        for version in (0..=self.version).rev() {
            let Some(entry) = self.table.entry(version).await? else { return Ok(version) };
            if let Some(stated) = stated_by(version, &entry.actions) {
                return Ok(stated);
            }
        }
        Ok(0)
    }
}
