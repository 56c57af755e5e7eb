//! Commits: the next log file is created only if absent, so exactly one writer takes each version.

use crate::actions::{Action, Remove, Txn, to_lines};
use crate::properties::IN_COMMIT_TIMESTAMPS;
use crate::snapshot::Replay;
use crate::{Add, Error, Metadata, Protocol, Reads, Result, Snapshot, Table, checkpoint};
use object_store::{ObjectStoreExt, PutMode};
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A change to a table, made whole or not at all.
pub struct Transaction {
    table: Table,
    /// The version that the change was planned against; `None` creates the table.
    pub(crate) base: Option<Arc<Snapshot>>,
    pub operation: &'static str,
    pub parameters: BTreeMap<&'static str, String>,
    pub metrics: BTreeMap<&'static str, u64>,
    /// Replaces the table's metadata. The protocol rises as far as it needs.
    pub metadata: Option<Metadata>,
    pub adds: Vec<Add>,
    pub removes: Vec<Arc<Add>>,
    pub change_files: Vec<Add>,
    /// False where rows only move between files.
    pub changes_rows: bool,
    /// `None` if the change does not depend on the table's rows.
    pub reads: Option<Reads>,
    /// Application ids with the versions to record for them.
    pub app_versions: Vec<(String, i64)>,
    id: String,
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
            removes: Vec::new(),
            change_files: Vec::new(),
            changes_rows: true,
            reads: None,
            app_versions: Vec::new(),
            id: uuid::Uuid::new_v4().to_string(),
            fence: false,
        }
    }

    /// A commit after which no engine writes to the table, for the moment before it moves or goes.
    pub fn fence(base: Arc<Snapshot>) -> Self {
        Self { fence: true, ..Self::new(base.table.clone(), Some(base), "FENCE") }
    }

    /// Makes any change to the table's rows since the base a conflict.
    pub fn read_whole_table(&mut self) {
        self.reads = Some(Arc::new(|_| true));
    }

    pub fn remove_all_rows(&mut self) {
        self.removes = self.base.iter().flat_map(|base| base.files()).cloned().collect();
        self.read_whole_table();
    }

    /// Retries past other writers' commits where Delta's conflict rules allow. Only after
    /// [`Error::Storage`] may a failed commit have landed.
    pub async fn commit(mut self, now_ms: i64) -> Result<Arc<Snapshot>> {
        self.check_allowed()?;
        let (mut state, mut time) = (Replay::default(), now_ms);
        if let Some(base) = self.base.clone() {
            self.check_same_table(&base).await?;
            let must_follow = base.metadata.is_on(IN_COMMIT_TIMESTAMPS) || self.starts_in_commit_timestamps();
            let before = if must_follow { base.committed_at().await? } else { base.timestamp };
            (state, time) = (Replay::after(&base), time_after(before, now_ms));
            self.note_in_commit_timestamps(base.version + 1, time);
            if !self.changes_rows {
                state.rows_version = Some(base.rows_version().await?);
            }
        }
        let mut actions = self.actions(now_ms)?;
        loop {
            actions[0].commit_info =
                Some(serde_json::value::to_raw_value(&self.commit_info(time, state.rows_version))?);
            let Some(winner) = self.try_version(state.next, &actions).await? else { break };
            self.check_compatible(&winner.actions, state.next)?;
            time = time_after(Some(winner.commit(state.next).timestamp), time);
            state.apply(winner);
        }
        let file = self.table.store.head(&self.table.commit_path(state.next)).await.ok();
        state.commit(actions, file);
        let snapshot = state.finish(&self.table)?;
        if self.fence || !checkpoint::is_due(&snapshot) {
            return Ok(snapshot);
        }
        // The commit stands without its checkpoint, which only makes later reads quicker.
        Ok(snapshot.checkpointed(now_ms).await.unwrap_or(snapshot))
    }

    /// Gives the other writer's commit, if one has the version.
    async fn try_version(&self, version: u64, actions: &[Action]) -> Result<Option<crate::log::Entry>> {
        let (path, payload) = (self.table.commit_path(version), to_lines(actions)?.into());
        let Err(error) = self.table.store.put_opts(&path, payload, PutMode::Create.into()).await else {
            return Ok(None);
        };
        // The write may have landed although its answer was lost, and a retry then finds the version taken.
        match self.table.entry(version).await {
            Ok(Some(entry)) => Ok((entry.commit(version).info["txnId"] != *self.id).then_some(entry)),
            _ => Err(error.into()),
        }
    }

    fn check_allowed(&self) -> Result<()> {
        let Some(base) = self.base.as_ref().filter(|_| !self.fence) else { return Ok(()) };
        base.check_writable()?;
        if self.changes_rows && !self.removes.is_empty() { base.check_removable() } else { Ok(()) }
    }

    async fn check_same_table(&self, base: &Arc<Snapshot>) -> Result<()> {
        if base.is_still_stored().await? {
            return Ok(());
        }
        let is_same = |now: &Arc<Snapshot>| now.metadata.id == base.metadata.id && now.version >= base.version;
        let (class, what) = match self.table.load(None).await?.filter(is_same) {
            None => ("DELTA_METADATA_CHANGED", "dropped or renamed"),
            // A clean-up has freed the next version's name, and no reader would see a commit that took it.
            Some(now) if now.version > base.version && self.table.entry(base.version + 1).await?.is_none() => {
                ("DELTA_CONCURRENT_WRITE", "written to, and its log cleaned up,")
            }
            Some(_) => return Ok(()),
        };
        Err(Error::Conflict { class, message: format!("The table was {what} while this statement ran.") })
    }

    fn has_in_commit_timestamps(&self) -> bool {
        let metadata = self.metadata.as_ref().or(self.base.as_ref().map(|base| &base.metadata));
        metadata.is_some_and(|metadata| metadata.is_on(IN_COMMIT_TIMESTAMPS))
    }

    fn starts_in_commit_timestamps(&self) -> bool {
        self.has_in_commit_timestamps()
            && self.base.as_ref().is_some_and(|base| !base.metadata.is_on(IN_COMMIT_TIMESTAMPS))
    }

    /// Readers must be told from which version on the timestamps are there.
    fn note_in_commit_timestamps(&mut self, version: u64, time: i64) {
        let (starts, is_on) = (self.starts_in_commit_timestamps(), self.has_in_commit_timestamps());
        let (Some(metadata), Some(base)) = (&mut self.metadata, &self.base) else { return };
        for (suffix, value) in [("Version", version.to_string()), ("Timestamp", time.to_string())] {
            let key = format!("delta.inCommitTimestampEnablement{suffix}");
            let kept = base.metadata.configuration.get(&key).filter(|_| is_on).cloned();
            match if starts { Some(value) } else { kept } {
                Some(value) => metadata.configuration.insert(key, value),
                None => metadata.configuration.remove(&key),
            };
        }
    }

    /// The first is left blank for the `commitInfo`.
    fn actions(&self, now_ms: i64) -> Result<Vec<Action>> {
        let current = self.base.as_ref().map(|base| &base.protocol);
        let protocol = match &self.metadata {
            _ if self.fence => current.map(Protocol::fenced),
            Some(metadata) => {
                let schema = metadata.schema()?;
                metadata.check_change_columns(&schema)?;
                Some(Protocol::serving(metadata, &schema, current))
            }
            None => None,
        };
        let (blank, data_change) = (Action::default, self.changes_rows);
        let mut actions = vec![blank()];
        actions
            .extend(protocol.filter(|new| Some(new) != current).map(|new| Action { protocol: Some(new), ..blank() }));
        actions.extend(self.metadata.clone().map(|new| Action { meta_data: Some(new.into()), ..blank() }));
        actions.extend(self.app_versions.iter().cloned().map(|(app_id, version)| Action {
            // With no time of its own, no retention setting ever expires it.
            txn: Some(Txn { app_id, version, last_updated: None }),
            ..blank()
        }));
        actions.extend(
            self.removes.iter().map(|file| Action { remove: Some(Remove::of(file, now_ms, data_change)), ..blank() }),
        );
        actions
            .extend(self.adds.iter().map(|file| Action { add: Some(Add { data_change, ..file.clone() }), ..blank() }));
        let recorded = self.change_files.iter().map(|file| Add { data_change: false, stats: None, ..file.clone() });
        actions.extend(recorded.map(|file| Action { cdc: Some(file.into()), ..blank() }));
        Ok(actions)
    }

    fn commit_info(&self, time: i64, rows_version: Option<u64>) -> serde_json::Value {
        let metrics: BTreeMap<_, _> = self.metrics.iter().map(|(name, count)| (name, count.to_string())).collect();
        let mut info = json!({
            "timestamp": time,
            "operation": self.operation,
            "operationParameters": self.parameters,
            "readVersion": self.base.as_ref().map(|base| base.version),
            "isolationLevel": if self.changes_rows { "Serializable" } else { "SnapshotIsolation" },
            "isBlindAppend": self.reads.is_none() && self.removes.is_empty(),
            "operationMetrics": metrics,
            "engineInfo": ENGINE,
            "txnId": self.id,
        });
        if self.has_in_commit_timestamps() {
            info["inCommitTimestamp"] = time.into();
        }
        if !self.changes_rows {
            info[crate::rows_version::ROWS_VERSION] = rows_version.into();
        }
        info
    }
}

pub(crate) const ENGINE: &str = concat!("mlv/", env!("CARGO_PKG_VERSION"));

/// Commit times only rise, so that each time names one version.
fn time_after(before: Option<i64>, now_ms: i64) -> i64 {
    before.map_or(now_ms, |before| now_ms.max(before.saturating_add(1)))
}
