//! Fetches what a query names, so that the resolver, which cannot wait, finds it all in hand.

use crate::catalog::{Object, PlainView, TableName};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::scan::DeltaScan;
use crate::{statements, system, views};
use mlv_delta::Snapshot;
use mlv_spark::ast::{ParsedQuery, Reference};
use mlv_spark::{Catalog, Context, Plan, Resolver, Source, ViewSource, memory_table, parse_name};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub(crate) const DROPPED_ROWS: &str = "dropped_rows";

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
    /// Every table and plain view that is read, by name.
    pub versions: BTreeMap<String, Version>,
    /// Something is read that has no version, such as `sys.runs`.
    pub has_unversioned: bool,
}

/// The reference, the schema that it is read from, and whether it may be a temporary view.
type Key = (String, String, bool);

fn key(reference: &Reference, context: &Context) -> Key {
    let text = match reference {
        Reference::Table(name) => name.to_string(),
        Reference::Function { name, argument } => format!("{name}({argument})"),
    };
    (text, context.schema.clone(), context.sees_temporary_views)
}

impl Catalog for Sources {
    fn lookup(&self, reference: &Reference, context: &Context) -> mlv_spark::Result<Option<Source>> {
        Ok(self.fetched.get(&key(reference, context)).cloned().unwrap_or(Ok(None))?)
    }
}

impl Sources {
    pub async fn fetch(job: &Job, query: &ParsedQuery, context: &Context) -> Self {
        let mut sources = Self::default();
        let mut pending = vec![(query.tables.clone(), context.clone())];
        while let Some((references, context)) = pending.pop() {
            for reference in references {
                let key = key(&reference, &context);
                if sources.fetched.contains_key(&key) {
                    continue;
                }
                let found = sources.find(job, &reference, &context, &mut pending).await;
                // The same name may stand in several places, and the resolver knows which it is at.
                sources
                    .fetched
                    .insert(key, found.map_err(|error| mlv_api::Diagnostic { span: None, ..*error.0 }.into()));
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
        let name = match reference {
            Reference::Table(name) => name,
            Reference::Function { name, argument } if name == DROPPED_ROWS => {
                let name = TableName::resolve(&parse_name(argument)?, &job.lake.name, context)?;
                let view = views::LakeView::require(job, &name).await?;
                self.read(&name, &view.snapshot);
                return Ok(Some(Source::Table {
                    name: vec![DROPPED_ROWS.into()],
                    provider: views::dropped::provider(job, &view).await?,
                    char_lengths: Vec::new(),
                }));
            }
            Reference::Function { .. } => return Ok(None),
        };
        if let [format, path] = &name.parts[..]
            && path.contains('/')
        {
            let error = Error::unsupported(format_args!("reading files in place with {format}.`path`"));
            return Err(error.with_help("Load them with COPY INTO, or put a Delta table's folder under Tables/."));
        }
        let temporary = job.temporary_view(name);
        if let Some(view) = temporary.as_ref().filter(|_| context.sees_temporary_views) {
            return view_source(name.parts.clone(), view, true, pending);
        }
        let name = TableName::resolve(name, &job.lake.name, context)?;
        let parts = vec![job.lake.name.clone(), name.schema.clone(), name.name.clone()];
        if name.schema == system::SCHEMA {
            self.has_unversioned = true;
            return Ok(Some(Source::Table {
                name: parts,
                provider: memory_table(system::table(job, &name.name).await?),
                char_lengths: Vec::new(),
            }));
        }
        match job.pins.require(&name).await? {
            Object::View(view) => {
                self.versions.insert(name.to_string(), Version { id: view.id.clone(), version: 0 });
                view_source(parts, &view, false, pending)
            }
            Object::Table(snapshot) => {
                snapshot.check_scannable()?;
                if snapshot.schema.fields.is_empty() {
                    bail!(
                        "DELTA_READ_TABLE_WITHOUT_COLUMNS",
                        "{name} has no columns yet. COPY INTO with 'mergeSchema' gives it some."
                    );
                }
                self.read(&name, &snapshot);
                let char_lengths = statements::char_lengths(&snapshot.schema);
                Ok(Some(Source::Table { name: parts, provider: Arc::new(DeltaScan(snapshot)), char_lengths }))
            }
        }
    }

    fn read(&mut self, name: &TableName, snapshot: &Snapshot) {
        self.versions.insert(name.to_string(), Version { id: snapshot.metadata.id.clone(), version: snapshot.version });
    }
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
        let sources = Sources::fetch(self, query, &self.context).await;
        Ok(sources.resolver(self, &self.context).plan(&query.query)?)
    }

    /// Refuses what would mean something else, or nothing, in another session.
    pub fn check_storable(&self, query: &ParsedQuery, is_temporary: bool) -> Result<()> {
        if let Some(marker) = query.parameter {
            bail!(marker => "UNSUPPORTED_FEATURE.PARAMETER_MARKER_IN_UNEXPECTED_STATEMENT", "A view's definition cannot hold a parameter.");
        }
        for reference in query.tables.iter().filter(|_| !is_temporary) {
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
