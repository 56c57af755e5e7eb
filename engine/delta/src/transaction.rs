//! Commits: the next log file is created only if absent, so exactly one writer takes each version.

use crate::actions::{Action, Remove, Txn, to_lines};
use crate::snapshot::Replay;
use crate::{Add, Error, FileStats, Metadata, Protocol, Result, Snapshot, Table, checkpoint};
use object_store::{ObjectStoreExt, PutMode, PutPayload};
use serde_json::json;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

/// A change to a table, made whole or not at all.
pub struct Transaction {
    table: Table,
    /// The version that the change was planned against; `None` creates the table.
    base: Option<Arc<Snapshot>>,
    operation: &'static str,
    pub parameters: BTreeMap<&'static str, String>,
    pub metrics: BTreeMap<&'static str, String>,
    /// Replaces the table's metadata. The protocol rises as far as it needs.
    pub metadata: Option<Metadata>,
    pub adds: Vec<Add>,
    /// Removes every file of the base.
    pub overwrite: bool,
    /// The new rows were computed from the table's own, so any change to it since is a conflict.
    pub read_table: bool,
    /// Application ids with the versions to record for them.
    pub app_versions: Vec<(String, i64)>,
    fence: bool,
}

impl Transaction {
    pub fn new(table: Table, base: Option<Arc<Snapshot>>, operation: &'static str) -> Self {
        Self {
            table,
            base,
            operation,
            parameters: BTreeMap::new(),
            metrics: BTreeMap::new(),
            metadata: None,
            adds: Vec::new(),
            overwrite: false,
            read_table: false,
            app_versions: Vec::new(),
            fence: false,
        }
    }

    /// A commit after which no engine writes to the table, for the moment before it moves or goes.
    pub fn fence(base: Arc<Snapshot>) -> Self {
        Self { fence: true, read_table: true, ..Self::new(base.table.clone(), Some(base), "FENCE") }
    }

    /// Retries past other writers' commits where Delta's conflict rules allow. Only after
    /// [`Error::Storage`] may a failed commit have landed.
    pub async fn commit(self, now_ms: i64) -> Result<Arc<Snapshot>> {
        let actions = self.actions(now_ms)?;
        let payload = PutPayload::from(to_lines(&actions)?);
        let mut state = Replay::default();
        let mut version = 0;
        if let Some(base) = &self.base {
            self.check_same_table(base).await?;
            (state, version) = (Replay::after(base), base.version + 1);
        }
        loop {
            let path = self.table.commit_path(version);
            match self.table.store.put_opts(&path, payload.clone(), PutMode::Create.into()).await {
                Ok(_) => break,
                Err(object_store::Error::AlreadyExists { .. }) => {
                    let winner = self.table.read_commit(version).await?;
                    self.check_compatible(&winner, version)?;
                    state.apply(winner);
                    version += 1;
                }
                Err(error) => return Err(error.into()),
            }
        }
        state.apply(actions);
        let stamp = self.table.store.head(&self.table.commit_path(version)).await.ok();
        let snapshot = state.finish(self.table, version, stamp.as_ref())?;
        if !self.fence && checkpoint::is_due(&snapshot) {
            // The commit stands without its checkpoint, which only makes later reads quicker.
            checkpoint::write(&snapshot, now_ms).await.ok();
        }
        Ok(Arc::new(snapshot))
    }

    /// A folder that was dropped, and perhaps filled again, has room for any version.
    async fn check_same_table(&self, base: &Arc<Snapshot>) -> Result<()> {
        match self.table.load(Some(base)).await? {
            Some(current) if current.metadata.id == base.metadata.id && current.version >= base.version => Ok(()),
            _ => Err(Error::Conflict {
                class: "DELTA_METADATA_CHANGED",
                message: "The table was dropped or renamed while this statement ran.".into(),
            }),
        }
    }

