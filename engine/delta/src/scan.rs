//! Reads a table's data files as batches of its logical columns.

use crate::conform::{find, reshape};
use crate::{Add, Bounds, Error, ParquetFile, Positions, Result, Schema, Snapshot, Table, partition};
use arrow::array::{
    ArrayRef, BooleanBufferBuilder, Int64Array, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array,
};
use arrow::buffer::BooleanBuffer;
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, SchemaRef};
use futures::StreamExt;
use futures::stream::BoxStream;
use std::ops::Range;
use std::sync::Arc;

/// Some of a table's columns, in the order wanted. The one past its last stands for each row's position in its file.
#[derive(Debug, Clone)]
pub struct Projection {
    table: Arc<Schema>,
    columns: Vec<usize>,
    pub schema: SchemaRef,
}

/// Which of a file's rows to read.
#[derive(Debug, Clone)]
pub enum Selection {
    /// Those that its deletion vector leaves.
    Live,
    Only(Arc<Positions>),
    Except(Arc<Positions>),
}

enum Source {
    /// A position among the file's columns.
    Stored(usize),
    /// One value for the whole file: its partition's, or NULL for a column added since.
    Constant(ArrayRef),
    Position,
}

impl Table {
    pub async fn open_file(&self, file: &Add) -> Result<ParquetFile> {
        ParquetFile::open(self.store.clone(), self.data_path(&file.path)?, file.size).await
    }
}

impl Snapshot {
    /// What a file's footer knows of a column in each row group.
    pub fn row_group_bounds(&self, file: &ParquetFile, column: usize) -> Option<Bounds> {
        let field = self.schema.physical.fields().get(column)?;
        file.bounds(find(file.schema().fields(), field, self.schema.match_by_id)?, field.data_type())
    }
}

impl Selection {
    /// Without [`Selection::Live`], whose deletion vector this reads.
    pub async fn resolved(self, table: &Table, file: &Add) -> Result<Self> {
        match self {
            Self::Live => Ok(Self::Except(Arc::new(table.deleted_positions(file).await?))),
            explicit => Ok(explicit),
        }
    }

    /// How many rows of a stretch it takes.
    pub(crate) fn count(&self, rows: &Range<u64>) -> u64 {
        match self {
            Self::Only(positions) => positions.range_cardinality(rows.clone()),
            Self::Except(positions) => rows.end - rows.start - positions.range_cardinality(rows.clone()),
            Self::Live => rows.end - rows.start,
        }
    }

    /// `None` takes them all.
    fn mask(&self, rows: &Range<u64>) -> Option<BooleanBuffer> {
        let (Self::Only(positions) | Self::Except(positions)) = self else { return None };
        let (length, is_listed_taken) = (rows.end - rows.start, matches!(self, Self::Only(_)));
        if self.count(rows) == length {
            return None;
        }
        let (mut mask, mut listed) = (BooleanBufferBuilder::new(length as usize), positions.iter());
        mask.append_n(length as usize, !is_listed_taken);
        listed.advance_to(rows.start);
        listed
            .take_while(|row| *row < rows.end)
            .for_each(|row| mask.set_bit((row - rows.start) as usize, is_listed_taken));
        Some(mask.finish())
    }
}

impl Projection {
    pub fn new(table: Arc<Schema>, columns: Vec<usize>) -> Result<Self> {
        Ok(Self { schema: Arc::new(table.with_positions().project(&columns)?), table, columns })
    }

    pub fn all(table: Arc<Schema>) -> Self {
        Self { schema: table.logical.clone(), columns: (0..table.fields.len()).collect(), table }
    }

    /// Rows are chosen by their physical position, so whatever else was skipped cannot shift them.
    /// `first_position` is added to each position that is read.
    pub async fn read(
        &self,
        (table, add, file): (&Table, &Add, &ParquetFile),
        mut row_groups: Vec<usize>,
        rows: Selection,
        first_position: i64,
    ) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let (rows, stretches) = (rows.resolved(table, add).await?, file.row_ranges());
        row_groups.retain(|group| rows.count(&stretches[*group]) > 0);
        let sources: Vec<Source> = self.columns.iter().map(|at| self.source(add, file, *at)).collect::<Result<_>>()?;
        let stored_at = |source: &Source| if let Source::Stored(index) = source { Some(*index) } else { None };
        let mut stored: Vec<usize> = sources.iter().filter_map(stored_at).collect();
        stored.sort_unstable();
        stored.dedup();
        let parts: Vec<_> = row_groups.into_iter().map(|group| (group, rows.mask(&stretches[group]))).collect();
        let mut positions = parts.clone().into_iter().flat_map(move |(group, mask)| {
            let Range { start, end } = stretches[group];
            let taken =
                (start..end).filter(move |row| mask.as_ref().is_none_or(|mask| mask.value((row - start) as usize)));
            taken.map(move |row| first_position + row as i64)
        });
        let (this, path) = (self.clone(), add.path.clone());
        let batches = file.read_rows(&stored, parts);
        let assemble = move |batch: Result<RecordBatch>| {
            let assembled = this.assemble(&batch?, &sources, &stored, &mut positions);
            assembled.map_err(|error| Error::Corrupt(format!("{path} does not fit the table's schema: {error}")))
        };
        Ok(batches.map(assemble).boxed())
    }

    fn source(&self, add: &Add, file: &ParquetFile, column: usize) -> Result<Source> {
        let Some(field) = self.table.physical.fields().get(column) else { return Ok(Source::Position) };
        if self.table.partition_indices.contains(&column) {
            return partition::parse_values([add], field).map(Source::Constant);
        }
        if self.table.match_by_id && !file.has_field_ids() {
            return Err(Error::Corrupt(format!(
                "{} has no field ids, by which this table finds its columns.",
                add.path
            )));
        }
        Ok(match find(file.schema().fields(), field, self.table.match_by_id) {
            Some(index) => Source::Stored(index),
            None => Source::Constant(new_null_array(self.table.logical.field(column).data_type(), 1)),
        })
    }

    fn assemble(
        &self,
        batch: &RecordBatch,
        sources: &[Source],
        stored: &[usize],
        positions: &mut impl Iterator<Item = i64>,
    ) -> Result<RecordBatch> {
        let rows = batch.num_rows();
        let column = |(source, at): (&Source, &usize)| match source {
            Source::Stored(index) => reshape(
                batch.column(stored.partition_point(|other| other < index)),
                self.table.physical.field(*at).data_type(),
                self.table.logical.field(*at).data_type(),
                self.table.match_by_id,
            ),
            Source::Constant(value) => Ok(take(value, &UInt32Array::from_value(0, rows), None)?),
            Source::Position => Ok(Arc::new(Int64Array::from_iter_values(positions.by_ref().take(rows))) as ArrayRef),
        };
        let columns = sources.iter().zip(&self.columns).map(column).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
    }
}

impl Schema {
    /// The logical columns, then the one for positions, under a name that no other has.
    pub fn with_positions(&self) -> SchemaRef {
        let mut name = "_position".to_owned();
        while self.logical.index_of(&name).is_ok() {
            name.insert(0, '_');
        }
        let position = Arc::new(Field::new(name, DataType::Int64, true));
        Arc::new(arrow::datatypes::Schema::new([&self.logical.fields()[..], &[position]].concat()))
    }
}
