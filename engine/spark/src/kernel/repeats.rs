//! Finds the few distinct strings of a column such as a status or a country, so that a function runs once for each.

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use mlv_compute::Texts;

/// With fewer, looking costs about what it saves.
const MIN_ROWS: usize = 1024;
const MAX_DISTINCT: usize = 200;

/// The distinct values, and each row's place among those.
pub(super) fn distinct_values(array: &ArrayRef) -> Option<(ArrayRef, UInt32Array)> {
    let (strings, mut texts) = (array.as_string_view_opt().filter(|all| all.len() >= MIN_ROWS)?, Texts::default());
    let (mut places, count) = (texts.number(strings, MAX_DISTINCT)?, texts.count());
    if let Some(nulls) = strings.nulls() {
        (!nulls.inner()).set_indices().for_each(|row| places[row] = count as u32);
    }
    let values = (0..count + usize::from(strings.null_count() > 0)).map(|at| (at < count).then_some(at));
    Some((texts.strings(values).ok()?, places.into()))
}
