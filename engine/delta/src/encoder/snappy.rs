//! Snappy, for the pages that it shrinks. Packed keys and measurements hardly shrink, and trying would take most of
//! the time of a write, and then of every read.

use super::hybrid::write_varint;
use bytes::Bytes;
use parquet::errors::{ParquetError, Result};

/// After a page that did not shrink, this many are not tried.
const PAGES_UNTRIED: u8 = 15;
/// The tag of a literal whose length, less one, follows in four bytes.
const LONG_LITERAL: u8 = 63 << 2;

/// Enough to show how well a way of compressing suits some integers.
const SAMPLE_BYTES: usize = 4096;
const WORD: usize = 8;

#[derive(Default)]
pub(super) struct Snappy {
    untried: u8,
}

impl Snappy {
    /// The page ends with `words` integers of eight bytes.
    pub fn page(&mut self, plain: &[u8], words: usize) -> Result<Bytes> {
        if self.untried > 0 && !plain.is_empty() {
            self.untried -= 1;
            let mut block = block_for(plain, 0);
            write_literal(plain, &mut block);
            return Ok(block.into());
        }
        let sample = plain.last_chunk::<SAMPLE_BYTES>().filter(|_| words * WORD >= 4 * SAMPLE_BYTES);
        let mut compressed = match sample {
            Some(sample) if by_words(sample, SAMPLE_BYTES / WORD).len() * 7 <= by_bytes(sample)?.len() * 8 => {
                by_words(plain, words)
            }
            _ => by_bytes(plain)?,
        };
        // A small page costs little to try, and says little about the next.
        if plain.len() >= 1024 && compressed.len() > plain.len() / 4 * 3 {
            self.untried = PAGES_UNTRIED;
        }
        compressed.shrink_to_fit();
        Ok(compressed.into())
    }
}

fn by_bytes(plain: &[u8]) -> Result<Vec<u8>> {
    snap::raw::Encoder::new().compress_vec(plain).map_err(|error| ParquetError::External(error.into()))
}

/// Snappy's own search finds little in integers but that their high bytes repeat, and takes four times as long as this.
/// Each becomes a literal of its low bytes, and a copy of the rest from the one before or from a recent one like it.
fn by_words(plain: &[u8], words: usize) -> Vec<u8> {
    let start = plain.len() - words * WORD;
    let (values, mut block) = (plain[start..].as_chunks::<WORD>().0, block_for(plain, words + WORD));
    write_literal(&plain[..start + WORD], &mut block);
    let (mut end, mut latest) = (block.len(), [0; 256]);
    block.resize(block.capacity(), 0);
    let word = |at: usize| u64::from_le_bytes(values[at]);
    for (at, bytes) in values.iter().enumerate().skip(1) {
        let like = std::mem::replace(&mut latest[usize::from(bytes[2] ^ bytes[3].rotate_left(4))], at);
        // A short copy reaches back under 2,048 bytes, and takes at least four.
        let is_better = (at - like < 2048 / WORD) & (word(at) ^ word(like) < word(at) ^ word(at - 1));
        let source = std::hint::select_unpredictable(is_better, like, at - 1);
        let (shared, back) = ((word(at) ^ word(source)).leading_zeros() as usize / 8, (at - source) * WORD);
        let copied = if shared < 4 { 0 } else { shared };
        let (out, own) = (&mut block[end..end + WORD + 3], WORD - copied);
        out[0] = (own as u8).wrapping_sub(1) << 2;
        out[1..=WORD].copy_from_slice(bytes);
        let literal = own + usize::from(own > 0);
        (out[literal], out[literal + 1]) = ((back >> 8 << 5 | (copied.wrapping_sub(4) & 7) << 2 | 1) as u8, back as u8);
        end += literal + 2 * usize::from(copied > 0);
    }
    block.truncate(end);
    block
}

/// Its start, with room for the plain bytes and some more.
fn block_for(plain: &[u8], more: usize) -> Vec<u8> {
    let mut block = Vec::with_capacity(plain.len() + 10 + more);
    write_varint(plain.len(), &mut block);
    block
}

fn write_literal(bytes: &[u8], block: &mut Vec<u8>) {
    block.push(LONG_LITERAL);
    block.extend((bytes.len() as u32 - 1).to_le_bytes());
    block.extend_from_slice(bytes);
}
