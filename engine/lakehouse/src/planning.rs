//! Fetches what a query names, so that the resolver, which cannot wait, finds it all in hand.

use crate::catalog::{DEFAULT_SCHEMA, Object, PlainView, TableName};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::past::{Past, Rounding};
use crate::rows::Listing;
use crate::scan::DeltaScan;
use crate::{load, maintenance, statements, system, views};
use mlv_delta::Snapshot;
use mlv_spark::ast::{ParsedQuery, Reference};
use mlv_spark::{Catalog, Context, Plan, Resolver, Source, ViewSource, memory_table};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

/// Which state of a table or plain view was read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Version {
    pub id: String,
    pub version: u64,
}

/// A failure is kept until the resolver asks, which then says where it is.
#[derive(Default)]
pub(crate) struct Sources {
    fetched: HashMap<Key, Result<Option<Source>>>,
    /// Every table that is read, by name.
    pub tables: BTreeMap<String, Arc<Snapshot>>,
    /// Those that lie elsewhere than their names say.
    linked: HashSet<String>,
    /// Of plain views and dropped rows.
    other_versions: BTreeMap<String, Version>,
    /// Something is read that has no version, such as `sys.runs`.
    pub has_unversioned: bool,
    /// Something that is read and is not simply a Delta table's rows.
    pub opaque: Option<String>,
}

/// The reference, the schema that it is read from, and whether it may be a temporary view.
type Key = (String, String, bool);

fn key(reference: &Reference, context: &Context) -> Key {
    let text = match reference {
        Reference::Table(name) => name.to_string(),
        other => format!("{other:?}"),
    };
    (text, context.schema.clone(), context.sees_temporary_views)
}

impl Catalog for Sources {
    fn lookup(&self, reference: &Reference, context: &Context) -> mlv_spark::Result<Option<Source>> {
        Ok(self.fetched.get(&key(reference, context)).cloned().unwrap_or(Ok(None))?)
    }
}

impl Sources {
    pub async fn fetch(job: &Job, tables: &[Reference], context: &Context) -> Self {
        let mut sources = Self::default();
        let mut pending = vec![(tables.to_vec(), context.clone())];
        while let Some((references, context)) = pending.pop() {
            for reference in references {
                let key = key(&reference, &context);
                if sources.fetched.contains_key(&key) {
                    continue;
                }
                let found = sources.find(job, &reference, &context, &mut pending).await;
                // The same name may stand in several places, and the resolver knows which it is at.
                sources.fetched.insert(key, found.map_err(Error::unplaced));
            }
        }
        sources
    }

