//! A Parquet file's page index, by which a scan can fetch less than a whole column chunk.

use crate::conform::find;
use crate::{Bounds, ParquetFile, Snapshot};
use arrow::array::{UInt64Array, new_null_array};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;

/// The pages of one column in one row group.
pub struct Pages {
    pub bounds: Bounds,
    pub rows: UInt64Array,
    /// The position in the file of the first page's first row.
    pub first_row: u64,
}

impl Snapshot {
    /// `None` where the file has no index, or its bounds cannot be trusted.
    pub fn pages(&self, file: &ParquetFile, column: usize, group: usize) -> Option<Pages> {
        self.row_group_bounds(file, column)?;
        let field = file.schema().field(find(
            file.schema().fields(),
            self.schema.physical.fields().get(column)?,
            self.schema.match_by_id,
        )?);
        let (footer, groups) = (file.metadata(), [group]);
        let converter =
            StatisticsConverter::try_new(field.name(), file.schema(), footer.file_metadata().schema_descr()).ok()?;
        let index = footer.page_index()?.as_ref();
        let rows = converter.data_page_row_counts(index, footer.row_groups(), &groups).ok()??;
        let (min, nulls) =
            (converter.data_page_mins(index, &groups).ok()?, converter.data_page_null_counts(index, &groups).ok()?);
        // NaN is above every number, and a maximum may leave it out.
        let max = if field.data_type().is_floating() {
            new_null_array(field.data_type(), rows.len())
        } else {
            converter.data_page_maxes(index, &groups).ok()?
        };
        let stretch = &file.row_ranges()[group];
        let is_whole = [min.len(), max.len(), nulls.len()] == [rows.len(); 3]
            && rows.iter().sum::<Option<u64>>() == Some(stretch.end - stretch.start);
        is_whole.then_some(Pages { bounds: Bounds { min, max, nulls }, rows, first_row: stretch.start })
    }
}
