//! `SHOW`, with Spark's column names.

use super::RESERVED_PREFIX;
use super::objects::{kind_of, wrong_kind};
use crate::catalog::{Object, TableName};
use crate::error::{Result, bail};
use crate::job::Job;
use crate::rows::{Listing, keys_and_values, text_column, type_of};
use crate::views::{self, LakeView};
use crate::{statements::describe, system};
use arrow::array::RecordBatch;
use globset::{GlobBuilder, GlobMatcher};
use itertools::Itertools;
use mlv_api::ObjectKind;
use mlv_delta::Snapshot;
use mlv_spark::ast::{Name, Show};
use mlv_spark::{Type, function_reference, quote_identifier};
use std::collections::BTreeMap;

pub(super) async fn rows(job: &Job, what: Show) -> Result<RecordBatch> {
    match what {
        Show::Schemas { pattern } => text_column("namespace", &Pattern::new(pattern).keep(job.pins.schemas().await?)),
        Show::Functions { pattern } => text_column(
            "function",
            &Pattern::new(pattern).keep(function_reference::names().sorted().map(str::to_owned).collect()),
        ),
        Show::Objects { object, schema, pattern } => objects(job, kind_of(object), schema, pattern).await,
        Show::Columns(name) => {
            text_column("col_name", &job.described(&name).await?.0.into_iter().map(|column| column.name).collect_vec())
        }
        Show::Properties { name, key } => {
            let mut properties = properties_of(&job.object(&name).await?.1);
            properties.retain(|held, _| key.as_ref().is_none_or(|key| key == held));
            keys_and_values(&properties.into_iter().collect_vec())
        }
        Show::Partitions(name) => match job.object(&name).await? {
            (_, Object::Table(snapshot)) if !snapshot.schema.partition_indices.is_empty() => {
                text_column("partition", &snapshot.partitions())
            }
            (table, _) => {
                bail!(name.span => "INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY", "{table} is not partitioned.")
            }
        },
        Show::Create { object, name } => {
            let (wanted, (table, found)) = (kind_of(object), job.object(&name).await?);
            if wanted != ObjectKind::Table && wanted != found.kind() {
                return Err(wrong_kind(&table, found.kind(), wanted).at(name.span));
            }
            text_column("createtab_stmt", &[create_statement(&table, &found)?])
        }
    }
}

/// `SHOW TABLES` lists every kind, as in Spark.
async fn objects(job: &Job, kind: ObjectKind, schema: Option<Name>, pattern: Option<String>) -> Result<RecordBatch> {
    let schema = match &schema {
        Some(name) => job.existing_schema(name).await?,
        None => job.context.schema.clone(),
    };
    let mut stored = job.pins.all(Some(&schema)).await?;
    stored.retain(|(_, object)| kind == ObjectKind::Table || object.as_ref().is_ok_and(|object| object.kind() == kind));
    let mut names = stored.into_iter().map(|(name, _)| name).collect_vec();
    if kind == ObjectKind::Table && schema == system::SCHEMA {
        names.extend(system::TABLES.map(|name| TableName::new(&schema, name)));
    }
    if matches!(kind, ObjectKind::Table | ObjectKind::View) {
        names.extend(job.session.lock().temporary_views.keys().map(|name| TableName::new("", name)));
    }
    let pattern = Pattern::new(pattern);
    names.retain(|name| pattern.matches(&name.name));
    let listing = Listing::of(&names).column("namespace", |name| name.schema.clone());
    match kind {
        ObjectKind::MaterializedLakeView | ObjectKind::Shortcut => {
            listing.column("name", |name| name.name.clone()).finish()
        }
        _ => listing
            .column(if kind == ObjectKind::View { "viewName" } else { "tableName" }, |name| name.name.clone())
            .column("isTemporary", |name| name.schema.is_empty())
            .finish(),
    }
}

/// The properties that a user set.
pub(crate) fn properties_of(object: &Object) -> BTreeMap<String, String> {
    match object {
        Object::View(view) => view.properties.clone(),
        Object::Shortcut(_) => BTreeMap::new(),
        Object::Table(snapshot) => user_properties(snapshot),
    }
}

pub(crate) fn user_properties(snapshot: &Snapshot) -> BTreeMap<String, String> {
    let mut properties = snapshot.metadata.configuration.clone();
    properties.retain(|key, _| {
        (!key.starts_with(RESERVED_PREFIX) || crate::views::USER_PROPERTIES.contains(&&**key))
            && key != "delta.columnMapping.maxColumnId"
            && !key.starts_with("delta.inCommitTimestampEnablement")
    });
    properties
}

fn create_statement(name: &TableName, object: &Object) -> Result<String> {
    let snapshot = match object {
        Object::Table(snapshot) => snapshot,
        Object::Shortcut(shortcut) => {
            let secret =
                shortcut.secret.as_ref().map(|secret| format!(" WITH (CREDENTIAL {})", quote_identifier(secret)));
            return Ok(format!(
                "CREATE SHORTCUT {name} TO {}{}",
                mlv_spark::quote_string(&shortcut.address),
                secret.unwrap_or_default()
            ));
        }
        Object::View(view) => {
            let columns = view.column_list();
            let options = views::option_clauses(&[], view.comment.as_deref(), &view.properties);
            return Ok(format!(
                "{}CREATE VIEW {name}{columns}{options}\nAS {}",
                view.query.preamble(),
                view.query.text
            ));
        }
    };
    if let Some(view) = LakeView::of(name, snapshot)? {
        return Ok(view.create_statement());
    }
    let column =
        |((field, arrow), described): ((&mlv_delta::Field, &arrow::datatypes::FieldRef), describe::Described)| {
            let ty = type_of(arrow);
            let type_name = if ty == Type::String { described.type_name.to_uppercase() } else { ty.sql() };
            let comment = field.comment().map(|comment| format!(" COMMENT {}", mlv_spark::quote_string(comment)));
            format!(
                "\n  {} {type_name}{}{}",
                quote_identifier(&field.name),
                if field.nullable { "" } else { " NOT NULL" },
                comment.unwrap_or_default()
            )
        };
    let fields = snapshot.schema.fields.iter().zip(snapshot.schema.logical.fields());
    let columns = fields.zip(describe::table_columns(snapshot)).map(column).join(",");
    let columns = if columns.is_empty() { columns } else { format!(" ({columns})") };
    let metadata = &snapshot.metadata;
    let options =
        views::option_clauses(&metadata.partition_columns, metadata.description.as_deref(), &user_properties(snapshot));
    Ok(format!("CREATE TABLE {name}{columns}\nUSING delta{options}"))
}

/// Spark's `LIKE` for names: `*` is any text, `|` separates choices, and letter case is ignored.
struct Pattern(Option<Vec<GlobMatcher>>);

impl Pattern {
    fn new(text: Option<String>) -> Self {
        let choice =
            |choice: &str| Some(GlobBuilder::new(choice.trim()).case_insensitive(true).build().ok()?.compile_matcher());
        Self(text.map(|text| text.split('|').filter_map(choice).collect()))
    }

    fn matches(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|choices| choices.iter().any(|choice| choice.is_match(name)))
    }

    fn keep(&self, mut names: Vec<String>) -> Vec<String> {
        names.retain(|name| self.matches(name));
        names
    }
}
