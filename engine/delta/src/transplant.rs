//! A log that holds one version of a table and nothing of its past.

use crate::actions::{Action, to_lines};
use crate::snapshot::Records;
use crate::{Add, Result, Snapshot, Table, checkpoint};
use object_store::ObjectStoreExt;
use object_store::path::Path;
use serde_json::json;
use std::sync::Arc;

pub(crate) const OPERATION: &str = "PUBLISH";

impl Snapshot {
    /// Whether a file's bytes hold nothing but current rows and columns.
    pub fn shows_all_of(&self, file: &Add) -> bool {
        !file.has_deletion_vector() && !self.may_hide_columns()
    }

    /// Writes the log of a copy whose data files are already in place. The copy keeps the id and the
    /// version, so that whatever was computed from this one is known to be current. Gives the log's files.
    pub async fn transplant(
        &self,
        to: Table,
        files: Vec<Add>,
        keeps_transactions: bool,
        now_ms: i64,
    ) -> Result<Vec<Path>> {
        let transactions = if keeps_transactions { self.records.transactions.clone() } else { Arc::default() };
        let mut copy = Self {
            table: to,
            protocol: self.protocol.without_unknown_features(),
            files: files.into_iter().map(Arc::new).collect(),
            records: Records { transactions, ..Records::default() },
            ..self.clone()
        };
        copy.metadata.forget_unknown_features();
        let time = self.committed_at().await?.unwrap_or(now_ms);
        let mut info = json!({ "timestamp": time, "operation": OPERATION, "operationParameters": {}, "engineInfo": crate::transaction::ENGINE });
        info[crate::rows_version::ROWS_VERSION] = self.rows_version().await?.into();
        if copy.metadata.is_on(crate::properties::IN_COMMIT_TIMESTAMPS) {
            info["inCommitTimestamp"] = time.into();
        }
        let mut actions =
            vec![Action { commit_info: Some(serde_json::value::to_raw_value(&info)?), ..Action::default() }];
        let mut files = vec![copy.table.commit_path(copy.version)];
        if copy.version == 0 {
            actions.extend(copy.state_as_actions(now_ms, true));
        } else {
            files.extend(checkpoint::write(&copy, now_ms).await?);
        }
        copy.table.store.put(&files[0], to_lines(&actions)?.into()).await?;
        Ok(files)
    }
}
