//! Has Spark write a view's rows, and takes over the files.

use super::sources::{Sources, type_of};
use super::{Cluster, ClusterStep, refusal, url_of};
use crate::catalog::delete_from;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::views::{Checker, Recipe};
use crate::write::{Target, Written};
use arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use arrow::datatypes::DataType;
use futures::TryStreamExt;
use itertools::Itertools;
use mlv_api::backquoted;
use mlv_delta::{DataWriter, NULL_PARTITION, Projection, Selection};
use object_store::ObjectMeta;
use object_store::path::Path;
use std::sync::Arc;

/// A partition column, with `v` and then `1` or `0` for each constraint that a row breaks or keeps.
/// With an underscore first, its folders would be hidden from every VACUUM.
const BROKEN: &str = "mlv_broken_";
const WRITING: [(&str, &str); 5] = [
    ("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS"),
    ("spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED"),
    ("spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED"),
    ("spark.sql.parquet.int96RebaseModeInRead", "CORRECTED"),
    ("spark.sql.variable.substitute", "false"),
];

/// `checker` gets the counts, and the first of the rows that break a constraint.
pub(crate) async fn compute(
    job: &Job,
    cluster: &dyn Cluster,
    recipe: &Recipe,
    target: &Target,
    checker: &Checker,
) -> Result<Written> {
    // Not hidden, so that a vacuum finds what a lost run leaves.
    let folder = target.table.root.clone().join(format!("spark-{}", uuid::Uuid::new_v4().simple()));
    let (mut written, steps) = (target.writers(job, false).await?, steps(job, recipe, target, &folder).await?);
    let outcome = async {
        let ran = cluster.run(steps, &|| job.is_canceled()).await;
        job.pace().await?;
        ran?;
        let files = target.table.store.list(Some(&folder)).try_collect().await?;
        take_over(target, files, &mut written.data, checker).await
    };
    let outcome = outcome.await;
    let is_kept =
        |path: &Path| outcome.is_ok() && parts_of(target, path).is_some_and(|(broken, _)| !broken.contains('1'));
    let left: Vec<ObjectMeta> = target.table.store.list(Some(&folder)).try_collect().await.unwrap_or_default();
    // Left behind, they only take space.
    delete_from(
        &target.table.store,
        left.into_iter().map(|file| file.location).filter(|path| !is_kept(path)).collect(),
    )
    .await
    .ok();
    outcome.map(|()| written)
}

async fn steps(job: &Job, recipe: &Recipe, target: &Target, folder: &Path) -> Result<Vec<ClusterStep>> {
    let schema = target.metadata.schema()?;
    let is_plain_key = |at: &usize| {
        let ty = schema.logical.field(*at).data_type();
        ty.is_integer() || matches!(ty, DataType::Utf8View | DataType::Date32 | DataType::Boolean)
    };
    if let Some(source) = recipe.opaque_source.as_deref().or(recipe.intake.as_ref().map(|_| "a folder of files")) {
        return Err(refusal(format_args!("it reads {source}")));
    } else if schema
        .physical
        .fields()
        .iter()
        .zip(schema.logical.fields())
        .any(|(stored, shown)| stored.name() != shown.name())
    {
        return Err(refusal("it has column mapping"));
    } else if !schema.partition_indices.iter().all(is_plain_key) {
        return Err(refusal("it is partitioned by what is no string, date, whole number or boolean"));
    } else if job.lake.simulated_ms().is_some() && recipe.plan.constructs.reads_clock() {
        return Err(refusal("it reads the clock, which is simulated"));
    }
    let url = url_of(&target.table, folder).ok_or_else(|| refusal("the lake is not on a disk or in a cloud store"))?;
    let mut sources = Sources::new(job, &recipe.definition.query);
    let query = sources.rewritten(&recipe.definition.query).await?;
    let fields = schema.logical.fields();
    let verdicts =
        recipe.definition.constraints.iter().map(|it| format!(", IF(({}) IS TRUE, '0', '1')", it.check)).join("");
    // Spark 4 may name or type a column otherwise than Spark 3.5, which the view follows.
    let query = format!(
        "SELECT *, concat('v'{verdicts}) AS {BROKEN} FROM (SELECT {} FROM (\n{query}\n) q({}))",
        fields
            .iter()
            .map(|field| format!("CAST({0} AS {1}) AS {0}", backquoted(field.name()), type_of(field)))
            .join(", "),
        fields.iter().map(|field| backquoted(field.name())).join(", "),
    );
    let partition_by =
        [BROKEN.to_owned()].into_iter().chain(schema.partition_indices.iter().map(|at| fields[*at].name().clone()));
    let settings =
        recipe.context.settings.for_spark().into_iter().chain(WRITING.map(|(key, value)| (key, value.to_owned())));
    let settings = settings.map(|(key, value)| ClusterStep::Set { key: key.into(), value });
    Ok(settings
        .chain(sources.steps)
        .chain([ClusterStep::Write { query, url, partition_by: partition_by.collect() }])
        .collect())
}

/// A data file's verdicts and partition values, from its folders' names.
fn parts_of(target: &Target, path: &Path) -> Option<(String, Vec<Option<String>>)> {
    let inside = path.as_ref().strip_prefix(target.table.root.as_ref())?.trim_start_matches('/');
    let (folders, name) = inside.split_once('/')?.1.strip_prefix(BROKEN)?.rsplit_once('/')?;
    let decoded = |folder: &str| {
        let value = folder.split_once('=').map(|(_, value)| value).filter(|value| *value != NULL_PARTITION)?;
        Some(percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned())
    };
    let mut values = folders.split('/').map(decoded);
    name.starts_with("part-").then_some((values.next()??, values.collect()))
}

async fn take_over(target: &Target, files: Vec<ObjectMeta>, kept: &mut DataWriter, checker: &Checker) -> Result<()> {
    if !files.iter().any(|file| file.location.filename() == Some("_SUCCESS")) {
        let error =
            Error::new("MLV_SPARK_FAILED", "Spark finished, but its _SUCCESS file is not in the view's folder.");
        return Err(error.with_help("mlv and every node of the cluster must see the lake at the same address."));
    }
    let (mut others, mut verdicts) = (kept.sibling(), Vec::new());
    for file in files {
        let Some((broken, key)) = parts_of(target, &file.location) else { continue };
        let writer = if broken.contains('1') { &mut others } else { &mut *kept };
        verdicts
            .extend(broken.contains('1').then(|| broken.bytes().skip(1).map(|verdict| verdict == b'0').collect_vec()));
        writer
            .adopt(file.location.as_ref()[target.table.root.as_ref().len()..].trim_start_matches('/'), file.size, key)
            .await?;
    }
    let projection = Projection::all(target.metadata.schema()?);
    let rejected = others.files().to_vec();
    for (passes, add) in verdicts.into_iter().zip(&rejected) {
        let (file, mut unread) = (target.table.open_file(add).await?, add.physical_rows().unwrap_or(0));
        let groups = (0..file.row_groups().len()).collect();
        let mut batches = projection.read((&target.table, add, &file), groups, Selection::Live, 0).await?;
        while checker.needs_rows(&passes)
            && let Some(rows) = batches.try_next().await?
        {
            let verdicts =
                passes.iter().map(|passes| Arc::new(BooleanArray::from(vec![*passes; rows.num_rows()])) as ArrayRef);
            let columns = rows.columns().iter().cloned().chain(verdicts).map(|column| ("", column, true));
            checker.admit(RecordBatch::try_from_iter_with_nullable(columns)?)?;
            unread -= rows.num_rows() as u64;
        }
        checker.count_unread(&passes, unread);
    }
    Ok(())
}
