//! What makes a Delta table a view: two reserved properties, committed with its rows.

use crate::catalog::{DEFAULT_SCHEMA, Object, StoredQuery, TableName};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::planning::Version;
use crate::statements::{user_properties, wrong_kind};
use itertools::Itertools;
use mlv_api::{ConstraintCount, ObjectKind};
use mlv_delta::{Metadata, Snapshot};
use mlv_spark::{quote_identifier, quote_string};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

const DEFINITION: &str = "mlv.view.definition";
const STATE: &str = "mlv.view.state";
/// In the place of the engine's version, for rows that a cluster computed.
pub(super) const SPARK: &str = "Spark";
pub(super) const ENGINE_VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub query: StoredQuery,
    pub constraints: Vec<Constraint>,
    /// The name and columns of its `REFRESH_HINT`. mlv finds changed rows without it, so a wrong one does no harm.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<(String, Vec<String>)>,
    /// The `OPTIONS` of a view that ingests files, with their keys in lower case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<BTreeMap<String, String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Constraint {
    pub name: String,
    pub check: String,
    /// `ON MISMATCH DROP`; otherwise a bad row fails the refresh.
    pub drops: bool,
}

/// What the stored rows reflect.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct State {
    /// The view's own version. A later one that changes rows is another tool's write.
    pub version: u64,
    pub sources: BTreeMap<String, Version>,
    /// Milliseconds since 1970.
    pub refreshed_at: i64,
    pub rows_dropped: u64,
    pub violations: Vec<ConstraintCount>,
    /// The folder that holds the dropped rows, if there are any.
    pub dropped: Option<String>,
    /// What `now()` gave, in microseconds.
    pub clock: i64,
    pub engine: String,
    /// Of a small view's rows.
    pub digest: Option<String>,
    /// `None` where totals are not being kept.
    pub totals: Option<super::incremental::totals::TotalsFiles>,
}

#[derive(Clone)]
pub(crate) struct LakeView {
    pub name: TableName,
    pub snapshot: Arc<Snapshot>,
    pub definition: Definition,
    pub state: State,
}

pub(crate) fn is_lake_view(snapshot: &Snapshot) -> bool {
    snapshot.metadata.configuration.contains_key(DEFINITION)
}

/// The query behind a view of either kind.
pub(crate) fn query_of(name: &TableName, object: &Object) -> Result<Option<StoredQuery>> {
    Ok(match object {
        Object::View(view) => Some(view.query.clone()),
        Object::Shortcut(_) => None,
        Object::Table(snapshot) => LakeView::of(name, snapshot)?.map(|view| view.definition.query),
    })
}

impl Definition {
    pub fn store(&self, state: &State, metadata: &mut Metadata) -> Result<()> {
        metadata.configuration.insert(DEFINITION.into(), serde_json::to_string(self)?);
        metadata.configuration.insert(STATE.into(), serde_json::to_string(state)?);
        Ok(())
    }
}

impl LakeView {
    pub fn of(name: &TableName, snapshot: &Arc<Snapshot>) -> Result<Option<Self>> {
        let properties = &snapshot.metadata.configuration;
        // A view that is reached by its path is another lake's to refresh.
        let Some(definition) = properties.get(DEFINITION).filter(|_| !name.is_path()) else { return Ok(None) };
        let definition = serde_json::from_str(definition).map_err(|error| Error::from(error).within(name))?;
        // Without its state a view is merely stale.
        let state = properties.get(STATE).and_then(|state| serde_json::from_str(state).ok()).unwrap_or_default();
        Ok(Some(Self { name: name.clone(), snapshot: snapshot.clone(), definition, state }))
    }

    pub async fn require(job: &Job, name: &TableName) -> Result<Self> {
        let object = job.pins.require(name).await?;
        let view = if let Object::Table(snapshot) = &object { Self::of(name, snapshot)? } else { None };
        view.ok_or_else(|| wrong_kind(name, object.kind(), ObjectKind::MaterializedLakeView))
    }

    /// Whether its rows are those that its last refresh wrote.
    pub async fn is_intact(&self) -> Result<bool> {
        Ok(self.state.refreshed_at != 0 && self.state.version == self.snapshot.rows_version().await?)
    }

    /// SQL that makes this view again.
    pub fn create_statement(&self) -> String {
        self.definition.query.preamble() + &self.statement_with(&user_properties(&self.snapshot))
    }

    pub fn statement_with(&self, properties: &BTreeMap<String, String>) -> String {
        let Definition { query, constraints, hint, files } = &self.definition;
        let constraint = |Constraint { name, check, drops }: &Constraint| {
            format!(
                "\n  CONSTRAINT {} CHECK ({check}) ON MISMATCH {}",
                quote_identifier(name),
                if *drops { "DROP" } else { "FAIL" }
            )
        };
        let constraints = if constraints.is_empty() {
            String::new()
        } else {
            format!(" ({}\n)", constraints.iter().map(constraint).join(","))
        };
        let hint = hint.iter().format_with("", |(name, columns), write| {
            let columns = columns.iter().map(|column| quote_identifier(column)).join(", ");
            write(&format_args!("\n(REFRESH_HINT {} UNIQUE ({columns}))", quote_identifier(name)))
        });
        let using =
            files.as_ref().map(|files| format!("\nUSING OneLake_Files OPTIONS ({})", pairs(files))).unwrap_or_default();
        let metadata = &self.snapshot.metadata;
        let options = option_clauses(&metadata.partition_columns, metadata.description.as_deref(), properties);
        format!(
            "CREATE OR REPLACE MATERIALIZED LAKE VIEW {}{constraints}{hint}{using}{options}\nAS {}",
            self.name, query.text
        )
    }
}

impl StoredQuery {
    /// Whether it names a table without its schema.
    pub fn has_bare_names(&self) -> bool {
        let is_bare =
            |reference: &mlv_spark::ast::Reference| reference.table().is_some_and(|name| name.parts.len() == 1);
        self.parse().is_ok_and(|query| query.tables.iter().any(is_bare))
    }

    pub fn needs_schema(&self) -> bool {
        self.schema != DEFAULT_SCHEMA && self.has_bare_names()
    }

    /// The statements that give the text its meaning in another session.
    pub fn preamble(&self) -> String {
        preamble(self.needs_schema().then_some(self.schema.as_str()), &self.settings)
    }
}

/// The statements that put a session in a schema, and under settings.
pub(crate) fn preamble(schema: Option<&str>, settings: &BTreeMap<String, String>) -> String {
    let schema = schema.map(|schema| format!("USE {};\n", quote_identifier(schema)));
    schema.into_iter().chain(settings.iter().map(|(key, value)| format!("SET {key} = {value};\n"))).collect()
}

pub(crate) fn option_clauses(
    partition_by: &[String],
    comment: Option<&str>,
    properties: &BTreeMap<String, String>,
) -> String {
    let mut clauses = String::new();
    if !partition_by.is_empty() {
        clauses +=
            &format!("\nPARTITIONED BY ({})", partition_by.iter().map(|column| quote_identifier(column)).join(", "));
    }
    if let Some(comment) = comment {
        clauses += &format!("\nCOMMENT {}", quote_string(comment));
    }
    if !properties.is_empty() {
        clauses += &format!("\nTBLPROPERTIES ({})", pairs(properties));
    }
    clauses
}

fn pairs(pairs: &BTreeMap<String, String>) -> String {
    pairs.iter().map(|(key, value)| format!("{} = {}", quote_string(key), quote_string(value))).join(", ")
}
