//! Writes views out, upstream first, as a Fabric notebook or a Spark Declarative Pipelines project.

use super::portability::{HINT_SETTING, own_source};
use crate::catalog::{DEFAULT_SCHEMA, Object, StoredQuery, TableName};
use crate::error::{Error, Result, bail};
use crate::job::Job;
use crate::schedules;
use crate::statements::{RESERVED_PREFIX, properties_of};
use crate::views::{Definitions, LakeView, option_clauses};
use itertools::Itertools;
use mlv_api::{ExportFormat, SourceFile};
use mlv_spark::{Settings, quote_identifier, quote_string};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet, HashSet};

const SUBSTITUTE: &str = "spark.sql.variable.substitute";
const STARS: &str = "********************";

#[derive(Default)]
pub(super) struct Export {
    pub files: Vec<SourceFile>,
    /// What does not carry over.
    pub losses: Vec<Error>,
}

struct Chosen<'a> {
    name: &'a TableName,
    object: &'a Object,
    query: StoredQuery,
    view: Option<LakeView>,
    properties: BTreeMap<String, String>,
}

/// Of the views in `only`, or of all.
pub(super) async fn export(job: &Job, format: ExportFormat, only: Option<&HashSet<TableName>>) -> Result<Export> {
    let (definitions, mut export) = (Definitions::of(job).await?, Export::default());
    let (mut chosen, mut left_out) = (Vec::new(), HashSet::new());
    let is_pipeline = format == ExportFormat::Pipeline;
    for (name, object) in
        definitions.upstream_first().into_iter().filter(|(name, _)| only.is_none_or(|it| it.contains(name)))
    {
        let Some(query) = crate::views::query_of(name, object)? else { continue };
        let view = if let Object::Table(table) = object { LakeView::of(name, table)? } else { None };
        let sources = &definitions.reads[name];
        let ingests = view.as_ref().is_some_and(|view| view.definition.files.is_some());
        let obstacle = own_source(job, &query)
            .or(sources
                .iter()
                .find(|it| left_out.contains(it) || (is_pipeline && it.is_path()))
                .map(ToString::to_string))
            .or((ingests && is_pipeline).then(|| "a folder of the lake".into()));
        if let Some(source) = obstacle {
            export.lose(format!("{name} is left out, since it reads {source}."));
            left_out.insert(name);
            continue;
        }
        let mut properties = properties_of(object);
        let is_lost = |key: &String| key.starts_with(RESERVED_PREFIX) || (is_pipeline && key.starts_with("delta."));
        for (key, _) in properties.extract_if(.., |key, _| is_lost(key)) {
            export.lose(format!("The property `{key}` of {name} is left out."));
        }
        chosen.push(Chosen { name, object, query, view, properties });
    }
    if chosen.is_empty() {
        bail!("MLV_NOTHING_TO_EXPORT", "There is no view to export.");
    }
    let names: HashSet<_> = chosen.iter().map(|it| it.name).collect();
    let sources: BTreeSet<_> =
        chosen.iter().flat_map(|it| &definitions.reads[it.name]).filter(|it| !names.contains(it)).collect();
    if !sources.is_empty() {
        export.lose(format!(
            "These sources must be there already, as tables or shortcuts: {}.",
            sources.iter().join(", ")
        ));
    }
    for schedule in schedules::all(job).await?.iter().filter(|_| only.is_none()) {
        export.lose(format!("The schedule {} is left out.", schedule.sql_name()));
    }
    if is_pipeline {
        export.pipeline(job, &chosen)?
    } else {
        export.notebook(job, &chosen, format)
    }
    Ok(export)
}

fn spark_settings(query: &StoredQuery) -> impl Iterator<Item = (&String, &String)> {
    query.settings.iter().filter(|(key, _)| !key.starts_with(Settings::LAKEHOUSE))
}

fn schemas(chosen: &[Chosen]) -> Vec<String> {
    let names = chosen.iter().map(|it| &it.name.schema).unique();
    names.map(|schema| format!("CREATE SCHEMA IF NOT EXISTS {}", quote_identifier(schema))).collect()
}

