//! Delta's rules for when a commit that lost a race may take the next version instead.

use crate::actions::Action;
use crate::{Add, Error, Result, Transaction};
use std::collections::HashSet;
use std::sync::Arc;

/// Whether any of these files could hold a row that a statement looked for.
pub type Reads = Arc<dyn Fn(&[Arc<Add>]) -> bool + Send + Sync>;

impl Transaction {
    pub(crate) fn check_compatible(&self, winner: &[Action], version: u64) -> Result<()> {
        self.clash(winner).map_or(Ok(()), |(class, what)| {
            let message = format!("Another writer {what} (version {version}) while this statement ran. Run it again.");
            Err(Error::Conflict { class, message })
        })
    }

    fn clash(&self, winner: &[Action]) -> Option<(&'static str, &'static str)> {
        if winner.iter().any(|action| action.protocol.is_some()) {
            return Some(("DELTA_PROTOCOL_CHANGED", "created the table or changed its protocol"));
        } else if winner.iter().any(|action| action.meta_data.is_some()) {
            return Some(("DELTA_METADATA_CHANGED", "changed the table's definition"));
        } else if self.metadata.is_some() {
            // A new definition may vouch for the rows that it saw, or name its own version.
            return Some(("DELTA_CONCURRENT_WRITE", "wrote to the table"));
        }
        let was_read =
            |files: Vec<Arc<Add>>| !files.is_empty() && self.reads.as_ref().is_some_and(|reads| reads(&files));
        let added = winner.iter().filter_map(|action| action.add.clone().filter(|file| file.data_change));
        if self.reads.is_some() && was_read(added.map(Arc::new).collect()) {
            return Some(("DELTA_CONCURRENT_APPEND", "added rows"));
        }
        let removed: HashSet<_> = winner.iter().filter_map(|action| Some(action.remove.as_ref()?.key())).collect();
        if self.removes.iter().any(|file| removed.contains(&file.key())) {
            return Some(("DELTA_CONCURRENT_DELETE_DELETE", "changed the same files"));
        }
        let files =
            self.base.iter().filter(|_| !removed.is_empty() && self.reads.is_some()).flat_map(|base| base.files());
        if was_read(files.filter(|file| removed.contains(&file.key())).cloned().collect()) {
            return Some(("DELTA_CONCURRENT_DELETE_READ", "removed rows"));
        }
        let apps: HashSet<&str> = self.app_versions.iter().map(|(app, _)| app.as_str()).collect();
        let is_ours = |action: &Action| action.txn.as_ref().is_some_and(|txn| apps.contains(txn.app_id.as_str()));
        winner.iter().any(is_ours).then_some(("DELTA_CONCURRENT_TRANSACTION", "loaded the same files"))
    }
}
