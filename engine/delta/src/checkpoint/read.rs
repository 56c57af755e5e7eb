//! Files are most of a checkpoint, so they are read straight from its columns. The other actions go
//! through their JSON, so that each has one definition.

use super::Checkpoint;
use crate::actions::{Action, DeletionVector, parse_lines};
use crate::snapshot::Replay;
use crate::{Add, Error, PARALLEL_READS, ParquetFile, Result, Table};
use arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch, StringViewArray, StructArray};
use arrow::compute::{cast, filter_record_batch, is_null};
use arrow::datatypes::DataType;
use arrow::json::writer::{LineDelimited, WriterBuilder};
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;
use object_store::path::Path;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) async fn read(table: &Table, checkpoint: &Checkpoint) -> Result<Replay> {
    let mut state = Replay::default();
    (state.next, state.checkpoint_version) = (checkpoint.version + 1, Some(checkpoint.version));
    let sidecars = read_files(table, checkpoint.parts.clone(), &mut state).await?;
    read_files(table, sidecars, &mut state).await?;
    Ok(state)
}

/// Gives the sidecars that the files name.
async fn read_files(table: &Table, paths: Vec<Path>, state: &mut Replay) -> Result<Vec<Path>> {
    let fetch = |path: Path| async move { Ok::<_, Error>((table.store.get(&path).await?.bytes().await?, path)) };
    let (mut files, mut sidecars) = (futures::stream::iter(paths).map(fetch).buffered(PARALLEL_READS), Vec::new());
    while let Some((bytes, path)) = files.try_next().await? {
        let mut actions = Vec::new();
        if path.extension() == Some("json") {
            actions = parse_lines(&bytes)?;
        } else {
            let mut batches = ParquetFile::from_bytes(table.store.clone(), path, bytes).await?.read_all();
            while let Some(batch) = batches.try_next().await? {
                actions.extend(take_files(batch, &mut state.first_files)?);
            }
        }
        for mut action in actions {
            state.first_files.extend(action.add.take().map(Arc::new));
            if let Some(sidecar) = action.sidecar.take() {
                let name = sidecar.path.rsplit('/').next().unwrap_or_default();
                sidecars.push(table.data_path(&format!("_delta_log/_sidecars/{name}"))?);
            }
            state.note(action);
        }
    }
    Ok(sidecars)
}

/// Moves the batch's `add` actions to `files`, and gives the rest.
fn take_files(mut batch: RecordBatch, files: &mut Vec<Arc<Add>>) -> Result<Vec<Action>> {
    if let Ok(at) = batch.schema().index_of("add") {
        let column = batch.remove_column(at);
        if let Some(adds) = column.as_struct_opt() {
            read_adds(adds, files)?;
        }
        batch = filter_record_batch(&batch, &is_null(&column)?)?;
    }
    parse_lines(json_lines(&batch)?.as_bytes())
}

fn read_adds(adds: &StructArray, files: &mut Vec<Arc<Add>>) -> Result<()> {
    if adds.null_count() == adds.len() {
        return Ok(());
    }
    let missing = |name: &str| Error::Corrupt(format!("A checkpoint has a file with no {name}."));
    let (paths, stats) =
        (texts(adds.column_by_name("path")).ok_or_else(|| missing("path"))?, texts(adds.column_by_name("stats")));
    let sizes = longs(adds.column_by_name("size")).ok_or_else(|| missing("size"))?;
    let times = longs(adds.column_by_name("modificationTime"));
    let (partitions, tags) = (TextMaps::of(adds, "partitionValues"), TextMaps::of(adds, "tags"));
    let vectors = as_json(adds, "deletionVector")?;
    let lacks_stats = stats.as_ref().is_none_or(|stats| stats.null_count() > adds.null_count());
    let typed_stats = if lacks_stats { as_json(adds, "stats_parsed")? } else { Vec::new() };
    for row in (0..adds.len()).filter(|row| adds.is_valid(*row)) {
        let vector = vectors.get(row).filter(|_| is_valid(adds, "deletionVector", row));
        files.push(Arc::new(Add {
            path: paths.value(row).to_owned(),
            partition_values: partitions.as_ref().and_then(|maps| maps.get(row)).unwrap_or_default(),
            size: sizes.value(row).max(0) as u64,
            modification_time: times.as_ref().map_or(0, |times| times.value(row)),
            data_change: false,
            stats: stats.as_ref().and_then(|stats| text(stats, row)).or_else(|| typed_stats.get(row).cloned()),
            tags: tags.as_ref().and_then(|maps| maps.get(row)),
            deletion_vector: vector.map(|json| serde_json::from_str::<Box<DeletionVector>>(json)).transpose()?,
        }));
    }
    Ok(())
}

fn is_valid(parent: &StructArray, name: &str, row: usize) -> bool {
    parent.column_by_name(name).is_some_and(|column| column.is_valid(row))
}

/// A JSON object for each row of a struct column, or none at all if it is absent or empty.
fn as_json(parent: &StructArray, name: &str) -> Result<Vec<String>> {
    let column = parent.column_by_name(name).and_then(|column| column.as_struct_opt());
    let Some(column) = column.filter(|column| column.null_count() < column.len()) else { return Ok(Vec::new()) };
    let fields = column.column_names().into_iter().zip(column.columns().iter().cloned());
    Ok(json_lines(&RecordBatch::try_from_iter(fields)?)?.lines().map(str::to_owned).collect())
}

fn json_lines(batch: &RecordBatch) -> Result<String> {
    let mut writer = WriterBuilder::new().build::<_, LineDelimited>(Vec::new());
    writer.write(batch)?;
    writer.finish()?;
    Ok(String::from_utf8_lossy(&writer.into_inner()).into_owned())
}

fn texts(column: Option<&ArrayRef>) -> Option<StringViewArray> {
    cast(column?, &DataType::Utf8View).ok()?.as_string_view_opt().cloned()
}

fn longs(column: Option<&ArrayRef>) -> Option<Int64Array> {
    cast(column?, &DataType::Int64).ok()?.as_primitive_opt().cloned()
}

fn text(texts: &StringViewArray, row: usize) -> Option<String> {
    texts.is_valid(row).then(|| texts.value(row).to_owned())
}

struct TextMaps<'a> {
    maps: &'a arrow::array::MapArray,
    keys: StringViewArray,
    values: StringViewArray,
}

impl<'a> TextMaps<'a> {
    fn of(parent: &'a StructArray, name: &str) -> Option<Self> {
        let maps = parent.column_by_name(name)?.as_map_opt()?;
        Some(Self { maps, keys: texts(Some(maps.keys()))?, values: texts(Some(maps.values()))? })
    }

    fn get(&self, row: usize) -> Option<BTreeMap<String, Option<String>>> {
        let entries = self.maps.value_offsets()[row] as usize..self.maps.value_offsets()[row + 1] as usize;
        let entry = |at| (self.keys.value(at).to_owned(), text(&self.values, at));
        self.maps.is_valid(row).then(|| entries.map(entry).collect())
    }
}
