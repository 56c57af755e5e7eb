//! Z-ordering: rows sorted by the interleaved bits of their ranks in several columns, so that every one skips files.

use crate::error::{Error, Result};
use crate::job::Job;
use arrow::array::{ArrayRef, BinaryArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use arrow::row::{OwnedRow, RowConverter, SortField};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use mlv_delta::{Add, Projection, Selection, Snapshot};
use mlv_spark::SourceExec;
use std::sync::Arc;

const RANK_BITS: usize = 16;
/// Between one and two times this many values of a column are sampled.
const SAMPLE_VALUES: usize = 1 << 14;

/// Places a column's values among an even sample of them.
struct Ranker {
    converter: RowConverter,
    sample: Vec<OwnedRow>,
    /// Every so many values are taken, of those seen.
    stride: usize,
    seen: usize,
}

impl Ranker {
    fn new(data_type: &DataType) -> Result<Self> {
        let converter = RowConverter::new(vec![SortField::new(data_type.clone())])?;
        Ok(Self { converter, sample: Vec::new(), stride: 1, seen: 0 })
    }

    fn observe(&mut self, values: &ArrayRef) -> Result<()> {
        for row in &self.converter.convert_columns(std::slice::from_ref(values))? {
            // A fixed step would see one value only of a column that repeats in step with it.
            let is_taken = (self.seen as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) <= u64::MAX / self.stride as u64;
            self.sample.extend(is_taken.then(|| row.owned()));
            self.seen += 1;
            if self.sample.len() == 2 * SAMPLE_VALUES {
                self.sample.sort_unstable();
                self.sample = self.sample.drain(..).step_by(2).collect();
                self.stride *= 2;
            }
        }
        Ok(())
    }

    fn ranks(&self, values: &ArrayRef) -> Result<Vec<u16>> {
        let rows = self.converter.convert_columns(std::slice::from_ref(values))?;
        let rank =
            |row| (self.sample.partition_point(|known| known.row() < row) << RANK_BITS) / (self.sample.len() + 1);
        Ok(rows.iter().map(|row| rank(row) as u16).collect())
    }
}

fn rows_of(snapshot: &Snapshot, files: Vec<Arc<Add>>, columns: Projection) -> BoxStream<'static, Result<RecordBatch>> {
    let table = snapshot.table.clone();
    let read = move |add: Arc<Add>| {
        let (table, columns) = (table.clone(), columns.clone());
        async move {
            let file = table.open_file(&add).await?;
            columns.read((&table, &add, &file), (0..file.row_groups().len()).collect(), Selection::Live, 0).await
        }
    };
    futures::stream::iter(files).then(read).try_flatten().map_err(Error::from).boxed()
}

/// Each batch has one more column than the table, at its end.
pub(super) async fn sorted(
    job: &Job,
    snapshot: &Arc<Snapshot>,
    files: Vec<Arc<Add>>,
    columns: &[usize],
) -> Result<BoxStream<'static, Result<RecordBatch>>> {
    let logical = &snapshot.schema.logical;
    let mut rankers: Vec<_> =
        columns.iter().map(|at| Ranker::new(logical.field(*at).data_type())).collect::<Result<_>>()?;
    let mut keys = rows_of(snapshot, files.clone(), Projection::new(snapshot.schema.clone(), columns.to_vec())?);
    while let Some(batch) = keys.try_next().await? {
        rankers.iter_mut().zip(batch.columns()).try_for_each(|(ranker, values)| ranker.observe(values))?;
        job.pace().await?;
    }
    rankers.iter_mut().for_each(|ranker| ranker.sample.sort_unstable());

    let key = Arc::new(Field::new("z", DataType::Binary, false));
    let schema = Arc::new(Schema::new([logical.fields().to_vec(), vec![key]].concat()));
    let rankers = Arc::new(Vec::from_iter(columns.iter().copied().zip(rankers)));
    let (snapshot, keyed) = (snapshot.clone(), schema.clone());
    let open = move |_| {
        let (rankers, schema) = (rankers.clone(), keyed.clone());
        let with_key = move |batch: Result<RecordBatch>| {
            let batch = batch?;
            let ranks: Vec<_> =
                rankers.iter().map(|(at, ranker)| ranker.ranks(batch.column(*at))).collect::<Result<_>>()?;
            let keys = BinaryArray::from_iter_values((0..batch.num_rows()).map(|row| interleaved(&ranks, row)));
            Ok::<_, Error>(RecordBatch::try_new(schema.clone(), [batch.columns(), &[Arc::new(keys) as _]].concat())?)
        };
        rows_of(&snapshot, files.clone(), Projection::all(snapshot.schema.clone())).map(with_key).err_into().boxed()
    };
    job.sorted_by_last_column(SourceExec::new("ZORDER".into(), schema, 1, open))
}

fn interleaved(ranks: &[Vec<u16>], row: usize) -> Vec<u8> {
    let mut key = vec![0; ranks.len() * RANK_BITS / 8];
    for at in 0..ranks.len() * RANK_BITS {
        let bit = ranks[at % ranks.len()][row] >> (RANK_BITS - 1 - at / ranks.len()) & 1;
        key[at / 8] |= (bit as u8) << (7 - at % 8);
    }
    key
}
