use super::tables::SIZED_STRING;
use super::{Outcome, show};
use crate::catalog::{Object, PlainView};
use crate::error::{Error, Result};
use crate::job::Job;
use crate::planning::Sources;
use crate::rows::{Listing, text_column, type_of};
use crate::system;
use itertools::Itertools;
use mlv_delta::Snapshot;
use mlv_spark::ast::{Ident, Name, ParsedQuery, Report};
use mlv_spark::{OutputColumn, function_reference, parse_query};

#[derive(Clone)]
pub(crate) struct Described {
    pub name: String,
    pub type_name: String,
    pub comment: Option<String>,
}

impl From<OutputColumn> for Described {
    fn from(column: OutputColumn) -> Self {
        Self { name: column.name, type_name: column.ty.to_string(), comment: None }
    }
}

impl Job {
    pub async fn columns_of(&self, object: &Object) -> Result<Vec<Described>> {
        match object {
            Object::Table(snapshot) => Ok(table_columns(snapshot)),
            Object::Shortcut(shortcut) => Ok(table_columns(&*self.pins.follow(shortcut).await?)),
            Object::View(view) => self.view_columns(view).await,
        }
    }

    async fn view_columns(&self, view: &PlainView) -> Result<Vec<Described>> {
        let (query, context) = (view.query.parse()?, view.query.context()?);
        let sources = Sources::fetch(self, &query.tables, &context).await;
        let plan =
            sources.resolver(self, &context).plan(&query.query).map_err(|error| Error::from(error).unplaced())?;
        let mut columns = plan.columns().into_iter().map(Described::from).collect_vec();
        columns.iter_mut().zip(&view.columns).for_each(|(column, name)| column.name = name.clone());
        Ok(columns)
    }

    /// The columns of anything that a query can read, and the object if the lake stores it.
    pub(super) async fn described(&self, name: &Name) -> Result<(Vec<Described>, Option<Object>)> {
        if self.temporary_view(name).is_some()
            || self.qualify(name).map(|name| name.schema == system::SCHEMA || name.is_files())?
        {
            let plan = self
                .plan(&parse_query(&format!("SELECT * FROM {name}"))?)
                .await
                .map_err(|error| error.unplaced().at(name.span))?;
            return Ok((plan.columns().into_iter().map(Described::from).collect(), None));
        }
        let (_, object) = self.object(name).await?;
        Ok((self.columns_of(&object).await.map_err(|error| error.at(name.span))?, Some(object)))
    }
}

pub(super) fn table_columns(snapshot: &Snapshot) -> Vec<Described> {
    let column = |(field, arrow): (&mlv_delta::Field, &arrow::datatypes::FieldRef)| {
        let declared = field.metadata.get(SIZED_STRING).and_then(|declared| Some(declared.as_str()?.to_owned()));
        let type_name = declared.unwrap_or_else(|| type_of(arrow).to_string());
        Described { name: field.name.clone(), type_name, comment: field.comment().map(str::to_owned) }
    };
    snapshot.schema.fields.iter().zip(snapshot.schema.logical.fields()).map(column).collect()
}

pub(super) async fn query(job: &Job, query: ParsedQuery) -> Result<Outcome> {
    table(&job.plan(&query).await?.columns().into_iter().map(Described::from).collect_vec())
}

pub(super) async fn object(job: &Job, name: Name, extended: bool) -> Result<Outcome> {
    let (mut rows, object) = job.described(&name).await?;
    let line = |name: &str, value: &str| Described {
        name: name.into(),
        type_name: value.into(),
        comment: Some(String::new()),
    };
    if let Some(Object::Table(snapshot)) = &object
        && !snapshot.schema.partition_indices.is_empty()
    {
        let partitions = snapshot.schema.partition_indices.iter().map(|at| rows[*at].clone()).collect_vec();
        rows.extend([
            line("# Partition Information", ""),
            Described { comment: Some("comment".into()), ..line("# col_name", "data_type") },
        ]);
        rows.extend(partitions);
    }
    if let Some(object) = object.filter(|_| extended) {
        let kind = object.kind().label().replace("table", "managed").replace(' ', "_").to_uppercase();
        rows.extend([
            line("", ""),
            line("# Detailed Table Information", ""),
            line("Name", &job.qualify(&name)?.to_string()),
            line("Type", &kind),
        ]);
        match &object {
            Object::Table(snapshot) => {
                rows.extend(snapshot.metadata.description.as_ref().map(|comment| line("Comment", comment)));
                rows.extend([line("Location", snapshot.table.root.as_ref()), line("Provider", "delta")]);
            }
            Object::Shortcut(shortcut) => rows.extend([line("Location", &shortcut.address), line("Provider", "delta")]),
            Object::View(view) => {
                rows.extend(view.comment.as_ref().map(|comment| line("Comment", comment)));
                rows.push(line("View Text", &view.query.text));
            }
        }
        let properties = show::properties_of(&object).iter().map(|(key, value)| format!("{key}={value}")).join(",");
        rows.push(line("Table Properties", &format!("[{properties}]")));
    }
    table(&rows)
}

pub(super) async fn table_report(job: &Job, written: Name, report: Report) -> Result<Outcome> {
    let (name, object) = job.object(&written).await?;
    match job.pins.rows_of(&object).await? {
        Some(snapshot) => Ok(super::report(&name, &snapshot, report).await?.into()),
        None => {
            Err(Error::new("EXPECT_TABLE_NOT_VIEW", format!("{name} is a view, not a Delta table.")).at(written.span))
        }
    }
}

pub(super) fn function(name: &Ident) -> Result<Outcome> {
    let (usage, summary) = function_reference::describe(&name.value).map_err(|error| error.at(name.span))?;
    let lines =
        [format!("Function: {}", name.value.to_lowercase()), format!("Usage: {usage}"), format!("Gives: {summary}")];
    Ok(text_column("function_desc", &lines)?.into())
}

fn table(rows: &[Described]) -> Result<Outcome> {
    let listing =
        Listing::of(rows).column("col_name", |row| row.name.clone()).column("data_type", |row| row.type_name.clone());
    Ok(listing.column("comment", |row| row.comment.clone()).finish()?.into())
}
