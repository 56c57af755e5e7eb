//! Versions and times in SQL, as versions of a table.

use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::planning::Sources;
use crate::rows::Listing;
use crate::scan::ChangeScan;
use crate::views::Difference;
use arrow::array::RecordBatch;
use datafusion::common::ScalarValue;
use itertools::Itertools;
use mlv_delta::{Commit, Snapshot};
use mlv_spark::RowSource;
use mlv_spark::ast::{AsOf, Expr};
use mlv_spark::{Context, Type};
use object_store::ObjectStoreExt;
use serde_json::{Map, Value};
use std::sync::Arc;

/// Which commit a time between two stands for, and what a time after the last one does.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rounding {
    /// A later time is refused, since the same query would give other rows after the next commit.
    Back,
    BackOrLatest,
    Forward,
}

pub(crate) struct Past<'a> {
    pub job: &'a Job,
    pub context: &'a Context,
    pub latest: &'a Arc<Snapshot>,
}

impl Past<'_> {
    pub async fn snapshot(&self, as_of: &AsOf, rounding: Rounding) -> Result<Arc<Snapshot>> {
        let found = async { Ok(self.latest.at_version(self.version(as_of, rounding).await?).await?) };
        found.await.map_err(|error: Error| error.at(as_of.value.span))
    }

    /// `bounds` are a start and perhaps an end, each a version or a time.
    pub async fn changes(&self, bounds: &[Expr]) -> Result<ChangeScan> {
        let (start, end) = match bounds {
            [start] => (start, None),
            [start, end] => (start, Some(end)),
            _ => bail!(
                "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
                "`table_changes` takes a table's name, a first version or time, and perhaps a last."
            ),
        };
        let first = self.version(&self.bound(start)?, Rounding::Forward).await?;
        let last = match end {
            Some(end) => self.version(&self.bound(end)?, Rounding::BackOrLatest).await?.min(self.latest.version),
            None => self.latest.version,
        };
        if first > last {
            bail!("DELTA_INVALID_CDC_RANGE", "The changes would start at version {first}, after they end at {last}.");
        }
        let end = self.latest.at_version(last).await?;
        // Columns added since then show as NULL, so that every range has the table's columns.
        let seen_by = if self.latest.schema.extends(&end.schema) { self.latest } else { &end };
        ChangeScan::new(seen_by, seen_by.change_feed(first..=last).await?)
    }

    /// `bounds` are the earlier version or time, and perhaps the later one.
    pub async fn difference(&self, bounds: &[Expr]) -> Result<Arc<dyn RowSource>> {
        let at = async |value: &Expr| self.snapshot(&self.bound(value)?, Rounding::BackOrLatest).await;
        let (old, new) = match bounds {
            [old] => (at(old).await?, self.latest.clone()),
            [old, new] => (at(old).await?, at(new).await?),
            _ => bail!(
                "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
                "`table_diff` takes a table's name, a version or time, and perhaps another."
            ),
        };
        Difference::between(self.job, &old, &new, false).await?.provider()
    }

    /// A row for each action in one commit, which is the newest unless a version or a time is given.
    pub async fn log(&self, commit: &[Expr]) -> Result<RecordBatch> {
        let version = match commit {
            [] => self.latest.version,
            [value] => self.version(&self.bound(value)?, Rounding::BackOrLatest).await?,
            _ => bail!(
                "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
                "`table_log` takes a table's name, and perhaps a version or time."
            ),
        };
        let table = &self.latest.table;
        let Some(file) = crate::catalog::found(table.store.get(&table.commit_path(version)).await)? else {
            bail!(
                "DELTA_VERSION_NOT_FOUND",
                "The log has no version {version}. The newest is {}.",
                self.latest.version
            );
        };
        let bytes = file.bytes().await?;
        let lines = serde_json::Deserializer::from_slice(&bytes).into_iter::<Map<String, Value>>();
        let actions: Vec<(String, Value)> = lines.flatten_ok().try_collect()?;
        let rows = |entry: &Value| serde_json::from_str::<Value>(entry["stats"].as_str()?).ok()?["numRecords"].as_u64();
        Listing::of(&actions)
            .column("action", |(action, _)| action.clone())
            .column("path", |(_, entry)| entry["path"].as_str().map(str::to_owned))
            .column("bytes", |(_, entry)| entry["size"].as_u64())
            .column("rows", |(_, entry)| rows(entry))
            .column("entry", |(_, entry)| entry.to_string())
            .finish()
    }

    fn bound(&self, value: &Expr) -> Result<AsOf> {
        Ok(AsOf { is_version: self.constant(value, None)?.1.is_integral(), value: value.clone() })
    }

    fn constant(&self, value: &Expr, ty: Option<&Type>) -> Result<(ScalarValue, Type)> {
        Ok(Sources::default().resolver(self.job, self.context).constant(value, ty)?)
    }

    async fn version(&self, as_of: &AsOf, rounding: Rounding) -> Result<u64> {
        let (ty, given) =
            (if as_of.is_version { Type::Long } else { Type::Timestamp }, self.constant(&as_of.value, None)?.1);
        let is_fit = given == Type::String || if as_of.is_version { given.is_integral() } else { given.is_datetime() };
        let micros = match self.constant(&as_of.value, Some(&ty))?.0 {
            ScalarValue::Int64(Some(version @ 0..)) if is_fit => return Ok(version as u64),
            ScalarValue::TimestampMicrosecond(Some(micros), _) if is_fit => micros,
            _ if as_of.is_version => bail!("INVALID_TIME_TRAVEL_SPEC", "A version is a whole number from 0."),
            _ => bail!(
                "INVALID_TIME_TRAVEL_TIMESTAMP_EXPR.INPUT",
                "This is not a time. Write one such as '2026-03-01 08:00:00'."
            ),
        };
        let millis = micros.div_euclid(1000);
        let time = |commit: &Commit| chrono::DateTime::from_timestamp_millis(commit.timestamp).unwrap_or_default();
        match (self.latest.commits_around(millis).await?, rounding) {
            ((Some(at), _), _) if at.timestamp == millis => Ok(at.version),
            ((_, Some(next)), Rounding::Forward) => Ok(next.version),
            ((Some(last), None), Rounding::Back | Rounding::Forward) => {
                bail!(
                    "DELTA_TIMESTAMP_GREATER_THAN_COMMIT",
                    "That time is after the newest version, {} of {}.",
                    last.version,
                    time(&last)
                )
            }
            ((Some(before), _), _) => Ok(before.version),
            ((None, first), _) => {
                let oldest = first.map(|first| format!(", {} of {}", first.version, time(&first))).unwrap_or_default();
                bail!(
                    "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION",
                    "That time is before the oldest version{oldest}."
                )
            }
        }
    }
}