impl Chosen<'_> {
    /// A pipeline ignores a view's list of columns, so there they go on its query.
    fn plain_view(&self, verb: &str, is_pipeline: bool) -> String {
        let Object::View(view) = self.object else { return String::new() };
        let columns = view.column_list();
        let options = option_clauses(&[], view.comment.as_deref(), &self.properties);
        match is_pipeline && !columns.is_empty() {
            true => {
                format!("{verb} VIEW {}{options}\nAS SELECT * FROM (\n{}\n) q{columns}", self.name, self.query.text)
            }
            false => format!("{verb} VIEW {}{columns}{options}\nAS {}", self.name, self.query.text),
        }
    }

    fn cell(&self) -> String {
        let mut statements =
            spark_settings(&self.query).map(|(key, value)| format!("SET {key} = {value}")).collect_vec();
        let has_hint = self.view.as_ref().is_some_and(|view| view.definition.hint.is_some());
        statements.extend(has_hint.then(|| format!("SET {HINT_SETTING} = true")));
        statements.extend(self.query.needs_schema().then(|| format!("USE {}", quote_identifier(&self.query.schema))));
        let statement = match &self.view {
            Some(view) => view.statement_with(&self.properties),
            None => self.plain_view("CREATE OR REPLACE", false),
        };
        statements.push(match statement.contains("${") {
            true => format!("SET {SUBSTITUTE} = false;\n{statement};\nRESET {SUBSTITUTE}"),
            false => statement,
        });
        statements.extend(self.query.needs_schema().then(|| format!("USE {DEFAULT_SCHEMA}")));
        statements.extend(spark_settings(&self.query).map(|(key, _)| format!("RESET {key}")));
        statements.join(";\n")
    }

    /// Its columns in the order that a pipeline needs, unless they are in it already.
    fn with_partitions_last(&self) -> Option<String> {
        let schema = &self.view.as_ref()?.snapshot.schema;
        let others = (0..schema.fields.len()).filter(|at| !schema.partition_indices.contains(at));
        let order = others.chain(schema.partition_indices.iter().copied()).collect_vec();
        (!order.is_sorted()).then(|| order.iter().map(|at| quote_identifier(&schema.fields[*at].name)).join(", "))
    }

    /// Constraints become a filter, which raises an error for `FAIL`.
    fn transformation(&self) -> String {
        let Some(view) = &self.view else { return self.plain_view("CREATE", true) };
        let (metadata, constraints) = (&view.snapshot.metadata, &view.definition.constraints);
        let options = option_clauses(&metadata.partition_columns, metadata.description.as_deref(), &self.properties);
        let head = format!("CREATE MATERIALIZED VIEW {}{options}\nAS ", self.name);
        let select = format!(
            "{head}SELECT {} FROM (\n{}\n)",
            self.with_partitions_last().unwrap_or("*".into()),
            self.query.text
        );
        if constraints.is_empty() {
            return if self.with_partitions_last().is_some() { select } else { head + &self.query.text };
        }
        let arm = |constraint: &crate::views::Constraint| {
            let message = quote_string(&format!("A row of {} breaks the constraint {}. ", self.name, constraint.name));
            // uuid() keeps Spark from moving the test below a join or a filter, where it would see other rows.
            let outcome = if constraint.drops { "false".into() } else { format!("raise_error({message} || uuid())") };
            format!("  WHEN ({}) IS NOT TRUE THEN {outcome}\n", constraint.check)
        };
        let arms = constraints.iter().sorted_by_key(|constraint| constraint.drops).map(arm).join("");
        format!("{select}\nWHERE CASE\n{arms}  ELSE true\nEND")
    }
}

impl Export {
    fn lose(&mut self, message: String) {
        self.losses.push(Error::new("MLV_NOT_EXPORTED", message));
    }

    fn add(&mut self, path: String, text: String) {
        self.files.push(SourceFile { path, text, ..SourceFile::default() });
    }

