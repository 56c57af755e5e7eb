//! Hands repetitive string columns to Parquet's writer as dictionaries. It then hashes and compares each
//! distinct string once, rather than once a row, which is most of the cost of writing such a column.

use arrow::array::{Array, ArrayRef, AsArray, DictionaryArray, RecordBatch, StringArray, StringViewArray, UInt16Array};
use arrow::error::ArrowError;
use std::sync::Arc;

const SLOT_BITS: u32 = 12;
/// With no more than this, the table of slots stays sparse.
const MAX_DISTINCT: usize = 512;
const MIN_ROWS_A_VALUE: usize = 8;

pub(crate) fn with_dictionaries(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let column = |array: &ArrayRef| array.as_string_view_opt().and_then(as_dictionary).unwrap_or_else(|| array.clone());
    let columns = batch.schema_ref().fields().iter().zip(batch.columns());
    RecordBatch::try_from_iter_with_nullable(columns.map(|(field, array)| (field.name(), column(array), true)))
}

/// Strings are told apart by their 16-byte views alone. A long string may then get several entries, which is harmless.
fn as_dictionary(strings: &StringViewArray) -> Option<ArrayRef> {
    let limit = MAX_DISTINCT.min(strings.len() / MIN_ROWS_A_VALUE);
    // Each holds a key, counted from 1.
    let mut slots = [0u16; 1 << SLOT_BITS];
    let (mut distinct, mut keys) = (Vec::<(u128, usize)>::new(), Vec::with_capacity(strings.len()));
    for (row, view) in strings.views().iter().enumerate() {
        if strings.is_null(row) {
            keys.push(0);
            continue;
        }
        let folded = (*view as u64) ^ ((view >> 64) as u64).rotate_left(21);
        let mut slot = ((folded ^ folded >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize;
        while slots[slot] != 0 && distinct[usize::from(slots[slot]) - 1].0 != *view {
            slot = (slot + 1) % slots.len();
        }
        if slots[slot] == 0 {
            if distinct.len() == limit {
                return None;
            }
            distinct.push((*view, row));
            slots[slot] = distinct.len() as u16;
        }
        keys.push(slots[slot] - 1);
    }
    let values = StringArray::from_iter_values(distinct.iter().map(|(_, row)| strings.value(*row)));
    let keys = UInt16Array::new(keys.into(), strings.nulls().cloned());
    (!values.is_empty()).then(|| Some(Arc::new(DictionaryArray::try_new(keys, Arc::new(values)).ok()?) as ArrayRef))?
}
