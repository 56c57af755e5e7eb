//! Finds the few distinct strings of a column such as a status or a country, so that a function runs once for each.

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};

/// With fewer, looking costs about what it saves.
const MIN_ROWS: usize = 1024;
/// With no more than this, the table of slots stays sparse.
const MAX_DISTINCT: usize = 200;
const SLOT_BITS: u32 = 12;

/// A row for each distinct value, and each row's place among those.
///
/// Strings are told apart by their 16-byte views alone. A long one may then be listed twice, which is harmless.
pub(super) fn distinct_rows(array: &ArrayRef) -> Option<(UInt32Array, UInt32Array)> {
    let strings = array.as_string_view_opt().filter(|strings| strings.len() >= MIN_ROWS)?;
    // Each holds a place, counted from 1.
    let mut slots = [0u8; 1 << SLOT_BITS];
    let (mut views, mut firsts, mut places) = (Vec::new(), Vec::new(), vec![0; strings.len()]);
    for (row, (place, view)) in places.iter_mut().zip(strings.views().iter()).enumerate() {
        // No string is as long as this says.
        let view = if strings.is_null(row) { u128::MAX } else { *view };
        let folded = (view as u64) ^ ((view >> 64) as u64).rotate_left(21);
        let mut slot = ((folded ^ folded >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize;
        while slots[slot] != 0 && views[usize::from(slots[slot]) - 1] != view {
            slot = (slot + 1) % slots.len();
        }
        if slots[slot] == 0 {
            if views.len() == MAX_DISTINCT {
                return None;
            }
            views.push(view);
            firsts.push(row as u32);
            slots[slot] = views.len() as u8;
        }
        *place = u32::from(slots[slot]) - 1;
    }
    Some((firsts.into(), places.into()))
}