    fn check_compatible(&self, winner: &[Action], version: u64) -> Result<()> {
        let read_rows = self.overwrite || self.read_table || self.metadata.is_some();
        let apps: HashSet<&str> = self.app_versions.iter().map(|(app, _)| app.as_str()).collect();
        let clash = winner.iter().find_map(|action| match action {
            Action { protocol: Some(_), .. } => Some(("DELTA_PROTOCOL_CHANGED", "created it or changed its protocol")),
            Action { meta_data: Some(_), .. } => Some(("DELTA_METADATA_CHANGED", "changed its definition")),
            Action { add: Some(_), .. } if read_rows => Some(("DELTA_CONCURRENT_APPEND", "added rows")),
            Action { remove: Some(_), .. } if read_rows => Some(("DELTA_CONCURRENT_DELETE_READ", "removed rows")),
            Action { txn: Some(txn), .. } if apps.contains(txn.app_id.as_str()) => {
                Some(("DELTA_CONCURRENT_TRANSACTION", "loaded the same files"))
            }
            _ => None,
        });
        clash.map_or(Ok(()), |(class, what)| {
            let message = format!("Another writer {what} (version {version}) while this statement ran. Run it again.");
            Err(Error::Conflict { class, message })
        })
    }

    fn actions(&self, now_ms: i64) -> Result<Vec<Action>> {
        let base = self.base.as_deref();
        let removed = base.filter(|_| self.overwrite).map(Snapshot::files).unwrap_or_default();
        if let Some(base) = base.filter(|_| !self.fence) {
            base.check_writable()?;
            if !removed.is_empty() && base.metadata.is_on("delta.appendOnly") {
                let message = "The table has delta.appendOnly set, so its rows cannot be replaced.";
                return Err(Error::invalid("DELTA_CANNOT_MODIFY_APPEND_ONLY", message));
            }
        }
        let current = base.map(|base| &base.protocol);
        let protocol = match &self.metadata {
            _ if self.fence => current.map(Protocol::fenced),
            Some(metadata) => Some(Protocol::serving(metadata, &*metadata.schema()?, current)),
            None => None,
        };
        let blank = Action::default;
        let mut actions = vec![Action { commit_info: Some(self.commit_info(now_ms)), ..blank() }];
        actions
            .extend(protocol.filter(|new| Some(new) != current).map(|new| Action { protocol: Some(new), ..blank() }));
        actions.extend(self.metadata.clone().map(|new| Action { meta_data: Some(new), ..blank() }));
        actions.extend(self.app_versions.iter().cloned().map(|(app_id, version)| Action {
            // With no time of its own, no retention setting ever expires it.
            txn: Some(Txn { app_id, version, last_updated: None }),
            ..blank()
        }));
        actions.extend(removed.iter().map(|file| Action { remove: Some(tombstone(file, now_ms)), ..blank() }));
        actions.extend(self.adds.iter().map(|file| Action { add: Some(file.clone()), ..blank() }));
        Ok(actions)
    }

    fn commit_info(&self, now_ms: i64) -> serde_json::Value {
        let rows: u64 = self.adds.iter().filter_map(|file| FileStats::of(file).num_records).sum();
        let bytes: u64 = self.adds.iter().map(|file| file.size).sum();
        let mut metrics = self.metrics.clone();
        metrics.extend([
            ("numFiles", self.adds.len().to_string()),
            ("numOutputRows", rows.to_string()),
            ("numOutputBytes", bytes.to_string()),
        ]);
        json!({
            "timestamp": now_ms,
            "operation": self.operation,
            "operationParameters": self.parameters,
            "readVersion": self.base.as_ref().map(|base| base.version),
            "isolationLevel": "Serializable",
            "isBlindAppend": !self.overwrite && !self.read_table,
            "operationMetrics": metrics,
            "engineInfo": concat!("mlv/", env!("CARGO_PKG_VERSION")),
            "txnId": uuid::Uuid::new_v4().to_string(),
        })
    }
}

fn tombstone(file: &Add, now_ms: i64) -> Remove {
    Remove {
        path: file.path.clone(),
        deletion_timestamp: Some(now_ms),
        data_change: true,
        extended_file_metadata: Some(true),
        partition_values: Some(file.partition_values.clone()),
        size: Some(file.size),
        deletion_vector: file.deletion_vector.clone(),
    }
}