    fn notebook(&mut self, job: &Job, chosen: &[Chosen], format: ExportFormat) {
        for (view, (key, _)) in chosen.iter().flat_map(|it| spark_settings(&it.query).map(|setting| (it.name, setting)))
        {
            self.lose(format!(
                "In Fabric, `{key}` does not reach the scheduled refreshes of {view}. Set it in their environment."
            ));
        }
        let aliases = chosen
            .iter()
            .flat_map(|it| it.query.settings.keys())
            .filter_map(|key| key.strip_prefix(Settings::LAKEHOUSE));
        let mut aliases = aliases.unique();
        let lakehouse = aliases.next().unwrap_or(&job.lake.name);
        aliases.for_each(|other| {
            self.lose(format!("Here `{other}` and `{lakehouse}` are one lakehouse, and in Fabric they are two."))
        });
        let cells = [schemas(chosen).join(";\n")].into_iter().chain(chosen.iter().map(Chosen::cell));
        let dependencies = json!({ "lakehouse": { "default_lakehouse_name": lakehouse } });
        let (kernel, language) = (
            json!({ "name": "synapse_pyspark" }),
            json!({ "language": "sparksql", "language_group": "synapse_pyspark" }),
        );
        let pretty = |value: &Value| format!("{value:#}\n");
        if format == ExportFormat::Ipynb {
            let cell = |sql: String| {
                let source = format!("%%sql\n{sql}").split_inclusive('\n').map(str::to_owned).collect_vec();
                json!({ "cell_type": "code", "source": source, "outputs": [], "execution_count": null, "metadata": { "microsoft": language } })
            };
            let metadata =
                json!({ "kernel_info": kernel, "language_info": { "name": "python" }, "dependencies": dependencies });
            let document = json!({ "cells": cells.map(cell).collect_vec(), "metadata": metadata, "nbformat": 4, "nbformat_minor": 4 });
            return self.add("Views.ipynb".into(), pretty(&document));
        }
        // With the prefix, no line of a query can pass for a marker.
        let prefixed =
            |word: &str, text: &str| text.split_inclusive('\n').map(|line| format!("# {word} {line}")).join("");
        let metadata = |value: &Value| format!("\n# METADATA {STARS}\n\n{}", prefixed("META", &pretty(value)));
        let cell = |sql| {
            format!("\n# CELL {STARS}\n\n{}{}", prefixed("MAGIC", &format!("%%sql\n{sql}\n")), metadata(&language))
        };
        let own = metadata(&json!({ "kernel_info": kernel, "dependencies": dependencies }));
        self.add(
            "Views.Notebook/notebook-content.py".into(),
            format!("# Fabric notebook source\n{own}{}", cells.map(cell).join("")),
        );
        let id = uuid::Builder::from_random_bytes(
            u128::from(twox_hash::XxHash64::oneshot(0, lakehouse.as_bytes())).to_le_bytes(),
        );
        let platform = json!({
            "$schema": "https://developer.microsoft.com/json-schemas/fabric/gitIntegration/platformProperties/2.0.0/schema.json",
            "metadata": { "type": "Notebook", "displayName": "Views" },
            "config": { "version": "2.0", "logicalId": id.into_uuid().to_string() },
        });
        self.add("Views.Notebook/.platform".into(), pretty(&platform));
    }

    fn pipeline(&mut self, job: &Job, chosen: &[Chosen]) -> Result<()> {
        for it in chosen {
            let mut statements =
                spark_settings(&it.query).map(|(key, value)| format!("SET {key} = {value}")).collect_vec();
            statements.extend(
                it.query.has_bare_names().then(|| format!("USE NAMESPACE {}", quote_identifier(&it.query.schema))),
            );
            statements.push(it.transformation());
            let text = statements.join(";\n");
            self.add(format!("transformations/{}.{}.sql", it.name.schema, it.name.name), format!("{text};\n"));
            if it.with_partitions_last().is_some() {
                self.lose(format!("{} has its partition columns last, as a pipeline needs.", it.name));
            }
            let definition = it.view.as_ref().map(|view| &view.definition);
            if definition.is_some_and(|it| it.constraints.iter().any(|constraint| constraint.drops)) {
                self.lose(format!("{} drops the same rows, but neither counts nor keeps them.", it.name));
            }
            if it
                .query
                .parse()?
                .tables
                .iter()
                .filter_map(mlv_spark::ast::Reference::table)
                .any(|name| name.parts.len() > 2)
            {
                self.lose(format!("{} names a lakehouse, so Spark needs a catalog of that name.", it.name));
            }
        }
        self.lose("A pipeline rebuilds every view on each run, and makes no schemas: first run schemas.sql.".into());
        self.add("schemas.sql".into(), format!("{};\n", schemas(chosen).join(";\n")));
        let settings = Settings::default()
            .for_spark()
            .into_iter()
            .map(|(key, value)| format!("  {key}: {}\n", json!(value)))
            .join("");
        let spec = format!(
            "name: {}\n# For streaming tables' checkpoints, of which there are none.\nstorage: file:///tmp/pipeline-storage\n\
             libraries:\n  - glob:\n      include: transformations/**\nconfiguration:\n{settings}",
            json!(job.lake.name)
        );
        self.add("spark-pipeline.yml".into(), spec);
        Ok(())
    }
}
