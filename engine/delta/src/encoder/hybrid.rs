//! Parquet's hybrid of run lengths and bit packing, in which a page holds its NULLs and its dictionary keys.

use arrow::buffer::NullBuffer;

/// Keys are looked at this many at a time. It is a multiple of the format's group of eight.
const BLOCK: usize = 16;

/// The definition levels of a column that is not nested: 1 for a value, 0 for NULL.
pub(super) fn write_levels(rows: usize, nulls: Option<&NullBuffer>, out: &mut Vec<u8>) {
    let mut levels = Vec::new();
    match nulls {
        Some(nulls) if nulls.null_count() == rows => write_run(0, rows, 1, &mut levels),
        Some(nulls) => {
            write_varint(rows.div_ceil(8) << 1 | 1, &mut levels);
            levels.extend_from_slice(&nulls.inner().sliced()[..rows.div_ceil(8)]);
        }
        None => write_run(1, rows, 1, &mut levels),
    }
    out.extend((levels.len() as u32).to_le_bytes());
    out.extend(levels);
}

/// `entries` is the size of the dictionary, which must be under 2^28.
pub(super) fn write_keys(keys: &[u32], entries: usize, out: &mut Vec<u8>) {
    let width = entries.max(2).next_power_of_two().trailing_zeros() as usize;
    out.push(width as u8);
    let (mut unwritten, mut at) = (0, 0);
    while at + BLOCK <= keys.len() {
        let repeats = |block: &&[u32]| block.iter().fold(0, |differences, key| differences | key ^ keys[at]) == 0;
        let run = keys[at..].chunks_exact(BLOCK).take_while(repeats).count() * BLOCK;
        if run > 0 {
            write_packed(&keys[unwritten..at], width, out);
            write_run(keys[at], run, width, out);
            unwritten = at + run;
        }
        at += run.max(BLOCK);
    }
    write_packed(&keys[unwritten..], width, out);
}

fn write_run(value: u32, count: usize, width: usize, out: &mut Vec<u8>) {
    write_varint(count << 1, out);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8)]);
}

/// Zeros fill up the last group, so only a page's last keys may be short of one.
fn write_packed(keys: &[u32], width: usize, out: &mut Vec<u8>) {
    if keys.is_empty() {
        return;
    }
    let groups = keys.len().div_ceil(8);
    write_varint(groups << 1 | 1, out);
    let (mut place, end) = (out.len(), out.len() + groups * width);
    // Whole words are stored, and the next store covers what was not yet filled.
    out.resize(end + 8, 0);
    let (mut word, mut bits) = (0u64, 0);
    let mut pack = |first: u32, second: u32| {
        word |= (u64::from(first) | u64::from(second) << width) << bits;
        bits += 2 * width;
        out[place..place + 8].copy_from_slice(&word.to_le_bytes());
        (place, word, bits) = (place + bits / 8, word >> (bits & !7), bits % 8);
    };
    let (pairs, odd) = keys.as_chunks::<2>();
    pairs.iter().for_each(|[first, second]| pack(*first, *second));
    odd.iter().for_each(|last| pack(*last, 0));
    out.truncate(end);
}

pub(super) fn write_varint(mut value: usize, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
