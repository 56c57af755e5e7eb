//! `CREATE VIEW`: a stored query with no rows of its own.

use super::{Claim, Outcome};
use crate::catalog::{PlainView, StoredQuery};
use crate::error::{Result, bail};
use crate::job::Job;
use crate::planning::Sources;
use crate::views;
use itertools::Itertools;
use mlv_api::ObjectKind;
use mlv_spark::ast::{CreateView, IfExists, Reference};
use std::sync::Arc;

pub(super) async fn create(job: &Job, create: CreateView) -> Result<Outcome> {
    if create.temporary {
        return create_temporary(job, create).await;
    }
    let (name, is_replacing) = match job.claim(&create.name, ObjectKind::View, create.if_exists).await? {
        Claim::Taken(outcome) => return Ok(outcome),
        Claim::Free(name) => (name, false),
        Claim::Replacing(name, _) => (name, true),
    };
    let query = StoredQuery::new(&create.query, &job.context);
    views::check_acyclic(job, &name, &query).await.map_err(|error| error.at(create.name.span))?;
    let view = view_of(job, &create).await?;
    job.store_record(&name, &PlainView::path(&name), &view, is_replacing)
        .await
        .map_err(|error| error.at(create.name.span))?;
    Ok(Outcome::done(format!("{} view {name}", if is_replacing { "Replaced" } else { "Created" })))
}

async fn create_temporary(job: &Job, create: CreateView) -> Result<Outcome> {
    let written = &create.name;
    let [name] = &written.parts[..] else {
        bail!(written.span => "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", "A temporary view is in no schema, so its name has one part.");
    };
    match create.if_exists {
        _ if job.temporary_view(written).is_none() => {}
        IfExists::Replace => {}
        IfExists::Skip => return Ok(Outcome::done(format!("{written} already exists"))),
        IfExists::Fail => {
            bail!(written.span => "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", "There is already a temporary view {written}. Add OR REPLACE.")
        }
    }
    check_not_recursive(job, &name.to_lowercase(), create.query.tables.clone())?;
    let view = view_of(job, &create).await?;
    job.session.lock().temporary_views.insert(name.to_lowercase(), Arc::new(view));
    Ok(Outcome::done(format!("Created temporary view {written}")))
}

fn check_not_recursive(job: &Job, name: &str, mut pending: Vec<Reference>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    while let Some(reference) = pending.pop() {
        let Reference::Table(read) = reference else { continue };
        if matches!(&read.parts[..], [only] if only.to_lowercase() == name) {
            bail!(
                "RECURSIVE_VIEW",
                "The temporary view `{name}` would read itself. To read a table of that name, put its schema before it."
            );
        }
        if let Some(view) = job.temporary_view(&read).filter(|view| seen.insert(view.id.clone())) {
            pending.extend(view.query.parse()?.tables);
        }
    }
    Ok(())
}

pub(crate) async fn view_of(job: &Job, create: &CreateView) -> Result<PlainView> {
    let (query, span) = (&create.query, create.query.query.span);
    job.check_storable(query, create.temporary)?;
    // A variable would be gone, or another, when the view is read.
    let context = mlv_spark::Context { variables: Arc::default(), ..job.context.clone() };
    let sources = Sources::fetch(job, &query.tables, &context).await;
    let given = sources.resolver(job, &context).plan(&query.query)?.columns();
    let columns = create.columns.iter().map(|column| column.value.clone()).collect_vec();
    if !columns.is_empty() && columns.len() != given.len() {
        bail!(span => "CREATE_VIEW_COLUMN_ARITY_MISMATCH", "The view names {} columns, and its query gives {}.", columns.len(), given.len());
    }
    let names =
        if columns.is_empty() { given.into_iter().map(|column| column.name).collect() } else { columns.clone() };
    if let Some(name) = names.iter().duplicates_by(|name| name.to_lowercase()).next() {
        bail!(span => "COLUMN_ALREADY_EXISTS", "The column `{name}` appears more than once. Give each its own name.");
    }
    Ok(PlainView {
        id: uuid::Uuid::new_v4().to_string(),
        query: StoredQuery::new(query, &job.context),
        columns,
        comment: create.options.comment.clone(),
        properties: create
            .options
            .properties
            .iter()
            .map(|property| (property.key.value.clone(), property.value.clone()))
            .collect(),
    })
}
