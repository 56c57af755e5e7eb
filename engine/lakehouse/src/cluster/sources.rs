//! Gives Spark a query's sources as temporary views.

use super::{ClusterStep, refusal, url_of};
use crate::catalog::{Object, StoredQuery, TableName};
use crate::error::Result;
use crate::job::Job;
use crate::statements::char_lengths;
use futures::FutureExt;
use futures::future::BoxFuture;
use itertools::Itertools;
use mlv_api::backquoted;
use mlv_delta::Snapshot;
use mlv_spark::ast::Reference;
use mlv_spark::quote_string;
use std::collections::{BTreeMap, HashMap};

const FILE: &str = "_mlv_file";

pub(super) struct Sources<'a> {
    job: &'a Job,
    view: &'a StoredQuery,
    names: HashMap<TableName, String>,
    pub steps: Vec<ClusterStep>,
}

pub(super) fn type_of(field: &arrow::datatypes::Field) -> String {
    crate::rows::type_of(field).sql()
}

impl<'a> Sources<'a> {
    pub fn new(job: &'a Job, view: &'a StoredQuery) -> Self {
        Self { job, view, names: HashMap::new(), steps: Vec::new() }
    }

    /// The query's text, with a temporary view in each table's place.
    pub fn rewritten<'s>(&'s mut self, query: &'s StoredQuery) -> BoxFuture<'s, Result<String>> {
        async move {
            let (parsed, context, mut text) = (query.parse()?, query.context()?, query.text.clone());
            let names =
                parsed.tables.iter().filter_map(|it| if let Reference::Table(name) = it { Some(name) } else { None });
            let (mut edits, mut tables) = (BTreeMap::new(), Vec::new());
            for written in names.collect_vec() {
                let name = TableName::resolve(written, &self.job.lake.name, &context)?;
                if let Some(whole) = parsed.unaliased.iter().find(|whole| whole.start == written.span.start) {
                    edits.insert(whole.end, (whole.end, format!(" AS {}", backquoted(&name.name))));
                    tables.push(name.clone());
                }
                edits.insert(written.span.start, (written.span.end, self.define(name).await?));
            }
            for (start, end) in schema_qualifiers(&query.text, &tables)? {
                edits.entry(start).or_insert((end, String::new()));
            }
            for (start, (end, new)) in edits.into_iter().rev() {
                text.replace_range(start..end, &new);
            }
            Ok(text)
        }
        .boxed()
    }

    async fn define(&mut self, name: TableName) -> Result<String> {
        if let Some(known) = self.names.get(&name) {
            return Ok(known.clone());
        }
        let (object, own) = (self.job.pins.require(&name).await?, format!("_mlv_source_{}", self.names.len()));
        self.names.insert(name.clone(), own.clone());
        let definition = match (&object, self.job.pins.rows_of(&object).await?) {
            (_, Some(table)) => format!("AS {}", self.table(&name, &table, format!("{own}_files"))?),
            (Object::View(view), _)
                if view.query.context()?.settings.for_spark() == self.view.context()?.settings.for_spark() =>
            {
                let columns = view.columns.iter().map(|column| backquoted(column)).join(", ");
                format!(
                    "{} AS {}",
                    if columns.is_empty() { columns } else { format!("({columns})") },
                    self.rewritten(&view.query).await?
                )
            }
            _ => return Err(refusal(format_args!("{name} has other settings than the view"))),
        };
        self.steps.push(ClusterStep::Sql(format!("CREATE TEMPORARY VIEW {own} {definition}")));
        Ok(own)
    }

