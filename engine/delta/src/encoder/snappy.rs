//! Snappy, for the pages that it shrinks. Packed keys and measurements hardly shrink, and trying would take most of
//! the time of a write, and then of every read.

use super::hybrid::write_varint;
use bytes::Bytes;
use parquet::errors::{ParquetError, Result};

/// After a page that did not shrink, this many are not tried.
const PAGES_UNTRIED: u8 = 15;
/// The tag of a literal whose length, less one, follows in four bytes.
const LONG_LITERAL: u8 = 63 << 2;

#[derive(Default)]
pub(super) struct Snappy {
    untried: u8,
}

impl Snappy {
    pub fn page(&mut self, plain: &[u8]) -> Result<Bytes> {
        if self.untried > 0 && !plain.is_empty() {
            self.untried -= 1;
            return Ok(stored(plain));
        }
        let mut compressed =
            snap::raw::Encoder::new().compress_vec(plain).map_err(|error| ParquetError::External(error.into()))?;
        // A small page costs little to try, and says little about the next.
        if plain.len() >= 1024 && compressed.len() > plain.len() / 4 * 3 {
            self.untried = PAGES_UNTRIED;
        }
        compressed.shrink_to_fit();
        Ok(compressed.into())
    }
}

/// A Snappy block that is one literal.
fn stored(plain: &[u8]) -> Bytes {
    let mut block = Vec::with_capacity(plain.len() + 10);
    write_varint(plain.len(), &mut block);
    block.push(LONG_LITERAL);
    block.extend((plain.len() as u32 - 1).to_le_bytes());
    block.extend_from_slice(plain);
    block.into()
}