    pub fn resolver(&self, job: &Job, context: &Context) -> Resolver<'_> {
        Resolver::new(self, context, job.now_micros)
    }

    async fn find(
        &mut self,
        job: &Job,
        reference: &Reference,
        context: &Context,
        pending: &mut Pending,
    ) -> Result<Option<Source>> {
        let Some(written) = reference.table() else { return Ok(None) };
        let is_plain = matches!(reference, Reference::Table(_));
        let no_history =
            || Error::new("EXPECT_TABLE_NOT_VIEW", format!("{written} is not a Delta table, so it has no versions."));
        if let Some(view) = job.temporary_view(&written).filter(|_| context.sees_temporary_views) {
            return if is_plain { view_source(written.parts.clone(), &view, true, pending) } else { Err(no_history()) };
        }
        let name = TableName::resolve(&written, &job.lake.name, context)?;
        let parts = vec![job.lake.name.clone(), name.schema.clone(), mlv_api::mask_secrets(&name.name)];
        let computed = |provider| Ok(Some(Source::Table { name: parts.clone(), provider, char_lengths: Vec::new() }));
        let is_fabrics =
            name == TableName::new(DEFAULT_SCHEMA, system::DQ_METRICS) && job.pins.get(&name).await?.is_none();
        if is_plain && (name.schema == system::SCHEMA || is_fabrics || name.is_files()) {
            (self.has_unversioned, self.opaque) = (true, Some(mlv_api::mask_secrets(&name.to_string())));
            return computed(match name.is_files() {
                true => load::in_place(job, &name.schema, &name.name, context).await?,
                false => memory_table(system::table(job, &name.name).await?),
            });
        }
        let object = job.pins.require(&name).await?;
        if let (Object::View(view), true) = (&object, is_plain) {
            self.other_versions.insert(name.to_string(), Version { id: view.id.clone(), version: 0 });
            return view_source(parts, view, false, pending);
        }
        let latest = job.pins.rows_of(&object).await?.ok_or_else(no_history)?;
        self.tables.insert(name.to_string(), latest.clone());
        self.linked.extend(matches!(object, Object::Shortcut(_)).then(|| name.to_string()));
        match reference {
            Reference::Table(_) => {}
            Reference::Function { name: function, .. } => self.opaque = Some(format!("{function}() of {name}")),
            _ => self.opaque = Some(format!("the history of {name}")),
        }
        let past = Past { job, context, latest: &latest };
        let snapshot = match reference {
            Reference::Table(_) => latest.clone(),
            Reference::Past(_, as_of) => past.snapshot(as_of, Rounding::Back).await?,
            Reference::Report(_, report) => {
                self.has_unversioned = true;
                return computed(memory_table(statements::report(&name, &latest, *report).await?));
            }
            Reference::Function { name, more, .. } if name == "table_changes" => {
                return computed(Arc::new(past.changes(more).await?));
            }
            Reference::Function { name, more, .. } if name == "table_diff" => {
                return computed(past.difference(more).await?);
            }
            Reference::Function { name, more, .. } if name == "table_log" => {
                self.has_unversioned = true;
                return computed(memory_table(past.log(more).await?));
            }
            Reference::Function { more, .. } if !more.is_empty() => return Ok(None),
            Reference::Function { name: function, .. } if function == "table_health" => {
                self.has_unversioned = true;
                let health = [maintenance::health_of(&name, &latest).await?];
                return computed(memory_table(maintenance::health_columns(Listing::of(&health)).finish()?));
            }
            Reference::Function { .. } => {
                let view = views::LakeView::require(job, &name).await?;
                // They may change while the view's own rows do not.
                let version = Version { id: view.state.dropped.clone().unwrap_or_default(), version: 0 };
                self.other_versions.insert(format!("dropped_rows({name})"), version);
                return computed(views::dropped::provider(job, &view).await?);
            }
        };
        if snapshot.schema.fields.is_empty() {
            bail!(
                "DELTA_READ_TABLE_WITHOUT_COLUMNS",
                "{name} has no columns yet. COPY INTO with 'mergeSchema' gives it some."
            );
        }
        let char_lengths = statements::char_lengths(&snapshot.schema);
        Ok(Some(Source::Table { name: parts, provider: DeltaScan::provider(job, snapshot), char_lengths }))
    }

    /// A table's is that of its rows, which compaction leaves as it was.
    pub async fn versions(&self) -> Result<BTreeMap<String, Version>> {
        let mut versions = self.other_versions.clone();
        for (name, table) in &self.tables {
            // A shortcut may be turned to a copy of its table, which has the same id and another history.
            let id = match self.linked.contains(name) {
                true => format!(
                    "{}@{:016x}",
                    table.metadata.id,
                    twox_hash::XxHash64::oneshot(0, place_of(table).as_bytes())
                ),
                false => table.metadata.id.clone(),
            };
            versions.insert(name.clone(), Version { id, version: table.rows_version().await? });
        }
        Ok(versions)
    }
}

/// Tells copies of a table apart.
pub(crate) fn place_of(snapshot: &Snapshot) -> String {
    snapshot.table.location().into()
}

type Pending = Vec<(Vec<Reference>, Context)>;

fn view_source(
    name: Vec<String>,
    view: &PlainView,
    is_temporary: bool,
    pending: &mut Pending,
) -> Result<Option<Source>> {
    let ParsedQuery { query, tables, .. } = view.query.parse()?;
    let context = Context { sees_temporary_views: is_temporary, ..view.query.context()? };
    pending.push((tables, context.clone()));
    Ok(Some(Source::View { name, view: Arc::new(ViewSource { query, columns: view.columns.clone(), context }) }))
}

impl Job {
    pub async fn plan(&self, query: &ParsedQuery) -> Result<Plan> {
        let sources = Sources::fetch(self, &query.tables, &self.context).await;
        Ok(sources.resolver(self, &self.context).plan(&query.query)?)
    }

    /// Refuses what would mean something else, or nothing, in another session.
    pub fn check_storable(&self, query: &ParsedQuery, is_temporary: bool) -> Result<()> {
        if let Some(marker) = query.parameter {
            bail!(marker => "UNSUPPORTED_FEATURE.PARAMETER_MARKER_IN_UNEXPECTED_STATEMENT", "A view's definition cannot hold a parameter or a variable.");
        }
        for reference in query.tables.iter().filter(|_| !is_temporary) {
            if let Some(name) = reference.table().and_then(|name| self.qualify(&name).ok()).filter(TableName::is_path) {
                statements::check_storable_path(&name.name, query.query.span)?;
            }
            if let Reference::Table(name) = reference
                && self.temporary_view(name).is_some()
            {
                let message = format!(
                    "{name} is a temporary view, which ends with this session, so a stored definition cannot read it."
                );
                return Err(Error::new("INVALID_TEMP_OBJ_REFERENCE", message)
                    .with_help("Make it with CREATE VIEW instead.")
                    .at(name.span));
            }
        }
        Ok(())
    }
}