    /// A query for the table's rows, with its logical names and the partition values that its log gives.
    fn table(&mut self, name: &TableName, table: &Snapshot, view: String) -> Result<String> {
        check_readable(name, table)?;
        let (schema, files) = (&table.schema, table.files());
        let cast = |value: String, field: &arrow::datatypes::Field| {
            format!("CAST({value} AS {}) AS {}", type_of(field), backquoted(field.name()))
        };
        if files.is_empty() {
            return Ok(format!(
                "SELECT {} LIMIT 0",
                schema.logical.fields().iter().map(|field| cast("NULL".into(), field)).join(", ")
            ));
        }
        let paths: Vec<_> = files.iter().map(|file| table.table.data_path(&file.path)).try_collect()?;
        let urls: Option<Vec<_>> = paths.iter().map(|path| url_of(&table.table, path)).collect();
        let urls = urls.ok_or_else(|| refusal(format_args!("{name} is not on a disk or in a cloud store")))?;
        let stored =
            schema.physical.fields().iter().enumerate().filter(|(at, _)| !schema.partition_indices.contains(at));
        let columns = stored.map(|(_, field)| format!("{} {}", backquoted(field.name()), type_of(field))).join(", ");
        self.steps.push(ClusterStep::Files {
            view: view.clone(),
            urls,
            columns,
            file_column: (!schema.partition_indices.is_empty()).then_some(FILE),
        });
        let column = |(at, field): (usize, &std::sync::Arc<arrow::datatypes::Field>)| match schema
            .partition_indices
            .iter()
            .position(|it| *it == at)
        {
            Some(key) => cast(
                format!("IF(p.file IS NULL, raise_error('No partition is known for ' || f.{FILE}), p.p{key})"),
                field,
            ),
            None => cast(format!("f.{}", backquoted(schema.physical.field(at).name())), field),
        };
        let select =
            format!("SELECT {} FROM {view} f", schema.logical.fields().iter().enumerate().map(column).join(", "));
        if schema.partition_indices.is_empty() {
            return Ok(select);
        }
        let root = format!(
            "/{}/",
            table.table.root.parts().collect_vec().iter().rev().take(2).rev().map(AsRef::<str>::as_ref).join("/")
        );
        let row = |(file, path): (&std::sync::Arc<mlv_delta::Add>, &object_store::path::Path)| -> Result<String> {
            let key = format!("/{path}").rsplit(&root).next().map(str::to_owned);
            let cells = [key].into_iter().chain(schema.partition_of(file)?);
            Ok(format!(
                "({})",
                cells.map(|cell| cell.as_deref().map_or("CAST(NULL AS STRING)".into(), quote_string)).join(", ")
            ))
        };
        let rows: Vec<_> = files.iter().zip(&paths).map(row).try_collect()?;
        Ok(format!(
            "{select} LEFT JOIN (VALUES {}) p(file, {}) ON p.file = substring_index(url_decode(replace(f.{FILE}, '+', '%2B')), {}, -1)",
            rows.join(", "),
            (0..schema.partition_indices.len()).map(|key| format!("p{key}")).join(", "),
            quote_string(&root)
        ))
    }
}

/// Where a column is named with its table's schema, which an alias cannot have.
fn schema_qualifiers(text: &str, tables: &[TableName]) -> Result<Vec<(usize, usize)>> {
    let (words, place) = (mlv_spark::words(text), |word: &str| word.as_ptr().addr() - text.as_ptr().addr());
    let mut cuts = Vec::new();
    for at in 0..words.len() {
        let [schema, ".", table, ".", ..] = words[at..] else { continue };
        let name = TableName::new(schema.trim_matches('`'), table.trim_matches('`'));
        let own_mentions = tables.iter().filter(|it| **it == name).count();
        if own_mentions == 0 {
            continue;
        }
        // Without its schema, the name would find a nearer table, alias or CTE that is called the same.
        let is_mention = |at: &usize| {
            words[*at].trim_matches('`').to_lowercase() == name.name.to_lowercase() && words.get(at + 1) != Some(&".")
        };
        if (0..words.len()).filter(is_mention).count() > own_mentions {
            let error = refusal(format_args!("it names columns by {name}, and something else is called {}", name.name));
            return Err(error.with_help(format!("Give {name} an alias, and name its columns by that.")));
        }
        let first = (0..=at).rev().step_by(2).find(|first| *first < 2 || words[first - 1] != ".").unwrap_or(at);
        cuts.push((place(words[first]), place(table)));
    }
    Ok(cuts)
}

/// Refuses what Parquet files alone would give wrong rows for.
fn check_readable(name: &TableName, table: &Snapshot) -> Result<()> {
    if table.files().iter().any(|file| file.deleted_rows() > 0) {
        let error = refusal(format_args!("{name} has deletion vectors"));
        return Err(error.with_help(format!("REORG TABLE {name} APPLY (PURGE) writes them into its files.")));
    }
    let key_type = |at: &usize| table.schema.logical.field(*at).data_type();
    let is_awkward_key =
        |at| matches!(key_type(at), arrow::datatypes::DataType::Timestamp(_, Some(_))) || key_type(at).is_binary();
    let features = [
        (table.schema.match_by_id, "maps its columns by id"),
        (
            serde_json::to_string(&table.schema.fields)?.contains("delta.typeChanges"),
            "has a column whose type was widened",
        ),
        (!char_lengths(&table.schema).is_empty(), "has a CHAR column"),
        (table.schema.partition_indices.iter().any(is_awkward_key), "is partitioned by a timestamp or by bytes"),
    ];
    features.iter().find(|(has, _)| *has).map_or(Ok(()), |(_, feature)| Err(refusal(format_args!("{name} {feature}"))))
}
